"""Verdicts under `confidence`: against hand calculations, and a quick form of the simulation."""

import math
from itertools import permutations

import pandas as pd
import pytest
from scipy.stats import beta

import fairpolicy
from fairpolicy.inputs.tabulate import score_counts
from fairpolicy.measures import pairs
from tests.inference import cutoffs, simulation


def table(*groups, **columns):
    rows = [(f"g{at}", d, m) for at, (k, n) in enumerate(groups) for d, m in ((1, k), (0, n - k))]
    return pd.DataFrame(rows, columns=["g", "y_pred", "n"]).assign(**columns)


def rules(condition, data, more=""):
    policy = fairpolicy.parse(f"groups g confidence 95% {more} require {condition}")
    return policy.check(data, count="n").to_dict()["rules"]


def low(k, n, risk):
    return beta.ppf(risk, k, n - k + 1)


def high(k, n, risk):
    return beta.ppf(1 - risk, k + 1, n - k)


def gap_low(risk):
    return 0.3 - math.hypot(0.7 - low(70, 100, risk), high(40, 100, risk) - 0.4)


def gap_high(risk):
    return 0.3 + math.hypot(high(70, 100, risk) - 0.7, 0.4 - low(40, 100, risk))


THREE = table((70, 100), (40, 100), (55, 100))
TWO = table((70, 100), (40, 100))
RATE = "selection_rate"


@pytest.mark.parametrize(
    ("condition", "data", "interval"),
    [
        (f"overall({RATE}) <= 1", TWO, [low(110, 200, 0.05), high(110, 200, 0.05)]),
        (f"max({RATE}) <= 1", THREE, [low(70, 100, 0.05 / 3), high(70, 100, 0.05)]),
        (f"{RATE} <= 1", THREE, [low(70, 100, 0.05 / 3), high(70, 100, 0.05)]),
        (f"min({RATE}) >= 0", THREE, [low(40, 100, 0.05), high(40, 100, 0.05 / 3)]),
        (f"max(one_vs_all({RATE})) <= 1", THREE, [gap_low(0.05 / 6), gap_high(0.05)]),
        (f"max(one_vs_highest({RATE})) <= 1", THREE, [gap_low(0.05 / 6), gap_high(0.05)]),
        (f"max(one_vs_rest({RATE})) <= 1", TWO, [gap_low(0.05 / 4), gap_high(0.05)]),
        (f'one_vs_group({RATE}, "g1", signed) <= 1', TWO, [gap_low(0.05), gap_high(0.05)]),
        (
            f"mean({RATE}) <= 1",
            TWO,
            [(end(70, 100, 0.025) + end(40, 100, 0.025)) / 2 for end in (low, high)],
        ),
        (
            f"max({RATE}) - min({RATE}) <= 1",
            TWO,
            [
                low(70, 100, 0.0125) - high(40, 100, 0.0125),
                high(70, 100, 0.025) - low(40, 100, 0.025),
            ],
        ),
    ],
)
def test_limits_are_clopper_pearson_with_the_risk_shared_out(condition, data, interval):
    assert rules(condition, data)[0]["interval"] == pytest.approx(interval)


def test_a_ratio_limit_is_where_the_difference_would_be_zero():
    least, _ = rules(f"min(one_vs_all({RATE}, ratio)) >= 0", TWO)[0]["interval"]
    slack = math.hypot(0.4 - low(40, 100, 0.05), least * (high(70, 100, 0.05) - 0.7))
    assert 0.4 - least * 0.7 == pytest.approx(slack)


ONE = table((70, 100))


@pytest.mark.parametrize(
    ("condition", "verdict"),
    [
        (f"{RATE} <= {high(70, 100, 0.049)}", "pass"),
        (f"{RATE} <= {high(70, 100, 0.051)}", "inconclusive"),
        (f"{RATE} <= {low(70, 100, 0.051)}", "inconclusive"),
        (f"{RATE} <= {low(70, 100, 0.049)}", "fail"),
        (f"{RATE} <= {high(70, 100, 0.04)} and {RATE} >= 0", "pass"),
        (f"{RATE} <= {low(70, 100, 0.04)} and {RATE} >= 0", "inconclusive"),
        (f"{RATE} <= {high(70, 100, 0.04)} or {RATE} >= 1", "inconclusive"),
        (f"{RATE} <= {high(70, 100, 0.04)} or size < 1", "pass"),
        (f"{RATE} <= {low(70, 100, 0.04)} or {RATE} >= 1", "fail"),
        ("size >= 100", "pass"),
    ],
)
def test_a_verdict_needs_evidence(condition, verdict):
    assert rules(condition, ONE)[0]["verdict"] == verdict


def test_strata_share_the_risk_of_a_wrong_fail():
    data = pd.concat([ONE.assign(s="x"), ONE.assign(s="y")])
    for risk, verdict in ((0.04, "inconclusive"), (0.02, "fail")):
        assert rules(f"{RATE} <= {low(70, 100, risk)}", data, "within s")[0]["verdict"] == verdict


def test_the_parts_of_an_or_and_the_sides_of_a_limit_share_the_risk_of_a_wrong_pass():
    rate, limit = f"overall({RATE})", high(110, 200, 0.04)
    lead = high(70, 100, 0.04) - low(110, 200, 0.04)
    conditions = {
        f"{rate} <= {limit}": "pass",
        f"{rate} <= {limit} or {rate} <= 0": "inconclusive",
        f"max({RATE}) <= {rate} + {lead}": "inconclusive",
    }
    assert {
        condition: rules(condition, TWO)[0]["verdict"] for condition in conditions
    } == conditions


def test_of_many_groups_the_pair_with_the_widest_limit_is_found():
    """The small groups have middling rates, and the widest limits."""
    groups = [(400 + at, 1000) for at in range(118)] + [(4, 10), (6, 12)]
    ends = [(k / n, k / n - low(k, n, 0.05), high(k, n, 0.05) - k / n) for k, n in groups]
    widest = max(a - b + math.hypot(up, down) for (a, _, up), (b, down, _) in permutations(ends, 2))
    (rule,) = rules(f"max(one_vs_all({RATE})) <= 1", table(*groups))
    assert rule["interval"][1] == pytest.approx(widest)


def test_of_many_groups_each_pair_counts_under_weights(monkeypatch):
    """The heavy pair has neither the outermost rates nor the widest limits."""
    data = table(*[(1, 10), (9, 10), (0, 8), (8, 8)] * 3, (4000, 10_000), (6000, 10_000))
    condition = f"max(one_vs_all({RATE})) weighted by size <= 1"
    of_all_pairs = rules(condition, data)[0]["interval"]
    monkeypatch.setattr(pairs, "FEW_GROUPS", 1)
    assert rules(condition, data)[0]["interval"] == pytest.approx(of_all_pairs)


def test_of_many_groups_one_whose_mean_could_be_below_zero_keeps_a_ratio_open():
    means = pd.DataFrame({"g": [f"g{at}" for at in range(120)], "n": 5000}).merge(
        pd.DataFrame({"price": [9.0, 11.0]}), how="cross"
    )
    condition = "min(one_vs_all(price, ratio)) >= -100"
    assert rules(condition, means, "metric price")[0]["verdict"] == "pass"
    wide = pd.DataFrame({"g": "wide", "n": 20, "price": [-90.0, 110.0]})
    assert rules(condition, pd.concat([means, wide]), "metric price")[0]["verdict"] != "pass"


def test_an_undefined_stratum_leaves_another_its_limits_of_dependence():
    small = table((2, 4), (2, 4), s="small", y_true=1)
    data = pd.concat([small, small.assign(s="undefined", y_true=0)])
    found = rules("all_in_one(tpr) <= 0.001", data, "within s")
    assert [rule["verdict"] for rule in found] == ["inconclusive"] * 2


def test_groups_share_the_risk_of_a_wrong_fail():
    for risk, verdict in ((0.04, "inconclusive"), (0.02, "fail")):
        assert rules(f"{RATE} <= {low(70, 100, risk)}", TWO)[0]["verdict"] == verdict


def test_p_values_are_judged_as_they_stand():
    assert (
        rules(f"one_vs_all({RATE}, p_value) >= 0.05", table((2, 4), (3, 4)))[0]["verdict"] == "pass"
    )


@pytest.mark.parametrize(
    "condition", ["max(tpr) <= 2", "mean(tpr) <= 2", "share_above(tpr, 2) <= 1", "min(tpr) <= 2"]
)
def test_an_undefined_value_never_passes_on_its_limits(condition):
    assert rules(condition, TWO.assign(y_true=[1, 1, 0, 0]))[0]["verdict"] == "inconclusive"


@pytest.mark.parametrize("condition", ["max(tpr) >= 2", "min(tpr) <= -1", "tpr + 0 <= 0.9"])
def test_an_undefined_value_never_fails_on_its_limits(condition):
    assert rules(condition, TWO.assign(y_true=[1, 1, 0, 0]))[0]["verdict"] == "inconclusive"


def test_an_unsettled_rule_names_the_small_group_and_the_rows_that_would_settle_it():
    condition = f"max(one_vs_all({RATE})) <= 0.1"
    (rule,) = rules(condition, table((2500, 5000), (10, 20)))
    assert "Too small to tell: g1." in rule["reason"]
    for size, verdict in (
        (rule["more_rows"] + 20, "pass"),
        (rule["more_rows"] // 2, "inconclusive"),
    ):
        assert (
            rules(condition, table((2500, 5000), (size // 2, size // 2 * 2)))[0]["verdict"]
            == verdict
        )


@pytest.mark.parametrize(("people", "verdict"), [(29, "inconclusive"), (30, "pass")])
def test_a_mean_with_no_known_range_needs_30_rows(people, verdict):
    assert rules("mae <= 99", table((9, people), y_true=0.0))[0]["verdict"] == verdict


def test_a_binned_auc_never_passes_within_its_error(monkeypatch):
    polars = pytest.importorskip("polars")
    monkeypatch.setattr(score_counts, "MAX_EXACT_ROWS", 1)
    # The true AUC is 2 / 6, but the two lowest scores share a bin, which makes it 2.5 / 6.
    scores = {"y_true": [0, 1, 0, 1, 1], "y_score": [1e-6, 0.0, 1.0, 0.9, 0.5], "g": "a"}
    policy = fairpolicy.parse("groups g require auc >= 0.4")
    assert policy.check(polars.DataFrame(scores)).verdict == "fail"
    result = policy.check(polars.DataFrame(scores).lazy())
    assert result.verdict == "inconclusive"
    assert any("may be off by up to 0.083" in note for note in result.notes)
    verdicts = {"auc >= 0.4 and size > 0": "inconclusive", "auc <= 0.45": "inconclusive"}
    for condition, verdict in (verdicts | {"auc >= 0.2": "pass"}).items():
        policy = fairpolicy.parse(f"groups g require {condition}")
        assert policy.check(polars.DataFrame(scores).lazy()).verdict == verdict


@pytest.mark.parametrize("expression", simulation.FAMILIES)
def test_wrong_verdicts_at_the_limit_are_rare(expression):
    case = simulation.Case(expression, simulation.FAMILIES[expression], (400, 400), (0.6, 0.4))
    tally = case.tally(60)
    assert max(tally["pass"], tally["fail"]) / 60 <= simulation.allowance(60)


@pytest.mark.parametrize("when", cutoffs.WHENS)
def test_wrong_verdicts_under_a_rank_or_several_cut_offs_are_rare(when):
    wrong = cutoffs.wrong_verdicts(when, cutoffs.POPULATIONS[1], 60)
    assert max(map(max, wrong.values())) <= simulation.allowance(60)


@pytest.mark.parametrize(("case", "verdict", "target"), simulation.POWER)
def test_power(case, verdict, target):
    assert case.tally(100)[verdict] / 100 >= target


@pytest.mark.parametrize("rates", [(0.6, 0.5), (0.12, 0.02), (0.98, 0.88)])
def test_the_exact_risk_for_two_large_groups_is_within_the_promise(rates):
    for risks in simulation.exact_risks(rates=rates).values():
        assert max(risks) <= 0.05
