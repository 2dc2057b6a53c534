"""Formulas, classes, lists and matched sets give the same figures on every engine."""

import numpy as np
import pandas as pd
import pytest

import fairpolicy

R = np.random.default_rng(0)
COLUMNS = {
    "case": np.repeat([f"c{number}" for number in range(40)], 6).tolist(),
    "g": ["a", "b", "c"] * 80,
    "points": R.integers(1, 9, 240).tolist(),
    "y_true": R.choice(["x", "y", "z"], 240).tolist(),
    "y_pred": R.choice(["x", "y", "z"], 240).tolist(),
}
EACH = 'in each of "x", "y", "z"'
POLICIES = {
    "formulas": """metric m = mean(log(2) / log(1 + points)) where points < 8
        metric r = sum(sqrt(points)) / sum(points) require max(one_vs_all(m)) <= r""",
    "classes": f"""positive outcome when y_true {EACH} positive decision when y_pred {EACH}
        require max(one_vs_all(macro(f1))) <= 0.1""",
    "lists": """positive decision when points in top 30% per case cluster by case
        require max(one_vs_all(selection_rate)) <= 0.1""",
    "sets": """pair by case positive decision when points >= 5 metric points
        require max(one_vs_all(selection_rate, flips)) <= 0.1
        require min(one_vs_all(points, ratio)) >= 0.9""",
}


@pytest.mark.parametrize("name", POLICIES)
def test_each_engine_agrees_with_pandas(frame, name):
    policy = fairpolicy.parse(f"groups g confidence 90% {POLICIES[name]}")
    found, expected = (
        [
            figure
            for rule in policy.check(table).to_dict()["rules"]
            for figure in (rule["value"], *rule["interval"])
        ]
        for table in (frame(COLUMNS), pd.DataFrame(COLUMNS))
    )
    assert found == pytest.approx(expected)


def test_each_engine_sees_places_and_lists_of_one_group(frame):
    columns = {
        "case": [f"\u00a0{g}{number} " for number in range(10) for g in "aaabbb"],
        "g": list("aaabbb") * 10,
        "points": [1, 2, 3] * 20,
    }
    text = "groups g positive decision when points in top 1 per case require selection_rate > 0"
    cautions = fairpolicy.parse(text).check(frame(columns)).cautions
    assert [each["kind"] for each in cautions] == ["scores_are_places", "groups_never_compete"]
