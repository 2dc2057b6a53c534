"""Cuts a column of numbers into quartiles, from counts that its own engine makes."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import narwhals as nw
import numpy as np

from fairpolicy._arrays import Floats
from fairpolicy.errors import DataError, quoted
from fairpolicy.inputs.buckets import is_text, number
from fairpolicy.inputs.sources.source import Selection, Source
from fairpolicy.inputs.sources.survey import MOST_VALUES
from fairpolicy.language.model import Split
from fairpolicy.language.names import match_key
from fairpolicy.syntax.source import Span

MOST_CATEGORIES = 10  # A column with more distinct numbers than this is cut.
_QUANTILES = (0.25, 0.5, 0.75)
_BINS = 2000
_MOST_ZOOMS = 8
_CLOSE = 0.005  # Rounding may move an edge past this share of all people.


class _Bins(NamedTuple):
    """Bins in order, with the least and the greatest number in each."""

    least: Floats
    most: Floats
    people: Floats

    def replacing(self, index: int, finer: "_Bins") -> "_Bins":
        columns = zip(self, finer, strict=True)
        return _Bins(
            *(np.concatenate([old[:index], new, old[index + 1 :]]) for old, new in columns)
        )


def is_numeric(values: Sequence[str]) -> bool:
    """Whether most of some distinct values are numbers. Without any, the column still may be."""
    return 2 * sum(map(_is_number, values)) >= len(values)


def quartiles(source: Source, name: str, column: str, count: str | None) -> Split | None:
    """Returns None for a column with few numbers. `count` says how many people each row is."""
    numbers = {"feature": column} | ({"count": count} if count else {})
    frame = source.select(Selection(numbers=numbers))
    feature = number("feature")

    def counted(key: nw.Expr, where: nw.Expr) -> _Bins:
        with source.reading():
            rows = frame.filter(where & (number("count") > 0) if count else where)
            grouped = rows.with_columns(key=key).group_by("key")
            people = nw.col("count_number").sum() if count else nw.len()
            value = nw.col("feature_number")
            table = source.fetch(grouped.agg(least=value.min(), most=value.max(), people=people))
        columns = np.array([table[name] for name in _Bins._fields], dtype=float)
        return _Bins(*columns[:, np.argsort(columns[0])])

    def divided(least: float, most: float) -> _Bins:
        place = (feature / 2 - least / 2) / (most / 2 - least / 2)  # Halves cannot overflow.
        return counted(
            (place * _BINS).round(0), feature.is_finite() & feature.is_between(least, most)
        )

    with source.reading():
        known = frame.filter(
            feature.is_finite() & (number("count") > 0) if count else feature.is_finite()
        )
        ends = source.fetch(known.select(least=feature.min(), most=feature.max(), rows=nw.len()))
    if not ends["rows"][0] or ends["least"] == ends["most"]:
        return None
    bins = divided(ends["least"][0], ends["most"][0])
    # A few huge values leave all others in one bin.
    for _ in range(_MOST_ZOOMS):
        is_coarse = (bins.least < bins.most) & (
            (bins.people > 2 * _CLOSE * bins.people.sum()) | (len(bins.least) <= MOST_CATEGORIES)
        )
        if not is_coarse.any():
            break
        fullest = int(np.argmax(bins.people * is_coarse))
        bins = bins.replacing(fullest, divided(bins.least[fullest], bins.most[fullest]))
    return _split(name, bins) if len(bins.least) > MOST_CATEGORIES else None


def texts_among_numbers(source: Source, column: str) -> list[str]:
    """Finds texts such as `NA` or `<20%`.

    A number that is written another way, such as 1,200, is left out, so that it is refused and does
    not become a group.
    """
    frame = source.select(Selection({"cell": column}, {"cell": column}))
    with source.reading():
        cells = frame.filter(is_text("cell")).group_by("cell").agg(rows=nw.len())
        distinct = source.fetch(cells.head(MOST_VALUES + 1))["cell"]
    if len(distinct) > MOST_VALUES:
        raise DataError(
            f"the column {quoted([column])} holds numbers and over {MOST_VALUES:,} other texts",
            "leave it out of the features, or write all of its values as numbers",
        )
    texts = sorted(cell.strip() for cell in distinct if isinstance(cell, str))
    return list({match_key(text): text for text in texts if not _is_number(text)}.values())


def with_texts(split: Split, texts: Sequence[str]) -> Split:
    """Each text gets a band of no width at the last edge, which no number can fall into."""
    taken = set(map(match_key, split.labels))
    added = [text for text in texts if match_key(text) not in taken]
    return replace(
        split,
        labels=(*split.labels[:-1], *added, split.labels[-1]),
        boundaries=split.boundaries + split.boundaries[-1:] * len(added),
        in_upper=split.in_upper + (True,) * len(added),
    )


def _split(name: str, bins: _Bins) -> Split:
    below = (np.cumsum(bins.people) - bins.people) / bins.people.sum()
    places = sorted({1 + int(np.argmin(np.abs(below[1:] - share))) for share in _QUANTILES})
    ends = np.append(bins.least, bins.most)
    is_whole = bool((ends == ends.round()).all())
    edges = set()
    for place in places:
        near = np.flatnonzero(np.abs(below[1:] - below[place]) <= _CLOSE) + 1
        edges.add(_roundest(bins.least[place], bins.most[near[0] - 1], bins.least[near[-1]]))
    ordered = sorted(edges)
    labels = [f"under {edge_text(ordered[0])}"]
    for low, high in pairwise(ordered):
        upper = edge_text(high - 1) if is_whole else f"under {edge_text(high)}"
        labels.append(" to ".join(dict.fromkeys([edge_text(low), upper])))
    labels.append(f"{edge_text(ordered[-1])} and over")
    return Split(name, tuple(labels), tuple(ordered), (True,) * len(ordered), Span(0, 0))


def _roundest(value: float, above: float, at_most: float) -> float:
    shorter = (float(f"{value:.{digits}g}") for digits in range(1, 18))
    return next(rounded for rounded in shorter if above < rounded <= at_most)


def edge_text(edge: float) -> str:
    return repr(float(edge) + 0.0).removesuffix(".0")


def _is_number(text: str) -> bool:
    try:
        return math.isfinite(float(text.replace(",", ".")))
    except ValueError:
        return False
