"""JSON Lines: an object a line. One array of objects is read too."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from fairpolicy.data.files.encoding import TextFile
from fairpolicy.data.files.header import Row, refuse_repeats
from fairpolicy.data.files.numbers import PLAIN
from fairpolicy.data.files.sql import file_literal, identifier, literal
from fairpolicy.data.files.table import Field, Request, RowTable, Scan
from fairpolicy.errors import DataError
from fairpolicy.language.names import match_key

_RECORDS_SEARCHED = 1000
_HINT = 'write one object a line, as in {"sex": "female", "y_pred": 1}'


class _Pairs(list[tuple[str, Any]]):
    """An object with all its keys: a dict would drop a repeated one."""


_DECODER = json.JSONDecoder(object_pairs_hook=_Pairs, parse_int=str, parse_float=str)


class JsonLines(RowTable):
    """A key that an object lacks is blank there."""

    mark = PLAIN
    skips_empty_rows = False

    def __init__(self, request: Request, text: TextFile) -> None:
        super().__init__(request)
        request.refuse_settings("JSON", "sheet", "decimal")
        self._text = text
        self._is_array = text.head.lstrip().startswith("[")
        self.unit = "object" if self._is_array else "line"
        self.direct = not text.is_small and text.may_be_utf8 and not self._is_array
        self._wanted = set(map(match_key, request.wanted))
        keys: dict[str, None] = {}
        records = self._records()
        while batch := list(islice(records, _RECORDS_SEARCHED)):
            keys |= dict.fromkeys(key for _, pairs in batch for key, _ in pairs)
            if self._wanted <= set(map(match_key, keys)):
                break
        self.names = list({self._column(key): key for key in reversed(keys)}.values())[::-1]
        self.direct &= len(self.names) == len(keys) and all(map(str.isprintable, keys))

    def rows(self) -> Iterator[Row]:
        columns = {self._column(name): at for at, name in enumerate(self.names)}
        layouts: dict[tuple[str, ...], list[int]] = {}
        for line, pairs in self._records():
            keys = tuple(key for key, _ in pairs)
            if keys not in layouts:
                refuse_repeats(keys, self.request.wanted, f"{self.name}, {self.unit} {line}")
                layouts[keys] = [columns.get(self._column(key), -1) for key in keys]
            cells = [""] * (len(self.names) + 1)  # the last takes keys that nobody asked for
            for at, (_, value) in zip(layouts[keys], pairs, strict=True):
                cells[at] = value if isinstance(value, str) else _as_text(value)
            yield line, cells

    def scan(self, positions: Sequence[int]) -> Scan:
        if not self.direct:
            return super().scan(positions)
        columns = ", ".join(f"{literal(self.names[at])}: 'VARCHAR'" for at in set(positions))
        texts = [identifier(self.names[at]) for at in positions]
        rows = (
            f"read_json({file_literal(self._text.path)}, columns = {{{columns}}}, records = true, "
            "format = 'newline_delimited', compression = 'uncompressed', hive_partitioning = false)"
        )
        return Scan(rows, [Field(text, None, text) for text in texts])

    def notes(self) -> list[str]:
        return self._text.notes()

    def _column(self, key: str) -> str:
        return match_key(key) if match_key(key) in self._wanted else key

    def _records(self) -> Iterator[tuple[int, _Pairs]]:
        lines = self._text.lines()
        if self._is_array:
            values: Iterator[tuple[int, Any]] = enumerate(self._decode("".join(lines), 1), 1)
        else:
            filled = ((at, line.strip()) for at, line in enumerate(lines, 1) if not line.isspace())
            values = ((at, self._decode(line, at)) for at, line in filled)
        for at, value in values:
            if not isinstance(value, _Pairs):
                raise DataError(f"{self.name}, {self.unit} {at}: this is not an object", _HINT)
            yield at, value

    def _decode(self, text: str, line: int) -> Any:
        try:
            return _DECODER.decode(text)
        except json.JSONDecodeError as error:
            line, reason = line + error.lineno - 1, error.msg.removesuffix(" at")
        except RecursionError:
            reason = "nested too deeply"
        raise DataError(f"{self.name}, line {line}: this is not valid JSON ({reason})", _HINT)


def _as_text(value: Any) -> str:
    return "" if value is None or value != value else json.dumps(value, ensure_ascii=False)
