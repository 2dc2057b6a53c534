"""Statistics on a proportion's counts: Fisher's test, mutual information and HSIC."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from fairpolicy.data.cells import Floats
from fairpolicy.errors import DataError

MAX_TESTS = 50_000


def fisher(events: Floats, among: Floats, other_events: Floats, other_among: Floats) -> Floats:
    """Two-sided p-values; NaN where either side has nobody."""
    columns = np.broadcast_arrays(events, among - events, other_events, other_among - other_events)
    tables, index = np.unique(np.column_stack(columns).round(), axis=0, return_inverse=True)
    if len(tables) > MAX_TESTS:
        raise DataError(
            f"p_value would need {len(tables):,} exact tests, and the limit is {MAX_TESTS:,}",
            "test each group once with one_vs_rest(m, p_value), or use coarser groups",
        )
    values = [_p_value(*table) for table in tables.astype(np.int64).tolist()]
    return np.array(values, dtype=float)[index.ravel()]


@lru_cache(MAX_TESTS)
def _p_value(a: int, b: int, c: int, d: int) -> float:
    """Remembered, as each stratum, model and weighting asks for the same tables again."""
    from scipy.stats import fisher_exact

    return float(fisher_exact([[a, b], [c, d]]).pvalue) if a + b and c + d else np.nan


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
