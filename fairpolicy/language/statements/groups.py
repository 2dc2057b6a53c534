"""`groups` and `within`: who is compared with whom."""

from fairpolicy.errors import quoted
from fairpolicy.language import model
from fairpolicy.language.context import Context
from fairpolicy.language.english import describe_groupings, describe_strata, on_subgroups
from fairpolicy.language.implication import Prover
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import grouping_key, match_key
from fairpolicy.language.statements.base import Day, Section, Sentences, Statement
from fairpolicy.syntax import tree


class GroupsStatement(Statement[tuple[model.Grouping, ...]]):
    rule = "groups"
    field = "groupings"
    kind = "groups"
    section = Section.WHO
    once = "groups"
    unstated = "The policy names no groups: whoever runs the check chooses them."
    on_columns = True

    def compile(self, written: tree.Clause, context: Context) -> tuple[model.Grouping, ...]:
        return context.groupings(written)

    def say(self, groupings: tuple[model.Grouping, ...], today: Day) -> str:
        apart = " Each of these is judged on its own." if len(groupings) > 1 else ""
        ways = "; ".join(describe_groupings([grouping]) for grouping in groupings)
        return " ".join([f"People are put into groups {ways}.{apart}", *on_subgroups(groupings)])

    def changes(self, old: TypedPolicy, new: TypedPolicy, prover: Prover) -> Sentences:
        before = {grouping_key(grouping): grouping for grouping in old.groupings}
        after = {grouping_key(grouping): grouping for grouping in new.groupings}
        for key, grouping in before.items():
            if key not in after:
                yield f"The policy no longer compares groups {describe_groupings([grouping])}."
            elif list(map(match_key, grouping)) != list(map(match_key, after[key])):
                yield f"The attributes of a grouping now stand in the order {quoted(after[key])}."
        for key, grouping in after.items():
            if key not in before:
                yield f"The policy now compares groups {describe_groupings([grouping])}."
        if before and not after:
            yield "Whoever runs the check now chooses the groups."
        if after and not before:
            yield "Whoever runs the check no longer chooses the groups."


class WithinStatement(Statement[tuple[str, ...]]):
    rule = "within"
    field = "within"
    kind = "within"
    section = Section.WHO
    once = "within"
    on_columns = True

    def compile(self, written: tree.Clause, context: Context) -> tuple[str, ...]:
        context.refuse_repeats(written.all(tree.Name))
        return tuple(map(context.attribute, written.all(tree.Name)))

    def say(self, within: tuple[str, ...], today: Day) -> str:
        return (
            f"Groups are compared separately for each {describe_strata(within)}, so a gap "
            "that comes from this alone is not counted."
        )

    def changes(self, old: TypedPolicy, new: TypedPolicy, prover: Prover) -> Sentences:
        if grouping_key(old.within) != grouping_key(new.within):
            was, now = (
                f"separately for each {describe_strata(within)}"
                if within
                else "on all people at once"
                for within in (old.within, new.within)
            )
            yield f"Rules are now judged {now}; before, {was}."
