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
        for name in names:
            if getattr(self.settings, name) is not None:
                raise DataError(
                    f"{option(name)} would have no effect: {self.name} is {kind}", "leave it out"
                )


@dataclass(frozen=True)
class Field:
    """A column in SQL: as it stands, and where it is stored as a number, as text or as a day."""

    value: str
    number: str | None
    text: str | None
    day: str | None = None


class Table(ABC):
    """`names` has an entry for each column, which is empty for one without a name."""

    names: Sequence[str]
    mark = UNDECIDED

    def __init__(self, request: Request, notes: Sequence[str] = ()) -> None:
        self.request, self.name, self.notes = request, request.name, list(notes)
        self.provenance: dict[str, str | int] = {}

    @abstractmethod
    def scan(self, positions: Sequence[int]) -> tuple[str, list[Field]]:
        """What follows FROM in a query for these columns, and the field of each."""

    def glance(self, positions: Sequence[int]) -> tuple[str, list[Field]]:
        """A scan of columns that are not measured, so that none of their cells is refused."""
        return self.scan(positions)

    @abstractmethod
    def place(self, row: int) -> str:
        """Where a user finds the row that a scan gives at this index."""

    def precision(self, position: int) -> type[np.floating[Any]]:
        return np.float64

    def fault(self) -> DataError | None:
        """After DuckDB has refused a scan: the cause, at its true place."""
        return None
