"""Estimates that are a weighted sum of rows, where a weight may be negative.

No Beta distribution fits those. Their limits are normal ones, with the same imagined row at the far
end, and a step further out for the skew of rare events. With no events in n rows that gives 3.2 / n
at a risk of 5%, where the exact limit is 3 / n.
"""

import numpy as np

from fairpolicy._arrays import Floats
from fairpolicy.inference.means import Moments, Range, Support

_SINGULAR = 1e-10


def reach(variance: Floats, step: Floats, risk: float) -> Floats:
    """How far a limit lies from its estimate, which one more row could move by `step`."""
    errors, skew = _quantiles(risk)
    return np.asarray((1 + skew) * step + errors * np.sqrt(variance + step**2))


def signed_limits(
    moments: Moments, risk: float, support: Support, growth: Floats | float = 1.0
) -> Range:
    """The means θ for which Σ w (x - θ) is within chance of 0, by its sandwich variance."""
    errors, skew = _quantiles(risk)
    weight, total, w2_weight, w2_total, squares = (moment * growth for moment in moments)
    row = w2_weight / weight  # the weight of the imagined row
    limits = []
    for sign, end in zip((-1, 1), support, strict=True):
        new_weight = weight + row
        new_total = total + row * end
        # The limit is a root of a θ² - 2 b θ + c.
        a = new_weight**2 - errors**2 * (w2_weight + row**2)
        b = new_weight * new_total - errors**2 * (w2_total + row**2 * end)
        c = new_total**2 - errors**2 * (squares + row**2 * end**2)
        root = (b + sign * np.sqrt(np.maximum(b * b - a * c, 0))) / a
        limit = root + sign * skew * np.abs(end - root) * row / weight
        limits.append(np.clip(np.where((a > 0) & (weight > 0), limit, end), *support))
    return Range(*limits)


def unmixing(products: Floats) -> Floats:
    """From matrices Σ w p p', those that turn a row's chances p into its weight in each group.

    A group's weights sum to its Σ w p. They are NaN where the matrix is singular.
    """
    identity = np.eye(products.shape[-1])
    with np.errstate(all="ignore"):
        scale = np.sqrt(np.diagonal(products, axis1=1, axis2=2))
        scales = scale[:, :, None] * scale[:, None, :]
        scaled = np.nan_to_num(products / scales, posinf=0, neginf=0)
        is_regular = (np.linalg.eigvalsh(scaled)[:, 0] > _SINGULAR)[:, None, None]
        inverse = np.linalg.inv(np.where(is_regular, scaled, identity)) / scales
        return np.where(is_regular, inverse * products.sum(axis=2, keepdims=True), np.nan)


def _quantiles(risk: float) -> tuple[float, float]:
    """The normal quantile for the risk, and what skew adds to it for a count of rare events."""
    from scipy.special import ndtri

    errors = -float(ndtri(risk))
    return errors, max(errors**2 - 1, 0) / 3
