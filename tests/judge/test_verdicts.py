"""The rules of judgement, each on a table small enough to work by hand."""

import datetime

import numpy as np
import pandas as pd
import pytest

import fairpolicy
from fairpolicy import DataError
from fairpolicy.measures import pairs


def positives(**groups):
    """Each group is (true positives, positives); with no positives it has one negative."""
    rows = [
        row
        for g, (hits, among) in groups.items()
        for row in [(g, 1, 1, hits), (g, 1, 0, among - hits), (g, 0, 0, int(not among))]
    ]
    return pd.DataFrame(rows, columns=["g", "y_true", "y_pred", "n"])


def check(text, table, **settings):
    return fairpolicy.parse(text).check(table, count="n", **settings)


SPREAD = positives(a=(480, 600), b=(210, 300), c=(50, 100))  # 0.8, 0.7 and 0.5
ONE_UNDEFINED = positives(a=(9, 10), b=(3, 10), c=(0, 0))


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("mean(one_vs_all(tpr))", 0.2),
        ("l1(one_vs_all(tpr))", 0.6),
        ("l2(one_vs_all(tpr))", 0.14**0.5),
        ("lq(one_vs_all(tpr), 5000)", 0.3),
        ("owa(one_vs_all(tpr), [1, 0, 3])", 0.25),
        ("top_mean(one_vs_all(tpr), 50%)", 0.4 / 1.5),
        ("share_above(one_vs_all(tpr), 0.2)", 1 / 3),
        ("share_below(one_vs_all(tpr), 0.2)", 1 / 3),
        ("share_above(one_vs_all(tpr), 0.15) weighted by size", 0.4),
        ("max(one_vs_all(tpr)) weighted by size", 0.18),
        ("max(one_vs_mean(tpr))", 0.24),
        ("mean(tpr) weighted by size", 0.74),
        ('max(one_vs_group(tpr, "b")) weighted by inverse_size', 0.2 * 12 / 7),
        ("all_in_one(tpr, hsic)", 2 * (0.036**2 + 0.012**2 + 0.024**2)),
        ("-max(-tpr) + 2 * 3 - 8 / 4 / 2", 5.5),
    ],
)
def test_values(expression, value):
    (score,) = check(f"groups g x = {expression}", SPREAD).to_dict()["scores"]
    assert score["value"] == pytest.approx(value)


@pytest.mark.parametrize(
    ("condition", "verdict"),
    [
        ("max(one_vs_all(tpr)) <= 0.5", "fail"),
        ("0.5 >= max(one_vs_all(tpr))", "fail"),
        ("max(one_vs_all(tpr)) <= 0.7", "inconclusive"),
        ("max(one_vs_all(tpr)) >= 0.5", "inconclusive"),
        ("max(one_vs_all(tpr)) >= 0.7", "inconclusive"),
        ("max(one_vs_all(tpr)) weighted by size <= 0.1", "inconclusive"),
        ("mean(one_vs_all(tpr)) <= 0.1", "inconclusive"),
        ("max(one_vs_all(tpr)) * 1 <= 0.5", "inconclusive"),
        ("min(tpr) >= 0.5", "fail"),
        ("min(tpr) >= 0.3", "inconclusive"),
        ("min(tpr) <= 0.5", "inconclusive"),
        ("tpr >= 0.5", "fail"),
        ("tpr >= 0.1", "inconclusive"),
        ("one_vs_highest(tpr, ratio) >= 0.8", "fail"),
        ("one_vs_highest(tpr, ratio) <= 0.2", "inconclusive"),
        ("one_vs_highest(tpr - 1, ratio) >= 2", "inconclusive"),
        ("one_vs_highest(tpr - 1, signed) >= -0.5", "fail"),
        ("one_vs_highest(tpr - 0.3, ratio) >= 0.5", "fail"),
        ("tpr >= 0.1 or positives < 1", "pass"),
        ("tpr >= 0.1 and size > 0", "inconclusive"),
        ("tpr >= 0.1 and size > 5", "fail"),
        ("all_in_one(tpr) <= 9", "inconclusive"),
        ('one_vs_group(accuracy, "nobody") <= 9', "inconclusive"),
        ("overall(tpr) >= 0.6", "pass"),
        ("1 / (overall(tpr) + 0.1 + 0.2 - 0.9) >= 0", "inconclusive"),
    ],
)
def test_undefined_values(condition, verdict):
    assert check(f"groups g require {condition}", ONE_UNDEFINED).verdict == verdict


@pytest.mark.parametrize(
    "condition",
    [
        "one_vs_all(tpr) <= 1",
        "one_vs_mean(tpr) <= 1",
        "one_vs_highest(tpr) <= 1",
        'one_vs_group(tpr, "a") <= 1',
        "max(one_vs_all(tpr), 0) <= 1",
        "all_in_one(tpr) <= 1",
    ],
)
def test_one_group_is_never_a_passed_comparison(condition):
    (rule,) = check(f"groups g require {condition}", positives(a=(1, 2))).to_dict()["rules"]
    assert rule["verdict"] == "inconclusive"
    assert "needs two groups" in rule["reason"]


@pytest.mark.parametrize(
    ("condition", "verdict"),
    [
        ('one_vs_group(tpr, "c") <= 1 and tpr > 0.6', "fail"),
        ('(one_vs_group(tpr, "c") <= 1 and tpr > 0.6) or size > 5000', "fail"),
        ('one_vs_group(tpr, "c", signed) > 0.1', "pass"),
        ('one_vs_group(tpr, "c", signed) > 0.1 or size > 5000', "pass"),
    ],
)
def test_the_reference_group_is_held_to_what_does_not_refer_to_it(condition, verdict):
    assert check(f"groups g require {condition}", SPREAD).verdict == verdict


def test_ignored_groups_stay_in_pooled_values_and_in_rules_on_counts():
    text = """groups g ignore groups where size < 200 because "few"
        pooled = overall(tpr) gap = max(one_vs_all(tpr))
        require gaps: gap <= 0.1 require sizes: size >= 200
        require lost: one_vs_group(tpr, "c") < 1"""
    result = check(text, SPREAD).to_dict()
    assert [score["value"] for score in result["scores"]] == pytest.approx([0.74, 0.1])
    assert [rule["verdict"] for rule in result["rules"]] == ["pass", "fail", "inconclusive"]
    assert "c is ignored" in result["rules"][2]["reason"]


def test_ignoring_everyone_passes_nothing():
    text = 'groups g ignore groups where size > 0 because "all" require tpr >= 0'
    assert check(text, SPREAD).verdict == "inconclusive"


STRATA = pd.concat(
    [positives(a=(5, 10), b=(5, 10)).assign(s="x"), positives(a=(2, 2), b=(0, 2)).assign(s="y")]
)


@pytest.mark.parametrize(
    ("ignore", "verdicts"),
    [
        ("size < 0", {"x": "pass", "y": "fail"}),
        ("share < 20%", {"x": "pass"}),
        ("share < 100%", {None: "inconclusive"}),
    ],
)
def test_strata_are_judged_apart(ignore, verdicts):
    text = (
        f'groups g within s ignore strata where {ignore} because "few" require one_vs_all(tpr) < 1'
    )
    result = check(text, STRATA).to_dict()
    assert {rule["stratum"].get("s"): rule["verdict"] for rule in result["rules"]} == verdicts
    assert len(result["groups"]) == 4


def test_a_missing_stratum_makes_a_row_unknown():
    result = check("groups g within s require one_vs_all(tpr) < 1", STRATA.replace("y", None))
    assert (result.verdict, result.to_dict()["unknown"][0]["rows"]) == ("inconclusive", 4)


def test_unknown_rows_do_not_soften_a_fail():
    table = SPREAD.replace("b", None)
    assert check("groups g require max(one_vs_all(tpr)) <= 0.1", table).verdict == "fail"


def test_expected_values():
    text = "groups g require tpr > 0 expect g in "
    assert check(text + '"A", "b", "c"', SPREAD).passed
    result = check(text + '"a", "b", "c", "d"', SPREAD).to_dict()
    assert (result["verdict"], result["absent"][0]["groups"]) == ("inconclusive", [["d"]])
    with pytest.raises(DataError, match='holds "c"'):
        check(text + '"a", "b"', SPREAD)


@pytest.mark.parametrize("ages", [[24.9, 25, 60, 60.1], ["Young", "25", "mid", "61"]])
def test_boundaries_belong_where_the_policy_says(ages):
    text = 'groups age split age into "young" < 25 <= "mid" <= 60 < "old" x = size'
    groups = check(text, pd.DataFrame({"age": ages, "n": 1})).to_dict()["groups"]
    assert [(*g["group"], g["size"]) for g in groups] == [("young", 1), ("mid", 2), ("old", 1)]
    with pytest.raises(DataError, match='holds "n/a"'):
        check(text, pd.DataFrame({"age": ["30", "n/a"], "n": 1}))


@pytest.mark.parametrize(
    ("day", "overall", "verdicts"),
    [("2028-03-31", "pass", ["waived", "pass"]), ("2028-04-01", "fail", ["fail", "pass"])],
)
def test_a_waiver_holds_through_its_day(day, overall, verdicts):
    text = """groups g, h review by 2028-03-31
        require r: min(tpr) >= 0.6 waive r until 2028-03-31 because "retraining" """
    result = check(text, SPREAD.assign(h="all"), as_of=datetime.date.fromisoformat(day))
    rules = result.to_dict()["rules"]
    assert (result.verdict, [rule["verdict"] for rule in rules]) == (overall, verdicts)
    assert ("would fail" if result else "ran out") in rules[0]["reason"]
    assert any("due for review" in note for note in result.notes) != result.passed


def test_a_waiver_covers_only_its_rule_and_its_grouping():
    text = """groups g, h require r: min(tpr) >= 0.9 require s: min(tpr) >= 0.9 across h
        waive r across H until 2999-01-01 because "x" """
    rules = check(text, SPREAD.assign(h="all")).to_dict()["rules"]
    assert [rule["verdict"] for rule in rules] == ["fail", "waived", "fail"]


@pytest.mark.parametrize(
    ("rules", "verdict"),
    [
        ("warn tpr > 1", "inconclusive"),
        ("warn size > 0", "inconclusive"),
        ("warn tpr > 1 require size > 0", "pass"),
        ("require tpr > 0 require size > 0", "inconclusive"),
        ("require tpr > 0 require size < 0", "fail"),
    ],
)
def test_only_required_rules_decide(rules, verdict):
    assert check(f"groups g {rules}", ONE_UNDEFINED).verdict == verdict


def test_a_pass_by_weights_alone_is_noted():
    result = check("groups g require max(one_vs_all(tpr)) weighted by size <= 0.2", SPREAD)
    assert result.passed
    assert result.to_dict()["rules"][0]["unweighted"] == pytest.approx(0.3)
    assert any("Only the weights" in note for note in result.notes)


def test_across_may_order_an_intersection_its_own_way():
    text = 'groups g * s require one_vs_group(tpr, ["x", "a"]) <= 0.5 across s * g'
    (rule,) = check(text, STRATA).to_dict()["rules"]
    assert (rule["grouping"], rule["verdict"], rule["value"]) == (["s", "g"], "pass", 0.5)


def test_owa_needs_one_weight_a_value_wherever_it_is_judged():
    text = "groups g, s x = owa(tpr, [1, 2])"
    with pytest.raises(DataError, match="2 weights for 3 values"):
        check(text, pd.concat([STRATA, SPREAD.assign(s="x")]))
    assert check(f"{text} require x > 0 across s", pd.concat([STRATA, SPREAD.assign(s="x")]))


def test_many_classes_need_a_positive_label_except_for_accuracy():
    table = pd.DataFrame({"g": "a", "y_true": list("xyzz"), "y_pred": list("xzyz"), "n": 1})
    assert check("groups g a = max(accuracy)", table).to_dict()["scores"][0]["value"] == 0.5
    result = check("groups g a = max(accuracy) t = max(tpr)", table, pos_label="x")
    assert [score["value"] for score in result.to_dict()["scores"]] == [0.5, 1]
    with pytest.raises(DataError, match="not clear which value is positive"):
        check("groups g t = max(tpr)", table)


@pytest.mark.parametrize(
    ("text", "changes", "settings", "says"),
    [
        ("x = brier", {"y_score": 1.5}, {}, "outside 0 to 1"),
        ("x = mean_score", {"y_score": np.inf}, {}, "not a finite number"),
        ("x = tpr", {"n": 1.5}, {}, "not a whole number"),
        ("x = tpr", {"n": -1}, {}, "is negative"),
        ("x = tpr", {"n": np.nan}, {"drop_incomplete": True}, "is blank"),
        ("x = tpr", {"n": 0}, {}, "has no rows"),
        ("x = tpr", {"G": "a"}, {}, "and they differ"),
        ("x = auc", {}, {}, 'no column "y_score"'),
        ("x = tpr", {}, {"y_true": "ytrue"}, "did you mean `y_true`"),
        ("x = tpr", {}, {"y_true": [1, 0]}, "names of columns"),
        ("x = tpr", {"y_score": 1}, {"y_pred": "y_pred", "threshold": 1}, "one or the other"),
        ("x = tpr", {}, {"as_of": "31/12/2028"}, "not a date"),
        (
            "x = max(one_vs_all(tpr, p_value))",
            {"w": 2},
            {"sample_weight": "w"},
            "no sample weights",
        ),
    ],
)
def test_bad_input(text, changes, settings, says):
    with pytest.raises(fairpolicy.FairPolicyError, match=says):
        check(f"groups g {text}", SPREAD.assign(**changes), **settings)


@pytest.mark.parametrize("seed", range(12))
def test_the_shortcut_for_many_groups_agrees_with_all_pairs(monkeypatch, seed):
    random = np.random.default_rng(seed)
    sizes = random.integers(seed % 2, 12, 9)
    table = positives(**{f"g{at}": (random.integers(0, n + 1), n) for at, n in enumerate(sizes)})
    text = """groups g gaps = one_vs_all(tpr) ratios = one_vs_all(tpr, ratio)
        a = max(gaps) b = max(gaps) weighted by size c = max(gaps) weighted by inverse_size
        d = min(ratios) e = min(gaps)
        require a <= 0.8 require gaps <= 0.8 require ratios >= 0 require 0.1 <= ratios
        require gaps <= 2 * mean(gaps) require ratios <= 0.95 require gaps >= 0.02"""

    def answers():
        result = check(text, table).to_dict()
        return [s["value"] for s in result["scores"]] + [r["verdict"] for r in result["rules"]]

    in_full = answers()
    monkeypatch.setattr(pairs, "FEW_GROUPS", 1)
    assert answers() == pytest.approx(in_full)


@pytest.mark.parametrize("condition", ["one_vs_all(tpr, ratio) < 0.9", "one_vs_all(tpr) > 0.05"])
def test_the_shortcut_is_not_taken_where_the_closest_pair_decides(monkeypatch, condition):
    monkeypatch.setattr(pairs, "FEW_GROUPS", 1)
    table = positives(a=(100, 100), b=(10, 100), c=(50, 100), d=(51, 100))
    assert check(f"groups g require {condition}", table).verdict == "fail"


def test_the_shortcut_is_not_taken_for_ratios_of_mixed_sign(monkeypatch):
    monkeypatch.setattr(pairs, "FEW_GROUPS", 1)
    table = positives(a=(900, 1000), b=(260, 500), c=(51, 100), d=(4, 40), e=(101, 200))
    (score,) = check("groups g x = min(one_vs_all(tpr - 0.5, ratio))", table).to_dict()["scores"]
    assert score["value"] is None and "is negative for d" in score["reason"]


def test_the_deciding_pair_is_named_in_whichever_argument_it_lies():
    text = "groups g require max(one_vs_all(tpr) / 10, one_vs_all(size)) <= 1"
    table = positives(a=(1, 10), b=(1, 90), c=(50, 50))
    assert check(text, table).to_dict()["rules"][0]["decided_by"] == [["a"], ["b"]]


def test_an_exact_test_in_an_example_needs_whole_people(cli, write):
    text = 'require r: one_vs_all(tpr, p_value) > 0 example "e" given size = [10, 10], tpr = '
    assert cli("test", write("p.fair", f"{text} [0.5, 0.3] passes r")).code == 0
    assert "gives 3.50" in cli("test", write("p.fair", f"{text} [0.5, 0.35] passes r")).err


@pytest.mark.parametrize(("scores", "threshold"), [([0.2, 0.9], 50), ([20, 90], 0.5)])
def test_a_threshold_on_another_scale_is_refused(scores, threshold):
    table = pd.DataFrame({"g": ["a", "b"], "y_score": scores, "n": 1})
    with pytest.raises(DataError, match="on another scale"):
        check("groups g require one_vs_all(selection_rate) <= 0.1", table, threshold=threshold)


def test_a_table_of_counts_is_not_read_as_one_person_a_row():
    table = pd.DataFrame({"g": list("aabb"), "y_pred": [1, 0] * 2, "People": [5, 95, 50, 50]})
    policy = fairpolicy.parse("groups g require one_vs_all(selection_rate) <= 0.1")
    headings = ["Headcount", "Number of applicants", "Count of Applicant ID", "n_patients"]
    by_department = pd.concat([table.assign(department=name) for name in "xy"])
    for counts in (by_department, *(table.rename(columns={"People": h}) for h in headings)):
        with pytest.raises(DataError, match="looks like a table of counts"):
            policy.check(counts)
    for counts in (by_department[1:], table.rename(columns={"People": "priors_count"})):
        with pytest.raises(DataError, match="looks like a table of counts"):
            policy.check(counts)


def test_a_count_of_those_selected_is_no_decision():
    table = pd.DataFrame({"g": ["a", "b"], "y_pred": [100, 12], "n": [200, 180]})
    for settings in ({}, {"pos_label": 100}):
        with pytest.raises(DataError, match="seems to count the people selected"):
            check("groups g require selection_rate >= 0", table, **settings)


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ('ignore groups where size < 400 because "x"', "ignores 400 people (40.0%) in 2 groups."),
        ("require r: max(one_vs_all(tpr)) <= 10", "In r, `max(one_vs_all(tpr))` is never above 1"),
        (
            'require r: tpr > 1 waive r until 2999-01-01 because "x"',
            "required check is waived",
        ),
    ],
)
def test_a_pass_that_says_little_has_a_note(text, note):
    assert any(note in own for own in check(f"groups g {text}", SPREAD).notes)


def test_a_group_that_means_no_answer_has_a_note_unless_it_is_expected():
    text, table = "groups g require tpr > 0", SPREAD.replace("b", "Prefer not to say")
    assert '"Prefer not to say" counted as a group' in check(text, table).notes[0]
    assert check(f'{text} expect g in "a", "c", "prefer not to say"', table).notes == []


@pytest.mark.parametrize(
    ("first", "second", "noted"),
    [
        ("African American", "African-American", True),
        ("male", "male.", True),
        ("male", "male\u200b", True),
        ("1.5", "15", False),
        ("-1", "1", False),
        ("A+", "A-", False),
    ],
)
def test_groups_that_look_alike_stay_apart_with_a_note(first, second, noted):
    table = pd.DataFrame({"g": [first, second], "y_pred": [1, 0], "n": 1})
    result = check("groups g require one_vs_all(selection_rate) <= 0.1", table)
    assert result.verdict == "fail"
    assert any("only in punctuation or spaces" in note for note in result.notes) == noted


def test_a_stratum_of_unknown_people_has_no_share():
    table = pd.DataFrame({"g": ["a", None], "s": ["x", "y"], "n": 1})
    scores = check("groups g within s x = overall(share)", table).to_dict()["scores"]
    assert [score["value"] for score in scores] == [1, None]


def test_the_longest_waiver_counts():
    waivers = (f'waive r until {year}-01-01 because "x"' for year in (2001, 2999))
    assert check(f"groups g require r: tpr > 1 {' '.join(waivers)}", SPREAD).passed


def test_a_subtotal_among_counts_is_refused_unless_it_is_an_expected_group():
    table = SPREAD.replace("b", "Total")
    with pytest.raises(DataError, match=r'"Total" in the column "g" .first at position 3'):
        check("groups g require tpr > 0", table)
    assert check('groups g expect g in "a", "total", "c" require tpr > 0', table).passed


def test_one_column_cannot_stand_for_two_attributes():
    with pytest.raises(DataError, match='both "g" and "race"'):
        check("groups g, race require tpr > 0", SPREAD, columns={"race": "g"})


def test_a_lone_group_is_noted_and_leaves_the_clinical_policy_inconclusive():
    table = pd.DataFrame({"g": "a", "y_true": [0, 1], "y_score": [0.01, 0.99], "n": 5000})
    result = fairpolicy.load("clinical-risk").check(table, count="n", sensitive_features="g")
    assert (result.verdict, result.notes) == ("inconclusive", ["There is only one group by g."])
