"""The groups on which a finding rests most, with their own values."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from fairpolicy.cells.windows import pools_of
from fairpolicy.inference.means import HIGH, LOW
from fairpolicy.judge.evaluator import Evaluator
from fairpolicy.language import expressions as typed
from fairpolicy.language.expressions import Expression, Shape
from fairpolicy.measures.aggregations import aggregator_of
from fairpolicy.measures.comparisons import Pool, comparer_of
from fairpolicy.measures.values import NOBODY
from fairpolicy.results.outcome import Reading
from fairpolicy.results.plain.phrases import the_group
from fairpolicy.results.ranges import is_plain

POOLS = {"overall": "everyone together", "rest": "everyone else"}


class Driver(NamedTuple):
    """The `subject` for a group, and then for whom the `comparison` sets it against.

    It `is_whole` if the finding's value is nothing but that.
    """

    subject: Expression
    sides: list[Reading]
    comparison: typed.Comparison | None
    is_whole: bool


def drivers(
    evaluator: Evaluator, node: Expression, decided_by: Sequence[Sequence[str]]
) -> Iterator[Driver]:
    """Finds those in the one stratum of `evaluator`, leaving out any with an undefined value."""
    if node.shape is Shape.NUMBER:
        candidates = _of_number(evaluator, node, is_whole=True)
    else:
        names = evaluator.panel.names
        column_of = {names[group]: column for column, group in enumerate(evaluator.kept[0])}
        columns = [column_of[tuple(group)] for group in decided_by]
        candidates = _of_vector(evaluator, node, columns, is_whole=True)
    return (
        driver for driver in candidates if all(np.isfinite(side.value) for side in driver.sides)
    )


def _of_number(evaluator: Evaluator, node: Expression, is_whole: bool) -> Iterator[Driver]:
    if isinstance(node, typed.Overall):
        yield Driver(
            node.operand, [reading_of(evaluator, node.operand, "overall", 0)], None, is_whole
        )
    elif isinstance(node, typed.Dependence):
        widest = typed.Aggregation("max", (typed.Comparison(node.operand, "one_vs_all"),))
        yield from _of_number(evaluator, widest, is_whole=False)
    elif isinstance(node, typed.Aggregation):
        vector = node.operands[0]
        is_whole &= aggregator_of(node).is_extreme and not node.weight
        if len(node.operands) > 1 or vector.shape is Shape.NUMBER:
            yield from _of_number(evaluator, _deciding_operand(evaluator, node), is_whole)
        else:
            columns = [
                column for column in evaluator.of(node).behind[0].tolist() if column != NOBODY
            ]
            yield from _of_vector(evaluator, vector, columns, is_whole)
    else:
        folds = (typed.Overall, typed.Dependence, typed.Aggregation)
        for part in typed.walk(node, into=lambda inner: not isinstance(inner, folds)):
            if isinstance(part, folds):
                yield from _of_number(evaluator, part, is_whole=False)


def _deciding_operand(evaluator: Evaluator, node: typed.Aggregation) -> Expression:
    """The operand that holds the lowest value of a `min`, and otherwise the highest."""
    kind = "min" if node.kind == "min" else "max"
    extremes = []
    for operand in dict.fromkeys(node.operands):
        if operand.shape is not Shape.NUMBER:
            operand = typed.Aggregation(kind, (operand,), weight=node.weight)
        extremes.append(operand)
    if kind == "min":
        return extremes[np.argmin([evaluator.of(part).end(HIGH)[0, 0] for part in extremes])]
    return extremes[np.argmax([evaluator.of(part).end(LOW)[0, 0] for part in extremes])]


def _of_vector(
    evaluator: Evaluator, node: Expression, columns: Sequence[int], is_whole: bool
) -> Iterator[Driver]:
    """`columns` are those of the deciding group, and then of the group that it is set against."""
    if not columns:
        return
    parts = typed.walk(node, into=lambda inner: inner.shape is node.shape)
    comparison = next((part for part in parts if isinstance(part, typed.Comparison)), None)
    subject = comparison.operand if comparison else node
    if not is_plain(subject):
        if not comparison:
            yield from _of_vector(evaluator, node.metrics[0], columns, is_whole=False)
        return
    sides = [reading_of(evaluator, subject, "groups", columns[0])]
    if comparison and (pool := comparer_of(comparison, evaluator).pool) != "groups":
        sides.append(reading_of(evaluator, subject, pool, 0 if pool == "overall" else columns[0]))
    elif comparison:
        opponents = [column for column in columns[1:] if column != columns[0]]
        if evaluator.width < 2 or (not opponents and comparison.reference):
            return
        # If all are level the highest group is its own opponent, and any other stands in for it.
        any_other = 1 if columns[0] == 0 else 0
        sides.append(
            reading_of(evaluator, subject, "groups", opponents[0] if opponents else any_other)
        )
        is_whole &= bool(opponents) or sides[0].value == sides[1].value
    if comparison and comparison.controls:
        sides = _adjusted(evaluator, comparison, sides, columns)
    yield Driver(subject, sides, comparison, is_whole and node == (comparison or node))


def _adjusted(
    evaluator: Evaluator, node: typed.Comparison, sides: list[Reading], columns: Sequence[int]
) -> list[Reading]:
    """Gives the sides their rates at the same mix of layers, which are no share of any people."""
    column = columns[0]
    rates = evaluator.combined(node).sides
    if node.shape is Shape.PAIR:
        first, second = comparer_of(node, evaluator).sides()
        column = int(np.argmax((first == min(columns[:2])) & (second == max(columns[:2]))))
        rates = rates if first[column] == columns[0] else rates[::-1]
    return [
        Reading(side.who, side.group, float(adjusted.rate[0, column]))
        for side, adjusted in zip(sides, rates, strict=True)
    ]


def reading_of(evaluator: Evaluator, subject: Expression, pool: Pool, column: int) -> Reading:
    panel = evaluator.panel
    index = evaluator.strata if pool == "overall" else evaluator.kept[0, column : column + 1]
    value = float(evaluator.pooled(subject, pool)[0, column])
    counts = None
    proportion = None if panel.cells.weighted else typed.proportion_in(subject)
    if proportion and (tallies := pools_of(panel, pool, index).counts(proportion)):
        among = float(tallies[1][0])
        counts = [round(value * among, 6), among]  # In `1 - p` the events are the others.
    if pool != "groups":
        return Reading(POOLS[pool], None, value, counts)
    group = panel.described(index[0])
    return Reading(the_group(group, panel.overlaps), group, value, counts)
