"""The table of what combines, held against the vocabulary and against what is really refused."""

import pytest

import fairpolicy
from fairpolicy.language import combinations
from fairpolicy.language.combinations import REFUSED_BY
from fairpolicy.language.compiler import compile_policy
from fairpolicy.language.vocabulary import COMPARISONS, MODES

BASE = "confidence 95%"
FEW = 'ignore groups where size < 5 because "Few."'
CLASSES = 'positive outcome when y in each of "a", "b" positive decision when d in each of "a", "b"'
METHODS = {
    combinations.WEIGH: "groups g weigh rows by w",
    combinations.CLUSTER: "groups g cluster by family",
    combinations.ESTIMATE: 'groups g estimate g from "a" = p, "b" = q because "Not asked."',
    combinations.MONITOR: "groups g monitor day by week from 2026-01-05 until 2026-12-31",
    combinations.ANY_OF: f"groups any 1 of (g) {FEW}",
    combinations.PAIR: "groups g pair by family",
}
# For each row, a piece of a policy that has it.
SAMPLES = {
    "exclude": 'exclude rows where x is blank up to 5% because "Withdrawn."',
    "weigh rows by": "weigh rows by w",
    "positive outcome when": "positive outcome when repaid > 0",
    "positive decision when": "positive decision when score > 0",
    "cluster by": "cluster by family",
    "estimate": 'estimate e from "a" = p, "b" = q because "Not asked."',
    "monitor": "monitor day by week from 2026-01-05 until 2026-12-31",
    "in top": "positive decision when score in top 10%",
    "in bottom": "positive decision when score in bottom 10%",
    "pair by": "pair by family",
    "ignore groups": FEW,
    "in top … per": "positive decision when score in top 3 per family",
    "outcome … in each of": CLASSES,
    "macro": f"{CLASSES} require macro(tpr) > 0.5",
    "sum(…) / sum(…)": "metric m = sum(a) / sum(b) require m < 1",
    "mean(…) where": "metric m = mean(a) where b > 0 require m < 1",
    "a metric of some rows": "require tpr > 0.5",
    "flips": "require one_vs_all(tpr, flips) < 1",
    "baseline": "require baseline(tpr) > 0.5",
    "one_vs_group": 'require one_vs_group(tpr, "a") < 1',
    "controlling for": "require one_vs_rest(tpr) controlling for job < 1",
    "gap": "require one_vs_rest(tpr) < 1",
    "smd": "require one_vs_rest(mean_score, smd) < 1",
    "any other aggregation": "require mean(tpr) < 1",
    "weighted by": "require max(tpr) weighted by size < 1",
    **{name: f"require {name} < 1" for name in ("auc", "calibration_error", "scoring_rate")},
    **{
        name: f"require {name}(tpr) < 1"
        for name in "one_vs_rest one_vs_mean one_vs_all one_vs_highest all_in_one max min".split()
    },
    **{
        mode: f"require one_vs_rest(tpr, {mode}) < 1"
        for mode in ("signed", "ratio", "p_value", "z", "shortfall")
    },
}
NOT_MONITORED = {"p_value", "z", "shortfall"}


def compiles(text):
    try:
        compile_policy(text)
    except fairpolicy.PolicyError:
        return False
    return True


def is_refused_by_another_row(row, method):
    if row == "in top … per":  # Under `confidence`, a list must be a cluster or a set.
        return method not in (combinations.CLUSTER, combinations.PAIR)
    of_some_rows = {"auc", "calibration_error", "scoring_rate", "sum(…) / sum(…)", "mean(…) where"}
    return method == combinations.PAIR and row in of_some_rows


def test_each_row_has_a_sample():
    assert SAMPLES.keys() == REFUSED_BY.keys() - {"any other comparison", "any other mode"}


@pytest.mark.parametrize("row", SAMPLES)
def test_a_policy_compiles_unless_the_table_refuses_it(row):
    for method, statement in METHODS.items():
        as_row = method.strip("`")
        if as_row == row:
            continue
        # Of two statements that are both methods, either may refuse the other.
        refused = method in REFUSED_BY[row] or f"`{row}`" in REFUSED_BY.get(as_row, ())
        refused |= is_refused_by_another_row(row, method)
        if method == combinations.MONITOR and row in NOT_MONITORED:
            refused = False
        sample = SAMPLES[row]
        if method == combinations.PAIR and row not in {"a metric of some rows", "macro"}:
            sample = sample.replace("tpr", "accuracy")
        assert compiles(f"{BASE} {statement} {sample}") != refused, method


def test_one_row_forbids_a_combination(monkeypatch):
    policy = f"{BASE} groups g cluster by family require f1 > 0.5"
    assert compiles(policy)
    monkeypatch.setitem(REFUSED_BY, "f1", {combinations.CLUSTER})
    with pytest.raises(fairpolicy.PolicyError, match="`f1` has no limits that allow for clusters"):
        compile_policy(policy)


def test_a_mode_with_no_row_is_refused(monkeypatch):
    monkeypatch.delitem(REFUSED_BY, "ratio")
    assert not compiles(f"{BASE} groups g cluster by family {SAMPLES['ratio']}")


def test_an_own_metric_may_have_the_name_of_a_row():
    assert compiles(f"{BASE} groups g cluster by family metric z require z < 1")


def test_parentheses_hide_nothing():
    assert not compiles(f"{BASE} groups any 1 of (g) require (mean(tpr)) < 1")


def test_each_comparison_and_mode_has_a_row():
    assert {*COMPARISONS, *MODES} <= REFUSED_BY.keys()


def test_weights_are_refused_by_the_modes_that_count_people():
    for name, mode in MODES.items():
        assert combinations.refuses(combinations.WEIGH, name) == bool(mode.takes)


@pytest.mark.parametrize(
    ("method", "problem"),
    [
        (combinations.SCAN, "a scan has no limits that allow for `estimate`"),
        (combinations.POLICY_FRAME, "estimated groups have two"),
        (combinations.TRAINING, "training needs each row's own group"),
    ],
)
def test_methods_that_refuse_as_they_run(method, problem):
    combinations.check_can_follow(method, compile_policy(f"{BASE} {SAMPLES['monitor']}"))
    with pytest.raises(fairpolicy.DataError, match=problem):
        combinations.check_can_follow(method, compile_policy(f"{BASE} {SAMPLES['estimate']}"))
