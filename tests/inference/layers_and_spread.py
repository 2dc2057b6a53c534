"""Wrong verdicts under `controlling for`, `smd` and `shortfall`, and the size of the tests.

python -m tests.inference.layers_and_spread [--trials 2000]

As in `simulation.py`, the limit lies on the population's own value. The cases in `BREAKING` are
outside what the methods promise, and are run to give the figure of each failure.

The layers run from 300 pairs to 5 of 5,000, with rates from 0.01 to 0.995 and gaps that change
sign. The prices are normal, skewed or two-valued, in groups of 30 to 5,000. Wrong passes are those
of `<`, and wrong fails those of `<=`.
"""

import argparse
from collections import Counter
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd
from scipy import stats

from fairpolicy.cells.layout import layout_of
from fairpolicy.cells.needs import Needs
from fairpolicy.inputs.roles import roles_of
from fairpolicy.inputs.settings import Settings
from fairpolicy.inputs.sources.source import FrameSource
from fairpolicy.inputs.tabulate.pipeline import tabulate
from fairpolicy.judge.bounds import Bounds
from fairpolicy.judge.logic import FAILS, HOLDS, Logic
from fairpolicy.judge.scope import Scope
from fairpolicy.language.compiler import compile_policy
from tests.inference.simulation import RISK, _keep_to_own_extremes, allowance

ROWS_A_BATCH = 100_000


@dataclass(frozen=True)
class Layered:
    """`sizes` and `rates` have a row a group and a column a layer.

    With `by_chance`, only each group's size is fixed, and its people fall into layers at random.
    """

    name: str
    sizes: np.ndarray
    rates: np.ndarray
    by_chance: bool = False

    def table(self, random=None, trials=1):
        """Without `random`, the population itself."""
        sizes = np.broadcast_to(self.sizes, (trials, *self.sizes.shape))
        if random and self.by_chance:
            people = self.sizes.sum(axis=1)
            sizes = random.multinomial(people, self.sizes / people[:, None], sizes.shape[:2])
        chosen = random.binomial(sizes, self.rates) if random else sizes * self.rates
        counts = np.stack([sizes - chosen, chosen], axis=-1)
        index = dict(zip(["trial", "g", "layer", "y_pred"], np.nonzero(counts), strict=True))
        return pd.DataFrame(index | {"n": counts[counts > 0]})


@dataclass(frozen=True)
class Challenged:
    """The baseline is `old`. The model turns `lost[g]` of its approvals, `won[g]` of the rest."""

    old: Layered
    lost: tuple = (0.02, 0.08)
    won: tuple = (0.05, 0.02)

    @property
    def name(self):
        return f"{self.old.name}, turning {self.lost} and {self.won}"

    def table(self, random=None, trials=1):
        old = self.old.table(random, trials).rename(columns={"y_pred": "y_baseline"})
        share = np.where(
            old.y_baseline, *(np.take(by_group, old.g) for by_group in (self.lost, self.won))
        )
        turned = random.binomial(old.n, share) if random else old.n * share
        kept = old.assign(y_pred=old.y_baseline, n=old.n - turned)
        both = pd.concat([kept, old.assign(y_pred=1 - old.y_baseline, n=turned)])
        return both[both.n > 0].reset_index(drop=True)


@dataclass(frozen=True)
class Priced:
    """Group g's prices are `shifts[g] + scales[g] * x`, with x from `values` at its `chances`."""

    name: str
    values: np.ndarray
    chances: np.ndarray
    sizes: tuple
    shifts: tuple
    scales: tuple = (1, 1)

    def table(self, random=None, trials=1):
        chances = self.chances / self.chances.sum()
        counts = np.outer(self.sizes, chances)[None] * 1e9
        if random:
            counts = random.multinomial(self.sizes, chances, (trials, len(self.sizes)))
        trial, g, at = np.nonzero(counts)
        price = np.take(self.shifts, g) + np.take(self.scales, g) * self.values[at]
        return pd.DataFrame({"trial": trial, "g": g, "price": price, "n": counts[counts > 0]})


def _scope(policy, table):
    """Many trials are summed in one query, as strata."""
    needs = Needs(policy.metrics, spread=True)
    layout, roles = (
        layout_of(policy, ["g"], ["trial"]),
        roles_of(policy, needs, Settings(count="n")),
    )
    cells = tabulate(FrameSource(table), policy, layout, needs, roles, False).cells
    scope = Scope(policy, cells, ("g",), ["trial"])
    _keep_to_own_extremes(scope.panel)
    return scope


def rates(design, expression, trials, limit=None, seed=0):
    """How often the value is shown to be below the limit, and how often above it."""
    random, head = np.random.default_rng(seed), f"metric price value = {expression}"
    population = design.table()
    if limit is None:
        policy = compile_policy(head)
        value = policy.definitions["value"]
        limit = _scope(policy, population).evaluator(value).of(value).value.item()
    policy = compile_policy(f"{head} require value < {limit!r} require value <= {limit!r}")
    below, at_most = (rule.condition for rule in policy.rules)
    found, step = Counter(), max(ROWS_A_BATCH // len(population), 1)
    for done in range(0, trials, step):
        scope = _scope(policy, design.table(random, min(step, trials - done)))
        for block in scope.blocks(below):
            logic = Logic(block, Bounds(block), RISK)
            found["below"] += (logic.verdicts(below) == HOLDS).sum()
            found["above"] += (logic.verdicts(at_most) == FAILS).sum()
    return found["below"] / trials, found["above"] / trials


SIGNED = 'max(one_vs_group(selection_rate, "0", signed) controlling for layer)'
RATIO = 'min(one_vs_group(selection_rate, "0", ratio) controlling for layer)'
WIDEST = "max(one_vs_all(selection_rate) controlling for layer)"
OF_REST = "min(one_vs_rest(selection_rate, ratio) controlling for layer)"
CMH = "max(one_vs_all(selection_rate, p_value) controlling for layer)"
SMD = "max(one_vs_all(price, smd))"
WELCH = "max(one_vs_all(price, p_value))"
Z = "max(one_vs_all(selection_rate, z))"
SHORTFALLS = [
    'max(one_vs_group(selection_rate, "0", shortfall))',
    *(f"max(one_vs_{kind}(selection_rate, shortfall))" for kind in ("highest", "mean", "rest")),
]
LAYERS = {
    "20 layers of 10 and 10": np.full((2, 20), 10),
    "300 pairs": np.full((2, 300), 1),
    "100 layers of 9 and 1": np.repeat([[9], [1]], 100, axis=1),
    "one layer of 2,000 and 40 of 3": np.array([[1000, *[2] * 40], [1000, *[1] * 40]]),
    "two layers with opposite mixes": np.array([[800, 200], [200, 800]]),
    "5 layers of 5,000": np.full((2, 5), 2500),
    "4 groups in 10 layers": np.outer([40, 20, 5, 2], np.ones(10, int)),
}
# The reference group's rate from the first layer to the last, and then the other groups'.
RATES = {
    "0.6 and 0.3": ((0.6, 0.6), (0.3, 0.3)),
    "from 0.1 to 0.9": ((0.2, 0.9), (0.1, 0.8)),
    "near 0": ((0.03, 0.03), (0.01, 0.01)),
    "near 1": ((0.995, 0.995), (0.98, 0.98)),
    "gaps that change sign": ((0.8, 0.3), (0.3, 0.5)),
}
_STEPS = np.linspace(-4.5, 4.5, 37)
SHAPES = {
    "normal": (_STEPS, stats.norm.pdf(_STEPS)),
    "log-normal": (np.exp(_STEPS * 0.75), stats.norm.pdf(_STEPS)),
    "two values": (np.array([0.0, 2.0]), np.array([1.0, 1.0])),
    "a fee for 5%": (np.array([0.0, 4.0]), np.array([0.95, 0.05])),
}
RARE_EXTREMES = np.append(_STEPS, 100), np.append(stats.norm.pdf(_STEPS) / 4, 0.001)


def layered(sizes, ends, by_chance=False):
    groups, layers = LAYERS[sizes].shape
    first, others = (np.linspace(*span, layers) for span in RATES.get(ends, ends))
    name = f"{sizes}, rates {ends}{', layers by chance' * by_chance}"
    return Layered(name, LAYERS[sizes], np.array([first, *[others] * (groups - 1)]), by_chance)


def priced(shape, sizes, shift, scales=(1, 1)):
    values, chances = SHAPES[shape]
    centred = values - np.average(values, weights=chances)
    name = f"{shape}, sizes {sizes}, shift {shift}, scales {scales}"
    return Priced(name, centred, chances, sizes, (10, 10 + shift), scales)


def promised():
    for sizes, ends, expression in product(LAYERS, RATES, (SIGNED, RATIO)):
        yield "controlling for", layered(sizes, ends), expression
    for ends, expression in product(RATES, (WIDEST, OF_REST)):
        yield "controlling for", layered("4 groups in 10 layers", ends), expression
    for sizes, ends in product(("20 layers of 10 and 10", "two layers with opposite mixes"), RATES):
        yield "controlling for", layered(sizes, ends, by_chance=True), SIGNED
    sizes = ((30, 30), (2000, 100), (5000, 5000))
    for shape, people, shift, scales in product(SHAPES, sizes, (0.2, 1.5), ((1, 1), (1, 3))):
        yield "smd", priced(shape, people, shift, scales), SMD
    plain = (((5000, 5000), 0.6, 0.5), ((50,) * 8, 0.12, 0.02), ((5000, 200, 40, 5), 0.98, 0.88))
    for (people, first, others), expression in product(plain, SHORTFALLS):
        chances = np.array([first, *[others] * (len(people) - 1)])
        yield (
            "shortfall",
            Layered(f"sizes {people}", np.c_[list(people)], np.c_[chances]),
            expression,
        )
    sizes = ("20 layers of 10 and 10", "100 layers of 9 and 1", "two layers with opposite mixes")
    values = (SIGNED, RATIO, WIDEST, SHORTFALLS[0])
    for people, ends, value in product(sizes, ("from 0.1 to 0.9", "near 1"), values):
        yield "baseline", Challenged(layered(people, ends)), f"{value} - baseline({value})"


def _level(sizes, rate):
    return Layered(f"sizes {sizes}, rate {rate}", np.c_[list(sizes)], np.full((2, 1), rate))


def sizes_of_tests():
    """With no true gap: each design, its test, and the limit that should trip 5% of the time."""
    for sizes, ends in product(list(LAYERS)[:-1], ((0.2, 0.9), (0.02, 0.02))):
        yield layered(sizes, (ends, ends)), CMH, 0.05
    for shape, sizes in product(("normal", "log-normal"), ((1000, 1000), (2000, 100), (2000, 10))):
        yield priced(shape, sizes, 0, (1, 3)), WELCH, 0.05
    for sizes, rate in product(((1000, 1000), (2000, 10)), (0.5, 0.01)):
        yield _level(sizes, rate), Z, 1.96


BREAKING = [
    (Priced("1 in 1,000 is 100 deviations out", *RARE_EXTREMES, (200, 200), (0, 1)), SMD),
    (layered("two layers with opposite mixes", ((0.99, 0.01), (0.01, 0.99)), True), SIGNED),
]
# Each design, its expression and limit, and whether the true value is above that.
POWER = [
    (layered("5 layers of 5,000", ((0.2, 0.9), (0.2, 0.9))), RATIO, 0.95, True),
    (layered("20 layers of 10 and 10", "0.6 and 0.3"), RATIO, 0.8, False),
    (
        Challenged(layered("two layers with opposite mixes", "0.6 and 0.3"), (0, 0), (0, 0)),
        f"{RATIO} - baseline({RATIO})",
        -0.02,
        True,
    ),
    (priced("normal", (1000, 1000), 0), SMD, 0.2, False),
    (priced("log-normal", (5000, 5000), 0), SMD, 0.2, False),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    trials, worst, cases = parser.parse_args().trials, {}, Counter()

    def show(kind, found, design, expression):
        print(f"{kind}: {found[0]:6.2%} {found[1]:6.2%}  {expression}, {design.name}", flush=True)

    print("shown below the limit, shown above it")
    for design, expression, limit, is_above in POWER:
        power = rates(design, expression, trials, limit)[is_above]
        print(f"power at {limit}: {power:.1%}  {expression}, {design.name}", flush=True)
    for design, expression in BREAKING:
        show("known to fail", rates(design, expression, trials), design, expression)
    for seed, (design, expression, limit) in enumerate(sizes_of_tests()):
        show("no true gap", rates(design, expression, trials, limit, seed), design, expression)
    for seed, (family, design, expression) in enumerate(promised()):
        found = rates(design, expression, trials, seed=seed)
        worst[family] = np.maximum(worst.get(family, 0), found)
        cases[family] += 1
        show(family, found, design, expression)
    for family, (below, above) in worst.items():
        print(f"| `{family}` | {cases[family]} | {below:.2%} | {above:.2%} |")
    return int(np.max([*worst.values()]) > allowance(trials))


if __name__ == "__main__":
    raise SystemExit(main())
