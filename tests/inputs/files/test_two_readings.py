"""Columns that another program has half converted, in any kind of table."""

import datetime as dt

import pandas as pd
import pytest

import fairpolicy
from fairpolicy import DataError


@pytest.fixture(params=["csv", "xlsx", "frame"])
def table(request, tmp_path):
    def build(**columns):
        frame, path = pd.DataFrame(columns), tmp_path / f"t.{request.param}"
        if request.param == "frame":
            return frame
        (frame.to_csv if request.param == "csv" else frame.to_excel)(path, index=False)
        return path

    return build


@pytest.mark.parametrize(
    "use",
    [
        "groups d split d by month",
        'groups g exclude rows where d < 2026-02-01 up to 90% because "x"',
    ],
)
def test_dates_beside_text_of_the_format_are_refused(table, use):
    policy = fairpolicy.parse(f"syntax 2 {use} require size > 0")
    # A US spreadsheet took 05/01/2026 for the first of May.
    data = table(g="a", d=[dt.datetime(2026, 5, 1), "13/01/2026"])
    with pytest.raises(DataError, match=r'both dates and text .* "13/01/2026" at \w+ [13]'):
        policy.check(data, date_format="%d/%m/%Y")


def test_one_column_may_have_dates_and_another_text(table):
    policy = fairpolicy.parse(
        "syntax 2 groups d * e split d by month split e by month require size > 0"
    )
    data = table(d=[dt.datetime(2026, 5, 1), None], e=["05/01/2026", None])
    groups = policy.check(data, date_format="%d/%m/%Y").groups
    assert groups["group"].tolist() == ["2026-05 & 2026-01"]


@pytest.mark.parametrize("garbled", ["MÃ©tis", "M\ufffdtis"])
def test_a_name_in_two_encodings_is_refused_unless_merged(table, garbled):
    data, text = table(g=["Métis", garbled]), "syntax 2 groups g require size > 0"
    with pytest.raises(DataError, match='is "Métis" in a wrong encoding'):
        fairpolicy.parse(text).check(data)
    merged = fairpolicy.parse(f'{text} merge g in "{garbled}" into "Métis"')
    assert merged.check(data).groups["size"].tolist() == [2]
