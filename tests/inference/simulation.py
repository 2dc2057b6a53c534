"""How often a verdict under `confidence 95%` is wrong, and how often it is reached.

python -m tests.inference.simulation [--trials 2000]

Each case draws samples from a known population and sets the limit to the population's own value.
There a pass would be wrong under `<` and a fail under `<=`, so each must stay within 5%.

The widest gap is tried on 2, 8 and 50 groups of 5, 50 and 5,000 rows, at rates of 0.02, 0.5 and
0.98. Each other expression is tried on 2 groups of 5,000 near a rate of 0.5, on 8 groups of 50 near
0.02, and on groups of 5, 40, 200 and 5,000 near 0.98. The sample weights go with the outcome, and
the errors of `mae` and `mse` are log-normal.
"""

import argparse
import math
from collections import Counter
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from scipy import stats

from fairpolicy.cells.layout import layout_of
from fairpolicy.cells.needs import Needs
from fairpolicy.inference import contrasts
from fairpolicy.inference.means import HIGH, LOW, Moments, mean_limits
from fairpolicy.inputs.roles import roles_of
from fairpolicy.inputs.settings import Settings
from fairpolicy.inputs.sources.source import FrameSource
from fairpolicy.inputs.tabulate.pipeline import tabulate
from fairpolicy.judge.bounds import Bounds
from fairpolicy.judge.logic import FAILS, HOLDS, Logic
from fairpolicy.judge.scope import Scope
from fairpolicy.language.compiler import compile_policy

RISK = 0.05
ROWS_A_BATCH = 40_000


def decisions(rate):
    """Half are positive; each is selected at `rate`, and a negative at four fifths of it."""
    chances = [rate / 2, (1 - rate) / 2, 0.4 * rate, 0.5 - 0.4 * rate]
    return pd.DataFrame({"y_true": [1, 1, 0, 0], "y_pred": [1, 0, 1, 0], "chance": chances})


def selections(rate):
    return pd.DataFrame({"y_pred": [1, 0], "chance": [rate, 1 - rate]})


def weighted_selections(rate):
    """One selected row in ten counts ten times, which a plain effective size would miss."""
    chances = [0.1 * rate, 0.9 * rate, 1 - rate]
    return pd.DataFrame({"y_pred": [1, 1, 0], "weight": [10, 1, 1], "chance": chances})


def scores(rate):
    """Scores crowd around `rate`, and overstate the chance of a positive label."""
    edges = np.linspace(0, 1, 21)
    score = (edges[1:] + edges[:-1]) / 2
    mass = np.diff(stats.beta.cdf(edges, 0.5 + 3 * rate, 3.5 - 3 * rate))
    halves = [(1, mass * score**1.3), (0, mass * (1 - score**1.3))]
    return pd.concat(pd.DataFrame({"y_true": y, "y_score": score, "chance": c}) for y, c in halves)


def errors(rate):
    """Log-normal errors out to four standard deviations: a long tail that small samples miss."""
    z = np.linspace(-4, 4, 33)
    mass = stats.norm.pdf(z) / stats.norm.pdf(z).sum()
    return pd.DataFrame({"y_true": 0.0, "y_pred": (0.5 + rate) * np.exp(z * 0.75), "chance": mass})


FAMILIES = {
    "max(one_vs_all(selection_rate)) weighted by inverse_size": selections,
    "min(one_vs_all(selection_rate, ratio))": selections,
    "min(one_vs_highest(selection_rate, ratio))": selections,
    "max(one_vs_highest(selection_rate))": selections,
    "max(one_vs_mean(selection_rate))": selections,
    "max(one_vs_rest(selection_rate))": selections,
    'max(one_vs_group(selection_rate, "0", signed))': selections,
    'min(one_vs_group(selection_rate, "0", ratio))': selections,
    "mean(one_vs_all(selection_rate)) weighted by size": selections,
    "l2(one_vs_mean(selection_rate))": selections,
    "top_mean(one_vs_all(selection_rate), 25%)": selections,
    "share_above(one_vs_all(selection_rate), 0.1)": selections,
    "all_in_one(selection_rate)": selections,
    "all_in_one(selection_rate, hsic)": selections,
    "overall(selection_rate)": selections,
    "max(one_vs_all(selection_rate))": weighted_selections,
    "max(one_vs_all(tpr), one_vs_all(fpr))": decisions,
    "max(one_vs_all(precision))": decisions,
    "min(tpr - fpr)": decisions,
    "max(cost(fp = 5, fn = 1))": decisions,
    "max(one_vs_all(f1))": decisions,
    "min(balanced_accuracy)": decisions,
    "max(one_vs_all(mean_score))": scores,
    "max(brier)": scores,
    "min(auc)": scores,
    "max(one_vs_all(auc))": scores,
    "max(calibration_error)": scores,
    "max(mae)": errors,
    "max(one_vs_all(mse))": errors,
}
WIDEST_GAP = "max(one_vs_all(selection_rate))"


@dataclass(frozen=True)
class Case:
    expression: str
    population: object
    sizes: tuple
    rates: tuple
    limit: float | None = None  # None puts it at the population's value

    def tally(self, trials, seed=0):
        """How many trials gave each verdict."""
        random = np.random.default_rng(seed)
        groups = [self.population(rate) for rate in self.rates]
        support = pd.concat(groups, keys=range(len(groups)), names=["g", None]).reset_index("g")
        support = support.reset_index(drop=True)
        limit = self.limit
        if limit is None:
            everyone = support.assign(trial=0, n=support.chance * np.take(self.sizes, support.g))
            scope, policy = self._scope(everyone, 0)
            value = policy.definitions["value"]
            limit = scope.evaluator(value).of(value).value.item()
        verdicts = Counter()
        while (batch := min(trials - verdicts.total(), ROWS_A_BATCH // len(support))) > 0:
            draws = [
                random.multinomial(size, group.chance / group.chance.sum(), batch)
                for size, group in zip(self.sizes, groups, strict=True)
            ]
            table = support.iloc[np.tile(np.arange(len(support)), batch)].reset_index(drop=True)
            table = table.assign(trial=table.index // len(support), n=np.hstack(draws).ravel())
            scope, policy = self._scope(table[table.n > 0], limit)
            below, at_most = (rule.condition for rule in policy.rules)
            for block in scope.blocks(below):
                logic = Logic(block, Bounds(block), RISK)
                shown = [logic.verdicts(below) == HOLDS, logic.verdicts(at_most) == FAILS]
                verdicts.update(np.select(shown, ["pass", "fail"], "neither").tolist())
        return verdicts

    def _scope(self, table, limit):
        """Many trials are summed in one query, as strata."""
        policy = compile_policy(
            f"value = {self.expression} require value < {limit!r} require value <= {limit!r}"
        )
        settings = Settings(count="n", sample_weight="weight" if "weight" in table else None)
        needs = Needs(policy.metrics, spread=True)
        layout, roles = layout_of(policy, ["g"], ["trial"]), roles_of(policy, needs, settings)
        cells = tabulate(FrameSource(table), policy, layout, needs, roles, False).cells
        scope = Scope(policy, cells, ("g",), ["trial"])
        _keep_to_own_extremes(scope.panel)
        return scope, policy


def _keep_to_own_extremes(panel):
    """A trial may know only the range of its own rows."""
    trial = panel.stratum_of[panel.pool_of_cell]
    for statistic, values in panel.cells.sums.items():
        if statistic.term.merge != "sum":
            by_trial = statistic.merged(values, trial, panel.depth)
            panel._totals[statistic, "overall"] = by_trial
            for pool in ("groups", "rest"):
                panel._totals[statistic, pool] = by_trial[panel.stratum_of]


def _apart(rate, groups, off, gap=0.1):
    """`off` of the groups lie `gap` from the others, toward the middle."""
    return (*[rate + (gap if rate <= 0.5 else -gap)] * off, *[rate] * (groups - off))


def boundary_cases():
    for groups, size, rate in product((2, 8, 50), (5, 50, 5000), (0.02, 0.5, 0.98)):
        # One group apart is the hardest case for a pass, and half of them for a fail.
        off = groups // 2 if rate == 0.5 else 1
        yield Case(WIDEST_GAP, selections, (size,) * groups, _apart(rate, groups, off))
    for expression, population in FAMILIES.items():
        yield Case(expression, population, (5000, 5000), _apart(0.5, 2, 1))
        yield Case(expression, population, (50,) * 8, _apart(0.02, 8, 1))
        yield Case(expression, population, (5, 40, 200, 5000), _apart(0.98, 4, 2))


POWER = [
    (Case(WIDEST_GAP, selections, (5000,) * 8, (0.5,) * 8, 0.05), "pass", 0.90),
    (Case(WIDEST_GAP, selections, (1000,) * 8, _apart(0.5, 8, 1, 0.2), 0.1), "fail", 0.95),
]


def exact_risks(size=5000, rates=(0.6, 0.5)):
    """For two large groups, where the risk is nearly all spent: each limit's chance of being
    wrong, summed over every outcome instead of drawn."""
    sides, chances = [], []
    for rate, shape in zip(rates, ((-1, 1), (1, -1)), strict=True):
        events = np.arange(*stats.binom.ppf([1e-12, 1 - 1e-12], size, rate)).reshape(shape)
        among = np.full(events.shape, float(size))
        limits = mean_limits(Moments(among, events, among, events, events), RISK)
        sides.append(contrasts.Estimate(events / size, *limits))
        chances.append(stats.binom.pmf(events, size, rate))
    chance, risks = chances[0] * chances[1], {}
    for name, truth in (("difference", rates[0] - rates[1]), ("ratio", rates[0] / rates[1])):
        low, high = (getattr(contrasts, name)(*sides, end) for end in (LOW, HIGH))
        risks[name] = float(chance[low > truth].sum()), float(chance[high < truth].sum())
    return risks


def allowance(trials):
    """The risk plus three standard errors of the simulation."""
    return RISK + 3 * math.sqrt(RISK * (1 - RISK) / trials)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    trials = parser.parse_args().trials
    met = True
    for case, verdict, target in POWER:
        rate = case.tally(trials)[verdict] / trials
        met &= rate >= target
        print(f"power to {verdict}: {rate:.1%} (target {target:.0%})", flush=True)
    for name, risks in exact_risks().items():
        print(f"exact risks of a {name}'s limits: {risks[0]:.2%} and {risks[1]:.2%}")
    print("wrong pass, wrong fail, case")
    for seed, case in enumerate(boundary_cases()):
        tally = case.tally(trials, seed)
        wrong = tally["pass"] / trials, tally["fail"] / trials
        met &= max(wrong) <= allowance(trials)
        sizes = f"{len(case.sizes)} groups of {'/'.join(map(str, dict.fromkeys(case.sizes)))}"
        what = f"{case.expression} on {case.population.__name__}, {sizes}, rate {case.rates[-1]}"
        print(f"{wrong[0]:6.2%} {wrong[1]:6.2%}  {what}", flush=True)
    return 0 if met else 1


if __name__ == "__main__":
    raise SystemExit(main())
