"""Each rule and each group's rate over time, as shapes in a box of 100 by 100.

A place is one grouping in one stratum at one cut-off. Periods go by their index.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, groupby
from typing import NamedTuple

from fairpolicy.cells.dataset import Cutoff
from fairpolicy.errors import counted
from fairpolicy.language.english import LIMITS
from fairpolicy.language.units import Unit
from fairpolicy.report import words
from fairpolicy.report.axis import LINE_STYLES, Axis
from fairpolicy.results.figures import Style
from fairpolicy.results.wording import WORST_FIRST, group_text
from fairpolicy.tools.monitor.outcome import (
    Episode,
    Monitored,
    MonitoredRule,
    Rates,
    Watched,
    is_alarm,
)

MOST_PLACES = 12  # for one rule, and for the groups
_RECENT_PERIODS = 4  # these say which groups are the lowest and the highest
_Series = list[float | None]  # a value for each period
_Place = tuple[tuple[str, ...], tuple[str, ...], Cutoff]


class Trace(NamedTuple):
    """One line of a chart. `dots` are the values with no neighbour, which a path would not show."""

    name: str
    path: str
    dots: list[tuple[float, float]]


class TimeChart(NamedTuple):
    """`alarms`, `gaps` and `episodes` are bands, each a start and a width.

    `summary` says it all in words, and `figures` has each period's row of a table.
    """

    title: str
    summary: str
    lines: list[Trace]
    limit: str
    ticks: list[tuple[float, str]]
    dates: list[tuple[float, str]]
    alarms: list[tuple[float, float]]
    gaps: list[tuple[float, float]]
    episodes: list[tuple[float, float]]
    figures: list[list[str]]
    note: str = ""


class ChartedPlace(NamedTuple):
    """A rule in one place. `last` is its result in the last period, if it has one."""

    name: str
    last: Watched | None
    charts: list[TimeChart]


def of_rule(outcome: Monitored, rule: MonitoredRule) -> tuple[list[ChartedPlace], int]:
    """Charts the rule in its worst places, and counts all of its places."""
    by_place: dict[_Place, dict[int, Watched]] = defaultdict(dict)
    for index, period in enumerate(outcome.periods):
        for result in period.rules:
            if result.number == rule.number:
                by_place[result.place][index] = result
    last = len(outcome.periods) - 1
    # A period with no rows has one entry, for no stratum. That needs no chart of its own.
    histories = [
        results
        for results in by_place.values()
        if last in results or any(result.parts for result in results.values())
    ]

    def worst_first(results: dict[int, Watched]) -> tuple[int, int]:
        rank = WORST_FIRST.index(results[last].verdict) if last in results else len(WORST_FIRST)
        return rank, -sum(map(is_alarm, results.values()))

    charted = []
    for results in sorted(histories, key=worst_first)[:MOST_PLACES]:
        name = words.place(next(iter(results.values())))
        charts = list(_part_charts(outcome, rule, results))
        charted.append(ChartedPlace(name, results.get(last), charts))
    return charted, len(histories)


def _part_charts(
    outcome: Monitored, rule: MonitoredRule, by_period: dict[int, Watched]
) -> Iterator[TimeChart]:
    """Gives a chart for each inequality of the rule that ever has a value."""
    results = [by_period.get(index) for index in range(len(outcome.periods))]
    alarms = [result is not None and is_alarm(result) for result in results]
    place = next(iter(by_period.values())).place
    episodes = [
        episode
        for episode in outcome.episodes
        if episode.number == rule.number and episode.place == place
    ]
    for number, part in enumerate(rule.parts):
        readings = [result.parts[number] if result and result.parts else None for result in results]
        values = [reading.value if reading else None for reading in readings]
        if all(value is None for value in values):
            continue
        limits = [reading.limit if reading else None for reading in readings]
        bound = "the dashed line"
        if len(distinct := set(_known(limits))) == 1:  # a fixed limit is drawn across the gaps too
            fixed = distinct.pop()
            limits = [fixed for _ in limits]
            bound = Style(part.unit).exactly(fixed)
        chart = _chart(outcome, part.subject, part.unit, {"": values}, alarms, episodes, limits)
        yield chart._replace(note=f"Limit: {LIMITS[part.operator]} {bound}")


def of_groups(outcome: Monitored) -> tuple[list[TimeChart], int]:
    """Charts each metric in the places with the most alarms, and counts all the places."""
    by_place: dict[_Place, dict[str, dict[int, Rates]]] = defaultdict(lambda: defaultdict(dict))
    names: dict[_Place, str] = {}
    alarms: dict[tuple[_Place, str], set[int]] = defaultdict(set)
    metrics_read = {rule.number: rule.metrics for rule in outcome.monitored}
    for index, period in enumerate(outcome.periods):
        for rates in period.groups:
            place = rates.place
            by_place[place][group_text(rates.group)][index] = rates
            if place not in names:
                names[place] = words.place(rates)
        for result in filter(is_alarm, period.rules):
            for metric in metrics_read[result.number]:
                alarms[result.place, metric].add(index)

    def alarmed(place: _Place, metric: str) -> set[int]:
        grouping, stratum, _ = place  # a rule that reads no decisions has no cut-off
        return alarms[place, metric] | alarms[(grouping, stratum, None), metric]

    def alarm_count(place: _Place) -> int:
        return len({index for metric in outcome.columns for index in alarmed(place, metric)})

    charts = []
    for place in sorted(by_place, key=alarm_count, reverse=True)[:MOST_PLACES]:
        for metric, column in outcome.columns.items():
            lines = _group_series(by_place[place], metric, len(outcome.periods))
            if not lines:
                continue
            episodes = [
                episode
                for episode in outcome.episodes
                if episode.place in (place, (*place[:2], None))
                and metric in metrics_read[episode.number]
            ]
            named = {group_text(group) for episode in episodes for group in episode.groups}
            shown = _most_telling(lines, named)
            periods = alarmed(place, metric)
            alarm_marks = [index in periods for index in range(len(outcome.periods))]
            title = f"{column.title}, by {names[place]}"
            chart = _chart(outcome, title, column.unit, shown, alarm_marks, episodes)
            if len(shown) < len(lines):
                note = f"Shown: {len(shown)} of {len(lines):,} groups, with all of an alarm."
                chart = chart._replace(note=note)
            charts.append(chart)
    return charts, len(by_place)


def _group_series(
    groups: dict[str, dict[int, Rates]], metric: str, periods: int
) -> dict[str, _Series]:
    """Leaves out the groups that never have a value."""
    lines = {}
    for group, rates in groups.items():
        series = [
            rates[index].metrics.get(metric) if index in rates else None for index in range(periods)
        ]
        if _known(series):
            lines[group] = series
    return lines


def _known(series: Sequence[float | None]) -> list[float]:
    return [value for value in series if value is not None]


def _most_telling(lines: dict[str, _Series], named: set[str]) -> dict[str, _Series]:
    """Keeps the `named` lines, and while there are styles, those lately lowest and highest."""

    def recent_mean(name: str) -> float:
        recent = _known(lines[name])[-_RECENT_PERIODS:]
        return sum(recent) / len(recent)

    order = sorted(lines, key=recent_mean)
    kept = named & lines.keys()
    for name in chain.from_iterable(zip(order, reversed(order), strict=True)):
        if len(kept) < len(LINE_STYLES):
            kept.add(name)
    return {name: series for name, series in lines.items() if name in kept}


def _chart(
    outcome: Monitored,
    title: str,
    unit: Unit,
    lines: dict[str, _Series],
    alarms: Sequence[bool],
    episodes: Sequence[Episode],
    limits: Sequence[float | None] = (),
) -> TimeChart:
    axis = Axis(value for series in (*lines.values(), limits) for value in series)
    style = Style(unit)
    labels = [period.period for period in outcome.periods]
    gaps = [all(value is None for value in values) for values in zip(*lines.values(), strict=True)]

    summary = [f"{title}, from {labels[0]} to {labels[-1]}."]
    for name, series in lines.items():
        known = _known(series)
        summary.append(f"{name or 'It'} went from {style(known[0])} to {style(known[-1])}.")
    for episode in episodes:
        summary.append(f"An episode ran from {episode.began} to {episode.ended or 'the end'}.")
    missing = counted(sum(gaps), outcome.span.unit)
    summary.append(f"In all: {counted(sum(alarms), 'alarm')}, and {missing} with no data.")

    if len(set(limits)) == 1 and limits[0] is not None:
        limit = f"M0 {_height(limits[0], axis)}H100"
    else:
        limit = _trace("", limits, axis).path
    dated = dict.fromkeys([0, len(labels) // 2, len(labels) - 1])
    return TimeChart(
        title=f"{title}, in points" if unit is Unit.POINTS else title,
        summary=" ".join(summary),
        lines=[_trace(name, series, axis) for name, series in lines.items()],
        limit=limit,
        ticks=[(_height(tick, axis), style.tick(tick)) for tick in axis.ticks],
        dates=[(_width(index + 0.5, len(labels)), labels[index]) for index in dated],
        alarms=_bands(alarms),
        gaps=_bands(gaps),
        episodes=[_episode_band(episode, labels) for episode in episodes],
        figures=[
            [label, *("" if value is None else style(value) for value in values)]
            for label, *values in zip(labels, *lines.values(), strict=True)
        ],
    )


def _episode_band(episode: Episode, labels: list[str]) -> tuple[float, float]:
    first = labels.index(episode.began)
    last = labels.index(episode.ended or labels[-1])
    return _width(first, len(labels)), _width(last + 1 - first, len(labels))


def _trace(name: str, series: Sequence[float | None], axis: Axis) -> Trace:
    points = [
        None if value is None else (_width(index + 0.5, len(series)), _height(value, axis))
        for index, value in enumerate(series)
    ]
    runs = [[*filter(None, run)] for is_known, run in groupby(points, key=bool) if is_known]
    path = "".join("M" + "L".join(f"{x:g} {y:g}" for x, y in run) for run in runs)
    return Trace(name, path, [run[0] for run in runs if len(run) == 1])


def _bands(marked: Sequence[bool]) -> list[tuple[float, float]]:
    """Gives the start and the width of each run of marked periods."""
    total = len(marked)
    runs = (list(run) for is_on, run in groupby(range(total), marked.__getitem__) if is_on)
    return [(_width(run[0], total), _width(len(run), total)) for run in runs]


def _width(periods: float, total: int) -> float:
    return round(100 * periods / total, 3)


def _height(value: float, axis: Axis) -> float:
    return round(100 - axis.percent(value), 1)
