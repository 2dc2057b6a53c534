"""One-sided confidence limits for a mean.

All rest on one device: add one imagined row at the far end of the range, then take a
quantile of the Beta distribution that has the resulting mean and variance. For an unweighted
proportion this is exactly the Clopper-Pearson limit.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fairpolicy._arrays import Floats, Mask

LOW, HIGH = 0, 1  # the sides of a Range
EDGE_ERRORS = 2.5  # the least that an estimated cut-off is moved, to see what a metric does
_FEW = 200  # among fewer distributions, it does not pay to look for equal ones
Support = tuple[Floats | float, Floats | float]


class Range(NamedTuple):
    low: Floats
    high: Floats


class Moments(NamedTuple):
    """Sums of w, w x, w², w² x and w² x² over some rows."""

    weight: Floats
    total: Floats
    w2_weight: Floats
    w2_total: Floats
    squares: Floats


def mean_limits(
    moments: Moments,
    risk: float,
    support: Support = (0.0, 1.0),
    largest_weight: Floats | float = 1.0,
    growth: Floats | float = 1.0,
) -> Range:
    """Each limit is wrong with a chance of at most `risk`. `growth` multiplies the rows."""
    least = support[0]
    width = support[1] - least
    with np.errstate(all="ignore"):
        # Scale the sums so that the largest weight is 1 and the values lie between 0 and 1.
        once = growth / largest_weight
        twice = once / largest_weight
        weight, w2_weight = moments.weight * once, moments.w2_weight * twice
        total = (moments.total * once - least * weight) / width
        w2_total = (moments.w2_total * twice - least * w2_weight) / width
        squares = (moments.squares * twice - least**2 * w2_weight) / width**2
        squares = squares - 2 * least * w2_total / width
        # The imagined row is 0 for the low limit and 1 for the high one, along a new first axis.
        end = np.reshape([0.0, 1.0], (2, *[1] * np.ndim(squares)))
        mean = np.clip((total + end) / (weight + 1), 0, 1)
        spread = squares - 2 * mean * w2_total + mean**2 * w2_weight + (end - mean) ** 2
        variance = np.maximum(spread, 0) / ((weight + 1) ** 2 + w2_weight + 1)
        rows = np.maximum(mean * (1 - mean) / variance - 1, 1e-9)
        # Both ends are found as lower tails, which stay accurate for a tiny risk.
        near = np.abs(end - mean)
        tail = _quantile(near * rows, (1 - near) * rows, risk)
        limits = np.abs(end - np.where((near > 1e-15) & ~np.isnan(tail), tail, 0))
        point = total / weight
    low, high = np.fmin(limits[0], point), np.fmax(limits[1], point)
    return Range(least + width * low, least + width * high)


def _quantile(a: Floats, b: Floats, risk: float) -> Floats:
    """Quantiles of Beta distributions. They are slow, so equal ones are computed only once."""
    from scipy.special import betaincinv

    if a.size < _FEW:
        return np.asarray(betaincinv(a, b, risk))
    distinct, places = np.unique((a + 1j * b).ravel(), return_inverse=True)
    return np.asarray(betaincinv(distinct.real, distinct.imag, risk)[places].reshape(a.shape))


def widened(limits: Range, moves: Iterable[Floats], risk: float) -> Range:
    """The limits, widened by what the error of an estimated cut-off could add.

    `moves` says how the value changes when the cut-off is moved by EDGE_ERRORS. The two errors may
    go together, so they add in full. A move is never scaled down: among tied scores it is one jump,
    and a smaller error can make all of it.
    """
    from scipy.special import ndtri

    scaled = np.array(list(moves)) * max(-ndtri(risk) / EDGE_ERRORS, 1)
    reach = np.where(np.isnan(scaled), np.inf, np.abs(scaled)).max(axis=0)
    return Range(limits.low - reach, limits.high + reach)


def combined(point: Floats, parts: Iterable[tuple[Floats, Range]], scale: float = 1.0) -> Range:
    """Limits of a sum of independent parts, from each part's own (the MOVER method)."""
    below, above = np.zeros_like(point), np.zeros_like(point)
    for center, (low, high) in parts:
        below, above = np.hypot(below, center - low), np.hypot(above, high - center)
    return Range(point - scale * below, point + scale * above)


def only_where(is_enough: Mask, limits: Range) -> Range:
    return Range(np.where(is_enough, limits.low, -np.inf), np.where(is_enough, limits.high, np.inf))
