"""Each group's values, ignored groups included, and each definition's score."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from fairpolicy.data.cells import Floats
from fairpolicy.data.layout import Layout
from fairpolicy.errors import DataError
from fairpolicy.evaluation.causes import causes
from fairpolicy.evaluation.evaluator import Evaluator
from fairpolicy.evaluation.limits import metric_limits
from fairpolicy.evaluation.outcome import GroupTable, Score
from fairpolicy.evaluation.scope import Scope
from fairpolicy.evaluation.wording import defined
from fairpolicy.language import expressions as typed
from fairpolicy.language.expressions import Expression, Shape
from fairpolicy.language.metrics import Formula
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import grouping_key

_MOST_ABSENT = 1000


def group_table(policy: TypedPolicy, layout: Layout, scope: Scope) -> GroupTable:
    panel, groups = scope.panel, scope.panel.groups
    # A rule that needs what a frame lacks has raised by now; a listing can do without it.
    read = [metric for metric in policy.metrics if groups.has(metric)]
    metrics = {metric.name: groups.metric(metric) for metric in read}
    for name, definition in policy.definitions.items():
        if definition.shape is Shape.GROUP:
            try:
                metrics[name] = by_group(scope, definition)
            except DataError:
                if not _is_for_other_groupings(policy, layout, scope, definition):
                    raise
                metrics[name] = np.full(panel.length, np.nan)
    proportions = [metric for metric in read if metric.kind.formula is Formula.PROPORTION]
    intervals = {}
    if policy.confidence:
        risk = (1 - policy.confidence) / 2
        estimated = (metric for metric in read if metric.kind.formula is not Formula.COUNT)
        intervals = {metric.name: metric_limits(groups, metric, risk) for metric in estimated}
    sizes = groups.sums.get("size")
    absent_count, absent = panel.absent(_MOST_ABSENT)
    overall = panel.overall
    return GroupTable(
        panel,
        [None] * panel.length if sizes is None else sizes.round().astype(int).tolist(),
        [because or scope.stratum_ignored for because in scope.ignored],
        metrics,
        {m.name: counts for m in proportions if (counts := groups.counts(m))},
        {name: limits for name, limits in intervals.items() if limits},
        {m.name: defined(overall.metric(m)[0]) for m in policy.metrics if overall.has(m)},
        absent,
        absent_count,
        scope.stratum_ignored,
    )


def by_group(scope: Scope, definition: Expression) -> Floats:
    """An ignored group keeps its own values, but takes no part in a comparison."""
    panel = scope.panel
    spread = np.full(panel.length, np.nan)
    folded = (typed.Comparison, typed.Aggregation, typed.Dependence)
    if not any(isinstance(node, folded) for node in typed.walk(definition)):
        return Evaluator(panel, np.arange(panel.length)).of(definition).value
    if scope.judges(definition):
        evaluator = scope.evaluator(definition)
        values = evaluator.of(definition)
        spread[values.pick(evaluator.kept)] = values.pick(values.value)
    return spread


def scores(policy: TypedPolicy, layout: Layout, scope: Scope) -> Iterator[Score]:
    where = scope.panel.grouping, scope.panel.stratum
    for name, definition in policy.definitions.items():
        if definition.shape is not Shape.NUMBER or not scope.judges(definition):
            continue
        evaluator = scope.evaluator(definition)
        try:
            value = defined(evaluator.of(definition).value)
        except DataError as error:
            if not _is_for_other_groupings(policy, layout, scope, definition):
                raise
            yield Score(name, *where, None, reason=f"It does not fit here: {error.message}.")
            continue
        weighted = definition.weighted
        unweighted = defined(evaluator.unweighted.of(definition).value) if weighted else None
        reason = " ".join(causes(evaluator, definition)) if value is None else None
        yield Score(name, *where, value, unweighted, reason)


def _is_for_other_groupings(
    policy: TypedPolicy, layout: Layout, scope: Scope, definition: Expression
) -> bool:
    """Rules read it, but none of them on this grouping."""
    readers = [rule for rule in policy.rules if definition in set(typed.walk(rule.condition))]
    judged = {grouping_key(g) for rule in readers for g in layout.groupings_of(rule)}
    return bool(readers) and grouping_key(scope.panel.grouping) not in judged
