"""The one typed finding, and the sentence forms in which every report tells it."""

from collections.abc import Sequence

from fairpolicy.errors import listing
from fairpolicy.language.english import describe_part, percent
from fairpolicy.language.expressions import TOLERANCE, Expression
from fairpolicy.language.metrics import HIGHER
from fairpolicy.language.units import unit_of
from fairpolicy.results.figures import Style
from fairpolicy.results.outcome import Disparity, Interval, Reading
from fairpolicy.results.plain.phrases import Phrases
from fairpolicy.results.wording import capitalised, noun_of, singular, spoken


def disparity_of(
    phrases: Phrases, subject: Expression, sides: Sequence[Reading], is_pair: bool = False
) -> Disparity:
    """The two groups of a pair have no order, so the worse off, or else the lower, comes first."""
    way = phrases.better(subject)
    ordered = list(sides)
    if is_pair:
        ordered.sort(key=lambda side: (way or HIGHER) * side.value)
    disparity = Disparity(
        measure=subject.text,
        title=noun_of(subject),
        unit=unit_of(subject),
        better=None if not way else "higher" if way == HIGHER else "lower",
        sides=ordered,
    )
    if len(ordered) == 2:
        first, second = ordered
        if way and abs(first.value - second.value) > TOLERANCE:
            disparity.worse_off = 0 if way * first.value < way * second.value else 1
        disparity.people = events_gained(first, second.value)
    return disparity


def events_gained(side: Reading, rate: float) -> int | None:
    """How many more events the side would have had at that rate."""
    if side.counts is None or not 0 <= rate <= 1:
        return None
    return round((rate - side.value) * side.counts[1])


def who_is_worse_off(disparity: Disparity) -> str | None:
    """A pool is not named: to say that everyone else is worse off tells nobody anything."""
    if disparity.worse_off is None:
        return None
    side = disparity.sides[disparity.worse_off]
    return None if side.group is None else side.who


def figures_sentence(
    phrases: Phrases,
    subject: Expression,
    disparity: Disparity,
    style: Style,
    controls: Sequence[str] = (),
) -> str:
    """Says who has what."""
    first, *others = disparity.sides
    if rate := phrases.rate(subject):
        shares = [f"{style(side.value)} of {side.who}{_counts(side)}" for side in disparity.sides]
        sentence = ", against ".join([f"{shares[0]} {rate.event.present}", *shares[1:]])
        if rate.given:
            sentence = f"{phrases.among(rate.given)}, {sentence}"
    else:
        sentence = f"{describe_part(subject)} is {style(first.value)} for {first.who}"
        sentence += "".join(f", against {style(side.value)} for {side.who}" for side in others)
    if controls:
        mix = f"With the same mix of {listing([*map(spoken, controls)])} on both sides"
        sentence = f"{mix}, {sentence[0].lower()}{sentence[1:]}"
    return capitalised(f"{sentence}.")


def chance_sentence(
    what: str, interval: Interval, style: Style, confidence: float, doubt: str = "chance"
) -> str:
    """Says how far chance could have moved the figure that is called `what`."""
    low, high = interval
    if low is None or high is None:
        span = f"at least {style(low)}" if high is None else f"at most {style(high)}"
    else:
        span = f"between {style(low).removesuffix(' points')} and {style(high)}"
    return f"Allowing for {doubt}, at {percent(confidence)} confidence, {what} is {span}."


def people_sentence(phrases: Phrases, subject: Expression, disparity: Disparity) -> str | None:
    """Says how many would have fared otherwise. With no side to blame, it is said of both."""
    if not (rate := phrases.rate(subject)):
        return None

    def moved(events: int, side: Reading) -> str:
        noun = singular(phrases.noun) if abs(events) == 1 else phrases.noun
        way = "more" if rate.sign * events > 0 else "fewer"
        where = f" in {side.who}" if side.group else ""
        return f"about {abs(events):,} {way} {noun}{where}"

    if len(disparity.sides) == 1:
        if not disparity.people:
            return None
        people = moved(disparity.people, disparity.sides[0])
        return f"At that rate, {people} {rate.affirmed.otherwise}."

    whom, other = disparity.sides
    if disparity.worse_off == 1 and other.group:
        whom, other = other, whom
    if not (events := events_gained(whom, other.value)):
        return None
    way = "higher" if other.value > whom.value else "lower"
    sentence = f"At the {way} rate, {moved(events, whom)} {rate.affirmed.otherwise}"
    if disparity.better is None and other.group and (back := events_gained(other, whom.value)):
        sentence += f"; at the other rate, {moved(back, other)}"
    return f"{sentence}."


def _counts(side: Reading) -> str:
    """An average over periods, or an estimated group, has no whole number of events."""
    if not side.counts or not all(float(count).is_integer() for count in side.counts):
        return ""
    events, among = side.counts
    return f" ({events:,.0f} of {among:,.0f})"
