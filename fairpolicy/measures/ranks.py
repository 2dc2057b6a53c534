"""What depends on the order of scores: AUC and the median."""

from __future__ import annotations

from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fairpolicy._arrays import Floats, Ints, Mask, add_up
from fairpolicy.measures.sums import Rows


@dataclass(frozen=True)
class ScoreCounts:
    """The weight of each cell and label at each score, sorted by score.

    On very large tables a "score" is a narrow bin, from `low` to `high`; else the two are equal.
    Where a baseline is read, its decisions have entries of their own.
    """

    cell: Ints
    positive: Mask
    low: Floats
    high: Floats
    rows: Floats
    people: Floats
    weight: Floats
    w2_weight: Floats
    baseline: Mask

    @property
    def is_binned(self) -> bool:
        return bool((self.high > self.low).any())

    def take(self, index: NDArray[Any]) -> ScoreCounts:
        return ScoreCounts(*(getattr(self, field.name)[index] for field in fields(self)))

    def merged(self, other: ScoreCounts) -> ScoreCounts:
        parts = ((getattr(self, f.name), getattr(other, f.name)) for f in fields(self))
        joined = ScoreCounts(*(np.concatenate(part) for part in parts))
        return joined.take(np.argsort(joined.low, kind="stable"))

    def median_at(self) -> int:
        """The entry that holds the lower median. Being above it is being above the median."""
        running = np.cumsum(self.weight)
        return int(np.searchsorted(running, running[-1] / 2 * (1 - 1e-12)))

    def by_median(self) -> Rows:
        return self._rows({"above_median": self.low > self.low[self.median_at()]})

    def by_decision(self, chosen: Mask) -> Rows:
        facts = {"label": self.positive, "decision": chosen, "correct": self.positive == chosen}
        return self._rows(facts | {"baseline_decision": self.baseline})

    def _rows(self, facts: dict[str, Mask]) -> Rows:
        return Rows(facts, lambda term: (self.people, self.weight, self.w2_weight)[term.power])

    def levels(self) -> tuple[Ints, Floats, Floats]:
        """Each entry's index among the distinct scores, and each score's weight by label."""
        level = np.cumsum(np.diff(self.low, prepend=self.low[:1]) > 0, dtype=np.intp)
        length = int(level[-1]) + 1 if len(level) else 0
        positives = add_up(level, self.weight * self.positive, length)
        return level, positives, add_up(level, self.weight * ~self.positive, length)


_MOMENTS = ("weight", "w2_weight", "w2_sum", "squares")
RANK_MOMENTS = [f"{side}_{moment}" for side in ("positive", "negative") for moment in _MOMENTS]
RANK_SUMS = [*RANK_MOMENTS, "auc", "binning_error"]


def auc_sums(counts: ScoreCounts) -> dict[str, float]:
    """The AUC, the most that binning can have moved it, and the moments of its placements.

    A positive's placement is the share of negatives below it, and a negative's is the share of
    positives above it. Both average to the AUC.
    """
    level, positives, negatives = counts.levels()
    totals = {"positive": positives.sum(), "negative": negatives.sum()}
    with np.errstate(all="ignore"):
        below = (np.cumsum(negatives) - negatives / 2) / totals["negative"]
        above = 1 - (np.cumsum(positives) - positives / 2) / totals["positive"]
        binned = add_up(level, counts.high > counts.low, len(positives)) > 0
        pairs = totals["positive"] * totals["negative"]
        sums = {
            "auc": (positives * below).sum() / totals["positive"] if pairs else np.nan,
            "binning_error": (positives * negatives)[binned].sum() / 2 / pairs if pairs else 0.0,
        }
    for side, placement in (("positive", below[level]), ("negative", above[level])):
        squared = counts.w2_weight * (counts.positive == (side == "positive"))
        sums[f"{side}_weight"] = totals[side]
        sums[f"{side}_w2_weight"] = squared.sum()
        sums[f"{side}_w2_sum"] = (squared * placement).sum()
        sums[f"{side}_squares"] = (squared * placement**2).sum()
    return sums


def roc_curve(counts: ScoreCounts) -> tuple[Floats, Floats]:
    """False and true positive rates, from (0, 0) to (1, 1). It needs both classes."""
    _, positives, negatives = counts.levels()
    fpr, tpr = (np.cumsum([0, *side[::-1]]) / side.sum() for side in (negatives, positives))
    return fpr, tpr
