"""The rows that the grouped query returns, and the expressions that its keys are made of."""

import math
import operator
from collections.abc import Sequence
from functools import reduce
from itertools import compress
from typing import Any

import narwhals as nw
import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask
from fairpolicy.inputs.labels import class_keys
from fairpolicy.inputs.sources.source import Selection, Source
from fairpolicy.inputs.values import as_text

# A numeric column's state in a row.
BLANK, FINITE, NOT_A_NUMBER = 0, 1, 2
# The keys that are 1 where a row's count is 0, its weight is 0, or it selects more than it counts.
NOBODY, ZERO_WEIGHT, TOO_MANY_SELECTED = "nobody", "weightless", "too_many"
# The key that marks totals in a table of counts, and its value for those that are skipped.
TOTAL_MARK, SKIPPED = "total", 1
# The sums of the weights to the power of 0, 1 and 2. One that is absent equals the one before.
WEIGHTS = ("people", "weight", "w2_weight")
_CLASS = "_class"
_MOST_NESTED = 8
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Buckets:
    """A query's result. A bucket is a set of rows that agree in every key, with their sums."""

    def __init__(self, columns: dict[str, list[Any]]) -> None:
        self.columns = columns
        self._floats: dict[str, Floats] = {}
        self._classes: dict[str, np.ndarray[Any, Any]] = {}

    def __len__(self) -> int:
        return len(self.columns["rows"])

    def __contains__(self, name: str) -> bool:
        return name in self.columns

    def take(self, kept: Mask) -> "Buckets":
        if kept.all():
            return self
        flags = kept.tolist()
        return Buckets({name: list(compress(cells, flags)) for name, cells in self.columns.items()})

    def at(self, positions: Ints) -> "Buckets":
        """The buckets at those positions. For a few among many, it is quicker than `take`."""
        picked = positions.tolist()
        return Buckets(
            {name: [cells[index] for index in picked] for name, cells in self.columns.items()}
        )

    def floats(self, name: str) -> Floats:
        if name not in self._floats:
            try:
                self._floats[name] = np.array(self.columns[name], dtype=np.float64)
            except TypeError:  # pandas has a missing value of its own.
                numbers = [
                    v if isinstance(v, int | float) else math.nan for v in self.columns[name]
                ]
                self._floats[name] = np.array(numbers)
        return self._floats[name]

    def marked(self, name: str, code: int = 1) -> Mask:
        """Where a key has that code. Nowhere, if the query has no such key."""
        return self.floats(name) == code if name in self else np.zeros(len(self), dtype=bool)

    def classes(self, name: str) -> np.ndarray[Any, Any]:
        """Each bucket's `class_key`."""
        if name not in self._classes:
            self._classes[name] = class_keys(self.columns.get(name + _CLASS, self.columns[name]))
        return self._classes[name]

    def has_class(self, name: str, keys: Sequence[str | None]) -> Mask:
        """Where a column has one of these classes. Nowhere, if the query has no such key."""
        matches = np.zeros(len(self), dtype=bool)
        if name in self:
            for key in keys:
                matches |= self.classes(name) == key
        return matches

    def with_classes(self, name: str, classes: list[str]) -> "Buckets":
        """Overrides a column's classes. Its cells stay, so that an error can find their rows."""
        return Buckets(self.columns | {name + _CLASS: classes})

    @property
    def are_totals(self) -> Mask:
        """The buckets that are known to add up others, and are skipped."""
        return self.marked(TOTAL_MARK, SKIPPED)

    @property
    def rows(self) -> Floats:
        return self.floats("rows")

    @property
    def people(self) -> Floats:
        return self.weighed(0)

    def weighed(self, power: int) -> Floats:
        """The sum of each person's weight to that power."""
        return self.floats(next((name for name in WEIGHTS[power::-1] if name in self), "rows"))


def numbers_of_column(source: Source, column: str) -> Floats:
    """Each row's number, as a query reads it: NaN for a blank, and infinite for other text."""
    fetched = source.fetch(source.select(Selection(numbers={"cell": column})))
    return Buckets(fetched).floats("cell_number")


def number(alias: str) -> nw.Expr:
    return nw.col(f"{alias}_number").cast(nw.Float64)


def flag(condition: nw.Expr) -> nw.Expr:
    """1 where the condition is true, and 0 where it is false or null."""
    return condition.fill_null(False).cast(nw.Int32)


def state_of(alias: str) -> nw.Expr:
    """BLANK, FINITE or NOT_A_NUMBER, by tests that all engines answer alike.

    A plain comparison would not do, as several engines rank NaN above every number.
    """
    return first_met([(number(alias).is_finite(), FINITE), (is_text(alias), NOT_A_NUMBER)], BLANK)


def is_text(alias: str) -> nw.Expr:
    """Where a cell holds something other than a number, which a source reads as infinity."""
    return number(alias).abs() == math.inf


def first_met(cases: Sequence[tuple[nw.Expr, int]], default: int = 0) -> nw.Expr:
    """The code of the first condition that is true. Engines group these faster than sums."""
    chosen = nw.lit(default)
    for condition, code in reversed(cases):
        chosen = nw.when(condition).then(nw.lit(code)).otherwise(chosen)
    return chosen.cast(nw.Int16)


def count_met(alias: str, symbol: str, edges: Sequence[float]) -> nw.Expr:
    """With how many of the edges a row's number meets the comparison."""
    hardest_first = sorted(edges, reverse=symbol[0] == ">")
    tests = [COMPARISONS[symbol](number(alias), edge) for edge in hardest_first]
    if 1 < len(tests) <= _MOST_NESTED:
        return first_met([(test, len(tests) - missed) for missed, test in enumerate(tests)])
    return reduce(operator.add, map(flag, tests))


def is_fractional(alias: str) -> nw.Expr:
    return (number(alias) != number(alias).round(0)) & number(alias).is_finite()


def compared(alias: str, symbol: str, edge: float | nw.Expr) -> nw.Expr:
    """Not true of a blank. The second test is for engines that rank NaN above every number."""
    holds: nw.Expr = COMPARISONS[symbol](number(alias), edge)
    return holds if symbol[0] == "<" else holds & number(alias).is_finite()


def among(key: nw.Expr, values: Sequence[Any]) -> nw.Expr:
    """Where a key has one of the values that came back for it."""
    present = list({value for value in values if isinstance(value, str) or as_text(value)})
    where = key.is_in(present).fill_null(False) if present else key.is_null() & ~key.is_null()
    if any(not isinstance(value, str) and not as_text(value) for value in values):
        text = key.cast(nw.String)  # The text of NaN is null in some engines.
        where |= (
            key.is_null() | text.is_null() | (text.str.to_lowercase() == "nan").fill_null(False)
        )
    return where
