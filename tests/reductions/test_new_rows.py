"""margin="auto" and minimax with cv=, judged on rows that training never saw."""

import numpy as np
import pytest
from scipy.stats import norm
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, ShuffleSplit
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import fairpolicy
from fairpolicy import DataError
from fairpolicy.reductions import (
    MinimaxClassifier,
    MinimaxRegressor,
    PolicyClassifier,
    TrainingWarning,
)
from tests.reductions.people import IMPACT, people

pytestmark = pytest.mark.filterwarnings("error::fairpolicy.reductions.TrainingWarning")
ROWS = people(3000)


def fitted(text=IMPACT, rows=ROWS, learner=None, **settings):
    settings = {"random_state": 0} | settings
    model = PolicyClassifier(learner or LogisticRegression(), fairpolicy.parse(text), **settings)
    return model.fit(rows.X, rows.y, sensitive_features=rows.group)


@pytest.mark.parametrize(("size", "ratio"), [(None, 3), (3000, 1), (10**7, 0)])
@pytest.mark.parametrize(
    "settings", [{}, {"deterministic": False, "max_fits": 16}, {"group_thresholds": True}]
)
def test_one_rule_gets_the_margin_of_the_two_sample_formula(size, ratio, settings):
    model = fitted(audit_size=size, **settings)
    assert model.margin_ == pytest.approx(norm.ppf(0.9) * np.sqrt(1 + ratio), rel=0.2)
    assert 0.87 <= model.pass_chance_ <= 0.96
    assert (model.status_, model.rows_needed_) == ("met", None)


def test_about_nine_audits_in_ten_pass():
    new, passes, chances = people(60_000, seed=99), [], []
    for seed in range(10):
        model = fitted(rows=people(1500, seed=seed))
        selected, group = model.predict(new.X).reshape(-1, 500), new.group.reshape(-1, 500)
        rates = [(selected * members).sum(1) / members.sum(1) for members in (group, 1 - group)]
        passes.append(np.mean(np.min(rates, 0) / np.max(rates, 0) >= 0.8))
        chances.append(model.pass_chance_)
    assert np.mean(passes) == pytest.approx(0.9, abs=0.07)
    assert np.mean(passes) == pytest.approx(np.mean(chances), abs=0.07)


def test_an_overfit_model_is_not_promised_a_pass():
    with pytest.warns(TrainingWarning) as warned:
        model = fitted(
            "require accuracy >= 0.9", people(600), DecisionTreeClassifier(), max_fits=12
        )
    message = " ".join(str(warning.message) for warning in warned)
    assert "is about 0%" in message and "reproduces every training label" in message
    assert (model.status_, model.pass_chance_, model.rows_needed_) == ("not_met", 0, None)


def test_small_groups_put_the_aim_out_of_reach_and_the_rows_needed_bring_it_back():
    text = "require max(one_vs_all(selection_rate)) <= 0.05"
    with pytest.warns(TrainingWarning, match=r"audit of 200 new rows.*about [\d,]+ training rows"):
        model = fitted(text, people(600))
    assert model.pass_chance_ < 0.6
    # With no gap at all, 1.645 errors of 2 sqrt(1/4 (1/n + 3/n)) are 0.05 at n = 4,330.
    assert 4000 <= model.rows_needed_ <= 9000
    assert model.comparison_.accuracy["training", "result"] > 0.7
    assert fitted(text, people(model.rows_needed_)).pass_chance_ >= 0.87


def test_a_rule_that_is_not_trained_counts_in_the_chance():
    with pytest.warns(TrainingWarning) as caught:
        assert fitted(f"{IMPACT} require precision >= 0.99").pass_chance_ == 0
    assert "about 0%, and not 90%. The trained rules would hold" in str(caught[1].message)


def test_under_confidence_the_audit_must_prove_the_pass():
    text, new = f"{IMPACT} confidence 95%", people(60_000, seed=99)
    model, policy = fitted(text, audit_size=3000), fairpolicy.parse(text)
    parts = np.arange(60_000).reshape(20, -1)
    checks = [policy.check_model(model, new.X[p], sensitive_features=new.group[p]) for p in parts]
    assert model.pass_chance_ >= 0.85
    assert sum(map(bool, checks)) >= 15


def test_rows_that_repeat_a_person_are_worth_no_more_than_one():
    """Four copies halve a row's standard error, so the same margin is twice as many of them."""
    person, rule = np.repeat(np.arange(3000), 4), f"confidence 90% {IMPACT}"
    policy = fairpolicy.parse(f"syntax 2 groups race cluster by person {rule}")
    model = PolicyClassifier(
        LogisticRegression(), policy, deterministic=True, margin="auto", random_state=0
    )
    inputs = {"sensitive_features": {"race": ROWS.group[person]}, "values": {"person": person}}
    model.fit(ROWS.X[person], ROWS.y[person], **inputs)
    assert model.margin_ == pytest.approx(2 * fitted(rule).margin_, rel=0.2)
    assert model.pass_chance_ >= 0.8


def test_the_margin_can_be_left_out():
    model = fitted(margin=None)
    assert (model.margin_, model.pass_chance_, model.rows_needed_) == (0, None, None)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"margin": "Auto"}, 'a number or "auto"'),
        ({"margin": 2, "audit_size": 100}, "read only by"),
        ({"audit_size": 0.3}, "audit_size must be a whole number"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(DataError, match=message):
        fitted(**settings)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"max_fits": 3}, "3 folds take 4 fits"),
        ({"rows": ROWS._replace(y=np.arange(3000) == 0)}, "lie in one fold"),
    ],
)
def test_without_folds_the_model_says_that_it_has_no_margin(settings, message):
    with pytest.warns(TrainingWarning) as caught:
        assert fitted(**settings).pass_chance_ is None
    assert "no margin for new rows" in str(caught[0].message) and message in str(caught[0].message)


def two_boundaries(count, seed):
    rng = np.random.default_rng(seed)
    X, small = rng.normal(size=(count, 2)), rng.random(count) < 0.1
    return X, np.where(small, X[:, 1], X[:, 0]), small


def test_minimax_gains_most_of_what_a_small_group_can():
    """The plain fit errs on half of that group, and the diagonal on a quarter of each."""
    (X, y, small), (new, truth, is_small) = two_boundaries(4000, 0), two_boundaries(20_000, 1)
    model = MinimaxClassifier(LogisticRegression(), cv=3, random_state=0)
    model.fit(X, y > 0, sensitive_features=small)
    errors = (truth > 0) != model.predict(new)
    assert max(errors[is_small].mean(), errors[~is_small].mean()) < 0.25 + 0.2 * 0.25
    assert (model.kept_plain_, model.n_oracle_calls_ <= 50) == (False, True)
    assert model.pareto_front().worst.iloc[-1] == pytest.approx(0.25, abs=0.03)


def test_minimax_regression_does_too():
    """Halfway between the two slopes, each group's squared error is 1/2; the plain fit's, 1.62."""
    (X, y, small), (new, truth, is_small) = two_boundaries(4000, 0), two_boundaries(20_000, 1)
    model = MinimaxRegressor(LinearRegression(), cv=KFold(3)).fit(X, y, sensitive_features=small)
    errors = (truth - model.predict(new)) ** 2
    assert max(errors[is_small].mean(), errors[~is_small].mean()) < 0.5 + 0.2 * 1.12
    assert not model.kept_plain_


@pytest.mark.parametrize(
    ("kind", "learner"),
    [
        (MinimaxClassifier, DecisionTreeClassifier(max_depth=4, random_state=0)),
        (MinimaxRegressor, DecisionTreeRegressor(max_depth=4, random_state=0)),
    ],
)
def test_the_plain_fit_is_kept_where_groups_differ_only_by_luck(kind, learner):
    rows, group = people(600), np.random.default_rng(1).choice(4, 600, p=[0.6, 0.3, 0.06, 0.04])
    model = kind(learner, cv=3, max_fits=24, random_state=0)
    model.fit(rows.X, rows.y, sensitive_features=group)
    assert model.kept_plain_
    assert (model.predict(ROWS.X) == learner.fit(rows.X, rows.y).predict(ROWS.X)).all()


def test_a_small_groups_loss_is_shrunk_by_thirty_average_rows():
    X, y, group = np.zeros((300, 1)), np.arange(300) < 20, np.where(np.arange(300) < 10, "s", "l")
    model = MinimaxClassifier(DecisionTreeClassifier(), cv=2, max_fits=3)
    with pytest.warns(TrainingWarning):
        plain = model.fit(X, y, sensitive_features=group).group_losses_.iloc[0]
    assert plain["s"] == pytest.approx((10 + 30 * 20 / 300) / (10 + 30))


def test_a_plain_fit_that_breaks_the_bound_is_not_kept():
    X, y, small = two_boundaries(2000, 0)
    model = MinimaxClassifier(LogisticRegression(), bound=0.44, cv=3, max_fits=28, random_state=0)
    model.fit(X, y > 0, sensitive_features=small)
    assert (model.status_, model.kept_plain_) == ("met", False)


@pytest.mark.parametrize(
    ("cv", "message"),
    [(1, "from 2 to"), ("five", "cannot split"), (ShuffleSplit(3), "each of the 3,000 training")],
)
def test_a_bad_cv_is_named(cv, message):
    with pytest.raises(DataError, match=message):
        MinimaxClassifier(LogisticRegression(), cv=cv).fit(*ROWS[:2], sensitive_features=ROWS.group)
