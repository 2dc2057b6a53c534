"""Rewrites a policy in syntax 1 as syntax 2."""

from __future__ import annotations

from fairpolicy.language.compiler import compile_document, compile_policy
from fairpolicy.language.names import BUILT_INS_OF_2
from fairpolicy.language.tightenings import tightenings
from fairpolicy.syntax.formatter import format_text
from fairpolicy.syntax.parser import keywords, parse_document
from fairpolicy.syntax.source import Span


def upgrade(text: str, file: str = "<policy>") -> tuple[str, list[str]]:
    """The new text, laid out, and what its author should know of the change."""
    document = parse_document(text, file)
    if document.syntax >= 2:
        return format_text(text, file), []
    context = compile_document(document)
    for name in sorted(BUILT_INS_OF_2 & context.own_metrics.keys()):
        raise document.source.error(
            context.own_metrics[name].span,
            f"`{name}` is a built-in name in syntax 2, and this metric is a column of that name",
            f"rename the metric, and find its column with --column my_{name}={name}",
        )
    renamed = {}
    for name in sorted(BUILT_INS_OF_2 & context.definitions.keys()):
        renamed[name] = f"my_{name}"
        while renamed[name] in context.definitions or renamed[name] in context.own_metrics:
            renamed[name] += "_"

    names = [token for token in document.tokens if token.kind == "NAME"]
    edits: dict[Span, str] = {t.span: f"`{t.text}`" for t in names if t.text in keywords()}
    edits |= {n.span: renamed[n.text] for n in context.typer.mentions if n.text in renamed}
    pieces = ["syntax 2\n\n" if document.source.text.startswith("#") else "syntax 2\n"]
    for clause in document.written("syntax"):
        start, number = clause.span.start, clause.parts[0].span
        if clause is document.statements[0]:
            edits[number], pieces = "2", []
        else:
            edits |= {Span(start, start + len("syntax")): "", number: ""}
    done = 0
    for span, replacement in sorted(edits.items()):
        pieces += [document.source.text[done : span.start], replacement]
        done = span.end
    upgraded = "".join(pieces) + document.source.text[done:]

    remarks = [f"The definition `{old}` is now `{new}`." for old, new in renamed.items()]
    remarks += tightenings(compile_policy(upgraded, file))
    return format_text(upgraded, file, saved_like=text), remarks
