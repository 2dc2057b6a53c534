"""How many rows an audit needs, by judging samples that are drawn from the table's own shares.

Those shares are a sample too. So the need is also found for two other sets of shares that could
have given this table: one with more room to the limits than nine in ten, and one with less.
"""

from collections.abc import Iterator

import numpy as np

from fairpolicy._arrays import Floats, Mask, add_up, combinations
from fairpolicy.inputs.tabulate.cells import sums_by
from fairpolicy.inputs.tabulate.classify import Classified
from fairpolicy.judge.judgement import Judgement
from fairpolicy.judge.logic import FAILS, HOLDS
from fairpolicy.judge.ruling import Ruling
from fairpolicy.judge.variants import Variants, can_cumulate
from fairpolicy.language.expressions import TOLERANCE, Metric
from fairpolicy.language.names import AnyOf
from fairpolicy.measures.metrics import measure_of
from fairpolicy.measures.sums import Statistic
from fairpolicy.tools.tradeoff.records import Plan, RowsNeeded

CHANCES = (0.8, 0.9)
_SIZES = np.geomspace(4, 4**15, 15)
_COARSE_DRAWS, _FINE_DRAWS, _FINE_SIZES = 30, 300, 7
_DRAWS_NOW = 2000
_OTHER_SHARES = 200
_MOST_KINDS = 4000


def rows_needed(classified: Classified, base: Judgement, cutoff: float | None) -> RowsNeeded:
    """`base` judges the table at the first cut of `classified`."""
    rows = round(classified.measured.people.sum())
    binding = [
        ruling
        for ruling in base.rulings
        if ruling.rule.level == "require" and not ruling.final_verdict(FAILS).waiver
    ]
    lacking = {ruling: list(_not_planned(classified, base, ruling)) for ruling in binding}
    not_planned = list(dict.fromkeys(word for words in lacking.values() for word in words))
    planned = [ruling for ruling in binding if not lacking[ruling]]
    if not planned:
        return RowsNeeded("unknown", cutoff, rows, None, [], not_planned)
    audits = _Audits(classified, base, planned)
    shares = audits.people / audits.people.sum()
    chance = float(audits.chances(shares, np.array([rows]), _DRAWS_NOW)[0])
    excess = audits.excess(audits.people[None]).max()
    found = [audits.needs(each) for each in (shares, *audits.other_shares())]
    plans = [_plan(wanted, *needs) for wanted, *needs in zip(CHANCES, *found, strict=True)]
    if plans[0].rows:
        return RowsNeeded("pass", cutoff, rows, chance, plans, not_planned)
    is_beyond = TOLERANCE < excess < 1e300
    return RowsNeeded("fail" if is_beyond else "unknown", cutoff, rows, chance, plans, not_planned)


def _plan(chance: float, *needs: float) -> Plan:
    def rounded(rows: float) -> int | None:
        if np.isinf(rows):
            return None
        unit = 10 ** max(0, int(np.log10(rows)) - 1)
        return int(np.ceil(rows / unit) * unit)

    return Plan(chance, rounded(needs[0]), rounded(min(needs)), rounded(max(needs)))


def _not_planned(classified: Classified, base: Judgement, ruling: Ruling) -> Iterator[str]:
    cells, condition = base.cells, ruling.rule.condition
    words = {
        "sample weights": cells.weighted,
        "`cluster by`": cells.clustered,
        "`pair by`": cells.paired,
        "`estimate`": cells.estimated,
        "a decision by rank": classified.by_rank or classified.plan.policy.lists,
        "`controlling for`": condition.controlled,
        "`any … of`": isinstance(ruling.grouping, AnyOf),
        "so many groups": 4 * len(cells.codes) > _MOST_KINDS,
    }
    yield from (word for word, applies in words.items() if applies)
    yield from (metric.name for metric in condition.metrics if not _counts_people(metric))


def _counts_people(metric: Metric) -> bool:
    measure = measure_of(metric)
    return can_cumulate(metric) and all(map(_is_head_count, measure.statistics()))


def _is_head_count(statistic: Statistic) -> bool:
    is_sum = statistic.term.mean is None and statistic.term.merge == "sum"
    return is_sum and not statistic.reads("above_median")


class _Audits:
    """`people` counts each kind of row: a cell, with an outcome and the decisions."""

    def __init__(self, classified: Classified, base: Judgement, rulings: list[Ruling]) -> None:
        self._base, self._rulings = base, rulings
        self._rng = np.random.default_rng(0)
        cut, measured = classified.cuts[0], classified.measured
        facts = classified.positives.facts(measured, cut)
        kinds, kind = combinations(np.column_stack([classified.coding.cell, *facts.values()]))
        self.people = add_up(kind, measured.people, len(kinds))
        sums = sums_by(classified, cut, filter(_is_head_count, base.cells.sums), kind, len(kinds))
        self._counted: dict[Statistic, Mask] = {each: values > 0 for each, values in sums.items()}
        # The kinds are in the order of their cells.
        self._starts = np.searchsorted(kinds[:, 0], np.arange(len(base.cells.codes)))

    def chances(self, shares: Floats, sizes: Floats, draws: int) -> Floats:
        """The share of audits that pass, for each of the sizes."""
        people = self._rng.multinomial(np.repeat(sizes.round().astype(np.int64), draws), shares)
        variants, confidence = self._variants(people.astype(float)), self._base.policy.confidence
        codes = [
            variants.codes(each.grouping, each.rule.condition, confidence) for each in self._rulings
        ]
        return np.asarray((np.min(codes, axis=0) == HOLDS).reshape(-1, draws).mean(axis=1))

    def excess(self, people: Floats) -> Floats:
        """A row a ruling, and a column for each row of `people`."""
        variants = self._variants(people)
        return np.array(
            [
                variants.standing([each.grouping], each.rule.condition).excess
                for each in self._rulings
            ]
        )

    def other_shares(self) -> Floats:
        shares = self._rng.dirichlet(self.people + 0.5, _OTHER_SHARES)
        excess = self.excess(shares * self.people.sum()).clip(-1e100, 1e100)
        # Rules have units of their own, so each is counted in its spread.
        nearest = (excess / (excess.std(axis=1, keepdims=True) + TOLERANCE)).max(axis=0)
        tenth = _OTHER_SHARES // 10
        return np.asarray(shares[np.argsort(nearest)[[tenth, -tenth]]])

    def needs(self, shares: Floats) -> list[float]:
        """For each of the chances, the least size from which larger audits all reach it."""
        coarse = self.chances(shares, _SIZES, _COARSE_DRAWS)
        if coarse[-1] < 1:
            return [np.inf] * len(CHANCES)
        low = np.flatnonzero(coarse < 0.6).max(initial=0)
        high = min(np.flatnonzero(coarse < 0.95).max(initial=0) + 1, len(_SIZES) - 1)
        sizes = np.geomspace(_SIZES[low], 2 * _SIZES[high], _FINE_SIZES + 2 * (high - low))
        rising = np.minimum.accumulate(self.chances(shares, sizes, _FINE_DRAWS)[::-1])[::-1]
        return list(np.exp(np.interp(CHANCES, rising, np.log(sizes))))

    def _variants(self, people: Floats) -> Variants:
        sums = {
            statistic: np.add.reduceat(people * is_counted, self._starts, axis=1)
            for statistic, is_counted in self._counted.items()
        }
        return Variants(self._base, sums)
