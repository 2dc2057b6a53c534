import re

import numpy as np
import pandas as pd
import pytest

from fairpolicy.language.catalog import built_ins
from fairpolicy.language.compiler import compile_policy
from fairpolicy.language.expressions import Shape
from fairpolicy.language.vocabulary import AGGREGATIONS, COMPARISONS, usage
from fairpolicy.tools.explain.text import explain
from fairpolicy.tools.explain.weights import weight_shares

POLICY = """
# An unsigned remark.
policy "Credit" version 1.2.0 owner "Risk committee" review by 2028-06-30
groups sex, sex * age  within job  confidence 95%
split age into "young" < 25 <= "middle" <= 60 < "old"
expect sex in "female", "male"
ignore groups where size < 30 because "Too few."
ignore strata where share < 1% because "Rare jobs."
ignore unknown up to 5% because "Voluntary."
require gap: max(one_vs_all(tpr)) <= 0.08 because "Same chance."
warn overall(auc) >= 0.7
minimize max(error_rate)
waive gap across sex * age until 2028-03-31 because "Retraining."
example "behind" given tpr = [0.8, 0.6] fails gap
"""
WEIGHTED = "groups g score = max(one_vs_all(tpr)) weighted by inverse_size"
SIZES = "g,n\na,600\nb,300\nc,100\n"


def flat(text):
    return " ".join(text.split())


def said(text, **options):
    return flat(explain(compile_policy(text), **options))


def results(expression):
    """The first computed column, for: lone, twice as far, blocks, narrow gaps, small group."""
    text = explain(compile_policy(f"x = {expression}"))
    rows = [re.split(r"\s{2,}", line.strip()) for line in text.splitlines()]
    return [row[2] for row in rows if len(row) > 2 and row[1][0].isdigit()][:5]


@pytest.mark.parametrize(
    "expected",
    [
        "Credit 1.2.0 sha256:",
        "Owner: Risk committee It is due for review by 2028-06-30",
        "by sex; by sex and age together",
        "separately for each value of job",
        '"young" is below 25; "middle" is at least 25 and at most 60; "old" is above 60.',
        'sex are "female" and "male"',
        "True positive rate: of the people whose outcome is positive",
        "1. gap (required, with a waiver below)",
        "must be at most 8 percentage points",
        "Reason: Same chance. As written: max(one_vs_all(tpr)) <= 0.08",
        "2. Unnamed (a warning only)",
        "A group is left out where the size is below 30.",
        "A whole stratum is left out where the share of people is below 1%.",
        "If they are over 5% of everyone",
        "on groups by sex and age together, is waived through 2028-03-31",
        "Verdicts need 95% confidence",
        "as small as the rules allow: the largest error rate",
        '"behind" fails gap.',
        "does not make a model fair or lawful",
    ],
)
def test_every_statement_is_said(expected):
    assert expected in said(POLICY, as_of="2028-03-31")


def test_what_has_run_out_says_so():
    text = said(POLICY, as_of="2028-07-01")
    assert "That has run out" in text
    assert "no approval of it holds" in text


def test_comments_are_repeated_only_for_a_built_in(cli, write, monkeypatch):
    assert "29 CFR 1607.4(D)" in flat(cli("explain", "four-fifths").out)
    monkeypatch.chdir(write("four-fifths", POLICY.lstrip()).parent)
    assert "unsigned remark" not in cli("explain", "four-fifths").out


def test_a_policy_without_rules_says_that_it_cannot_pass():
    assert "always inconclusive" in said("")


# Worked by hand for the rates 80 80 80 60, 80 80 80 40, 80 80 60 60 and 80 76 72 68, and for the
# first again with sizes 1000, 1000, 1000 and 20.
@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("max(one_vs_all(fpr))", "20 points|40 points|20 points|12 points|20 points"),
        ("max(one_vs_mean(tpr))", "15 points|30 points|10 points|6 points|19.9 points"),
        ("l1(one_vs_all(auc))", "60 points|120 points|80 points|40 points|60 points"),
        ("share_above(one_vs_all(tpr), 0.15)", "50%|50%|66.7%|0%|50%"),
        (
            "max(one_vs_all(tpr)) weighted by inverse_size",
            "20 points|40 points|20 points|12 points|39.2 points",
        ),
        (
            "max(one_vs_all(tpr)) weighted by size",
            "20 points|40 points|20 points|12 points|0.784 points",
        ),
        ("max(error_rate)", "40%|60%|40%|32%|40%"),
        ('min(one_vs_group(tpr, "White", ratio))', "75%|50%|75%|85%|75%"),
        ("max(1 - one_vs_all(tpr, ratio))", "0.25|0.5|0.25|0.15|0.25"),
    ],
)
def test_examples_are_computed(expression, expected):
    assert results(expression) == expected.split("|")


@pytest.mark.parametrize("name", [*COMPARISONS, *AGGREGATIONS, "all_in_one"])
def test_every_design_has_a_trade_off_and_an_example(name):
    assert "It can miss" in said(f"x = {usage(name)}")
    assert len(results(usage(name))) == 5


@pytest.mark.parametrize("name", built_ins())
def test_every_built_in_is_explained(cli, name):
    ran = cli("explain", name)
    assert ran.code == 0
    assert "On made-up groups" in ran.out
    assert "undefined" not in ran.out


@pytest.mark.parametrize(
    ("sizes", "weight", "shape", "expected"),
    [
        ([600, 300, 100], "inverse_size", Shape.PAIR, [0, 1 / 7, 6 / 7]),  # of 3/7, 9/7 and 9/7
        ([600, 300, 100], "size", Shape.PAIR, [0, 3 / 5, 2 / 5]),
        ([600, 300, 100], "inverse_size", Shape.GROUP, [1 / 9, 2 / 9, 6 / 9]),
        ([10, 10, 50], "inverse_size", Shape.PAIR, [1 / 2, 1 / 2, 0]),
    ],
)
def test_shares_of_the_weight(sizes, weight, shape, expected):
    assert weight_shares(np.array(sizes, float), weight, shape) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("policy", "expected"),
    [
        (WEIGHTED, "c 100 85.7% 85.7% 10.0% b 300 14.3% 100.0% 40.0%"),
        (
            'groups g x = mean(one_vs_group(tpr, "C")) weighted by inverse_size',
            "b 300 66.7% 66.7% 30.0% a 600 33.3%",
        ),
        (f'{WEIGHTED} ignore groups where size < 200 because "x"', "Left out: c (100 people)."),
        (f'{WEIGHTED} ignore groups where size < 400 because "x"', "Fewer than two groups"),
        ("groups g x = max(tpr)", "3 groups are judged alike, from c (100 people) to a (600"),
    ],
)
def test_data_needs_only_the_groups(cli, write, policy, expected):
    ran = cli("explain", write("p.fair", policy), "--data", write("d.csv", SIZES), "--count", "n")
    assert expected in flat(ran.out), ran.err


def test_unknown_people_are_counted():
    data = pd.DataFrame({"g": ["a", "b", "c", None, None]})
    assert "In no group, as unknown: 2 people." in said(WEIGHTED, data=data)


def test_flags_without_data_are_refused(cli):
    ran = cli("explain", "four-fifths", "--count", "n")
    assert (ran.code, ran.out) == (2, "")
    assert "--data" in ran.err


def test_on_compas_inverse_size_puts_the_weight_on_very_few(cli, write, outside_data):
    path = outside_data("compas.csv")
    sizes = pd.read_csv(path).groupby(["sex", "race"]).size().sort_values()
    weight, people = (1 / sizes)[:5].sum() / (1 / sizes).sum(), sizes[:5].sum() / sizes.sum()
    policy = write("p.fair", "groups sex * race x = max(one_vs_mean(fpr)) weighted by inverse_size")
    assert f"{weight:.1%} {people:.1%}" in flat(cli("explain", policy, "--data", path).out)
