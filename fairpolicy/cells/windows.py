"""A panel whose strata are windows of periods, and whose metrics are averages over those."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask, add_up, combinations
from fairpolicy.cells.dataset import UNKNOWN, Attribute, Cells
from fairpolicy.cells.panel import Panel
from fairpolicy.cells.pools import Pools, derived
from fairpolicy.errors import DataError
from fairpolicy.inference.means import Range
from fairpolicy.language.expressions import Metric
from fairpolicy.language.model import Grouping
from fairpolicy.language.statements.monitoring import WINDOWS
from fairpolicy.measures.averages import average, average_limits
from fairpolicy.measures.comparisons import Pool
from fairpolicy.measures.metrics import Proportion, measure_of
from fairpolicy.measures.sums import NEGATIVES, POSITIVES, SIZE, Statistic

MAX_GROUP_PERIODS = 500_000
_Array = TypeVar("_Array", Floats, Mask)


class Windows:
    """Of `count` periods. Each has a `length` and an `end`, and window t is period t alone."""

    def __init__(self, count: int) -> None:
        self.count = count
        pairs = [(length, end) for length in WINDOWS for end in range(length - 1, count)]
        self.length, self.end = np.array(pairs, dtype=np.intp).reshape(-1, 2).T

    def folded(self, values: _Array, join: np.ufunc) -> _Array:
        """From a row a period to a row a window. Each window is two of half its length."""
        rows = [values]
        for half in WINDOWS[:-1]:
            rows.append(join(rows[-1][half:], rows[-1][:-half]))
        return np.concatenate(rows)


class WindowPanel(Panel):
    """Its cells hold only counts of people, so nothing can pool a rate by mistake.

    `periods` is the panel of single periods. Those that are not `usable` have no metrics.
    """

    def __init__(
        self, cells: Cells, grouping: Grouping, within: Sequence[str], usable: Mask
    ) -> None:
        """The first of `within` is the attribute that numbers the periods."""
        self.windows, self.usable = Windows(len(usable)), usable
        self.periods = Panel(cells, grouping, within, is_listed=False)
        counts = _counts(cells, [*within, *grouping], self.windows)
        super().__init__(counts, grouping, within, is_listed=False)
        self._tables: dict[bool, _Table] = {}
        self.folds: dict[object, Floats] = {}

    def table(self, pool: Pool) -> "_Table":
        if (of_strata := pool == "overall") not in self._tables:
            self._tables[of_strata] = _Table(self.periods.codes(pool), self.codes(pool))
        return self._tables[of_strata]


def pools_of(panel: Panel, pool: Pool, index: Ints) -> Pools:
    if isinstance(panel, WindowPanel):
        return _Averages(panel, pool, index)
    return Pools(panel, pool, index)


class _Table:
    """Where each pool lies in a table with a row a period or a window, and a column a group."""

    def __init__(self, of_periods: Ints, of_windows: Ints) -> None:
        keys, column = combinations(np.vstack([of_periods, of_windows])[:, 1:])
        self.width = len(keys)
        self.period, self.period_column = of_periods[:, 0], column[: len(of_periods)]
        self.window, self.window_column = of_windows[:, 0], column[len(of_periods) :]


class _Averages(Pools):
    def __init__(self, panel: WindowPanel, pool: Pool, index: Ints) -> None:
        super().__init__(panel, pool, index)
        self._of, self._table = panel, panel.table(pool)
        self.each = Pools(panel.periods, pool)

    @cached_property
    def lengths(self) -> Floats:
        return self._of.windows.length[self._table.window[self._index]].astype(float)

    def folded(self, name: object, values: Callable[[], Floats], join: np.ufunc) -> Floats:
        panel, table = self._of, self._table
        if (key := (name, self._pool)) not in panel.folds:
            spread = np.full((len(panel.usable), table.width), np.nan)
            spread[table.period, table.period_column] = values()
            spread[~panel.usable] = np.nan
            panel.folds[key] = panel.windows.folded(spread, join)[table.window, table.window_column]
        return panel.folds[key][self._index]

    def metric(self, metric: Metric) -> Floats:
        counted = derived(metric, self) if metric.reads_only_counts else None
        return average(measure_of(metric), self) if counted is None else counted

    def is_summed(self, metric: Metric) -> bool:
        return True

    def limits(self, metric: Metric, risk: float, growth: Floats | float = 1.0) -> Range:
        with np.errstate(all="ignore"):
            low, high = average_limits(measure_of(metric), self, risk)
        undefined = np.isnan(self.metric(metric))
        return Range(np.where(undefined, np.nan, low), np.where(undefined, np.nan, high))

    def counts(self, proportion: Metric) -> tuple[Floats, Floats]:
        """All the people that the rate is of, and the events that its average would give them."""
        among = self.folded(
            (proportion, "among"), lambda: Proportion(proportion).denominator(self.each), np.add
        )
        return self.metric(proportion) * among, among


def _counts(cells: Cells, names: Sequence[str], windows: Windows) -> Cells:
    """The people of each window. The first attribute's codes then number the windows."""
    positions = cells.positions(names)
    dated = cells.codes[:, positions[0]] != UNKNOWN
    codes = cells.codes[dated][:, positions]
    keys, column = combinations(codes[:, 1:])
    if (size := windows.count * len(keys)) > MAX_GROUP_PERIODS:
        raise DataError(
            f"{len(keys):,} groups in {windows.count:,} periods make {size:,} values, and the "
            f"limit is {MAX_GROUP_PERIODS:,}",
            "use coarser groups, fewer strata or a longer period",
        )
    place, shape = codes[:, 0] * len(keys) + column, (windows.count, len(keys))
    totals = {
        own: windows.folded(add_up(place, cells.sums[own][dated], size).reshape(shape), np.add)
        for own in (SIZE, POSITIVES, NEGATIVES)
        if own in cells.sums
    }
    window, key = np.nonzero(totals[SIZE])
    sums = {own: values[window, key] for own, values in totals.items()}
    sums[Statistic("binning_error")] = np.zeros(len(key))  # an average's limits already hold it
    numbered = Attribute(names[0], tuple(map(str, range(len(windows.end)))))
    attributes = (numbered, *(cells.attributes[at] for at in positions[1:]))
    codes = np.column_stack([window, keys[key]])
    return replace(cells, attributes=attributes, codes=codes, sums=sums, scores=None, dropped=0)
