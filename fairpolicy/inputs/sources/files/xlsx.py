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
class Gaps:
    """`uncalculated` has, by column from 0, the last row whose formula has no saved value."""

    uncalculated: dict[int, int] = field(default_factory=dict)
    rows_with_errors: set[int] = field(default_factory=set)


def gaps(path: Path, sheet: str) -> Gaps:
    found = Gaps()
    if not is_zipfile(path):
        return found
    with ZipFile(path) as archive:
        if _BOOK not in archive.namelist():
            return found
        book = archive.read(_BOOK)
        content = archive.read(_part_of(sheet, book, archive.read(_LINKS)))
    # A program that cannot calculate saves a formula with no value, or with 0 and this request.
    is_stale = re.search(rb'fullCalcOnLoad="(1|true)"', book)
    if b"</f>" in content:
        for attributes, zero in _FORMULA.findall(content):
            lacks_value = is_stale if zero else b't="str"' not in attributes
            if lacks_value and (place := _PLACE.search(attributes)):
                found.uncalculated[_column(place[1])] = int(place[2])
    if b't="e"' in content:
        places = map(_PLACE.search, _ERROR.findall(content))
        found.rows_with_errors.update(int(place[2]) for place in places if place)
    return found


def _part_of(sheet: str, book: bytes, links: bytes) -> str:
    entry = next(e for e in fromstring(book).iterfind(".//{*}sheet") if e.get("name") == sheet)
    link = next(value for name, value in entry.items() if name.endswith("}id"))
    target = next(e.attrib["Target"] for e in fromstring(links) if e.get("Id") == link)
    return str(PurePosixPath("/xl", target)).lstrip("/")


def _column(letters: bytes) -> int:
    return sum((code - ord("A") + 1) * 26**at for at, code in enumerate(reversed(letters))) - 1
