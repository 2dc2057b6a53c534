"""Fits the columns of a table to a terminal, and to a sheet of paper."""

from collections.abc import Iterator, Sequence

from fairpolicy.errors import display_width, printable
from fairpolicy.report.document import Table

# These widths are in characters of a printed table. A4 is the narrower paper.
LONGEST_UNBROKEN = 30
_SHEET = 94
_LEAST_FIRST_COLUMN = 16
_PADDING = 1


def align(rows: Sequence[Sequence[str]], indent: str = "  ") -> Iterator[str]:
    """Turns rows of cells into lines with even columns."""
    rows = [list(map(printable, row)) for row in rows]
    widths = [max(map(display_width, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = (
            cell + " " * (width - display_width(cell))
            for cell, width in zip(row, widths, strict=True)
        )
        yield (indent + "  ".join(cells)).rstrip()


def split_for_paper(table: Table) -> list[list[int]]:
    """Splits the columns into parts that each fit on paper with no figure or name broken.

    Every part repeats the lead columns.
    """
    if not table.rows:
        return []
    widths = [_least_width(table, column) for column in range(len(table.header))]
    lead = list(range(table.lead))
    parts = [list(lead)]
    runs: list[list[int]] = []
    for column in range(table.lead, len(widths)):
        if runs and column in table.attached:
            runs[-1].append(column)
        else:
            runs.append([column])
    for run in runs:
        if parts[-1] != lead and sum(widths[column] for column in parts[-1] + run) > _SHEET:
            parts.append(list(lead))
        parts[-1] += run
    return parts


def _least_width(table: Table, column: int) -> int:
    """A line may break between words, but not within a figure or a user's name."""
    heading = table.header[column]
    pieces = {heading} if column in table.names else set(heading.split())
    for cell in {row[column] for row in table.rows}:
        pieces.update([cell] if column in table.figures else cell.split())
    width = max(map(display_width, pieces), default=0)
    if column == 0:
        width = max(width, _LEAST_FIRST_COLUMN)
    return min(width, LONGEST_UNBROKEN) + _PADDING
