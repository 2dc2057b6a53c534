"""On ragged tables, the first period has one window, so it passes just when a check of it does."""

import json

import numpy as np
import pandas as pd
import pytest

import fairpolicy
from tests.tools.monitor.feeds import HEAD, monday

RULES = [
    "max(one_vs_all(selection_rate)) <= 0.5",
    "one_vs_all(tpr, ratio) >= 0.3",
    'one_vs_group(fpr, "a", signed) <= 0.5 across sex',
    "mean(one_vs_mean(accuracy)) weighted by size <= 0.3 and overall(auc) >= 0.3",
    "one_vs_highest(1 - precision) <= 0.6 or f1 >= 0.2",
    "0.7 >= sqrt(brier)",
    "one_vs_rest(mean_score) <= 0.3 across sex * age, age",
    "max(wait) - min(wait) <= 2",
    "calibration_error <= 0.5",
]
STATEMENTS = [
    "within region",
    'ignore groups where size < 20 because "x"',
    'ignore groups where positives < 5 because "x"',
    'ignore unknown up to 20% because "x"',
    'exclude rows where wait > 0.9 up to 30% because "x"',
    'expect sex in "a", "b", "c"',
    "positive decision when y_score >= 0.4, 0.6",
    "weigh rows by w",
]


def ragged(rng):
    rows = int(rng.choice([12, 900, 2500]))
    rare = [0, 0.005, 0.05][rng.integers(3)]
    data = pd.DataFrame({"day": map(monday, rng.choice([0, 0, 1, 3, 4], rows).tolist())})
    data["sex"] = rng.choice(["a", "b", "c", None], rows, p=[0.5, 0.5 - 2 * rare, rare, rare])
    for name in ("age", "region", "y_true", "y_pred"):
        data[name] = rng.integers(2, size=rows)
    data["y_true"] = data.y_true.where((data.day < monday(3)) | (rng.random(rows) < 0.9))
    return data.assign(y_score=rng.random(rows), wait=rng.random(rows), w=1 + rng.random(rows))


@pytest.mark.parametrize("seed", range(18))
def test_the_first_period_agrees_with_a_check(seed):
    rng = np.random.default_rng(seed)
    stated = " ".join(own for own in STATEMENTS if rng.random() < 0.4)
    policy = fairpolicy.parse(f"{HEAD} metric wait {stated} require {RULES[seed % len(RULES)]}")
    data = ragged(rng)
    result = policy.monitor(data, as_of=monday(6), count=1)
    first = json.loads(result._render("json"))["periods"][0]
    check = policy.check(data[data.day == monday(0)], count=1)
    assert (first["verdict"] == "pass") == check.passed
    if check.passed:
        assert (
            policy.monitor(data, as_of=monday(1), count=1).to_dict()["cautions"] == check.cautions
        )
    assert "the feed has stopped" in str(result)
    assert "the feed has stopped" in result.to_html()
