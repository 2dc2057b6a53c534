"""The two estimates of an estimated group's sums. Each gives every row a weight in every group.

The weighted estimate's is the row's chance p, and the linear estimate's is (Σ p p')⁻¹ p. From there
on a metric and its limits are found as under sample weights.
"""

from collections.abc import Callable, Sequence
from functools import cached_property

import numpy as np

from fairpolicy._arrays import Floats, Ints, combinations, net_sums
from fairpolicy.inference.linear import unmixing
from fairpolicy.measures.sums import WEIGHT, Statistic


class Mixture:
    """`codes` has a row a group: its stratum, its known attributes, and last the estimated one.

    `total` gives a statistic as the cells hold it, which is weighted by each group's chance.
    """

    def __init__(
        self, codes: Ints, labels: Sequence[str], total: Callable[[Statistic], Floats]
    ) -> None:
        self._labels, self._total, self._group = labels, total, codes[:, -1]
        known, self._known = combinations(codes[:, :-1])
        self._shape = len(known), len(labels)

    def once(self, statistic: Statistic, is_linear: bool) -> Floats:
        """Each row's term, times its weight in the group."""
        if not is_linear:
            return self._total(statistic)
        terms = self._weights * self._spread(self._total(statistic))[self._known]
        return net_sums(terms)[:, 0]

    def twice(self, statistic: Statistic, is_linear: bool) -> Floats:
        """Each row's term, times the square of its weight in the group."""
        weights = self._weights if is_linear else np.eye(len(self._labels))[self._group]
        products = self._products(statistic)[self._known]
        return np.asarray(np.einsum("gh,ghk,gk->g", weights, products, weights))

    @cached_property
    def _weights(self) -> Floats:
        return unmixing(self._products(WEIGHT))[self._known, self._group]

    def _products(self, statistic: Statistic) -> Floats:
        each = (self._total(statistic.times_chance(label)) for label in self._labels)
        return np.stack([self._spread(own) for own in each], axis=-1)

    def _spread(self, values: Floats) -> Floats:
        table = np.zeros(self._shape)
        table[self._known, self._group] = values
        return table
