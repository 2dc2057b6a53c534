"""Linear forms in the decision rates, in which a word says how it is trained."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from fairpolicy.language.expressions import Node

# What a row is worth to a mean, by its label and then its decision. With None it is not counted.
Payoffs = tuple[tuple[float, float] | None, ...]


@dataclass(frozen=True)
class Form:
    """A constant plus a multiple of some variables.

    `spare` is the part of the constant that only guards against rounding, and may be given up.
    """

    constant: float = 0.0
    factors: dict[int, float] = field(default_factory=dict)
    spare: float = 0.0

    @staticmethod
    def of(variable: int) -> Form:
        return Form(0.0, {variable: 1.0})

    def __add__(self, other: Form) -> Form:
        return total((self, other))

    def __sub__(self, other: Form) -> Form:
        return total((self, other * -1))

    def __mul__(self, scale: float) -> Form:
        factors = {key: value * scale for key, value in self.factors.items()} if scale else {}
        return Form(self.constant * scale, factors, self.spare * scale)


def total(forms: Iterable[Form]) -> Form:
    constant = spare = 0.0
    factors: dict[int, float] = {}
    for form in forms:
        constant += form.constant
        spare += form.spare
        for key, value in form.factors.items():
            factors[key] = factors.get(key, 0.0) + value
    return Form(constant, {key: value for key, value in factors.items() if value}, spare)


# One value is the largest of some forms. With no forms, it is undefined or does not exist.
Pieces = list[Form]


def scaled(pieces: Pieces, factor: float) -> Pieces:
    return [form * factor for form in pieces]


class Variables(Protocol):
    """Makes the variables of a convex program."""

    def largest(self, forms: Sequence[Form]) -> int: ...
    def norm(self, inputs: list[int], power: float) -> Form: ...
    def top_sum(self, inputs: list[int], count: float) -> Form: ...


def single(value: Pieces, program: Variables) -> Form:
    return value[0] if len(value) == 1 else Form.of(program.largest(value))


class Untrainable(Exception):
    """Its text says why."""


def not_convex(node: Node) -> Untrainable:
    return Untrainable(f"`{node.text}` is not convex in the decision rates, in this direction")
