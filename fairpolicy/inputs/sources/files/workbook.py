"""A sheet of a workbook.

Without `--sheet`, the only sheet with the wanted columns is read, unless another is the same table
but for one heading, or continues its rows. Sheets are never pooled. A text or a date that is merged
down over rows names each of them.
"""

from __future__ import annotations

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum

from fairpolicy.errors import DataError, counted, did_you_mean, option, printable, quoted
from fairpolicy.inputs.headings import heading_key
from fairpolicy.inputs.sources.files import ods, rows, xlsx
from fairpolicy.inputs.sources.files.sql import read_text
from fairpolicy.inputs.sources.files.table import Field, FileTable, Request
from fairpolicy.inputs.values import as_text
from fairpolicy.language.names import match_key

_LAST_ROW = 1_048_576

_JOIN_SHEETS = (
    "copy all rows into one sheet; only if they are no part of the table, say which sheet to read "
    f"with {option('sheet')}"
)


class _Fault(NamedTuple):
    line: int
    content: str
    hint: str


@dataclass(frozen=True)
class _FilledSheet:
    name: str
    content: CalamineSheet
    header: rows.Header

    def rivals(self, best: _FilledSheet) -> bool:
        """Whether it has the wanted columns too, or is the same table with one heading changed."""
        ours, theirs = self._heading_keys(), best._heading_keys()
        renamed = len(ours - theirs) == len(theirs - ours) == 1 and len(ours & theirs) > 1
        return renamed or self.header.matches == best.header.matches

    def _heading_keys(self) -> set[str]:
        return {heading_key(name) for name in self.header.names if name}

    def sample(self, wanted: Sequence[str]) -> rows.RowSample:
        below = (cells for line, cells in _head(self.content) if line > self.header.line)
        return rows.RowSample(self.header, below, wanted)

    def continues(self, sample: rows.RowSample) -> bool:
        """Whether its first rows could be more rows of the sampled table.

        If it starts with other headings, its rows must hold values that the sample knows.
        """
        # A sheet ends at its last filled column, and the whole table may have later ones.
        padding = [""] * (self.content.width - 1)
        filled = (cells for _, cells in _head(self.content) if not rows.is_empty(cells))
        first = [[*cells, *padding] for cells in islice(filled, rows.ROWS_SEARCHED)]
        untitled = [cells for cells in first if sum(cell != "" for cell in cells) > 1] or first
        fits = sample.could_hold if sample.could_hold(untitled[0]) else sample.has_known_values
        return 2 * sum(map(fits, untitled)) >= len(untitled)


class Workbook(FileTable):
    """DuckDB queries a copy of the columns that are read."""

    def __init__(self, request: Request, path: Path) -> None:
        super().__init__(request)
        request.refuse_settings("a workbook", "encoding")
        self._unreadable: dict[int, _Fault] = {}  # refused only if that column is read
        with self._reading(), path.open("rb") as stream:
            self._is_ods = ods.is_open_document(path)
            self._sheet = self._choose(CalamineWorkbook.from_filelike(stream))
            self._cells: list[list[Any]] = self._sheet.content.to_python()
            if self._is_ods:
                self._fill_merged(ods.merged(path, self._sheet.name))
            else:
                self._fill_merged(self._sheet.content.merged_cell_ranges)
            false_blanks = xlsx.false_blanks(path, self._sheet.name)
        header = self._sheet.header
        self.name += f", sheet {quoted([self._sheet.name])}"
        self.names = header.names
        self.provenance = {"sheet": self._sheet.name}
        if header.above:
            self._sheet.sample(request.wanted).refuse_rows_above(self.name, "row")
        top, left = self._sheet.content.start or (0, 0)
        for column, line in false_blanks.uncalculated.items():
            if line > header.line:
                hint = "open the workbook in a spreadsheet, recalculate it and save it"
                self._unreadable[column - left] = _Fault(
                    line, "a formula with no saved value", hint
                )
        below = dict(enumerate(self._cells[header.line - top :], header.line + 1))
        # A row of error cells is someone whose values are lost.
        empty = {line for line, cells in below.items() if rows.is_empty(cells)}
        empty -= false_blanks.rows_with_errors
        self._rows = [(line, cells) for line, cells in below.items() if line not in empty]
        if self._rows and self._rows[-1][0] == _LAST_ROW:
            raise DataError(
                f"{self.name} is full to row {_LAST_ROW:,}, where a spreadsheet cuts a table off",
                "export the table from its source as CSV or Parquet",
            )
        self.notes += [*header.notes("row"), *rows.empty_notes(sorted(empty), "row")]
        self._refuse_second_header(set(self._cells[header.line - top - 1]))
        self._copies: dict[tuple[int, ...], Path] = {}

    def scan(self, positions: Sequence[int]) -> tuple[str, list[Field]]:
        for position in positions:
            if fault := self._unreadable.get(position):
                problem = f"the column {quoted([self.names[position]])} holds {fault.content}"
                raise DataError(f"{self.name}, row {fault.line}: {problem}", fault.hint)
        backwards = (cells for _, cells in reversed(self._rows))
        if from_end := rows.closing_total(backwards, positions, self.request.settings):
            raise rows.total_error(f"{self.name}, {self.place(-from_end)}", from_end)
        return self.glance(positions)

    def glance(self, positions: Sequence[int]) -> tuple[str, list[Field]]:
        count = len(positions)
        path = self._copy_of(positions)
        fields = []
        for index in range(count):
            text, number = f"text{index}", f"text{count + index}"
            unless_number = f"CASE WHEN {number} = '' THEN {text} END"
            fields.append(Field(text, f"TRY_CAST({number} AS DOUBLE)", unless_number))
        return read_text(path, 2 * count, ",", spans_lines=True), fields

    def _copy_of(self, positions: Sequence[int]) -> Path:
        """A CSV file with these columns as text, and then again as numbers. It is written once."""
        key = tuple(positions)
        if key not in self._copies:
            path = self._copies[key] = self.request.scratch / f"sheet{len(self._copies)}"
            with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as copy:
                writer = csv.writer(copy, quoting=csv.QUOTE_ALL, lineterminator="\n")
                writer.writerow(["column"] * 2 * len(positions))
                writer.writerows(_texts_and_numbers(cells, positions) for _, cells in self._rows)
        return self._copies[key]

    def place(self, row: int) -> str:
        return f"row {self._rows[row][0]}"

    def _refuse_second_header(self, headings: set[object]) -> None:
        """Refuses a row that holds just the headings, in any order.

        A heading may also be a value, as `hired` may be. Then it shows in other rows too, and
        nothing is refused.
        """
        again = [line for line, cells in self._rows if set(cells) == headings]
        others = (cells for _, cells in self._rows if set(cells) != headings)
        if again and all(map((headings - {""}).isdisjoint, others)):
            raise rows.second_header(f"{self.name}, row {again[0]}")

    def _choose(self, book: CalamineWorkbook) -> _FilledSheet:
        """The sheet that the user named, or the only filled one, or else the best."""
        names = [
            sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet
        ]
        if (asked := self.request.settings.sheet) is not None:
            chosen = [name for name in names if match_key(name) == match_key(str(asked))]
            if not chosen:
                raise DataError(
                    f"{self.name} has no sheet {quoted([asked])}; it has {quoted(names, 20)}",
                    did_you_mean(str(asked), names) or f"name one of them with {option('sheet')}",
                )
            chosen = [asked] if asked in chosen else chosen
            if others := [name for name in names if name not in chosen]:
                self.notes.append(
                    f"Read only the sheet {quoted(chosen)}, and not {quoted(others, last='or')}."
                )
            names = chosen
        sheets = [sheet for name in names if (sheet := self._open(book, name))]
        if not sheets:
            verb = "is" if len(names) == 1 else "are"
            raise rows.no_header(f"{self.name}, row 1", f"{quoted(names)} {verb}")
        if len(sheets) == 1:
            return sheets[0]
        return self._best_of(sheets)

    def _best_of(self, sheets: Sequence[_FilledSheet]) -> _FilledSheet:
        """The sheet with the wanted columns. It raises if another could hold more of the table."""
        names = quoted([sheet.name for sheet in sheets], 20)
        if not (wanted := set(map(heading_key, self.request.wanted))):
            raise DataError(
                f"{self.name} has the sheets {names}",
                f"say which to read with {option('sheet')}",
            )
        best = max(sheets, key=lambda sheet: sheet.header.matches)
        if not best.header.matches:
            raise DataError(
                f"{self.name}: none of the sheets {names} has the columns "
                f"{quoted(self.request.wanted)}",
                f"name the columns, or say which sheet to read with {option('sheet')}",
            )
        if best.header.matches < len(wanted):
            return best  # whoever looks for its columns will name the one that is missing
        rivals = [sheet.name for sheet in sheets if sheet.rivals(best)]
        if len(rivals) > 1:
            raise DataError(
                f"{self.name}: each of the sheets {quoted(rivals, 20)} has the columns "
                f"{quoted(self.request.wanted)}, or nearly so",
                _JOIN_SHEETS,
            )
        sample = best.sample(self.request.wanted)
        for sheet in sheets:
            if sheet is not best and sheet.continues(sample):
                raise DataError(
                    f"{self.name}: the sheet {quoted([sheet.name])} looks like more rows of "
                    f"{quoted([best.name])}, but lacks that sheet's header",
                    _JOIN_SHEETS,
                )
        others = [sheet.name for sheet in sheets if sheet is not best]
        self.notes.append(
            f"Read the sheet {quoted([best.name])}, the only one with the policy's columns, "
            f"and not {quoted(others, last='or')}."
        )
        return best

    def _open(self, book: CalamineWorkbook, name: str) -> _FilledSheet | None:
        content = book.get_sheet_by_name(name, load_merged_cells=not self._is_ods)
        if content.start is None:
            return None
        header = rows.find_header(_head(content), self.request.wanted)
        return _FilledSheet(name, content, header) if header else None

    def _fill_merged(self, merged: Iterable[ods.Range]) -> None:
        """A label that is merged down over rows names each of them. A number would count twice."""
        top, left = self._sheet.content.start or (0, 0)
        filled = 0
        for (first, column), (last, _) in merged:
            if first >= self._sheet.header.line and 0 <= column - left < len(self._cells[0]):
                spanned = self._cells[first - top : last - top + 1]
                label = spanned[0][column - left] if len(spanned) > 1 else ""
                if isinstance(label, int | float):
                    hint = "unmerge it, and give each row its number"
                    fault = _Fault(first + 1, "a number that is merged over rows", hint)
                    self._unreadable.setdefault(column - left, fault)
                elif label:
                    filled += 1
                    for row in spanned:
                        if any(cell != "" for cell in row):
                            row[column - left] = label
        if filled:
            self.notes.append(f"Took {counted(filled, 'merged cell')} to name each row spanned.")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (DataError, KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in calamine is no Exception
            raise DataError(
                f"{self.name} is not a workbook that can be read: {printable(str(error)[:200])}",
                "save it again as xlsx or CSV, with no password; unpack a zip archive first",
            ) from None


def _head(content: CalamineSheet) -> Iterable[rows.Row]:
    top, _ = content.start or (0, 0)
    return enumerate(content.to_python(nrows=10_000), top + 1)


def _texts_and_numbers(row: Sequence[object], positions: Sequence[int]) -> list[object]:
    cells = [row[position] for position in positions]
    numbers = [float(cell) if isinstance(cell, int | float) else "" for cell in cells]
    return [*map(as_text, cells), *numbers]
