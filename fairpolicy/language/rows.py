"""What a policy says of single rows: conditions on them, and which of them are positive.

Columns and values keep their spelling, and match by `match_key`. Each `key` is equal for parts
that differ only in spelling and order.
"""

from __future__ import annotations

import datetime
from collections.abc import Hashable
from dataclasses import dataclass

from fairpolicy.language.names import grouping_key, match_key


@dataclass(frozen=True)
class Among:
    """`in`, or `not in`. Both are false of a blank cell."""

    column: str
    values: tuple[str, ...]
    negated: bool

    @property
    def key(self) -> Hashable:
        return "in", match_key(self.column), grouping_key(self.values), self.negated


@dataclass(frozen=True)
class Blank:
    column: str
    negated: bool

    @property
    def key(self) -> Hashable:
        return "blank", match_key(self.column), self.negated


@dataclass(frozen=True)
class Compared:
    """False of a blank cell. Against a date, a time counts as its day, in UTC if it has a zone."""

    column: str
    operator: str
    limit: float | datetime.date

    @property
    def key(self) -> Hashable:
        return self.operator, match_key(self.column), self.limit


@dataclass(frozen=True)
class Joined:
    """`operator` is `and` or `or`."""

    operator: str
    parts: tuple[RowCondition, ...]

    @property
    def key(self) -> Hashable:
        return self.operator, frozenset(part.key for part in self.parts)


RowCondition = Among | Blank | Compared | Joined


def tests_in(condition: RowCondition) -> list[Among | Blank | Compared]:
    if isinstance(condition, Joined):
        return [test for part in condition.parts for test in tests_in(part)]
    return [condition]


@dataclass(frozen=True)
class Classes:
    """`in … against …`."""

    column: str
    positive: tuple[str, ...]
    negative: tuple[str, ...]

    @property
    def key(self) -> Hashable:
        sides = grouping_key(self.positive), grouping_key(self.negative)
        return "against", match_key(self.column), sides


@dataclass(frozen=True)
class EachClass:
    """`in each of …`. The values `against` them, such as a refusal, are never positive."""

    column: str
    classes: tuple[str, ...]
    against: tuple[str, ...] = ()

    @property
    def key(self) -> Hashable:
        return (
            "each",
            match_key(self.column),
            grouping_key(self.classes),
            grouping_key(self.against),
        )


@dataclass(frozen=True)
class Cutoffs:
    """A row is positive where `column operator value` holds. The values keep their order."""

    column: str
    operator: str
    values: tuple[float, ...]

    @property
    def low_is_good(self) -> bool:
        return self.operator.startswith("<")

    @property
    def key(self) -> Hashable:
        return self.operator, match_key(self.column), frozenset(self.values)


@dataclass(frozen=True)
class Rank:
    """`in top …`, or `in bottom …`. `amount` is a share below 1, or a whole number.

    It is the top of each stratum, or of each list of rows that agree in the column `per`.
    """

    column: str
    low_is_good: bool
    amount: float
    per: str | None = None

    @property
    def is_share(self) -> bool:
        return self.amount < 1

    @property
    def key(self) -> Hashable:
        return (
            "rank",
            match_key(self.column),
            self.low_is_good,
            self.amount,
            match_key(self.per or ""),
        )


When = Classes | EachClass | Cutoffs | Rank
