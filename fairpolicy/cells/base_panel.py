"""What every kind of panel offers: its groups and strata, and any statistic summed for them.

A `Panel` puts each cell in one group, a `MatchedPanel` counts sets, `Subgroups` overlap, and a
`WindowPanel` has a stratum for each window of periods.
"""

import json
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice, product
from typing import Self

import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask, divide, without_residue
from fairpolicy.cells.dataset import Attribute, Cells
from fairpolicy.cells.stated import StatedValues
from fairpolicy.language.model import Grouping
from fairpolicy.language.names import match_key, ordered_key
from fairpolicy.measures.comparisons import Pool
from fairpolicy.measures.ranks import RANK_SUMS, ScoreCounts, auc_sums
from fairpolicy.measures.sums import MAX_WEIGHT, SHARE, SIZE, Statistic


class BasePanel(ABC):
    """The `length` groups of one grouping, in all `depth` strata at once.

    Groups are numbered through all strata in order, and `stratum_of` says where each belongs.
    `stratum_codes` has a row a stratum and `group_codes` a row a group, each with a column for
    each of its attributes.
    """

    overlaps = False  # whether a person can be in several groups of one stratum
    is_estimated = False  # whether people are shared among the groups by their chances
    is_linear = False  # whether the totals are the linear estimate's

    def __init__(
        self,
        cells: Cells,
        grouping: Grouping,
        within: Sequence[str],
        stratum_codes: Ints,
        group_codes: Ints,
        stratum_of: Ints,
    ) -> None:
        self.cells = cells
        self.grouping = grouping
        self.within = tuple(within)
        self.stratum_codes = stratum_codes
        self.group_codes = group_codes
        self.stratum_of = stratum_of
        self.length = len(group_codes)
        self.depth = len(stratum_codes)
        self._starts: list[int] = stratum_of.searchsorted(np.arange(self.depth + 1)).tolist()
        self._named: dict[tuple[str, ...], Mask] = {}
        self._totals: dict[tuple[Statistic, Pool], Floats] = {}

    # What each kind of panel defines.

    @abstractmethod
    def members(self, group: int) -> Mask:
        """For each cell, whether it is in the group."""

    @abstractmethod
    def sum_cells(self, values: Floats, pool: Pool) -> Floats:
        """Adds up a value of each cell for each pool."""

    @abstractmethod
    def shares(self, pool: Pool) -> Floats:
        """Each pool's share of its stratum's people of known group."""

    @abstractmethod
    def score_counts(self, pool: Pool) -> Iterator[ScoreCounts]:
        """The scores of each pool, in the order of `total`."""

    @abstractmethod
    def unknown(self, statistic: Statistic) -> float:
        """The sum over those who lack an attribute, in all strata."""

    # The groups and the strata.

    @cached_property
    def attributes(self) -> list[Attribute]:
        return self.cells.attributes_named(self.grouping)

    @cached_property
    def strata(self) -> list[dict[str, str]]:
        labels = self.cells.labels(self.within, self.stratum_codes)
        return [dict(zip(self.within, values, strict=True)) for values in labels]

    @cached_property
    def names(self) -> list[tuple[str, ...]]:
        return self.cells.labels(self.grouping, self.group_codes)

    @cached_property
    def keys(self) -> list[tuple[str, ...]]:
        """One group has the same key in two panels, however each spells it."""
        return list(map(ordered_key, self.names))

    def described(self, group: int) -> dict[str, str]:
        return dict(zip(self.grouping, self.names[group], strict=True))

    def groups_in(self, stratum: int) -> range:
        return range(self._starts[stratum], self._starts[stratum + 1])

    def pool_count(self, pool: Pool) -> int:
        return self.depth if pool == "overall" else self.length

    def pool_names(self, pool: Pool) -> list[str]:
        """For each entry of `total`, a name that no other set of people has in any panel."""

        def keys(described: dict[str, str]) -> list[tuple[str, str]]:
            return sorted((match_key(name), match_key(value)) for name, value in described.items())

        strata = list(map(keys, self.strata))
        if pool == "overall":
            return [json.dumps([pool, stratum]) for stratum in strata]
        groups = enumerate(self.stratum_of.tolist())
        return [json.dumps([pool, strata[at], keys(self.described(group))]) for group, at in groups]

    def codes(self, pool: Pool) -> Ints:
        """A row for each entry of `total`: its stratum's codes, and then its group's."""
        if pool == "overall":
            return self.stratum_codes
        return np.column_stack([self.stratum_codes[self.stratum_of], self.group_codes])

    def is_named(self, keys: tuple[str, ...]) -> Mask:
        """For each group, whether its values have these match keys."""
        if keys not in self._named:
            is_named = np.full(self.length, len(keys) == len(self.grouping))
            columns = zip(self.attributes, self.group_codes.T, keys, strict=False)
            for attribute, codes, key in columns:
                matches = [match_key(label) == key for label in attribute.labels]
                is_named &= np.array(matches, dtype=bool)[codes]
            self._named[keys] = is_named
        return self._named[keys]

    def absent(self, stratum: int, most: int) -> tuple[int, list[tuple[str, ...]]]:
        """How many combinations of the attributes' values have no rows, and the first `most`."""
        labels = [attribute.labels for attribute in self.attributes]
        groups = self.groups_in(stratum)
        count = math.prod(map(len, labels)) - len(groups)
        if not count:
            return 0, []
        present = set(self.names[groups.start : groups.stop])
        lacking = (names for names in product(*labels) if names not in present)
        return count, list(islice(lacking, min(most, count)))

    @property
    def unmatched(self) -> int:
        """How many people are unknown because their matched set lacks a group."""
        return 0

    def people_outside(self, kept: Mask) -> int:
        """How many people are not unknown, and are in none of the `kept` groups."""
        return round(float(self.total(SIZE)[~kept].sum()))

    # The sums.

    @property
    def weighted(self) -> Self:
        """This panel under the weighted estimate, which differs only for estimated groups."""
        return self

    def holds(self, statistic: Statistic, pool: Pool = "groups") -> bool:
        """Whether `total` can give the statistic. A frame or a pack may lack any."""
        statistic = self._as_kept(statistic)
        if self._is_from_ranks(statistic):
            return self.cells.scores is not None or statistic.name in self._stored_ranks(pool)
        if statistic == SHARE:
            return SIZE in self.cells.sums
        return statistic in self.cells.sums or statistic == MAX_WEIGHT

    def total(self, statistic: Statistic, pool: Pool = "groups") -> Floats:
        """An entry a group, or for "overall" a stratum, of a statistic that the panel `holds`."""
        statistic = self._as_kept(statistic)
        if (statistic, pool) not in self._totals:
            if self._is_from_ranks(statistic):
                for name, values in self._rank_sums(pool).items():
                    self._totals[Statistic(name), pool] = values
            elif statistic.term.merge == "sum":
                self._totals[statistic, pool] = self._net_sum(statistic, pool)
            else:
                extreme = self._extreme(statistic)
                self._totals[statistic, pool] = np.full(self.pool_count(pool), extreme)
        return self._totals[statistic, pool]

    def _as_kept(self, statistic: Statistic) -> Statistic:
        return statistic if self.cells.weighted else statistic.unweighted

    def _net_sum(self, statistic: Statistic, pool: Pool) -> Floats:
        """Terms that cancel give exactly 0, and not what rounding leaves of them."""
        if statistic == SHARE:
            return self.shares(pool)
        sums = self._plain_sum(statistic, pool)
        values = self.cells.sums[statistic]
        if not (values < 0).any():
            return sums
        return without_residue(sums, self.sum_cells(np.abs(values), pool))

    def _plain_sum(self, statistic: Statistic, pool: Pool) -> Floats:
        return self.sum_cells(self.cells.sums[statistic], pool)

    def _extreme(self, statistic: Statistic) -> float:
        """It is the whole table's, since a small group shows too little of a range."""
        if statistic == MAX_WEIGHT and statistic not in self.cells.sums:
            return 1.0
        values = self.cells.sums[statistic]
        return float(statistic.merged(values, np.zeros(len(values), dtype=np.intp), 1)[0])

    def _is_from_ranks(self, statistic: Statistic) -> bool:
        return statistic.name in RANK_SUMS and bool(self.cells.scores or self.cells.ranks)

    def _rank_sums(self, pool: Pool) -> dict[str, Floats]:
        """Those that are computed from scores are noted in `cells.ranks`, for a pack to store."""
        stored = self.cells.ranks.totals if self.cells.ranks else {}
        key = self._ranks_key(pool)
        if key not in stored and self.cells.scores:
            by_pool = [auc_sums(counts) for counts in self.score_counts(pool)]
            stored[key] = {name: np.array([sums[name] for sums in by_pool]) for name in RANK_SUMS}
        return stored[key]

    def _stored_ranks(self, pool: Pool) -> dict[str, Floats]:
        return self.cells.ranks.totals.get(self._ranks_key(pool), {}) if self.cells.ranks else {}

    def _ranks_key(self, pool: Pool) -> str:
        return json.dumps([pool, ordered_key(self.grouping), ordered_key(self.within)])

    # Carrying stated values from cells to pools.

    def of_single_cells(self, values: Floats) -> StatedValues:
        """Each group's value, in the strata whose every group is a single cell."""
        return StatedValues.unknown(self.length)

    def mean_by_size(self, values: Floats, pool: Pool) -> Floats:
        """Each pool's mean of a value of each cell, weighted by the cells' sizes."""
        totals = self.sum_cells(values * self.cells.sums[SIZE], pool)
        return divide(totals, self.total(SIZE, pool))
