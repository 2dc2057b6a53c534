"""What to say about text that does not parse."""

from __future__ import annotations

import re
import unicodedata

from fairpolicy._resources import resource_folder
from fairpolicy.errors import PolicyError, did_you_mean, listing
from fairpolicy.syntax.source import MAX_DEPTH, Source, Span
from fairpolicy.syntax.tree import Token

TOO_DEEP = (
    f"a policy nests at most {MAX_DEPTH} deep, definitions included",
    "write this with fewer levels",
)

GRAMMAR = (resource_folder("grammar") / "policy.lark").read_text(encoding="utf-8")
# The grammar has a sample of each statement on a line that starts with //>.
_STATEMENTS = {sample.split()[0]: sample for sample in re.findall("(?m)^//> (.*)", GRAMMAR)}
# These words may follow almost anything, so they are rarely what is missing.
_OPTIONAL = {"and", "or", "across", "weighted", "controlling", "else", "any"}
_CONTROLLING = ["controlling", "for"]
_MISPLACED = {
    "weighted": "`weighted by` follows an aggregation: max(one_vs_all(tpr)) weighted by size",
    "controlling": "`controlling for` follows a comparison itself: one_vs_all(tpr) controlling "
    "for job",
    "else": "`else inconclusive if` follows a rule's condition, before `across` and `because`",
}
_KINDS = {
    "NAME": "a name",
    "NUMBER": "a number",
    "STRING": "text in double quotes",
    "DATE": "a date such as 2028-06-30",
    "VERSION": "a version of three numbers, such as 1.2.0",
    "EQUAL": "`=`",
    "COMMA": "`,`",
    "RPAR": "`)`",
    "LSQB": "`[`",
    "RSQB": "`]`",
}
_CHARACTERS = {
    "`": "close the name with a backtick on the same line",
    "%": "write % straight after its number, as in 80%",
    "&": "join conditions with `and`",
    "|": "join conditions with `or`; for an absolute value write abs(…)",
    "!": "a condition uses <, <=, > or >=",
    "≤": "write <=",
    "≥": "write >=",
    ";": "statements need no separator",
    ".": "write a number as 0.5, and a name that holds a dot in backticks",
    **dict.fromkeys("'“”„‘’«»", 'write text in straight double quotes: "…"'),
    **dict.fromkeys("−–—", "write a plain hyphen: -"),
}


def unexpected_character(source: Source, offset: int) -> PolicyError:
    char = source.text[offset]
    if char == '"':
        return source.error(
            Span(offset, len(source.text)),
            "this text does not end on its line, or holds an unknown escape",
            'close it with " on the same line; the only escapes are \\" and \\\\',
        )
    shown = f"`{char}`" if char.isascii() else f"`{char}` ({unicodedata.name(char, 'unnamed')})"
    hint = _CHARACTERS.get(char, "delete it, or put the name that holds it in backticks")
    return source.error(Span(offset, offset + 1), f"{shown} has no meaning here", hint)


def unexpected_token(
    source: Source,
    tokens: list[Token],
    index: int,
    accepted: set[str],
    keywords: frozenset[str],
    reserved: frozenset[str],
) -> PolicyError:
    """The error for the token at `index`, where the grammar takes only the kinds in `accepted`."""
    token = tokens[index] if index < len(tokens) else None
    previous = tokens[index - 1] if index else None
    # Any name can start a definition, so a mistyped keyword is only noticed one token later.
    if previous and previous.kind == "NAME" and accepted == {"EQUAL"}:
        if previous.text in _MISPLACED:
            problem = f"expected a new statement, found `{previous.text}`"
            return source.error(previous.span, problem, _MISPLACED[previous.text])
        likely = reserved | _STATEMENTS.keys() | {"weighted by", "controlling", "when"}
        guess = len(previous.text) > 2 and did_you_mean(previous.text, likely - {previous.text})
        return source.error(
            previous.span,
            f"`{previous.text}` is not a keyword, and no `=` follows to make it a definition",
            guess or "put a name that holds spaces in backticks, and a comma between two names",
        )
    wanted = _describe(accepted, keywords)
    hint = _hint(tokens, index, accepted, reserved)
    if previous and (token is None or _starts_next_statement(source, previous, token, accepted)):
        return source.error(previous.span, f"expected {wanted} after `{previous.text}`", hint)
    assert token is not None
    return source.error(token.span, f"expected {wanted}, found `{token.text[:40]}`", hint)


def _starts_next_statement(
    source: Source, previous: Token, token: Token, accepted: set[str]
) -> bool:
    on_later_line = source.line_of(token.span.start) > source.line_of(previous.span.start)
    begins = token.text in _STATEMENTS or token.kind == "NAME"
    return on_later_line and begins and "REQUIRE" not in accepted


def _describe(accepted: set[str], keywords: frozenset[str]) -> str:
    """The accepted kinds of token, in words."""
    if "REQUIRE" in accepted:
        return "a new statement"
    if {"NUMBER", "LPAR"} <= accepted:
        return "a value"
    # Inside a call, `=` would make a keyword argument, which is rarely what is missing.
    words = [word for kind, word in _KINDS.items() if kind in accepted]
    words = [word for word in words if word != "`=`"] or words
    clauses = {kind.lower() for kind in accepted - _KINDS.keys()} & keywords - _OPTIONAL
    words += sorted(f"`{word}`" for word in clauses)
    if "LESSTHAN" in accepted:
        words.insert(0, "a comparison such as `<=`")
    return listing(words or ["`<=`"], last="or")


def _hint(tokens: list[Token], index: int, accepted: set[str], reserved: frozenset[str]) -> str:
    """Advice for a common mistake, or else a sample of the statement that is being written."""
    unexpected = tokens[index].text if index < len(tokens) else ""
    previous = tokens[index - 1] if index else None
    if unexpected == "=" and {"IN", "LESSTHAN"} <= accepted:
        return 'a column is tested against values with `in`, as in: status in "1"'
    if previous and previous.kind == "IN" and unexpected and tokens[index].kind == "NUMBER":
        return f'values go in double quotes, numbers too: "{unexpected}"'
    if unexpected == "=" and "LESSTHAN" in accepted:
        return "a condition uses <, <=, > or >=; for closeness write abs(a - b) <= 0.01"
    if unexpected == "=" and previous and previous.text in reserved:
        return f"`{previous.text}` is a keyword: to use it as a name, put it in backticks"
    is_defined = [token.text for token in tokens[index + 1 : index + 2]] == ["="]
    if unexpected in reserved and "NAME" in accepted and (is_defined or "REQUIRE" not in accepted):
        return f"`{unexpected}` is a keyword: to use it as a name, put it in backticks"
    in_grouping = "STAR" in accepted and "PLUS" not in accepted
    if in_grouping and previous and unexpected and previous.kind == tokens[index].kind == "NAME":
        return f"put a name that holds spaces in backticks: `{previous.text} {unexpected}`"
    if unexpected in _MISPLACED:
        return _MISPLACED[unexpected]
    if (
        unexpected == ","
        and [token.text for token in tokens[index - 3 : index - 1]] == _CONTROLLING
    ):
        return "put several controls in parentheses: controlling for (job, region)"
    if unexpected == "," and previous and previous.kind == "NUMBER":
        return "write numbers with a decimal point and no separators, as in 0.05 or 1000"
    if unexpected in {"<", "<=", ">", ">="} and "REQUIRE" in accepted:
        return "a condition follows `require` or `warn`; join two comparisons with `and`"
    for position, token in reversed(list(enumerate(tokens[:index]))):
        if (
            token.text in _STATEMENTS
            and token.kind != "NAME"
            and not (position and tokens[position - 1].kind in {"IGNORE", "EXCLUDE", "WEIGH"})
        ):
            return f"a statement of this kind looks like: {_STATEMENTS[token.text]}"
        if token.kind == "EQUAL" and not accepted & {"RSQB", "LSQB", "FAILS"}:
            break
    return "a definition looks like: score = max(one_vs_all(tpr))"
