"""The best mixture of candidate models: a linear program, with cutting planes for norms.

`columns` always has a column of terms for each candidate. Where `blocks` gives each candidate a
block, the weights of each block sum to 1; otherwise all of them do.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import linprog

from fairpolicy._arrays import Floats, Ints
from fairpolicy.errors import DataError
from fairpolicy.measures.forms import Form
from fairpolicy.reductions.program.program import NORM_TOLERANCE, NormStep, Program, matrix_of

# The levels of a solution, in order of priority. The program's goals follow them.
SHORTFALL, MARGIN, FIRST_GOAL = 0, 1, 2
NEGLIGIBLE = 1e-7

_TOLERANCE = 1e-10
_ROUNDING = 1e-14
_MOST_CUTTING_ROUNDS = 60
_MOST_KEPT_CUTS = 500
_ENDS = (0.0, 1.0)  # The ratio of an input to its norm lies between these.
_BATCH = 500  # Single candidates are evaluated so many at a time.
_LINEAR = {
    "presolve": False,
    "primal_feasibility_tolerance": _TOLERANCE,
    "dual_feasibility_tolerance": _TOLERANCE,
}
_INTEGER = {"mip_rel_gap": 1e-3, "mip_max_nodes": 500}


class Margin(NamedTuple):
    """Asks that each row of a program hold by `size` times its standard error, in `errors`."""

    size: float
    errors: Floats

    @staticmethod
    def none(program: Program) -> Margin:
        return Margin(0.0, np.zeros(len(program.rows)))

    @property
    def tightening(self) -> Floats:
        return self.size * self.errors

    def resized(self, size: float) -> Margin:
        return Margin(size, self.errors)


@dataclass(frozen=True)
class Solution:
    """`levels` are all minimised. `prices` holds the terms' duals, for each level solved for."""

    weights: Floats
    terms: Floats
    levels: tuple[float, ...]
    prices: dict[int, Floats]

    @property
    def kept_margin(self) -> float:
        """The size of margin that was reached, which is at most the one asked for."""
        return 0.0 - self.levels[MARGIN]


class Solver:
    """Solves one program for any candidates and margin. It remembers only its cutting planes."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self._less_margin = program.size  # This extra variable is the margin reached, negated.
        self._norms = [step for step in program.steps if isinstance(step, NormStep)]
        self._cuts: dict[tuple[int, float], Form] = {}
        for norm in self._norms:
            for ratio in (*_ENDS, len(norm.inputs) ** (-1 / norm.power)):
                self._cut(norm, np.full(len(norm.inputs), ratio))
        forms = [row.form - Form.of(row.ceiling) for row in program.rows]
        self.rows = matrix_of(forms, program.size)  # With its constant, none may be above zero.

    def solve(
        self,
        columns: Floats,
        margin: Margin,
        blocks: Ints | None = None,
        goals: int | None = None,
        whole: bool = False,
    ) -> Solution:
        """Minimises each level in turn, up to the first `goals` goals, without harming the earlier.

        With `whole`, each block gives one model.
        """
        program = self.program
        problem = _Problem(self, columns, margin, blocks, whole)
        room = 10 * NORM_TOLERANCE if self._norms or whole else _TOLERANCE
        caps = {program.shortfall: 0.0, self._less_margin: -margin.size}
        prices: dict[int, Floats] = {}
        best = None

        def settle(level: int, variable: int) -> bool:
            nonlocal best
            optimum = self._minimise(problem, variable, caps)
            if optimum is None:
                return False
            best, prices[level] = optimum
            caps[variable] = best[variable] + room
            return True

        # Most often the rules can be met with the whole margin, and then one solution is enough.
        if not settle(FIRST_GOAL, program.goals[0]):
            caps |= {program.shortfall: np.inf, self._less_margin: 0.0}
            settle(SHORTFALL, program.shortfall)
            if best is not None and any(0 < best[r] <= NEGLIGIBLE for r in program.rule_shortfalls):
                # Limits that touch, as a floor and a ceiling may, leave nothing to spare.
                problem.given_up = program.spare
                settle(SHORTFALL, program.shortfall)
            if best is not None:  # A rule that is met may not spend the others' rounding room.
                caps |= {rule: 0.0 for rule in program.rule_shortfalls if best[rule] <= _ROUNDING}
            if caps[program.shortfall] <= NEGLIGIBLE + room:
                del prices[SHORTFALL]
                caps[program.shortfall] -= room
                if margin.size:
                    settle(MARGIN, self._less_margin)
                    # The room for rounding must not make the margin negative.
                    caps[self._less_margin] = min(caps[self._less_margin], 0.0)
            settle(FIRST_GOAL, program.goals[0])
        for level, goal in enumerate(program.goals[1:goals], FIRST_GOAL + 1):
            settle(level, goal)
        if best is None:
            raise DataError(
                "the solver could not mix the fitted models",
                "check the policy for very large numbers, and the weights for extreme ones",
            )
        weights = problem.weights(best)
        shortfall = min(caps[program.shortfall], best[program.shortfall])
        less_margin = min(0.0, max(caps[self._less_margin], -margin.size))
        levels = (shortfall, less_margin, *best[program.goals[:goals]])
        return Solution(weights, columns @ weights, levels, prices)

    def trade(
        self,
        columns: Floats,
        margin: Margin,
        blocks: Ints | None,
        capped: int,
        cap: float,
        goal: int,
    ) -> Floats:
        """The terms with the least `goal` while `capped` is at most `cap`, whatever the rules."""
        problem = _Problem(self, columns, margin, blocks, whole=False)
        optimum = self._minimise(problem, goal, {capped: cap + NEGLIGIBLE})
        assert optimum is not None
        return columns @ problem.weights(optimum[0])

    def best_single(self, columns: Floats, margin: Margin) -> tuple[int, float]:
        """The best column that meets the rules, or the nearest; and the margin that it keeps."""
        program = self.program
        for size in np.unique(np.linspace(0, margin.size, 11))[::-1]:
            # No solver rounds these values, so they need no guard against it.
            tightening = size * margin.errors - program.spare
            values = np.hstack(
                [
                    program.evaluate(columns[:, start : start + _BATCH], tightening)
                    for start in range(0, columns.shape[1], _BATCH)
                ]
            )
            ranks = values[[program.shortfall, *program.goals]].round(12)
            if not ranks[0].min():
                break
        return int(np.lexsort(ranks[::-1])[0]), float(size)

    def meets(self, terms: Floats, margin: Margin) -> bool:
        """Whether a model with these terms keeps that margin on every rule."""
        values = self.program.evaluate(terms[:, None], margin.tightening - self.program.spare)
        return bool(values[self.program.shortfall, 0] <= _ROUNDING)

    def inequalities(self, margin: Margin, given_up: Floats | float) -> tuple[Any, Floats]:
        """The program's rows and the cutting planes so far, with their upper limits."""
        rows = sparse.hstack([self.rows, -margin.errors[:, None]])
        if self._cuts:
            rows = sparse.vstack([rows, matrix_of(list(self._cuts.values()), rows.shape[1])])
        return rows, np.append(given_up - self.program.constants, np.zeros(len(self._cuts)))

    def _minimise(
        self, problem: _Problem, variable: int, caps: dict[int, float]
    ) -> tuple[Floats, Floats] | None:
        """Solves again with more cutting planes, until no norm is understated."""
        for _ in range(_MOST_CUTTING_ROUNDS):
            optimum = problem.minimise(variable, caps)
            if optimum is None:
                return None
            values = optimum[0]
            cut_count = len(self._cuts)
            for norm in self._norms:
                if (size := norm.value(values)) > max(values[norm.variable], 0) + NORM_TOLERANCE:
                    self._cut(norm, values[norm.inputs].clip(0) / size, values)
            if len(self._cuts) == cut_count:
                break
        if len(self._cuts) > _MOST_KEPT_CUTS:
            self._drop_slack_cuts(values)
        return optimum

    def _drop_slack_cuts(self, values: Floats) -> None:
        slacks = matrix_of(list(self._cuts.values()), len(values)) @ values
        self._cuts = {
            (part, ratio): cut
            for ((part, ratio), cut), slack in zip(self._cuts.items(), slacks, strict=True)
            if ratio in _ENDS or slack > -1e-6
        }

    def _cut(self, norm: NormStep, ratios: Floats, values: Floats | None = None) -> None:
        """Adds the tangents where each input is that ratio of the norm, if `values` break them."""
        q = norm.power
        for value, part, ratio in zip(norm.inputs, norm.parts, ratios.round(5), strict=True):
            slopes = {value: q * ratio ** (q - 1), norm.variable: (1 - q) * ratio**q, part: -1.0}
            excess = np.inf if values is None else sum(values[v] * s for v, s in slopes.items())
            if excess > NORM_TOLERANCE / len(ratios):
                self._cuts[part, ratio] = Form(0.0, slopes)


class _Problem:
    """The variables are the program's, the negated margin, and then the candidates' weights."""

    def __init__(
        self, solver: Solver, columns: Floats, margin: Margin, blocks: Ints | None, whole: bool
    ) -> None:
        self._solver = solver
        self._margin = margin
        self._whole = whole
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
        """Gives all variables and the terms' prices, or None if the caps cannot be met."""
        height, width = self._links.shape
        rows, limits = self._solver.inequalities(self._margin, self.given_up)
        rows.resize((len(limits), width))
        bounds = np.full((width, 2), [0, np.inf])
        bounds[: self._start, 0] = -np.inf
        bounds[self._start - 1] = -self._margin.size, 0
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
