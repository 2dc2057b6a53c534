"""Monitoring of the widest gap in selection rate, by loops, with none of the product's code."""

import math
from itertools import permutations

from scipy.stats import beta

LENGTHS = (1, 2, 4, 8, 16, 32)


def limits(periods, risk):
    """The average of some (selected, people) and its limits, from a list of weighted rows."""
    rows = [(1 / n, x) for k, n in periods for x in [1] * k + [0] * (n - k)]
    heaviest, ends = max(weight for weight, _ in rows), []
    for end in (0, 1):
        more = [*rows, (heaviest, end)]
        total = sum(weight for weight, _ in more)
        mean = sum(weight * x for weight, x in more) / total
        if all(x == end for _, x in more):
            ends.append(end)
            continue
        spread = sum((weight * (x - mean)) ** 2 for weight, x in more)
        variance = spread / (total**2 + sum(weight**2 for weight, _ in more))
        size = mean * (1 - mean) / variance - 1
        ends.append((beta.isf if end else beta.ppf)(risk, mean * size, (1 - mean) * size))
    average = sum(k / n for k, n in periods) / len(periods)
    return average, min(ends[0], average), max(ends[1], average)


def widest_gap(groups, risk):
    """Its lower and upper limit."""
    low, high = 0, 0
    for (a, a_low, a_high), (b, b_low, b_high) in permutations(
        [limits(g, risk) for g in groups], 2
    ):
        low = max(low, a - b - math.hypot(a - a_low, b_high - b))
        high = max(high, a - b + math.hypot(a_high - a, b - b_low))
    return low, high


def monitor(history, span, limit, risk=0.05):
    """`history` has a dict of groups for each period. Gives each one's verdict and window."""
    windows = sum(length <= end for end in range(1, span + 1) for length in LENGTHS)
    for end in range(1, len(history) + 1):
        lengths, failing, holding = [own for own in LENGTHS if own <= end], [], []
        for length in lengths:
            periods = history[end - length : end]
            names = {name for period in periods for name in period}
            whole = [
                [p[name] for p in periods] for name in names if all(name in p for p in periods)
            ]
            ordered_pairs = max(len(names) * (len(names) - 1), 1)
            if widest_gap(whole, risk / windows / ordered_pairs)[0] > limit:
                failing.append(length)
            if len(whole) == len(names) > 1 and widest_gap(whole, risk / len(lengths))[1] <= limit:
                holding.append(length)
        now = history[end - 1]
        rates, seen = [k / n for k, n in now.values()], {name for p in history[:end] for name in p}
        if failing:
            yield "fail", failing[0]
        elif holding and seen == set(now) and max(rates) - min(rates) <= limit + 1e-12:
            yield "pass", holding[0]
        else:
            yield "inconclusive", None
