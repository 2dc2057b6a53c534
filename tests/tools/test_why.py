"""`why` and `why_model`, against hand calculations and planted causes."""

from itertools import permutations

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from fairlearn.postprocessing import ThresholdOptimizer
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import fairpolicy
from fairpolicy import DataError
from tests.reductions.people import applicants

GAP = "groups g require gap: max(one_vs_all(selection_rate)) <= 0.05 "
POLICY = fairpolicy.parse(GAP)
CELLS = [("a", "easy", 18, 20), ("a", "hard", 24, 80), ("b", "easy", 64, 80), ("b", "hard", 4, 20)]
COUNTS = pd.DataFrame(CELLS, columns=["g", "course", "k", "n"])
ROWS = pd.DataFrame(
    [(g, course, int(row < k)) for g, course, k, n in CELLS for row in range(n)],
    columns=["g", "course", "y_pred"],
)


@pytest.mark.parametrize(
    ("data", "settings"),
    [
        (ROWS, {}),
        (pl.DataFrame(ROWS.to_dict("list")), {}),
        (duckdb.from_df(ROWS), {}),
        (COUNTS, {"count": "n", "selected": "k"}),
    ],
)
def test_the_known_answer(data, settings):
    (gap,) = POLICY.why(data, **settings).gaps
    (feature,) = gap["features"]
    assert (gap["rule"], gap["groups"], feature["feature"]) == ("gap", [["a"], ["b"]], "course")
    assert [gap["gap"], feature["explained"], feature["remaining"]] == pytest.approx(
        [-0.26, -0.36, 0.1]
    )
    assert sum(segment["explained"] for segment in feature["segments"]) == pytest.approx(-0.36)


def drawn(rng, count=600):
    g = rng.choice(["a", "b"], count)
    is_easy = rng.random(count) < np.where(g == "a", 0.2, 0.8)
    rate = np.where(is_easy, 0.8, 0.2) + 0.1 * (g == "a")
    return pd.DataFrame({"g": g, "easy": is_easy, "y_pred": (rng.random(count) < rate).astype(int)})


def test_the_limits_are_as_wide_as_the_estimates_scatter():
    rng = np.random.default_rng(0)
    found = [POLICY.why(drawn(rng)).gaps[0]["features"][0] for _ in range(60)]
    for part, limits, truth in (
        ("explained", "interval", -0.36),
        ("remaining", "remaining_interval", 0.1),
    ):
        reach = np.mean([np.ptp(each[limits]) for each in found]) / 2
        assert reach == pytest.approx(1.96 * np.std([each[part] for each in found]), rel=0.25)
        assert sum(each[limits][0] < truth < each[limits][1] for each in found) >= 53


def test_numbers_get_bands_blanks_a_segment_and_identifiers_a_note():
    table = drawn(np.random.default_rng(0))
    noise = np.random.default_rng(1).random(600)
    table = table.assign(marks=table.pop("easy") + noise, name=[f"p{row}" for row in range(600)])
    why = POLICY.why(table.assign(noise=np.where(noise < 0.3, np.nan, noise), y_score=noise))
    marks, other = why.gaps[0]["features"]
    assert (marks["feature"], len(marks["segments"])) == ("marks", 4)
    assert "(blank)" in [segment["value"] for segment in other["segments"]]
    assert '"name" is left out' in str(why) and "does not justify it" in why.to_html()
    with pytest.raises(DataError, match="over 200 values"):
        POLICY.why(table, "name")
    with pytest.raises(DataError, match=r'not plain, such as "\$0"'):
        POLICY.why(table.assign(pay=[f"${row % 50}" for row in range(600)]), "pay")
    with pytest.raises(DataError, match='no column "mark"'):
        POLICY.why(table, ["mark"])


def test_groups_that_hardly_overlap_get_no_limits():
    role = np.where(ROWS.g == "a", "wife", "husband")
    role[0] = "husband"
    why = POLICY.why(ROWS.assign(role=role), "role")
    (feature,) = why.gaps[0]["features"]
    assert (feature["too_little_overlap"], feature["interval"]) == (True, None)
    assert "overlap too little" in str(why)


@pytest.mark.parametrize(
    ("rule", "gap", "other"),
    [
        ('require one_vs_group(selection_rate, "b", ratio) >= 0.9', -0.26, ["b"]),
        ("require selection_rate >= 0.5", -0.26, None),
        ("require max(one_vs_mean(selection_rate)) <= 0.01", -0.13, None),
        ("require max(one_vs_all(1 - selection_rate)) <= 0.01", -0.26, None),
        ("require max(one_vs_all(selection_rate)) <= 0.5", -0.26, ["b"]),
        ("require max(one_vs_all(selection_rate) controlling for course) <= 0.01", 0.26, ["a"]),
        ("metric y_pred require max(one_vs_all(y_pred)) <= 0.01", -0.26, ["b"]),
    ],
)
def test_each_kind_of_rule_has_a_gap_whose_parts_add_up(rule, gap, other):
    why = fairpolicy.parse(f"groups g {rule}".replace("y_pred", "mark")).why(
        ROWS.assign(mark=ROWS.y_pred), "course"
    )
    (found,) = why.gaps
    (feature,) = found["features"]
    assert abs(found["gap"]) == pytest.approx(abs(gap))
    assert other is None or found["groups"][1] == other
    assert feature["explained"] + feature["remaining"] == pytest.approx(found["gap"])
    assert feature["explained"] / found["gap"] == pytest.approx(36 / 26, rel=0.15)


def test_a_measure_that_is_no_average_says_so():
    table = ROWS.assign(y_true=np.arange(200) % 2)
    (gap,) = fairpolicy.parse("groups g require max(one_vs_all(f1)) <= 0.01").why(table).gaps
    assert (gap["features"], "no average over rows" in gap["reason"]) == ([], True)


X, y, RACE = applicants()
X = X.assign(decoy=RACE + np.random.default_rng(1).normal(0, 0.1, len(y)))
USED = make_column_transformer(("drop", ["decoy"]), remainder="passthrough")
MODEL = make_pipeline(USED, LogisticRegression()).fit(X, y)


@pytest.mark.parametrize("metric", ["selection_rate", "tpr", "fpr", "error_rate", "mean_score"])
def test_a_planted_proxy_comes_first_and_a_decoy_gets_nothing(metric):
    policy = fairpolicy.parse(f"groups g require max(one_vs_all({metric})) <= 0")
    weights = np.arange(len(y)) % 3 + 1
    inputs = {"sensitive_features": {"g": RACE}, "sample_weight": weights}
    why = policy.why_model(MODEL, X, y, **inputs)
    (gap,) = why.gaps
    parts = {each["feature"]: each["explained"] for each in gap["features"]}
    assert abs(gap["gap"]) == pytest.approx(
        policy.check_model(MODEL, X, y, **inputs).rules.value[0]
    )
    assert (sum(parts.values()), parts["decoy"]) == (pytest.approx(gap["gap"]), 0)
    assert next(iter(parts)) == "postcode" or metric == "error_rate"
    assert "add up to the gap" in str(why)


class Both:
    classes_ = np.array([0, 1])

    def predict(self, X):
        X = X.toarray() if sparse.issparse(X) else np.asarray(X)
        return (X[:, 0] * X[:, 1] + X[:, 2] * X[:, 0] > 0).astype(int)


@pytest.mark.parametrize(
    "form", [np.array, sparse.csr_matrix, pd.DataFrame, pl.DataFrame, np.ndarray.tolist]
)
def test_the_parts_are_shapley_values(form):
    rows = np.repeat([[0, 0, 0], [1, 1, 1]], 20_000, axis=0)
    exact = np.zeros(3)
    for order in permutations(range(3)):
        steps = np.array([np.isin(range(3), order[:count]) for count in range(4)])
        exact[list(order)] -= np.diff(Both().predict(steps.astype(int))) / 6
    (gap,) = POLICY.why_model(Both(), form(rows), sensitive_features={"g": rows[:, 0]}).gaps
    assert [each["explained"] for each in gap["features"]] == pytest.approx(exact, abs=0.015)


def test_a_model_that_is_told_the_group_has_a_part_for_it():
    model = ThresholdOptimizer(estimator=LogisticRegression(), constraints="demographic_parity")
    model.fit(X[["income", "postcode"]], y, sensitive_features=RACE)
    why = POLICY.why_model(
        model, X[["income", "postcode"]], y, sensitive_features=pd.Series(RACE, name="g")
    )
    parts = {each["feature"]: each["explained"] for each in why.gaps[0]["features"]}
    assert abs(parts["(the group itself)"]) > 0.15
    assert sum(parts.values()) == pytest.approx(why.gaps[0]["gap"])


def test_columns_of_text_and_the_policys_statements_are_followed():
    table = ROWS.assign(status=["out"] * 10 + ["in"] * 190)
    encode = make_column_transformer((OneHotEncoder(), ["course"]))
    model = make_pipeline(encode, LogisticRegression()).fit(table, table.y_pred)
    policy = fairpolicy.parse(
        f'{GAP} exclude rows where status in "out" up to 20% because "Gone." '
        "positive decision when score >= 0.5"
    )
    (gap,) = policy.why_model(model, table[["course", "status"]], sensitive_features=table.g).gaps
    assert gap["features"][0]["explained"] == pytest.approx(10 / 90 - 80 / 100)


def test_a_segment_that_a_small_side_lacks_is_not_known_to_be_empty():
    """With 5% of both groups in it, one sample of 20 in three has nobody there."""
    cells = [("a", "x", 600, 1900), ("a", "y", 90, 100), ("b", "x", 2, 20)]
    table = pd.DataFrame(cells, columns=["g", "f", "k", "n"])
    (feature,) = POLICY.why(table, count="n", selected="k").gaps[0]["features"]
    low, high = feature["interval"]
    assert low < 0 < high
