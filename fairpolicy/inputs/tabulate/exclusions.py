"""The rows that `exclude` removes.

Each test adds one key to the query. Its truth is then found from that key's few values, so that
text matches as group values do, and no text of the policy's enters a query.
"""

from collections.abc import Mapping, Sequence
from functools import reduce
from operator import and_, or_
from typing import Any

import narwhals as nw
import numpy as np

from fairpolicy._arrays import Mask
from fairpolicy.errors import printable
from fairpolicy.inputs.buckets import (
    COMPARISONS,
    NOT_A_NUMBER,
    Buckets,
    among,
    compared,
    first_met,
    is_text,
)
from fairpolicy.inputs.sources.source import Selection, Source
from fairpolicy.inputs.tabulate.dates import Dates, day_of
from fairpolicy.inputs.values import BadValues, as_text, factorize
from fairpolicy.language.model import Exclusion
from fairpolicy.language.names import grouping_key, match_key
from fairpolicy.language.rows import Among, Blank, Compared, Joined, RowCondition, tests_in
from fairpolicy.syntax.parser import name_literal

_Test = Among | Blank | Compared


def select_tested(statements: Sequence[Exclusion], columns: Mapping[str, str]) -> Selection:
    """The columns that the tests read. `columns` has the data's name for each."""
    selection = Selection()
    for test, alias in _aliases(statements).items():
        if isinstance(test, Among):
            selection.values[alias] = columns[test.column]
        elif _compares_numbers(test):
            selection.numbers[alias] = columns[test.column]
        else:
            selection.raw[alias] = columns[test.column]
    return selection


def date_aliases(statements: Sequence[Exclusion]) -> list[str]:
    """The aliases of the columns that are compared with a date."""
    return [
        alias
        for test, alias in _aliases(statements).items()
        if isinstance(test, Compared) and not _compares_numbers(test)
    ]


class Exclusions:
    """The statements, bound to a frame of that `schema`, which has the `select_tested` columns."""

    def __init__(
        self,
        statements: Sequence[Exclusion],
        source: Source,
        selection: Selection,
        schema: nw.Schema,
        date_format: str | None,
    ) -> None:
        self._statements = statements
        self._date_format = date_format
        self._aliases = _aliases(statements)
        self.dates: dict[str, Dates] = {}  # by alias
        self.keys: dict[str, nw.Expr] = {}
        for test, alias in self._aliases.items():
            if isinstance(test, Among):
                key = nw.col(alias)
            elif isinstance(test, Blank):
                key = blank_or_not(alias, schema[alias])
            elif isinstance(test.limit, float | int):
                limit = source.as_stored(selection.column(alias), test.limit)
                holds = compared(alias, test.operator, limit)
                key = first_met([(is_text(alias), NOT_A_NUMBER), (holds, 1)])
            else:
                self.dates[alias] = Dates(alias, schema[alias], date_format)
                key = self.dates[alias].by_side(test.limit)
            self.keys[f"{alias}_key"] = key

    def matches(self, buckets: Buckets) -> list[Mask]:
        """The buckets that each statement removes. A test is false of an unreadable cell."""
        truths = {test: self._truths(test, buckets)[0] for test in self._aliases}
        return [joined(statement.condition, truths) for statement in self._statements]

    def removed(self, buckets: Buckets) -> Mask:
        return reduce(or_, self.matches(buckets), np.zeros(len(buckets), bool))

    def removed_freely(self, buckets: Buckets) -> Mask:
        """The buckets that are removed, and only by statements whose cap is 100%."""
        removed = self.removed(buckets)
        for statement, matches in zip(self._statements, self.matches(buckets), strict=True):
            if statement.share < 1:
                removed = removed & ~matches
        return removed

    def kept(self, buckets: Buckets, statements: Sequence[Exclusion] | None = None) -> nw.Expr:
        """In the engine's terms, the rows that none of the statements removes, by default all."""
        truths = {}
        for test in self._aliases:
            values = np.array(self._key_values(test, buckets), dtype=object)
            truths[test] = among(self._key(test), values[self._truths(test, buckets)[0]].tolist())
        if statements is None:
            statements = self._statements
        spared = (~joined(statement.condition, truths) for statement in statements)
        return reduce(and_, spared, nw.lit(True))

    def needs_count(self, buckets: Buckets) -> nw.Expr:
        """In the engine's terms, the rows that are not `removed_freely`."""
        capped = [statement for statement in self._statements if statement.share < 1]
        return self.kept(buckets) | ~self.kept(buckets, capped)

    def fault(self, buckets: Buckets) -> tuple[str, nw.Expr, BadValues] | None:
        """A cell that cannot be compared, in a row that no other statement removes.

        It is given as its column's alias, the rows that have it, and what is wrong with it.
        """
        matches = self.matches(buckets)
        for index, statement in enumerate(self._statements):
            others = [*self._statements[:index], *self._statements[index + 1 :]]
            is_removed_by_others = sum(matches) > matches[index]
            for test in tests_in(statement.condition):
                is_faulty = self._truths(test, buckets)[1] & ~is_removed_by_others
                if not is_faulty.any():
                    continue
                value = self._key_values(test, buckets)[is_faulty.argmax()]
                try:
                    self._truth(test, value)
                except BadValues as bad:
                    where = among(self._key(test), [value]) & self.kept(buckets, others)
                    return self._aliases[test], where, bad
        return None

    def _key(self, test: _Test) -> nw.Expr:
        return self.keys[f"{self._aliases[test]}_key"]

    def _key_values(self, test: _Test, buckets: Buckets) -> list[Any]:
        return buckets.columns[f"{self._aliases[test]}_key"]

    def _truths(self, test: _Test, buckets: Buckets) -> tuple[Mask, Mask]:
        """Where the test is true, and where it cannot read the cell."""
        distinct, index = factorize(self._key_values(test, buckets))
        truths, faults = np.zeros((2, len(distinct)), dtype=bool)
        for position, value in enumerate(distinct):
            try:
                truths[position] = self._truth(test, value)
            except BadValues:
                faults[position] = True
        return truths[index], faults[index]

    def _truth(self, test: _Test, value: Any) -> bool:
        """Whether the test is true of the rows whose key has that value."""
        if isinstance(test, Among):
            text = match_key(as_text(value))
            return bool(text) and (text in grouping_key(test.values)) != test.negated
        if isinstance(test, Blank):
            return bool(as_text(value)) == test.negated
        if dates := self.dates.get(self._aliases[test]):
            day = day_of(dates.value(value), self._date_format)
            return day is not None and bool(COMPARISONS[test.operator](day, test.limit))
        if value == NOT_A_NUMBER:
            column = printable(name_literal(test.column))
            hint = (
                f'correct it; or keep such rows with `merge {column} in "NA" into unknown`, or '
                f'remove them with an `exclude` of their own, as in {column} in "NA"'
            )
            raise BadValues([], "no number, so it cannot be compared with one", hint)
        return bool(value)


def _aliases(statements: Sequence[Exclusion]) -> dict[_Test, str]:
    tests = (test for statement in statements for test in tests_in(statement.condition))
    return {test: f"test{index}" for index, test in enumerate(dict.fromkeys(tests))}


def _compares_numbers(test: _Test) -> bool:
    return isinstance(test, Compared) and isinstance(test.limit, float | int)


def blank_or_not(alias: str, kind: nw.dtypes.DType) -> nw.Expr:
    """Empty for a blank, and else any text."""
    column = nw.col(alias)
    if isinstance(kind, nw.Object):
        return column
    is_blank = column.is_null()
    if isinstance(kind, nw.String):
        is_blank |= (
            column.str.replace_all("[ \t\r\n\u00a0\u202f\u2009\u3000]", "").fill_null("") == ""
        )
    elif kind.is_float():
        is_blank |= column.is_nan().fill_null(False)
    return nw.when(is_blank).then(nw.lit("")).otherwise(nw.lit("given"))


def joined(condition: RowCondition, truths: Mapping[_Test, Any]) -> Any:
    if not isinstance(condition, Joined):
        return truths[condition]
    parts = (joined(part, truths) for part in condition.parts)
    return reduce(and_ if condition.operator == "and" else or_, parts)
