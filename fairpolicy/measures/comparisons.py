"""The `one_vs_…` calls: what each sets against what. No other module says so."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Literal, Protocol

import numpy as np

from fairpolicy._arrays import Floats, Ints
from fairpolicy.inference.contrasts import Estimate
from fairpolicy.inference.layers import Combined
from fairpolicy.inference.means import HIGH, LOW
from fairpolicy.inference.standardized import Counts, Sample
from fairpolicy.language.expressions import Comparison
from fairpolicy.measures.modes import Contrast, Flips, Sides, SignificanceTest, mode_of
from fairpolicy.measures.pairs import Pairs
from fairpolicy.measures.values import NOBODY, Values

# Whose rows a metric is read of: each group's, the whole stratum's, or all but each group's.
Pool = Literal["groups", "overall", "rest"]
Estimates = Callable[[float, Pool], Estimate]


class Lineup(Protocol):
    """The groups that are compared, in strata that have equally many."""

    @property
    def width(self) -> int: ...
    @property
    def pairs(self) -> Pairs: ...
    def check_pair_limit(self) -> None: ...
    def reference(self, node: Comparison) -> int | None: ...
    def counts_of(self, node: Comparison, pool: Pool) -> Counts: ...
    def sample_of(self, node: Comparison, pool: Pool) -> Sample: ...
    def combined(self, node: Comparison) -> Combined: ...
    def flips(self, node: Comparison, sides: Pairs) -> Floats: ...


class Comparer(ABC):
    """`pool` holds what a group is set against, and `title` names that in a chart."""

    pool: Pool = "groups"
    title = "the highest group"
    from_top = False  # whether no group can lie above the anchor

    def __init__(self, node: Comparison, lineup: Lineup) -> None:
        self.node = node
        self.lineup = lineup
        self.mode = mode_of(node)
        self.everyone = np.arange(lineup.width)

    @abstractmethod
    def sides(self) -> Pairs:
        """For each value, the group's column and the column of the pool that it faces."""

    def opponents(self) -> list[tuple[int, list[int]]]:
        """For training: each value's group, and the columns whose largest it is set against."""
        return [(mine, [theirs]) for mine, theirs in np.column_stack(self.sides()).tolist()]

    def anchor(self, values: Floats, pool: Floats) -> Floats:
        """What the groups' `values` are measured from."""
        if self.from_top:
            return np.asarray(np.fmax.reduce(values, axis=1, keepdims=True, initial=np.nan))
        return pool.take(self.sides().second, axis=1)

    def values(self, groups: Floats, pool: Callable[[], Floats]) -> Values:
        """Compares the values of the `groups` with those of the `pool` that they face."""
        node, mode, sides = self.node, self.mode, self.sides()
        if node.controls:
            assert isinstance(mode, Contrast | SignificanceTest)
            return Values(mode.of_layers(self.lineup.combined(node)))
        if isinstance(mode, Contrast):
            faced = pool()
            contrasts = sides.in_chunks(
                lambda pairs: mode.value(groups.take(pairs.first, 1), faced.take(pairs.second, 1))
            )
            contrasts *= self.scale
            return Values(contrasts)
        if isinstance(mode, Flips):
            return Values(self.lineup.flips(node, sides))
        if node.reads_spread:
            return Values(mode.of_means(*self.samples()))
        assert isinstance(mode, SignificanceTest)
        ours = self.lineup.counts_of(node, "groups")
        others = self.lineup.counts_of(node, self.pool)
        return Values(mode.of_pairs(ours, others, sides))

    @property
    def scale(self) -> Floats | float:
        """What each group's contrast is multiplied by. It is taken as it stands."""
        counts_people = isinstance(self.mode, Contrast) and self.mode.counts_people
        return self.lineup.counts_of(self.node, "groups").among if counts_people else 1.0

    def samples(self) -> tuple[Sample, Sample]:
        mine, theirs = self.sides()
        ours = self.lineup.sample_of(self.node, "groups")
        others = self.lineup.sample_of(self.node, self.pool)
        return ours.take(mine), others.take(theirs)

    def facing(self, estimates: Estimates) -> Sides:
        mine, theirs = self.sides()
        return lambda risk: (
            estimates(risk, "groups").take(mine),
            estimates(risk, self.pool).take(theirs),
        )

    def limit(self, estimates: Estimates, risk: float, side: int) -> Floats:
        """A limit of a contrast that controls for nothing."""
        assert isinstance(self.mode, Contrast)
        return self.mode.limit(self.facing(estimates), risk, side) * self.scale


class AgainstEachOther(Comparer):
    from_top = True

    def sides(self) -> Pairs:
        return self.lineup.pairs


class AgainstEveryone(Comparer):
    """A group is part of its mean; treating the two as independent only widens the limits."""

    pool = "overall"
    title = "everyone together"

    def sides(self) -> Pairs:
        return Pairs(self.everyone, np.zeros_like(self.everyone))


class AgainstTheRest(Comparer):
    pool = "rest"
    title = "everyone else"

    def sides(self) -> Pairs:
        return Pairs(self.everyone, self.everyone)


class AgainstANamedGroup(Comparer):
    title = "the reference group"

    @property
    def _named(self) -> int | None:
        return self.lineup.reference(self.node)

    def sides(self) -> Pairs:
        return Pairs(self.everyone, np.full_like(self.everyone, self._named or 0))

    def opponents(self) -> list[tuple[int, list[int]]]:
        named = self._named
        return [
            (group, [] if named is None or group == named else [named])
            for group in range(self.lineup.width)
        ]

    def anchor(self, values: Floats, pool: Floats) -> Floats:
        return super().anchor(values, pool * (np.nan if self._named is None else 1))

    def values(self, groups: Floats, pool: Callable[[], Floats]) -> Values:
        if self._named is None:
            return Values(np.full(groups.shape, np.nan))
        who = np.tile([self._named, NOBODY], (len(groups), 1))
        return Values(
            super().values(groups, pool).value, applies=self.everyone != self._named, who=who
        )


class AgainstTheHighest(Comparer):
    """A group's distance from the highest is its greatest distance below any group."""

    from_top = True

    def sides(self) -> Pairs:
        self.lineup.check_pair_limit()
        return Pairs(
            np.repeat(self.everyone, len(self.everyone)), np.tile(self.everyone, len(self.everyone))
        )

    def opponents(self) -> list[tuple[int, list[int]]]:
        return [(group, self.everyone.tolist()) for group in range(self.lineup.width)]

    def values(self, groups: Floats, pool: Callable[[], Floats]) -> Values:
        mode = self.mode
        highest = self.anchor(groups, groups)
        assert isinstance(mode, Contrast)
        so_far = mode.value(groups, highest) * self.scale
        is_highest = groups == highest
        who: Ints = np.full((len(groups), 2), NOBODY)
        if groups.size:
            who[:, 0] = np.where(is_highest.any(axis=1), is_highest.argmax(axis=1), NOBODY)
        # An undefined group may be the highest, which could only move the others further from it.
        value = np.where(np.isnan(groups).any(axis=1, keepdims=True), np.nan, so_far)
        known = ~np.isnan(so_far) & ((groups >= 0) | (not mode.divides))
        if mode.rises:
            return Values(value, ceiling=np.where(known, so_far, np.inf), who=who)
        return Values(value, floor=np.where(known, so_far, -np.inf), who=who)

    def limit(self, estimates: Estimates, risk: float, side: int) -> Floats:
        mode, width = self.mode, self.lineup.width
        mine, theirs = self.sides()
        assert isinstance(mode, Contrast)
        end = side if mode.rises else 1 - side
        groups = estimates(risk if end == LOW else risk / (width - 1), "groups")
        limits = mode.directed(groups.take(mine), groups.take(theirs), end)
        table = np.where(mine == theirs, mode.of_equals, limits).reshape(-1, width, width)
        least = np.fmin.reduce(table, axis=2) if end == HIGH else table.min(axis=2)
        if end == HIGH and mode.divides:
            least = np.where(groups.low >= 0, least, np.nan)
        return np.asarray((least if mode.rises else -least) * self.scale)


COMPARERS: dict[str, type[Comparer]] = {
    "one_vs_all": AgainstEachOther,
    "one_vs_mean": AgainstEveryone,
    "one_vs_rest": AgainstTheRest,
    "one_vs_highest": AgainstTheHighest,
    "one_vs_group": AgainstANamedGroup,
}


def comparer_of(node: Comparison, lineup: Lineup) -> Comparer:
    return COMPARERS[node.kind](node, lineup)
