"""Lays a policy out. It moves tokens and never rewrites one, so the digest stays as it is."""

from bisect import bisect_left
from collections.abc import Sequence

from fairpolicy.errors import FairPolicyError
from fairpolicy.syntax.canonical import canonical_form
from fairpolicy.syntax.parser import parse_document
from fairpolicy.syntax.source import MAX_BYTES, Span
from fairpolicy.syntax.tree import Clause, Document, Token

_WIDTH = 100
_INDENT = "    "
_NAMES = {"NAME", "QUOTED_NAME"}
_ENDS_VALUE = {*_NAMES, "NUMBER", "RPAR"}
_STARTS_LINE = {"GIVEN", "PASSES", "FAILS"}
_STARTS_LINE_IN = {("rule", "BECAUSE"), ("example", "INCONCLUSIVE")}
_MAY_START_LINE = set("AND OR ELSE ACROSS UNTIL BECAUSE WEIGHTED WHEN CONTROLLING".split())
_MAY_START_LINE_IN = {("exclude", "UP"), ("merge", "INTO")}


def format_text(text: str, file: str = "<policy>") -> str:
    """Keeps a BOM and CRLF line ends, so that a checkout on Windows counts as formatted."""
    formatted = format_document(parse_document(text, file))
    if "\r\n" in text:
        formatted = formatted.replace("\n", "\r\n")
    if text.startswith("\ufeff"):
        formatted = f"\ufeff{formatted}"
    _refuse_growth(formatted, file)
    return formatted


def _refuse_growth(formatted: str, file: str) -> None:
    if len(formatted.encode("utf-8")) > MAX_BYTES:
        raise FairPolicyError(
            f"{file}: once laid out, the policy would pass the limit of {MAX_BYTES // 1024} KiB",
            "divide it into several policies",
        )


def format_document(document: Document) -> str:
    source = document.source
    starts = {statement.span.start: statement for statement in document.statements}
    stream = sorted([*document.tokens, *document.comments], key=lambda token: token.span)
    words = dict(zip(document.tokens, _spaced(document.tokens), strict=True))
    lines: list[str] = []
    phrase = ""  # tokens that stay on one line
    statement: Clause | None = None
    previous: Token | None = None
    depth = 0

    def finish_phrase() -> None:
        nonlocal phrase
        if not lines[-1].strip():
            lines[-1] += phrase.lstrip()
        elif phrase and len(lines[-1]) + len(phrase) > _WIDTH:
            lines.append(_INDENT + phrase.lstrip())
        else:
            lines[-1] += phrase
        phrase = ""

    for token in stream:
        breaks = source.text.count("\n", previous.span.end, token.span.start) if previous else 1
        inside = statement is not None and token.span.start < statement.span.end
        place = statement.kind if statement else "", token.kind
        if token.kind == "COMMENT":
            starts_line = breaks > 0
        else:
            starts_line = (
                not inside
                or (previous is not None and previous.kind == "COMMENT")
                or token.kind in _STARTS_LINE
                or place in _STARTS_LINE_IN
            )
        after_comma = previous is not None and previous.kind == "COMMA" and depth == 0
        may_break = token.kind in {*_MAY_START_LINE, "COMMENT"} or place in _MAY_START_LINE_IN
        if lines and (starts_line or after_comma or may_break):
            finish_phrase()
        if starts_line:
            if breaks > 1 and not inside:
                lines.append("")  # blank lines between statements become one
            lines.append(_INDENT if inside else "")
        if token.kind == "COMMENT":
            lines[-1] += ("" if starts_line else "  ") + token.text.rstrip()
        else:
            phrase += words[token]
        statement = starts.get(token.span.start, statement)
        if token.kind in {"LPAR", "LSQB"}:
            depth += 1
        elif token.kind in {"RPAR", "RSQB"}:
            depth -= 1
        previous = token
    if lines:
        finish_phrase()

    formatted = "".join(f"{line}\n" for line in lines)
    _refuse_growth(formatted, source.file)
    if canonical_form(parse_document(formatted, source.file)) != canonical_form(document):
        raise AssertionError("the formatter would have changed the policy")
    return formatted


def format_span(document: Document, span: Span) -> str:
    """The tokens in `span` on one line, without comments."""
    first, last = (
        bisect_left(document.tokens, offset, key=lambda token: token.span.start) for offset in span
    )
    return "".join(_spaced(document.tokens[first:last])).lstrip()


def _spaced(tokens: Sequence[Token]) -> list[str]:
    """Each token's text, after the space that it needs."""
    words = []
    previous = ""
    glued = False  # whether the token follows the one before it with no space
    for token in tokens:
        glued = (
            glued
            or token.kind in {"COMMA", "COLON", "RPAR", "RSQB"}
            or (token.kind == "LPAR" and previous in _NAMES)
        )
        words.append(token.text if glued else f" {token.text}")
        is_sign = token.kind == "MINUS" and previous not in _ENDS_VALUE
        glued = is_sign or token.kind in {"LPAR", "LSQB"}
        previous = token.kind
    return words
