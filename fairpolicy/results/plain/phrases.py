"""Groups and rates in the policy's own words."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fairpolicy.errors import listing, printable
from fairpolicy.language.directions import better_way
from fairpolicy.language.english import describe_part
from fairpolicy.language.expressions import Arithmetic, Expression, proportion_in
from fairpolicy.language.metrics import TALLIES
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.rows import EachClass
from fairpolicy.results.outcome import PEOPLE
from fairpolicy.results.wording import group_text, spoken

# Words that follow "people who", where the fact is true and where it is false.
_DEFAULTS = {
    "label": ("have a positive outcome", "have a negative outcome"),
    "decision": ("are given a positive decision", "are given a negative decision"),
    "correct": ("are given the right decision", "are given the wrong decision"),
    "above_median": ("are scored above the median", "are scored at or below the median"),
}
# Only after these is "not" sure to be grammatical.
_AUXILIARIES = frozenset("are were will would can could should might must".split())
# A value such as "1", "F" or "yes" says nothing without its attribute.
_CODE = re.compile(r"(?!m[ae]n$|old$).{0,3}|[-+.,\d]+|true|false|none|other", re.IGNORECASE)


class Predicate(NamedTuple):
    """`words` follow "people who". They are `denied` where they cannot simply be turned round."""

    words: str
    denied: bool = False

    @property
    def present(self) -> str:
        return f"are not among those who {self.words}" if self.denied else self.words

    @property
    def otherwise(self) -> str:
        """What would have been true of them."""
        verb, _, rest = self.present.partition(" ")
        if verb not in ("are", "were"):
            return f"would have been among those who {self.words}"
        if rest.startswith("not "):
            return f"would not have been {rest.removeprefix('not ')}"
        return f"would have been {rest}"


class Rate(NamedTuple):
    """The share of whom `event` is true, among everybody or those of whom `given` is.

    `affirmed` is the event or, if `sign` is -1, the opposite of a negative one.
    """

    event: Predicate
    given: Predicate | None
    affirmed: Predicate
    sign: int


class Phrases:
    """Words rates with the policy's own names for a positive outcome and a positive decision.

    Where classes are judged in turn, `cutoff` is the one that is positive now.
    """

    def __init__(self, policy: TypedPolicy, cutoff: object = None) -> None:
        self._policy = policy
        self.noun = printable(policy.row_noun or PEOPLE)
        self._who = "who" if self.noun == PEOPLE else "that"
        stated = {"label": policy.outcome, "decision": policy.decision}
        self._words = {}
        if cutoff is not None and isinstance(policy.whens.get("y_pred"), EachClass):
            self._words["decision"] = f"are classed as “{cutoff}”"
            if policy.classes:
                self._words["label"] = f"are in fact “{cutoff}”"
        self._words |= {
            fact: positive.words for fact, positive in stated.items() if positive and positive.words
        }

    def rate(self, subject: Expression) -> Rate | None:
        if not (metric := proportion_in(subject)) or metric.is_own:
            return None
        events, others = (TALLIES[name].facts.items() for name in metric.kind.tallies)
        while isinstance(subject, Arithmetic):  # In `1 - p` the events are those that `p` leaves.
            events, others = others, events
            subject = subject.operands[1]
        given = [self._predicate(*fact) for fact in events & others]
        fact, truth = (events - others).pop()
        return Rate(
            event=self._predicate(fact, truth),
            given=given[0] if given else None,
            affirmed=self._predicate(fact, True),
            sign=1 if truth else -1,
        )

    def better(self, subject: Expression) -> int:
        return better_way(self._policy, subject)

    def among(self, given: Predicate) -> str:
        """Opens a sentence on those of whom the predicate is true."""
        which = f"{self.noun} {self._who} {given.words}"
        return f"Of all except the {which}" if given.denied else f"Of {which}"

    def lack(self, subject: Expression, who: Sequence[str]) -> str | None:
        """Why a rate among some people has no value for these groups, and what would give one."""
        if not (rate := self.rate(subject)) or not rate.given:
            return None
        return (
            f"In {listing(who, 3)}, the data hold no {self.noun} {self._who} {rate.given.present}, "
            f"so {describe_part(subject)} cannot be measured. Data with such {self.noun} would "
            "settle it."
        )

    def _predicate(self, fact: str, truth: bool) -> Predicate:
        if fact.startswith("baseline_"):
            of_model = self._predicate(fact.removeprefix("baseline_"), truth)
            return of_model._replace(words=f"{of_model.words} under the baseline model")
        if fact not in self._words:
            if_true, if_false = _DEFAULTS[fact]
            return Predicate(if_true if truth else if_false)
        words = printable(self._words[fact].strip())
        verb, _, rest = words.partition(" ")
        if truth or verb not in _AUXILIARIES:
            return Predicate(words, denied=not truth)
        if rest.startswith("not "):
            return Predicate(f"{verb} {rest.removeprefix('not ')}")
        return Predicate(f"{verb} not {rest}".strip())


def group_name(described: Mapping[str, str], in_full: bool = False) -> str:
    """Such as `female & under 25`, or `tier: 1`. `in_full` names the attributes, however plain."""
    return group_text(
        [
            f"{spoken(attribute)}: {value}" if in_full or _CODE.fullmatch(value) else value
            for attribute, value in described.items()
        ]
    )


def the_group(described: Mapping[str, str], in_full: bool = False) -> str:
    return f"the group “{group_name(described, in_full)}”"
