"""The exceptions, and the small helpers that word their messages."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

_EXCERPT_WIDTH = 110
_MOST_DIAGNOSTICS = 50
_AFTER_USER = re.compile(r"(\w\w:/+[^:/\s]*):(?:\S*|[^/\n]*)@")
_IN_QUERY = re.compile(r"(?<=[?&])\w*(password|pwd|secret|_key)=[^&\s]*&?", re.IGNORECASE)


class FairPolicyError(Exception):
    """Anything that a user can cause and mend.

    Examples
    --------
    >>> import fairpolicy
    >>> try:
    ...     fairpolicy.load("four-fiths")
    ... except fairpolicy.FairPolicyError as error:
    ...     print(error.hint)
    did you mean `four-fifths`?
    """

    def __init__(self, message: str, hint: str | None = None) -> None:
        self.message = without_password(message)
        super().__init__(self.message)
        self.hint = hint

    def __str__(self) -> str:
        return f"{self.message}\n  hint: {self.hint}" if self.hint else self.message


class DataError(FairPolicyError, ValueError):
    """The data, or a setting that describes it, cannot be used.

    Examples
    --------
    >>> import fairpolicy
    >>> try:
    ...     fairpolicy.load("credit.fair").check("missing.csv")
    ... except fairpolicy.DataError as error:
    ...     print("missing.csv" in error.message)
    True
    """


class UnreachableError(DataError):
    """A database stopped answering, which says nothing about its data."""


class UnknownNameError(FairPolicyError, KeyError):
    """A definition that the policy does not have."""


class NotApprovedError(FairPolicyError):
    """The policy has no valid approval from the board.

    Examples
    --------
    >>> import fairpolicy
    >>> try:
    ...     fairpolicy.load("credit.fair").check("credit_predictions.csv", board="board.toml")
    ... except fairpolicy.NotApprovedError as error:
    ...     print("not approved" in error.message)
    True
    """


class VerdictError(FairPolicyError, AssertionError):
    """A result that did not pass, from `Result.raise_for_verdict`.

    Examples
    --------
    >>> import fairpolicy
    >>> result = fairpolicy.load("credit.fair").check("credit_predictions.csv")
    >>> try:
    ...     result.raise_for_verdict()
    ... except fairpolicy.VerdictError as error:
    ...     print(str(error).split()[0])
    FAIL
    """


@dataclass(frozen=True)
class Diagnostic:
    """One remark on a place in a policy. Lines and columns count from 1."""

    message: str
    hint: str | None
    file: str
    line: int
    column: int
    length: int
    source_line: str
    severity: str = "error"

    def __str__(self) -> str:
        start = max(0, self.column - 1 - _EXCERPT_WIDTH // 2)
        if len(self.source_line) <= _EXCERPT_WIDTH:
            start = 0
        excerpt = self.source_line[start : start + _EXCERPT_WIDTH].replace("\t", " ")
        offset = self.column - 1 - start
        before = display_width(printable(excerpt[:offset]))
        marked = display_width(printable(excerpt[offset : offset + self.length]))
        gutter = " " * len(str(self.line))
        lines = [
            f"{self.file}:{self.line}:{self.column}: {self.severity}: {self.message}",
            f"  {self.line} | {printable(excerpt)}",
            f"  {gutter} | {' ' * before}{'^' * max(marked, 1)}",
        ]
        if self.hint:
            lines.append(f"  hint: {self.hint}")
        return "\n".join(lines)


class PolicyError(FairPolicyError, ValueError):
    """A policy that does not compile. `diagnostics` holds each fault with its place.

    Examples
    --------
    >>> import fairpolicy
    >>> try:
    ...     fairpolicy.parse("require trp > 0.5")
    ... except fairpolicy.PolicyError as error:
    ...     print(error.diagnostics[0].column, error.diagnostics[0].message)
    9 unknown name `trp`
    """

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = tuple(
            sorted(diagnostics, key=lambda diagnostic: (diagnostic.line, diagnostic.column))
        )
        super().__init__(self.diagnostics[0].message, self.diagnostics[0].hint)

    def __str__(self) -> str:
        shown = [str(diagnostic) for diagnostic in self.diagnostics[:_MOST_DIAGNOSTICS]]
        if hidden := len(self.diagnostics) - len(shown):
            shown.append(f"and {hidden:,} more errors")
        return "\n\n".join(shown)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.diagnostics,)


@contextmanager
def placed(place: object) -> Iterator[None]:
    """Puts the place before the message of an error that does not know it."""
    try:
        yield
    except FairPolicyError as error:
        raise FairPolicyError(f"{place}: {error.message}", error.hint) from None


@contextmanager
def needing_extra(
    extra: str, what: str, kind: type[FairPolicyError] = FairPolicyError
) -> Iterator[None]:
    """Surrounds the imports of an extra, and says how to install it if one fails.

    The hint installs from the source, since our name on an index could be a stranger's package.
    """
    try:
        yield
    except ImportError as error:
        raise kind(
            f"{what} needs the `{extra}` extra, and cannot find {error.name or 'a part of it'}",
            f'in the folder of fairpolicy\'s source, run: pip install ".[{extra}]"',
        ) from error


def without_password(text: str) -> str:
    """Removes the password from each address, since one can turn up in any argument's error."""
    return _AFTER_USER.sub(r"\1@", _IN_QUERY.sub("", text))


def printable(text: str) -> str:
    """Escape what could move a terminal's cursor or reorder a line."""
    if text.isprintable():
        return text
    return "".join(ascii(char)[1:-1] if is_forbidden(char) else char for char in text)


def first_line(error: BaseException) -> str:
    """The start of a library's message, which may run to pages."""
    return printable(str(error).strip().split("\n")[0][:300])


def is_forbidden(char: str) -> bool:
    """Control characters, line separators, lone surrogates and bidirectional overrides."""
    return (
        unicodedata.category(char) in {"Cc", "Cs", "Zl", "Zp"}
        or "\u202a" <= char <= "\u202e"
        or "\u2066" <= char <= "\u2069"
    )


def display_width(text: str) -> int:
    """Terminal columns that `text` takes."""
    if text.isascii():
        return len(text)
    from rich.cells import cell_len

    return cell_len(text)


def did_you_mean(word: str, known: Iterable[str], likeness: float = 0.6) -> str | None:
    """A hint that names the closest known word, if one is close."""
    spellings = {name.casefold(): name for name in known}
    typed = word.casefold()[:80]
    # Swapped letters defeat difflib in words as short as `tpr`.
    close = [name for name in spellings if sorted(name) == sorted(typed)]
    close = close or difflib.get_close_matches(typed, spellings, n=1, cutoff=likeness)
    return f"did you mean `{printable(spellings[close[0]])}`?" if close else None


def listing(items: Sequence[str], most: int = 8, last: str = "and") -> str:
    """`a, b and c`, cut short after `most` items."""
    shown = [printable(item) for item in items[:most]]
    if len(items) > most:
        return f"{', '.join(shown)} and {len(items) - most:,} more"
    return f"{', '.join(shown[:-1])} {last} {shown[-1]}" if len(shown) > 1 else "".join(shown)


def quoted(items: Iterable[object], most: int = 8, last: str = "and") -> str:
    """A listing of users' values, each in quotes."""
    return listing([f'"{without_password(str(item))[:60]}"' for item in items], most, last)


def counted(number: float, noun: str, plural: str | None = None) -> str:
    """A number with its noun, as in `1 row` and `1,200 rows`."""
    return f"{number:,.0f} {noun if number == 1 else plural or noun + 's'}"


def option(name: str) -> str:
    """A setting as it is written on the command line and in Python."""
    return f"--{name.replace('_', '-')} ({name}= in Python)"
