"""Cells pooled into the groups of one grouping, one stratum at a time."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice, product

import numpy as np

from fairpolicy.data.cells import UNKNOWN, Cells, Floats, Ints, Sums, add_up, combinations
from fairpolicy.data.population import Population, divide
from fairpolicy.data.ranking import ScoreCounts
from fairpolicy.errors import DataError, quoted
from fairpolicy.language.model import Grouping
from fairpolicy.language.names import grouping_key, grouping_text, match_key

MAX_GROUPS = 100_000
MAX_STRATA = 10_000


class Panel:
    """The groups that a rule compares. `members` are the stratum's cells, unknown ones too."""

    def __init__(
        self, cells: Cells, grouping: Grouping, stratum: dict[str, str], members: Ints
    ) -> None:
        self.cells, self.grouping, self.stratum = cells, grouping, stratum
        self._members = members
        self._attributes = [cells.attributes[at] for at in cells.positions(grouping)]
        codes = cells.codes[members][:, cells.positions(grouping)]
        known = (codes != UNKNOWN).all(axis=1)
        self._codes, index = combinations(codes[known])
        self.length = len(self._codes)
        # Unknown cells make one more pool, after the groups.
        self._pool = np.full(len(members), self.length)
        self._pool[known] = index
        self._sums = {name: self._pooled(values) for name, values in cells.sums.items()}
        if "size" in self._sums:
            known_sizes = np.append(self._sums["size"][:-1], 0.0)
            self._sums["share"] = divide(known_sizes, known_sizes.sum(keepdims=True))

    @cached_property
    def names(self) -> list[tuple[str, ...]]:
        columns = [
            [attribute.labels[code] for code in codes]
            for attribute, codes in zip(self._attributes, self._codes.T.tolist(), strict=True)
        ]
        return list(zip(*columns, strict=True))

    @cached_property
    def groups(self) -> Population:
        one_cell_each = (self._pool < self.length).sum() == self.length
        given = self.cells.given if one_cell_each else {}
        return Population(
            self.cells,
            self.length,
            {name: values[:-1] for name, values in self._sums.items()},
            {name: self._pooled(values)[:-1] for name, values in given.items()},
            self._group_scores if self.cells.scores else None,
            f"for {grouping_text(self.grouping)}, as its groups would have to be merged",
        )

    @cached_property
    def overall(self) -> Population:
        given = {name: values.sum(keepdims=True) for name, values in self._by_size().items()}
        pooled = self.cells.pooled
        if pooled and grouping_key(pooled.strata) == grouping_key(self.stratum):
            values = {match_key(name): match_key(value) for name, value in self.stratum.items()}
            row = pooled.values.get(tuple(values[match_key(name)] for name in pooled.strata), {})
            given = {name: np.array([value]) for name, value in row.items()}
        return Population(
            self.cells,
            1,
            {name: values.sum(keepdims=True) for name, values in self._sums.items()},
            given,
            (lambda: [self._scores[0]]) if self.cells.scores else None,
            "for a whole stratum, as the policy's strata are not its control features",
        )

    @cached_property
    def rest(self) -> Population:
        sums = {name: _all_others(values) for name, values in self._sums.items()}
        given = self._by_size()
        return Population(
            self.cells,
            self.length,
            sums,
            {name: divide(_all_others(values), sums["share"]) for name, values in given.items()},
            self._rest_scores if self.cells.scores else None,
            "for everyone outside a group",
        )

    def absent(self, most: int) -> tuple[int, list[tuple[str, ...]]]:
        """How many combinations of the attributes' values have no rows, and the first `most`."""
        labels = [attribute.labels for attribute in self._attributes]
        count = math.prod(map(len, labels)) - self.length
        present = set(self.names) if count else set()
        lacking = (names for names in product(*labels) if names not in present)
        return count, list(islice(lacking, min(most, count)))

    def reordered(self, grouping: Grouping) -> Panel:
        """A rule's `across` may order an intersection, and so its reference, in its own way."""
        if list(map(match_key, self.grouping)) == list(map(match_key, grouping)):
            return self
        return Panel(self.cells, grouping, self.stratum, self._members)

    def identifier(self) -> str:
        """The attribute with the most values."""
        return max(self._attributes, key=lambda attribute: len(attribute.labels)).name

    def _pooled(self, values: Floats) -> Floats:
        return add_up(self._pool, values[self._members], self.length + 1)

    def _by_size(self) -> Sums:
        """An example's values, each times its group's share: there, pooling is a weighted mean."""
        given = self.cells.given if self.cells.origin == "example" else {}
        return {name: self._pooled(values) * self._sums["share"] for name, values in given.items()}

    @cached_property
    def _scores(self) -> tuple[ScoreCounts, Ints]:
        assert self.cells.scores is not None
        pool_of_cell = np.full(len(self.cells.codes), UNKNOWN)
        pool_of_cell[self._members] = self._pool
        pool = pool_of_cell[self.cells.scores.cell]
        return self.cells.scores.take(pool != UNKNOWN), pool[pool != UNKNOWN]

    def _group_scores(self) -> Iterator[ScoreCounts]:
        scores, pool = self._scores
        return map(scores.take, _indices_by(pool, self.length + 1)[:-1])

    def _rest_scores(self) -> Iterator[ScoreCounts]:
        scores, pool = self._scores
        return (scores.take(pool != group) for group in range(self.length))


def panels_of(cells: Cells, grouping: Grouping, strata: Sequence[str]) -> list[Panel]:
    """One panel for each stratum that has rows, in the order of the strata's values."""
    positions = cells.positions(strata)
    known = np.flatnonzero((cells.codes[:, positions] != UNKNOWN).all(axis=1))
    _refuse_identifiers(cells, [*strata, *grouping], MAX_GROUPS, "groups")
    _refuse_identifiers(cells, strata, MAX_STRATA, "strata")
    codes, index = combinations(cells.codes[known][:, positions])
    labels = [cells.attributes[at].labels for at in positions]
    return [
        Panel(
            cells,
            grouping,
            {name: of[code] for name, of, code in zip(strata, labels, row, strict=True)},
            known[members],
        )
        for row, members in zip(codes, _indices_by(index, len(codes)), strict=True)
    ]


def unknown_people(cells: Cells, attributes: Sequence[str]) -> int:
    """Dropped rows, and rows that lack one of the attributes."""
    lacking = (cells.codes[:, cells.positions(attributes)] == UNKNOWN).any(axis=1)
    return cells.dropped + (round(cells.sums["size"][lacking].sum()) if lacking.any() else 0)


def _refuse_identifiers(cells: Cells, attributes: Sequence[str], most: int, what: str) -> None:
    if len(cells.codes) <= most:
        return
    positions = cells.positions(attributes)
    count = len(combinations(cells.codes[:, positions])[0])
    if count > most:
        widest = max((cells.attributes[at] for at in positions), key=lambda a: len(a.labels))
        raise DataError(
            f"there are {count:,} {what}, and the limit is {most:,}: {quoted([widest.name])} has "
            f"{len(widest.labels):,} values and looks like an identifier",
            "name a column of categories, or divide a number into bands with `split`",
        )


def _indices_by(index: Ints, length: int) -> list[Ints]:
    ends = np.cumsum(np.bincount(index, minlength=length))
    return np.split(np.argsort(index, kind="stable"), ends[:-1]) if length else []


def _all_others(values: Floats) -> Floats:
    """For each group, the sum of all other pools. Subtracting could leave 1e-17 for 0."""
    before = np.concatenate([[0.0], np.cumsum(values[:-1])])
    return np.asarray(before[:-1] + np.cumsum(values[::-1])[::-1][1:])
