"""What is asked before a first policy is drafted, and how the answers are read.

The questions on gaps, focus and pattern are those of Monnier and George, section 5.1; the one on
small groups is their section 3.3.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Protocol, TypeVar

from fairpolicy.errors import FairPolicyError, printable
from fairpolicy.language.names import match_key

_T = TypeVar("_T")
_HALF = Decimal(50)


@dataclass(frozen=True)
class Question:
    """`choices` maps each answer to what it means."""

    text: str
    choices: dict[str, str]
    default: str | None = None


QUESTIONS = {
    "harm": Question(
        "Which harm matters most?",
        {
            "missed-benefit": "people who merit a positive decision do not get it",
            "false-accusation": "people who did nothing to merit it are flagged",
            "unequal-selection": "some groups are selected less often, whatever their outcomes",
        },
    ),
    "gaps": Question(
        "Does the size of gaps matter more, or how often they occur?",
        {"size": "how wide the gaps are", "frequency": "how many gaps are too wide"},
        "size",
    ),
    "focus": Question(
        "Does the worst case matter more, or the overall amount of bias?",
        {"worst-case": "the widest gaps decide", "total": "narrower gaps count too"},
        "worst-case",
    ),
    "pattern": Question(
        "Which pattern must not escape?",
        {
            "blocks": "blocks of groups far apart, so each group is set against each other",
            "lone-groups": "one group apart from the crowd, so each is set against everyone",
        },
        "blocks",
    ),
    "small_groups": Question(
        "How much should small groups count?",
        {
            "same": "as much as large ones",
            "more": "more, since they are easily overlooked",
            "less": "less, since their figures are less certain",
        },
        "same",
    ),
}
# Two of the harms say by themselves whether it is good to be selected. For the third it is asked.
DIRECTION = Question(
    "Is a positive decision good for the person who gets it?",
    {
        "better": "yes, as with a loan or an interview",
        "worse": "no, as with a fraud alert",
        "unknown": "that depends, so reports should call no group worse off",
    },
    "unknown",
)
ALL_QUESTIONS = QUESTIONS | {"direction": DIRECTION}
_DIRECTION_OF_HARM = {"missed-benefit": "better", "false-accusation": "worse"}


class Asker(Protocol):
    """Puts the questions to the user. `given` has the answers that came beforehand, by name."""

    asks: bool
    given: Mapping[str, Any]

    def say(self, text: str) -> None:
        """Shows the text, if there is a user to ask."""

    def choose(self, name: str) -> str:
        """The answer to one of ALL_QUESTIONS."""

    def confirm(self, question: str) -> bool:
        """Asks for a yes or a no."""

    def read(
        self,
        name: str,
        question: str,
        default: str | None,
        parse: Callable[[str], _T],
        offer: str = "",
        select: Callable[[Any], str | None] | None = None,
    ) -> _T:
        """A free answer, which `parse` reads or refuses.

        With no `default`, a missing answer is an error, and `offer` is its hint. `select` finds
        the answer where the given value holds several.
        """


class TableAnswers(Protocol):
    """Asks about a table. `statements` has those that follow from the answers."""

    statements: list[str]

    def ask(self, harm: str) -> tuple[str, ...]:
        """Asks all its questions, and returns the columns of the groups."""


@dataclass(frozen=True)
class Answers:
    """`limit` is a gap and `share` a share of gaps, both in percent.

    `rows` holds the statements that were drafted from a table.
    """

    name: str
    attributes: tuple[str, ...]
    intersect: bool
    harm: str
    gaps: str
    focus: str
    pattern: str
    small_groups: str
    limit: Decimal
    share: Decimal
    rows: tuple[str, ...] = ()
    direction: str = "unknown"


def ask_questions(asker: Asker, table: TableAnswers | None = None) -> Answers:
    chosen = {name: asker.choose(name) for name in QUESTIONS}
    implied = _DIRECTION_OF_HARM.get(chosen["harm"])
    chosen["direction"] = asker.given["direction"] or implied or asker.choose("direction")
    limit, share = _ask_limits(asker, chosen["gaps"], chosen["focus"])
    asker.say("")
    if table:
        attributes = table.ask(chosen["harm"])
    else:
        question = "Columns that hold the groups, such as sex,age (or none yet)"
        attributes = asker.read("groups", question, "", _read_attributes)
    intersect = asker.given["intersect"]
    if intersect is None and asker.asks and len(attributes) > 1:
        intersect = asker.confirm("Judge the groups' intersection too?")
    name = asker.read("name", "Name of the policy", "Fairness policy", _read_name)
    rows = tuple(table.statements) if table else ()
    return Answers(
        name, attributes, intersect is not False, limit=limit, share=share, rows=rows, **chosen
    )


def _ask_limits(asker: Asker, gaps: str, focus: str) -> tuple[Decimal, Decimal]:
    """The gap that is accepted, and the share of gaps that may be wider."""
    counts_gaps = gaps == "frequency"
    if asker.given["share"] is not None and not counts_gaps:
        raise FairPolicyError("--share counts wide gaps", "add --gaps frequency, or drop it")
    gap, share = _suggested_limits(gaps, focus)
    asker.say("\nThe limits are the board's choice. What is offered is only a starting value.")
    limit = asker.read("limit", "Gap that the board accepts", gap, _read_percent)
    if not counts_gaps:
        return limit, _read_percent(share)
    return limit, asker.read("share", "Share of gaps that may be wider", share, _read_percent)


def _suggested_limits(gaps: str, focus: str) -> tuple[str, str]:
    """Starting values for the gap and the share. A high threshold looks at worst cases alone."""
    if gaps == "frequency":
        return ("10%", "10%") if focus == "worst-case" else ("3%", "25%")
    return ("5%" if focus == "worst-case" else "3%"), "0%"


def _read_percent(text: str) -> Decimal:
    """`5%` or `0.05`, as 5."""
    match = re.fullmatch(r"\s*([0-9]{1,9}(?:\.[0-9]{1,9})?|\.[0-9]{1,9})\s*(%?)\s*", text)
    percent = Decimal(match[1]) * (1 if match[2] else 100) if match else None
    if percent is None or percent >= _HALF:
        raise FairPolicyError(
            f"{text[:40]!r} is not a share from 0% to below 50%", "write, for example, 5% or 0.05"
        )
    return percent


def _read_attributes(text: str) -> tuple[str, ...]:
    names = [name.strip() for name in text.split(",") if name.strip()]
    for name in names:
        if set(name) & set("`*") or printable(name) != name:
            raise FairPolicyError(
                f"{name[:40]!r} cannot be an attribute's name here",
                "give column names with commas between them, such as sex,age; their "
                "intersection is added for you",
            )
    if len(set(map(match_key, names))) < len(names):
        raise FairPolicyError("an attribute is named twice", "name each once")
    return tuple(names)


def _read_name(text: str) -> str:
    if not text.strip() or printable(text) != text:
        raise FairPolicyError("a policy's name is one line of text", "such as: Consumer credit")
    return text.strip()
