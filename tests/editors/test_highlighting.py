"""Keeps the TextMate grammar and the Pygments lexer in step with the language."""

import json
import re

import pytest
from pygments.token import Comment, Error, Keyword, Literal, Name, Number, String

from fairpolicy._resources import resource_folder
from fairpolicy.editors.glossary import meaning_of
from fairpolicy.editors.lexer import FairLexer
from fairpolicy.language.catalog import built_ins
from fairpolicy.language.metrics import METRIC_NAMES
from fairpolicy.language.vocabulary import BUILT_IN, CALLABLE, OPTIONS
from fairpolicy.syntax.parser import RESERVED_WORDS, keywords, parse_document

GRAMMAR = json.loads((resource_folder("grammar") / "fair.tmLanguage.json").read_text("utf-8"))
PATTERNS = {rule["name"].removesuffix(".fair"): rule["match"] for rule in GRAMMAR["patterns"]}
WORDS = [
    ("keyword.control", Keyword, RESERVED_WORDS),
    ("support.function", Name.Function, CALLABLE),
    ("support.variable", Name.Builtin, METRIC_NAMES.keys() - CALLABLE),
    ("constant.language", Name.Constant, OPTIONS),
]


def textmate(text):
    """As TextMate reads: line by line, the earliest match, and of those the first rule."""
    scopes = list(PATTERNS)
    either = "|".join(f"(?P<r{index}>{PATTERNS[scope]})" for index, scope in enumerate(scopes))
    matches = (match for line in text.split("\n") for match in re.finditer(either, line))
    return [(scopes[int(match.lastgroup[1:])], match[0]) for match in matches]


def pygments(text):
    return [(kind, piece) for kind, piece in FairLexer().get_tokens(text) if piece.strip()]


@pytest.mark.parametrize(("scope", "kind", "words"), WORDS, ids=[row[0] for row in WORDS])
def test_both_know_exactly_the_vocabulary(scope, kind, words):
    assert PATTERNS[scope] == rf"\b(?:{'|'.join(sorted(words))})\b"
    for word in words:
        assert textmate(word) == [(scope, word)]
        assert pygments(word) == [(kind, word)]


def test_every_built_in_name_has_a_meaning_to_show():
    assert [name for name in BUILT_IN if not meaning_of(name)] == []


@pytest.mark.parametrize(
    ("text", "scope", "kind"),
    [
        ("# require", "comment.line.number-sign", Comment.Single),
        (r'"a \" # b"', "string.quoted.double", String.Double),
        ("2028-06-30", "constant.other.date", Literal.Date),
        ("1.2.0", "constant.numeric.version", Number),
        ("1.5e-3%", "constant.numeric", Number),
        ("`require # x`", "variable.other", Name),
        ("max_tpr2", "variable.other", Name),
        ("größe", "variable.other", Name),
    ],
)
def test_literals_and_names(text, scope, kind):
    assert textmate(text) == [(scope, text)]
    assert pygments(text) == [(kind, text)]


@pytest.mark.parametrize("name", built_ins())
def test_both_cut_a_policy_where_the_parser_does(name):
    text = built_ins()[name].read_text("utf-8")
    document = parse_document(text)
    tokens = sorted(document.tokens + document.comments, key=lambda token: token.span)
    expected = [token.text for token in tokens]
    assert [piece for _, piece in textmate(text)] == expected
    assert [piece for kind, piece in pygments(text) if kind is not Error] == expected


def test_the_manifest_points_to_the_grammar():
    folder = resource_folder("grammar")
    (entry,) = json.loads((folder / "package.json").read_text("utf-8"))["contributes"]["grammars"]
    assert json.loads((folder / entry["path"]).read_text("utf-8")) == GRAMMAR
    assert entry["scopeName"] == GRAMMAR["scopeName"]


def test_a_free_word_is_a_keyword_only_in_its_place():
    text = "weigh rows by rows split top by year positive decision when day in top 5"
    expected = ["weigh", "rows", "year", "positive", "decision", "when", "top"]
    assert [word for scope, word in textmate(text) if scope == "keyword.other"] == expected
    assert [word for kind, word in pygments(text) if kind is Name] == ["rows", "top", "day"]


def test_each_word_that_is_not_reserved_has_a_place():
    assert keywords() - RESERVED_WORDS <= set(re.findall("[a-z]+", PATTERNS["keyword.other"]))
    text = 'require a > 1 else inconclusive if b > 1 allow one_score because "x" merge = cluster'
    found = [word for scope, word in textmate(text) if scope == "keyword.other"]
    assert found == ["else", "inconclusive", "if", "allow"]
