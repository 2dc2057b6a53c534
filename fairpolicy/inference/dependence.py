"""How much a person's group tells about an event: mutual information and HSIC, with limits."""

import numpy as np

from fairpolicy._arrays import Floats, row_sums
from fairpolicy.inference.means import Range


def dependence(events: Floats, among: Floats, hsic: bool) -> Floats:
    """HSIC, or else mutual information, from each group's `events` `among` its rows."""
    shares, rates = among / row_sums(among), events / among
    pooled = row_sums(events) / row_sums(among)
    if hsic:
        return 2 * row_sums((shares * (rates - pooled)) ** 2)
    return row_sums(shares * _divergence(rates, pooled))


def dependence_limits(rates: Range, shares: Range, hsic: bool) -> Range:
    """From limits that hold at once for each group's rate and for its share of the rows."""
    low, high = rates
    # The pooled rate is a mean of the groups' rates, with each share inside its limits.
    spare = 1 - row_sums(shares.low)
    least = row_sums(shares.low * low) + spare * low.min(axis=1, keepdims=True)
    most = row_sums(shares.low * high) + spare * high.max(axis=1, keepdims=True)
    if hsic:
        near = np.maximum(np.maximum(low - most, least - high), 0)
        far = np.maximum(high - least, most - low)
        return Range(2 * row_sums((shares.low * near) ** 2), 2 * row_sums((shares.high * far) ** 2))

    # Mutual information is the least, over a centre c, of the shares' mean divergence from c.
    center = (least + most) / 2
    upper = row_sums(shares.high * np.maximum(_divergence(low, center), _divergence(high, center)))
    left, right = np.zeros_like(center), np.ones_like(center)
    for _ in range(50):
        center = (left + right) / 2
        pulled_up = row_sums(shares.low * (np.clip(center, low, high) - center)) > 0
        left, right = np.where(pulled_up, center, left), np.where(pulled_up, right, center)
    return Range(row_sums(shares.low * _divergence(np.clip(center, low, high), center)), upper)


def _divergence(rate: Floats, center: Floats) -> Floats:
    """Kullback-Leibler divergence between two Bernoulli distributions, in nats."""
    total = np.zeros_like(rate)
    with np.errstate(all="ignore"):
        for one, other in ((rate, center), (1 - rate, 1 - center)):
            total = total + np.where(one > 0, one * np.log(one / other), 0)
    return np.maximum(total, 0)
