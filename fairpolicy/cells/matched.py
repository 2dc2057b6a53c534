"""`pair by`: the groups of one grouping, with each complete set counted once.

Sums over sets do not add up over cells, so each grouping has its own. A group's are kept in one of
its cells, and those of two groups in the first one's, under the name of the second.
"""

import json
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask, divide
from fairpolicy.cells.dataset import Cells
from fairpolicy.cells.panel import Panel
from fairpolicy.errors import DataError
from fairpolicy.inference.matched import Matched, Part, Sets, between
from fairpolicy.inference.means import Range
from fairpolicy.language.expressions import Metric, is_mean
from fairpolicy.language.model import Grouping
from fairpolicy.language.names import grouping_text, match_key
from fairpolicy.measures.comparisons import Pool
from fairpolicy.measures.metrics import Mean
from fairpolicy.measures.sums import SIZE, WEIGHT, Statistic, tally, total

SETS = Statistic("sets")
ROWS_IN_SETS = Statistic("rows in complete sets")
MOST_OF_FLIPS = 1.0, 0.5  # how far above and below 0 one set's `flips` can lie


def summed_in_sets(metric: Metric) -> Statistic:
    """The statistic whose mean in each set is taken."""
    return total(metric.kind) if is_mean(metric) else tally(metric.kind.events[0])


def of_two(what: str, metric: Metric, other: Sequence[str]) -> Statistic:
    """A sum for each group together with the `other`, which is given by its keys."""
    return Statistic(f"{what} of {metric.name} with {json.dumps(other)}")


def slots_of(panel: Panel) -> tuple[list[tuple[str, ...]], Ints]:
    """The keys of the distinct groups of all strata, and each group's place among them.

    They do not depend on the order of the grouping's attributes, which a rule may change.
    """
    order = np.argsort([*map(match_key, panel.grouping)])
    keys = [tuple(key[position] for position in order) for key in panel.keys]
    slot_of = {key: slot for slot, key in enumerate(sorted(set(keys)))}
    return list(slot_of), np.array([slot_of[key] for key in keys], dtype=np.intp)


class MatchedPanel(Panel):
    """A group's size is its number of sets, and its sums are those of its mean in each."""

    def __init__(self, cells: Cells, grouping: Grouping, within: Sequence[str]) -> None:
        super().__init__(cells, grouping, within)
        if self.kept_as(SETS, "sets") not in cells.sums:
            problem = f"the matched sets were not counted by {grouping_text(grouping)}"
            raise DataError(problem, "check the table itself")
        self._distinct, self._slot = slots_of(self)
        self._matrices: dict[tuple[str, Metric], Floats] = {}

    def total(self, statistic: Statistic, pool: Pool = "groups") -> Floats:
        kept = self.kept_as(SETS if statistic in (SIZE, WEIGHT) else statistic, "sets")
        return super().total(kept if kept in self.cells.sums else statistic, pool)

    @property
    def unmatched(self) -> int:
        return round(float((super().total(SIZE) - self.total(ROWS_IN_SETS)).sum()))

    def people_outside(self, kept: Mask) -> int:
        return round(float(self.total(ROWS_IN_SETS)[~kept].sum()))

    def matched(
        self, metric: Metric, pool: Pool, index: Ints, risk: float, growth: Floats | float
    ) -> Matched:
        """`index` picks the pools, with a row for each stratum. Its groups all grow alike."""
        strata = index[:, 0] if pool == "overall" else self.stratum_of[index[:, 0]]
        least, most, fewest = self._support(metric)
        sets = Sets(
            self._by_slot(self.total(SETS)).max(axis=1, keepdims=True, initial=0)[strata],
            self._by_slot(self.total(summed_in_sets(metric)))[strata],
            self._matrix("products", metric)[strata],
            Part(*(self._matrix(name, metric)[strata] for name in ("gains", "squared gains"))),
            least,
            most,
            fewest,
            growth if isinstance(growth, float) else growth.min(axis=1, keepdims=True),
        )
        return Matched(sets, self._weights[pool][index], risk)

    def limits(
        self, metric: Metric, pool: Pool, index: Ints, risk: float, growth: Floats | float
    ) -> Range:
        """`index` picks the pools, and gives the limits their shape."""
        if not index.size:
            return Range(np.zeros(index.shape), np.zeros(index.shape))
        values = self.matched(metric, pool, index.reshape(len(index), -1), risk, growth)
        low, high = values.sets.limits(values.weights, risk)
        return Range(
            np.nan_to_num(low, nan=-np.inf).reshape(index.shape),
            np.nan_to_num(high, nan=np.inf).reshape(index.shape),
        )

    def flips(self, metric: Metric, strata: Ints, one: Ints, other: Ints) -> tuple[Part, Part]:
        """The parts above and below 0, for the groups in `one` and those in `other`."""
        weights = self._weights["groups"]

        def part(name: str) -> Part:
            sums = (self._matrix(what, metric)[strata] for what in (name, f"squared {name}"))
            return Part(*(between(weights[one], each, weights[other]) for each in sums))

        return part("flips"), part("negative flips")

    def _support(self, metric: Metric) -> tuple[float, float, float]:
        """The range of a row's number, and the fewest sets from which that gives any limits."""
        if not is_mean(metric):
            return 0.0, 1.0, 0.0
        mean = Mean(metric)
        sums = {statistic: self.total(statistic, "overall") for statistic in mean.spread()}
        (least, most), fewest = mean.support(sums)
        return float(np.min(least)), float(np.max(most)), float(np.max(fewest))

    @cached_property
    def _weights(self) -> dict[Pool, Floats]:
        """For each pool, the weight of each distinct group in it."""
        alone = np.eye(len(self._distinct))[self._slot]
        present = self._by_slot(np.ones(self.length))
        members: dict[Pool, Floats] = {
            "groups": alone,
            "overall": present,
            "rest": present[self.stratum_of] - alone,
        }
        return {
            pool: divide(is_in, is_in.sum(axis=1, keepdims=True)) for pool, is_in in members.items()
        }

    def _by_slot(self, by_group: Floats) -> Floats:
        """A row for each stratum, and a column for each distinct group."""
        table = np.zeros((self.depth, len(self._distinct)))
        table[self.stratum_of, self._slot] = by_group
        return table

    def _matrix(self, what: str, metric: Metric) -> Floats:
        if (what, metric) not in self._matrices:
            columns = [self.total(of_two(what, metric, other)) for other in self._distinct]
            self._matrices[what, metric] = np.stack([*map(self._by_slot, columns)], axis=-1)
        return self._matrices[what, metric]
