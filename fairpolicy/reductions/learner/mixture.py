"""A fitted mixture of classifiers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask
from fairpolicy.reductions.learner.blend import Blend
from fairpolicy.reductions.learner.learner import transformed
from fairpolicy.reductions.learner.readings import (
    Reading,
    chances_of,
    decisions_of,
    has_scores,
    scores_of,
)
from fairpolicy.reductions.sample import row_count


@dataclass(frozen=True)
class Member:
    """A model's own decisions, or its scores above a threshold; with a `cell`, for its rows only.

    With no model, the threshold is -inf to select everybody and inf to select nobody.
    """

    model: Any = None
    threshold: float | None = None
    cell: int | None = None


@dataclass(frozen=True)
class Mixture:
    """`positive` is an index of `classes`."""

    transformers: list[Any]
    classes: Any
    positive: int
    members: list[Member]
    weights: Floats

    def read(self, X: Any) -> Reading:
        return Reading(transformed(self.transformers, X), row_count(X))

    def risk(self, reading: Reading) -> Floats | None:
        """The first member's own estimate of the positive label's chance, if it has one."""
        model = self.members[0].model
        if not hasattr(model, "predict_proba"):
            return None
        return np.asarray(reading.of(chances_of, model)[:, self.positive])

    def chance(self, reading: Reading, cell: Ints | None = None) -> Floats:
        """Of a positive decision."""
        selected, rejected = np.zeros(reading.count), np.zeros(reading.count)
        for member, weight in zip(self.members, self.weights, strict=True):
            decisions = self._decisions(member, reading)
            share = weight if member.cell is None else weight * (cell == member.cell)
            selected += share * decisions
            rejected += share * ~decisions
        return selected / (selected + rejected)  # exactly 0 or 1 where the members agree

    def lead(self, reading: Reading, cell: Ints | None = None) -> Floats:
        """With one member a row: above 0 where it is selected, and below 0 elsewhere."""
        leads = np.zeros(reading.count)
        for member in self.members:
            sides = np.where(self._decisions(member, reading), 1.0, -1.0)
            scores = self._scores(member.model, reading)
            if member.threshold is not None and np.isfinite(member.threshold):
                own = np.abs(scores - member.threshold).clip(np.finfo(float).tiny) * sides
            else:  # no threshold is known, so the scores only order the rows on each side
                own = sides + np.arctan(scores) / 2
            leads = np.where(member.cell is None or cell == member.cell, own, leads)
        return leads

    def _decisions(self, member: Member, reading: Reading) -> Mask:
        if member.threshold is None:
            return np.asarray(reading.of(decisions_of, member.model, self.classes, self.positive))
        return self._scores(member.model, reading) > member.threshold

    def _scores(self, model: Any, reading: Reading) -> Floats:
        if isinstance(model, Blend):
            return model.scores(reading)
        if not has_scores(model):
            return np.zeros(reading.count)
        return np.asarray(reading.of(scores_of, model, self.positive))
