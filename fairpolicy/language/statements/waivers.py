"""`waive`."""

from collections import Counter
from collections.abc import Hashable

from fairpolicy.errors import listing
from fairpolicy.language import model
from fairpolicy.language.context import Context
from fairpolicy.language.english import on_groups
from fairpolicy.language.implication import Prover
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import grouping_key, grouping_text
from fairpolicy.language.statements.base import Advice, Day, Section, Sentences, Statement, reworded
from fairpolicy.language.statements.rule_changes import paired
from fairpolicy.syntax import tree
from fairpolicy.syntax.parser import respelled


class WaiverStatement(Statement[model.Waiver]):
    rule = "waiver"
    field = "waivers"
    kind = "waive"
    section = Section.WAIVED
    unstated = "Nothing."

    def compile(self, written: tree.Clause, context: Context) -> model.Waiver:
        across = context.across(written)
        rule = context.rule_named(written.first(tree.Name))
        judged = rule.across or context.policy.groupings
        if judged and not set(map(grouping_key, across)) <= set(map(grouping_key, judged)):
            raise context.faults.add(
                written.clauses("across")[0].span,
                f"`{rule.name}` is not judged on this grouping",
                f"it is judged on {listing([*map(grouping_text, judged)])}",
            )
        until = Day.fromisoformat(written.words[-1])
        return model.Waiver(rule.name, across, until, context.because(written), written.span)

    def say(self, waiver: model.Waiver, today: Day) -> str:
        where = f"{on_groups(waiver.across)}," if waiver.across else ""
        if waiver.until < today:
            waived = (
                f"was waived through {waiver.until}. That has run out, and the rule counts again"
            )
        else:
            waived = f"is waived through {waiver.until}: until then, not meeting it stops no pass"
        return f"The rule {waiver.rule}{where} {waived}. Reason: {waiver.because}"

    def advise(self, policy: TypedPolicy, today: Day) -> Advice:
        for waiver in policy.waivers:
            if waiver.until < today:
                yield waiver.span, f"this waiver ran out on {waiver.until}", "delete it"
        yield from unfixed_waivers(policy)

    def changes(self, old: TypedPolicy, new: TypedPolicy, prover: Prover) -> Sentences:
        pairs = paired(old, new, prover)
        new_names = {earlier.name: later.name for earlier, later in pairs if earlier and later}
        before, after = _waivers(old, new_names), _waivers(new, {})
        for key, waiver in {**before, **after}.items():
            subject = f"`{waiver.rule}`{on_groups(waiver.across).removeprefix(',')}"
            now = f"{subject} is now waived through {waiver.until}"
            was = before.get(key)
            if was is None:
                yield f'{now}, with the reason "{waiver.because}".'
            elif key not in after:
                yield f"{subject} is no longer waived through {waiver.until}."
            else:
                if was.until != waiver.until:
                    yield f"{now}; before, {was.until}."
                reason = f"The reason for waiving {subject}"
                yield from reworded(reason, was.because, waiver.because)


def unfixed_waivers(policy: TypedPolicy) -> Advice:
    """Finds the waivers whose reach could change while the digest stays the same.

    An unnamed rule goes by its text. To respell a number in it leaves the digest alone, and can
    bring the rule under the waiver of another.
    """
    counts = Counter(respelled(rule.name) for rule in policy.rules)
    unnamed = {respelled(rule.name) for rule in policy.rules if not rule.is_named}
    for waiver in policy.waivers:
        if (name := respelled(waiver.rule)) in unnamed and counts[name] > 1:
            yield (
                waiver.span,
                f"several rules can go by `{waiver.rule}`, so no signature fixes which are waived",
                "give each of those rules a name of its own",
            )


def _waivers(policy: TypedPolicy, new_names: dict[str, str]) -> dict[Hashable, model.Waiver]:
    """The waiver that lasts longest, for each rule and set of groupings."""
    return {
        (
            new_names.get(waiver.rule, waiver.rule),
            frozenset(map(grouping_key, waiver.across)),
        ): waiver
        for waiver in sorted(policy.waivers, key=lambda waiver: waiver.until)
    }
