"""What each file format provides."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import numpy as np

from fairpolicy.errors import DataError, option
from fairpolicy.inputs.settings import Settings
from fairpolicy.inputs.sources.files.numbers import UNDECIDED


@dataclass(frozen=True)
class Request:
    """One reading of one file. `scratch` is a private folder that is removed afterwards."""

    name: str
    wanted: Sequence[str]
    settings: Settings
    connection: duckdb.DuckDBPyConnection
    scratch: Path

    def refuse_settings(self, kind: str, *names: str) -> None:
        """Raises if one of these settings was given, since they mean nothing for this `kind`."""
        for name in names:
            if getattr(self.settings, name) is not None:
                raise DataError(
                    f"{option(name)} would have no effect: {self.name} is {kind}", "leave it out"
                )


@dataclass(frozen=True)
class Field:
    """The SQL expressions for one column.

    `value` gives it as it stands. `number`, `text` and `day` give the cells that are stored in that
    form, and are None if the column has no such cells.
    """

    value: str
    number: str | None
    text: str | None
    day: str | None = None


class FileTable(ABC):
    """The table in a file of one format.

    `names` has an entry for each column, which is empty for one without a name. `mark` is the
    decimal mark of the numbers that are written as text.
    """

    names: Sequence[str]
    mark = UNDECIDED

    def __init__(self, request: Request, notes: Sequence[str] = ()) -> None:
        self.request = request
        self.name = request.name
        self.notes = list(notes)
        self.provenance: dict[str, str | int] = {}

    @abstractmethod
    def scan(self, positions: Sequence[int]) -> tuple[str, list[Field]]:
        """What follows FROM in a query for these columns, and the field of each."""

    def glance(self, positions: Sequence[int]) -> tuple[str, list[Field]]:
        """As `scan`, but it refuses no cell. It is for columns that are not measured."""
        return self.scan(positions)

    @abstractmethod
    def place(self, row: int) -> str:
        """Where a user finds the row that a scan gives at this index."""

    def precision(self, position: int) -> type[np.floating[Any]]:
        return np.float64

    def fault(self) -> DataError | None:
        """Finds the cause and its true place, after DuckDB has refused a scan."""
        return None
