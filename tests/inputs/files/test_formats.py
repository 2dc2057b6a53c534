import datetime
import hashlib
import io
import os
import re
import struct
import sys
import zipfile
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fairpolicy import DataError
from fairpolicy.inputs.sources.files import progress
from fairpolicy.inputs.sources.files.source import FileSource
from tests.inputs.files.open_document import ods_parts

ROWS = [["g", "y_pred"], ["a", 1], ["a", 0.0], ["b", True]]
RATES = {"a": 0.5, "b": 1}
CSV = "g,y_pred\na,1\na,0\nb,1\n"


def workbook(merge=None, **sheets):
    book = openpyxl.Workbook()  # its first sheet stays empty
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    if merge:
        sheet.merge_cells(merge)
    book.save(content := io.BytesIO())
    return content.getvalue()


def parquet(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)
    return path


def test_the_one_sheet_with_the_columns_is_read(read):
    values, result = read(workbook(Notes=[["Read me"]], Data=[[], ["Audit"], *ROWS]))
    assert values == RATES
    assert any('Read the sheet "Data"' in note for note in result["notes"])


def test_two_fitting_sheets_need_a_choice(read):
    content = workbook(Old=ROWS[:2], New=ROWS)
    with pytest.raises(DataError, match=r'(?s)each of the sheets "Old" and "New".*--sheet'):
        read(content)
    rates, result = read(content, sheet="new")
    assert rates == RATES
    assert 'Read only the sheet "New", and not "Sheet" or "Old".' in result["notes"]
    with pytest.raises(DataError, match="did you mean `New`"):
        read(content, sheet="Nwe")


def test_a_sheet_that_differs_by_one_heading_is_not_passed_over(read):
    first, second = ([["id", name, "y_pred"], [1, "a", 1]] for name in ("g", "Group"))
    with pytest.raises(DataError, match='each of the sheets "Q1" and "Q2"'):
        read(workbook(Q1=first, Q2=second))


def test_the_nearest_sheet_names_the_column_that_it_lacks(read):
    with pytest.raises(DataError, match=r'(?s)"Data" has no column "y_pred".*mean `y_pred\?`'):
        read(workbook(Notes=[["Read me"]], Data=[["g", "y_pred?"], ["a", 1]]))


def test_a_bad_cell_has_its_sheet_row(read):
    with pytest.raises(DataError, match=r'sheet "Data".*first at row 8'):
        read(workbook(Data=[[], [], *ROWS, [], ["b", None]]))


def test_a_number_cell_has_no_decimal_mark(read):
    content = workbook(Data=[["g", "y_score"], ["a", 1.125], ["b", "0,5"]])
    assert read(content, "mean_score")[0] == {"a": 1.125, "b": 0.5}


def test_a_merged_label_names_each_row(read):
    assert read(workbook("A2:A3", Data=ROWS))[0] == RATES


def test_a_merged_label_names_each_row_of_an_ods_sheet(read, tmp_path):
    other = [["x", "y"], ["c", 1], ["c", 1], [("c", 2), 1], [None, 1]]
    rows = [ROWS[0], [("a", 2), 1], [None, 0], ["b", 1], ["", 0]]
    with zipfile.ZipFile(path := tmp_path / "table.ods", "w") as archive:
        for name, part in ods_parts(Other=other, Data=rows).items():
            archive.writestr(name, part)
    values, result = read(path)
    assert (values, result["unknown"][0]["rows"]) == (RATES, 1)
    assert "Took 1 merged cell to name each row spanned." in result["notes"]


@pytest.mark.parametrize("content", [b"PK\x03\x04 cut short", b"PAR1 cut short"])
def test_damaged_files(read, content):
    with pytest.raises(DataError, match="again"):
        read(content)


def test_json_lines(read):
    lines = '{"g": "a", "y_pred": 1}\n\n{"y_pred": false, "g": "a"}\n{"g": "b", "y_pred": "1"}\n'
    values, result = read(lines + '{"y_pred": 1}\n')
    assert (values, result["unknown"][0]["rows"]) == (RATES, 1)
    faults = {
        '{"g": "a",': "line 5: this is not valid JSON",
        "null": "line 5: this is not an object",
        "[1]": "line 5: this is not an object",
        '{"g": "a", "g": "b", "y_pred": 1}': "line 5: more than one column",
        '{"g": "a", "y_pred": null}': "first at line 5",
    }
    for line, message in faults.items():
        with pytest.raises(DataError, match=message):
            read(lines + line)


def test_a_key_may_change_its_case_late(read):
    content = '{"g": "a", "y_pred": 1}\n' * 2000 + '{"G": "b", "y_pred": 0, "a/~b": 1}\n'
    assert read(content)[0] == {"a": 1, "b": 0}
    assert read(content, y_pred="a/~b", drop_incomplete=True)[0] == {"b": 1}


def test_json_lines_under_a_title_are_not_taken_for_csv(read, write):
    path = write("table.jsonl", '# exported today\n{"g": "a", "y_pred": 1}\n')
    with pytest.raises(DataError, match="line 1: this is not valid JSON"):
        read(path)


def test_a_json_array(read):
    assert read('[\n{"g": "a", "y_score": 1.125}\n]', "mean_score")[0] == {"a": 1.125}


def test_only_folders_below_the_given_one_are_columns(read, tmp_path):
    folder = tmp_path / "y_pred=0" / "out"
    files = [
        parquet(folder / "g=__HIVE_DEFAULT_PARTITION__" / "0.parquet", y_pred=[1]),
        parquet(folder / "g=a%2Fb's" / "0.parquet", y_pred=[1, 0]),
        parquet(folder / "g=b" / "part", y_pred=[1]),
    ]
    (folder / "_SUCCESS").touch()
    (folder / "README.md").write_text("Loans")
    (folder / "g=b" / ".part.crc").write_bytes(b"crc\0")
    (folder / "g=b" / "._part.parquet").write_bytes(b"\0\5\x16\7")
    for summary in ("_metadata", "_common_metadata"):
        pq.write_metadata(pq.read_schema(files[0]), folder / summary)
    values, result = read(folder)
    assert (values, result["unknown"][0]["rows"]) == ({"a/b's": 0.5, "b": 1}, 1)
    assert result["notes"][0] == 'Skipped what is not Parquet: "README.md".'
    digest = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
    assert result["evidence"]["data"]["sha256"] == digest


def test_files_of_a_folder_keep_their_own_types(read, tmp_path):
    parquet(tmp_path / "0.parquet", g=["a"], y_score=[1])
    parquet(tmp_path / "1.parquet", y_score=[0.6], g=["b"])
    assert read(tmp_path, "mean_score")[0] == {"a": 1, "b": 0.6}
    parquet(tmp_path / "2.parquet", g=["b"])
    with pytest.raises(DataError, match=r"first at row 1 of 2\.parquet"):
        read(tmp_path, "mean_score")
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(DataError, match="may hold deleted rows"):
        read(tmp_path, "mean_score")


def patched(path, columns, old, new, **options):
    """A Parquet file in which the last `old`, and each one in the footer, is `new`."""
    pq.write_table(pa.table(columns), path, compression=None, store_schema=False, **options)
    content = path.read_bytes()
    footer = len(content) - 8 - int.from_bytes(content[-8:-4], "little")
    start = min(footer, content.rindex(old))
    path.write_bytes(content[:start] + content[start:].replace(old, new))
    return path


@pytest.mark.parametrize(
    ("kind", "stored"),
    [
        (pa.decimal128(13, 2), lambda number: (100 * number).to_bytes(6, "big")),
        (pa.int64(), lambda number: number.to_bytes(8, "little")),
    ],
)
def test_a_wrong_stored_minimum_moves_no_row(read, tmp_path, kind, stored):
    numbers = pa.array(map(Decimal, range(101, 125))).cast(kind)
    columns = {"g": numbers, "y_score": numbers, "y_true": [1] + [0] * 23}
    path = patched(tmp_path / "table", columns, stored(101), stored(200))
    assert pq.read_metadata(path).row_group(0).column(0).statistics.min == 200
    assert read(path, "size", 'split g into "low" < 102 <= "high"')[0] == {"low": 1, "high": 23}
    assert read(path, "auc", 'split g into "low" < 150 <= "high"')[0] == {"low": 0}


def test_bytes_that_are_no_text_are_groups_as_in_a_frame(read, tmp_path):
    groups = pa.array([b"a\xe8", b"a\xe8", b"a\xe9", "é".encode()], pa.binary(2))
    path = parquet(tmp_path / "table", g=groups, y_pred=[1, 0, 1, 0])
    assert read(path)[0] == read(pq.read_table(path))[0] == {"a\\xe8": 0.5, "a\\xe9": 1, "é": 0}
    with pytest.raises(DataError, match=r"not what the policy expects, first at row 1"):
        read(path, head='expect g in "é"')


def test_int96_timestamps(read, tmp_path):
    columns = {"g": np.array(["9999-12-31"], "datetime64[us]"), "y_pred": [1]}
    day = struct.pack("<qi", 0, 5_373_484)  # nanoseconds, and the Julian day
    old_style = {"use_deprecated_int96_timestamps": True}
    path = patched(tmp_path / "table", columns, day, day, **old_style)
    assert read(path)[0] == {"9999-12-31 00:00:00": 1}
    # Spark writes a negative day for the year 290,000.
    patched(path, columns, day, struct.pack("<qi", -(10**12), -105_862_232), **old_style)
    with pytest.raises(DataError, match="correct the dates") as raised:
        read(path)
    assert "damaged" not in str(raised.value)


def test_a_parquet_name_that_is_no_text(read, tmp_path):
    with pytest.raises(DataError, match="name is not UTF-8"):
        read(patched(tmp_path / "table", {"g": ["a"], "y_pred": [1]}, b"y_pred", b"y_pre\xff"))


@pytest.mark.parametrize("kind", ["float16", "float32"])
@pytest.mark.parametrize("holder", ["parquet", "arrow", "pandas", "polars"])
def test_a_short_float_meets_the_edge_that_it_was_written_as(read, tmp_path, holder, kind):
    if holder == "polars" and kind == "float16" and not hasattr(pl, "Float16"):
        pytest.skip("this Polars has no float16")
    numbers = np.array([0.9, 0.899, 0, 0.9], kind)
    table = pq.read_table(path := parquet(tmp_path / "table", g=numbers, y_score=numbers))
    holders = {"arrow": table, "pandas": table.to_pandas(), "polars": pl.from_arrow(table)}
    data, bands = holders.get(holder, path), 'split g into "low" < 0.9 <= "high"'
    assert read(data, head=bands, threshold=0.9)[0] == {"low": 0, "high": 1}
    # This threshold would round to 0.
    assert read(data, head=bands, threshold=1e-50)[0] == {"low": 0.5, "high": 1}


@pytest.mark.parametrize("name", ["t[1].csv", "it's {t}.csv", "täble.gz"])
def test_a_name_is_no_pattern(read, write, name):
    write("t1.csv", "g,y_pred\nz,1\n")
    assert read(write(name, CSV))[0] == RATES


def test_standard_input(cli, write, monkeypatch):
    policy = write("p.fair", "groups g require max(one_vs_all(selection_rate)) <= 0.4")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CSV.encode())))
    ran = cli("check", policy, "-", "--format", "json")
    assert (ran.code, ran.err) == (1, "")
    assert hashlib.sha256(CSV.encode()).hexdigest() in ran.out


def test_settings_without_effect_and_missing_files(read, tmp_path):
    with pytest.raises(DataError, match=r"--sheet .* would have no effect"):
        read(CSV, sheet="Data")
    with pytest.raises(DataError, match="there is no file"):
        read(tmp_path / "absent.csv")


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_progress_is_drawn_on_a_terminal_and_wiped(monkeypatch):
    screen, terminal = os.openpty()
    with os.fdopen(terminal, "w") as stream, monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", stream)
        patch.setattr(progress, "QUIET_SECONDS", 0)
        patch.setenv("TERM", "xterm")
        with progress.progress("t[b].csv", lambda: 42):
            pass
        shown = b""
        while not shown.endswith(b"\x1b[2K") or b"\x1b[?25h" not in shown:
            shown += os.read(screen, 1000)
    os.close(screen)
    assert b"Reading t[b].csv: 42%" in shown


def test_a_second_header_in_a_sheet_is_refused_in_any_order(read):
    first = [["g", "y_true", "y_pred"], ["a", 1, 1], ["b", 1, 1]]
    swapped = [["g", "y_pred", "y_true"], ["a", 1, 1], ["b", 0, 1]]  # b's 1 of 2 would be 2 of 2
    with pytest.raises(DataError, match="row 4: the header stands here again"):
        read(workbook(Data=first + swapped), pos_label=1)


def test_headings_may_be_values_too(read):
    rows = [["g", "hired"], ["g", "hired"], ["g", "no"], ["h", "hired"]]
    assert read(workbook(Data=rows), y_pred="hired", pos_label="hired")[0] == {"g": 0.5, "h": 1}


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege there")
@pytest.mark.parametrize("target", ["run", "run/part.parquet"])
def test_a_link_within_a_folder_cannot_double_its_people(read, tmp_path, target):
    parquet(tmp_path / "t/run/part.parquet", g=["a", "a", "b"], y_pred=[1, 0, 1])
    (tmp_path / "t/latest").symlink_to(target)
    with pytest.raises(DataError, match=r'"run/part\.parquet" are one and the same file'):
        read(tmp_path / "t")


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege there")
def test_partitions_may_link_to_one_file_in_a_store(read, tmp_path):
    stored = parquet(tmp_path / "store", y_pred=[1, 0])
    for group in "ab":
        (tmp_path / f"t/g={group}").mkdir(parents=True)
        (tmp_path / f"t/g={group}/part.parquet").symlink_to(stored)
    assert read(tmp_path / "t", "size")[0] == {"a": 2, "b": 2}


def test_a_file_that_changes_while_it_is_read_is_refused(read, write, monkeypatch):
    path, select = write("growing.csv", CSV), FileSource.select

    def after_a_new_row(source, selection):
        source.provenance()  # waits for the digest
        path.write_text(CSV + "b,0\n")
        return select(source, selection)

    monkeypatch.setattr(FileSource, "select", after_a_new_row)
    with pytest.raises(DataError, match="changed while it was read"):
        read(path)


def test_two_spellings_of_a_name_cannot_have_two_columns(read):
    with pytest.raises(DataError, match='"G" is one column, and was given "x" and "y"'):
        read("x,y,y_pred\na,b,1\n", columns={"g": "x", "G": "y"})


@pytest.mark.parametrize("short", ["float16", "float32"])
def test_fractions_of_different_precisions_are_refused(read, tmp_path, short):
    parquet(tmp_path / "1.parquet", g=["a"], y_score=np.array([0.9], short))
    parquet(tmp_path / "2.parquet", g=["b"], y_score=[0.9])
    for settings in ({"threshold": 0.9}, {"metric": "size", "columns": {"g": "y_score"}}):
        with pytest.raises(DataError, match=f'some files store "y_score" as {short}'):
            read(tmp_path, **settings)


def test_whole_numbers_nulls_and_unread_columns_may_differ_in_precision(read, tmp_path):
    short = np.array([0.9], "float32")
    parquet(tmp_path / "1.parquet", g=["a"], y_pred=np.ones(1, "float32"), x=short, y_score=short)
    parquet(tmp_path / "2.parquet", g=["b"], y_pred=[0], x=[0.9], y_score=[None])
    assert read(tmp_path)[0] == {"a": 1, "b": 0}
    assert read(tmp_path, threshold=0.9, drop_incomplete=True)[0] == {"a": 1}


@pytest.mark.parametrize(
    "name", ["_b.parquet", ".b.parquet", "_temporary/0/part", "b.csv", "_b.csv", "b.parquet.gz"]
)
def test_no_rows_of_a_folder_are_passed_over(read, tmp_path, name):
    parquet(tmp_path / "a.parquet", g=["a"], y_pred=[1])
    other = parquet(tmp_path / name, g=["b"], y_pred=[0])
    if name.endswith((".csv", ".gz")):
        other.write_text(CSV)
    with pytest.raises(DataError, match=f'rows may be in "{name}"'):
        read(tmp_path)


@pytest.mark.parametrize(
    "more",
    [
        [["c", 0], ["c", 0]],
        [["continued"], ["a", 0]],
        [["Geschlecht", "Zusage"], ["a", 0], ["b", 0]],
    ],
)
def test_a_sheet_that_continues_the_table_is_not_passed_over(read, more):
    content = workbook(Data=ROWS, More=more)
    with pytest.raises(DataError, match='"More" looks like more rows of "Data"'):
        read(content)
    assert read(content, sheet="Data")[0] == RATES


def test_a_codebook_is_no_continuation(read):
    assert read(workbook(Data=ROWS, Codes=[["a", "Asian"], ["b", "Black"]]))[0] == RATES


def test_a_sheet_that_is_full_was_cut_off(read, monkeypatch):
    monkeypatch.setattr("fairpolicy.inputs.sources.files.workbook._LAST_ROW", len(ROWS))
    with pytest.raises(DataError, match="where a spreadsheet cuts a table off"):
        read(workbook(Data=ROWS))


def test_a_merged_date_is_each_rows_and_a_merged_number_is_refused(read):
    def table(first, second):
        rows = [["g", "y_pred", "x"], ["a", 1, first], ["a", 1], ["a", 0, second]]
        return workbook("C2:C3", Data=rows)

    rule = 'syntax 2 groups g exclude rows where x < {} up to 90% because "x" require size > 0'
    days = table(datetime.date(2025, 1, 1), datetime.date(2026, 1, 1))
    assert read(days, policy=rule.format("2026-01-01"), metric="size")[0] == {"a": 1}
    with pytest.raises(DataError, match='row 2: the column "x" holds a number that is merged'):
        read(table(2025, 2026), policy=rule.format(2026))


@pytest.mark.parametrize("saved", [b"", b"<v/>", b"<v>0</v>"])
def test_a_formula_that_was_never_calculated_is_refused(read, saved):
    def table(*last):
        written = zipfile.ZipFile(io.BytesIO(workbook(Data=[*ROWS, last])))
        with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
            for name in written.namelist():
                archive.writestr(name, re.sub(rb"<v ?/>|<v></v>", saved, written.read(name)))
        return content.getvalue()

    with pytest.raises(DataError, match=r"row 5: the column .* holds a formula with no saved"):
        read(table("=A2", "=B2"))
    assert read(table("b", 1, "=B2"))[0] == RATES


def test_a_row_of_errors_is_not_empty(read):
    with pytest.raises(DataError, match="blank in 1 row, first at row 5"):
        read(workbook(Data=[*ROWS, ["#REF!", "#REF!"]]))


@pytest.mark.parametrize("version", [114, 117, 118])
def test_a_stata_file_is_named(read, tmp_path, version):
    pd.DataFrame({"g": ["a"], "y_pred": [1]}).to_stata(tmp_path / "t", version=version)
    with pytest.raises(DataError, match=r"(?s)is a Stata file.*pandas\.read_stata"):
        read(tmp_path / "t")


@pytest.mark.parametrize(
    ("start", "message"),
    [
        (b"$FL2@(#) IBM SPSS STATISTICS", "an SPSS file.*read_spss"),
        (bytes(12) + bytes.fromhex("c2ea8160b31411cf"), "a SAS file.*read_sas"),
        (b"HEADER RECORD*******LIBRARY HEADER RECORD", "a SAS file.*read_sas"),
        (b"SQLite format 3\0", "a SQLite database.*sqlite:///"),
    ],
)
def test_other_formats_are_named(read, start, message):
    with pytest.raises(DataError, match=f"(?s){message}"):
        read(start + bytes(50))
