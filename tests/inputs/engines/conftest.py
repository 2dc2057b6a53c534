import contextlib
import os
import shutil
import socket
import sqlite3
import subprocess
import sys
import tempfile
import uuid
from decimal import Decimal
from pathlib import Path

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
    "ibis",
    "ibis-sqlite",
    "ibis-postgresql",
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
            .config("spark.sql.session.timeZone", "America/New_York")
            .config("spark.sql.shuffle.partitions", "2")
            .config("spark.sql.warehouse.dir", str(tmp_path_factory.mktemp("warehouse")))
            .getOrCreate()
        )
        yield session
        session.stop()


@pytest.fixture(scope="session")
def ibis():
    return pytest.importorskip("ibis", reason="Ibis is not installed: add the sql extra")


class Database:
    """Is written to by its own driver, so that no test rests on how Ibis stores a value."""

    def __init__(self, address, connect, backend):
        self.address, self.connect, self._backend = address, connect, backend
        self.kind, self.opened = address.partition(":")[0], contextlib.ExitStack()

    def run(self, *statements):
        with contextlib.closing(self.connect()) as connection:
            for statement in statements:
                connection.execute(statement)

    def ibis(self):
        connection = self.opened.enter_context(contextlib.closing(self.connect()))
        return self._backend.from_connection(connection)

    def store(self, columns, name=None):
        table, name = pa.table(columns), name or f"t{uuid.uuid4().hex}"
        types = [str(kind) for kind in duckdb.from_arrow(table).types]
        types = [kind.replace("DOUBLE", "FLOAT8").replace("TINY", "SMALL") for kind in types]
        types = ["FLOAT4" if kind == "FLOAT" else kind for kind in types]
        fields = [
            f"{sql_name(n)} {kind}" for n, kind in zip(table.column_names, types, strict=True)
        ]
        rows = list(zip(*table.to_pydict().values(), strict=True))
        if self.kind == "sqlite":
            rows = [[str(v) if isinstance(v, Decimal) else v for v in row] for row in rows]
        marks = ", ".join(["%s" if self.kind == "postgresql" else "?"] * len(fields))
        with contextlib.closing(self.connect()) as connection:
            cursor = connection.cursor()
            cursor.execute("BEGIN")
            cursor.execute(f"CREATE TABLE {sql_name(name)} ({', '.join(fields)})")
            into = sql_name(name).replace("%", "%%" if self.kind == "postgresql" else "%")
            if rows:
                cursor.executemany(f"INSERT INTO {into} VALUES ({marks})", rows)
            cursor.execute("COMMIT")
        return name


def sql_name(name):
    return '"' + name.replace('"', '""') + '"'


@pytest.fixture
def sqlite(ibis, tmp_path):
    path = tmp_path / "loans #1?.db"
    connect = lambda: sqlite3.connect(path, isolation_level=None)  # noqa: E731
    database = Database(f"sqlite:///{path}", connect, ibis.sqlite)
    with database.opened:
        yield database


@pytest.fixture
def duck(ibis, tmp_path):
    path = tmp_path / "loans.duckdb"
    database = Database(f"duckdb:///{path}", lambda: duckdb.connect(path), ibis.duckdb)
    with database.opened:
        yield database


@pytest.fixture(scope="session")
def postgresql_server(ibis):
    """Its address, with the password `s3cret/@word`."""
    programs = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")]
    if not programs[0]:
        pytest.skip("PostgreSQL's initdb was not found: install Debian's package postgresql")
    user = "postgres" if os.getuid() == 0 else None  # the server refuses to run as root
    with tempfile.TemporaryDirectory() as folder, socket.socket() as free:

        def run(program, *arguments):
            line = [Path(programs[0]).with_name(program), "-D", "data", *arguments]
            subprocess.run(line, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        if user:
            shutil.chown(folder, user)
        Path(folder, "password").write_text("s3cret/@word")
        run(
            "initdb",
            *"-N -U auditor -A scram-sha-256 --pwfile password -E UTF8 --no-locale".split(),
        )
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
        free.close()
        run("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' -F")
        yield f"postgresql://auditor:s3cret%2F%40word@127.0.0.1:{port}/postgres"
        run("pg_ctl", "stop", "-m", "immediate")


@pytest.fixture
def postgresql(ibis, postgresql_server):
    import psycopg

    connect = lambda: psycopg.connect(postgresql_server, autocommit=True)  # noqa: E731
    database = Database(postgresql_server, connect, ibis.postgres)
    database.run("DROP SCHEMA public CASCADE", "CREATE SCHEMA public")
    with database.opened:
        yield database


@pytest.fixture(params=["sqlite", "duck", "postgresql"])
def database(request):
    return request.getfixturevalue(request.param)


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
            case "ibis":
                return request.getfixturevalue("ibis").memtable(table)
            case "ibis-sqlite" | "ibis-postgresql":
                lacking = {pa.bool_(), pa.float32(), pa.list_(pa.string())} & {*table.schema.types}
                if engine == "ibis-sqlite" and lacking:
                    pytest.skip(f"SQLite has no type {lacking.pop()}")
                database = request.getfixturevalue(engine.removeprefix("ibis-"))
                return database.ibis().table(database.store(table))
            case "spark":
                return request.getfixturevalue("spark").read.parquet(str(path))
        return path

    return build
