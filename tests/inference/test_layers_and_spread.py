"""A quick form of `layers_and_spread.py`, and limits that have a known value."""

import numpy as np
import pandas as pd
import pytest

import fairpolicy
from tests.inference import layers_and_spread as designs
from tests.inference.simulation import allowance

TRIALS = 150


@pytest.mark.parametrize("case", list(designs.promised())[::17], ids=lambda case: case[1].name)
def test_a_limit_on_the_true_value_is_seldom_shown_to_hold_or_to_fail(case):
    assert max(designs.rates(*case[1:], TRIALS)) <= allowance(TRIALS)


@pytest.mark.parametrize("case", designs.POWER, ids=lambda case: case[0].name)
def test_power(case):
    design, expression, limit, is_above = case
    assert designs.rates(design, expression, TRIALS, limit)[is_above] >= 0.9


def interval(rule, table, more="", **settings):
    policy = fairpolicy.parse(f"groups g confidence 95% {more} require {rule}")
    return np.array(policy.check(table, **settings).to_dict()["rules"][0]["interval"])


COUNTS = pd.DataFrame({"g": [*"aabb"], "y_pred": [1, 0] * 2, "n": [30, 70, 60, 60], "job": "x"})


@pytest.mark.parametrize("mode", ["ratio", "signed"])
def test_one_layer_has_the_limits_of_no_control(mode):
    plain = f'one_vs_group(selection_rate, "b", {mode})'
    ends = (interval(f"{plain} {c} >= 0", COUNTS, count="n") for c in ("", "controlling for job"))
    np.testing.assert_allclose(*ends)


@pytest.mark.parametrize(
    "call", ['one_vs_group(selection_rate, "b", {})', "one_vs_highest(selection_rate, {})"]
)
def test_a_shortfall_has_the_limits_of_the_difference_in_people(call):
    signed = interval('one_vs_group(selection_rate, "b", signed) >= 0', COUNTS, count="n")
    low, high = interval(f"max({call.format('shortfall')}) <= 0", COUNTS, count="n")
    assert high == pytest.approx(-100 * signed[0])
    assert 0 < low <= -100 * signed[1] + 1e-9


def test_the_limits_of_a_small_smd_are_near_the_textbooks():
    # For normal values, d has the variance 2/n + d²/(4n), and each one-sided limit is 1.645 away.
    random, n = np.random.default_rng(0), 20_000
    a, b = random.normal(0.2, 1, n), random.normal(0, 1, n)
    d = (a.mean() - b.mean()) / np.sqrt((a.var(ddof=1) + b.var(ddof=1)) / 2)
    table = pd.DataFrame({"g": np.repeat(["a", "b"], n), "y_score": np.append(a, b)})
    high = interval("one_vs_all(mean_score, smd) <= 1", table)[1]
    assert 1 <= (high - d) / (1.645 * np.sqrt(2 / n + d**2 / (4 * n))) <= 1.2


@pytest.mark.parametrize("seed", range(3))
def test_one_layer_is_widened_at_both_ends_of_an_estimated_edge_as_no_control_is(seed):
    random = np.random.default_rng(seed)
    table = pd.DataFrame({"g": random.choice([*"ab"], 600), "s": random.permutation(600), "job": 1})
    rule, when = 'one_vs_group(selection_rate, "b", signed)', "positive decision when s in top 50%"
    ends = (interval(f"{rule} {c} >= 0", table, when) for c in ("", "controlling for job"))
    np.testing.assert_allclose(*ends)


def test_an_estimated_edge_widens_controlled_limits():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"g": random.choice([*"ab"], 600), "job": random.choice([*"xyz"], 600)})
    table["s"] = random.permutation(600)
    rule = 'one_vs_group(selection_rate, "b", signed) controlling for job >= 0'
    ranked, fixed = (
        interval(rule, table, f"positive decision when s {how}") for how in ("in top 50%", ">= 300")
    )
    assert ranked[0] < fixed[0] and ranked[1] > fixed[1]


@pytest.mark.parametrize("metric", ["selection_rate", "1 - tpr", "accuracy"])
@pytest.mark.parametrize(
    "call", ['one_vs_group({}, "b", ratio)', "one_vs_all({})", "one_vs_rest({}, signed)"]
)
def test_one_layer_is_paired_with_the_baseline_as_no_control_is(call, metric):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.integers(2, size=(900, 2)), columns=["y_true", "y_baseline"])
    table = table.assign(
        g=random.choice([*"abc"], 900),
        job="x",
        y_pred=table.y_baseline ^ (random.random(900) < 0.05),
    )
    values = (f"max({call.format(metric)} {control})" for control in ("", "controlling for job"))
    np.testing.assert_allclose(
        *(interval(f"{x} - baseline({x}) <= 0", table) for x in values), rtol=1e-4
    )
