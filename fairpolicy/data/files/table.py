"""What each file format provides."""

from __future__ import annotations

import csv
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import duckdb

from fairpolicy.data.files.header import Row, is_empty
from fairpolicy.data.files.numbers import UNDECIDED
from fairpolicy.data.files.progress import progress
from fairpolicy.data.files.sql import read_text
from fairpolicy.data.settings import Settings, option
from fairpolicy.data.values import TOTALS, as_text
from fairpolicy.errors import DataError, counted


@dataclass(frozen=True)
class Request:
    """One reading of one file. `scratch` is a private folder that is removed afterwards."""

    name: str
    wanted: Sequence[str]
    settings: Settings
    connection: duckdb.DuckDBPyConnection
    scratch: Path

    def refuse_settings(self, kind: str, *names: str) -> None:
        for name in names:
            if getattr(self.settings, name) is not None:
                raise DataError(
                    f"{option(name)} would have no effect: {self.name} is {kind}", "leave it out"
                )

    def empty(self) -> DataError:
        return DataError(
            f"{self.name}, line 1: there is no header, as the file is empty",
            "a table needs a row of column names, and rows below it",
        )


@dataclass(frozen=True)
class Field:
    """A column in SQL: as it stands, and where it is stored as a number or as text."""

    value: str
    number: str | None
    text: str | None


@dataclass(frozen=True)
class Scan:
    """`rows` follows FROM. `fields` are in the order in which they were asked for."""

    rows: str
    fields: list[Field]


class Table(ABC):
    """`names` has an entry for each column, which is empty for one without a name."""

    names: Sequence[str]
    mark = UNDECIDED

    def __init__(self, request: Request) -> None:
        self.request, self.name = request, request.name

    @abstractmethod
    def scan(self, positions: Sequence[int]) -> Scan: ...

    @abstractmethod
    def place(self, row: int) -> str:
        """Where a user finds the row that a scan gives at this index."""

    @abstractmethod
    def notes(self) -> list[str]: ...

    def fall_back(self) -> bool:
        """After a scan has failed: whether the next one will go another way."""
        return False

    def provenance(self) -> dict[str, Any]:
        return {}


class RowTable(Table):
    """A format that Python can read row by row, knowing each row's place.

    That reading decides what is tolerated, and DuckDB queries a clean copy of its rows. Only a
    large file is given to DuckDB as it is (`direct`), until DuckDB meets anything irregular.
    """

    unit = "line"
    direct = False
    skips_empty_rows = True
    stores_numbers = False

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._copies: dict[tuple[int, ...], Path] = {}
        self._empty = self._first_empty = self._reached = 0

    @abstractmethod
    def rows(self) -> Iterator[Row]:
        """The rows below the header. All but the empty ones have a cell for each of `names`."""

    def scan(self, positions: Sequence[int]) -> Scan:
        key, count = tuple(positions), len(positions)
        if key not in self._copies:
            self._copies[key] = self._copy(positions)
        fields = [Field(f"text{at}", None, f"text{at}") for at in range(count)]
        if self.stores_numbers:
            fields = [
                Field(
                    f"text{at}",
                    f"TRY_CAST(text{count + at} AS DOUBLE)",
                    f"CASE WHEN text{count + at} = '' THEN text{at} END",
                )
                for at in range(count)
            ]
        return Scan(read_text(self._copies[key], count * (1 + self.stores_numbers), ","), fields)

    def place(self, row: int) -> str:
        with self._progress():
            return f"{self.unit} {next(islice(self._filled_rows(), row, None))[0]}"

    def notes(self) -> list[str]:
        skipped = f"{counted(self._empty, 'empty row')}, first at {self.unit} {self._first_empty}"
        return [f"Skipped {skipped}."] if self._empty else []

    def fall_back(self) -> bool:
        was_direct, self.direct = self.direct, False
        return was_direct

    def _filled_rows(self) -> Iterator[Row]:
        empty, first_empty, skips = 0, 0, self.skips_empty_rows
        for line, cells in self.rows():
            self._reached = line
            if skips and is_empty(cells):
                empty, first_empty = empty + 1, first_empty or line
            else:
                yield line, cells
        self._empty, self._first_empty = empty, first_empty

    def _copy(self, positions: Sequence[int]) -> Path:
        path = self.request.scratch / f"copy{len(self._copies)}.csv"
        rows = self._picked(positions)
        with (
            path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream,
            self._progress(),
        ):
            writer = csv.writer(stream, quoting=csv.QUOTE_ALL, lineterminator="\n")
            writer.writerow(["column"] * len(positions) * (1 + self.stores_numbers))
            writer.writerows(map(_texts_and_numbers, rows) if self.stores_numbers else rows)
        return path

    def _picked(self, positions: Sequence[int]) -> Iterator[list[Any]]:
        last = None
        for last in self._filled_rows():
            yield [last[1][at] for at in positions]
        if last and _is_total(last[1], positions):
            raise DataError(
                f"{self.name}, {self.unit} {last[0]}: the last row looks like a total",
                "remove it, or its people would count twice",
            )

    def _progress(self) -> AbstractContextManager[None]:
        return progress(self.name, lambda: f"{self.unit} {self._reached:,}")


def _is_total(cells: Sequence[Any], positions: Sequence[int]) -> bool:
    """It says so where a value is read, or says so elsewhere and lacks a value."""
    words = [as_text(cell).lower().rstrip(":") for cell in cells]
    read = {words[at] for at in positions}
    return not TOTALS.isdisjoint(words if "" in read else read)


def _texts_and_numbers(cells: list[Any]) -> list[Any]:
    texts = [cell if isinstance(cell, str) else as_text(cell) for cell in cells]
    return texts + [float(cell) if isinstance(cell, int | float) else "" for cell in cells]
