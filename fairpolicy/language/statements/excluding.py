"""`exclude`."""

from __future__ import annotations

from collections.abc import Hashable

from fairpolicy.language import model, rows
from fairpolicy.language.context import Context
from fairpolicy.language.english import percent
from fairpolicy.language.expressions import own_columns
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import match_key
from fairpolicy.language.row_clauses import condition_of, describe_condition
from fairpolicy.language.statements.base import Advice, Day, Section, Statement
from fairpolicy.syntax import tree
from fairpolicy.syntax.formatter import format_span

_ROLES = {
    "y_true": "the outcome",
    "y_pred": "the decision",
    "y_score": "the score",
    "y_baseline": "the baseline's decision",
}


class ExcludeStatement(Statement[model.Exclusion]):
    rule = "exclude"
    field = "exclusions"
    kind = "exclude"
    section = Section.LEFT_OUT
    on_columns = True
    is_term = True

    def compile(self, written: tree.Clause, context: Context) -> model.Exclusion:
        stated = written.parts[0]
        return model.Exclusion(
            condition_of(stated, context),
            context.share(written),
            context.because(written),
            format_span(context.policy.document, stated.span),
            written.span,
        )

    def say(self, exclusion: model.Exclusion, today: Day) -> str:
        limit = "There is no limit on how many."
        if exclusion.share < 1:
            limit = (
                f"If they are over {percent(exclusion.share)} of all rows, or of a group that "
                "would otherwise count, no rule on those groups can pass."
            )
        return (
            f"Rows where {describe_condition(exclusion.condition)} take no part in anything. "
            f"{limit} Reason: {exclusion.because}"
        )

    def key(self, exclusion: model.Exclusion) -> Hashable:
        return exclusion.condition.key, exclusion.share, exclusion.because

    def advise(self, policy: TypedPolicy, today: Day) -> Advice:
        judged = _ROLES | {match_key(name): "a grouped attribute" for name in policy.grouped}
        judged |= {match_key(name): "a metric" for name in own_columns(policy.own_metrics)}
        judged |= {match_key(when.column): _ROLES[role] for role, when in policy.whens.items()}
        chances = policy.estimate.columns if policy.estimate else ()
        judged |= {match_key(name): "the chance of a group" for name in chances}
        judged |= {match_key(policy.weight or ""): "the weight"}
        for exclusion in policy.exclusions:
            for column in dict.fromkeys(test.column for test in rows.tests_in(exclusion.condition)):
                if what := judged.get(match_key(column)):
                    yield (
                        exclusion.span,
                        f"this reads `{column}`, which is {what}, so it can hide a gap",
                        "go by a column that is settled before the model decides, and is no "
                        "group; or keep the cap low",
                    )
            if exclusion.share == 1:
                hint = "set a lower limit, such as: up to 30%"
                yield exclusion.span, "any number of rows may be excluded", hint
