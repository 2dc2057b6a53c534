"""What must hold for any text at all: a result or a FairPolicyError, and nothing else."""

import datetime

from fairpolicy.errors import FairPolicyError
from fairpolicy.language.compiler import compile_policy
from fairpolicy.language.english import describe, describe_rule
from fairpolicy.language.lint import advise
from fairpolicy.syntax.canonical import canonical_form
from fairpolicy.syntax.formatter import format_text
from fairpolicy.syntax.parser import parse_document
from fairpolicy.tools.explain.text import explain


def parser(text):
    """Parses, compiles, lints and says it in English."""
    try:
        policy = compile_policy(text)
    except FairPolicyError as error:
        assert str(error).encode()
        return
    assert all(map(str, advise(policy, datetime.date(2030, 1, 1))))
    assert all(0 < len(describe(node)) < 50_000 for node in policy.checked)
    assert all(describe_rule(policy, rule) for rule in policy.rules)


def formatter(text):
    """The layout keeps the digest and the comments, and is a fixed point."""
    try:
        before = parse_document(text)
        formatted = format_text(text)
    except FairPolicyError:
        return
    after = parse_document(formatted)
    assert canonical_form(after) == canonical_form(before)
    assert [c.text for c in after.comments] == [c.text.rstrip() for c in before.comments]
    assert format_text(formatted) == formatted


def explanation(text):
    """Explains it, which computes each of its designs."""
    try:
        policy = compile_policy(text)
    except FairPolicyError:
        return
    assert "How the verdict is reached" in explain(policy, as_of="2030-01-01")
