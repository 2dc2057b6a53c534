"""A search's record as one page."""

from pathlib import Path
from typing import NamedTuple

from fairpolicy.reductions.alternatives import words
from fairpolicy.reductions.alternatives.record import Record
from fairpolicy.report.axis import Axis
from fairpolicy.report.pages import fill

_WIDTH, _HEIGHT = 480, 260


class _Scale(Axis):
    """From figures to the picture's units."""

    def __init__(self, figures: list[float], start: int, end: int) -> None:
        super().__init__(others=figures)
        self._start, self._end = start, end

    def __call__(self, figure: float) -> float:
        return round(self._start + self.percent(figure) / 100 * (self._end - self._start), 1)


class _Point(NamedTuple):
    x: float
    y: float
    passes: bool
    on_front: bool
    label: str


class _Chart(NamedTuple):
    x: _Scale
    y: _Scale
    points: list[_Point]
    least_score: float
    left_out: int


def render(record: Record, whole: bool = True) -> str:
    return fill(
        "alternatives.html",
        Path(__file__).parent / "templates",
        whole=whole,
        record=record,
        words=words,
        chart=_chart(record),
        width=_WIDTH,
        height=_HEIGHT,
    )


def _chart(record: Record) -> _Chart | None:
    placed = [
        (own.disparity, own.score, own)
        for own in record.candidates
        if own.disparity is not None and own.score is not None
    ]
    if not placed:
        return None
    least = (record.candidates[0].score or 0.0) - record.design.tolerance
    x = _Scale([0.0, *(own[0] for own in placed)], 0, _WIDTH)
    y = _Scale([least, *(own[1] for own in placed)], _HEIGHT, 0)
    labels = {record.nearest: "nearest", record.chosen: "chosen", 0: "original"}
    points = [
        _Point(x(across), y(up), own.verdict == "pass", own.on_front, labels.get(own.number, ""))
        for across, up, own in placed
    ]
    return _Chart(x, y, sorted(points), least, len(record.candidates) - len(placed))
