"""What each report of monitoring opens with: when it began, who is worse off and by how much."""

from collections.abc import Iterator
from itertools import compress

from fairpolicy.errors import counted, printable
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
    waiver_sentences,
)
from fairpolicy.results.outcome import FAIL, INCONCLUSIVE, PASS
from fairpolicy.results.shown import MOST_OPENING
from fairpolicy.results.wording import capitalised, spoken
from fairpolicy.tools.monitor.entries import window_text
from fairpolicy.tools.monitor.outcome import (
    LEFT_OUT,
    Episode,
    JudgedPeriod,
    Monitored,
    MonitoredRule,
    PeriodStory,
    is_alarm,
)

_NEXT_STEPS = {
    FAIL: "Ask the model's owner what changed when it began, and to put it right.",
    INCONCLUSIVE: "Do not take this for a pass. Ask for what is missing, and monitor again.",
    QUALIFIED: "Weigh what is noted here before you rely on this pass, and keep monitoring.",
    MEASURED: "Weigh the figures yourself. For an alarm to be possible, add a limit to the policy.",
    PASS: "Keep monitoring.",
}
_AFTER_MENDING = (
    "Ask the model's owner what happened then, and what is owed to those whom it touched. Keep "
    "monitoring: the alarm ends once its averages no longer reach back so far."
)
_RENEW = "Renew the policy with a new span, and have it approved again."


def opening(outcome: Monitored) -> Opening:
    badge = _verdict_badge(outcome)
    is_only_measured = outcome.verdict == PASS and not outcome.has_mark
    next_step = _NEXT_STEPS[MEASURED if is_only_measured else badge.tone]
    if outcome.verdict == FAIL and _is_mended(outcome):
        next_step = _AFTER_MENDING
    return Opening(
        tone=badge.tone,
        label=badge.label,
        verdict=" ".join([_verdict_text(outcome), *_alarm_history(outcome)]),
        cautions=[printable(caution.text) for caution in outcome.cautions],
        findings=list(_highlights(outcome)),
        next_step=_RENEW if outcome.has_ended else next_step,
        basis=words.approval_sentences(outcome.approval, outcome.title),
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
    if not alarms:
        return None
    episodes = episodes_behind(outcome, {alarms[-1].period})
    highlights = [episode_highlight(outcome, episode) for episode in episodes]
    highlights = highlights or _period_highlights(outcome, alarms[-1])
    return f"{highlights[0].lead} {highlights[0].text}" if highlights else None


def episodes_behind(outcome: Monitored, alarms: set[str]) -> list[Episode]:
    """The episodes of required rules on which the alarms of those periods rest."""
    return [
        episode
        for episode in outcome.episodes
        if episode.level == "require" and alarms.intersection(episode.alarms)
    ]


def episode_highlight(outcome: Monitored, episode: Episode) -> Highlight:
    unit = outcome.span.unit
    periods = {period.period: period for period in outcome.periods}
    began = _period_text(periods[episode.began], unit)
    if episode.began == outcome.periods[0].period:
        began = f"the first {unit}, {began}"
    elif episode.began != episode.alarm:
        began = f"about {began}"
    when = f"from {began} to {episode.ended}" if episode.ended else f"since {began}"
    state = "Warning" if episode.level == "warn" else "Beyond the limit"
    lead = f"{state} {when}, by {words.place(episode)}."
    if episode.worse_off:
        lead += f" Worse off: {episode.worse_off}."
    sentences = [f"The alarm was raised in {episode.alarm}."]
    if figures := " ".join(episode.sentences):
        is_alone = episode.began == (episode.ended or outcome.periods[-1].period)
        over = f"In that {unit}" if is_alone else f"On average over those {unit}s"
        sentences.append(f"{over}: {figures[0].lower()}{figures[1:]}")
    if episode.ended:
        sentences.append(f"After {episode.ended}, this came back within the limit.")
    return Highlight(printable(lead), printable(" ".join(sentences)))


def _is_mended(outcome: Monitored) -> bool:
    """Whether the last period's alarms all rest on episodes that have ended."""
    episodes = episodes_behind(outcome, {outcome.periods[-1].period})
    return bool(episodes) and all(episode.ended for episode in episodes)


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
    alarms = outcome.alarms
    unit = outcome.span.unit
    if not alarms:
        if outcome.periods and outcome.has_mark:
            yield "There has been no alarm."
    elif outcome.verdict == FAIL and _is_mended(outcome):
        yield f"The alarm rests on earlier {unit}s: in the latest, that figure is within the limit."
    elif outcome.verdict != FAIL or not outcome.episodes:
        yield f"The first alarm was in {_period_text(alarms[0], unit)}."


def _highlights(outcome: Monitored) -> Iterator[Highlight]:
    """Episodes that go on come first, then the last period, and then those that have ended."""
    if not outcome.periods:
        return
    last = outcome.periods[-1]
    latest_first = sorted(outcome.episodes, key=lambda episode: episode.level == "require")[::-1]
    current = [episode for episode in latest_first if last.period in episode.alarms]
    past = [episode for episode in latest_first if last.period not in episode.alarms]
    yield from (episode_highlight(outcome, episode) for episode in current[:MOST_OPENING])
    yield from _period_highlights(outcome, last, without_alarms=bool(current))
    yield from (episode_highlight(outcome, episode) for episode in past[:MOST_OPENING])
    if untold := len(current[MOST_OPENING:]) + len(past[MOST_OPENING:]):
        yield Highlight("Below:", f"{counted(untold, 'more episode')}.")
    is_untold = [not (current and is_alarm(result)) for result in last.rules]
    for story in outcome.stories:
        if story.period == last.period:
            is_untold[story.result] = False
    if unpassed := sum(result.verdict != PASS for result in compress(last.rules, is_untold)):
        yield more_below(unpassed)
    # A result that was stored without episodes tells only of its latest alarm.
    if not outcome.episodes and last.verdict != FAIL and (alarm := alarm_text(outcome)):
        yield Highlight("The latest alarm:", alarm)


def _period_highlights(
    outcome: Monitored, period: JudgedPeriod, without_alarms: bool = False
) -> list[Highlight]:
    """Tells of the results that do not pass, or else of one that does.

    When the data stops, every rule has the same to say, and it is said once.
    """
    stories = [story for story in outcome.stories if story.period == period.period]
    unmet = [story for story in stories if period.rules[story.result].verdict != PASS]
    judged = [story for story in stories if not outcome.is_formality(period.rules[story.result])]
    by_text: dict[str, Highlight] = {}
    for story in unmet or judged[:1]:
        if without_alarms and is_alarm(period.rules[story.result]):
            continue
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
        yield from waiver_sentences(
            (titles[result.number], result.grouping, result.waiver)
            for result in last.rules
            if result.waiver
        )
        ignored = [rates for rates in last.groups if rates.because]
        yield from not_judged(ignored, outcome.rows, f" on {last.period} alone")
    yield from _notes_on_left_out(outcome)
    if settings := words.reading_text(outcome.evidence):
        yield settings
