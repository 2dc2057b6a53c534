"""The models found so far, each as a column of terms."""

from dataclasses import replace
from typing import Any

import numpy as np

from fairpolicy._arrays import Floats, Ints, add_up
from fairpolicy.errors import DataError
from fairpolicy.reductions.learner.folds import can_learn
from fairpolicy.reductions.learner.learner import Learner
from fairpolicy.reductions.learner.mixture import Member, Mixture
from fairpolicy.reductions.learner.readings import decisions_of, has_scores, numbers_of, scores_of
from fairpolicy.reductions.program.solver import Solver
from fairpolicy.reductions.program.terms import Measure, Rates, SquaredErrors

_THRESHOLDS = 30
FINE_THRESHOLDS = 200


class Pool:
    """After each fit, `sizes` gains the pool's length and `cell_weights` each cell's share."""

    blocks: Ints | None = None

    def __init__(self, learner: Learner, measure: Measure) -> None:
        self.learner, self.measure = learner, measure
        is_crossed = measure.views > 1
        self.reading = learner.crossed if is_crossed else learner.reading
        self.fits_a_round = int(learner.fold.max()) + 2 if is_crossed else 1
        self.members: list[Member] = []
        self.sizes: list[int] = []
        self.cell_weights: list[Floats] = []
        self._columns: dict[Any, Floats] = {}
        self._last: tuple[Floats, Floats] | None = None

    @property
    def columns(self) -> Floats:
        return np.array(list(self._columns.values())).T

    def respond(self, row_weights: Floats) -> Floats:
        """Fits to a measure's `row_weights`, pools the model, and gives its predictions."""
        row_weights = row_weights.reshape(self.measure.views, -1).sum(axis=0)
        scale = np.abs(row_weights).sum() / self._once(self.measure.weight).sum()
        # The total stays that of the plain fit, so that regularisation means the same.
        row_weights = row_weights / scale if scale else row_weights
        if self._last is None or not np.allclose(row_weights, self._last[0], 1e-9, 0):
            self._last = row_weights, self._respond(row_weights)
        return self._last[1]

    def _respond(self, row_weights: Floats) -> Floats:
        raise NotImplementedError

    def _once(self, values: Any) -> Any:
        """Of the first view."""
        return values[: self.measure.count]

    def _add(self, member: Member, terms: Floats) -> None:
        key = (member.cell, terms.tobytes())
        if key not in self._columns:
            self._columns[key] = terms
            self.members.append(member)

    def _record(self, weights: Floats) -> None:
        self.sizes.append(len(self.members))
        self.cell_weights.append(
            np.bincount(self._once(self.measure.cell), weights) / weights.sum()
        )


class ClassifierPool(Pool):
    """Each fit at its own decisions and at thresholds of its scores, and the two constants."""

    def __init__(self, learner: Learner, rates: Rates, classes: Any, positive: int) -> None:
        super().__init__(learner, rates)
        self.rates, self._classes, self._positive = rates, classes, positive
        self._labels = classes[[1 - positive, positive]]
        self.models = [learner.plain]
        self._begin(learner.plain)
        self._record(self._once(rates.weight))

    def mixture(self, weights: Floats) -> Mixture:
        used = np.flatnonzero(weights)
        members = [self.members[at] for at in used]
        return replace(self.alone(Member()), members=members, weights=weights[used])

    def alone(self, member: Member) -> Mixture:
        transformers = self.learner.transformers
        return Mixture(transformers, self._classes, self._positive, [member], np.ones(1))

    def first_decisions(self) -> Floats:
        """Those of the plain fit."""
        return self._decisions(self.models[0])

    def tune(self, solver: Solver) -> None:
        """Adds what the solver needs at its present margin, if that takes no further fits."""

    def refine(self) -> None:
        """Adds finer thresholds, for choosing one model."""
        for model in self.models:
            self._add_thresholds(model, FINE_THRESHOLDS)

    def _begin(self, model: Any) -> None:
        self._add(Member(model), self.rates.terms(self._decisions(model)))
        self._add_constants()
        self._add_thresholds(model, _THRESHOLDS)

    def _add_constants(self) -> None:
        rates = self.rates
        self._add(Member(None, np.inf), rates.offset)
        self._add(Member(None, -np.inf), rates.offset + rates.slope @ rates.mass)

    def _respond(self, row_weights: Floats) -> Floats:
        views = self.rates.views
        if row_weights.min() >= 0 or row_weights.max() <= 0:  # a constant, and in the pool
            return np.full(self.reading.count, float(row_weights.max() > 0))
        wanted = np.where(row_weights == 0, self._once(self.rates.y), row_weights > 0).astype(int)
        if views > 1 and not can_learn(wanted, self.learner.fold):  # all but a constant
            return np.full(self.reading.count, wanted.mean().round())
        model = self.learner.fit(self._labels[wanted], np.abs(row_weights))
        self.models.append(model)
        decisions = self._decisions(model)
        self._add(Member(model), self.rates.terms(decisions))
        self._add_thresholds(model, _THRESHOLDS, np.tile(row_weights, views))
        self._record(np.abs(row_weights))
        return decisions

    def _decisions(self, model: Any) -> Floats:
        return np.asarray(
            self.reading.of(decisions_of, model, self._classes, self._positive), float
        )

    def _scores(self, model: Any) -> Floats | None:
        return self.reading.of(scores_of, model, self._positive) if has_scores(model) else None

    def _add_thresholds(self, model: Any, count: int, gains: Floats | None = None) -> None:
        scores, rates = self._scores(model), self.rates
        if scores is not None:
            cuts = _thresholds(scores, rates.weight, count, gains)
            selected = _selected(scores, cuts, rates.slot, rates.weight, rates.slots)
            for cut, terms in zip(cuts, rates.offset + selected @ rates.slope.T, strict=True):
                self._add(Member(model, float(cut)), terms)


class GroupThresholdPool(ClassifierPool):
    """One fit. Each cell is a block, whose columns are its own share of the terms."""

    def _begin(self, model: Any) -> None:
        scores, rates = self._scores(model), self.rates
        if scores is None:
            raise DataError(
                f"group_thresholds=True needs scores, and {type(model).__name__} gives none",
                "use a learner with decision_function or predict_proba",
            )
        plain = rates.selected(self._decisions(model))
        cell_of_slot = np.arange(rates.slots) // 2 % rates.cells
        for cell in range(rates.cells):
            rows, slots = rates.cell == cell, np.flatnonzero(cell_of_slot == cell)
            own, label, weight = scores[rows], rates.y[rows], rates.weight[rows]
            cuts = _thresholds(own, weight, FINE_THRESHOLDS // 2, weight * (2 * label - 1))
            cuts = np.array([-np.inf, *cuts, np.inf])
            members = [Member(model, None, cell), *(Member(model, cut, cell) for cut in cuts)]
            slot = np.searchsorted(slots, rates.slot[rows])
            selected = np.vstack([plain[slots], _selected(own, cuts, slot, weight, len(slots))])
            shares = selected @ rates.slope[:, slots].T + rates.offset * (cell == 0)
            for member, terms in zip(members, shares, strict=True):
                self._add(member, terms)
        self.blocks = np.array([member.cell for member in self.members])


class RegressorPool(Pool):
    def __init__(self, learner: Learner, errors: SquaredErrors) -> None:
        super().__init__(learner, errors)
        model = learner.plain
        self.plain = self._predictions(model)
        # The solver's tolerances are absolute, so losses are counted in the plain fit's worst.
        errors.scale = float(errors.terms(self.plain).max()) or 1.0
        self._add(Member(model), errors.terms(self.plain))
        self._record(self._once(errors.weight))

    def _respond(self, row_weights: Floats) -> Floats:
        if row_weights.max() <= 0:
            return self.plain
        weights = row_weights.clip(0)
        model = self.learner.fit(self.learner.y, weights)
        predictions = self._predictions(model)
        self._add(Member(model), self.measure.terms(predictions))
        self._record(weights)
        return predictions

    def _predictions(self, model: Any) -> Floats:
        return np.asarray(self.reading.of(numbers_of, model))


def _thresholds(scores: Floats, weight: Floats, count: int, gains: Floats | None) -> Floats:
    """About `count` quantiles, and the threshold that selects the most of `gains`.

    Each lies midway between two scores, so that rounding in another batch changes no decision.
    """
    order = np.flatnonzero(weight)
    order = order[np.argsort(scores[order])]
    ranked = scores[order].clip(-1e300, 1e300)
    gaps = np.flatnonzero(np.diff(ranked) > 1e-9 * np.maximum(np.abs(ranked[1:]), 1e-3))
    if len(gaps) > count:
        shares = np.cumsum(weight[order])[gaps] / weight.sum()
        chosen = np.searchsorted(shares, np.arange(1, count + 1) / (count + 1))
        if gains is not None:
            chosen = np.append(chosen, np.cumsum(gains[order])[gaps].argmin())
        gaps = gaps[np.unique(chosen.clip(max=len(gaps) - 1))]
    return np.asarray((ranked[gaps] + ranked[gaps + 1]) / 2)


def _selected(scores: Floats, cuts: Floats, slot: Ints, weight: Floats, slots: int) -> Floats:
    """The weight above each of the sorted `cuts`, by slot."""
    bands = np.searchsorted(cuts, scores) * slots + slot
    table = add_up(bands, weight, (len(cuts) + 1) * slots).reshape(-1, slots)
    return np.cumsum(table[:0:-1], axis=0)[::-1]
