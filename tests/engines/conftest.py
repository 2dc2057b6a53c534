import os
import shutil
import sys

import duckdb
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ENGINES = [
    "pandas",
    "pandas-nullable",
    "pandas-arrow",
    "polars",
    "polars-lazy",
    "arrow",
    "duckdb",
    "dask",
    "spark",
    "parquet",
]


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    sql = pytest.importorskip("pyspark.sql", reason="pyspark is not installed: add the spark extra")
    if not (shutil.which("java") or os.environ.get("JAVA_HOME")):
        pytest.skip("Spark needs Java 17 or later, and none was found")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        session = (
            sql.SparkSession.builder.master("local[2]")
            .config("spark.driver.host", "127.0.0.1")
            .config("spark.driver.bindAddress", "127.0.0.1")
            .config("spark.driver.extraJavaOptions", "-XX:TieredStopAtLevel=1")
            .config("spark.ui.enabled", "false")
            .config("spark.ui.showConsoleProgress", "false")
            .config("spark.sql.shuffle.partitions", "2")
            .config("spark.sql.warehouse.dir", str(tmp_path_factory.mktemp("warehouse")))
            .getOrCreate()
        )
        yield session
        session.stop()


@pytest.fixture(params=ENGINES)
def engine(request):
    return request.param


@pytest.fixture
def frame(engine, request, tmp_path_factory):
    """Turns columns into the engine's own table. They pass through Arrow, which keeps NaN."""

    def build(columns):
        table = pa.table(columns)
        if engine in {"parquet", "spark", "pandas-nullable"}:
            path = tmp_path_factory.mktemp("table") / "table.parquet"
            pq.write_table(table, path)
        match engine:
            case "pandas":
                return table.to_pandas()
            case "pandas-nullable":
                return pd.read_parquet(path, dtype_backend="numpy_nullable")
            case "pandas-arrow":
                return table.to_pandas(types_mapper=pd.ArrowDtype)
            case "polars":
                return pl.from_arrow(table)
            case "polars-lazy":
                return pl.from_arrow(table).lazy()
            case "arrow":
                return pa.concat_tables([table[:2], table[2:]])
            case "duckdb":
                return duckdb.connect().from_arrow(table)
            case "dask":
                import dask.dataframe as dd

                return dd.from_pandas(table.to_pandas(), npartitions=3)
            case "spark":
                return request.getfixturevalue("spark").read.parquet(str(path))
        return path

    return build
