"""Each group's counts and values as tables, and the groups that are ignored."""

from collections.abc import Iterator, Mapping, Sequence

from fairpolicy.cells.subgroups import name_of
from fairpolicy.errors import printable
from fairpolicy.language.names import grouping_key
from fairpolicy.language.units import Unit
from fairpolicy.report.table import Table, cut_short
from fairpolicy.report.words import interval_title, place, rule_title
from fairpolicy.results.figures import Style
from fairpolicy.results.outcome import Group, GroupTable, Outcome
from fairpolicy.results.wording import (
    figure,
    group_text,
    searched_text,
    worst_first,
)

_WORST = (
    "They are in the order of their limits, which allow for the number judged. Near copies of one "
    "another are listed once; --format json lists every subgroup."
)
_Column = tuple[str, list[str]]
_Intervals = Mapping[str, Sequence[Sequence[float | None] | None]]


def groups(outcome: Outcome, table: GroupTable, most: int) -> Table:
    shown, notes = table.groups[:most], cut_short(len(table.groups), most, "groups")
    intervals: _Intervals = next(
        (own.intervals for own in outcome.charts.spreads if own.place == table.place),
        {name: [g.intervals.get(name) for g in shown] for own in shown for name in own.intervals},
    )
    for unknown in outcome.unknown if outcome.people is not None else ():
        if grouping_key(unknown.grouping) == grouping_key(table.grouping):
            where = ", in all strata" if table.stratum else ""
            notes.append(f"People of unknown group{where}: {unknown.rows:,}.")
    for name, value in table.overall.items():
        if (column := outcome.column(name)).kind == "metric":
            notes.append(f"{column.title} for everyone together: {Style(column.unit)(value)}.")
    notes += [
        f"{own.title}: {own.meaning}."
        for own in map(outcome.column, outcome.shown_in(table))
        if own.meaning
    ]
    names = [group_text(own.group) + (" (ignored)" if own.ignored else "") for own in shown]
    columns = list(_columns(outcome, table, shown, intervals))
    return _table(f"By {place(table)}", names, columns, notes)


def ignored(outcome: Outcome) -> Iterator[Table]:
    """Never cut short: these are the groups that no rule speaks for."""
    for table in outcome.tables:
        for because, shown in table.ignored_by_reason().items():
            names = [group_text(own.group) for own in shown]
            columns = [
                own for own in _columns(outcome, table, shown, {}) if set(own[1]) != {"left out"}
            ]
            yield _table(f"Ignored, by {place(table)}", names, columns, [f"Reason: {because}"])


def worst_subgroups(outcome: Outcome, most: int) -> Iterator[Table]:
    """One table for each result on `any … of`, the worst results first."""
    results = [own for own in outcome.rules if own.subgroups]
    for result in worst_first(results, most)[:most]:
        assert result.subgroups is not None
        worst, notes = result.subgroups.worst, [searched_text(result.subgroups)]
        measures = list(dict.fromkeys(own.measure for own in worst))
        columns: list[_Column] = [
            ("People", [f"{own.size:,}" for own in worst]),
            ("Measure", [str(measures.index(own.measure) + 1) for own in worst]),
            ("Value", [Style(own.unit)(own.value) for own in worst]),
            ("Limits", [span_text(own.interval, own.unit) for own in worst]),
            ("Verdict", [own.verdict or "" for own in worst]),
            ("Near copies", [f"{own.copies:,}" if own.copies else "" for own in worst]),
        ]
        unused = {"Measure"} if len(measures) < 2 else set()
        for at, measure in enumerate(measures, 1):
            notes.append(f"{'Value' if unused else f'Measure {at}'}: {measure}.")
        notes += [_WORST] if worst else []
        names = [printable(name_of(own.group)) for own in worst]
        columns = [own for own in columns if any(own[1]) and own[0] not in unused]
        title = f"Worst subgroups for {rule_title(outcome, result)}, by {place(result)}"
        yield _table(title, names, columns, notes)
    if len(results) > most:
        yield Table("Other results", [], [], notes=cut_short(len(results), most, "such tables"))


def span_text(ends: Sequence[float | None] | None, unit: Unit) -> str:
    known = [end for end in ends or () if end is not None]
    if unit is Unit.PLAIN:
        known = [float(f"{end:.3g}") if abs(end) < 100 else end for end in known]
    return " to ".join(map(Style(unit), known)) if len(known) == 2 else ""


def _value(outcome: Outcome, group: Group, name: str, style: Style) -> str:
    """Says why a definition has no value for a group, where that is by design."""
    value, column = group.metrics.get(name), outcome.column(name)
    if value is not None or column.kind != "definition":
        return style(value)
    # The reference group has no value against itself, and other groupings have none at all.
    return "left out" if group.ignored else "none" if column.names_a_group else "undefined"


def _style(outcome: Outcome, table: GroupTable, name: str) -> Style:
    """No value is rounded onto a limit."""
    unit = outcome.column(name).unit
    limits = [outcome.rules[own.result].limit for own in outcome.stories]
    values = [group.metrics.get(name) for group in table.groups]
    near = [(v, at) for at in set(limits) if at for v in values if v and abs(v - at) < 0.001]
    return Style(unit).telling_apart(near)


def _table(title: str, names: list[str], columns: list[_Column], notes: list[str]) -> Table:
    rows = list(zip(names, *(cells for _, cells in columns), strict=True))
    header = ["Group", *(name for name, _ in columns)]
    return Table(title, header, rows, range(1, len(header)), notes)


def _columns(
    outcome: Outcome, table: GroupTable, shown: Sequence[Group], intervals: _Intervals
) -> Iterator[_Column]:
    if any(group.size is not None for group in shown):
        yield "People", [f"{group.size or 0:,}" for group in shown]
    if any(group.clusters for group in shown):
        yield "Clusters", [f"{group.clusters or 0:,}" for group in shown]
    kinds = {name: outcome.column(name).kind for name in outcome.shown_in(table) if name != "size"}
    # On a phone only the first columns show, so a lone rate's definitions stand right beside it.
    is_lone = [*kinds.values()].count("metric") == 1 and "definition" in kinds.values()
    last: list[_Column] = []
    for name in sorted(kinds, key=lambda name: kinds[name] == "count"):
        column = outcome.column(name)
        if shown and all(name in group.counts for group in table.groups):
            of_all = all(group.counts[name][1] == group.size for group in table.groups)
            counts = (group.counts[name][: 1 if of_all else 2] for group in shown)
            title = column.events + (" (weighted)" if outcome.about.weighted else "")
            yield title, [" of ".join(map(figure, own)) for own in counts]
        style = _style(outcome, table, name)
        weighted = [own.estimates["weighted"] for own in shown if own.estimates]
        is_twofold = weighted and column.kind == "metric"
        if is_twofold:
            yield f"{column.title}, weighted", [style(own[name]) for own in weighted]
        title = f"{column.title}, linear" if is_twofold else column.title
        yield title, [_value(outcome, group, name, style) for group in shown]
        if name in intervals:
            pairs = zip(shown, intervals[name], strict=False)
            spans = [
                "" if own.metrics.get(name) is None else span_text(ends, column.unit)
                for own, ends in pairs
            ]
            if is_lone:
                last.append((f"{column.title}: {interval_title(outcome)}", spans))
            else:
                yield interval_title(outcome), spans
    yield from last
