"""The policy in words, kept with a result so that it can be shown without the policy."""

from collections.abc import Iterator, Sequence

from fairpolicy.errors import counted
from fairpolicy.governance.digest import digest_of
from fairpolicy.judge.judgement import Judgement
from fairpolicy.language.english import describe, describe_rule
from fairpolicy.language.expressions import Expression, Metric
from fairpolicy.language.metrics import TALLIES, Formula
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import AnyOf, grouping_names
from fairpolicy.language.rows import EachClass
from fairpolicy.language.statements import STATEMENTS, terms
from fairpolicy.language.units import sets_no_mark, unit_of
from fairpolicy.results.outcome import PEOPLE, About, Column, Identity
from fairpolicy.results.rule_results import ExplainedResult
from fairpolicy.results.wording import capitalised, policy_title, title_of
from fairpolicy.syntax.parser import LATEST_SYNTAX

_MOST_LABELS = 250  # No heat map has more rows.


def about(judgement: Judgement, results: Sequence[ExplainedResult]) -> About:
    policy, day = judgement.policy, judgement.day
    decision = policy.whens.get("y_pred")
    columns = {metric.name: column_of(metric) for metric in policy.metrics}
    for name, definition in policy.definitions.items():
        columns[name] = _column_of_definition(name, definition)
    return About(
        title=policy_title(policy),
        text=policy.document.source.text,
        rules=[describe_rule(policy, rule) for rule in policy.rules],
        columns=columns,
        terms=terms(policy, day),
        waivers=list(_waiver_texts(judgement, results)),
        on_unknown=" ".join(STATEMENTS["ignore_unknown"].sentences(policy, day)),
        unknown_because=policy.ignore_unknown.because if policy.ignore_unknown else "",
        unknown_allowed=[coverage.allows_unknown for coverage in judgement.coverage.values()],
        dropped=judgement.cells.dropped,
        weighted=judgement.cells.weighted,
        labels=_labels_of_intersections(judgement),
        syntax=LATEST_SYNTAX,
        rows=policy.row_noun or PEOPLE,
        review_by=str(policy.review_by) if policy.review_by else None,
        classes=list(decision.classes) if isinstance(decision, EachClass) else [],
        paired=bool(policy.pair),
        no_pass_mark=[
            number for number, rule in enumerate(policy.rules) if sets_no_mark(rule.condition)
        ],
        overlapping=[
            grouping_names(grouping)
            for grouping in judgement.layout.groupings
            if isinstance(grouping, AnyOf)
        ],
    )


def identity_of(policy: TypedPolicy) -> Identity:
    return Identity(policy.name, policy.version, digest_of(policy.document))


def column_of(metric: Metric) -> Column:
    column = Column(
        "count" if metric.reads_only_counts else "metric", title_of(metric), unit=unit_of(metric)
    )
    if metric.kind.formula is Formula.PROPORTION:
        column.events = TALLIES[metric.kind.events[0]].title
    return column


def _column_of_definition(name: str, definition: Expression) -> Column:
    return Column(
        "definition",
        title=capitalised(name.replace("_", " ")),
        meaning=describe(definition),
        names_a_group=bool(definition.reference_lengths),
        unit=unit_of(definition),
    )


def _waiver_texts(judgement: Judgement, results: Sequence[ExplainedResult]) -> Iterator[str]:
    for waiver in judgement.policy.waivers:
        used = sum(result.finding.final.waiver is waiver for result in results)
        effect = f"It covers {counted(used, 'result')} here." if used else "It is not used here."
        yield f"{STATEMENTS['waiver'].say(waiver, judgement.day)} {effect}"


def _labels_of_intersections(judgement: Judgement) -> dict[str, list[str]]:
    return {
        attribute.name: list(attribute.labels)
        for scope in judgement.scopes
        if len(scope.panel.grouping) > 1
        for attribute in scope.panel.attributes
        if len(attribute.labels) <= _MOST_LABELS
    }
