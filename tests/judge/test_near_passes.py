"""Cases that one wrong operator in the checker would pass, or pass with no caution."""

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, false_negative_rate, mean_prediction, selection_rate

import fairpolicy

EXCLUDE = 'syntax 2 groups g exclude rows where status in "out" up to {} because "No decision." '
SELECTS = "require selection_rate >= 0.1 "


def checked(text, rows, columns="g y_pred n", **settings):
    table = pd.DataFrame(rows, columns=columns.split())
    return fairpolicy.parse(text).check(table, count="n", **settings)


def kinds(result):
    return [own["kind"] for own in result.cautions]


def halves(*groups, n=50):
    return [(*group, decision, n) for group in groups for decision in (0, 1)]


def test_each_pair_is_judged_where_both_sides_vary():
    """Only groups 1 and 2 differ more in tpr than in fpr, and neither is an extreme of tpr."""
    hits = np.array([0, 40, 50, 100, *range(1, 40), *range(51, 100), *[20] * 15])
    alarms = np.where(np.arange(len(hits)) == 2, 40, hits)
    rows = [
        (g, label, decision, count if decision else 100 - count)
        for g, own in enumerate(zip(alarms, hits, strict=True))
        for label, count in enumerate(own)
        for decision in (0, 1)
    ]
    rule = "groups g require one_vs_all(tpr) <= one_vs_all(fpr)"
    assert checked(rule, rows, "g y_true y_pred n").verdict == "fail"


def test_an_or_with_only_its_reference_group_judges_nobody():
    rule = 'groups g require one_vs_group(selection_rate, "a") <= 0.1 or selection_rate >= 0.1'
    assert checked(rule, halves("a")).verdict == "inconclusive"


def test_the_reference_group_is_held_to_the_other_part_of_an_and():
    rule = 'groups g require one_vs_group(selection_rate, "a") <= 0.9 and selection_rate >= 0.3'
    assert checked(rule, [*halves("b"), ("a", 1, 1), ("a", 0, 9)]).verdict == "fail"


@pytest.mark.parametrize("rule", ["min(tpr) <= 0.9", "0.1 <= max(tpr)"])
def test_an_undefined_side_is_never_true(rule):
    rows = halves(("a", 1), ("b", 0))
    assert checked(f"groups g require {rule}", rows, "g y_true y_pred n").verdict == "inconclusive"


def test_a_rule_whose_strata_are_all_ignored():
    text = f'groups g within c ignore strata where size < 999 because "Few." {SELECTS}'
    assert checked(text, halves("au", "bu"), "g c y_pred n").verdict == "inconclusive"


def test_the_reference_group_in_another_place_of_each_stratum():
    """It is second in u and first in v, where c falls short of it by 0.4."""
    rows = [*halves("au", "bu"), ("b", "v", 1, 9), ("b", "v", 0, 1), *halves("cv")]
    text = 'groups g within c require one_vs_group(selection_rate, "b", signed) >= -0.1'
    assert checked(text, rows, "g c y_pred n").rules["verdict"].tolist() == ["pass", "fail"]


def test_dropped_rows_are_a_share_of_those_not_excluded():
    """Group a drops 20 of 120, which is 17%, or 9% with its 100 excluded rows."""
    rows = [*halves(("a", "in")), *halves(("b", "in"), n=500)]
    rows += [("a", "out", 0, 100), ("a", "in", None, 20)]
    text = EXCLUDE.format("50%") + f'ignore unknown up to 10% because "Late." {SELECTS}'
    result = checked(text, rows, "g status y_pred n", drop_incomplete=True)
    assert (result.verdict, kinds(result)) == ("inconclusive", ["group_dropped"])


def test_a_group_that_is_partly_excluded_and_partly_dropped_in_a_stratum():
    rows = halves(*[(g, c, "in") for g, c in ("au", "bu", "bv", "cv")])
    rows += [("a", "v", "out", 0, 5), ("a", "v", "in", None, 5)]
    text = EXCLUDE.format("50%") + f'within c ignore unknown because "Late." {SELECTS}'
    result = checked(text, rows, "g c status y_pred n", drop_incomplete=True)
    assert (result.verdict, kinds(result)) == ("inconclusive", ["group_dropped"])


@pytest.mark.parametrize(("lost", "verdict"), [(49, "pass"), (50, "inconclusive")])
def test_ignored_groups_that_just_make_a_judged_one(lost, verdict):
    """50 of 250 rows are the 20% that a group needs."""
    rows = [*halves(("a", "in"), ("b", "in")), ("x", "out", 0, 25), ("y", "out", 0, lost - 25)]
    text = EXCLUDE.format("30%") + f'ignore groups where share < 20% because "Few." {SELECTS}'
    assert checked(text, rows, "g status y_pred n").verdict == verdict


def frame_of(decisions, **metrics):
    groups, labels = list("aaabbb"), [1, 1, 0, 1, 1, 0]
    return MetricFrame(metrics=metrics, y_true=labels, y_pred=decisions, sensitive_features=groups)


@pytest.mark.parametrize("metric", [selection_rate, false_negative_rate])
@pytest.mark.parametrize(
    ("decisions", "verdict"),
    [([0] * 6, "inconclusive"), ([1] * 6, "inconclusive"), ([1, 0, 1, 0, 0, 0], "pass")],
)
def test_a_frame_of_rates_in_which_all_have_one_decision(metric, decisions, verdict):
    policy = fairpolicy.parse(f"syntax 2 require max({metric.__name__}) <= 1")
    assert policy.check(frame_of(decisions, **{metric.__name__: metric})).verdict == verdict


def test_a_zero_in_a_frame_may_stand_for_undefined():
    frame = frame_of([1, 1, 0, 1, 0, 0], fnr=false_negative_rate)
    assert fairpolicy.parse("require fnr <= 0.5").check(frame).verdict == "inconclusive"


@pytest.mark.parametrize(("last", "verdict"), [(0.5, "inconclusive"), (0.6, "pass")])
def test_a_frame_in_which_all_have_one_score(last, verdict):
    frame = frame_of([0.5] * 5 + [last], mean_score=mean_prediction)
    policy = fairpolicy.parse("syntax 2 require max(one_vs_all(mean_score)) <= 0.1")
    assert policy.check(frame).verdict == verdict


def test_the_one_stratum_that_passes_only_by_its_weights():
    """In u the gaps 0.3, 0.3 and 0 weigh 0.03, 0.03 and 2.94. v has no gap, and w one of 0.4."""
    rows = [*halves("au", "bu", n=500), ("c", "u", 1, 2), ("c", "u", 0, 8), *halves("av", "bv")]
    rows += [*halves("aw"), ("b", "w", 1, 90), ("b", "w", 0, 10)]
    text = "groups g within c require r: max(one_vs_all(selection_rate)) weighted by size <= 0.1"
    result = checked(text, rows, "g c y_pred n")
    assert result.rules["verdict"].tolist() == ["pass", "pass", "fail"]
    (said,) = (own["text"] for own in result.cautions)
    assert "let these pass: r across g where c = u." in said


def test_the_waiver_that_lasts_longest_counts_through_its_last_day():
    text = """groups g require r: selection_rate >= 0.9
        waive r until 2027-01-31 because "First." waive r until 2027-02-28 because "Second." """
    days = ["2027-02-28", "2027-03-01"]
    assert [checked(text, halves("a", "b"), as_of=day).verdict for day in days] == ["pass", "fail"]


@pytest.mark.parametrize(
    "rule",
    [
        "max(one_vs_all(mean_score, smd)) <= 0.05",
        "one_vs_all(selection_rate) controlling for c <= 0.05",
        'one_vs_group(selection_rate, "a", shortfall) <= 1',
    ],
)
def test_equal_groups_that_are_too_small_to_show_it(rule):
    rows = [(g, c, d, d, 10) for g in "ab" for c in "uv" for d in (0, 1)]
    for confidence, verdict in (("", "pass"), ("confidence 95%", "inconclusive")):
        text = f"syntax 2 groups g {confidence} require {rule}"
        assert checked(text, rows, "g c y_pred y_score n").verdict == verdict


def test_a_controlled_gap_is_not_bounded_by_the_raw_one():
    """Both groups have 44% in all. In each layer a has 20 points less than b."""
    rows = [("a", "u", 1, 4200), ("a", "u", 0, 2800), ("a", "v", 1, 200), ("a", "v", 0, 2800)]
    rows += [("b", "u", 1, 2600), ("b", "u", 0, 650), ("b", "v", 1, 1800), ("b", "v", 0, 4950)]
    text = "syntax 2 groups g confidence 95% require one_vs_all(selection_rate) controlling for c"
    assert checked(f"{text} <= 0.1", rows, "g c y_pred n").verdict == "fail"


def test_a_mean_with_too_few_rows_for_limits():
    table = pd.DataFrame({"g": list("aabb"), "price": [5.0, 6, 5, 6]})
    for rule in ("price >= 1", "price <= 9", "price - 1 >= 0", "overall(price) >= 1"):
        policy = fairpolicy.parse(f"groups g metric price confidence 95% require {rule}")
        assert policy.check(table).verdict == "inconclusive"


def test_a_frame_of_rates_alone_cannot_pass_under_confidence():
    groups, decisions = {"g": list("aabb")}, [0, 1, 0, 1]
    frame = MetricFrame(
        metrics={"selection_rate": selection_rate},
        y_true=decisions,
        y_pred=decisions,
        sensitive_features=groups,
    )
    result = fairpolicy.parse(f"groups g confidence 95% {SELECTS}").check(frame)
    assert result.verdict == "inconclusive" and "needs the counts" in result.rules["reason"][0]
