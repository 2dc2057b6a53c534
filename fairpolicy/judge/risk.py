"""How the risk that `confidence` allows is divided among the limits that a verdict rests on.

There is one principle. Where any one of several claims would give the verdict, each gets an equal
share of the risk. Where the verdict needs them all, each may use the whole of it.
"""

from typing import NamedTuple, Self

from fairpolicy.judge.bounds import is_exact
from fairpolicy.language.expressions import Condition, Junction


class Risk(NamedTuple):
    """The greatest chances of a wrong pass and of a wrong fail."""

    wrong_pass: float
    wrong_fail: float

    @classmethod
    def at(cls, confidence: float) -> Self:
        return cls(1 - confidence, 1 - confidence)

    def of_showing(self, truth: bool) -> float:
        return self.wrong_pass if truth else self.wrong_fail

    def per_place(self, places: int) -> "Risk":
        """The risk in one of so many groups, strata or windows, which must all hold for a pass."""
        return Risk(
            risk_per_place(self.wrong_pass, places, truth=True),
            risk_per_place(self.wrong_fail, places, truth=False),
        )

    def per_part(self, condition: Condition) -> "Risk":
        """The risk for each part of a junction, or for each side of an inequality."""
        return Risk(
            risk_per_part(self.wrong_pass, condition, truth=True),
            risk_per_part(self.wrong_fail, condition, truth=False),
        )


def risk_per_place(risk: float, places: int, truth: bool) -> float:
    """A condition holds only if it holds in every place, and it fails if it fails in any."""
    return risk if truth else risk / max(places, 1)


def risk_per_part(risk: float, condition: Condition, truth: bool) -> float:
    """Divides the risk of wrongly showing the condition to be `truth`. Exact parts take none."""
    if isinstance(condition, Junction) and needs_every_part(condition, truth):
        return risk
    uncertain_parts = sum(not is_exact(part) for part in condition.children)
    return risk / max(uncertain_parts, 1)


def needs_every_part(junction: Junction, truth: bool) -> bool:
    """Whether no single part can show the junction to be `truth` in place of another."""
    if junction.operator == "else":
        return True
    return (junction.operator == "and") == truth
