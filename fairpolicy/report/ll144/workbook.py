"""The summary as a workbook: a sheet of facts, and one for each table. It holds no formula."""

import io
import re
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any

from openpyxl import Workbook
from openpyxl.styles import Alignment, Font
from openpyxl.utils import get_column_letter

from fairpolicy.errors import FairPolicyError, display_width, printable, quoted
from fairpolicy.report.ll144.page import places
from fairpolicy.report.ll144.summary import (
    ENDING,
    LAW,
    SMALL_MARK,
    TITLE,
    Summary,
    SummaryEntry,
    SummarySection,
    notes_on,
)
from fairpolicy.report.ll144.tables import RateTable

_LONGEST_CELL, _LINE_HEIGHT, _TALLEST_ROW = 32_767, 15, 409
_Value = str | int | Fraction | None


def render(summary: Summary) -> bytes:
    book = Workbook()
    book.remove(book.active)
    book.properties.creator, book.properties.title = "fairpolicy", TITLE
    front = _Sheet(book, "Summary", [42, 70])
    front.add([TITLE], bold=True)
    front.add_entries([SummaryEntry("", LAW), *summary.head])
    for section in summary.sections:
        front.add([])
        front.add([section.title + section.case], bold=True)
        front.add_entries(section.entries)
        for table in section.tables:
            name = f"{len(book.worksheets)} {table.kind.title.split()[0].replace('/', ' or ')}"
            front.add([table.kind.title, f"See the sheet “{name}”."])
            _add_table(book, name, section, table)
    front.add([])
    front.add([ENDING])
    book.save(stream := io.BytesIO())
    return stream.getvalue()


def _add_table(book: Any, name: str, section: SummarySection, table: RateTable) -> None:
    names = table.kind.headings
    sheet = _Sheet(
        book, name, [*(14 if heading == "Sex" else 44 for heading in names), 15, 15, 15, 15, 6]
    )
    sheet.add([f"{section.title}{section.case}. {table.kind.title}"], bold=True)
    for cell in sheet.add([*names, *table.headings, "Note"], bold=True)[len(names) : -1]:
        cell.alignment = Alignment(horizontal="right", vertical="top", wrap_text=True)
    for row in table.rows:
        ratio = "excluded" if row.justification else row.ratio
        mark = SMALL_MARK if row.is_small else None
        *_, rate_cell, ratio_cell, _ = sheet.add(
            [*row.names, row.people, row.events, row.rate, ratio, mark]
        )
        rate_cell.number_format = f"0.{'0' * (places(row.rate or Fraction()) - 2)}%"
        ratio_cell.number_format = f"0.{'0' * places(row.ratio or Fraction())}"
        ratio_cell.alignment = Alignment(horizontal="right", vertical="top")
    sheet.add([])
    sheet.add_entries(SummaryEntry("", note) for note in notes_on(table))


class _Sheet:
    def __init__(self, book: Any, name: str, widths: Sequence[int]) -> None:
        self._sheet, self._widths, self._row = book.create_sheet(name), widths, 0
        self._sheet.sheet_properties.pageSetUpPr.fitToPage = True
        self._sheet.page_setup.fitToHeight = 0
        for column, width in enumerate(widths, 1):
            self._sheet.column_dimensions[get_column_letter(column)].width = width

    def add_entries(self, entries: Iterable[SummaryEntry]) -> None:
        for label, value in entries:
            cell = self.add([label, value] if label else [value])[-1]
            cell.alignment = Alignment(horizontal="left", vertical="top", wrap_text=True)

    def add(self, values: Sequence[_Value], bold: bool = False) -> list[Any]:
        """A value that stands alone spans the row."""
        self._row += 1
        cells = [self._cell(column, value, bold) for column, value in enumerate(values, 1)]
        widths = self._widths
        if len(values) == 1:
            self._sheet.merge_cells(f"A{self._row}:{get_column_letter(len(widths))}{self._row}")
            widths = [sum(widths)]
        # Not every spreadsheet fits a row to its text, and none does for merged cells.
        lines = max(map(_lines, values, widths), default=1)
        self._sheet.row_dimensions[self._row].height = min(lines * _LINE_HEIGHT, _TALLEST_ROW)
        return cells

    def _cell(self, column: int, value: _Value, bold: bool) -> Any:
        cell = self._sheet.cell(self._row, column)
        cell.alignment = Alignment(vertical="top", wrap_text=True)
        if isinstance(value, str):
            cell.value = _storable(value)
            # The type keeps "=1+1" text when the file opens, and the prefix when it is edited.
            cell.data_type, cell.quotePrefix = "s", True
        elif value is not None:
            cell.value = value if isinstance(value, int) else float(value)
            cell.number_format = "#,##0"
        if bold:
            cell.font = Font(name="Calibri", size=11, bold=True)
        return cell


def _lines(value: _Value, width: int) -> int:
    """Roughly, with room for wide letters and for words that move to the next line."""
    paragraphs = value.split("\n") if isinstance(value, str) else [""]
    return sum(1 + int(display_width(text) / (0.85 * width)) for text in paragraphs)


def _storable(text: str) -> str:
    """XML has no room for some characters, and spreadsheets take `_x0041_` for an A."""
    text = "\n".join(map(printable, text.expandtabs(1).splitlines()))
    text = re.sub("[\ufffe\uffff]", lambda found: ascii(found[0])[1:-1], text)
    text = re.sub(r"_(?=x[0-9A-Fa-f]{4}_)", "_x005F_", text)
    if len(text) > _LONGEST_CELL:
        problem = f"the text that starts {quoted([text])} is too long for a workbook's cell"
        raise FairPolicyError(problem, "shorten it, or write the page instead")
    return text
