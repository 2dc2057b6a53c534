"""Traces each alarm back to the stretch of periods that caused it.

An alarm comes late, and outlasts its cause. So the gap between the groups that raised it is
followed period by period, and divided where its level changes. The episode is the stretch under the
alarm's window, with the neighbouring stretches that miss the limit too. No verdict depends on this.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fairpolicy._arrays import Floats, Ints, divide
from fairpolicy.cells.dataset import Cells
from fairpolicy.cells.windows import ChosenWindows, WindowPanel, pools_of
from fairpolicy.inference.segments import noise_factor, segments
from fairpolicy.judge.bounds import Bounds
from fairpolicy.judge.conditions import ConditionFinding, find_worst
from fairpolicy.judge.deciding import groups_in_doubt
from fairpolicy.judge.evaluator import Evaluator
from fairpolicy.judge.logic import HOLDS, Logic
from fairpolicy.judge.scope import PanelScope
from fairpolicy.language.expressions import Expression, proportion_in
from fairpolicy.language.model import Rule
from fairpolicy.language.units import unit_of
from fairpolicy.measures.sums import SIZE
from fairpolicy.results.figures import Style
from fairpolicy.results.outcome import level_of
from fairpolicy.results.plain.phrases import the_group
from fairpolicy.results.plain.stories import Told, tell
from fairpolicy.tools.monitor.entries import WindowFinding
from fairpolicy.tools.monitor.outcome import Episode, Shift
from fairpolicy.tools.monitor.plan import MonitoringPlan
from fairpolicy.tools.monitor.watch import Watch, WindowScope

_Group = tuple[str, ...]
# An earlier stretch joins an episode only if it is shown to miss the limit, at this risk.
_RISK_OF_DATING_BACK = 0.005
_FEWEST_FOR_NOISE = 6  # Fewer periods do not show how much a figure moves by chance.
_LEAST_VARIANCE = 1e-12


@dataclass
class _Traced:
    """The `periods` of an episode, with the groups by which a later alarm is known for its own."""

    record: Episode
    periods: Ints
    known_by: set[_Group]

    def covers(self, window: range, groups: set[_Group]) -> bool:
        overlaps = window.start <= self.periods[-1] and self.periods[0] < window.stop
        return bool(overlaps and (not self.known_by or self.known_by & groups))


class EpisodeTracer:
    """The episodes of the rule of that `number`, on one grouping at one cut-off."""

    def __init__(self, plan: MonitoringPlan, number: int, watch: Watch) -> None:
        self._plan = plan
        self._number = number
        self._rule: Rule = plan.rules[number]
        self._scope = watch.scope
        self._tables: dict[Expression, tuple[Floats, Floats]] = {}

    def episodes(
        self, stratum: int, alarms: Sequence[tuple[range, WindowFinding]]
    ) -> Iterator[Episode]:
        """`alarms` has the periods and the finding of each alarm's window, the earliest first."""
        traced: list[_Traced] = []
        for window, alarm in alarms:
            groups = set(alarm.finding.decided_by)
            episode = next((known for known in traced if known.covers(window, groups)), None)
            if episode is None:
                new = self._trace(stratum, window, alarm)
                span = range(new.periods[0], new.periods[-1] + 1)
                episode = next((known for known in traced if known.covers(span, new.known_by)), new)
                if episode is new:
                    traced.append(new)
            episode.record.alarms.append(self._plan.labels[window[-1]])
        return (episode.record for episode in traced)

    def _trace(self, stratum: int, window: range, alarm: WindowFinding) -> _Traced:
        at_alarm = self._tell(alarm.block.take(np.array([alarm.row])), alarm.finding)
        subject = at_alarm.subject or self._rule.condition.metrics[0]
        groups = _groups_in(at_alarm)
        leading = at_alarm.disparities[0] if at_alarm.disparities else None
        has_opponent = leading is not None and len(leading.sides) == 2
        # Such a figure rests on these groups alone, so another's episode cannot hide it.
        is_apart = leading and leading.value is not None and len(leading.sides) == len(groups)
        sides = self._sides(subject, stratum, groups, has_opponent)
        stretches = _stretches(sides, is_rate=proportion_in(subject) is not None)

        def evaluators(chosen: Sequence[Ints]) -> list[Evaluator]:
            return self._evaluators(stratum, chosen, groups if is_apart else ())

        periods = np.array(window)
        has_ended = False
        if span := self._span(stretches, evaluators(stretches), window, groups):
            periods = np.concatenate(stretches[span.start : span.stop])
            has_ended = span.stop < len(stretches)
        elif stretches and len(later := stretches[-1][stretches[-1] >= window.stop]):
            # The alarm rests on a blip that makes no stretch of its own.
            has_ended = self._holds(*evaluators([later]))
            periods = periods if has_ended else np.append(periods, later)

        (evaluator,) = evaluators([periods])
        (finding,) = find_worst(Logic(evaluator), self._rule.condition)
        told = self._tell(evaluator, finding)
        earlier = [stretch for stretch in stretches if stretch[-1] < periods[0]]
        shift = _shift(groups, sides, earlier[-1], periods) if earlier and groups else None
        labels = self._plan.labels
        record = Episode(
            grouping=list(self._scope.panel.grouping),
            stratum=self._scope.stratum_names[stratum],
            cutoff=self._scope.cutoff(self._rule.condition),
            rule=self._rule.name,
            number=self._number,
            level=level_of(self._rule),
            groups=[list(group) for group in _groups_in(told) or groups],
            began=labels[periods[0]],
            alarm=labels[window[-1]],
            ended=labels[periods[-1]] if has_ended else None,
            alarms=[],
            value=finding.value,
            limit=finding.limit,
            worse_off=told.worse_off,
            shift=shift,
            disparities=told.disparities,
            sentences=[*told.sentences, *self._shift_sentences(shift, subject)],
        )
        return _Traced(record, periods, {tuple(shift.group)} if shift else set(groups))

    def _span(
        self,
        stretches: Sequence[Ints],
        evaluators: Sequence[Evaluator],
        window: range,
        groups: Sequence[_Group],
    ) -> range | None:
        """Which of the stretches make the episode. None if none under the window misses."""
        condition = self._rule.condition
        findings = [find_worst(Logic(evaluator), condition)[0] for evaluator in evaluators]

        def misses(index: int) -> bool:
            evaluator = evaluators[index]
            in_doubt = evaluator.kept[groups_in_doubt(Logic(evaluator), condition, 1)]
            judged = {evaluator.panel.names[group] for group in evaluator.kept[0]}
            cleared = judged - {evaluator.panel.names[group] for group in in_doubt}
            # A group that is not judged any more has not been shown to be within the limit.
            return not cleared.issuperset(groups) if groups else not self._holds(evaluator)

        def is_shown_to_miss(index: int) -> bool:
            logic = Logic(evaluators[index], Bounds(evaluators[index]), _RISK_OF_DATING_BACK)
            return misses(index) and bool(logic.shown(condition, False)[0])

        under_window = [
            index
            for index, stretch in enumerate(stretches)
            if stretch[0] < window.stop and stretch[-1] >= window.start and misses(index)
        ]
        if not under_window:
            return None
        first = last = min(under_window, key=lambda index: findings[index].room)
        while first and is_shown_to_miss(first - 1):
            first -= 1
        while last + 1 < len(stretches) and misses(last + 1):
            last += 1
        return range(first, last + 1)

    def _holds(self, evaluator: Evaluator) -> bool:
        return bool(Logic(evaluator).verdicts(self._rule.condition)[0] == HOLDS)

    def _tell(self, evaluator: Evaluator, finding: ConditionFinding) -> Told:
        return tell(self._plan.policy, evaluator, finding, self._rule.level, has_passed=False)

    def _sides(
        self, subject: Expression, stratum: int, groups: Sequence[_Group], has_opponent: bool
    ) -> list[tuple[Floats, Floats]]:
        """Each side's value and number of rows in each period. A pool is the other groups."""
        scope = self._scope
        if subject not in self._tables:
            self._tables[subject] = _by_period(scope, subject)
        values, rows = self._tables[subject]
        others = np.flatnonzero(scope.stratum_of == stratum).tolist()
        sides = []
        for group in groups:
            column = next(column for column in others if scope.group_names[column] == group)
            others.remove(column)
            sides.append((values[:, column], rows[:, column]))
        if len(sides) < 1 + has_opponent:
            weights = np.where(np.isnan(values), 0, rows)[:, others]
            total = np.nansum(values[:, others] * weights, axis=1)
            sides.append((divide(total, weights.sum(axis=1)), weights.sum(axis=1)))
        return sides

    def _evaluators(
        self, stratum: int, chosen: Sequence[Ints], only: Sequence[_Group]
    ) -> list[Evaluator]:
        """An evaluator of the averages over each set of periods, of `only` some groups if any."""
        if not chosen:
            return []
        scope = self._scope
        name = scope.stratum_names[stratum]
        windows = ChosenWindows(scope.windows.count, chosen)
        cells = _of_stratum(scope.cells, name)
        panel = WindowPanel(
            cells, scope.panel.grouping, scope.panel.within, scope.panel.usable, windows
        )
        averages = PanelScope(scope.policy, panel, None)
        evaluators = []
        for index, place in enumerate(panel.strata):
            if name.items() <= place.items():
                evaluator = averages.evaluator(self._rule.condition, index)
                kept = [group for group in evaluator.kept[0] if panel.names[group] in only]
                if only and len(kept) == len(only):
                    evaluator = Evaluator(panel, evaluator.strata, np.array([kept]))
                evaluators.append(evaluator)
        return evaluators

    def _shift_sentences(self, shift: Shift | None, subject: Expression) -> Iterator[str]:
        if shift:
            style = Style(unit_of(subject))
            who = the_group(dict(zip(self._scope.panel.grouping, shift.group, strict=True)))
            yield f"The figure of {who} moved from {style(shift.before)} to {style(shift.during)}."


def _groups_in(told: Told) -> list[_Group]:
    sides = told.disparities[0].sides if told.disparities else []
    return [tuple(side.group.values()) for side in sides if side.group]


def _by_period(scope: WindowScope, subject: Expression) -> tuple[Floats, Floats]:
    """The subject's values, and the rows behind them, with a row a period and a column a group."""
    panel = scope.panel
    rows = panel.total(SIZE)
    if proportion := proportion_in(subject):
        counts = pools_of(panel, "groups", np.arange(panel.length)).counts(proportion)
        rows = counts[1] if counts and not panel.cells.weighted else rows
    grid = panel.table("groups")
    is_single = grid.window < scope.windows.count  # Single periods are the first windows.
    tables = np.full((2, scope.windows.count, grid.width), np.nan)
    for table, figures in zip(tables, (scope.by_group(subject), rows), strict=True):
        table[grid.window[is_single], grid.window_column[is_single]] = figures[is_single]
    return tables[0], tables[1]


def _stretches(sides: Sequence[tuple[Floats, Floats]], is_rate: bool) -> list[Ints]:
    """Divides the periods that have figures by the level of the gap, or of a lone side."""
    signal = sides[0][0] - sides[1][0] if len(sides) == 2 else sides[0][0]
    periods = np.flatnonzero(np.isfinite(signal))
    if not len(periods):
        return []
    signal = signal[periods]
    variances = np.zeros(len(periods))
    for values, rows in sides:
        rate = np.clip(values[periods].mean(), 0.05, 0.95)
        variances += (rate * (1 - rate) if is_rate else 1) / rows[periods]
    factor = noise_factor(signal, variances) if len(periods) >= _FEWEST_FOR_NOISE else 0.0
    # A rate moves at least as much as chance says, and more if the mix of people moves too.
    variances *= max(factor, 1 if is_rate else _LEAST_VARIANCE)
    return [periods[stretch] for stretch in segments(signal, variances)]


def _shift(
    groups: Sequence[_Group], sides: Sequence[tuple[Floats, Floats]], before: Ints, during: Ints
) -> Shift:
    shifts = [
        Shift(list(group), float(np.nanmean(values[before])), float(np.nanmean(values[during])))
        for group, (values, _) in zip(groups, sides, strict=False)
    ]
    return max(shifts, key=lambda shift: abs(shift.during - shift.before))


def _of_stratum(cells: Cells, stratum: dict[str, str]) -> Cells:
    """Leaves out the other strata to save time, unless scores are counted by their cells."""
    if not stratum or cells.scores is not None:
        return cells
    names = list(stratum)
    codes = [
        attribute.labels.index(stratum[name])
        for name, attribute in zip(names, cells.attributes_named(names), strict=True)
    ]
    keep = (cells.codes[:, cells.positions(names)] == codes).all(axis=1)
    sums = {statistic: values[keep] for statistic, values in cells.sums.items()}
    return replace(cells, codes=cells.codes[keep], sums=sums)
