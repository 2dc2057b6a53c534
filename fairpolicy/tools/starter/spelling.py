"""A draft's statements on rows. Any name or value is written so that it parses, or is refused."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise

from fairpolicy.errors import FairPolicyError, is_forbidden, quoted
from fairpolicy.language.names import match_key, seems_no_answer
from fairpolicy.syntax.literals import string_literal
from fairpolicy.syntax.parser import name_literal

# The cap, in percent, is never fitted to the data: a cap that grew with the loss
# would allow any loss.
CAP = 10
ALLOW_UNKNOWN = f'ignore unknown up to {CAP}% because "These people\'s group is not recorded."'


def seems_lacking(value: str, is_group: bool) -> bool:
    """Among decisions and outcomes, "declined" and "refused" are answers."""
    if not is_group and re.search("decline|refused", match_key(value)):
        return False
    return seems_no_answer(value)


def can_write(text: str) -> bool:
    return not any(map(is_forbidden, text.replace("\t", "")))


def name(column: str) -> str:
    """A column as a policy writes it.

    A backtick would end the name, so it becomes a wide one. Names match in any Unicode form.
    """
    text = column if column.isprintable() else " ".join(column.split())
    return name_literal(_writable(text).replace("`", "\uff40"))


def values(texts: Iterable[str]) -> str:
    return ", ".join(string_literal(_writable(text)) for text in texts)


def split(column: str, edges: Sequence[str]) -> str:
    inner = (f"{low} to under {high}" for low, high in pairwise(edges))
    labels = [f"under {edges[0]}", *inner]
    bands = "".join(f'"{label}" < {edge} <= ' for label, edge in zip(labels, edges, strict=True))
    return f'split {name(column)} into {bands}"{edges[-1]} or over"'


def exclude(column: str, role: str, lacking: Iterable[str]) -> str:
    """Among `lacking`, the empty text is the blank."""
    tests = []
    if listed := values(filter(None, lacking)):
        tests.append(f"in {listed}")
    if "" in lacking:
        tests.append("is blank")
    condition = " or ".join(f"{name(column)} {test}" for test in tests)
    return f'exclude rows where {condition} up to {CAP}% because "These rows have no {role}."'


def _writable(text: str) -> str:
    if not can_write(text):
        raise FairPolicyError(
            f"a policy cannot spell {quoted([text])}, which holds a line break or a control code",
            "remove that character from the data",
        )
    return text
