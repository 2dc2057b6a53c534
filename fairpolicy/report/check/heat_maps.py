"""An intersection's values as a grid: one attribute across, the others down."""

from typing import NamedTuple

from fairpolicy.language.names import match_key
from fairpolicy.language.units import Unit
from fairpolicy.report.words import place
from fairpolicy.results.figures import Style
from fairpolicy.results.outcome import GroupTable, Outcome
from fairpolicy.results.wording import figure, group_text

_MOST_MAPS = 3
_MOST_COLUMNS = 25
_MOST_ROWS = 250
_DENSE = 6  # with more columns, their names are turned and the figures are shorter


class Cell(NamedTuple):
    """`shade` runs from 0 at the lowest value to 1 at the highest; None is not shaded."""

    text: str
    shade: float | None = None


class HeatMap(NamedTuple):
    title: str
    columns: list[str]
    rows: list[tuple[str, list[Cell]]]
    note: str

    @property
    def is_dense(self) -> bool:
        return len(self.columns) > _DENSE


def heat_maps(outcome: Outcome, table: GroupTable) -> list[HeatMap]:
    """One for each of the first few metrics. A grid too large to read has only its note."""
    names, scope = [tuple(own.group) for own in table.groups], place(table)
    if len(table.grouping) < 2 or not names:
        return []
    known = {match_key(name): labels for name, labels in outcome.about.labels.items()}
    labels = [
        list(dict.fromkeys([*known.get(match_key(attribute), ()), *present]))
        for attribute, present in zip(table.grouping, zip(*names, strict=True), strict=True)
    ]
    across = min(range(len(labels)), key=lambda at: len(labels[at]))
    places = {(own[:across] + own[across + 1 :], own[across]): at for at, own in enumerate(names)}
    columns, rows = labels.pop(across), {row for row, _ in places}
    if len(columns) > _MOST_COLUMNS or len(rows) > _MOST_ROWS:
        note = f"A heat map of {len(rows):,} by {len(columns):,} cells would be too large to read."
        return [HeatMap(f"By {scope}", [], [], note)]
    ordered, maps = sorted(rows, key=lambda row: list(map(list.index, labels, row))), []
    for name in [own for own in table.names if outcome.column(own).kind == "metric"][:_MOST_MAPS]:
        cells, keys = _cells(table, name, outcome.column(name).unit, len(columns) > _DENSE)
        if any(
            (absent.grouping, absent.stratum) == (table.grouping, table.stratum)
            for absent in outcome.absent
        ):
            keys.append("A dash has nobody in it.")
        grid = [
            (group_text(row), [cells[places.get((row, column), -1)] for column in columns])
            for row in ordered
        ]
        maps.append(
            HeatMap(f"{outcome.column(name).title} by {scope}", columns, grid, " ".join(keys))
        )
    return maps


def _short(value: float, unit: Unit) -> str:
    return figure(float(f"{value:.2g}")) if unit is Unit.PLAIN else f"{value:.0%}"


def _cells(table: GroupTable, name: str, unit: Unit, dense: bool) -> tuple[list[Cell], list[str]]:
    """A cell for each group, then the one for a combination with nobody in it; and their keys."""
    values = [(group.metrics.get(name), group.ignored) for group in table.groups]
    judged = [value for value, ignored in values if value is not None and not ignored]
    low, high, cells = min(judged, default=0), max(judged, default=0), []
    for value, ignored in values:
        text = "?" if value is None else _short(value, unit) if dense else Style(unit)(value)
        if value is None or ignored:
            cells.append(Cell(text if value is None else f"({text})"))
        else:
            cells.append(Cell(text, (value - low) / (high - low) if high > low else 0.5))
    keys = {
        f"Darker is higher, from {Style(unit)(low)} to {Style(unit)(high)}.": bool(judged),
        "A value in brackets is ignored.": any(ignored for _, ignored in values),
        "? is undefined.": Cell("?") in cells,
    }
    return [*cells, Cell("–")], [key for key, applies in keys.items() if applies]
