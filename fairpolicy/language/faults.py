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
        self.diagnostics: dict[tuple[Span, str], Diagnostic] = {}

    def add(self, span: Span, message: str, hint: str) -> Reported:
        """Records a fault. Raise the result where the statement cannot be compiled further."""
        self.diagnostics.setdefault((span, message), self._source.diagnostic(span, message, hint))
        return Reported()

    def guess(self, word: str, *known: Iterable[str]) -> str | None:
        """A hint that names the nearest known word.

        Guessing is slow, so it stops once there are more faults than an error shows.
        """
        if len(self.diagnostics) >= _MOST_GUESSES:
            return None
        return did_you_mean(word, [name for names in known for name in names])

    def recovering(self) -> suppress:
        """A block that a raised fault ends, after which compiling goes on."""
        return suppress(Reported)
