"""An Ibis table as a Source. Ibis quotes each name and value; no SQL is written here.

The table keeps its owner's connection and transaction. In SQLite each cell is read by what it
holds, whatever its column's type: `''` is blank, `'NA'` is no number, and booleans are 0 and 1.
SQLite parses text itself, and may be off in the last bit.
"""

import math
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import ibis
import ibis.expr.operations as ops
import narwhals as nw

from fairpolicy.errors import DataError, FairPolicyError, UnreachableError, first_line
from fairpolicy.inputs.sources.plain_types import with_plain_types
from fairpolicy.inputs.sources.source import (
    NUMBER,
    Frame,
    FrameSource,
    Selection,
    Source,
    positions_by_name,
)
from fairpolicy.language.names import match_key

_WHOLE_FROM = 2**53  # every float of this size or more is a whole number
_LEAST_FLOAT = math.ulp(0.0)


@contextmanager
def refusing(name: str) -> Iterator[None]:
    """Turns any error of a database's driver into one of ours, with a hint."""
    try:
        yield
    except FairPolicyError:
        raise
    except Exception as error:  # the drivers share no base class
        cause: BaseException = error  # after a query has failed, closing its cursor fails too
        while cause.__context__ and type(cause.__context__).__module__ == type(error).__module__:
            cause = cause.__context__
        problem = f"cannot read {name}: {first_line(cause)}"
        if _is_connection_error(cause):
            hint = "check that the database can be reached, and run the check again"
            raise UnreachableError(problem, hint) from None
        hint = "check that this user can read the table, and that it holds plain numbers or text"
        if "row-level security" in problem:
            hint = "connect as a role that sees every row: the table's owner, or one with BYPASSRLS"
        raise DataError(problem, hint) from None


def _is_connection_error(error: BaseException) -> bool:
    """Whether a server could not be reached, which says nothing about its data.

    The drivers of servers share these class names, and SQL's codes for a lost or ended session.
    """
    kinds = {kind.__name__ for kind in type(error).__mro__}
    is_file = type(error).__module__.lstrip("_").startswith(("sqlite3", "duckdb"))
    state = getattr(error, "sqlstate", None) or "08"
    is_named = not kinds.isdisjoint({"OperationalError", "InterfaceError", "ConnectionError"})
    return is_named and not is_file and state.startswith(("08", "57P"))


class IbisSource(FrameSource):
    def __init__(self, table: Any, name: str = "the Ibis table", address: str = "") -> None:
        with refusing(name):
            self._is_sqlite = table.get_backend().name == "sqlite"
            self._is_postgresql = table.get_backend().name == "postgres"
        self.name = name
        self._table = table
        self._address = address
        self.columns = list(positions_by_name(table.columns))
        self._read = set[str]()

    def select(self, selection: Selection) -> Frame:
        """SQLite's declared types promise nothing, so there each cell is asked for its type."""
        self._add_columns(selection.columns.values())
        if not self._is_sqlite:
            return super().select(selection)
        for name in selection.columns.values():
            self._refuse_differences(name)
        with self.reading():
            cells = {
                alias: _sqlite_cell(self._table[selection.column(alias)])
                for alias in selection.columns
            }
            picked = {alias: cells[alias].text for alias in (*selection.values, *selection.raw)}
            picked |= {f"{alias}_number": cells[alias].number for alias in selection.numbers}
            for alias in selection.banded:
                is_number, number, text = cells[alias]
                picked[alias] = is_number.ifelse(None, text)
                picked[f"{alias}_number"] = is_number.ifelse(number, None)
            frame: Frame = nw.from_native(self._table.select(**picked))
            return frame

    def first_rows(
        self, selection: Selection, most: int, where: nw.Expr | None = None
    ) -> dict[str, list[Any]]:
        """Reads through a second source, so that a column that is refused spoils no later query."""
        glance = IbisSource(self._table, self.name, self._address)
        return Source.first_rows(glance, selection, most, where)

    def fetch(self, frame: Frame) -> dict[str, list[Any]]:
        query: Any = frame.to_native()
        with self.reading():
            return super().fetch(nw.from_native(query.op().replace(self._mended).to_expr()))

    @contextmanager
    def reading(self) -> Iterator[None]:
        with refusing(self.name):
            yield

    def provenance(self) -> dict[str, str | int]:
        return {"source": self._address or "ibis frame"}

    def _add_columns(self, names: Iterable[str]) -> None:
        """Takes only the columns that are read, since the user may have no right to the others."""
        read = self._read | set(map(match_key, names))
        if read == self._read:
            return
        with self.reading():
            columns = [name for name in self._table.columns if match_key(name) in read]
            table = with_plain_types(self._table.select(columns))
            # Ibis would give 2.5 nine decimals, and narwhals refuses more than 38 digits.
            too_wide = [
                name
                for name, kind in table.schema().items()
                if kind.is_decimal() and (kind.precision or 99) > 38
            ]
            if too_wide:
                table = table.cast(dict.fromkeys(too_wide, "float64"))
            self._hold(nw.from_native(table))
        self._read = read

    def _number(self, name: str) -> nw.Expr:
        if self._schema[name] == nw.Boolean:  # PostgreSQL makes no float of it directly
            return self._column(name).cast(nw.Int32).cast(nw.Float64)
        return super()._number(name)

    def _mended(self, node: Any, changed: dict[str, Any] | None) -> Any:
        """Rewrites each operation that the database lacks or gets wrong in terms of others."""
        node = node.copy(**changed) if changed else node
        match node:
            case ops.Literal(value=float(value)) if self._is_sqlite:
                return _exactly(value).op()
            case ops.Round(arg=arg) if arg.dtype.is_floating() and node.dtype.is_integer():
                is_small = arg.to_expr().abs() < _WHOLE_FROM  # infinity is no integer
                return is_small.ifelse(node.to_expr().cast("float64"), arg.to_expr()).op()
            case ops.Multiply(left=left, right=right) if self._underflows(node):
                return ops.Multiply(_unless_vanishing(left.to_expr(), right.to_expr()), right)
            case ops.Power(left=base, right=ops.Literal(value=2)) if self._underflows(node):
                return ops.Multiply(_unless_vanishing(base.to_expr(), base.to_expr()), base)
            case ops.IsInf(arg=arg) if self._is_sqlite:
                return (arg.to_expr().abs() == _exactly(math.inf)).op()
            case ops.IsNan(arg=arg) if self._is_sqlite:  # it stores NaN as null
                return ops.NotEquals(arg, arg)
        return node

    def _underflows(self, node: Any) -> bool:
        """PostgreSQL raises an error where a product of floats is too small to hold."""
        return self._is_postgresql and bool(node.left.dtype.is_floating())


def _unless_vanishing(factor: Any, other: Any) -> Any:
    """The factor, or 0 where its product with the other is less than the least float."""
    least = ops.Cast(ibis.literal(_LEAST_FLOAT), "float64").to_expr()
    bound = least / ibis.least(ibis.greatest(other.abs(), least), 1)
    return (factor.abs() < bound).ifelse(0.0, factor)


def _exactly(value: float) -> Any:
    """Builds a float in SQL from whole numbers and powers of two.

    SQLite has no word for infinity, and may read a decimal as the float next to it, so that a score
    would miss the threshold that it equals.
    """
    if math.isnan(value):
        return ibis.null("float64")
    fraction, power = math.frexp(value) if math.isfinite(value) else (math.copysign(1, value), 1024)
    result = ops.Cast(ibis.literal(int(fraction * _WHOLE_FROM)), "float64").to_expr()
    power -= 53
    while power:
        step = max(-60, min(power, 60))
        result = result * 2**step if step > 0 else result / 2**-step
        power -= step
    return result


class _SqliteCell(NamedTuple):
    is_number: Any
    number: Any
    text: Any


def _sqlite_cell(column: Any) -> _SqliteCell:
    """Reads each cell by what it holds. A plain cast would turn '' or 'NA' into 0."""
    is_number = column.typeof().isin(["integer", "real"])
    # Not `cast`, which Ibis leaves out if the declared type is the one asked for.
    number, text = (ops.Cast(column, kind).to_expr() for kind in ("float64", "string"))
    word = text.strip().lower()
    parsed = ibis.cases(
        (is_number, number),
        (text.isnull() | word.isin(["", "nan"]), None),
        (word.re_search(NUMBER), word.cast("float64")),
        else_=math.inf,
    )
    is_whole = is_number & (column.typeof() == "real") & (number == number.cast("int64"))
    return _SqliteCell(
        is_number, parsed, is_whole.ifelse(number.cast("int64").cast("string"), text)
    )
