"""Numbers that leave their arrays. In an array undefined is NaN, and outside it is None."""

import math
from typing import Any

import numpy as np

from fairpolicy._arrays import Floats


def defined(value: Any) -> float | None:
    """A plain float, or None unless it is finite. Adding 0.0 turns -0.0 into 0.0."""
    number = float(value)
    return number + 0.0 if math.isfinite(number) else None


def listed(values: Floats) -> list[Any]:
    """The array as a list, with each value as `defined` gives it."""
    is_finite = np.isfinite(values)
    if is_finite.all():
        return list((values + 0.0).tolist())
    return list(np.where(is_finite, values + 0.0, np.array(None)).tolist())
