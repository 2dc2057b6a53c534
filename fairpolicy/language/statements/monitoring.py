"""`monitor`: the span over which a model is watched, and which rules can be watched."""

from collections.abc import Hashable, Iterator
from dataclasses import replace

from fairpolicy.errors import listing
from fairpolicy.language import expressions as typed
from fairpolicy.language import model
from fairpolicy.language.context import Context
from fairpolicy.language.expressions import Condition, Junction
from fairpolicy.language.limits import CONTRASTS, need_confidence, unserved_parts
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import grouping_key, match_key
from fairpolicy.language.periods import period_label, period_number
from fairpolicy.language.statements.base import Advice, Day, Section, Statement
from fairpolicy.syntax import tree
from fairpolicy.syntax.source import Span

MAX_PERIODS = 4000
WINDOWS = (1, 2, 4, 8, 16, 32)
_ON_COUNTS = {"p_value", "z", "shortfall"}  # these grow with the people, so they have no average


def watched_part(condition: Condition) -> Condition | None:
    """All of it, or the parts of an `and` or an `else` that read no count and no test."""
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
        joined = (f"({own.text})" if isinstance(own, Junction) else own.text for own in parts)
        return replace(condition, parts=parts, text=" and ".join(joined))
    modes = {own.mode for own in typed.walk(condition) if isinstance(own, typed.Comparison)}
    counts = condition.reads_only_counts or any(own.reads_only_counts for own in condition.metrics)
    return None if counts or modes & _ON_COUNTS else condition


def unwatched_parts(condition: Condition) -> Iterator[Condition]:
    if watched_part(condition) is None:
        yield condition
    elif isinstance(condition, Junction) and condition.operator != "or":
        for part in condition.parts:
            yield from unwatched_parts(part)


class Monitor(Statement[model.Monitor]):
    rule = field = kind = once = "monitor"
    section, on_columns = Section.VERDICT, True

    def compile(self, written: tree.Clause, context: Context) -> model.Monitor:
        column, span = context.attribute(written.first(tree.Name)), written.span
        *_, unit, _, start, _, until = written.words
        own = model.Monitor(column, unit, Day.fromisoformat(start), Day.fromisoformat(until), span)
        context.read_as(column, "dates", span)
        if own.until < own.start:
            context.faults.add(span, "the span ends before it starts", "put the earlier day first")
        count = period_number(own.until, unit) - period_number(own.start, unit) + 1
        if count > MAX_PERIODS:
            problem = f"this span has {count:,} {unit}s, and the limit is {MAX_PERIODS:,} periods"
            context.faults.add(span, problem, "shorten the span, or use a longer period")
        problem = "`monitor` needs `confidence`, which sets the chance of a false alarm"
        need_confidence(context.policy, span, problem, context.faults)
        for use in _other_uses(context.policy, own):
            problem = f"`{column}` gives the {unit}s that are monitored, so it cannot also {use}"
            context.faults.add(span, problem, "use a copy of the column for one of the two")
        for place, what in _unaveraged(context.policy):
            problem = f"{what} cannot be averaged over periods, as `monitor` must"
            context.faults.add(place, problem, "judge it with `check`, in a policy of its own")
        return own

    def say(self, own: model.Monitor, today: Day) -> str:
        first, last = (period_label(day, own.unit) for day in (own.start, own.until))
        return (
            f"Monitoring runs from {own.start} until {own.until}. It judges each finished "
            f"{own.unit} of {own.column}, from {first} to {last}, and the averages of the last "
            f"{listing([*map(str, WINDOWS[1:])])} {own.unit}s. All of these share the risk of a "
            "false alarm. A single check takes no notice of this."
        )

    def explain(self, policy: TypedPolicy, today: Day) -> Iterator[str]:
        yield from self.sentences(policy, today)
        parts = [own.text for rule in policy.rules for own in unwatched_parts(rule.condition)]
        if policy.monitor and parts:
            yield f"Counts and tests are not monitored: {listing(parts, len(parts))}."

    def advise(self, policy: TypedPolicy, today: Day) -> Advice:
        for own in self.parts(policy):
            if own.until < today:
                yield own.span, "the monitoring has ended", "renew the policy with a new span"
            if not any(watched_part(rule.condition) for rule in policy.requirements):
                hint = "require a limit on a rate, a gap or a ratio, with no count or test in it"
                yield own.span, "no required rule can be monitored, so no period can pass", hint

    def key(self, own: model.Monitor) -> Hashable:
        return match_key(own.column), own.unit, own.start, own.until


def _other_uses(policy: TypedPolicy, own: model.Monitor) -> Iterator[str]:
    """Strata of the very same periods are what monitoring makes anyway."""
    column, period = match_key(own.column), policy.period_of(own.column)
    uses = {
        "make groups": column in grouping_key(policy.grouped),
        "make other strata": column in grouping_key(policy.within) and not period,
        "be split into other periods": period and period.unit != own.unit,
        "be merged into a group": any(merge.into for merge in policy.merges_of(own.column)),
        "have expected values": policy.expect_of(own.column),
        "say what is positive": column in grouping_key(w.column for w in policy.whens.values()),
    }
    return filter(uses.get, uses)


def _unaveraged(policy: TypedPolicy) -> Iterator[tuple[Span, str]]:
    for rule, what in (("cluster", "the limits of `cluster by`"), ("estimate", "estimated groups")):
        yield from ((written.span, what) for written in policy.document.written(rule))
    watched = filter(None, (watched_part(rule.condition) for rule in policy.rules))
    for span, word in unserved_parts(policy, watched, CONTRASTS, "scoring_rate"):
        yield span, word + ", whose median is that of the whole table," * (word == "`scoring_rate`")
