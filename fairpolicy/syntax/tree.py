"""The syntax tree: what was written, before any name is looked up."""

from __future__ import annotations

import datetime
from dataclasses import dataclass
from typing import NamedTuple

from fairpolicy.syntax.source import Source, Span


class Token(NamedTuple):
    kind: str
    text: str
    span: Span


@dataclass(frozen=True)
class Node:
    span: Span


@dataclass(frozen=True)
class Name(Node):
    text: str


@dataclass(frozen=True)
class Text(Node):
    text: str


@dataclass(frozen=True)
class Number(Node):
    value: float


@dataclass(frozen=True)
class List(Node):
    items: tuple[Number | Text, ...]


@dataclass(frozen=True)
class Keyword(Node):
    name: Name
    value: Node


@dataclass(frozen=True)
class Call(Node):
    name: Name
    arguments: tuple[Node, ...]
    weight: Name | None = None


@dataclass(frozen=True)
class Negation(Node):
    operand: Node


@dataclass(frozen=True)
class Parenthesized(Node):
    inner: Node


@dataclass(frozen=True)
class Chain(Node):
    """Operands joined by operators of one precedence. Flat, so a long sum is not deep."""

    operands: tuple[Node, ...]
    operators: tuple[str, ...]


@dataclass(frozen=True)
class Test(Node):
    left: Node
    operator: str
    right: Node


@dataclass(frozen=True)
class Grouping(Node):
    attributes: tuple[Name, ...]


@dataclass(frozen=True)
class Setting(Node):
    """`syntax`, `policy`, `version`, `owner`, `review by` or `confidence`, with its one value."""

    keyword: str
    value: str | float | datetime.date


@dataclass(frozen=True)
class Groups(Node):
    groupings: tuple[Grouping, ...]


@dataclass(frozen=True)
class Within(Node):
    attributes: tuple[Name, ...]


@dataclass(frozen=True)
class Boundary(Node):
    value: float
    in_upper: bool


@dataclass(frozen=True)
class Split(Node):
    attribute: Name
    labels: tuple[Text, ...]
    boundaries: tuple[Boundary, ...]


@dataclass(frozen=True)
class Expect(Node):
    attribute: Name
    values: tuple[Text, ...]


@dataclass(frozen=True)
class IgnoreWhere(Node):
    target: str
    condition: Node
    because: Text


@dataclass(frozen=True)
class IgnoreUnknown(Node):
    share: Number | None
    because: Text


@dataclass(frozen=True)
class OwnMetric(Node):
    name: Name


@dataclass(frozen=True)
class Definition(Node):
    name: Name
    value: Node


@dataclass(frozen=True)
class Rule(Node):
    level: str
    name: Name | None
    condition: Node
    across: Groups | None
    because: Text | None


@dataclass(frozen=True)
class Objective(Node):
    direction: str
    value: Node
    across: Groups | None


@dataclass(frozen=True)
class Waiver(Node):
    rule: Name
    across: Groups | None
    until: datetime.date
    because: Text


@dataclass(frozen=True)
class Given(Node):
    subject: Name | Call
    values: List


@dataclass(frozen=True)
class Expectation(Node):
    passes: bool
    rules: tuple[Name, ...]


@dataclass(frozen=True)
class Example(Node):
    title: Text
    givens: tuple[Given, ...]
    expectations: tuple[Expectation, ...]


@dataclass(frozen=True)
class Document:
    source: Source
    statements: tuple[Node, ...]
    tokens: tuple[Token, ...]
    comments: tuple[Token, ...]
