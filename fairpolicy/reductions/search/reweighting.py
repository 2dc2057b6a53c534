"""Grows a pool: a few rounds of fairlearn's exponentiated gradient, then column generation.

Each fit enters the pool at about 30 thresholds. A linear program finds the best mixture, and its
duals weight the next fit.
"""

from __future__ import annotations

import sys
import time
import warnings
from typing import Any

import numpy as np
import pandas as pd
from fairlearn.reductions import ExponentiatedGradient

from fairpolicy._arrays import Floats
from fairpolicy.measures.forms import Form
from fairpolicy.reductions.program.program import matrix_of
from fairpolicy.reductions.program.solver import FIRST_GOAL, Solution, Solver
from fairpolicy.reductions.program.terms import Rates
from fairpolicy.reductions.search.candidates import Pool
from fairpolicy.reductions.search.moments import LinearMoment, RateMoment

_GRADIENT_ROUNDS = 6
_MULTIPLIER_BOUND = 10.0
_STEP = 5.0
_SMOOTHING = 0.7  # the share of the last weights that is kept, so that the duals do not oscillate
_PATIENCE = 12
_SMALLEST_GAIN = 1e-9
_QUIET_SECONDS = 10


class Progress:
    """Prints the count of fits: by default, only once they have taken a while."""

    def __init__(self, max_fits: int, verbose: bool | None) -> None:
        self._max_fits, self._verbose, self._started = max_fits, verbose, time.monotonic()

    def tell(self, fits: int) -> None:
        seconds = time.monotonic() - self._started
        if seconds > _QUIET_SECONDS if self._verbose is None else self._verbose:
            print(f"fit {fits} of at most {self._max_fits}, {seconds:.0f} s", file=sys.stderr)


class Search:
    """`overall` is the loss over all rows, as factors of the terms."""

    def __init__(
        self, pool: Pool, solver: Solver, overall: Floats, max_fits: int, verbose: bool | None
    ) -> None:
        self._pool, self._solver, self._overall = pool, solver, overall
        self._max_fits, self._progress = max_fits, Progress(max_fits, verbose)
        self._centre = self._unit(overall)

    def warm_up(self) -> None:
        """Exponentiated gradient, on the rules as they stand linearised at the plain fit's pool."""
        pool = self._pool
        # A round fits twice, and the first round's two fits are one.
        rounds = min(
            _GRADIENT_ROUNDS, (self._max_fits - pool.learner.calls) // (4 * pool.fits_a_round)
        )
        factors, limits = self._linearised()
        if rounds <= 0 or not len(limits):
            return
        measure = self._pool.measure
        classifies = isinstance(measure, Rates)
        moment = RateMoment() if classifies else LinearMoment()
        gradient = ExponentiatedGradient(
            _Responder(self, classifies),
            moment.define(measure, factors, pd.Series(limits), self._overall),
            eps=1 / _MULTIPLIER_BOUND,
            eta0=_STEP * _MULTIPLIER_BOUND / max(1.0, np.abs(self._pool.columns).max()),
            max_iter=rounds,
            nu=-1.0,  # no gap is ever small enough, so none is probed with further fits
            run_linprog_step=False,
        )
        with warnings.catch_warnings():
            # fairlearn's own use of pandas, which whoever calls us can do nothing about.
            warnings.filterwarnings("ignore", r".* via \.at ", module="fairlearn")
            gradient.fit(np.empty((len(measure.y), 0)), measure.y)

    def improve(self, share: float = 1.0) -> None:
        """Each level in turn, until its duals find no better model or it stalls.

        It may use that `share` of the fits that are left.
        """
        calls = self._pool.learner.calls
        for level in range(FIRST_GOAL + len(self._solver.program.goals)):
            self._improve(level, calls + share * (self._max_fits - calls))

    def respond(self, row_weights: Floats) -> Floats:
        before = self._pool.learner.calls
        predictions = self._pool.respond(row_weights)
        if self._pool.learner.calls > before:
            self._progress.tell(self._pool.learner.calls)
        return predictions

    def _improve(self, level: int, most_fits: float) -> None:
        pool, misses, idle = self._pool, 0, 0
        most_fits -= pool.fits_a_round - 1
        if pool.learner.calls >= most_fits:
            return
        solution = self._solve(level)
        while level in solution.prices and pool.learner.calls < most_fits and idle < _PATIENCE:
            prices = solution.prices[level]
            # Each miss leans further on the duals; only a miss on the duals alone ends the search.
            smoothing = max(0.0, 1 - (misses + 1) * (1 - _SMOOTHING))
            self._centre = smoothing * self._centre + (1 - smoothing) * self._unit(prices)
            self.respond(pool.measure.row_weights(self._centre))
            idle += 1
            if prices @ solution.terms - (prices @ pool.columns).min() > _SMALLEST_GAIN:
                before, solution, misses = solution.levels[level], self._solve(level), 0
                if level not in solution.prices or before - solution.levels[level] > _SMALLEST_GAIN:
                    idle = 0
            elif smoothing:
                misses += 1
            else:
                return

    def _solve(self, level: int) -> Solution:
        return self._solver.solve(self._pool.columns, goals=max(1, level - FIRST_GOAL + 1))

    def _unit(self, prices: Floats) -> Floats:
        size = np.abs(self._pool.measure.row_weights(prices)).sum()
        return prices / size if size else prices

    def _linearised(self) -> tuple[Floats, Floats]:
        """The rows that read terms, with every other variable held where the solution has it."""
        solver, program = self._solver, self._solver.program
        solution = self._solve(FIRST_GOAL)
        values = program.evaluate(solution.terms[:, None], solution.margin * solver.errors)[:, 0]
        values[[*program.terms, *program.rule_shortfalls]] = 0
        rows = matrix_of([row.form - Form.of(row.ceiling) for row in program.rows], program.size)
        factors = rows[:, program.terms].toarray()
        limits = -(rows @ values + program.constants + solution.margin * solver.errors)
        read = factors.any(axis=1) & (factors != self._overall).any(axis=1)
        return factors[read], limits[read]


class _Responder:
    """Stands in for the learner inside fairlearn, so that every fit reaches the pool."""

    def __init__(self, search: Search, classifies: bool) -> None:
        self._search, self._classifies = search, classifies

    def __deepcopy__(self, memo: Any) -> _Responder:
        return _Responder(self._search, self._classifies)

    def fit(self, X: Any, y: Any, sample_weight: Any) -> _Responder:
        signs = 2 * np.asarray(y) - 1 if self._classifies else 1
        self._predictions = self._search.respond(np.nan_to_num(np.asarray(sample_weight)) * signs)
        return self

    def predict(self, X: Any) -> Floats:
        return self._predictions
