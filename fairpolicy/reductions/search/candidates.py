"""The candidates: the models found so far, each as a column of terms that the solver may mix."""

from typing import Any

import numpy as np

from fairpolicy._arrays import Floats, Ints, add_up
from fairpolicy.errors import DataError
from fairpolicy.reductions.learner.learner import AnyLearner
from fairpolicy.reductions.learner.mixture import MixtureMember, ModelMixture
from fairpolicy.reductions.learner.readings import decisions_of, has_scores, numbers_of, scores_of
from fairpolicy.reductions.program.solver import Margin, Solver
from fairpolicy.reductions.program.terms import RateTerms, SquaredErrors, Terms

_THRESHOLDS = 30
FINE_THRESHOLDS = 200


class CandidateModels:
    """Each of `members` has one of the `columns`. The learner and the terms are both crossed, or
    neither is.

    A round makes one of the `fits`. After each, `sizes` gains the number of members, and
    `cell_weights` gains each cell's share of that fit's sample weights.
    """

    blocks: Ints | None = None

    def __init__(self, learner: AnyLearner, measure: Terms) -> None:
        self.learner = learner
        self.measure = measure
        self.readings = learner.readings
        self.fits = [learner.plain]
        self.members: list[MixtureMember] = []
        self.sizes: list[int] = []
        self.cell_weights: list[Floats] = []
        self._columns: dict[Any, Floats] = {}
        self._last: tuple[Floats, Floats] | None = None

    @property
    def columns(self) -> Floats:
        return np.array(list(self._columns.values())).T

    def respond(self, row_weights: Floats) -> Floats:
        """Fits to a measure's `row_weights`, keeps the model, and gives its predictions."""
        row_weights = row_weights.reshape(self.measure.views, -1).sum(axis=0)
        # The total stays that of the plain fit, so that regularisation means the same.
        scale = np.abs(row_weights).sum() / self._first_view(self.measure.weight).sum()
        if scale:
            row_weights = row_weights / scale
        if self._last is None or not np.allclose(row_weights, self._last[0], rtol=1e-9, atol=0):
            self._last = row_weights, self._respond(row_weights)
        return self._last[1]

    def _respond(self, row_weights: Floats) -> Floats:
        raise NotImplementedError

    def _first_view(self, values: Any) -> Any:
        return values[: self.measure.count]

    def _add(self, member: MixtureMember, terms: Floats) -> None:
        key = (member.cell, terms.tobytes())
        if key not in self._columns:
            self._columns[key] = terms
            self.members.append(member)

    def _end_round(self, weights: Floats) -> None:
        self.sizes.append(len(self.members))
        by_cell = np.bincount(self._first_view(self.measure.cell), weights)
        self.cell_weights.append(by_cell / weights.sum())


class ClassifierCandidates(CandidateModels):
    """Each fit at its own decisions and at thresholds of its scores, and the two constants.

    `classes` are the labels as the learner knows them, and `positive` is an index of them.
    """

    def __init__(self, learner: AnyLearner, rates: RateTerms, classes: Any, positive: int) -> None:
        super().__init__(learner, rates)
        self.rates = rates
        self._classes = classes
        self._positive = positive
        self._labels = classes[[1 - positive, positive]]
        self._add_plain(learner.plain)
        self._end_round(self._first_view(rates.weight))

    def mixture(self, weights: Floats) -> ModelMixture:
        used = np.flatnonzero(weights)
        return self._mix([self.members[index] for index in used], weights[used])

    def alone(self, member: MixtureMember) -> ModelMixture:
        return self._mix([member], np.ones(1))

    def plain_decisions(self) -> Floats:
        return self._decisions(self.learner.plain)

    def plain_scores(self) -> Floats:
        scores = self._scores(self.learner.plain)
        return self.plain_decisions() if scores is None else scores

    def tune(self, solver: Solver, margin: Margin, single: bool) -> None:
        """Adds what a mixture or a `single` model needs at that margin, with no reweighted fit."""

    def refine(self) -> None:
        """Adds finer thresholds, for choosing one model."""
        for model in self.fits:
            self._add_thresholds(model, FINE_THRESHOLDS)

    def _mix(self, members: list[MixtureMember], weights: Floats) -> ModelMixture:
        transformers = self.learner.transformers
        return ModelMixture(transformers, self._classes, self._positive, members, weights)

    def _add_plain(self, model: Any) -> None:
        self._add(MixtureMember(model), self.rates.terms(self._decisions(model)))
        self._add_constants()
        self._add_thresholds(model, _THRESHOLDS)

    def _add_constants(self) -> None:
        rates = self.rates
        self._add(MixtureMember(None, np.inf), rates.offset)
        self._add(MixtureMember(None, -np.inf), rates.offset + rates.slope @ rates.mass)

    def _respond(self, row_weights: Floats) -> Floats:
        # Where the best response is a constant, or nearly so, it is among the candidates already.
        if row_weights.min() >= 0 or row_weights.max() <= 0:
            return np.full(self.readings.count, float(row_weights.max() > 0))
        labels = self._first_view(self.rates.y)
        wanted = np.where(row_weights == 0, labels, row_weights > 0).astype(int)
        if not self.learner.can_learn(wanted):
            return np.full(self.readings.count, wanted.mean().round())
        model = self.learner.fit(self._labels[wanted], np.abs(row_weights))
        self.fits.append(model)
        decisions = self._add_refit(model, np.tile(row_weights, self.rates.views))
        self._end_round(np.abs(row_weights))
        return decisions

    def _add_refit(self, model: Any, gains: Floats) -> Floats:
        """Adds a reweighted fit, and gives its own decisions."""
        decisions = self._decisions(model)
        self._add(MixtureMember(model), self.rates.terms(decisions))
        self._add_thresholds(model, _THRESHOLDS, gains)
        return decisions

    def _decisions(self, model: Any) -> Floats:
        decisions = self.readings.of(decisions_of, model, self._classes, self._positive)
        return np.asarray(decisions, float)

    def _scores(self, model: Any) -> Floats | None:
        return self.readings.of(scores_of, model, self._positive) if has_scores(model) else None

    def _add_thresholds(self, model: Any, count: int, gains: Floats | None = None) -> None:
        scores = self._scores(model)
        if scores is None:
            return
        rates = self.rates
        cuts = _thresholds(scores, rates.weight, count, gains)
        selected = _selected(scores, cuts, rates.slot, rates.weight, rates.slots)
        for cut, terms in zip(cuts, rates.offset + selected @ rates.slope.T, strict=True):
            self._add(MixtureMember(model, float(cut)), terms)


class GroupThresholdCandidates(ClassifierCandidates):
    """Thresholds of one fit. Each cell is a block, whose columns are its share of the terms."""

    def _add_plain(self, model: Any) -> None:
        scores = self._scores(model)
        if scores is None:
            raise DataError(
                f"group_thresholds=True needs scores, and {type(model).__name__} gives none",
                "use a learner with decision_function or predict_proba",
            )
        rates = self.rates
        plain = rates.selected(self._decisions(model))
        cell_of_slot = np.arange(rates.slots) // 2 % rates.cells
        for cell in range(rates.cells):
            rows = rates.cell == cell
            slots = np.flatnonzero(cell_of_slot == cell)
            weight = rates.weight[rows]
            gains = weight * (2 * rates.y[rows] - 1)
            cuts = _thresholds(scores[rows], weight, FINE_THRESHOLDS // 2, gains)
            cuts = np.array([-np.inf, *cuts, np.inf])
            slot = np.searchsorted(slots, rates.slot[rows])
            above_cuts = _selected(scores[rows], cuts, slot, weight, len(slots))
            shares = np.vstack([plain[slots], above_cuts]) @ rates.slope[:, slots].T
            # The blocks' terms are added up, so only the first holds the offset.
            shares += rates.offset if cell == 0 else 0.0
            for threshold, terms in zip([None, *cuts], shares, strict=True):
                self._add(MixtureMember(model, threshold, cell), terms)
        self.blocks = np.array([member.cell for member in self.members])


class RegressorCandidates(CandidateModels):
    def __init__(self, learner: AnyLearner, errors: SquaredErrors) -> None:
        super().__init__(learner, errors)
        self._plain = self._predictions(learner.plain)
        self._add(MixtureMember(learner.plain), errors.terms(self._plain))
        self._end_round(self._first_view(errors.weight))

    def _respond(self, row_weights: Floats) -> Floats:
        if row_weights.max() <= 0:
            return self._plain
        weights = row_weights.clip(0)
        model = self.learner.fit(self.learner.y, weights)
        self.fits.append(model)
        predictions = self._predictions(model)
        self._add(MixtureMember(model), self.measure.terms(predictions))
        self._end_round(weights)
        return predictions

    def _predictions(self, model: Any) -> Floats:
        return np.asarray(self.readings.of(numbers_of, model))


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
