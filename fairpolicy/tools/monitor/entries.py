"""The records of one watched rule, period by period, with their figures and reasons."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairpolicy._arrays import Mask
from fairpolicy.cells.doubts import Obstacle, Place
from fairpolicy.errors import counted, listing
from fairpolicy.judge.conditions import ConditionFinding, find_worst
from fairpolicy.judge.evaluator import Evaluator
from fairpolicy.judge.logic import FAILS, HOLDS, UNSETTLED, Logic
from fairpolicy.judge.undefined import causes_in_row
from fairpolicy.judge.verdicts import VERDICTS, apply_waiver, latest_waiver
from fairpolicy.language.model import Grouping
from fairpolicy.results.cautions import obstacle_text
from fairpolicy.results.findings import FindingWriter
from fairpolicy.results.outcome import PEOPLE, Stratum, level_of, waived_record
from fairpolicy.results.plain.phrases import Phrases, the_group
from fairpolicy.results.plain.stories import plain_cause
from fairpolicy.results.wording import finding_text, head_count
from fairpolicy.tools.monitor.outcome import Cause, PartFigures, Watched, Window
from fairpolicy.tools.monitor.watch import NONE, Watch
from fairpolicy.tools.monitor.watches import Watches


class WindowFinding(NamedTuple):
    """The finding of one window in one stratum, which is a `row` of a `block`."""

    finding: ConditionFinding
    block: Evaluator
    row: int


class PeriodEntry(NamedTuple):
    """`deciding` is the finding of the window that decides, or else that of the period alone."""

    record: Watched
    deciding: WindowFinding | None


class _OpenBecause(NamedTuple):
    """One reason why a period is inconclusive, for programs and for people."""

    cause: Cause
    text: str


def logs_at_cutoffs(watches: Watches, number: int, grouping: Grouping) -> list["RuleLog"]:
    at_cutoffs = watches.of(watches.plan.rules[number], grouping)
    if not at_cutoffs:
        return [RuleLog(watches, number, grouping, None)]
    return [RuleLog(watches, number, grouping, watch) for watch in at_cutoffs]


class RuleLog:
    """The rule of that `number` on one grouping. With no `watch`, there is nothing to measure."""

    def __init__(
        self, watches: Watches, number: int, grouping: Grouping, watch: Watch | None
    ) -> None:
        self._watches = watches
        self._plan = watches.plan
        self._timeline = watches.timeline
        self._unit = self._plan.span.unit
        self.number = number
        self._rule = self._plan.rules[number]
        self._grouping = grouping
        self.watch = watch
        self._waiver = latest_waiver(self._plan.policy, self._rule, grouping)
        self._needs_outcomes = watches.needs_outcomes(self._rule)
        self._writer = FindingWriter()

    def entries(self, period: int) -> list[PeriodEntry]:
        """Returns one for each stratum that is judged, or a single one that says why none is."""
        because = self._lack_of_rows(period)
        if because is None:
            watch = self.watch
            if watch and (strata := np.flatnonzero(watch.verdicts[period] != NONE).tolist()):
                return [self._entry(watch, period, stratum) for stratum in strata]
            texts = [*self._obstacle_texts(period), "No group is left to judge."]
            because = _OpenBecause("not_covered", " ".join(texts))
        return [PeriodEntry(self._record(period, {}, UNSETTLED, open_because=[because]), None)]

    def alarms_by_stratum(self) -> dict[int, list[tuple[range, WindowFinding]]]:
        """The periods and the finding of each window that raised an alarm, the earliest first."""
        alarms = defaultdict(list)
        if watch := self.watch:
            for period, stratum in np.argwhere(watch.alarms != NONE).tolist():
                window = int(watch.alarms[period, stratum])
                periods = range(period + 1 - watch.scope.windows.length[window], period + 1)
                alarms[stratum].append((periods, self._of_deciding_windows[window, stratum]))
        return alarms

    def doubts(self, period: int) -> list[Obstacle]:
        return self.watch.doubts[period] if self.watch else []

    def places_by_weights(self, period: int) -> list[Place]:
        """The places where only the rule's weights let it pass."""
        strata = self.watch.passes_by_weights(period) if self.watch else []
        return [Place.of(self._rule.name, self._grouping, stratum) for stratum in strata]

    def _entry(self, watch: Watch, period: int, stratum: int) -> PeriodEntry:
        code = int(watch.verdicts[period, stratum])
        name = watch.scope.stratum_names[stratum]
        alone = self._of_single_periods.get((period, stratum))
        if code == UNSETTLED:
            because = list(self._why_open(watch, period, stratum))
            return PeriodEntry(self._record(period, name, code, alone, because), alone)
        window = int((watch.alarms if code == FAILS else watch.proofs)[period, stratum])
        deciding = self._of_deciding_windows[window, stratum]
        length = int(watch.scope.windows.length[window])
        record = self._record(period, name, code, alone, window=(length, deciding.finding))
        return PeriodEntry(record, deciding)

    def _record(
        self,
        period: int,
        stratum: Stratum,
        code: int,
        alone: WindowFinding | None = None,
        open_because: Sequence[_OpenBecause] = (),
        window: tuple[int, ConditionFinding] | None = None,
    ) -> Watched:
        """`alone` is the period's own finding, and `window` the deciding length and finding."""
        sentences = [because.text for because in open_because]
        window_record = None
        if window:
            length, finding = window
            first, last = self._plan.labels[period - length + 1], self._plan.labels[period]
            window_record = Window(first, last, length, list(_figures_of_parts(finding)))
            claim = finding_text(self._writer.record(finding))
            sentences.append(f"{window_text(window_record, self._unit)}, {claim}.")
        final = apply_waiver(VERDICTS[code], self._waiver, self._plan.day_of(period))
        if final.waiver:
            sentences.append(f"It is waived until {final.waiver.until}: {final.waiver.because}")
        return Watched(
            grouping=list(self._grouping),
            stratum=stratum,
            cutoff=self.watch.scope.cutoff(self._rule.condition) if self.watch else None,
            name=self._rule.name,
            number=self.number,
            level=level_of(self._rule),
            verdict=final.verdict,
            value=alone.finding.value if alone else None,
            limit=alone.finding.limit if alone else None,
            parts=list(_figures_of_parts(alone.finding)) if alone else [],
            window=window_record,
            causes=[because.cause for because in open_because],
            reason=" ".join(sentences),
            waiver=waived_record(final),
        )

    def _lack_of_rows(self, period: int) -> _OpenBecause | None:
        people = self._timeline.people
        if not people[period]:
            earlier = np.flatnonzero(people[:period])
            lead = f"There are no rows for this {self._unit}"
            if not len(earlier):
                return _OpenBecause(
                    "no_rows", f"{lead} or any before it: the feed has not started."
                )
            how = "has a gap" if people[period:].any() else "has stopped"
            last = self._plan.labels[earlier[-1]]
            return _OpenBecause("no_rows", f"{lead}: the feed {how} after {last}.")
        if self._needs_outcomes and self._watches.is_pending[period]:
            return self._outcomes_pending(period)
        return None

    def _why_open(self, watch: Watch, period: int, stratum: int) -> Iterator[_OpenBecause]:
        scope, unit = watch.scope, self._unit
        face_code = watch.at_face_value[period, stratum]
        vanished = np.flatnonzero(scope.is_missing[period] & (scope.stratum_of == stratum)).tolist()
        obstacles = self._obstacle_texts(period)
        if (obstacles or vanished) and self._needs_outcomes and self._timeline.waiting[period]:
            yield self._outcomes_pending(period)
        if vanished:
            yield self._groups_vanished([scope.group_names[group] for group in vanished])
        if obstacles:
            yield self._not_covered(obstacles)
        if face_code == FAILS:
            text = f"This {unit}'s own values miss the limit, but by no more than chance allows."
            yield _OpenBecause("outside_limit", text)
        if vanished or obstacles:
            return
        if face_code == UNSETTLED:
            yield self._undefined(self._of_single_periods[period, stratum])
        elif face_code == HOLDS:
            text = (
                f"This {unit}'s own values are within the limit, but too few people have been seen "
                "to show that the rule holds."
            )
            yield _OpenBecause("too_few", text)

    def _outcomes_pending(self, period: int) -> _OpenBecause:
        waiting, people = self._timeline.waiting[period], self._timeline.people[period]
        whom = f"{waiting:,.0f} of {head_count(people, self._plan.policy.row_noun or PEOPLE)}"
        return _OpenBecause("outcomes_pending", f"Outcomes have not yet arrived for {whom}.")

    def _groups_vanished(self, groups: list[tuple[str, ...]]) -> _OpenBecause:
        who = listing(
            [the_group(dict(zip(self._grouping, names, strict=True))) for names in groups], 4
        )
        lead = "A group has" if len(groups) == 1 else f"{len(groups):,} groups have"
        text = f"{lead} vanished: this {self._unit} has no rows for {who}."
        return _OpenBecause("group_missing", text)

    def _not_covered(self, obstacle_texts: list[str]) -> _OpenBecause:
        text = " ".join(obstacle_texts)
        if rows := self._timeline.undated:
            text += f" With no date, and so unknown in every {self._unit}: {counted(rows, 'row')}."
        return _OpenBecause("not_covered", text)

    def _undefined(self, alone: WindowFinding) -> _OpenBecause:
        phrases = Phrases(self._plan.policy, alone.block.panel.cells.cutoff)
        causes = causes_in_row(alone.block, self._rule.condition, alone.row)
        texts = dict.fromkeys(plain_cause(cause, phrases, alone.block.panel) for cause in causes)
        return _OpenBecause("undefined", " ".join(texts) or "A value is undefined.")

    def _obstacle_texts(self, period: int) -> list[str]:
        obstacles = self.watch.obstacles[period] if self.watch else []
        return [obstacle_text(self._plan.policy, obstacle) for obstacle in obstacles]

    @cached_property
    def _of_single_periods(self) -> dict[tuple[int, int], WindowFinding]:
        """The findings on values as they stand. Single periods are the first windows."""
        watch = self.watch
        assert watch is not None
        is_single = (watch.scope.windows.length == 1)[:, None]
        return _by_window_and_stratum(watch, map(Logic, watch.blocks_of(is_single)))

    @cached_property
    def _of_deciding_windows(self) -> dict[tuple[int, int], WindowFinding]:
        watch = self.watch
        assert watch is not None
        decides: Mask = np.zeros((len(watch.scope.windows.end), watch.scope.strata.width), bool)
        for code, windows in ((FAILS, watch.alarms), (HOLDS, watch.proofs)):
            periods, strata = np.nonzero(watch.verdicts == code)
            decides[windows[periods, strata], strata] = True
        return _by_window_and_stratum(watch, watch.logics_of(decides))


def window_text(window: Window, unit: str) -> str:
    if window.periods == 1:
        return f"In {window.last}"
    return f"On average over the {window.periods} {unit}s from {window.first} to {window.last}"


def _by_window_and_stratum(
    watch: Watch, logics: Iterable[Logic]
) -> dict[tuple[int, int], WindowFinding]:
    findings = {}
    for logic in logics:
        windows, strata = (column.tolist() for column in watch.places(logic.evaluator))
        for row, finding in enumerate(find_worst(logic, watch.condition)):
            findings[windows[row], strata[row]] = WindowFinding(finding, logic.evaluator, row)
    return findings


def _figures_of_parts(finding: ConditionFinding) -> Iterator[PartFigures]:
    if not finding.parts:
        yield PartFigures(finding.value, finding.limit, finding.interval)
    for part in finding.parts:
        yield from _figures_of_parts(part)
