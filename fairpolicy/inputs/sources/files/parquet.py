"""A Parquet file, or a folder of them as Spark, Dask and Arrow write it.

Writers' markers and summaries are passed over. Any other file that could hold rows and would not be
read is refused. So are tables with a log, such as Delta, because their files may hold deleted rows.
Stored minimums and maximums are not trusted. An INT96 timestamp is refused if it is
over 280,000 years off, where Spark's own arithmetic overflows.
"""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np

from fairpolicy.errors import DataError, printable, quoted
from fairpolicy.inputs.sources.files.numbers import PLAIN
from fairpolicy.inputs.sources.files.sql import file_literal, identifier, literal
from fairpolicy.inputs.sources.files.storage import first_bytes
from fairpolicy.inputs.sources.files.table import Field, FileTable, Request

MAGIC = b"PAR1"

_NUMBERS = {"boolean", "float", "double", "decimal"} | {
    f"{sign}{size}" for sign in ("", "u") for size in ("tinyint", "smallint", "integer", "bigint")
}
_NESTED = {"list", "array", "struct", "map", "union"}
_BY_STATISTICS = "statistics_propagation,filter_pushdown,row_group_pruner"
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
# These mark tables that keep the files of deleted rows, with a log of which files count.
_LOGGED_TABLES = ("_delta_log", ".hoodie", "metadata/*.metadata.json", "_spark_metadata")
# Summaries, checksums, and what people and their systems put beside any data.
_NO_ROWS = re.compile(
    r"_(common_)?metadata|.*\.crc|\._.*|(readme|licen[cs]e)(\.(md|rst|txt))?|thumbs\.db"
    r"|desktop\.ini"
)
_TABLE_ENDINGS = {".parquet", ".csv", ".tsv", ".jsonl", ".xlsx", ".ods", ".orc", ".avro", ".gz"}


def files_in(folder: Path, name: str) -> tuple[list[Path], list[str]]:
    """The Parquet files in the order of their paths, and notes on what was left."""
    if any(any(folder.glob(pattern)) for pattern in _LOGGED_TABLES):
        raise DataError(
            f"{name} is a Delta, Hudi, Iceberg or Spark streaming table, whose files may hold "
            "deleted rows",
            "open it with Spark, Polars or DuckDB, and pass that frame",
        )
    walk = os.walk(folder, onerror=_raise, followlinks=True)
    paths = [Path(parent, part) for parent, _, names in walk for part in names]
    files, hidden, others, skipped = [], [], [], []
    for path in sorted(paths, key=Path.as_posix):
        inside = path.relative_to(folder)
        ending = path.suffix.lower()
        start = first_bytes(path) if path.is_file() else None
        is_parquet = ending == ".parquet" or (start or b"").startswith(MAGIC)
        if _NO_ROWS.fullmatch(path.name.lower()) or (start == b"" and not is_parquet):
            skipped.append(inside)
        elif not _is_hidden(inside):
            if is_parquet:
                files.append(path)
            else:
                others.append(inside.as_posix())
        elif is_parquet or ending in _TABLE_ENDINGS:
            hidden.append(inside.as_posix())
    if hidden:
        raise DataError(
            f"{name}: rows may be in {quoted(hidden)}, but a name that starts with `_` or `.` "
            "marks unfinished or discarded work",
            "if the rows belong to the table, store them as Parquet under a plain name; if not, "
            "move them out of the folder",
        )
    if not files:
        raise DataError(
            f"{name} is a folder with no Parquet files", "for any other format, name one file"
        )
    if others:
        raise DataError(
            f"{name}: rows may be in {quoted(others)}, but only Parquet is read in a folder",
            "if there are rows that belong to the table, store them as Parquet; move anything "
            "else out of the folder",
        )
    _refuse_second_names(files, folder, name)
    shown = [path.as_posix() for path in skipped if not _is_hidden(path)]
    return files, [f"Skipped what is not Parquet: {quoted(shown)}."] if shown else []


def _refuse_second_names(files: Sequence[Path], folder: Path, name: str) -> None:
    """Refuses a link such as `latest` that leads to a file which is read anyway.

    Links to one file outside the folder are allowed, since a store may keep equal files once.
    """
    root = folder.resolve()
    first: dict[Path, Path] = {}  # the first name under which each real file was met
    for file in files:
        if root not in (real := file.resolve()).parents:
            real = file.parent.resolve() / file.name
        if first.setdefault(real, file) != file:
            both = quoted(path.relative_to(folder).as_posix() for path in (first[real], file))
            hint = "remove the link, or its people would count twice"
            raise DataError(f"{name}: {both} are one and the same file", hint)


def _is_hidden(path: Path) -> bool:
    """Writers keep markers and unfinished work under such names. `_key=value` is a column."""
    parts = [path.name, *(part for part in path.parent.parts if "=" not in part)]
    return any(part.startswith(("_", ".")) for part in parts)


class Parquet(FileTable):
    """`key=value` folders below `folder` are columns. Those above it mean nothing."""

    mark = PLAIN

    def __init__(
        self,
        request: Request,
        files: Sequence[Path],
        folder: Path | None = None,
        notes: Sequence[str] = (),
    ) -> None:
        super().__init__(request, notes)
        request.refuse_settings("Parquet", "sheet", "encoding", "decimal")
        self._files = files
        self._folder = folder
        self.provenance = {"files": len(files)} if folder else {}
        self._list = f"[{', '.join(map(file_literal, files))}]"
        # Without union_by_name, each file would be cast to the first one's types: 0.6 to 1.
        self._rows = (
            f"read_parquet({self._list}, union_by_name = true, hive_partitioning = false, "
            "can_have_nan = true)"
        )
        # Some writers store a wrong minimum or maximum, and DuckDB would answer from those.
        request.connection.execute(f"SET disabled_optimizers = '{_BY_STATISTICS}'")
        # Each step of building a query would read the footer again, and keep its own copy.
        request.connection.execute("SET parquet_metadata_cache = true")
        try:
            relation = request.connection.sql(f"FROM {self._rows}")
        except RuntimeError:  # DuckDB could not hand a name to Python
            raise UnicodeError("a column's name is not UTF-8") from None
        self._types = {
            column: kind.id for column, kind in zip(relation.columns, relation.types, strict=True)
        }
        self._partitions = [_partition(file, folder) for file in files] if folder else []
        keys = dict.fromkeys(key for partition in self._partitions for key in partition)
        self._columns = [*self._types, *(key for key in keys if key not in self._types)]
        # For each column, the headings and the widths in bits that the files give it.
        self._stored: dict[str, set[tuple[str, int]]] = {}
        for column, heading, bits in self._schemas():
            self._stored.setdefault(column.lower(), set()).add((heading, bits))
        self.names = [self._heading(column) for column in self._columns]

    def scan(self, positions: Sequence[int]) -> tuple[str, list[Field]]:
        return self._rows, [self._field(self._columns[position]) for position in positions]

    def precision(self, position: int) -> type[np.floating[Any]]:
        column = self._columns[position]
        if self._types.get(column) != "float":
            return np.float64
        return np.float16 if self._widths(column) == {16} else np.float32

    def place(self, row: int) -> str:
        for file in self._files:
            query = f"SELECT num_rows FROM parquet_file_metadata({file_literal(file)})"
            [(count,)] = self.request.connection.execute(query).fetchall()
            if row < count:
                break
            row -= count
        inside = f" of {file.relative_to(self._folder).as_posix()}" if self._folder else ""
        return f"row {row + 1}{printable(inside)}"

    def _field(self, name: str) -> Field:
        column = identifier(name)
        kind = self._types.get(name)
        if kind is None:
            return self._partition_field(name)
        if kind in _NESTED:
            raise DataError(
                f"{self.name}: the column {quoted([name])} holds a {kind} in each row",
                "each column that is read needs plain values: numbers or text",
            )
        if kind in _NUMBERS:
            self._refuse_mixed_precisions(name)
            return Field(column, f"{column}::DOUBLE", None)
        text = f"{column}::VARCHAR"
        if kind == "blob":
            return Field(column, None, f"coalesce(try(decode({column})), {text})")
        day = column
        if kind.endswith("time zone"):
            # A file of the folder that has no zone would be read in this machine's.
            self.request.connection.execute("SET TimeZone = 'UTC'")
            day = f"make_timestamp(epoch_us({column}))"
        return Field(text, None, text, day if kind.startswith(("date", "timestamp")) else None)

    def _widths(self, column: str) -> set[int]:
        return {bits for _, bits in self._stored.get(column.lower(), ()) if bits}

    def _refuse_mixed_precisions(self, name: str) -> None:
        """0.9 is another number at each precision, so cut-offs, ties and groups would differ."""
        if len(widths := self._widths(name)) < 2:
            return
        column = identifier(name)
        has_fraction = f"isfinite({column}) AND {column} != round({column})"
        query = f"SELECT 1 FROM {self._rows} WHERE {has_fraction} LIMIT 1"
        if self.request.connection.execute(query).fetchall():
            raise DataError(
                f"{self.name}: some files store {quoted([name])} as float{min(widths)} and others "
                "more precisely, so equal values would not compare as equal",
                f"store it as float{min(widths)} in all of them; widening does not restore digits",
            )

    def _partition_field(self, key: str) -> Field:
        if "file_index" in map(str.lower, self._types):
            raise DataError(
                f'{self.name}: a partitioned folder cannot have a column named "file_index"',
                "rename it, or open the folder with Polars or Spark and pass that frame",
            )
        values = ", ".join(literal(partition.get(key, "")) for partition in self._partitions)
        text = f"[{values}][file_index::BIGINT + 1]"
        return Field(text, None, text)

    def _heading(self, column: str) -> str:
        """The files' name for a column, which DuckDB may have renamed."""
        headings = {heading for heading, _ in self._stored.get(column.lower(), ())}
        if len(set(map(str.lower, headings))) > 1:
            raise DataError(
                f"{self.name}: some files repeat a name, so {quoted(sorted(headings))} cannot be "
                "told apart",
                "give each column a name of its own",
            )
        return column if column in headings else min(headings, default=column)

    def _schemas(self) -> Iterator[tuple[str, str, int]]:
        """DuckDB's name for each column, the file's own, and the bits of a float in it.

        Any other type has 64, and a column of only nulls has 0.

        DuckDB renames a repeated name to NAME_1, and a true NAME_1 to make room for that.
        """
        connection = self.request.connection
        nodes = connection.execute(
            "SELECT file_name, name, coalesce(num_children, 0), CASE WHEN type = 'FLOAT' THEN 32 "
            "WHEN logical_type LIKE 'Float16%' THEN 16 WHEN logical_type LIKE 'Null%' THEN 0 "
            "ELSE 64 END "
            f"FROM parquet_schema({self._list})"
        )
        by_file = groupby(iter(nodes.fetchone, None), itemgetter(0))
        trees = {tuple(node[1:] for node in tree): file for file, tree in by_file}
        for tree, file in trees.items():
            rows = f"FROM read_parquet({file_literal(Path(file))}, hive_partitioning = false)"
            columns = iter(connection.sql(rows).columns)
            nested = 0  # how many of the next nodes lie inside the last column
            for heading, children, bits in tree[1:]:
                if not nested and (column := next(columns, None)):
                    yield column, heading, bits
                nested = max(nested - 1, 0) + children


def _partition(file: Path, folder: Path) -> dict[str, str]:
    """The values that the `key=value` folders above a file give to all its rows."""
    pairs = (part.split("=", 1) for part in file.relative_to(folder).parts[:-1] if "=" in part)
    return {
        unquote(key): "" if value == _NULL_PARTITION else unquote(value) for key, value in pairs
    }


def _raise(error: OSError) -> None:
    raise error
