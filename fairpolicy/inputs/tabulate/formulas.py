"""A recipe's arithmetic as an expression of the table's engine.

Engines differ on what is undefined: one gives infinity, another null, and a third raises. So each
step that can be undefined is given null in place of its operand.
"""

import math
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np

from fairpolicy.inputs.sources.source import Frame
from fairpolicy.language.expressions import OPERATORS
from fairpolicy.language.recipes import Column, RowNumber, columns_in

Value = nw.Expr | float  # A constant is worked out here, and is NaN if it is undefined.
Case = Mapping[str, float]  # 1 or 0 for each role that is read as a class
_LEAST_CHANCE = float(np.finfo(float).eps)  # as in scikit-learn's log loss
_LARGEST_EXPONENT = 700.0

_ON_NUMBERS: Mapping[str, Callable[..., float]] = {
    **OPERATORS,
    "abs": abs,
    "sqrt": math.sqrt,
    "log": math.log,
    "exp": math.exp,
    "square": lambda x: x * x,
    "surprise": lambda x: -math.log(max(x, _LEAST_CHANCE)),
}
_ON_COLUMNS: Mapping[str, Callable[..., Any]] = {
    **OPERATORS,
    "/": lambda a, b: a / (nw.when(b != 0).then(b) if isinstance(b, nw.Expr) else b),
    "abs": lambda x: x.abs(),
    "sqrt": lambda x: nw.when(x >= 0).then(x).sqrt(),
    "log": lambda x: nw.when(x > 0).then(x).log(),
    "exp": lambda x: nw.when(x < _LARGEST_EXPONENT).then(x.clip(-_LARGEST_EXPONENT)).exp(),
    "square": lambda x: x * x,
    "surprise": lambda x: x.clip(_LEAST_CHANCE).log() * -1,
}


def applied(operator: str, operands: Sequence[Value]) -> Value:
    constants = [operand for operand in operands if isinstance(operand, float)]
    if len(constants) == len(operands):
        try:
            return _ON_NUMBERS[operator](*constants)
        except (ArithmeticError, ValueError):
            return math.nan
    divides_by_zero = operator == "/" and isinstance(operands[1], float) and not operands[1]
    if divides_by_zero or not all(map(math.isfinite, constants)):
        return math.nan
    result: nw.Expr = _ON_COLUMNS[operator](*operands)
    return result


class Steps:
    """Each step of some formulas as a column of its own, in each case of the classes.

    A guard repeats its operand, so a formula that was written as one expression would grow
    exponentially with its depth.
    """

    def __init__(self) -> None:
        self._kept: dict[Hashable, tuple[Value, int]] = {}
        self._by_depth: dict[int, dict[str, nw.Expr]] = {}

    def value(
        self, number: RowNumber, case: Case, read: Callable[[Column], Value], keep: bool = False
    ) -> Value:
        """With `keep`, its steps are among those that `added_to` computes from now on."""
        return self._at_depth(number, case, read, keep)[0]

    def added_to(self, frame: Frame) -> Frame:
        for depth in sorted(self._by_depth):
            frame = frame.with_columns(**self._by_depth[depth])
        return frame

    def _at_depth(
        self, number: RowNumber, case: Case, read: Callable[[Column], Value], keep: bool
    ) -> tuple[Value, int]:
        if isinstance(number, float):
            return number, 0
        if isinstance(number, Column):
            return case[number.name] if number.is_role and number.name in case else read(number), 0
        key = number, tuple(case.get(each.name) for each in columns_in(number) if each.is_role)
        if key in self._kept:
            return self._kept[key]
        parts = [self._at_depth(operand, case, read, keep) for operand in number.operands]
        value = applied(number.operator, [value for value, _ in parts])
        depth = 1 + max(depth for _, depth in parts)
        if keep and isinstance(value, nw.Expr):
            name = f"own_step{len(self._kept)}"
            self._by_depth.setdefault(depth, {})[name] = value
            value = nw.col(name)
            self._kept[key] = value, depth
        return value, depth
