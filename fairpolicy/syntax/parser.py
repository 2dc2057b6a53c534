"""Policy text to a syntax tree."""

from __future__ import annotations

import copy
import datetime
import hashlib
import io
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.util import cache_from_source
from itertools import pairwise
from pathlib import Path

import lark
from lark.parsers.lalr_interactive_parser import InteractiveParser

from fairpolicy._files import write_atomically
from fairpolicy.errors import FairPolicyError, PolicyError
from fairpolicy.syntax import mistakes
from fairpolicy.syntax.builder import Builder
from fairpolicy.syntax.literals import exact_number, number_value
from fairpolicy.syntax.source import MAX_DEPTH, Source, Span, make_source
from fairpolicy.syntax.tree import Document, Token

SYNTAX = 2
_KEYWORDS_OF_2 = frozenset(
    "exclude merge positive weigh cluster estimate monitor when controlling".split()
)


@cache
def grammar() -> lark.Lark:
    """Building its tables takes a third of a second, so they are kept with this module's bytecode.

    Lark's own cache would unpickle a file from the temporary folder, or one that two runs wrote.
    """
    options = {"parser": "lalr", "lexer": "basic", "keep_all_tokens": True}
    key = hashlib.sha256(repr((mistakes.GRAMMAR, options, lark.__version__)).encode()).hexdigest()
    kept = Path(cache_from_source(__file__)).with_suffix(f".{key[:16]}.tables")
    with suppress(Exception):  # it is absent or damaged
        return lark.Lark.load(io.BytesIO(kept.read_bytes()))
    built = lark.Lark(mistakes.GRAMMAR, transformer=Builder(), **options)
    if not sys.dont_write_bytecode:
        built.save(tables := io.BytesIO())
        with suppress(FairPolicyError):
            write_atomically(kept, tables.getvalue())
    return built


@cache
def _lexer() -> lark.lexer.Lexer:
    """One that keeps comments. `Lark.lex` would build it again for each text."""
    settings = copy.copy(grammar().lexer_conf)
    settings.ignore, settings.skip_validation = (), True
    return lark.lexer.BasicLexer(settings)


@cache
def free_words() -> frozenset[str]:
    """The words of syntax 2 that are also names."""
    rules = (rule for rule in grammar().rules if rule.origin.name == "_free")
    return frozenset(rule.expansion[0].name.lower() for rule in rules)


@cache
def keywords(syntax: int = SYNTAX) -> frozenset[str]:
    """The words that are no names."""
    patterns = (terminal.pattern.value for terminal in grammar().terminals)
    words = frozenset(pattern for pattern in patterns if pattern.isalpha()) - free_words()
    return words | _KEYWORDS_OF_2 if syntax >= 2 else words - _KEYWORDS_OF_2


def name_literal(name: str) -> str:
    """A name as a policy must write it."""
    plain = re.fullmatch(r"[^\W\d]\w*", name) and name not in keywords()
    return name if plain else f"`{name}`"


def parse_document(text: str, file: str = "<policy>") -> Document:
    source = make_source(text, file)
    tokens, comments, syntax = _tokenize(source)
    parser = grammar().parse_interactive()
    end = tokens[-1].span.end if tokens else 0
    depth = 0
    for index, token in enumerate([*tokens, Token("$END", "", Span(end, end))]):
        depth += (token.kind == "LPAR") - (token.kind == "RPAR")
        if depth > MAX_DEPTH:
            raise source.error(token.span, *mistakes.TOO_DEEP)
        _check_token(source, tokens, index, token)
        try:
            statements = parser.feed_token(_for_lark(token, syntax))
        except lark.UnexpectedToken:
            raise _unexpected(source, tokens, index, syntax) from None
    return Document(source, statements, tuple(tokens), tuple(comments), syntax)


def _unexpected(source: Source, tokens: list[Token], index: int, syntax: int) -> PolicyError:
    accepted = accepted_after(tokens[:index], syntax) or set()
    if syntax == 1 and 0 < index < len(tokens):
        # A word of syntax 2 is taken for a name, so it is noticed one token later.
        start = index if tokens[index].text == "controlling" else index - 1
        pair = tokens[start : start + 2]
        if len(pair) == 2 and _parser_after([*tokens[:start], *(in_syntax(t, 2) for t in pair)], 2):
            span = Span(pair[0].span.start, pair[1].span.end)
            return source.error(span, *mistakes.needs_syntax_2(f"{pair[0].text} {pair[1].text}"))
    return mistakes.unexpected_token(
        source, tokens, index, accepted, keywords(syntax), free_words()
    )


def lex(text: str) -> Iterator[Token]:
    """Every token, spaces and comments included, as syntax 1 reads it."""
    for found in lark.lexer.LexerThread.from_text(_lexer(), text).lex(None):  # type: ignore[no-untyped-call]
        kind = "NAME" if found in _KEYWORDS_OF_2 or found in free_words() else found.type
        yield Token(kind, str(found), Span(found.start_pos, found.start_pos + len(found)))


def respelled(text: str) -> str:
    """With each number as the digest spells it, if the text is made of tokens."""
    try:
        return "".join(exact_number(t.text) if t.kind == "NUMBER" else t.text for t in lex(text))
    except (lark.UnexpectedCharacters, ValueError):  # ValueError: an exponent of endless digits
        return text


def in_syntax(token: Token, syntax: int) -> Token:
    is_keyword = syntax >= 2 and token.text in _KEYWORDS_OF_2
    return token._replace(kind=token.text.upper()) if is_keyword else token


def _tokenize(source: Source) -> tuple[list[Token], list[Token], int]:
    tokens: list[Token] = []
    comments: list[Token] = []
    try:
        for token in lex(source.text):
            if token.kind != "SPACE":
                (comments if token.kind == "COMMENT" else tokens).append(token)
    except lark.UnexpectedCharacters as error:
        _syntax_of(source, tokens)
        raise mistakes.unexpected_character(source, error.pos_in_stream or 0) from None
    syntax = _syntax_of(source, tokens)
    return [in_syntax(token, syntax) for token in tokens], comments, syntax


def _syntax_of(source: Source, tokens: list[Token]) -> int:
    """Its errors come before any other, which the wrong syntax would otherwise cause."""
    syntax = 1
    for keyword, number in pairwise(tokens):
        if keyword.kind == "SYNTAX" and number.kind == "NUMBER":
            _check_token(source, [], 0, number)
            value = number_value(number.text)
            if value not in range(1, SYNTAX + 1):
                raise source.error(
                    number.span,
                    f"this release reads syntax 1 to {SYNTAX}, not syntax {number.text}",
                    "a policy in a later syntax needs a later fairpolicy",
                )
            if keyword is tokens[0]:
                syntax = int(value)
            elif value > syntax:
                raise source.error(
                    Span(keyword.span.start, number.span.end),
                    f"`syntax {value:g}` must be the first statement",
                    "move it above all others; comments may come before it",
                )
    return syntax


def _check_token(source: Source, tokens: list[Token], index: int, token: Token) -> None:
    """Faults that the grammar lets through."""
    if token.kind == "NUMBER":
        try:
            number_value(token.text)
        except ValueError:
            raise source.error(
                token.span,
                "this number is too large or too small to compute with",
                "write a number between 1e-300 and 1e300, or 0",
            ) from None
    elif token.kind == "DATE":
        try:
            datetime.date.fromisoformat(token.text)
        except ValueError:
            raise source.error(
                token.span, f"there is no day {token.text}", "write a date as year-month-day"
            ) from None
    elif token.text in {"+", "-", "*", "/"} and index > 2 and tokens[index - 3].kind == "WEIGHTED":
        raise source.error(
            token.span,
            f"`{token.text}` cannot follow a weight, where it would seem to change the weight",
            "put the whole aggregation in parentheses: (max(…) weighted by size) * 2",
        )
    elif token.text == "*" and index > 2 and tokens[index - 3].kind == "CONTROLLING":
        raise source.error(
            token.span,
            "`*` cannot follow a control, where it would seem to add another",
            "write controlling for (a, b); to multiply, put the whole comparison in parentheses",
        )


def accepted_after(tokens: list[Token], syntax: int) -> set[str] | None:
    """The kinds of token that may come next; None if these do not parse.

    It parses again, as a parser has made reductions by the time that it meets a wrong token.
    """
    parser = _parser_after(tokens, syntax)
    if parser is None:
        return None
    accepted = set(parser.accepts())  # type: ignore[no-untyped-call]
    if syntax == 1 or "NAME" in accepted:
        accepted -= {word.upper() for word in free_words()}
    return accepted - {word.upper() for word in keywords() - keywords(syntax)}


def _parser_after(tokens: list[Token], syntax: int) -> InteractiveParser | None:
    parser = grammar().parse_interactive()
    try:
        for token in tokens:
            parser.feed_token(_for_lark(token, syntax))
    except (lark.UnexpectedToken, ValueError):  # ValueError: an impossible number
        return None
    return parser


def _for_lark(token: Token, syntax: int) -> lark.Token:
    kind = token.text.upper() if syntax >= 2 and token.text in free_words() else token.kind
    return lark.Token(kind, token.text, token.span.start, end_pos=token.span.end)
