"""The rows of a text file or a sheet that are not people: titles, the header, a total.

The header is the first of the first 100 filled rows that holds the most of the wanted names. A row
is empty only if all its cells are, unread ones too. A second header is refused, and so is a closing
total. `fairpolicy.data.totals` finds the totals within a table of counts.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import median_high

from fairpolicy.data.columns import heading_key
from fairpolicy.data.files.sql import LONGEST_ROW
from fairpolicy.data.settings import Settings
from fairpolicy.data.values import TOTALS, as_text
from fairpolicy.errors import DataError, counted, quoted

ROWS_SEARCHED, LAST_ROWS = 100, 10

# A row's line in the file or its number in the sheet, and its cells.
Row = tuple[int, Sequence[object]]


@dataclass(frozen=True)
class Header:
    """`titles` holds the text of the rows above it."""

    line: int
    names: list[str]
    found: int
    titles: list[str]

    @property
    def width(self) -> int:
        return sum(map(bool, self.names))

    @property
    def merit(self) -> tuple[int, int, int]:
        """Most of the wanted names, then the earliest. With none of them, the widest."""
        return (self.found, -self.line, self.width) if self.found else (0, self.width, -self.line)

    def notes(self, unit: str) -> list[str]:
        skipped = f"{counted(len(self.titles), 'row')} above the header on {unit} {self.line}"
        return [f"Skipped {skipped}: {quoted(self.titles, 3)}."] if self.titles else []


def find_header(rows: Iterable[Row], wanted: Sequence[str]) -> Header | None:
    """None if all rows are empty."""
    keys = set(map(heading_key, wanted))
    best, titles = None, list[str]()
    filled: Iterable[Row] = islice((row for row in rows if not is_empty(row[1])), ROWS_SEARCHED)
    narrow = 0.0
    if not keys:  # with no name to go by, a title is known by being narrow
        filled = list(filled)
        narrow = median_high([sum(map(bool, map(as_text, row))) for _, row in filled] or [0]) / 2
    for line, cells in filled:
        names = [as_text(cell) for cell in cells]
        header = Header(line, names, len(keys & set(map(heading_key, names))), titles[:])
        if best is None or header.merit > best.merit:
            best = header
        if best.found == len(keys) and best.width > narrow:
            break
        titles.append(" ".join(filter(None, names)))
    return best


def is_empty(cells: Sequence[object]) -> bool:
    return all(isinstance(cell, str) and not cell.strip() for cell in cells)


def empty_notes(lines: Sequence[int], unit: str) -> list[str]:
    if not lines:
        return []
    return [f"Skipped {counted(len(lines), 'empty row')}, first at {unit} {lines[0]}."]


def no_header(place: str, subject: str) -> DataError:
    return DataError(
        f"{place}: there is no header, as {subject} empty",
        "a table needs a row of column names, and rows below it",
    )


def second_header(place: str) -> DataError:
    hint = "remove it; when files are joined, only the first keeps its header"
    return DataError(f"{place}: the header stands here again", hint)


def too_long(place: str) -> DataError:
    return DataError(
        f"{place}: the row takes more than {LONGEST_ROW // 10**6} MB",
        "leave out the long column, or save the table as Parquet",
    )


def closing_total(
    backwards: Iterable[Sequence[object]], positions: Sequence[int], settings: Settings
) -> int | None:
    """How far from the end a total stands, if only remarks of one cell follow it."""
    for back, cells in enumerate(islice(backwards, LAST_ROWS), 1):
        if _is_total(cells, positions, settings):
            return back
        if sum(map(bool, map(as_text, cells))) > 1:
            break
    return None


def _is_total(cells: Sequence[object], positions: Sequence[int], settings: Settings) -> bool:
    """It says so where a value is read, or says so elsewhere and lacks a value.

    With one row a group, a total that is read is compared with its rows later.
    """
    words = [as_text(cell).lower().rstrip(":") for cell in cells]
    read = {word for at, word in enumerate(words) if at in positions}
    if settings.selected and not TOTALS.isdisjoint(read):
        return False
    return not TOTALS.isdisjoint(words if "" in read else read)


def total_error(place: str, back: int) -> DataError:
    which, what = ("the last", "it") if back == 1 else ("this", "it and the remarks below it")
    return DataError(
        f"{place}: {which} row looks like a total",
        f"remove {what}, or its people would count twice",
    )
