"""The text of a CSV file, held in each of the ways in which a check takes a table."""

import io
import sqlite3
from contextlib import closing

import duckdb
import pandas as pd
import polars as pl
import pytest

FRAMES = {
    "pandas": pd.DataFrame,
    "polars": pl.from_pandas,
    "lazy": lambda table: pl.from_pandas(table).lazy(),
    "arrow": lambda table: pl.from_pandas(table).to_arrow(),
    "duckdb": duckdb.from_df,
}
EVERY_WAY = ["csv", "xlsx", "parquet", "sqlite", *FRAMES]


def frame(text):
    return pd.read_csv(io.StringIO(text))


@pytest.fixture(params=["csv", "pandas"])
def held(request, write, tmp_path):
    def hold(text):
        table, path = frame(text), tmp_path / f"d.{request.param}"
        match request.param:
            case "csv":
                write(path.name, text)
            case "xlsx":
                table.to_excel(path, index=False)
            case "parquet":
                table.to_parquet(path)
            case "sqlite":
                with closing(sqlite3.connect(path)) as connection:
                    table.to_sql("d", connection, index=False)
                return pytest.importorskip("ibis").sqlite.connect(path).table("d")
            case library:
                return FRAMES[library](table)
        return path

    return hold
