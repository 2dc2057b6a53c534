"""Fitted models, and a policy inside scikit-learn's searches."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from fairlearn.metrics import demographic_parity_difference
from fairlearn.postprocessing import ThresholdOptimizer
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import fairpolicy

PARITY = "gap = max(one_vs_all(selection_rate)) require gap <="
random = np.random.default_rng(0)
A = random.integers(0, 2, 400)
# The outcome needs both features, and only the second is tied to the group.
X = np.column_stack([random.normal(size=400), A + random.normal(size=400) / 4])
y = (2 * X[:, 0] + 2 * X[:, 1] > 1).astype(int)


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


def score(result):
    return result.to_dict()["scores"][0]["value"]


@pytest.mark.parametrize("model", [LogisticRegression(), LinearSVC()])
@pytest.mark.parametrize("positive", ["bad", "good"])
def test_scores_are_those_of_the_positive_class(model, positive):
    labels = np.array(["bad", "good"])[y]
    model.fit(X[:, :1], labels)
    policy = fairpolicy.parse("x = overall(auc)")
    result = policy.check_model(model, X[:, :1], labels, sensitive_features=A, pos_label=positive)
    assert score(result) == pytest.approx(roc_auc_score(y, X[:, 0]))


def test_fairlearns_randomised_models_are_checked_repeatably():
    optimizer = ThresholdOptimizer(estimator=LogisticRegression())
    gradient = ExponentiatedGradient(LogisticRegression(), DemographicParity(), max_iter=5)
    for model, extra in ((optimizer, {"sensitive_features": A}), (gradient, {})):
        model.fit(X, y, sensitive_features=A)
        decisions = model.predict(X, random_state=7, **extra)
        policy = fairpolicy.parse(f"{PARITY} 0.2")
        result = policy.check_model(model, X, y, sensitive_features=A, random_state=7)
        expected = demographic_parity_difference(y, decisions, sensitive_features=A)
        assert score(result) == pytest.approx(expected)


def test_what_check_model_refuses():
    policy = fairpolicy.parse(f"groups sex {PARITY} 0.2")
    model = LogisticRegression()
    with pytest.raises(fairpolicy.DataError, match="not fitted"):
        policy.check_model(model, X, y, sensitive_features={"sex": A})
    with pytest.raises(fairpolicy.DataError, match='has no "sex"'):
        policy.check_model(model.fit(X, y), X, y, sensitive_features=A)
    with pytest.raises(fairpolicy.DataError, match="indexes"):
        policy.check_model(
            model, X, pd.Series(y)[::-1], sensitive_features=pd.Series(A, name="sex")
        )


def test_raise_for_verdict_shows_only_what_blocks():
    model = LogisticRegression().fit(X, y)
    fairpolicy.parse(f"{PARITY} 1").check_model(model, X, sensitive_features=A).raise_for_verdict()
    for limit, verdict in (("0", "FAIL"), ("1 / 0", "INCONCLUSIVE")):
        policy = fairpolicy.parse(f"require peopled: size > 0 {PARITY} {limit}")
        with pytest.raises(AssertionError, match=f"^{verdict}") as caught:
            policy.check_model(model, X, sensitive_features=A).raise_for_verdict()
        assert "peopled" not in str(caught.value)


@pytest.mark.usefixtures("routing")
@pytest.mark.parametrize("jobs", [1, 2])
def test_the_scorer_in_cross_validation(jobs):
    found = cross_validate(
        LogisticRegression(),
        X,
        y,
        cv=KFold(2),
        scoring=fairpolicy.parse(f"{PARITY} 0.2").scorer("gap"),
        params={"sensitive_features": A},
        n_jobs=jobs,
        error_score="raise",
        return_estimator=True,
    )
    expected = [
        -demographic_parity_difference(y[test], model.predict(X[test]), sensitive_features=A[test])
        for model, (_, test) in zip(found["estimator"], KFold(2).split(X), strict=True)
    ]
    assert found["test_score"] == pytest.approx(expected)


def test_the_scorer_says_how_to_turn_routing_on_and_is_nan_when_undefined():
    scorer = fairpolicy.parse(f"{PARITY} 0.2").scorer("gap")
    model = LogisticRegression().fit(X, y)
    with pytest.raises(fairpolicy.DataError, match="enable_metadata_routing"):
        scorer(model, X, y)
    assert np.isnan(scorer(model, X, y, sensitive_features=A * 0))


def search(limit):
    policy = fairpolicy.parse(f"{PARITY} {limit}")
    return GridSearchCV(
        DecisionTreeClassifier(random_state=0),
        {"max_depth": [1, 6]},
        scoring={"accuracy": "accuracy", "policy": policy.scorer()},
        refit=policy.refit(),
        cv=KFold(2),
    ).fit(X, y, sensitive_features=A)


@pytest.mark.usefixtures("routing")
def test_refit_takes_the_most_accurate_candidate_that_passes():
    assert search(1).best_params_ == {"max_depth": 6}
    fitted = search(0.2)
    assert fitted.best_params_ == {"max_depth": 1}
    record = fitted.refit.alternatives(fitted)
    assert record[["verdict", "chosen"]].to_numpy().tolist() == [["pass", True], ["fail", False]]
    assert record.mean_test_accuracy.is_monotonic_increasing


@pytest.mark.usefixtures("routing")
def test_refit_says_so_when_none_passes():
    with pytest.raises(fairpolicy.VerdictError, match="none of the 2 candidates") as caught:
        search(-1)
    assert caught.value.alternatives.verdict.tolist() == ["fail", "fail"]
