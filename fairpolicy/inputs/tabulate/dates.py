"""Dates and their periods.

Grouping by each day or instant would bring back too many buckets. So the engine first replaces each
date by one that stands for it: the first of its period, or a day on the same side of a limit.

Native dates, text that can be read in only one way, and the periods' labels are read. Any other
text, such as `03/04/2026`, needs `--date-format`.
"""

import datetime
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import narwhals as nw

from fairpolicy.errors import DataError, option, quoted
from fairpolicy.inputs.buckets import among, flag
from fairpolicy.inputs.date_text import (
    EPOCH,
    IDLE_TIME,
    PLAIN_DAY,
    UnclearDate,
    clear_day,
    day_format,
    formatted_day,
    in_utc,
    units_of,
)
from fairpolicy.inputs.sources.source import Selection, Source
from fairpolicy.inputs.values import BadValues, as_text
from fairpolicy.language.periods import period_label

_SUGGESTED = (
    *(
        mark.join((*order, year))
        for mark in "/.-"
        for order in (("%d", "%m"), ("%m", "%d"))
        for year in ("%Y", "%y")
    ),
    *("%y/%m/%d", "%y.%m.%d", "%y-%m-%d"),
    *("%Y%m%d", "%d%m%Y", "%m%d%Y", "%Y-%m", "%m/%Y", "%b-%Y", "%b %Y", "%B %Y"),
)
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
        self._alias, self._column, self._form = alias, nw.col(alias), form
        self._is_native = isinstance(kind, nw.Date | nw.Datetime)
        self._is_naive = self._is_native and not getattr(kind, "time_zone", None)
        self._is_text = isinstance(kind, nw.String)
        self._is_seconds = form == EPOCH and (self._is_text or kind.is_numeric())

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
        if self._is_native:
            return self._number
        # A merge asks for days, and may name a cell as it is written.
        other = self._column if unit == "day" else self._without_time
        return self._if_plain(first if unit in _MONTHS else whole, other)

    def by_side(self, limit: datetime.date) -> nw.Expr:
        cell: nw.Expr = self._number if self._is_native else self._column.str.slice(0, 10)
        low, edge, high = (
            nw.lit(float(day.isoformat().replace("-", "")) if self._is_native else day.isoformat())
            for day in (datetime.date.min, limit, datetime.date.max)
        )
        side = (
            nw.when(cell < edge)
            .then(low)
            .otherwise(nw.when(cell > edge).then(high).otherwise(cell))
        )
        return side if self._is_native else self._if_plain(side, self._without_time)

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

    def refuse_two_kinds(
        self, source: Source, selection: Selection, key: nw.Expr, found: Iterable[Any]
    ) -> None:
        """A spreadsheet turns the texts that it can into dates, in its own country's order.

        `found` holds the values that came back for `key`.
        """
        form = self._form or ""
        if self._is_native or "%d" not in form or "%m" not in form or form.startswith("%Y"):
            return
        texts, has_dates = [], False
        for value in dict.fromkeys(found):
            with suppress(UnclearDate):
                if _fits(as_text(value), form):
                    texts.append(value)
                elif not has_dates:
                    has_dates = clear_day(as_text(value)) is not None
        if texts and has_dates:
            first = source.locate(selection, among(key, texts), self._alias)
            place, cell = (f" at {first[0]}", first[1]) if first else ("", texts[0])
            raise DataError(
                f"{source.name}: the column {quoted([selection.column(self._alias)])} holds both "
                f"dates and text of the form {form}, such as {quoted([as_text(cell)])}{place}",
                "a spreadsheet may have swapped day and month in those that it made dates; export "
                "the column again from its source, all in one form",
            )

    @property
    def _without_time(self) -> nw.Expr:
        """The cell less its time of day, or each instant would be a bucket."""
        if self._is_seconds:
            return self._midnight
        if not self._is_text or re.search("%[HIcX]", day_format(self._form or "")):
            return self._column
        # Without its leading space, a time that has no date stays, and is not taken for a blank.
        return self._column.str.strip_chars().str.replace_all(IDLE_TIME, "")

    @property
    def _midnight(self) -> nw.Expr:
        """Of seconds since 1970, the first of their day. Python reads all other cells."""
        if self._is_text:
            cell, zero = self._column, nw.lit("0")
            is_seconds = cell.str.contains(r"^[0-9]{1,11}(?:[.][0-9]+)?$").fill_null(False)
        else:
            cell, zero = self._column.cast(nw.Float64), nw.lit(0.0)
            is_seconds = ((cell >= 0) & (cell < 1e11)).fill_null(False)
        seconds = nw.when(is_seconds).then(cell).otherwise(zero).cast(nw.Float64)
        midnight = (seconds / 86400).floor().cast(nw.Int64) * 86400
        kind = nw.String if self._is_text else nw.Float64
        return nw.when(is_seconds).then(midnight.cast(kind)).otherwise(cell)

    @property
    def _number(self) -> nw.Expr:
        year, month, day = (
            part().cast(nw.Float64)
            for part in (self._column.dt.year, self._column.dt.month, self._column.dt.day)
        )
        return year * 10000 + month * 100 + day

    def _if_plain(self, stand_in: nw.Expr, other: nw.Expr) -> nw.Expr:
        if not self._is_text:
            return other
        is_plain = self._column.str.contains(PLAIN_DAY).fill_null(False)
        return nw.when(is_plain).then(stand_in).otherwise(other)


def day_of(value: Any, form: str | None, unit: str = "day") -> datetime.date | None:
    """In UTC, if it has a zone. None for a blank. For a longer `unit`, any day of that period."""
    if not (text := as_text(value)):
        return None
    if isinstance(value, datetime.datetime):
        with suppress(OverflowError):
            return in_utc(value)
    elif isinstance(value, datetime.date):
        return value
    try:
        if form and (day := formatted_day(text, form)):
            if unit in units_of(form):
                return day
            whole = units_of(form)[-1]
            raise BadValues(
                [value],
                f"a whole {whole}, so its {unit} is not known",
                f'give full dates; with these, split by {whole}, and exclude with `in "{text}"`',
            )
        if day := clear_day(text):
            return day
    except UnclearDate as unclear:
        raise BadValues([value], unclear.problem, unclear.hint) from None
    raise _no_date(value, form, unit)


def period_of(value: Any, unit: str, form: str | None) -> str:
    """A period's label stands for itself, unless the format reads it, as %y%m does 2601."""
    text = as_text(value)
    if re.fullmatch(_LABELS.get(unit, ""), text) and not (form and _fits(text, form)):
        return text
    day = day_of(value, form, unit)
    return period_label(day, unit) if day else ""


def _fits(text: str, form: str) -> bool:
    try:
        return formatted_day(text, form) is not None
    except UnclearDate:
        return True


def _no_date(value: Any, form: str | None, unit: str) -> BadValues:
    if form:
        return BadValues(
            [value], f"no date of the form {form}", f"correct it, or {option('date_format')}"
        )
    text = as_text(value)
    candidates = (EPOCH,) if re.fullmatch(r"\d{9,10}(\.\d*)?", text) else _SUGGESTED
    readings = {}
    for candidate in candidates:
        with suppress(UnclearDate):
            if unit in units_of(candidate) and (day := formatted_day(text, candidate)):
                month = f"{day:%B %Y}"
                has_day = "day" in units_of(candidate)
                readings[candidate] = f"{day.day} {month} ({day})" if has_day else month
    days = list(dict.fromkeys(readings.values()))
    problem = f"either {' or '.join(days)}" if len(days) > 1 else "no ISO date"
    hint = f"write it as 2026-01-31, or give its form with {option('date_format')}"
    forms = ", or ".join(f"{candidate} for {day}" for candidate, day in readings.items())
    return BadValues([value], problem, f"{hint}: {forms}" if forms else hint)
