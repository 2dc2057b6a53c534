"""The estimators with no option but the seed."""

import numpy as np
import pandas as pd
import pytest
from fairlearn.postprocessing import ThresholdOptimizer
from scipy import sparse
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import balanced_accuracy_score, log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier

import fairpolicy
from fairpolicy import DataError
from fairpolicy.reductions import (
    MinimaxClassifier,
    MinimaxRegressor,
    PolicyClassifier,
    TrainingWarning,
)
from tests.reductions.people import IMPACT, applicants, people

pytestmark = pytest.mark.filterwarnings("ignore::fairpolicy.reductions.TrainingWarning")
ROWS, NEW = people(1500), people(6000, seed=1)


def fitted(text=IMPACT, learner=None, rows=ROWS, **settings):
    policy = fairpolicy.parse(text)
    learner = LogisticRegression() if learner is None else learner
    model = PolicyClassifier(learner, policy, **{"random_state": 0} | settings)
    return model.fit(rows.X, rows.y, sensitive_features=rows.group)


def passes(model, rows=ROWS):
    return model.policy.check_model(model, rows.X, rows.y, sensitive_features=rows.group).passed


@pytest.mark.parametrize(
    "learner",
    [
        LogisticRegression(),
        LinearSVC(),
        GaussianNB(),
        DecisionTreeClassifier(max_depth=6),
        RandomForestClassifier(8, min_samples_leaf=10),
        make_pipeline(StandardScaler(), GridSearchCV(LinearSVC(), {"C": [1]}, cv=2)),
        CalibratedClassifierCV(LinearSVC(), cv=2),
    ],
)
def test_the_default_is_one_score_that_passes_and_gives_useful_probabilities(learner):
    model = fitted(learner=learner, max_fits=16)
    assert (model.status_, model.estimates_groups_, passes(model)) == ("met", False, True)
    assert model.margin_ > 1
    scores, chance = model.decision_function(NEW.X), model.predict_proba(NEW.X)[:, 1]
    assert (np.diff(chance[np.argsort(scores)]) >= 0).all()
    assert np.array_equal(model.predict(NEW.X), chance > 0.5)
    assert np.array_equal(model.predict(NEW.X), model.predict(NEW.X, row_ids=range(6000)))
    assert log_loss(NEW.y, chance) < log_loss(NEW.y, np.full(6000, ROWS.y.mean())) - 0.03


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "text", [IMPACT, f"confidence 90% {IMPACT}", "require max(one_vs_all(tpr)) <= 0.02"]
)
def test_met_is_true_of_a_mixtures_drawn_decisions(text, seed):
    model = fitted(text, deterministic=False, margin=None, max_fits=10, random_state=seed)
    assert (model.status_, passes(model)) == ("met", True)


def test_a_mixture_whose_draws_cannot_pass_is_not_met():
    """Equal rows share a draw, so all of them are selected or none."""
    same = ROWS._replace(X=np.ones((1500, 1)))
    text = "require selection_rate >= 0.3 and selection_rate <= 0.4"
    model = fitted(text, rows=same, deterministic=False, margin=None, max_fits=2)
    assert (model.status_, passes(model, same)) == ("not_met", False)


@pytest.mark.parametrize(("least", "status"), [(0.78, "met"), (0.99, "not_met")])
def test_a_rule_on_scores_reads_the_probabilities(least, status):
    model = fitted(f"{IMPACT} require overall(auc) >= {least}")
    assert (model.status_, passes(model)) == (status, status == "met")


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("objective", ["", "minimize overall(cost(fp = 3, fn = 1))"])
def test_the_margin_costs_at_most_half_of_the_lead_over_a_constant(objective, seed):
    rows, text = people(500, 4, seed), f"{IMPACT} {objective}"
    bare, kept = (fitted(text, rows=rows, margin=margin) for margin in (None, "auto"))
    constant, best = bare.comparison_.objective["training"][["best constant", "result"]]
    lead = constant - kept.comparison_.objective["training", "result"]
    assert lead >= 0.45 * (constant - best)  # The two runs do not make the very same fits.
    assert kept.pass_chance_ < 0.9 and kept.rows_needed_ > 500


def test_a_model_that_is_worse_than_a_constant_is_warned_of():
    rare = ROWS._replace(y=(ROWS.risk > 0.95).astype(int))
    with pytest.warns(TrainingWarning, match="worse than that of selecting nobody"):
        fitted("require selection_rate >= 0.5", rows=rare)


def test_a_given_margin_adds_to_what_confidence_needs():
    needed, more = (fitted(f"confidence 95% {IMPACT}", margin=margin) for margin in (None, 1))
    assert (needed.status_, more.status_) == ("met", "met")
    assert more.margin_ == pytest.approx(needed.margin_ + 1, abs=0.26)


def test_a_planted_proxy_is_measured_and_named():
    X, y, race = applicants()
    policy = fairpolicy.parse(f"groups race {IMPACT}")
    model = PolicyClassifier(LogisticRegression(), policy, random_state=0)
    for rows, name in ((X, "postcode"), (sparse.csr_array(X), 3)):
        auc, columns = model.fit(rows, y, sensitive_features={"race": race}).proxies_.loc[
            "race", "1"
        ]
        assert auc > 0.9  # The postcode itself tells race with an AUC of 0.998.
        assert next(iter(columns)) == name and columns[name] > 0.8


def test_a_model_that_only_moves_the_threshold_has_no_proxies():
    model = fitted("require overall(selection_rate) <= 0.3", max_fits=4)
    assert model.proxies_.to_numpy().tolist() == [[0.5, {}], [0.5, {}]]


@pytest.mark.parametrize(
    "model",
    [
        PolicyClassifier(LogisticRegression(), fairpolicy.parse(IMPACT), random_state=0),
        MinimaxClassifier(LogisticRegression(), max_fits=12, random_state=0),
        MinimaxRegressor(LinearRegression(), max_fits=12),
    ],
)
def test_the_group_in_x_is_hidden(model):
    X = pd.DataFrame(ROWS.X[:, :2], columns=["income", "savings"]).assign(race=ROWS.group)
    model.fit(X, ROWS.y, sensitive_features=X.race)
    assert model.hidden_columns_ == ["race"]
    assert np.array_equal(model.predict(X), model.predict(X.assign(race=1 - X.race)))


@pytest.mark.parametrize("deterministic", [True, False])
def test_group_thresholds_match_fairlearns_optimizer(deterministic):
    rows, groups = people(6000), {"sensitive_features": people(6000).group}
    learner = FrozenEstimator(LogisticRegression().fit(rows.X, rows.y))
    text = (
        "require max(one_vs_all(fpr), one_vs_all(fnr)) <= 0.05 maximize overall(balanced_accuracy)"
    )
    ours = fitted(text, learner, rows, group_thresholds=True, deterministic=deterministic)
    theirs = ThresholdOptimizer(
        estimator=learner, constraints="equalized_odds", objective="balanced_accuracy_score"
    ).fit(rows.X, rows.y, **groups)
    wanted = balanced_accuracy_score(rows.y, theirs.predict(rows.X, random_state=0, **groups))
    assert balanced_accuracy_score(rows.y, ours.predict(rows.X, **groups)) > wanted - 0.01


def test_minimax_by_group_and_label_does_as_well_as_inverse_sizes():
    def worst(model):
        wrong = model.predict(NEW.X) != (NEW.y & (NEW.risk > 0.8))
        return pd.Series(wrong).groupby([NEW.group, NEW.y & (NEW.risk > 0.8)]).mean().max()

    y = ROWS.y & (ROWS.risk > 0.8)
    cell = 2 * ROWS.group + y
    model = MinimaxClassifier(LogisticRegression(), random_state=0)
    model.fit(ROWS.X, y, sensitive_features=cell)
    weights = len(y) / 4 / np.bincount(cell)[cell]
    assert (model.cv_, model.kept_plain_) == (3, False)
    assert model.group_weights_.loc[2].tolist() == pytest.approx([0.25] * 4)
    assert worst(model) <= worst(LogisticRegression().fit(ROWS.X, y, weights)) + 0.01
    assert np.array_equal(model.predict(NEW.X), model.decision_function(NEW.X) > 0)


def test_minimax_chooses_on_its_own_rows_where_they_are_too_few_for_folds():
    model = MinimaxClassifier(LogisticRegression(), max_fits=8)
    assert model.fit(ROWS.X[:60], ROWS.y[:60], sensitive_features=ROWS.group[:60]).cv_ is None


@pytest.mark.parametrize(
    ("model", "way_on"),
    [
        (
            PolicyClassifier(LinearRegression(), "four-fifths"),
            "is a regressor(?s:.*)MinimaxRegressor",
        ),
        (MinimaxRegressor(LogisticRegression()), "is a classifier(?s:.*)MinimaxClassifier"),
        (MinimaxClassifier(LogisticRegression(), "log_loss"), "hint: use a loss of the decisions"),
        (
            MinimaxClassifier(LogisticRegression(), "mse"),
            "cannot be trained(?s:.*)MinimaxRegressor",
        ),
    ],
)
def test_what_cannot_be_trained_gets_the_way_on(model, way_on):
    with pytest.raises(DataError, match=way_on):
        model.fit(ROWS.X, ROWS.y, sensitive_features=ROWS.group)
