"""What a report is made of, whatever its format.

Every string here is plain text, and may be a user's. Only the renderers write markup, and they
escape all that they are given.
"""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from enum import Enum, auto
from pathlib import Path
from typing import Literal

from msgspec import Struct

_SIGNS = {
    "pass": "✓",
    "fail": "✗",
    "inconclusive": "?",
    "waived": "~",
    "qualified": "!",
    "measured": "",
}


class Medium(Enum):
    """Where a report is read. An outline goes by this, and never by the name of a format."""

    TERMINAL = auto()
    TERMINAL_IN_FULL = auto()  # with the tables
    SUMMARY = auto()  # in a pull request or a model card
    PAGE = auto()
    NOTEBOOK = auto()  # a shorter page, inside another

    @property
    def is_terminal(self) -> bool:
        return self in (Medium.TERMINAL, Medium.TERMINAL_IN_FULL)

    @property
    def is_page(self) -> bool:
        return self in (Medium.PAGE, Medium.NOTEBOOK)


# The pieces of one line of text.


class Badge(Struct, frozen=True):
    """A verdict or a state. Its `tone` chooses its colour and its sign."""

    tone: str
    label: str

    @property
    def sign(self) -> str:
        return _SIGNS[self.tone]


class Strong(Struct, frozen=True):
    text: Inline


class UserText(Struct, frozen=True):
    """A name that a user chose, set apart so that a right-to-left one cannot reorder its line."""

    text: str


class PolicyWord(Struct, frozen=True):
    """A word of a policy within a sentence, such as the name of a rule."""

    text: str


class Aside(Struct, frozen=True):
    """A short remark, in small type or in brackets."""

    text: str


Inline = str | Badge | Strong | UserText | PolicyWord | Aside | tuple["Inline", ...]


# The blocks, which stand one below the other.


class Heading(Struct, frozen=True):
    """Level 1 is the report's title."""

    level: Literal[1, 2, 3]
    text: Inline
    badge: Badge | None = None


ParagraphRole = Literal[
    "plain",
    "key",  # the one sentence to read, among those around it
    "note",  # small print
    "quote",  # the words of the policy's author
    "caution",
    "reservation",  # looks like a caution, but is not announced by a screen reader
    "main_finding",
    "finding",
    "next_step",
]


class Paragraph(Struct, frozen=True):
    """`lead` is a few words in bold that come before the text."""

    text: Inline
    role: ParagraphRole = "plain"
    lead: str = ""


class Bullets(Struct, frozen=True):
    """A list. In a terminal each item starts with `marker`, in place of a bullet."""

    items: Sequence[Inline]
    marker: str = ""


class Table(Struct, frozen=True):
    """A table with notes below it. One with no rows shows only its title and its notes.

    `figures` are the columns that are aligned to the right, and `names` those that a user's name
    heads. The first `lead` columns together name a row. Paper never parts a column that is
    `attached` from the one before it. `indent` is for a terminal.
    """

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    figures: Container[int] = ()
    notes: Sequence[str] = ()
    names: Container[int] = ()
    lead: int = 1
    attached: Container[int] = ()
    shows_title: bool = True
    indent: str = "  "


class Code(Struct, frozen=True):
    """Lines of a policy, or commands, to be shown as they are."""

    lines: Sequence[str]


class Figure(Struct, frozen=True):
    """What only a page can show: an HTML template, and the values to fill it with."""

    template: Path
    values: Mapping[str, object] = {}


# The blocks that hold other blocks.


class Chapter(Struct, frozen=True):
    """Blocks under a heading of level 2. It is left out if they show nothing.

    A terminal shows the blocks without the heading.
    """

    title: str
    blocks: Sequence[Block]


class Together(Struct, frozen=True):
    """Blocks that a terminal shows with no blank line between them."""

    blocks: Sequence[Block]


BoxKind = Literal["head", "rule", "result", "finding", "unbroken", "technical"]


class Box(Struct, frozen=True):
    """Blocks that a page sets apart, in the style of their `kind` and the colour of a `tone`."""

    kind: BoxKind
    blocks: Sequence[Block]
    tone: str = ""


class Folded(Struct, frozen=True):
    """Blocks that a page hides until its reader clicks on `summary`."""

    summary: str
    blocks: Sequence[Block]
    is_open: bool = False


Block = Heading | Paragraph | Bullets | Table | Code | Figure | Chapter | Together | Box | Folded


class Report(Struct, frozen=True):
    """`title` names a browser's tab. `disclaimer` ends the report, except in a terminal.

    A page may have one `script`, and must read well without it.
    """

    title: str
    blocks: Sequence[Block]
    disclaimer: str = ""
    script: Path | None = None
