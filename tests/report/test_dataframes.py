import math

import pytest

GROUPS = {"a": (20, 40), "b": (10, 40), "c": (0, 3)}
RULES = """
    ignore groups where size < 5 because "Few."
    gap = max(one_vs_all(selection_rate))
    impact = one_vs_highest(selection_rate, ratio)
    require close: gap <= 0.1
"""


def test_rules_and_scores(check):
    result = check(RULES, GROUPS)
    columns = ["name", "level", "grouping", "verdict", "value", "limit"]
    assert result.rules[columns].values.tolist() == [["close", "require", "g", "fail", 0.25, 0.1]]
    assert result.scores[["name", "value"]].values.tolist() == [["gap", 0.25]]


def test_groups_keep_the_ignored_ones(check):
    groups = check(RULES, GROUPS).groups.set_index("group")
    assert groups["size"].tolist() == [40, 40, 3]
    assert groups["selection_rate"].tolist() == [0.5, 0.25, 0]
    assert groups["impact"].tolist() == pytest.approx([1, 0.5, math.nan], nan_ok=True)
    assert groups.loc["c", ["ignored", "because"]].tolist() == [True, "Few."]


def test_intervals_come_with_confidence(check):
    groups = check("confidence 95% require selection_rate > 0.1", {"a": (5, 5)}).groups
    assert groups.loc[0, "selection_rate low"] == pytest.approx(0.025 ** (1 / 5))


def test_an_empty_frame_has_its_columns(check):
    rules = check("gap = max(selection_rate)", GROUPS).rules
    assert rules.empty
    assert rules["value"].dtype == float


def test_a_definition_cannot_displace_a_column(check):
    groups = check("ignored = 1 - selection_rate", {"a": (1, 4)}).groups
    assert groups.loc[0, ["ignored", "ignored (policy)"]].tolist() == [False, 0.75]
