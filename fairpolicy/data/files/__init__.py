"""Files, read by DuckDB."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import duckdb
import narwhals as nw

from fairpolicy.data.settings import Settings
from fairpolicy.data.source import FrameSource, Selection, Source
from fairpolicy.errors import DataError


class _CsvSource(FrameSource):
    def locate(self, selection: Selection, where: nw.Expr, alias: str) -> tuple[str, Any] | None:
        return None


@contextmanager
def open_file(path: str, wanted: Sequence[str], settings: Settings) -> Iterator[Source]:
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        try:
            source = _CsvSource(
                connection.read_csv(path, all_varchar=True, header=True, comment="")
            )
        except duckdb.Error as error:
            raise DataError(f"cannot read {path}: {error}") from None
        source.name = path
        yield source
