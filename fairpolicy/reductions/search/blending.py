"""Blended scores as candidates: a few fits, whose multipliers are tuned at no further fit.

The linear program's duals set the multipliers, on out-of-fold estimates, and a logistic regression
turns the best mixture of scores into one. Each fit is also a candidate by itself, so no blend wins
that a single fit beats.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from fairpolicy._arrays import Floats, Mask
from fairpolicy.errors import printable
from fairpolicy.reductions.learner.learner import CrossedLearner
from fairpolicy.reductions.learner.mixture import Blend, MixtureMember
from fairpolicy.reductions.parameters import warn
from fairpolicy.reductions.program.solver import Margin, Solver
from fairpolicy.reductions.program.terms import RateTerms
from fairpolicy.reductions.search.candidates import FINE_THRESHOLDS, ClassifierCandidates
from fairpolicy.reductions.search.group_estimates import NoEstimate, group_models
from fairpolicy.reductions.search.tuner import Tuner

_REFIT_THRESHOLDS = 50
_LEAST_LABELLED = 0.2  # This share of the rows must be in groups that keep their labels.
_MOST_MILDER_STEPS = 12
_MOST_ROUNDS = 20
_SMOOTHING = 0.5
_SMALLEST_GAIN = 3e-4
_MOST_STEPS = 15
_FIRST_STEP, _LAST_STEP = 0.5, 0.05
# The steps land on either side of a limit, so the last ones aim so many standard errors inside it.
_INSIDE = (0.03, 0.06, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1.0)


class BlendCandidates(ClassifierCandidates):
    """Scores that blend the plain fit with reweighted ones. `rates` must be crossed.

    Given `fits_for_groups`, they also blend estimates of the groups, once a rule needs them.
    """

    learner: CrossedLearner

    def __init__(
        self,
        learner: CrossedLearner,
        rates: RateTerms,
        classes: Any,
        positive: int,
        fits_for_groups: int = 0,
    ) -> None:
        self._fits_for_groups = fits_for_groups
        self._tuner: Tuner | None = None
        super().__init__(learner, rates, classes, positive)

    @property
    def estimates_groups(self) -> bool:
        return bool(self._blend.groups)

    def tune(self, solver: Solver, margin: Margin, single: bool) -> None:
        """Finds the best mixture of scores, imitates it with one, and settles that on the rules."""
        if self._fits_for_groups and not self.rules_cost_nothing(solver, margin):
            self._estimate_groups()
        if not self._blend.groups and not self._blend.refits:
            return
        if self._tuner is None:
            ones = np.ones(self.readings.count)
            self._tuner = Tuner(self.rates, np.vstack([ones, *self._blend.parts(self.readings)]))
        weights = self._follow_duals(self._tuner, solver, margin)
        if single:
            position = self._tuner.imitate(self.mixture(weights).chance(self.readings))
            self._settle(self._tuner, solver, margin, position)

    def rules_cost_nothing(self, solver: Solver, margin: Margin) -> bool:
        """Whether the best candidate meets them, so that no further fit is needed."""
        program, columns = solver.program, self.columns
        goal = program.evaluate(columns)[program.goals[0]]
        return solver.meets(columns[:, goal.argmin()], margin) and len(program.goals) == 1

    def plain_decisions(self) -> Floats:
        return self._decisions(Blend(self.learner.plain, self._positive))

    def plain_scores(self) -> Floats:
        return self._scores(Blend(self.learner.plain, self._positive))

    def refine(self) -> None:
        """The thresholds are fine from the start."""

    def _add_plain(self, model: Any) -> None:
        self._blend = Blend(model, self._positive)
        self._add_constants()
        self._add_alone(model, None)

    def _respond(self, row_weights: Floats) -> Floats:
        """Weights far from the plain ones turn each group's labels all one way, and such a fit
        would only estimate the group. A blend reaches as far from a milder one.
        """
        rates, total = self.rates, np.abs(row_weights).sum()
        cell, y, weight = (self._first_view(each) for each in (rates.cell, rates.y, rates.weight))
        shares = np.bincount(cell, weight) / weight.sum()

        def has_both(labels: Mask) -> Mask:
            return np.asarray(np.bincount(cell, labels) % np.bincount(cell) > 0)

        for _ in range(_MOST_MILDER_STEPS):
            if shares @ (has_both(row_weights > 0) | ~has_both(y == 1)) >= _LEAST_LABELLED:
                break
            row_weights = row_weights + 0.1 * weight * (2 * y - 1)
            row_weights *= total / np.abs(row_weights).sum()
        return super()._respond(row_weights)

    def _add_refit(self, model: Any, gains: Floats) -> Floats:
        self._blend, self._tuner = replace(self._blend, refits=(*self._blend.refits, model)), None
        return self._add_alone(model, gains)

    def _add_alone(self, model: Any, gains: Floats | None) -> Floats:
        """Reads only the model's chances, since predicting takes a good part of a fit's time."""
        alone = Blend(model, self._positive)
        decisions = self._decisions(alone)
        self._add(MixtureMember(alone, 0.5), self.rates.terms(decisions))
        self._add_thresholds(alone, FINE_THRESHOLDS if gains is None else _REFIT_THRESHOLDS, gains)
        return decisions

    def _decisions(self, model: Blend) -> Floats:
        return (self._scores(model) > 0.5).astype(float)

    def _scores(self, model: Blend) -> Floats:
        return model.scores(self.readings)

    def _estimate_groups(self) -> None:
        most_fits, self._fits_for_groups = self._fits_for_groups, 0
        try:
            groups = group_models(self.learner, self.rates, self._labels, most_fits)
        except NoEstimate as cause:
            warn(
                f"the learner is reweighted, as it cannot estimate groups: {printable(str(cause))}"
            )
        else:
            self._blend, self._tuner = replace(self._blend, groups=groups), None

    def _follow_duals(self, tuner: Tuner, solver: Solver, margin: Margin) -> Floats:
        """Generates columns with no further fits, and gives the weights of the best mixture."""
        smoothing = 0.0
        centre = np.zeros(len(tuner.basis))
        for _ in range(_MOST_ROUNDS + len(centre)):
            solution = solver.solve(self.columns, margin, goals=1)
            prices = solution.prices[min(solution.prices)]
            response = tuner.unit(tuner.best_response(prices))
            centre = tuner.unit(smoothing * centre + (1 - smoothing) * response)
            terms = self._add_position(tuner, centre)
            if prices @ (solution.terms - terms) > _SMALLEST_GAIN:
                smoothing = _SMOOTHING
            elif smoothing:
                smoothing = 0.0
            else:
                break
        return solution.weights

    def _settle(self, tuner: Tuner, solver: Solver, margin: Margin, position: Floats) -> None:
        """Steps toward the program's optimum, and then inside its limits. Each step is kept."""
        size = _FIRST_STEP
        terms = self._add_position(tuner, position)
        last_change = np.zeros(len(terms))
        for _ in range(_MOST_STEPS):
            position = position + tuner.step(solver, margin, position, terms, size)
            before, terms = terms, self._add_position(tuner, position)
            change = terms - before
            goes_on = change @ last_change > 0 or not last_change.any()
            if not goes_on:  # A step that turns back has passed its goal.
                size *= 0.4
            last_change = change
            if size < _LAST_STEP:
                break
        for extra in _INSIDE:
            if solver.meets(terms, margin):
                break
            wider = margin.resized(margin.size + extra)
            size = _LAST_STEP + extra / 6
            position = position + tuner.step(solver, wider, position, terms, size)
            terms = self._add_position(tuner, position)

    def _add_position(self, tuner: Tuner, position: Floats) -> Floats:
        """Adds the score, scaled to spread as the label's chance does, and gives its terms."""
        basis = tuner.basis
        leads = position @ basis
        position = position * (basis[2].std() / leads.std() if leads.std() else 1)
        blend = replace(self._blend, multipliers=tuple(position[1:].tolist()))
        terms = self.rates.terms((leads > 0).astype(float))
        self._add(MixtureMember(blend, -float(position[0])), terms)
        return terms
