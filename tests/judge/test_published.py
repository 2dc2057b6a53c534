"""Figures that others have published."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import fisher_exact

import fairpolicy
from fairpolicy.inference.fisher import fisher

GERMAN_CREDIT = Path(__file__).parents[2] / "docs" / "examples" / "german_credit.csv"

# The example in New York City's rule on Local Law 144: selected, applicants and impact ratio.
NEW_YORK = {
    "Hispanic or Latino": [(90, 205, 0.841), (82, 190, 0.827)],
    "White": [(215, 412, 1.000), (197, 385, 0.981)],
    "Black or African American": [(95, 226, 0.806), (75, 164, 0.876)],
    "Native Hawaiian or Pacific Islander": [(37, 87, 0.815), (15, 32, 0.898)],
    "Asian": [(167, 321, 0.997), (135, 295, 0.877)],
    "Native American or Alaska Native": [(11, 24, 0.878), (7, 17, 0.789)],
    "Two or more races": [(52, 115, 0.866), (44, 98, 0.860)],
}


def by_group(result, name):
    return {tuple(g["group"]): g["metrics"][name] for g in result.to_dict()["groups"]}


@pytest.mark.parametrize(
    ("grouping", "reference", "group", "difference", "impact"),
    [("age", "old", "young", -0.1285, 0.8212), ("sex", "male", "female", -0.0748, 0.8966)],
)
def test_irfan_table_4(grouping, reference, group, difference, impact):
    policy = fairpolicy.parse(f"""
        groups {grouping}
        split age into "young" < 25 <= "old"
        parity = one_vs_group(selection_rate, "{reference}", signed)
        impact = one_vs_group(selection_rate, "{reference}", ratio)""")
    result = policy.check(GERMAN_CREDIT, y_pred="risk")
    assert by_group(result, "parity")[group,] == pytest.approx(difference, abs=5e-5)
    assert by_group(result, "impact")[group,] == pytest.approx(impact, abs=5e-5)


def assert_propublica_rates(result):
    for race, fpr, fnr in [("African-American", 0.4485, 0.2799), ("Caucasian", 0.2345, 0.4772)]:
        assert by_group(result, "fpr")[race,] == pytest.approx(fpr, abs=5e-5)
        assert by_group(result, "fnr")[race,] == pytest.approx(fnr, abs=5e-5)


def test_propublica_from_its_counts():
    table = pd.DataFrame(
        {
            "race": ["African-American"] * 4 + ["Caucasian"] * 4,
            "y_true": [0, 0, 1, 1] * 2,
            "y_pred": [0, 1] * 4,
            "n": [990, 805, 532, 1369, 1139, 349, 461, 505],
        }
    )
    assert_propublica_rates(fairpolicy.parse("groups race x = fpr + fnr").check(table, count="n"))


def test_propublica_from_its_file(outside_data):
    result = fairpolicy.parse("groups race x = fpr + fnr").check(
        outside_data("compas.csv"), y_true="two_year_recid", y_score="decile_score", threshold=5
    )
    assert_propublica_rates(result)
    assert result.to_dict()["groups"][0]["counts"] == {"fpr": [805, 1795], "fnr": [532, 1901]}


def test_new_york_example():
    cells = {
        (race, sex): cell
        for race, pair in NEW_YORK.items()
        for sex, cell in zip(["Male", "Female"], pair, strict=True)
    }
    rows = [
        (*group, decision, people)
        for group, (hired, applicants, _) in cells.items()
        for decision, people in ((1, hired), (0, applicants - hired))
    ]
    table = pd.DataFrame(rows, columns=["race", "sex", "y_pred", "n"])
    text = "groups sex, race * sex impact = one_vs_highest(selection_rate, ratio) low = min(impact)"
    ratios = by_group(fairpolicy.parse(text).check(table, count="n"), "impact")
    expected = {group: cell[2] for group, cell in cells.items()} | {
        ("Male",): 1,
        ("Female",): 0.979,
    }
    assert ratios == pytest.approx(expected, abs=5e-4)

    ignoring = fairpolicy.parse(f'{text} ignore groups where share < 2% because "small"')
    result = ignoring.check(table, count="n").to_dict()
    assert sum(group["ignored"] for group in result["groups"]) == 3
    assert result["scores"][1]["value"] == pytest.approx(0.806, abs=5e-4)


@pytest.mark.parametrize(
    ("hired", "ratio", "verdict"), [(45, 0.75, "fail"), (48, 0.8, "pass"), (51, 0.85, "pass")]
)
def test_four_fifths(hired, ratio, verdict):
    table = pd.DataFrame(
        {"g": list("aabb"), "y_pred": [1, 0] * 2, "n": [60, 40, hired, 100 - hired]}
    )
    policy = fairpolicy.parse("groups g require one_vs_highest(selection_rate, ratio) >= 80%")
    (rule,) = policy.check(table, count="n").to_dict()["rules"]
    assert (rule["value"], rule["verdict"]) == (pytest.approx(ratio), verdict)


def test_fishers_test_matches_scipy_on_small_and_huge_tables():
    random = np.random.default_rng(0)
    tables = [[3, 1, 1, 3], [0, 5, 0, 9], [500, 500, 500, 500], [900, 100, 100, 900]]
    for size in np.repeat([10, 300, 10**4, 10**7], 6):
        rate, sizes = random.choice([0.001, 0.3, 0.5]), random.integers(1, size, 2)
        events = random.binomial(sizes, [rate, rate * (1 + 3 / size**0.5)])
        tables.append(np.column_stack([events, sizes - events]).ravel())
    a, b, c, d = np.array(tables, dtype=float).T
    expected = [fisher_exact(np.reshape(table, (2, 2))).pvalue for table in tables]
    assert fisher(a, a + b, c, c + d) == pytest.approx(expected, rel=1e-6, abs=1e-300)
