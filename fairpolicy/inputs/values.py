"""Raw cell values, whichever library they come from, as text."""

from collections.abc import Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from fairpolicy._arrays import Ints

TOTALS = {"total", "totals", "grand total", "subtotal", "sub-total", "sub total"}


def as_text(value: Any) -> str:
    """Empty for a missing value. The number 1.0 is "1"."""
    if isinstance(value, str):
        return value.strip()
    if value is None or type(value).__name__ in {"NAType", "NaTType"} or value != value:
        return ""
    if isinstance(value, bool | np.bool_):
        return str(value).lower()
    if isinstance(value, float | np.floating | Decimal) and float(value).is_integer():
        return str(int(value))
    return (
        value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)
    ).strip()


def factorize(values: Sequence[Any]) -> tuple[list[Any], Ints]:
    """The distinct values, and each value's index among them."""
    positions = {value: at for at, value in enumerate(dict.fromkeys(values))}
    return list(positions), np.fromiter(map(positions.__getitem__, values), np.intp, len(values))


class BadValues(Exception):
    """Raw values that cannot be used. Whoever knows their place makes the DataError."""

    def __init__(self, values: Sequence[Any], problem: str, hint: str) -> None:
        super().__init__(problem)
        self.values, self.problem, self.hint = values, problem, hint
