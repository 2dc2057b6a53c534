"""The one pass that mends what DuckDB would misread: spaces around quotes, and empty rows."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from fairpolicy.errors import DataError
from fairpolicy.inputs.sources.files.rows import too_long
from fairpolicy.inputs.sources.files.sql import LONGEST_ROW
from fairpolicy.inputs.sources.files.storage import BLOCK

# A quoted cell up to, and without, its closing quote.
_OPENED = r'"[^"]*+(?:""[^"]*+)*+'
_MISREAD = (b' "', b'" ', '\ufeff"'.encode())
_PLAIN = bytes(code for code in range(256) if code not in b'"\n')


class Records:
    """A record is a line, or several where a quoted cell spans them."""

    def __init__(self, delimiter: str) -> None:
        self.delimiter = delimiter
        self.skipped: list[int] = []
        self.spans_lines = False
        mark = re.escape(delimiter)
        strict = rf'(?:{_OPENED}"|(?! *")[^{mark}\n]*+)'
        # A record whose quotes all stand at the very start and end of a cell.
        self._strict = re.compile(rf"(?:{strict}{mark})*+{strict}\n?")
        # A text that ends inside a quoted cell.
        self._open = re.compile(rf'(?:(?: *{_OPENED}"|(?! *"))[^{mark}]*+{mark})*+ *{_OPENED}')
        # A delimiter, the quoted part of the cell after it, and the rest of that cell.
        self._cell = re.compile(rf'{mark}(?: *({_OPENED}")(?: +(?![^{mark}\n]))?)?([^{mark}]*)')
        self._empty = re.compile(rf'(?:[\s{mark}]|"[^\S{mark}]*"(?!"))*+')
        self._maybe_empty = re.compile(rf'\n[\0- "{mark}\x80-\xff]*?\n'.encode())

    def cells(self, record: str) -> list[str]:
        parts = self._cell.findall(self.delimiter + record.removesuffix("\n"))
        return [quoted[1:-1].replace('""', '"') + rest for quoted, rest in parts]

    def split(self, lines: Iterable[str], start: int = 1) -> Iterator[tuple[int, str]]:
        """Each record, with the line on which it starts."""
        numbered = enumerate(lines, start)
        for line, text in numbered:
            parts = [text]
            if '"' in text and self._open.fullmatch(text):
                for _, more in numbered:
                    parts.append(more)
                    if not self._open.fullmatch('"' + more):
                        break
            yield line, "".join(parts)

    def tidied(self, lines: Iterable[str], start: int, name: str) -> Iterator[tuple[int, str]]:
        """The records that are not empty, in strict form.

        Only when it has run to the end does it set `skipped` and `spans_lines`. By then it has
        found every quote closed.
        """
        skipped = []
        noted = 0
        spans_lines = False
        for line, record in self.split(lines, start):
            if '"' in record and not self._strict.fullmatch(record):
                record = self._without_spaces(record, f"{name}, line {line}")
            spans_lines = spans_lines or "\n" in record[:-1]
            if 4 * len(record) > LONGEST_ROW and len(record.encode()) > LONGEST_ROW:
                raise too_long(f"{name}, line {line}")
            if self._empty.fullmatch(record):
                skipped.append(line)
            else:
                yield line, record
            if record != "\n":  # bare line ends at the end of a file are not worth a note
                noted = len(skipped)
        self.skipped = skipped[:noted]
        self.spans_lines = spans_lines

    def are_tidy(self, path: Path) -> bool:
        """Whether `tidied` surely has nothing to mend, at a small part of its cost."""
        with path.open("rb") as stream:
            while block := stream.read(BLOCK) + stream.readline():
                if len(block) > LONGEST_ROW:  # DuckDB may drop such a line without a word
                    return False
                block = b"\n" + block if stream.peek(1) else b"\n" + block.rstrip(b"\r\n") + b"\n"
                if b'"' in block and _has_doubtful_quotes(block):
                    return False
                # The slow search for an empty row runs only if some line starts as one could.
                codes = np.frombuffer(block, np.int8)  # signed, so all but ASCII is low
                doubtful = (codes[1:] <= ord('"')) | (codes[1:] == ord(self.delimiter))
                if (doubtful & (codes[:-1] == ord("\n"))).any() and self._maybe_empty.search(block):
                    return False
        return True

    def _without_spaces(self, record: str, place: str) -> str:
        record = self.delimiter.join(map("".join, self._cell.findall(self.delimiter + record)))
        if self._strict.fullmatch(record):
            return record
        unclosed = self._open.fullmatch(record)
        fault = "is never closed" if unclosed else "does not close at the end of a cell"
        raise DataError(
            f"{place}: a quote opens here and {fault}",
            'put the whole cell in quotes, and write a quote inside it twice: "5"" nail"',
        )


def _has_doubtful_quotes(block: bytes) -> bool:
    return _has_odd_quotes(block) or any(misread in block for misread in _MISREAD)


def _has_odd_quotes(block: bytes) -> bool:
    """Whether a line has an odd number of quotes, as where a cell spans lines or never closes."""
    quotes = block.translate(None, _PLAIN)
    return quotes.count(b'"') != 2 * quotes.count(b'""')
