"""Each rule and each group's rate over time, as shapes in a box of 100 by 100."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from fairpolicy.cells.dataset import Cutoff
from fairpolicy.errors import counted
from fairpolicy.language.english import LIMITS
from fairpolicy.language.units import Unit
from fairpolicy.report import words
from fairpolicy.report.axis import Axis
from fairpolicy.report.pages import LINES
from fairpolicy.results.figures import Style
from fairpolicy.results.outcome import FAIL
from fairpolicy.results.wording import WORST_FIRST, group_text
from fairpolicy.tools.monitor.outcome import Monitored, Rates, Rule, Watched

MOST_PLACES = 12  # for one rule, and for the groups
_Values = Sequence[float | None]
_Place = tuple[tuple[str, ...], tuple[str, ...], Cutoff]


class Line(NamedTuple):
    """`dots` are the values with no neighbour, which a path would not show."""

    name: str
    path: str
    dots: list[tuple[float, float]]


class Chart(NamedTuple):
    """`alarms` and `gaps` are bands, each a start and a width. `summary` says it all in words."""

    title: str
    summary: str
    lines: list[Line]
    limit: str
    ticks: list[tuple[float, str]]
    dates: list[tuple[float, str]]
    alarms: list[tuple[float, float]]
    gaps: list[tuple[float, float]]
    note: str = ""


class Drawn(NamedTuple):
    """A rule in one place, as it stands in the last period."""

    place: str
    last: Watched | None
    charts: list[Chart]


def of_rule(outcome: Monitored, rule: Rule) -> tuple[list[Drawn], int]:
    """The worst places first, and how many there are in all."""
    places: dict[_Place, dict[int, Watched]] = defaultdict(dict)
    for at, period in enumerate(outcome.periods):
        for own in period.rules:
            if own.number == rule.number:
                places[own.place][at] = own
    last = len(outcome.periods) - 1
    # A period with no rows has one entry, for no stratum. That needs no chart of its own.
    shown = [own for own in places.values() if last in own or any(w.parts for w in own.values())]

    def standing(own: dict[int, Watched]) -> tuple[int, int]:
        rank = WORST_FIRST.index(own[last].verdict) if last in own else len(WORST_FIRST)
        return rank, -sum(map(_is_alarm, own.values()))

    drawn = []
    for results in sorted(shown, key=standing)[:MOST_PLACES]:
        place = words.place(next(iter(results.values())))
        drawn.append(Drawn(place, results.get(last), list(_of_parts(outcome, rule, results))))
    return drawn, len(shown)


def _of_parts(outcome: Monitored, rule: Rule, results: dict[int, Watched]) -> Iterator[Chart]:
    periods = [results.get(at) for at in range(len(outcome.periods))]
    alarms = [own is not None and _is_alarm(own) for own in periods]
    for at, part in enumerate(rule.parts):
        readings = [own.parts[at] if own and own.parts else None for own in periods]
        values = [own.value if own else None for own in readings]
        limits = [own.limit if own else None for own in readings]
        if len(fixed := set(limits) - {None}) == 1:
            limits = [*fixed] * len(limits)
        if any(own is not None for own in values):
            limit = limits[0] if len(fixed) == 1 else None
            bound = "the dashed line" if limit is None else Style(part.unit).exactly(limit)
            chart = _chart(outcome, part.subject, part.unit, {"": values}, alarms, limits)
            yield chart._replace(note=f"Limit: {LIMITS[part.operator]} {bound}")


def of_groups(outcome: Monitored) -> tuple[list[Chart], int]:
    """Likewise for each metric that a rule reads."""
    places: dict[_Place, dict[str, dict[int, Rates]]] = defaultdict(lambda: defaultdict(dict))
    alarms: dict[tuple[object, ...], set[int]] = defaultdict(set)
    read = {own.number: own.metrics for own in outcome.monitored}
    for at, period in enumerate(outcome.periods):
        for rates in period.groups:
            places[rates.place][group_text(rates.group)][at] = rates
        for result in filter(_is_alarm, period.rules):
            for name in read[result.number]:
                alarms[*result.place, name].add(at)

    def alarms_at(place: _Place, *names: str) -> set[int]:
        cutoffs = (place[2], None)  # some rules read none
        return {at for name in names for own in cutoffs for at in alarms[*place[:2], own, name]}

    charts, periods = [], range(len(outcome.periods))
    for place in sorted(places, key=lambda own: -len(alarms_at(own, *outcome.columns)))[
        :MOST_PLACES
    ]:
        any_one = next(iter(next(iter(places[place].values())).values()))
        where = words.place(any_one)
        for name, column in outcome.columns.items():
            lines = {
                group: [own[at].metrics.get(name) if at in own else None for at in periods]
                for group, own in places[place].items()
            }
            lines = {group: own for group, own in lines.items() if set(own) != {None}}
            if lines:
                marked, kept = (
                    [*map(alarms_at(place, name).__contains__, periods)],
                    _outermost(lines),
                )
                chart = _chart(outcome, f"{column.title}, by {where}", column.unit, kept, marked)
                note = f"Shown: the {len(kept)} lowest and highest of {len(lines):,} groups."
                charts.append(chart._replace(note=note if len(kept) < len(lines) else ""))
    return charts, len(places)


def _is_alarm(result: Watched) -> bool:
    return (result.waiver.would_be if result.waiver else result.verdict) == FAIL


def _outermost(lines: dict[str, list[float | None]]) -> dict[str, list[float | None]]:
    def lately(name: str) -> float:
        known = [own for own in lines[name] if own is not None][-4:]
        return sum(known) / len(known)

    order, half = sorted(lines, key=lately), len(LINES) // 2
    return {name: own for name, own in lines.items() if name in order[:half] + order[-half:]}


def _chart(
    outcome: Monitored,
    title: str,
    unit: Unit,
    lines: dict[str, list[float | None]],
    alarms: Sequence[bool],
    limits: _Values = (),
) -> Chart:
    axis = Axis(others=(value for own in (*lines.values(), limits) for value in own))
    style, labels = Style(unit), [own.period for own in outcome.periods]
    gaps = [all(own[at] is None for own in lines.values()) for at in range(len(labels))]
    said = [
        f"{name or 'It'} went from {style(known[0])} to {style(known[-1])}."
        for name, own in lines.items()
        for known in [[value for value in own if value is not None]]
    ]
    counts = (
        f"{counted(sum(alarms), 'alarm')}, and {counted(sum(gaps), outcome.span.unit)} with no data"
    )
    dated = dict.fromkeys([0, len(labels) // 2, len(labels) - 1])
    limit = _line("", limits, axis).path
    if limits and len(set(limits)) == 1 and limits[0] is not None:
        limit = f"M0 {_height(limits[0], axis)}H100"
    return Chart(
        title + (", in points" if unit is Unit.POINTS else ""),
        f"{title}, from {labels[0]} to {labels[-1]}. {' '.join(said)} In all: {counts}.",
        [_line(name, own, axis) for name, own in lines.items()],
        limit,
        [(_height(own, axis), style.tick(own)) for own in axis.ticks],
        [(_across(at + 0.5, len(labels)), labels[at]) for at in dated],
        _bands(alarms),
        _bands(gaps),
    )


def _line(name: str, values: _Values, axis: Axis) -> Line:
    points = [
        None if own is None else (_across(at + 0.5, len(values)), _height(own, axis))
        for at, own in enumerate(values)
    ]
    runs = [[*filter(None, run)] for is_known, run in groupby(points, key=bool) if is_known]
    path = "".join("M" + "L".join(f"{x:g} {y:g}" for x, y in run) for run in runs)
    return Line(name, path, [run[0] for run in runs if len(run) == 1])


def _bands(marked: Sequence[bool]) -> list[tuple[float, float]]:
    runs = (list(run) for is_on, run in groupby(range(len(marked)), marked.__getitem__) if is_on)
    return [(_across(run[0], len(marked)), _across(len(run), len(marked))) for run in runs]


def _across(periods: float, of: int) -> float:
    return round(100 * periods / of, 3)


def _height(value: float, axis: Axis) -> float:
    return round(100 - axis.percent(value), 1)
