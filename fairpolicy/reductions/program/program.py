"""A convex program over a few measured terms, such as each group's true positive rate.

Every variable is a term, or is defined from earlier ones as a maximum, a rank or a norm. So a
program can be handed to a linear solver, and can also be evaluated at any given terms.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from fairpolicy._arrays import Floats
from fairpolicy.measures.forms import Form, total

NORM_TOLERANCE = 1e-7


@dataclass(frozen=True)
class Row:
    """`form <= ceiling`, a variable. A margin tightens the row if it `is_estimate`."""

    form: Form
    ceiling: int
    is_estimate: bool


@dataclass(frozen=True)
class Largest:
    variable: int
    rows: slice


@dataclass(frozen=True)
class Ranked:
    """The `rank`-th largest input, counted from 1."""

    variable: int
    inputs: list[int]
    rank: int


@dataclass(frozen=True)
class Norm:
    """Each of `parts` is at least `input ** power / variable ** (power - 1)`."""

    variable: int
    inputs: list[int]
    parts: list[int]
    power: float

    def of(self, values: Floats) -> Any:
        inputs = np.maximum(values[self.inputs], 0)
        largest = inputs.max(axis=0)  # divided out, or a high power would underflow
        scaled = inputs / np.where(largest > 0, largest, 1)
        return largest * (scaled**self.power).sum(axis=0) ** (1 / self.power)


class Program:
    """Minimises `shortfall`, then reaches for the margin, then minimises each of `goals`."""

    def __init__(self) -> None:
        self.size = 0
        self.terms: list[int] = []
        self.rows: list[Row] = []
        self.steps: list[Largest | Ranked | Norm] = []
        self.goals: list[int] = []
        self.shortfall = -1
        self.is_estimating = False  # whether the rows added now belong to a rule
        self.rule_shortfalls: dict[int, float] = {}  # with each one's priority

    def term(self) -> Form:
        self.terms.append(self._variable())
        return Form.of(self.terms[-1])

    def largest(self, forms: Sequence[Form]) -> int:
        variable, start = self._variable(), len(self.rows)
        self.rows += [Row(form, variable, self.is_estimating) for form in forms]
        self.steps.append(Largest(variable, slice(start, len(self.rows))))
        return variable

    def top_sum(self, inputs: list[int], count: float) -> Form:
        """The sum of the largest `count` inputs, the last of them counted in part."""
        cutoff = self._variable()
        self.steps.append(Ranked(cutoff, inputs, min(math.ceil(count), len(inputs))))
        excesses = (self.largest([Form.of(x) - Form.of(cutoff), Form()]) for x in inputs)
        return Form.of(cutoff) * count + total(map(Form.of, excesses))

    def norm(self, inputs: list[int], power: float) -> Form:
        """Of inputs that are never negative."""
        variable, parts = self._variable(), [self._variable() for _ in inputs]
        self.rows.append(Row(total(map(Form.of, parts)), variable, False))
        self.steps.append(Norm(variable, inputs, parts, power))
        # Cutting planes understate a norm a little, so a rule allows for that.
        return Form.of(variable) + Form(2 * NORM_TOLERANCE * self.is_estimating)

    def require(self, forms: Sequence[Form], priority: float = 1.0) -> int:
        """One rule: no form may be above zero. Gives the variable of its shortfall."""
        shortfall = self.largest([*forms, Form()])
        self.rule_shortfalls[shortfall] = priority
        return shortfall

    def finish(self, *goals: int) -> None:
        self.goals = list(dict.fromkeys(goals))
        self.shortfall = self.largest([Form(0.0, self.rule_shortfalls)])
        self.matrix = matrix_of([row.form for row in self.rows], self.size)
        self.constants = np.array([row.form.constant for row in self.rows])

    @property
    def spare(self) -> Floats:
        return np.array([row.form.spare for row in self.rows])

    def standard_errors(self, covariance: Floats) -> Floats:
        """Of each row that is an estimate, given the covariance of the terms."""
        factors = self.matrix[:, self.terms]
        variances = np.asarray(factors.multiply(factors @ covariance).sum(axis=1)).ravel()
        return np.where([row.is_estimate for row in self.rows], np.sqrt(variances.clip(0)), 0.0)

    def evaluate(self, terms: Floats, tightening: Floats | float = 0.0) -> Floats:
        """Every variable, for each column of `terms`."""
        values = np.zeros((self.size, terms.shape[1]))
        values[self.terms] = terms
        constants = (self.constants + tightening)[:, None]
        for step in self.steps:
            if isinstance(step, Largest):
                rows = self.matrix[step.rows] @ values + constants[step.rows]
                values[step.variable] = rows.max(axis=0)
            elif isinstance(step, Ranked):
                values[step.variable] = np.sort(values[step.inputs], axis=0)[-step.rank]
            else:
                values[step.variable] = step.of(values)
        return values

    def _variable(self) -> int:
        self.size += 1
        return self.size - 1


def matrix_of(forms: Sequence[Form], width: int) -> Any:
    """The forms' factors as sparse rows."""
    starts = np.cumsum([0, *(len(form.factors) for form in forms)])
    columns = np.array([key for form in forms for key in form.factors], dtype=np.intp)
    values = np.array([value for form in forms for value in form.factors.values()], dtype=float)
    return sparse.csr_array((values, columns, starts), shape=(len(forms), width))
