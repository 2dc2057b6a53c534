"""How often the limits for matched sets, classes, lists and ratios of sums are wrong.

python -m tests.inference.any_model [--trials 2000]

Each trial is one sample, and the limit is the population's own value, so a pass or a fail is wrong.
Matched sets: 30 to 1,000 sets of 2 or 8 groups, with 1 or 5 rows each. The models are
deterministic, random, opposed (gains and losses nearly cancel), or differ only in rare sets.
Classes: 3 or 10, common or rare. Lists: 30 or 300 of 8 rows. Ratios: 30 to 3,000 rows with
log-normal or Pareto denominators, rates above 1, observed over expected at 2% and 20%, and speakers
of 20 recordings each.
"""

import argparse
from itertools import product

import numpy as np
import polars as pl

from fairpolicy.inference.ratios import RatioSums, ratio_limits
from fairpolicy.inputs.reading import read
from fairpolicy.inputs.settings import Settings
from fairpolicy.judge.bounds import Bounds
from fairpolicy.judge.scope import Scope
from fairpolicy.language.compiler import compile_policy

RISK = 0.05
ROWS_A_BATCH = 2_000_000
GAP = "max(one_vs_all(selection_rate))"
FLIPS = "max(one_vs_all(selection_rate, flips))"
# Each kind of case has a share of the sets, and a chance of a yes for group 0 and for the others.
MODELS = {
    "deterministic": [(0.45, 1, 1), (0.05, 0, 1), (0.5, 0, 0)],
    "rare losses": [(0.5, 1, 1), (0.01, 0, 1), (0.49, 0, 0)],
    "low rates": [(0.03, 1, 1), (0.02, 0, 1), (0.95, 0, 0)],
    "opposed": [(0.2, 1, 0), (0.25, 0, 1), (0.25, 1, 1), (0.3, 0, 0)],
    "random": [(0.5, 0.7, 0.8), (0.5, 0.2, 0.2)],
}
FAIR_AND_DETERMINISTIC = [(0.5, 1, 1), (0.5, 0, 0)]
# Chances of a yes that differ from case to case, as a language model's do, and not by group.
FAIR_AND_RANDOM = [(1 / 6, chance, chance) for chance in (0.02, 0.1, 0.3, 0.7, 0.9, 0.98)]
GAP_OF_A_TENTH = [(0.45, 1, 1), (0.1, 0, 1), (0.45, 0, 0)]


def limits_of(statements, expressions, draw, trials, rows_a_trial):
    """For each expression, its low and high limit in each trial. A trial is a stratum."""
    definitions = " ".join(f"x{number} = {text}" for number, text in enumerate(expressions))
    policy = compile_policy(f"groups g within trial confidence 95% {statements} {definitions}")
    found = {text: [] for text in expressions}
    step = max(ROWS_A_BATCH // rows_a_trial, 1)
    for start in range(0, trials, step):
        table = draw(min(step, trials - start))
        dataset, _ = read(table, policy, Settings.among({"count": 1}))
        scope = Scope(policy, dataset.cells, ("g",), ("trial",))
        for text, node in zip(expressions, policy.definitions.values(), strict=True):
            found[text] += [
                np.hstack(Bounds(block).both(node, RISK)) for block in scope.blocks(node)
            ]
    return {text: np.vstack(blocks).T for text, blocks in found.items()}


def wrong(limits, truth):
    """The shares of limits that lie above and below the truth."""
    low, high = limits
    return float(np.mean(low > truth + 1e-9)), float(np.mean(high < truth - 1e-9))


def of_sets(random, model, sets, groups, rows, expressions, trials):
    shares, first, others = np.array(model).T

    def draw(count):
        kind = random.choice(len(model), (count, sets, 1, 1), p=shares)
        trial, case, group, _ = np.indices((count, sets, groups, rows), dtype=np.int32)
        answers = random.random(trial.shape) < np.where(group == 0, first[kind], others[kind])
        columns = {"trial": trial, "case": case, "g": group, "y_pred": answers.astype(np.int8)}
        return pl.DataFrame({name: values.ravel() for name, values in columns.items()})

    return limits_of("pair by case", expressions, draw, trials, sets * groups * rows)


def truths_of_sets(model, groups, rows):
    shares, first, others = np.array(model).T
    a, b = shares @ first, shares @ others
    noise = (first * (1 - first) + others * (1 - others)) * (rows == 1)
    among_others = shares @ (2 * others * (1 - others)) * (rows == 1 and groups > 2)
    return {
        GAP: b - a,
        "min(one_vs_all(selection_rate, ratio))": a / b,
        "min(one_vs_highest(selection_rate, ratio))": a / b,
        "min(one_vs_rest(selection_rate, signed))": a - b,
        "min(one_vs_mean(selection_rate, ratio))": a / ((a + (groups - 1) * b) / groups),
        "overall(selection_rate)": (a + (groups - 1) * b) / groups,
        FLIPS: max(shares @ ((first - others) ** 2 + noise), among_others),
    }


def matched_sets(random, trials):
    sizes = [(30, 2, 1), (100, 2, 1), (300, 2, 1), (1000, 2, 1), (100, 2, 5), (100, 8, 1)]
    for (name, model), (sets, groups, rows) in product(MODELS.items(), sizes):
        truths = truths_of_sets(model, groups, rows)
        for text, limits in of_sets(random, model, sets, groups, rows, truths, trials).items():
            yield f"{text}: {name}, {sets} sets of {groups} × {rows}", *wrong(limits, truths[text])


def classes(random, trials):
    for count, rows, skew in product((3, 10), (200, 2000), (1.0, 0.6)):
        shares = skew ** np.arange(count) / (skew ** np.arange(count)).sum()
        recall = np.linspace(0.95, 0.6, count)
        confusion = np.where(np.eye(count), recall[:, None], (1 - recall[:, None]) / (count - 1))
        joint = shares[:, None] * confusion

        def draw(trials, joint=joint, rows=rows, count=count):
            cell = random.choice(joint.size, trials * rows, p=joint.ravel())
            trial = np.repeat(np.arange(trials), rows)
            return pl.DataFrame(
                {"trial": trial, "g": 0, "y_true": cell // count, "y_pred": cell % count}
            )

        hits, selected = np.diag(joint), joint.sum(axis=0)
        truths = {
            "min(macro(tpr))": recall.mean(),
            "min(macro(precision))": np.mean(hits / selected),
            "min(macro(f1))": np.mean(2 * hits / (selected + shares)),
        }
        each = "in each of " + ", ".join(f'"{number}"' for number in range(count))
        turning = f"positive outcome when y_true {each} positive decision when y_pred {each}"
        for text, limits in limits_of(turning, truths, draw, trials, rows).items():
            yield f"{text}: {count} classes, {rows} rows, skew {skew}", *wrong(limits, truths[text])


def lists(random, trials):
    """Four of each list's eight rows are of group 1, whose odds of the top place are `odds`."""
    for queries, odds, design in product((30, 300), (1.2, 3), ("cluster", "pair")):

        def draw(count, queries=queries, odds=odds):
            trial, query, place = np.indices((count, queries, 8)).reshape(3, -1)
            points = random.gumbel(size=len(place)) + np.log(odds) * (place % 2)
            return pl.DataFrame(
                {"trial": trial, "q": trial * queries + query, "g": place % 2, "s": points}
            )

        truths = {
            GAP: (odds - 1) / (odds + 1) / 4,
            "min(one_vs_all(selection_rate, ratio))": 1 / odds,
        }
        statements = f"positive decision when s in top 1 per q {design} by q"
        for text, limits in limits_of(statements, truths, draw, trials, queries * 8).items():
            yield f"{text}: {queries} lists, odds {odds}, {design}", *wrong(limits, truths[text])


def ratio_designs(random):
    """Each gives a numerator and a denominator whose means have the ratio that comes with it."""

    def words(shape, pareto=False):
        sizes = random.pareto(2.5, shape) * 20 if pareto else random.lognormal(2.5, 0.8, shape)
        return np.ceil(sizes)

    def errors(rate, shape, pareto=False, recordings=1):
        length = words((*shape, recordings), pareto).sum(axis=-1)
        return random.poisson(rate * random.gamma(2, 0.5, shape) * length), length

    def observed(rate, shape):
        expected = random.beta(2, 2 / rate - 2, shape)
        return (random.random(shape) < expected) * 1.0, expected

    for rate in (0.02, 0.2, 1.5):
        yield f"log-normal, rate {rate}", rate, lambda shape, rate=rate: errors(rate, shape)
    yield "Pareto", 0.2, lambda shape: errors(0.2, shape, pareto=True)
    yield "speakers", 0.2, lambda shape: errors(0.2, (shape[0], shape[1] // 6), recordings=20)
    for rate in (0.02, 0.2):
        yield (
            f"observed over expected at {rate}",
            1.0,
            lambda shape, rate=rate: observed(rate, shape),
        )


def limits_of_ratio(top, bottom):
    sums = (each.sum(axis=1) for each in (top, bottom, top * top, top * bottom, bottom * bottom))
    return ratio_limits(RatioSums(*sums, top.max(axis=1), bottom.max(axis=1)), RISK)


def ratios(random, trials):
    for (name, truth, draw), rows in product(ratio_designs(random), (30, 300, 3000)):
        yield f"{name}, {rows} rows", *wrong(limits_of_ratio(*draw((trials, rows))), truth)


def widths(random, trials):
    """At 300 rows, the median width of the limits over that of the delta method's."""
    for name, _, draw in ratio_designs(random):
        top, bottom = draw((trials, 300))
        low, high = limits_of_ratio(top, bottom)
        total = bottom.sum(axis=1, keepdims=True)
        residuals = (top - top.sum(axis=1, keepdims=True) / total * bottom) / total
        delta = 2 * 1.645 * np.sqrt((residuals**2).sum(axis=1))
        yield name, float(np.median((high - low)[delta > 0] / delta[delta > 0]))


def power(random, trials):
    fair = of_sets(random, FAIR_AND_DETERMINISTIC, 100, 2, 1, [GAP], trials)
    yield "A fair deterministic model on 100 pairs passes", np.mean(fair[GAP][1] <= 0.05)
    noisy = of_sets(random, FAIR_AND_RANDOM, 300, 2, 5, [GAP, FLIPS], trials)
    for text, (_, high) in noisy.items():
        yield f"A fair random model on 300 sets of 5 passes {text}", np.mean(high <= 0.05)
    unfair = of_sets(random, GAP_OF_A_TENTH, 300, 2, 1, [GAP], trials)
    yield "A gap of 0.1 on 300 sets fails", np.mean(unfair[GAP][0] > 0.05)


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--trials", type=int, default=2000)
    trials, random = parser.parse_args().trials, np.random.default_rng(0)
    for family in (matched_sets, classes, lists, ratios):
        cases = list(family(random, trials))
        above, below = (max(case[side] for case in cases) for side in (1, 2))
        print(
            f"{family.__name__}: {len(cases)} cases, low limits wrong {above:.2%}, high {below:.2%}"
        )
        for name, *rates in cases:
            if max(rates) > RISK:
                print(f"    {rates[0]:6.2%} {rates[1]:6.2%}  {name}", flush=True)
    for name, share in power(random, trials):
        print(f"{share:.1%}  {name}")
    for name, width in widths(random, trials):
        print(f"{width:.2f} times the delta method's width: {name}")


if __name__ == "__main__":
    main()
