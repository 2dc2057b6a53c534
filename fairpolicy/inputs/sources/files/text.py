"""A text file as DuckDB needs it: in UTF-8, with one kind of line end.

A byte-order mark names the encoding. A file without one is UTF-8, or else Windows-1252.
"""

import codecs
import re
import shutil
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from fairpolicy.errors import DataError, option, quoted
from fairpolicy.inputs.sources.files.rows import ROWS_SEARCHED
from fairpolicy.inputs.sources.files.storage import BLOCK, first_bytes
from fairpolicy.inputs.sources.files.table import Request

_MARKS = {codecs.BOM_UTF8: "UTF-8", codecs.BOM_UTF16_LE: "UTF-16", codecs.BOM_UTF16_BE: "UTF-16"}
_WINDOWS = "Windows-1252"
# A whole run of bytes outside ASCII that starts as a character of UTF-8 does, read as Latin-1.
_MAYBE_UTF8 = re.compile(r"[\xc2-\xf4](?<![\x80-\xff].)[\x80-\xbf][\x80-\xff]*")
_HINT = (
    "give CSV, TSV or JSON Lines (plain or gzip), Parquet or xlsx; if it is text, save it as "
    f"UTF-8, or name its encoding with {option('encoding')}"
)


class TextFile:
    """`path` is the file or a copy with the same lines. `head` holds its first filled lines."""

    def __init__(self, request: Request, path: Path) -> None:
        self.path = path
        self._name = request.name
        self.notes: list[str] = []
        encoding = request.settings.encoding
        is_utf8 = True
        try:
            if _line_ends(path) not in (None, "\n", "\r\n"):
                encoding = encoding or "UTF-8"  # the copy will have one kind of line end
        except UnicodeDecodeError:
            is_utf8 = False
        if encoding is None and not is_utf8:
            start = first_bytes(path)
            encoding = next((_MARKS[mark] for mark in _MARKS if start.startswith(mark)), _WINDOWS)
            self.notes.append(f"The file was read as {encoding}.")
        if encoding is not None:
            self._refuse_utf8(encoding, is_utf8)
            self._transcode(encoding, request.scratch / "text")
        self.head = list(islice(filter(str.strip, self.lines()), ROWS_SEARCHED))
        if self.head and "\0" in self.head[0]:
            problem = "holds zero bytes, as binary files and UTF-16 with no byte-order mark do"
            raise DataError(f"{self._name} {problem}", _HINT)

    def lines(self) -> Iterator[str]:
        with self.path.open(encoding="utf-8-sig") as stream:
            yield from stream

    def _refuse_utf8(self, encoding: str, is_all_utf8: bool) -> None:
        """UTF-8 that is read in another encoding would give one group a second name."""
        try:
            if "a".encode(encoding) != b"a" or codecs.lookup(encoding).name == "utf-8":
                return
        except (LookupError, ValueError):
            raise DataError(
                f"there is no encoding {quoted([encoding])}", "try utf-8, utf-16 or windows-1252"
            ) from None
        if not _has_utf8(self.path):  # this spares most files the search line by line
            return
        with self.path.open(encoding="latin-1") as stream:
            for number, line in enumerate(stream, 1):
                if line.isascii():
                    continue
                if is_all_utf8:
                    raise DataError(
                        f"{self._name}, line {number}: the text is UTF-8, and not {encoding}",
                        f"leave out {option('encoding')}",
                    )
                for run in _MAYBE_UTF8.findall(line):
                    if text := _meant_as_utf8(run.encode("latin-1"), encoding):
                        raise DataError(
                            f"{self._name}, line {number}: {quoted([text])} is written in UTF-8, "
                            f"but line {self._undecodable('utf-8')} is not",
                            "save each part as UTF-8 before the parts are joined",
                        )

    def _transcode(self, encoding: str, target: Path) -> None:
        try:
            with (
                self.path.open(encoding=encoding) as old,
                target.open("w", encoding="utf-8") as new,
            ):
                shutil.copyfileobj(old, new, BLOCK)
        except UnicodeError:
            raise DataError(
                f"{self._name}, line {self._undecodable(encoding)}: the text is not valid "
                f"{encoding}",
                _HINT,
            ) from None
        self.path = target

    def _undecodable(self, encoding: str) -> int:
        """The number of the first line that is not valid in this encoding."""
        try:
            with self.path.open(encoding=encoding, errors="replace") as stream:
                return next(
                    (number for number, line in enumerate(stream, 1) if "\ufffd" in line), 1
                )
        except UnicodeError:  # UTF-16 that lacks its byte-order mark
            return 1


def _has_utf8(path: Path) -> bool:
    """Whether any bytes outside ASCII form a character of UTF-8."""
    with path.open(encoding="utf-8", errors="ignore", newline="") as stream:
        return not all(block.isascii() for block in iter(lambda: stream.read(BLOCK), ""))


def _meant_as_utf8(run: bytes, encoding: str) -> str | None:
    """The bytes as UTF-8, unless they are that by chance, as an É before an apostrophe is."""
    try:
        text = run.decode()
    except UnicodeDecodeError:
        return None
    respelled = text.encode(encoding, "ignore")
    has_both_spellings = len(text) <= len(respelled) < len(run)
    return text if has_both_spellings or (encoding == _WINDOWS and len(text) > 1) else None


def _line_ends(path: Path) -> str | tuple[str, ...] | None:
    """The kinds of line end in the file. It raises if the file is not UTF-8."""
    with path.open(encoding="utf-8", newline="") as stream:
        while stream.read(BLOCK):
            pass
        return stream.newlines
