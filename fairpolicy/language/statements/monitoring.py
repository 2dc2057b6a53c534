"""`monitor`: the span over which a model is watched, and which rules can be watched."""

from collections.abc import Hashable, Iterator
from dataclasses import replace

from fairpolicy.errors import listing
from fairpolicy.language import expressions as typed
from fairpolicy.language import model
from fairpolicy.language.combinations import MONITOR, need_confidence, refusals
from fairpolicy.language.context import Context
from fairpolicy.language.expressions import Condition, Junction
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import grouping_key, match_key
from fairpolicy.language.periods import period_label, period_number
from fairpolicy.language.statements.base import Advice, Day, Section, Statement
from fairpolicy.syntax import tree

MAX_PERIODS = 4000
WINDOWS = (1, 2, 4, 8, 16, 32)
# These modes grow with the number of people, so they have no average over periods.
_ON_COUNTS = {"p_value", "z", "shortfall"}
# How an error names a refused word, where the word alone would not explain it.
_REFUSED_AS = {
    "cluster by": "the limits of `cluster by`",
    "estimate": "estimated groups",
    "scoring_rate": "`scoring_rate`, whose median is that of the whole table,",
}


def watched_part(condition: Condition) -> Condition | None:
    """The part of a condition that can be monitored, which is what reads no count and no test.

    Only an `and` or an `else` can be taken apart.
    """
    if excuse := typed.excuse_of(condition):
        required = watched_part(typed.required_part(condition))
        if required and watched_part(excuse) == excuse:
            return Junction("else", (required, excuse), text=condition.text, span=condition.span)
        return required
    if isinstance(condition, Junction) and condition.operator == "and":
        parts = tuple(filter(None, map(watched_part, condition.parts)))
        if len(parts) < 2:
            return parts[0] if parts else None
        if parts == condition.parts:
            return condition
        joined = (f"({part.text})" if isinstance(part, Junction) else part.text for part in parts)
        return replace(condition, parts=parts, text=" and ".join(joined))
    modes = {node.mode for node in typed.walk(condition) if isinstance(node, typed.Comparison)}
    reads_a_count = any(metric.reads_only_counts for metric in condition.metrics)
    if condition.reads_only_counts or reads_a_count or modes & _ON_COUNTS:
        return None
    return condition


def unwatched_parts(condition: Condition) -> Iterator[Condition]:
    if watched_part(condition) is None:
        yield condition
    elif isinstance(condition, Junction) and condition.operator != "or":
        for part in condition.parts:
            yield from unwatched_parts(part)


class MonitorStatement(Statement[model.Monitor]):
    rule = "monitor"
    field = "monitor"
    kind = "monitor"
    section = Section.VERDICT
    once = "monitor"
    on_columns = True

    def compile(self, written: tree.Clause, context: Context) -> model.Monitor:
        column = context.attribute(written.first(tree.Name))
        span = written.span
        *_, unit, _, start, _, until = written.words
        monitor = model.Monitor(
            column, unit, Day.fromisoformat(start), Day.fromisoformat(until), span
        )
        context.read_as(column, "dates", span)
        if monitor.until < monitor.start:
            context.faults.add(span, "the span ends before it starts", "put the earlier day first")
        count = period_number(monitor.until, unit) - period_number(monitor.start, unit) + 1
        if count > MAX_PERIODS:
            problem = f"this span has {count:,} {unit}s, and the limit is {MAX_PERIODS:,} periods"
            context.faults.add(span, problem, "shorten the span, or use a longer period")
        need_confidence(MONITOR, context.policy, span, context.faults)
        for use in _other_uses(context.policy, monitor):
            problem = f"`{column}` gives the {unit}s that are monitored, so it cannot also {use}"
            context.faults.add(span, problem, "use a copy of the column for one of the two")
        watched = filter(None, (watched_part(rule.condition) for rule in context.policy.rules))
        for word, place in refusals(MONITOR, context.policy, watched):
            what = _REFUSED_AS.get(word, f"`{word}`")
            problem = f"{what} cannot be averaged over periods, as `monitor` must"
            context.faults.add(place, problem, "judge it with `check`, in a policy of its own")
        return monitor

    def say(self, monitor: model.Monitor, today: Day) -> str:
        first, last = (period_label(day, monitor.unit) for day in (monitor.start, monitor.until))
        return (
            f"Monitoring runs from {monitor.start} until {monitor.until}. It judges each finished "
            f"{monitor.unit} of {monitor.column}, from {first} to {last}, and the averages of the "
            f"last {listing([*map(str, WINDOWS[1:])])} {monitor.unit}s. All of these share the "
            "risk of a false alarm. A single check takes no notice of this."
        )

    def explain(self, policy: TypedPolicy, today: Day) -> Iterator[str]:
        yield from self.sentences(policy, today)
        parts = [part.text for rule in policy.rules for part in unwatched_parts(rule.condition)]
        if policy.monitor and parts:
            yield f"Counts and tests are not monitored: {listing(parts, len(parts))}."

    def advise(self, policy: TypedPolicy, today: Day) -> Advice:
        for monitor in self.parts(policy):
            if monitor.until < today:
                yield monitor.span, "the monitoring has ended", "renew the policy with a new span"
            if not any(watched_part(rule.condition) for rule in policy.requirements):
                hint = "require a limit on a rate, a gap or a ratio, with no count or test in it"
                yield monitor.span, "no required rule can be monitored, so no period can pass", hint

    def key(self, monitor: model.Monitor) -> Hashable:
        return match_key(monitor.column), monitor.unit, monitor.start, monitor.until


def _other_uses(policy: TypedPolicy, monitor: model.Monitor) -> Iterator[str]:
    """What else the policy does with the column of dates.

    Strata of the very same periods are allowed, because monitoring makes those anyway.
    """
    column = match_key(monitor.column)
    period = policy.period_of(monitor.column)
    positive_columns = grouping_key(when.column for when in policy.whens.values())
    uses = {
        "make groups": column in grouping_key(policy.grouped),
        "make other strata": column in grouping_key(policy.within) and not period,
        "be split into other periods": period and period.unit != monitor.unit,
        "be merged into a group": any(merge.into for merge in policy.merges_of(monitor.column)),
        "have expected values": policy.expect_of(monitor.column),
        "say what is positive": column in positive_columns,
    }
    return (use for use, is_made in uses.items() if is_made)
