"""Any file's table as a Source, which DuckDB queries."""

from collections.abc import Callable
from typing import Any, TypeVar

import duckdb
import narwhals as nw
import numpy as np

from fairpolicy.errors import DataError, first_line, option, quoted
from fairpolicy.inputs.date_text import ZONED
from fairpolicy.inputs.sources.files import numbers
from fairpolicy.inputs.sources.files.sql import literal
from fairpolicy.inputs.sources.files.table import Field, FileTable
from fairpolicy.inputs.sources.source import (
    Frame,
    Prepare,
    Selection,
    Source,
    positions_by_name,
    repeat_error,
    unnamed_positions,
)

_T = TypeVar("_T")
_MB_A_THREAD = 160
_BATCH = 10_000  # rows


class FileSource(Source):
    """Makes each selection a view in DuckDB.

    A query may show that numbers are written in another way than was assumed. The views are then
    defined anew, and the query runs again.
    """

    is_file = True

    def __init__(self, table: FileTable, sha256: Callable[[], str]) -> None:
        self._table = table
        self._sha256 = sha256
        self._connection = table.request.connection
        self._mark = table.request.settings.decimal or table.mark
        self._selections: list[Selection] = []
        self._drops_zero_decimals = False
        self._is_sparing = False
        self.name = table.name
        self._positions = positions_by_name(table.names)
        unnamed = unnamed_positions(table.names)
        self.columns = list(self._positions)
        self.unnamed = list(unnamed)
        self._positions |= unnamed

    def select(self, selection: Selection) -> Frame:
        if selection not in self._selections:
            self._scan(selection)  # raises now, before a refused selection is kept
            self._run(lambda: self._refuse_differences(selection))
            self._selections.append(selection)
            self._define_views()
        frame: Frame = nw.from_native(
            self._connection.view(f"selection{self._selections.index(selection)}")
        )
        return frame

    def fetch(self, frame: Frame) -> dict[str, list[Any]]:
        fetch = self._in_batches if self._is_sparing else super().fetch
        columns = self._run(lambda: fetch(frame))
        # To turn "1,0" into "1" in each row costs time, so it waits until a value shows the need.
        aliases = [alias for selection in self._selections for alias in selection.values]
        keys = [*aliases, *(f"{alias}_key" for alias in aliases)]
        values = (value for key in keys for value in set(columns.get(key, ())))
        if not self._drops_zero_decimals and any(map(numbers.has_zero_decimals, values)):
            self._drops_zero_decimals = True
            self._define_views()
            return self.fetch(frame)
        return columns

    def first_rows(
        self, selection: Selection, most: int, where: nw.Expr | None = None
    ) -> dict[str, list[Any]]:
        """Makes no view, since each later selection would have to define that view again."""
        query = self._query(selection, glancing=True)
        try:
            if where is not None:
                rows = nw.from_native(self._connection.sql(query))
                return super().fetch(rows.filter(where).head(most))
            result = self._connection.execute(f"{query} LIMIT {most}")
            names = [column[0] for column in result.description]
            fetched = result.fetchall()
        except (duckdb.Error, UnicodeError) as error:
            raise DataError(f"cannot read {self.name}: {first_line(error)}") from None
        columns = map(list, zip(*fetched, strict=True)) if fetched else ([] for _ in names)
        return dict(zip(names, columns, strict=True))

    def locate(
        self, selection: Selection, where: nw.Expr, alias: str, prepare: Prepare | None = None
    ) -> tuple[str, Any] | None:
        def first() -> list[Any]:
            rows = nw.from_native(self._connection.sql(self._query(selection, shown=alias)))
            prepared: Any = prepare(rows) if prepare else rows
            matching = prepared.filter(where).select("position", "shown").head(1)
            return list(matching.to_native().fetchall())

        if not (matches := self._run(first)):
            return None
        [(row, shown)] = matches
        return self._table.place(row), shown

    def precision(self, column: str) -> type[np.floating[Any]]:
        return self._table.precision(self._positions[column][0])

    def spare_memory(self) -> None:
        """Limits DuckDB's memory, so that it keeps the rest on disk."""
        ((threads,),) = self._connection.execute("SELECT current_setting('threads')").fetchall()
        self._connection.execute(f"SET memory_limit = '{_MB_A_THREAD * max(threads, 2)}MB'")
        self._is_sparing = True

    def notes(self) -> list[str]:
        return list(self._table.notes)

    def provenance(self) -> dict[str, str | int]:
        return {
            "source": self._table.request.name,
            "sha256": self._sha256(),
            **self._table.provenance,
        }

    def _in_batches(self, frame: Frame) -> dict[str, list[Any]]:
        """Fetches so that equal texts are one object: a million buckets hold few different ones."""
        relation: Any = frame.to_native()
        columns: dict[str, list[Any]] = {name: [] for name in relation.columns}
        result = self._connection.execute(relation.sql_query())
        texts: dict[Any, Any] = {}
        while rows := result.fetchmany(_BATCH):
            for column, values in zip(columns.values(), zip(*rows, strict=True), strict=True):
                is_text = isinstance(values[0], str)
                column.extend(map(texts.setdefault, values, values) if is_text else values)
        return columns

    def _run(self, query: Callable[[], _T]) -> _T:
        """Runs the query, and runs it again if it stopped because it needs the decimal mark."""
        try:
            try:
                return query()
            except duckdb.Error as error:
                if numbers.MARK_NEEDED not in str(error) or self._mark != numbers.UNDECIDED:
                    raise
            self._mark = self._find_mark()
            self._define_views()
            return query()
        except (duckdb.Error, UnicodeError) as error:  # DuckDB may quote half a character
            raise self._table.fault() or error from None

    def _define_views(self) -> None:
        for index, selection in enumerate(self._selections):
            self._connection.execute(
                f"CREATE OR REPLACE VIEW selection{index} AS {self._query(selection)}"
            )

    def _refuse_differences(self, selection: Selection) -> None:
        """Columns may repeat a name only if they hold the same in every row."""
        read = {name: self._positions[name] for name in selection.columns.values()}
        scanned = [position for positions in read.values() for position in positions]
        for name, positions in read.items():
            if len(positions) == 1:
                continue
            rows, fields = self._table.scan(scanned)
            values = (fields[scanned.index(position)].value for position in positions)
            first, *others = (f"trim(({value})::TEXT)" for value in values)
            differ = " OR ".join(f"{first} IS DISTINCT FROM {other}" for other in others)
            numbered = f"SELECT row_number() OVER () - 1, {differ} AS differ FROM {rows}"
            query = f"FROM ({numbered}) WHERE differ LIMIT 1"
            if differing := self._connection.execute(query).fetchall():
                [(row, _)] = differing
                raise repeat_error(f"{self.name}, {self._table.place(row)}", name)

    def _scan(self, selection: Selection, glancing: bool = False) -> tuple[str, dict[str, Field]]:
        columns = selection.columns
        scan = self._table.glance if glancing else self._table.scan
        rows, fields = scan([self._positions[name][0] for name in columns.values()])
        return rows, dict(zip(columns, fields, strict=True))

    def _query(self, selection: Selection, shown: str | None = None, glancing: bool = False) -> str:
        """The SQL for a selection. `shown` adds each row's position and that alias's raw value."""
        rows, fields = self._scan(selection, glancing)
        picked = {alias: self._value(fields[alias]) for alias in selection.values}
        picked |= {f"{alias}_number": self._number(fields[alias]) for alias in selection.numbers}
        picked |= {alias: self._raw(fields[alias]) for alias in selection.raw}
        for alias in selection.banded:
            field = fields[alias]
            number = self._number(field)
            if field.text is None:
                picked[f"{alias}_number"] = number
            else:
                picked[f"{alias}_number"] = f"nullif({number}, 'infinity'::DOUBLE)"
                picked[alias] = f"CASE WHEN {number} = 'infinity'::DOUBLE THEN {field.value} END"
        if shown:
            picked |= {"position": "row_number() OVER () - 1", "shown": fields[shown].value}
        # The inner names are the user's, and may be the same as our aliases.
        return f"FROM (SELECT {', '.join(picked.values())} FROM {rows}) AS t({', '.join(picked)})"

    def _value(self, field: Field) -> str:
        mended = self._drops_zero_decimals and self._table.mark != numbers.PLAIN
        return numbers.without_zero_decimals(field.value) if mended else field.value

    def _raw(self, field: Field) -> str:
        if field.day or not field.text:
            return field.day or field.value
        in_utc = f"make_timestamp(epoch_us(TRY_CAST({field.text} AS TIMESTAMPTZ)))::VARCHAR"
        is_zoned = (
            f"strlen({field.text}) > 18 AND regexp_full_match({field.text}, {literal(ZONED)})"
        )
        # A workbook's number has no text.
        cell = f"{field.text}, ({field.value})::VARCHAR"
        return f"coalesce(CASE WHEN {is_zoned} THEN {in_utc} END, {cell})"

    def _number(self, field: Field) -> str:
        forms = [field.number, field.text and numbers.number(field.text, self._mark)]
        return f"coalesce({', '.join(filter(None, forms))})"

    def _find_mark(self) -> str:
        """Takes the decimal mark from the first number that can be read in only one way."""
        selection = self._selections[-1]
        rows, fields = self._scan(selection)
        texts = {
            selection.column(alias): text
            for alias in (*selection.numbers, *selection.banded)
            if (text := fields[alias].text)
        }
        shown = f"coalesce({', '.join(map(numbers.shown_mark, texts.values()))})"
        query = f"SELECT {shown} FROM {rows} WHERE {shown} IS NOT NULL LIMIT 1"
        if marks := self._connection.execute(query).fetchall():
            [(mark,)] = marks
            if mark == ",":
                self._table.notes.append("Numbers were read with a decimal comma.")
            return str(mark)
        for column, text in texts.items():
            numbered = f"SELECT row_number() OVER () - 1, {text} AS cell FROM {rows}"
            query = f"FROM ({numbered}) WHERE {numbers.has_mark('cell')} LIMIT 1"
            if ambiguous := self._connection.execute(query).fetchall():
                [(row, cell)] = ambiguous
                raise DataError(
                    f"{self.name}, {self._table.place(row)}: {quoted([cell.strip()])} in the "
                    f"column {quoted([column])} could have decimals or thousands, and no other "
                    "number shows which",
                    f'give the decimal mark, "." or ",", with {option("decimal")}',
                )
        return "."
