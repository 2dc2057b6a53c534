"""The rows of a text file or a sheet that are not people: titles, the header, a total.

The header is the first of the first 100 filled rows that holds the most of the wanted names. A row
above it is a title only if it could not be one of the table's rows. A row is empty only if all its
cells are, unread ones too. A second header is refused, and so is a closing total.
The totals within a table of counts are found later, when it is tabulated.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import median_high

from fairpolicy.errors import DataError, counted, quoted
from fairpolicy.inputs.headings import heading_key
from fairpolicy.inputs.settings import ONE_EACH, Settings
from fairpolicy.inputs.sources.files.sql import LONGEST_ROW
from fairpolicy.inputs.values import TOTALS, as_text
from fairpolicy.language.names import match_key, seems_no_answer

ROWS_SEARCHED = 100  # for the header
LAST_ROWS = 10  # for a closing total
_NUMBER = re.compile(r"[+\u2212-]?[.,]?\d[\d.,'\s]*(e[+-]?\d+)?|true|false")

# A row's line in the file or its number in the sheet, and its cells.
Row = tuple[int, Sequence[object]]


@dataclass(frozen=True)
class Header:
    """A row that may be the header.

    `matches` counts the wanted names in it, and `above` holds the filled rows above it.
    """

    line: int
    names: list[str]
    matches: int
    above: list[Row]

    @property
    def width(self) -> int:
        return sum(map(bool, self.names))

    @property
    def merit(self) -> tuple[int, int, int]:
        """The best header has the most wanted names, and then is the earliest.

        Among rows with none of the names, the widest is best.
        """
        if self.matches:
            return self.matches, -self.line, self.width
        return 0, self.width, -self.line

    def notes(self, unit: str) -> list[str]:
        titles = [_joined(cells) for _, cells in self.above]
        skipped = f"{counted(len(titles), 'row')} above the header on {unit} {self.line}"
        return [f"Skipped {skipped}: {quoted(titles, 3)}."] if titles else []


class RowSample:
    """The first values of each wanted column, by which a stray row of the table is known."""

    def __init__(
        self, header: Header, below: Iterable[Sequence[object]], wanted: Sequence[str]
    ) -> None:
        self._header = header
        keys = set(map(heading_key, wanted if header.matches else filter(None, header.names)))
        self._values = {
            position: set[str]()
            for position, name in enumerate(header.names)
            if heading_key(name) in keys
        }
        for cells in islice((cells for cells in below if not is_empty(cells)), ROWS_SEARCHED):
            for position, value in self._wanted_in(cells).items():
                self._values[position].add(value)
        self._numeric = {
            position
            for position, values in self._values.items()
            if 2 * sum(map(_is_number, values)) > len(values)
        }

    def could_hold(self, cells: Sequence[object]) -> bool:
        """Whether the cells could be a row of the table.

        Its values need not be in the sample, since sorting may have left none of them there.
        """
        filled = [text for cell in cells if (text := match_key(as_text(cell)))]
        wanted = self._wanted_in(cells)
        if len(cells) < self._header.width or len(filled) < min(2, self._header.width):
            return False
        if all(not values.isdisjoint(filled) for values in self._values.values()):
            return True  # its columns may be in another order
        numbers = [wanted[position] for position in self._numeric & wanted.keys()]
        if not all(_is_number(text) or seems_no_answer(text) for text in numbers):
            return False
        is_known = any(value in self._values[position] for position, value in wanted.items())
        return is_known or bool(numbers) or len(wanted) == len(self._values)

    def has_known_values(self, cells: Sequence[object]) -> bool:
        """Whether each wanted cell is one of its column's values, or a number among numbers."""
        wanted = self._wanted_in(cells)
        return len(wanted) == len(self._values) and all(
            value in self._values[position] or (position in self._numeric and _is_number(value))
            for position, value in wanted.items()
        )

    def refuse_rows_above(self, name: str, unit: str) -> None:
        for line, cells in self._header.above:
            if self.could_hold(cells):
                raise DataError(
                    f"{name}, {unit} {line}: {quoted([_joined(cells)])} looks like a row of data, "
                    f"but stands above the header on {unit} {self._header.line}",
                    "if the header was sorted with the rows, move it back to the top; if this is "
                    "only a title, remove it",
                )

    def _wanted_in(self, cells: Sequence[object]) -> dict[int, str]:
        """The row's cells in the wanted columns, by position, without the blank ones."""
        texts = {
            position: match_key(as_text(cells[position]))
            for position in self._values
            if position < len(cells)
        }
        return {position: text for position, text in texts.items() if text}


def _is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


def _joined(cells: Sequence[object]) -> str:
    return " ".join(filter(None, map(as_text, cells)))


def find_header(rows: Iterable[Row], wanted: Sequence[str]) -> Header | None:
    """The best header among the first filled rows, or None if all rows are empty."""
    keys = set(map(heading_key, wanted))
    best = None
    above: list[Row] = []
    filled: Iterable[Row] = islice((row for row in rows if not is_empty(row[1])), ROWS_SEARCHED)
    narrow = 0.0
    if not keys:  # with no name to go by, a title is known by being narrow
        filled = list(filled)
        narrow = median_high([sum(map(bool, map(as_text, row))) for _, row in filled] or [0]) / 2
    for line, cells in filled:
        names = [as_text(cell) for cell in cells]
        header = Header(line, names, len(keys & set(map(heading_key, names))), above[:])
        if best is None or header.merit > best.merit:
            best = header
        if best.matches == len(keys) and best.width > narrow:
            break
        above.append((line, cells))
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
    if settings.count not in (None, ONE_EACH):  # Such a total is compared with its rows later.
        return None
    for from_end, cells in enumerate(islice(backwards, LAST_ROWS), 1):
        if _is_total(cells, positions):
            return from_end
        if sum(map(bool, map(as_text, cells))) > 1:
            break
    return None


def _is_total(cells: Sequence[object], positions: Sequence[int]) -> bool:
    """Whether a word such as Total is in a read cell, or anywhere if a read cell is blank."""
    words = [as_text(cell).lower().rstrip(":") for cell in cells]
    read = {word for position, word in enumerate(words) if position in positions}
    return not TOTALS.isdisjoint(words if "" in read else read)


def total_error(place: str, from_end: int) -> DataError:
    which, what = ("the last", "it") if from_end == 1 else ("this", "it and the remarks below it")
    return DataError(
        f"{place}: {which} row looks like a total",
        f"remove {what}, or its people would count twice",
    )
