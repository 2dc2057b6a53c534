"""Limits for what is computed from two estimates. NaN means "no limit"."""

from typing import NamedTuple

import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask
from fairpolicy.inference.matched import Matched
from fairpolicy.inference.means import HIGH, Range


class Estimate(NamedTuple):
    """A value with its confidence limits.

    In a stratum where estimates are `tied`, their errors may go together in any way. Their
    distances to their limits then add in full, unless `matched` sets show how they go together.
    """

    point: Floats
    low: Floats
    high: Floats
    tied: Mask | bool = False
    matched: Matched | None = None

    def take(self, columns: Ints) -> "Estimate":
        point, low, high = (part.take(columns, axis=1) for part in self[:3])
        return Estimate(point, low, high, self.tied, self.matched and self.matched.take(columns))


def difference(a: Estimate, b: Estimate, side: int) -> Floats:
    """The limit of a - b on one side, by the MOVER method."""
    if a.matched and b.matched:
        return a.matched.minus(b.matched, side)
    if side == HIGH:
        independent = a.point - b.point + np.hypot(a.high - a.point, b.point - b.low)
        return np.where(a.tied, a.high - b.low, independent)
    independent = a.point - b.point - np.hypot(a.point - a.low, b.high - b.point)
    return np.where(a.tied, a.low - b.high, independent)


def ratio(a: Estimate, b: Estimate, side: int) -> Floats:
    """The limit of a / b on one side. The low one is the r at which that of a - r b is 0."""
    if side == HIGH:
        return 1 / ratio(b, a, 1 - side)
    if a.matched and b.matched:
        return np.where((a.low >= 0) & (b.low >= 0), a.matched.over(b.matched), np.nan)
    # That r is the smaller root of a quadratic, and `constant` is its constant term.
    product = a.point * b.point
    constant = a.low * (2 * a.point - a.low)
    least = constant / (product + np.sqrt(product**2 - constant * b.high * (2 * b.point - b.high)))
    least = np.where(a.tied, a.low / b.high, least)
    return np.where((a.low >= 0) & (b.low >= 0), np.where(constant > 0, least, 0.0), np.nan)


def absolute(signed: Range, side: int) -> Floats:
    """The limit of an absolute value, from the limits of the value with its sign.

    Either end can mislead the low limit, so that one needs `signed` at half its risk.
    """
    if side == HIGH:
        return np.maximum(-signed.low, signed.high)
    return np.maximum(np.maximum(signed.low, -signed.high), 0)


def interval_arithmetic(a: Range, symbol: str, b: Range) -> Range:
    if symbol == "+":
        return Range(a.low + b.low, a.high + b.high)
    if symbol == "-":
        return Range(a.low - b.high, a.high - b.low)
    if symbol == "/":
        one_sign = (b.low >= 0) | (b.high < 0)
        b = Range(*(np.where(one_sign, 1 / (end + 0.0), np.nan) for end in b))
    corners = np.broadcast_arrays(*(x * y for x in a for y in b))
    return Range(np.min(corners, axis=0), np.max(corners, axis=0))


def outermost(estimate: Estimate) -> Ints:
    """Picks a few of one row of estimates, among which lies the pair with each extreme limit.

    The limits of a difference or a ratio move with each estimate's point and with its limits. So an
    estimate that two others outdo in both can be replaced by one of them, whatever its partner.
    """
    point, low, high = (part[0] for part in estimate[:3])
    chosen = [np.flatnonzero(np.isnan(point))[:2]]
    for sign, limit in ((1, low), (1, high), (-1, low), (-1, high)):
        order = np.lexsort([-sign * limit, -sign * point])
        order = order[~np.isnan(point[order])]
        for _ in range(2):
            best = np.maximum.accumulate(sign * limit[order])
            leads = np.append(True, best[1:] > best[:-1])[: len(order)]
            chosen.append(order[leads])
            order = order[~leads]
    return np.unique(np.concatenate(chosen))
