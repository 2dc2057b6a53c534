"""Tables in plain words of the groups, of those that are ignored, and of the worst subgroups."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from fairpolicy.cells.subgroups import name_of
from fairpolicy.errors import printable
from fairpolicy.language.names import grouping_key
from fairpolicy.language.units import Unit
from fairpolicy.report.document import Table
from fairpolicy.report.words import cut_short, interval_title, place, rule_title
from fairpolicy.results.figures import Style
from fairpolicy.results.outcome import Group, GroupTable, Outcome, Searched
from fairpolicy.results.wording import (
    capitalised,
    figure,
    group_text,
    plain_place,
    searched_text,
    worst_first,
)

_ON_WORST = (
    "They are in the order of their limits, which allow for the number judged. Near copies of one "
    "another are listed once; --format json lists every subgroup."
)
_MOST_COLUMNS = 12
_Intervals = Mapping[str, Sequence[Sequence[float | None] | None]]  # by metric, one a group


class _TextColumn(NamedTuple):
    heading: str
    cells: list[str]
    is_attached: bool = False  # whether it means nothing without the column before it


def groups(outcome: Outcome, table: GroupTable, most: int) -> Table:
    shown = table.groups[:most]
    labels = [group_text(group.group) + (" (ignored)" if group.ignored else "") for group in shown]
    intervals = _intervals(outcome, table, shown)
    columns = list(_columns(outcome, table, shown, outcome.shown_in(table), intervals))
    notes = [*cut_short(len(table.groups), most, "groups"), *_notes(outcome, table)]
    return _table(f"By {place(table)}", labels, columns, notes)


def classes_by_groups(outcome: Outcome, most: int) -> Iterator[Table]:
    """For each metric that turns with the class, a row a class and a column a group."""
    by_place: dict[object, list[GroupTable]] = {}
    for table in outcome.tables if outcome.about.classes else ():
        by_place.setdefault(table.place[:2], []).append(table)
    for tables in list(by_place.values())[:most]:
        first = tables[0]
        shown = first.groups[:_MOST_COLUMNS]
        labels = [group_text(each.group) + " (ignored)" * each.ignored for each in shown]
        notes = cut_short(len(first.groups), _MOST_COLUMNS, "groups")
        for name in outcome.shown_in(first) if len(tables) > 1 else ():
            column = outcome.column(name)
            values = [[group.metrics.get(name) for group in table.groups] for table in tables]
            if column.kind != "metric" or all(row == values[0] for row in values):
                continue
            rows = [
                [printable(str(table.cutoff)), *map(Style(column.unit), row[: len(shown)])]
                for table, row in zip(tables, values, strict=True)
            ]
            where = plain_place(first.grouping, first.stratum, None)
            columns = range(1, len(shown) + 1)
            title = f"{column.title} of each class, by {where}"
            yield Table(title, ["Class", *labels], rows, columns, notes, names=columns)


def _intervals(outcome: Outcome, table: GroupTable, shown: list[Group]) -> _Intervals:
    """The groups have intervals under `confidence`. Otherwise the charts may have some."""
    for spread in outcome.charts.spreads:
        if spread.place == table.place:
            return spread.intervals
    names = dict.fromkeys(name for group in shown for name in group.intervals)
    return {name: [group.intervals.get(name) for group in shown] for name in names}


def _notes(outcome: Outcome, table: GroupTable) -> Iterator[str]:
    if outcome.people is not None:
        for unknown in outcome.unknown:
            if grouping_key(unknown.grouping) == grouping_key(table.grouping):
                where = ", in all strata" if table.stratum else ""
                rows = capitalised(outcome.about.rows)
                yield f"{rows} of unknown group{where}: {unknown.rows:,}."
    for name, value in table.overall.items():
        if (column := outcome.column(name)).kind == "metric":
            yield f"{column.title} for everyone together: {Style(column.unit)(value)}."
    for column in map(outcome.column, outcome.shown_in(table)):
        if column.meaning:
            yield f"{column.title}: {column.meaning}."


def ignored(outcome: Outcome) -> Iterator[Table]:
    """These are never cut short, since they are the groups that no rule speaks for."""
    for table in outcome.tables:
        for because, shown in table.ignored_by_reason().items():
            labels = [group_text(group.group) for group in shown]
            names = [
                name
                for name in outcome.shown_in(table)
                if outcome.column(name).kind != "definition"
                or any(group.metrics.get(name) is not None for group in shown)
            ]
            columns = list(_columns(outcome, table, shown, names, {}))
            yield _table(f"Ignored, by {place(table)}", labels, columns, [f"Reason: {because}"])


def worst_subgroups(outcome: Outcome, most: int) -> Iterator[Table]:
    """Gives one table for each result on `any … of`, the worst results first."""
    results = [result for result in outcome.rules if result.subgroups]
    for result in worst_first(results, most)[:most]:
        assert result.subgroups is not None
        title = f"Worst subgroups for {rule_title(outcome, result)}, by {place(result)}"
        yield _subgroup_table(title, result.subgroups, outcome.about.rows)
    if len(results) > most:
        yield Table("Other results", [], [], notes=cut_short(len(results), most, "such tables"))


def _subgroup_table(title: str, searched: Searched, rows: str) -> Table:
    worst = searched.worst
    measures = list(dict.fromkeys(group.measure for group in worst))
    notes = [searched_text(searched)]
    columns = [_TextColumn(capitalised(rows), [f"{group.size:,}" for group in worst])]
    if len(measures) > 1:
        numbers = [str(measures.index(group.measure) + 1) for group in worst]
        columns.append(_TextColumn("Measure", numbers))
        notes += [f"Measure {number}: {measure}." for number, measure in enumerate(measures, 1)]
    elif measures:
        notes.append(f"Value: {measures[0]}.")
    columns += [
        _TextColumn("Value", [Style(group.unit)(group.value) for group in worst]),
        _TextColumn("Limits", [span_text(group.interval, group.unit) for group in worst]),
        _TextColumn("Verdict", [group.verdict or "" for group in worst]),
        _TextColumn(
            "Near copies", [f"{group.copies:,}" if group.copies else "" for group in worst]
        ),
    ]
    if worst:
        notes.append(_ON_WORST)
    labels = [printable(name_of(group.group)) for group in worst]
    return _table(title, labels, [column for column in columns if any(column.cells)], notes)


def span_text(ends: Sequence[float | None] | None, unit: Unit) -> str:
    """Gives an interval as "low to high", or nothing if either end is open."""
    known = [end for end in ends or () if end is not None]
    if unit is Unit.PLAIN:
        known = [float(f"{end:.3g}") if abs(end) < 100 else end for end in known]
    return " to ".join(map(Style(unit), known)) if len(known) == 2 else ""


def _table(title: str, labels: list[str], columns: list[_TextColumn], notes: list[str]) -> Table:
    rows = list(zip(labels, *(column.cells for column in columns), strict=True))
    header = ["Group", *(column.heading for column in columns)]
    attached = {number for number, column in enumerate(columns, 1) if column.is_attached}
    return Table(title, header, rows, range(1, len(header)), notes, attached=attached)


def _columns(
    outcome: Outcome, table: GroupTable, shown: list[Group], names: list[str], intervals: _Intervals
) -> Iterator[_TextColumn]:
    """Gives the sizes of the `shown` groups, and then the columns of each of the `names`."""
    if any(group.size is not None for group in shown):
        heading = "Sets" if outcome.about.paired else capitalised(outcome.about.rows)
        yield _TextColumn(heading, [f"{group.size or 0:,}" for group in shown])
    if any(group.clusters for group in shown):
        yield _TextColumn("Clusters", [f"{group.clusters or 0:,}" for group in shown])
    kinds = {name: outcome.column(name).kind for name in names if name != "size"}
    # On a phone only the first columns show, so a lone rate's definitions stand right beside it.
    intervals_go_last = [*kinds.values()].count("metric") == 1 and "definition" in kinds.values()
    last = []
    for name in sorted(kinds, key=lambda name: kinds[name] == "count"):
        has_events = bool(shown) and all(name in group.counts for group in table.groups)
        if has_events:
            yield _events_column(outcome, table, shown, name)
        for values in _value_columns(outcome, table, shown, name):
            yield values._replace(is_attached=has_events)
        if name not in intervals:
            continue
        column = outcome.column(name)
        spans = [
            "" if group.metrics.get(name) is None else span_text(ends, column.unit)
            for group, ends in zip(shown, intervals[name], strict=False)
        ]
        if intervals_go_last:
            last.append(_TextColumn(f"{column.title}: {interval_title(outcome)}", spans))
        else:
            yield _TextColumn(interval_title(outcome), spans, is_attached=True)
    yield from last


def _events_column(
    outcome: Outcome, table: GroupTable, shown: list[Group], name: str
) -> _TextColumn:
    """Gives the counts behind a rate. A denominator that is the whole group is left out."""
    is_of_everyone = all(group.counts[name][1] == group.size for group in table.groups)
    cells = []
    for group in shown:
        events, total = group.counts[name]
        cells.append(figure(events) if is_of_everyone else f"{figure(events)} of {figure(total)}")
    heading = outcome.column(name).events
    return _TextColumn(f"{heading} (weighted)" if outcome.about.weighted else heading, cells)


def _value_columns(
    outcome: Outcome, table: GroupTable, shown: list[Group], name: str
) -> Iterator[_TextColumn]:
    """A metric of estimated groups has two values, and anything else has one."""
    column = outcome.column(name)
    style = _style(outcome, table, name)
    values = [_value_text(outcome, group, name, style) for group in shown]
    weighted = [group.estimates["weighted"] for group in shown if group.estimates]
    if weighted and column.kind == "metric":
        cells = [style(metrics[name]) for metrics in weighted]
        yield _TextColumn(f"{column.title}, weighted", cells)
        yield _TextColumn(f"{column.title}, linear", values)
    else:
        yield _TextColumn(column.title, values)


def _value_text(outcome: Outcome, group: Group, name: str, style: Style) -> str:
    """Says why a definition has no value for a group, where that is by design."""
    value = group.metrics.get(name)
    column = outcome.column(name)
    if value is not None or column.kind != "definition":
        return style(value)
    if group.ignored:
        return "left out"
    # The reference group has no value against itself, and other groupings have none at all.
    return "none" if column.names_a_group else "undefined"


def _style(outcome: Outcome, table: GroupTable, name: str) -> Style:
    """Chooses enough digits that no value is rounded onto a limit that is set on that column."""
    results = [outcome.rules[story.result] for story in outcome.stories]
    on_column = re.compile(rf"((min|max)\()?{re.escape(name)}\)?")
    limits = {
        result.limit
        for result in results
        if not result.claim or result.parts or on_column.fullmatch(result.claim.subject)
    }
    values = [group.metrics.get(name) for group in table.groups]
    near = [
        (value, limit)
        for limit in limits
        for value in values
        if limit and value and abs(value - limit) < 0.001
    ]
    return Style(outcome.column(name).unit).telling_apart(near)
