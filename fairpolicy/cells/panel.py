"""Cells merged into the groups of one grouping, in every stratum at once."""

import copy
import json
import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice, product

import numpy as np

from fairpolicy._arrays import (
    Floats,
    Ints,
    Mask,
    add_up,
    combinations,
    divide,
    positions_by,
    without_residue,
)
from fairpolicy.cells.dataset import UNKNOWN, Attribute, Cells
from fairpolicy.cells.estimates import Mixture
from fairpolicy.errors import DataError, quoted
from fairpolicy.language.model import Grouping
from fairpolicy.language.names import AnyOf, grouping_key, match_key, ordered_key
from fairpolicy.measures.comparisons import Pool
from fairpolicy.measures.ranks import RANK_SUMS, ScoreCounts, auc_sums
from fairpolicy.measures.sums import (
    MAX_WEIGHT,
    NEGATIVES,
    POSITIVES,
    SHARE,
    SIZE,
    OfClusters,
    Statistic,
)

MAX_GROUPS = 100_000
MAX_STRATA = 10_000
_PEOPLE = {SIZE, SHARE, POSITIVES, NEGATIVES}


class Panel:
    """Groups are numbered through all strata, in order; `stratum_of` says where each belongs.

    The people of unknown group make one more pool a stratum, after all groups. With
    `share_of_all`, a share is of all rows, and not of the stratum's people of known group. One that
    `is_listed` in a result has a limit on its groups and strata.

    Groups that are estimated have the linear estimate's sums, and `weighted` has the other's.
    """

    overlaps = False

    def __init__(
        self,
        cells: Cells,
        grouping: Grouping,
        within: Sequence[str],
        share_of_all: bool = False,
        is_listed: bool = True,
    ) -> None:
        assert not isinstance(grouping, AnyOf), "`panel_of` makes the panel of subgroups"
        self.cells, self.grouping, self.within = cells, grouping, tuple(within)
        self._share_of_all = share_of_all
        if is_listed:
            _refuse_identifiers(cells, [*within, *grouping], MAX_GROUPS, "groups")
            _refuse_identifiers(cells, within, MAX_STRATA, "strata")
        outer, inner = (cells.codes[:, cells.positions(names)] for names in (within, grouping))
        placed = (outer != UNKNOWN).all(axis=1)
        known = placed & (inner != UNKNOWN).all(axis=1)
        self._stratum_codes, stratum = combinations(outer[placed])
        codes, group = combinations(np.column_stack([stratum[known[placed]], inner[known]]))
        self.stratum_of, self._codes = codes[:, 0], codes[:, 1:]
        self.length, self.depth = len(codes), len(self._stratum_codes)
        self._starts: list[int] = self.stratum_of.searchsorted(np.arange(self.depth + 1)).tolist()
        self.pool_of_cell = np.full(len(cells.codes), self.length + self.depth)
        self.pool_of_cell[placed] = self.length + stratum
        self.pool_of_cell[known] = group
        self._named: dict[tuple[str, ...], Mask] = {}
        self._totals: dict[tuple[Statistic, Pool], Floats] = {}
        self._estimates: dict[tuple[Statistic, Pool], Floats] = {}
        self.is_estimated = match_key(cells.estimated or "") in grouping_key(grouping)
        self.is_linear = self.is_estimated

    @cached_property
    def weighted(self) -> "Panel":
        other = copy.copy(self)
        other.is_linear, other._estimates = False, {}
        return other

    @cached_property
    def names(self) -> list[tuple[str, ...]]:
        return self.cells.labels(self.grouping, self._codes)

    @cached_property
    def keys(self) -> list[tuple[str, ...]]:
        """Equal for one group in two panels, however each spells it."""
        return list(map(ordered_key, self.names))

    def described(self, group: int) -> dict[str, str]:
        return dict(zip(self.grouping, self.names[group], strict=True))

    def members(self, group: int) -> Mask:
        """Its cells."""
        return np.asarray(self.pool_of_cell == group)

    def unknown(self, statistic: Statistic) -> float:
        """The sum over those who lack an attribute, in all strata."""
        return float(self.cells.sums[statistic][self.pool_of_cell >= self.length].sum())

    def people_outside(self, kept: Mask) -> int:
        """Those who are not unknown, and are in none of the `kept` groups."""
        return round(float(self.total(SIZE)[~kept].sum()))

    @cached_property
    def strata(self) -> list[dict[str, str]]:
        labels = self.cells.labels(self.within, self._stratum_codes)
        return [dict(zip(self.within, own, strict=True)) for own in labels]

    @cached_property
    def attributes(self) -> list[Attribute]:
        return [self.cells.attributes[at] for at in self.cells.positions(self.grouping)]

    def codes(self, pool: Pool) -> Ints:
        """A row for each entry of `total`: its stratum's codes, and then its group's."""
        if pool == "overall":
            return self._stratum_codes
        return np.column_stack([self._stratum_codes[self.stratum_of], self._codes])

    def groups_in(self, stratum: int) -> range:
        return range(self._starts[stratum], self._starts[stratum + 1])

    def is_named(self, keys: tuple[str, ...]) -> Mask:
        """Whether each group's values have these match keys."""
        if keys not in self._named:
            self._named[keys] = np.full(self.length, len(keys) == len(self.grouping))
            for own, codes, key in zip(self.attributes, self._codes.T, keys, strict=False):
                self._named[keys] &= np.array(
                    [match_key(label) == key for label in own.labels], bool
                )[codes]
        return self._named[keys]

    def absent(self, stratum: int, most: int) -> tuple[int, list[tuple[str, ...]]]:
        """How many combinations of the attributes' values have no rows, and the first `most`."""
        labels, groups = [own.labels for own in self.attributes], self.groups_in(stratum)
        count = math.prod(map(len, labels)) - len(groups)
        present = set(self.names[groups.start : groups.stop]) if count else set()
        lacking = (names for names in product(*labels) if names not in present)
        return count, list(islice(lacking, min(most, count)))

    def total(self, statistic: Statistic, pool: Pool = "groups") -> Floats:
        """An entry a group, or for "overall" a stratum. KeyError if the cells do not hold it."""
        if isinstance(statistic, OfClusters):
            kept = self.kept_as(statistic, pool)
            return self._total(kept, "groups" if pool == "rest" else pool)
        is_shared = statistic.term.merge == "sum" and statistic not in _PEOPLE
        if not (self.is_estimated and is_shared) or pool == "overall":
            return self._total(statistic, pool)
        if (statistic, pool) not in self._estimates:
            self._estimates[statistic, pool] = self._estimated(statistic, pool)
        return self._estimates[statistic, pool]

    def kept_as(self, statistic: Statistic, pool: str) -> Statistic:
        """Its name in the cells, for a sum that is this panel's own."""
        place = [pool, *(sorted(grouping_key(own)) for own in (self.grouping, self.within))]
        return Statistic(f"{statistic.name} in {json.dumps(place)}")

    def _estimated(self, statistic: Statistic, pool: Pool) -> Floats:
        """A row's weight outside a group is 1 less its weight w inside, and that squared is
        1 - 2 w + w²."""
        once = self._mixture.once(statistic, self.is_linear)
        is_twice = statistic.term.power == 2
        own = self._mixture.twice(statistic, self.is_linear) if is_twice else once
        if pool == "groups":
            return own
        whole = self._total(statistic, "overall")[self.stratum_of]
        return np.asarray(whole - 2 * once + own if is_twice else whole - once)

    @cached_property
    def _mixture(self) -> Mixture:
        at = [*map(match_key, self.grouping)].index(match_key(self.cells.estimated or ""))
        codes = [self.stratum_of, np.delete(self._codes, at, axis=1), self._codes[:, at]]
        return Mixture(np.column_stack(codes), self.attributes[at].labels, self._total)

    def _total(self, statistic: Statistic, pool: Pool = "groups") -> Floats:
        statistic = statistic if self.cells.weighted else statistic.unweighted
        if (statistic, pool) not in self._totals:
            if statistic.name in RANK_SUMS and (self.cells.scores or self.cells.ranks):
                self._totals |= {(Statistic(n), pool): v for n, v in self._rank_sums(pool).items()}
            elif statistic.term.merge == "sum":
                self._totals[statistic, pool] = self._summed(statistic, pool)
            else:
                length = self.depth if pool == "overall" else self.length
                self._totals[statistic, pool] = np.full(length, self._extreme(statistic))
        return self._totals[statistic, pool]

    def _summed(self, statistic: Statistic, pool: Pool) -> Floats:
        sums, values = self._pooled(self._merged(statistic), pool), self.cells.sums.get(statistic)
        if values is None or not (values < 0).any():
            return sums
        return without_residue(sums, self._pooled(self._by_pool(np.abs(values)), pool))

    def stated(self, name: str, pool: Pool) -> tuple[Floats, Mask]:
        """A metric that a frame or an example gives with no sums, and where that is of use."""
        cells, length = self.cells, self.depth if pool == "overall" else self.length
        values, usable = np.full(length, np.nan), np.zeros(length, dtype=bool)
        if name in cells.given and pool == "groups":
            merged = self._by_pool(np.ones(len(cells.codes)))[:length] > 1
            usable = ~np.isin(self.stratum_of, self.stratum_of[merged])
            values = np.where(usable, self._by_pool(cells.given[name])[:length], np.nan)
            if cells.origin == "example" and merged.any():  # its layers pool by their sizes
                totals = self._by_pool(cells.given[name] * cells.sums[SIZE])[:length]
                values, usable = totals / self.total(SIZE), np.ones(length, dtype=bool)
        elif name in cells.given and cells.origin == "example":
            # An example's groups pool to their mean, weighted by size.
            sizes = cells.sums[SIZE]
            own = cells.given[name] * (sizes / self._by_pool(sizes)[self.pool_of_cell])
            values = self._pooled(self._by_pool(own) * self._merged(SHARE), pool)
            values = values if pool == "overall" else divide(values, self.total(SHARE, pool))
            usable = ~usable
        elif (
            pool == "overall"
            and cells.pooled
            and grouping_key(cells.pooled.strata) == grouping_key(self.within)
        ):
            for at, stratum in enumerate(self.strata):
                keys = {match_key(attribute): match_key(v) for attribute, v in stratum.items()}
                row = cells.pooled.values.get(
                    tuple(keys[match_key(n)] for n in cells.pooled.strata), {}
                )
                values[at], usable[at] = row.get(name, np.nan), name in row
        return values, usable

    def score_counts(self, pool: Pool) -> Iterator[ScoreCounts]:
        """In the order of `total`."""
        scores = self.cells.scores
        assert scores is not None
        owner = self.pool_of_cell[scores.cell]
        if pool == "groups":
            yield from map(
                scores.take, positions_by(owner, self.length + self.depth + 1)[: self.length]
            )
            return
        stratum = np.append(self.stratum_of, np.arange(self.depth + 1))[owner]
        for at, own in enumerate(positions_by(stratum, self.depth + 1)[:-1]):
            if pool == "overall":
                yield scores.take(own)
            else:
                yield from (scores.take(own[owner[own] != group]) for group in self.groups_in(at))

    def _rank_sums(self, pool: Pool) -> dict[str, Floats]:
        totals = self.cells.ranks.totals if self.cells.ranks else {}
        key = json.dumps([pool, ordered_key(self.grouping), ordered_key(self.within)])
        if key not in totals and self.cells.scores:
            ranked = [auc_sums(counts) for counts in self.score_counts(pool)]
            totals[key] = {name: np.array([own[name] for own in ranked]) for name in RANK_SUMS}
        return totals[key]

    def _by_pool(self, values: Floats) -> Floats:
        return add_up(self.pool_of_cell, values, self.length + self.depth + 1)

    def _merged(self, statistic: Statistic) -> Floats:
        if statistic != SHARE:
            return self._by_pool(self.cells.sums[statistic])
        sizes, shares = self.total(SIZE), np.zeros(self.length + self.depth + 1)
        known = add_up(self.stratum_of, sizes, self.depth)[self.stratum_of]
        shares[: self.length] = sizes / (self.cells.people or 1 if self._share_of_all else known)
        shares[self.length :][np.diff(self._starts, append=0) == 0] = np.nan  # of nobody
        return shares

    def _extreme(self, statistic: Statistic) -> float:
        """Of the whole table, since a small group shows too little of a range."""
        if statistic == MAX_WEIGHT and statistic not in self.cells.sums:
            return 1.0
        values = self.cells.sums[statistic]
        return float(statistic.merged(values, np.zeros(len(values), dtype=np.intp), 1)[0])

    def _pooled(self, merged: Floats, pool: Pool) -> Floats:
        if pool == "groups":
            return merged[: self.length]
        pooled = np.zeros(self.depth if pool == "overall" else self.length)
        for strata, index in self._rows:
            rows = merged[index]
            if pool == "overall":
                pooled[strata] = rows.sum(axis=1)
            else:  # subtracting a group from the whole could leave 1e-17 for 0
                before = np.cumsum(np.pad(rows, ((0, 0), (1, 0))), axis=1)[:, :-2]
                after = np.cumsum(rows[:, ::-1], axis=1)[:, ::-1][:, 1:]
                pooled[index[:, :-1]] = before + after
        return pooled

    @cached_property
    def _rows(self) -> list[tuple[Ints, Ints]]:
        """Strata with equally many groups, and a row of pools for each, the unknown last."""
        starts, rows = np.array(self._starts), []
        for width in np.unique(np.diff(starts)):
            strata = np.flatnonzero(np.diff(starts) == width)
            groups = starts[strata, None] + np.arange(width)
            rows.append((strata, np.column_stack([groups, self.length + strata])))
        return rows


def _refuse_identifiers(cells: Cells, attributes: Sequence[str], most: int, what: str) -> None:
    if len(cells.codes) <= most:
        return
    positions = cells.positions(attributes)
    count = len(combinations(cells.codes[:, positions])[0])
    if count > most:
        widest = max((cells.attributes[at] for at in positions), key=lambda a: len(a.labels))
        raise DataError(
            f"there are {count:,} {what}, and the limit is {most:,}: {quoted([widest.name])} has "
            f"{len(widest.labels):,} values and looks like an identifier",
            "name a column of categories, or divide a number into bands with `split`",
        )
