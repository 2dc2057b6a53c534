"""The rows that the grouped query returns, and the expressions that its keys are made of."""

import math
import operator
from collections.abc import Sequence
from itertools import compress
from typing import Any

import narwhals as nw
import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask
from fairpolicy.inputs.tabulate.labels import class_keys
from fairpolicy.inputs.values import as_text

# A numeric column's state in a row.
BLANK, FINITE, NOT_A_NUMBER = 0, 1, 2
NOBODY = "nobody"  # the key of the rows whose count is 0
_CLASS = "_class"
WEIGHTS = ("people", "weight", "w2_weight")  # by power; each stands in for a missing next
COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


class Buckets:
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
        return Buckets({name: list(compress(own, flags)) for name, own in self.columns.items()})

    def at(self, positions: Ints) -> "Buckets":
        """Quicker than `take` for a few among many."""
        picked = positions.tolist()
        return Buckets({name: [own[at] for at in picked] for name, own in self.columns.items()})

    def floats(self, name: str) -> Floats:
        if name not in self._floats:
            try:
                self._floats[name] = np.array(self.columns[name], dtype=np.float64)
            except TypeError:  # pandas' own missing value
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

    def with_classes(self, name: str, classes: list[str]) -> "Buckets":
        """The cells stay as they are, so that an error can still find their rows."""
        return Buckets(self.columns | {name + _CLASS: classes})

    @property
    def rows(self) -> Floats:
        return self.floats("rows")

    @property
    def people(self) -> Floats:
        return self.weighed(0)

    def weighed(self, power: int) -> Floats:
        """The sum of each person's weight to that power."""
        return self.floats(next((name for name in WEIGHTS[power::-1] if name in self), "rows"))


def number(alias: str) -> nw.Expr:
    return nw.col(f"{alias}_number").cast(nw.Float64)


def flag(condition: nw.Expr) -> nw.Expr:
    return condition.fill_null(False).cast(nw.Int32)


def state_of(alias: str) -> nw.Expr:
    """Built from tests that all engines answer alike: several rank NaN above every number."""
    return first_met([(number(alias).is_finite(), FINITE), (is_text(alias), NOT_A_NUMBER)], BLANK)


def is_text(alias: str) -> nw.Expr:
    """What is no number is read as infinity."""
    return number(alias).abs() == math.inf


def first_met(cases: Sequence[tuple[nw.Expr, int]], default: int = 0) -> nw.Expr:
    """The code of the first condition that is true. Engines group these faster than sums."""
    chosen = nw.lit(default)
    for condition, code in reversed(cases):
        chosen = nw.when(condition).then(nw.lit(code)).otherwise(chosen)
    return chosen.cast(nw.Int16)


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
        text = key.cast(nw.String)  # of NaN, it is null in some engines
        where |= (
            key.is_null() | text.is_null() | (text.str.to_lowercase() == "nan").fill_null(False)
        )
    return where
