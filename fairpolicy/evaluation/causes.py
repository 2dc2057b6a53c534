"""Why a value is undefined: the group and the cause."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

import numpy as np

from fairpolicy.data.cells import Mask
from fairpolicy.errors import counted, listing
from fairpolicy.evaluation.evaluator import Evaluator
from fairpolicy.evaluation.wording import group_text
from fairpolicy.language import expressions as typed
from fairpolicy.language.expressions import Shape
from fairpolicy.language.names import match_key

_MOST_CAUSES = 6


def causes(evaluator: Evaluator, root: typed.Node) -> list[str]:
    nodes = typed.walk(root, into=lambda node: not isinstance(node, typed.Overall))
    found = (cause for node in nodes for cause in _causes_at(evaluator, node))
    return list(islice(dict.fromkeys(found), _MOST_CAUSES))


def named_groups(evaluator: Evaluator, where: Mask, most: int = 5) -> str:
    names = evaluator.panel.names
    return listing([group_text(names[at]) for at in evaluator.kept[where]], most)


def _causes_at(evaluator: Evaluator, node: typed.Node) -> Iterator[str]:
    groups = len(evaluator.kept)
    if isinstance(node, typed.Metric):
        yield from _of_metric(evaluator, node, "groups")
        if not groups:
            yield "No group is left to judge."
    elif isinstance(node, typed.Overall) and np.isnan(evaluator.of(node).value):
        yield from _of_pool(evaluator, node.operand, "overall")
    elif isinstance(node, typed.Comparison | typed.Dependence) and groups < 2:
        left = f"only {named_groups(evaluator, np.ones(1, dtype=bool))}" if groups else "none"
        yield f"A comparison needs two groups, and there is {left}."
    elif isinstance(node, typed.Comparison):
        yield from _of_comparison(evaluator, node)
    elif isinstance(node, typed.Arithmetic):
        fresh = np.isnan(evaluator.of(node).value)
        for operand in node.operands:
            fresh = fresh & ~np.isnan(evaluator.of(operand).value)
        if fresh.any():
            who = f" for {named_groups(evaluator, fresh)}" if node.shape is Shape.GROUP else ""
            yield f"{node.text} divides by zero or overflows{who}."


def _of_metric(evaluator: Evaluator, metric: typed.Metric, which: str) -> Iterator[str]:
    def who(where: Mask) -> str:
        if which == "overall":
            return "everyone together"
        return "those outside " * (which == "rest") + named_groups(evaluator, where)

    population = evaluator.population(which)
    as_given = np.isnan(evaluator.selected(population.metric(metric), which))
    doubted = np.isnan(evaluator.pooled(metric, which)) & ~as_given
    if as_given.any():
        why = metric.kind.undefined_when
        if population.derived(metric) is None:
            why = "the frame has no value there"
            if "size" not in population.sums:
                why += ", and no `count` column to show whether the group is merely empty"
        elif as_given.sum() > 1:
            why = why.replace("it has", "they have").replace("its labels", "the labels of each")
        yield f"{metric.name} is undefined for {who(as_given)}: {why}."
    if doubted.any():
        yield (
            f"The frame's {metric.name} for {who(doubted)} may stand for a value that could not be "
            "measured, and the frame has no counts to tell. Build it with "
            "MetricFrame(metrics=policy.metrics, …)."
        )


def _of_pool(evaluator: Evaluator, operand: typed.Expression, which: str) -> Iterator[str]:
    if np.isnan(evaluator.pooled(operand, which)).any():
        found = [cause for m in operand.metrics for cause in _of_metric(evaluator, m, which)]
        yield from found or [f"{operand.text} divides by zero for the pooled rows."]


def _of_comparison(evaluator: Evaluator, node: typed.Comparison) -> Iterator[str]:
    own = evaluator.of(node.operand).value
    divisor = own
    if node.reference:
        at = evaluator.reference(node)
        if at is None:
            keys = [tuple(map(match_key, name)) for name in evaluator.panel.names]
            state = "is ignored" if node.reference.keys in keys else "has no rows"
            others = named_groups(evaluator, np.ones(len(own), dtype=bool))
            reference = group_text(node.reference.values)
            yield f"The reference group {reference} {state}; the groups are {others}."
            return
        divisor = own[at]
    elif node.kind == "one_vs_highest":
        divisor = np.fmax.reduce(own)
    elif node.kind != "one_vs_all":
        which = "overall" if node.kind == "one_vs_mean" else "rest"
        yield from _of_pool(evaluator, node.operand, which)
        divisor = evaluator.pooled(node.operand, which)
    zeros = int((divisor == 0).sum())
    if node.kind == "one_vs_all" and zeros == 1 and not (own < 0).any():
        return  # a single zero is only ever divided by a larger value
    if node.mode == "ratio" and zeros:
        who = named_groups(evaluator, own == 0) if (own == 0).any() else counted(zeros, "pool")
        yield f"The ratio divides by zero: {node.operand.text} is 0 for {who}."
