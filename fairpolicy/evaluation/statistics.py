"""Statistics on a proportion's counts: Fisher's test, mutual information and HSIC."""

from __future__ import annotations

import numpy as np

from fairpolicy.data.cells import Floats
from fairpolicy.errors import DataError

MAX_TESTS = 50_000


def fisher(events: Floats, among: Floats, other_events: Floats, other_among: Floats) -> Floats:
    """Two-sided p-values; NaN where either side has nobody."""
    from scipy.stats import fisher_exact

    columns = np.broadcast_arrays(events, among - events, other_events, other_among - other_events)
    tables, index = np.unique(np.column_stack(columns).round(), axis=0, return_inverse=True)
    if len(tables) > MAX_TESTS:
        raise DataError(
            f"p_value would need {len(tables):,} exact tests, and the limit is {MAX_TESTS:,}",
            "test each group once with one_vs_rest(m, p_value), or use coarser groups",
        )
    values = [
        fisher_exact(table.astype(np.int64)).pvalue if table.sum(axis=1).all() else np.nan
        for table in tables.reshape(-1, 2, 2)
    ]
    return np.array(values, dtype=float)[index.ravel()]


def divergence(rate: Floats, center: Floats | float) -> Floats:
    """Kullback-Leibler divergence between two Bernoulli distributions, in nats."""
    total = np.zeros_like(rate)
    with np.errstate(all="ignore"):
        for one, other in ((rate, center), (1 - rate, 1 - center)):
            total = total + np.where(one > 0, one * np.log(one / other), 0)
    return np.maximum(total, 0)


def dependence(events: Floats, among: Floats, hsic: bool) -> float:
    shares, rates, pooled = among / among.sum(), events / among, events.sum() / among.sum()
    if hsic:
        return float(2 * ((shares * (rates - pooled)) ** 2).sum())
    return float((shares * divergence(rates, pooled)).sum())
