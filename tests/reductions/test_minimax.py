import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.optimize import minimize
from sklearn.base import clone
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from fairpolicy import FairPolicyError
from fairpolicy.reductions import TrainingWarning
from tests.reductions.people import minimax_average, minimax_mixture

pytestmark = [
    pytest.mark.filterwarnings("error::fairpolicy.reductions.TrainingWarning"),
    pytest.mark.filterwarnings("ignore:X holds the sensitive features"),
]
GROUPS = ["female, old", "female, young", "male, old", "male, young"]


def by_group(credit, losses):
    return pd.Series(losses).groupby([credit.groups.sex, credit.groups.age]).mean().to_numpy()


def train(credit, *arguments, **settings):
    model = minimax_mixture(LogisticRegression(), *arguments, random_state=0, **settings)
    return model.fit(credit.X, credit.y, sensitive_features=credit.groups)


@pytest.fixture(scope="module")
def fitted(credit):
    return train(credit)


def test_each_round_is_recorded_from_the_plain_fit_to_the_result(credit, fitted):
    plain = LogisticRegression().fit(credit.X, credit.y).predict(credit.X)
    result = by_group(credit, np.abs(credit.y - fitted.predict_proba(credit.X)[:, 1]))
    losses, weights = fitted.group_losses_, fitted.group_weights_
    assert losses.columns.tolist() == weights.columns.tolist() == GROUPS
    assert len(losses) == len(weights) == fitted.n_oracle_calls_ <= 50
    assert losses.iloc[0].tolist() == pytest.approx(by_group(credit, plain != credit.y))
    assert losses.iloc[-1].tolist() == pytest.approx(result)
    assert (losses.max(axis=1).diff().dropna() <= 1e-9).all()
    assert result.max() <= 0.264
    assert weights.iloc[0].tolist() == pytest.approx([0.226, 0.084, 0.625, 0.065])
    assert weights.sum(axis=1).to_numpy() == pytest.approx(1)


def test_every_fit_is_counted(credit):
    fits = []

    class Counted(DecisionTreeClassifier):
        def fit(self, X, y, sample_weight=None):
            fits.append(sample_weight)
            return super().fit(X, y, sample_weight)

    for most in (1, 2, 7):
        fits.clear()
        model = minimax_mixture(Counted(max_depth=4), max_fits=most, random_state=0)
        model.fit(credit.X, credit.y, sensitive_features=credit.groups)
        assert model.n_oracle_calls_ == len(fits) == most


@pytest.mark.parametrize("settings", [{}, {"deterministic": True}, {"group_thresholds": True}])
def test_the_worst_cost_falls_below_the_plain_fits_and_a_constants(credit, settings):
    model = train(credit, "cost(fp = 5, fn = 1)", max_fits=10, **settings)
    chance = model.predict_proba(credit.X, sensitive_features=credit.groups)[:, 1]
    chance = chance > 0.5 if model.deterministic else chance
    worst = by_group(credit, 5 * chance * (1 - credit.y) + (1.0 - chance) * credit.y).max()
    table = model.comparison_.objective["training"]
    assert table["result"] == pytest.approx(worst)
    assert table["best constant"] == pytest.approx(by_group(credit, credit.y).max())
    assert worst < min(table["plain fit"], table["best constant"]) - 0.1
    assert model.pareto_front().worst.iloc[-1] <= worst + 1e-6


def test_one_kind_of_error_collapses_without_a_bound(credit):
    with pytest.warns(TrainingWarning, match="collapsed.*a bound|Everybody is selected"):
        train(credit, "fnr", max_fits=3)
    model = train(credit, "fnr", 0.08, max_fits=10)
    assert model.status_ == "met"
    assert model.comparison_.accuracy["training", "result"] > 0.74


def test_a_group_whose_loss_is_undefined_is_named_and_never_met(credit):
    sex = credit.groups.sex.copy()
    sex[np.flatnonzero(credit.y)[:5]] = "other"
    model = minimax_mixture(LogisticRegression(), "fpr + fnr", max_fits=3)
    with pytest.warns(TrainingWarning, match="(?s)inconclusive.*other"):
        model.fit(credit.X, credit.y, sensitive_features=sex)
    assert model.status_ == "not_met"
    assert model.group_losses_["other"].isna().all()


def test_the_plots_draw_the_tables(fitted):
    losses, weights, front = Figure().subplots(1, 3)
    assert fitted.plot_group_losses(losses) is losses
    fitted.plot_group_weights(weights)
    fitted.plot_pareto_front(front)
    for ax, table in ((losses, fitted.group_losses_), (weights, fitted.group_weights_)):
        assert [text.get_text() for text in ax.get_legend().get_texts()] == GROUPS
        assert np.array_equal([line.get_ydata() for line in ax.lines], table.T)
    assert front.lines[0].get_ydata() == pytest.approx(fitted.pareto_front().worst[1:].to_numpy())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"loss": "eror_rate"}, "did you mean `error_rate`"),
        ({"loss": "max(fpr)"}, "not one value a group"),
        ({"loss": "fpr groups sex"}, "not one value a group"),
        ({"loss": "1 - precision"}, "`precision` is not linear"),
        ({"loss": "recall"}, 'use "1 - tpr"'),
        ({"loss": len}, "must be text"),
        ({"bound": -1}, "bound must be a number of at least 0"),
        ({"bound": float("nan")}, "bound must be"),
        ({"margin": 1}, "there is none"),
        ({"max_fits": 0}, "max_fits must be"),
        ({"validation_fraction": 1}, "below 1"),
    ],
)
def test_bad_settings_are_refused(credit, settings, message):
    with pytest.raises(FairPolicyError, match=message):
        train(credit, **settings)


@pytest.fixture(scope="module")
def lines():
    """Three groups whose outcomes follow different slopes."""
    rng = np.random.default_rng(0)
    group = rng.choice(3, 600, p=[0.7, 0.2, 0.1])
    X = rng.normal(size=(600, 2))
    slopes = np.array([[1, 0], [0, 2], [-1, 1]])
    return X, (X * slopes[group]).sum(axis=1) + rng.normal(0, 0.3, 600), group


def squared_errors(predictions, y, group):
    return np.bincount(group, (predictions - y) ** 2) / np.bincount(group)


def direct_fit(lines, goal, limit):
    """Over two slopes, an intercept and a level; `goal` and `limit` read errors and level."""
    X, y, group = lines

    def errors(v):
        return squared_errors(X @ v[:2] + v[2], y, group)

    constraint = {"type": "ineq", "fun": lambda v: limit(v[3]) - errors(v)}
    return minimize(
        lambda v: goal(errors(v), v[3]), [0, 0, 0, 9], constraints=constraint, tol=1e-12
    )


@pytest.mark.parametrize("unit", [1e6, 1e-6])
def test_the_regressor_matches_a_direct_convex_fit(lines, unit):
    X, y, group = lines
    best = direct_fit(lines, lambda errors, level: level, lambda level: level).fun
    model = minimax_average(LinearRegression()).fit(X, y * unit, sensitive_features=group)
    worst = squared_errors(model.predict(X) / unit, y, group).max()
    assert worst == pytest.approx(best, rel=1e-4)
    assert model.status_ == "met"
    assert model.comparison_.worst["result"] == pytest.approx(worst * unit**2)
    assert model.pareto_front().worst.iloc[-1] == pytest.approx(best * unit**2, rel=1e-3)
    assert model.group_weights_.shape == (model.n_oracle_calls_, 3)


def test_the_regressor_keeps_a_bound_or_says_that_it_did_not(lines):
    X, y, group = lines
    shares = np.bincount(group) / len(y)
    best = direct_fit(lines, lambda errors, level: errors @ shares, lambda level: 2.2).fun
    model = minimax_average(LinearRegression(), bound=2.2).fit(X, y, sensitive_features=group)
    assert squared_errors(model.predict(X), y, group).max() <= 2.2
    assert model.comparison_.worst["plain fit"] > 2.2
    assert model.comparison_.overall["result"] == pytest.approx(best, rel=1e-3)
    with pytest.warns(TrainingWarning, match="no compliant model found"):
        model = clone(model).set_params(bound=0.1, max_fits=3).fit(X, y, sensitive_features=group)
    assert model.status_ == "not_met"
