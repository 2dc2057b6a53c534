"""A model inside a model is checked as the bare one is."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from fairlearn.postprocessing import ThresholdOptimizer
from fairlearn.reductions import DemographicParity, ExponentiatedGradient
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

import fairpolicy
from fairpolicy import DataError
from fairpolicy.reductions import PolicyClassifier

random = np.random.default_rng(0)
A = pd.DataFrame(
    {"sex": random.choice(["f", "m"], 300), "age": random.choice(["old", "young"], 300)}
)
X = np.column_stack([random.normal(size=300), (A.sex == "m") + random.normal(size=300) / 4])
y = (2 * X[:, 0] + 2 * X[:, 1] + random.normal(size=300) > 1).astype(int)
POLICY = fairpolicy.parse("gap = max(one_vs_all(selection_rate)) require gap <= 0.02")


@pytest.fixture(params=[False, True], ids=["plain", "routing"])
def either_routing(request):
    with sklearn.config_context(enable_metadata_routing=request.param):
        yield


def optimizer(groups):
    model = ThresholdOptimizer(estimator=LogisticRegression(), constraints="equalized_odds")
    return model.fit(X, y, sensitive_features=groups)


def rates(result):
    return sorted(result.groups.selection_rate)


def rates_of(decisions, groups=A):
    return sorted(pd.Series(decisions).groupby([groups[name] for name in groups]).mean())


class Own(BaseEstimator):
    """A wrapper that passes nothing on."""

    def __init__(self, *members):
        self.members = members

    def predict(self, X):
        return np.min([member.predict(X) for member in self.members], axis=0)


class Reversing(Pipeline):
    def predict(self, X):
        return 1 - super().predict(X)


def piped(model):
    return make_pipeline(FunctionTransformer().fit(X), model)


def searched(model):
    search = GridSearchCV(piped(FrozenEstimator(model)), {}, scoring=lambda *_: 0, cv=2)
    return search.fit(X, y)


@pytest.fixture(scope="module", params=["gradient", "optimizer", "thresholds"])
def bare(request):
    """A model that needs a seed or the groups, and its decisions when it is called directly."""
    if request.param == "gradient":
        model = ExponentiatedGradient(LogisticRegression(), DemographicParity(), max_iter=5)
        return model.fit(X, y, sensitive_features=A), model.predict(X, random_state=7)
    if request.param == "optimizer":
        model = optimizer(A)
        return model, model.predict(X, sensitive_features=A, random_state=7)
    model = PolicyClassifier(LogisticRegression(), POLICY, group_thresholds=True, random_state=0)
    return model.fit(X, y, sensitive_features=A), model.predict(X, sensitive_features=A)


@pytest.mark.usefixtures("either_routing")
@pytest.mark.parametrize(
    "wrap", [piped, lambda model: piped(piped(model)), searched, FrozenEstimator, Own]
)
def test_a_wrapped_model_gets_its_seed_and_its_groups(bare, wrap):
    model, decisions = bare
    wrapped = wrap(model)
    result = POLICY.check_model(wrapped, X, y, sensitive_features=A, random_state=7)
    assert rates(result) == pytest.approx(rates_of(decisions))
    assert "predict" not in vars(model) | vars(wrapped)
    scorer = POLICY.scorer("gap")
    assert scorer(wrapped, X, y, sensitive_features=A) == scorer(model, X, y, sensitive_features=A)


def test_what_a_wrapper_does_to_the_decisions_is_judged(bare):
    model, decisions = bare
    wrapped = Reversing(piped(model).steps)
    result = POLICY.check_model(wrapped, X, y, sensitive_features=A, random_state=7)
    assert rates(result) == pytest.approx(rates_of(1 - decisions))


def test_two_random_steps_do_not_draw_alike():
    class Coin:
        def predict(self, X, random_state=None):
            return np.random.default_rng(random_state).integers(0, 2, len(X))

    result = POLICY.check_model(Own(Coin(), Coin()), np.zeros(9000), sensitive_features=[0] * 9000)
    assert rates(result) == pytest.approx([0.25], abs=0.02)


def test_thresholds_for_each_stratum_get_the_control_features():
    features = {"sensitive_features": A.sex, "control_features": A.age}
    model = PolicyClassifier(LogisticRegression(), POLICY, group_thresholds=True, random_state=0)
    decisions = model.fit(X, y, **features).predict(X, **features)
    result = POLICY.check_model(piped(model), X, y, **features)
    assert rates(result) == pytest.approx(rates_of(decisions))


ODD = A.replace({"f": "f, or \\ other", "m": "m, or not"})
CODES = pd.DataFrame({"sex": (A.sex == "m") * 1, "age": np.arange(300) % 3 + 0.0})
FLAGS = pd.DataFrame({"sex": A.sex == "m", "age": A.age == "old"})


@pytest.mark.parametrize("table", [A, ODD, CODES])
@pytest.mark.parametrize("fitted", [["sex"], ["age"], ["sex", "age"], ["age", "sex"]])
def test_a_threshold_optimizer_gets_the_columns_that_it_was_fitted_with(table, fitted):
    model = optimizer(table[fitted])
    expected = rates_of(model.predict(X, sensitive_features=table[fitted], random_state=0), table)
    lists = table.to_dict("list")
    for given in (table, lists, pl.DataFrame(lists), table.to_numpy()):
        result = POLICY.check_model(model, X, y, sensitive_features=given)
        assert rates(result) == pytest.approx(expected)
        assert any("was given" in note for note in result.notes) == (fitted != ["sex", "age"])


def test_a_threshold_optimizer_may_be_fitted_with_a_stratum():
    model = optimizer(A.age)
    result = POLICY.check_model(model, X, y, sensitive_features=A.sex, control_features=A.age)
    decisions = model.predict(X, sensitive_features=A.age, random_state=0)
    assert rates(result) == pytest.approx(rates_of(decisions))


def test_features_with_the_same_values_go_in_the_order_given_with_a_note():
    model = optimizer(FLAGS)
    result = POLICY.check_model(model, X, y, sensitive_features=FLAGS)
    decisions = model.predict(X, sensitive_features=FLAGS, random_state=0)
    assert rates(result) == pytest.approx(rates_of(decisions))
    assert 'given "sex" and "age", in this order' in result.notes[-1]


@pytest.mark.parametrize(
    ("fitted", "given", "message"),
    [
        (A, A.sex, 'values are "old" and "young", and is not given it'),
        (A.sex, A.age, '"f" and "m", and is not given it: "age" has'),
        (A.sex, A.sex.str.upper(), "is not given it"),
        (A.sex, A.sex.mask(A.index == 5, "x"), 'for 1 row.*position 5 has "x" in "sex"'),
        (A.sex, A.assign(sex=A.sex.mask(A.index == 5)), "for 1 row.*position 5"),
        (A.assign(age=A.age.where(A.sex == "m", "old")), A, 'has "f" and "young"'),
        (FLAGS.sex, FLAGS, 'not clear.*"sex" and "age" each have the values'),
        # The codes of sex are all among the model's, and still it is not the feature.
        (CODES.age, CODES.assign(age=A.age), "is not given it"),
        (CODES.age, CODES.assign(age=np.arange(300) % 4), 'for 75 rows.*"3" in "age"'),
        (A.sex, A.sex[:10], "differ in length"),
    ],
)
def test_a_threshold_optimizer_is_never_judged_on_groups_that_it_rejects_unseen(
    fitted, given, message
):
    for model in (optimizer(fitted), piped(optimizer(fitted))):
        with pytest.raises(DataError, match=message):
            POLICY.check_model(model, X, sensitive_features=given)


def tuned(scorer, labels=y):
    model = LogisticRegression().fit(X, labels)
    search = TunedThresholdClassifierCV(model, scoring=scorer, cv="prefit", refit=False)
    with sklearn.config_context(enable_metadata_routing=True):
        search.set_params(thresholds=[0.2, 0.5, 0.8, 2.0], store_cv_results=True)
        return search.fit(X, labels, sensitive_features=A.sex)


@pytest.mark.parametrize("labels", [(0, 1), ("no", "yes"), ("refuse", "approve")])
def test_a_scorer_tunes_a_threshold(labels):
    policy = fairpolicy.parse("ratio_ = min(one_vs_all(selection_rate, ratio))")
    scorer = policy.scorer("ratio_", greater_is_better=True, pos_label=labels[1])
    search = pickle.loads(pickle.dumps(tuned(scorer, np.array(labels)[y])))
    chance = LogisticRegression().fit(X, y).predict_proba(X)[:, 1]
    ratios = [np.divide(*rates_of(chance >= cut, A[["sex"]])) for cut in (0.2, 0.5, 0.8)]
    # Nobody is selected at the last threshold, and an undefined ratio must not win.
    assert search.cv_results_["scores"] == pytest.approx([*ratios, -np.inf])
    assert search.best_threshold_ == [0.2, 0.5, 0.8][np.argmax(ratios)]
    assert np.array_equal(search.predict(X) == labels[1], chance >= search.best_threshold_)


def test_a_threshold_is_not_tuned_by_what_reads_scores():
    for scorer in (fairpolicy.parse("require auc > 0.5").scorer(), POLICY.scorer(threshold=0.5)):
        with pytest.raises(DataError, match="tune by a policy on decisions"):
            tuned(scorer)
