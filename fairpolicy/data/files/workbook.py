"""A sheet of a workbook."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum

from fairpolicy.data.files.header import Header, Row, find_header, refuse_repeats
from fairpolicy.data.files.progress import progress
from fairpolicy.data.files.table import Request, RowTable
from fairpolicy.data.settings import option
from fairpolicy.errors import DataError, counted, did_you_mean, printable, quoted
from fairpolicy.language.names import match_key


@dataclass(frozen=True)
class _Sheet:
    name: str
    content: CalamineSheet
    header: Header

    def rivals(self, best: _Sheet) -> bool:
        """It has the wanted columns too, or is the same table with one heading changed."""
        ours, theirs = ({match_key(n) for n in sheet.header.names if n} for sheet in (self, best))
        renamed = len(ours - theirs) == len(theirs - ours) == 1 < len(ours & theirs)
        return renamed or self.header.found == best.header.found


class Workbook(RowTable):
    unit = "row"
    stores_numbers = True

    def __init__(self, request: Request, path: Path) -> None:
        super().__init__(request)
        request.refuse_settings("a workbook", "encoding")
        self._notes: list[str] = []
        with self._reading(), path.open("rb") as stream, progress(self.name, lambda: "sheets"):
            self._sheet = self._choose(CalamineWorkbook.from_filelike(stream))
            self._cells: list[list[Any]] = self._sheet.content.to_python()
            self._fill_merged()
        header = self._sheet.header
        self.name += f", sheet {quoted([self._sheet.name])}"
        self.names = header.names
        refuse_repeats(self.names, request.wanted, f"{self.name}, row {header.line}")

    def rows(self) -> Iterator[Row]:
        header = self._sheet.header
        return enumerate(self._cells[header.above + 1 :], header.line + 1)

    def notes(self) -> list[str]:
        return [*self._notes, *self._sheet.header.notes(self.unit), *super().notes()]

    def provenance(self) -> dict[str, Any]:
        return {"sheet": self._sheet.name}

    def _choose(self, book: CalamineWorkbook) -> _Sheet:
        names = [s.name for s in book.sheets_metadata if s.typ == SheetTypeEnum.WorkSheet]
        if (asked := self.request.settings.sheet) is not None:
            chosen = [name for name in names if match_key(name) == match_key(str(asked))]
            if not chosen:
                raise DataError(
                    f"{self.name} has no sheet {quoted([asked])}; it has {quoted(names, 20)}",
                    did_you_mean(str(asked), names) or f"name one of them with {option('sheet')}",
                )
            names = [asked] if asked in chosen else chosen
        sheets = [sheet for name in names if (sheet := self._open(book, name))]
        if not sheets:
            raise DataError(
                f"{self.name}, row 1: there is no header, as {quoted(names)} "
                f"{'is' if len(names) == 1 else 'are'} empty",
                "a table needs a row of column names, and rows below it",
            )
        if len(sheets) == 1:
            return sheets[0]
        wanted = set(map(match_key, self.request.wanted))
        best = max(sheets, key=lambda sheet: sheet.header.found)
        if not best.header.found:
            raise DataError(
                f"{self.name}: none of the sheets {quoted([s.name for s in sheets], 20)} has the "
                f"columns {quoted(self.request.wanted)}",
                f"name the columns, or say which sheet to read with {option('sheet')}",
            )
        if best.header.found < len(wanted):
            return best  # whoever looks for its columns will name the one that is missing
        rivals = [sheet.name for sheet in sheets if sheet.rivals(best)]
        if len(rivals) > 1:
            raise DataError(
                f"{self.name}: each of the sheets {quoted(rivals, 20)} has the columns "
                f"{quoted(self.request.wanted)}, or nearly so",
                f"say which to read with {option('sheet')}, or copy all rows into one sheet",
            )
        others = [sheet.name for sheet in sheets if sheet is not best]
        self._notes.append(
            f"Read the sheet {quoted([best.name])}, the only one with the policy's columns, "
            f"and not {quoted(others, last='or')}."
        )
        return best

    def _open(self, book: CalamineWorkbook, name: str) -> _Sheet | None:
        content = book.get_sheet_by_name(name)
        if content.start is None:
            return None
        rows = enumerate(content.to_python(nrows=10_000), content.start[0] + 1)
        header = find_header(rows, self.request.wanted)
        return _Sheet(name, content, header) if header else None

    def _fill_merged(self) -> None:
        """A label that is merged down over rows names each of them. A number would count twice."""
        top, left = self._sheet.content.start or (0, 0)
        filled = 0
        for (first, column), (last, _) in self._sheet.content.merged_cell_ranges or ():
            if first >= self._sheet.header.line and 0 <= column - left < len(self._cells[0]):
                rows = self._cells[first - top : last - top + 1]
                if len(rows) > 1 and isinstance(label := rows[0][column - left], str) and label:
                    filled += 1
                    for row in rows:
                        if any(cell != "" for cell in row):
                            row[column - left] = label
        if filled:
            self._notes.append(f"Took {counted(filled, 'merged cell')} to name each row spanned.")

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
