"""Each two features of syntax 2 on one table: both take effect everywhere, or they are refused."""

from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import fairpolicy
from fairpolicy import diff
from fairpolicy.packs.making import make_pack

DAY = "2026-03-01"
BASE = """syntax 2 confidence 95%
ignore groups where size < 5 because "Few." ignore unknown because "Voluntary."
"""
STATEMENTS = {
    "exclude": 'exclude rows where status in "withdrawn" up to 50% because "No decision."',
    "merge": 'merge g in "c" into "a" merge g in "d" into "b"',
    "periods": "split applied by year within applied",
    "outcome": 'positive outcome "repay" when late in "no" against "yes"',
    "classes": 'positive decision "get it" when band in "A" against "B", "C"',
    "each": 'positive decision when band in each of "A", "B", "C"',
    "cutoffs": "positive decision when pd <= 0.4, 0.6",
    "top": "positive decision when pd in top 40%",
    "weigh": "weigh rows by w",
    "cluster": "cluster by household",
    "estimate": 'estimate g from "a" = p, "b" = q because "Not asked."',
    "subgroups": "groups any 2 of (g, h)",
    "monitor": "monitor decided by month from 2026-01-01 until 2026-12-31",
}
MEASURES = {
    "plain": "max(one_vs_rest(tpr)) <= 0.5",
    "roots": "sqrt(tpr) + log(tpr) >= -1",
    "z": "one_vs_rest(tpr, z) <= 2",
    "welch": "one_vs_rest(brier, p_value) >= 0.05",
    "smd": "one_vs_rest(brier, smd) <= 0.5",
    "shortfall": "one_vs_rest(tpr, shortfall) <= 20",
    "controlling": "one_vs_rest(tpr, ratio) controlling for job >= 50%",
    "mantel": "one_vs_rest(tpr, z) controlling for job <= 2",
    "baseline": "tpr - baseline(tpr) >= -0.5",
}
DECISIONS, TESTS = "classes each cutoffs top", "z welch smd mantel"
# Nothing on the left may stand beside anything on the right.
REFUSED = [
    (DECISIONS, DECISIONS),
    ("weigh", f"{TESTS} shortfall controlling"),
    ("cluster estimate", f"{TESTS} controlling baseline top subgroups monitor"),
    ("estimate", "cluster merge"),
    ("subgroups", "z welch mantel controlling baseline monitor"),
    ("monitor", "top smd controlling baseline"),
]
# These read scores, and classes make none.
UNRELATED = [("classes each", "welch smd")]


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    rng, n = np.random.default_rng(0), 600
    values = {
        "g": "a b c d",
        "h": "x y",
        "job": "desk field",
        "status": "done done done withdrawn",
        "applied": "2024-06-01 2025-06-01",
        "decided": "2026-01-15 2026-02-15",
        "late": "no yes",
        "band": "A B C",
        **dict.fromkeys(["y_true", "y_pred", "y_baseline"], "0 1"),
    }
    rows = pd.DataFrame({name: rng.choice(own.split(), n) for name, own in values.items()})
    rows[["y_score", "pd", "w", "p"]] = rng.uniform(0.05, 0.95, (n, 4)).round(2)
    rows = rows.assign(q=(1 - rows.p).round(2), household=rng.integers(200, size=n))
    rows.to_csv(path := tmp_path_factory.mktemp("pairs") / "rows.csv", index=False)
    return path


def is_among(table, first, second):
    pair = [(first, second), (second, first)]
    return any(a in left.split() and b in right.split() for left, right in table for a, b in pair)


def policy_of(names):
    stated = [STATEMENTS[name] for name in names if name in STATEMENTS]
    measures = [name for name in names if name in MEASURES] or ["plain"]
    rules = [f"require rule_{name}: {MEASURES[name]}" for name in measures]
    groups = [] if "subgroups" in names else ["groups g"]
    return fairpolicy.parse("\n".join([BASE, *groups, *stated, *rules]))


@cache
def checked(table, *names):
    return policy_of(names).check(table, as_of=DAY)


@cache
def monitored(table, *names):
    return policy_of([*names, "monitor"]).monitor(table, as_of=DAY)


def figures(result, measure=None):
    """Rounded, since an engine adds in any order."""
    outcome = result._outcome
    rules = outcome.periods[-1].rules if hasattr(outcome, "periods") else outcome.rules
    rules = [own for own in rules if measure is None or own.name == f"rule_{measure}"]
    assert rules
    assert all(own.value is not None for own in rules)
    numbers = ([own.value, *(getattr(own, "interval", None) or ())] for own in rules)
    return [[one and round(one, 9) for one in own] for own in numbers]


def assert_works_everywhere(names, result):
    # This judges the sums again, and draws the page from the JSON.
    make_pack(result, None, "pack.zip")
    assert all(result._render(form) for form in ("text", "markdown", "junit"))
    policy = policy_of(names)
    assert "How the verdict is reached" in policy.explain()
    assert diff(policy, policy).to_dict()["changes"] == []


def assert_monitored(table, *names):
    found = monitored(table, *names)
    assert all(found._render(form) for form in ("text", "json", "html"))
    return found


PAIRS = list(combinations(STATEMENTS | MEASURES, 2))


@pytest.mark.parametrize("pair", [own for own in PAIRS if is_among(REFUSED, *own)], ids="-".join)
def test_a_pair_is_refused_when_it_is_read(pair):
    for names in (pair, pair[::-1]):
        with pytest.raises(fairpolicy.PolicyError):
            policy_of(names)


@pytest.mark.parametrize(
    ("first", "second"),
    [own for own in combinations(STATEMENTS, 2) if not is_among(REFUSED, *own)],
)
def test_two_statements_both_take_effect(first, second, table):
    result = checked(table, first, second)
    if second == "monitor":
        assert figures(result) == figures(checked(table, first))
        assert figures(assert_monitored(table, first)) != figures(monitored(table))
    else:
        assert figures(result) not in [figures(checked(table, own)) for own in (first, second)]
    assert_works_everywhere([first, second], result)


def test_the_measures_leave_one_another_alone(table):
    result = checked(table, *MEASURES)
    assert figures(result) == [figures(checked(table, own))[0] for own in MEASURES]
    assert_works_everywhere(list(MEASURES), result)


@pytest.mark.parametrize("statement", STATEMENTS)
def test_a_statement_takes_effect_on_each_measure(statement, table):
    """They share one policy, as that is quicker."""
    measures = [own for own in MEASURES if not is_among(REFUSED, statement, own)]
    result = checked(table, statement, *measures)
    assert_works_everywhere([statement, *measures], result)
    for own in measures:
        is_same = figures(result, own) == figures(checked(table, *MEASURES), own)
        assert is_same == (statement == "monitor" or is_among(UNRELATED, statement, own)), own


def test_a_measure_is_monitored_or_listed(table):
    measures = [own for own in MEASURES if not is_among(REFUSED, "monitor", own)]
    found = assert_monitored(table, *measures).to_dict()
    assert [own["name"] for own in found["monitored"]] == ["rule_plain", "rule_roots"]
    assert len(found["not_monitored"]) == len(measures) - 2
