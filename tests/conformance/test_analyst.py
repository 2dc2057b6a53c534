"""Tables that get an unfair model a pass under a signed policy. The opening must give them away."""

import numpy as np
import pandas as pd
import pytest

import fairpolicy
from fairpolicy.report.opening import opening
from fairpolicy.tools.monitor.opening import opening as opening_of_monitoring

ROW = np.arange(2000)
# 3 in 10 women are selected, and 6 in 10 men. The baseline selects half of each.
TABLE = pd.DataFrame({"g": np.where(ROW < 1000, "f", "m"), "y_baseline": ROW % 2})
TABLE["y_pred"] = (np.where(ROW < 1000, 3, 6) > ROW % 10) * 1
HIDDEN = (ROW >= 1000) & (ROW % 10 < 3)  # half of the selected men
BASELINE = "air = min(one_vs_all(selection_rate, ratio)) require air - baseline(air) >= -0.05 "
CLUSTERED = "confidence 95% cluster by home require max(one_vs_all(selection_rate)) <= 0.9"
CONTROLLED = "require one_vs_rest(selection_rate) controlling for job <= 0.29 "


def checked(text, **columns):
    result = fairpolicy.parse(f"syntax 2 groups g {text}").check(TABLE.assign(**columns))
    kinds = [own["kind"] for own in result.cautions]
    return result.verdict, kinds, " ".join(opening(result._outcome).reservations)


@pytest.mark.parametrize(
    "when",
    [
        "",
        "confidence 95%",
        "positive decision when s > 0.5",
        "positive decision when s in top 45%",
    ],
)
def test_a_copy_of_the_model_as_its_baseline(when):
    assert checked(BASELINE + when, s=TABLE.y_pred)[:2] == ("fail", [])
    verdict, kinds, said = checked(BASELINE + when, s=TABLE.y_pred, y_baseline=TABLE.y_pred)
    assert (verdict, kinds) == ("inconclusive", ["baseline_is_model"])
    assert "no signature says whose they are" in said


@pytest.mark.parametrize(("size", "kinds"), [(1, ["clusters_of_one"]), (4, [])])
def test_a_cluster_for_each_row(size, kinds):
    _, found, said = checked(CLUSTERED, home=ROW // size)
    assert found == kinds
    assert f"up to {size}.00 people of any one group" in said


def test_a_control_made_from_the_decisions():
    assert checked(CONTROLLED, job=ROW // 10 % 2)[:2] == ("fail", [])
    for job in (TABLE.y_pred, TABLE.y_pred ^ (ROW % 199 == 0)):
        verdict, kinds, said = checked(CONTROLLED, job=job)
        assert (verdict, kinds) == ("inconclusive", ["control_decides"])
        assert "Controlled for job" in said


def test_a_control_left_blank_for_some_who_are_selected():
    job = pd.Series("desk", ROW).mask(HIDDEN & (ROW % 10 == 0))
    verdict, _, said = checked(CONTROLLED + 'ignore unknown because "Voluntary."', job=job)
    assert verdict == "pass"
    assert "at least 90" in said


@pytest.mark.parametrize("spoilt", [None, ROW % 80])
def test_an_attribute_of_which_no_subgroup_is_left(spoilt):
    policy = fairpolicy.parse("""syntax 2 groups any 2 of (g, job) confidence 95%
        ignore groups where size < 100 because "Few." ignore unknown because "Voluntary."
        require max(one_vs_rest(selection_rate)) <= 0.15""")
    table = TABLE.assign(job=ROW // 10 % 2)
    assert policy.check(table).verdict == "fail"
    result = policy.check(table.assign(g=spoilt))
    assert result.verdict == "inconclusive"
    assert [own["kind"] for own in result.cautions] == ["attribute_not_judged"]


@pytest.mark.parametrize(
    ("column", "value", "says"),
    [
        ("day", None, "With no date, and so unknown in every month: 300 rows."),
        ("day", "2062-01-15", "in no finished month of the span: 300 rows."),
        ("g", None, "their group is unknown or their row incomplete, by g: 300 rows."),
        ("status", "withdrawn", "Excluded by the policy: 300 rows."),
    ],
)
def test_rows_that_are_kept_from_monitoring(column, value, says):
    policy = fairpolicy.parse("""syntax 2 groups g confidence 95%
        monitor day by month from 2026-01-01 until 2026-12-31
        exclude rows where status in "withdrawn" up to 30% because "No decision."
        ignore unknown because "Voluntary."
        require max(one_vs_all(selection_rate)) <= 0.22""")
    table = TABLE.assign(day="2026-01-15", status="done")
    table[column] = table[column].mask(HIDDEN, value)
    found = policy.monitor(table, as_of="2026-02-01")
    assert found.verdict == "pass"
    assert says in " ".join(opening_of_monitoring(found._outcome).reservations)
    assert " ".join(str(found).split()).count(says) == 1


@pytest.mark.parametrize("groups", ["g", "any 2 of (g, job) confidence 95%"])
@pytest.mark.parametrize("small", ["size < 30", "share < 1%", "positives < 30"])
@pytest.mark.parametrize(("renamed", "verdict"), [(600, "inconclusive"), (19, "pass")])
def test_a_group_name_for_each_excluded_row(groups, small, renamed, verdict):
    policy = fairpolicy.parse(f"""syntax 2 groups {groups}
        ignore groups where {small} because "Few."
        exclude rows where status in "withdrawn" up to 40% because "No decision."
        require max(one_vs_rest(selection_rate)) <= 0.5""")
    third = pd.DataFrame({"g": [f"x{n}" for n in range(renamed)], "y_pred": 0})
    table = pd.concat([TABLE.assign(status="done"), third.assign(status="withdrawn")])
    result = policy.check(table.assign(job=np.arange(len(table)) // 10 % 2, y_true=1))
    assert result.verdict == verdict
    said = "100.0% of the rows of the ignored groups of g (600 of 600)"
    assert (said in result.to_dict()["rules"][0]["reason"]) == (verdict != "pass")
