"""What the report of a check holds, and in which order.

A terminal says each finding once, and on request gives the rules and the groups in the policy's own
identifiers. The other media give them in plain words, and keep the identifiers for their technical
details. Long parts are cut, and say so, but a table of ignored groups is never cut.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from fairpolicy.report import formats, parts, words
from fairpolicy.report.check import curves, group_tables, rules, sections, terminal
from fairpolicy.report.check.heat_maps import HeatMap, heat_maps
from fairpolicy.report.commands import after_a_fail
from fairpolicy.report.document import (
    Block,
    Box,
    Bullets,
    Chapter,
    Code,
    Figure,
    Folded,
    Heading,
    Medium,
    Paragraph,
    Report,
    Together,
    UserText,
)
from fairpolicy.report.opening import has_pass_mark, opening
from fairpolicy.results.gauges import MOST_GROUPS, MOST_TABLES
from fairpolicy.results.outcome import FAIL, INCONCLUSIVE, Curves, Outcome
from fairpolicy.results.shown import MOST_CHARTED

_TEMPLATES = Path(__file__).parent / "templates"
_ON_FRACTIONS = (
    "This part is for those who check the work. Its figures are fractions: 0.08 is 8%, or a gap of "
    "8 points."
)
_ON_CALIBRATION = (
    "Each point is a band of scores. On the diagonal, the outcome is as common as the scores say; "
    "below it, they are too high. A band with few in it can lie far off by chance."
)
_ON_CURVES = (
    "A ROC curve nearer the top left corner ranks better. The diagonal, with an AUC of 0.5, is "
    "chance."
)


class _Room(NamedTuple):
    """The most that a medium shows of each thing."""

    results: int  # of one rule, as it was written
    charted: int  # results of one rule in plain words, and tables with heat maps and curves
    tables: int
    groups: int  # in one table


_ROOMS = {
    Medium.TERMINAL: _Room(results=20, charted=0, tables=12, groups=30),
    Medium.TERMINAL_IN_FULL: _Room(results=20, charted=0, tables=12, groups=30),
    Medium.SUMMARY: _Room(results=20, charted=MOST_CHARTED, tables=12, groups=100),
    Medium.PAGE: _Room(results=500, charted=MOST_CHARTED, tables=MOST_TABLES, groups=MOST_GROUPS),
    Medium.NOTEBOOK: _Room(results=20, charted=6, tables=12, groups=100),
}


def outline(outcome: Outcome, medium: Medium) -> Report:
    """Except for a terminal, the outcome should have its charts."""
    start = opening(outcome)
    if outcome.verdict == FAIL:
        start = start._replace(commands=after_a_fail(outcome, with_folders=medium.is_terminal))
    if not medium.is_terminal:
        body = _in_plain_words(outcome, medium)
    elif medium is Medium.TERMINAL and has_pass_mark(outcome):
        body = _in_brief(outcome)
    else:  # With no pass mark, the tables are the result.
        body = _in_identifiers(outcome)
    blocks = [parts.opening_box(start, _title(outcome, medium)), *body]
    return Report(f"{start.label}: {outcome.title}", blocks, words.DISCLAIMER)


def page(outcome: Outcome) -> str:
    """The page of a check, as a pack stores it and the board's site shows it."""
    return formats.render(partial(outline, outcome), "html")


def failures(outcome: Outcome, medium: Medium) -> Report:
    """The message of a `VerdictError`: only the required rules that keep it from being a pass."""
    blocking = [
        result
        for result in outcome.rules
        if result.level == "require" and result.verdict in {FAIL, INCONCLUSIVE}
    ]
    *others, last = [
        Together([parts.opening_box(opening(outcome), _title(outcome, medium))]),
        *terminal.rules(outcome, blocking, _ROOMS[medium].results),
    ]
    notes = parts.notes_chapter(outcome.plain_notes)
    return Report(outcome.title, [*others, Together([last, notes])])


def _title(outcome: Outcome, medium: Medium) -> UserText:
    if medium.is_terminal:
        return UserText(f"{outcome.title}, on {words.data_text(outcome)}")
    return UserText(outcome.title)


def _in_brief(outcome: Outcome) -> Iterator[Block]:
    yield parts.notes_chapter(outcome.plain_notes)
    yield terminal.checks(outcome, _ROOMS[Medium.TERMINAL].results)
    absent = words.absent_sentences(outcome)
    yield Bullets([*absent, "--verbose adds the formulas and tables.", *terminal.footer(outcome)])


def _in_identifiers(outcome: Outcome) -> Iterator[Block]:
    room = _ROOMS[Medium.TERMINAL]
    yield parts.notes_chapter(outcome.plain_notes)
    yield from terminal.rules(outcome, outcome.rules, room.results)
    if outcome.scores:
        yield terminal.scores(outcome)
    yield from group_tables.worst_subgroups(outcome, room.tables)
    yield from terminal.groups(outcome, room.tables, room.groups)
    yield from sections.excluded_tables(outcome, room.groups)
    yield Bullets(list(terminal.left_out(outcome)))
    yield Bullets(list(terminal.footer(outcome)))


def _in_plain_words(outcome: Outcome, medium: Medium) -> Iterator[Block]:
    room = _ROOMS[medium]
    yield Paragraph(sections.data_line(outcome), "note")
    yield Chapter("The policy's rules", list(rules.in_plain_words(outcome, medium, room.charted)))
    yield parts.notes_chapter([words.plainly(outcome, note) for note in outcome.plain_notes])
    yield Chapter("Who is left out", sections.left_out_tables(outcome, room.groups))
    details = _details(outcome, medium)
    if medium is Medium.NOTEBOOK:
        summary = "Every group, and the technical details"
        yield Folded(summary, list(details), is_open=not outcome.rules)
    else:
        yield from details


def _details(outcome: Outcome, medium: Medium) -> Iterator[Block]:
    maps = []
    if medium.is_page:
        for table in outcome.tables[: _ROOMS[medium].charted]:
            maps += heat_maps(outcome, table)
    yield Heading(2, "Groups")
    yield from _groups(outcome, medium, maps)
    yield Chapter("Waivers", [Bullets(sections.waivers(outcome))])
    if outcome.approval:
        yield parts.table_chapter(sections.approval_table(outcome.approval))
    technical = list(_technical(outcome, medium, has_heat_maps=bool(maps)))
    yield Box("technical", [Chapter("Technical details", technical)])


def _groups(outcome: Outcome, medium: Medium, maps: list[HeatMap]) -> Iterator[Block]:
    room = _ROOMS[medium]
    caveat = Paragraph(words.interval_caveat(outcome), "note")
    if not medium.is_page:
        yield caveat
    yield from group_tables.worst_subgroups(outcome, room.tables)
    yield from group_tables.classes_by_groups(outcome, room.tables)
    for table in outcome.tables[: room.tables]:
        yield group_tables.groups(outcome, table, room.groups)
    yield from parts.small_print(
        words.cut_short(len(outcome.tables), room.tables, "tables of groups")
    )
    if medium.is_page and not outcome.rules:  # otherwise it stands above the rules' charts
        yield caveat
    for heat_map in maps:
        yield Figure(_TEMPLATES / "heat_map.html", {"heat_map": heat_map})
    if medium.is_page:
        yield from _calibration(outcome, room)


def _charted_curves(outcome: Outcome, room: _Room) -> list[Curves]:
    """A curve is the same at every cut-off, so it is matched by its grouping and stratum alone."""
    places = {table.place[:2] for table in outcome.tables[: room.charted]}
    return [chart for chart in outcome.charts.curves if chart.place[:2] in places]


def _calibration(outcome: Outcome, room: _Room) -> Iterator[Block]:
    charts = _charted_curves(outcome, room)
    charts = [chart for chart in charts if all(curve.bands for curve in chart.curves)]
    for chart in charts:
        yield curves.calibration(chart)
        if chart is charts[0]:
            yield Paragraph(_ON_CALIBRATION, "note")


def _technical(outcome: Outcome, medium: Medium, has_heat_maps: bool) -> Iterator[Block]:
    room = _ROOMS[medium]
    if medium.is_page:
        yield Paragraph(_ON_FRACTIONS, "note")
    yield from rules.as_written(outcome, room.results)
    if outcome.scores:
        yield sections.scores_table(outcome, room.groups)
    if medium.is_page:
        yield from _curves(outcome, room, has_heat_maps)
    yield Heading(3, "Terms of the policy")
    yield Bullets(sections.terms(outcome))
    if medium.is_page and outcome.about.text:
        yield Code([line.expandtabs(4) for line in outcome.about.text.splitlines()])
    yield parts.evidence_table(outcome)


def _curves(outcome: Outcome, room: _Room, has_heat_maps: bool) -> Iterator[Block]:
    if outcome.charts.no_curves:
        yield Paragraph(outcome.charts.no_curves, "note")
    charts = _charted_curves(outcome, room)
    for chart in charts:
        yield curves.roc(chart)
        if chart is charts[0]:
            yield Paragraph(_ON_CURVES, "note")
    if len(outcome.tables) > room.charted and (has_heat_maps or charts):
        note = f"Heat maps and curves are drawn for the first {room.charted} tables of groups only."
        yield Paragraph(note, "note")
