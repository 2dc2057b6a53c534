"""Generated policies and data: against the naive evaluator, and against each other."""

from dataclasses import replace

import numpy as np
import pytest
from fairlearn.metrics import MetricFrame
from hypothesis import given, settings
from hypothesis import strategies as st

import fairpolicy
from tests.reference import agreement, agreement_measures, generate, naive


@st.composite
def cases(draw):
    # Hypothesis's own generator favours the first choice, which here is mostly an empty case.
    random = draw(st.randoms(use_true_random=True))
    setting = generate.setting(random)
    return generate.policy(random, setting), generate.rows(random, setting), random


def weights(policy):
    return "w" if policy.setting.weighted else None


def assert_agrees(policy, rows, check):
    data = agreement.Expected(rows)
    compiled = fairpolicy.parse(policy.text)
    agreement.assert_agrees(policy, data, lambda: agreement.answers_in(check(compiled)._outcome))


def verdict(policy, table, text=None, count=1, **settings):
    try:
        compiled = fairpolicy.parse(text or policy.text)
        return compiled.check(table, count=count, sample_weight=weights(policy), **settings).verdict
    except fairpolicy.DataError as error:
        assert " weights for " in error.message or not table.w.any()
        return "refused"


def test_many_policies_on_many_tables(monkeypatch):
    monkeypatch.setattr(agreement, "TABLES_A_BATCH", 6)
    monkeypatch.setattr(agreement, "POLICIES_A_BATCH", 60)
    verdicts = {verdict for seed in range(8) for verdict in agreement.run_batch(seed)}
    assert verdicts == {"pass", "fail", "inconclusive", "refused"}


@settings(max_examples=100)
@given(cases())
def test_a_table(case):
    policy, rows, _ = case
    table = generate.table(rows)
    assert_agrees(policy, rows, lambda p: p.check(table, count=1, sample_weight=weights(policy)))


@settings(max_examples=30)
@given(case=cases())
def test_a_file(tmp_path_factory, case):
    policy, rows, _ = case
    path = tmp_path_factory.mktemp("case") / "rows.csv"
    generate.table(rows).to_csv(path, index=False)
    assert_agrees(policy, rows, lambda p: p.check(path, count=1, sample_weight=weights(policy)))


@settings(max_examples=30)
@given(cases())
def test_a_frame_from_the_policy(case):
    policy, rows, _ = case
    table = generate.table(rows)
    inputs = {name: table[name] for name in ("y_true", "y_pred", "y_score")}
    inputs |= {"sample_weight": table.get(weights(policy)), "sensitive_features": table[[*"abc"]]}
    assert_agrees(policy, rows, lambda p: p.check(p.frame(**inputs)))


@settings(max_examples=25)
@given(cases())
def test_a_frame_from_the_metric_functions(case):
    policy, rows, _ = case
    # Such a frame has no rows, and its sums may not show these two obstacles.
    unseen = "one_decision", "decisions_are_outcomes"
    policy = replace(policy, allowed=tuple(sorted({*policy.allowed, *unseen})))
    rows = [row for row in rows if None not in row.attributes.values()]
    read = naive.reads(policy.score) | naive.reads(policy.rule)
    if not rows or read & {"auc", "scoring_rate", "brier", "mean_score", "calibration_error"}:
        return
    table = generate.table(rows)
    features = [*policy.setting.grouping, *["c"] * policy.setting.within]

    def check(compiled):
        metrics = compiled.metrics
        params = {name: {"sample_weight": table.w} for name in metrics}
        inputs = {"y_true": table.y_true, "y_pred": table.y_pred, "sample_params": params}
        return compiled.check(
            MetricFrame(metrics=metrics, sensitive_features=table[features], **inputs)
        )

    if not table.groupby(features).w.max().all():  # A function cannot measure such a group.
        with pytest.raises(fairpolicy.DataError, match="no complete rows"):
            check(fairpolicy.parse(policy.text))
        return
    assert_agrees(policy, rows, check)


@settings(max_examples=40)
@given(cases(), st.booleans())
def test_order_names_and_counting_never_change_a_verdict(case, confident):
    policy, rows, random = case
    table = generate.table(rows + random.choices(rows, k=len(rows)))
    text = policy.text + "\nconfidence 80%" * confident
    expected = verdict(policy, table, text)
    assert verdict(policy, table.sample(frac=1, random_state=0), text) == expected

    renamed = table.assign(a=table.a.map({"p": "z", "q": "y", "r": "x"}))
    retold = text.replace('"p"', '"z"').replace('"q"', '"y"').replace('"r"', '"x"')
    assert verdict(policy, renamed, retold) == expected

    counts = table.groupby(list(table), dropna=False).size().reset_index(name="n")
    assert verdict(policy, counts, text, count="n") == expected


@settings(max_examples=60)
@given(cases())
def test_blanking_an_attribute_never_passes_unless_the_policy_allows_it(case):
    policy, rows, random = case
    policy = replace(policy, unknown_share=0)
    table = generate.table(rows)
    column = random.choice([*policy.setting.grouping, *["c"] * policy.setting.within])
    table.loc[random.sample(range(len(rows)), random.randint(1, len(rows))), column] = np.nan
    assert verdict(policy, table) != "pass"


def test_standardized_and_controlled_comparisons():
    batches = (agreement_measures.run_batch(seed, tables=4, policies=25) for seed in range(8))
    verdicts = {verdict for batch in batches for verdict in batch}
    assert verdicts - {"refused"} == {"pass", "fail", "inconclusive"}
