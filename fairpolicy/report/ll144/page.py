"""The summary as one page, to publish or to print."""

from fractions import Fraction
from pathlib import Path

from fairpolicy.report.formats.html import fill
from fairpolicy.report.ll144 import summary as words
from fairpolicy.report.ll144.summary import Summary

# Readers hold a ratio against these, so a figure that is not one of them never rounds to it.
_LANDMARKS = (Fraction(0), Fraction(4, 5), Fraction(1))


def render(summary: Summary) -> str:
    return fill(
        Path(__file__).parent / "templates" / "ll144.html",
        whole=True,
        summary=summary,
        words=words,
        rate=lambda value: f"{float(value):.{places(value) - 2}%}",
        ratio=lambda value: f"{float(value):.{places(value)}f}",
        disclaimer=words.ENDING,
    )


def places(value: Fraction) -> int:
    """Says with how many decimals a rate or a ratio is shown."""
    for decimals in range(3, 9):
        if value in _LANDMARKS or round(value, decimals) not in _LANDMARKS:
            return decimals
    return 9
