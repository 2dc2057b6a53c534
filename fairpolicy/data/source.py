"""A table behind one interface, whichever library or file holds it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import narwhals as nw

from fairpolicy.errors import DataError, FairPolicyError

Frame = nw.DataFrame[Any] | nw.LazyFrame[Any]


@dataclass(frozen=True)
class Selection:
    """The columns to read, each under a short alias of ours.

    A source gives each of `values` as it stands, as the column ALIAS, and each of `numbers` as a
    float column ALIAS_number that is null or NaN where blank and infinite where it is no number.
    Each of `banded` comes as ALIAS_number, as ALIAS, or as both, with ALIAS null where there is
    a number and ALIAS_number null where there is other text.
    """

    values: Mapping[str, str]
    numbers: Mapping[str, str]
    banded: Mapping[str, str]

    def column(self, alias: str) -> str:
        return {**self.values, **self.numbers, **self.banded}[alias]


class Source(ABC):
    name: str
    columns: Sequence[str]

    @abstractmethod
    def select(self, selection: Selection) -> Frame: ...

    @abstractmethod
    def locate(self, selection: Selection, where: nw.Expr, alias: str) -> tuple[str, Any] | None:
        """The place, such as "line 7", and the raw value of the first row that meets `where`.

        None for a table whose rows have no order.
        """

    def fetch(self, frame: Frame) -> dict[str, list[Any]]:
        """Runs a query that was built on `select`."""
        if frame.implementation.is_duckdb() or frame.implementation.is_spark_like():
            native: Any = frame.to_native()  # narwhals would need PyArrow to collect these
            rows = native.fetchall() if frame.implementation.is_duckdb() else native.collect()
            return {name: [row[at] for row in rows] for at, name in enumerate(native.columns)}
        eager = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
        return eager.to_dict(as_series=False)

    def notes(self) -> list[str]:
        """What was skipped or assumed in reading. Asked for after the last query."""
        return []

    def provenance(self) -> dict[str, Any]:
        """JSON-safe facts that identify the data."""
        return {"source": self.name}


class FrameSource(Source):
    """A pandas, Polars, Arrow, DuckDB, Dask or Spark frame."""

    def __init__(self, native: Any) -> None:
        self.name = type(native).__name__
        with self._reading():
            frame = nw.from_native(native, pass_through=True)
            if not isinstance(frame, nw.DataFrame | nw.LazyFrame):
                raise DataError(
                    f"cannot check a {self.name}",
                    "pass a MetricFrame, a file's path, or a pandas, Polars, Arrow, DuckDB, Dask "
                    "or Spark frame",
                )
            self.name = f"{frame.implementation.value} frame"
            names = frame.collect_schema().names()
            renamed = {name: str(name) for name in names if not isinstance(name, str)}
            self._frame: Frame = frame.rename(renamed) if renamed else frame
        self.columns = [str(name) for name in names]

    def select(self, selection: Selection) -> Frame:
        schema = self._frame.collect_schema()
        values, numbers = dict(selection.values), dict(selection.numbers)
        for alias, column in selection.banded.items():
            (numbers if schema[column].is_numeric() else values)[alias] = column
        frame = self._frame
        picked = [nw.col(column).alias(alias) for alias, column in values.items()]
        for alias, column in numbers.items():
            # Float32 stays, so that a score of 0.7 still meets a threshold of 0.7.
            kind = nw.Float32 if schema[column] == nw.Float32 else nw.Float64
            picked.append(nw.col(column).cast(kind).alias(f"{alias}_number"))
        with self._reading([c for c in numbers.values() if not schema[c].is_numeric()]):
            return frame.select(picked)

    def locate(self, selection: Selection, where: nw.Expr, alias: str) -> tuple[str, Any] | None:
        frame = self.select(selection)
        if isinstance(frame, nw.LazyFrame):
            return None
        column = alias if alias in frame.columns else f"{alias}_number"
        found = frame.with_row_index("position").filter(where).head(1)
        return (f"position {found['position'][0]}", found[column][0]) if len(found) else None

    def fetch(self, frame: Frame) -> dict[str, list[Any]]:
        with self._reading():
            return super().fetch(frame)

    @contextmanager
    def _reading(self, as_numbers: Sequence[str] = ()) -> Iterator[None]:
        try:
            yield
        except FairPolicyError:
            raise
        except Exception as error:  # the libraries share no base class
            reason = str(error).strip().split("\n")[0][:300]
            hint = "each column needs a name of its own and plain values: numbers or text"
            if as_numbers:
                hint = f"these columns must hold numbers: {', '.join(as_numbers)}"
            raise DataError(f"cannot read the {self.name}: {reason}", hint) from error
