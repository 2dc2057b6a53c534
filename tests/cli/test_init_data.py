import csv
import io
import json
import sqlite3
from contextlib import closing

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fairpolicy
from fairpolicy.language.names import match_key

SELECTION = ("--harm", "unequal-selection")
# Of those who repay and have a decision, 2 of 3 women and 1 of 2 men are approved.
LOANS = """\
Sex,Age,repaid,Status,pd
F,20,yes,"Approved, paid",0.01
F,30,yes,"Approved, paid",0.02
F,41,yes,Declined,0.5
F,22,no,Declined,0.6
M,33,yes,"Approved, paid",0.03
M,64,yes,Declined,0.7
M,45,no,Declined,0.8
M,26,yes,Withdrawn,NA
Prefer not to say,27,yes,Declined,0.9
M,?,,Declined,
"""
LOAN_FLAGS = ["--harm", "missed-benefit", "--groups", "sex", "--outcome", "repaid"]
BY_STATUS = ["--decision", "status", "--positive-decision", "approved, paid"]
YES, DECLINED = ["--positive-outcome", "yes"], ["--negative-decision", "declined"]


@pytest.fixture
def loans(write):
    return write("loans.csv", LOANS)


def rates(cli, policy, *data, metric="tpr"):
    ran = cli("check", policy, *data, "--format", "json")
    assert ran.code != 2, ran.err
    return {g["group"][0]: g["metrics"][metric] for g in json.loads(ran.out)["groups"]}


def save(path, form):
    table = pd.read_csv(io.StringIO(LOANS), keep_default_na=False, na_values=[""])
    if form == "titled":
        path.write_text("Loans, 2026\n\n" + table.to_csv(sep=";", index=False))
    elif form == "indexed":
        table.to_csv(path)
    elif form == "parquet":
        table.assign(tags=[[1]] * len(table)).to_parquet(path)
    elif form == "jsonl":
        table.to_json(path, orient="records", lines=True)
    else:
        table.to_excel(path, index=False, startrow=2)
    return path


@pytest.mark.parametrize(
    "decision", [BY_STATUS + DECLINED, ["--decision", "pd", "--positive-decision", "<=0.05"]]
)
def test_the_draft_needs_no_flag(cli, loans, tmp_path, decision):
    ran = cli("init", draft := tmp_path / "d.fair", "--data", loans, *LOAN_FLAGS, *YES, *decision)
    assert ran.code == 0
    assert 'unknown: in Sex, "Prefer not to say" (1 row), or 10% of the rows.' in ran.err
    assert "Excluded: in repaid, blanks (1 row)" in ran.err
    assert rates(cli, draft, loans) == pytest.approx({"F": 2 / 3, "M": 1 / 2})
    assert cli("fmt", "--check", draft).code == cli("test", draft).code == 0


@pytest.mark.parametrize("form", ["titled", "indexed", "parquet", "jsonl", "xlsx"])
def test_typed_answers_give_the_draft_of_the_flags(cli, loans, tmp_path, monkeypatch, form):
    typed = ["1", "", "", "", "", "", "gender", "sex", "", "repaid", "", "maybe", "yes"]
    typed += ["would repay", "status", "Approved, paid", "Declined", "", ""]
    monkeypatch.setattr("sys.stdin", io.StringIO("\n".join(typed) + "\n"))
    asked = cli("init", tmp_path / "d.fair", "--data", save(tmp_path / f"t.{form}", form))
    flags = [*LOAN_FLAGS, *YES, *BY_STATUS, *DECLINED, "--outcome-words", "would repay"]
    assert (tmp_path / "d.fair").read_text() == cli("init", "-", "--data", loans, *flags).out
    assert 'repaid: "yes" and "no"' in asked.err
    assert '"Declined" (6 rows)' in asked.err


def test_a_database_is_a_table_like_any_other(cli, loans, tmp_path):
    pytest.importorskip("ibis", reason="Ibis is not installed: add the sql extra")
    with closing(sqlite3.connect(tmp_path / "l.db")) as connection:
        pd.read_csv(loans).to_sql("loans", connection)
    data = [f"sqlite:///{tmp_path}/l.db", "--table", "loans"]
    flags = [*LOAN_FLAGS, *YES, "--decision", "pd", "--positive-decision", "<=0.05"]
    assert "--table loans" in cli("init", tmp_path / "d.fair", "--data", *data, *flags).out
    assert rates(cli, tmp_path / "d.fair", *data) == pytest.approx({"F": 2 / 3, "M": 1 / 2})


def test_many_numbers_need_bands_and_late_values_are_seen(cli, write, tmp_path):
    rows = "".join(f"{n / 100},{int(n < 1000)}\n" for n in range(6000))
    data = write("d.csv", f"age,y_pred\n{rows}not stated,0\n")
    line = ["init", tmp_path / "d.fair", "--data", data, *SELECTION, "--groups", "age"]
    line += ["--positive-decision", "1"]
    assert 'from 0 to 59.99, and "not stated" (1 row). Write --bands' in cli(*line).err
    assert "one side of 60" in cli(*line, "--bands", "age=20,60").err
    assert cli(*line, "--bands", "age=40,20").code == 0
    expected = {"under 20": 0.5, "20 to under 40": 0, "40 or over": 0}
    assert rates(cli, tmp_path / "d.fair", data, metric="selection_rate") == expected


@pytest.mark.parametrize(
    ("flags", "code", "groups"),
    [((), 3, "ab"), (("--unknown", "g=none"), 0, "?ab"), (("--unknown", "g=b"), 3, "?a")],
)
def test_no_cap_is_fitted_to_the_data(cli, write, tmp_path, flags, code, groups):
    data = write("d.csv", "g,y_pred\n" + "".join(f"{g},{d}\n" for g in "ab?" for d in "01" * 2))
    line = ["--data", data, *SELECTION, "--groups", "g", "--positive-decision", "1", *flags]
    ran = cli("init", draft := tmp_path / "d.fair", *line)
    assert ("over the draft's cap" in ran.err) == bool(code)
    assert cli("check", draft, data).code == code
    assert "".join(sorted(rates(cli, draft, data, metric="selection_rate"))) == groups


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (BY_STATUS, 'give --positive-outcome. repaid holds "yes" (7 rows), "no" (2 rows)'),
        (YES, 'give --decision. The columns are "Age", "Status" and "pd"'),
        (YES + BY_STATUS, 'give --negative-decision. Write rest for "Declined" and "Withdrawn"'),
        (["--positive-outcome", "1"], '"1" is not on offer'),
        (["--positive-outcome", "yes,no"], "and some not"),
        (["--positive-outcome", ">1"], "does not hold numbers"),
        ([*YES, "--decision", "repaid"], '"repaid" is not on offer'),
        ([*YES, "--decision", "pd", "--positive-decision", "<5"], "from 0.01 to 0.9"),
        (["--bands", "age=30"], "one of the groups' columns"),
        (["--bands", "30"], "COLUMN=25,60"),
        (SELECTION, "reads no outcomes"),
    ],
)
def test_nothing_is_guessed_without_a_terminal(cli, loans, tmp_path, flags, said):
    ran = cli("init", tmp_path / "d.fair", "--data", loans, *LOAN_FLAGS, *flags)
    assert (ran.code, said in ran.err) == (2, True), ran.err
    assert not (tmp_path / "d.fair").exists()


def test_flags_on_a_table_need_one_and_never_replace_it(cli, loans):
    assert "with --data" in cli("init", "-", *LOAN_FLAGS).err
    assert "is the data" in cli("init", loans, "--force", "--data", loans, *LOAN_FLAGS).err


def test_data_that_check_would_refuse_is_reported_and_the_draft_stays(cli, write, tmp_path):
    data = write("d.csv", "g,y_pred,n\na,1,30\na,0,70\nb,1,40\nb,0,60\n")
    line = ["init", tmp_path / "d.fair", "--data", data, *SELECTION, "--groups", "g"]
    ran = cli(*line, "--positive-decision", "1")
    assert (ran.code, "table of counts" in ran.err) == (2, True)
    assert fairpolicy.load(tmp_path / "d.fair")
    assert "--count n" in cli(*line, "--positive-decision", "1", "--force", "--count", "n").out


PIECES = [*"ab1`\"\\#*,.=<>?' é表", "when", "unknown", "not available", "\t", "\u200b"]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=4).map("".join).filter(str.strip)


@settings(max_examples=12)
@given(st.lists(TEXTS, min_size=5, max_size=5, unique_by=match_key))
def test_any_names_and_values_are_drafted(cli, tmp_path, texts):
    group, decision, one, yes, no = texts
    with (data := tmp_path / "d.csv").open("w", encoding="utf-8", newline="") as stream:
        rows = [(g, d) for g in (one, "x", "y") for d in (yes, no, no, no)]
        csv.writer(stream, quoting=csv.QUOTE_ALL).writerows([(group, decision), *rows])
    flags = [f"--groups={group}", f"--decision={decision}", f"--positive-decision={yes}"]
    ran = cli("init", tmp_path / "d.fair", "--force", "--data", data, *SELECTION, *flags)
    assert ran.code == 0, ran.err
    assert rates(cli, tmp_path / "d.fair", data, metric="selection_rate")["x"] == 0.25


def test_a_line_break_is_spelt_in_a_heading_and_refused_in_a_class(cli, write, tmp_path):
    data = write("d.csv", '"Sex\n(stated)",y_pred,z\na,1,"n\no"\na,0,y\nb,1,y\nb,1,y\n')
    line = ["init", tmp_path / "d.fair", "--data", data, *SELECTION, "--groups", "sex (stated)"]
    assert "cannot spell" in cli(*line, "--decision", "z", "--positive-decision", "y").err
    assert cli(*line, "--positive-decision", "1").code == 0
    assert rates(cli, tmp_path / "d.fair", data, metric="selection_rate") == {"a": 0.5, "b": 1}


def test_compas(cli, outside_data, tmp_path):
    flags = "--harm false-accusation --groups race --outcome two_year_recid --positive-outcome 1"
    flags += " --decision decile_score --positive-decision >=5"
    cli("init", tmp_path / "d.fair", "--data", data := outside_data("compas.csv"), *flags.split())
    found = rates(cli, tmp_path / "d.fair", data, metric="fpr")
    assert (found["African-American"], found["Caucasian"]) == pytest.approx(
        (805 / 1795, 349 / 1488)
    )


def test_another_spelling_of_yes_is_never_drafted_as_a_no(cli, write, tmp_path):
    data = write("d.csv", "g,hired\na,Yes\na,No\na,No\na,No\nb,Yes\nb,Y\nb,No\nb,N\n")
    line = ["init", tmp_path / "p.fair", "--data", data, *SELECTION, "--direction=better"]
    line += ["--groups=g", "--decision=hired", "--negative-decision=rest", "--positive-decision"]
    refused = cli(*line, "Yes")
    assert (refused.code, "as in Yes,Y" in refused.err) == (2, True)
    assert cli(*line, "Yes,Y").code == 0
    assert rates(cli, tmp_path / "p.fair", data, metric="selection_rate") == {"a": 0.25, "b": 0.5}
