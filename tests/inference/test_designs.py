"""A quick form of `designs`."""

import pytest

from tests.inference import designs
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
