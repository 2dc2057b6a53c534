"""Cells merged into the overlapping groups of `any 3 of (…)`."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask, add_up, divide
from fairpolicy.cells.dataset import UNKNOWN, Cells
from fairpolicy.cells.panel import Panel
from fairpolicy.errors import DataError, counted, quoted
from fairpolicy.language.model import Grouping
from fairpolicy.language.names import AnyOf, grouping_text, match_key
from fairpolicy.language.subgroups import FEWER, MAX_SUBGROUPS, subgroup_count, too_many
from fairpolicy.measures.comparisons import Pool
from fairpolicy.measures.ranks import ScoreCounts
from fairpolicy.measures.sums import SHARE, SIZE, Statistic

_CELLS = Statistic("cells")  # how many of them a slot holds


class _Table(NamedTuple):
    """The slots of some attributes: one for each stratum and combination, blanks included."""

    attributes: tuple[int, ...]
    shape: tuple[int, ...]
    slots: slice


class Subgroups(Panel):
    """Each combination of up to `grouping.depth` attributes' values that has people is a group.

    A group's name is one text, such as "region = north & age = under 25".
    """

    overlaps = True

    def __init__(self, cells: Cells, grouping: AnyOf, within: Sequence[str]) -> None:
        super().__init__(cells, (), within)
        self._whole = Panel(cells, (), within)
        self.grouping = grouping
        sizes = [len(own.labels) for own in self.attributes]
        refuse_too_many(grouping, sizes, self.depth)
        # As a panel of no attributes, it has one group a stratum.
        self.stratum_of_cell = np.minimum(self.pool_of_cell, self.depth)
        del self.pool_of_cell  # a cell is in many groups
        self._columns = np.ascontiguousarray(cells.codes[:, cells.positions(grouping)].T)
        self._tables = list(_tables(sizes, grouping.depth, self.depth))
        summed = {own: values for own, values in cells.sums.items() if own.term.merge == "sum"}
        if SIZE not in summed or not summed[SIZE].all():
            summed[_CELLS] = np.ones(len(cells.codes))
        self._sums = dict(zip(summed, self._by_slot(list(summed.values())), strict=True))
        self._list_groups(self._sums.get(_CELLS, self._sums.get(SIZE, np.zeros(0))) > 0)

    def _list_groups(self, is_filled: Mask) -> None:
        sizes = [math.prod(table.shape[1:]) for table in self._tables]
        # A family is the slots of one table in one stratum, which hold each of its people once.
        self._family = np.repeat(np.arange(len(sizes) * self.depth), np.repeat(sizes, self.depth))
        slots, values = [], []  # a row of values has UNKNOWN for the attributes that are not used
        for table in self._tables:
            inner = np.s_[:, *[np.s_[1:]] * len(table.attributes)]
            stratum, *codes = np.nonzero(is_filled[table.slots].reshape(table.shape)[inner])
            places = np.ravel_multi_index((stratum, *(own + 1 for own in codes)), table.shape)
            slots.append(table.slots.start + places)
            values.append(np.full((len(places), len(self.grouping)), UNKNOWN))
            values[-1][:, table.attributes] = np.column_stack(codes)
        strata = self._family[np.concatenate(slots)] % max(self.depth, 1)
        order = np.argsort(strata, kind="stable")
        self._slot, self._values = np.concatenate(slots)[order], np.vstack(values)[order]
        self.stratum_of, self.length = strata[order], len(order)
        self._starts = self.stratum_of.searchsorted(np.arange(self.depth + 1)).tolist()

    def described(self, group: int) -> dict[str, str]:
        used = zip(self.grouping, self.attributes, self._values[group].tolist(), strict=True)
        return {name: own.labels[code] for name, own, code in used if code != UNKNOWN}

    @cached_property
    def names(self) -> list[tuple[str, ...]]:
        return [(name_of(self.described(at)),) for at in range(self.length)]

    @cached_property
    def keys(self) -> list[tuple[str, ...]]:
        return [
            tuple(map(match_key, own)) for own in self.cells.labels(self.grouping, self._values)
        ]

    def absent(self, stratum: int, most: int) -> tuple[int, list[tuple[str, ...]]]:
        """None is listed: a subgroup of nobody is below any least size."""
        return 0, []

    def members(self, group: int) -> Mask:
        inside: Mask = self.stratum_of_cell == self.stratum_of[group]
        for at in np.flatnonzero(self._values[group] != UNKNOWN):
            inside &= self._columns[at] == self._values[group, at]
        return inside

    def unknown(self, statistic: Statistic) -> float:
        return float(self.cells.sums[statistic][~self._is_known].sum())

    def people_outside(self, kept: Mask) -> int:
        is_kept = np.zeros(len(self._family), dtype=bool)
        is_kept[self._slot[kept]] = True
        cells = np.flatnonzero(self._is_known)
        for table in self._tables:
            cells = cells[~is_kept[table.slots][self._index(table, cells)]]
        return round(float(self.cells.sums[SIZE][cells].sum()))

    def depths(self, groups: Ints) -> Ints:
        """How many attributes each uses."""
        return np.asarray((self._values[groups] != UNKNOWN).sum(axis=1))

    def unused_by(self, groups: Mask) -> list[str]:
        """The attributes that describe none of them."""
        is_used = (self._values[groups] != UNKNOWN).any(axis=0)
        return [name for name, used in zip(self.grouping, is_used, strict=True) if not used]

    def are_wider(self, others: Ints, group: int) -> Mask:
        """Whether each is the group with some of its attributes left out."""
        theirs, same = self._values[others], self.stratum_of[others] == self.stratum_of[group]
        within = ((theirs == self._values[group]) | (theirs == UNKNOWN)).all(axis=1)
        return np.asarray(within & same & (others != group))

    def totals_of(self, columns: Sequence[Floats], groups: Ints) -> tuple[Floats, Floats]:
        """Columns with an entry a cell, summed for some groups and for the rest of each."""
        tables = np.unique(self._family[self._slot[groups]] // self.depth)
        own = self._by_slot(columns, tables)[:, self._slot[groups]]
        whole = np.array([add_up(self.stratum_of_cell, values, self.depth) for values in columns])
        return own, whole[:, self.stratum_of[groups]] - own

    def stated(self, name: str, pool: Pool) -> tuple[Floats, Mask]:
        cells = self.cells
        if pool == "overall":
            return self._whole.stated(name, pool)
        if name not in cells.given or cells.origin != "example":  # values alone cannot be merged
            return np.full(self.length, np.nan), np.zeros(self.length, dtype=bool)
        totals = self._pooled(self._by_slot([cells.given[name] * cells.sums[SIZE]])[0], pool)
        return divide(totals, self.total(SIZE, pool)), np.ones(self.length, dtype=bool)

    def score_counts(self, pool: Pool) -> Iterator[ScoreCounts]:
        scores = self.cells.scores
        assert scores is not None
        if pool == "overall":
            yield from self._whole.score_counts(pool)
            return
        for group, stratum in enumerate(self.stratum_of):
            inside = self.members(group)
            cells = inside if pool == "groups" else (self.stratum_of_cell == stratum) & ~inside
            yield scores.take(cells[scores.cell])

    def _by_pool(self, values: Floats) -> Floats:
        return np.asarray(self._by_slot([values])[0])

    def _merged(self, statistic: Statistic) -> Floats:
        if statistic != SHARE:
            return np.asarray(self._sums[statistic])
        shares, family = np.zeros(len(self._family)), self._family[self._slot]
        sizes = self.total(SIZE)
        shares[self._slot] = sizes / add_up(family, sizes, 0)[family]
        return shares

    def _pooled(self, merged: Floats, pool: Pool) -> Floats:
        own: Floats = merged[self._slot]
        if pool == "groups":
            return own
        # Where the others hold nothing, a family's sum is exactly the group's, and the rest is 0.
        whole = add_up(self._family, merged, self.depth)
        return whole[: self.depth] if pool == "overall" else whole[self._family[self._slot]] - own

    @cached_property
    def _is_known(self) -> Mask:
        return np.asarray(
            (self.stratum_of_cell < self.depth) & (self._columns != UNKNOWN).all(axis=0)
        )

    def _index(self, table: _Table, cells: Ints) -> Ints:
        index: Ints = self.stratum_of_cell[cells]
        for at, width in zip(table.attributes, table.shape[1:], strict=True):
            index = index * width + self._columns[at, cells] + 1
        return index

    def _by_slot(self, columns: Sequence[Floats], tables: Ints | None = None) -> Floats:
        """A row for each of the columns, summed into some of the tables or all."""
        # Without sample weights, several statistics are the same numbers.
        firsts = [
            next(at for at, other in enumerate(columns) if own is other or (own == other).all())
            for own in columns
        ]
        distinct, rows = np.unique(firsts, return_inverse=True)
        is_used = np.any(columns, axis=0) & (self.stratum_of_cell < self.depth)
        cells = np.flatnonzero(is_used)
        codes, columns = (
            self._columns.take(cells, axis=1) + 1,
            [columns[at][cells] for at in distinct],
        )
        found = np.zeros((len(columns), self._tables[-1].slots.stop))
        # Tables that follow one another mostly differ in their last attribute alone.
        stem, start = None, cells
        for table in self._tables if tables is None else map(self._tables.__getitem__, tables):
            *first, last = table.attributes
            if first != stem:
                stem, start = first, self.stratum_of_cell[cells]
                for at, width in zip(first, table.shape[1:], strict=False):
                    start = start * width + codes[at]
            index = start * table.shape[-1]
            index += codes[last]
            for row, values in zip(found, columns, strict=True):
                row[table.slots] = np.bincount(index, values, math.prod(table.shape))
        return found[rows]


def panel_of(cells: Cells, grouping: Grouping, within: Sequence[str]) -> Panel:
    if isinstance(grouping, AnyOf):
        return Subgroups(cells, grouping, within)
    return Panel(cells, grouping, within)


def name_of(described: Mapping[str, str]) -> str:
    return " & ".join(f"{name} = {value}" for name, value in described.items())


def refuse_too_many(grouping: AnyOf, values: Sequence[int], strata: int = 1) -> None:
    """`values` says how many each attribute is known to have."""
    if (count := subgroup_count(values, grouping.depth) * strata) > MAX_SUBGROUPS:
        most, name = max(zip(values, grouping, strict=True))
        where = f" in {counted(strata, 'stratum', 'strata')}" if strata > 1 else ""
        widest = f": {quoted([name])} alone has {most:,} values or more" if most > 2 else ""
        problem = f"{grouping_text(grouping)}{where} makes at least {too_many(count)}{widest}"
        raise DataError(problem, FEWER)


def _tables(sizes: Sequence[int], depth: int, strata: int) -> Iterator[_Table]:
    start = 0
    for used in range(1, depth + 1):
        for attributes in combinations(range(len(sizes)), used):
            shape = (strata, *(sizes[at] + 1 for at in attributes))
            yield _Table(attributes, shape, slice(start, start := start + math.prod(shape)))
