"""Folds subgroups that are near copies. It chooses what is shown, and decides no verdict."""

from typing import NamedTuple

import numpy as np

from fairpolicy._arrays import Floats, Ints
from fairpolicy.cells.subgroups import Subgroups
from fairpolicy.measures.sums import SIZE

_OF_THE_SMALLER, _OF_THE_LARGER = 0.9, 0.5


class Fold(NamedTuple):
    """Places among the groups that were folded."""

    at: int
    copies: list[int]


def by_overlap(
    panel: Subgroups, groups: Ints, values: Floats, shown: Floats, most: int
) -> list[Fold]:
    """`groups` come worst first. Two are near copies if they share nearly all of the smaller, or
    half of the larger.

    Higher `values` are worse. A group gives way to one with fewer attributes whose value is as bad
    as its own is `shown` to be.
    """
    left, sizes, found = np.arange(len(groups)), panel.total(SIZE)[groups], list[Fold]()
    while len(left) and len(found) < most:
        at = int(left[0])
        wider = left[panel.are_wider(groups[left], groups[at]) & (values[left] >= shown[at])]
        if len(wider):
            at = int(wider[sizes[wider].argmax()])
        left = left[left != at]
        people = panel.cells.sums[SIZE] * panel.members(groups[at])
        ((shared,), _) = panel.totals_of([people], groups[left])
        smaller, larger = np.minimum(sizes[left], sizes[at]), np.maximum(sizes[left], sizes[at])
        is_copy = shared >= np.minimum(_OF_THE_SMALLER * smaller, _OF_THE_LARGER * larger)
        found.append(Fold(at, left[is_copy].tolist()))
        left = left[~is_copy]
    return found
