"""The pairs of groups that `one_vs_all` runs over."""

from collections.abc import Callable
from typing import NamedTuple, cast

import numpy as np

from fairpolicy._arrays import Floats, Ints, row_sums

MAX_PAIRS = 5_000_000
# Up to this many groups every pair is listed, so that a result can count those that fail.
FEW_GROUPS = 100
_CHUNK = 1 << 17


class Pairs(NamedTuple):
    """The columns of the two sides of each pair."""

    first: Ints
    second: Ints

    def in_chunks(self, compute: Callable[["Pairs"], Floats]) -> Floats:
        """Computes a column for each pair, holding the working arrays of only some at a time."""
        count = len(self.first)
        head = compute(self._chunk(0))
        if count <= _CHUNK:
            return head
        values = np.empty((len(head), count))
        values[:, :_CHUNK] = head
        for start in range(_CHUNK, count, _CHUNK):
            values[:, start : start + _CHUNK] = compute(self._chunk(start))
        return values

    def _chunk(self, start: int) -> "Pairs":
        return Pairs(self.first[start : start + _CHUNK], self.second[start : start + _CHUNK])


def pair_count(groups: int) -> int:
    return groups * (groups - 1) // 2


def pairs_among(groups: Ints) -> Pairs:
    """Each of the groups with each later one."""
    if pair_count(len(groups)) > _CHUNK and groups.max() <= np.iinfo(np.int16).max:
        groups = cast(Ints, groups.astype(np.int16))  # millions of pairs then take 4 bytes each
    is_later = ~np.tri(len(groups), dtype=bool)
    seconds = np.broadcast_to(groups, is_later.shape)
    return Pairs(seconds.T[is_later], seconds[is_later])


def deciding_pairs(values: Floats, sizes: Floats | None) -> Pairs:
    """Pairs of one stratum that include the widest gap, weighted or not, and the lowest ratio.

    A pair takes its smaller group's weight, so each group need only meet the highest and the
    lowest of the groups that are at least as large. A group that is undefined meets them too.
    """
    order = np.arange(len(values)) if sizes is None else np.argsort(-sizes, kind="stable")
    ordered, position = values[order], np.arange(len(values))
    partners = []
    for extreme in (np.fmax, np.fmin):
        is_record = ordered == extreme.accumulate(ordered)
        partners.append(order[np.maximum.accumulate(np.where(is_record, position, 0))[:-1]])
    return Pairs(np.tile(order[1:], 2), np.concatenate(partners))


def pair_weights(pairs: Pairs, sizes: Floats, power: float) -> Floats:
    """Each pair's smaller size to that power, scaled to average 1 over all pairs of groups."""
    groups = sizes.shape[1]
    partners_as_large = np.arange(groups)[::-1]
    mean = row_sums(np.sort(sizes) ** power * partners_as_large) / max(pair_count(groups), 1)
    return np.asarray(np.minimum(*(sizes.take(side, axis=1) for side in pairs)) ** power / mean)
