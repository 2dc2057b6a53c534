"""An intersection's values as a grid: one attribute across, the others down."""

from typing import NamedTuple

from fairpolicy.language.names import match_key
from fairpolicy.language.units import Unit
from fairpolicy.report.words import place
from fairpolicy.results.figures import Style
from fairpolicy.results.outcome import Group, GroupTable, Outcome
from fairpolicy.results.wording import figure, group_text

_MOST_MAPS = 3
_MOST_COLUMNS = 25
_MOST_ROWS = 250
_DENSE = 6  # with more columns, their names are turned and the figures are shorter


class Tile(NamedTuple):
    """`shade` runs from 0 at the lowest value to 1 at the highest; None is not shaded."""

    text: str
    shade: float | None = None


_NOBODY = Tile("–")


class HeatMap(NamedTuple):
    title: str
    columns: list[str]
    rows: list[tuple[str, list[Tile]]]
    note: str
    is_dense: bool = False


def heat_maps(outcome: Outcome, table: GroupTable) -> list[HeatMap]:
    """Gives one for each of the first few metrics. A grid too large to read has only its note."""
    if len(table.grouping) < 2 or not table.groups:
        return []
    labels = _labels(outcome, table)
    across = min(range(len(labels)), key=lambda attribute: len(labels[attribute]))
    columns = labels.pop(across)
    positions = [
        ((*group.group[:across], *group.group[across + 1 :]), group.group[across])
        for group in table.groups
    ]
    rows = list({row for row, _ in positions})
    if len(columns) > _MOST_COLUMNS or len(rows) > _MOST_ROWS:
        note = f"A heat map of {len(rows):,} by {len(columns):,} cells would be too large to read."
        return [HeatMap(f"By {place(table)}", [], [], note)]
    rows.sort(
        key=lambda row: [order.index(label) for order, label in zip(labels, row, strict=True)]
    )

    is_dense = len(columns) > _DENSE
    metrics = [name for name in table.names if outcome.column(name).kind == "metric"]
    maps = []
    for name in metrics[:_MOST_MAPS]:
        metric = outcome.column(name)
        tiles = dict(zip(positions, _tiles(table.groups, name, metric.unit, is_dense), strict=True))
        grid = [
            (group_text(row), [tiles.get((row, column), _NOBODY) for column in columns])
            for row in rows
        ]
        title = f"{metric.title} by {place(table)}"
        maps.append(HeatMap(title, columns, grid, _key(outcome, table, name), is_dense))
    return maps


def _labels(outcome: Outcome, table: GroupTable) -> list[list[str]]:
    """Gives each attribute's labels, in the order that the result states if it states one."""
    stated = {match_key(name): labels for name, labels in outcome.about.labels.items()}
    present = zip(*(group.group for group in table.groups), strict=True)
    return [
        list(dict.fromkeys([*stated.get(match_key(attribute), ()), *labels]))
        for attribute, labels in zip(table.grouping, present, strict=True)
    ]


def _judged_values(groups: list[Group], name: str) -> list[float]:
    values = (group.metrics.get(name) for group in groups if not group.ignored)
    return [value for value in values if value is not None]


def _tiles(groups: list[Group], name: str, unit: Unit, is_dense: bool) -> list[Tile]:
    judged = _judged_values(groups, name)
    low, high = min(judged, default=0), max(judged, default=0)
    tiles = []
    for group in groups:
        value = group.metrics.get(name)
        if value is None:
            tiles.append(Tile("?"))
            continue
        text = _short(value, unit) if is_dense else Style(unit)(value)
        if group.ignored:
            tiles.append(Tile(f"({text})"))
        else:
            tiles.append(Tile(text, (value - low) / (high - low) if high > low else 0.5))
    return tiles


def _short(value: float, unit: Unit) -> str:
    return figure(float(f"{value:.2g}")) if unit is Unit.PLAIN else f"{value:.0%}"


def _key(outcome: Outcome, table: GroupTable, name: str) -> str:
    """Explains the shades and the signs that the map uses."""
    sentences = []
    if judged := _judged_values(table.groups, name):
        style = Style(outcome.column(name).unit)
        sentences.append(f"Darker is higher, from {style(min(judged))} to {style(max(judged))}.")
    if any(group.ignored for group in table.groups):
        sentences.append("A value in brackets is ignored.")
    if any(group.metrics.get(name) is None for group in table.groups):
        sentences.append("? is undefined.")
    scope = table.grouping, table.stratum
    if any((absent.grouping, absent.stratum) == scope for absent in outcome.absent):
        sentences.append("A dash has nobody in it.")
    return " ".join(sentences)
