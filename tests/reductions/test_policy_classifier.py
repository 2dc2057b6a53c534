import warnings

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, false_positive_rate, selection_rate, true_positive_rate
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

import fairpolicy
from fairpolicy import FairPolicyError
from fairpolicy.reductions import TrainingWarning
from tests.reductions.people import policy_mixture

pytestmark = [
    pytest.mark.filterwarnings("error::fairpolicy.reductions.TrainingWarning"),
    pytest.mark.filterwarnings("ignore:X holds the sensitive features"),
]
PARITY = """
require odds: max(one_vs_all(tpr), one_vs_all(fpr)) <= 0.05
require impact: one_vs_all(selection_rate, ratio) >= 80%
"""
SELECTION = "groups sex require gap: max(one_vs_all(selection_rate)) <= {}"


def train(credit, text, learner=None, groups=None, **settings):
    settings = {"random_state": 0, "max_fits": 8} | settings
    model = policy_mixture(learner or LogisticRegression(), fairpolicy.parse(text), **settings)
    groups = credit.groups if groups is None else groups
    return model.fit(credit.X, credit.y, sensitive_features=groups)


def expected_rates(credit, chance, groups):
    """fairlearn's own metrics, with each row counted once for each decision."""
    metrics = {"tpr": true_positive_rate, "fpr": false_positive_rate, "selected": selection_rate}
    return MetricFrame(
        metrics=metrics,
        y_true=np.tile(credit.y, 2),
        y_pred=np.repeat([1, 0], len(chance)),
        sensitive_features=pd.concat([groups, groups], ignore_index=True),
        sample_params={name: {"sample_weight": np.r_[chance, 1 - chance]} for name in metrics},
    )


def test_german_credit_meets_equalized_odds_and_four_fifths_on_four_groups(credit):
    model = train(credit, PARITY, max_fits=50)
    chance = model.predict_proba(credit.X)[:, 1]
    rates = expected_rates(credit, chance, credit.groups)
    assert model.status_ == "met"
    assert model.shortfalls_.empty
    assert rates.difference()[["tpr", "fpr"]].max() <= 0.05
    assert rates.ratio()["selected"] >= 0.8
    assert model.n_oracle_calls_ <= 50
    table = model.comparison_.loc["training"]
    assert table.accuracy["result"] == pytest.approx(1 - np.abs(credit.y - chance).mean())
    assert table.accuracy["result"] >= 0.74
    assert table.accuracy["as drawn"] == pytest.approx(model.score(credit.X, credit.y))
    plain = LogisticRegression().fit(credit.X, credit.y).score(credit.X, credit.y)
    assert table.loc["plain fit", ["accuracy", "verdict"]].tolist() == [
        pytest.approx(plain),
        "fail",
    ]
    assert table.accuracy["best constant"] == pytest.approx(0.7)


def test_splits_groupings_and_strata_come_from_the_policy(credit):
    text = """groups sex, age  within own  split age into "young" < 25 <= "old"
        require max(one_vs_all(selection_rate)) <= 0.03"""
    owns = credit.table.housing == "own"
    model = train(credit, text, groups=credit.table.assign(own=owns))
    chance = pd.Series(model.predict_proba(credit.X)[:, 1])
    for attribute in ("sex", "age"):
        rates = chance.groupby([owns, credit.groups[attribute]]).mean().unstack()
        assert np.ptp(rates.to_numpy(), axis=1).max() <= 0.03
    assert model.status_ == "met"


def test_the_objective_may_have_its_own_grouping(credit):
    model = train(credit, "groups sex require tpr >= 0.5 minimize max(error_rate) across age")
    errors = pd.Series(np.abs(credit.y - model.predict_proba(credit.X)[:, 1]))
    worst = errors.groupby(credit.groups.age).mean().max()
    assert model.comparison_.objective["training", "result"] == pytest.approx(worst)
    assert worst < model.comparison_.objective["training", "plain fit"]


def test_an_unmet_policy_warns_with_each_rules_shortfall(credit):
    text = "groups sex require high: tpr >= 0.99 require low: fpr <= 0.3"
    with pytest.warns(TrainingWarning, match="no compliant model found") as caught:
        model = train(credit, text)
    rates = expected_rates(credit, model.predict(credit.X), credit.groups.sex).by_group
    short = {"high": 0.99 - rates.tpr.min(), "low": rates.fpr.max() - 0.3}
    short = {rule: value for rule, value in short.items() if value > 1e-9}
    assert model.status_ == "not_met"
    assert model.shortfalls_.set_index("rule").shortfall.to_dict() == pytest.approx(short)
    for rule, value in short.items():
        assert f"{rule} (sex) fails by {value:.3g}" in str(caught[-1].message)


def test_untrained_rules_are_named_before_any_fit_and_still_count(credit):
    class Unfittable(LogisticRegression):
        def fit(self, X, y, sample_weight=None):
            raise AssertionError("fitted before the warning")

    text = PARITY + "require precise: precision >= 0.99 warn useful: overall(auc) >= 0.5"
    with pytest.raises(TrainingWarning, match="checked but not trained:\n  precise: `precision`"):
        train(credit, text, Unfittable())
    with pytest.warns(TrainingWarning):
        model = train(credit, text)
    assert list(model.untrained_rules_) == ["precise"]
    assert (model.status_, model.shortfalls_.rule.tolist()) == ("not_met", ["precise"])


@pytest.mark.parametrize("fault", ["unknown", "no positives", "expected", "no rule"])
def test_what_the_checker_cannot_pass_is_not_met(credit, fault):
    sex, text = credit.groups.sex.copy(), "groups sex require max(one_vs_all(tpr)) <= 0.05"
    if fault == "unknown":
        sex[:5] = None
    elif fault == "no positives":
        sex[np.flatnonzero(credit.y == 0)[:5]] = "other"
    elif fault == "expected":
        text += ' expect sex in "female", "male", "other"'
    else:
        text = "minimize max(error_rate)"
    with pytest.warns(TrainingWarning, match="(?s)no compliant model found.*inconclusive"):
        assert train(credit, text, groups=sex).status_ == "not_met"


def test_a_waived_rule_gives_way_to_the_others(credit):
    text = """groups sex require high: tpr >= 0.95 require low: fpr <= 0.2
        waive {} until 9999-01-01 because "Retraining."
        waive {} until 2020-01-01 because "It has run out." """
    warnings.filterwarnings("ignore", "the model's objective")
    for waived, binding in (("high", "low"), ("low", "high")):
        model = train(credit, text.format(waived, binding))
        assert model.status_ == "met"
        assert set(zip(model.shortfalls_.rule, model.shortfalls_.verdict, strict=True)) == {
            (waived, "waived")
        }


def test_a_model_that_selects_nobody_is_not_met(credit):
    with pytest.warns(TrainingWarning) as warned:
        assert train(credit, "require selection_rate <= 0").status_ == "not_met"
    message = " ".join(str(warning.message) for warning in warned)
    assert "collapsed to almost a constant: it selects 0.0%" in message
    assert "Nobody is selected" in message


def test_a_ratio_rule_is_not_met_by_selecting_nobody(credit):
    text = "require one_vs_all(selection_rate, ratio) >= 80% minimize overall(fpr)"
    noise = credit._replace(X=np.ones((1000, 1)))
    with pytest.warns(TrainingWarning, match="collapsed|no compliant"):
        model = train(noise, text)
    assert model.comparison_.verdict["training", "result"] == "pass"
    assert model.predict_proba(noise.X)[0, 1] > 0


def test_a_margin_tightens_the_limit_by_standard_errors(credit):
    model = train(credit, SELECTION.format(0.06), margin=1)
    chance = pd.Series(model.predict_proba(credit.X)[:, 1]).groupby(credit.groups.sex)
    error = np.sqrt((chance.mean() * (1 - chance.mean()) / chance.size()).sum())
    assert model.margin_ == 1
    assert np.ptp(chance.mean().to_numpy()) == pytest.approx(0.06 - error, abs=2e-3)


def test_a_margin_wider_than_the_limit_is_cut_short(credit):
    with pytest.warns(TrainingWarning, match="margin of 3 standard errors was not reached"):
        model = train(credit, SELECTION.format(0.03), margin=3)
    assert model.status_ == "met"
    assert 0.8 < model.margin_ < 1.4  # the gap's standard error is about 0.03


def test_confidence_sets_a_margin_that_convinces_the_checker(credit):
    text = "confidence 95% " + SELECTION.format(0.1)
    model = train(credit, text)
    assert model.status_ == "met"
    assert model.margin_ >= 1.644


def test_validation_rows_expose_an_overfit_model(credit):
    text = "groups sex require accuracy >= 0.9"
    with pytest.warns(TrainingWarning, match="on the validation rows"):
        model = train(credit, text, DecisionTreeClassifier(), validation_fraction=0.25)
    assert (model.result_.verdict, model.validation_result_.verdict) == ("inconclusive", "fail")
    assert model.status_ == "not_met"
    sizes = [group["size"] for group in model.validation_result_.to_dict()["groups"]]
    assert sizes == pytest.approx([310 / 4, 690 / 4], abs=1)


@pytest.mark.parametrize("by_group", [False, True])
def test_a_deterministic_model_passes_as_it_predicts(credit, by_group):
    text = SELECTION.format(0.03) + " require l2(one_vs_mean(tpr)) <= 0.04"
    model = train(credit, text, deterministic=True, group_thresholds=by_group, max_fits=20)
    inputs = {"sensitive_features": credit.groups}
    assert fairpolicy.parse(text).check_model(model, credit.X, credit.y, **inputs).passed
    mixture = model.comparison_.accuracy["training", "mixture"]
    accuracy = model.score(credit.X, credit.y, **inputs)
    assert model.deterministic_cost_ == pytest.approx(mixture - accuracy)
    assert 0.73 < accuracy <= mixture + 1e-6


def test_group_thresholds_fit_once_and_need_the_groups(credit):
    model = train(credit, PARITY, KNeighborsClassifier(25), group_thresholds=True)
    assert (model.status_, model.n_oracle_calls_) == ("met", 1)
    shouted = credit.groups.map(str.upper)[["age", "sex"]]
    chance = model.predict_proba(credit.X, sensitive_features=shouted)[:, 1]
    assert expected_rates(credit, chance, credit.groups).difference()["tpr"] <= 0.05
    with pytest.raises(FairPolicyError, match="no sensitive features were given"):
        model.predict(credit.X)
    with pytest.raises(FairPolicyError, match=r'"other" in "sex", a group that had no training'):
        model.predict(credit.X, sensitive_features=credit.groups.assign(sex="other"))
    with pytest.raises(FairPolicyError, match="had no training rows"):
        model.predict(credit.X, sensitive_features=credit.groups.assign(sex=None))


def test_an_objective_that_cannot_be_trained_is_refused(credit):
    with pytest.raises(FairPolicyError, match=r"objective `overall\(f1\)` cannot be trained"):
        train(credit, PARITY + "maximize overall(f1)")


def test_progress_goes_to_standard_error_only_when_asked(credit, capsys):
    train(credit, PARITY)
    assert capsys.readouterr() == ("", "")
    model = train(credit, PARITY, verbose=True)
    assert f"fit {model.n_oracle_calls_} of at most 8" in capsys.readouterr().err


def test_a_policy_may_be_a_path(credit, write):
    model = policy_mixture(LogisticRegression(), write("parity.fair", PARITY), max_fits=1)
    with warnings.catch_warnings(action="ignore"):
        model.fit(credit.X, credit.y, sensitive_features=credit.groups)
    assert model.result_.to_dict()["policy"]["digest"] == fairpolicy.parse(PARITY).digest
    assert model.n_oracle_calls_ == 1


LINE = np.arange(20)[:, None], [0] * 10 + [1] * 10


@pytest.mark.parametrize("rate", [0.3, 0.7])
@pytest.mark.parametrize("settings", [{}, {"group_thresholds": True}, {"deterministic": True}])
def test_a_floor_and_a_ceiling_that_touch_are_met(rate, settings):
    policy = fairpolicy.parse(f"require selection_rate >= {rate} require selection_rate <= {rate}")
    model = policy_mixture(LogisticRegression(), policy, random_state=0, **settings)
    groups = {"sensitive_features": list("ab") * 10}
    assert model.fit(*LINE, **groups).status_ == "met"
    chance = model.predict(LINE[0], **groups)
    assert [chance[::2].mean(), chance[1::2].mean()] == pytest.approx([rate, rate], abs=1e-12)


def test_limits_that_touch_are_met_though_no_margin_fits_between_them():
    policy = fairpolicy.parse("require selection_rate >= 0.3 and selection_rate <= 0.3")
    model = policy_mixture(LogisticRegression(), policy, margin=1)
    with pytest.warns(TrainingWarning, match="margin of 1 standard errors was not reached"):
        assert model.fit(*LINE, sensitive_features=list("ab") * 10).status_ == "met"


def test_a_single_model_may_lie_exactly_on_a_limit():
    policy = fairpolicy.parse("require selection_rate <= 0.3")
    model = policy_mixture(LogisticRegression(), policy, deterministic=True)
    model.fit(*LINE, sensitive_features=list("ab") * 10)
    assert model.predict(LINE[0]).tolist() == [0] * 14 + [1] * 6


@pytest.mark.parametrize(
    ("groups", "place"),
    [
        ({"sex": [0, 1] * 10, "young": [False] * 20}, r"\(sex = [01] & young = false\)"),
        (["a", "b"] * 10, r'\(group "[ab]"\)(?s:.*)pass sensitive_features=\{'),
    ],
)
def test_the_warning_names_the_groups(groups, place):
    policy = fairpolicy.parse("require high: tpr >= 2")
    with pytest.warns(TrainingWarning, match=f"high {place}") as caught:
        policy_mixture(LogisticRegression(), policy).fit(*LINE, sensitive_features=groups)
    assert "sensitive_feature_0" not in str(caught[-1].message)


@pytest.mark.filterwarnings("error::DeprecationWarning", "error::FutureWarning")
def test_training_passes_on_no_deprecation_warning_of_fairlearns(credit):
    assert train(credit, PARITY).status_ == "met"
