"""An intersection's values as a grid: one attribute across, the others down."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fairpolicy.evaluation.outcome import GroupTable
from fairpolicy.evaluation.wording import figure, group_text, scope_text
from fairpolicy.language.model import TypedPolicy
from fairpolicy.report.gauges import title_of

_MOST_MAPS = 3
_MOST_COLUMNS = 25
_MOST_ROWS = 250
_DENSE = 6  # with more columns, their names are turned and the figures are shorter


@dataclass(frozen=True)
class Cell:
    """`shade` runs from 0 at the lowest value to 1 at the highest; None is not shaded."""

    text: str
    shade: float | None = None


@dataclass(frozen=True)
class HeatMap:
    title: str
    columns: list[str]
    rows: list[tuple[str, list[Cell]]]
    note: str

    @property
    def is_dense(self) -> bool:
        return len(self.columns) > _DENSE


def heat_maps(policy: TypedPolicy, table: GroupTable) -> list[HeatMap]:
    """One for each of the first few metrics. A grid too large to read has only its note."""
    panel = table.panel
    if len(panel.grouping) < 2 or not panel.length:
        return []
    labels = [panel.cells.attributes[at].labels for at in panel.cells.positions(panel.grouping)]
    across = min(range(len(labels)), key=lambda at: len(labels[at]))
    places = {
        (names[:across] + names[across + 1 :], names[across]): at
        for at, names in enumerate(panel.names)
    }
    order = [{label: at for at, label in enumerate(own)} for own in labels]
    columns = list(order.pop(across))
    rows = sorted(
        {row for row, _ in places},
        key=lambda row: [own[label] for own, label in zip(order, row, strict=True)],
    )
    scope = scope_text(panel.grouping, panel.stratum)
    if len(columns) > _MOST_COLUMNS or len(rows) > _MOST_ROWS:
        note = f"A heat map of {len(rows):,} by {len(columns):,} cells would be too large to read."
        return [HeatMap(f"By {scope}", [], [], note)]
    maps = []
    read = [m for m in policy.metrics if m.name in table.metrics and not m.reads_only_counts]
    for metric in read[:_MOST_MAPS]:
        cells, note = _cells(table, metric.name, dense=len(columns) > _DENSE)
        grid = [
            (group_text(row), [cells[places.get((row, column), -1)] for column in columns])
            for row in rows
        ]
        maps.append(HeatMap(f"{title_of(metric)} by {scope}", columns, grid, note))
    return maps


def _cells(table: GroupTable, name: str, dense: bool) -> tuple[list[Cell], str]:
    """A cell for each group, then the one for a combination with nobody in it."""
    values = table.metrics[name]
    judged = values[[because is None for because in table.ignored]]
    low, high = np.fmin.reduce(judged, initial=np.nan), np.fmax.reduce(judged, initial=np.nan)
    cells = []
    for value, because in zip(values.tolist(), table.ignored, strict=True):
        text = figure(float(f"{value:.2g}") if dense else value)
        if np.isnan(value):
            cells.append(Cell("?"))
        elif because:
            cells.append(Cell(f"({text})"))
        else:
            cells.append(Cell(text, (value - low) / (high - low) if high > low else 0.5))
    keys = [f"Darker is higher, from {figure(low)} to {figure(high)}."] * bool(np.isfinite(low))
    keys += ["A value in brackets is ignored."] * any(table.ignored)
    keys += ["? is undefined."] * bool(np.isnan(values).any())
    keys += ["A dash has nobody in it."] * bool(table.absent_count)
    return [*cells, Cell("–")], " ".join(keys)
