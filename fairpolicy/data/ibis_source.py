"""An Ibis table as a Source. Ibis quotes each name and value; no SQL is written here.

The table keeps its owner's connection and transaction. In SQLite each cell is read by what it
holds, whatever its column's type: `''` is blank, `'NA'` is no number, and booleans are 0 and 1.
SQLite parses text itself, and may be off in the last bit.
"""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import ibis
import ibis.expr.operations as ops
import narwhals as nw

from fairpolicy.data.source import NUMBER, Frame, FrameSource, Selection
from fairpolicy.errors import FairPolicyError, UnreachableError, first_line

_WHOLE_FROM = 2**53


@contextmanager
def refusing(name: str) -> Iterator[None]:
    try:
        yield
    except FairPolicyError:
        raise
    except Exception as error:  # the drivers share no base class
        first: BaseException = error  # after a query has failed, closing its cursor fails too
        while first.__context__ and type(first.__context__).__module__ == type(error).__module__:
            first = first.__context__
        hint = "check that the database can be reached and read, and run the check again"
        raise UnreachableError(f"cannot read {name}: {first_line(first)}", hint) from None


class IbisSource(FrameSource):
    def __init__(self, table: Any, name: str = "the Ibis table", address: str = "") -> None:
        with refusing(name):
            self._is_sqlite = table.get_backend().name == "sqlite"
            # Ibis would give 2.5 nine decimals, and narwhals refuses more than 38 digits.
            kinds = table.schema().items()
            wide = [n for n, kind in kinds if kind.is_decimal() and (kind.precision or 99) > 38]
            super().__init__(table.cast(dict.fromkeys(wide, "float64")) if wide else table)
        self._table, self.name, self._address = table, name, address

    def select(self, selection: Selection) -> Frame:
        """SQLite's declared types promise nothing, so there each cell is asked for its own."""
        if not self._is_sqlite:
            return super().select(selection)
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

    def _number(self, name: str) -> nw.Expr:
        if self._schema[name] == nw.Boolean:  # PostgreSQL makes no float of it directly
            return self._column(name).cast(nw.Int32).cast(nw.Float64)
        return super()._number(name)

    def _mended(self, node: Any, changed: dict[str, Any] | None) -> Any:
        """Each operation that a database lacks or gets wrong, in terms of others."""
        node = node.copy(**changed) if changed else node
        match node:
            case ops.Literal(value=float(value)) if self._is_sqlite:
                return _exactly(value).op()
            case ops.Round(arg=of) if of.dtype.is_floating() and node.dtype.is_integer():
                is_small = of.to_expr().abs() < _WHOLE_FROM  # infinity is no integer
                return is_small.ifelse(node.to_expr().cast("float64"), of.to_expr()).op()
            case ops.IsInf(arg=of) if self._is_sqlite:
                return (of.to_expr().abs() == _exactly(math.inf)).op()
            case ops.IsNan(arg=of) if self._is_sqlite:  # it stores NaN as null
                return ops.NotEquals(of, of)
        return node


def _exactly(value: float) -> Any:
    """From whole numbers. SQLite has no word for infinity, and may read a decimal as the float next
    to it, so that a score would miss the threshold that it equals.
    """
    if math.isnan(value):
        return ibis.null("float64")
    fraction, power = math.frexp(value) if math.isfinite(value) else (math.copysign(1, value), 1024)
    result = ops.Cast(ibis.literal(int(fraction * _WHOLE_FROM)), "float64").to_expr()
    power -= 53
    while power:
        step = max(-60, min(power, 60))
        result, power = result * 2**step if step > 0 else result / 2**-step, power - step
    return result


class _Cell(NamedTuple):
    is_number: Any
    number: Any
    text: Any


def _sqlite_cell(column: Any) -> _Cell:
    """A REAL column may hold '' or 'NA', which a plain cast would turn into 0."""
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
    return _Cell(is_number, parsed, is_whole.ifelse(number.cast("int64").cast("string"), text))
