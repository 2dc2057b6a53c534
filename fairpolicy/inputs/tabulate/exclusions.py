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
from fairpolicy.inputs.sources.source import Selection, Source
from fairpolicy.inputs.tabulate.buckets import (
    COMPARISONS,
    NOT_A_NUMBER,
    Buckets,
    among,
    compared,
    first_met,
    is_text,
)
from fairpolicy.inputs.tabulate.dates import Dates, day_of
from fairpolicy.inputs.values import BadValues, as_text, factorize
from fairpolicy.language.model import Exclusion
from fairpolicy.language.names import grouping_key, match_key
from fairpolicy.language.rows import Among, Blank, Compared, Joined, RowCondition, tests_in
from fairpolicy.syntax.parser import name_literal

_Test = Among | Blank | Compared


class Exclusions:
    """`columns` has the data's name for each column that a condition reads."""

    def __init__(
        self, stated: Sequence[Exclusion], columns: Mapping[str, str], date_format: str | None
    ) -> None:
        self._stated, self._form = stated, date_format
        tests = dict.fromkeys(test for own in stated for test in tests_in(own.condition))
        self._aliases = {test: f"test{at}" for at, test in enumerate(tests)}
        self.selection = Selection()
        for test, alias in self._aliases.items():
            kind = self.selection.values if isinstance(test, Among) else self.selection.raw
            (self.selection.numbers if _is_numeric(test) else kind)[alias] = columns[test.column]
        self._dates: dict[_Test, Dates] = {}
        self._keys: dict[_Test, nw.Expr] = {}

    def keys(self, source: Source, schema: nw.Schema) -> dict[str, nw.Expr]:
        for test, alias in self._aliases.items():
            if isinstance(test, Among):
                key = nw.col(alias)
            elif isinstance(test, Blank):
                key = _blank_or_not(alias, schema[alias])
            elif isinstance(test.limit, float | int):
                limit = source.as_stored(self.selection.column(alias), test.limit)
                holds = compared(alias, test.operator, limit)
                key = first_met([(is_text(alias), NOT_A_NUMBER), (holds, 1)])
            else:
                self._dates[test] = Dates(alias, schema[alias], self._form)
                key = self._dates[test].by_side(test.limit)
            self._keys[test] = key
        return {f"{self._aliases[test]}_key": key for test, key in self._keys.items()}

    @property
    def date_aliases(self) -> list[str]:
        tests = (test for test in self._aliases if isinstance(test, Compared))
        return [self._aliases[test] for test in tests if not _is_numeric(test)]

    @property
    def dates(self) -> dict[str, Dates]:
        """The columns that are compared with a date, by alias."""
        return {self._aliases[test]: dates for test, dates in self._dates.items()}

    def matches(self, buckets: Buckets) -> list[Mask]:
        """For each statement. A test is false of a cell that it cannot read."""
        truths = {test: self._truths(test, buckets)[0] for test in self._aliases}
        return [_joined(own.condition, truths) for own in self._stated]

    def removed(self, buckets: Buckets) -> Mask:
        return reduce(or_, self.matches(buckets), np.zeros(len(buckets), bool))

    def removed_freely(self, buckets: Buckets) -> Mask:
        """The rows that are removed, and only by statements whose cap is 100%."""
        removed = self.removed(buckets)
        for exclusion, matches in zip(self._stated, self.matches(buckets), strict=True):
            if exclusion.share < 1:
                removed = removed & ~matches
        return removed

    def needs_count(self, buckets: Buckets) -> nw.Expr:
        """In the engine's terms, the rows that are not `removed_freely`."""
        capped = [at for at, exclusion in enumerate(self._stated) if exclusion.share < 1]
        return self.kept(buckets) | ~self.kept(buckets, capped)

    def fault(self, buckets: Buckets) -> tuple[str, nw.Expr, BadValues] | None:
        """A cell that cannot be compared, in a row that no other statement removes."""
        matches = self.matches(buckets)
        for at, own in enumerate(self._stated):
            others = [other for other in range(len(matches)) if other != at]
            removed = sum(matches) > matches[at]
            for test in tests_in(own.condition):
                for bucket in np.flatnonzero(self._truths(test, buckets)[1] & ~removed)[:1]:
                    key = self._key_values(test, buckets)[bucket]
                    where = among(self._keys[test], [key]) & self.kept(buckets, others)
                    try:
                        self._truth(test, key)
                    except BadValues as bad:
                        return self._aliases[test], where, bad
        return None

    def kept(self, buckets: Buckets, statements: Sequence[int] | None = None) -> nw.Expr:
        """In the engine's terms, for finding a row's place: the rows that those do not remove."""
        truths = {}
        for test, key in self._keys.items():
            values = np.array(self._key_values(test, buckets), dtype=object)
            truths[test] = among(key, values[self._truths(test, buckets)[0]].tolist())
        chosen = self._stated if statements is None else [self._stated[at] for at in statements]
        return reduce(and_, (~_joined(own.condition, truths) for own in chosen), nw.lit(True))

    def _key_values(self, test: _Test, buckets: Buckets) -> list[Any]:
        return buckets.columns[f"{self._aliases[test]}_key"]

    def _truths(self, test: _Test, buckets: Buckets) -> tuple[Mask, Mask]:
        """Where the test is true, and where it cannot read the cell."""
        distinct, index = factorize(self._key_values(test, buckets))
        truths, faults = np.zeros((2, len(distinct)), dtype=bool)
        for at, key in enumerate(distinct):
            try:
                truths[at] = self._truth(test, key)
            except BadValues:
                faults[at] = True
        return truths[index], faults[index]

    def _truth(self, test: _Test, key: Any) -> bool:
        if isinstance(test, Among):
            own = match_key(as_text(key))
            return bool(own) and (own in grouping_key(test.values)) != test.negated
        if isinstance(test, Blank):
            return bool(as_text(key)) == test.negated
        if test not in self._dates:
            if key == NOT_A_NUMBER:
                column = printable(name_literal(test.column))
                hint = (
                    f'correct it; or keep such rows with `merge {column} in "NA" into unknown`, or '
                    f'remove them with an `exclude` of their own, as in {column} in "NA"'
                )
                raise BadValues([], "no number, so it cannot be compared with one", hint)
            return bool(key)
        day = day_of(self._dates[test].value(key), self._form)
        return day is not None and bool(COMPARISONS[test.operator](day, test.limit))


def _is_numeric(test: _Test) -> bool:
    return isinstance(test, Compared) and isinstance(test.limit, float | int)


def _blank_or_not(alias: str, kind: nw.dtypes.DType) -> nw.Expr:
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


def _joined(condition: RowCondition, truths: Mapping[_Test, Any]) -> Any:
    if not isinstance(condition, Joined):
        return truths[condition]
    parts = (_joined(part, truths) for part in condition.parts)
    return reduce(and_ if condition.operator == "and" else or_, parts)
