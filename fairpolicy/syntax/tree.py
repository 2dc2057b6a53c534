"""The syntax tree: what was written, before any name is looked up."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple, TypeVar

from fairpolicy.syntax.source import Source, Span

_N = TypeVar("_N", bound="Node")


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
class Unknown(Node):
    """The word `unknown` in place of a band's label."""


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
    controls: tuple[Name, ...] = ()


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
class Clause(Node):
    """A statement, or a part of one that is no expression. `kind` is its rule in the grammar.

    `words` are the tokens that the rule names itself, and `parts` what its other rules gave.
    """

    kind: str
    words: tuple[str, ...]
    parts: tuple[Node, ...]

    def all(self, kind: type[_N]) -> list[_N]:
        return [part for part in self.parts if isinstance(part, kind)]

    def first(self, kind: type[_N]) -> _N:
        return self.all(kind)[0]

    def clauses(self, kind: str) -> list[Clause]:
        return [part for part in self.all(Clause) if part.kind == kind]


@dataclass(frozen=True)
class Document:
    source: Source
    statements: tuple[Clause, ...]
    tokens: tuple[Token, ...]
    comments: tuple[Token, ...]

    def written(self, kind: str) -> list[Clause]:
        return [statement for statement in self.statements if statement.kind == kind]
