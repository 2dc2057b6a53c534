import pickle

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

import fairpolicy
from fairpolicy import FairPolicyError
from fairpolicy.reductions import (
    MinimaxClassifier,
    MinimaxRegressor,
    PolicyClassifier,
    TrainingWarning,
)
from fairpolicy.reductions.learner.draws import row_draws
from tests.reductions.people import (
    minimax_average,
    minimax_mixture,
    needs_scikit_learn,
    policy_mixture,
)

pytestmark = pytest.mark.filterwarnings("ignore::fairpolicy.reductions.TrainingWarning")
POLICY = fairpolicy.parse("groups sex require max(one_vs_all(tpr)) <= 0.01")


def model_of(learner=None, **settings):
    learner = LogisticRegression() if learner is None else learner
    return policy_mixture(learner, POLICY, **{"max_fits": 5, "random_state": 0} | settings)


def one_group(X):
    return np.zeros(X.shape[0] if hasattr(X, "shape") else len(np.asarray(X)))


# scikit-learn's checks pass no sensitive features.
class GroupedMinimax(MinimaxClassifier):
    def fit(self, X, y, sample_weight=None):
        return super().fit(X, y, sensitive_features=one_group(X), sample_weight=sample_weight)


class GroupedPolicy(PolicyClassifier):
    def fit(self, X, y, sample_weight=None):
        return super().fit(X, y, sensitive_features=one_group(X), sample_weight=sample_weight)


class GroupedRegressor(MinimaxRegressor):
    def fit(self, X, y, sample_weight=None):
        return super().fit(X, y, sensitive_features=one_group(X), sample_weight=sample_weight)


@parametrize_with_checks(
    [
        GroupedMinimax(LogisticRegression(), max_fits=4, deterministic=True),
        GroupedRegressor(Ridge(), max_fits=4),
    ]
)
def test_estimator_checks(estimator, check):
    if "weight_equivalence" in check.func.__name__ and isinstance(estimator, GroupedMinimax):
        needs_scikit_learn((1, 7), "the check makes two classes of three by whichever comes first")
    check(estimator)


# It shares its fit and predict with MinimaxClassifier.
@parametrize_with_checks(
    [GroupedPolicy(LogisticRegression(), fairpolicy.parse("require accuracy >= 0.1"), max_fits=1)],
    legacy=False,
)
def test_interface_checks(estimator, check):
    check(estimator)


@pytest.fixture(scope="module")
def fitted(credit):
    model = model_of(DecisionTreeClassifier(max_depth=4, max_features=8))
    return model.fit(credit.X, credit.y, sensitive_features=credit.groups)


def test_a_row_gets_one_decision_in_any_batch_order_or_container(credit, fitted):
    X, decisions = credit.X, fitted.predict(credit.X)
    chance = fitted.predict_proba(X)[:, 1]
    drawn = np.flatnonzero((chance > 0) & (chance < 1))
    assert set(decisions[drawn]) == {0, 1}
    order = np.random.default_rng(0).permutation(len(X))
    assert np.array_equal(fitted.predict(X[order]), decisions[order])
    assert [fitted.predict(X[[at]])[0] for at in drawn[:20]] == decisions[drawn[:20]].tolist()
    for same in (pd.DataFrame(X), X.tolist(), sparse.csr_array(X), X.astype(np.float32)):
        assert np.array_equal(fitted.predict(same), decisions)


def test_a_sensitive_column_that_the_learner_drops_moves_no_decision(credit):
    X = pd.DataFrame(credit.X).rename(columns=str).assign(Flag=credit.X[:, 0] > 0)
    blind = make_column_transformer(("drop", ["Flag"]), remainder="passthrough")
    policy = fairpolicy.parse("groups flag require one_vs_all(selection_rate) <= 0.01")
    model = policy_mixture(make_pipeline(blind, LogisticRegression()), policy, max_fits=8)
    model.set_params(random_state=0).fit(X, credit.y)
    assert ((model.predict_proba(X) % 1) > 0.05).sum() > 50
    assert np.array_equal(model.predict(X), model.predict(X.assign(Flag=~X.Flag)))
    ranked = fairpolicy.parse("groups flag require auc > 0")
    (note,) = ranked.check_model(model, X, credit.y, sensitive_features=X[["Flag"]]).notes
    assert "no estimate of risk" in note


def test_draws_are_uniform_and_follow_the_seed_and_the_values():
    X = np.column_stack([np.arange(20_000) // 200, np.arange(20_000) % 200])
    draws = row_draws(X, 1)
    assert np.histogram(draws, 10, (0, 1))[0] == pytest.approx(2000, rel=0.07)
    assert abs(np.corrcoef(draws, row_draws(X, 2))[0, 1]) < 0.02
    assert len(set(draws)) == len(X)
    assert np.array_equal(row_draws(sparse.csr_array(X), 1), draws)
    mixed = pd.DataFrame({"a": pd.array([1, None], "Int64"), "b": pd.Categorical(["x", None])})
    assert np.array_equal(row_draws(mixed, 1), row_draws([[1.0, "x"], [np.nan, None]], 1))


def test_draws_never_change_between_releases():
    def splitmix(word):
        word = (word + 0x9E3779B97F4A7C15) % 2**64
        word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        word = (word ^ word >> 27) * 0x94D049BB133111EB % 2**64
        return word ^ word >> 31

    one = 0x3F800000  # 1.0 in single precision
    expected = (splitmix(splitmix(one ^ splitmix(1)) ^ splitmix(7)) >> 11) / 2**53
    assert row_draws([[0, 1]], 7).tolist() == [expected]


def test_equal_rows_are_warned_of_and_row_ids_draw_them_apart(small):
    problem = small(0)
    model = policy_mixture(problem.learner, fairpolicy.parse("require one_vs_all(tpr) <= 0.02"))
    with pytest.warns(TrainingWarning, match="share one random draw"):
        chances = problem.fit(model)
    value = np.abs(chances - 0.5).argmin()
    X = np.full((4000, 1), value)
    assert len(set(model.predict(X))) == 1
    decisions = model.predict(X, row_ids=range(4000))
    assert decisions.mean() == pytest.approx(chances[value], abs=0.03)
    assert np.array_equal(model.predict(X[:50], row_ids=range(49, -1, -1)), decisions[49::-1])


def test_clone_refit_and_pickle_give_the_same_decisions(credit, fitted):
    refitted = clone(fitted).fit(
        credit.X[:300], credit.y[:300], sensitive_features=credit.groups[:300]
    )
    refitted.fit(credit.X, credit.y, sensitive_features=credit.groups)
    for other in (refitted, pickle.loads(pickle.dumps(fitted))):
        assert np.array_equal(other.predict(credit.X), fitted.predict(credit.X))
        assert other.result_.to_dict()["rules"] == fitted.result_.to_dict()["rules"]


def test_a_pickled_model_keeps_its_reports_and_not_the_evaluator(credit, fitted):
    regressor = minimax_average(Ridge(), max_fits=2)
    regressor.fit(credit.X, credit.y, sensitive_features=credit.groups)
    for model in (fitted, regressor):
        pickled = pickle.dumps(model)
        assert b"fairpolicy.judge" not in pickled
        result = pickle.loads(pickled).result_
        assert result.to_dict() == model.result_.to_dict()
        assert result.to_html() == model.result_.to_html()


def test_a_failed_refit_leaves_no_verdict(credit):
    model = model_of().fit(credit.X, credit.y, sensitive_features=credit.groups)
    with pytest.raises(FairPolicyError):
        model.fit(credit.X, credit.y)
    with pytest.raises(NotFittedError):
        model.predict(credit.X)


@pytest.mark.parametrize("labels", [("bad", "good"), ("refuse", "approve"), (2, 1), (False, True)])
def test_any_two_labels(credit, labels):
    inputs = {"sensitive_features": credit.groups}
    reference = model_of().fit(credit.X, credit.y, **inputs)
    model = model_of(pos_label=labels[1]).fit(credit.X, np.array(labels)[credit.y], **inputs)
    column = model.classes_.tolist().index(labels[1])
    expected = reference.predict_proba(credit.X)[:, 1]
    assert model.predict_proba(credit.X)[:, column] == pytest.approx(expected, abs=1e-6)
    assert np.array_equal(model.predict(credit.X), np.array(labels)[reference.predict(credit.X)])


@pytest.mark.parametrize("routing", [False, True])
def test_a_pipeline_inside_takes_a_table_and_finds_the_groups_in_it(credit, routing):
    encode = make_column_transformer(
        (OneHotEncoder(), ["housing", "checking_account"]), (StandardScaler(), ["duration", "age"])
    )
    pipeline = make_pipeline(encode, make_pipeline(StandardScaler(), LogisticRegression()))
    with sklearn.config_context(enable_metadata_routing=routing):
        model = model_of(pipeline).fit(credit.table, credit.y)
    plain = clone(pipeline).fit(credit.table, credit.y).score(credit.table, credit.y)
    assert model.status_ == "met"
    assert model.comparison_.accuracy["training", "plain fit"] == pytest.approx(plain)
    assert model.feature_names_in_.tolist() == credit.table.columns.tolist()


def test_text_and_sparse_rows_with_a_validation_split(credit):
    texts = (credit.table.purpose + " " + credit.table.checking_account).tolist()
    pipeline = make_pipeline(CountVectorizer(), LogisticRegression())
    for X, learner in ((texts, pipeline), (sparse.coo_matrix(credit.X), None)):
        model = model_of(learner, validation_fraction=0.3)
        model.fit(X, credit.y, sensitive_features=credit.groups)
        assert model.result_.passed
        assert model.predict(X).shape == (1000,)


@pytest.mark.parametrize("by_group", [False, True])
def test_a_search_over_a_pipeline_routes_the_groups(credit, by_group):
    if by_group:
        needs_scikit_learn((1, 7), "a search does not route the groups to a Pipeline's score")
    pipeline = make_pipeline(StandardScaler(), model_of(group_thresholds=by_group, max_fits=2))
    grid = {"policyclassifier__estimator__tol": [0.001]}
    with sklearn.config_context(enable_metadata_routing=True):
        search = GridSearchCV(pipeline, grid, cv=2, error_score="raise")
        search.fit(credit.X, credit.y, sensitive_features=credit.groups)
    assert search.best_estimator_[-1].status_ == "met"
    assert search.best_score_ > 0.65


@pytest.mark.parametrize(
    "model",
    [
        model_of(KNeighborsClassifier()),
        model_of(make_pipeline(StandardScaler(), KNeighborsClassifier())),
        model_of(GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [9]}, cv=2)),
        minimax_average(KNeighborsRegressor()),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_a_learner_without_sample_weights_is_refused(credit, model):
    with pytest.raises(FairPolicyError, match="takes no sample_weight"):
        model.fit(credit.X, credit.y, sensitive_features=credit.groups)


def test_bad_input_is_refused_with_its_cause(credit):
    X, y, groups = credit.X, credit.y, credit.groups
    minimax = minimax_mixture(LogisticRegression())
    for message, model, labels, features, weights in [
        ("not clear which value is positive", model_of(), y + 1, groups, None),
        ('label "3" does not occur', model_of(pos_label=3), y + 1, groups, None),
        ("Only binary", model_of(), np.arange(1000) % 3, groups, None),
        ("y cannot be used", model_of(), np.where(y, 1, np.nan), groups, None),
        ("indexes", model_of(), pd.Series(y)[::-1], groups, None),
        ("differ in length", model_of(), y, groups[:10], None),
        ("X has 1,000 rows", model_of(), y[:10], groups[:10], None),
        ('has no "sex"', model_of(), y, groups.age, None),
        ("negative", model_of(), y, groups, np.full(1000, -1.0)),
        ("pass a classifier", model_of(LinearRegression()), y, groups, None),
        ("cannot be fitted", model_of(LogisticRegression), y, groups, None),
        ("must be a Policy", model_of().set_params(policy=3), y, groups, None),
        ("make 921 groups", model_of(), y, {"sex": credit.table.credit_amount}, None),
        ("no sensitive features", minimax, y, None, None),
        ("missing in 310 rows", minimax, y, groups.replace("female", None), None),
    ]:
        with pytest.raises(FairPolicyError, match=message):
            model.fit(X, labels, sensitive_features=features, sample_weight=weights)
