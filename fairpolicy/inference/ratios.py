"""One-sided confidence limits for a ratio of two sums, such as errors over words.

Each is a quantile of the gamma distribution that has the ratio's mean and variance, after one
imagined row. The delta method alone passes wrongly up to half the time where errors are rare. No
limit allows for a kind of row that the sample has not met, such as a transcript that is invented.
"""

from typing import NamedTuple

import numpy as np

from fairpolicy._arrays import Floats
from fairpolicy.inference.means import Range


class RatioSums(NamedTuple):
    """Of a numerator y and a denominator d: Σy, Σd, Σy², Σyd, Σd², and the largest y and d."""

    top: Floats
    bottom: Floats
    top_squares: Floats
    products: Floats
    bottom_squares: Floats
    largest_top: Floats
    largest_bottom: Floats


def ratio_limits(sums: RatioSums, risk: float, growth: Floats | float = 1.0) -> Range:
    """Each limit is wrong with a chance of at most `risk`. `growth` multiplies the rows."""
    from scipy.special import gammainccinv, gammaincinv

    top, bottom, top_squares, products, bottom_squares = (each * growth for each in sums[:5])

    def shape_and_scale(
        more_top: Floats | float, more_bottom: Floats | float
    ) -> tuple[Floats, Floats]:
        ratio = (top + more_top) / (bottom + more_bottom)
        spread = np.maximum(top_squares - 2 * ratio * products + ratio**2 * bottom_squares, 0)
        variance = (spread + (more_top - ratio * more_bottom) ** 2) / (bottom + more_bottom) ** 2
        return ratio**2 / variance, variance / ratio

    with np.errstate(all="ignore"):
        shape, scale = shape_and_scale(0.0, sums.largest_bottom)
        low = np.nan_to_num(gammaincinv(shape, risk) * scale)
        shape, scale = shape_and_scale(2 * sums.largest_top, 0.0)
        # With no event in any group, nothing tells how large one may be.
        high = np.nan_to_num(gammainccinv(shape, risk) * scale, nan=np.inf, posinf=np.inf)
        point = top / bottom
    return Range(np.fmin(low, point), np.fmax(high, point))
