import datetime
import itertools
import json

import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics

import fairpolicy
from fairpolicy._resources import resource_folder
from fairpolicy.language.catalog import built_ins, load_typed
from fairpolicy.language.lint import advise
from fairpolicy.tools.explain.preface import preface

NAMES = """clinical-risk consumer-credit demographic-parity equal-opportunity equalized-odds
    fair-lending fair-pricing four-fifths intersectional-score matched-pairs no-worse-than-baseline
    nyc-ll144 nyc-ll144-scoring ranking-exposure speech-recognition worst-group-error""".split()
GERMAN = resource_folder("docs") / "examples" / "german_credit.csv"


def verdicts(result):
    return {rule["name"]: rule["verdict"] for rule in result.to_dict()["rules"]}


def counts(**groups):
    """Each group as (selected, applicants)."""
    rows = [(g, d, n) for g, (k, of) in groups.items() for d, n in ((1, k), (0, of - k))]
    return pd.DataFrame(rows, columns=["group", "y_pred", "people"])


def test_list_names_each_with_a_summary(cli):
    lines = cli("list").out.splitlines()
    assert [line.split()[0] for line in lines] == NAMES
    assert all(line.endswith(".") for line in lines)


@pytest.mark.parametrize("name", ["four-fifths", "nyc-ll144", "nyc-ll144-scoring"])
def test_a_suffix_asks_for_that_major_version(name, cli):
    assert fairpolicy.load(f"{name}@2") == fairpolicy.load(name)
    assert cli("list", f"{name}@2").out == cli("list", name).out
    for other in (1, 3):
        ran = cli("explain", f"{name}@{other}")
        assert ran.code == 2 and f"name {name}@2" in ran.err


def test_list_prints_one_to_adapt(cli):
    assert cli("list", "four-fifths").out == built_ins()["four-fifths"].read_text("utf-8")
    assert cli("list", "five-sixths").code == 2


@pytest.mark.parametrize("name", NAMES)
def test_each_states_its_source_limits_and_reasons(name):
    policy = load_typed(name)
    _, source, limits = preface(policy.document.source.text)
    assert source.startswith("Source: ")
    assert limits.startswith("Limits: ")
    assert "compliant" not in policy.document.source.text.lower()
    assert policy.name
    assert policy.version
    assert all(rule.because and rule.is_named for rule in policy.rules)


@pytest.mark.parametrize("name", NAMES)
def test_each_is_formatted_and_its_examples_hold(name, cli):
    assert cli("fmt", "--check", built_ins()[name]).code == 0
    assert cli("test", name).code == 0
    policy = load_typed(name)
    shown = {(rule.name, ok) for example in policy.examples for rule, ok in example.expected}
    wanted = {(rule.name, ok) for rule in policy.rules for ok in ("pass", "fail")}
    inconclusive_at_worst = {("ratios_can_be_computed", "fail"), ("several_groups", "fail")}
    needs_a_table = {("same_answers", "pass"), ("same_answers", "fail")}
    assert wanted - shown <= inconclusive_at_worst | needs_a_table


@pytest.mark.parametrize("name", NAMES)
def test_lint_has_no_advice_beyond_what_the_new_york_rules_allow(name):
    advice = [remark.message for remark in advise(load_typed(name), datetime.date(2100, 1, 1))]
    assert advice == ["any number of people may go unmeasured"] * name.startswith("nyc")


@pytest.mark.parametrize(
    ("name", "peer"),
    [
        ("demographic-parity", metrics.demographic_parity_difference),
        ("equal-opportunity", metrics.equal_opportunity_difference),
        ("equalized-odds", metrics.equalized_odds_difference),
        ("worst-group-error", metrics.zero_one_loss_group_max),
    ],
)
def test_scores_match_fairlearn_on_any_attributes(name, peer):
    data = pd.read_csv(GERMAN).assign(y_pred=lambda rows: (rows.duration <= 24).astype(int))
    features = ["sex", "housing"]
    result = fairpolicy.load(name).check(data, y_true="risk", sensitive_features=features)
    (score,) = result.to_dict()["scores"]
    expected = peer(data.risk, data.y_pred, sensitive_features=data[features])
    assert score["value"] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("groups", "verdict"),
    [
        ({"a": (600, 1000), "b": (450, 1000)}, "fail"),
        ({"a": (600, 1000), "b": (480, 1000), "c": (510, 1000)}, "pass"),
        ({"a": (3, 5), "b": (500, 1000), "c": (250, 1000)}, "fail"),
        ({"a": (12, 20), "b": (9, 20)}, "inconclusive"),
        ({"a": (0, 100), "b": (0, 100)}, "inconclusive"),
        ({"a": (50, 100)}, "inconclusive"),
    ],
)
@pytest.mark.parametrize("name", ["four-fifths", "four-fifths@2"])
def test_four_fifths(name, groups, verdict):
    policy = fairpolicy.load(name)
    result = policy.check(counts(**groups), count="people", sensitive_features=["group"])
    assert result.verdict == verdict


def test_a_smaller_gap_that_is_significant_warns():
    data = counts(a=(5000, 10_000), b=(4100, 10_000))
    result = fairpolicy.load("four-fifths@2").check(
        data, count="people", sensitive_features="group"
    )
    assert (result.verdict, verdicts(result)["smaller_gap"]) == ("pass", "fail")


def test_fair_lending_gives_the_ratio_the_test_and_the_shortfall():
    data = counts(Black=(30, 100), White=(60, 120)).rename(columns={"group": "race"})
    data = pd.concat([data.assign(sex="Female"), data.assign(sex="Male")])
    result = fairpolicy.load("fair-lending").check(data, count="people")
    assert [verdicts(result)[f"approval_by_{by}"] for by in ("race", "sex")] == ["fail", "pass"]
    black = result.to_dict()["groups"][0]["metrics"]
    figures = [black[f"race_{name}"] for name in ("ratio", "z", "shortfall")]
    assert figures == pytest.approx([0.6, 3.00427 * 2**0.5, 40], abs=1e-4)


@pytest.mark.parametrize(("markup", "verdict"), [(0.0, "pass"), (0.25, "fail"), (-0.25, "fail")])
def test_fair_pricing_holds_in_both_directions(markup, verdict):
    rows = itertools.product(["Black", "White"], ["female", "male"], np.linspace(6, 7, 50))
    data = pd.DataFrame(rows, columns=["race", "sex", "price"])
    data["price"] += markup * (data.race == "Black")
    assert fairpolicy.load("fair-pricing").check(data).verdict == verdict


def test_consumer_credit_gives_irfans_disparate_impact_by_sex(cli):
    flags = ["--y-true", "risk", "--y-pred", "risk", "--format", "json"]
    rules = json.loads(cli("check", "consumer-credit", GERMAN, *flags).out)["rules"]
    (by_sex,) = (rule for rule in rules if rule["name"] == "approval_by_sex")
    assert by_sex["value"] == pytest.approx(0.8966, abs=5e-5)


@pytest.mark.parametrize(
    ("rows", "distortion", "verdict"),
    [(20_000, 1, "pass"), (20_000, 0.5, "fail"), (40, 1, "inconclusive")],
)
def test_clinical_risk_needs_evidence(rows, distortion, verdict):
    # Uniform risks that are true give an AUC of 5/6; halving them misstates risk by 0.25.
    rng = np.random.default_rng(0)
    risk, group = rng.random(rows), rng.integers(2, size=rows)
    data = pd.DataFrame({"group": group, "y_true": rng.random(rows) < risk})
    data["y_score"] = np.where(group, risk * distortion, risk)
    result = fairpolicy.load("clinical-risk").check(data, sensitive_features=["group"])
    assert result.verdict == verdict


def test_the_intersectional_score_keeps_the_unweighted_gap_in_view():
    # The tiny group sits midway, so its two pairs share the weight of all three, at half the gap.
    rates = {"a": (81_000, 100_000), "b": (69_000, 100_000), "c": (15, 20)}
    data = counts(**rates).assign(y_true=1)
    result = fairpolicy.load("intersectional-score").check(
        data, count="people", sensitive_features=["group"]
    )
    scores = {score["name"]: score["value"] for score in result.to_dict()["scores"]}
    assert scores == pytest.approx({"score": 0.06 * 1.5, "widest_gap": 0.12}, abs=1e-4)
    assert verdicts(result)["any_groups"] == "fail"


@pytest.mark.parametrize(("flipped", "verdict"), [(0, "pass"), (100, "fail")])
def test_matched_pairs_sees_answers_that_flip_in_both_directions(flipped, verdict):
    answers = [1, 0, 0, 1] * flipped + [1, 1, 0, 0] * 500
    cases = np.arange(len(answers)) // 2
    table = pd.DataFrame({"case": cases, "name": ["a", "b"] * (len(cases) // 2), "y_pred": answers})
    result = fairpolicy.load("matched-pairs").check(table, sensitive_features="name")
    assert verdicts(result) == {"equal_rates": "pass", "same_answers": verdict}
