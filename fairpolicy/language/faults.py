"""Collects a policy's faults, so that all of them are reported at once."""

from collections.abc import Iterable
from contextlib import suppress

from fairpolicy.errors import Diagnostic, did_you_mean
from fairpolicy.syntax.source import Source, Span

_MOST_GUESSES = 50


class Reported(Exception):
    """Abandons what is being compiled. Its fault is already recorded."""


class Faults:
    def __init__(self, source: Source) -> None:
        self._source = source
        self.found: dict[tuple[Span, str], Diagnostic] = {}

    def add(self, span: Span, message: str, hint: str) -> Reported:
        self.found.setdefault((span, message), self._source.diagnostic(span, message, hint))
        return Reported()

    def guess(self, word: str, *known: Iterable[str]) -> str | None:
        """Guessing is slow, and a file with this many faults shows only the first."""
        if len(self.found) >= _MOST_GUESSES:
            return None
        return did_you_mean(word, [name for names in known for name in names])

    def recovering(self) -> suppress:
        return suppress(Reported)
