"""Finds candidates by reweighting the rows: fairlearn's exponentiated gradient, then columns.

Each fit is a candidate at about 30 thresholds. In column generation, a linear program finds the
best mixture, and its duals weight the next fit.
"""

from __future__ import annotations

import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from fairlearn.reductions import ExponentiatedGradient

from fairpolicy._arrays import Floats
from fairpolicy.reductions.program.solver import FIRST_GOAL, Margin, Solution, Solver
from fairpolicy.reductions.program.terms import RateTerms
from fairpolicy.reductions.search.candidates import CandidateModels
from fairpolicy.reductions.search.moments import LinearMoment, RateMoment

_GRADIENT_ROUNDS = 6
_MULTIPLIER_BOUND = 10.0
_STEP = 5.0
_SMOOTHING = 0.7  # This share of the last weights is kept, so that the duals do not oscillate.
_PATIENCE = 12
_SMALLEST_GAIN = 1e-9
_QUIET_SECONDS = 10
_ALIKE = 0.1  # Weights that differ by less than this share give much the same fit.
_STALLED = (1e-4, 0.05, 5e-4)  # Smaller changes of shortfall, margin and goal are worth no fit.


class Progress:
    """Prints the count of fits: by default, only once they have taken a while."""

    def __init__(self, max_fits: int, verbose: bool | None, noun: str = "fit") -> None:
        self._noun = noun
        self._max_fits = max_fits
        self._verbose = verbose
        self._started = time.monotonic()

    def tell(self, fits: int) -> None:
        seconds = time.monotonic() - self._started
        if self._verbose or (self._verbose is None and seconds > _QUIET_SECONDS):
            done = f"{self._noun} {fits} of at most {self._max_fits}"
            print(f"{done}, {seconds:.0f} s", file=sys.stderr)


class Reweighter:
    """Adds fits to the `candidates`. `overall` is the loss over all rows, as factors of terms."""

    def __init__(
        self,
        candidates: CandidateModels,
        solver: Solver,
        overall: Floats,
        max_fits: int,
        verbose: bool | None,
    ) -> None:
        self._candidates = candidates
        self._learner = candidates.learner
        self._solver = solver
        self._overall = overall
        self._max_fits = max_fits
        self._progress = Progress(max_fits, verbose)
        self._smoothed_prices = self._unit(overall)
        measure = candidates.measure
        self._tried = [measure.row_weights(self._smoothed_prices)[-measure.count :]]

    def warm_up(self, margin: Margin) -> None:
        """Runs exponentiated gradient, on the rules as linearised at the best mixture so far."""
        # A round fits twice, and the warm-up may spend half of the fits that are left.
        fits_left = self._max_fits - self._learner.calls
        rounds = min(_GRADIENT_ROUNDS, fits_left // (4 * self._learner.fits_a_model))
        factors, limits = self._linearised(margin)
        if rounds <= 0 or not len(limits):
            return
        measure = self._candidates.measure
        classifies = isinstance(measure, RateTerms)
        moment = RateMoment() if classifies else LinearMoment()
        gradient = ExponentiatedGradient(
            _Responder(self, classifies),
            moment.define(measure, factors, pd.Series(limits), self._overall),
            eps=1 / _MULTIPLIER_BOUND,
            eta0=_STEP * _MULTIPLIER_BOUND / max(1.0, np.abs(self._candidates.columns).max()),
            max_iter=rounds,
            nu=-1.0,  # No gap is ever small enough, so none is probed with further fits.
            run_linprog_step=False,
        )
        with warnings.catch_warnings():
            # Whoever calls us can do nothing about how fairlearn uses pandas.
            warnings.filterwarnings("ignore", r".* via \.at ", module="fairlearn")
            gradient.fit(np.empty((len(measure.y), 0)), measure.y)

    def improve(self, margin: Margin, share: float = 1.0) -> None:
        """Improves each level in turn, until its duals find no better model or it stalls.

        It may use that `share` of the fits that are left.
        """
        calls = self._learner.calls
        most_fits = calls + share * (self._max_fits - calls)
        for level in range(FIRST_GOAL + len(self._solver.program.goals)):
            self._improve(level, margin, most_fits)

    def extend(self, margin: Margin, tune: Callable[[], None]) -> None:
        """Fits at the duals until they settle. `tune` draws what it can from the fits so far.

        A blend reaches what lies between its fits, so it needs far fewer than a mixture does.
        """
        last: tuple[float, ...] = (np.inf,) * len(_STALLED)
        while self.can_fit:
            tune()
            solution = self._solve(FIRST_GOAL, margin)
            if (np.abs(np.subtract(last, solution.levels)) <= _STALLED).all():
                return
            last = solution.levels
            prices = self._unit(solution.prices[min(solution.prices)])
            row_weights = self._candidates.measure.row_weights(prices)
            row_weights = row_weights.reshape(self._candidates.measure.views, -1).sum(axis=0)
            if any(np.abs(row_weights - tried).sum() < _ALIKE for tried in self._tried):
                return
            self._tried.append(row_weights)
            self.respond(self._candidates.measure.row_weights(prices))

    @property
    def can_fit(self) -> bool:
        return self._learner.calls + self._learner.fits_a_model <= self._max_fits

    def respond(self, row_weights: Floats) -> Floats:
        before = self._learner.calls
        predictions = self._candidates.respond(row_weights)
        if self._learner.calls > before:
            self._progress.tell(self._learner.calls)
        return predictions

    def _improve(self, level: int, margin: Margin, most_fits: float) -> None:
        candidates, learner = self._candidates, self._learner
        most_fits -= learner.fits_a_model - 1  # The last model's twins must be paid for too.
        if learner.calls >= most_fits:
            return
        misses = idle = 0
        solution = self._solve(level, margin)
        while level in solution.prices and learner.calls < most_fits and idle < _PATIENCE:
            prices = solution.prices[level]
            # Each miss leans further on the duals; only a miss on the duals alone ends the search.
            smoothing = max(0.0, 1 - (misses + 1) * (1 - _SMOOTHING))
            kept = smoothing * self._smoothed_prices
            self._smoothed_prices = kept + (1 - smoothing) * self._unit(prices)
            self.respond(candidates.measure.row_weights(self._smoothed_prices))
            idle += 1
            if prices @ solution.terms - (prices @ candidates.columns).min() > _SMALLEST_GAIN:
                misses = 0
                before = solution.levels[level]
                solution = self._solve(level, margin)
                if level not in solution.prices or before - solution.levels[level] > _SMALLEST_GAIN:
                    idle = 0
            elif smoothing:
                misses += 1
            else:
                return

    def _solve(self, level: int, margin: Margin) -> Solution:
        goals = max(1, level - FIRST_GOAL + 1)
        return self._solver.solve(self._candidates.columns, margin, goals=goals)

    def _unit(self, prices: Floats) -> Floats:
        """Scales prices so that the sizes of their row weights add up to 1."""
        size = np.abs(self._candidates.measure.row_weights(prices)).sum()
        return prices / size if size else prices

    def _linearised(self, margin: Margin) -> tuple[Floats, Floats]:
        """The rows that read terms, with every other variable held where the solution has it."""
        program, rows = self._solver.program, self._solver.rows
        solution = self._solve(FIRST_GOAL, margin)
        tightening = margin.resized(solution.kept_margin).tightening
        values = program.evaluate(solution.terms[:, None], tightening)[:, 0]
        values[[*program.terms, *program.rule_shortfalls]] = 0
        factors = rows[:, program.terms].toarray()
        limits = -(rows @ values + program.constants + tightening)
        read = factors.any(axis=1) & (factors != self._overall).any(axis=1)
        return factors[read], limits[read]


class _Responder:
    """Stands in for the learner inside fairlearn, so that every fit becomes a candidate."""

    def __init__(self, reweighter: Reweighter, classifies: bool) -> None:
        self._reweighter = reweighter
        self._classifies = classifies

    def __deepcopy__(self, memo: Any) -> _Responder:
        return _Responder(self._reweighter, self._classifies)

    def fit(self, X: Any, y: Any, sample_weight: Any) -> _Responder:
        signs = 2 * np.asarray(y) - 1 if self._classifies else 1
        row_weights = np.nan_to_num(np.asarray(sample_weight)) * signs
        self._predictions = self._reweighter.respond(row_weights)
        return self

    def predict(self, X: Any) -> Floats:
        return self._predictions
