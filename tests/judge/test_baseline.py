import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, selection_rate
from scipy import stats
from sklearn.linear_model import LogisticRegression

import fairpolicy
from fairpolicy import DataError
from fairpolicy.reductions import PolicyClassifier

LEAD = "groups g confidence 95% air = min(one_vs_all(selection_rate, ratio)) "
LEAD += 'allow baseline_is_model because "It was only retrained." '
NO_WORSE = LEAD + "require air - baseline(air) >= -0.02 "


def two_models(rows=6000, differ=0.0, seed=0):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"g": random.choice(list("abc"), rows), "x": random.normal(size=rows)})
    table["s"] = table.x + table.g.map({"a": 0.2, "b": 0, "c": -0.2})
    table["y_true"] = (table.s + random.normal(size=rows) > 0).astype(int)
    table["y_pred"] = (table.s > 0).astype(int)
    return table.assign(y_baseline=table.y_pred ^ (random.random(rows) < differ))


def only_rule(text, table, **settings):
    (rule,) = fairpolicy.parse(text).check(table, **settings).to_dict()["rules"]
    return rule


@pytest.mark.parametrize(
    "rule",
    [
        "air - baseline(air) >= -0.02",
        "air >= baseline(air) - 0.02",
        "baseline(air) <= 0.02 + air",
        "air >= 97% * baseline(air)",
        "air / baseline(air) >= 97%",
        "baseline(air) / air <= 1.03",
        "abs(air - baseline(air)) <= 0.02",
        "min(tpr - baseline(tpr)) >= -0.02",
        "one_vs_highest(tpr) <= baseline(one_vs_highest(tpr)) + 0.02",
        'one_vs_group(ppv, "a", ratio) >= baseline(one_vs_group(ppv, "a", ratio)) - 0.02',
        "min(one_vs_rest(fpr)) - baseline(min(one_vs_rest(fpr))) <= 0.02",
        "mean(one_vs_all(f1)) <= baseline(mean(one_vs_all(f1))) + 0.02",
        "overall(accuracy) >= baseline(overall(accuracy)) - 0.002",
    ],
)
def test_a_model_that_decides_as_its_baseline_passes_however_the_rule_is_written(rule):
    assert only_rule(f"{LEAD} require {rule}", two_models())["verdict"] == "pass"
    assert only_rule(f"{LEAD} require {rule}", two_models(40))["verdict"] == "inconclusive"


def test_the_same_rates_on_other_people_do_not_pass():
    table = two_models()
    table["y_baseline"] = table.groupby("g").y_pred.transform(lambda own: own.to_numpy()[::-1])
    rule = only_rule(NO_WORSE, table)
    assert (rule["value"], rule["verdict"]) == (0, "inconclusive")


def test_a_narrower_widest_gap_passes_though_another_gap_grows():
    rates = {"a": (6000, 6000), "b": (5000, 4500), "c": (4000, 4500)}
    rows = [
        (g, old, new, n)
        for g, (was, now) in rates.items()
        for old, new, n in [
            (1, 1, min(was, now)),
            (int(was > now), int(now > was), abs(was - now)),
            (0, 0, 10_000 - max(was, now)),
        ]
    ]
    table = pd.DataFrame(rows, columns=["g", "y_baseline", "y_pred", "n"])
    text = f"{LEAD} gap = max(one_vs_all(selection_rate)) require gap <= baseline(gap)"
    assert only_rule(text, table, count="n")["verdict"] == "pass"
    swapped = {"y_pred": "y_baseline", "y_baseline": "y_pred", "count": "n"}
    assert only_rule(text, table, **swapped)["verdict"] == "fail"


def test_the_limits_of_a_weighted_change_are_those_of_a_paired_bootstrap():
    table = two_models(20_000, 0.1).assign(w=lambda t: 1 + 3 * (t.x > 0))
    text = f"{LEAD} weigh rows by w require overall(precision) - baseline(overall(precision)) >= 0"
    kinds = table.value_counts(["y_true", "y_pred", "y_baseline", "w"]).reset_index()
    draws = stats.multinomial.rvs(len(table), kinds["count"] / len(table), 20_000, 0) * [kinds.w]
    new, old = (draws @ (d * kinds.y_true) / (draws @ d) for d in (kinds.y_pred, kinds.y_baseline))
    expected = np.quantile(new - old, [0.05, 0.95])
    assert only_rule(text, table)["interval"] == pytest.approx(expected, abs=4e-4)


def test_cut_offs_share_the_baseline_and_a_rank_is_paired():
    table = two_models(60_000).drop(columns="y_pred")
    cuts = fairpolicy.parse(f"{NO_WORSE} positive decision when s > 0, 1").check(table).rules
    assert cuts.verdict.tolist() == ["pass", "fail"]
    rule = "require selection_rate - baseline(selection_rate) >= -0.05"
    text = f"{LEAD} {rule} positive decision when s in top 50%"
    table = table.sort_values("g", kind="stable")
    shuffled = table.assign(y_baseline=np.roll(table.y_baseline, 1))
    paired, apart = (np.ptp(only_rule(text, own)["interval"]) for own in (table, shuffled))
    assert 2 * 2.5 * 0.5 / 60_000**0.5 < paired < 0.7 * apart


@pytest.mark.parametrize(
    ("change", "settings", "says"),
    [
        (lambda t: t.drop(columns="y_baseline"), {}, "--y-baseline"),
        (lambda t: t, {"y_baseline": "Y_pred"}, "would stand for the baseline"),
        (lambda t: t, {"y_baseline": "g"}, "neither 0 nor 1"),
        (lambda t: t, {"pos_label": 0}, "not clear whether 1 is positive"),
        (lambda t: t.assign(y_baseline=t.y_baseline.where(t.index > 0)), {}, "is blank in 1 row"),
    ],
)
def test_a_baseline_that_could_be_misread_is_refused(change, settings, says):
    with pytest.raises(DataError, match=says):
        fairpolicy.parse(NO_WORSE).check(change(two_models(60)), **settings)


def test_a_baseline_that_decides_alike_for_all_lets_nothing_pass():
    text = f"{LEAD} require overall(accuracy) >= baseline(overall(accuracy))"
    rule = only_rule(text, two_models().assign(y_baseline=0))
    assert rule["verdict"] == "inconclusive"
    assert "gives everybody the same decision" in rule["reason"]


def test_a_named_column_stands_beside_the_verdict(cli, write):
    path = write(
        "d.csv", two_models(30_000, 0.001).rename(columns={"y_baseline": "old"}).to_csv(index=False)
    )
    ran = cli("check", "no-worse-than-baseline", path, "--sensitive-features=g", "--y-baseline=old")
    assert ran.code == 0
    assert 'the baseline\'s decisions from "old"' in ran.out


def test_frames_and_models():
    table, policy = two_models(differ=0.01), fairpolicy.parse(NO_WORSE)
    expected, inputs = policy.check(table).rules, {"sensitive_features": table.g}
    frame = policy.frame(y_pred=table.y_pred, y_baseline=table.y_baseline, **inputs)
    pd.testing.assert_frame_equal(policy.check(frame).rules, expected)
    model = LogisticRegression().fit(table[["s"]], table.y_true)
    expected = policy.check(table.assign(y_pred=model.predict(table[["s"]]))).rules
    found = policy.check_model(model, table[["s"]], y_baseline=table.y_baseline, **inputs)
    pd.testing.assert_frame_equal(found.rules, expected)
    with pytest.raises(DataError, match="y_baseline"):
        policy.check_model(model, table[["s"]], **inputs)
    plain = MetricFrame(metrics=selection_rate, y_true=table.y_true, y_pred=table.y_pred, **inputs)
    with pytest.raises(DataError, match="one model's decisions"):
        policy.check(plain)


def test_compare_holds_each_model_to_the_one_baseline():
    table = two_models().assign(worse=lambda t: t.y_pred * ((t.g != "c") | (t.s > 0.5)))
    models = fairpolicy.compare(fairpolicy.parse(NO_WORSE), table, y_pred=["y_pred", "worse"])
    assert [own["verdict"] for own in models.to_dict()["models"]] == ["pass", "fail"]


def test_training_takes_the_baseline_as_a_limit(recwarn):
    table = two_models(3000).assign(y_baseline=lambda t: (t.x > 0).astype(int))
    policy = fairpolicy.parse(NO_WORSE.replace("confidence 95%", ""))
    assert policy.check(table).verdict == "fail"
    model = PolicyClassifier(LogisticRegression(), policy, random_state=0, validation_fraction=0)
    X = table[["x", "s"]]
    model.fit(X, table.y_true, sensitive_features=table.g, values=table[["y_baseline"]])
    new, old = (
        own.groupby(table.g).mean()
        for own in (pd.Series(model.predict_proba(X)[:, 1]), table.y_baseline)
    )
    assert model.status_ == "met"
    assert model.pass_chance_ >= 0.9  # so nothing may say that it falls short
    assert (model.rows_needed_, [str(each.message) for each in recwarn]) == (None, [])
    assert new.min() / new.max() >= old.min() / old.max() - 0.02
