"""The pairs of groups that `one_vs_all` runs over."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fairpolicy.data.cells import Floats, Ints
from fairpolicy.data.panel import Panel
from fairpolicy.errors import DataError, quoted

MAX_PAIRS = 5_000_000
# Up to this many groups every pair is listed, so that a result can count those that fail.
FEW_GROUPS = 100


@dataclass(frozen=True)
class Pairs:
    first: Ints
    second: Ints


def pair_count(groups: int) -> int:
    return groups * (groups - 1) // 2


def check_pair_limit(panel: Panel, groups: int) -> None:
    if pair_count(groups) > MAX_PAIRS:
        raise DataError(
            f"{groups:,} groups make {pair_count(groups):,} pairs, and the limit is "
            f"{MAX_PAIRS:,}: {quoted([panel.identifier()])} looks like an identifier",
            "use coarser groups or one_vs_mean; without `confidence`, the widest gap and the "
            "lowest ratio have no such limit",
        )


def all_pairs(panel: Panel, groups: int) -> Pairs:
    check_pair_limit(panel, groups)
    return Pairs(*np.triu_indices(groups, 1))


def deciding_pairs(values: Floats, sizes: Floats | None) -> Pairs:
    """A few pairs that include the widest gap, weighted or not, and the lowest ratio.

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


def pair_weights(pairs: Pairs, sizes: Floats, inverse: bool) -> Floats:
    """Each pair's smaller group's weight, scaled to average 1 over all pairs of groups."""
    power = -1.0 if inverse else 1.0
    partners_as_large = np.arange(len(sizes))[::-1]
    mean = (np.sort(sizes) ** power * partners_as_large).sum() / max(pair_count(len(sizes)), 1)
    return np.asarray(np.minimum(sizes[pairs.first], sizes[pairs.second]) ** power / mean)
