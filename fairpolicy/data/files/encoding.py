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

# In order of preference: on little text, the library can rank Windows-1252 above valid UTF-8.
_DETECTED = {"utf_8": "UTF-8", "utf_16": "UTF-16", "cp1252": "Windows-1252"}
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
        # A start in plain ASCII reads alike in each encoding, so the choice can wait.
        self._is_open = encoding is None and head.isascii()
        self.head = head.decode("ascii") if self._is_open else self._decode_head(head)
        if "\0" in self.head[:4]:
            problem = f"{name} starts with zero bytes, as UTF-16 with no byte-order mark does"
            raise DataError(problem, f"{_HINT}, such as utf-16-le")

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
        from charset_normalizer import from_bytes

        with self.path.open("rb") as stream:
            # The sample is the first block that is not plain ASCII, up to the end of a line.
            while (sample := stream.read(BLOCK) + stream.readline(BLOCK)) and sample.isascii():
                pass
            if stream.read(1) == b"\0":  # the second half of a line end in UTF-16
                sample += b"\0"
        matches = from_bytes(sample, cp_isolation=list(_DETECTED), threshold=10)
        possible = {name for match in matches for name in match.could_be_from_charset}
        for name, shown in _DETECTED.items():
            if name in possible:
                return shown
        raise DataError(f"{self.name} is not text in UTF-8, UTF-16 or Windows-1252", _HINT)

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
