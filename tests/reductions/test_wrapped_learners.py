"""A learner inside a wrapper gets its weights and its seed, or is refused."""

import numpy as np
import pytest
import sklearn
from fairlearn.postprocessing import ThresholdOptimizer
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import (
    AdaBoostClassifier,
    BaggingClassifier,
    StackingClassifier,
    VotingClassifier,
    VotingRegressor,
)
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    KFold,
    TunedThresholdClassifierCV,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

import fairpolicy
from fairpolicy import DataError
from fairpolicy.reductions import TrainingWarning
from tests.reductions.people import minimax_average, needs_scikit_learn, policy_mixture

random = np.random.default_rng(0)
A = random.integers(0, 2, 200)
X = np.column_stack([random.normal(size=200), A + random.normal(size=200) / 2])
y = (2 * X[:, 0] + 2 * X[:, 1] + random.normal(size=200) > 1).astype(int)
WEIGHTS = random.uniform(0.2, 3, 200)
POLICY = fairpolicy.parse("require max(one_vs_all(selection_rate)) <= 0.05")

pytestmark = pytest.mark.filterwarnings("error::fairpolicy.reductions.TrainingWarning")


@pytest.fixture(params=[False, True], ids=["plain", "routing"])
def either_routing(request):
    with sklearn.config_context(enable_metadata_routing=request.param):
        yield


def train(learner, labels=y, weights=None, **settings):
    model = policy_mixture(learner, POLICY, **{"max_fits": 3, "random_state": 0} | settings)
    return model.fit(X, labels, sensitive_features=A, sample_weight=weights)


def chances(model):
    return model.predict_proba(X, sensitive_features=A)[:, 1]


class Weighted(LogisticRegression):
    def fit(self, X, y, sample_weight=None):
        if sample_weight is None:
            pytest.fail("fitted without weights")
        return super().fit(X, y, sample_weight)


class Renamed(Pipeline):
    pass


class OwnFit(Pipeline):
    """As imblearn's is."""

    def fit(self, X, y=None, **params):
        return super().fit(X, y, **params)


class Forwarding(ClassifierMixin, BaseEstimator):
    def __init__(self, estimator):
        self.estimator = estimator

    def fit(self, X, y, **params):
        self.estimator_ = clone(self.estimator).fit(X, y, **params)
        self.classes_ = self.estimator_.classes_
        return self

    def predict(self, X):
        return self.estimator_.predict(X)

    def decision_function(self, X):
        return self.estimator_.decision_function(X)


class Swallowing(Forwarding):
    def fit(self, X, y, **params):
        return super().fit(X, y)


class Ignoring(Forwarding):
    def fit(self, X, y, sample_weight=None):
        return super().fit(X, y)


class Sampler(BaseEstimator):
    def fit_resample(self, X, y):
        return X[::2], y[::2]


def scaled(model):
    return make_pipeline(StandardScaler(), model)


def search(model, grid=None, **settings):
    return GridSearchCV(model, grid or {}, cv=2, **settings)


@pytest.mark.usefixtures("either_routing")
@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: Renamed(model.steps),
        lambda model: OwnFit(model.steps),
        search,
        lambda model: search(model, scoring=["roc_auc", "f1"], refit="f1"),
        lambda model: search(model, {"standardscaler": [StandardScaler()]}),
        lambda model: scaled(search(model[-1])),
        lambda model: VotingClassifier([("one", model)], voting="soft"),
        FixedThresholdClassifier,
        lambda model: FixedThresholdClassifier(search(model)),
        Forwarding,
    ],
)
def test_a_wrapper_that_changes_nothing_trains_as_the_bare_learner(wrap):
    learner = scaled(LogisticRegression())
    wrapped = train(wrap(learner))
    assert wrapped.status_ == "met"
    assert chances(wrapped) == pytest.approx(chances(train(learner)), abs=1e-6)


@pytest.mark.usefixtures("either_routing")
@pytest.mark.parametrize(
    "learner",
    [
        search(Weighted()),
        search(scaled(Weighted()), {"weighted": [Weighted(max_iter=200), Weighted(max_iter=300)]}),
        VotingClassifier([("a", Weighted()), ("b", scaled(Weighted()))], voting="soft"),
        StackingClassifier([("a", scaled(Weighted()))], Weighted(), cv=2),
        CalibratedClassifierCV(scaled(Weighted()), cv=2),
        TunedThresholdClassifierCV(Weighted(), cv=2, thresholds=5),
        search(AdaBoostClassifier(Weighted(), n_estimators=2)),
    ],
)
def test_every_fit_inside_a_wrapper_is_weighted(learner):
    assert train(learner, weights=WEIGHTS, max_fits=2).n_oracle_calls_ == 2


@pytest.mark.usefixtures("either_routing")
def test_a_wrapped_regressor_trains_as_the_bare_one():
    target, learner = X[:, 0] * (1 + 2 * A), scaled(Ridge())
    bare, wrapped = (
        minimax_average(regressor, max_fits=4).fit(X, target, sensitive_features=A).predict(X)
        for regressor in (learner, VotingRegressor([("one", search(learner))]))
    )
    assert wrapped == pytest.approx(bare)


@pytest.mark.usefixtures("either_routing")
@pytest.mark.parametrize(
    ("learner", "message"),
    [
        (CalibratedClassifierCV(KNeighborsClassifier()), "inside the Calibrated.* takes no sample"),
        (search(scaled(Weighted()), {"weighted": [KNeighborsClassifier()]}), "takes no sample"),
        (Swallowing(LogisticRegression()), "Swallowing accepts sample_weight but does not use it"),
        (VotingClassifier([("a", Ignoring(LogisticRegression()))]), "does not use it"),
        (search(scaled(Forwarding(LogisticRegression()))), "cannot route sample_weight"),
        (search(scaled(AdaBoostClassifier(n_estimators=2))), "put the wrapper last in a Pipeline"),
        (OwnFit([("sample", Sampler()), ("model", Weighted())]), "Sampler .* resamples the rows"),
        (search(LogisticRegression(), refit=False), "a search must refit"),
        (search(LogisticRegression(), scoring=POLICY.scorer()), "put the search around"),
        (ThresholdOptimizer(estimator=LogisticRegression()), "needs sensitive features"),
        (ExponentiatedGradient(Weighted(), DemographicParity()), "needs sensitive features"),
    ],
)
def test_what_cannot_be_weighted_is_refused(learner, message):
    with pytest.raises(DataError, match=message):
        train(learner)


def test_a_scoring_that_takes_no_weights_is_warned_of():
    learner = search(scaled(LogisticRegression()), scoring=lambda model, X, y: 1.0)
    with pytest.warns(TrainingWarning, match="tunes each fit on unweighted rows") as caught:
        train(learner)
    assert caught[0].filename == __file__


def test_bagging_spends_the_weights_itself():
    needs_scikit_learn((1, 7), "bagging spends weights only if its learner takes them")
    assert train(BaggingClassifier(KNeighborsClassifier(), 3)).status_ == "met"


def test_a_frozen_model_gets_thresholds_and_stays_as_it_was():
    model = LogisticRegression().fit(X, y)
    assert train(FrozenEstimator(model), weights=WEIGHTS, group_thresholds=True).status_ == "met"
    assert model.random_state is None


def test_the_seed_reaches_a_searchs_folds_and_candidates():
    class Seeded(LogisticRegression):
        def fit(self, X, y, sample_weight=None):
            seen.append((self.random_state, X.sum()))
            return super().fit(X, y, sample_weight)

    grid, runs = {"logisticregression": [Seeded()]}, []
    for _ in range(2):
        runs.append(seen := [])
        train(GridSearchCV(make_pipeline(LogisticRegression()), grid, cv=KFold(2, shuffle=True)))
    assert runs[0] == runs[1]
    assert None not in dict(runs[0])


class ZeroOne(LogisticRegression):
    """Takes only the labels 0 and 1, as XGBoost does."""

    def fit(self, X, y, sample_weight=None):
        if set(y) != {0, 1}:
            raise ValueError("Invalid classes inferred from unique values of `y`.")
        return super().fit(X, y, sample_weight)


@pytest.mark.parametrize("labels", [("no", "yes"), (-1, 1), ("refuse", "approve"), (2, 1)])
@pytest.mark.parametrize("by_group", [False, True])
def test_a_learner_of_zeros_and_ones_takes_any_two_labels(labels, by_group):
    learner, labels = scaled(ZeroOne(class_weight={0: 1, 1: 3})), np.array(labels)
    reference = train(learner, group_thresholds=by_group)
    model = train(learner, labels[y], pos_label=labels[1], group_thresholds=by_group)
    column = model.classes_.tolist().index(labels[1])
    inputs = {"sensitive_features": A}
    assert model.predict_proba(X, **inputs)[:, column] == pytest.approx(chances(reference))
    assert np.array_equal(model.predict(X, **inputs), labels[reference.predict(X, **inputs)])


def test_a_learner_that_names_the_labels_still_gets_them():
    model = train(LogisticRegression(class_weight={1: 1, 2: 3}), y + 1, pos_label=2)
    reference = train(LogisticRegression(class_weight={0: 1, 1: 3}))
    assert chances(model) == pytest.approx(chances(reference))
