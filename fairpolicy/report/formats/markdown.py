"""A report in GitHub's flavour of Markdown."""

import re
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

# An underscore inside a word, and an ampersand or a bracket before a space, mean nothing.
_MARKUP = re.compile(r"[\\`*\[\]|~$#{}]|<(?![ =])|(?<![ ])>|&(?! )|(?<![^\W_])_|_(?![^\W_])")
# Forges link `@name`, `#12` and addresses even after a backslash. An unseen word joiner stops it.
_LINKED = re.compile(r"@(?=\w)|#(?=\d)|:(?=//|[\w+-]+:)|www(?=\.)", re.IGNORECASE)
# At the start of a line, these would begin a list, a quotation or a heading's underline.
_BLOCK_START = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+=>]))")


def render(report: Report) -> str:
    return _joined(_blocks([*report.blocks, Paragraph(report.disclaimer)])) + "\n"


def _joined(blocks: Iterable[str]) -> str:
    return "\n\n".join(block for block in blocks if block)


def _blocks(blocks: Iterable[Block]) -> Iterator[str]:
    for block in blocks:
        match block:
            case Heading():
                yield _heading(block)
            case Paragraph():
                yield _paragraph(block)
            case Bullets():
                yield "\n".join(f"- {_line(item)}" for item in block.items)
            case Table():
                yield from _table(block)
            case Code():
                yield "\n".join(f"    {printable(line)}" for line in block.lines)
            case Figure():
                pass
            case Chapter():
                if body := _joined(_blocks(block.blocks)):
                    yield _heading(Heading(2, block.title))
                    yield body
            case Together() | Box() | Folded():
                yield from _blocks(block.blocks)
            case _:
                assert_never(block)


def _heading(heading: Heading) -> str:
    badge = f"{_inline(heading.badge)}: " if heading.badge else ""
    return f"{'#' * heading.level} {badge}{_inline(heading.text)}"


def _paragraph(paragraph: Paragraph) -> str:
    if paragraph.lead:
        line = f"**{_trimmed(paragraph.lead)}** {_inline(paragraph.text)}"
    else:
        line = _line(paragraph.text)
    return f"> {line}" if paragraph.role in ("quote", "caution") else line


def _table(table: Table) -> Iterator[str]:
    if table.shows_title:
        yield _heading(Heading(3, table.title))
    if table.rows:
        header, *body = (list(map(_trimmed, row)) for row in (table.header, *table.rows))
        alignments = ["---:" if column in table.figures else "---" for column in range(len(header))]
        yield "\n".join(f"| {' | '.join(row)} |" for row in (header, alignments, *body))
    yield from map(_line, table.notes)


def _line(inline: Inline) -> str:
    """Escapes text that stands at the start of a line."""
    return _BLOCK_START.sub(r"\1\\", _inline(inline))


def _inline(inline: Inline) -> str:
    match inline:
        case str():
            return _trimmed(inline)
        case tuple():  # its plain pieces keep the spaces that join them to the others
            return "".join(
                _escaped(piece) if isinstance(piece, str) else _inline(piece) for piece in inline
            )
        case Badge():
            return _trimmed(f"{inline.sign} {inline.label}")
        case Strong():
            return f"**{_inline(inline.text)}**"
        case UserText():
            return _trimmed(inline.text)
        case PolicyWord():
            return _escaped(f"`{inline.text}`")
        case Aside():
            return f"({_trimmed(inline.text)})"
        case _:
            assert_never(inline)


def _trimmed(text: str) -> str:
    return _escaped(printable(text).strip())


def _escaped(text: str) -> str:
    return _LINKED.sub(r"\g<0>&#8288;", _MARKUP.sub(r"\\\g<0>", printable(text)))
