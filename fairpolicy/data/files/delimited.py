"""CSV, TSV and their kin."""

from __future__ import annotations

import contextlib
import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import duckdb

from fairpolicy.data.files.encoding import TextFile
from fairpolicy.data.files.header import Header, Row, find_header, is_empty, refuse_repeats
from fairpolicy.data.files.sql import literal, read_text
from fairpolicy.data.files.table import Field, Request, RowTable, Scan
from fairpolicy.errors import DataError, counted

_DELIMITERS = ",;\t|"
_LONGEST_CELL = 1 << 24
_ROWS_COMPARED = 100
_TAIL_BYTES = 1 << 16


class Delimited(RowTable):
    def __init__(self, request: Request, text: TextFile) -> None:
        super().__init__(request)
        request.refuse_settings("a text file", "sheet")
        csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
        self._text = text
        self._delimiter, self._header = self._find_header()
        self.names = self._header.names
        refuse_repeats(self.names, request.wanted, f"{self.name}, line {self._header.line}")
        self._direct_rows = read_text(
            text.path, len(self.names), self._delimiter, self._header.above
        )
        # In a single column, DuckDB would not tell an empty row from an empty line.
        large = not text.is_small and text.may_be_utf8 and len(self.names) > 1
        self.direct = large and not self._may_end_in_total() and self._starts_alike()

    def rows(self) -> Iterator[Row]:
        records = self._records(self._text.lines(), self._delimiter, strict_from=self._header.line)
        names, width, usual = self.names, len(self.names), 0
        named = max(at for at, name in enumerate(names) if name) + 1
        blank_lines: list[Row] = []
        for line, cells in islice(records, self._header.above + 1, None):
            if not cells:  # at the end of a file, these are not worth a note
                blank_lines.append((line, cells))
                continue
            if blank_lines:
                yield from blank_lines
                blank_lines = []
            if (len(cells) != usual or usual != width) and not is_empty(cells):
                # A delimiter may end each row, or the header, but not just some rows.
                usual = usual or len(cells)
                if len(cells) != usual or usual < named or not is_empty(cells[width:]):
                    raise self._ragged(line, len(cells), usual)
            if cells == names:
                raise DataError(
                    f"{self.name}, line {line}: the header stands here again",
                    "remove it; when files are joined, only the first keeps its header",
                )
            yield line, cells

    def scan(self, positions: Sequence[int]) -> Scan:
        if not self.direct:
            return super().scan(positions)
        texts = [f"text{at}" for at in positions]
        # Whether a row is empty hangs on the other columns too, which are not read here.
        filled = [f"{text} BETWEEN '!' AND '~'" for text in texts]  # much quicker than a pattern
        blank = " AND ".join(rf"regexp_full_match({text}, '[\s\pZ]*')" for text in texts)
        stop = (
            f"CASE WHEN {texts[0]} = {literal(self.names[positions[0]])} THEN error('header') "
            + "".join(f"WHEN {test} THEN true " for test in filled)
            + f"WHEN {blank} THEN error('empty row') ELSE true END"
        )
        rows = f"(SELECT * FROM {self._direct_rows} WHERE {stop})"
        return Scan(rows, [Field(text, None, text) for text in texts])

    def notes(self) -> list[str]:
        return [*self._text.notes(), *self._header.notes(self.unit), *super().notes()]

    def _find_header(self) -> tuple[str, Header]:
        found = {}
        for delimiter in _DELIMITERS:
            if header := find_header(self._head(delimiter), self.request.wanted):
                found[delimiter] = header
        if not found:
            raise self.request.empty()
        delimiter, header = max(found.items(), key=lambda item: item[1].merit)
        if header.found < len(self.request.wanted):
            # A broken quote in the header, not a missing column, may be the cause.
            records = self._records(self._text.lines(), delimiter, strict_from=header.line)
            next(islice(records, header.above, None), None)
        return delimiter, header

    def _head(self, delimiter: str) -> Iterator[Row]:
        return self._records(io.StringIO(self._text.head, newline=""), delimiter, strict_from=None)

    def _records(
        self, lines: Iterable[str], delimiter: str, strict_from: int | None
    ) -> Iterator[Row]:
        """Each record with the line on which it starts. A title may use quotes as it likes."""
        spaces_after_quote = re.compile(rf'(?<=[^"\s{delimiter}]") +(?=[{delimiter}\r\n]|$)')
        tidy = (spaces_after_quote.sub("", line) if '" ' in line else line for line in lines)
        line = 1
        for strict in (False, True):
            reader = csv.reader(tidy, delimiter=delimiter, skipinitialspace=True, strict=strict)
            start = line
            try:
                while strict or strict_from is None or line < strict_from:
                    if (cells := next(reader, None)) is None:
                        return
                    yield line, cells
                    line = start + reader.line_num
            except csv.Error as error:
                unclosed = "expected after" not in str(error)
                fault = "is never closed" if unclosed else "does not close at the end of a cell"
                raise DataError(
                    f"{self.name}, line {line}: a quote opens here and {fault}",
                    'put the whole cell in quotes, and write a quote inside it twice: "5"" nail"',
                ) from None

    def _may_end_in_total(self) -> bool:
        with self._text.path.open("rb") as stream:
            stream.seek(max(0, self._text.path.stat().st_size - _TAIL_BYTES))
            last = b"".join(stream.read().strip().splitlines()[-1:])
        return re.search(rb"(?i)(^|[,;\t|])[ \"]*(grand )?totals?\b", last) is not None

    def _starts_alike(self) -> bool:
        """Whether DuckDB reads the first rows as Python does, and so has understood the layout."""
        below = islice(self._head(self._delimiter), self._header.above, None)
        _, *ours = islice((cells for _, cells in below if cells), _ROWS_COMPARED + 1)
        with contextlib.suppress(duckdb.Error, UnicodeError):
            query = f"FROM {self._direct_rows} LIMIT {len(ours)}"
            theirs = self.request.connection.execute(query).fetchall()
            return bool(ours) and _stripped(theirs) == _stripped(ours)
        return False

    def _ragged(self, line: int, count: int, usual: int) -> DataError:
        width = len(self.names)
        others = f"the header has {width}"
        if count != usual != width:
            others += f" and the first row {usual}"
        delimiter = "a tab" if self._delimiter == "\t" else f'"{self._delimiter}"'
        return DataError(
            f"{self.name}, line {line}: the row has {counted(count, 'cell')}, but {others}",
            f"put a value that holds {delimiter} in quotes"
            if count > width
            else "give each row a cell for each column, and remove remarks below the table",
        )


def _stripped(rows: Iterable[Sequence[str]]) -> list[list[str]]:
    return [[(cell or "").strip() for cell in cells] for cells in rows]
