"""Folds subgroups that are near copies. It chooses what is shown, and decides no verdict."""

from typing import NamedTuple

import numpy as np

from fairpolicy._arrays import Floats, Ints
from fairpolicy.cells.subgroups import Subgroups
from fairpolicy.measures.sums import SIZE

_OF_THE_SMALLER, _OF_THE_LARGER = 0.9, 0.5


class Fold(NamedTuple):
    """The position of a group that is shown, and those of its near copies, among all groups."""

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
    sizes = panel.total(SIZE)[groups]
    left = np.arange(len(groups))
    folds: list[Fold] = []
    while len(left) and len(folds) < most:
        chosen = int(left[0])
        is_as_bad = values[left] >= shown[chosen]
        wider = left[panel.are_wider(groups[left], groups[chosen]) & is_as_bad]
        if len(wider):
            chosen = int(wider[sizes[wider].argmax()])
        left = left[left != chosen]
        people = panel.cells.sums[SIZE] * panel.members(groups[chosen])
        (shared,), _ = panel.totals_of([people], groups[left])
        smaller = np.minimum(sizes[left], sizes[chosen])
        larger = np.maximum(sizes[left], sizes[chosen])
        is_copy = shared >= np.minimum(_OF_THE_SMALLER * smaller, _OF_THE_LARGER * larger)
        folds.append(Fold(chosen, left[is_copy].tolist()))
        left = left[~is_copy]
    return folds
