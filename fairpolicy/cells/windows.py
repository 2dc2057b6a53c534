"""A panel whose strata are windows of periods, and whose metrics are averages over those."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypeVar

import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask, add_up, combinations
from fairpolicy.cells.base_panel import BasePanel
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
from fairpolicy.measures.ranks import ScoreCounts
from fairpolicy.measures.sums import NEGATIVES, POSITIVES, SIZE, Statistic

MAX_GROUP_PERIODS = 500_000
_Array = TypeVar("_Array", Floats, Mask)


class Windows:
    """The windows of `count` periods. Each has a `length` and an `end`.

    The shortest come first, so window t is period t alone.
    """

    def __init__(self, count: int) -> None:
        self.count = count
        pairs = [(length, end) for length in WINDOWS for end in range(length - 1, count)]
        self.length, self.end = np.array(pairs, dtype=np.intp).reshape(-1, 2).T

    def folded(self, values: _Array, join: np.ufunc) -> _Array:
        """Turns a row a period into a row a window. Each window joins two of half its length."""
        rows = [values]
        for half in WINDOWS[:-1]:
            rows.append(join(rows[-1][half:], rows[-1][:-half]))
        return np.concatenate(rows)


class ChosenWindows(Windows):
    """A window for each of the given sets of periods, which may skip some."""

    def __init__(self, count: int, chosen: Sequence[Ints]) -> None:
        self.count = count
        self.length = np.array([len(periods) for periods in chosen])
        self.end = np.array([periods[-1] for periods in chosen])
        self._chosen = chosen

    def folded(self, values: _Array, join: np.ufunc) -> _Array:
        return np.stack([join.reduce(values[periods]) for periods in self._chosen])


class WindowGrid:
    """Where each pool lies in a table with a row a period or a window, and a column a group.

    It is built from the codes of both kinds of pool, whose first column numbers the row.
    """

    def __init__(self, of_periods: Ints, of_windows: Ints) -> None:
        keys, column = combinations(np.vstack([of_periods, of_windows])[:, 1:])
        self.width = len(keys)
        self.period = of_periods[:, 0]
        self.period_column = column[: len(of_periods)]
        self.window = of_windows[:, 0]
        self.window_column = column[len(of_periods) :]


class WindowPanel(BasePanel):
    """Its cells hold only counts of people, so nothing can pool a rate by mistake.

    Metrics come from `periods`, the panel of single periods. Those that are not `usable` have none.
    """

    def __init__(
        self,
        cells: Cells,
        grouping: Grouping,
        within: Sequence[str],
        usable: Mask,
        windows: Windows | None = None,
    ) -> None:
        """The first of `within` is the attribute that numbers the periods."""
        self.windows = windows or Windows(len(usable))
        self.usable = usable
        self.periods = Panel(cells, grouping, within, is_listed=False)
        counts = _people_by_window(cells, [*within, *grouping], self.windows)
        self._people = people = Panel(counts, grouping, within, is_listed=False)
        super().__init__(
            counts, grouping, within, people.stratum_codes, people.group_codes, people.stratum_of
        )
        self._grids: dict[bool, WindowGrid] = {}
        self._folded: dict[tuple[object, Pool], Floats] = {}

    def members(self, group: int) -> Mask:
        return self._people.members(group)

    def sum_cells(self, values: Floats, pool: Pool) -> Floats:
        return self._people.sum_cells(values, pool)

    def shares(self, pool: Pool) -> Floats:
        return self._people.shares(pool)

    def unknown(self, statistic: Statistic) -> float:
        return self._people.unknown(statistic)

    def score_counts(self, pool: Pool) -> Iterator[ScoreCounts]:
        raise AssertionError("the scores of different periods are never ranked together")

    def table(self, pool: Pool) -> WindowGrid:
        of_strata = pool == "overall"
        if of_strata not in self._grids:
            self._grids[of_strata] = WindowGrid(self.periods.codes(pool), self.codes(pool))
        return self._grids[of_strata]

    def folded(
        self, name: object, pool: Pool, values: Callable[[], Floats], join: np.ufunc
    ) -> Floats:
        """Joins the `values` of the periods' pools for each window, once for each `name`."""
        if (name, pool) not in self._folded:
            grid = self.table(pool)
            by_period = np.full((len(self.usable), grid.width), np.nan)
            by_period[grid.period, grid.period_column] = values()
            by_period[~self.usable] = np.nan
            by_window = self.windows.folded(by_period, join)
            self._folded[name, pool] = by_window[grid.window, grid.window_column]
        return self._folded[name, pool]


def pools_of(panel: BasePanel, pool: Pool, index: Ints) -> Pools:
    if isinstance(panel, WindowPanel):
        return _WindowPools(panel, pool, index)
    return Pools(panel, pool, index)


class _WindowPools(Pools):
    """Each metric is the plain average of its values in the window's periods."""

    _panel: WindowPanel

    def __init__(self, panel: WindowPanel, pool: Pool, index: Ints) -> None:
        super().__init__(panel, pool, index)
        self.periods = Pools(panel.periods, pool)

    @cached_property
    def lengths(self) -> Floats:
        windows = self._panel.table(self._pool).window[self._index]
        return self._panel.windows.length[windows].astype(float)

    def folded(self, name: object, values: Callable[[], Floats], join: np.ufunc) -> Floats:
        return self._panel.folded(name, self._pool, values, join)[self._index]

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
        """The denominator is that of all periods, and the events are the average rate of it."""
        among = self.folded(
            (proportion, "among"), lambda: Proportion(proportion).denominator(self.periods), np.add
        )
        return self.metric(proportion) * among, among


def _people_by_window(cells: Cells, names: Sequence[str], windows: Windows) -> Cells:
    """The first attribute's codes number the periods in `cells`, and the windows in the result."""
    positions = cells.positions(names)
    is_dated = cells.codes[:, positions[0]] != UNKNOWN
    codes = cells.codes[is_dated][:, positions]
    keys, column = combinations(codes[:, 1:])
    if (size := windows.count * len(keys)) > MAX_GROUP_PERIODS:
        raise DataError(
            f"{len(keys):,} groups in {windows.count:,} periods make {size:,} values, and the "
            f"limit is {MAX_GROUP_PERIODS:,}",
            "use coarser groups, fewer strata or a longer period",
        )
    place = codes[:, 0] * len(keys) + column
    totals = {}
    for count in (SIZE, POSITIVES, NEGATIVES):
        if count in cells.sums:
            by_period = add_up(place, cells.sums[count][is_dated], size)
            totals[count] = windows.folded(by_period.reshape(windows.count, len(keys)), np.add)
    window, key = np.nonzero(totals[SIZE])
    sums = {count: values[window, key] for count, values in totals.items()}
    # The limits of an average already allow for binned scores.
    sums[Statistic("binning_error")] = np.zeros(len(key))
    numbered = Attribute(names[0], tuple(map(str, range(len(windows.end)))))
    attributes = (numbered, *cells.attributes_named(names[1:]))
    codes = np.column_stack([window, keys[key]])
    return replace(cells, attributes=attributes, codes=codes, sums=sums, scores=None, dropped=0)
