"""Limits for what is computed from two or more estimates. NaN means "no limit"."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from fairpolicy.data.cells import Floats, Ints
from fairpolicy.data.population import Population
from fairpolicy.evaluation.limits import Moments, Range, combined, mean_limits, metric_limits
from fairpolicy.evaluation.statistics import divergence
from fairpolicy.language.expressions import Dependence, Metric


class Estimate(NamedTuple):
    point: Floats
    low: Floats
    high: Floats


def difference(a: Estimate, b: Estimate) -> Range:
    parts = [(a.point, Range(a.low, a.high)), (-b.point, Range(-b.high, -b.low))]
    return combined(a.point - b.point, parts)


def ratio(a: Estimate, b: Estimate) -> Range:
    return Range(_least_ratio(a, b), 1 / _least_ratio(b, a))


def _least_ratio(a: Estimate, b: Estimate) -> Floats:
    """The r at which the low limit of the difference a - r b is 0."""
    product, own = a.point * b.point, a.low * (2 * a.point - a.low)
    least = own / (product + np.sqrt(product**2 - own * b.high * (2 * b.point - b.high)))
    return np.where((a.low >= 0) & (b.low >= 0), np.where(own > 0, least, 0.0), np.nan)


def smaller_over_larger(
    at_risk: tuple[Estimate, Estimate], at_half_risk: tuple[Estimate, Estimate]
) -> Range:
    low = np.minimum(_least_ratio(*at_risk), _least_ratio(*at_risk[::-1]))
    most = np.maximum(_least_ratio(*at_half_risk), _least_ratio(*at_half_risk[::-1]))
    return Range(low, 1 / np.maximum(most, 1))


def absolute(at_risk: Range, at_half_risk: Range) -> Range:
    low = np.maximum(np.maximum(at_half_risk.low, -at_half_risk.high), 0)
    return Range(low, np.maximum(-at_risk.low, at_risk.high))


def against_highest(mode: str, at_risk: Estimate, at_shared_risk: Estimate) -> Range:
    """A group's distance from the highest is its greatest distance below any other group."""

    def table(estimate: Estimate) -> Range:
        rows = Estimate(*(part[:, None] for part in estimate))
        found = ratio(rows, estimate) if mode == "ratio" else difference(rows, estimate)
        for side in found:
            np.fill_diagonal(side, mode == "ratio")
        return found

    low, high = table(at_risk).low.min(axis=1), np.fmin.reduce(table(at_shared_risk).high, axis=1)
    if mode == "ratio":
        high = np.where(at_shared_risk.low >= 0, high, np.nan)
    return Range(-high, -low) if mode == "gap" else Range(low, high)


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


def dependence_limits(
    node: Dependence,
    groups: Population,
    proportion: Metric,
    kept: Ints,
    risk: float,
    growth: Floats | float,
) -> Range | None:
    """From limits that hold at once for each group's rate and for its share of the rows."""
    risk /= 4 * len(kept)
    rates = metric_limits(groups, proportion, risk, growth)
    if rates is None:
        return None
    low, high = rates.low[kept], rates.high[kept]
    tallies, scale = proportion.kind.tallies, np.broadcast_to(growth, groups.length)[kept]
    among = groups.tally(tallies)[kept] * scale
    squared = groups.tally(tallies, "w2_" * groups.cells.weighted)[kept] * scale
    everyone = np.ones(len(kept))
    moments = Moments(everyone * among.sum(), among, everyone * squared.sum(), squared, squared)
    # Grown groups keep their old shares as the centre, so that only the width changes.
    present = groups.tally(tallies)[kept] / groups.tally(tallies)[kept].sum()
    moments = replace(moments, total=moments.weight * present)
    if np.any(scale != 1):
        moments = replace(
            moments, w2_total=squared.sum() * present, squares=squared.sum() * present
        )
    shares = mean_limits(moments, risk, largest_weight=groups.cells.largest_weight)

    # The pooled rate is a mean of the groups' rates, with each share inside its limits.
    spare = 1 - shares.low.sum()
    least = (shares.low * low).sum() + spare * low.min()
    most = (shares.low * high).sum() + spare * high.max()
    if node.hsic:
        near = np.maximum(np.maximum(low - most, least - high), 0)
        far = np.maximum(high - least, most - low)
        return Range(2 * ((shares.low * near) ** 2).sum(), 2 * ((shares.high * far) ** 2).sum())

    # Mutual information is the least, over a centre c, of the shares' mean divergence from c.
    center = (least + most) / 2
    upper = (shares.high * np.maximum(divergence(low, center), divergence(high, center))).sum()
    left, right = 0.0, 1.0
    for _ in range(50):
        center = (left + right) / 2
        pull = (shares.low * (np.clip(center, low, high) - center)).sum()
        left, right = (center, right) if pull > 0 else (left, center)
    return Range((shares.low * divergence(np.clip(center, low, high), center)).sum(), upper)
