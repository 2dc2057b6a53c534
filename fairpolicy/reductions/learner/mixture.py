"""What a fitted classifier keeps: a mixture of models, or of scores that blend several."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask
from fairpolicy.reductions.learner.learner import transformed
from fairpolicy.reductions.learner.readings import (
    Readings,
    chances_of,
    decisions_of,
    has_scores,
    scores_of,
)
from fairpolicy.reductions.sample import row_count

_SMALLEST_CHANCE = 1e-3


class GroupModel(NamedTuple):
    """Predicts the group of the rows with the `label` 0 or 1, or of all rows."""

    model: Any
    label: int | None


@dataclass(frozen=True)
class Blend:
    """One score: the chance of the positive label, plus multiples of what other models say.

    Those are estimates of the `groups`, or `refits` of the learner to other weights. The best
    classifier under rules on rates has the first form, if the chances are right.
    `positive` is a column of the `model`'s chances. The `multipliers` go with `parts`.
    """

    model: Any
    positive: int
    groups: tuple[GroupModel, ...] = ()
    refits: tuple[Any, ...] = ()
    multipliers: tuple[float, ...] = (0.0, 1.0)

    def parts(self, readings: Readings) -> Iterator[Floats]:
        """The positive label's log odds and chance, then the other models' chances.

        Each model's first class is left out, since it follows from the others.
        """
        risk = readings.of(chances_of, self.model)[:, self.positive]
        yield np.log((risk + _SMALLEST_CHANCE) / (1 - risk + _SMALLEST_CHANCE))
        yield risk
        for model, label in self.groups:
            for chance in readings.of(chances_of, model).T[1:]:
                if label is None:
                    yield chance
                else:
                    yield (risk if label else 1 - risk) * chance
        for model in self.refits:
            yield readings.of(chances_of, model)[:, self.positive]

    def scores(self, readings: Readings) -> Floats:
        # A matrix product would round differently in batches of different sizes.
        return np.asarray(sum(map(np.multiply, self.multipliers, self.parts(readings))))


@dataclass(frozen=True)
class MixtureMember:
    """A model's own decisions, or its scores above a threshold; with a `cell`, for its rows only.

    With no model, the threshold is -inf to select everybody and inf to select nobody.
    """

    model: Any = None
    threshold: float | None = None
    cell: int | None = None


@dataclass(frozen=True)
class ModelMixture:
    """Each decision is drawn from the members, by their weights. `positive` indexes `classes`."""

    transformers: list[Any]
    classes: Any
    positive: int
    members: list[MixtureMember]
    weights: Floats

    def read(self, X: Any) -> Readings:
        return Readings(transformed(self.transformers, X), row_count(X))

    def risk(self, readings: Readings) -> Floats | None:
        """The first member's own estimate of the positive label's chance, if it has one."""
        model = self.members[0].model
        if not hasattr(model, "predict_proba"):
            return None
        return np.asarray(readings.of(chances_of, model)[:, self.positive])

    def chance(self, readings: Readings, cell: Ints | None = None) -> Floats:
        """Each row's chance of a positive decision."""
        selected, rejected = np.zeros(readings.count), np.zeros(readings.count)
        for member, weight in zip(self.members, self.weights, strict=True):
            decisions = self._decisions(member, readings)
            share = weight if member.cell is None else weight * (cell == member.cell)
            selected += share * decisions
            rejected += share * ~decisions
        return selected / (selected + rejected)  # exactly 0 or 1 where the members agree

    def lead(self, readings: Readings, cell: Ints | None = None) -> Floats:
        """Gives a score that is above 0 just where a row is selected. Each row has one member."""
        leads = np.zeros(readings.count)
        for member in self.members:
            sides = np.where(self._decisions(member, readings), 1.0, -1.0)
            scores = self._scores(member.model, readings)
            if member.threshold is not None and np.isfinite(member.threshold):
                lead = np.abs(scores - member.threshold).clip(np.finfo(float).tiny) * sides
            else:  # no threshold is known, so the scores only order the rows on each side
                lead = sides + np.arctan(scores) / 2
            leads = np.where(member.cell is None or cell == member.cell, lead, leads)
        return leads

    def _decisions(self, member: MixtureMember, readings: Readings) -> Mask:
        if member.threshold is None:
            return np.asarray(readings.of(decisions_of, member.model, self.classes, self.positive))
        return self._scores(member.model, readings) > member.threshold

    def _scores(self, model: Any, readings: Readings) -> Floats:
        if isinstance(model, Blend):
            return model.scores(readings)
        if not has_scores(model):
            return np.zeros(readings.count)
        return np.asarray(readings.of(scores_of, model, self.positive))
