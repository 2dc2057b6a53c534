"""A convex program over a few measured terms, such as each group's true positive rate.

Every variable is a term, or is defined from earlier ones as a maximum, a rank or a norm. So a
program can be handed to a linear solver, and can also be evaluated at any given terms.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from fairpolicy._arrays import Floats
from fairpolicy.measures.forms import Form, total

NORM_TOLERANCE = 1e-7


@dataclass(frozen=True)
class ProgramRow:
    """Says that `form` is at most the variable `ceiling`. A margin tightens an estimate."""

    form: Form
    ceiling: int
    is_estimate: bool


@dataclass(frozen=True)
class LargestStep:
    """The largest of the forms of some rows."""

    variable: int
    rows: slice


@dataclass(frozen=True)
class RankStep:
    """The `rank`-th largest input, counted from 1."""

    variable: int
    inputs: list[int]
    rank: int


@dataclass(frozen=True)
class NormStep:
    """Each of `parts` is at least `input ** power / variable ** (power - 1)`."""

    variable: int
    inputs: list[int]
    parts: list[int]
    power: float

    def value(self, values: Floats) -> Any:
        inputs = np.maximum(values[self.inputs], 0)
        largest = inputs.max(axis=0)  # It is divided out, or a high power would underflow.
        scaled = inputs / np.where(largest > 0, largest, 1)
        return largest * (scaled**self.power).sum(axis=0) ** (1 / self.power)


class Program:
    """Minimises `shortfall`, then reaches for the margin, then minimises each of `goals`."""

    def __init__(self) -> None:
        self.size = 0
        self.terms: list[int] = []
        self.rows: list[ProgramRow] = []
        self.steps: list[LargestStep | RankStep | NormStep] = []
        self.goals: list[int] = []
        self.shortfall = -1
        self.rule_shortfalls: dict[int, float] = {}  # Each variable has its rule's priority.
        self._is_estimating = False

    @contextmanager
    def adding_rules(self) -> Iterator[None]:
        """The rows that are added meanwhile are estimates, which a margin tightens."""
        self._is_estimating = True
        try:
            yield
        finally:
            self._is_estimating = False

    def term(self) -> Form:
        self.terms.append(self._variable())
        return Form.of(self.terms[-1])

    def largest(self, forms: Sequence[Form]) -> int:
        variable = self._variable()
        start = len(self.rows)
        self.rows += [ProgramRow(form, variable, self._is_estimating) for form in forms]
        self.steps.append(LargestStep(variable, slice(start, len(self.rows))))
        return variable

    def top_sum(self, inputs: list[int], count: float) -> Form:
        """The sum of the largest `count` inputs, the last of them counted in part."""
        cutoff = self._variable()
        self.steps.append(RankStep(cutoff, inputs, min(math.ceil(count), len(inputs))))
        excesses = (self.largest([Form.of(x) - Form.of(cutoff), Form()]) for x in inputs)
        return Form.of(cutoff) * count + total(map(Form.of, excesses))

    def norm(self, inputs: list[int], power: float) -> Form:
        """The norm of inputs that are never negative."""
        variable = self._variable()
        parts = [self._variable() for _ in inputs]
        self.rows.append(ProgramRow(total(map(Form.of, parts)), variable, False))
        self.steps.append(NormStep(variable, inputs, parts, power))
        # Cutting planes understate a norm a little, so a rule allows for that.
        return Form.of(variable) + Form(2 * NORM_TOLERANCE if self._is_estimating else 0.0)

    def require(self, forms: Sequence[Form], priority: float = 1.0) -> int:
        """Adds a rule, that no form is above zero. Gives the variable of its shortfall."""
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
        """The part of each row's constant that only guards against rounding."""
        return np.array([row.form.spare for row in self.rows])

    def standard_errors(self, covariance: Floats) -> Floats:
        """Each row's standard error, from the terms' covariance. It is 0 for all but estimates."""
        factors = self.matrix[:, self.terms]
        variances = np.asarray(factors.multiply(factors @ covariance).sum(axis=1)).ravel()
        return np.where([row.is_estimate for row in self.rows], np.sqrt(variances.clip(0)), 0.0)

    def evaluate(self, terms: Floats, tightening: Floats | float = 0.0) -> Floats:
        """Gives every variable's value, for each column of `terms`."""
        values = np.zeros((self.size, terms.shape[1]))
        values[self.terms] = terms
        constants = (self.constants + tightening)[:, None]
        for step in self.steps:
            if isinstance(step, LargestStep):
                rows = self.matrix[step.rows] @ values + constants[step.rows]
                values[step.variable] = rows.max(axis=0)
            elif isinstance(step, RankStep):
                values[step.variable] = np.sort(values[step.inputs], axis=0)[-step.rank]
            else:
                values[step.variable] = step.value(values)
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
