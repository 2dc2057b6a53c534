"""Turns each grammar rule into its tree node as the parser reduces it, so nothing recurses."""

from __future__ import annotations

import datetime
from dataclasses import replace
from typing import Any, TypeVar

import lark

from fairpolicy.syntax import tree
from fairpolicy.syntax.literals import number_value, string_value
from fairpolicy.syntax.source import Span

_Parts = list[Any]
_N = TypeVar("_N")


def _span(parts: _Parts) -> Span:
    first, last = parts[0], parts[-1]
    return Span(
        first.span.start if isinstance(first, tree.Node) else first.start_pos,
        last.span.end if isinstance(last, tree.Node) else last.end_pos,
    )


def _all(kind: type[_N], parts: _Parts) -> tuple[_N, ...]:
    return tuple(part for part in parts if isinstance(part, kind))


def _optional(kind: type[_N], parts: _Parts) -> _N | None:
    return next(iter(_all(kind, parts)), None)


class Builder(lark.Transformer[lark.Token, tuple[tree.Node, ...]]):
    def start(self, parts: _Parts) -> tuple[tree.Node, ...]:
        return tuple(parts)

    def syntax(self, parts: _Parts) -> tree.Node:
        return tree.Setting(_span(parts), "syntax", number_value(parts[1]))

    def title(self, parts: _Parts) -> tree.Node:
        return tree.Setting(_span(parts), str(parts[0]), string_value(parts[1]))

    owner = title

    def version(self, parts: _Parts) -> tree.Node:
        return tree.Setting(_span(parts), "version", str(parts[1]))

    def review(self, parts: _Parts) -> tree.Node:
        return tree.Setting(_span(parts), "review by", datetime.date.fromisoformat(parts[2]))

    def confidence(self, parts: _Parts) -> tree.Node:
        return tree.Setting(_span(parts), "confidence", parts[1].value)

    def groups(self, parts: _Parts) -> tree.Node:
        return tree.Groups(_span(parts), _all(tree.Grouping, parts))

    across = groups

    def grouping(self, parts: _Parts) -> tree.Node:
        return tree.Grouping(_span(parts), _all(tree.Name, parts))

    def within(self, parts: _Parts) -> tree.Node:
        return tree.Within(_span(parts), _all(tree.Name, parts))

    def split(self, parts: _Parts) -> tree.Node:
        labels, boundaries = _all(tree.Text, parts), _all(tree.Boundary, parts)
        return tree.Split(_span(parts), parts[1], labels, boundaries)

    def boundary(self, parts: _Parts) -> tree.Node:
        return tree.Boundary(_span(parts), parts[1].value, in_upper=parts[2] == "<=")

    def expect(self, parts: _Parts) -> tree.Node:
        return tree.Expect(_span(parts), parts[1], _all(tree.Text, parts))

    def ignore_where(self, parts: _Parts) -> tree.Node:
        return tree.IgnoreWhere(_span(parts), str(parts[1]), parts[3], parts[4])

    def ignore_unknown(self, parts: _Parts) -> tree.Node:
        return tree.IgnoreUnknown(_span(parts), _optional(tree.Number, parts), parts[-1])

    def because(self, parts: _Parts) -> tree.Node:
        return tree.Text(_span(parts), parts[1].text)

    def metric(self, parts: _Parts) -> tree.Node:
        return tree.OwnMetric(_span(parts), parts[1])

    def definition(self, parts: _Parts) -> tree.Node:
        return tree.Definition(_span(parts), parts[0], parts[2])

    def rule(self, parts: _Parts) -> tree.Node:
        name = _optional(tree.Name, parts)
        condition = parts[3 if name else 1]
        across, because = _optional(tree.Groups, parts), _optional(tree.Text, parts)
        return tree.Rule(_span(parts), str(parts[0]), name, condition, across, because)

    def objective(self, parts: _Parts) -> tree.Node:
        return tree.Objective(_span(parts), str(parts[0]), parts[1], _optional(tree.Groups, parts))

    def waiver(self, parts: _Parts) -> tree.Node:
        until = datetime.date.fromisoformat(parts[-2])
        return tree.Waiver(_span(parts), parts[1], _optional(tree.Groups, parts), until, parts[-1])

    def example(self, parts: _Parts) -> tree.Node:
        givens, expectations = _all(tree.Given, parts), _all(tree.Expectation, parts)
        return tree.Example(_span(parts), parts[1], givens, expectations)

    def given(self, parts: _Parts) -> tree.Node:
        return tree.Given(_span(parts), parts[0], parts[2])

    def expectation(self, parts: _Parts) -> tree.Node:
        return tree.Expectation(_span(parts), parts[0] == "passes", _all(tree.Name, parts))

    def sum(self, parts: _Parts) -> tree.Node:
        return tree.Chain(_span(parts), tuple(parts[::2]), tuple(map(str, parts[1::2])))

    product = condition = conjunction = sum

    def test(self, parts: _Parts) -> tree.Node:
        return tree.Test(_span(parts), parts[0], str(parts[1]), parts[2])

    def parenthesized(self, parts: _Parts) -> tree.Node:
        return tree.Parenthesized(_span(parts), parts[1])

    def negation(self, parts: _Parts) -> tree.Node:
        return tree.Negation(_span(parts), parts[1])

    def call(self, parts: _Parts) -> tree.Node:
        return tree.Call(_span(parts), parts[0], _all(tree.Node, parts[1:]))

    def weighted(self, parts: _Parts) -> tree.Node:
        call: tree.Call = parts[0]
        return replace(call, span=_span(parts), weight=parts[3])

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
