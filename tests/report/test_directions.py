"""Who is worse off follows from the policy's direction alone, and so do the marks."""

import re

import pandas as pd
import pytest

import fairpolicy
from tests.report.test_people import NEUTRAL, opening, outcomes

BETTER, WORSE = (f"higher is {way} for selection_rate" for way in ("better", "worse"))


def worse_off(result):
    return re.findall(r"Worse off: the group “(?:g: )?([^”]+)”", str(result))


@pytest.mark.parametrize("metric", ["selection_rate", "tpr", "fpr", "fnr", "tnr", "1 - tpr"])
@pytest.mark.parametrize(("direction", "blamed"), [(BETTER, ["a"]), (WORSE, ["b"]), ("", [])])
def test_the_direction_of_selection_settles_every_rate_of_decisions(metric, direction, blamed):
    # The group a is selected least, whatever its outcome, and b most.
    result = outcomes(f"require max(one_vs_all({metric})) <= 1%", words=f"{NEUTRAL} {direction}")
    assert worse_off(result) == blamed
    states = {mark.name: mark.state for mark in result._charted.charts.gauges[0].marks}
    assert ("outside" in states.values()) == bool(blamed)
    assert all(states[name] == "outside" for name in blamed)


def test_accuracy_needs_no_statement_and_a_statement_overrides_what_follows():
    groups = {"a": (90, 10, 40, 60), "b": (90, 10, 10, 90)}
    assert worse_off(outcomes("require one_vs_all(error_rate) <= 1%", groups, WORSE)) == ["a"]
    words = f"{BETTER} higher is worse for fpr"
    assert worse_off(outcomes("require one_vs_all(tnr) <= 1%", groups, words)) == ["a"]


@pytest.mark.parametrize(("when", "blamed"), [(">= 0.5", "low"), ("< 0.5", "high")])
def test_scores_follow_the_end_that_is_selected(when, blamed):
    table = pd.DataFrame({"g": ["low", "low", "high", "high"], "s": [0.1, 0.6, 0.4, 0.9]})
    text = f"groups g {BETTER} positive decision when s {when} require one_vs_all(mean_score) < 0.1"
    assert worse_off(fairpolicy.parse(text).check(table, count=1)) == [blamed]


def test_an_own_metric_reads_well_with_a_group_named_1_and_a_count_of_one():
    table = pd.DataFrame({"tier": [1, 1, 2, 2, 3], "interest_rate": [4.3, 4.4, 4.1, 4.3, 9]})
    policy = fairpolicy.parse(
        'groups tier metric interest_rate higher is worse for interest_rate rows are "policies" '
        'ignore groups where size < 2 because "Few." require one_vs_all(interest_rate, smd) <= 0.2'
    )
    text = opening(policy.check(table, count=1))
    for said in (
        "(5 policies)",
        "Worse off: the group “tier: 1”.",
        "The average interest rate is 4.35 for the group “tier: 1”, against 4.2 for the group",
        "The gap is 0.15. Beside the usual spread",
        "Not judged: “tier: 3” (1 policy).",
    ):
        assert said in text


def test_one_person_is_no_people(check):
    text = opening(
        check(f"{BETTER} require one_vs_all(selection_rate) < 0.1", {"a": (1, 3), "b": (2, 3)})
    )
    assert "about 1 more person in the group “g: a”" in text


def test_these_statements_change_no_verdict_and_no_strictness():
    rule = "groups g confidence 95% monitor d by week from 2026-01-05 until 2026-12-27"
    rule += " require tpr > 0.7"
    worded = fairpolicy.parse(f'{rule} {WORSE} rows are "calls"')
    assert fairpolicy.diff(fairpolicy.parse(rule), worded).to_dict()["change"] == "equivalent"
    assert "A group is worse off where the selection rate is higher." in worded.explain()


def test_their_words_are_still_names():
    text = "higher = tpr rows = fpr are = higher - rows groups better, worse require are > 0"
    assert "are" in fairpolicy.parse(text)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("higher is worse for accuracy", "already has the opposite direction"),
        ("higher is better for tpr, fnr", "already has the opposite direction"),
        (f"{BETTER} {WORSE}", "is given a direction twice"),
        ("gap = max(tpr) higher is worse for gap", "is not a value that each group has"),
        ("higher is better for selection", "unknown name `selection`"),
        ('rows are " "', "needs a noun"),
    ],
)
def test_a_direction_that_cannot_hold_is_refused(text, said):
    with pytest.raises(fairpolicy.PolicyError, match=said):
        fairpolicy.parse(f"{text} require tpr > 0")


def test_a_direction_for_nothing_is_pointed_out(cli, write):
    policy = write("p.fair", "higher is better for base_rate require tpr > 0.5")
    ran = cli("lint", policy)
    assert "gives a direction to nothing" in ran.out + ran.err


def test_marks_follow_the_whole_of_an_or():
    # The true positive rates are 60%, 90% and 80%, in groups of 200, 400 and 100.
    result = outcomes("require tpr >= 0.85 or size < 150")
    assert [mark.state for mark in result._charted.charts.gauges[0].marks] == ["outside", "", ""]


def test_the_terminal_says_a_finding_once_and_verbose_adds_the_tables(credit):
    assert str(credit).count("16.7") + str(credit).count("0.1665") == 1
    assert "Groups by age" not in str(credit)
    assert "Groups by age" in credit.to_text(verbose=True)
