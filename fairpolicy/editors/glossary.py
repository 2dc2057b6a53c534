"""What an editor knows without compiling: a text's tokens, and what a built-in name means."""

from __future__ import annotations

from contextlib import suppress

import lark

from fairpolicy.language.english import sentence
from fairpolicy.language.metrics import METRIC_NAMES
from fairpolicy.language.vocabulary import BUILT_IN, CALLABLE, CONTROLLING, WORDS, usage
from fairpolicy.syntax.parser import lex, with_keywords
from fairpolicy.syntax.tree import Token


def tokens_of(text: str) -> list[Token]:
    """Line by line, so that a half-typed line spoils no other. Comments are left out."""
    tokens: list[Token] = []
    for line in text.split("\n"):
        with suppress(lark.UnexpectedCharacters):
            tokens.extend(token for token in lex(line) if token.kind not in {"SPACE", "COMMENT"})
    return with_keywords(tokens)


def meaning_of(name: str) -> str | None:
    if name == CONTROLLING.usage:
        return f"{sentence(CONTROLLING.meaning)} {CONTROLLING.trade_off}"
    if name not in BUILT_IN:
        return None
    if metric := METRIC_NAMES.get(name):
        sentences = [sentence(f"{metric.title}: {metric.meaning}")]
    else:
        sentences = [sentence(WORDS[name].meaning), WORDS[name].trade_off]
    example = f"For example: {usage(name)}" if name in CALLABLE else ""
    return " ".join(filter(None, [*sentences, example]))
