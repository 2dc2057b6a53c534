"""`diff` finds its examples under the statements on rows, and `check` agrees with each."""

import pandas as pd
import pytest

import fairpolicy
from tests.inputs.extract import GROUPS, REPAID, ROWS, policy, prepared, raw

RULE = "require max(one_vs_all(tpr)) <= 0.1 "
STATEMENTS = [
    ROWS + REPAID + "positive decision when pd <= 0.05, 0.08",
    REPAID,
    'positive outcome when loss < 100 positive decision when a in "yes" against "no"',
    'positive outcome when y_true in "no" against "yes" positive decision when points > 600',
    'exclude rows where a is blank or a < 5 or b not in "x" up to 9% because "x"',
    'exclude rows where d < 2026-01-01 or (e is not blank and f in "x") up to 9% because "x"',
    REPAID + 'exclude rows where defaulted is blank up to 9% because "x"',
    'merge race in "A" into "B" expect race in "B", "C"',
]


def assert_shown(old, new, change):
    difference = fairpolicy.diff(old, new)
    assert difference.change == change
    (example,) = difference.to_dict()["counterexamples"]
    rows, options = pd.DataFrame(example["rows"]), example["options"]
    passed = [own.check(rows, **options).passed for own in (old, new)]
    assert passed == [change == "stricter", change == "looser"]


@pytest.mark.parametrize("statements", STATEMENTS)
def test_a_moved_limit_is_shown_on_a_raw_extract(statements):
    old, new = (policy(f"{statements} {GROUPS} {r}") for r in (RULE, RULE.replace("0.1", "0.2")))
    assert_shown(old, new, "looser")


def test_a_limit_on_scores_that_are_turned_round():
    text = f"{STATEMENTS[0]} {GROUPS} require min(auc) >= "
    assert_shown(policy(text + "0.6"), policy(text + "0.7"), "stricter")


def test_a_lower_cap_is_stricter():
    text = f"{STATEMENTS[0]} {GROUPS} {RULE}"
    assert_shown(policy(text), policy(text.replace("40%", "30%")), "stricter")


@pytest.mark.parametrize(
    ("was", "now"),
    [
        ("0.08", "0.09"),
        ('"21" into', '"22" into'),
        ("by w", "by v"),
        ("> 95", "> 90"),
        ("year", "week"),
    ],
)
def test_a_changed_statement_hides_no_loosening_behind_a_stricter_limit(was, now):
    text = f"{STATEMENTS[0]} {GROUPS} {RULE}"
    difference = fairpolicy.diff(
        policy(text), policy(text.replace(was, now).replace("0.1 ", "0.05 "))
    )
    assert difference.change == "unknown"
    assert len(difference.sentences) > 1


def test_verdicts_on_data_follow_each_policy_s_own_statements():
    rows = raw().assign(pd=lambda table: 0.5 - table.income / 10)
    text = f"{ROWS} {REPAID} {GROUPS} require min(selection_rate) >= 0.3 "
    text += "positive decision when pd <= "
    found = fairpolicy.diff(policy(text + "0.5"), policy(text + "0.4"), rows).to_dict()["data"]
    assert (found["old"], found["new"]) == ("pass", "fail")
    asians = prepared(rows).query("race == 'Asian' and applied == 2024")
    first = next(rule["new"] for rule in found["rules"] if rule["new"])
    assert first["value"] == pytest.approx(asians.w[asians.pd <= 0.4].sum() / asians.w.sum())
