"""Two proportions, compared within layers and then combined, after Mantel and Haenszel.

A row weighs the other side's share of its layer, so both sides get the same mix of layers. The
difference and the ratio are then those of two weighted proportions, and so are their limits.

They hold in the thinnest layers, and are wider than they need be where the layers' rates lie far
apart. Against a baseline they use the pairing of the rows, unless the decisions choose the
denominator, as in `precision`.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fairpolicy._arrays import Floats, Ints, add_up, divide, subtract
from fairpolicy.inference.means import Moments, Range, mean_limits
from fairpolicy.inference.standardized import Counts


class Adjusted(NamedTuple):
    """One side at the common mix of layers. Only the people `compared` have any weight."""

    moments: Moments
    largest_weight: Floats
    compared: Floats

    @property
    def rate(self) -> Floats:
        return divide(self.moments.total, self.moments.weight)

    def limits(self, risk: float, growth: Floats | float) -> Range:
        return mean_limits(self.moments, risk, (0.0, 1.0), self.largest_weight, growth)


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


def combined_layers(a: Counts, b: Counts, index: Ints, shape: tuple[int, ...]) -> Combined:
    """`a` and `b` have an entry a layer, and `index` says to which comparison each belongs."""
    length = int(np.prod(shape))
    has_both = (a.among > 0) & (b.among > 0)
    a, b = (Counts(side.events[has_both], side.among[has_both]) for side in (a, b))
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
    z = divide(excess, np.sqrt(total(a.among * b.among * spread)))
    within = total(events * (everyone - events) / everyone)
    unexplained = divide(within * total(everyone), total(events) * total(everyone - events))
    return Combined(adjusted_a, adjusted_b, total(np.ones(len(index))), z, unexplained)


def _adjusted(
    side: Counts,
    weight: Floats,
    total: Callable[[Floats], Floats],
    largest: Callable[[Floats], Floats],
) -> Adjusted:
    """One side, whose rows in each layer have that layer's `weight`."""
    w2_total = total(side.events * weight**2)
    moments = Moments(
        weight=total(side.among * weight),
        total=total(side.events * weight),
        w2_weight=total(side.among * weight**2),
        w2_total=w2_total,
        squares=w2_total,  # an event is 0 or 1, and so is its square
    )
    return Adjusted(moments, largest(weight), total(side.among))
