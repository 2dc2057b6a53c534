"""A table of plain text, which each format escapes and lays out in its own way."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import dataclass

SEE_JSON = "--format json lists them all"


@dataclass(frozen=True)
class Table:
    """A row's first cell names it. `figures` are the columns that are aligned to the right."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    figures: Container[int] = ()
    notes: Sequence[str] = ()


def cut_short(total: int, shown: int, what: str) -> list[str]:
    """The note that a table owes its reader when it leaves rows out."""
    return [f"Only {shown:,} of {total:,} {what} are shown; {SEE_JSON}."] * (total > shown)


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]
