"""The best mixture of a pool of models: a linear program, with cutting planes for norms."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from fairpolicy._arrays import Floats, Ints, Mask
from fairpolicy.errors import DataError
from fairpolicy.measures.forms import Form
from fairpolicy.reductions.program.program import NORM_TOLERANCE, Norm, Program, matrix_of

# The levels of a solution, in order of priority. The program's goals follow them.
SHORTFALL, MARGIN, FIRST_GOAL = 0, 1, 2
NEGLIGIBLE = 1e-7

_TOLERANCE = 1e-10
_ROUNDING = 1e-14
_MOST_CUTTING_ROUNDS = 60
_MOST_KEPT_CUTS = 500
_ENDS = (0.0, 1.0)  # of the ratio of an input to its norm
_LINEAR = {
    "presolve": False,
    "primal_feasibility_tolerance": _TOLERANCE,
    "dual_feasibility_tolerance": _TOLERANCE,
}
_INTEGER = {"mip_rel_gap": 1e-3, "mip_max_nodes": 500}


@dataclass(frozen=True)
class Solution:
    """`levels` are all minimised. `prices` holds the terms' duals, for each level solved for."""

    weights: Floats
    terms: Floats
    levels: tuple[float, ...]
    prices: dict[int, Floats]

    @property
    def margin(self) -> float:
        return 0.0 - self.levels[MARGIN]


class Solver:
    """A pool has a column of terms for each model; the weights of each of its blocks sum to 1.

    `margin` and `errors`, the standard error of each of the program's rows, may be set at any time.
    """

    def __init__(self, program: Program) -> None:
        self.program = program
        self.margin = 0.0
        self.errors = np.zeros(len(program.rows))
        self._less_margin = program.size  # one more variable: the margin reached, negated
        self._norms = [step for step in program.steps if isinstance(step, Norm)]
        self._cuts: dict[tuple[int, float], Form] = {}
        for norm in self._norms:
            for ratio in (*_ENDS, len(norm.inputs) ** (-1 / norm.power)):
                self._cut(norm, np.full(len(norm.inputs), ratio))
        self._rows = matrix_of([r.form - Form.of(r.ceiling) for r in program.rows], program.size)

    def solve(
        self,
        columns: Floats,
        blocks: Ints | None = None,
        goals: int | None = None,
        whole: bool = False,
    ) -> Solution:
        """Through the first `goals` goals. With `whole`, each block gives one model."""
        program = self.program
        problem = _Problem(self, columns, blocks, whole)
        room = 10 * NORM_TOLERANCE if self._norms or whole else _TOLERANCE
        caps = {program.shortfall: 0.0, self._less_margin: -self.margin}
        prices: dict[int, Floats] = {}
        best = None

        def settle(level: int, variable: int) -> bool:
            nonlocal best
            found = self._minimise(problem, variable, caps)
            if found is not None:
                best, prices[level] = found
                caps[variable] = best[variable] + room
            return found is not None

        if not settle(FIRST_GOAL, program.goals[0]):
            caps |= {program.shortfall: np.inf, self._less_margin: 0.0}
            settle(SHORTFALL, program.shortfall)
            if best is not None and any(0 < best[r] <= NEGLIGIBLE for r in program.rule_shortfalls):
                # Limits that touch, as a floor and a ceiling may, leave nothing to spare.
                problem.given_up = program.spare
                settle(SHORTFALL, program.shortfall)
            if best is not None:  # a rule that is met may not spend the others' rounding room
                caps |= {rule: 0.0 for rule in program.rule_shortfalls if best[rule] <= _ROUNDING}
            if caps[program.shortfall] <= NEGLIGIBLE + room:
                del prices[SHORTFALL]
                caps[program.shortfall] -= room
                if self.margin:
                    settle(MARGIN, self._less_margin)
                    # The room for rounding must not make the margin negative.
                    caps[self._less_margin] = min(caps[self._less_margin], 0.0)
            settle(FIRST_GOAL, program.goals[0])
        for at, goal in enumerate(program.goals[1:goals], 1):
            settle(FIRST_GOAL + at, goal)
        if best is None:
            raise DataError(
                "the solver could not mix the fitted models",
                "check the policy for very large numbers, and the weights for extreme ones",
            )
        weights = problem.weights(best)
        reached = [min(caps[program.shortfall], best[program.shortfall])]
        reached.append(min(0.0, max(caps[self._less_margin], -self.margin)))
        levels = (*reached, *best[program.goals[:goals]])
        return Solution(weights, columns @ weights, levels, prices)

    def trade(
        self, columns: Floats, blocks: Ints | None, capped: int, cap: float, goal: int
    ) -> Floats:
        """The terms with the least `goal` while `capped` is at most `cap`, whatever the rules."""
        problem = _Problem(self, columns, blocks, whole=False)
        found = self._minimise(problem, goal, {capped: cap + NEGLIGIBLE})
        assert found is not None
        return columns @ problem.weights(found[0])

    def best_single(self, columns: Floats) -> tuple[int, float]:
        """The best column that meets the rules, or the nearest; and the margin that it keeps."""
        program = self.program
        for margin in np.unique(np.linspace(0, self.margin, 11))[::-1]:
            tightening = margin * self.errors - program.spare  # no solver rounds these
            values = np.hstack(
                [
                    program.evaluate(columns[:, start : start + 500], tightening)
                    for start in range(0, columns.shape[1], 500)
                ]
            )
            ranks = values[[program.shortfall, *program.goals]].round(12)
            if not ranks[0].min():
                break
        return int(np.lexsort(ranks[::-1])[0]), float(margin)

    def meets(self, columns: Floats, margin: float) -> Mask:
        """Whether each column keeps that margin on every rule."""
        values = self.program.evaluate(columns, margin * self.errors - self.program.spare)
        return np.asarray(values[self.program.shortfall] <= _ROUNDING)

    def inequalities(self, given_up: Floats | float) -> tuple[Any, Floats]:
        rows = sparse.hstack([self._rows, -self.errors[:, None]])
        if self._cuts:
            rows = sparse.vstack([rows, matrix_of(list(self._cuts.values()), rows.shape[1])])
        return rows, np.append(given_up - self.program.constants, np.zeros(len(self._cuts)))

    def _minimise(
        self, problem: _Problem, variable: int, caps: dict[int, float]
    ) -> tuple[Floats, Floats] | None:
        for _ in range(_MOST_CUTTING_ROUNDS):
            found = problem.minimise(variable, caps)
            if found is None:
                return None
            values, known = found[0], len(self._cuts)
            for norm in self._norms:
                if (size := norm.of(values)) > max(values[norm.variable], 0) + NORM_TOLERANCE:
                    self._cut(norm, values[norm.inputs].clip(0) / size, values)
            if len(self._cuts) == known:
                break
        if len(self._cuts) > _MOST_KEPT_CUTS:
            slacks = matrix_of(list(self._cuts.values()), len(values)) @ values
            kept = zip(self._cuts.items(), slacks, strict=True)
            self._cuts = {k: cut for (k, cut), slack in kept if k[1] in _ENDS or slack > -1e-6}
        return found

    def _cut(self, norm: Norm, ratios: Floats, values: Floats | None = None) -> None:
        """Tangents where each input is that ratio of the norm; only those that `values` break."""
        q = norm.power
        for value, part, ratio in zip(norm.inputs, norm.parts, ratios.round(5), strict=True):
            slopes = {value: q * ratio ** (q - 1), norm.variable: (1 - q) * ratio**q, part: -1.0}
            excess = np.inf if values is None else sum(values[v] * s for v, s in slopes.items())
            if excess > NORM_TOLERANCE / len(ratios):
                self._cuts[part, ratio] = Form(0.0, slopes)


class _Problem:
    """The variables are the program's, the negated margin, and then the pool's weights."""

    def __init__(self, solver: Solver, columns: Floats, blocks: Ints | None, whole: bool) -> None:
        self._solver, self._whole = solver, whole
        self.given_up: Floats | float = 0.0
        self._terms, count = columns.shape
        self._start = solver.program.size + 1
        self._blocks = np.zeros(count, dtype=np.intp) if blocks is None else blocks
        sums = self._blocks == np.arange(self._blocks.max() + 1)[:, None]
        links = np.zeros((self._terms + len(sums), self._start + count))
        links[np.arange(self._terms), solver.program.terms] = 1
        links[:, self._start :] = np.vstack([-columns, sums])
        self._links = sparse.coo_array(links)

    def minimise(self, variable: int, caps: dict[int, float]) -> tuple[Floats, Floats] | None:
        """All variables, and the terms' prices; None if the caps cannot be met."""
        height, width = self._links.shape
        rows, limits = self._solver.inequalities(self.given_up)
        rows.resize((len(limits), width))
        bounds = np.full((width, 2), [0, np.inf])
        bounds[: self._start, 0] = -np.inf
        bounds[self._start - 1] = -self._solver.margin, 0
        bounds[list(caps), 1] = np.maximum(list(caps.values()), bounds[list(caps), 0])
        result = linprog(
            np.arange(width) == variable,
            rows,
            limits,
            self._links,
            np.arange(height) >= self._terms,
            bounds,
            options=_INTEGER if self._whole else _LINEAR,
            integrality=np.arange(width) >= self._start if self._whole else None,
        )
        if result.x is None:
            return None
        prices = np.zeros(self._terms) if self._whole else result.eqlin.marginals[: self._terms]
        return result.x, prices

    def weights(self, values: Floats) -> Floats:
        weights = values[self._start :]
        weights = weights.round() if self._whole else np.where(weights > 1e-13, weights, 0)
        return np.asarray(weights / np.bincount(self._blocks, weights)[self._blocks])
