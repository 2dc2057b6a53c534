"""What the report of a search for alternatives holds, and in which order.

A terminal shows only the finding and the front.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from fairpolicy.reductions.alternatives import words
from fairpolicy.reductions.alternatives.record import AlternativesRecord
from fairpolicy.report import parts
from fairpolicy.report.axis import Axis
from fairpolicy.report.document import (
    Block,
    Box,
    Bullets,
    Chapter,
    Figure,
    Heading,
    Medium,
    Paragraph,
    Report,
    UserText,
)
from fairpolicy.report.words import DISCLAIMER

_FRONT = Path(__file__).parent / "templates" / "front.html"
_WIDTH, _HEIGHT = 480, 260
_PURPOSE = "A search for a less discriminatory model that scores about as well as the original."
_ON_DISPARITY = (
    "Disparity is how far the worst required rule is past its limit, in that rule's own units. "
    "Below 0, every rule that is not waived is inside its limit."
)
_ON_FRONT = "No other candidate betters one on the front in both score and disparity."


class _Scale(Axis):
    """Turns figures into the picture's units."""

    def __init__(self, figures: list[float], start: int, end: int) -> None:
        super().__init__(figures)
        self._start, self._end = start, end

    def __call__(self, figure: float) -> float:
        return round(self._start + self.percent(figure) / 100 * (self._end - self._start), 1)


class _Dot(NamedTuple):
    x: float
    y: float
    passes: bool
    on_front: bool
    label: str
    is_original: bool


class _FrontChart(NamedTuple):
    x: _Scale
    y: _Scale
    points: list[_Dot]
    least_score: float
    left_out: int


def outline(record: AlternativesRecord, medium: Medium) -> Report:
    title = f"Search for alternatives: {record.title}"
    return Report(title, list(_blocks(record, medium)), DISCLAIMER)


def _blocks(record: AlternativesRecord, medium: Medium) -> Iterator[Block]:
    headline, *findings = words.findings(record)
    if medium.is_terminal:
        yield Bullets([headline, *findings, *words.reservations(record)])
        yield words.front(record, costly=False)
        return
    badge = words.badge(record)
    head: list[Block] = [
        Heading(1, UserText(record.title), badge),
        Paragraph(_PURPOSE),
        Paragraph(headline, "main_finding"),
        Paragraph(" ".join(findings)),
    ]
    yield Box("head", head, badge.tone)
    yield from (Paragraph(note, "reservation") for note in words.reservations(record))
    if confirmation := words.confirmation(record):
        yield parts.table_chapter(confirmation)
    yield Chapter("Score against disparity", list(_score_against_disparity(record)))
    yield parts.table_chapter(words.front(record), Paragraph(_ON_FRONT, "note"))
    if record.proxies:
        yield parts.table_chapter(words.proxies(record))
    yield Chapter("How the search was made", [Bullets(list(words.method(record)))])
    yield parts.table_chapter(words.candidates(record, "Every candidate", record.candidates))


def _score_against_disparity(record: AlternativesRecord) -> Iterator[Block]:
    scoring = record.design.scoring
    source = f"These figures are from the validation folds. The score is {scoring}."
    yield Paragraph(f"{source} {_ON_DISPARITY}", "note")
    if chart := _chart(record):
        values = {"chart": chart, "scoring": scoring, "width": _WIDTH, "height": _HEIGHT}
        yield Figure(_FRONT, values)


def _chart(record: AlternativesRecord) -> _FrontChart | None:
    measured = [
        (candidate, candidate.disparity, candidate.score)
        for candidate in record.candidates
        if candidate.disparity is not None and candidate.score is not None
    ]
    if not measured:
        return None
    least_score = (record.candidates[0].score or 0.0) - record.design.tolerance
    x = _Scale([0.0, *(disparity for _, disparity, _ in measured)], 0, _WIDTH)
    y = _Scale([least_score, *(score for _, _, score in measured)], _HEIGHT, 0)
    labels = {record.nearest: "nearest", record.chosen: "chosen", 0: "original"}
    dots = [
        _Dot(
            x(disparity),
            y(score),
            passes=candidate.verdict == "pass",
            on_front=candidate.on_front,
            label=labels.get(candidate.number, ""),
            is_original=candidate.number == 0,
        )
        for candidate, disparity, score in measured
    ]
    return _FrontChart(x, y, sorted(dots), least_score, len(record.candidates) - len(measured))
