"""One repeatable score that may estimate the groups."""

import pickle
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import fairpolicy
from fairpolicy import DataError
from fairpolicy.reductions import MinimaxClassifier, PolicyClassifier, TrainingWarning
from tests.reductions.people import IMPACT, needs_scikit_learn, people

pytestmark = pytest.mark.filterwarnings("error::fairpolicy.reductions.TrainingWarning")
ROWS, NEW = people(2500), people(4000, seed=1)


def fitted(text=IMPACT, learner=None, rows=ROWS, y=None, **settings):
    settings = {"margin": None, "estimate_groups": True, "random_state": 0} | settings
    model = PolicyClassifier(learner or LogisticRegression(), fairpolicy.parse(text), **settings)
    return model.fit(rows.X, rows.y if y is None else y, sensitive_features=rows.group)


def assert_one_score(model, X, **groups):
    scores = model.decision_function(X, **groups)
    assert np.isfinite(scores).all()
    assert (model.predict(X, **groups) == model.classes_[(scores >= 0).astype(int)]).all()
    return scores


def test_the_score_is_real_valued_and_takes_eight_fits():
    model = fitted()
    scores = assert_one_score(model, NEW.X)
    assert (model.status_, model.n_oracle_calls_, model.estimates_groups_) == ("met", 8, True)
    assert len(np.unique(scores)) == len(scores)
    assert roc_auc_score(NEW.y, scores) > roc_auc_score(NEW.y, model.predict(NEW.X)) + 0.05
    assert model.decision_function(NEW.X[7:8]) == pytest.approx(scores[7], abs=1e-12)
    assert (pickle.loads(pickle.dumps(model)).decision_function(NEW.X) == scores).all()
    rates = pd.Series(model.predict(ROWS.X)).groupby(ROWS.group).mean()
    assert rates.min() / rates.max() >= 0.8


def test_it_is_as_good_as_the_best_rule_that_knows_the_true_chances():
    """The best rule is P(y) - 1/2 + m (P(b)/b - 0.8 P(a)/a) > 0, for the least m that complies."""
    share, ratio = NEW.group.mean(), 0.0
    push = NEW.in_group / share - 0.8 * (1 - NEW.in_group) / (1 - share)
    for multiplier in np.linspace(0, 0.5, 501):
        best = NEW.risk - 0.5 + multiplier * push > 0
        if (ratio := best[NEW.group == 1].mean() / best[NEW.group == 0].mean()) >= 0.8:
            break
    assert ratio == pytest.approx(0.8, abs=0.01)
    assert fitted().score(NEW.X, NEW.y) > np.mean(best == NEW.y) - 0.015


@pytest.mark.parametrize(
    ("text", "groups"),
    [
        ("require max(one_vs_all(tpr), one_vs_all(fpr)) <= 0.04", 2),
        (f"{IMPACT} require max(one_vs_all(tpr), one_vs_all(fpr)) <= 0.08", 2),
        ("require l2(one_vs_mean(selection_rate)) <= 0.05 minimize overall(cost(fp=2, fn=1))", 4),
        ("require max(one_vs_all(tpr)) <= 0.06", 5),
        (IMPACT, 8),
        (f"{IMPACT} confidence 90%", 2),
    ],
)
def test_each_kind_of_rule_is_met_by_a_blend(text, groups):
    rows = people(3000, groups)
    model = fitted(text, rows=rows)
    assert (model.status_, model.estimates_groups_) == ("met", True)
    assert model.n_oracle_calls_ <= 12
    result = fairpolicy.parse(text).check_model(
        model, rows.X, rows.y, sensitive_features=rows.group
    )
    assert result.passed
    assert model.deterministic_cost_ < 0.02


@pytest.mark.parametrize(
    "settings",
    [
        {"learner": LinearSVC()},
        {"learner": DecisionTreeClassifier(max_depth=5)},
        {"learner": FixedThresholdClassifier(LogisticRegression(), threshold=0.7), "max_fits": 3},
        {"estimate_groups": False, "max_fits": 12},
        {"group_thresholds": True},
        {"text": 'require selection_rate >= 1 allow one_decision because "On purpose."'},
    ],
)
@pytest.mark.parametrize("positive", ["bad", "good"])
def test_predict_is_the_sign_of_the_score_on_every_path(settings, positive):
    rows = people(600)
    y = np.where(rows.y, positive, {"bad": "good", "good": "bad"}[positive])
    warnings.filterwarnings("ignore", "the model has collapsed")
    model = fitted(rows=rows, y=y, pos_label=positive, **{"max_fits": 12} | settings)
    assert model.status_ == "met"
    assert_one_score(model, NEW.X, sensitive_features=NEW.group)


def test_minimax_has_a_score_too_and_a_mixture_has_none():
    model = MinimaxClassifier(LogisticRegression(), deterministic=True, max_fits=3)
    assert_one_score(model.fit(ROWS.X, ROWS.y, sensitive_features=ROWS.group), NEW.X)
    assert not hasattr(
        PolicyClassifier(LogisticRegression(), IMPACT, deterministic=False), "decision_function"
    )


class Watched(LogisticRegression):
    """Notes how far the labels of each fit go with the group."""

    seen = []  # noqa: RUF012

    def fit(self, X, y, sample_weight=None):
        self.seen.append(len(y) == len(ROWS.y) and abs(np.corrcoef(y, ROWS.group)[0, 1]) > 0.999)
        return super().fit(X, y, sample_weight)


@pytest.mark.parametrize(
    ("settings", "estimates"),
    [
        ({}, True),
        ({"estimate_groups": False}, False),
        ({"text": "require min(one_vs_all(selection_rate, ratio)) >= 5%"}, False),
    ],
)
def test_groups_are_estimated_only_if_that_is_allowed_and_needed(settings, estimates):
    Watched.seen.clear()
    model = fitted(learner=Watched(), max_fits=12, **settings)
    assert (any(Watched.seen), model.estimates_groups_) == (estimates, estimates)
    assert model.n_oracle_calls_ == len(Watched.seen) <= 12


def test_the_learner_is_reweighted_where_the_score_misses_the_policy():
    with pytest.warns(TrainingWarning, match="no compliant model"):
        model = fitted(f"{IMPACT} require accuracy >= 0.99", rows=people(400), max_fits=14)
    assert (model.status_, model.n_oracle_calls_ > 8) == ("not_met", True)


def test_a_learner_of_two_labels_gets_a_model_for_each_group():
    rows = people(1500, 3)
    learner = LogisticRegression(class_weight={"no": 1, "yes": 1.2})
    model = fitted(IMPACT, learner, rows, np.where(rows.y, "yes", "no"), pos_label="yes")
    assert (model.status_, model.estimates_groups_) == ("met", True)
    needs_scikit_learn((1, 8), "liblinear still takes more than two classes")
    with pytest.warns(TrainingWarning, match="cannot estimate groups"):
        fitted(IMPACT, LogisticRegression(solver="liblinear"), rows, max_fits=9)


def test_a_frozen_model_estimates_no_groups():
    model = fitted(learner=FrozenEstimator(LogisticRegression().fit(ROWS.X, ROWS.y)), max_fits=8)
    assert not model.estimates_groups_
    assert_one_score(model, NEW.X)


def test_estimate_groups_is_true_or_false():
    with pytest.raises(DataError, match="must be True or False, not 'no'"):
        fitted(estimate_groups="no")
