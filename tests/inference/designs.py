"""How often a verdict is wrong against a baseline, under `cluster by` and under `estimate`.

python -m tests.inference.designs [--trials 2000] [baseline clusters estimates breaks power]

As in `simulation`, the limit is the population's own value. Each trial is a stratum of one table,
which is read as any other is. `breaks` has the designs whose assumptions are false.

Each design has 9 to 13 expressions, with rates from 0.01 to 0.99.

- `baseline`: 2 to 8 groups of 5 to 5,000, and models that disagree on next to no rows, or on 30%.
- `cluster by`: 2 to 500 clusters, even, log-normal or with one of 500 rows; within a group, or
  spanning groups that move together or apart.
- `estimate`: 100 to 20,000 rows, 2 or 6 groups, and chances from certain to blurred.
"""

import argparse
from typing import NamedTuple

import numpy as np
import polars as pl
from scipy import optimize, stats

from fairpolicy.inputs.reading import read
from fairpolicy.inputs.settings import Settings
from fairpolicy.judge.bounds import Bounds
from fairpolicy.judge.estimates import agreed
from fairpolicy.judge.logic import FAILS, HOLDS, Logic
from fairpolicy.judge.scope import Scope
from fairpolicy.language.compiler import compile_policy
from tests.inference.simulation import RISK, allowance

ROWS_A_BATCH = 300_000


class Design(NamedTuple):
    """`draw(random, trials)` gives a table, and `values` each expression's true value."""

    statements: str
    draw: object
    values: dict
    rows: int  # of a trial's table, roughly


def verdict_rates(design, conditions, trials, seed=0):
    """For each condition, the shares of passes and of fails."""
    rules = " ".join(f"require {condition}" for condition in conditions)
    policy = compile_policy(f"groups g within trial confidence 95% {design.statements} {rules}")
    random, found = np.random.default_rng(seed), np.zeros((len(conditions), 2))
    batch = max(ROWS_A_BATCH // design.rows, 1)
    for done in range(0, trials, batch):
        table = design.draw(random, min(batch, trials - done))
        scope = Scope(policy, read(table, policy, Settings(count="n"))[0].cells, ("g",), ["trial"])
        for counts, rule in zip(found, policy.rules, strict=True):
            for block in scope.blocks(rule.condition):
                each = block.estimates.values() or [block]
                shown = agreed(*(Logic(e, Bounds(e), RISK).verdicts(rule.condition) for e in each))
                counts += (shown == HOLDS).sum(), (shown == FAILS).sum()
    return found / trials


def wrong_verdicts(design, trials, seed=0):
    """For each expression, the shares of wrong passes and of wrong fails."""
    signs = ("<", "<=")
    rules = [f"{value} {s} {limit:.14f}" for value, limit in design.values.items() for s in signs]
    rates = verdict_rates(design, rules, trials, seed)
    return dict(zip(design.values, zip(rates[::2, 0], rates[1::2, 1], strict=True), strict=True))


def of_rates(rate, weight):
    """Expressions on selection rates, for groups that hold those shares of the rows."""
    rest = ((rate * weight).sum() - rate * weight) / (weight.sum() - weight)
    return {
        "max(one_vs_all(selection_rate))": np.ptp(rate),
        "min(one_vs_all(selection_rate, ratio))": rate.min() / rate.max(),
        'max(one_vs_group(selection_rate, "0", signed))': rate[1:].max() - rate[0],
        "min(one_vs_highest(selection_rate, ratio))": rate.min() / rate.max(),
        "max(one_vs_rest(selection_rate))": np.abs(rate - rest).max(),
        "max(one_vs_mean(selection_rate))": np.abs(rate - np.average(rate, None, weight)).max(),
        "max(selection_rate)": rate.max(),
        "min(selection_rate)": rate.min(),
        "overall(selection_rate)": np.average(rate, None, weight),
    }


def against_baseline(sizes, old, new, disagree):
    """Beyond what their rates force, the models disagree on that share of the rows."""
    sizes, old, new = np.broadcast_arrays(sizes, old, new)
    swap = np.minimum(disagree / 2, np.minimum(np.minimum(old, new), 1 - np.maximum(old, new)))
    gained, lost = swap + np.maximum(new - old, 0), swap + np.maximum(old - new, 0)
    decided = np.stack([1 - new - lost, lost, gained, new - gained], axis=1).clip(0)
    positive = np.array([0.2, 0.4, 0.6, 0.8])
    chances = np.hstack([decided * (1 - positive), decided * positive])
    kind = np.arange(8)
    label, ours, theirs = kind // 4, kind // 2 % 2, kind % 2

    def draw(random, trials):
        counts = random.multinomial(sizes, chances, (trials, len(sizes)))
        trial, group, at = np.indices(counts.shape).reshape(3, -1)
        columns = {"y_true": label[at], "y_pred": ours[at], "y_baseline": theirs[at]}
        return pl.DataFrame({"trial": trial, "g": group, "n": counts.ravel(), **columns})

    def measured(decision):
        rate, hits = chances @ decision, chances @ (decision * label)
        return of_rates(rate, sizes) | {
            "max(one_vs_all(tpr))": np.ptp(hits / (chances @ label)),
            "min(precision)": (hits / rate).min(),
        }

    after, before = measured(ours), measured(theirs)
    values = {f"{value} - baseline({value})": after[value] - before[value] for value in after}
    for value in ("min(one_vs_all(selection_rate, ratio))", "overall(selection_rate)"):
        values[f"{value} / baseline({value})"] = after[value] / before[value]
    return Design("", draw, values, 8 * len(sizes))


def top_against_baseline(size, means):
    """The model takes the top 30% of normal scores, and the baseline those above a fixed score."""
    means = np.array(means)

    def draw(random, trials):
        trial, group, _ = np.indices((trials, len(means), size)).reshape(3, -1)
        score = random.normal(means[group])
        table = {"trial": trial, "g": group, "s": score, "y_baseline": score > 0.6}
        return pl.DataFrame(table).with_columns(n=1)

    edge = optimize.brentq(lambda at: stats.norm.sf(at, means).mean() - 0.3, -5, 5)
    after, before = (of_rates(stats.norm.sf(at, means), np.ones(len(means))) for at in (edge, 0.6))
    values = {f"{value} - baseline({value})": after[value] - before[value] for value in after}
    return Design("positive decision when s in top 30%", draw, values, size * len(means))


SIZES = {
    "1 + Poisson(4)": (lambda random, shape: 1 + random.poisson(4, shape), 5),
    "log-normal": (lambda random, shape: np.ceil(random.lognormal(1, 1.2, shape)), 6),
    "one of 500": (
        lambda random, shape: np.where(np.arange(shape[1])[:, None], 3, np.full(shape, 500)),
        3,
    ),
    "one": (lambda random, shape: np.ones(shape), 1),
}


def in_clusters(clusters, sizes, rates, spans=0, rare=None):
    """A cluster's rows correlate at 0.5. If it `spans` the groups, their rates in it rise together
    (1) or move apart (-1). With `rare`, that share of clusters has 500 rows, none selected."""
    rates, groups = np.array(rates), len(rates)

    def draw(random, trials):
        shape = trials, clusters, groups
        rows, quantile = SIZES[sizes][0](random, shape).astype(int), random.random(shape)
        if spans:
            quantile = np.where(
                spans ** np.arange(groups) > 0, quantile[..., :1], 1 - quantile[..., :1]
            )
        steps = (np.arange(4000) + 0.5) / 4000
        table = stats.beta.ppf(steps[:, None], rates, 1 - rates)
        table *= rates / table.mean(axis=0)
        chance = table[(quantile * 4000).astype(int).clip(max=3999), np.arange(groups)].clip(max=1)
        if rare:
            is_rare = (random.random(shape) < rare) & (np.arange(groups) == 0)
            rows, chance = np.where(is_rare, 500, rows), np.where(is_rare, 0, chance)
        chosen = random.binomial(rows, chance)
        counts = np.stack([rows - chosen, chosen], axis=-1)
        trial, cluster, group, decision = np.indices(counts.shape).reshape(4, -1)
        person = cluster if spans else cluster * groups + group
        columns = {"person": person, "y_pred": decision, "n": counts.ravel()}
        return pl.DataFrame({"trial": trial, "g": group, "y_score": decision / 2, **columns})

    true, weight = rates.copy(), np.ones(groups)
    if rare:
        usual = (1 - rare) * SIZES[sizes][1]
        true[0], weight[0] = (
            rates[0] * usual / (usual + 500 * rare),
            1 - rare + 500 * rare / SIZES[sizes][1],
        )
    values = of_rates(true, weight) | {"max(one_vs_all(mean_score))": np.ptp(true) / 2}
    return Design("cluster by person", draw, values, 2 * clusters * groups)


def estimated(rows, chances, rates, by_place=0.0, bias=1.0):
    """Each of the `chances` is a place, with a row of chances. A person's rate is their group's,
    less `by_place` times the chance of group 0. `bias` multiplies the stated odds of that group."""
    places, groups = chances.shape
    selected = np.array(rates) - by_place * chances[:, :1]
    stated = chances * np.where(np.arange(groups), 1, bias)
    stated /= stated.sum(axis=1, keepdims=True)
    rate, positive = (chances * selected).sum(axis=1), np.array([0.3, 0.7])
    decided = np.column_stack([1 - rate, rate])
    kinds = np.stack([decided * (1 - positive), decided * positive], axis=1) / places

    def draw(random, trials):
        counts = random.multinomial(rows, kinds.ravel(), trials).reshape(trials, places, 2, 2)
        trial, place, label, decision = np.indices(counts.shape).reshape(4, -1)
        columns = {f"p{at}": stated[place, at] for at in range(groups)}
        columns |= {"y_true": label, "y_pred": decision, "n": counts.ravel()}
        return pl.DataFrame({"trial": trial, **columns})

    true = (chances * selected).sum(axis=0) / chances.sum(axis=0)
    values = of_rates(true, chances.sum(axis=0))
    values["max(one_vs_all(tpr))"] = np.ptp(0.7 * true / (0.3 + 0.4 * true))
    named = ", ".join(f'"{at}" = p{at}' for at in range(groups))
    return Design(f'estimate g from {named} because "Simulated."', draw, values, 4 * places)


def two_groups(a, b):
    chance = stats.beta.ppf((np.arange(50) + 0.5) / 50, a, b)
    return np.column_stack([chance, 1 - chance])


SHARP, BLURRED, CERTAIN = two_groups(0.2, 0.8), two_groups(4, 6), np.eye(2)
SIX = np.random.default_rng(0).dirichlet([0.1, 0.5, 0.15, 0.05, 0.02, 0.02], 60)
FALLING = [0.55, 0.5, 0.45, 0.4]


def baseline():
    yield "four groups of 2,000", against_baseline(2000, FALLING, [0.55, 0.5, 0.45, 0.37], 0.05)
    yield (
        "another pair becomes widest",
        against_baseline(2000, FALLING, [0.55, 0.5, 0.37, 0.4], 0.05),
    )
    for size in (10, 100, 5000):
        for rate in (0.03, 0.5, 0.97):
            for disagree in (0.0, 0.01, 0.3):
                old, new = [rate, rate * 0.9], [rate, rate * 0.85]
                name = f"two groups of {size} near {rate}, {disagree} apart"
                yield name, against_baseline(size, old, new, disagree)
    yield "eight equal groups", against_baseline([500] * 8, 0.5, 0.5, 0.1)
    yield "groups of 5 to 5,000", against_baseline([5, 40, 200, 5000], FALLING, FALLING[::-1], 0.1)
    yield "the top 30%", top_against_baseline(150, [0.3, 0.0])
    yield "far apart", against_baseline(300, [0.6, 0.2], [0.3, 0.25], 0.1)


def clusters():
    for sizes in ("1 + Poisson(4)", "log-normal", "one of 500"):
        for count in (2, 5, 30, 500):
            for rates in ((0.5, 0.4), (0.04, 0.02), (0.98, 0.95)):
                yield f"{count} of {sizes} rows near {rates[0]}", in_clusters(count, sizes, rates)
    for spans in (1, -1):
        for count, sizes in ((5, "log-normal"), (30, "one of 500"), (200, "1 + Poisson(4)")):
            for rates in ((0.5, 0.4), (0.04, 0.02, 0.03)):
                name = f"{count} of {sizes} rows near {rates[0]}, in each group ({spans:+})"
                yield name, in_clusters(count, sizes, rates, spans)


def estimates():
    for name, chances in (("sharp", SHARP), ("blurred", BLURRED), ("certain", CERTAIN)):
        for rows in (100, 2000, 20_000):
            for rates in ((0.45, 0.6), (0.01, 0.03), (0.99, 0.95)):
                yield f"{rows} rows, {name}, near {rates[0]}", estimated(rows, chances, rates)
    for rows in (2000, 20_000):
        yield f"{rows} rows, by place", estimated(rows, SHARP, (0.6, 0.6), by_place=0.16)
        yield f"{rows} rows, six groups", estimated(rows, SIX, (0.4, 0.6, 0.5, 0.55, 0.5, 0.45))
    yield "by group and by place", estimated(20_000, SHARP, (0.55, 0.6), by_place=0.08)


def breaks():
    yield "1% of 100 clusters are huge", in_clusters(100, "1 + Poisson(4)", (0.5, 0.5), rare=0.01)
    yield "group and place pull apart", estimated(20_000, SHARP, (0.3, 0.6), by_place=-0.3)
    yield "odds stated twice too high", estimated(20_000, SHARP, (0.45, 0.6), bias=2)
    yield "odds stated twice too low", estimated(20_000, SHARP, (0.45, 0.6), bias=0.5)
    once = against_baseline(1000, [0.5, 0.4], [0.5, 0.37], 0.05)
    yield (
        "a baseline, with each person in five rows",
        once._replace(
            draw=lambda random, trials: once.draw(random, trials).with_columns(pl.col("n") * 5)
        ),
    )


def power(trials):
    """Each with what was reached, and whether that meets its target, if it has one."""
    gap = "max(one_vs_all(selection_rate))"
    no_worse, within = f"{gap} - baseline({gap}) <= ", f"{gap} <= 0.1"
    equal = against_baseline(3000, FALLING[:3], FALLING[:3], 0.0)
    for name, design, rule, side, least in (
        ("the baseline itself passes 0.02", equal, no_worse + "0.02", 0, 0.9),
        (
            "2% apart passes 0.02",
            against_baseline(3000, FALLING[:3], FALLING[:3], 0.02),
            no_worse + "0.02",
            0,
            0.9,
        ),
        (
            "5% apart passes 0.02",
            against_baseline(3000, FALLING[:3], FALLING[:3], 0.05),
            no_worse + "0.02",
            0,
            0,
        ),
        (
            "four groups, 5% apart, pass 0.03",
            against_baseline(2000, FALLING, FALLING, 0.05),
            no_worse + "0.03",
            0,
            0.9,
        ),
        ("no estimated gap passes 0.1", estimated(20_000, SHARP, (0.6, 0.6)), within, 0, 0.9),
        (
            "an estimated gap of 0.05 passes 0.1",
            estimated(20_000, SHARP, (0.55, 0.6)),
            within,
            0,
            0,
        ),
        ("an estimated gap of 0.25 fails 0.1", estimated(20_000, SHARP, (0.35, 0.6)), within, 1, 0),
    ):
        reached = verdict_rates(design, [rule], trials)[0, side]
        yield name, reached, reached >= least
    design, widths = in_clusters(200, "one", (0.5, 0.4)), []
    table = design.draw(np.random.default_rng(0), min(trials, 200))
    for statement in (design.statements, ""):
        policy = compile_policy(f"groups g within trial confidence 95% {statement} x = {gap}")
        scope = Scope(policy, read(table, policy, Settings(count="n"))[0].cells, ("g",), ["trial"])
        (block,) = scope.blocks(policy.definitions["x"])
        widths.append(np.ptp(Bounds(block).both(policy.definitions["x"], RISK), axis=0))
    widest = (widths[0] / widths[1]).max()
    yield "the width with one row a cluster, of that without", widest, widest <= 1.1


def main():
    families = {family.__name__: family for family in (baseline, clusters, estimates, breaks)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("families", nargs="*", default=[*families, "power"])
    parser.add_argument("--trials", type=int, default=2000)
    arguments, is_kept = parser.parse_args(), True
    print("wrong pass, wrong fail, case")
    for family in filter(families.get, arguments.families):
        rates = []
        for seed, (name, design) in enumerate(families[family]()):
            for expression, wrong in wrong_verdicts(design, arguments.trials, seed).items():
                rates.append(wrong)
                print(f"{wrong[0]:6.2%} {wrong[1]:6.2%}  {name}: {expression}", flush=True)
        most = np.max(rates, axis=0)
        print(f"{most[0]:6.2%} {most[1]:6.2%}  at most, in the {len(rates)} cases of {family}")
        is_kept &= family == "breaks" or most.max() <= allowance(arguments.trials)
    for name, reached, is_met in power(arguments.trials) if "power" in arguments.families else ():
        print(f"{reached:6.1%}  {name}", flush=True)
        is_kept &= is_met
    return 0 if is_kept else 1


if __name__ == "__main__":
    raise SystemExit(main())
