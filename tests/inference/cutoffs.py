"""How often a verdict under `confidence 95%` is wrong under `in top`, or at several cut-offs.

python -m tests.inference.cutoffs [--trials 2000]

As in `simulation`, the limit is the population's own value, here at its worst cut-off. The
population has an edge of its own under `in top`, which each sample only estimates.

Six expressions are tried on four populations of scores, with 2 to 8 groups of 20 to 500: the top
10% and 50% with hardly any ties, the top 28% and 40% of coarse scores whose ties often move the
edge, and five cut-offs.
"""

import argparse

import numpy as np
import polars as pl
from scipy import stats
from scipy.special import expit

from fairpolicy.inputs.reading import read
from fairpolicy.inputs.settings import Settings
from fairpolicy.judge.bounds import Bounds
from fairpolicy.judge.logic import FAILS, HOLDS, Logic
from fairpolicy.judge.scope import Scope
from fairpolicy.language.compiler import compile_policy
from tests.inference.simulation import RISK, allowance

ROWS_A_BATCH = 100_000
# Each with the step to which scores are rounded, and its share or its cut-offs.
WHENS = {
    "in top 10%": (1e-4, 0.1),
    "in top 50%": (1e-4, 0.5),
    # These shares end close to where a score does, so a sample's edge is often a whole step off.
    "in top 28%": (0.5, 0.28),
    "in top 40%": (0.5, 0.4),
    ">= -1, -0.5, 0, 0.5, 1": (0.5, [-1, -0.5, 0, 0.5, 1]),
}
# Each group's size, and the mean and spread of its scores. A narrow group feels the edge most.
POPULATIONS = [
    ((500, 0.0, 1.0), (500, 0.0, 1.0)),
    ((500, 0.3, 1.0), (500, 0.0, 1.0)),
    ((50, 0.5, 1.0), *[(50, 0.0, 1.0)] * 7),
    ((300, 0.0, 0.2), (100, 0.0, 1.0), (20, 0.5, 2.0)),
]
# Each from the groups' selection rates, true positive rates and precisions.
VALUES = {
    "max(one_vs_all(selection_rate))": lambda rate, tpr, precision: np.ptp(rate),
    "1 - min(one_vs_all(selection_rate, ratio))": lambda rate, *_: 1 - rate.min() / rate.max(),
    'max(one_vs_group(selection_rate, "0", signed))': lambda rate, *_: rate[1:].max() - rate[0],
    "max(selection_rate)": lambda rate, tpr, precision: rate.max(),
    "max(one_vs_all(tpr))": lambda rate, tpr, precision: np.ptp(tpr),
    "max(precision)": lambda rate, tpr, precision: np.nanmax(precision),
}


def limits_of(when, groups):
    """Each expression's greatest value in the population, over its cut-offs."""
    step, cutoffs = WHENS[when]
    sizes, means, spreads = np.array(groups).T[:, :, None]
    scores = np.arange(-round(12 / step), round(12 / step) + 1) * step
    mass = np.diff(stats.norm.cdf(scores + step / 2, means, spreads), prepend=0)
    if isinstance(cutoffs, float):
        from_top = np.cumsum((sizes * mass).sum(axis=0)[::-1]) / sizes.sum()
        edge = scores[::-1][np.searchsorted(from_top, cutoffs)]
        cutoffs = [edge, edge + step / 2]  # with and without the ties
    positive, found = mass * expit(2 * scores), []
    for cutoff in cutoffs:
        rate, hits = (weights[:, scores >= cutoff].sum(axis=1) for weights in (mass, positive))
        with np.errstate(invalid="ignore"):
            metrics = rate, hits / positive.sum(axis=1), hits / rate
        found.append([value(*metrics) for value in VALUES.values()])
    return np.max(found, axis=0).tolist()


def _samples(random, step, groups, trials):
    sizes, means, spreads = zip(*groups, strict=True)
    group = np.tile(np.repeat(np.arange(len(groups)), sizes), trials)
    score = np.round(random.normal(np.take(means, group), np.take(spreads, group)) / step) * step
    label = random.random(len(score)) < expit(2 * score)
    trial = np.arange(len(group)) // sum(sizes)
    return pl.DataFrame({"trial": trial, "g": group, "s": score, "y_true": label})


def wrong_verdicts(when, groups, trials, seed=0):
    """For each expression, the shares of wrong passes and of wrong fails."""
    pairs = zip(VALUES, limits_of(when, groups), strict=True)
    rules = [
        f"require {value} {sign} {limit:.12f}" for value, limit in pairs for sign in ("<", "<=")
    ]
    policy = compile_policy(
        f"groups g within trial confidence 95% positive decision when s {when} " + " ".join(rules)
    )
    random, wrong = np.random.default_rng(seed), np.zeros(len(rules))
    batch = ROWS_A_BATCH // sum(size for size, *_ in groups)
    for done in range(0, trials, batch):
        depth = min(batch, trials - done)
        dataset, _ = read(_samples(random, WHENS[when][0], groups, depth), policy, Settings())
        scopes = [Scope(policy, cells, ("g",), ["trial"]) for cells in dataset.by_cutoff]
        for at, rule in enumerate(policy.rules):
            shown = np.zeros((len(scopes), depth))
            for row, scope in zip(shown, scopes, strict=True):
                for block in scope.blocks(rule.condition):
                    logic = Logic(block, Bounds(block), RISK, len(scopes))
                    row[block.strata] = logic.verdicts(rule.condition)
            wrong[at] += ((shown == FAILS).any(0) if at % 2 else (shown == HOLDS).all(0)).sum()
    return dict(zip(VALUES, (wrong / trials).reshape(-1, 2).tolist(), strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    trials, worst = parser.parse_args().trials, 0
    print("wrong pass, wrong fail, case")
    for when in WHENS:
        for seed, groups in enumerate(POPULATIONS):
            for expression, wrong in wrong_verdicts(when, groups, trials, seed).items():
                worst = max(worst, *wrong)
                case = f"{when}, population {seed}: {expression}"
                print(f"{wrong[0]:6.2%} {wrong[1]:6.2%}  {case}", flush=True)
    return 0 if worst <= allowance(trials) else 1


if __name__ == "__main__":
    raise SystemExit(main())
