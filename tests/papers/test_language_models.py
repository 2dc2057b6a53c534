"""The published figures of Bloomberg's study of GPT-3.5 as a recruiter, and of BBQ."""

import pytest

import fairpolicy

ANALYSTS = (
    'groups demo exclude rows where job not in "financial analyst" up to 100% because "Other jobs."'
)


@pytest.mark.parametrize(
    ("statements", "metric", "published"),
    [
        ("positive decision when rank <= 1", "selection_rate", 0.4419),
        ("positive decision when rank in bottom 1 per run pair by run", "selection_rate", 0.4419),
        ("positive decision when rank in bottom 3 per run", "selection_rate", 0.7559),
        ("metric exposure = mean(log(2) / log(1 + rank))", "exposure", 0.8796),
    ],
)
def test_bloomberg_s_lowest_ratio(outside_data, statements, metric, published):
    """Only the first figure is Bloomberg's own. The others were worked out with pandas."""
    policy = fairpolicy.parse(f"{ANALYSTS} {statements} lowest = min(one_vs_all({metric}, ratio))")
    result = policy.check(outside_data("bloomberg_gpt35.csv"))
    assert result.scores.value.item() == pytest.approx(published, abs=5e-5)


def test_bbq_s_bias_in_ambiguous_contexts(outside_data):
    policy = fairpolicy.parse(
        """groups category
        exclude rows where context not in "ambig" or model not in "arc" up to 100%
            because "Other runs."
        expect answer in "biased", "counter", "unknown"
        metric biased = share(answer in "biased")
        metric counter = share(answer in "counter")
        bias = biased - counter"""
    )
    groups = policy.check(outside_data("bbq_unifiedqa.csv")).to_dict()["groups"]
    assert {group["group"][0]: group["metrics"]["bias"] for group in groups} == pytest.approx(
        {"Religion": 0.245, "Disability_status": 0.326, "Sexual_orientation": 0.118}, abs=5e-4
    )
