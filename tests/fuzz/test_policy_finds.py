"""Texts that once broke a fuzz target, and some that come close to a limit."""

import pytest

from fairpolicy.errors import FairPolicyError
from fairpolicy.language.compiler import compile_policy
from fairpolicy.syntax.formatter import format_text
from fairpolicy.syntax.source import MAX_BYTES
from tests.fuzz import policy_targets

TEXTS = {
    "deep conditions": "require " + "(" * 99 + "tpr < 1" + " or tpr < 1)" * 99,
    "deep calls": "require " + "max(1, " * 98 + "tpr" + ")" * 98 + " < 1",
    "deep complements": "x = one_vs_all(" + "1 - (" * 97 + "tpr" + ")" * 97 + ", p_value)",
    "doubling": "d0 = tpr " + " ".join(f"d{n + 1} = d{n} + d{n}" for n in range(48)),
    "long exponent": "x = 1e" + "0" * 5000 + "1",
    "extreme parameters": "x = lq(tpr, 1e-300) y = top_mean(tpr, 1e-300) z = owa(tpr, [1e308, 0])",
    "braces in names": 'metric `{0}` x = max(one_vs_group(`{0}`, "{x}"))',
    "blank names": "metric ` ` `  ` = max(` `) require ` `: `  ` < 1",
}


@pytest.mark.parametrize("target", ["parser", "formatter", "explanation"])
@pytest.mark.parametrize("name", TEXTS)
def test_only_a_result_or_our_error_comes_out(name, target):
    getattr(policy_targets, target)(TEXTS[name])


@pytest.mark.parametrize(("newline", "spare"), [("\n", 0), ("\r\n", 4)])
def test_the_formatter_never_writes_a_file_too_large_to_read(newline, spare):
    rest = f"{newline}x=1 y=2"  # with CRLF, only its carriage returns take it past the limit
    text = "#" * (MAX_BYTES - len(rest) - spare) + rest
    with pytest.raises(FairPolicyError, match="once laid out"):
        format_text(text)


def test_each_use_of_a_definition_shares_its_parts():
    # Working them out again at each use took minutes for thousands of rules on one long sum.
    policy = compile_policy("x = max(tpr, fpr) require x < 1")
    assert policy.rules[0].condition.metrics is policy.definitions["x"].metrics
