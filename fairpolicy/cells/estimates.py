"""The two estimates of an estimated group's sums. Each gives every row a weight in every group.

The weighted estimate's is the row's chance p, and the linear estimate's is (Σ p p')⁻¹ p. From there
on a metric and its limits are found as under sample weights.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from fairpolicy._arrays import Floats, Ints, combinations, net_sums
from fairpolicy.inference.linear import unmixing
from fairpolicy.measures.sums import NEGATIVES, POSITIVES, SHARE, SIZE, WEIGHT, Statistic

_PEOPLE = {SIZE, SHARE, POSITIVES, NEGATIVES}


def is_shared_by_chance(statistic: Statistic) -> bool:
    """Whether the two estimates differ in it. Extremes and counts of people are the same."""
    return statistic.term.merge == "sum" and statistic not in _PEOPLE


class EstimatedSums:
    """Each group has a row of `recorded` codes, and an `estimated` code that indexes `labels`.

    The recorded codes are those of its stratum and its other attributes. `total` gives a statistic
    for each group as the cells hold it, which is weighted by each row's chance of that group.
    """

    def __init__(
        self,
        recorded: Ints,
        estimated: Ints,
        labels: Sequence[str],
        total: Callable[[Statistic], Floats],
    ) -> None:
        distinct, self._recorded = combinations(recorded)
        self._estimated = estimated
        self._labels = labels
        self._total = total
        self._shape = len(distinct), len(labels)

    def inputs(self, statistic: Statistic, is_linear: bool) -> list[Statistic]:
        """The sums from which the statistic is estimated."""
        inputs = [statistic]
        if is_linear:
            inputs += map(WEIGHT.times_chance, self._labels)
        if statistic.term.power == 2:
            inputs += map(statistic.times_chance, self._labels)
        return inputs

    def inside(self, statistic: Statistic, is_linear: bool) -> Floats:
        if statistic.term.power == 2:
            return self._times_squared_weight(statistic, is_linear)
        return self._times_weight(statistic, is_linear)

    def outside(self, statistic: Statistic, is_linear: bool, whole: Floats) -> Floats:
        """A row's weight outside a group is 1 - w, and the square of that is 1 - 2 w + w²."""
        once = self._times_weight(statistic, is_linear)
        if statistic.term.power == 2:
            return whole - 2 * once + self._times_squared_weight(statistic, is_linear)
        return whole - once

    def _times_weight(self, statistic: Statistic, is_linear: bool) -> Floats:
        """The sum of each row's term times its weight in the group."""
        if not is_linear:
            return self._total(statistic)
        terms = self._linear_weights * self._as_table(self._total(statistic))[self._recorded]
        return net_sums(terms)[:, 0]

    def _times_squared_weight(self, statistic: Statistic, is_linear: bool) -> Floats:
        weights = self._linear_weights if is_linear else np.eye(len(self._labels))[self._estimated]
        products = self._times_two_chances(statistic)[self._recorded]
        return np.asarray(np.einsum("gh,ghk,gk->g", weights, products, weights))

    @cached_property
    def _linear_weights(self) -> Floats:
        return unmixing(self._times_two_chances(WEIGHT))[self._recorded, self._estimated]

    def _times_two_chances(self, statistic: Statistic) -> Floats:
        totals = (self._total(statistic.times_chance(label)) for label in self._labels)
        return np.stack([self._as_table(values) for values in totals], axis=-1)

    def _as_table(self, values: Floats) -> Floats:
        """A row for each combination of recorded codes, and a column for each label."""
        table = np.zeros(self._shape)
        table[self._recorded, self._estimated] = values
        return table
