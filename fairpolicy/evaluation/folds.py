"""The aggregations: many defined values to one number."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from fairpolicy.data.cells import Floats
from fairpolicy.errors import DataError
from fairpolicy.language.expressions import TOLERANCE, Aggregation


def fold(node: Aggregation, values: Floats, weights: Floats | float) -> float:
    with np.errstate(all="ignore"):
        if node.kind == "share_above":
            return float(np.mean((values > node.parameters[0] + TOLERANCE) * weights))
        if node.kind == "share_below":
            return float(np.mean((values < node.parameters[0] - TOLERANCE) * weights))
        return float(_FOLDS[node.kind](values * weights, *node.parameters))


def check_count(node: Aggregation, count: int, place: str) -> None:
    if node.kind == "owa" and count != len(node.parameters):
        raise DataError(
            f"`{node.text}` has {len(node.parameters):,} weights for {count:,} values {place}",
            "give one weight for each value, or use top_mean, which fits any count",
        )


def _lq(values: Floats, power: float) -> float:
    magnitudes = np.abs(values)
    largest = magnitudes.max()
    if not 0 < largest < np.inf:
        return float(largest)
    # Scaled, so that a high power neither overflows nor rounds to 0.
    return float(largest * ((magnitudes / largest) ** power).sum() ** (1 / np.float64(power)))


def _owa(values: Floats, *weights: float) -> float:
    scaled = np.array(weights) / max(weights)
    return float((np.sort(values) * scaled)[scaled > 0].sum() / scaled.sum())


def _top_mean(values: Floats, fraction: float) -> float:
    count = fraction * len(values)
    largest = np.sort(values)[::-1][: int(np.ceil(count))]
    return float((largest * (np.minimum(count - np.arange(len(largest)), 1) / count)).sum())


_FOLDS: dict[str, Callable[..., float]] = {
    "max": np.max,
    "min": np.min,
    "mean": np.mean,
    "lq": _lq,
    "owa": _owa,
    "top_mean": _top_mean,
}
