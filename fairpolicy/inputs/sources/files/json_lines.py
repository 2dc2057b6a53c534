"""JSON Lines, or one array of objects. DuckDB reads the values; Python places a fault.

A missing key, `null` and `NaN` are blank. A number is read by its value, so `1.50` is `1.5`.
"""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice

import duckdb

from fairpolicy.errors import DataError
from fairpolicy.inputs.sources.files.numbers import PLAIN
from fairpolicy.inputs.sources.files.rows import too_long
from fairpolicy.inputs.sources.files.sql import LONGEST_ROW, file_literal, literal
from fairpolicy.inputs.sources.files.table import Field, FileTable, Request
from fairpolicy.inputs.sources.files.text import TextFile
from fairpolicy.inputs.sources.source import repeat_error
from fairpolicy.inputs.values import as_text
from fairpolicy.language.names import match_key

_HINT = 'write one object a line, as in {"sex": "female", "y_pred": 1}'


class JsonLines(FileTable):
    mark = PLAIN

    def __init__(self, request: Request, text: TextFile) -> None:
        super().__init__(request, text.notes)
        request.refuse_settings("JSON", "sheet", "decimal")
        self._text = text
        self._is_array = "".join(text.head).lstrip().startswith("[")
        self._rows = (
            f"read_json_objects({file_literal(text.path)}, compression = 'uncompressed', "
            f"format = '{'array' if self._is_array else 'newline_delimited'}', "
            "hive_partitioning = false)"
        )
        keys = "CASE WHEN prefix(json, '{') THEN json_keys(json) ELSE error('no object') END"
        query = f"SELECT {keys} FROM {self._rows} GROUP BY 1 ORDER BY count(*) DESC, 1"
        try:
            layouts = [keys for (keys,) in request.connection.execute(query).fetchall()]
        except (duckdb.Error, UnicodeError) as error:
            raise self.fault() or error from None
        counts = (Counter(map(match_key, keys)) for keys in layouts)
        self._repeated = {key for count in counts for key in count if count[key] > 1}
        self._spellings: dict[str, list[str]] = {}
        for key in dict.fromkeys(key for keys in layouts for key in keys):
            self._spellings.setdefault(match_key(key), []).append(key)
        self.names = [keys[0] for keys in self._spellings.values()]

    def scan(self, positions: Sequence[int]) -> tuple[str, list[Field]]:
        paths: list[str] = []
        texts = []
        for position in positions:
            self._refuse_differences(self.names[position])
            values = []
            for key in self._spellings[match_key(self.names[position])]:
                paths.append(literal("/" + key.replace("~", "~0").replace("/", "~1")))
                value = f"cells[{len(paths)}]"
                is_nan = f"lower({value}) LIKE '%nan' AND json_type(json, {paths[-1]}) = 'DOUBLE'"
                values.append(f"CASE WHEN {is_nan} THEN NULL ELSE {value} END")
            texts.append(f"coalesce({', '.join(values)}, '')")
        rows = f"(SELECT json, json ->> [{', '.join(paths)}] AS cells FROM {self._rows})"
        return rows, [Field(text, None, text) for text in texts]

    def place(self, row: int) -> str:
        if self._is_array:
            return f"object {row + 1}"
        return f"line {next(islice(self._documents(), row, None))[0]}"

    def fault(self) -> DataError | None:
        try:
            for _ in self._objects():
                pass
        except DataError as error:
            return error
        return None

    def _refuse_differences(self, name: str) -> None:
        """DuckDB gives only the first value of a key that an object repeats."""
        if (key := match_key(name)) in self._repeated:
            for place, pairs in self._objects():
                if (
                    len({as_text(value) for spelling, value in pairs if match_key(spelling) == key})
                    > 1
                ):
                    raise repeat_error(place, name)
            self._repeated.remove(key)

    def _objects(self) -> Iterator[tuple[str, tuple[tuple[str, object], ...]]]:
        """Each object's place and its pairs of key and value. It raises at the first fault."""
        row = 0
        for line, document in self._documents():
            if not self._is_array and len(document.encode()) > LONGEST_ROW:
                raise too_long(f"{self.name}, line {line}")
            try:
                # A tuple keeps a repeated key, which a dict would drop.
                parsed = json.loads(document, object_pairs_hook=tuple, parse_int=str)
            except json.JSONDecodeError as error:
                reason = error.msg.removesuffix(" at")
                raise self._invalid(line + error.lineno - 1, reason) from None
            except RecursionError:
                raise self._invalid(line, "nested too deeply") from None
            objects = parsed if self._is_array else [parsed]
            for pairs in objects:
                row += 1
                place = f"{self.name}, " + (f"object {row}" if self._is_array else f"line {line}")
                if not isinstance(pairs, tuple):
                    raise DataError(f"{place}: this is not an object", _HINT)
                yield place, pairs

    def _documents(self) -> Iterator[tuple[int, str]]:
        """Each JSON text with its line: the lines that are not blank, or else the one array."""
        lines = ["".join(self._text.lines())] if self._is_array else self._text.lines()
        return (
            (line, text.rstrip()) for line, text in enumerate(lines, 1) if text.strip(" \t\n\v\f")
        )

    def _invalid(self, line: int, reason: str) -> DataError:
        return DataError(f"{self.name}, line {line}: this is not valid JSON ({reason})", _HINT)
