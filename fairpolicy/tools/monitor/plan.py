"""What a policy asks to have monitored, as of one day."""

import datetime
from dataclasses import replace
from typing import Any

from fairpolicy.cells.layout import layout_of
from fairpolicy.errors import DataError, FairPolicyError, quoted
from fairpolicy.inputs.reading import is_metric_frame
from fairpolicy.inputs.roles import refuse_overriding
from fairpolicy.inputs.settings import Settings
from fairpolicy.inputs.tabulate.timeline import Timeline, read_timeline
from fairpolicy.language import model
from fairpolicy.language.expressions import required_part
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import grouping_key, match_key
from fairpolicy.language.periods import first_day, last_day, period_label, period_number
from fairpolicy.language.statements.monitoring import WINDOWS, unwatched_parts, watched_part
from fairpolicy.tools.monitor.outcome import Span


class Plan:
    """`labels` and `days` are those of the finished periods.

    `rules` has what is watched of each rule, by its number, and `watched` is a policy of only that.
    `tested` has the other required parts that read the model, which no window can average.
    """

    def __init__(self, policy: TypedPolicy, settings: Settings, day: datetime.date) -> None:
        if (stated := policy.monitor) is None:
            raise FairPolicyError(
                "the policy has no `monitor` statement, so it sets no span to watch",
                "add `confidence 95%` and a line such as: "
                "monitor decided by week from 2026-01-05 until 2027-12-31",
            )
        self.policy, self.settings, self.day, unit = policy, settings, day, stated.unit
        first, last, now = (period_number(own, unit) for own in (stated.start, stated.until, day))
        count = last - first + 1
        windows = sum(max(count - length + 1, 0) for length in WINDOWS)
        self.span = Span(stated.column, unit, stated.start, stated.until, count, windows)
        self._numbers = range(first, min(last + 1, now))
        self.days = [(first_day(at, unit), last_day(at, unit)) for at in self._numbers]
        self.labels = [period_label(start, unit) for start, _ in self.days]
        self.rules = {
            at: replace(rule, condition=part)
            for at, rule in enumerate(policy.rules)
            if (part := watched_part(rule.condition))
        }
        key = match_key(stated.column)
        self.watched = replace(
            policy,
            rules=tuple(self.rules.values()),
            definitions={},
            within=tuple(own for own in policy.within if match_key(own) != key),
            periods=(*policy.periods, model.Period(stated.column, unit, stated.span)),
        )
        tested = (
            replace(rule, condition=part)
            for rule in policy.requirements
            for part in unwatched_parts(required_part(rule.condition))
            if not part.reads_only_counts
        )
        # With nothing to watch, no period can pass anyway.
        self.tested = replace(self.watched, rules=tuple(tested) if self.rules else ())
        self._read = replace(self.watched, rules=self.watched.rules + self.tested.rules)
        refuse_overriding(policy, "groups", settings, "sensitive_features", "control_features")
        refuse_overriding(policy, "within", settings, "control_features")
        # With no rule to watch, the table is still read, by the groups that a check would use.
        laid_out = self._read if self.rules else replace(policy, within=self.watched.within)
        layout = layout_of(laid_out, settings.sensitive_features, settings.control_features)
        if key in grouping_key(layout.attributes):
            problem = (
                f"{quoted([stated.column])} gives the periods, so it makes no groups or strata"
            )
            raise DataError(problem, "leave it out of the features")
        self.layout = replace(layout, attributes=(*layout.attributes, stated.column))

    def day_of(self, period: int) -> datetime.date:
        """The last day so far on which that period was the latest. Its waivers are judged then."""
        return min(self.day, last_day(self._numbers[period] + 1, self.span.unit))

    def read(self, data: Any) -> Timeline:
        if is_metric_frame(data):
            raise DataError(
                "a MetricFrame has no rows, and so no dates to monitor",
                'give the table itself: policy.monitor(table, y_pred="…")',
            )
        return read_timeline(data, self._read, self.layout, self.settings, self.labels)
