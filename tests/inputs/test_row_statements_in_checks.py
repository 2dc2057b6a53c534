"""What the statements on rows do to a check."""

import datetime as dt
import json

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, count, selection_rate

import fairpolicy
from fairpolicy import DataError

GAP = "require max(one_vs_all(selection_rate)) <= 0.1 "


def policy(text):
    return fairpolicy.parse(f"syntax 2 {text}")


def table(**groups):
    """From each group's people who are kept, half of them selected, and its people withdrawn."""
    rows = [
        (g or None, "done", at % 2) if at < kept else (g or None, "withdrawn", None)
        for name, (kept, withdrawn) in groups.items()
        for g in [name.strip("_")]
        for at in range(kept + withdrawn)
    ]
    return pd.DataFrame(rows, columns=["g", "status", "y_pred"])


EXCLUDE = 'groups g exclude rows where status in "withdrawn" up to 30% because "No decision." '
SMALL = 'ignore groups where size < 5 because "few" '


@pytest.mark.parametrize(
    ("groups", "more", "said"),
    [
        ({"a": (14, 6), "b": (14, 6)}, "", None),
        ({"a": (10, 6), "b": (10, 6)}, "", "37.5% of all rows (12 of 32)"),
        ({"a": (40, 0), "b": (10, 5)}, "", "33.3% of the rows of b (5 of 15)"),
        ({"a": (40, 0), "b": (40, 0), "c": (0, 6)}, SMALL, "100.0% of the rows of c"),
        ({"a": (40, 0), "b": (40, 0), "c": (2, 4)}, SMALL, "66.7% of the rows of c"),
        ({"a": (40, 0), "b": (40, 0), "c": (2, 2)}, SMALL, None),
        ({"a": (40, 0), "b": (40, 0), "_": (0, 1)}, SMALL, "100.0% of the rows of unknown group"),
    ],
)
def test_the_cap_holds_of_all_rows_and_of_each_group(groups, more, said):
    result = policy(EXCLUDE + more + GAP).check(table(**groups))
    assert result.verdict == ("inconclusive" if said else "pass")
    assert (said or "") in result.rules["reason"][0]


def test_every_row_is_accounted_for(cli, write):
    text = "syntax 2 " + EXCLUDE + SMALL + GAP + 'ignore unknown because "x"'
    data = table(a=(20, 3), b=(10, 1), c=(2, 0), _=(4, 1))
    files = write("p.fair", text), write("d.csv", data.to_csv(index=False))
    result = json.loads(cli("check", *files, "--format=json").out)
    assert result["accounts"] == [
        {"grouping": ["g"], "read": 41, "excluded": 5, "unknown": 4, "ignored": 2, "judged": 30}
    ]
    (excluded,) = result["excluded"]
    assert (excluded["condition"], excluded["because"]) == ('status in "withdrawn"', "No decision.")
    shares = [(own["group"], own["rows"], own["of"]) for own in excluded["groups"]]
    assert shares == [(["a"], 3, 23), (["b"], 1, 11), (["c"], 0, 2), (None, 1, 5)]
    stored = write("r.json", json.dumps(result))
    for form in ("text", "markdown", "html", "junit"):
        shown = cli("check", *files, "--format", form, "--verbose")
        assert "5 rows (12.2%, of 30% allowed)" in shown.out
        assert cli("show", stored, "--format", form, "--verbose")[:2] == shown[:2]


def test_a_fault_is_placed_in_a_row_that_is_not_excluded(write):
    path = write("d.csv", "g,status,y_pred\na,withdrawn,\na,done,1\nb,done,\n")
    with pytest.raises(DataError, match="blank in 1 row, first at line 4"):
        policy(EXCLUDE + GAP).check(path)


def test_a_count_is_that_many_rows_even_where_they_are_excluded():
    counts = table(a=(2, 1), b=(2, 1)).assign(n=[10, 10, 9, 10, 10, 1])
    result = policy(EXCLUDE + GAP).check(counts, count="n")
    assert "31.0% of the rows of a (9 of 29)" in result.rules["reason"][0]
    with pytest.raises(DataError, match='"n" is blank'):
        policy(EXCLUDE + GAP).check(counts.assign(n=[1, 1, None, 1, 1, 1]), count="n")


def test_idle_statements_get_a_note():
    text = EXCLUDE.replace('"withdrawn"', '"withdrwan"') + 'merge g in "b", "c" into "a" ' + GAP
    notes = " ".join(policy(text).check(table(a=(2, 0), b=(2, 0))).notes)
    assert 'No row matches `exclude rows where status in "withdrwan"`' in notes
    assert 'never occur: "c" in g' in notes


def test_merges_come_before_bands():
    text = 'groups g * age merge g in "a" into "b" require size >= 0 '
    text += 'merge age in "999" into unknown split age into "young" < 25 <= "old"'
    result = policy(text).check(pd.DataFrame({"g": list("abca"), "age": [20, 30, 30, 999]}))
    assert result.groups[["group", "size"]].to_numpy().tolist() == [
        ["b & young", 1],
        ["b & old", 1],
        ["c & old", 1],
    ]


@pytest.mark.parametrize(
    ("unit", "label"),
    [
        ("year", "2027"),
        ("quarter", "2027-Q1"),
        ("month", "2027-01"),
        ("week", "2026-W53"),
        ("day", "2027-01-02"),
    ],
)
def test_periods(unit, label, tmp_path):
    checked = policy(f"groups d split d by {unit} require size >= 1").check
    native = pd.DataFrame({"d": [dt.datetime(2027, 1, 2, 13), dt.datetime(2027, 1, 2)]})
    native.to_excel(tmp_path / "d.xlsx", index=False)
    for data in (native, native.astype(str), tmp_path / "d.xlsx"):
        assert checked(data).groups["group"].tolist() == [label]
    spelt = pd.DataFrame({"d": ["02/01/2027"]})
    assert checked(spelt, date_format="%d/%m/%Y").groups["group"].tolist() == [label]


@pytest.mark.parametrize(
    ("cell", "said"),
    [
        ("03/04/2026", r"either 3 April 2026 \(2026-04-03\) or 4 March 2026.*line 3"),
        ("2026-02-30", "no ISO date"),
        ("46023", "no ISO date"),
    ],
)
@pytest.mark.parametrize(
    "use",
    [
        "split d by month groups d",
        'groups g exclude rows where d < 2020-01-01 up to 5% because "x"',
    ],
)
def test_a_date_is_never_guessed(write, cell, said, use):
    with pytest.raises(DataError, match=said):
        policy(f"{use} require size >= 1").check(write("d.csv", f"g,d\na,2026-01-05\na,{cell}\n"))


def test_a_tie_at_the_edge_is_judged_both_ways():
    data = pd.DataFrame({"g": "a", "points": [9, 8, 8, 7, 1]})
    result = policy(
        "groups g positive decision when points in top 2 require selection_rate >= 0.4"
    ).check(data)
    assert result.rules[["cutoff", "value", "verdict"]].to_numpy().tolist() == [
        ["top 2 without ties", 0.2, "fail"],
        ["top 2 with ties", 0.6, "pass"],
    ]


def test_a_low_score_can_be_the_good_one():
    data = pd.DataFrame({"g": list("abab"), "pd": [0.01, 0.02, 0.2, 0.3], "y_true": [1, 1, 0, 0]})
    names = ["selection_rate", "auc", "scoring_rate", "mean_score", "brier", "calibration_error"]
    text = "groups g positive decision when pd <= 0.05 "
    result = policy(text + " ".join(f"x{at} = overall({n})" for at, n in enumerate(names))).check(
        data
    )
    brier, missed = (0.01**2 + 0.02**2 + 0.8**2 + 0.7**2) / 4, (0.03 + 0.8 + 0.7) / 4
    assert result.scores["value"].tolist() == pytest.approx([0.5, 1, 0.5, 0.1325, brier, missed])
    assert [score["cutoff"] for score in result.to_dict()["scores"]] == [0.05] + [None] * 5
    assert result.cautions == []


def test_each_class_in_turn():
    bands = list("A" * 30 + "B" * 60 + "C" * 10 + "A" * 35 + "B" * 10 + "C" * 55)
    data = pd.DataFrame({"g": np.repeat(["a", "b"], 100), "band": bands})
    text = 'groups g positive decision when band in each of "A", "B", "C" '
    checked = policy(text + "require min(one_vs_all(selection_rate, ratio)) >= 80%").check
    rules = checked(data).rules
    assert rules["cutoff"].tolist() == ["A", "B", "C"]
    assert rules["value"].tolist() == pytest.approx([30 / 35, 10 / 60, 10 / 55])
    with pytest.raises(DataError, match=r'"D", which is on no side'):
        checked(data.assign(band=["D", *bands[1:]]))


def test_cut_offs_share_the_risk_of_a_wrong_fail():
    # With all 20 selected, the exact lower limit is the tail's chance to the power 1/20.
    data = pd.DataFrame({"g": "a", "s": np.arange(10, 30)})
    text = "groups g confidence 90% positive decision when s >= 1, 2 require selection_rate <= 0.5"
    assert policy(text).check(data).rules["low"].tolist() == pytest.approx([0.05 ** (1 / 20)] * 2)


def test_an_estimated_edge_widens_the_limits():
    data = pd.DataFrame({"g": list("ab") * 200, "s": np.arange(400)})
    rule = "groups g confidence 95% require max(one_vs_all(selection_rate)) <= 1 positive decision"
    fixed, top = (policy(f"{rule} when s {w}").check(data).rules for w in (">= 300", "in top 25%"))
    assert top["value"][0] == fixed["value"][0] and top["high"][0] > 1.2 * fixed["high"][0]


STATED = (
    "groups g positive outcome when late <= 30 positive decision when pd <= 0.5 require tpr >= 0"
)
LOANS = pd.DataFrame({"g": list("aabb"), "late": [0, 31, 30, 0], "pd": [0.1, 0.9, 0.7, 0.2]})


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ({"threshold": 0.3}, "positive decision when pd <= 0.5"),
        ({"y_pred": "pd"}, "positive decision when pd <= 0.5"),
        ({"pos_label": 1}, "positive outcome when late <= 30"),
        ({"sensitive_features": "late"}, "says: groups g"),
    ],
)
def test_no_setting_overrides_the_policy(settings, said):
    with pytest.raises(DataError, match=said):
        policy(STATED).check(LOANS, **settings)


def test_another_column_for_a_role_stands_beside_the_verdict():
    assert policy(STATED).check(LOANS).groups["tpr"].tolist() == [1, 0.5]
    data = LOANS.assign(new=[0.6, 0.1, 0.1, 0.2])
    result = policy(STATED).check(data, y_score="new")
    assert result.groups["tpr"].tolist() == [0, 1]
    assert 'not covered by the policy: scores from "new"' in str(result).split("\nrequire")[0]
    comparison = fairpolicy.compare(policy(STATED), data, y_score=["pd", "new"])
    assert comparison.scores["cutoff"].tolist() == [0.5, 0.5]


def test_a_cut_off_on_another_scale_is_refused():
    with pytest.raises(DataError, match="another scale"):
        policy(STATED).check(LOANS.assign(pd=LOANS.pd * 100))


def test_a_decision_of_1_is_not_taken_for_positive_where_an_outcome_of_1_is_not():
    text = 'groups g positive outcome when defaulted in "0" against "1" require tpr >= 0'
    data = pd.DataFrame({"g": "a", "defaulted": [0, 0, 1], "y_pred": [0, 0, 1]})
    with pytest.raises(DataError, match="not clear whether 1 is positive"):
        policy(text).check(data)
    assert policy(text).check(data, pos_label=0).groups["tpr"].tolist() == [1]


def test_rows_of_zero_weight_are_dropped():
    data = table(a=(10, 0), b=(10, 0)).assign(w=[0] * 4 + [1] * 16)
    text = 'groups g weigh rows by w ignore unknown up to 20% because "x" ' + GAP
    result = policy(text).check(data)
    assert result.groups["size"].tolist() == [6, 10]
    assert result.verdict == "inconclusive" and "a lost 4 of 10" in result.rules["reason"][0]


def test_one_decision_blocks_only_its_cut_off_and_its_readers():
    text = "groups g positive decision when pd <= 0.5, 0.95 require selection_rate >= 0 require "
    text += "size >= 1"
    assert policy(text).check(LOANS).rules["verdict"].tolist() == ["pass", "inconclusive", "pass"]


def test_a_metric_frame_takes_merges_and_nothing_that_needs_rows():
    data = table(a=(4, 0), b=(2, 0), c=(2, 0))
    plain = {"y_true": data.y_pred, "y_pred": data.y_pred, "sensitive_features": data[["g"]]}
    merging = policy('groups g merge g in "c" into "b" ' + GAP)
    assert merging.check(MetricFrame(metrics=merging.metrics, **plain)).groups["size"].tolist() == [
        4,
        4,
    ]
    frame = MetricFrame(metrics={"count": count, "selection_rate": selection_rate}, **plain)
    with pytest.raises(DataError, match=r"(?s)has no rows.*exclude rows.*policy\.check\(table\)"):
        policy(EXCLUDE + GAP).check(frame)


def test_sqrt_and_log():
    data = pd.DataFrame({"g": list("aabb"), "y_true": [0, 0, 1, 1], "y_pred": [3.0, 5, 1, 1]})
    result = policy("groups g rmse = sqrt(mse) require log(mse) <= 3").check(data)
    assert result.groups["rmse"].tolist() == pytest.approx([17**0.5, 0])
    assert result.verdict == "inconclusive" and "undefined for b" in result.rules["reason"][0]
    sure = policy("groups g confidence 90% require sqrt(selection_rate) >= 0.5")
    rules = sure.check(pd.DataFrame({"g": "a", "y_pred": [1] * 20})).rules
    assert rules["low"][0] == pytest.approx(0.1 ** (1 / 40))


def test_the_new_york_tables_count_unknown_as_unknown():
    rows = [("White", 200, 95), ("Asian", 100, 45), ("Unknown", 100, 70)]
    data = pd.DataFrame(rows, columns=["race", "n", "k"]).assign(sex="F")
    result = fairpolicy.load("nyc-ll144").check(data, count="n", selected="k").to_dict()
    (asian,) = (group for group in result["groups"] if group["group"] == ["Asian"])
    assert asian["metrics"]["impact_ratio"] == pytest.approx(0.45 / 0.475)
    assert {"grouping": ["race"], "rows": 100} in result["unknown"]


def test_compas_needs_no_flag(outside_data):
    text = 'groups race positive outcome when two_year_recid in "1" against "0" '
    text += "positive decision when decile_score >= 5 require fpr <= 1"
    rates = policy(text).check(outside_data("compas.csv")).groups.set_index("group")["fpr"]
    assert rates[["African-American", "Caucasian"]].tolist() == pytest.approx(
        [0.4485, 0.2345], abs=5e-5
    )


def quarters(*last):
    """Three groups of 100 in each of four quarters, half of them selected, and then `last`."""
    rows = [(g, q, "done", d, 50) for q in "1234" for g in "abc" for d in (0, 1)]
    return pd.DataFrame([*rows, *last], columns=["g", "q", "status", "y_pred", "n"])


A_AND_C = [(g, "5", "done", d, 50) for g in "ac" for d in (0, 1)]


@pytest.mark.parametrize(
    ("last", "said"),
    [
        ([*A_AND_C, ("b", "5", "done", None, 100)], "all the rows of b where q = 5 were dropped"),
        ([("b", "5", "done", None, 100)], "all the rows of b where q = 5 were dropped"),
        ([*A_AND_C, ("b", "5", "withdrawn", None, 100)], "100.0% of the rows of b where q = 5"),
        ([*A_AND_C, ("b", "5", "done", None, 4)], None),
        ([*A_AND_C, ("b", "5", "withdrawn", None, 4)], None),
        ([(g, "5", "withdrawn", None, 100) for g in "abc"], None),
    ],
)
def test_no_group_vanishes_from_a_stratum_within_its_cap(last, said):
    text = EXCLUDE + SMALL + GAP + 'within q ignore unknown up to 30% because "x"'
    result = policy(text).check(quarters(*last), count="n", drop_incomplete=True)
    assert result.verdict == ("inconclusive" if said else "pass")
    assert (said or "") in result.rules["reason"][0]


def test_rows_that_are_left_out_cannot_hide_under_unexpected_names():
    expecting = policy(EXCLUDE + SMALL + GAP + 'expect g in "a", "b", "c"')
    renamed = quarters(*[(f"b{at}", "1", "withdrawn", None, 4) for at in range(50)])
    reason = expecting.check(renamed, count="n").rules["reason"][0]
    assert "100.0% of the rows of unknown group (200 of 200)" in reason
    with pytest.raises(DataError, match="not what the policy expects"):
        expecting.check(renamed.assign(status="done"), count="n", drop_incomplete=True)


def test_a_row_of_no_people_is_no_second_score():
    data = pd.DataFrame({"g": list("aab"), "y_score": [0.5, 0.9, 0.5], "n": [9, 0, 9]})
    result = policy("groups g require one_vs_all(mean_score) <= 0.1").check(data, count="n")
    assert result.verdict == "inconclusive" and "the same score" in result.rules["reason"][0]


@pytest.mark.parametrize(
    ("unit", "label"), [("month", "2026-13"), ("week", "2026-W54"), ("month", "2026-W05")]
)
def test_a_period_that_does_not_exist_is_refused(unit, label):
    with pytest.raises(DataError, match="no ISO date"):
        policy(f"groups d split d by {unit} require size >= 1").check(pd.DataFrame({"d": [label]}))


@pytest.mark.parametrize("fold", ["mean({})", "top_mean({}, 1)", "owa({}, [1, 1, 1])"])
@pytest.mark.parametrize("rule", ["log(abs({})) < 0", "1 / abs({}) > 1"])
def test_signed_gaps_that_cancel_are_0(fold, rule):
    """The rates 0.1, 0.3 and 0.8 lie -0.3, -0.1 and 0.4 from their mean."""
    selected = [at < count for count in (1, 3, 8) for at in range(10)]
    data = pd.DataFrame({"g": np.repeat(list("abc"), 10), "y_pred": selected})
    score = fold.format("one_vs_mean(selection_rate, signed)")
    assert policy(f"groups g require {rule.format(score)}").check(data).verdict == "inconclusive"


def test_what_rounding_leaves_of_the_log_of_1_is_0():
    data = pd.DataFrame({"g": np.repeat(list("abc"), [7, 2, 1])})
    assert 0.7 + 0.2 + 0.1 < 1
    result = policy("groups g require 1 / log(overall(share)) <= 0").check(data)
    assert result.verdict == "inconclusive"
