"""What a policy asks to have monitored, as of one day."""

import datetime
from dataclasses import replace
from typing import Any

from fairpolicy.cells.layout import Layout, layout_of
from fairpolicy.errors import DataError, FairPolicyError, quoted
from fairpolicy.inputs.reading import is_metric_frame
from fairpolicy.inputs.roles import refuse_overriding
from fairpolicy.inputs.settings import Settings
from fairpolicy.inputs.timeline import Timeline, read_timeline
from fairpolicy.language import model
from fairpolicy.language.expressions import required_part
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import grouping_key, match_key
from fairpolicy.language.periods import first_day, last_day, period_label, period_number
from fairpolicy.language.statements.monitoring import WINDOWS, unwatched_parts, watched_part
from fairpolicy.tools.monitor.outcome import MonitoredSpan


class MonitoringPlan:
    """The periods to judge, and the rules to judge in them.

    `labels` has the name of each finished period, and `days` its first day and its last. `rules`
    has the part of each rule that is watched, by the rule's number in the policy, and `watched` is
    a policy of only those parts. `tested` is a policy of the required parts that read the model
    but that no window can average, such as tests.
    """

    def __init__(self, policy: TypedPolicy, settings: Settings, day: datetime.date) -> None:
        monitor = policy.monitor
        if monitor is None:
            raise FairPolicyError(
                "the policy has no `monitor` statement, so it sets no span to watch",
                "add `confidence 95%` and a line such as: "
                "monitor decided by week from 2026-01-05 until 2027-12-31",
            )
        self.policy = policy
        self.settings = settings
        self.day = day

        unit = monitor.unit
        numbers = range(period_number(monitor.start, unit), period_number(monitor.until, unit) + 1)
        windows = sum(max(len(numbers) - length + 1, 0) for length in WINDOWS)
        self.span = MonitoredSpan(
            monitor.column, unit, monitor.start, monitor.until, len(numbers), windows
        )
        self._finished = range(numbers.start, min(numbers.stop, period_number(day, unit)))
        self.days = [(first_day(number, unit), last_day(number, unit)) for number in self._finished]
        self.labels = [period_label(start, unit) for start, _ in self.days]

        self.rules = {
            number: replace(rule, condition=part)
            for number, rule in enumerate(policy.rules)
            if (part := watched_part(rule.condition))
        }
        self.watched = _by_period(policy, monitor, tuple(self.rules.values()))
        # With nothing to watch, no period can pass anyway.
        self.tested = replace(self.watched, rules=_tested_rules(policy) if self.rules else ())
        self._read = replace(self.watched, rules=self.watched.rules + self.tested.rules)
        self.layout = self._layout(monitor.column)

    def _layout(self, date_column: str) -> Layout:
        """The groups and strata of a check, with the column of dates as the last attribute."""
        policy, settings = self.policy, self.settings
        refuse_overriding(policy, "groups", settings, "sensitive_features", "control_features")
        refuse_overriding(policy, "within", settings, "control_features")
        # With no rule to watch, the table is still read, by the groups that a check would use.
        laid_out = self._read if self.rules else replace(policy, within=self.watched.within)
        layout = layout_of(laid_out, settings.sensitive_features, settings.control_features)
        if match_key(date_column) in grouping_key(layout.attributes):
            problem = f"{quoted([date_column])} gives the periods, so it makes no groups or strata"
            raise DataError(problem, "leave it out of the features")
        return replace(layout, attributes=(*layout.attributes, date_column))

    def day_of(self, period: int) -> datetime.date:
        """The last day so far on which that period was the latest. Its waivers are judged then."""
        return min(self.day, last_day(self._finished[period] + 1, self.span.unit))

    def read(self, data: Any) -> Timeline:
        if is_metric_frame(data):
            raise DataError(
                "a MetricFrame has no rows, and so no dates to monitor",
                'give the table itself: policy.monitor(table, y_pred="…")',
            )
        return read_timeline(data, self._read, self.layout, self.settings, self.labels)


def _by_period(
    policy: TypedPolicy, monitor: model.Monitor, rules: tuple[model.Rule, ...]
) -> TypedPolicy:
    """The policy with only these rules. Its dates are split into periods, and make no strata."""
    date_key = match_key(monitor.column)
    return replace(
        policy,
        rules=rules,
        definitions={},
        within=tuple(name for name in policy.within if match_key(name) != date_key),
        periods=(*policy.periods, model.Period(monitor.column, monitor.unit, monitor.span)),
    )


def _tested_rules(policy: TypedPolicy) -> tuple[model.Rule, ...]:
    return tuple(
        replace(rule, condition=part)
        for rule in policy.requirements
        for part in unwatched_parts(required_part(rule.condition))
        if not part.reads_only_counts
    )
