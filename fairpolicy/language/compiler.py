"""A syntax tree to a typed policy."""

from dataclasses import replace
from typing import Any

from fairpolicy.errors import PolicyError
from fairpolicy.language.context import Context
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.row_clauses import computed_metric
from fairpolicy.language.statements import STATEMENTS
from fairpolicy.language.subgroups import check_subgroups
from fairpolicy.syntax.parser import parse_document
from fairpolicy.syntax.tree import Document


def compile_policy(text: str, file: str = "<policy>") -> TypedPolicy:
    """Raises PolicyError with the first syntax error, or with every name and type error."""
    return compile_document(parse_document(text, file)).policy


def compile_document(document: Document) -> Context:
    """Compiles each kind of statement in turn, in the order of the table of statements."""
    context = Context(document, computed_metric)
    for statement in STATEMENTS.values():
        written = document.written(statement.rule)
        parts = []
        for clause in written:
            if statement.once and clause is not written[0]:
                line = document.source.line_of(written[0].span.start)
                problem = f"a policy has at most one `{statement.once}`"
                hint = f"put this in place of the one on line {line}, or join the two"
                context.faults.add(clause.span, problem, hint)
                continue
            with context.faults.recovering():
                parts.append(statement.compile(clause, context))
        if parts:
            value: Any = statement.gather(parts)
            context.policy = replace(context.policy, **{statement.field: value})
    check_subgroups(context.policy, context.subgroups, context.faults)
    if context.faults.diagnostics:
        raise PolicyError(context.faults.diagnostics.values())
    return context
