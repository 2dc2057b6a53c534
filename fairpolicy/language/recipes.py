"""How a metric is made from single rows: a mean, a share, or a ratio of two sums."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from fairpolicy.language.names import match_key
from fairpolicy.language.rows import Among, Blank, Compared, RowCondition, tests_in

ROLES = ("y_true", "y_pred", "y_score")
FUNCTIONS = ("abs", "sqrt", "log", "exp")
_YES_OR_NO = {"0", "1", "true", "false"}


@dataclass(frozen=True)
class Column:
    """One that `is_role` is read as the policy reads that role, so a class is 1 or 0."""

    name: str
    is_role: bool = False


@dataclass(frozen=True)
class Applied:
    """`operator` is one of `+ - * /` with two operands, or a function with one."""

    operator: str
    operands: tuple[RowNumber, ...]


RowNumber = float | Column | Applied
RowTest = Among | Blank | Compared


def column_named(name: str) -> Column:
    return Column(match_key(name), True) if match_key(name) in ROLES else Column(name)


def column_of(test: RowTest) -> Column:
    """A role's class is 1 or 0, so a test for any other value reads the cell as it stands."""
    is_on_text = isinstance(test, Among) and not set(map(match_key, test.values)) <= _YES_OR_NO
    if (
        is_on_text
        or isinstance(test, Blank)
        or (isinstance(test, Among) and match_key(test.column) == "y_score")
    ):
        return Column(test.column)
    return column_named(test.column)


def columns_in(number: RowNumber) -> Iterator[Column]:
    if isinstance(number, Column):
        yield number
    elif isinstance(number, Applied):
        for operand in number.operands:
            yield from columns_in(operand)


def _key(number: RowNumber) -> Hashable:
    if isinstance(number, Applied):
        return number.operator, tuple(map(_key, number.operands))
    return (match_key(number.name), number.is_role) if isinstance(number, Column) else number


@dataclass(frozen=True)
class Recipe:
    """A mean has one of `numbers`, a ratio two, and a share its `event`. Only the rows `where`
    a condition holds are counted.
    """

    form: Literal["mean", "share", "ratio"]
    numbers: tuple[RowNumber, ...] = ()
    event: RowCondition | None = None
    where: RowCondition | None = None
    text: str = field(default="", compare=False)

    @property
    def key(self) -> str:
        """Equal for recipes that differ only in spelling."""
        conditions = [
            condition and _ordered(condition.key) for condition in (self.event, self.where)
        ]
        return repr((self.form, [_key(number) for number in self.numbers], conditions))

    @property
    def plain_column(self) -> Column | None:
        """The column of which it is nothing but the mean."""
        is_plain = self.form == "mean" and not self.where
        return self.numbers[0] if is_plain and isinstance(self.numbers[0], Column) else None

    @property
    def event_tests(self) -> list[RowTest]:
        return tests_in(self.event) if self.event else []

    @property
    def where_tests(self) -> list[RowTest]:
        return tests_in(self.where) if self.where else []

    @property
    def computed(self) -> list[Column]:
        """The columns that its numbers are computed from."""
        return [column for number in self.numbers for column in columns_in(number)]

    @property
    def columns(self) -> list[Column]:
        tested = map(column_of, [*self.event_tests, *self.where_tests])
        return list(dict.fromkeys([*self.computed, *tested]))

    @property
    def roles(self) -> tuple[str, ...]:
        return tuple(role for role in ROLES if Column(role, True) in self.columns)


def _ordered(key: object) -> object:
    """The sets in a key as sorted lists, whose text is the same in every run."""
    if isinstance(key, frozenset):
        return sorted(map(repr, map(_ordered, key)))
    return [*map(_ordered, key)] if isinstance(key, tuple) else key
