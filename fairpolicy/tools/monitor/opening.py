"""What each report of monitoring opens with: when it began, who is worse off and by how much."""

from collections.abc import Iterator
from itertools import takewhile

from fairpolicy.errors import printable
from fairpolicy.report import words
from fairpolicy.report.document import Badge
from fairpolicy.report.opening import (
    MEASURED,
    QUALIFIED,
    Highlight,
    Opening,
    lead_text,
    more_below,
    not_judged,
    pass_badge,
)
from fairpolicy.results.outcome import FAIL, INCONCLUSIVE, PASS
from fairpolicy.results.wording import capitalised, spoken
from fairpolicy.tools.monitor.entries import window_text
from fairpolicy.tools.monitor.outcome import (
    LEFT_OUT,
    JudgedPeriod,
    Monitored,
    MonitoredRule,
    PeriodStory,
)

_NEXT_STEPS = {
    FAIL: "Ask the model's owner what changed at that time, and to put it right.",
    INCONCLUSIVE: "Do not take this for a pass. Ask for what is missing, and monitor again.",
    QUALIFIED: "Weigh what is noted here before you rely on this pass, and keep monitoring.",
    MEASURED: "Weigh the figures yourself. For an alarm to be possible, add a limit to the policy.",
    PASS: "Keep monitoring.",
}
_RENEW = "Renew the policy with a new span, and have it approved again."


def opening(outcome: Monitored) -> Opening:
    badge = _verdict_badge(outcome)
    is_only_measured = outcome.verdict == PASS and not outcome.has_mark
    next_step = _NEXT_STEPS[MEASURED if is_only_measured else badge.tone]
    return Opening(
        tone=badge.tone,
        label=badge.label,
        verdict=" ".join([_verdict_text(outcome), *_alarm_history(outcome)]),
        cautions=[printable(caution.text) for caution in outcome.cautions],
        findings=list(_highlights(outcome)),
        next_step=_RENEW if outcome.has_ended else next_step,
        reservations=list(map(printable, _reservations(outcome))),
    )


def other_notes(outcome: Monitored) -> list[str]:
    """Gives the notes that the opening does not."""
    in_opening = {*(caution.text for caution in outcome.cautions), *_notes_on_left_out(outcome)}
    return [note for note in outcome.notes if note not in in_opening]


def _notes_on_left_out(outcome: Monitored) -> list[str]:
    """The stored format gives a note no kind, so these are known by their fixed first words."""
    return [note for note in outcome.notes if note.startswith(LEFT_OUT)]


def alarm_text(outcome: Monitored) -> str | None:
    """Gives the worst finding of the latest alarm."""
    alarms = outcome.alarms
    highlights = _period_highlights(outcome, alarms[-1]) if alarms else []
    return f"{highlights[0].lead} {highlights[0].text}" if highlights else None


def rule_title(rule: MonitoredRule) -> str:
    is_named = rule.name.isidentifier()
    return capitalised(spoken(rule.name)) if is_named else f"Rule {rule.number + 1}"


def _verdict_badge(outcome: Monitored) -> Badge:
    if outcome.verdict != PASS:
        return Badge(outcome.verdict, outcome.verdict.upper())
    results = outcome.periods[-1].rules
    blemishes = {
        "EARLIER ALARMS": bool(outcome.first_alarm),
        "WAIVERS": any(result.waiver for result in results),
        "WARNINGS": any(result.level == "warn" and result.verdict != PASS for result in results),
        "CAUTIONS": bool(outcome.cautions),
        "RULES NOT MONITORED": any(rule.level == "require" for rule in outcome.not_monitored),
    }
    return pass_badge(blemishes, outcome.has_mark)


def _verdict_text(outcome: Monitored) -> str:
    span = outcome.span
    if outcome.has_ended:
        return (
            f"The policy's monitoring ended on {span.until}, so nothing speaks for the model now."
        )
    if not outcome.periods:
        return f"The first {span.unit} of the span, which starts on {span.start}, has not finished."
    if not any(rule.level == "require" for rule in outcome.monitored):
        return "No required rule can be monitored, so the model can neither pass nor fail."
    last = f"{_period_text(outcome.periods[-1], span.unit)}, the last finished {span.unit}"
    if outcome.verdict == FAIL:
        return f"The model does not meet this policy in {last}."
    if outcome.verdict == INCONCLUSIVE:
        return f"These data cannot show that the model meets this policy in {last}."
    if not outcome.has_mark:
        return "No required rule that is monitored sets a pass mark, so no alarm can be raised."
    if any(result.waiver and result.level == "require" for result in outcome.periods[-1].rules):
        return f"In {last}, the model passes only by a waiver."
    return f"In {last}, the model meets the rules that are monitored."


def _period_text(period: JudgedPeriod, unit: str) -> str:
    """A week comes with its first day, as few people know when a numbered week was."""
    if unit != "week":
        return period.period
    return f"{period.period} (from {period.first_day.day} {period.first_day:%B %Y})"


def _alarm_history(outcome: Monitored) -> Iterator[str]:
    """An alarm lasts until a period passes."""
    alarms = outcome.alarms
    unit = outcome.span.unit
    since_last_pass = takewhile(lambda period: period.verdict != PASS, reversed(outcome.periods))
    lasting = [period for period in since_last_pass if period.verdict == FAIL]
    if lasting:
        yield _alarm_start(lasting[-1], unit)
    if earlier := alarms[: len(alarms) - len(lasting)]:
        first, last = _period_text(earlier[0], unit), earlier[-1].period
        if len(earlier) == 1:
            yield f"There was an earlier alarm, in {first}."
        else:
            yield f"There were {len(earlier):,} earlier alarms, between {first} and {last}."
    elif outcome.periods and outcome.has_mark and not alarms:
        yield "There has been no alarm."


def _alarm_start(period: JudgedPeriod, unit: str) -> str:
    windows = [
        result.window
        for result in period.rules
        if result.verdict == FAIL and result.level == "require" and result.window
    ]
    longest = max(windows, key=lambda window: window.periods)
    began = f"The alarm began in {_period_text(period, unit)}"
    if longest.periods > 1:
        return f"{began}, on the {longest.periods} {unit}s from {longest.first}."
    return f"{began}."


def _highlights(outcome: Monitored) -> Iterator[Highlight]:
    if not outcome.periods:
        return
    last = outcome.periods[-1]
    yield from _period_highlights(outcome, last)
    unpassed = sum(result.verdict != PASS for result in last.rules)
    told = sum(story.period == last.period for story in outcome.stories)
    if unpassed > told:
        yield more_below(unpassed - told)
    if last.verdict != FAIL and (alarm := alarm_text(outcome)):
        yield Highlight("The latest alarm:", alarm)


def _period_highlights(outcome: Monitored, period: JudgedPeriod) -> list[Highlight]:
    """Tells of the results that do not pass, or else of one that does.

    When the data stops, every rule has the same to say, and it is said once.
    """
    stories = [story for story in outcome.stories if story.period == period.period]
    unmet = [story for story in stories if period.rules[story.result].verdict != PASS]
    judged = [story for story in stories if not outcome.is_formality(period.rules[story.result])]
    by_text: dict[str, Highlight] = {}
    for story in unmet or judged[:1]:
        highlight = _highlight(outcome, period, story)
        by_text.setdefault(highlight.text, highlight)
    return list(by_text.values())


def _highlight(outcome: Monitored, period: JudgedPeriod, story: PeriodStory) -> Highlight:
    result = period.rules[story.result]
    text = " ".join(story.sentences)
    if not text:
        text = result.reason.strip()
    elif result.window:
        text = f"{window_text(result.window, outcome.span.unit)}: {text[0].lower()}{text[1:]}"
    else:
        text = f"{result.reason} In {period.period}: {text[0].lower()}{text[1:]}".strip()
    lead = lead_text(result.level, result.verdict, words.place(result), story.worse_off)
    return Highlight(printable(lead), printable(text))


def _reservations(outcome: Monitored) -> Iterator[str]:
    if unwatched := [
        rule.name if rule.name == rule.condition else f"{rule.condition}, in {rule.name}"
        for rule in outcome.not_monitored
    ]:
        yield f"Counts and tests are not monitored, so check these apart: {'; '.join(unwatched)}."
    if outcome.periods:
        last = outcome.periods[-1]
        titles = {rule.number: rule_title(rule) for rule in outcome.monitored}
        yield from dict.fromkeys(
            f"{titles[result.number]} is waived until {result.waiver.until}. "
            f"Reason: {result.waiver.because}"
            for result in last.rules
            if result.waiver
        )
        ignored = [
            (rates.because, rates.group, rates.stratum) for rates in last.groups if rates.because
        ]
        yield from not_judged(ignored, f" on {last.period} alone")
    yield from _notes_on_left_out(outcome)
    if settings := words.reading_text(outcome.evidence):
        yield settings
