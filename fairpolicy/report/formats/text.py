"""A report for a terminal. Whatever could move the cursor or reorder a line is escaped."""

from collections.abc import Iterable, Iterator
from typing import assert_never

from fairpolicy.errors import printable
from fairpolicy.report.document import (
    Aside,
    Badge,
    Block,
    Box,
    Bullets,
    Chapter,
    Code,
    Figure,
    Folded,
    Heading,
    Inline,
    Paragraph,
    PolicyWord,
    Report,
    Strong,
    Table,
    Together,
    UserText,
)
from fairpolicy.report.table import align

_COLOURS = {
    "pass": "green",
    "fail": "red",
    "inconclusive": "yellow",
    "waived": "cyan",
    "qualified": "yellow",
}
_LONGEST_UNDERLINE = 100


def render(report: Report) -> str:
    return _Terminal(has_colour=False).render(report)


def render_in_colour(report: Report) -> str:
    return _Terminal(has_colour=True).render(report)


class _Terminal:
    """A stanza is a run of lines. A blank line stands between each two stanzas."""

    def __init__(self, has_colour: bool) -> None:
        self._has_colour = has_colour

    def render(self, report: Report) -> str:
        stanzas = ["\n".join(lines) for lines in self._stanzas(report.blocks) if lines]
        return "\n\n".join(stanzas) + "\n"

    def _stanzas(self, blocks: Iterable[Block]) -> Iterator[list[str]]:
        for block in blocks:
            match block:
                case Heading():
                    yield self._heading(block)
                case Paragraph():
                    yield self._paragraph(block)
                case Bullets():
                    yield [block.marker + self._inline(item) for item in block.items]
                case Table():
                    yield list(_table(block))
                case Code():
                    yield [f"    {printable(line)}" for line in block.lines]
                case Figure():
                    pass
                case Together():
                    yield [line for lines in self._stanzas(block.blocks) for line in lines]
                case Chapter() | Box() | Folded():
                    yield from self._stanzas(block.blocks)
                case _:
                    assert_never(block)

    def _heading(self, heading: Heading) -> list[str]:
        line = self._inline(heading.text)
        if badge := heading.badge:
            label = self._styled(printable(badge.label), _COLOURS.get(badge.tone), bold=True)
            line = f"{label}  {line}"
        if heading.level == 1:
            return [line]
        if heading.level == 2:
            return [line, "=" * min(len(line), _LONGEST_UNDERLINE)]
        return [self._styled(line, bold=True)]

    def _paragraph(self, paragraph: Paragraph) -> list[str]:
        text = self._inline(paragraph.text)
        if paragraph.role == "quote":
            return [f'  "{text}"']
        if paragraph.role == "caution":
            return [self._styled(f"{printable(paragraph.lead)} {text}".lstrip(), "yellow")]
        if not paragraph.lead:
            return [text]
        lead = self._inline(Strong(paragraph.lead))
        if paragraph.role in ("main_finding", "finding"):
            return [lead, text]
        return [f"{lead} {text}"]

    def _inline(self, inline: Inline) -> str:
        match inline:
            case str():
                return printable(inline)
            case tuple():
                return "".join(map(self._inline, inline))
            case Badge():
                return self._styled(printable(inline.label), _COLOURS.get(inline.tone))
            case Strong():
                return self._styled(self._inline(inline.text), bold=True)
            case UserText():
                return printable(inline.text)
            case PolicyWord():
                return f"`{printable(inline.text)}`"
            case Aside():
                return f"({printable(inline.text)})"
            case _:
                assert_never(inline)

    def _styled(self, text: str, colour: str | None = None, bold: bool | None = None) -> str:
        if not self._has_colour:
            return text
        import click  # only the command line asks for colour, and it has loaded click already

        return click.style(text, fg=colour, bold=bold)


def _table(table: Table) -> Iterator[str]:
    if table.shows_title:
        yield printable(table.title)
    if table.rows:
        yield from align([table.header, *table.rows] if table.header else table.rows, table.indent)
    for note in table.notes:
        yield table.indent + printable(note)
