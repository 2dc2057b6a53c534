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

LATEST_SYNTAX = 2
# Policies may use any other word as a name, so this list can never grow.
RESERVED_WORDS = frozenset(
    """
    across and because by confidence example expect fails given groups ignore in into maximize
    metric minimize or owner passes policy require review split strata syntax to unknown until up
    version waive warn weighted where within
    """.split()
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
    """A lexer that keeps comments. `Lark.lex` would build it again for each text."""
    settings = copy.copy(grammar().lexer_conf)
    settings.ignore, settings.skip_validation = (), True
    return lark.lexer.BasicLexer(settings)


@cache
def keywords() -> frozenset[str]:
    """All the words of the grammar, reserved or not."""
    patterns = (terminal.pattern.value for terminal in grammar().terminals)
    return frozenset(pattern for pattern in patterns if pattern.isalpha())


def name_literal(name: str) -> str:
    """A name as a policy must write it."""
    plain = re.fullmatch(r"[^\W\d]\w*", name) and name not in RESERVED_WORDS
    return name if plain else f"`{name}`"


def parse_document(text: str, file: str = "<policy>") -> Document:
    source = make_source(text, file)
    tokens, comments = _tokenize(source)
    parser = grammar().parse_interactive()
    depth = 0
    for index in range(len(tokens)):
        token = tokens[index] = _in_its_place(parser, tokens, index)
        if token.kind == "LPAR":
            depth += 1
        elif token.kind == "RPAR":
            depth -= 1
        if depth > MAX_DEPTH:
            raise source.error(token.span, *mistakes.TOO_DEEP)
        _check_token(source, tokens, index, token)
        try:
            parser.feed_token(_for_lark(token))
        except lark.UnexpectedToken:
            raise _unexpected(source, tokens, index) from None
    try:
        statements = parser.feed_token(lark.Token("$END", ""))
    except lark.UnexpectedToken:
        raise _unexpected(source, tokens, len(tokens)) from None
    return Document(source, statements, tuple(tokens), tuple(comments))


def _in_its_place(parser: InteractiveParser, tokens: list[Token], index: int) -> Token:
    """The token at `index`, as a keyword if it is a word that the grammar takes at this point."""
    token = tokens[index]
    if token.kind != "NAME" or token.text not in keywords():
        return token
    following = tokens[index + 1].kind if index + 1 < len(tokens) else "$END"
    # The keyword `any` stands where a name may too, and only a number after it tells them apart.
    is_name = following == "EQUAL" or (token.text == "any" and following != "NUMBER")
    if is_name or token.text.upper() not in parser.choices():  # type: ignore[no-untyped-call]
        return token
    return token._replace(kind=token.text.upper())


def with_keywords(tokens: list[Token]) -> list[Token]:
    """Marks the keywords among the tokens of a text that may not parse, as in an editor."""
    marked = []
    parser = grammar().parse_interactive()
    for index in range(len(tokens)):
        token = _in_its_place(parser, tokens, index)
        if not _feed(parser, token):
            # The statement is unfinished, so this token may start the next one.
            parser = grammar().parse_interactive()
            token = _in_its_place(parser, tokens, index)
            if not _feed(parser, token):
                parser = grammar().parse_interactive()
        marked.append(token)
    return marked


def _unexpected(source: Source, tokens: list[Token], index: int) -> PolicyError:
    accepted = accepted_after(tokens[:index]) or set()
    return mistakes.unexpected_token(source, tokens, index, accepted, keywords(), RESERVED_WORDS)


def lex(text: str) -> Iterator[Token]:
    """Every token, spaces and comments included. A word that is not reserved comes as a name."""
    for lexeme in lark.lexer.LexerThread.from_text(_lexer(), text).lex(None):  # type: ignore[no-untyped-call]
        kind = "NAME" if lexeme in keywords() and lexeme not in RESERVED_WORDS else lexeme.type
        yield Token(kind, str(lexeme), Span(lexeme.start_pos, lexeme.start_pos + len(lexeme)))


def respelled(text: str) -> str:
    """The text with each number as the digest spells it, or unchanged if it cannot be lexed."""
    try:
        return "".join(
            exact_number(token.text) if token.kind == "NUMBER" else token.text
            for token in lex(text)
        )
    except (lark.UnexpectedCharacters, ValueError):  # ValueError: an exponent of endless digits
        return text


def _tokenize(source: Source) -> tuple[list[Token], list[Token]]:
    tokens: list[Token] = []
    comments: list[Token] = []
    try:
        for token in lex(source.text):
            if token.kind == "COMMENT":
                comments.append(token)
            elif token.kind != "SPACE":
                tokens.append(token)
    except lark.UnexpectedCharacters as error:
        _refuse_later_syntax(source, tokens)
        raise mistakes.unexpected_character(source, error.pos_in_stream or 0) from None
    _refuse_later_syntax(source, tokens)
    return tokens, comments


def _refuse_later_syntax(source: Source, tokens: list[Token]) -> None:
    """This error comes before any other, which an unknown syntax would otherwise cause."""
    for keyword, number in pairwise(tokens):
        if keyword.kind == "SYNTAX" and number.kind == "NUMBER":
            _check_token(source, [], 0, number)
            if number_value(number.text) not in range(1, LATEST_SYNTAX + 1):
                raise source.error(
                    number.span,
                    f"this release reads syntax 1 to {LATEST_SYNTAX}, not syntax {number.text}",
                    "a policy in a later syntax needs a later fairpolicy",
                )


def _check_token(source: Source, tokens: list[Token], index: int, token: Token) -> None:
    """Refuses the faults that the grammar lets through."""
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


def accepted_after(tokens: list[Token]) -> set[str] | None:
    """The kinds of token that may come next; None if these do not parse.

    It parses again, as a parser has made reductions by the time that it meets a wrong token.
    """
    parser = grammar().parse_interactive()
    if not all(_feed(parser, token) for token in tokens):
        return None
    return set(parser.accepts())  # type: ignore[no-untyped-call]


def _feed(parser: InteractiveParser, token: Token) -> bool:
    """Whether the parser took the token."""
    try:
        parser.feed_token(_for_lark(token))
    except (lark.UnexpectedToken, ValueError):  # ValueError: an impossible number
        return False
    return True


def _for_lark(token: Token) -> lark.Token:
    return lark.Token(token.kind, token.text, token.span.start, end_pos=token.span.end)
