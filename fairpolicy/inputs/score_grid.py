"""Reads a table's scores once, and gives its sums at every cut-off of a grid.

The engine groups the rows by bins of their score, and reports each bin's least and greatest. A
cut-off lies between two bins, so it decides as `check` would, however the engine rounded the bins.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import narwhals as nw
import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask, add_up
from fairpolicy.cells.dataset import Dataset
from fairpolicy.cells.layout import Layout
from fairpolicy.cells.needs import Needs
from fairpolicy.inputs.buckets import Buckets, count_met, number
from fairpolicy.inputs.criteria import Criterion, Cut
from fairpolicy.inputs.roles import Roles
from fairpolicy.inputs.sources.source import Selection, Source
from fairpolicy.inputs.tabulate.cells import sum_cells, sums_by
from fairpolicy.inputs.tabulate.classify import Classified
from fairpolicy.inputs.tabulate.pipeline import classified_table
from fairpolicy.inputs.tabulate.plan import plan_table
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.rows import Cutoffs
from fairpolicy.measures.sums import Statistic

MOST_CUTOFFS = 1000
_MOST_EXACT_ROWS = 20_000  # Up to so many rows, each score is a bin of its own.
_FULLEST = 0.05  # A few huge scores can crowd more than this share of all people into one bin.
_MOST_ZOOMS = 4
_TAIL = 0.01


class _Grid(NamedTuple):
    low: float
    step: float

    @staticmethod
    def over(least: float, most: float) -> "_Grid":
        """Its edges are round numbers."""
        width = most / MOST_CUTOFFS - least / MOST_CUTOFFS
        power = 10.0 ** math.floor(math.log10(width))
        step = next(factor * power for factor in (1, 2, 5, 10) if factor * power >= width)
        return _Grid(math.floor(least / step) * step, step)


class _ByBins(Criterion):
    """Its key rises with the score. `when` has today's cut-off, if any, which no bin spans."""

    is_stated = reads_numbers = True

    def __init__(self, when: Cutoffs, grid: _Grid | None) -> None:
        super().__init__("y_pred", when.column)
        self.low_is_good = when.low_is_good
        self._when, self._grid = when, grid

    def key(self, source: Source, column: str) -> nw.Expr:
        score = key = number(self.alias)
        if self._grid:
            place = ((score - self._grid.low) / self._grid.step).clip(-1.0, MOST_CUTOFFS + 2.0)
            key = (place - (0.5 - 1e-9)).round(0)
            if today := [source.as_stored(column, edge) for edge in self._when.values]:
                key = key * 2 + count_met(self.alias, ">=" if _in_upper(self._when) else ">", today)
        return nw.when(score.is_finite()).then(key).otherwise(0.0)

    def cuts(self, buckets: Buckets, learned: str | None) -> list[Cut]:
        return [Cut(None, np.zeros(len(buckets), dtype=bool))]


class _Bins(NamedTuple):
    """In rising order. `of_bucket` is each measured bucket's bin."""

    least: Floats
    most: Floats
    people: Floats
    of_bucket: Ints

    @staticmethod
    def of(buckets: Buckets) -> "_Bins":
        keys, index = np.unique(buckets.floats("decision"), return_inverse=True)
        least, most = np.full(len(keys), np.inf), np.full(len(keys), -np.inf)
        np.minimum.at(least, index, buckets.floats("min_y_score"))
        np.maximum.at(most, index, buckets.floats("max_y_score"))
        return _Bins(least, most, add_up(index, buckets.people, len(keys)), index)

    def crowded_range(self) -> tuple[float, float] | None:
        """The range of all but the tails, if a bin is too full and that range would divide it."""
        shares = self.people / self.people.sum()
        if not ((shares > _FULLEST) & (self.least < self.most)).any():
            return None
        first, last = np.searchsorted(np.cumsum(shares), [_TAIL, 1 - _TAIL])
        least, most = float(self.least[first]), float(self.most[last])
        return (least, most) if 0 < most - least < (self.most[-1] - self.least[0]) / 2 else None


class ScoreSweep:
    """`cutoffs` rise, and `selected` has the people whom each selects.

    `today` is the position of the cut-off that `when` holds, if it holds one.
    """

    def __init__(self, classified: Classified, when: Cutoffs, most: int) -> None:
        self.classified = classified
        self.when = when
        self._datasets: dict[int, Dataset] = {}
        source, column = classified.table.query.source, classified.plan.numbers["y_score"]
        stored = partial(source.as_stored, column)
        bins = _Bins.of(classified.measured)
        below = np.append(0, np.cumsum(bins.people))
        # Boundary b lies between the bins b - 1 and b.
        boundaries = np.arange(len(bins.people)) + (not _in_upper(when))
        if len(boundaries) > most:
            spaced = np.searchsorted(
                below[boundaries], np.linspace(0, below[-1], most, endpoint=False)
            )
            boundaries = np.unique(boundaries[spaced.clip(max=len(boundaries) - 1)])
        cutoffs = {at: _cutoff(bins, at, _in_upper(when), stored) for at in map(int, boundaries)}
        for edge in when.values:
            found = np.searchsorted(bins.most, stored(edge), "left" if _in_upper(when) else "right")
            cutoffs[int(found)] = edge
        boundaries = np.array(sorted(cutoffs))
        self.cutoffs = [cutoffs[at] for at in boundaries.tolist()]
        self.today = self.cutoffs.index(when.values[0]) if when.values else None
        self.people = float(below[-1])
        self.selected = below[boundaries] if when.low_is_good else self.people - below[boundaries]
        self._passed = np.searchsorted(boundaries, bins.of_bucket, "right")

    def nearest(self, selected: float) -> int:
        return int(np.abs(self.selected - selected).argmin())

    def at(self, index: int) -> Classified:
        chosen = (self._passed > index) != self.when.low_is_good
        return replace(self.classified, cuts=[Cut(None, chosen)])

    def dataset(self, index: int) -> Dataset:
        """What a check at that cut-off would read."""
        if index not in self._datasets:
            self._datasets[index] = sum_cells(self.at(index))
        return self._datasets[index]

    def is_always_right_or_wrong(self) -> tuple[Mask, Mask]:
        """Which cut-offs decide as every outcome went, and which the very opposite."""
        label = self.classified.positives.labels(self.classified.measured)
        index = np.arange(len(self.cutoffs))

        def parts(lower: Mask) -> Mask:
            last, first = (
                self._passed[lower].max(initial=0),
                self._passed[~lower].min(initial=len(index)),
            )
            return np.asarray((last <= index) & (index < first))

        return parts(label == self.when.low_is_good), parts(label != self.when.low_is_good)

    def sums(self) -> dict[Statistic, Floats]:
        """Each sum that reads decisions, with a row a cut-off and a column a cell."""
        classified, cells = self.classified, len(self.classified.coding.codes)
        varying = [each for each in self.dataset(0).cells.sums if each.reads("decision", "correct")]
        index, count = self._passed * cells + classified.coding.cell, len(self.cutoffs) + 1

        def by_step(is_chosen: bool) -> Iterator[Floats]:
            cut = Cut(None, np.full(len(index), is_chosen))
            sums = sums_by(classified, cut, varying, index, count * cells)
            return (values.reshape(count, cells) for values in sums.values())

        low_is_good = self.when.low_is_good
        sides = zip(varying, by_step(low_is_good), by_step(not low_is_good), strict=True)
        return {
            statistic: np.cumsum(lower, axis=0)[:-1] + np.cumsum(upper[:0:-1], axis=0)[::-1]
            for statistic, lower, upper in sides
        }


def read_bins(
    source: Source, policy: TypedPolicy, layout: Layout, needs: Needs, roles: Roles, when: Cutoffs
) -> Classified:
    """`roles` must already make the decisions from the scores."""

    def read(grid: _Grid | None) -> Classified:
        criteria = roles.criteria | {"y_pred": _ByBins(when, grid)}
        return classified_table(source, policy, layout, needs, replace(roles, criteria=criteria))

    column = plan_table(source, policy, layout, needs, roles).numbers["y_score"]
    least, most, rows = _range_of(source, column)
    if rows <= _MOST_EXACT_ROWS or least == most:
        return read(None)
    classified = read(_Grid.over(least, most))
    for _ in range(_MOST_ZOOMS):
        if not (crowded := _Bins.of(classified.measured).crowded_range()):
            break
        classified = read(_Grid.over(*crowded))
    return classified


def _range_of(source: Source, column: str) -> tuple[float, float, int]:
    frame, score = source.select(Selection(numbers={"y_score": column})), number("y_score")
    with source.reading():
        known = frame.filter(score.is_finite())
        found = source.fetch(known.select(least=score.min(), most=score.max(), rows=nw.len()))
    return found["least"][0], found["most"][0], found["rows"][0]


def _in_upper(when: Cutoffs) -> bool:
    """Whether a score that equals the cut-off goes with the higher scores."""
    return when.operator in (">=", "<")


def _cutoff(bins: _Bins, boundary: int, in_upper: bool, stored: Callable[[float], float]) -> float:
    """The score itself where a bin holds only one, and else the roundest number that will do."""
    under = bins.most[boundary - 1] if boundary else -np.inf
    over = bins.least[boundary] if boundary < len(bins.least) else np.inf
    nearest = boundary if in_upper else boundary - 1
    score = float(over if in_upper else under)
    is_alone = bins.least[nearest] == bins.most[nearest]
    for digits in range(1, 17):
        rounded = float(f"{score:.{digits}g}")
        if (edge := stored(rounded)) == score or (not is_alone and under < edge < over):
            return rounded
    return score
