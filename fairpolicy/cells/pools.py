"""Metrics for some pools of a panel: from their sums, or as a frame or an example states them."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask, finite
from fairpolicy.cells.dataset import Cells
from fairpolicy.cells.panel import Panel
from fairpolicy.errors import DataError
from fairpolicy.inference.means import HIGH, LOW, Range, widened
from fairpolicy.inference.standardized import Sample
from fairpolicy.language.expressions import Metric
from fairpolicy.language.metrics import FROM_SIZE
from fairpolicy.language.names import grouping_text
from fairpolicy.measures.comparisons import Pool
from fairpolicy.measures.metrics import Proportion, Sampling, Units, measure_of
from fairpolicy.measures.sums import SIZE, SPANNING, Statistic, Sums, extremes, squares, total

BUILD_FRAME = "policy.frame(y_true=…, y_pred=…, sensitive_features=…)"
WITH_OUR_METRICS = "MetricFrame(metrics=policy.metrics, …)"


class Pools:
    """Each array has the shape of `index`, which picks groups, or for "overall" strata."""

    def __init__(self, panel: Panel, pool: Pool = "groups", index: Ints | None = None) -> None:
        self._panel, self._pool, self._cells = panel, pool, panel.cells
        self._index = slice(None) if index is None else index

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
        """For strata: whether one piece of evidence can move two of its groups apart."""
        return self[SPANNING] > 0 if self._cells.clustered else self._panel.is_linear

    def metric(self, metric: Metric) -> Floats:
        if (found := derived(metric, self)) is not None:
            return found
        values, usable = self._stated(metric)
        # Also where every group is ignored, so that the error does not come and go with sizes.
        anywhere = self._panel.stated(metric.name, self._pool)[1]
        if not usable.all() or (anywhere.size and not anywhere.any()):
            about = {
                "groups": f"for {grouping_text(self._panel.grouping)}, as its groups would have "
                "to be merged",
                "overall": "for a whole stratum, as the policy's strata are not its control "
                "features",
                "rest": "for everyone outside a group",
            }
            raise cannot_give(self._cells, metric, about[self._pool])
        return finite(values)

    def is_summed(self, metric: Metric) -> bool:
        """Whether it comes from sums, and is not merely stated."""
        return derived(metric, self) is not None

    def _stated(self, metric: Metric) -> tuple[Floats, Mask]:
        values, usable = self._panel.stated(metric.name, self._pool)
        return values[self._index], usable[self._index]

    def listed(self, metric: Metric) -> Floats | None:
        """For a report, which can do without what a frame lacks."""
        if (found := derived(metric, self)) is not None:
            return found
        values, usable = self._stated(metric)
        return finite(values) if usable.any() else None

    def lacking(self, metric: Metric) -> Ints:
        """Where a frame cannot give what it gives in other strata."""
        is_known = derived(metric, self) is not None or self._stated(metric)[1]
        return np.flatnonzero(np.logical_not(is_known))

    def counts(self, proportion: Metric) -> tuple[Floats, Floats] | None:
        """The events and the denominator."""
        measure = Proportion(proportion)
        with suppress(KeyError):
            return measure.counts(self)
        if self._cells.origin != "example":
            return None
        among = self[SIZE]
        with suppress(KeyError):
            among = measure.people_among(self)
        return self.metric(proportion) * among, among

    def near(self, side: int) -> Sums:
        """With an estimated cut-off at one end of its range."""
        return _Nearby(self, side)

    def has_edge(self, metric: Metric) -> bool:
        """Whether it rests on a cut-off that is an estimate."""
        return any(own.nearby(LOW) in self._cells.sums for own in measure_of(metric).statistics())

    def sample(self, mean: Metric) -> Sample | None:
        """None where only the mean itself is known."""
        with suppress(KeyError):
            sums = [self[own] for own in (SIZE, total(mean.kind), squares(mean.kind))]
            ends = [np.full(sums[0].shape, end) for end in mean.kind.bounds]
            with suppress(KeyError):
                ends = [self[own] for own in extremes(mean.kind)]
            return Sample(*sums, *ends)
        return None

    def limits(self, metric: Metric, risk: float, growth: Floats | float = 1.0) -> Range | None:
        """None when the data lack what limits need."""
        with suppress(KeyError), np.errstate(all="ignore"):
            measure = measure_of(metric)
            limits = measure.limits(Sampling(self, risk, growth, self.units))
            if not self.has_edge(metric):
                return limits
            moves = (
                measure.value(_Nearby(self, side)) - measure.value(self) for side in (LOW, HIGH)
            )
            ends = widened(limits, (move / np.sqrt(growth) for move in moves), risk)
            return Range(*(np.clip(end, *metric.kind.bounds) for end in ends))
        return None

    def doubtful(self, metric: Metric) -> Mask | bool:
        """Where a frame's value may be a library's stand-in for an undefined one."""
        if self._cells.origin != "frame" or derived(metric, self) is not None:
            return False
        stated = self.listed(metric)
        is_all_zero = not np.nan_to_num(self._cells.given.get(metric.name, 1)).any()
        return stated is not None and measure_of(metric).may_stand_in(stated, self, is_all_zero)


@dataclass
class _Nearby:
    pools: Pools
    side: int

    def __getitem__(self, statistic: Statistic) -> Floats:
        moves = statistic.reads("decision", "correct")
        return self.pools[statistic.nearby(self.side) if moves else statistic]


def derived(metric: Metric, sums: Sums) -> Floats | None:
    """None when the sums do not hold the metric."""
    with suppress(KeyError):
        values = finite(measure_of(metric).value(sums))
        if not (isinstance(sums, Pools) and sums.units == "signed"):
            return values
        return np.asarray(values.clip(*measure_of(metric).bounds))
    return None


def cannot_give(cells: Cells, metric: Metric, about: str = "") -> DataError:
    if metric.name in FROM_SIZE:
        return DataError(
            "the policy needs each group's size, and a MetricFrame does not keep it",
            'add "count": fairlearn.metrics.count to the frame\'s metrics, pass sizes=, or '
            f"use {WITH_OUR_METRICS}",
        )
    if metric.name in cells.given:
        fix = f"build it with {WITH_OUR_METRICS}"
        if metric.is_own:
            fix = f"check a table that has the column {metric.name}"
        elif measure_of(metric).reads_ranks:
            fix = f"use {BUILD_FRAME}, or check the table of predictions"
        return DataError(f"the frame cannot give `{metric.name}` {about}", fix)
    entry = f'**policy.metrics, "{metric.name}": your_function'
    return DataError(
        f"the policy reads `{metric.name}`, and the frame has no such column",
        f"build it with MetricFrame(metrics={{{entry}}}, …)"
        if metric.is_own
        else f"build it with {WITH_OUR_METRICS}, or with {BUILD_FRAME}",
    )
