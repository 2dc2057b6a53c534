"""Groups and rates in the policy's own words."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from fairpolicy.errors import listing, printable
from fairpolicy.language.english import describe_part
from fairpolicy.language.expressions import Arithmetic, Expression, proportion_in
from fairpolicy.language.metrics import TALLIES
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import match_key
from fairpolicy.results.wording import capitalised, group_text, spoken

# Words that follow "people who", where the fact is true and where it is false.
_DEFAULTS = {
    "label": ("have a positive outcome", "have a negative outcome"),
    "decision": ("are given a positive decision", "are given a negative decision"),
    "correct": ("are given the right decision", "are given the wrong decision"),
    "above_median": ("are scored above the median", "are scored at or below the median"),
}
# Only after these is "not" sure to be grammatical.
_AUXILIARIES = frozenset("are were will would can could should might must".split())
_LONGEST_CODE = 3  # A value as short as "yes" says nothing without its attribute.


class Predicate(NamedTuple):
    """`words` follow "people who". They are `denied` where they cannot simply be turned round."""

    words: str
    denied: bool = False

    @property
    def among(self) -> str:
        return f"{'Leaving aside' if self.denied else 'Of'} people who {self.words}"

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
    """Words rates with the policy's own names for a positive outcome and a positive decision."""

    def __init__(self, policy: TypedPolicy) -> None:
        stated = {"label": policy.outcome, "decision": policy.decision}
        self._words = {
            fact: positive.words for fact, positive in stated.items() if positive and positive.words
        }

    def rate(self, subject: Expression) -> Rate | None:
        if not (metric := proportion_in(subject)):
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

    def readings(
        self, subject: Expression, values: Mapping[str, str], controls: Sequence[str] = ()
    ) -> str:
        """One sentence for the values of one or two groups, by who they are."""
        (who, value), *others = values.items()
        if not (rate := self.rate(subject)):
            rest = "".join(f", against {figure} for {name}" for name, figure in others)
            return capitalised(f"{describe_part(subject)} is {value} for {who}{rest}.")
        rest = "".join(f", against {figure} of {name}" for name, figure in others)
        among = f"{rate.given.among}, " if rate.given else ""
        sentence = f"{among}{value} of {who} {rate.event.present}{rest}."
        if controls:
            mix = f"With the same mix of {listing([*map(spoken, controls)])} on both sides"
            return f"{mix}, {sentence[0].lower()}{sentence[1:]}"
        return sentence

    def lack(self, subject: Expression, who: Sequence[str]) -> str | None:
        """Why a rate among some people has no value for these groups, and what would give one."""
        if not (rate := self.rate(subject)) or not rate.given:
            return None
        return (
            f"Among {listing(who, 3)}, the data hold no people who {rate.given.present}, so "
            f"{describe_part(subject)} cannot be measured. Data with such people would settle it."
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


def those(described: Mapping[str, str], in_full: bool = False) -> str:
    """Such as: those whose sex is female. `in_full` names the attributes, however plain."""
    grouping, group = list(described), list(described.values())
    label = printable(group[0])
    if [*map(match_key, grouping)] == ["age"]:
        if label[:1].isdigit():
            return f"those aged {label}"
        if label.startswith(("under ", "over ")):
            return f"those {label}"
    is_plain = all(len(value) > _LONGEST_CODE and not value.isdigit() for value in group)
    if len(group) > 1 and is_plain and not in_full:
        return f"those in the group “{group_text(group)}”"
    pairs = zip(grouping, group, strict=True)
    return "those " + listing([f"whose {spoken(name)} is {value}" for name, value in pairs])
