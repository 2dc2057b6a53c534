"""Two proportions or means, compared within layers and then combined, after Mantel and Haenszel.

A row weighs the other side's share of its layer, so both sides get the same mix of layers. The
difference and the ratio are then those of two weighted proportions, and so are their limits.

They hold in the thinnest layers, and are wider than they need be where the layers' rates lie far
apart. Against a baseline they use the pairing of the rows, unless the decisions choose the
denominator, as in `precision`.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask, add_up, divide, subtract
from fairpolicy.inference.means import Moments, Range, Support, mean_limits, only_where


class Summed(NamedTuple):
    """A number's sum, its rows and the sum of its squares. An event's number is 0 or 1."""

    events: Floats
    among: Floats
    squares: Floats

    def take(self, entries: Ints | Mask) -> "Summed":
        return Summed(*(values[entries] for values in self))


class Adjusted(NamedTuple):
    """One side at the common mix of layers. Only the people `compared` have any weight."""

    moments: Moments
    largest_weight: Floats
    compared: Floats
    support: Support = (0.0, 1.0)
    least_rows: float = 0.0

    @property
    def rate(self) -> Floats:
        return divide(self.moments.total, self.moments.weight)

    def limits(self, risk: float, growth: Floats | float) -> Range:
        limits = mean_limits(self.moments, risk, self.support, self.largest_weight, growth)
        return only_where(self.compared * growth >= self.least_rows, limits)


class Combined(NamedTuple):
    """Two sides, compared within layers.

    `layers` counts the layers that hold both sides. `z` has no sign and no continuity correction.
    `unexplained` is the share of the event's variance that lies within those layers.
    """

    first: Adjusted
    second: Adjusted
    layers: Floats
    z: Floats
    unexplained: Floats

    @property
    def sides(self) -> tuple[Adjusted, Adjusted]:
        return self.first, self.second


def combined_layers(a: Summed, b: Summed, index: Ints, shape: tuple[int, ...]) -> Combined:
    """`a` and `b` have an entry a layer, and `index` says to which comparison each belongs."""
    length = int(np.prod(shape))
    has_both = (a.among > 0) & (b.among > 0)
    a, b = a.take(has_both), b.take(has_both)
    index = index[has_both]
    everyone = a.among + b.among
    events = a.events + b.events

    def total(values: Floats) -> Floats:
        return add_up(index, values, length).reshape(shape)

    def largest(values: Floats) -> Floats:
        maxima = np.zeros(length)
        np.maximum.at(maxima, index, values)
        return maxima.reshape(shape)

    adjusted_a = _adjusted(a, b.among / everyone, total, largest)
    adjusted_b = _adjusted(b, a.among / everyone, total, largest)
    spread = events * (everyone - events) / (everyone**2 * np.maximum(everyone - 1, 1))
    excess = np.abs(subtract(adjusted_a.moments.total, adjusted_b.moments.total))
    z = divide(excess, np.sqrt(total(a.among * b.among * spread).clip(0)))
    squares = a.squares + b.squares
    within = total(subtract(squares, events**2 / everyone))
    unexplained = divide(
        within, subtract(total(squares), divide(total(events) ** 2, total(everyone)))
    )
    return Combined(adjusted_a, adjusted_b, total(np.ones(len(index))), z, unexplained)


def _adjusted(
    side: Summed,
    weight: Floats,
    total: Callable[[Floats], Floats],
    largest: Callable[[Floats], Floats],
) -> Adjusted:
    """One side, whose rows in each layer have that layer's `weight`."""
    moments = Moments(
        weight=total(side.among * weight),
        total=total(side.events * weight),
        w2_weight=total(side.among * weight**2),
        w2_total=total(side.events * weight**2),
        squares=total(side.squares * weight**2),
    )
    return Adjusted(moments, largest(weight), total(side.among))
