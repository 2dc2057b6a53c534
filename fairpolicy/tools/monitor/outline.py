"""What the report of monitoring holds, and in which order.

A terminal lists the last period's results. A page draws each rule and each group over time instead.
"""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from fairpolicy.errors import counted, listing
from fairpolicy.language.english import percent
from fairpolicy.report import parts, words
from fairpolicy.report.document import (
    Badge,
    Block,
    Bullets,
    Chapter,
    Figure,
    Folded,
    Medium,
    Paragraph,
    Report,
    Table,
    UserText,
)
from fairpolicy.report.words import SEE_JSON
from fairpolicy.results.figures import Style
from fairpolicy.results.outcome import FAIL, PASS, WAIVED
from fairpolicy.results.wording import WORST_FIRST, capitalised, group_text, head_count, place_text
from fairpolicy.tools.monitor import charts
from fairpolicy.tools.monitor.entries import window_text
from fairpolicy.tools.monitor.opening import opening, other_notes, rule_title
from fairpolicy.tools.monitor.outcome import Cause, JudgedPeriod, Monitored, MonitoredRule, Watched

_TEMPLATES = Path(__file__).parent / "templates"
_MOST_RUNS = 30
_MOST_RESULTS = 20
_MOST_EPISODES = 50
_CAUSES: dict[Cause, str] = {
    "no_rows": "no rows",
    "outcomes_pending": "outcomes have not arrived",
    "group_missing": "a group has vanished",
    "not_covered": "too much is unknown or left out",
    "undefined": "a value is undefined",
    "outside_limit": "too close to the limit to tell",
    "too_few": "too close to the limit to tell",
}


def outline(outcome: Monitored, medium: Medium) -> Report:
    start = opening(outcome)
    blocks: list[Block]
    if medium.is_terminal:
        blocks = [
            parts.opening_box(start, outcome.title),
            *_episodes(outcome),
            Bullets(list(_last_results(outcome, medium))),
            *_history(outcome, most=_MOST_RUNS),
            parts.notes_chapter(other_notes(outcome)),
            Bullets([_data_line(outcome), words.DISCLAIMER]),
        ]
    else:
        fingerprint = outcome.evidence.data["fingerprint"]
        blocks = [
            Figure(_TEMPLATES / "styles.html"),
            parts.opening_box(start, ("Monitoring of ", UserText(outcome.title))),
            Paragraph(_data_line(outcome), "note"),
            *_episodes(outcome),
            Chapter("The rules over time", list(_rules_over_time(outcome))),
            Chapter("The groups over time", list(_groups_over_time(outcome))),
            *_history(outcome, most=len(outcome.periods)),
            Chapter("How this was judged", [Bullets([*outcome.terms, *other_notes(outcome)])]),
            Paragraph(f"Policy: {outcome.policy.digest}. Data: {fingerprint}.", "note"),
        ]
    return Report(f"{start.label}: monitoring of {outcome.title}", blocks, words.DISCLAIMER)


def _data_line(outcome: Monitored) -> str:
    span = outcome.span
    source = words.source_text(outcome.evidence, path=False)
    people = head_count(sum(period.people for period in outcome.periods), outcome.rows)
    risk = percent(round(1 - outcome.confidence.level, 12))
    return (
        f"As of {outcome.as_of}, on {source}: {people} in "
        f"{len(outcome.periods):,} of {counted(span.periods, span.unit)}. For a rule that the "
        f"model meets, the chance of any false alarm from {span.start} until {span.until} is at "
        f"most {risk}."
    ) + ("" if outcome.approval else f" {words.NO_BOARD}")


def _episodes(outcome: Monitored) -> Iterator[Block]:
    """A lone episode needs no table beside the opening."""
    if len(outcome.episodes) < 2:
        return
    titles = {rule.number: rule_title(rule) for rule in outcome.monitored}
    rows = [
        [
            f"{titles[episode.number]}, by {words.place(episode)}",
            listing([group_text(group) for group in episode.groups]),
            episode.began,
            episode.alarm,
            episode.ended or "goes on",
        ]
        for episode in outcome.episodes[-_MOST_EPISODES:]
    ]
    header = ["Rule", "Groups", "Began about", "Alarm", "Ended"]
    notes = words.cut_short(len(outcome.episodes), _MOST_EPISODES, "episodes")
    yield parts.table_chapter(Table("Episodes", header, rows, notes=notes))


def _last_results(outcome: Monitored, medium: Medium) -> Iterator[str]:
    """Unless all is asked for, it leaves out those that the opening has told."""
    if not outcome.periods:
        return
    last = outcome.periods[-1]
    results = last.rules
    if medium is not Medium.TERMINAL_IN_FULL:
        told = {story.result for story in outcome.stories if story.period == last.period}
        results = [
            result
            for index, result in enumerate(results)
            if result.verdict == PASS or index not in told
        ]
    results = sorted(results, key=lambda rule: WORST_FIRST.index(rule.verdict))
    for result in results[:_MOST_RESULTS]:
        sign = "computed:" if outcome.is_formality(result) else _badge(result).sign
        yield f"{sign} {result.level} {result.name}, {place_text(result)}: {result.reason}"
    if hidden := results[_MOST_RESULTS:]:
        yield f"and {len(hidden):,} more; {SEE_JSON}"


def _badge(result: Watched) -> Badge:
    return Badge(result.verdict, result.verdict.upper())


def _rules_over_time(outcome: Monitored) -> Iterator[Block]:
    if not (outcome.monitored and outcome.periods):
        return
    yield Paragraph(
        f"One {outcome.span.unit} can cross a limit by chance. There is an alarm only when it, or "
        "an average that ends with it, is too far out for that.",
        "note",
    )
    for rule in outcome.monitored:
        places, count = charts.of_rule(outcome, rule)
        results = [*(_rule_in_place(outcome, rule, place) for place in places), *_more(count)]
        level = "required" if rule.level == "require" else "a warning"
        yield parts.rule_box(rule_title(rule), level, rule.english, rule.because, results)


def _rule_in_place(outcome: Monitored, rule: MonitoredRule, place: charts.ChartedPlace) -> Block:
    last = place.last
    badge = _badge(last) if last and not outcome.is_formality(last) else None
    text = _result_text(outcome, last, rule) if last else ""
    return parts.result_box(badge, place.name, text, _figures(outcome, place.charts))


def _result_text(outcome: Monitored, result: Watched, rule: MonitoredRule) -> str:
    """Gives the figures of the result's window in people's units, or else its reason."""
    if not result.window:
        return result.reason
    values = [
        Style(part.unit).telling_apart([(reading.value, reading.limit)])(reading.value)
        for part, reading in zip(rule.parts, result.window.parts, strict=False)
    ]
    return f"{window_text(result.window, outcome.span.unit)}: {listing(values, len(values))}."


def _groups_over_time(outcome: Monitored) -> Iterator[Block]:
    drawn, count = charts.of_groups(outcome)
    if drawn:
        yield from _figures(outcome, drawn)
        yield from _more(count)


def _figures(outcome: Monitored, drawn: list[charts.TimeChart]) -> Iterator[Block]:
    unit = outcome.span.unit
    for chart in drawn:
        yield Figure(_TEMPLATES / "time_chart.html", {"chart": chart, "period": unit})
        header = [capitalised(unit), *(line.name or "Value" for line in chart.lines)]
        columns = range(1, len(header))
        table = Table(chart.title, header, chart.figures, columns, names=columns, shows_title=False)
        yield Folded(f"Each {unit}'s figures", [table])


def _more(places: int) -> Iterator[Block]:
    if places > charts.MOST_PLACES:
        shown = f"Shown: the worst {charts.MOST_PLACES} of {places:,} places."
        yield Paragraph(f"{shown} The JSON has them all.", "note")


def _history(outcome: Monitored, most: int) -> Iterator[Block]:
    """Gives a row for each run of periods that fared alike, up to the last `most` runs."""
    states = {FAIL: "alarm"}
    if not outcome.has_mark:
        states[PASS] = "measured"
    rows = []
    runs = groupby(outcome.periods, key=lambda period: (period.verdict, _why(period)))
    for (verdict, why), run in runs:
        periods = list(run)
        name = periods[0].period
        if len(periods) > 1:
            name += f" to {periods[-1].period}"
        people = sum(period.people for period in periods)
        rows.append([name, states.get(verdict, verdict), f"{people:,}", why])
    if rows:
        header = ["Period", "Verdict", capitalised(outcome.rows), "Why"]
        yield parts.table_chapter(Table("The periods", header, rows[-most:], figures=[2]))
    if len(rows) > most:
        yield Paragraph(f"Earlier periods are left out; {SEE_JSON}.")


def _why(period: JudgedPeriod) -> str:
    if period.verdict == PASS:
        return "by a waiver" if any(rule.verdict == WAIVED for rule in period.rules) else ""
    deciding = [
        rule for rule in period.rules if rule.level == "require" and rule.verdict == period.verdict
    ]
    if period.verdict == FAIL:
        return ", ".join(dict.fromkeys(rule.name for rule in deciding))
    return "; ".join(dict.fromkeys(_CAUSES[cause] for rule in deciding for cause in rule.causes))
