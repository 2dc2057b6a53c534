"""`baseline(x)`, which is `x` with each metric of decisions exchanged for the baseline model's."""

from dataclasses import replace
from functools import lru_cache

from fairpolicy.language import expressions as typed
from fairpolicy.language.expressions import Expression, Node
from fairpolicy.language.metrics import OF_BASELINE, Formula


def reads_baseline(node: Node) -> bool:
    return any(metric.kind.of_model for metric in node.metrics)


def has_no_baseline(node: Node) -> typed.Metric | None:
    """The first metric that reads more than decisions, outcomes and counts."""
    for metric in node.metrics:
        kind = metric.kind
        is_counted = kind.formula is Formula.COUNT or kind.tallies
        if kind.is_own or not is_counted or not {"y_true", "y_pred"}.issuperset(kind.inputs):
            return metric
    return None


def on_baseline(node: Expression) -> Expression:
    if not any(metric.kind.name in OF_BASELINE for metric in node.metrics):
        return node
    if isinstance(node, typed.Metric):
        return replace(node, kind=OF_BASELINE[node.kind.name], text=f"baseline({node.text})")
    return _exchanged(node, f"baseline({node.text})", id(node.children))


@lru_cache(1 << 12)
def _exchanged(node: Expression, text: str, _children: int) -> Expression:
    """The node with each of its operands on the baseline.

    Equal nodes may be written in different places, and each must keep its own. `_children` is
    in the cache's key for that reason: only the uses of one definition share their children.
    """
    if isinstance(node, typed.Arithmetic | typed.Aggregation):
        return replace(node, operands=tuple(map(on_baseline, node.operands)), text=text)
    return replace(node, operand=on_baseline(node.operand), text=text)  # type: ignore[attr-defined,call-arg]


def is_baseline_of(old: Expression, new: Expression) -> bool:
    return reads_baseline(old) and not reads_baseline(new) and on_baseline(new) == old


def changed(node: Node) -> Expression | None:
    """`x`, if the node is `x - baseline(x)`."""
    match node:
        case typed.Arithmetic(operands=(new, old), operators=("-",)) if is_baseline_of(old, new):
            return new
    return None
