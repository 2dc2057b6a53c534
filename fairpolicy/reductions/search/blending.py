"""A pool of blended scores. Its models are fitted once, and only their multipliers are tuned.

The linear program's duals set the multipliers, on out-of-fold estimates, and a logistic regression
turns the best mixture of scores into one. If no such score meets the policy, training tries the
best single reweighted fit.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask
from fairpolicy.errors import DataError
from fairpolicy.reductions.learner.blend import Blend, GroupModel
from fairpolicy.reductions.learner.folds import can_learn
from fairpolicy.reductions.learner.learner import Learner
from fairpolicy.reductions.learner.mixture import Member
from fairpolicy.reductions.program.solver import Solver
from fairpolicy.reductions.program.terms import Rates
from fairpolicy.reductions.search.candidates import FINE_THRESHOLDS, ClassifierPool
from fairpolicy.reductions.search.tuning import Tuner

# Rarer groups share one class, so that each fold can learn every class.
LEAST_ROWS = 10
_MOST_CLASSES = 40
_MOST_ROUNDS = 20
_SMOOTHING = 0.5
_SMALLEST_GAIN = 3e-4
_MOST_STEPS = 15
_FIRST_STEP, _LAST_STEP = 0.5, 0.05
# In standard errors. The steps land on either side of a limit, so the last ones aim inside it.
_INSIDE = (0.03, 0.06, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1.0)


class NoEstimate(Exception):
    """The learner cannot estimate the groups. Its text says why."""


class ScorePool(ClassifierPool):
    """`rates` must be crossed."""

    def __init__(
        self, learner: Learner, rates: Rates, classes: Any, positive: int, most_fits: int
    ) -> None:
        self._most_fits = most_fits
        super().__init__(learner, rates, classes, positive)

    @staticmethod
    def fits_needed(rates: Rates, folds: int) -> int:
        return (1 + len(_labels_apart(rates))) * (1 + folds)

    def tune(self, solver: Solver) -> None:
        """Finds the best mixture of scores, imitates it with one, and settles that on the rules."""
        if not self._blend.groups and not self._is_enough(solver):
            self._estimate_groups()
        if self._blend.groups:
            mixture = self.mixture(self._follow_duals(solver))
            self._settle(solver, self._tuner.imitate(mixture.chance(self.reading)))

    def first_decisions(self) -> Floats:
        return (self._scores(Blend(self.models[0], self._positive)) > 0.5).astype(float)

    def _begin(self, model: Any) -> None:
        self._blend = Blend(model, self._positive)
        self._add(Member(self._blend, 0.5), self.rates.terms(self.first_decisions()))
        self._add_constants()
        self._add_thresholds(self._blend, FINE_THRESHOLDS)

    def _scores(self, model: Blend) -> Floats:
        return model.scores(self.reading)

    def _is_enough(self, solver: Solver) -> bool:
        """Whether the rules cost nothing, so that there is no call to estimate anybody's group."""
        program, columns = solver.program, self.columns
        goal = program.evaluate(columns)[program.goals[0]]
        is_free = solver.meets(columns[:, [goal.argmin()]], solver.margin)[0]
        return bool(is_free and len(program.goals) == 1)

    def _estimate_groups(self) -> None:
        rates, count = self.rates, self.rates.count
        groups: list[GroupModel] = []
        for label in _labels_apart(rates):
            among = np.full(count, True) if label is None else rates.y[:count] == label
            models = self._group_models(_classes(rates.cell[:count], among), among)
            groups += [GroupModel(model, label) for model in models]
        self._blend = replace(self._blend, groups=tuple(groups))
        if groups:
            self._tuner = Tuner(
                rates, np.vstack([np.ones(2 * count), *self._blend.parts(self.reading)])
            )

    def _group_models(self, classes: Ints, among: Mask) -> list[Any]:
        """One for all classes; or one for each, of a learner that knows only the two labels."""
        learner, last = self.learner, int(classes[among].max())
        if not last or not can_learn(classes[among], learner.fold[among]):
            return []
        ways = [[classes]] if last > 1 else []
        ways.append([self._labels[(classes == at).astype(int)] for at in range(1, last + 1)])
        cause = "that takes more fits than max_fits allows"
        for targets in ways:
            if learner.calls + len(targets) * self.fits_a_round <= self._most_fits:
                try:
                    models = [learner.fit(target, learner.weights, among) for target in targets]
                    for model in models:
                        learner.twins(model)
                    return models
                except (ValueError, DataError) as error:
                    cause = str(error).strip().partition("\n")[0]
        raise NoEstimate(cause)

    def _follow_duals(self, solver: Solver) -> Floats:
        """Column generation, with no fits. Gives the weights of the best mixture."""
        tuner, smoothing, centre = self._tuner, 0.0, np.zeros(len(self._tuner.basis))
        for _ in range(_MOST_ROUNDS + len(centre)):
            solution = solver.solve(self.columns, goals=1)
            prices = solution.prices[min(solution.prices)]
            response = tuner.unit(tuner.best_response(prices))
            centre = tuner.unit(smoothing * centre + (1 - smoothing) * response)
            terms = self._add_position(centre)
            if prices @ (solution.terms - terms) > _SMALLEST_GAIN:
                smoothing = _SMOOTHING
            elif smoothing:
                smoothing = 0.0
            else:
                break
        return solution.weights

    def _settle(self, solver: Solver, position: Floats) -> None:
        margin, size, terms = solver.margin, _FIRST_STEP, self._add_position(position)
        last = np.zeros(len(terms))
        for _ in range(_MOST_STEPS):
            position = position + self._tuner.step(solver, position, terms, size)
            before, terms = terms, self._add_position(position)
            # A step that turns back has passed its goal.
            size *= 1.0 if (terms - before) @ last > 0 or not last.any() else 0.4
            last = terms - before
            if size < _LAST_STEP:
                break
        for extra in _INSIDE:
            if solver.meets(terms[:, None], margin)[0]:
                break
            solver.margin = margin + extra
            position = position + self._tuner.step(solver, position, terms, _LAST_STEP + extra / 6)
            terms = self._add_position(position)
        solver.margin = margin

    def _add_position(self, position: Floats) -> Floats:
        """Gives its terms. It is scaled so that the lead spreads as the label's chance does."""
        basis = self._tuner.basis
        leads = position @ basis
        position = position * (basis[2].std() / leads.std() if leads.std() else 1)
        blend = replace(self._blend, multipliers=tuple(position[1:].tolist()))
        terms = self.rates.terms((leads > 0).astype(float))
        self._add(Member(blend, -float(position[0])), terms)
        return terms


def _labels_apart(rates: Rates) -> list[int | None]:
    """The labels among whose rows the group must be estimated; None for both together.

    A selection rate counts a group's rows alike whatever their label, and a TPR does not.
    """
    slope = rates.slope.reshape(len(rates.slope), rates.views, -1, 2)
    by_group = slope - slope[:, :, :1]
    if not by_group.any():
        return []
    return [None] if np.allclose(by_group[..., 0], by_group[..., 1], 1e-9, 0) else [0, 1]


def _classes(cell: Ints, among: Mask) -> Ints:
    """Each row's class, numbered from the largest cell."""
    sizes = np.bincount(cell[among], minlength=cell.max() + 1)
    common = min(int((sizes >= LEAST_ROWS).sum()), _MOST_CLASSES)
    classes = np.argsort(np.argsort(-sizes, kind="stable")).clip(max=common)[cell]
    is_too_rare = (classes[among] == common).sum() < LEAST_ROWS
    return np.where(is_too_rare & (classes == common), 0, classes)
