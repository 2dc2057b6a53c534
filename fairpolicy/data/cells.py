"""The small table of sums that every input is reduced to.

With w a row's weight (1 without sample weights), the sums are named:

    size, positives, negatives    people, never weighted
    weight                        sum of w
    n_T                           sum of w over the rows of tally T, such as n_tp
    sum_M                         sum of w x, where the metric M is the mean of x
    miss_K                        sum of w (score - label) in calibration bin K
    squares_M                     sum of w² x², for intervals
    w2_weight, w2_n_T, w2_sum_M   as above with w² for w, for intervals on weighted rows
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import NDArray

from fairpolicy.language.names import match_key

if TYPE_CHECKING:
    from fairpolicy.data.ranking import ScoreCounts

Floats = NDArray[np.float64]
Ints = NDArray[np.intp]
Mask = NDArray[np.bool_]
Sums = dict[str, Floats]

UNKNOWN = -1
CALIBRATION_BINS = 10


@dataclass(frozen=True)
class Attribute:
    """`labels` holds each group value in display order, expected ones without rows included."""

    name: str
    labels: tuple[str, ...]


@dataclass(frozen=True)
class Pooled:
    """A frame's own `overall`, by the match keys of its control features' values."""

    strata: tuple[str, ...]
    values: dict[tuple[str, ...], dict[str, float]]


@dataclass(frozen=True)
class Cells:
    """One row for each combination of attribute values that has people.

    `codes` has a column an attribute, which indexes its labels or is UNKNOWN. `given` holds
    metrics that a frame or an example states with no sums behind them. `ranges` holds the least
    and greatest row value of each mean.
    """

    attributes: tuple[Attribute, ...]
    codes: Ints
    sums: Sums
    origin: Literal["table", "frame", "example"] = "table"
    given: Sums = field(default_factory=dict)
    pooled: Pooled | None = None
    scores: ScoreCounts | None = None
    dropped: int = 0
    weighted: bool = False
    largest_weight: float = 1.0
    ranges: dict[str, tuple[float, float]] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    provenance: dict[str, Any] = field(default_factory=dict)

    @property
    def people(self) -> int | None:
        """All rows, dropped ones included. None for a frame without sizes."""
        return round(self.sums["size"].sum()) + self.dropped if "size" in self.sums else None

    def positions(self, names: Sequence[str]) -> list[int]:
        keys = [match_key(attribute.name) for attribute in self.attributes]
        return [keys.index(match_key(name)) for name in names]


def combinations(codes: Ints) -> tuple[Ints, Ints]:
    """The distinct rows of `codes` in order, and each row's index among them."""
    index = np.zeros(len(codes), dtype=np.intp)
    first = index[:1]
    for column in codes.T:
        merged = index * (column.max(initial=0) + 2) + column + 1
        _, first, index = np.unique(merged, return_index=True, return_inverse=True)
    return codes[first], index


def add_up(index: Ints, values: NDArray[Any], length: int) -> Floats:
    return np.bincount(index, values, length).astype(np.float64, copy=False)
