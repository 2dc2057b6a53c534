"""A rule's limit, turned into the range in which each group's own value has to lie.

A limit on gaps or ratios becomes a range around what the groups are set against. A limit on a
sum, a share or a weighted value has no such range.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from fairpolicy.data.cells import Floats
from fairpolicy.evaluation.evaluator import Evaluator
from fairpolicy.evaluation.outcome import Finding, RuleResult
from fairpolicy.evaluation.scope import Scope
from fairpolicy.evaluation.wording import figure
from fairpolicy.language import expressions as typed
from fairpolicy.language.expressions import Expression, Inequality, Shape
from fairpolicy.language.model import Grouping
from fairpolicy.language.names import match_key

_ANCHORS = {
    "one_vs_all": "the highest group",
    "one_vs_highest": "the highest group",
    "one_vs_mean": "everyone together",
    "one_vs_rest": "everyone else",
    "one_vs_group": "the reference group",
}


@dataclass(frozen=True)
class Allowed:
    """`strict` says whether each end is itself outside. `exempt` is a reference group."""

    floor: Floats | float
    ceiling: Floats | float
    text: str
    strict: tuple[bool, bool]
    exempt: int | None = None


def allowed_ranges(result: RuleResult, scope: Scope) -> Iterator[tuple[Expression, Allowed]]:
    """Each expression with a value a group that the result's rule holds to a range."""
    for vector, operator, limit, optional in _demands(result.finding):
        if isinstance(vector, typed.Comparison) and _is_plain(vector.operand):
            subject = vector.operand
            allowed = _around_anchor(vector, operator, limit, scope, result.grouping)
        elif vector.shape is Shape.GROUP and not _names_a_reference(vector):
            subject, allowed = vector, _beyond(limit, operator, "")
        else:
            continue
        if allowed and not _is_no_limit(subject, allowed):
            unless = ", unless another part of the rule holds" * optional
            yield subject, replace(allowed, text=allowed.text + unless)


def _demands(
    finding: Finding, optional: bool = False
) -> Iterator[tuple[Expression, str, float, bool]]:
    """Each vector whose every value is held to one number. `optional` is true inside an `or`."""
    condition = finding.condition
    if isinstance(condition, typed.Junction):
        for part in finding.parts:
            yield from _demands(part, optional or condition.operator == "or")
        return
    assert isinstance(condition, Inequality)
    side, other = condition.left, condition.right
    operator, limit = condition.operator, finding.limit
    if not side.metrics:
        side, other, limit = other, side, finding.value
        operator = operator.translate(str.maketrans("<>", "><"))
    if limit is None or other.shape is not Shape.NUMBER:
        return
    vectors: tuple[Expression, ...] = (side,)
    worst = "max" if operator[0] == "<" else "min"
    if isinstance(side, typed.Aggregation) and side.kind == worst and not side.weight:
        vectors = side.operands
    yield from ((vector, operator, limit, optional) for vector in vectors)


def _is_plain(operand: Expression) -> bool:
    kinds = typed.Metric | typed.Number | typed.Arithmetic | typed.Absolute
    return all(isinstance(node, kinds) for node in typed.walk(operand))


def _names_a_reference(vector: Expression) -> bool:
    return any(isinstance(n, typed.Comparison) and n.reference for n in typed.walk(vector))


def _beyond(edge: Floats | float, operator: str, origin: str, exempt: int | None = None) -> Allowed:
    words = {"<=": "at most", "<": "below", ">=": "at least", ">": "above"}[operator]
    text = f"{words} {figure(float(edge))}" if np.ndim(edge) == 0 else f"{words} its own line"
    strict = len(operator) == 1
    floor, ceiling = (-np.inf, edge) if operator[0] == "<" else (edge, np.inf)
    return Allowed(floor, ceiling, text + origin, (strict, strict), exempt)


def _around_anchor(
    node: typed.Comparison, operator: str, limit: float, scope: Scope, grouping: Grouping
) -> Allowed | None:
    anchor, exempt = _anchor(node, scope, grouping)
    upper, name = operator[0] == "<", _ANCHORS[node.kind]
    if np.isnan(anchor).all():
        return None
    if node.mode == "signed":
        return _beyond(anchor + limit, operator, f", which is {limit:+g} from {name}", exempt)
    if node.mode == "ratio" and not (anchor <= 0).any():
        if node.kind == "one_vs_all" and upper:
            return None
        return _beyond(anchor * limit, operator, f", which is {limit:g} times {name}", exempt)
    if node.mode == "gap" and upper and limit >= 0:
        from_top, strict = node.kind in {"one_vs_all", "one_vs_highest"}, len(operator) == 1
        floor, ceiling = anchor - limit, anchor if from_top else anchor + limit
        text = f"within {limit:g} of {name}"
        if np.ndim(anchor) == 0:
            text = f"{figure(float(floor))} to {figure(float(ceiling))}, which is {text}"
        return Allowed(floor, ceiling, text, (strict, strict and not from_top), exempt)
    return None


def _anchor(node: typed.Comparison, scope: Scope, grouping: Grouping) -> tuple[Floats, int | None]:
    """What the groups are set against, and the reference group's index."""
    panel, kept = scope.panel, scope.evaluator(node).kept
    everyone = Evaluator(panel, np.arange(panel.length))
    if node.kind in {"one_vs_mean", "one_vs_rest"}:
        pool = "overall" if node.kind == "one_vs_mean" else "rest"
        return everyone.pooled(node.operand, pool), None
    values = everyone.pooled(node.operand, "groups")
    if len(kept) < 2:
        return np.array(np.nan), None
    if node.reference is None:
        return np.array(np.fmax.reduce(values[kept])), None
    # The rule's `across` may order an intersection in its own way.
    named = dict(zip(map(match_key, grouping), node.reference.keys, strict=False))
    keys = [named.get(match_key(attribute)) for attribute in panel.grouping]
    at = next((int(at) for at in kept if list(map(match_key, panel.names[at])) == keys), None)
    return np.array(np.nan if at is None else values[at]), at


def _is_no_limit(subject: Expression, allowed: Allowed) -> bool:
    """Such as `ratio >= 0`, which only asks for a value."""
    if not isinstance(subject, typed.Metric) or any(allowed.strict):
        return False
    least, most = subject.kind.bounds
    return bool(np.all(allowed.floor <= least) and np.all(allowed.ceiling >= most))
