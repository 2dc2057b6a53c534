"""Each word of the language has an implementation, and each implementation a word."""

import inspect
from dataclasses import replace

import pandas as pd
import pytest

import fairpolicy
from fairpolicy.language import vocabulary
from fairpolicy.language.expressions import Metric
from fairpolicy.language.metrics import METRICS, Formula
from fairpolicy.measures.aggregations import AGGREGATORS, WEIGHT_POWERS
from fairpolicy.measures.comparisons import COMPARERS
from fairpolicy.measures.metrics import MEASURES, measure_of
from fairpolicy.measures.modes import MODES
from fairpolicy.measures.values import TRANSFORMS

OWN_FORMULAS = {name for name, kind in METRICS.items() if kind.formula is Formula.OTHER}
TABLE = pd.DataFrame(
    {
        "g": ["White"] * 40 + ["b"] * 40 + ["c"] * 40,
        "y_true": [1, 1, 0, 0] * 30,
        "y_pred": [1, 0, 1, 0, 1] * 24,
        "y_score": [0.9, 0.2, 0.6, 0.1, 0.7, 0.4] * 20,
    }
)
CALLS = {*vocabulary.COMPARISONS, *vocabulary.AGGREGATIONS, *vocabulary.FUNCTIONS, "cost"}


@pytest.mark.parametrize(
    ("words", "implemented"),
    [
        (vocabulary.COMPARISONS.keys(), COMPARERS),
        (vocabulary.MODES.keys(), MODES),
        (vocabulary.AGGREGATIONS.keys() - {"l1", "l2"}, AGGREGATORS),
        (vocabulary.TRANSFORMS.keys(), TRANSFORMS),
        (vocabulary.WEIGHTS.keys(), WEIGHT_POWERS),
        (OWN_FORMULAS | set(Formula) - {Formula.OTHER}, MEASURES),
    ],
)
def test_words_and_implementations_match(words, implemented):
    assert set(words) == set(implemented)
    assert not any(map(inspect.isabstract, implemented.values()))


@pytest.mark.parametrize(
    "expression", sorted({*map(vocabulary.usage, CALLS), *METRICS.keys() - {"cost"}})
)
def test_each_word_gives_a_value_and_limits_that_decide(expression):
    rules = f"require {expression} <= 1000 warn {expression} <= -1000"
    if expression.startswith("macro"):
        for role, column in (("outcome", "y_true"), ("decision", "y_pred")):
            rules += f' positive {role} when {column} in each of "0", "1"'
    result = fairpolicy.parse(f"groups g confidence 80% {rules}").check(
        TABLE.assign(y_baseline=TABLE.y_true)
    )
    assert result.rules["verdict"].tolist() == ["pass", "fail"]


def test_a_metric_with_no_implementation_borrows_no_other():
    with pytest.raises(KeyError):
        measure_of(Metric(replace(METRICS["f1"], name="f2")))
