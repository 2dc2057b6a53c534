"""A frame's complements, and the caller's own metric functions."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
import sklearn
from fairlearn import metrics as fl
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import fbeta_score, recall_score, zero_one_loss
from sklearn.model_selection import cross_validate

import fairpolicy
from fairpolicy.packs.making import make_pack

R = np.random.default_rng(0)
T = pd.DataFrame(
    {"sex": R.choice(["f", "m"], 400), "age": R.integers(18, 70, 400), "x": R.normal(size=400)}
)
T["y_true"] = (T.x + R.normal(size=400) > 0).astype(int)
T["w"] = R.uniform(1, 2, 400)
MODEL = LogisticRegression().fit(T[["x"]], T.y_true)
T["y_pred"] = MODEL.predict(T[["x"]])
FBETA = {"fbeta": partial(fbeta_score, beta=2)}
BANDS = 'split age into "young" < 40 <= "old"'
VECTORS = {"y_true": T.y_true, "y_pred": T.y_pred}


def frame_of(metrics, table=T):
    return fl.MetricFrame(
        metrics=metrics, y_true=table.y_true, y_pred=table.y_pred, sensitive_features=table.sex
    )


def fbeta(rows, weighted=False):
    return FBETA["fbeta"](rows.y_true, rows.y_pred, sample_weight=rows.w if weighted else None)


@pytest.mark.parametrize(
    ("stated", "read"),
    [
        (fl.false_negative_rate, "tpr"),
        (fl.true_negative_rate, "fpr"),
        (recall_score, "fnr"),
        (zero_one_loss, "accuracy"),
    ],
)
def test_a_rate_answers_for_its_complement(stated, read):
    policy = fairpolicy.parse(f"groups sex require max(one_vs_mean({read}, ratio)) <= 2")
    result = policy.check(frame_of(stated))
    assert result.passed and result.rules.value[0] == pytest.approx(policy.check(T).rules.value[0])


def test_a_library_s_zero_for_undefined_is_no_perfect_complement():
    frame = frame_of(fl.false_negative_rate, T.assign(y_true=T.y_true * (T.sex == "m")))
    assert frame.by_group["f"] == 0
    assert fairpolicy.parse("groups sex require tpr >= 0.1").check(frame).verdict == "inconclusive"


@pytest.mark.parametrize("weighted", [False, True])
def test_a_function_is_called_on_every_grouping_and_pool(weighted):
    policy = fairpolicy.parse(
        f"""groups sex, sex * age {BANDS} metric fbeta
        exclude rows where x > 2 up to 9% because "Odd."
        require min(fbeta) > 0 require overall(fbeta) > 0 require max(one_vs_rest(fbeta)) < 1
        require min(tpr) > 0"""
    )
    kept, expected = T[T.x <= 2], [[], [], []]
    for by in (kept.sex, [kept.sex, kept.age < 40]):
        groups = [rows for _, rows in kept.groupby(by)]
        own, rest = (
            np.array([fbeta(rows, weighted) for rows in sides])
            for sides in (groups, [kept.drop(rows.index) for rows in groups])
        )
        for values, value in zip(
            expected, (own.min(), fbeta(kept, weighted), abs(own - rest).max()), strict=True
        ):
            values.append(value)
    given = {
        "sensitive_features": T[["sex", "age"]],
        "metrics": FBETA,
        "sample_weight": T.w if weighted else None,
    }
    frame = policy.frame(**VECTORS, values=T[["x"]], **given)
    assert frame.overall["fbeta"] == pytest.approx(expected[1][0])
    for result in (policy.check(frame), policy.check_model(MODEL, T[["x"]], T.y_true, **given)):
        assert result.passed and result.rules.value[:6].tolist() == pytest.approx(
            np.ravel(expected)
        )
        judged_again = make_pack(result, None, "p.zip")[1].confirmed()
        assert [rule.value for rule in judged_again.rules] == result.rules.value.tolist()


def test_a_function_in_strata_and_subgroups():
    features = T[["sex", "age"]]
    lowest = min(fbeta(rows) for _, rows in T.groupby([T.sex, T.age < 40]))
    policy = fairpolicy.parse(f"groups sex within age {BANDS} metric fbeta require min(fbeta) > 0")
    result = policy.check(policy.frame(**VECTORS, sensitive_features=features, metrics=FBETA))
    assert result.rules.value.min() == pytest.approx(lowest)
    policy = fairpolicy.parse(
        f"""groups any 2 of (sex, age) {BANDS} confidence 95% metric fbeta require min(fbeta) > 0
        ignore groups where size < 5 because "Few." """
    )
    result = policy.check(policy.frame(**VECTORS, sensitive_features=features, metrics=FBETA))
    assert result.verdict == "inconclusive"  # A function has no limits.


def test_a_scorer_takes_functions():
    policy = fairpolicy.parse("groups sex metric fbeta worst = min(fbeta)")
    scorer = policy.scorer("worst", greater_is_better=True, metrics=FBETA)
    everyone = [(T.index, T.index)]
    with sklearn.config_context(enable_metadata_routing=True):
        found = cross_validate(
            MODEL,
            T[["x"]],
            T.y_true,
            scoring=scorer,
            cv=everyone,
            params={"sensitive_features": T.sex},
        )
    assert found["test_score"][0] == pytest.approx(min(fbeta(rows) for _, rows in T.groupby("sex")))


def test_the_hint_for_a_frame_of_other_groups_can_be_followed():
    policy = fairpolicy.parse("groups sex metric fbeta require min(fbeta) > 0.5")
    features = T[["sex"]].assign(old=T.age > 40)
    with pytest.raises(fairpolicy.DataError) as caught:
        policy.check(fl.MetricFrame(metrics=FBETA, **VECTORS, sensitive_features=features))
    assert (
        caught.value.hint.startswith("use policy.frame(")
        and 'metrics={"fbeta"' in caught.value.hint
    )
    assert policy.check(policy.frame(**VECTORS, sensitive_features=features, metrics=FBETA)).passed


@pytest.mark.parametrize(
    ("text", "given", "problem"),
    [
        ("", {"metrics": {"tpr": recall_score}}, "is built in"),
        ("", {"metrics": {"other": recall_score}}, "does not leave to a function"),
        ("", {"metrics": {"fbeta": 3}}, "no function"),
        ("", {"metrics": {"fbeta": lambda *_: [1, 2]}}, "gave a list"),
        ("", {"y_pred": None}, "need y_pred"),
        ("", {"y_pred": T.y_pred.where(T.index > 0)}, "incomplete"),
        ("", {"y_pred": None, "y_score": T.x, "threshold": 0}, "in its own way"),
        ("positive decision when y_pred >= 1", {}, "in its own way"),
        ("confidence 95% cluster by age", {}, "clusters"),
    ],
)
def test_functions_that_would_mislead_are_refused(text, given, problem):
    policy = fairpolicy.parse(f"groups sex metric fbeta require fbeta > 0 {text}")
    with pytest.raises(fairpolicy.DataError, match=problem):
        policy.frame(**({**VECTORS, "sensitive_features": T.sex, "metrics": FBETA} | given))


def test_a_frame_answers_no_other_formula_of_the_same_name():
    one, other = (
        fairpolicy.parse(f"groups sex metric m = mean({column}) require m < 9")
        for column in ("x", "age")
    )
    frame = one.frame(sensitive_features=T.sex, values=T[["x", "age"]])
    assert one.check(frame).passed
    with pytest.raises(fairpolicy.DataError, match="another meaning of `m`"):
        other.check(frame)


def through_function(function, rule, table, **more):
    policy = fairpolicy.parse(f"groups sex metric f require {rule}")
    vectors = {"y_true": table.y_true, "y_pred": table.y_pred, "sensitive_features": table.sex}
    return policy.check(policy.frame(**vectors, metrics={"f": function}, **more))


@pytest.mark.parametrize(
    ("y_pred", "kind"),
    [
        (0, "one_decision"),
        (1, "one_decision"),
        (T.y_true, "decisions_are_outcomes"),
        (1 - T.y_true, "decisions_are_outcomes"),
    ],
)
def test_a_function_meets_the_obstacles_of_a_built_in(y_pred, kind):
    result = through_function(recall_score, "one_vs_all(f) <= 5%", T.assign(y_pred=y_pred))
    assert result.verdict == "inconclusive"
    assert kind in result.to_dict()["rules"][0]["obstacles"]


def test_a_function_s_zero_for_a_group_of_one_class_is_undefined():
    table = T.assign(y_true=T.y_true.where(T.sex == "m", 0))
    results = [through_function(fl.false_negative_rate, "f <= 0.9", each) for each in (T, table)]
    assert [result.verdict for result in results] == ["pass", "inconclusive"]


def test_a_function_that_takes_no_weights_is_named():
    with pytest.raises(fairpolicy.DataError, match="the function for `f` takes none"):
        through_function(lambda a, b: 0.5, "f < 1", T, sample_weight=T.w)


@pytest.mark.parametrize("rule", ["max(error_rate) <= 10%", "min(accuracy) >= 90%"])
def test_a_rate_in_percent_is_refused(rule):
    frame = frame_of({"accuracy": lambda a, b: 100 * np.mean(a == b)})
    with pytest.raises(fairpolicy.DataError, match="which it cannot be"):
        fairpolicy.parse(f"require {rule}").check(frame)


def test_a_control_feature_that_the_policy_lacks_is_named():
    frame = fl.MetricFrame(
        metrics={"tpr": recall_score},
        **VECTORS,
        sensitive_features=T.sex,
        control_features=(T.age > 40).rename("older").astype(str),
    )
    text = "groups sex require max(one_vs_all(tpr)) <= 0.9 "
    with pytest.raises(fairpolicy.DataError, match="`within older`"):
        fairpolicy.parse(text).check(frame)
    assert len(fairpolicy.parse(text + "within older").check(frame).rules) == 2


@pytest.mark.parametrize("words", [{0: "No", 1: "Yes"}, {0: 0, 1: 1}])
def test_a_function_gets_no_two_codings(words):
    table = T.assign(y_true=T.y_true.map(words), y_pred=T.y_pred.map({0: "no", 1: "yes"}))
    with pytest.raises(fairpolicy.DataError, match="not written alike"):
        through_function(lambda a, b: np.mean(a != b), "one_vs_all(f) <= 5%", table)
