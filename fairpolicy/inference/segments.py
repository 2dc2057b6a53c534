"""Divides a noisy series into stretches that each have one level."""

import math

import numpy as np

from fairpolicy._arrays import Floats, Ints

_MEDIAN_OF_A_SQUARE = 0.4549  # that of a standard normal variable


def segments(values: Floats, variances: Floats) -> list[Ints]:
    """Returns the positions in each stretch, in order.

    It finds the least weighted sum of squares, with a penalty for each change of level (optimal
    partitioning). The penalty is a little above Schwarz's, so that noise seldom makes a change.
    """
    count = len(values)
    penalty = 2 * math.log(count) + 4
    centred = values - values.mean()
    weights, sums = (np.append(0, np.cumsum(terms / variances)) for terms in (1, centred))
    # The total of the squares is the same for every division, so it is left out of the costs.
    costs = np.zeros(count + 1)
    starts = np.zeros(count + 1, dtype=np.intp)
    for end in range(1, count + 1):
        explained = (sums[end] - sums[:end]) ** 2 / (weights[end] - weights[:end])
        candidates = costs[:end] + penalty - explained
        starts[end] = candidates.argmin()
        costs[end] = candidates[starts[end]]
    stretches = []
    end = count
    while end:
        stretches.append(np.arange(starts[end], end))
        end = int(starts[end])
    return stretches[::-1]


def noise_factor(values: Floats, variances: Floats) -> float:
    """What the `variances` must be multiplied by to fit the steps between neighbours.

    It rests on the median step, which a few changes of level do not move.
    """
    squares = np.diff(values) ** 2 / (variances[1:] + variances[:-1])
    return float(np.median(squares)) / _MEDIAN_OF_A_SQUARE
