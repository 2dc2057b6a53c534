"""What may be typed next. It needs no text that compiles, as half-typed text seldom does."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from fairpolicy.editors.glossary import meaning_of, tokens_of
from fairpolicy.language.metrics import METRIC_NAMES
from fairpolicy.language.statements.allowing import ALLOWABLE
from fairpolicy.language.vocabulary import CALLABLE, OPTIONS, WEIGHTS
from fairpolicy.syntax.parser import accepted_after, keywords
from fairpolicy.syntax.tree import Token

_NAMES = {"NAME", "QUOTED_NAME"}
_BEFORE_ATTRIBUTES = {"GROUPS", "ACROSS", "WITHIN", "SPLIT", "EXPECT", "MERGE", "WHEN", "ESTIMATE"}
_BEFORE_RULES = {"WAIVE", "PASSES", "FAILS", "INCONCLUSIVE"}
_ONLY_FOR_DECISIONS = {"each", "top", "bottom"}
_IN_A_LIST = {*_NAMES, "COMMA", "STAR"}


class Suggestion(NamedTuple):
    """`kind` is the name of one of the protocol's completion kinds."""

    text: str
    kind: str
    meaning: str | None = None


def suggest(text: str, offset: int) -> list[Suggestion]:
    typed = text[:offset]
    line = typed.rpartition("\n")[2]
    if set(re.sub(r'"(?:[^"\\]|\\.)*"|`[^`]*`', "", line)) & set('#"`'):
        return []  # The cursor is in a comment, a string or backticks.
    before = tokens_of(typed)
    if before and re.match(r"\w", line[-1:]) and before[-1].text[0].isidentifier():
        before.pop()  # This is the word that is being completed.
    accepted = accepted_after(before)
    words = keywords()
    roles = [after.text for token, after in pairwise(before) if token.kind == "POSITIVE"]
    if roles[-1:] in (["outcome"], ["baseline"]):
        words -= _ONLY_FOR_DECISIONS
    suggestions = [
        Suggestion(word, "Keyword")
        for word in sorted(words)
        if accepted is None or word.upper() in accepted
    ]
    # Where a statement may start, a name would be a new definition's.
    if accepted is None or ("NAME" in accepted and "REQUIRE" not in accepted):
        suggestions += _names(_without_depths(before), _without_depths(tokens_of(text)))
    return list(dict.fromkeys(suggestions))


def _names(before: list[Token], everything: list[Token]) -> Iterator[Suggestion]:
    """The names that fit after the tokens `before`. The whole text is searched for them."""
    opener = next((token.kind for token in reversed(before) if token.kind not in _IN_A_LIST), "")
    if [token.kind for token in before[-2:]] == ["WEIGHTED", "BY"]:
        yield from (Suggestion(name, "Constant", word.meaning) for name, word in WEIGHTS.items())
    elif opener == "ALLOW":
        yield from (Suggestion(kind, "Constant", finds) for kind, finds in ALLOWABLE.items())
    elif opener in _BEFORE_ATTRIBUTES or _is_on_rows(before) or _is_a_control(before):
        yield from (Suggestion(name, "Field") for name in _attributes(everything))
    elif opener in _BEFORE_RULES:
        yield from (Suggestion(name, "Reference") for name in _followed_by("COLON", everything))
    else:
        yield from (Suggestion(name, "Variable") for name in _defined_names(everything))
        yield from _built_in(CALLABLE, "Function")
        yield from _built_in(METRIC_NAMES.keys() - CALLABLE, "Property")
        if before and before[-1].kind == "COMMA":
            yield from _built_in(OPTIONS, "Constant")


def _is_on_rows(before: list[Token]) -> bool:
    """Whether a column comes next: after `cluster by` and its like, or inside an `exclude`."""
    kinds = [token.kind for token in before]
    last = next((kind for kind in reversed(kinds) if kind in {"EXCLUDE", "UP"}), "")
    leads = (["WEIGH", "ROWS", "BY"], ["CLUSTER", "BY"], ["PAIR", "BY"], ["PER"], ["MONITOR"])
    return last == "EXCLUDE" or any(kinds[-len(lead) :] == lead for lead in leads)


def _is_a_control(before: list[Token]) -> bool:
    return bool(
        re.search(
            r"CONTROLLING FOR( LPAR( \w*NAME COMMA)*)?$",
            " ".join(token.kind for token in before[-40:]),
        )
    )


def _built_in(names: Iterable[str], kind: str) -> list[Suggestion]:
    return [Suggestion(name, kind, meaning_of(name)) for name in sorted(names)]


def _followed_by(kind: str, tokens: list[Token]) -> list[str]:
    pairs = pairwise(tokens)
    return [name.text for name, after in pairs if name.kind in _NAMES and after.kind == kind]


def _defined_names(tokens: list[Token]) -> Iterator[str]:
    texts = [token.text for token in tokens]
    for previous, name, after in zip(["", *texts], tokens, [*texts[1:], ""], strict=False):
        is_defined = after == "=" and previous not in {"given", ",", "("}
        if name.kind in _NAMES and (is_defined or previous == "metric"):
            yield name.text


def _without_depths(tokens: list[Token]) -> list[Token]:
    """The tokens with `any 3 of (a, b)` cut down to `a, b`."""
    kept: list[Token] = []
    is_open = False
    for token in tokens:
        kept.append(token)
        if [earlier.text for earlier in kept[-4::2]] == ["any", "of"] and token.kind == "LPAR":
            del kept[-4:]
            is_open = True
        elif is_open and token.kind == "RPAR":
            kept.pop()
            is_open = False
    return kept


def _attributes(tokens: list[Token]) -> Iterator[str]:
    """Each name that follows `groups` and its like, or that goes on with such a list."""
    wanted = False  # An attribute may come next.
    listed = False  # The last name was an attribute, and only commas or stars have come since.
    for token in tokens:
        if wanted and token.kind in _NAMES:
            yield token.text
        listed = (wanted and token.kind in _NAMES) or (listed and token.kind in {"COMMA", "STAR"})
        wanted = token.kind in _BEFORE_ATTRIBUTES or (listed and token.kind not in _NAMES)
