"""A recipe's arithmetic as an expression of the table's engine.

Engines differ on what is undefined: one gives infinity, another null, and a third raises. So each
step that can be undefined is given null in place of its operand.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

import narwhals as nw
import numpy as np

from fairpolicy.language.expressions import OPERATORS
from fairpolicy.language.recipes import Column, RowNumber

Value = nw.Expr | float  # A constant is worked out here, and is NaN if it is undefined.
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


def computed(number: RowNumber, value_of: Callable[[Column], Value]) -> Value:
    if isinstance(number, float):
        return number
    if isinstance(number, Column):
        return value_of(number)
    operands = [computed(operand, value_of) for operand in number.operands]
    constants = [operand for operand in operands if isinstance(operand, float)]
    if len(constants) == len(operands):
        try:
            return _ON_NUMBERS[number.operator](*constants)
        except (ArithmeticError, ValueError):
            return math.nan
    divides_by_zero = number.operator == "/" and isinstance(operands[1], float) and not operands[1]
    if divides_by_zero or not all(map(math.isfinite, constants)):
        return math.nan
    result: nw.Expr = _ON_COLUMNS[number.operator](*operands)
    return result
