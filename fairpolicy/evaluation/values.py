"""An expression's values, and arithmetic on them. Undefined is NaN."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from fairpolicy.data.cells import Floats, Mask
from fairpolicy.data.population import finite
from fairpolicy.language import expressions as typed
from fairpolicy.language.expressions import OPERATORS, Expression

_ROUNDING = 1e-14


@dataclass(frozen=True)
class Values:
    """One number, or one for each kept group or each pair of them.

    Where a value is undefined, `floor` and `ceiling` are what the defined groups prove of it.
    `applies` is False for a named reference group. `who` are the groups behind a number, or the
    group that a vector is set against.
    """

    value: Floats
    floor: Floats | float = -np.inf
    ceiling: Floats | float = np.inf
    applies: Mask | None = None
    who: tuple[int, ...] = ()

    @property
    def low(self) -> Floats:
        return np.where(np.isnan(self.value), self.floor, self.value)

    @property
    def high(self) -> Floats:
        return np.where(np.isnan(self.value), self.ceiling, self.value)

    def pick(self, array: Any) -> Any:
        """Of an array with an entry a value, those that apply, as a vector."""
        return np.ravel(array) if self.applies is None else array[self.applies]


def joint_applies(parts: Sequence[Values]) -> Mask | None:
    masks = [part.applies for part in parts if part.applies is not None]
    return reduce(np.logical_and, masks) if masks else None


def operands_of(node: Expression) -> tuple[Expression, ...]:
    if isinstance(node, typed.Absolute):
        return (node.operand,)
    assert isinstance(node, typed.Arithmetic)
    return node.operands


def arithmetic(node: Expression, operands: Sequence[Floats]) -> Floats:
    if not isinstance(node, typed.Arithmetic):
        return np.asarray(np.abs(operands[0]))
    total = operands[0]
    for symbol, operand in zip(node.operators, operands[1:], strict=True):
        total = apply(total, symbol, operand)
    return total


def apply(a: Floats, symbol: str, b: Floats) -> Floats:
    with np.errstate(all="ignore"):
        result = finite(OPERATORS[symbol](a, b))
        if symbol in "+-":
            # What rounding leaves of two equal numbers is 0, or dividing by it would be defined.
            return np.where(np.abs(result) <= _ROUNDING * np.abs(a), 0.0, result)
    return result
