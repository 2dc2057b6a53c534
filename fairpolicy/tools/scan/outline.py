"""What the report of a scan holds, and in which order."""

from collections.abc import Iterator
from pathlib import Path

from fairpolicy.cells.subgroups import name_of
from fairpolicy.report import parts, words
from fairpolicy.report.axis import Axis
from fairpolicy.report.document import (
    Badge,
    Block,
    Box,
    Bullets,
    Chapter,
    Code,
    Figure,
    Heading,
    Medium,
    Paragraph,
    Report,
    Together,
    UserText,
)
from fairpolicy.report.opening import MEASURED, QUALIFIED, Highlight, Opening
from fairpolicy.results.figures import Style, gap_style
from fairpolicy.results.wording import head_count
from fairpolicy.tools.scan import sentences
from fairpolicy.tools.scan.records import ScanFinding, ScanRecord

_GAPS = Path(__file__).parent / "templates" / "gaps.html"
_MOST_FINDINGS = 30
_ON_CHARTS = (
    "A dot is a group's gap to everyone else. Its line shows how wide the gap could be, allowing "
    "for chance and for the search. The dashes mark no gap."
)
_ON_LINES = (
    "Each limit is a round number below the gap that is shown, so the model fails it. Choose your "
    "own. Each rule holds every group of its attributes."
)
_NO_GATE = "A scan passes and fails nothing. To find nothing does not make a model fair or lawful."


def outline(record: ScanRecord, medium: Medium) -> Report:
    title = f"{sentences.label(record)}: a scan for {record.title}"
    return Report(title, list(_blocks(record, medium)), _NO_GATE)


def _blocks(record: ScanRecord, medium: Medium) -> Iterator[Block]:
    yield from _head(record, medium)
    if record.findings:
        yield Chapter("Findings, the widest gap first", list(_findings(record, medium)))
    if record.findings or medium.is_terminal:  # otherwise the opening has them
        yield Chapter("What could have been missed", [Bullets(_blind_spots(record))])
    if medium.is_terminal:
        yield Paragraph(sentences.next_step(record), "next_step", "What next:")
        if record.lines:
            yield from (Code(record.lines), Paragraph(_ON_LINES))
    elif record.findings:
        yield Chapter("Lines for the policy", [Paragraph(_ON_LINES), Code(record.lines)])
    settings = words.reading_text(record.evidence)
    yield parts.notes_chapter([*record.notes, settings] if settings else record.notes)
    if medium.is_terminal:
        yield Bullets([sentences.method(record), _NO_GATE])
    else:
        method = f"{record.confidence.method}. All comparisons share the risk equally."
        details: list[Block] = [Paragraph(method, "note"), parts.evidence_table(record)]
        yield Box("technical", [Chapter("Technical details", details)])


def _head(record: ScanRecord, medium: Medium) -> Iterator[Block]:
    badge = Badge(QUALIFIED if record.findings else MEASURED, sentences.label(record))
    source = words.source_text(record.evidence, path=medium.is_terminal)
    data = f"{source} ({head_count(record.people, record.rows)})"
    if medium.is_terminal:
        title = Heading(1, f"{record.title}, on {data}", badge)
        cautions = Bullets(record.cautions, marker="Caution: ")
        yield Together([title, Paragraph(sentences.summary(record)), cautions])
        return
    opening = Opening(
        tone=badge.tone,
        label=badge.label,
        verdict=sentences.summary(record),
        cautions=record.cautions,
        findings=[
            Highlight(sentences.lead(record, finding), " ".join(finding.sentences))
            for finding in record.findings[:1]
        ],
        next_step=sentences.next_step(record),
        # With no finding, what could have been missed is the news.
        reservations=[] if record.findings else _blind_spots(record),
    )
    yield parts.opening_box(opening, ("A scan for ", UserText(record.title)))
    scanned = f"Scanned on {data}, as of {record.evidence.as_of}."
    yield Paragraph(f"{scanned} {sentences.method(record)}", "note")


def _findings(record: ScanRecord, medium: Medium) -> Iterator[Block]:
    numbered = list(enumerate(record.findings[:_MOST_FINDINGS], 1))
    if medium.is_page:
        yield Paragraph(_ON_CHARTS, "note")
        yield from _charts(record, numbered)
    for number, finding in numbered:
        blocks: list[Block] = [
            Heading(3, f"{number}. {sentences.lead(record, finding)}"),
            Paragraph(" ".join(finding.sentences)),
        ]
        blocks += parts.small_print(sentences.folded_text(record, finding))
        yield Box("finding", [Together(blocks)])
    yield from parts.small_print(words.cut_short(len(record.findings), _MOST_FINDINGS, "findings"))


def _charts(record: ScanRecord, numbered: list[tuple[int, ScanFinding]]) -> Iterator[Figure]:
    """Gives one chart for each metric that has a finding."""
    for metric in record.metrics:
        rows = [
            (number, finding) for number, finding in numbered if finding.metric == metric.metric
        ]
        if not rows:
            continue
        gaps = [gap for _, finding in rows for gap in (finding.difference, *finding.interval)]
        values = {
            "title": metric.title,
            "rows": rows,
            "axis": Axis([0.0, *gaps]),
            "style": Style(metric.unit),
            "gap_style": gap_style(metric.unit),
            "name_of": name_of,
            "noun": record.rows,
        }
        yield Figure(_GAPS, values)


def _blind_spots(record: ScanRecord) -> list[str]:
    return [
        sentence
        for metric in record.metrics
        for sentence in sentences.blind_spots(metric, record.rows)
    ]
