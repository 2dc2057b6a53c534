"""Turns each grammar rule into its tree node as the parser reduces it, so nothing recurses."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import lark

from fairpolicy.syntax import tree
from fairpolicy.syntax.literals import number_value, string_value
from fairpolicy.syntax.source import Span

_Parts = list[Any]


def _span(parts: _Parts) -> Span:
    first, last = parts[0], parts[-1]
    return Span(
        first.span.start if isinstance(first, tree.Node) else first.start_pos,
        last.span.end if isinstance(last, tree.Node) else last.end_pos,
    )


def _nodes(parts: _Parts) -> tuple[tree.Node, ...]:
    return tuple(part for part in parts if isinstance(part, tree.Node))


class Builder(lark.Transformer[lark.Token, tuple[tree.Node, ...]]):
    def __default__(self, rule: str, parts: _Parts, meta: object) -> object:
        if rule.startswith("_"):  # Lark splices these into their parent
            return lark.Tree(rule, parts)
        words = tuple(str(part) for part in parts if isinstance(part, lark.Token))
        return tree.Clause(_span(parts), str(rule), words, _nodes(parts))

    def start(self, parts: _Parts) -> tuple[tree.Node, ...]:
        return tuple(parts)

    def because(self, parts: _Parts) -> tree.Node:
        return tree.Text(_span(parts), parts[1].text)

    def sum(self, parts: _Parts) -> tree.Node:
        return tree.Chain(_span(parts), tuple(parts[::2]), tuple(map(str, parts[1::2])))

    product = condition = conjunction = row_condition = row_conjunction = sum

    def demand(self, parts: _Parts) -> tree.Node:
        return tree.Chain(_span(parts), (parts[0], parts[-1]), ("else",))

    def no_band(self, parts: _Parts) -> tree.Node:
        return tree.Unknown(_span(parts))

    def test(self, parts: _Parts) -> tree.Node:
        return tree.Test(_span(parts), parts[0], str(parts[1]), parts[2])

    def parenthesized(self, parts: _Parts) -> tree.Node:
        return tree.Parenthesized(_span(parts), parts[1])

    def negation(self, parts: _Parts) -> tree.Node:
        return tree.Negation(_span(parts), parts[1])

    def call(self, parts: _Parts) -> tree.Node:
        return tree.Call(_span(parts), parts[0], _nodes(parts[1:]))

    def weighted(self, parts: _Parts) -> tree.Node:
        call: tree.Call = parts[0]
        return replace(call, span=_span(parts), weight=parts[3])

    def controlled(self, parts: _Parts) -> tree.Node:
        call: tree.Call = parts[0]
        names = tuple(part for part in parts if isinstance(part, tree.Name))
        return replace(call, span=_span(parts), controls=names)

    def keyword(self, parts: _Parts) -> tree.Node:
        return tree.Keyword(_span(parts), parts[0], parts[2])

    def list(self, parts: _Parts) -> tree.Node:
        return tree.List(_span(parts), tuple(parts[1:-1:2]))

    def name(self, parts: _Parts) -> tree.Node:
        return tree.Name(_span(parts), parts[0].strip("`"))

    def text(self, parts: _Parts) -> tree.Node:
        return tree.Text(_span(parts), string_value(parts[0]))

    def number(self, parts: _Parts) -> tree.Node:
        sign = -1 if len(parts) == 2 else 1
        return tree.Number(_span(parts), sign * number_value(parts[-1]))

    signed = number
