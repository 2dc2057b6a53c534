"""An Ibis table whose columns have plain types, and whose text is compared by its bytes.

Ibis knows nothing of collations, and takes PostgreSQL's domains, enums and money for what they are
not. So one SELECT is put around the table. What its owner built inside keeps its meaning.
"""

from typing import Any

import ibis
import ibis.expr.operations as ops

from fairpolicy.inputs.sources.files.sql import identifier

_INNER = "fairpolicy_rows"
_POSTGRESQL_TYPES = {
    "bool": "boolean",
    "int2": "int16",
    "int4": "int32",
    "int8": "int64",
    "float4": "float32",
    "float8": "float64",
    "date": "date",
    "timestamp": "timestamp",
    "timestamptz": "timestamp('UTC')",
}


def with_plain_types(table: Any) -> Any:
    backend = table.get_backend()
    if backend.name == "postgres":
        columns = _postgresql_columns(table, backend)
    elif backend.name == "duckdb":
        columns = {name: _duckdb_column(name, kind) for name, kind in table.schema().items()}
    else:
        return table
    picked = ", ".join(f"{sql} AS {identifier(name)}" for name, (sql, _) in columns.items())
    return _around(table, picked, {name: kind for name, (_, kind) in columns.items()})


def _around(table: Any, picked: str, types: dict[str, Any]) -> Any:
    """Puts a SELECT around the table. `Table.sql` would write a view to learn the `types`."""
    query = f"SELECT {picked} FROM {_INNER}"
    return ops.SQLStringView(table.alias(_INNER).op(), query, ibis.schema(types)).to_expr()


def _duckdb_column(name: str, kind: Any) -> tuple[str, Any]:
    return _as_text(name) if kind.is_string() else (identifier(name), kind)


def _postgresql_columns(table: Any, backend: Any) -> dict[str, tuple[str, Any]]:
    """Each column's SQL and type. The server describes a domain by the type beneath it."""
    # Ibis is told that all is text, or it would convert the types that it knows.
    no_rows = _around(table, "*", dict.fromkeys(table.columns, "string")).limit(0)
    connection = backend.con
    if table.op().find(ops.InMemoryTable):
        no_rows.count().execute()  # this makes Ibis send such tables to the server
    # With row_security off, a query is refused where rows would be hidden, even within a view.
    with connection.transaction(force_rollback=True):
        connection.execute("SET LOCAL row_security = off")
        described = connection.execute(backend.compile(no_rows)).description
    columns = {}
    for (name, kind), description in zip(table.schema().items(), described, strict=True):
        column = identifier(name)
        stored = description.type_display.partition("(")[0]
        if stored in _POSTGRESQL_TYPES:
            columns[name] = column, _POSTGRESQL_TYPES[stored]
        elif kind.is_nested() or kind.is_binary() or (stored == "numeric" and kind.is_decimal()):
            columns[name] = column, kind
        elif stored in ("numeric", "money"):
            columns[name] = f"CAST(CAST({column} AS NUMERIC) AS FLOAT8)", "float64"
        else:
            columns[name] = _as_text(name)
    return columns


def _as_text(name: str) -> tuple[str, Any]:
    return f'CAST({identifier(name)} AS TEXT) COLLATE "C"', "string"
