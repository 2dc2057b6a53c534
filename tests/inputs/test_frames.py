"""MetricFrames as people already have them, and those that a policy builds."""

import math
import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fl
from fairlearn.metrics import MetricFrame
from sklearn import metrics as sk

import fairpolicy
from fairpolicy import DataError

HEADLINE = "score = max(one_vs_all(tpr)) weighted by inverse_size"
TPR_GAP = "gap = max(one_vs_all(tpr)) require gap <= 0.5"


@pytest.fixture(scope="module")
def people():
    random = np.random.default_rng(0)
    score = random.random(300).round(2)
    return pd.DataFrame(
        {
            "sex": random.choice(["f", "m"], 300),
            "age": random.choice([20, 30, 40], 300),
            "region": random.choice(["north", "south"], 300),
            "y_true": (random.random(300) < score).astype(int),
            "y_pred": (score > 0.4).astype(int),
            "y_score": score,
            "w": random.random(300),
        }
    )


def frame_of(table, metrics, by=("sex",), **options):
    return MetricFrame(
        metrics=metrics,
        y_true=table.y_true,
        y_pred=table.y_pred,
        sensitive_features=table[list(by)],
        **options,
    )


def small(metrics, groups, y_true, y_pred):
    return MetricFrame(metrics=metrics, y_true=y_true, y_pred=y_pred, sensitive_features=groups)


def values(result):
    return [score["value"] for score in result.to_dict()["scores"]]


@pytest.mark.parametrize("sizes", [None, [600, 300, 100], {"c": 100, "a": 600, "b": 300}])
def test_the_one_line_policy_scores_27_over_70(sizes):
    groups = np.repeat(["a", "b", "c"], [600, 300, 100])
    y_pred = np.repeat([1, 0] * 3, [480, 120, 210, 90, 50, 50])
    metrics = fl.true_positive_rate if sizes else {"tpr": fl.true_positive_rate, "n": fl.count}
    frame = small(metrics, groups, np.ones(1000, dtype=int), y_pred)
    policy = fairpolicy.parse(HEADLINE)
    options = {"sizes": sizes} if sizes else {"columns": {"size": "n"}}
    assert policy["score"](frame, **options) == pytest.approx(27 / 70)
    result = policy.check(frame, **options)
    assert values(result) == pytest.approx([27 / 70])
    assert result.to_dict()["scores"][0]["unweighted"] == pytest.approx(0.3)
    assert (result.verdict, bool(result)) == ("inconclusive", False)


LIBRARY = {
    "selection_rate": fl.selection_rate,
    "tpr": fl.true_positive_rate,
    "fpr": fl.false_positive_rate,
    "fnr": fl.false_negative_rate,
    "tnr": fl.true_negative_rate,
    "precision": sk.precision_score,
    "npv": partial(sk.precision_score, pos_label=0),
    "accuracy": sk.accuracy_score,
    "error_rate": sk.zero_one_loss,
    "balanced_accuracy": sk.balanced_accuracy_score,
    "f1": sk.f1_score,
    "mae": sk.mean_absolute_error,
    "mse": sk.mean_squared_error,
    "mean_prediction": fl.mean_prediction,
    "auc": sk.roc_auc_score,
    "brier": sk.brier_score_loss,
}


@pytest.mark.parametrize("weighted", [False, True])
def test_metrics_match_fairlearn_and_scikit_learn(people, weighted):
    policy = fairpolicy.parse(f"groups sex x = {' + '.join(LIBRARY)}")
    result = policy.check(people, sample_weight="w" if weighted else None).to_dict()
    for group, (_, rows) in zip(result["groups"], people.groupby("sex"), strict=True):
        for name, function in LIBRARY.items():
            predicted = rows.y_score if name in {"auc", "brier"} else rows.y_pred
            expected = function(rows.y_true, predicted, sample_weight=rows.w if weighted else None)
            assert group["metrics"][name] == pytest.approx(expected), name


def test_aggregations_match_fairlearn_scipy_and_scikit_learn(people):
    from scipy.stats import fisher_exact

    frame = frame_of(people, fl.selection_rate, ["sex", "age"])
    policy = fairpolicy.parse("""
        a = max(one_vs_all(selection_rate))
        b = max(one_vs_mean(selection_rate))
        c = min(one_vs_all(selection_rate, ratio))""")
    expected = [frame.difference(), frame.difference("to_overall"), frame.ratio()]
    assert values(policy.check(frame)) == pytest.approx(expected)
    counted = fairpolicy.parse("""groups sex
        information = all_in_one(selection_rate) p = max(one_vs_all(selection_rate, p_value))""")
    expected = [
        sk.mutual_info_score(people.sex, people.y_pred),
        fisher_exact(pd.crosstab(people.sex, people.y_pred)).pvalue,
    ]
    assert values(counted.check(people)) == pytest.approx(expected)


def test_a_definition_gives_a_series_by_stratum_group_or_pair(people):
    policy = fairpolicy.parse(f"{TPR_GAP} each = one_vs_mean(tpr, signed) pairs = one_vs_all(tpr)")
    frame = frame_of(people, sk.recall_score, control_features=people.region)
    assert policy["gap"](frame).to_dict() == pytest.approx(frame.difference().to_dict())
    assert policy["each"](frame).to_dict() == pytest.approx(
        (frame.by_group - frame.overall).to_dict()
    )
    assert policy["pairs"](frame).index.tolist() == [("north", "f", "m"), ("south", "f", "m")]
    strata = [rule["stratum"] for rule in policy.check(frame).to_dict()["rules"]]
    assert strata == [{"region": "north"}, {"region": "south"}]
    with pytest.raises(KeyError, match="did you mean `gap`"):
        policy["gpa"]


def test_counts_in_a_frame_give_coarser_groups_bands_and_intervals(people):
    policy = fairpolicy.parse("""
        groups sex, age, sex * age  split age into "young" < 25 <= "old"  confidence 90%
        a = max(one_vs_rest(tpr)) b = max(cost(fp = 5, fn = 1)) c = all_in_one(fpr) d = max(mae)
        require a <= 0.3 require b <= 1 require d <= 0.5""")
    weights = {name: {"sample_weight": people.w} for name in policy.metrics}
    for params, column in ((None, None), (weights, "w")):
        frame = frame_of(people, policy.metrics, ["sex", "age"], sample_params=params)
        direct, framed = policy.check(people, sample_weight=column), policy.check(frame)
        assert values(framed) == pytest.approx(values(direct))
        for ours, theirs in zip(framed.to_dict()["rules"], direct.to_dict()["rules"], strict=True):
            assert ours["verdict"] == theirs["verdict"]
            assert ours["interval"] == pytest.approx(theirs["interval"])


def test_weights_on_only_some_functions_are_refused(people):
    policy = fairpolicy.parse(TPR_GAP)
    frame = frame_of(people, policy.metrics, sample_params={"tpr": {"sample_weight": people.w}})
    with pytest.raises(DataError, match="sample weights must reach every function"):
        policy.check(frame)


def test_an_ordinary_frame_keeps_its_sample_weights(people):
    frame = frame_of(people, sk.recall_score, sample_params={"sample_weight": people.w})
    assert values(fairpolicy.parse(TPR_GAP).check(frame)) == pytest.approx([frame.difference()])


def test_own_metrics_come_from_a_column(people):
    policy = fairpolicy.parse("groups sex metric w top = max(w)")
    expected = [people.groupby("sex").w.mean().max()]
    frame = frame_of(people.assign(y_pred=people.w), {"w": lambda _, waits: waits.mean()})
    assert values(policy.check(frame)) == pytest.approx(expected)
    assert values(policy.check(people)) == pytest.approx(expected)
    built = policy.frame(sensitive_features=people.sex, values={"w": people.w})
    assert values(policy.check(built)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "function", "y_true", "y_pred"),
    [
        ("fpr", fl.false_positive_rate, [1, 1, 1, 0], [1, 1, 1, 0]),
        ("balanced_accuracy", sk.balanced_accuracy_score, [1, 0, 1, 0], [1, 0, 1, 0]),
        ("selection_rate", fl.selection_rate, [1, 0, 1, 0], ["yes", "yes", "no", "no"]),
    ],
)
def test_a_doubtful_value_is_scored_but_never_passes(name, function, y_true, y_pred):
    frame = small({name: function, "count": fl.count}, list("aabb"), y_true, y_pred)
    result = fairpolicy.parse(f"gap = max(one_vs_all({name})) require gap <= 0.1").check(frame)
    assert (values(result), result.verdict) == ([0], "inconclusive")
    assert "policy.metrics" in result.to_dict()["rules"][0]["reason"]


def test_a_true_zero_passes_in_a_frame_with_counts():
    policy = fairpolicy.parse("require max(fpr) <= 0.1")
    assert policy.check(small(policy.metrics, list("aabb"), [1, 0, 1, 0], [1, 0, 1, 0]))
    frame = small(policy.metrics, list("aabb"), [1, 1, 1, 0], [1, 1, 1, 0])
    assert math.isnan(frame.by_group.fpr["a"])
    assert policy.check(frame).verdict == "inconclusive"


def test_an_empty_intersection_is_absent_only_where_the_frame_shows_it():
    groups = pd.DataFrame({"a": list("xxy"), "b": list("uvu")})
    policy = fairpolicy.parse(f'{TPR_GAP} allow one_decision because "All three qualify."')
    counted = {"tpr": fl.true_positive_rate, "count": fl.count}
    result = policy.check(small(counted, groups, [1] * 3, [1] * 3))
    assert result.passed
    assert result.to_dict()["absent"][0]["groups"] == [["y", "v"]]
    assert (
        policy.check(small(fl.true_positive_rate, groups, [1] * 3, [1] * 3)).verdict
        == "inconclusive"
    )


def test_one_group_is_no_comparison_and_a_blank_group_is_unknown():
    metrics = {"tpr": fl.true_positive_rate, "count": fl.count}
    policy = fairpolicy.parse(TPR_GAP)
    alone = small(metrics, ["a", "a"], [1, 1], [1, 1])
    assert math.isnan(policy["gap"](alone))
    assert policy.check(alone).verdict == "inconclusive"
    result = policy.check(small(metrics, ["a", "b", ""], [1] * 3, [1] * 3))
    assert (result.verdict, result.to_dict()["unknown"][0]["rows"]) == ("inconclusive", 1)


def test_confidence_without_counts_is_inconclusive(people):
    frame = frame_of(people, {"tpr": sk.recall_score, "count": fl.count})
    (rule,) = fairpolicy.parse(f"{TPR_GAP} confidence 95%").check(frame).to_dict()["rules"]
    assert (rule["verdict"], rule["interval"]) == ("inconclusive", None)
    assert "needs the counts" in rule["reason"]


@pytest.mark.parametrize(
    ("text", "metrics", "says"),
    [
        (HEADLINE, sk.recall_score, "pass sizes="),
        (TPR_GAP, partial(sk.recall_score), 'no such column: it has "metric"'),
        (TPR_GAP, {"tpr": sk.recall_score, "recall": sk.f1_score}, "two columns for `tpr`"),
        (TPR_GAP, {"tpr": sk.confusion_matrix}, "one number a group"),
        (f"groups sex {TPR_GAP}", sk.recall_score, "would have to be merged"),
        (f"groups race {TPR_GAP}", sk.recall_score, 'no feature "race"'),
        ("x = max(one_vs_rest(tpr))", sk.recall_score, "everyone outside a group"),
        ("x = all_in_one(tpr)", sk.recall_score, "needs the counts"),
        (f'expect sex in "f" {TPR_GAP}', sk.recall_score, 'holds "m"'),
        ("x = max(share)", sk.recall_score, "pass sizes="),
    ],
)
def test_what_a_frame_cannot_answer_is_an_error_with_the_fix(people, text, metrics, says):
    with pytest.raises(DataError, match=says):
        fairpolicy.parse(text).check(frame_of(people, metrics, ["sex", "age"]))


def test_settings_for_tables_are_refused_on_a_frame(people):
    with pytest.raises(DataError, match="pos_label= would have no effect"):
        fairpolicy.parse(TPR_GAP).check(frame_of(people, sk.recall_score), pos_label=0)


def test_policy_frame_is_a_real_frame_that_answers_everything(people):
    policy = fairpolicy.parse("groups sex, age a = min(auc) b = min(tpr) c = min(scoring_rate)")
    with pytest.raises(DataError, match=r"policy\.frame"):
        _ = policy.metrics
    vectors = {name: people[name] for name in ("y_true", "y_pred", "y_score")}
    frame = policy.frame(sensitive_features=people[["sex", "age"]], **vectors)
    assert type(frame) is MetricFrame
    assert frame.overall["auc"] == pytest.approx(sk.roc_auc_score(people.y_true, people.y_score))
    theirs = frame_of(people, sk.recall_score, ["sex", "age"])
    assert frame.difference()["tpr"] == pytest.approx(theirs.difference())
    assert values(policy.check(pickle.loads(pickle.dumps(frame)))) == values(policy.check(people))
