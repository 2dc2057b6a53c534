"""Training on a raw extract gives the model that syntax 1 gives on rows prepared by hand."""

import numpy as np
import pytest
from fairlearn.reductions import ExponentiatedGradient
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import fairpolicy
from fairpolicy import DataError
from fairpolicy.reductions import PolicyMoment, TrainingWarning
from tests.inputs.extract import GROUPS, REPAID, ROWS, policy, prepared, raw, values_of
from tests.reductions.people import policy_mixture

pytestmark = pytest.mark.filterwarnings("error::fairpolicy.reductions.TrainingWarning")
RAW = raw(800)
READY = prepared(RAW)
X, A, OTHERS = ["income", "debt"], ["race", "applied"], ["status", "amount", "w"]
RULE = "require max(one_vs_all(selection_rate)) <= 0.15 require min(tpr) >= 0.5 "
POLICY = policy(ROWS + REPAID + GROUPS + RULE)


def trained(stated=POLICY, table=RAW, y=None, **options):
    model = policy_mixture(LogisticRegression(), stated, max_fits=16, random_state=0, **options)
    y = table.defaulted if y is None else y
    return model.fit(table[X], y, sensitive_features=table[A], values=table[OTHERS])


def by_hand(**options):
    stated = fairpolicy.parse(GROUPS + RULE)
    model = policy_mixture(LogisticRegression(), stated, max_fits=16, random_state=0, **options)
    return model.fit(READY[X], READY.repaid, sensitive_features=READY[A], sample_weight=READY.w)


def checked(model, stated=POLICY, table=RAW, y=None):
    y = table.defaulted if y is None else y
    return stated.check_model(model, table[X], y, sensitive_features=table[A], values=table[OTHERS])


@pytest.mark.parametrize(
    "options", [{}, {"deterministic": True}, {"group_thresholds": True, "deterministic": True}]
)
def test_every_statement_is_followed(options):
    model, expected = trained(**options), by_hand(**options)
    assert (model.status_, model.classes_.tolist()) == ("met", [0, 1])
    assert values_of(model.result_) == pytest.approx(values_of(expected.result_), abs=1e-3)
    assert model.result_.to_dict()["excluded"][0]["rows"] == len(RAW) - len(READY)
    repays = model.predict_proba(READY[X], sensitive_features=RAW.loc[READY.index, A])[:, 0]
    alike = expected.predict_proba(READY[X], sensitive_features=READY[A])[:, 1]
    assert np.abs(repays - alike).mean() < 0.01
    if options:
        assert values_of(checked(model)) == pytest.approx(values_of(model.result_))


@pytest.mark.parametrize(
    ("when", "y", "classes"),
    [
        ("loss < 0.5", RAW.defaulted * RAW.amount, [0, 1]),
        (
            'code in "0", "2" against "1"',
            RAW.defaulted.mask((RAW.defaulted == 0) & (RAW.debt > 1), 2),
            [0, 1],
        ),
        (
            'fate in "paid" against "lost"',
            RAW.defaulted.map({0: "paid", 1: "lost"}),
            ["lost", "paid"],
        ),
    ],
)
def test_each_form_of_outcome(when, y, classes):
    stated = policy(f"{ROWS} positive outcome when {when} {GROUPS} {RULE}")
    model, expected = trained(stated, y=y, deterministic=True), by_hand(deterministic=True)
    assert model.classes_.tolist() == classes
    assert values_of(checked(model, stated, y=y)) == pytest.approx(values_of(expected.result_))
    assert model.score(READY[X], y[READY.index]) == expected.score(READY[X], READY.repaid)


def test_an_audits_margin_follows_every_statement():
    rule = "require max(one_vs_all(selection_rate)) <= 0.3"
    stated, table = policy(ROWS + REPAID + GROUPS + rule), raw(3000).astype({"race": "category"})
    model = trained(stated, table, deterministic=True, margin="auto")
    assert values_of(checked(model, stated, table)) == pytest.approx(values_of(model.result_))
    assert (model.status_, model.estimates_groups_) == ("met", False)
    assert model.comparison_.verdict["training"].tolist() == [
        "pass",
        "pass",
        "fail",
        "inconclusive",
    ]
    assert model.pass_chance_ > 0.8
    capped = policy(ROWS.replace("40%", "10%") + REPAID + GROUPS + rule)
    with pytest.warns(TrainingWarning):
        model = trained(capped, table, deterministic=True, margin="auto")
    assert (model.status_, model.pass_chance_) == ("not_met", 0)


def test_past_decisions_may_be_the_labels():
    rule, y = (
        "require max(one_vs_all(selection_rate)) <= 0.15",
        RAW.defaulted.map({0: "yes", 1: "no"}),
    )
    stated = policy(f'{ROWS} positive decision when action in "yes" against "no" {GROUPS} {rule}')
    model = trained(stated, y=y, deterministic=True)
    assert values_of(checked(model, stated, y=y)) == pytest.approx(values_of(model.result_))


def test_all_the_columns_may_stand_in_x():
    learner = make_pipeline(make_column_transformer(("passthrough", X)), LogisticRegression())
    model = policy_mixture(learner, POLICY, max_fits=16, hide_sensitive=True, random_state=0)
    model.fit(RAW.drop(columns="defaulted"), RAW.defaulted)
    assert model.hidden_columns_ == ["race"]
    rows = RAW.drop(columns="defaulted").loc[READY.index]
    assert model.predict_proba(rows)[:, ::-1] == pytest.approx(
        by_hand().predict_proba(READY[X]), abs=1e-2
    )


@pytest.mark.parametrize("column", ["defaulted", "y_true"])
def test_an_exclude_reads_the_labels_as_they_were_given(column):
    excluded = f'exclude rows where {column} in "9" up to 30% because "Not known yet."'
    stated = policy(
        f'{excluded} positive outcome when {column} in "0" against "1" '
        "groups race require min(tpr) >= 0.5"
    )
    model = trained(stated, y=RAW.defaulted.fillna(9))
    assert model.result_.to_dict()["excluded"][0]["rows"] == RAW.defaulted.isna().sum()


@pytest.mark.parametrize("fraction", [None, 0.3])
@pytest.mark.parametrize(
    ("stated", "table", "message"),
    [
        (policy(ROWS.replace("40%", "10%") + REPAID + GROUPS + RULE), RAW, "the policy allows 10%"),
        (
            POLICY,
            RAW.assign(w=RAW.w.mask((RAW.race == "21") & (RAW.amount < 70), 0)),
            "rows were dropped",
        ),
        (POLICY, RAW.assign(race=RAW.race.replace("5", "Declined")), "no answer"),
    ],
)
def test_what_keeps_a_check_from_passing_keeps_the_status_from_met(
    stated, table, message, fraction
):
    with pytest.warns(TrainingWarning, match=message):
        model = trained(stated, table, validation_fraction=fraction, deterministic=True)
    assert model.status_ == "not_met"
    assert not checked(model, stated, table).passed


def test_a_group_that_is_small_only_in_each_part_still_counts_against_a_cap():
    table = RAW.copy()
    table.loc[table.index[:40], ["race", "status"]] = "3", "withdrawn"
    small = 'ignore groups where size < 35 because "Too few."'
    stated = policy(
        f"{ROWS} {REPAID} {GROUPS} {small} require min(tpr) >= 0.3".replace("within applied", "")
    )
    with pytest.warns(TrainingWarning, match="on the training and validation rows"):
        model = trained(stated, table, validation_fraction=0.4)
    assert (model.result_.passed, model.validation_result_.passed) == (True, True)
    assert (model.status_, checked(model, stated, table).passed) == ("not_met", False)


def test_validation_gets_its_share_of_the_excluded_rows():
    model = trained(
        policy(f"{ROWS} {REPAID} {GROUPS} require min(tpr) >= 0.3"), validation_fraction=0.25
    )
    ours, held = (
        r.to_dict()["excluded"][0]["rows"] for r in (model.result_, model.validation_result_)
    )
    assert ours + held == len(RAW) - len(READY)
    assert held == pytest.approx(ours / 3, abs=4)


@pytest.mark.parametrize(
    ("statements", "options", "message"),
    [
        (REPAID + "positive decision when pd <= 0.05", {}, r"policy\.scorer"),
        (REPAID + "positive decision when pd in top 10%", {}, r"policy\.scorer"),
        (REPAID + 'positive decision when b in each of "A", "B"', {}, r"policy\.scorer"),
        (REPAID + 'positive decision when a in "1" against "0"', {}, "decide with y's labels"),
        ('exclude rows where y_score > 0.9 up to 5% because "x"', {}, "depend on the model"),
        ('exclude rows where amount > 0 up to 5% because "x"', {}, "excludes every row"),
        ('positive outcome when d in "0" against "2"', {}, "neither positive nor negative"),
        ("positive outcome when d < 5", {}, "every label in y is positive"),
        (REPAID, {"pos_label": 1}, "would override the policy"),
    ],
)
def test_what_cannot_be_trained_is_refused(statements, options, message):
    with pytest.raises(DataError, match=message):
        trained(policy(f"{ROWS} {statements} {GROUPS} {RULE}"), **options)


def test_fairlearn_must_be_given_only_the_rows_that_count():
    def fitted(stated, table, y, **given):
        reduction = ExponentiatedGradient(LogisticRegression(), PolicyMoment(stated), max_iter=6)
        return reduction.fit(table[X], y, sensitive_features=table[A], **given)

    stated, kept = policy(ROWS + GROUPS + RULE), RAW.loc[READY.index]
    ours = fitted(stated, kept, READY.repaid, values=kept[OTHERS])
    theirs = fitted(fairpolicy.parse(GROUPS + RULE), READY, READY.repaid, sample_weight=READY.w)
    assert (
        ours.predict(READY[X], random_state=0) == theirs.predict(READY[X], random_state=0)
    ).all()
    with pytest.raises(DataError, match=f"leaves out {len(RAW) - len(READY)} rows"):
        fitted(stated, RAW, 1 - RAW.defaulted, values=RAW[OTHERS])
    with pytest.raises(DataError, match="makes it negative"):
        fitted(POLICY, RAW, RAW.defaulted, values=RAW[OTHERS])
