"""A quick form of `designs`."""

import numpy as np
import pytest

from tests.inference import any_model, designs
from tests.inference.simulation import allowance

TRIALS = 200


@pytest.mark.parametrize(
    "design",
    [
        designs.against_baseline(1000, [0.5, 0.4], [0.5, 0.37], 0.05),
        designs.in_clusters(5, "log-normal", (0.5, 0.4)),
        designs.in_clusters(100, "1 + Poisson(4)", (0.5, 0.4), spans=-1),
        designs.estimated(5000, designs.SHARP, (0.45, 0.6)),
        designs.estimated(5000, designs.SHARP, (0.6, 0.6), by_place=0.16),
    ],
    ids=["baseline", "few clusters", "spanning clusters", "by group", "by place"],
)
def test_wrong_verdicts_are_rare(design):
    assert max(map(max, designs.wrong_verdicts(design, TRIALS).values())) <= allowance(TRIALS)


def test_power():
    assert [name for name, _, is_met in designs.power(TRIALS) if not is_met] == []


def test_paired_limits_keep_their_risk_where_few_sets_disagree():
    model = any_model.MODELS["rare losses"]
    truths = any_model.truths_of_sets(model, groups=2, rows=1)
    found = any_model.of_sets(np.random.default_rng(0), model, 300, 2, 1, truths, trials=400)
    assert max(max(any_model.wrong(found[text], truths[text])) for text in truths) < 0.075


def test_matched_sets_have_power():
    shares = [share for _, share in any_model.power(np.random.default_rng(0), trials=150)]
    assert shares[0] == 1 and min(shares) > 0.8


def test_a_ratio_of_sums_keeps_its_risk():
    cases = any_model.ratios(np.random.default_rng(0), trials=200)
    assert max(max(rates) for _, *rates in cases) < 0.1
