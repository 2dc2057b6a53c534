"""Dates as people and programs write them. ../engines/test_date_text.py has each engine."""

import datetime as dt
import re

import pandas as pd
import pytest

import fairpolicy
from fairpolicy import DataError


@pytest.fixture(params=["csv", "xlsx", "frame"])
def table(request, tmp_path):
    def build(*cells):
        frame, path = pd.DataFrame({"g": "a", "d": list(cells)}), tmp_path / f"t.{request.param}"
        if request.param == "frame":
            return frame
        (frame.to_csv if request.param == "csv" else frame.to_excel)(path, index=False)
        return path

    return build


def periods(data, unit="day", form=None):
    policy = fairpolicy.parse(f"syntax 2 groups d split d by {unit} require size >= 1")
    groups = policy.check(data, date_format=form).groups
    return dict(zip(groups["group"], groups["size"], strict=True))


def excluded(data, condition, form=None):
    text = (
        f'syntax 2 groups g exclude rows where {condition} up to 99% because "x" require size > 0'
    )
    return fairpolicy.parse(text).check(data, date_format=form).to_dict()["excluded"][0]["rows"]


def test_what_can_be_read_in_one_way_needs_no_format(table):
    cells = [
        *("2026-01-05 10:00:00 UTC", "2026-01-05 10:00:00.123456 UTC", "2026-01-05 9:30"),
        *("2026/01/05", "2026/1/5 11:59 PM", "2026.01.05", "5-Jan-26", "05JAN2026"),
        *("5 January 2026", "Jan 5, 2026", "Mon, 05 Jan 2026 23:00:00 GMT"),
        *("2026/01/04 11:30 PM -0500", "2026-01-06 0:30 +02:00", "2026-01-05 10:00:00 +0000 UTC"),
    ]
    assert periods(table(*cells)) == {"2026-01-05": 14}
    assert periods(table(*cells), "month") == {"2026-01": 14}
    assert excluded(table(*cells, "6-Jan-26"), "d <= 2026-01-05") == 14


def test_numbers_are_read_by_the_format(table):
    data = table(20260115, 20260215, None)
    assert excluded(data, "d < 2026-02-01", "%Y%m%d") == 1
    assert excluded(data, "d is blank", "%Y%m%d") == 1
    assert periods(data, "month", "%Y%m%d") == {"2026-01": 1, "2026-02": 1}


@pytest.mark.parametrize(
    ("cell", "form"), [(1012012, "%m%d%Y"), (1112012, "%d%m%Y"), (2012111, "%Y%m%d")]
)
def test_digits_that_lack_a_zero_are_refused(table, cell, form):
    with pytest.raises(DataError, match=f'"{cell}", which is too short'):
        periods(table(cell), "month", form)


@pytest.mark.parametrize("form", ["%m/%d/%Y", "%m/%d/%Y %H:%M"])
def test_a_time_may_follow_or_not(table, form):
    data = table("1/5/2026 9:30", "4/2/2026", "4/2/2026 11:00:05 PM", "3/31/2026 23:30 -05:00")
    assert periods(data, "day", form) == {"2026-01-05": 1, "2026-04-01": 1, "2026-04-02": 2}
    assert periods(data, "quarter", form) == {"2026-Q1": 1, "2026-Q2": 3}


def test_a_month_gives_no_day_no_week_and_no_comparison(table):
    data = table("Jan-2026", "Apr-2026")
    assert periods(data, "month", "%b-%Y") == {"2026-01": 1, "2026-04": 1}
    assert periods(data, "quarter", "%b-%Y") == {"2026-Q1": 1, "2026-Q2": 1}
    for unit in ("day", "week"):
        with pytest.raises(DataError, match=f"a whole month, so its {unit} is not known"):
            periods(data, unit, "%b-%Y")
    with pytest.raises(DataError, match="a whole month"):
        excluded(data, "d < 2026-01-15", "%b-%Y")
    with pytest.raises(DataError, match="a whole year"):
        periods(table(2026), "quarter", "%Y")


def test_the_format_comes_before_a_label(table):
    assert periods(table(2601, 2602), "year", "%y%m") == {"2026": 2}


@pytest.mark.parametrize(
    ("cell", "period"),
    [
        ("13/1/2026 9:30", "2026-01"),
        ("13.02.26", "2026-02"),
        ("Mar-2026", "2026-03"),
        (20260415, "2026-04"),
        (1_777_593_600, "2026-05"),  # 20,574 days
    ],
)
def test_the_suggested_format_reads_the_cell(table, cell, period):
    with pytest.raises(DataError) as raised:
        periods(table(cell), "month")
    form = re.search(r"Python\): (.*?) for ", raised.value.hint)[1]
    assert periods(table(cell), "month", form) == {period: 1}


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("5-Jan-62", "in either 1962 or 2062"),
        ("1/5/2026 9:30", "either 1 May 2026"),
        ("2026-01-05 23:00 EST", "no ISO date"),
        ("Jan-26", "no ISO date"),
        (" 9:30", "no ISO date"),
    ],
)
def test_nothing_is_guessed(table, cell, message):
    with pytest.raises(DataError, match=message):
        periods(table(cell), "month")


@pytest.mark.parametrize("form", ["%d/%m", "%Y %d", "%Y-%W", "%H:%M", "%Q", "%Y-%d-%m", 5])
def test_a_format_that_cannot_be_trusted_is_refused(form):
    with pytest.raises(DataError, match=r"date format|cannot be told"):
        periods(pd.DataFrame({"d": ["2026-01-05"]}), "year", form)


def test_true_dates_ignore_the_format(table):
    assert periods(table(dt.date(2026, 1, 5)), "day", "%d/%m/%Y") == {"2026-01-05": 1}
