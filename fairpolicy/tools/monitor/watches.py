"""Every watch that a plan needs on a timeline, and how they share the risk."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from statistics import median

import numpy as np

from fairpolicy._arrays import Mask
from fairpolicy.cells.doubts import Obstacle, ThinPeriod, UnmonitoredRule
from fairpolicy.inputs.tabulate.timeline import Timeline
from fairpolicy.judge.judgement import Judgement
from fairpolicy.judge.scope import reads
from fairpolicy.language.expressions import TOLERANCE
from fairpolicy.language.model import Grouping, Rule
from fairpolicy.results.outcome import PASS
from fairpolicy.tools.monitor.plan import Plan
from fairpolicy.tools.monitor.watch import Watch, WindowScope

_THIN, _RECENT = 0.5, 8  # a period is thin below this share of the median of so many before it


class Watches:
    def __init__(self, plan: Plan, timeline: Timeline) -> None:
        self.plan, self.timeline = plan, timeline
        self.scopes: dict[tuple[bool, int, Grouping], WindowScope] = {}

    @cached_property
    def is_pending(self) -> Mask:
        """By period. The outcomes that come first are not like the rest, so they raise no alarm."""
        ignore, timeline = self.plan.policy.ignore_unknown, self.timeline
        is_past_cap = (
            timeline.waiting > ((ignore.share if ignore else 0) + TOLERANCE) * timeline.people
        )
        is_all = timeline.waiting == timeline.people
        return np.asarray((timeline.waiting > 0) & (is_past_cap | is_all))

    @cached_property
    def obstacles(self) -> list[list[Obstacle]]:
        """By period, those that stand against every rule."""
        of_span = list(self._of_tested_rules())
        found = [of_span.copy() for _ in self.plan.labels]
        before: list[float] = []
        for at, people in enumerate(self.timeline.people.tolist()):
            usual = median(before[-_RECENT:]) if before else 0
            if 0 < people < _THIN * usual:
                label, unit = self.plan.labels[at], self.plan.span.unit
                found[at].append(ThinPeriod(label, unit, round(people), usual))
            if people:
                before.append(people)
        return found

    def _of_tested_rules(self) -> Iterator[Obstacle]:
        """A test that is repeated raises false alarms, so it can only withhold the pass."""
        plan, timeline, unmet = self.plan, self.timeline, []
        for rule in plan.tested.rules:
            series = timeline.complete if self.waits(rule) else timeline.decided
            alone = replace(plan.tested, rules=(rule,))
            if (
                not series
                or Judgement(alone, series.dataset, plan.layout, plan.day).verdict != PASS
            ):
                unmet.append(rule.name)
        if unmet:
            yield UnmonitoredRule(tuple(dict.fromkeys(unmet)))

    def waits(self, rule: Rule) -> bool:
        """Whether it needs outcomes, if only to tell who is ignored."""
        policy = self.plan.policy
        ignores = (own.condition for own in policy.ignore_groups + policy.ignore_strata)
        return any(reads(own, "y_true") for own in (rule.condition, *ignores))

    def of(self, rule: Rule, grouping: Grouping) -> list[Watch]:
        """One for each cut-off. None if no row can be measured."""
        plan, timeline, waits = self.plan, self.timeline, self.waits(rule)
        series = timeline.complete if waits else timeline.decided
        if series is None or not plan.labels:
            return []
        usable = (timeline.people > 0) & ~(self.is_pending & waits)
        cutoffs = len(series.dataset.by_cutoff) if reads(rule.condition, "y_pred") else 1
        assert plan.policy.confidence is not None
        risk, watches = 1 - plan.policy.confidence, []
        for cutoff in range(cutoffs):
            if (key := (waits, cutoff, grouping)) not in self.scopes:
                self.scopes[key] = WindowScope(
                    plan.watched,
                    series,
                    cutoff,
                    grouping,
                    plan.layout.strata,
                    usable,
                    self.obstacles,
                )
            scope, groupings = self.scopes[key], len(plan.layout.groupings_of(rule))
            chances = plan.span.windows * groupings * cutoffs * max(scope.strata.width, 1)
            watches.append(Watch(scope, rule.condition, risk, risk / chances))
        return watches
