"""The page of a check, as a pack stores it and the board's site shows it."""

from functools import partial

from fairpolicy.report import formats
from fairpolicy.report.check.outline import outline
from fairpolicy.results.outcome import Outcome


def render(outcome: Outcome) -> str:
    return formats.render(partial(outline, outcome), "html")
