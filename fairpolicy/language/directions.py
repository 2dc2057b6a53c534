"""Which way is better for a group. Every "worse off", mark and order in a report rests on it."""

from fairpolicy.language import expressions as typed
from fairpolicy.language.baselines import changed
from fairpolicy.language.expressions import Expression
from fairpolicy.language.metrics import METRICS, MetricKind, complement_of
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.rows import Cutoffs, Rank

# How each metric moves when more people are selected.
_WITH_SELECTION = {"tpr": 1, "fpr": 1, "fnr": -1, "tnr": -1, "scoring_rate": 1, "mean_score": 1}


def better_way(policy: TypedPolicy, node: Expression) -> int:
    """HIGHER or LOWER, whichever serves a group better, or 0 if the policy leaves that open."""
    for direction in policy.directions:
        if node in direction.subjects:
            return direction.way
    if new := changed(node):
        return better_way(policy, new)
    match node:
        case typed.Metric():
            return _of_metric(policy, node.kind)
        case typed.Transform():
            return better_way(policy, node.operand)
        case typed.Arithmetic(operands=(typed.Number(), inner), operators=("-",)):
            return -better_way(policy, inner)
    return 0


def fixed_way(policy: TypedPolicy, kind: MetricKind) -> int:
    """The way that a metric has by its meaning, or by what is stated of it or of its complement."""
    stated = _stated_ways(policy)
    twin = complement_of(kind)
    return kind.better or stated.get(kind) or (-stated.get(twin, 0) if twin else 0)


def _of_metric(policy: TypedPolicy, kind: MetricKind) -> int:
    if plain := kind.of_model or kind.of_each_class:
        kind = METRICS[plain]
    if way := fixed_way(policy, kind):
        return way
    way = _WITH_SELECTION.get(kind.name, 0) * fixed_way(policy, METRICS["selection_rate"])
    when = policy.whens.get("y_pred")
    low_is_selected = isinstance(when, Cutoffs | Rank) and when.low_is_good
    # `scoring_rate` already counts from the end of the scale that is selected.
    return -way if kind.name == "mean_score" and low_is_selected else way


def _stated_ways(policy: TypedPolicy) -> dict[MetricKind, int]:
    return {
        subject.kind: direction.way
        for direction in policy.directions
        for subject in direction.subjects
        if isinstance(subject, typed.Metric)
    }
