"""The policy in words, kept with a result so that it can be shown without the policy."""

from collections.abc import Sequence

from fairpolicy.errors import counted
from fairpolicy.judge.judgement import Judgement
from fairpolicy.language.english import describe, describe_rule
from fairpolicy.language.expressions import Expression, Metric
from fairpolicy.language.metrics import TALLIES, Formula
from fairpolicy.language.names import AnyOf, grouping_names
from fairpolicy.language.statements import STATEMENTS, terms
from fairpolicy.language.units import sets_no_mark, unit_of
from fairpolicy.results.outcome import About, Column
from fairpolicy.results.shown import Shown
from fairpolicy.results.wording import capitalised, policy_title, title_of
from fairpolicy.syntax.parser import LATEST_SYNTAX

_MOST_LABELS = 250  # no heat map has more rows


def about(judgement: Judgement, results: Sequence[Shown]) -> About:
    policy, waivers = judgement.policy, []
    for waiver in policy.waivers:
        used = sum(own.ruling.waiver is waiver and bool(own.result.waiver) for own in results)
        effect = f"It covers {counted(used, 'result')} here." if used else "It is not used here."
        waivers.append(f"{STATEMENTS['waiver'].say(waiver, judgement.day)} {effect}")
    crossed = [scope.panel for scope in judgement.scopes if len(scope.panel.grouping) > 1]
    attributes = [own for panel in crossed for own in panel.attributes]
    return About(
        policy_title(policy),
        policy.document.source.text,
        [describe_rule(policy, rule) for rule in policy.rules],
        {metric.name: column_of(metric) for metric in policy.metrics}
        | {name: _of_definition(name, own) for name, own in policy.definitions.items()},
        terms(policy, judgement.day),
        waivers,
        " ".join(STATEMENTS["ignore_unknown"].sentences(policy, judgement.day)),
        policy.ignore_unknown.because if policy.ignore_unknown else "",
        [own.allows_unknown for own in judgement.coverage.values()],
        judgement.cells.dropped,
        judgement.cells.weighted,
        {own.name: list(own.labels) for own in attributes if len(own.labels) <= _MOST_LABELS},
        LATEST_SYNTAX,
        [at for at, rule in enumerate(policy.rules) if sets_no_mark(rule.condition)],
        [grouping_names(own) for own in judgement.layout.groupings if isinstance(own, AnyOf)],
    )


def column_of(metric: Metric) -> Column:
    column = Column("count" if metric.reads_only_counts else "metric", title_of(metric))
    column.unit = unit_of(metric)
    if metric.kind.formula is Formula.PROPORTION:
        column.events = TALLIES[metric.kind.events[0]].title
    return column


def _of_definition(name: str, definition: Expression) -> Column:
    title, names_a_group = capitalised(name.replace("_", " ")), bool(definition.reference_lengths)
    meaning, unit = describe(definition), unit_of(definition)
    return Column("definition", title, meaning, names_a_group=names_a_group, unit=unit)
