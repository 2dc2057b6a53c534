"""What each report of monitoring opens with: when it began, who is worse off and by how much."""

from collections.abc import Iterator
from itertools import takewhile

from fairpolicy.errors import counted, listing, printable
from fairpolicy.language.english import percent
from fairpolicy.report import words
from fairpolicy.report.opening import (
    MEASURED,
    QUALIFIED,
    Opening,
    Told,
    lead,
    not_judged,
    standing_of_pass,
)
from fairpolicy.results.figures import Style
from fairpolicy.results.outcome import FAIL, INCONCLUSIVE, PASS
from fairpolicy.results.wording import capitalised, spoken
from fairpolicy.tools.monitor.entries import window_text
from fairpolicy.tools.monitor.outcome import LEFT_OUT, Monitored, Period, Rule, Story, Watched

_NEXT = {
    FAIL: "Ask the model's owner what changed at that time, and to put it right.",
    INCONCLUSIVE: "Do not take this for a pass. Ask for what is missing, and monitor again.",
    QUALIFIED: "Weigh what is noted here before you rely on this pass, and keep monitoring.",
    MEASURED: "Weigh the figures yourself. For an alarm to be possible, add a limit to the policy.",
    PASS: "Keep monitoring.",
}
_RENEW = "Renew the policy with a new span, and have it approved again."


def opening(outcome: Monitored) -> Opening:
    tone, label = _standing(outcome)
    advice = _NEXT[MEASURED if outcome.verdict == PASS and not outcome.has_mark else tone]
    return Opening(
        tone,
        label,
        " ".join([_verdict(outcome), *_history(outcome)]),
        [printable(own.text) for own in outcome.cautions],
        list(_findings(outcome)),
        _RENEW if outcome.has_ended else advice,
        list(map(printable, _reservations(outcome))),
    )


def alarm_text(outcome: Monitored) -> str | None:
    """The worst finding of the latest alarm."""
    told = (own for last in outcome.alarms[-1:] for own in _of_period(outcome, last))
    return next((f"{own.lead} {own.text}" for own in told), None)


def rule_title(rule: Rule) -> str:
    is_named = rule.name.isidentifier()
    return capitalised(spoken(rule.name)) if is_named else f"Rule {rule.number + 1}"


def result_text(outcome: Monitored, result: Watched, rule: Rule) -> str:
    """Its window's figures in people's units, or else its reason."""
    if not result.window:
        return result.reason
    pairs = zip(rule.parts, result.window.parts, strict=False)
    values = [
        Style(part.unit).telling_apart([(own.value, own.limit)])(own.value) for part, own in pairs
    ]
    return f"{window_text(result.window, outcome.span.unit)}: {listing(values, len(values))}."


def data_line(outcome: Monitored) -> str:
    span, source = outcome.span, words.source_text(outcome.evidence, path=False)
    people = counted(sum(own.people for own in outcome.periods), "person", "people")
    risk = percent(round(1 - outcome.confidence.level, 12))
    return printable(
        f"As of {outcome.as_of}, on {source}: {people} in "
        f"{len(outcome.periods):,} of {counted(span.periods, span.unit)}. For a rule that the "
        f"model meets, the chance of any false alarm from {span.start} until {span.until} is at "
        f"most {risk}. {words.approval_text(outcome.approval)}"
    )


def _standing(outcome: Monitored) -> tuple[str, str]:
    if outcome.verdict != PASS:
        return outcome.verdict, outcome.verdict.upper()
    rules = outcome.periods[-1].rules
    marks = {
        "EARLIER ALARMS": bool(outcome.first_alarm),
        "WAIVERS": any(own.waiver for own in rules),
        "WARNINGS": any(own.level == "warn" and own.verdict != PASS for own in rules),
        "CAUTIONS": bool(outcome.cautions),
        "RULES NOT MONITORED": any(own.level == "require" for own in outcome.not_monitored),
    }
    return standing_of_pass(marks, outcome.has_mark)


def _verdict(outcome: Monitored) -> str:
    span = outcome.span
    if outcome.has_ended:
        return (
            f"The policy's monitoring ended on {span.until}, so nothing speaks for the model now."
        )
    if not outcome.periods:
        return f"The first {span.unit} of the span, which starts on {span.start}, has not finished."
    if not any(own.level == "require" for own in outcome.monitored):
        return "No required rule can be monitored, so the model can neither pass nor fail."
    last = f"{when(outcome.periods[-1])}, the last finished {span.unit}"
    if outcome.verdict == FAIL:
        return f"The model does not meet this policy in {last}."
    if outcome.verdict == INCONCLUSIVE:
        return f"These data cannot show that the model meets this policy in {last}."
    if not outcome.has_mark:
        return "No required rule that is monitored sets a pass mark, so no alarm can be raised."
    if any(own.waiver and own.level == "require" for own in outcome.periods[-1].rules):
        return f"In {last}, the model passes only by a waiver."
    return f"In {last}, the model meets the rules that are monitored."


def when(period: Period) -> str:
    """Few people know when a numbered week was."""
    day = period.first_day
    return period.period + (f" (from {day.day} {day:%B %Y})" if "W" in period.period else "")


def _history(outcome: Monitored) -> Iterator[str]:
    """An alarm lasts until a period passes."""
    alarms, unit = outcome.alarms, outcome.span.unit
    unpassed = takewhile(lambda own: own.verdict != PASS, reversed(outcome.periods))
    standing = [own for own in unpassed if own.verdict == FAIL]
    if standing:
        began = standing[-1]
        windows = [r.window for r in began.rules if r.verdict == FAIL and r.level == "require"]
        longest = max(filter(None, windows), key=lambda own: own.periods)
        since = (
            f", on the {longest.periods} {unit}s from {longest.first}"
            if longest.periods > 1
            else ""
        )
        yield f"The alarm began in {when(began)}{since}."
    if earlier := alarms[: len(alarms) - len(standing)]:
        first, last = when(earlier[0]), earlier[-1].period
        if len(earlier) == 1:
            yield f"There was an earlier alarm, in {first}."
        else:
            yield f"There were {len(earlier):,} earlier alarms, between {first} and {last}."
    elif outcome.periods and outcome.has_mark and not alarms:
        yield "There has been no alarm."


def _findings(outcome: Monitored) -> Iterator[Told]:
    for last in outcome.periods[-1:]:
        yield from _of_period(outcome, last)
        unpassed = sum(own.verdict != PASS for own in last.rules)
        if (more := unpassed - sum(own.period == last.period for own in outcome.stories)) > 0:
            yield Told("Below:", f"{counted(more, 'more check')} that did not pass.")
        if last.verdict != FAIL and (alarm := alarm_text(outcome)):
            yield Told("The latest alarm:", alarm)


def _of_period(outcome: Monitored, period: Period) -> Iterator[Told]:
    """Those that do not pass, or else one that does. A stopped feed is said once."""
    stories = [own for own in outcome.stories if own.period == period.period]
    unmet = [own for own in stories if period.rules[own.result].verdict != PASS]
    by_text: dict[str, Told] = {}
    judged = [own for own in stories if not outcome.is_formality(period.rules[own.result])]
    for story in unmet or judged[:1]:
        told = _told(outcome, period, story)
        by_text.setdefault(told.text, told)
    return iter(by_text.values())


def _told(outcome: Monitored, period: Period, story: Story) -> Told:
    result = period.rules[story.result]
    place = words.place(result)
    said = " ".join(story.sentences)
    over = window_text(result.window, outcome.span.unit) if result.window else f"In {period.period}"
    said = f"{over}: {said[0].lower()}{said[1:]}" if said else ""
    text = said if result.window and said else f"{result.reason} {said}".strip()
    return Told(
        printable(lead(result.level, result.verdict, place, story.worse_off)), printable(text)
    )


def _reservations(outcome: Monitored) -> Iterator[str]:
    titles = {own.number: rule_title(own) for own in outcome.monitored}
    if unwatched := [
        own.name if own.name == own.condition else f"{own.condition}, in {own.name}"
        for own in outcome.not_monitored
    ]:
        yield f"Counts and tests are not monitored, so check these apart: {'; '.join(unwatched)}."
    for last in outcome.periods[-1:]:
        yield from dict.fromkeys(
            f"{titles[own.number]} is waived until {waiver.until}. Reason: {waiver.because}"
            for own in last.rules
            if (waiver := own.waiver)
        )
        ignored = ((own.because, own.group, own.stratum) for own in last.groups if own.because)
        yield from not_judged(ignored, f" on {last.period} alone")
    yield from (note for note in outcome.notes if note.startswith(LEFT_OUT))
    yield from filter(None, [words.reading_text(outcome.evidence)])
