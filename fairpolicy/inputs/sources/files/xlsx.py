"""The cells of an xlsx sheet that calamine gives as empty, though they are not."""

import re
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from xml.etree.ElementTree import fromstring
from zipfile import ZipFile, is_zipfile

_BOOK, _LINKS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
_FORMULA = re.compile(
    rb"<c ([^>]*)>\s*<f\b(?:[^>]*/>|[^>]*>[^<]*</f>)\s*(?:<v\s*/>|<v>(0?)</v>)?\s*</c>"
)
_ERROR = re.compile(rb'<c ([^>]*\bt="e"[^>]*)>')
_PLACE = re.compile(rb'\br="([A-Z]+)(\d+)"')


@dataclass(frozen=True)
class FalseBlanks:
    """Formulas with no saved value, and cells that hold an error.

    `uncalculated` has, for each column counted from 0, the last row with such a formula.
    """

    uncalculated: dict[int, int] = field(default_factory=dict)
    rows_with_errors: set[int] = field(default_factory=set)


def false_blanks(path: Path, sheet: str) -> FalseBlanks:
    blanks = FalseBlanks()
    if not is_zipfile(path):
        return blanks
    with ZipFile(path) as archive:
        if _BOOK not in archive.namelist():
            return blanks
        book = archive.read(_BOOK)
        content = archive.read(_part_of(sheet, book, archive.read(_LINKS)))
    # A program that cannot calculate saves a formula with no value, or with 0 and this request.
    is_stale = re.search(rb'fullCalcOnLoad="(1|true)"', book)
    if b"</f>" in content:
        for attributes, zero in _FORMULA.findall(content):
            lacks_value = is_stale if zero else b't="str"' not in attributes
            if lacks_value and (place := _PLACE.search(attributes)):
                blanks.uncalculated[_column(place[1])] = int(place[2])
    if b't="e"' in content:
        places = map(_PLACE.search, _ERROR.findall(content))
        blanks.rows_with_errors.update(int(place[2]) for place in places if place)
    return blanks


def _part_of(sheet: str, book: bytes, links: bytes) -> str:
    """The name of the sheet's file within the archive."""
    sheets = fromstring(book).iterfind(".//{*}sheet")
    entry = next(node for node in sheets if node.get("name") == sheet)
    link = next(value for name, value in entry.items() if name.endswith("}id"))
    target = next(node.attrib["Target"] for node in fromstring(links) if node.get("Id") == link)
    return str(PurePosixPath("/xl", target)).lstrip("/")


def _column(letters: bytes) -> int:
    """The position of a column such as AB, counted from 0."""
    return (
        sum((code - ord("A") + 1) * 26**power for power, code in enumerate(reversed(letters))) - 1
    )
