"""Ordinary input that would be read as something else, on a frame, a file and a lazy engine."""

import io

import duckdb
import pandas as pd
import polars as pl
import pytest

import fairpolicy
from fairpolicy import DataError

GAP = "groups g gap = max(one_vs_all(selection_rate)) require gap <= 0.1 "
UNKNOWN = 'ignore unknown because "x" '


@pytest.fixture(params=["file", "pandas", "polars", "duckdb"])
def check(request, write):
    """Takes a policy, and a table as CSV with a space between its rows."""

    def checked(text, rows, **settings):
        content = rows.replace(" ", "\n").replace("~", " ") + "\n"
        table = pd.read_csv(io.StringIO(content), keep_default_na=False, na_values=[""])
        data = {
            "file": lambda: write("d.csv", content),
            "pandas": lambda: table,
            "polars": lambda: pl.from_pandas(table).lazy(),
            "duckdb": lambda: duckdb.from_df(table),
        }[request.param]()
        policy = fairpolicy.parse(text) if " " in text else fairpolicy.load(text)
        return policy.check(data, **settings).to_dict()

    return checked


def account(result):
    (found,) = result["accounts"]
    return found["read"], found["excluded"], found["unknown"], found["judged"]


@pytest.mark.parametrize("word", ["NA", "n/a", "?", "Not~provided", "Declined~to~answer"])
def test_no_answer_is_no_class(check, word):
    rows = f"g,y_pred f,1 f,1 f,{word} f,{word} m,1 m,1 m,0 m,0"
    with pytest.raises(DataError, match='a word for "no answer"') as caught:
        check(GAP, rows, pos_label=1)
    merge = caught.value.hint.split("`")[1]
    result = check(GAP + UNKNOWN + merge, rows, drop_incomplete=True)
    assert (result["scores"][0]["value"], account(result)) == (0.5, (8, 0, 2, 6))
    with pytest.raises(DataError, match="is blank in 2 rows"):
        check(GAP + merge, rows)
    listed = f'positive decision when y_pred in "1" against "0", "{word.replace("~", " ")}"'
    assert check(GAP + listed, rows)["verdict"] == "pass"


@pytest.mark.parametrize(("yes", "no"), [("approved", "declined"), ("granted", "refused"), "+-"])
def test_a_refusal_is_a_class(check, yes, no):
    rows = f"g,y_pred f,{yes} f,{no} m,{yes} m,{no}"
    assert check(GAP, rows, pos_label=yes)["verdict"] == "pass"


def test_a_merged_cell_is_not_compared_so_its_row_stays(check):
    rows = "g,y_pred,ltv,day f,1,NA,none f,0,999,2026-01-01 f,0,90,2026-01-01 m,1,5,2026-01-01"
    rows += " m,0,~na~,1900-01-01 m,1,5,2019-01-01"
    text = GAP + 'exclude rows where ltv > 80 or day < 2020-01-01 up to 50% because "x" '
    with pytest.raises(DataError, match="no number"):
        check(text, rows)
    text += 'merge ltv in "NA", "999" into unknown merge day in "none", "1900-01-01" into unknown'
    result = check(text, rows)
    assert (result["verdict"], account(result)) == ("pass", (6, 2, 0, 4))
    assert not any("merge" in note for note in result["notes"])


@pytest.mark.parametrize(
    ("statements", "settings"),
    [
        ("require selection_rate > 0 positive decision when x > 1", {}),
        ("require mean_score > 0", {"y_score": "x"}),
        ("require base_rate > 0 positive outcome when x > 1", {}),
        ("metric x require x > 0", {}),
        ("require selection_rate > 0 weigh rows by x", {}),
    ],
)
def test_merging_into_unknown_works_on_each_column_of_numbers(check, statements, settings):
    rows = "g,y_pred,x f,1,2 f,0,1 f,1,NA f,1,-9 m,1,2 m,0,1"
    text = f'groups g {UNKNOWN} {statements} merge x in "NA", "-9" into unknown'
    with pytest.raises(DataError, match="is blank in 2 rows"):
        check(text, rows, **settings)
    result = check(text, rows, drop_incomplete=True, **settings)
    assert (result["verdict"], account(result)) == ("pass", (6, 0, 2, 4))


def test_other_text_is_still_refused_at_its_own_line(write):
    path = write("d.csv", "g,y_score\nf,NA\nf,0.5\nm,high\n")
    policy = fairpolicy.parse('groups g require mean_score > 0 merge y_score in "NA" into unknown')
    with pytest.raises(DataError, match=r'in 1 row, first at line 4: "high"'):
        policy.check(path, drop_incomplete=True)


def test_chances_may_be_merged_or_a_rounding_below_zero(check):
    text = f'estimate g from "a" = a, "b" = b, "c" = c because "x" confidence 95% {UNKNOWN} {GAP}'
    text += " ".join(f'merge {name} in "NA" into unknown' for name in "abc")
    rows = "a,b,c,y_pred 0.9,0.1,-2.8e-17,1 0.2,0.3,0.5,0 0.1,0.1,0.8,1 NA,NA,NA,1"
    assert account(check(text, rows)) == (4, 0, 1, 3)


def test_a_count_of_only_0_or_1_is_no_way_round_a_cap(check):
    rows = "g,y_pred,n" + " f,1,1" * 25 + " f,0,1" * 25 + " f,0,0" * 50 + " m,1,1 m,0,1" * 25
    result = check(GAP, rows, count="n")
    assert (result["verdict"], account(result)) == ("inconclusive", (150, 0, 50, 100))
    capped = check(GAP + 'ignore unknown up to 40% because "x"', rows, count="n")
    assert "f lost 50 of 100" in capped["cautions"][0]["text"]


def test_rows_that_count_nobody_are_told(check):
    result = check(GAP, "g,y_pred,n f,1,5 f,0,5 f,0,0 f,0,0 m,1,7 m,0,7", count="n")
    assert account(result) == (24, 0, 0, 24)
    assert "The count is 0 in 2 rows" in result["notes"][0]


@pytest.mark.parametrize("cell", ["na", "~N/A~", "<5", ""])
def test_the_count_of_an_excluded_row_is_read_only_if_a_cap_needs_it(check, cell):
    rows = f"g,y_pred,n f,1,5 f,0,5 m,1,7 m,0,7 x,1,{cell}"
    text = GAP + 'exclude rows where g in "x" up to {} because "x"'
    result = check(text.format("100%"), rows, count="n")
    assert result["verdict"] == "pass" and "not read in 1 excluded row" in result["notes"][0]
    with pytest.raises(DataError, match='the column "n"'):
        check(text.format("99%"), rows, count="n")


def test_a_number_goes_by_the_edges_and_not_by_a_label(check):
    rows = "g,y_pred" + " 1,1" * 8 + " 1,0" * 2 + " 2,1" * 8 + " 2,0" * 2 + " 3,1" * 2 + " 3,0" * 8
    result = check(GAP + 'split g into "1" < 3 <= "2"', rows)
    assert [(group["group"], group["size"]) for group in result["groups"]] == [
        (["1"], 20),
        (["2"], 10),
    ]
    assert result["scores"][0]["value"] == pytest.approx(0.6)


def test_an_impossible_age_is_unknown_to_the_built_in(check):
    people = [(20, 8), (40, 8), (70, 2), *[(8888, 10)] * 3]
    rows = "sex,age,y_true,y_pred" + "".join(
        f" {sex},{age},1,{int(at < approved)}"
        for sex in ("female", "male")
        for age, approved in people
        for at in range(10)
    )
    result = check("consumer-credit", rows)
    (by_age,) = (rule for rule in result["rules"] if rule["name"] == "approval_by_age")
    assert (by_age["verdict"], by_age["value"]) == ("fail", pytest.approx(0.25))
    assert {"grouping": ["age"], "rows": 60} in result["unknown"]


@pytest.mark.parametrize("call", ["one_vs_all", "one_vs_highest", "one_vs_rest", "one_vs_mean"])
@pytest.mark.parametrize(
    "rows",
    [
        "a,u,-5 a,u,-3 b,u,-0.5 b,u,-0.3",
        "a,u,0.1 a,u,0.2 a,u,-0.3 b,u,0.1 b,u,0.2 b,u,-0.3",
        "a,u,0.1 a,v,0.2 a,w,-0.3 b,u,0.1 b,v,0.2 b,w,-0.3",
    ],
    ids=["negative", "cancelling in a cell", "cancelling among cells"],
)
def test_a_ratio_of_negative_or_cancelling_means_is_undefined(check, call, rows):
    text = f"groups g require min({call}(mean_score, ratio)) >= 80% warn size > 0 across h"
    result = check(text, f"g,h,y_score {rows}")
    assert (result["verdict"], result["rules"][0]["value"]) == ("inconclusive", None)


def test_so_is_a_ratio_of_perfect_calibrations(check):
    rows = "g,y_true,y_score" + "".join(
        f" {g},{int(at < hits)},{hits / 10}" for g in "ab" for hits in (1, 7) for at in range(10)
    )
    result = check("groups g require one_vs_all(calibration_error, ratio) >= 80%", rows)
    assert (result["verdict"], result["rules"][0]["value"]) == ("inconclusive", None)


def test_classes_that_turn_against_a_fixed_outcome_are_refused(check):
    each = 'groups g positive decision when y_pred in each of "A", "B", "C" require '
    rows = "g,y_true,y_pred a,A,A a,B,B a,C,C b,A,A b,B,B b,C,B"
    with pytest.raises(DataError, match="against one fixed outcome"):
        check(each + "max(one_vs_all(tpr)) <= 0.1", rows, pos_label="A")
    bands = "g,y_true,y_pred a,1,A a,1,B a,1,C a,0,C b,1,A b,1,B b,1,C b,0,A"
    assert check(each + "max(one_vs_all(tpr)) <= 0.1", bands)["verdict"] == "pass"


def test_the_outcomes_are_no_scores(check):
    with pytest.raises(DataError, match="both outcomes and scores"):
        check("groups g require auc > 0.7", "g,y_true a,1 a,0 b,1 b,0", y_score="y_true")


def test_a_frame_is_refused_under_other_edges_with_the_same_labels():
    at_25, at_40 = (fairpolicy.parse(f'{GAP} split g into "1" < {e} <= "2"') for e in (25, 40))
    inputs = {"y_pred": [1, 0, 1, 1, 0, 0], "sensitive_features": {"g": [20, 20, 30, 30, 50, 50]}}
    assert at_25.check(at_25.frame(**inputs)).passed
    assert at_40.check(fairpolicy.parse(GAP).frame(**inputs)).verdict == "fail"
    for other in (at_40, fairpolicy.parse(GAP)):
        with pytest.raises(DataError, match="another `split`"):
            other.check(at_25.frame(**inputs))
        with pytest.raises(DataError, match="another `split`"):
            other["gap"](at_25.frame(**inputs))


def test_the_callers_weights_stand_beside_the_verdict_of_a_frame():
    policy = fairpolicy.parse(GAP)
    inputs = {"y_pred": [1, 0, 1, 0], "sensitive_features": {"g": list("aabb")}}
    result = policy.check(policy.frame(**inputs, sample_weight=[3, 1, 1, 1]))
    assert result.scores.value.item() == 0.25
    assert "Set by the caller" in (opening := str(result).split("\nrequire")[0])
    assert 'weights from "sample_weight"' in opening
