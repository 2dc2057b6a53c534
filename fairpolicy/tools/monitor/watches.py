"""Every watch that a plan needs on a timeline, and how they share the risk."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from statistics import median
from typing import NamedTuple

import numpy as np

from fairpolicy._arrays import Mask
from fairpolicy.cells.doubts import Obstacle, ThinPeriod, UnmonitoredRule
from fairpolicy.inputs.timeline import Series, Timeline
from fairpolicy.judge.judgement import Judgement
from fairpolicy.judge.risk import Risk
from fairpolicy.judge.scope import reads
from fairpolicy.judge.verdicts import PASS
from fairpolicy.language.expressions import TOLERANCE
from fairpolicy.language.model import Grouping, Rule
from fairpolicy.tools.monitor.plan import MonitoringPlan
from fairpolicy.tools.monitor.watch import Watch, WindowScope

# A period is thin if it has less than this share of the median of the recent periods with rows.
_THIN_SHARE = 0.5
_RECENT_PERIODS = 8


class ScopeKey(NamedTuple):
    needs_outcomes: bool
    cutoff: int
    grouping: Grouping


class Watches:
    """`scopes` has those that the watches so far have needed. Rules share them."""

    def __init__(self, plan: MonitoringPlan, timeline: Timeline) -> None:
        self.plan = plan
        self.timeline = timeline
        self.scopes: dict[ScopeKey, WindowScope] = {}

    def of(self, rule: Rule, grouping: Grouping) -> list[Watch]:
        """Returns a watch for each cut-off, or none at all if no row can be measured."""
        plan = self.plan
        series = self._series_for(rule)
        if series is None or not plan.labels:
            return []
        assert plan.policy.confidence is not None
        cutoffs = (
            len(series.dataset.by_cutoff) if plan.policy.varies_by_cutoff(rule.condition) else 1
        )
        groupings = len(plan.layout.groupings_of(rule))
        watches = []
        for cutoff in range(cutoffs):
            scope = self._scope(series, ScopeKey(self.needs_outcomes(rule), cutoff, grouping))
            # Any window of any stratum can raise the rule's alarm.
            places = plan.span.windows * groupings * cutoffs * max(scope.strata.width, 1)
            risk = Risk.at(plan.policy.confidence).per_place(places)
            watches.append(Watch(scope, rule.condition, risk.wrong_pass, risk.wrong_fail))
        return watches

    def needs_outcomes(self, rule: Rule) -> bool:
        """Whether the rule has to wait for outcomes, if only to tell who is ignored."""
        policy = self.plan.policy
        ignores = (ignore.condition for ignore in policy.ignore_groups + policy.ignore_strata)
        return any(reads(condition, "y_true") for condition in (rule.condition, *ignores))

    @cached_property
    def is_pending(self) -> Mask:
        """For each period, whether too many outcomes are still to come.

        The outcomes that come first are not like the rest, so they raise no alarm.
        """
        waiting, people = self.timeline.waiting, self.timeline.people
        ignore = self.plan.policy.ignore_unknown
        cap = ignore.share if ignore else 0
        is_past_cap = waiting > (cap + TOLERANCE) * people
        return np.asarray((waiting > 0) & (is_past_cap | (waiting == people)))

    @cached_property
    def obstacles(self) -> list[list[Obstacle]]:
        """For each period, the obstacles that stand against every rule."""
        of_span = list(self._unmonitored_rules())
        by_period = [of_span.copy() for _ in self.plan.labels]
        earlier: list[float] = []
        for period, people in enumerate(self.timeline.people.tolist()):
            usual = median(earlier[-_RECENT_PERIODS:]) if earlier else 0
            if 0 < people < _THIN_SHARE * usual:
                label = self.plan.labels[period]
                by_period[period].append(
                    ThinPeriod(label, self.plan.span.unit, round(people), usual)
                )
            if people:
                earlier.append(people)
        return by_period

    def _series_for(self, rule: Rule) -> Series | None:
        return self.timeline.complete if self.needs_outcomes(rule) else self.timeline.decided

    def _scope(self, series: Series, key: ScopeKey) -> WindowScope:
        if key not in self.scopes:
            usable = self.timeline.people > 0
            if key.needs_outcomes:
                usable &= ~self.is_pending
            self.scopes[key] = WindowScope(
                self.plan.watched,
                series,
                key.cutoff,
                key.grouping,
                self.plan.layout.strata,
                usable,
                self.obstacles,
            )
        return self.scopes[key]

    def _unmonitored_rules(self) -> Iterator[Obstacle]:
        """A test that is repeated raises false alarms, so it can only withhold the pass."""
        unmet = [rule.name for rule in self.plan.tested.rules if not self._passes_a_check(rule)]
        if unmet:
            yield UnmonitoredRule(tuple(dict.fromkeys(unmet)))

    def _passes_a_check(self, rule: Rule) -> bool:
        series = self._series_for(rule)
        if not series:
            return False
        policy = replace(self.plan.tested, rules=(rule,))
        return Judgement(policy, series.dataset, self.plan.layout, self.plan.day).verdict == PASS
