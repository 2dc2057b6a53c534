"""A report as one page that needs no network, or as a notebook's output.

The blocks are written here. The page's frame, its styles and its figures are templates.
"""

from base64 import b64encode
from collections.abc import Iterable, Iterator
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, assert_never

import jinja2
from markupsafe import Markup, escape

from fairpolicy.errors import printable
from fairpolicy.report.axis import LINE_STYLES
from fairpolicy.report.document import (
    Aside,
    Badge,
    Block,
    Box,
    BoxKind,
    Bullets,
    Chapter,
    Code,
    Figure,
    Folded,
    Heading,
    Inline,
    Paragraph,
    ParagraphRole,
    PolicyWord,
    Report,
    Strong,
    Table,
    Together,
    UserText,
)
from fairpolicy.report.table import LONGEST_UNBROKEN, split_for_paper
from fairpolicy.results.figures import Style
from fairpolicy.results.wording import figure, head_count

_TEMPLATES = Path(__file__).parents[1] / "templates"
_LONG_TABLE = 30  # a table with more rows scrolls
_PARAGRAPHS: dict[ParagraphRole, str] = {
    "plain": "<p>{}</p>",
    "key": "<p><b>{}</b></p>",
    "note": '<p class="fp-note">{}</p>',
    "quote": "<blockquote>{}</blockquote>",
    "caution": '<p class="fp-caution" role="note">{}</p>',
    "reservation": '<p class="fp-caution">{}</p>',
    "main_finding": '<p class="fp-lead">{}</p>',
    "finding": '<p class="fp-also">{}</p>',
    "next_step": '<p class="fp-next">{}</p>',
}
_BOXES: dict[BoxKind, str] = {
    "head": '<header class="fp-head{tone}">\n{body}\n</header>',
    "rule": '<section class="fp-rule{tone}">\n{body}\n</section>',
    "result": '<div class="fp-result{tone}">\n{body}\n</div>',
    "finding": '<section class="fp-result{tone}">\n{body}\n</section>',
    "unbroken": '<section style="break-inside: avoid">\n{body}\n</section>',
    "technical": '<section class="fp-technical{tone}">\n{body}\n</section>',
}


def render(report: Report) -> str:
    return _framed(report, whole=True)


def render_fragment(report: Report) -> str:
    """Gives one element, whose styles reach nothing outside it."""
    return _framed(report, whole=False)


def fill(template: Path, /, **values: Any) -> str:
    """Fills a template, escaping every value. It may import those in `report/templates`."""
    return _environment(template.parent).get_template(template.name).render(**values)


@cache
def _environment(folder: Path) -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader([folder, _TEMPLATES]),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_printable_value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        figure=figure, head_count=head_count, inline=lambda inline: Markup(_inline(inline))
    )
    environment.globals.update(Style=Style, LINE_STYLES=LINE_STYLES)
    return environment


def _printable_value(value: object) -> object:
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _framed(report: Report, whole: bool) -> str:
    script = report.script.read_text(encoding="utf-8") if report.script else ""
    return fill(
        _TEMPLATES / "page.html",
        whole=whole,
        title=report.title,
        body=Markup(_joined(report.blocks)),
        disclaimer=report.disclaimer,
        script=Markup(script),
        script_digest=b64encode(sha256(script.encode()).digest()).decode(),
    )


def _joined(blocks: Iterable[Block]) -> str:
    return "\n".join(markup for markup in map(_block, blocks) if markup)


def _block(block: Block) -> str:
    match block:
        case Heading():
            badge = f"{_inline(block.badge)} " if block.badge else ""
            return f"<h{block.level}>{badge}{_inline(block.text)}</h{block.level}>"
        case Paragraph():
            return _paragraph(block)
        case Bullets():
            items = "".join(f"<li>{_inline(item)}</li>\n" for item in block.items)
            return f"<ul>\n{items}</ul>" if items else ""
        case Table():
            return "\n".join(['<div class="fp-block">', *_table(block), "</div>"])
        case Code():
            lines = "".join(f"{_escaped(line)}\n" for line in block.lines)
            return f"<pre>{lines}</pre>"
        case Figure():
            return fill(block.template, **block.values).strip()
        case Chapter():
            body = _joined(block.blocks)
            return f"<h2>{_escaped(block.title)}</h2>\n{body}" if body else ""
        case Together():
            return _joined(block.blocks)
        case Box():
            tone = f" fp-{_escaped(block.tone)}" if block.tone else ""
            return _BOXES[block.kind].format(tone=tone, body=_joined(block.blocks))
        case Folded():
            start = "<details open>" if block.is_open else "<details>"
            summary = f"<summary>{_escaped(block.summary)}</summary>"
            return f"{start}{summary}\n{_joined(block.blocks)}\n</details>"
        case _:
            assert_never(block)


def _paragraph(paragraph: Paragraph) -> str:
    text = _inline(paragraph.text)
    if paragraph.lead:
        gap = "<br>" if paragraph.role == "main_finding" else " "
        text = f"<b>{_escaped(paragraph.lead)}</b>{gap}{text}"
    return _PARAGRAPHS[paragraph.role].format(text)


def _table(table: Table) -> Iterator[str]:
    title = _escaped(table.title)
    is_long = len(table.rows) > _LONG_TABLE
    if table.shows_title:
        size = f" <small>{len(table.rows):,} rows</small>" if is_long else ""
        yield f"<h3>{title}{size}</h3>"
    classes = "fp-scroll fp-long" if is_long else "fp-scroll"
    for number, columns in enumerate(split_for_paper(table), 1):
        label = title if number == 1 else f"{title}, continued ({number})"
        yield f'<div class="{classes}" tabindex="0" role="region" aria-label="{label}">'
        yield from _grid(table, columns)
        yield "</div>"
    if table.notes:
        yield _paragraph(Paragraph(" ".join(table.notes), "note"))


def _grid(table: Table, columns: list[int]) -> Iterator[str]:
    """Writes some of a table's columns. The first of them names each row."""
    headings = "".join(_column_heading(table, column) for column in columns)
    yield f"<table>\n<thead><tr>{headings}</tr></thead>\n<tbody>"
    starts = {
        column: '<td class="fp-n">' if column in table.figures else "<td>" for column in columns[1:]
    }
    for row in table.rows:
        cells = "".join(f"{start}{_escaped(row[column])}</td>" for column, start in starts.items())
        yield f'<tr><th scope="row">{_escaped(row[0])}</th>{cells}</tr>'
    yield "</tbody>\n</table>"


def _column_heading(table: Table, column: int) -> str:
    heading = table.header[column]
    classes = "fp-n" if column in table.figures else ""
    if column in table.names and len(heading) <= LONGEST_UNBROKEN:
        classes += " fp-whole"
    return f'<th scope="col" class="{classes}">{_escaped(heading)}</th>'


def _inline(inline: Inline) -> str:
    match inline:
        case str():
            return _escaped(inline)
        case tuple():
            return "".join(map(_inline, inline))
        case Badge():
            sign = f'<span aria-hidden="true">{inline.sign}</span> ' if inline.sign else ""
            tone, label = _escaped(inline.tone), _escaped(inline.label)
            return f'<span class="fp-badge fp-{tone}">{sign}{label}</span>'
        case Strong():
            return f"<b>{_inline(inline.text)}</b>"
        case UserText():
            return f"<bdi>{_escaped(inline.text)}</bdi>"
        case PolicyWord():
            return f"<i><bdi>{_escaped(inline.text)}</bdi></i>"
        case Aside():
            return f"<small>{_escaped(inline.text)}</small>"
        case _:
            assert_never(inline)


def _escaped(text: str) -> str:
    # It is made a plain string again, as Markup would escape the tags that are added to it.
    return str(escape(printable(text)))
