"""A watch's verdicts with their figures and reasons, period by period."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairpolicy._arrays import Mask
from fairpolicy.cells.doubts import Obstacle, Place
from fairpolicy.errors import counted, listing
from fairpolicy.judge.causes import typed_causes
from fairpolicy.judge.evaluator import Evaluator
from fairpolicy.judge.findings import find
from fairpolicy.judge.logic import FAILS, HOLDS, UNSETTLED, Logic
from fairpolicy.language.model import Grouping
from fairpolicy.results.cautions import obstacle_text
from fairpolicy.results.outcome import PASS, VERDICTS, WAIVED, Finding, Stratum, Waived
from fairpolicy.results.plain.phrases import Phrases, those
from fairpolicy.results.plain.stories import plainly
from fairpolicy.results.wording import finding_text
from fairpolicy.tools.monitor.outcome import Cause, Reading, Watched, Window
from fairpolicy.tools.monitor.watch import NONE, Watch
from fairpolicy.tools.monitor.watches import Watches

_Why = tuple[Cause, str]


class Figures(NamedTuple):
    """Of one window in one stratum, which is a `row` of a `block`."""

    finding: Finding
    block: Evaluator
    row: int


class Entry(NamedTuple):
    """`figures` are those of the window that decides, or else the period's own."""

    watched: Watched
    figures: Figures | None


class Entries:
    """Of the rule `number` on one grouping. With no `watch`, there is nothing to measure."""

    def __init__(
        self, watches: Watches, number: int, grouping: Grouping, watch: Watch | None
    ) -> None:
        self._watches, self._plan, self._timeline = watches, watches.plan, watches.timeline
        self._number, self._grouping, self._watch = number, grouping, watch
        self._rule, self._unit = self._plan.rules[number], self._plan.span.unit
        waivers = [own for own in self._plan.policy.waivers if own.covers(self._rule, grouping)]
        self._waiver = max(waivers, key=lambda own: own.until, default=None)
        self._waits = watches.waits(self._rule)

    @classmethod
    def at_cutoffs(cls, watches: Watches, number: int, grouping: Grouping) -> list["Entries"]:
        each = watches.of(watches.plan.rules[number], grouping)
        found = [cls(watches, number, grouping, own) for own in each]
        return found or [cls(watches, number, grouping, None)]

    def in_period(self, at: int) -> list[Entry]:
        watch = self._watch
        if lack := self._lack(at):
            return [self._entry(at, {}, UNSETTLED, [lack])]
        if watch and (strata := np.flatnonzero(watch.verdicts[at] != NONE).tolist()):
            return [self._in_stratum(watch, at, stratum) for stratum in strata]
        said = [*self._obstacles(at), "No group is left to judge."]
        return [self._entry(at, {}, UNSETTLED, [("not_covered", " ".join(said))])]

    def _obstacles(self, at: int) -> list[str]:
        found = self._watch.obstacles[at] if self._watch else []
        return [obstacle_text(self._plan.policy, obstacle) for obstacle in found]

    def doubts(self, at: int) -> list[Obstacle]:
        return self._watch.doubts[at] if self._watch else []

    def by_weights(self, at: int) -> list[Place]:
        """The places where only the rule's weights let it pass."""
        strata = self._watch.passes_by_weights(at) if self._watch else []
        return [Place.of(self._rule.name, self._grouping, stratum) for stratum in strata]

    def _lack(self, at: int) -> _Why | None:
        people, labels = self._timeline.people, self._plan.labels
        if not people[at]:
            before = np.flatnonzero(people[:at])
            said = f"There are no rows for this {self._unit}"
            if not len(before):
                return "no_rows", f"{said} or any before it: the feed has not started."
            how = "has a gap" if people[at:].any() else "has stopped"
            return "no_rows", f"{said}: the feed {how} after {labels[before[-1]]}."
        return self._pending(at) if self._waits and self._watches.is_pending[at] else None

    def _pending(self, at: int) -> _Why:
        waiting, people = self._timeline.waiting[at], self._timeline.people[at]
        whom = f"{waiting:,.0f} of {counted(people, 'person', 'people')}"
        return "outcomes_pending", f"Outcomes have not yet arrived for {whom}."

    def _in_stratum(self, watch: Watch, at: int, stratum: int) -> Entry:
        code, own = int(watch.verdicts[at, stratum]), self._own.get((at, stratum))
        name = watch.scope.stratum_names[stratum]
        if code == UNSETTLED:
            return self._entry(at, name, code, list(self._causes(watch, at, stratum)), own)
        window = int((watch.alarms if code == FAILS else watch.proofs)[at, stratum])
        shown, length = self._shown[window, stratum], int(watch.scope.windows.length[window])
        first, last = self._plan.labels[at - length + 1], self._plan.labels[at]
        told = Window(first, last, length, list(_readings(shown.finding)))
        return Entry(self._entry(at, name, code, [], own, (told, shown.finding)).watched, shown)

    def _causes(self, watch: Watch, at: int, stratum: int) -> Iterator[_Why]:
        scope, own, unit = watch.scope, watch.own[at, stratum], self._unit
        missing = np.flatnonzero(scope.is_missing[at] & (scope.stratum_of == stratum)).tolist()
        obstacles = self._obstacles(at)
        if (obstacles or missing) and self._waits and self._timeline.waiting[at]:
            yield self._pending(at)
        if missing:
            who = listing(
                [
                    those(dict(zip(self._grouping, scope.group_names[k], strict=True)))
                    for k in missing
                ],
                4,
            )
            lead = "A group has" if len(missing) == 1 else f"{len(missing):,} groups have"
            yield "group_missing", f"{lead} vanished: this {unit} has no rows for {who}."
        if obstacles:
            yield "not_covered", " ".join([*obstacles, *self._undated()])
        if own == FAILS:
            said = f"This {unit}'s own values miss the limit, but by no more than chance allows."
            yield "outside_limit", said
        if missing or obstacles:
            return
        if own == UNSETTLED:
            _, block, row = self._own[at, stratum]
            found = typed_causes(block, watch.condition, np.array([row])).get(row, [])
            phrases = Phrases(self._plan.policy)
            causes = dict.fromkeys(plainly(cause, phrases, block) for cause in found)
            yield "undefined", " ".join(causes) or "A value is undefined."
        elif own == HOLDS:
            said = f"This {unit}'s own values are within the limit, but too few people"
            yield "too_few", f"{said} have been seen to show that the rule holds."

    def _undated(self) -> Iterator[str]:
        if rows := self._timeline.undated:
            yield f"With no date, and so unknown in every {self._unit}: {counted(rows, 'row')}."

    @cached_property
    def _own(self) -> dict[tuple[int, int], Figures]:
        watch = self._watch
        assert watch is not None
        is_single = (watch.scope.windows.length == 1)[:, None]
        return self._figures(watch, map(Logic, watch.blocks_of(is_single)))

    @cached_property
    def _shown(self) -> dict[tuple[int, int], Figures]:
        watch = self._watch
        assert watch is not None
        chosen: Mask = np.zeros((len(watch.scope.windows.end), watch.scope.strata.width), bool)
        for code, windows in ((FAILS, watch.alarms), (HOLDS, watch.proofs)):
            periods, strata = np.nonzero(watch.verdicts == code)
            chosen[windows[periods, strata], strata] = True
        return self._figures(watch, watch.logics_of(chosen))

    @staticmethod
    def _figures(watch: Watch, logics: Iterator[Logic]) -> dict[tuple[int, int], Figures]:
        found = {}
        for logic in logics:
            places = np.column_stack(watch.places(logic.evaluator)).tolist()
            for row, own in enumerate(find(logic, watch.condition)):
                found[places[row][0], places[row][1]] = Figures(own.finding, logic.evaluator, row)
        return found

    def _entry(
        self,
        at: int,
        stratum: Stratum,
        code: int,
        why: list[_Why],
        own: Figures | None = None,
        shown: tuple[Window, Finding] | None = None,
    ) -> Entry:
        rule, verdict, waived = self._rule, VERDICTS[code], None
        said = [text for _, text in why]
        if shown:
            said.append(f"{window_text(shown[0], self._unit)}, {finding_text(shown[1])}.")
        if self._waiver and verdict != PASS and self._waiver.until >= self._plan.day_of(at):
            waived = Waived(str(self._waiver.until), self._waiver.because, verdict)
            said.append(f"It is waived until {waived.until}: {waived.because}")
        watched = Watched(
            grouping=list(self._grouping),
            stratum=stratum,
            cutoff=self._watch.scope.cutoff(rule.condition) if self._watch else None,
            name=rule.name,
            number=self._number,
            level="require" if rule.level == "require" else "warn",
            verdict=WAIVED if waived else verdict,
            value=own.finding.value if own else None,
            limit=own.finding.limit if own else None,
            parts=list(_readings(own.finding)) if own else [],
            window=shown[0] if shown else None,
            causes=[cause for cause, _ in why],
            reason=" ".join(said),
            waiver=waived,
        )
        return Entry(watched, own)


def window_text(window: Window, unit: str) -> str:
    if window.periods == 1:
        return f"In {window.last}"
    return f"On average over the {window.periods} {unit}s from {window.first} to {window.last}"


def _readings(finding: Finding) -> Iterator[Reading]:
    if not finding.parts:
        yield Reading(finding.value, finding.limit, finding.interval)
    for part in finding.parts:
        yield from _readings(part)
