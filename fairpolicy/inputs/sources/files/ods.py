"""The merged cells of an OpenDocument sheet, which calamine does not give."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import iterparse
from zipfile import ZipFile, is_zipfile

# The row and column of the first cell and of the last, from 0.
Range = tuple[tuple[int, int], tuple[int, int]]

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def is_open_document(path: Path) -> bool:
    if not is_zipfile(path):
        return False
    with ZipFile(path) as archive:
        return "content.xml" in archive.namelist()


def merged(path: Path, sheet: str) -> Iterator[Range]:
    """The ranges of the sheet's cells that span several rows."""
    with ZipFile(path) as archive:
        name = None
        row = column = 0
        for event, element in iterparse(archive.open("content.xml"), ("start", "end")):
            tag = element.tag.removeprefix(_TABLE)
            if event == "start":
                if tag == "table":
                    name = element.get(f"{_TABLE}name")
                    row = 0
            elif tag == "table-row":
                row += int(element.get(f"{_TABLE}number-rows-repeated", 1))
                column = 0
                element.clear()
            elif tag in ("table-cell", "covered-table-cell"):
                height = int(element.get(f"{_TABLE}number-rows-spanned", 1))
                if height > 1 and name == sheet:
                    yield (row, column), (row + height - 1, column)
                column += int(element.get(f"{_TABLE}number-columns-repeated", 1))
