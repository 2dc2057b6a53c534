"""Tables of counts: read when they are described, and never taken for people when they are not."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

import fairpolicy
from fairpolicy import DataError
from tests.inputs import table_shapes
from tests.inputs.holders import EVERY_WAY, frame
from tests.inputs.holders import held as held

RATIO = fairpolicy.parse("groups g require min(one_vs_all(selection_rate, ratio)) >= 80%")
SUMMARY = "g,Applicants,Selected\na,200,40\nb,300,90\n"
GERMAN_CREDIT = {"german_credit.csv": pd.read_csv(table_shapes.GERMAN_CREDIT)}
NAMED = {"count": "Applicants", "selected": "Selected"}


@pytest.mark.parametrize("held", EVERY_WAY, indirect=True)
@pytest.mark.parametrize("total", ["", "Total,500,130\n"])
def test_one_row_a_group(held, total):
    result = RATIO.check(held(SUMMARY + total), **NAMED).to_dict()
    assert result["rules"][0]["value"] == pytest.approx(0.2 / 0.3)
    assert [g["counts"]["selection_rate"] for g in result["groups"]] == [[40, 200], [90, 300]]
    assert result["evidence"]["data"]["rows"] == 500
    assert any("Skipped the row" in note for note in result["notes"]) == bool(total)


def test_it_equals_a_row_for_each_decision():
    text = "groups g confidence 90% require max(one_vs_all(tpr), one_vs_all(mean_score)) <= 0.5"
    wide = frame(
        "g,y_true,y_score,w,n,k\na,1,.5,2,30,20\na,0,.1,1,40,0\nb,1,.7,1,9,9\nb,1,.2,3,50,7"
    )
    long = pd.concat([wide.assign(y_pred=1, n=wide.k), wide.assign(y_pred=0, n=wide.n - wide.k)])
    policy, shared = fairpolicy.parse(text), {"count": "n", "sample_weight": "w"}
    ours, theirs = policy.check(wide, selected="k", **shared), policy.check(long, **shared)
    pd.testing.assert_frame_equal(ours.groups, theirs.groups)


def test_subtotals_that_add_up_are_skipped():
    rows = "g,h,Applicants,Selected\na,x,10,1\na,y,20,2\na,Total,30,3\nb,x,40,4\nTotal,,70,7\n"
    result = fairpolicy.parse("groups g * h require size >= 1").check(frame(rows), **NAMED)
    assert result.groups["size"].tolist() == [10, 20, 40]


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ("c,10,11", r'more people than "Applicants", first at line 4'),
        ("c,10,-1", "is negative, first at line 4"),
        ("c,10,0.4", "is not a whole number, first at line 4"),
        ("c,10,", "is blank in 1 row, first at line 4"),
        ("Total,510,130", "130 selected of 510, and the rows that it totals 130 of 500"),
        ("Total,500,131", "131 selected of 500"),
    ],
)
def test_impossible_figures_are_refused(write, row, said):
    with pytest.raises(DataError, match=said):
        RATIO.check(write("d.csv", SUMMARY + row), **NAMED)


@pytest.mark.parametrize(
    "settings", [{"count": None}, {"count": 1}, {"y_pred": "Selected"}, {"threshold": 1}]
)
def test_selected_needs_a_count_and_no_other_decision(settings):
    with pytest.raises(DataError, match="counts the positive decisions"):
        RATIO.check(frame(SUMMARY), **NAMED | settings)


YEARS = "".join(
    f"{year},{g},{d},{(year + 7 * d) % 50 * ord(g)}\n"
    for year in (2023, 2024, 2025)
    for g in "ab"
    for d in (0, 1)
)
COUNTS = {
    "German": "g,y_pred,Anzahl\na,1,10\na,0,90\nb,1,60\nb,0,40\n",
    "weight": "g,y_pred,weight,share\na,1,10,.1\na,0,90,.9\nb,1,60,.6\nb,0,40,.4\n",
    "nobody in one": "g,y_pred,人数\na,0,90\nb,1,60\nb,0,40\nc,1,5\nc,0,5\n",
    "years": "Jahr,g,y_pred,Anzahl\n" + YEARS,
    "a written index": "row,g,y_pred,x\n0,a,1,10\n1,a,0,90\n2,b,1,60\n3,b,0,40\n",
    "wide": "g,y_pred,north,south\na,1,10,\na,0,90,3\nb,1,60,8\nb,0,,40\n",
    "a key left out": "g,y_pred,n\na,1,10\na,1,7\na,0,90\nb,1,60\nb,0,40\n",
    "a band settles it": "g,band,y_pred,x\n"
    + "a,low,0,50\na,mid,0,40\na,top,1,10\nb,low,0,20\nb,mid,0,20\nb,top,1,60\n",
}
SHARES = {
    "shares": "g,y_pred,proportion\nf,0,.95\nf,1,.05\nm,1,.75\nm,0,.25\n",
    "text": "g,y_pred,Anteil\nf,0,95%\nf,1,5%\nm,1,75%\nm,0,25%\n",
    "a decimal comma": 'g,y_pred,part\nf,0,"87,5 %"\nf,1,"12,5 %"\nm,1,"75 %"\nm,0,"25 %"\n',
}


@pytest.mark.parametrize("name", COUNTS)
def test_counts_are_known_by_their_shape(held, name):
    table = held(COUNTS[name])
    with pytest.raises(DataError, match="looks like a table of counts") as refusal:
        RATIO.check(table)
    assert "name the column that has" in refusal.value.hint and "--count 1" in refusal.value.hint
    assert RATIO.check(table, count=1).cautions == []


@pytest.mark.parametrize("held", EVERY_WAY, indirect=True)
def test_every_engine_refuses_an_export(held):
    with pytest.raises(DataError, match="looks like a table of counts"):
        RATIO.check(held(COUNTS["years"]))


@pytest.mark.parametrize("name", SHARES)
def test_shares_are_not_offered_as_counts(held, name):
    with pytest.raises(DataError, match="looks like a table of counts") as refusal:
        RATIO.check(held(SHARES[name]))
    assert refusal.value.hint.startswith("shares and percentages do not say how many people")


def test_the_command_refuses_until_it_is_told(cli, write):
    files = write("p.fair", str(RATIO)), write("d.csv", COUNTS["German"])
    assert cli("check", *files).code == 2
    assert cli("check", *files, "--count", "Anzahl").code == 1
    assert "one person a row" in cli("check", *files, "--count", "1").out


@pytest.mark.parametrize("header", ["g,y_pred,,", "g,y_pred,x,x"])
def test_a_column_needs_no_name_of_its_own(write, header):
    rows = "a,1,u,10\na,0,u,90\nb,1,u,60\nb,0,u,40\na,1,v,3\na,0,v,8\n"
    with pytest.raises(DataError, match=r"beside the numbers in .\(column 4\)"):
        RATIO.check(write("d.csv", f"{header}\n{rows}"))


def test_a_column_of_lists_hides_nothing(tmp_path):
    table = frame(COUNTS["German"]).assign(ids=[[1], [2, 3], [4], [5]])
    table.to_parquet(tmp_path / "d.parquet")
    for data in (table, pl.from_pandas(table).lazy(), tmp_path / "d.parquet"):
        with pytest.raises(DataError, match="looks like a table of counts"):
            RATIO.check(data)


def by_job(seed, people, jobs):
    """Women are hired at 20% and men at 60%, in jobs of uneven size."""
    rng = np.random.default_rng(seed)
    g, job = rng.choice(["f", "m"], people), rng.choice(jobs, people, p=rng.dirichlet([1] * jobs))
    hired = rng.random(people) < np.where(g == "f", 0.2, 0.6)
    return pd.DataFrame({"g": g, "job": job, "y_pred": hired.astype(int)})


@pytest.mark.parametrize("seed", range(10))
def test_a_sparse_export_is_refused_and_its_people_are_not(seed):
    people = by_job(seed, 600, 40)
    assert RATIO.check(people).verdict == "fail"
    with pytest.raises(DataError, match="looks like a table of counts"):
        RATIO.check(people.groupby(list(people), as_index=False).size())


def test_an_export_that_is_sorted_by_decision_is_refused_however_long(tmp_path):
    export = by_job(0, 200_000, 20_000).groupby(["y_pred", "g", "job"], as_index=False).size()
    export.to_csv(tmp_path / "d.csv", index=False)
    for data in (export, duckdb.from_df(export), tmp_path / "d.csv"):
        with pytest.raises(DataError, match="looks like a table of counts"):
            RATIO.check(data)


def test_no_number_of_columns_hides_an_export():
    export = by_job(0, 600, 40).groupby(["g", "job", "y_pred"], as_index=False).size()
    sums = np.random.default_rng(0).poisson(20, (len(export), 1000))
    with pytest.raises(DataError, match="looks like a table of counts"):
        RATIO.check(pd.concat([pd.DataFrame(sums).add_prefix("sum"), export], axis=1))


def test_scores_that_never_repeat_are_no_sign_of_an_export():
    people = by_job(0, 600, 40).assign(y_score=np.random.default_rng(0).random(600))
    assert fairpolicy.parse("groups g require mean_score >= 0").check(people).verdict == "pass"


def test_counts_are_no_weights():
    with pytest.raises(DataError, match='it has the column "n"'):
        RATIO.check(frame(COUNTS["a key left out"]), sample_weight="n")


def test_arrays_are_people():
    table = frame(COUNTS["German"])
    given = {"y_true": table.Anzahl, "y_pred": table.y_pred, "sensitive_features": table[["g"]]}
    assert RATIO.check(RATIO.frame(**given)).verdict == "pass"


def test_generated_tables_are_told_apart(monkeypatch):
    monkeypatch.setattr(table_shapes, "real_files", lambda: GERMAN_CREDIT)
    tallies = table_shapes.simulate(3)
    assert tallies["exports", "all"]["refused"] >= 58  # of 60
    assert tallies["people", "all"]["refused"] == 0
    assert not any(tally["differing"] for tally in tallies.values())


@pytest.mark.parametrize(
    "text",
    [
        "id,g,y_pred\n7,a,1\n8,a,0\n9,b,1\n10,b,0\n",
        "g,y_pred,y_true,year\na,1,1,2025\na,0,0,2025\nb,1,0,2025\nb,0,1,2025\n",
        "g,y_pred,age\na,1,30\na,1,41\na,0,25\na,0,52\nb,1,33\nb,1,47\nb,0,61\nb,0,29\n",
        "g,y_pred,n\na,1,1\na,0,1\nb,1,1\nb,0,1\n",
        "g,y_pred,loss\na,1,Part\na,0,None\nb,1,Part\nb,0,Total\n",
    ],
)
def test_people_are_not_taken_for_counts(write, text):
    result = RATIO.check(write("d.csv", text))
    assert (result.verdict, result.cautions) == ("pass", [])


def test_a_rate_a_group_is_no_score(write):
    rows = "sex,race,n,rate\nF,a,100,0.45\nM,a,120,0.55\nF,b,90,0.35\nM,b,80,0.6\n"
    policy = fairpolicy.load("nyc-ll144-scoring")
    for data in (write("d.csv", rows), frame(rows)):
        with pytest.raises(DataError, match=r"each group has one score.*look like rates"):
            policy.check(data, y_score="rate", count="n")
