"""`allow`: the policy's word that the data really are as an obstacle finds them."""

from collections.abc import Hashable

from fairpolicy.errors import listing
from fairpolicy.language import model
from fairpolicy.language.context import Context
from fairpolicy.language.statements.base import Day, Section, Statement
from fairpolicy.syntax import tree

# What each kind of obstacle finds. The other kinds have a statement of their own, such as `expect`.
ALLOWABLE = {
    "attribute_not_judged": "no subgroup by one of its attributes is judged",
    "baseline_is_model": "the baseline decides exactly as the model does",
    "clusters_of_one": "each cluster holds one person",
    "control_decides": "a control all but settles the decision",
    "decisions_are_outcomes": "the model's answers are a copy of the outcomes",
    "empty_band": "nobody is in one of the bands",
    "groups_never_compete": "some group hardly ever shares a list with another",
    "identifier_group": "nearly everybody is in a group of their own",
    "no_events": "the condition of one of its shares holds of no row, or of every row",
    "one_decision": "everybody has the same decision",
    "one_score": "everybody has the same score",
    "one_value": "one of its own metrics has the same value in every row",
    "runs_share_luck": "the groups' repeated runs agree more than independent ones would",
    "scores_are_places": "the scores that it ranks from the highest look like places",
    "scores_reversed": "the scores run against the outcomes",
    "similar_values": "a metric's condition leaves out a word that looks like one that it names",
    "small_strata": "the strata are too small to show a gap that the pooled rows show",
    "thin_period": "a monitored period has far fewer rows than is usual",
    "uneven_weights": "a few rows carry most of a group's weight",
}


class AllowanceStatement(Statement[model.Allowance]):
    rule = "allowance"
    field = "allowances"
    kind = "allow"
    section = Section.VERDICT
    is_term = True

    def compile(self, written: tree.Clause, context: Context) -> model.Allowance:
        name = written.first(tree.Name)
        if name.text not in ALLOWABLE:
            known = f"it takes {listing([*ALLOWABLE], len(ALLOWABLE), last='or')}"
            hint = context.faults.guess(name.text, ALLOWABLE) or known
            raise context.faults.add(name.span, f"`allow` does not take `{name.text}`", hint)
        return model.Allowance(name.text, context.because(written), written.span)

    def say(self, allowance: model.Allowance, today: Day) -> str:
        return (
            f"A rule can pass even where {ALLOWABLE[allowance.kind]}. Reason: {allowance.because}"
        )

    def key(self, allowance: model.Allowance) -> Hashable:
        return allowance.kind, allowance.because
