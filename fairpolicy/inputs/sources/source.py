"""A table behind one interface, whichever library or file holds it.

A caller names its columns in a `Selection`, builds a narwhals query on the frame that
`Source.select` gives, and runs it with `Source.fetch`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import narwhals as nw
import numpy as np

from fairpolicy.errors import DataError, FairPolicyError, first_line, quoted
from fairpolicy.language.names import match_key

Frame = nw.DataFrame[Any] | nw.LazyFrame[Any]
Prepare = Callable[[Frame], Frame]

NUMBER = r"^[+-]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]+)?$"
_SPARK_BYTES = "UTF8_BINARY"
_PLAIN_VALUES = "each column that is read needs plain values: numbers or text"


@dataclass(frozen=True)
class Selection:
    """The columns to read, each under a short alias of ours.

    A source gives each of `values` as it stands, as the column ALIAS, and each of `numbers` as a
    float column ALIAS_number that is null or NaN where blank and infinite where it is no number.
    Each of `banded` comes as ALIAS_number, as ALIAS, or as both, with ALIAS null where there is
    a number and ALIAS_number null where there is other text. Each of `raw` comes as ALIAS, as text
    or in its own type, in UTC if it is a time with a zone; it is never grouped as it stands.
    """

    values: dict[str, str] = field(default_factory=dict)
    numbers: dict[str, str] = field(default_factory=dict)
    banded: dict[str, str] = field(default_factory=dict)
    raw: dict[str, str] = field(default_factory=dict)

    @property
    def columns(self) -> dict[str, str]:
        return {**self.values, **self.numbers, **self.banded, **self.raw}

    def copy(self) -> Selection:
        return Selection(dict(self.values), dict(self.numbers), dict(self.banded), dict(self.raw))

    def column(self, alias: str) -> str:
        return self.columns[alias]


def positions_by_name(headings: Sequence[str]) -> dict[str, list[int]]:
    """Where each name stands, under its first spelling. A column without a name is left out."""
    by_key: dict[str, list[int]] = {}
    for position, heading in enumerate(headings):
        by_key.setdefault(match_key(heading), []).append(position)
    by_name = {headings[positions[0]]: positions for positions in by_key.values()}
    return {name: positions for name, positions in by_name.items() if name}


def unnamed_positions(headings: Sequence[str]) -> dict[str, list[int]]:
    """Names for the columns that have none, or that repeat an earlier one's."""
    named = {positions[0] for positions in positions_by_name(headings).values()}
    return {
        f"(column {position + 1})": [position]
        for position in range(len(headings))
        if position not in named
    }


def repeat_error(place: str, name: str) -> DataError:
    return DataError(
        f"{place}: more than one column is named {quoted([name])}, and they differ",
        "rename or remove all but one; letter case and outer spaces make no difference",
    )


class Source(ABC):
    """A table that can be queried.

    A name that the table repeats stands once in `columns`. `select` refuses that name if the
    columns that bear it differ.
    """

    name: str
    columns: Sequence[str]
    unnamed: Sequence[str] = ()  # the names under which the other columns can be selected
    is_file = False
    needs_screening = True  # false where the rows are known to be neither an export nor totals

    @abstractmethod
    def select(self, selection: Selection) -> Frame:
        """A frame of the selected columns under their aliases, on which to build a query."""

    @abstractmethod
    def locate(
        self, selection: Selection, where: nw.Expr, alias: str, prepare: Prepare | None = None
    ) -> tuple[str, Any] | None:
        """The place, such as "line 7", and the raw value of the first row that meets `where`.

        `prepare` is applied to the selected frame first. None for a table whose rows have no order.
        """

    @abstractmethod
    def precision(self, column: str) -> type[np.floating[Any]]:
        """The type of float in which the column's numbers are stored."""

    def as_stored(self, column: str, edge: float) -> float:
        """Rounds `edge` as the column was rounded, so that a score of 0.9 meets an edge of 0.9."""
        kind = self.precision(column)
        limits = np.finfo(kind)
        return float(kind(edge)) if float(limits.tiny) <= abs(edge) <= float(limits.max) else edge

    def fetch(self, frame: Frame) -> dict[str, list[Any]]:
        """Runs a query that was built on `select`."""
        if frame.implementation.is_duckdb() or frame.implementation.is_spark_like():
            native: Any = frame.to_native()  # narwhals would need PyArrow to collect these
            rows = native.fetchall() if frame.implementation.is_duckdb() else native.collect()
            return {name: [row[index] for row in rows] for index, name in enumerate(native.columns)}
        eager = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
        return {column.name: column.to_list() for column in eager.iter_columns()}

    def first_rows(
        self, selection: Selection, most: int, where: nw.Expr | None = None
    ) -> dict[str, list[Any]]:
        """At most `most` rows, for a look at a table's shape. It may take thousands of columns."""
        frame = self.select(selection)
        with self.reading():
            # Python has no value for some times and shapes that a database holds.
            kinds = frame.collect_schema().items()
            unfetchable = [name for name, kind in kinds if kind.is_temporal() or kind == nw.Unknown]
            if unfetchable and isinstance(frame, nw.LazyFrame):
                frame = frame.with_columns(nw.col(unfetchable).cast(nw.String))
            return self.fetch((frame if where is None else frame.filter(where)).head(most))

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Turns the library's errors into ours.

        It must surround the building of a query too, which is when an eager frame computes it.
        """
        yield

    def spare_memory(self) -> None:  # noqa: B027
        """Call this before a query that may have millions of buckets."""

    def notes(self) -> list[str]:
        """What was skipped or assumed in reading. It is complete only after the last query."""
        return []

    def provenance(self) -> dict[str, str | int]:
        """JSON-safe facts that identify the data."""
        return {"source": self.name}


class FrameSource(Source):
    """A pandas, Polars, Arrow, DuckDB, Dask or Spark frame."""

    def __init__(self, native: Any) -> None:
        self.name = type(native).__name__
        with self.reading():
            headings, native = _with_distinct_names(native)
            frame = nw.from_native(_compared_by_bytes(native), pass_through=True)
            if not isinstance(frame, nw.DataFrame | nw.LazyFrame):
                raise DataError(
                    f"cannot check a {self.name}",
                    "pass a MetricFrame, a file's path, or a pandas, Polars, Arrow, DuckDB, Dask "
                    "or Spark frame",
                )
            self.name = f"{frame.implementation.value} frame"
            self._hold(frame, headings)
        headings = headings or self._names
        self.columns = list(positions_by_name(headings))
        self.unnamed = list(unnamed_positions(headings))

    def _hold(self, frame: Frame, headings: Sequence[str] | None = None) -> None:
        """Keeps the frame and its types. `headings` are the user's, if we numbered the columns."""
        schema = frame.collect_schema()
        renamed = {name: str(name) for name in schema.names() if not isinstance(name, str)}
        self._frame: Frame = frame.rename(renamed) if renamed else frame
        schema = self._frame.collect_schema() if renamed else schema
        self._names = schema.names()
        kinds = schema.dtypes()
        headings = headings or self._names
        self._positions = positions_by_name(headings) | unnamed_positions(headings)
        self._schema = {name: kinds[positions[0]] for name, positions in self._positions.items()}

    def select(self, selection: Selection) -> Frame:
        for name in selection.columns.values():
            self._refuse_differences(name)
        with self.reading():
            return self._in_utc(selection).select(self._picked(selection))

    def first_rows(
        self, selection: Selection, most: int, where: nw.Expr | None = None
    ) -> dict[str, list[Any]]:
        if where is not None or isinstance(self._frame, nw.LazyFrame):
            return super().first_rows(selection, most, where)
        with self.reading():  # An expression for each column would take far longer.
            head = self._frame.head(most)
            columns = list(head.iter_columns())
            cells = {
                alias: columns[self._positions[name][0]].to_list()
                for alias, name in selection.values.items()
            }
            numbers = self._picked(Selection(numbers=selection.numbers))
            return cells | (self.fetch(head.select(numbers)) if numbers else {})

    def _in_utc(self, selection: Selection) -> Frame:
        """Spark takes a time apart in its session's zone, so it is given as its day in UTC."""
        zoned = [name for name in selection.raw.values() if _is_zoned(self._schema[name])]
        if not zoned or not self._frame.implementation.is_spark_like():
            return self._frame
        from pyspark.sql import functions as spark

        native: Any = self._frame.to_native()
        for name in map(self._native_name, dict.fromkeys(zoned)):
            days = spark.floor(spark.unix_seconds(native[f"`{name}`"]) / 86400).cast("int")
            native = native.withColumn(name, spark.date_from_unix_date(days))
        frame: Frame = nw.from_native(native)
        return frame

    def locate(
        self, selection: Selection, where: nw.Expr, alias: str, prepare: Prepare | None = None
    ) -> tuple[str, Any] | None:
        if isinstance(self._frame, nw.LazyFrame):
            return None
        with self.reading():
            shown = self._column(selection.column(alias)).alias("shown")
            frame = self._frame.select(*self._picked(selection), shown)
            prepared: Any = prepare(frame) if prepare else frame
            first = prepared.with_row_index("position").filter(where).head(1)
        return (f"position {first['position'][0]}", first["shown"][0]) if len(first) else None

    def precision(self, column: str) -> type[np.floating[Any]]:
        kind = self._schema[column]
        if kind == nw.Float16:
            return np.float16
        return np.float32 if kind == nw.Float32 else np.float64

    @contextmanager
    def reading(self) -> Iterator[None]:
        try:
            yield
        except FairPolicyError:
            raise
        except Exception as error:  # the libraries share no base class
            reason = first_line(error)
            raise DataError(f"cannot read the {self.name}: {reason}", _PLAIN_VALUES) from error

    def _picked(self, selection: Selection) -> list[nw.Expr]:
        """An expression for each column that `select` gives."""
        values, numbers = dict(selection.values), dict(selection.numbers)
        for alias, name in selection.banded.items():
            (numbers if self._schema[name].is_numeric() else values)[alias] = name
        for name in (*values.values(), *numbers.values(), *selection.raw.values()):
            kind = self._schema[name]
            if kind.is_nested() or (kind.is_temporal() and name in numbers.values()):
                raise DataError(
                    f"{self.name}: the column {quoted([name])} has the type {kind}", _PLAIN_VALUES
                )
        picked = [self._value(name).alias(alias) for alias, name in values.items()]
        picked += [self._raw(name).alias(alias) for alias, name in selection.raw.items()]
        picked += [self._number(name).alias(f"{alias}_number") for alias, name in numbers.items()]
        return picked

    def _refuse_differences(self, name: str) -> None:
        """Columns may repeat a name only if they hold the same in every row."""
        positions = self._positions[name]
        if len(positions) == 1:
            return
        with self.reading():
            columns = map(self._column_at, positions)
            first, *others = (column.cast(nw.String).fill_null("") for column in columns)
            differ = nw.any_horizontal(*(first != other for other in others), ignore_nulls=True)
            differing = self._frame.select(differ=differ).filter(nw.col("differ")).head(1)
            if self.fetch(differing)["differ"]:
                raise repeat_error(self.name, name)

    def _native_name(self, name: str) -> str:
        return self._names[self._positions[name][0]]

    def _column(self, name: str) -> nw.Expr:
        return self._column_at(self._positions[name][0])

    def _column_at(self, position: int) -> nw.Expr:
        if self._frame.implementation.is_polars():  # it takes "*" and "^a.*$" for patterns
            return nw.nth(position)
        return nw.col(self._names[position])

    def _value(self, name: str) -> nw.Expr:
        engine = self._frame.implementation
        if engine.is_pandas_like() or engine.is_dask():
            # pandas 2 groups an Arrow dictionary without its blank rows, whatever it is asked.
            dtype = self._frame.to_native().dtypes[self._native_name(name)]
            if str(dtype).startswith("dictionary"):
                return self._column(name).cast(nw.String)
        return self._column(name)

    def _raw(self, name: str) -> nw.Expr:
        column = self._column(name)
        kind = self._schema[name]
        engine = self._frame.implementation
        if _is_zoned(kind) and not engine.is_spark_like():
            # A database takes a time apart in its session's zone, and its text names that zone.
            is_database = engine.is_duckdb() or engine.is_ibis()
            return column.cast(nw.String) if is_database else column.dt.convert_time_zone("UTC")
        return column.cast(nw.String) if isinstance(kind, nw.Categorical | nw.Enum) else column

    def _number(self, name: str) -> nw.Expr:
        column = self._column(name)
        kind = self._schema[name]
        if isinstance(kind, nw.String | nw.Categorical | nw.Enum | nw.Object):
            # A plain cast fails on other text in some engines, and gives null in others.
            text = column.cast(nw.String).str.strip_chars().fill_null("")
            blank = column.is_null() | text.str.to_lowercase().is_in(["", "nan"])
            other = nw.when(blank).then(nw.lit("NaN")).otherwise(nw.lit("Infinity"))
            if isinstance(kind, nw.Object):  # Python's own values, of any types
                text = text.str.replace("^True$", "1").str.replace("^False$", "0")
            column = nw.when(text.str.contains(NUMBER)).then(text).otherwise(other)
        return column.cast(nw.Float64)


def _is_zoned(kind: nw.dtypes.DType) -> bool:
    return isinstance(kind, nw.Datetime) and bool(kind.time_zone)


def _is_pyspark(native: Any) -> bool:
    libraries = nw.dependencies
    return libraries.is_pyspark_dataframe(native) or libraries.is_pyspark_connect_dataframe(native)


def _compared_by_bytes(native: Any) -> Any:
    """Drops each collation. Under one that ignores accents, two groups would become one."""
    if _is_pyspark(native):
        from pyspark.sql import functions as spark

        collated = [
            column.name
            for column in native.schema
            if getattr(column.dataType, "collation", _SPARK_BYTES) != _SPARK_BYTES
        ]
        plain = {name: spark.collate(name, _SPARK_BYTES) for name in collated}
        return native.withColumns(plain) if plain else native
    if nw.dependencies.is_duckdb_relation(native):  # its types do not show a collation
        import duckdb

        columns = []
        for number, (name, kind) in enumerate(zip(native.columns, native.types, strict=True), 1):
            column = f'#{number} COLLATE "C"' if str(kind) == "VARCHAR" else f"#{number}"
            columns.append(duckdb.SQLExpression(column).alias(name))
        return native.project(*columns)
    return native


def _with_distinct_names(native: Any) -> tuple[list[str] | None, Any]:
    """Numbers the columns where narwhals could not tell them apart, and gives their headings."""
    libraries = nw.dependencies
    # Spark takes "a.b" for a field of "a".
    is_spark = _is_pyspark(native) or libraries.is_sqlframe_dataframe(native)
    is_arrow, is_duckdb = libraries.is_pyarrow_table(native), libraries.is_duckdb_relation(native)
    if not (is_spark or is_arrow or is_duckdb or libraries.is_pandas_like_dataframe(native)):
        return None, native
    headings = list(map(str, native.column_names if is_arrow else native.columns))
    if not is_spark and len(set(map(match_key, headings))) == len(headings):
        return None, native
    names = [f"column{number}" for number in range(1, len(headings) + 1)]
    if is_spark:
        return headings, native.toDF(*names)
    if is_arrow:
        return headings, native.rename_columns(names)
    if is_duckdb:
        renamed = (f"#{number} AS {name}" for number, name in enumerate(names, 1))
        return headings, native.project(", ".join(renamed))
    return headings, native.set_axis(names, axis=1)
