"""Lays sentences and tables out as lines of plain text."""

import textwrap
from collections.abc import Sequence

from fairpolicy.errors import printable
from fairpolicy.report.table import align

_WIDTH = 88
_INDENT = "  "


def paragraph(text: str, depth: int = 1) -> list[str]:
    indent = _INDENT * depth
    return textwrap.wrap(
        printable(text),
        _WIDTH,
        initial_indent=indent,
        subsequent_indent=indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def bullet(text: str, depth: int = 1) -> list[str]:
    first, *rest = paragraph(text, depth + 1)
    return [f"{_INDENT * depth}- {first.lstrip()}", *rest]


def table(rows: Sequence[Sequence[str]], depth: int = 1) -> list[str]:
    return [_INDENT * (depth - 1) + line for line in align(rows)]
