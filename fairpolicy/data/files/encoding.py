"""A text file's bytes to its lines."""

from __future__ import annotations

import codecs
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from fairpolicy.data.files.storage import BLOCK
from fairpolicy.data.settings import option
from fairpolicy.errors import DataError, quoted

SMALL = BLOCK

_DETECTED = {
    "utf_8": "UTF-8",
    "utf_16": "UTF-16",
    "utf_16_le": "UTF-16-LE",
    "utf_16_be": "UTF-16-BE",
    "cp1252": "Windows-1252",
}
_UTF_16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_HINT = f"save it as UTF-8, or name its encoding with {option('encoding')}"


class TextFile:
    def __init__(self, path: Path, name: str, encoding: str | None) -> None:
        self.path, self.name, self._given = path, name, encoding
        self.is_small = path.stat().st_size <= SMALL
        try:
            "a".encode("utf-8" if encoding is None else encoding)
        except (LookupError, ValueError):
            raise DataError(
                f"there is no encoding {quoted([encoding])}", "try utf-8, utf-16 or windows-1252"
            ) from None
        with path.open("rb") as stream:
            head = stream.read(BLOCK)
        # A start in plain ASCII reads alike in all encodings but UTF-16, so the choice can wait.
        self._is_open = encoding is None and not _is_telling(head)
        self.head = head.decode("ascii") if self._is_open else self._decode_head(head)

    @property
    def may_be_utf8(self) -> bool:
        return self._is_open or codecs.lookup(self._encoding).name in {"utf-8", "utf-8-sig"}

    def lines(self) -> Iterator[str]:
        self._is_open = False
        try:
            with self.path.open(encoding=self._encoding, newline="") as stream:
                if first := stream.readline().removeprefix("\ufeff"):
                    yield first
                yield from stream
        except UnicodeError:
            raise self._undecodable() from None

    def notes(self) -> list[str]:
        assumed = not self._given and not self.may_be_utf8
        return [f"The file was read as {self._encoding}."] if assumed else []

    @cached_property
    def _encoding(self) -> str:
        if self._given:
            return self._given
        with self.path.open("rb") as stream:
            while (sample := stream.read(BLOCK)) and not _is_telling(sample):
                pass
            # Each delimiter and line end of UTF-16 holds a zero byte.
            wide = sample.startswith(_UTF_16_MARKS) or sample.count(0) > len(sample) // 100
            sample += b"" if wide else stream.readline(BLOCK)  # to end on a whole character
        # On little text, charset-normalizer can prefer Windows-1252 to valid UTF-8.
        if 0 not in sample[:2] and sample.decode(errors="ignore").encode() == sample:
            return "UTF-8"
        from charset_normalizer import from_bytes

        candidates = [name for name in _DETECTED if wide or "16" not in name]
        best = from_bytes(sample, cp_isolation=candidates, threshold=10).best()
        if best is None or best.encoding not in _DETECTED:
            raise DataError(f"{self.name} is not text in UTF-8, UTF-16 or Windows-1252", _HINT)
        return _DETECTED[best.encoding]

    def _decode_head(self, head: bytes) -> str:
        try:
            decoder = codecs.getincrementaldecoder(self._encoding)()
            return decoder.decode(head, final=self.is_small).removeprefix("\ufeff")
        except UnicodeError:
            raise self._undecodable() from None

    def _undecodable(self) -> DataError:
        place = self.name
        try:
            with self.path.open(encoding=self._encoding, errors="replace", newline="") as stream:
                damaged = (at for at, line in enumerate(stream, 1) if "\ufffd" in line)
                place += f", line {next(damaged, 1)}"
        except UnicodeError:  # UTF-16 that lacks its byte-order mark
            place += ", line 1"
        return DataError(f"{place}: the text is not valid {self._encoding}", _HINT)


def _is_telling(block: bytes) -> bool:
    return not block.isascii() or 0 in block[:2]
