"""Bonferroni's shares, and the limits of matched pairs, by hand."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta

import fairpolicy
from fairpolicy.judge.risk import Risk
from fairpolicy.language.compiler import compile_policy


def test_places_share_only_the_risk_of_a_wrong_fail():
    assert Risk.at(0.9) == pytest.approx((0.1, 0.1))
    assert Risk.at(0.9).per_place(4) == pytest.approx((0.1, 0.025))


@pytest.mark.parametrize(("joiner", "shares"), [("and", (0.1, 0.05)), ("or", (0.05, 0.1))])
def test_parts_share_the_risk_of_the_verdict_that_either_can_give(joiner, shares):
    (rule,) = compile_policy(f"require tpr > 0.5 {joiner} fpr < 0.5").rules
    assert Risk.at(0.9).per_part(rule.condition) == pytest.approx(shares)


def test_strata_share_the_risk_of_a_wrong_fail():
    """20 of 100 is below 28.5% at a risk of 5%, and not at 2.5%."""
    assert beta.ppf(0.95, 21, 80) < 0.285 < beta.ppf(0.975, 21, 80)
    table = pd.DataFrame({"s": ["x", "y"], "g": "a", "n": 100, "k": [20, 50]})
    policy = fairpolicy.parse("groups g within s confidence 95% require selection_rate >= 28.5%")
    verdicts = [policy.check(table[:rows], count="n", selected="k").verdict for rows in (1, 2)]
    assert verdicts == ["fail", "inconclusive"]


def test_the_limits_of_matched_pairs():
    """Of 200 pairs, 30 favour a and 12 favour b."""
    pairs = [(1, 0)] * 30 + [(0, 1)] * 12 + [(1, 1)] * 80 + [(0, 0)] * 78
    table = pd.DataFrame(
        {"id": np.repeat(range(200), 2), "g": ["a", "b"] * 200, "y_pred": np.ravel(pairs)}
    )
    text = (
        'groups g pair by id confidence 95% require one_vs_group(selection_rate, "b", signed) < 1'
    )
    (rule,) = fairpolicy.parse(text).check(table).to_dict()["rules"]

    def distances(k):
        return k / 200 - beta.ppf(0.05, k, 201 - k), beta.ppf(0.95, k + 1, 200 - k) - k / 200

    tie = np.sqrt(30 * 12 / (170 * 188))
    s, t = np.array(distances(30)), np.array(distances(12))[::-1]
    below, above = np.sqrt(s**2 + t**2 + 2 * tie * s * t)
    assert rule["interval"] == pytest.approx([0.09 - below, 0.09 + above])
