"""When two spellings name the same attribute or group."""

import re
import unicodedata
from collections.abc import Iterable
from typing import Self

_WHOLE_NUMBER = re.compile(r"(-?(?:0|[1-9][0-9]*))\.0+")
# Beside a digit a mark changes the meaning, as 1.5 is not 15. So does a last minus, as in "A-".
_SEPARATOR = re.compile(r"(?<!\d)([\s.,/_'’\x00\u200b\ufeff]|[-–](?!$))(?!\d)")

# A `merge` into one of these does not compile, so these two lists can never grow.
NO_ANSWER = frozenset("? - . na n/a #n/a <na> nan null unknown missing".split())
_NO_ANSWER_PARTS = (
    *("not available", "not provided", "not specified", "not applicable"),
    *("prefer not", "decline", "undisclosed", "not disclosed"),
)
_HOLDS_NO_ANSWER = re.compile("|".join(_NO_ANSWER_PARTS))
_TO_ANSWER = "to (answer|disclose|say|state|(self )?identify)"
_SEEMS_NO_ANSWER = re.compile(
    r"unspecified|not (stated|known|reported|recorded)|no (answer|response)|(patient )?refused"
    rf"|.*(not|n['’]t) (wish |want )?{_TO_ANSWER}.*"
)
# What a program or a spreadsheet writes where it could not get an answer.
_FAILURE = re.compile(r"(?s)\W*(api )?error(\W*|:.*)|time(d )?out|#[a-z/0]+[!?]")


def match_key(text: str) -> str:
    """Equal for spellings that differ in case, outer spaces or Unicode form, and for 1.0 and 1."""
    if text.isascii():
        key = text.strip().lower()
    else:
        key = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold()).strip()
    whole = _WHOLE_NUMBER.fullmatch(key)
    return whole[1] if whole else key


def seems_no_answer(value: str) -> bool:
    """Whether a value in the data usually stands for "no answer", and so for no group."""
    words = _as_words(value)
    return means_no_answer(words) or bool(_SEEMS_NO_ANSWER.fullmatch(words))


def means_no_answer(value: str) -> bool:
    """The fixed part of `seems_no_answer`, which a policy may not name as a group."""
    key = match_key(value)
    return key in NO_ANSWER or bool(_HOLDS_NO_ANSWER.search(key))


def is_no_class(value: str) -> bool:
    """Whether an outcome or a decision means "no answer". An application can be declined."""
    words = _as_words(value)
    is_a_refusal = re.search("decline|refused", words) and not re.search(_TO_ANSWER, words)
    return (seems_no_answer(value) and not is_a_refusal) or bool(_FAILURE.fullmatch(words))


def _as_words(value: str) -> str:
    """The value's key, with `not_stated` and `not-stated` as `not stated`."""
    return re.sub(r"(?<=\w)[_-](?=\w)", " ", match_key(value))


def similar_names(names: Iterable[str]) -> list[tuple[str, ...]]:
    """The sets of names that differ only in punctuation or spaces."""
    by_letters: dict[str, list[str]] = {}
    for name in names:
        by_letters.setdefault(_SEPARATOR.sub("", match_key(name)), []).append(name)
    return [tuple(alike) for alike in by_letters.values() if len(alike) > 1]


class AnyOf(tuple[str, ...]):
    """The grouping `any 3 of (…)`: its attributes, of which a group uses up to `depth`."""

    depth: int

    def __new__(cls, attributes: Iterable[str], depth: int) -> Self:
        grouping = super().__new__(cls, attributes)
        grouping.depth = depth
        return grouping

    def __getnewargs__(self) -> tuple[tuple[str, ...], int]:
        return tuple(self), self.depth

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AnyOf) and self.__getnewargs__() == other.__getnewargs__()

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return hash(self.__getnewargs__())


def ordered_key(attributes: Iterable[str]) -> tuple[str, ...]:
    """Equal for `sex * age` and `Sex * Age`. Only a depth's key starts with a space."""
    keys = tuple(map(match_key, attributes))
    return (*keys, f" any {attributes.depth}") if isinstance(attributes, AnyOf) else keys


def grouping_key(attributes: Iterable[str]) -> frozenset[str]:
    """Equal for `sex * age` and `Age * Sex`."""
    return frozenset(ordered_key(attributes))


def grouping_names(attributes: Iterable[str]) -> list[str]:
    """A grouping as a result lists it, where all of an `any … of` is one name."""
    if isinstance(attributes, AnyOf):
        return [f"any {attributes.depth} of ({', '.join(attributes)})"]
    return list(attributes)


def grouping_text(attributes: Iterable[str]) -> str:
    return " * ".join(grouping_names(attributes))
