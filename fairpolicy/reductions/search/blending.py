"""Blended scores as candidates. Their models are fitted once, and only multipliers are tuned.

The linear program's duals set the multipliers, on out-of-fold estimates, and a logistic regression
turns the best mixture of scores into one. If no such score meets the policy, training tries the
best single reweighted fit.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import expit

from fairpolicy._arrays import Floats, Ints, Mask, add_up
from fairpolicy.errors import DataError
from fairpolicy.reductions.learner.folds import can_learn
from fairpolicy.reductions.learner.learner import CrossedLearner
from fairpolicy.reductions.learner.mixture import Blend, GroupModel, MixtureMember
from fairpolicy.reductions.program.solver import Margin, Solver
from fairpolicy.reductions.program.terms import RateTerms
from fairpolicy.reductions.search.candidates import FINE_THRESHOLDS, ClassifierCandidates

# Rarer groups share one class, so that each fold can learn every class.
LEAST_ROWS = 10
_MOST_CLASSES = 40
_MOST_ROUNDS = 20
_SMOOTHING = 0.5
_SMALLEST_GAIN = 3e-4
_MOST_STEPS = 15
_FIRST_STEP, _LAST_STEP = 0.5, 0.05
# The steps land on either side of a limit, so the last ones aim so many standard errors inside it.
_INSIDE = (0.03, 0.06, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.7, 1.0)

# Positions are in the units of a logistic regression's, in which a lead of 1 is a close call.
_TIE_BREAK = 3.0
_RIDGE = 5e-6
_MOST_NEWTON_STEPS = 40
_LEAST_CLOSE_ROWS = 30  # Each multiplier needs so many rows near the threshold.
# A step of 1 moves rows far from the threshold by so many standard deviations of the lead.
_REACH = 0.2


class NoEstimate(Exception):
    """The learner cannot estimate the groups. Its text says why."""


class BlendCandidates(ClassifierCandidates):
    """Scores that blend the plain fit with estimates of the groups. `rates` must be crossed."""

    learner: CrossedLearner

    def __init__(
        self, learner: CrossedLearner, rates: RateTerms, classes: Any, positive: int, most_fits: int
    ) -> None:
        self._most_fits = most_fits
        super().__init__(learner, rates, classes, positive)

    @staticmethod
    def fits_needed(rates: RateTerms, folds: int) -> int:
        return (1 + len(_labels_apart(rates))) * (1 + folds)

    def tune(self, solver: Solver, margin: Margin) -> None:
        """Finds the best mixture of scores, imitates it with one, and settles that on the rules."""
        if not self._blend.groups and not self._rules_cost_nothing(solver, margin):
            self._estimate_groups()
        if self._blend.groups:
            mixture = self.mixture(self._follow_duals(solver, margin))
            self._settle(solver, margin, self._tuner.imitate(mixture.chance(self.readings)))

    def plain_decisions(self) -> Floats:
        return (self._scores(Blend(self.learner.plain, self._positive)) > 0.5).astype(float)

    def _add_plain(self, model: Any) -> None:
        self._blend = Blend(model, self._positive)
        self._add(MixtureMember(self._blend, 0.5), self.rates.terms(self.plain_decisions()))
        self._add_constants()
        self._add_thresholds(self._blend, FINE_THRESHOLDS)

    def _scores(self, model: Blend) -> Floats:
        return model.scores(self.readings)

    def _rules_cost_nothing(self, solver: Solver, margin: Margin) -> bool:
        """Whether the best candidate meets them, so that nobody's group need be estimated."""
        program, columns = solver.program, self.columns
        goal = program.evaluate(columns)[program.goals[0]]
        return solver.meets(columns[:, goal.argmin()], margin) and len(program.goals) == 1

    def _estimate_groups(self) -> None:
        rates, count = self.rates, self.rates.count
        groups: list[GroupModel] = []
        for label in _labels_apart(rates):
            among = np.full(count, True) if label is None else rates.y[:count] == label
            models = self._group_models(_classes(rates.cell[:count], among), among)
            groups += [GroupModel(model, label) for model in models]
        self._blend = replace(self._blend, groups=tuple(groups))
        if groups:
            basis = np.vstack([np.ones(2 * count), *self._blend.parts(self.readings)])
            self._tuner = Tuner(rates, basis)

    def _group_models(self, classes: Ints, among: Mask) -> list[Any]:
        """Fits one model for all classes, or one for each if the learner knows only two labels."""
        learner = self.learner
        last = int(classes[among].max())
        if not last or not can_learn(classes[among], learner.fold[among]):
            return []
        ways = [[classes]] if last > 1 else []
        ways.append([self._labels[(classes == group).astype(int)] for group in range(1, last + 1)])
        cause = "that takes more fits than max_fits allows"
        for targets in ways:
            if learner.calls + len(targets) * learner.fits_a_model <= self._most_fits:
                try:
                    models = [learner.fit(target, learner.weights, among) for target in targets]
                    for model in models:
                        learner.twins(model)
                    return models
                except (ValueError, DataError) as error:
                    cause = str(error).strip().partition("\n")[0]
        raise NoEstimate(cause)

    def _follow_duals(self, solver: Solver, margin: Margin) -> Floats:
        """Generates columns with no further fits, and gives the weights of the best mixture."""
        tuner = self._tuner
        smoothing = 0.0
        centre = np.zeros(len(tuner.basis))
        for _ in range(_MOST_ROUNDS + len(centre)):
            solution = solver.solve(self.columns, margin, goals=1)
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

    def _settle(self, solver: Solver, margin: Margin, position: Floats) -> None:
        """Steps toward the program's optimum, and then inside its limits. Each step is kept."""
        size = _FIRST_STEP
        terms = self._add_position(position)
        last_change = np.zeros(len(terms))
        for _ in range(_MOST_STEPS):
            position = position + self._tuner.step(solver, margin, position, terms, size)
            before, terms = terms, self._add_position(position)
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
            position = position + self._tuner.step(solver, wider, position, terms, size)
            terms = self._add_position(position)

    def _add_position(self, position: Floats) -> Floats:
        """Adds the score, scaled to spread as the label's chance does, and gives its terms."""
        basis = self._tuner.basis
        leads = position @ basis
        position = position * (basis[2].std() / leads.std() if leads.std() else 1)
        blend = replace(self._blend, multipliers=tuple(position[1:].tolist()))
        terms = self.rates.terms((leads > 0).astype(float))
        self._add(MixtureMember(blend, -float(position[0])), terms)
        return terms


class Tuner:
    """Moves a blend's multipliers, as a `position`, toward a program's optimum.

    A row's lead is `position @ basis`, and it is selected if that is above 0.
    The basis has a row of ones, the label's log odds, and then the chances. The rates are crossed.
    """

    def __init__(self, rates: RateTerms, basis: Floats) -> None:
        self._rates = rates
        self.basis = basis
        count = rates.count
        self._free = np.delete(np.arange(len(basis)), 1)  # The log odds only break ties.
        self._unseen = basis[self._free, count:]
        self._share = rates.weight[count:] / rates.weight[count:].sum()
        weighted = self._unseen * self._share
        self._gram = weighted @ self._unseen.T
        sums = [add_up(rates.slot[:count], row, rates.slots // 2) for row in weighted]
        self._regression = np.linalg.lstsq(self._gram, np.array(sums), rcond=1e-10)[0]
        self._gram += 1e-9 * np.eye(len(self._gram))

    def best_response(self, prices: Floats) -> Floats:
        """What selecting a row gains depends on its group and label. Regressing that on the
        out-of-fold chances gives the multipliers, and makes up for chances that are uncalibrated.
        """
        gains = -(prices @ self._rates.slope).reshape(2, -1).sum(axis=0)
        return np.insert(self._regression @ gains, 1, 0.0)

    def unit(self, position: Floats) -> Floats:
        point = position[self._free]
        return np.asarray(position / (np.sqrt(point @ self._gram @ point) or 1))

    def imitate(self, chance: Floats) -> Floats:
        """The position that selects as much of each group and label as a mixture does.

        Rules can ask for a group's rates to be worse than its best threshold gives. A mixture
        then draws lots, and the group's leads are all near 0. The log odds break those ties.
        """
        rows, share = self._unseen, self._share
        chance = chance[self._rates.count :]
        offset = _TIE_BREAK * self.basis[1, self._rates.count :]
        ridge = _RIDGE * self._gram
        wanted = rows @ (share * chance)

        def loss(point: Floats) -> float:
            leads = point @ rows + offset
            soft = leads.clip(0) + np.log1p(np.exp(-np.abs(leads)))
            return float(share @ soft - point @ wanted + point @ ridge @ point / 2)

        point = np.zeros(len(rows))
        least = loss(point)
        for _ in range(_MOST_NEWTON_STEPS):
            fitted = expit(point @ rows + offset)
            gradient = rows @ (share * fitted) - wanted + ridge @ point
            curvature = (rows * (share * fitted * (1 - fitted))) @ rows.T + ridge
            step = np.linalg.solve(curvature, gradient)
            if gradient @ step < 1e-4:
                break
            while (tried := loss(point - step)) > least:
                step /= 2
            point, least = point - step, tried
        return np.insert(point, 1, _TIE_BREAK)

    def step(
        self, solver: Solver, margin: Margin, position: Floats, terms: Floats, size: float
    ) -> Floats:
        """The best move in a box, by a linear program on the slopes of the terms.

        The box is drawn so that each of its axes moves the close calls by about `size`.
        """
        rates = self._rates
        leads = position @ self.basis
        distance = np.abs(leads)
        nearest = min(2 * _LEAST_CLOSE_ROWS * len(position), len(leads) // 3)
        band = max(2.0, np.partition(distance, nearest)[nearest])
        near = np.flatnonzero(distance <= band)
        density = rates.weight[near] * (1.001 - distance[near] / band) / band
        rows = self.basis[:, near][self._free]
        metric = (rows * density) @ rows.T / (density.sum() * band**2 / 4 or 1)
        metric += self._gram / (_REACH * leads.std() + band) ** 2
        axes = size * np.linalg.inv(np.linalg.cholesky(metric))
        sums = np.array([add_up(rates.slot[near], row * density, rates.slots) for row in rows])
        slopes = rates.slope @ (axes @ sums).T
        # Each axis is a block of two columns: a step back, and a step forward.
        columns = np.hstack([-slopes, slopes]) + terms[:, None] / len(axes)
        blocks = np.tile(np.arange(len(axes)), 2)
        back, forward = solver.solve(columns, margin, blocks, goals=1).weights.reshape(2, -1)
        return np.insert((forward - back) @ axes, 1, 0.0)


def _labels_apart(rates: RateTerms) -> list[int | None]:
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
