"""Headings that are repeated, or spelled another way, in each kind of table."""

import csv
import json

import duckdb
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fairpolicy
from fairpolicy import DataError

KINDS = ["csv", "json", "xlsx", "parquet", "pandas", "arrow", "duckdb"]
G, Y = ["a", "a", "b", None], [1, 0, 1, 1]
RATES = {"a": 0.5, "b": 1}


@pytest.fixture(params=KINDS)
def table(request, tmp_path):
    def build(*columns):
        names, values = zip(*columns, strict=True)
        rows, path = list(zip(*values, strict=True)), tmp_path / "table"
        arrow = pa.table(list(values), names=names)
        match request.param:
            case "csv":
                with path.open("w", newline="") as stream:
                    csv.writer(stream).writerows([names, *rows])
            case "json":
                line = "{" + ", ".join(f'"{name}": %s' for name in names) + "}\n"
                path.write_text("".join(line % tuple(map(json.dumps, row)) for row in rows))
            case "xlsx":
                book = openpyxl.Workbook()
                for row in [names, *rows]:
                    book.active.append(row)
                book.save(path)
            case "parquet":
                pq.write_table(arrow, path)
            case "pandas":
                return pd.DataFrame(rows, columns=names)
            case "arrow":
                return arrow
            case "duckdb":
                picked = ", ".join(f'#{at} AS "{name}"' for at, name in enumerate(names, 1))
                return (
                    duckdb.connect()
                    .from_arrow(pa.table(list(values), names=list("abcdef"[: len(names)])))
                    .project(picked)
                )
        return path

    return build


def test_a_repeat_that_is_not_read_may_differ(read, table):
    assert read(table(("x", G), ("g", G), ("x", Y), ("y_pred", Y)))[0] == RATES


@pytest.mark.parametrize("again", ["g", "G"])
def test_a_repeat_that_is_read_may_be_the_same(read, table, again):
    values, result = read(table(("g", G), ("y_pred", Y), (again, G), ("y_pred", Y)))
    assert (values, result["unknown"][0]["rows"]) == (RATES, 1)


@pytest.mark.parametrize("other", [["a", "a", "a", None], ["a", "a", None, None]])
@pytest.mark.parametrize("again", ["g", "G"])
def test_a_repeat_that_is_read_may_not_differ(read, table, again, other):
    message = r'(frame|line [34]|row [34]): more than one column is named "g", and they differ'
    with pytest.raises(DataError, match=message):
        read(table(("g", G), ("y_pred", Y), ("g", G), (again, other)))


def test_a_name_that_looks_like_a_renamed_repeat_is_its_own_column(read, table):
    data = table(("g", G), ("y", [0] * 4), ("y", [1] * 4), ("y_1", Y))
    assert read(data, y_pred="y_1")[0] == RATES


@pytest.mark.parametrize("heading", ["Y True", "y-true", "y.true"])
def test_words_may_be_joined_in_other_ways(read, table, heading):
    assert read(table(("g", G), (heading, Y)), "base_rate")[0] == RATES


def test_the_name_as_written_comes_first(read, table):
    assert read(table(("g", G), ("Y True", [0] * 4), ("y_true", Y)), "base_rate")[0] == RATES
    with pytest.raises(DataError, match='"Y True" and "y-true" all match'):
        read(table(("g", G), ("Y True", Y), ("y-true", [0] * 4)), "base_rate")


def test_such_a_header_is_found_below_a_title(write):
    path = write("table.csv", "Loans,by,age\nAge Group,Y Pred\nold,1\nold,0\n")
    policy = fairpolicy.parse("groups age_group require min(selection_rate) >= 0")
    assert policy.check(path).to_dict()["rules"][0]["value"] == 0.5


@pytest.mark.parametrize("table", ["csv", "xlsx"], indirect=True)
@pytest.mark.parametrize(
    ("above", "below"),
    [
        ([("f", 0), ("f", 0), ("f", 1)], [("m", 1), ("n", 1)]),
        ([("f", "no")], [("m", "yes")]),
        ([("f", 0.25)], [("m", 0.5)]),
        ([("f", "NA")], [("m", 1)]),
        ([("", 0)], [("m", 1)]),
        ([(1, "m")], [("m", 1)]),
        ([("f", 0)], []),
    ],
)
def test_rows_that_were_sorted_above_the_header_are_refused(read, table, above, below):
    rows = [("Loans", "", ""), *((*row, "x") for row in [*above, ("g", "y_pred"), *below])]
    columns = [(name, [str(cell) for cell in cells]) for name, *cells in zip(*rows, strict=True)]
    with pytest.raises(DataError, match=r"(line|row) 2: .* looks like a row of data"):
        read(table(*columns))


@pytest.mark.parametrize(
    "title", ["Loans,,", "Exported,2026-01-05,", "Person,Model,Other", "sep=,"]
)
def test_a_title_is_no_row(read, title):
    assert read(f"{title}\ng,y_pred,x\na,1,x\na,0,x\nb,1,x\n")[0] == RATES


def test_parquet_names_are_matched_past_nested_columns(read, tmp_path):
    nested = [{"g": [1], "y_pred": {"g": 2}}] * 4
    pq.write_table(
        pa.table([nested, G, nested, Y], names=["x", "g", "x", "y_pred"]), tmp_path / "0"
    )
    assert read(tmp_path)[0] == RATES
    pq.write_table(pa.table({"g": G, "y_pred": Y, "x_1": nested}), tmp_path / "1")
    with pytest.raises(DataError, match='"x" and "x_1" cannot be told apart'):
        read(tmp_path)
