"""The table at a database's address, over a connection that only reads.

A file's path follows the third slash as it stands, so an absolute one makes four, and the file is
never created. libpq reads a PostgreSQL address, so `?sslmode=require` works, and a password within
it must be percent-encoded. In PostgreSQL, a product that overflows a float is an error.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from fairpolicy.errors import (
    DataError,
    did_you_mean,
    needing_extra,
    option,
    printable,
    quoted,
    without_password,
)

if TYPE_CHECKING:
    from fairpolicy.inputs.sources.source import Source

_IN_A_FILE = re.compile(r"(sqlite|duckdb):///?(.*)", re.DOTALL)
_ON_A_SERVER = ("postgresql://", "postgres://")
# After a stray @, / or ? libpq would take the rest of a password for a host, and print it.
_CLEAR_ADDRESS = re.compile(r"\w+://([^@/?]*@)?((\[[^]@]*\]|[^@/?:,[]*)(:\d*)?,?)*+([/?][^@]*)?")
# These list the schema and the name of each table, and whether the name alone finds it.
_TABLES = {
    "duckdb": "SELECT table_schema, table_name, table_schema = current_schema() "
    "FROM information_schema.tables",
    "postgres": "SELECT nspname, relname, pg_table_is_visible(c.oid) "
    "FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace "
    "WHERE relkind IN ('r', 'v', 'm', 'p', 'f') AND nspname !~ '^(pg_|information_schema$)'",
}


def is_database(data: object) -> bool:
    return isinstance(data, str) and bool(data.startswith(_ON_A_SERVER) or _IN_A_FILE.match(data))


def database_file(address: str) -> Path | None:
    """The path in a SQLite or DuckDB address, or None for any other address."""
    match = _IN_A_FILE.match(address)
    return Path(match[2]) if match else None


@contextmanager
def open_database(address: str, table: str | None) -> Iterator[Source]:
    """Opens one table. All queries of the source see it as it stood at one moment."""
    with needing_extra("sql", "a database", DataError):
        from fairpolicy.inputs.sources.ibis_source import IbisSource, refusing

    name = printable(without_password(address))
    with ExitStack() as stack:
        with refusing(name), needing_extra("sql", "this database", DataError):
            backend = _connect(address, stack)
            ibis_table = _table(backend, name, table)
            if backend.name == "sqlite":  # only now, since Ibis commits when it reads a schema
                backend.raw_sql("BEGIN")
        yield IbisSource(ibis_table, f"the table {quoted([table])} of {name}", name)


def _connect(address: str, stack: ExitStack) -> Any:
    """An Ibis backend on a read-only connection, which `stack` closes."""
    import ibis

    connection: Any
    if (file := database_file(address)) is None:
        import psycopg

        try:  # libpq refuses "?", so an unclear address gets the same error as a malformed one
            psycopg.conninfo.conninfo_to_dict(address if _CLEAR_ADDRESS.fullmatch(address) else "?")
        except (psycopg.Error, UnicodeError):  # its message quotes the address
            raise DataError(
                "the database's address is not of the form postgresql://USER@HOST:PORT/DATABASE",
                "give the password in PGPASSWORD or ~/.pgpass; within an address, write @ / ? & % "
                "and a space as %40 %2F %3F %26 %25 and %20",
            ) from None
        connection = stack.enter_context(closing(psycopg.connect(address)))
        connection.read_only = True
        connection.isolation_level = psycopg.IsolationLevel.REPEATABLE_READ
        # Whatever the server's defaults: all of a float's digits, and quoting as Ibis does it.
        connection.execute("SET extra_float_digits = 3; SET standard_conforming_strings = on")
        connection.execute("SET TimeZone = 'UTC'; SET DateStyle = 'ISO'")
        return ibis.postgres.from_connection(connection)
    if not file.is_file():
        raise DataError(
            printable(f"there is no database file {file}"),
            "three slashes go before the path, as in sqlite:///loans.db or sqlite:////srv/loans.db",
        )
    if address.startswith("sqlite"):
        import sqlite3

        connection = sqlite3.connect(read_only_uri(file.absolute()), uri=True)
        return ibis.sqlite.from_connection(stack.enter_context(closing(connection)))
    import duckdb

    connection = duckdb.connect(file.absolute(), True, {"autoinstall_known_extensions": False})
    stack.enter_context(connection).execute("SET enable_progress_bar = false")
    return ibis.duckdb.from_connection(connection)


def read_only_uri(file: PurePath) -> str:
    """The URI that makes SQLite open a file for reading only.

    SQLite allows no host, so a Windows share's server goes in the path: file:////server/…
    """
    path = quote(os.fsencode(file.as_posix()), safe="/:")
    return f"file://{'' if path.startswith('/') else '/'}{path}?mode=ro"


def _table(backend: Any, database: str, table: str | None) -> Any:
    """Looks the table up among those that the database lists, so no other name reaches a query."""
    places: dict[str, tuple[str | None, str]]
    if backend.name == "sqlite":
        places = {name: (None, name) for name in backend.list_tables()}
    else:  # Ibis lists one schema, without materialized views, and on DuckDB 2 not at all
        places = {
            name if is_default else f"{schema}.{name}": (schema, name)
            for schema, name, is_default in backend.con.execute(_TABLES[backend.name]).fetchall()
        }
    contents = f"it has {quoted(sorted(places), 20)}" if places else "it shows no tables"
    if not table:
        raise DataError(f"no table of {database} was named; {contents}", f"give {option('table')}")
    # A table of the default schema may also be named as SCHEMA.NAME.
    places = {".".join(filter(None, place)): place for place in places.values()} | places
    if table not in places:
        hint = did_you_mean(table, places) or "name a table or a view, as NAME or SCHEMA.NAME"
        raise DataError(f"{database} has no table {quoted([table])}; {contents}", hint)
    schema, name = places[table]
    return backend.table(name, database=schema)
