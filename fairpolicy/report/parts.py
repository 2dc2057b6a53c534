"""The arrangements of blocks that several outlines share."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec.structs import asdict, replace

from fairpolicy.report.document import (
    Aside,
    Badge,
    Block,
    Box,
    Bullets,
    Chapter,
    Code,
    Heading,
    Inline,
    Medium,
    Paragraph,
    Strong,
    Table,
    Together,
    UserText,
)
from fairpolicy.report.opening import Opening
from fairpolicy.report.words import source_text
from fairpolicy.results.outcome import Evidenced


def opening_box(opening: Opening, title: Inline) -> Box:
    """The next step follows the main finding, so that both are on the first screen."""
    verdict: list[Block] = [
        Heading(1, title, Badge(opening.tone, opening.label)),
        Paragraph(opening.verdict, "key"),
    ]
    cautions = [Paragraph(caution, "caution", "Caution:") for caution in opening.cautions]
    next_step = Paragraph(opening.next_step, "next_step", "What next:")
    commands = [Code(opening.commands)] if opening.commands else []
    blocks: list[Block] = [
        Together([*verdict, *cautions, *small_print(opening.basis)]),
        *(Paragraph(text, "main_finding", lead) for lead, text in opening.findings[:1]),
        Together([next_step, *commands, Bullets(opening.reservations)]),
        *(Paragraph(text, "finding", lead) for lead, text in opening.findings[1:]),
    ]
    return Box("head", blocks, opening.tone)


def head(
    opening: Opening, result: Evidenced, title: str, people: str, medium: Medium
) -> list[Block]:
    """The top of a report that has no verdict, in any medium."""
    data = f"{source_text(result.evidence, path=medium.is_terminal)} ({people})"
    if not medium.is_terminal:
        made = Paragraph(f"On {data}, as of {result.evidence.as_of}.", "note")
        return [opening_box(opening, UserText(title)), made]
    top: list[Block] = [
        Heading(1, f"{title}, on {data}", Badge(opening.tone, opening.label)),
        Paragraph(opening.verdict),
        *map(Paragraph, opening.basis),
        Bullets(opening.cautions, marker="Caution: "),
    ]
    return [Together(top), Paragraph(opening.next_step, "next_step", "What next:")]


def rule_box(
    title: str, level: str, english: str, because: str | None, results: Iterable[Block]
) -> Box:
    """A rule in plain words, with its author's reason and then its results."""
    blocks: list[Block] = [Heading(3, (title, " ", Aside(level))), Paragraph(english)]
    if because:
        blocks.append(Paragraph(because, "quote"))
    return Box("rule", [*blocks, *results])


def result_box(badge: Badge | None, place: str, text: str, charts: Iterable[Block]) -> Box:
    """A rule's result on one grouping in one stratum, as a page shows it."""
    line: Inline = (Strong(("By ", UserText(place), ".")), " ", text)
    return Box("result", [Paragraph((badge, " ", line) if badge else line), *charts])


def notes_chapter(notes: Sequence[str]) -> Chapter:
    return Chapter("Notes", [Bullets(notes, marker="Note: ")])


def table_chapter(table: Table, *introduction: Block) -> Chapter:
    """A chapter that takes its title from its one table."""
    return Chapter(table.title, [*introduction, replace(table, shows_title=False)])


def small_print(sentences: Iterable[str]) -> list[Block]:
    return [Paragraph(sentence, "note") for sentence in sentences]


def evidence_table(result: Evidenced) -> Table:
    rows = [["policy", result.policy.digest], *_evidence_rows(asdict(result.evidence))]
    return Table("Evidence record", ["Item", "Value"], rows)


def _evidence_rows(record: Mapping[str, object], prefix: str = "") -> Iterator[list[str]]:
    """Settings that were left at their default are not listed."""
    for name, value in record.items():
        if value is None or value is False or value in ([], {}):
            continue
        if isinstance(value, dict) and (prefix or name == "software"):
            yield [prefix + name, ", ".join(f"{key}: {item}" for key, item in value.items())]
        elif isinstance(value, dict):
            yield from _evidence_rows(value, f"{name} ")
        else:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            yield [prefix + name, text]
