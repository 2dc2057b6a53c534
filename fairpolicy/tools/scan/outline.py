"""A scan as text and as a page."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from fairpolicy.cells.subgroups import name_of
from fairpolicy.errors import counted, listing, printable
from fairpolicy.report import words
from fairpolicy.report.axis import Axis
from fairpolicy.report.check import sections
from fairpolicy.report.opening import MEASURED, QUALIFIED, Opening, Told
from fairpolicy.report.pages import fill
from fairpolicy.report.table import cut_short
from fairpolicy.results.figures import Style
from fairpolicy.tools.scan import sentences
from fairpolicy.tools.scan.records import Finding, Record

_MOST_TOLD = 30
_MOST_COPIES = 3
_ON_LINES = (
    "Each limit is a round number below the gap that is shown, so the model fails it. Choose your "
    "own. Each rule holds every group of its attributes."
)
_NO_GATE = "A scan passes and fails nothing. To find nothing does not make a model fair or lawful."


class _Chart(NamedTuple):
    title: str
    style: Style
    axis: Axis
    rows: list[tuple[int, Finding]]


def text(record: Record) -> str:
    blocks = [
        [
            f"{sentences.label(record)}  {record.title}, on {_data(record, path=True)}",
            sentences.summary(record),
            *(f"Caution: {own}" for own in record.cautions),
        ],
        *(
            [f"{at}. {sentences.lead(own)}", " ".join(own.sentences), *_copies(own)]
            for at, own in enumerate(record.findings[:_MOST_TOLD], 1)
        ),
        cut_short(len(record.findings), _MOST_TOLD, "findings"),
        _blind_spots(record),
        [f"What next: {sentences.next_step(record)}"],
        [f"    {line}" for line in record.lines],
        [_ON_LINES] if record.lines else [],
        [f"Note: {own}" for own in _notes(record)],
        [sentences.method(record), _NO_GATE],
    ]
    return "\n\n".join("\n".join(map(printable, block)) for block in blocks if block) + "\n"


def page(record: Record, whole: bool = True) -> str:
    return fill(
        "scan.html",
        Path(__file__).parent / "templates",
        whole=whole,
        record=record,
        opening=_opening(record),
        data=_data(record, path=False),
        told=record.findings[:_MOST_TOLD],
        untold=cut_short(len(record.findings), _MOST_TOLD, "findings"),
        charts=list(_charts(record)),
        blind_spots=_blind_spots(record),
        notes=_notes(record),
        evidence=sections.evidence(record),
        copies=_copies,
        name_of=name_of,
        sentences=sentences,
        ON_LINES=_ON_LINES,
        DISCLAIMER=_NO_GATE,
    )


def _opening(record: Record) -> Opening:
    """With no finding, what could have been missed is the news."""
    return Opening(
        QUALIFIED if record.findings else MEASURED,
        sentences.label(record),
        sentences.summary(record),
        record.cautions,
        [Told(sentences.lead(own), " ".join(own.sentences)) for own in record.findings[:1]],
        sentences.next_step(record),
        [] if record.findings else _blind_spots(record),
    )


def _data(record: Record, path: bool) -> str:
    people = counted(record.people, "person", "people")
    return f"{words.source_text(record.evidence, path)} ({people})"


def _notes(record: Record) -> list[str]:
    return [*record.notes, *filter(None, [words.reading_text(record.evidence)])]


def _blind_spots(record: Record) -> list[str]:
    return [said for own in record.metrics for said in sentences.blind_spots(own)]


def _copies(finding: Finding) -> list[str]:
    names = [f"“{name_of(own)}”" for own in finding.copies]
    return (
        [f"Folded into it, as the findings account for their gaps: {listing(names, _MOST_COPIES)}."]
        if names
        else []
    )


def _charts(record: Record) -> Iterator[_Chart]:
    told = list(enumerate(record.findings[:_MOST_TOLD], 1))
    for own in record.metrics:
        if rows := [(at, finding) for at, finding in told if finding.metric == own.metric]:
            axis = Axis(others=[0.0, *(n for _, f in rows for n in (f.difference, *f.interval))])
            yield _Chart(own.title, Style(own.unit), axis, rows)
