"""The groups on which a finding rests most, with their own values."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fairpolicy.cells.windows import pools_of
from fairpolicy.judge.evaluator import Evaluator
from fairpolicy.language import expressions as typed
from fairpolicy.language.expressions import Expression, Shape
from fairpolicy.measures.aggregations import aggregator_of
from fairpolicy.measures.comparisons import Pool, comparer_of
from fairpolicy.measures.values import NOBODY
from fairpolicy.results.plain.phrases import those
from fairpolicy.results.ranges import is_plain

_POOLS = {"overall": "everyone together", "rest": "everyone else"}


class Side(NamedTuple):
    """`among` is the people that a rate is a share of, where they are known."""

    who: str
    value: float
    among: float | None
    is_group: bool


class Driver(NamedTuple):
    """The `subject` for a group, and then for whom the `comparison` sets it against.

    It `is_whole` if the finding's value is nothing but that.
    """

    subject: Expression
    sides: list[Side]
    comparison: typed.Comparison | None
    is_whole: bool


def drivers(
    evaluator: Evaluator, node: Expression, decided_by: Sequence[Sequence[str]]
) -> Iterator[Driver]:
    """In the one stratum of `evaluator`. Values that are undefined are left out."""
    if node.shape is Shape.NUMBER:
        found = _of_number(evaluator, node, is_whole=True)
    else:
        columns = {evaluator.panel.names[group]: at for at, group in enumerate(evaluator.kept[0])}
        found = _of_vector(evaluator, node, [columns[tuple(own)] for own in decided_by], True)
    return (own for own in found if all(np.isfinite(side.value) for side in own.sides))


def _of_number(evaluator: Evaluator, node: Expression, is_whole: bool) -> Iterator[Driver]:
    if isinstance(node, typed.Overall):
        yield Driver(node.operand, [_side(evaluator, node.operand, "overall", 0)], None, is_whole)
    elif isinstance(node, typed.Dependence):
        widest = typed.Aggregation("max", (typed.Comparison(node.operand, "one_vs_all"),))
        yield from _of_number(evaluator, widest, False)
    elif isinstance(node, typed.Aggregation):
        aggregator, vector = aggregator_of(node), node.operands[0]
        is_whole &= aggregator.is_extreme and not node.weight
        if len(node.operands) > 1 or vector.shape is Shape.NUMBER:
            yield from _of_number(evaluator, _deciding_operand(evaluator, node), is_whole)
        else:
            columns = [at for at in evaluator.of(node).behind[0].tolist() if at != NOBODY]
            yield from _of_vector(evaluator, vector, columns, is_whole)
    else:
        folds = (typed.Overall, typed.Dependence, typed.Aggregation)
        for part in typed.walk(node, into=lambda own: not isinstance(own, folds)):
            if isinstance(part, folds):
                yield from _of_number(evaluator, part, False)


def _deciding_operand(evaluator: Evaluator, node: typed.Aggregation) -> Expression:
    kind, sign = ("min", -1) if node.kind == "min" else ("max", 1)
    folded = [
        own if own.shape is Shape.NUMBER else typed.Aggregation(kind, (own,), weight=node.weight)
        for own in dict.fromkeys(node.operands)
    ]
    values = [evaluator.of(own).end(kind == "min")[0, 0] for own in folded]
    return folded[int(np.argmax(sign * np.array(values)))]


def _of_vector(
    evaluator: Evaluator, node: Expression, columns: Sequence[int], is_whole: bool
) -> Iterator[Driver]:
    parts = typed.walk(node, into=lambda own: own.shape is node.shape)
    comparison = next((own for own in parts if isinstance(own, typed.Comparison)), None)
    subject = comparison.operand if comparison else node
    if not columns or not is_plain(subject):
        if columns and not comparison:
            yield from _of_vector(evaluator, node.metrics[0], columns, False)
        return
    sides = [_side(evaluator, subject, "groups", columns[0])]
    if comparison and (pool := comparer_of(comparison, evaluator).pool) != "groups":
        sides.append(_side(evaluator, subject, pool, 0 if pool == "overall" else columns[0]))
    elif comparison:  # the highest group can be its own opponent, if all are level
        others = [*(at for at in columns[1:] if at != columns[0]), int(not columns[0])]
        if evaluator.width < 2 or (len(others) < 2 and comparison.reference):
            return
        sides.append(_side(evaluator, subject, "groups", others[0]))
        is_whole &= len(others) > 1 or sides[0].value == sides[1].value
    if comparison and comparison.controls:
        sides = _adjusted(evaluator, comparison, sides, columns)
    yield Driver(subject, sides, comparison, is_whole and node == (comparison or node))


def _adjusted(
    evaluator: Evaluator, node: typed.Comparison, sides: list[Side], columns: Sequence[int]
) -> list[Side]:
    """With the rates at the same mix of layers, which are no share of anybody."""
    at, rates = columns[0], evaluator.combined(node).sides
    if node.shape is Shape.PAIR:
        first, second = comparer_of(node, evaluator).sides()
        at = int(np.argmax((first == min(columns[:2])) & (second == max(columns[:2]))))
        rates = rates if first[at] == columns[0] else rates[::-1]
    return [
        side._replace(value=float(own.rate[0, at]), among=None)
        for side, own in zip(sides, rates, strict=True)
    ]


def _side(evaluator: Evaluator, subject: Expression, pool: Pool, column: int) -> Side:
    panel, among = evaluator.panel, None
    index = evaluator.strata if pool == "overall" else evaluator.kept[0, column : column + 1]
    if (proportion := typed.proportion_in(subject)) and not panel.cells.weighted:
        counts = pools_of(panel, pool, index).counts(proportion)
        among = float(counts[1][0]) if counts else None
    who = _POOLS.get(pool) or those(panel.described(index[0]), panel.overlaps)
    value = float(evaluator.pooled(subject, pool)[0, column])
    return Side(who, value, among, pool == "groups")
