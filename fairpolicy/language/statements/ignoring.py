"""`ignore`: who is left out."""

from collections.abc import Collection, Sequence

from fairpolicy.errors import listing
from fairpolicy.language import model
from fairpolicy.language.context import Context
from fairpolicy.language.english import describe, percent, sentence
from fairpolicy.language.expressions import Comparison, Condition, Shape, walk
from fairpolicy.language.implication import Prover
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.statements.base import Advice, Day, Section, Sentences, Statement, reworded
from fairpolicy.syntax import tree

_MAY_READ = ("size", "share", "positives", "negatives")


class IgnoreStrataStatement(Statement[model.Ignore]):
    rule = "ignore_strata"
    field = "ignore_strata"
    kind = "ignore"
    section = Section.LEFT_OUT
    is_term = True
    target = "strata"
    subject = "A whole stratum"

    def compile(self, written: tree.Clause, context: Context) -> model.Ignore:
        condition = context.typer.condition(written.parts[0])
        reads = {metric.name for metric in condition.metrics}
        compares = any(isinstance(node, Comparison) for node in walk(condition))
        if compares or condition.shape is Shape.NUMBER or reads - {*_MAY_READ}:
            raise context.faults.add(
                condition.span,
                f"`ignore {self.target}` goes by {listing(_MAY_READ, last='or')} alone",
                "nobody may be left out for how the model treats them; write, for example, "
                "size < 30",
            )
        return model.Ignore(condition, context.because(written))

    def say(self, ignore: model.Ignore, today: Day) -> str:
        return (
            f"{self.subject} is left out where {_where([ignore])}. It is still listed, with its "
            f"values. Reason: {ignore.because}"
        )

    def changes(self, old: TypedPolicy, new: TypedPolicy, prover: Prover) -> Sentences:
        before = {prover.condition(ignore.condition): ignore.because for ignore in self.parts(old)}
        after = {prover.condition(ignore.condition): ignore.because for ignore in self.parts(new)}
        was, now = _where(self.parts(old)), _where(self.parts(new))
        if before.keys() == after.keys():
            for condition in before:
                subject = f"The reason for leaving out {self.target}"
                yield from reworded(subject, before[condition], after[condition])
        elif not before:
            yield sentence(f"{self.target} are now left out where {now}")
        elif not after:
            yield sentence(f"{self.target} are no longer left out where {was}")
        else:
            wider, narrower = _covers(after, before, prover), _covers(before, after, prover)
            subject = self.target
            if wider != narrower:
                subject = f"more {subject}" if wider else f"fewer {subject}"
            yield sentence(f"{subject} are now left out: those where {now}; before, where {was}")


class IgnoreGroupsStatement(IgnoreStrataStatement):
    rule = "ignore_groups"
    field = "ignore_groups"
    target = "groups"
    subject = "A group"

    def explain(self, policy: TypedPolicy, today: Day) -> Sentences:
        yield from self.sentences(policy, today) or ["No group is left out for being small."]
        if policy.ignore_groups and any(rule.condition.reads_only_counts for rule in policy.rules):
            yield "Rules that only count people still see the groups that are left out."


def _covers(wide: Collection[Condition], narrow: Collection[Condition], prover: Prover) -> bool:
    """Whether the `wide` conditions are proved to leave out all that the `narrow` ones do."""
    return all(any(prover.implies(fact, goal) for goal in wide) for fact in narrow)


def _where(ignores: Sequence[model.Ignore]) -> str:
    clauses = (describe(ignore.condition).removeprefix("for each group, ") for ignore in ignores)
    return ", or where ".join(clauses)


class IgnoreUnknownStatement(Statement[model.IgnoreUnknown]):
    rule = "ignore_unknown"
    field = "ignore_unknown"
    kind = "ignore"
    section = Section.LEFT_OUT
    once = "ignore unknown"
    unstated = "If anyone's group is unknown, no rule on those groups can pass."

    def compile(self, written: tree.Clause, context: Context) -> model.IgnoreUnknown:
        return model.IgnoreUnknown(context.share(written), context.because(written), written.span)

    def say(self, ignore: model.IgnoreUnknown, today: Day) -> str:
        limit = "There is no limit on how many."
        if ignore.share < 1:
            share = percent(ignore.share)
            limit = f"If they are over {share} of everyone, no rule on those groups can pass."
        lead = "People whose group is unknown are counted, and left out."
        return f"{lead} {limit} Reason: {ignore.because}"

    def advise(self, policy: TypedPolicy, today: Day) -> Advice:
        if policy.ignore_unknown and policy.ignore_unknown.share == 1:
            hint = "set a limit: ignore unknown up to 5%"
            yield policy.ignore_unknown.span, "any number of people may go unmeasured", hint

    def changes(self, old: TypedPolicy, new: TypedPolicy, prover: Prover) -> Sentences:
        before, after = old.ignore_unknown, new.ignore_unknown
        was, now = _allowed_share(before), _allowed_share(after)
        if was != now:
            yield sentence(f"{now} of the people may now be of unknown group; before, {was}")
        if before and after:
            subject = "The reason for allowing unknown groups"
            yield from reworded(subject, before.because, after.because)


def _allowed_share(ignore: model.IgnoreUnknown | None) -> str:
    if ignore is None:
        return "none"
    return "any share" if ignore.share == 1 else f"up to {percent(ignore.share)}"
