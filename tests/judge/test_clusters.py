import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from statsmodels.api import OLS, WLS

import fairpolicy
from fairpolicy import DataError
from fairpolicy.reductions import PolicyClassifier

LEAD = "syntax 2 confidence 95% cluster by person "
GAP = "groups g require max(one_vs_all(selection_rate)) <= 0.1 "
Z = 1.6448536


def visits(people=3000, seed=0):
    """A person's rows have one g, and any h."""
    random = np.random.default_rng(seed)
    person = np.repeat(np.arange(people), 1 + random.poisson(3, people))
    table = pd.DataFrame({"person": person, "g": np.array(["a", "b", "c"])[person % 3]})
    table["h"], table["w"] = (
        random.choice(["u", "v", "w"], len(table)),
        random.uniform(1, 3, len(table)),
    )
    table["y_score"] = (random.random(people)[person] * 4 + random.random(len(table))) / 5
    table["y_true"] = (random.random(len(table)) < table.y_score).astype(int)
    return table.assign(y_pred=(table.y_score > 0.5).astype(int))


def rules(text, table, **settings):
    return fairpolicy.parse(text).check(table, **settings).rules


def error_of(rows, value, weights=None):
    model = (
        OLS(rows[value], np.ones(len(rows)))
        if weights is None
        else WLS(rows[value], np.ones(len(rows)), rows[weights])
    )
    return model.fit(cov_type="cluster", cov_kwds={"groups": rows.person}).bse.iloc[0]


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize(
    ("metric", "value"), [("selection_rate", "y_pred"), ("mean_score", "y_score")]
)
def test_limits_follow_the_clustered_errors_of_statsmodels(metric, value, weights):
    table, weigh = visits(), "weigh rows by w" if weights else ""
    found = rules(
        f"{LEAD} {weigh} require overall({metric}) <= 1 across h "
        f'require one_vs_group({metric}, "a", signed) <= 1 across g',
        table[table.g != "c"],
    )
    both, a, b = (error_of(table[table.g.isin([*own])], value, weights) for own in ("ab", "a", "b"))
    assert ((found.high - found.low) / 2 / Z).tolist() == pytest.approx(
        [both, np.hypot(a, b)], 0.06
    )


def test_where_clusters_span_groups_the_errors_add():
    table = visits().replace({"h": {"w": "v"}})
    (found,) = rules(
        f"{LEAD} groups h require one_vs_rest(selection_rate, signed) <= 1", table
    ).itertuples()
    errors = [error_of(table[(table.h == "u") == inside], "y_pred") for inside in (True, False)]
    assert (found.high - found.value) / Z == pytest.approx(sum(errors), 0.06)


METRICS = "tpr precision f1 cost(fp=5,fn=1) brier mae scoring_rate".split()


@pytest.mark.parametrize("metric", METRICS)
def test_one_row_a_cluster_changes_nothing_and_copies_of_it_add_nothing(metric):
    table = visits(60).assign(person=lambda t: t.index)
    rule = f"groups g require one_vs_rest({metric}) <= 0.1"
    columns = ["value", "low", "high"]
    plain = rules(f"syntax 2 confidence 95% {rule}", table)[columns]
    for own, settings in (
        (table, {}),
        (pd.concat([table] * 7), {}),
        (table.assign(n=7), {"count": "n"}),
    ):
        pd.testing.assert_frame_equal(rules(LEAD + rule, own, **settings)[columns], plain)


def test_few_people_with_many_rows_do_not_pass_and_the_reason_says_why():
    table, rule = pd.concat([visits(60)] * 200), GAP.replace("0.1", "0.45")
    assert rules(f"syntax 2 confidence 95% {rule}", table).verdict[0] == "pass"
    (found,) = rules(LEAD + rule, table).itertuples()
    assert found.verdict == "inconclusive"
    assert "20 clusters" in found.reason
    assert "They must be in new clusters" in found.reason


def test_a_grouping_is_judged_alike_whatever_others_the_policy_has():
    table = visits(200)
    alone = rules(LEAD + GAP, table)
    among = rules(LEAD + GAP.replace("groups g", "groups g, h, h * g"), table)
    pd.testing.assert_frame_equal(among[:1], alone)


def test_each_cut_off_and_a_table_of_those_selected():
    table = visits(200)
    columns, expected = ["value", "low", "high"], rules(LEAD + GAP, table)
    cuts = rules(f"{LEAD} {GAP} positive decision when y_score > 0.3, 0.5", table)
    assert cuts[columns].iloc[1].tolist() == pytest.approx(expected[columns].iloc[0].tolist())
    summary = table.groupby(["person", "g"]).y_pred.agg(n="size", k="sum").reset_index()
    pd.testing.assert_frame_equal(rules(LEAD + GAP, summary, count="n", selected="k"), expected)


def test_frames_and_models():
    table, policy = visits(200), fairpolicy.parse(LEAD + GAP)
    inputs = {"sensitive_features": table.g, "values": table[["person"]]}
    frame = policy.frame(y_pred=table.y_pred, **inputs)
    pd.testing.assert_frame_equal(policy.check(frame).rules, policy.check(table).rules)
    plain = fairpolicy.parse("syntax 2 confidence 95%" + GAP)
    with pytest.raises(DataError, match="treats rows in another way"):
        policy.check(plain.frame(y_pred=table.y_pred, **inputs))
    with pytest.raises(DataError, match="cluster by person"):
        _ = policy.metrics
    X = table[["y_score"]]
    model = LogisticRegression().fit(X, table.y_true)
    expected = policy.check(table.assign(y_pred=model.predict(X))).rules
    pd.testing.assert_frame_equal(policy.check_model(model, X, **inputs).rules, expected)
    with pytest.raises(DataError, match="`cluster by`"):
        policy.check_model(model, X, sensitive_features=table.g)


def test_training_is_not_met_on_copies_of_a_few_people():
    table = pd.concat([visits(30)] * 60, ignore_index=True)
    model = PolicyClassifier(
        LogisticRegression(), fairpolicy.parse(LEAD + GAP), max_fits=4, random_state=0
    )
    with pytest.warns(UserWarning, match="inconclusive|collapsed|one random draw"):
        model.fit(
            table[["y_score"]], table.y_true, sensitive_features=table.g, values=table[["person"]]
        )
    assert model.status_ == "not_met"
