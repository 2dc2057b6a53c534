"""Dates and their periods.

Grouping by each day or instant would bring back too many buckets. So the engine first replaces each
date by one that stands for it: the first of its period, or a day on the same side of a limit.

Native dates, a workbook's dates, ISO text and the periods' own labels are read. Any other text,
such as `03/04/2026`, needs `--date-format`.
"""

import datetime
import re
from contextlib import suppress
from typing import Any

import narwhals as nw

from fairpolicy.data.buckets import flag
from fairpolicy.data.settings import option
from fairpolicy.data.values import BadValues, as_text
from fairpolicy.language.periods import period_label

_DAY = (
    r"[1-9][0-9]{3}-(?:(?:0[1-9]|1[0-2])-(?:0[1-9]|1[0-9]|2[0-8])|(?:0[13-9]|1[0-2])-(?:29|30)"
    r"|(?:0[13578]|1[02])-31)"
)
_TIME = r"[T ](?:[01][0-9]|2[0-3]):[0-5][0-9](?::[0-5][0-9](?:[.][0-9]+)?)?"
# Text that is sure to be a valid day, and in UTC. Python reads all other text.
_PLAIN = rf"^{_DAY}(?:{_TIME}(?:Z|[+]00(?::?00)?)?)?$"
ZONED = rf"{_DAY}{_TIME}[+-][0-9]{{2}}(?::?[0-9]{{2}})?"
_TWO_WAYS = re.compile(r"(\d\d?)[/.-](\d\d?)[/.-](\d{4})\b")
_NO_DAY = re.compile(r"\d+|\d{4}-?W\d\d")  # Python would take a week for its Monday
_LABELS = {
    "year": r"\d{4}",
    "quarter": r"\d{4}-Q[1-4]",
    "month": r"\d{4}-(0[1-9]|1[0-2])",
    "week": r"\d{4}-W(0[1-9]|[1-4]\d|5[0-3])",
}
_MONTHS = {"year": 12, "quarter": 3, "month": 1}


class Dates:
    """A column of dates. Its keys are text, or for native dates numbers such as 20260131."""

    def __init__(self, alias: str, kind: nw.dtypes.DType, form: str | None) -> None:
        self._column, self._form = nw.col(alias), form
        self._is_native = isinstance(kind, nw.Date | nw.Datetime)
        self._is_naive = self._is_native and not getattr(kind, "time_zone", None)
        self._is_text = isinstance(kind, nw.String) and not form

    def by_period(self, unit: str, engine: nw.Implementation) -> nw.Expr:
        if self._is_naive and unit == "quarter" and engine.is_duckdb():  # much the faster there
            return self._column.dt.truncate("1q")
        if self._is_native and unit in _MONTHS:
            step, day = _MONTHS[unit], self._column.dt
            later = (step * flag(day.month() > month) for month in range(step, 12, step))
            opening = day.month().cast(nw.Float64) if step == 1 else sum(later, nw.lit(1))
            return day.year().cast(nw.Float64) * 10000 + opening * 100 + 1
        whole = self._column.str.slice(0, 10)
        first = nw.concat_str([self._column.str.slice(0, 8), nw.lit("01")])
        return (
            self._number if self._is_native else self._if_plain(first if unit in _MONTHS else whole)
        )

    def by_side(self, limit: datetime.date) -> nw.Expr:
        own: nw.Expr = self._number if self._is_native else self._column.str.slice(0, 10)
        low, at, high = (
            nw.lit(float(day.isoformat().replace("-", "")) if self._is_native else day.isoformat())
            for day in (datetime.date.min, limit, datetime.date.max)
        )
        side = nw.when(own < at).then(low).otherwise(nw.when(own > at).then(high).otherwise(own))
        return side if self._is_native else self._if_plain(side)

    def value(self, key: Any) -> Any:
        """A date, or the cell as it stands."""
        if isinstance(key, datetime.date) and self._is_native:
            # DuckDB's infinite dates, which are no day, come as Python's first and last.
            return key if key.day == 1 and key.year > datetime.MINYEAR else None
        if not (self._is_native and as_text(key)) or isinstance(key, str):
            return key
        with suppress(ValueError):
            return datetime.date(int(key) // 10000, int(key) // 100 % 100, int(key) % 100)
        return f"a day in the year {int(key) // 10000}"

    @property
    def _number(self) -> nw.Expr:
        year, month, day = (
            part().cast(nw.Float64)
            for part in (self._column.dt.year, self._column.dt.month, self._column.dt.day)
        )
        return year * 10000 + month * 100 + day

    def _if_plain(self, stand_in: nw.Expr) -> nw.Expr:
        if not self._is_text:
            return self._column
        is_plain = self._column.str.contains(_PLAIN).fill_null(False)
        return nw.when(is_plain).then(stand_in).otherwise(self._column)


def day_of(value: Any, form: str | None) -> datetime.date | None:
    """In UTC, if it has a zone. None for a blank."""
    if not (text := as_text(value)):
        return None
    found = value if isinstance(value, datetime.date) else None
    if form and not found:
        with suppress(ValueError):
            found = datetime.datetime.strptime(text, form)
    # A workbook's dates come as ISO text, whatever the format of its text.
    if not found and not (form or "").startswith("%Y-") and not _NO_DAY.fullmatch(text):
        with suppress(ValueError):
            found = datetime.datetime.fromisoformat(text)
    if isinstance(found, datetime.datetime):
        with suppress(OverflowError):
            return (found.astimezone(datetime.UTC) if found.tzinfo else found).date()
    elif found:
        return found
    raise _no_date(value, form)


def period_of(value: Any, unit: str, form: str | None) -> str:
    """A period's label stands for itself."""
    if re.fullmatch(_LABELS.get(unit, ""), text := as_text(value)) or not (
        day := day_of(value, form)
    ):
        return text
    return period_label(day, unit)


def _no_date(value: Any, form: str | None) -> BadValues:
    if form:
        return BadValues(
            [value], f"no date of the form {form}", f"correct it, or {option('date_format')}"
        )
    readings = []
    if found := _TWO_WAYS.match(as_text(value)):
        first, second, year = map(int, found.groups())
        for month, day in ((second, first), (first, second)):
            with suppress(ValueError):
                own = datetime.date(year, month, day)
                readings.append(f"{day} {own:%B} {year} ({own})")
    problem = f"either {' or '.join(readings)}" if len(set(readings)) > 1 else "no ISO date"
    hint = f"write it as 2026-01-31, or give its form with {option('date_format')}: %d/%m/%Y or "
    hint += "%m/%d/%Y"
    return BadValues([value], problem, hint)
