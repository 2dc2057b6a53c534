"""Metrics for some pools of a panel: from their sums, or as a frame or an example states them."""

from dataclasses import dataclass

import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask, finite
from fairpolicy.cells.base_panel import BasePanel
from fairpolicy.cells.dataset import Cells
from fairpolicy.cells.matched import MatchedPanel
from fairpolicy.cells.stated import StatedByFrame, StatedValues
from fairpolicy.errors import DataError, printable
from fairpolicy.inference.means import HIGH, LOW, Range, widened
from fairpolicy.inference.standardized import Sample
from fairpolicy.language.expressions import Metric, is_over_all_rows, metric_named
from fairpolicy.language.metrics import FROM_SIZE, complement_of
from fairpolicy.language.names import grouping_text
from fairpolicy.measures.comparisons import Pool
from fairpolicy.measures.metrics import Proportion, Sampling, Units, measure_of
from fairpolicy.measures.sums import (
    SIZE,
    SPANNING,
    PartialSums,
    Statistic,
    extremes,
    holds_all,
    size_of,
    squares,
    total,
)
from fairpolicy.syntax.parser import name_literal

BUILD_FRAME = "policy.frame(y_true=…, y_pred=…, sensitive_features=…)"
WITH_OUR_METRICS = "MetricFrame(metrics=policy.metrics, …)"


class Pools:
    """Each array has the shape of `index`, which picks groups, or for "overall" strata.

    Ask `statistic in pools` before reading a sum that a frame or a pack may lack.
    """

    def __init__(self, panel: BasePanel, pool: Pool = "groups", index: Ints | None = None) -> None:
        self._panel = panel
        self._pool = pool
        self._cells = panel.cells
        self._index = slice(None) if index is None else index

    def __contains__(self, statistic: Statistic) -> bool:
        return self._panel.holds(statistic, self._pool)

    def __getitem__(self, statistic: Statistic) -> Floats:
        return self._panel.total(statistic, self._pool)[self._index]

    @property
    def sizes(self) -> Floats | None:
        return self[SIZE] if SIZE in self._cells.sums else None

    @property
    def units(self) -> Units:
        if self._panel.is_linear and self._pool != "overall":
            return "signed"
        return "clusters" if self._cells.clustered else "rows"

    @property
    def are_tied(self) -> Mask | bool:
        """For each stratum, whether one piece of evidence can move two of its groups apart."""
        if self._cells.clustered:
            return self[SPANNING] > 0
        return self._panel.is_linear or self._cells.paired

    # Values, which come from the sums if those hold them, and are else as stated.

    def is_summed(self, metric: Metric) -> bool:
        """Whether the metric comes from sums, and is not merely stated."""
        return can_derive(metric, self)

    def metric(self, metric: Metric) -> Floats:
        """Raises DataError if a frame cannot give the metric for these pools."""
        if (values := derived(metric, self)) is not None:
            return values
        values, known = self._stated(metric)
        # It is refused also where every group is ignored, so that the error does not come and go
        # with the groups' sizes.
        if not known[self._index].all() or (known.size and not known.any()):
            about = {
                "groups": f"for {grouping_text(self._panel.grouping)}, as its groups would have "
                "to be merged",
                "overall": "for a whole stratum, as the policy's strata are not its control "
                "features",
                "rest": "for everyone outside a group",
            }
            raise cannot_give(self._cells, metric, about[self._pool])
        return finite(values[self._index])

    def listed(self, metric: Metric) -> Floats | None:
        """The metric for a report, which can do without what a frame lacks."""
        if (values := derived(metric, self)) is not None:
            return values
        values, known = self._stated(metric)
        return finite(values[self._index]) if known[self._index].any() else None

    def lacking(self, metric: Metric) -> Ints:
        """The pools for which a frame cannot give a metric that it gives in other strata."""
        if can_derive(metric, self):
            return np.zeros(0, dtype=np.intp)
        return np.flatnonzero(~self._stated(metric).known[self._index])

    def doubtful(self, metric: Metric) -> Mask | bool:
        """Where a frame's value may be a library's stand-in for an undefined one."""
        stated = self._cells.stated
        if not stated.is_on_trust or can_derive(metric, self):
            return False
        if twin := stated_complement(self._cells, metric):
            return self.doubtful(twin)
        values = self.listed(metric)
        is_all_zero = not np.nan_to_num(stated.by_cell.get(metric.name, 1)).any()
        return values is not None and measure_of(metric).may_stand_in(values, self, is_all_zero)

    def _stated(self, metric: Metric) -> StatedValues:
        """For all of the panel's pools, and not only those that `index` picks."""
        if twin := stated_complement(self._cells, metric):
            values, known = self._stated(twin)
            return StatedValues(1 - values, known)
        return self._cells.stated.in_pools(metric.name, self._panel, self._pool)

    # What tests and confidence limits need. Each is None where the data lack it.

    def counts(self, proportion: Metric) -> tuple[Floats, Floats] | None:
        """The events and the denominator."""
        measure = Proportion(proportion)
        if holds_all(self, measure.value_inputs()):
            return measure.counts(self)
        if not self._cells.stated.implies_counts:
            return None
        among = measure.people_among(self)
        if among is None:
            among = self[SIZE]
        return self.metric(proportion) * among, among

    def sample(self, mean: Metric) -> Sample | None:
        moments = [size_of(mean.kind), total(mean.kind), squares(mean.kind)]
        if not holds_all(self, moments):
            return None
        sums = [self[moment] for moment in moments]
        if holds_all(self, extremes(mean.kind)):
            ends = [self[extreme] for extreme in extremes(mean.kind)]
        else:
            ends = [np.full(sums[0].shape, bound) for bound in mean.kind.bounds]
        return Sample(*sums, *ends)

    def limits(self, metric: Metric, risk: float, growth: Floats | float = 1.0) -> Range | None:
        if isinstance(self._panel, MatchedPanel) and is_over_all_rows(metric):
            index = np.arange(self._panel.pool_count(self._pool))[self._index]
            return self._panel.limits(metric, self._pool, index, risk, growth)
        measure = measure_of(metric).on(self)
        edges = [self.near(LOW), self.near(HIGH)] if self.has_edge(metric) else []
        if not holds_all(self, measure.limit_inputs(self.units)):
            return None
        if not all(can_derive(metric, edge) for edge in edges):
            return None
        with np.errstate(all="ignore"):
            limits = measure.limits(Sampling(self, risk, growth, self.units))
            if not edges:
                return limits
            value = measure.value(self)
            moves = ((measure.value(edge) - value) / np.sqrt(growth) for edge in edges)
            low, high = widened(limits, moves, risk)
            return Range(np.clip(low, *metric.kind.bounds), np.clip(high, *metric.kind.bounds))

    def has_edge(self, metric: Metric) -> bool:
        """Whether the metric rests on a cut-off that is an estimate."""
        statistics = measure_of(metric).statistics()
        return any(statistic.nearby(LOW) in self._cells.sums for statistic in statistics)

    def near(self, side: int) -> PartialSums:
        """The sums with an estimated cut-off at one end of its range."""
        return _AtEdge(self, side)


@dataclass
class _AtEdge:
    pools: Pools
    side: int

    def __contains__(self, statistic: Statistic) -> bool:
        return self._moved(statistic) in self.pools

    def __getitem__(self, statistic: Statistic) -> Floats:
        return self.pools[self._moved(statistic)]

    def _moved(self, statistic: Statistic) -> Statistic:
        return statistic.nearby(self.side) if statistic.reads("decision", "correct") else statistic


def can_derive(metric: Metric, sums: PartialSums) -> bool:
    return holds_all(sums, measure_of(metric).on(sums).value_inputs())


def derived(metric: Metric, sums: PartialSums) -> Floats | None:
    """The metric from the sums, or None if they do not hold it."""
    measure = measure_of(metric).on(sums)
    if not holds_all(sums, measure.value_inputs()):
        return None
    values = finite(measure.value(sums))
    if isinstance(sums, Pools) and sums.units == "signed":
        return np.asarray(values.clip(*measure.bounds))
    return values


def stated_complement(cells: Cells, metric: Metric) -> Metric | None:
    """The metric that a frame has in place of this one, and that is 1 minus it."""
    stated = cells.stated
    if not stated.is_on_trust or metric.name in stated.by_cell:
        return None
    twin = complement_of(metric.kind)
    return metric_named(twin.name) if twin and twin.name in stated.by_cell else None


def cannot_give(cells: Cells, metric: Metric, about: str = "") -> DataError:
    if metric.name in FROM_SIZE:
        return DataError(
            "the policy needs each group's size, and a MetricFrame does not keep it",
            'add "count": fairlearn.metrics.count to the frame\'s metrics, pass sizes=, or '
            f"use {WITH_OUR_METRICS}",
        )
    name, stated = metric.name, cells.stated
    if metric.kind.is_computed:
        fix = f"use {BUILD_FRAME} with the formula's columns as values=, or check the table"
    elif metric.is_own:
        fix = f'use {BUILD_FRAME.removesuffix(")")}, metrics={{"{name}": your_function}})'
    elif measure_of(metric).reads_ranks or metric.kind.classes:
        fix = f"use {BUILD_FRAME}, or check the table of predictions"
    else:
        fix = f"build it with {WITH_OUR_METRICS}, or with {BUILD_FRAME}"
    if name in stated.by_cell or name in stated.by_pool or stated_complement(cells, metric):
        if isinstance(stated, StatedByFrame) and stated.overall and stated.overall.strata:
            within = printable(", ".join(map(name_literal, stated.overall.strata)))
            fix = f"to judge its strata apart, the policy needs `within {within}`; or else {fix}"
        return DataError(f"the frame cannot give `{name}` {about}", fix)
    return DataError(f"the policy reads `{name}`, and the frame has no such column", fix)
