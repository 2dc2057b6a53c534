"""The groups inside X."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import fairpolicy
from fairpolicy import DataError
from fairpolicy.reductions import (
    PolicyMoment,
    TrainingWarning,
)
from tests.reductions.people import (
    minimax_average,
    minimax_mixture,
    needs_scikit_learn,
    policy_mixture,
)

pytestmark = pytest.mark.filterwarnings("error::fairpolicy.reductions.TrainingWarning")
random = np.random.default_rng(0)
RACE = pd.Series(random.choice(["a", "b", "c"], 300), name="race")
TABLE = pd.DataFrame({"Race": RACE.astype("category"), "income": random.normal(size=300)})
y = (2 * TABLE.income + 2 * (RACE == "a") + random.normal(size=300) > 1).to_numpy(int)
DUMMIES = pd.get_dummies(TABLE, dtype=float)
POLICY = fairpolicy.parse("groups race require max(one_vs_all(selection_rate)) <= 0.3")
MODELS = [
    policy_mixture(LogisticRegression(), POLICY, max_fits=3, random_state=0),
    minimax_mixture(LogisticRegression(), max_fits=3, random_state=0),
    minimax_average(Ridge(), max_fits=3),
]


def encoded(model):
    encode = make_column_transformer((OneHotEncoder(), ["Race"]), remainder="passthrough")
    return clone(model).set_params(estimator=make_pipeline(encode, model.estimator))


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    ("X", "named"),
    [
        (DUMMIES, '"Race_a", "Race_b" and "Race_c", so'),
        (DUMMIES[["income"]].assign(origin=TABLE.Race.cat.codes), '"origin", so'),
        (StandardScaler().fit_transform(DUMMIES)[:, :2], r"in X\[:, 1\], so"),
    ],
)
def test_a_warning_names_the_columns_unless_they_are_allowed(model, X, named):
    with pytest.warns(TrainingWarning, match=f"{named}.*hide_sensitive=True") as caught:
        warned = clone(model).fit(X, y, sensitive_features=RACE)
    assert caught[0].filename == __file__
    allowed = clone(model).set_params(hide_sensitive=False).fit(X, y, sensitive_features=RACE)
    assert np.array_equal(warned.predict(X), allowed.predict(X))
    assert allowed.hidden_columns_ == []


def test_groups_that_are_taken_from_x_are_warned_of():
    with pytest.warns(TrainingWarning, match='sensitive features in "Race", so'):
        encoded(MODELS[0]).fit(TABLE, y)
    with pytest.warns(TrainingWarning, match='sensitive features in "Race", so'):
        PolicyMoment(POLICY).load_data(TABLE, y)


def test_strata_and_columns_that_match_by_chance_are_not_named():
    policy = fairpolicy.parse('groups age split age into "a" < 0 <= "b" require tpr >= 0.1')
    X = DUMMIES.assign(constant=1, rare=np.arange(300) == 7)
    features = {"sensitive_features": {"age": random.normal(size=300)}, "control_features": RACE}
    model = policy_mixture(LogisticRegression(), policy, max_fits=1, hide_sensitive=True)
    assert model.fit(X, y, **features).hidden_columns_ == []


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("form", ["table", "polars", "dummies", "array", "list", "sparse"])
def test_hidden_columns_move_no_prediction(model, form):
    if form == "polars":
        needs_scikit_learn(
            (1, 7), "ColumnTransformer cannot pass on Polars columns beside sparse ones"
        )

    def as_x(table):
        if form == "polars":
            return pl.DataFrame(table.to_dict("list"))
        dummies = pd.get_dummies(table, dtype=float)
        forms = {"table": table, "dummies": dummies, "array": dummies.to_numpy()}
        forms["sparse"] = sparse.csr_matrix(forms["array"])
        return forms.get(form, dummies.to_numpy().tolist())

    model = encoded(model) if form in {"table", "polars"} else clone(model)
    X, shuffled = as_x(TABLE), as_x(TABLE.assign(Race=TABLE.Race.array[::-1]))
    read = model.set_params(hide_sensitive=False).fit(X, y, sensitive_features=RACE)
    assert not np.array_equal(read.predict(X), read.predict(shuffled))
    model.set_params(hide_sensitive=True).fit(X, y, sensitive_features=RACE)
    assert np.array_equal(model.predict(X), model.predict(shuffled))
    hidden = {
        "dummies": list(DUMMIES)[1:],
        "array": [1, 2, 3],
        "list": [1, 2, 3],
        "sparse": [1, 2, 3],
    }
    assert model.hidden_columns_ == hidden.get(form, ["Race"])
    assert (as_x(TABLE) != X).nnz == 0 if form == "sparse" else np.array_equal(X, as_x(TABLE))


def test_hiding_a_column_is_leaving_it_out():
    hidden = clone(MODELS[2]).set_params(hide_sensitive=True)
    hidden.fit(DUMMIES, y, sensitive_features=RACE)
    without = clone(MODELS[2]).fit(TABLE[["income"]], y, sensitive_features=RACE)
    assert hidden.predict(DUMMIES) == pytest.approx(without.predict(TABLE[["income"]]))


@pytest.mark.parametrize(
    ("X", "hide", "message"),
    [
        (DUMMIES.drop(columns="income"), True, "nothing but the sensitive features"),
        (DUMMIES, ["Race_a"], "must be True, False or None"),
    ],
)
def test_what_cannot_be_hidden_is_refused(X, hide, message):
    with pytest.raises(DataError, match=message):
        clone(MODELS[0]).set_params(hide_sensitive=hide).fit(X, y, sensitive_features=RACE)
