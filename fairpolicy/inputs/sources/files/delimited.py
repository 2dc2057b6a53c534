"""CSV, TSV and their kin. DuckDB reads the cells; Python finds the header and places a fault.

A file in which a quoted cell spans lines is checked line by line and read by one thread, which is
slower.
"""

import csv
import os
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

from fairpolicy.errors import DataError, counted
from fairpolicy.inputs.sources.files import rows
from fairpolicy.inputs.sources.files.records import Records
from fairpolicy.inputs.sources.files.sql import literal, read_text
from fairpolicy.inputs.sources.files.storage import BLOCK
from fairpolicy.inputs.sources.files.table import Field, FileTable, Request
from fairpolicy.inputs.sources.files.text import TextFile

_DELIMITERS = ",;\t|"
# These stand inside cells too often to be read as delimiters.
_UNREAD_DELIMITERS = {" ": "spaces", ":": "colons", "~": "tildes", "^": "carets"}


class Delimited(FileTable):
    def __init__(self, request: Request, text: TextFile) -> None:
        super().__init__(request, text.notes)
        request.refuse_settings("a text file", "sheet")
        self._text = text
        self._path = text.path
        self._records, header = self._find_header()
        self.names = header.names
        self._header_line = header.line
        self._headings = self._records.cells(next(self._filled())[1])
        self._compared: list[int] = []  # the columns by which a second header is known
        # A delimiter may end each row, or the header, but not just some rows.
        _, first_row = next(self._rows(), (0, self.names))
        named = (number for number, name in enumerate(self.names, 1) if name)
        self._width = max(len(first_row), *named)
        if header.above:
            sample = rows.RowSample(header, (cells for _, cells in self._rows()), request.wanted)
            sample.refuse_rows_above(self.name, "line")
        self.notes += header.notes("line")
        if header.line > 1 or not self._records.are_tidy(text.path):
            self._path = request.scratch / "tidy"
            with self._path.open("w", encoding="utf-8", newline="") as copy:
                copy.writelines(record for _, record in self._filled())
            self.notes += rows.empty_notes(self._records.skipped, "line")

    def scan(self, positions: Sequence[int]) -> tuple[str, list[Field]]:
        """The query fails at a second header or a surplus cell, which `fault` then places."""
        if from_end := rows.closing_total(self._backwards(), positions, self.request.settings):
            if fault := self.fault():
                raise fault
            line, _ = deque(self._filled(), from_end)[0]
            raise rows.total_error(f"{self.name}, line {line}", from_end)
        # To compare every column with its heading, DuckDB would have to read them all.
        self._compared = [*positions, *range(min(2, self._width, len(self.names)))]
        is_heading = (
            f"list_contains([{', '.join(map(literal, self._headings_for(index)))}], text{index})"
            for index in self._compared
        )
        surplus = (f"trim(text{index}) != ''" for index in range(len(self.names), self._width))
        faulty = " OR ".join([" AND ".join(is_heading), *surplus])
        table, fields = self.glance(positions)
        checked = f"(FROM {table} WHERE CASE WHEN {faulty} THEN error('a bad row') ELSE true END)"
        return checked, fields

    def glance(self, positions: Sequence[int]) -> tuple[str, list[Field]]:
        records = self._records
        table = read_text(self._path, self._width, records.delimiter, records.spans_lines)
        return table, [Field(f"text{index}", None, f"text{index}") for index in positions]

    def place(self, row: int) -> str:
        return f"line {next(islice(self._filled(), row + 1, None))[0]}"

    def fault(self) -> DataError | None:
        headings = {index: self._headings_for(index) for index in self._compared}
        for line, cells in self._rows():
            if len(cells) != self._width or not rows.is_empty(cells[len(self.names) :]):
                return self._ragged(line, len(cells))
            if headings and all(cells[index] in headings[index] for index in headings):
                return rows.second_header(f"{self.name}, line {line}")
        return None

    def _headings_for(self, position: int) -> list[str]:
        """What a second header could hold in this column.

        A file that was joined on may have its columns in another order, or a byte-order mark.
        """
        named = list(filter(None, self._headings))
        marked = ["\ufeff" + heading for heading in named] if position == 0 else []
        return list(dict.fromkeys([self._headings[position], *named, *marked]))

    def _find_header(self) -> tuple[Records, rows.Header]:
        """Tries each delimiter, and takes the one that gives the best header."""
        candidates = []
        for records in map(Records, _DELIMITERS):
            head = ((line, records.cells(text)) for line, text in records.split(self._text.lines()))
            if header := rows.find_header(head, self.request.wanted):
                candidates.append((records, header))
        if not candidates:
            raise rows.no_header(f"{self.name}, line 1", "the file is")
        records, header = max(candidates, key=lambda pair: pair[1].merit)
        if not header.matches:
            self._refuse_other_delimiter(header)
        return records, header

    def _refuse_other_delimiter(self, best: rows.Header) -> None:
        for mark, name in _UNREAD_DELIMITERS.items():
            lines = (line.strip()[: csv.field_size_limit()] for line in self._text.head)
            head = [
                next(csv.reader([text], delimiter=mark, skipinitialspace=True)) for text in lines
            ]
            header = rows.find_header(enumerate(head, 1), self.request.wanted)
            if header and len(header.names) > 1 and (header.matches or len(best.names) == 1):
                surplus_cells = {len(cells) - len(header.names) for cells in head[header.line :]}
                if surplus_cells in ({0}, {1}):  # R gives its row names no heading
                    raise DataError(
                        f"{self.name} seems to have {name} as its delimiter",
                        'save it with commas, semicolons, tabs or "|" between the cells',
                    )

    def _filled(self) -> Iterator[tuple[int, str]]:
        """The header and the rows below it, each with its line."""
        lines = islice(self._text.lines(), self._header_line - 1, None)
        return self._records.tidied(lines, self._header_line, self.name)

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        return ((line, self._records.cells(text)) for line, text in islice(self._filled(), 1, None))

    def _backwards(self) -> Iterator[list[str]]:
        """The last few rows, from the end."""
        with self._path.open("rb") as stream:
            stream.seek(max(0, stream.seek(0, os.SEEK_END) - BLOCK))
            lines = stream.read().rstrip(b"\r\n").rsplit(b"\n", rows.LAST_ROWS)[:0:-1]
        whole = list(takewhile(lambda line: line.count(b'"') % 2 == 0, lines))
        yield from (self._records.cells(line.decode()) for line in whole)
        last = reversed(deque(self._rows(), rows.LAST_ROWS))  # a row may span lines
        yield from (cells for _, cells in islice(last, len(whole), None))

    def _ragged(self, line: int, count: int) -> DataError:
        """The error for a row with too many cells or too few."""
        others = f"the header has {len(self.names)}"
        first = len(next(self._rows())[1])
        if count != first != len(self.names):
            others += f" and the first row {first}"
        delimiter = "a tab" if self._records.delimiter == "\t" else f'"{self._records.delimiter}"'
        return DataError(
            f"{self.name}, line {line}: the row has {counted(count, 'cell')}, but {others}",
            f"put a value that holds {delimiter} in quotes"
            if count > len(self.names)
            else "give each row a cell for each column, and remove remarks below the table",
        )
