"""Gaps in standard errors and in standard deviations. NaN where nothing varies."""

from typing import NamedTuple

import numpy as np

from fairpolicy._arrays import Floats, Ints, divide, subtract
from fairpolicy.inference.contrasts import Estimate
from fairpolicy.inference.means import Moments, mean_limits

# A variance below this share of the mean square may be what rounding left of the sums.
_RESOLUTION = 1e-9


class Counts(NamedTuple):
    """A proportion's numerator and denominator."""

    events: Floats
    among: Floats

    def take(self, columns: Ints) -> "Counts":
        return Counts(*(part.take(columns, axis=1) for part in self))


class Sample(NamedTuple):
    """The sums of 1, x and x², and two numbers between which every x lies."""

    size: Floats
    total: Floats
    squares: Floats
    least: Floats
    greatest: Floats

    def take(self, columns: Ints) -> "Sample":
        return Sample(*(part.take(columns, axis=1) for part in self))

    @property
    def mean(self) -> Floats:
        return divide(self.total, self.size)

    @property
    def scatter(self) -> Floats:
        """The sum of the squared distances from the mean."""
        return np.maximum(self.squares - self.total * self.mean, 0)


def pooled_z(a: Counts, b: Counts) -> Floats:
    """The z of two proportions with a pooled variance, without its sign."""
    rate = divide(a.events + b.events, a.among + b.among)
    variance = rate * (1 - rate) * (divide(1.0, a.among) + divide(1.0, b.among))
    return divide(np.abs(divide(*a) - divide(*b)), np.sqrt(variance))


def normal_p_value(z: Floats) -> Floats:
    from scipy.special import ndtr

    return np.asarray(2 * ndtr(-z))


def welch_t(a: Sample, b: Sample) -> Floats:
    """Welch's t, without its sign."""
    variance = _variance_of_mean(a, a.scatter) + _variance_of_mean(b, b.scatter)
    is_resolved = variance > _RESOLUTION * (
        _variance_of_mean(a, a.squares) + _variance_of_mean(b, b.squares)
    )
    return np.where(
        is_resolved, divide(np.abs(subtract(a.mean, b.mean)), np.sqrt(variance)), np.nan
    )


def welch_p_value(a: Sample, b: Sample) -> Floats:
    from scipy.special import stdtr

    variance_a, variance_b = _variance_of_mean(a, a.scatter), _variance_of_mean(b, b.scatter)
    share = divide(variance_a, variance_a + variance_b)
    freedom = divide(1.0, divide(share**2, a.size - 1) + divide((1 - share) ** 2, b.size - 1))
    return np.asarray(2 * stdtr(freedom, -welch_t(a, b)))


def pooled_deviation(a: Sample, b: Sample) -> Floats:
    scatter = a.scatter + b.scatter
    is_resolved = scatter > _RESOLUTION * (a.squares + b.squares)
    return np.where(is_resolved, np.sqrt(divide(scatter, a.size + b.size - 2)), np.nan)


def deviation_limits(a: Sample, b: Sample, risk: float, growth: Floats | float = 1.0) -> Estimate:
    """The pooled standard deviation, with limits that assume no shape of the values.

    A variance is a mean of squared distances, each between 0 and the furthest possible. It varies
    most if each distance is one or the other, so the limits are those of that case.
    """
    deviation = pooled_deviation(a, b)
    rows = a.size + b.size - 2
    furthest = np.maximum(
        *(np.maximum(side.mean - side.least, side.greatest - side.mean) for side in (a, b))
    )
    furthest = np.maximum(furthest, deviation)
    events = rows * divide(deviation, furthest) ** 2
    shares = mean_limits(Moments(rows, events, rows, events, events), risk, growth=growth)
    return Estimate(deviation, furthest * np.sqrt(shares.low), furthest * np.sqrt(shares.high))


def _variance_of_mean(sample: Sample, scatter: Floats) -> Floats:
    return divide(scatter, sample.size * (sample.size - 1))
