"""Runs the cases in the TOML files beside it."""

import datetime
import io
import re
import tomllib
from fractions import Fraction
from pathlib import Path

import pandas as pd
import pytest

import fairpolicy
from fairpolicy.language.compiler import compile_policy
from fairpolicy.language.metrics import METRICS
from fairpolicy.language.statements import STATEMENTS
from fairpolicy.language.vocabulary import RESERVED
from fairpolicy.syntax.formatter import format_text
from fairpolicy.syntax.parser import RESERVED_WORDS
from fairpolicy.tools.diff.changes import changes_between
from fairpolicy.tools.diff.coverage import unproved
from fairpolicy.tools.diff.strictness import is_as_strict

TODAY = datetime.date(2029, 1, 1)
RULE = "groups g require max(one_vs_all(tpr)) <= 0.1"


def cases(name):
    return tomllib.loads((Path(__file__).parent / f"{name}.toml").read_text("utf-8"))


def typed(text):
    return compile_policy(text)


def sentences(policy):
    return [text for one in STATEMENTS.values() for text in one.sentences(policy, TODAY)]


JUDGED = cases("judged")


def checked(text, table, **options):
    rows = pd.read_csv(io.StringIO(JUDGED["tables"][table]))
    return fairpolicy.parse(text).check(rows, count="n", **options)


@pytest.mark.parametrize("syntax", [1, 2])
@pytest.mark.parametrize("table", JUDGED["values"])
def test_values(table, syntax):
    expected = {text: float(Fraction(value)) for text, value in JUDGED["values"][table].items()}
    definitions = " ".join(f"`= {text}` = {text}" for text in expected)
    scores = checked(f"syntax {syntax} groups g metric wer {definitions}", table).scores
    found = dict(zip(scores.name.str.removeprefix("= "), scores.value, strict=True))
    assert found == pytest.approx(expected)


@pytest.mark.parametrize("case", JUDGED["verdicts"], ids=lambda case: case["text"])
def test_verdicts_are_the_same_under_any_syntax_line(case):
    def verdict(lead):
        try:
            return checked(lead + case["text"], case["table"], **case.get("options", {})).verdict
        except fairpolicy.DataError:
            return "refused"

    assert {verdict(lead) for lead in ("", "syntax 1 ", "syntax 2 ")} == {case["verdict"]}


def test_the_cases_use_each_reserved_word():
    texts = [case["text"] for case in JUDGED["verdicts"]]
    texts += [text for values in JUDGED["values"].values() for text in values]
    used = set(re.findall(r"\w+", " ".join(texts))) | {"syntax", "metric"}  # see `test_values`
    aliases = {alias for kind in METRICS.values() for alias in kind.aliases}
    assert (RESERVED_WORDS | RESERVED) - aliases - used == set()


@pytest.mark.parametrize(("text", "underlined", "message", "hint"), cases("refused")["cases"])
def test_refused(text, underlined, message, hint):
    with pytest.raises(fairpolicy.PolicyError) as caught:
        fairpolicy.parse(text)
    (found,) = caught.value.diagnostics
    assert found.source_line[found.column - 1 :][: found.length] == underlined
    assert message in found.message
    assert hint in found.hint


@pytest.mark.parametrize("case", cases("accepted")["case"], ids=lambda case: case["text"])
def test_accepted(case):
    policy = typed(case["text"])
    assert case["means"] in " ".join(sentences(policy))
    assert unproved(policy).keys() <= {"`monitor`"}  # no proof about one check holds over time
    scattered = "\n".join(token.text for token in policy.document.tokens)
    assert format_text(scattered) == f"{case['text']}\n"


PROOFS = {"equivalent": (True, True), "never_looser": (True, False), "unknown": (False, False)}


@pytest.mark.parametrize(
    ("finding", "first", "second"),
    [(finding, *pair) for finding, pairs in cases("compared").items() for pair in pairs],
)
def test_compared(finding, first, second):
    old, new = typed(f"{RULE} {first}"), typed(f"{RULE} {second}")
    assert (is_as_strict(new, old), is_as_strict(old, new)) == PROOFS[finding]
    assert finding == "equivalent" or changes_between(old, new)
    assert fairpolicy.Policy(old).digest != fairpolicy.Policy(new).digest
