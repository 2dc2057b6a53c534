"""The result of monitoring for a terminal, and the table of periods that the page has too."""

from collections.abc import Iterator
from itertools import groupby

from fairpolicy.errors import printable
from fairpolicy.report import words
from fairpolicy.report.table import SEE_JSON, Table, align
from fairpolicy.report.text import opening_blocks
from fairpolicy.results.outcome import FAIL, PASS, WAIVED
from fairpolicy.results.wording import WORST_FIRST, place_text
from fairpolicy.tools.monitor.opening import data_line, opening
from fairpolicy.tools.monitor.outcome import LEFT_OUT, Cause, Monitored, Period

_MOST_RUNS, _MOST_RESULTS = 30, 20
_CAUSES: dict[Cause, str] = {
    "no_rows": "no rows",
    "outcomes_pending": "outcomes have not arrived",
    "group_missing": "a group has vanished",
    "not_covered": "too much is unknown or left out",
    "undefined": "a value is undefined",
    "outside_limit": "too close to the limit to tell",
    "too_few": "too close to the limit to tell",
}


def render(outcome: Monitored, colour: bool = False) -> str:
    table = history(outcome)
    blocks = [
        *opening_blocks(opening(outcome), outcome.title, colour),
        *(list(_results(outcome, last)) for last in outcome.periods[-1:]),
        list(align([table.header, *table.rows[-_MOST_RUNS:]])) if table.rows else [],
        [f"Earlier periods are left out; {SEE_JSON}."] if len(table.rows) > _MOST_RUNS else [],
        [f"Note: {printable(note)}" for note in plain_notes(outcome)],
        [data_line(outcome), words.DISCLAIMER],
    ]
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def plain_notes(outcome: Monitored) -> list[str]:
    """Those that the opening does not give."""
    cautions = {own.text for own in outcome.cautions}
    return [
        note for note in outcome.notes if note not in cautions and not note.startswith(LEFT_OUT)
    ]


def history(outcome: Monitored) -> Table:
    """A row for each run of periods that fared alike."""
    rows, states = [], {FAIL: "alarm"} | ({} if outcome.has_mark else {PASS: "measured"})
    for (verdict, why), run in groupby(outcome.periods, key=lambda own: (own.verdict, _why(own))):
        first, *rest = periods = list(run)
        name = f"{first.period} to {rest[-1].period}" if rest else first.period
        people = sum(own.people for own in periods)
        rows.append([name, states.get(verdict, verdict), f"{people:,}", why])
    return Table("The periods", ["Period", "Verdict", "People", "Why"], rows, figures=[2])


def _why(period: Period) -> str:
    worst = [
        own for own in period.rules if own.level == "require" and own.verdict == period.verdict
    ]
    if period.verdict == PASS:
        return "by a waiver" if any(own.verdict == WAIVED for own in period.rules) else ""
    if period.verdict == FAIL:
        return ", ".join(dict.fromkeys(own.name for own in worst))
    return "; ".join(dict.fromkeys(_CAUSES[cause] for own in worst for cause in own.causes))


def _results(outcome: Monitored, period: Period) -> Iterator[str]:
    rules = sorted(period.rules, key=lambda own: WORST_FIRST.index(own.verdict))
    for own in rules[:_MOST_RESULTS]:
        sign = "computed:" if outcome.is_formality(own) else words.SIGNS[own.verdict]
        yield printable(f"{sign} {own.level} {own.name}, {place_text(own)}: {own.reason}")
    if hidden := rules[_MOST_RESULTS:]:
        yield f"and {len(hidden):,} more; {SEE_JSON}"
