"""Cells merged into the groups of one grouping, which puts each cell in one group."""

import copy
import json
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Self

import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask, add_up, combinations, divide, positions_by
from fairpolicy.cells.base_panel import BasePanel
from fairpolicy.cells.dataset import UNKNOWN, Cells
from fairpolicy.cells.estimates import EstimatedSums, is_shared_by_chance
from fairpolicy.cells.stated import StatedValues
from fairpolicy.errors import DataError, quoted
from fairpolicy.language.model import Grouping
from fairpolicy.language.names import AnyOf, grouping_key, match_key
from fairpolicy.measures.comparisons import Pool
from fairpolicy.measures.ranks import ScoreCounts
from fairpolicy.measures.sums import SHARE, SIZE, OfClusters, Statistic

MAX_GROUPS = 100_000
MAX_STRATA = 10_000


class Panel(BasePanel):
    """A partition of the cells.

    `pool_of_cell` puts each cell in a bin. The groups come first, then one bin a stratum for its
    people of unknown group, and last one for the people of unknown stratum.

    With `share_of_all`, a share is of all rows, and not of the stratum's people of known group. A
    panel that `is_listed` in a result has a limit on its groups and strata. Groups that are
    estimated have the linear estimate's sums, and `weighted` has the other estimate's.
    """

    def __init__(
        self,
        cells: Cells,
        grouping: Grouping,
        within: Sequence[str],
        share_of_all: bool = False,
        is_listed: bool = True,
    ) -> None:
        assert not isinstance(grouping, AnyOf), "`panel_of` makes the panel of subgroups"
        if is_listed:
            _refuse_identifiers(cells, [*within, *grouping], MAX_GROUPS, "groups")
            _refuse_identifiers(cells, within, MAX_STRATA, "strata")
        outer = cells.codes[:, cells.positions(within)]
        inner = cells.codes[:, cells.positions(grouping)]
        has_stratum = (outer != UNKNOWN).all(axis=1)
        has_group = has_stratum & (inner != UNKNOWN).all(axis=1)
        stratum_codes, stratum = combinations(outer[has_stratum])
        codes, group = combinations(
            np.column_stack([stratum[has_group[has_stratum]], inner[has_group]])
        )
        super().__init__(cells, grouping, within, stratum_codes, codes[:, 1:], codes[:, 0])

        self._bin_count = self.length + self.depth + 1
        self.pool_of_cell = np.full(len(cells.codes), self._bin_count - 1)
        self.pool_of_cell[has_stratum] = self.length + stratum
        self.pool_of_cell[has_group] = group
        self._share_of_all = share_of_all
        self._estimates: dict[tuple[Statistic, Pool], Floats] = {}
        self.is_estimated = match_key(cells.estimated or "") in grouping_key(grouping)
        self.is_linear = self.is_estimated

    def members(self, group: int) -> Mask:
        return np.asarray(self.pool_of_cell == group)

    def unknown(self, statistic: Statistic) -> float:
        return float(self.cells.sums[statistic][self.pool_of_cell >= self.length].sum())

    def sum_cells(self, values: Floats, pool: Pool) -> Floats:
        return self._sum_bins(self._by_bin(values), pool)

    def shares(self, pool: Pool) -> Floats:
        return self._sum_bins(self._shares_by_bin(), pool)

    def score_counts(self, pool: Pool) -> Iterator[ScoreCounts]:
        scores = self.cells.scores
        assert scores is not None
        bin_of_score = self.pool_of_cell[scores.cell]
        if pool == "groups":
            yield from map(scores.take, positions_by(bin_of_score, self._bin_count)[: self.length])
            return
        stratum_of_bin = np.append(self.stratum_of, np.arange(self.depth + 1))
        by_stratum = positions_by(stratum_of_bin[bin_of_score], self.depth + 1)[:-1]
        for stratum, entries in enumerate(by_stratum):
            if pool == "overall":
                yield scores.take(entries)
            else:
                for group in self.groups_in(stratum):
                    yield scores.take(entries[bin_of_score[entries] != group])

    # Clusters and estimated groups, which only a partition can have.

    def holds(self, statistic: Statistic, pool: Pool = "groups") -> bool:
        if isinstance(statistic, OfClusters):
            return self.kept_as(statistic, pool) in self.cells.sums
        if self._is_estimate(statistic, pool):
            return all(map(super().holds, self._estimated.inputs(statistic, self.is_linear)))
        return super().holds(statistic, pool)

    def total(self, statistic: Statistic, pool: Pool = "groups") -> Floats:
        if isinstance(statistic, OfClusters):
            # The sum for the rest of a group is kept in that group's cells.
            kept = self.kept_as(statistic, pool)
            return super().total(kept, "groups" if pool == "rest" else pool)
        if not self._is_estimate(statistic, pool):
            return super().total(statistic, pool)
        if (statistic, pool) not in self._estimates:
            if pool == "groups":
                estimate = self._estimated.inside(statistic, self.is_linear)
            else:
                whole = super().total(statistic, "overall")[self.stratum_of]
                estimate = self._estimated.outside(statistic, self.is_linear, whole)
            self._estimates[statistic, pool] = estimate
        return self._estimates[statistic, pool]

    def kept_as(self, statistic: Statistic, pool: str) -> Statistic:
        """The name in the cells of a sum that is only true of this grouping and these strata."""
        place = [pool, sorted(grouping_key(self.grouping)), sorted(grouping_key(self.within))]
        return Statistic(f"{statistic.name} in {json.dumps(place)}")

    @cached_property
    def weighted(self) -> Self:
        panel = copy.copy(self)
        panel.is_linear = False
        panel._estimates = {}
        return panel

    def _is_estimate(self, statistic: Statistic, pool: Pool) -> bool:
        return self.is_estimated and pool != "overall" and is_shared_by_chance(statistic)

    @cached_property
    def _estimated(self) -> EstimatedSums:
        column = [*map(match_key, self.grouping)].index(match_key(self.cells.estimated or ""))
        recorded = np.column_stack([self.stratum_of, np.delete(self.group_codes, column, axis=1)])
        labels = self.attributes[column].labels
        return EstimatedSums(recorded, self.group_codes[:, column], labels, super().total)

    # Carrying stated values from cells to pools.

    def of_single_cells(self, values: Floats) -> StatedValues:
        is_merged = self.sum_cells(np.ones(len(values)), "groups") > 1
        known = ~np.isin(self.stratum_of, self.stratum_of[is_merged])
        return StatedValues(np.where(known, self.sum_cells(values, "groups"), np.nan), known)

    def mean_by_size(self, values: Floats, pool: Pool) -> Floats:
        """A cell that is a group by itself keeps its value to the last digit."""
        sizes = self.cells.sums[SIZE]
        if pool == "groups":
            single = self.of_single_cells(values)
            if single.known.all():
                return single.values
            return self.sum_cells(values * sizes, pool) / self.total(SIZE)
        means = self._by_bin(values * (sizes / self._by_bin(sizes)[self.pool_of_cell]))
        totals = self._sum_bins(means * self._shares_by_bin(), pool)
        return totals if pool == "overall" else divide(totals, self.total(SHARE, pool))

    # From cells to bins, and from bins to pools.

    def _by_bin(self, values: Floats) -> Floats:
        return add_up(self.pool_of_cell, values, self._bin_count)

    def _shares_by_bin(self) -> Floats:
        sizes = self.total(SIZE)
        shares = np.zeros(self._bin_count)
        if self._share_of_all:
            shares[: self.length] = sizes / (self.cells.people or 1)
        else:
            known_people = add_up(self.stratum_of, sizes, self.depth)
            shares[: self.length] = divide(sizes, known_people[self.stratum_of])
        # A share of nobody is undefined.
        has_no_groups = np.diff(self._starts, append=0) == 0
        shares[self.length :][has_no_groups] = np.nan
        return shares

    def _sum_bins(self, by_bin: Floats, pool: Pool) -> Floats:
        if pool == "groups":
            return by_bin[: self.length]
        sums = np.zeros(self.pool_count(pool))
        for strata, bins in self._bins_by_stratum:
            rows = by_bin[bins]
            if pool == "overall":
                sums[strata] = rows.sum(axis=1)
            else:
                # Subtracting a group from the whole could leave 1e-17 where the rest is 0.
                before = np.cumsum(np.pad(rows, ((0, 0), (1, 0))), axis=1)[:, :-2]
                after = np.cumsum(rows[:, ::-1], axis=1)[:, ::-1][:, 1:]
                sums[bins[:, :-1]] = before + after
        return sums

    @cached_property
    def _bins_by_stratum(self) -> list[tuple[Ints, Ints]]:
        """Strata with equally many groups, and a row of bins for each, the unknown people last."""
        starts = np.array(self._starts)
        widths = np.diff(starts)
        tables = []
        for width in np.unique(widths):
            strata = np.flatnonzero(widths == width)
            groups = starts[strata, None] + np.arange(width)
            tables.append((strata, np.column_stack([groups, self.length + strata])))
        return tables


def _refuse_identifiers(cells: Cells, attributes: Sequence[str], most: int, what: str) -> None:
    if len(cells.codes) <= most:
        return
    count = len(combinations(cells.codes[:, cells.positions(attributes)])[0])
    if count > most:
        widest = max(cells.attributes_named(attributes), key=lambda named: len(named.labels))
        raise DataError(
            f"there are {count:,} {what}, and the limit is {most:,}: {quoted([widest.name])} has "
            f"{len(widest.labels):,} values and looks like an identifier",
            "name a column of categories, or divide a number into bands with `split`",
        )
