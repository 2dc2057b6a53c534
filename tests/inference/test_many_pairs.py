"""Thousands of groups make millions of pairs, which are computed in chunks and tested by kind."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import fairpolicy
from fairpolicy.errors import DataError
from fairpolicy.inference.standardized import Counts
from fairpolicy.measures.modes import mode_of
from fairpolicy.measures.pairs import pair_count, pairs_among


def mode(name):
    policy = fairpolicy.parse(f"x = one_vs_all(selection_rate, {name}) require x >= 0")
    return mode_of(policy._typed.definitions["x"])


def counts(groups, largest):
    random = np.random.default_rng(0)
    sizes = random.integers(0, largest, (1, groups))
    return Counts(random.binomial(sizes, 0.4).astype(float), sizes.astype(float))


@pytest.mark.parametrize("groups", [0, 1, 5, 600])
def test_each_group_meets_each_later_one(groups):
    assert np.array_equal(pairs_among(np.arange(groups)), np.triu_indices(groups, 1))


@pytest.mark.parametrize("name", ["p_value", "z"])
def test_many_pairs_are_tested_as_a_few_would_be(name):
    people, pairs = counts(600, 8), pairs_among(np.arange(600))
    expected = mode(name).of_counts(people.take(pairs.first), people.take(pairs.second))
    assert np.array_equal(mode(name).of_pairs(people, people, pairs), expected, equal_nan=True)


def test_too_many_exact_tests_are_refused_in_the_same_words():
    people, pairs = counts(330, 10_000), pairs_among(np.arange(330))
    with pytest.raises(DataError) as one_by_one:
        mode("p_value").of_counts(people.take(pairs.first), people.take(pairs.second))
    with pytest.raises(DataError) as by_kind:
        mode("p_value").of_pairs(people, people, pairs)
    assert str(by_kind.value) == str(one_by_one.value)


def test_four_fifths_holds_few_arrays_of_all_pairs():
    groups = 1500
    selected = np.random.default_rng(0).binomial(20, 0.5, groups)
    table = pd.DataFrame({"g": [f"g{number}" for number in range(groups)], "n": 20, "k": selected})
    policy = fairpolicy.load("four-fifths")
    settings = {"sensitive_features": "g", "count": "n", "selected": "k"}
    policy.check(table[:5], **settings).to_dict()  # so that the imports are not measured
    tracemalloc.start()
    try:
        policy.check(table, **settings).to_dict()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 80 * pair_count(groups)
