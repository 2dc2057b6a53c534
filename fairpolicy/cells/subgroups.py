"""Cells merged into the overlapping groups of `any 3 of (…)`."""

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask, add_up
from fairpolicy.cells.base_panel import BasePanel
from fairpolicy.cells.dataset import UNKNOWN, Cells
from fairpolicy.cells.matched import MatchedPanel
from fairpolicy.cells.panel import Panel
from fairpolicy.errors import DataError, counted, quoted
from fairpolicy.language.model import Grouping
from fairpolicy.language.names import AnyOf, grouping_text, match_key
from fairpolicy.language.subgroups import FEWER, MAX_SUBGROUPS, subgroup_count, too_many
from fairpolicy.measures.comparisons import Pool
from fairpolicy.measures.ranks import ScoreCounts
from fairpolicy.measures.sums import SIZE, Statistic

_CELL_COUNT = Statistic("cells")


class Subgroups(BasePanel):
    """Each combination of up to `grouping.depth` attributes' values that has people is a group.

    A group's codes are UNKNOWN for the attributes that it does not use, and its name is one text,
    such as "region = north & age = under 25". `stratum_of_cell` is `depth` for a cell in none.
    """

    overlaps = True

    def __init__(self, cells: Cells, grouping: AnyOf, within: Sequence[str]) -> None:
        # A partition by no attributes has one group a stratum.
        self._whole = whole = Panel(cells, (), within)
        label_counts = [len(attribute.labels) for attribute in cells.attributes_named(grouping)]
        refuse_too_many(grouping, label_counts, whole.depth)
        self.stratum_of_cell = np.minimum(whole.pool_of_cell, whole.depth)
        self._columns = np.ascontiguousarray(cells.codes[:, cells.positions(grouping)].T)
        crosstabs = list(_crosstabs(label_counts, grouping.depth, whole.depth))
        self._slots = _Slots(crosstabs, self._columns, self.stratum_of_cell, whole.depth)

        # One pass over the crosstabs sums every statistic.
        sums = {name: values for name, values in cells.sums.items() if name.term.merge == "sum"}
        filling = SIZE
        if SIZE not in sums or not sums[SIZE].all():
            filling = _CELL_COUNT
            sums[filling] = np.ones(len(cells.codes))
        self._sums_by_slot = dict(zip(sums, self._slots.add_up(list(sums.values())), strict=True))
        is_filled = self._sums_by_slot[filling] > 0
        self._slot_of, group_codes, stratum_of = self._slots.groups(is_filled)
        super().__init__(cells, grouping, within, whole.stratum_codes, group_codes, stratum_of)

    def described(self, group: int) -> dict[str, str]:
        columns = zip(self.grouping, self.attributes, self.group_codes[group].tolist(), strict=True)
        return {
            name: attribute.labels[code] for name, attribute, code in columns if code != UNKNOWN
        }

    @cached_property
    def names(self) -> list[tuple[str, ...]]:
        return [(name_of(self.described(group)),) for group in range(self.length)]

    @cached_property
    def keys(self) -> list[tuple[str, ...]]:
        labels = self.cells.labels(self.grouping, self.group_codes)
        return [tuple(map(match_key, values)) for values in labels]

    def is_named(self, keys: tuple[str, ...]) -> Mask:
        """The language lets no subgroup be a reference group."""
        return np.zeros(self.length, dtype=bool)

    def absent(self, stratum: int, most: int) -> tuple[int, list[tuple[str, ...]]]:
        """None is listed, since a subgroup of nobody is below any least size."""
        return 0, []

    def members(self, group: int) -> Mask:
        inside: Mask = self.stratum_of_cell == self.stratum_of[group]
        for column in np.flatnonzero(self.group_codes[group] != UNKNOWN):
            inside &= self._columns[column] == self.group_codes[group, column]
        return inside

    def unknown(self, statistic: Statistic) -> float:
        return float(self.cells.sums[statistic][~self._is_known].sum())

    def people_outside(self, kept: Mask) -> int:
        is_kept = np.zeros(self._slots.count, dtype=bool)
        is_kept[self._slot_of[kept]] = True
        cells = self._slots.cells_outside(is_kept, np.flatnonzero(self._is_known))
        return round(float(self.cells.sums[SIZE][cells].sum()))

    def depths(self, groups: Ints) -> Ints:
        """How many attributes each of the groups uses."""
        return np.asarray((self.group_codes[groups] != UNKNOWN).sum(axis=1))

    def unused_by(self, groups: Mask) -> list[str]:
        """The attributes that describe none of the groups."""
        is_used = (self.group_codes[groups] != UNKNOWN).any(axis=0)
        return [name for name, used in zip(self.grouping, is_used, strict=True) if not used]

    def are_wider(self, others: Ints, group: int) -> Mask:
        """Whether each of the others is the group with some of its attributes left out."""
        codes = self.group_codes[others]
        contains = ((codes == self.group_codes[group]) | (codes == UNKNOWN)).all(axis=1)
        is_same_stratum = self.stratum_of[others] == self.stratum_of[group]
        return np.asarray(contains & is_same_stratum & (others != group))

    def totals_of(self, columns: Sequence[Floats], groups: Ints) -> tuple[Floats, Floats]:
        """Sums columns with an entry a cell, for some groups and for the rest of each."""
        slots = self._slot_of[groups]
        inside = self._slots.add_up(columns, wanted=slots)[:, slots]
        whole = np.array([add_up(self.stratum_of_cell, values, self.depth) for values in columns])
        return inside, whole[:, self.stratum_of[groups]] - inside

    def sum_cells(self, values: Floats, pool: Pool) -> Floats:
        return self._sum_slots(self._slots.add_up([values])[0], pool)

    def shares(self, pool: Pool) -> Floats:
        sizes = self.total(SIZE)
        family = self._slots.family[self._slot_of]
        shares = np.zeros(self._slots.count)
        shares[self._slot_of] = sizes / add_up(family, sizes, 0)[family]
        return self._sum_slots(shares, pool)

    def mean_by_size(self, values: Floats, pool: Pool) -> Floats:
        if pool == "overall":
            return self._whole.mean_by_size(values, pool)
        return super().mean_by_size(values, pool)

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

    def _plain_sum(self, statistic: Statistic, pool: Pool) -> Floats:
        return self._sum_slots(self._sums_by_slot[statistic], pool)

    def _sum_slots(self, by_slot: Floats, pool: Pool) -> Floats:
        inside: Floats = by_slot[self._slot_of]
        if pool == "groups":
            return inside
        # Where the others hold nothing, a family's sum is exactly the group's, and the rest is 0.
        by_family = add_up(self._slots.family, by_slot, self.depth)
        if pool == "overall":
            return by_family[: self.depth]
        return by_family[self._slots.family[self._slot_of]] - inside

    @cached_property
    def _is_known(self) -> Mask:
        """For each cell, whether it has a stratum and a value of every attribute."""
        has_values = (self._columns != UNKNOWN).all(axis=0)
        return np.asarray((self.stratum_of_cell < self.depth) & has_values)


def panel_of(cells: Cells, grouping: Grouping, within: Sequence[str]) -> BasePanel:
    if isinstance(grouping, AnyOf):
        return Subgroups(cells, grouping, within)
    return (MatchedPanel if cells.paired else Panel)(cells, grouping, within)


def name_of(described: Mapping[str, str]) -> str:
    return " & ".join(f"{name} = {value}" for name, value in described.items())


def refuse_too_many(grouping: AnyOf, values: Sequence[int], strata: int = 1) -> None:
    """`values` says how many values each attribute is known to have."""
    if (count := subgroup_count(values, grouping.depth) * strata) > MAX_SUBGROUPS:
        most, name = max(zip(values, grouping, strict=True))
        where = f" in {counted(strata, 'stratum', 'strata')}" if strata > 1 else ""
        widest = f": {quoted([name])} alone has {most:,} values or more" if most > 2 else ""
        problem = f"{grouping_text(grouping)}{where} makes at least {too_many(count)}{widest}"
        raise DataError(problem, FEWER)


class _Crosstab(NamedTuple):
    """The slots of some attributes: one for each stratum and combination of their values.

    The first axis of `shape` is the stratum. On each of the others, 0 stands for a blank.
    """

    attributes: tuple[int, ...]
    shape: tuple[int, ...]
    slots: slice


def _crosstabs(label_counts: Sequence[int], depth: int, strata: int) -> Iterator[_Crosstab]:
    start = 0
    for used in range(1, depth + 1):
        for attributes in combinations(range(len(label_counts)), used):
            shape = (strata, *(label_counts[column] + 1 for column in attributes))
            stop = start + math.prod(shape)
            yield _Crosstab(attributes, shape, slice(start, stop))
            start = stop


class _Slots:
    """The slots of all crosstabs, end to end. `columns` has each attribute's code in each cell.

    A `family` is the slots of one crosstab in one stratum, which hold each of its people once.
    """

    def __init__(
        self, crosstabs: list[_Crosstab], columns: Ints, stratum_of_cell: Ints, strata: int
    ) -> None:
        self._crosstabs = crosstabs
        self._columns = columns
        self._stratum_of_cell = stratum_of_cell
        self._strata = strata
        sizes = [math.prod(crosstab.shape[1:]) for crosstab in crosstabs]
        self.family = np.repeat(np.arange(len(sizes) * strata), np.repeat(sizes, strata))
        self.count = len(self.family)

    def groups(self, is_filled: Mask) -> tuple[Ints, Ints, Ints]:
        """The slot, the codes and the stratum of each filled slot with no blank, by stratum."""
        slots, group_codes = [], []
        for crosstab in self._crosstabs:
            without_blanks = np.s_[:, *[np.s_[1:]] * len(crosstab.attributes)]
            filled = is_filled[crosstab.slots].reshape(crosstab.shape)[without_blanks]
            stratum, *codes = np.nonzero(filled)
            places = np.ravel_multi_index((stratum, *(code + 1 for code in codes)), crosstab.shape)
            slots.append(crosstab.slots.start + places)
            padded = np.full((len(places), len(self._columns)), UNKNOWN)
            padded[:, crosstab.attributes] = np.column_stack(codes)
            group_codes.append(padded)
        all_slots = np.concatenate(slots)
        strata = self.family[all_slots] % max(self._strata, 1)
        order = np.argsort(strata, kind="stable")
        return all_slots[order], np.vstack(group_codes)[order], strata[order]

    def cells_outside(self, is_chosen: Mask, cells: Ints) -> Ints:
        """Those of the cells that lie in none of the chosen slots."""
        for crosstab in self._crosstabs:
            place = self._stratum_of_cell[cells]
            for column, width in zip(crosstab.attributes, crosstab.shape[1:], strict=True):
                place = place * width + self._columns[column, cells] + 1
            cells = cells[~is_chosen[crosstab.slots][place]]
        return cells

    def add_up(self, columns: Sequence[Floats], wanted: Ints | None = None) -> Floats:
        """A row of sums by slot for each column. Crosstabs with no `wanted` slot are left at 0."""
        crosstabs = self._crosstabs
        if wanted is not None:
            numbers = np.unique(self.family[wanted] // self._strata)
            crosstabs = [crosstabs[number] for number in numbers]
        # Without sample weights, several statistics are the same numbers, and are summed once.
        distinct, rows = np.unique(_first_copies(columns), return_inverse=True)
        cells = np.flatnonzero(np.any(columns, axis=0) & (self._stratum_of_cell < self._strata))
        codes = self._columns.take(cells, axis=1) + 1
        columns = [columns[number][cells] for number in distinct]
        sums = np.zeros((len(columns), self.count))
        # Crosstabs that follow one another mostly differ in their last attribute alone.
        stem = None
        place_in_stem = cells
        for crosstab in crosstabs:
            *leading, last = crosstab.attributes
            if leading != stem:
                stem = leading
                place_in_stem = self._stratum_of_cell[cells]
                for column, width in zip(leading, crosstab.shape[1:], strict=False):
                    place_in_stem = place_in_stem * width + codes[column]
            place = place_in_stem * crosstab.shape[-1]
            place += codes[last]
            for row, values in zip(sums, columns, strict=True):
                row[crosstab.slots] = np.bincount(place, values, math.prod(crosstab.shape))
        return sums[rows]


def _first_copies(columns: Sequence[Floats]) -> list[int]:
    """For each column, the number of the first that has the same values."""
    return [
        next(n for n, other in enumerate(columns) if column is other or (column == other).all())
        for column in columns
    ]
