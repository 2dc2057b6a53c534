"""Frames, models and scorers under syntax 2, against data prepared by hand under syntax 1."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn
from fairlearn.metrics import MetricFrame, count, selection_rate
from fairlearn.postprocessing import ThresholdOptimizer
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import KFold, TunedThresholdClassifierCV, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import fairpolicy
from fairpolicy import DataError
from tests.inputs.extract import GROUPS, REPAID, ROWS, policy, prepared, raw, values_of

RAW = raw()
READY = prepared(RAW)
X, A, OTHERS = ["income", "debt"], ["race", "applied"], ["status", "amount", "w"]
RISK = LogisticRegression().fit(READY[X], READY.defaulted.astype(int))
PD = pd.Series(RISK.predict_proba(READY[X])[:, 1], READY.index)
GAP = "gap = max(one_vs_all(tpr)) require gap <= 0.1 "
SCORED = "require min(auc) >= 0.6 require max(brier) <= 0.3 "
CUTOFFS = "positive decision when pd <= 0.3, 0.5 "


def by_hand(rules, **columns):
    table = READY.assign(y_true=READY.repaid, **columns)
    return values_of(fairpolicy.parse(GROUPS + rules).check(table, sample_weight="w"))


def at_cutoffs():
    return [v for c in (0.3, 0.5) for v in by_hand(GAP, y_pred=PD.le(c))]


def frame_of(own, **vectors):
    return own.frame(sensitive_features=RAW[A], values=RAW[OTHERS], y_true=RAW.defaulted, **vectors)


def test_a_frame_has_every_cutoff():
    own = policy(ROWS + REPAID + CUTOFFS + GROUPS + GAP)
    frame = frame_of(own, y_score=PD.reindex(RAW.index))
    assert values_of(own.check(frame)) == pytest.approx(at_cutoffs())
    assert own["gap"](frame).tolist() == pytest.approx(at_cutoffs())
    assert own["gap"](frame).index.tolist()[1:3] == [(0.3, "2025"), (0.5, "2024")]
    good = READY[(READY.race == "Asian") & (READY.applied == 2025) & (READY.repaid == 1)]
    expected = [np.average(PD[good.index] <= c, weights=good.w) for c in (0.3, 0.5)]
    shown = frame.by_group.loc[("2025", "Asian"), ["tpr at 0.3", "tpr at 0.5"]]
    assert shown.tolist() == pytest.approx(expected)


def test_a_frame_without_the_range_of_a_rank_s_edge_gives_no_limits():
    text = f"{ROWS} {REPAID} positive decision when s in top 30% {GROUPS} {GAP}"
    with pytest.raises(DataError, match="build it again"):
        policy(text + "confidence 95%").check(frame_of(policy(text), y_score=RAW.debt))


def test_the_labels_stand_for_their_column_in_an_exclude():
    own = policy(
        f'exclude rows where defaulted is blank up to 30% because "x" {REPAID} groups race {GAP}'
    )
    table = RAW.assign(y_pred=RAW.debt < 0)
    frame = own.frame(
        sensitive_features=RAW.race, y_true=RAW.defaulted, y_pred=table.y_pred, pos_label=1
    )
    assert values_of(own.check(frame)) == values_of(own.check(table, pos_label=1))


@pytest.mark.parametrize("statement", [ROWS, REPAID, CUTOFFS, "weigh rows by w "])
def test_what_needs_rows_shows_the_call_to_write(statement):
    own = policy(statement + "groups race " + GAP)
    plain = fairpolicy.parse("groups race " + GAP)
    vectors = {
        "y_true": READY.repaid,
        "y_pred": PD < 0.5,
        "sensitive_features": READY.race.fillna("5"),
    }
    for call in (
        lambda: own.metrics,
        lambda: own.check(MetricFrame(metrics=plain.metrics, **vectors)),
        lambda: own.check(plain.frame(**vectors)),
    ):
        with pytest.raises(DataError, match=r"policy\.frame\("):
            call()


def test_a_plain_frame_is_merged_and_split_where_it_has_the_sums():
    rule = "require max(one_vs_all(selection_rate)) <= 0.1"
    own = policy(
        'merge race in "2", "21", "22" into "Asian" merge race in "7" into unknown '
        f"split applied by year {GROUPS} {rule}"
    )
    rows = RAW.loc[READY.index].assign(
        applied=lambda t: t.applied.dt.to_period("Q").dt.start_time.astype(str)
    )
    vectors = {"y_true": READY.repaid, "y_pred": PD < 0.5, "sensitive_features": rows[A]}
    result = own.check(MetricFrame(metrics=own.metrics, **vectors))
    expected = fairpolicy.parse(GROUPS + rule).check(READY.assign(y_pred=PD < 0.5))
    assert values_of(result) == pytest.approx(values_of(expected))
    assert any('never occur: "22"' in note for note in result.notes)
    with pytest.raises(DataError, match=r"policy\.(metrics|frame)"):
        own.check(
            MetricFrame(metrics={"selection_rate": selection_rate, "count": count}, **vectors)
        )


def test_dropped_rows_count_against_the_bands_of_the_policy_that_checks():
    rule = 'groups age require selection_rate > 0 ignore unknown up to 20% because "x" '
    rule += 'ignore groups where size < 5 because "x" '
    ages, decisions = np.arange(100), [None if 80 <= a < 90 else a % 2 for a in range(100)]
    frame = policy(rule).frame(
        sensitive_features={"age": ages}, y_pred=decisions, drop_incomplete=True
    )
    result = policy(rule + 'split age into "young" < 80 <= "old"').check(frame)
    assert result.verdict == "inconclusive"
    assert "old lost 10 of 20" in result.rules["reason"][0]


@pytest.mark.parametrize("where", ["values", "features", "X", "polars", "sample_weight"])
def test_a_model_of_risk_is_checked_on_the_raw_extract(where):
    own = policy(ROWS + REPAID + CUTOFFS + GROUPS + GAP + SCORED)
    model, rows, given = RISK, RAW[X], {"values": RAW[OTHERS]}
    if where in {"X", "polars"}:
        as_table = pl.from_pandas if where == "polars" else pd.DataFrame
        model = make_pipeline(make_column_transformer(("passthrough", X)), LogisticRegression())
        model.fit(as_table(READY[X + OTHERS]), READY.defaulted)
        rows, given = as_table(RAW[X + OTHERS]), {}
    elif where == "features":
        given = {"control_features": RAW[OTHERS]}
    elif where == "sample_weight":
        given = {"values": dict(RAW[["status", "amount"]]), "sample_weight": RAW.w}
    result = own.check_model(model, rows, RAW.defaulted, sensitive_features=RAW[A], **given)
    assert values_of(result) == pytest.approx(at_cutoffs() + by_hand(SCORED, y_score=1 - PD))
    assert result.to_dict()["excluded"][0]["rows"] == len(RAW) - len(READY)
    assert 'The scores are the model\'s predict_proba for "1".' in result.notes
    assert any("from X" in note for note in result.notes) == (not given)


def check(own, model, y=RAW.defaulted, **settings):
    given = {"sensitive_features": RAW[A], "values": RAW[OTHERS]}
    return own.check_model(model, RAW[X], y, **given, **settings)


def test_a_predicted_positive_outcome_is_a_positive_decision():
    result = check(policy(ROWS + REPAID + GROUPS + GAP + SCORED), RISK)
    assert values_of(result) == pytest.approx(
        by_hand(GAP + SCORED, y_pred=PD < 0.5, y_score=1 - PD)
    )


def test_a_high_score_is_that_of_all_the_positive_classes():
    grade = RAW.defaulted.map({0: "early", 1: "never"}).mask(
        (RAW.defaulted == 0) & (RAW.debt > 0), "late"
    )
    model = LogisticRegression().fit(READY[X], grade[READY.index])
    stated = 'positive outcome when grade in "early", "late" against "never" '
    stated += "positive decision when p >= 0.6 "
    good = 1 - model.predict_proba(READY[X])[:, 2]
    result = check(policy(ROWS + stated + GROUPS + GAP + SCORED), model, grade)
    assert values_of(result) == pytest.approx(
        by_hand(GAP + SCORED, y_pred=good >= 0.6, y_score=good)
    )
    with pytest.raises(DataError, match="one for each"):
        check(
            policy(ROWS + stated + GROUPS + GAP),
            LinearSVC().fit(READY[X], grade[READY.index]),
            grade,
        )


@pytest.mark.parametrize(
    ("when", "model", "decisions"),
    [
        ("s < 0.1", LinearSVC(), lambda m: m.decision_function(READY[X]) < 0.1),
        ("s > 0.1", LinearSVC(), lambda m: m.decision_function(READY[X]) < -0.1),
        ("s < 0.4", LinearRegression(), lambda m: m.predict(READY[X]) < 0.4),
        ('a in "0" against "1"', LinearSVC(), lambda m: m.predict(READY[X]) == 0),
        (
            "s in bottom 200",
            LogisticRegression(),
            lambda _: PD.groupby(READY.applied).rank() <= 200,
        ),
    ],
)
def test_each_form_of_decision(when, model, decisions):
    model.fit(READY[X], READY.defaulted)
    result = check(policy(f"{ROWS} {REPAID} positive decision when {when} {GROUPS} {GAP}"), model)
    assert values_of(result) == pytest.approx(by_hand(GAP, y_pred=decisions(model)))


def test_under_a_low_cutoff_the_class_is_never_guessed():
    rule = "require min(selection_rate) >= 0.1"
    own = policy(f"{ROWS} positive decision when pd <= 0.3 {GROUPS} {rule}")
    with pytest.raises(DataError, match="a low score is positive"):
        check(own, RISK)
    assert values_of(check(own, RISK, pos_label=0)) == pytest.approx(
        by_hand(rule, y_pred=PD <= 0.3)
    )
    for setting in ({"pos_label": 1}, {"threshold": 0.5}):
        with pytest.raises(DataError, match="would override the policy"):
            check(policy(ROWS + REPAID + CUTOFFS + GROUPS + GAP), RISK, **setting)


@pytest.mark.parametrize("lacking", OTHERS)
def test_a_column_that_is_not_given_is_asked_for(lacking):
    given = {"sensitive_features": RAW[A], "values": RAW[OTHERS].drop(columns=lacking)}
    with pytest.raises(DataError, match=f'values={{"{lacking}"'):
        policy(ROWS + REPAID + GROUPS + GAP).check_model(RISK, RAW[X], RAW.defaulted, **given)


def test_a_model_that_reads_groups_gets_those_of_the_rows_that_are_kept():
    races = RAW.race[READY.index]
    model = ThresholdOptimizer(estimator=RISK, prefit=True, predict_method="predict_proba")
    model.fit(READY[X], READY.defaulted.astype(int), sensitive_features=races)
    decisions = model.predict(READY[X], sensitive_features=races, random_state=0) == 0
    result = check(policy(ROWS + REPAID + GROUPS + GAP), model)
    assert values_of(result) == pytest.approx(by_hand(GAP, y_pred=decisions))


def test_scorers_get_the_named_columns_by_routing():
    own, rows = policy(ROWS + REPAID + CUTOFFS + GROUPS + GAP), RAW.dropna()
    params = {
        "sensitive_features": rows[A],
        "values": rows[["status", "amount"]],
        "sample_weight": rows.w,
    }
    with sklearn.config_context(enable_metadata_routing=True):
        model = LogisticRegression().set_fit_request(sample_weight=False)
        found = cross_validate(
            model, rows[X], rows.defaulted, cv=KFold(2), scoring=own.scorer("gap"), params=params,
            return_estimator=True, error_score="raise",
        )  # fmt: skip
    fold = prepared(rows.iloc[len(rows) - len(rows) // 2 :])
    risk, plain = found["estimator"][1].predict_proba(fold[X])[:, 1], fairpolicy.parse(GROUPS + GAP)
    gaps = [
        values_of(plain.check(fold.assign(y_pred=risk <= c), y_true="repaid", sample_weight="w"))
        for c in (0.3, 0.5)
    ]
    assert found["test_score"][1] == pytest.approx(-np.max(gaps))
    with pytest.raises(DataError, match="would override"):
        own.scorer(threshold=0.5)


@pytest.mark.parametrize("pos_label", [None, 0])
def test_a_tuned_threshold_follows_the_stated_outcome(pos_label):
    rows, floor = RAW.dropna(), "low = min(tpr - fpr / 2) "
    own = policy(ROWS + REPAID + GROUPS + floor)
    scorer = own.scorer("low", greater_is_better=True, pos_label=pos_label)
    with sklearn.config_context(enable_metadata_routing=True):
        tuned = TunedThresholdClassifierCV(
            RISK, scoring=scorer, cv="prefit", refit=False, thresholds=5
        )
        tuned.fit(
            rows[X], rows.defaulted.astype(int), sensitive_features=rows[A], values=rows[OTHERS]
        )
    approved = tuned.predict(READY[X]) == 0
    assert tuned.best_score_ == pytest.approx(
        min(by_hand(floor + "require low > 0", y_pred=approved))
    )


def test_compare_ranks_other_scores_at_their_worst_cutoff():
    table = RAW.assign(ours=PD, theirs=1 / (1 + np.exp(RAW.debt)))
    own = policy(ROWS + REPAID + CUTOFFS + GROUPS + GAP)
    ranks = fairpolicy.compare(own, table, y_score=["ours", "theirs"]).ranks
    (value,) = ranks.query("in_policy and model == 'ours'")["value"]
    assert value == pytest.approx(max(at_cutoffs()))


def test_explain_counts_the_rows_that_are_kept(cli, write):
    files = write("p.fair", str(policy(ROWS + REPAID + GROUPS + GAP))), write("d.csv", RAW.to_csv())
    said = " ".join(cli("explain", files[0], "--data", files[1], "--pos-label", "0").out.split())
    asians = len(READY.query("race == 'Asian' and applied == 2024"))
    assert f"Asian ({asians} people)" in said
    assert f"Excluded, and in none of these counts: {len(RAW) - len(READY)} people." in said
