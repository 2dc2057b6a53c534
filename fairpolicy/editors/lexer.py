"""Highlights policies wherever Pygments does: Sphinx, MkDocs, notebooks, `pygmentize`."""

import json
from typing import Any, ClassVar

from pygments.lexer import RegexLexer, words
from pygments.token import Comment, Keyword, Literal, Name, Number, Operator, Punctuation, String
from pygments.token import Whitespace as Space

from fairpolicy._resources import resource_folder
from fairpolicy.language.metrics import METRIC_NAMES
from fairpolicy.language.vocabulary import CALLABLE, OPTIONS
from fairpolicy.syntax.parser import RESERVED_WORDS, grammar


def _terminal(name: str) -> str:
    return grammar().get_terminal(name).pattern.to_regexp()


def _free_words() -> str:
    """The pattern for words that are keywords only in their place, from the TextMate grammar."""
    rules = json.loads((resource_folder("grammar") / "fair.tmLanguage.json").read_bytes())
    keywords = next(rule for rule in rules["patterns"] if rule["name"] == "keyword.other.fair")
    return str(keywords["match"])


class FairLexer(RegexLexer):
    name = "fairpolicy"
    aliases: ClassVar[list[str]] = ["fair", "fairpolicy"]
    filenames: ClassVar[list[str]] = ["*.fair"]

    tokens: ClassVar[dict[str, list[Any]]] = {
        "root": [
            (r"\s+", Space),
            (_terminal("COMMENT"), Comment.Single),
            (_terminal("STRING"), String.Double),
            (_terminal("DATE"), Literal.Date),
            (_terminal("VERSION"), Number),
            (_terminal("NUMBER"), Number),
            (words(sorted(RESERVED_WORDS), suffix=r"\b"), Keyword),
            (_free_words(), Keyword),
            (words(sorted(CALLABLE), suffix=r"\b"), Name.Function),
            (words(sorted(METRIC_NAMES), suffix=r"\b"), Name.Builtin),
            (words(sorted(OPTIONS), suffix=r"\b"), Name.Constant),
            (_terminal("NAME"), Name),
            (_terminal("QUOTED_NAME"), Name),
            (r"[<>]=?|[-+*/=]", Operator),
            (r"[()\[\],:]", Punctuation),
        ]
    }
