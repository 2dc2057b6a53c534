"""The `one_vs_…` calls: each group set against other groups, or against a pool."""

from __future__ import annotations

from dataclasses import dataclass, replace
from types import EllipsisType
from typing import TYPE_CHECKING

import numpy as np

from fairpolicy.data.cells import Cells, Floats, Ints
from fairpolicy.data.settings import option
from fairpolicy.errors import DataError
from fairpolicy.evaluation import statistics
from fairpolicy.evaluation.values import Values, apply
from fairpolicy.language.expressions import Comparison

if TYPE_CHECKING:
    from fairpolicy.evaluation.evaluator import Evaluator

POOLS = {"one_vs_mean": "overall", "one_vs_rest": "rest"}


@dataclass(frozen=True)
class _Sides:
    """`mine` indexes the kept groups' values, and `theirs` those of the `pool`."""

    mine: Ints | EllipsisType = ...
    theirs: Ints | EllipsisType | int = ...
    pool: str = "groups"


def compare_groups(evaluator: Evaluator, node: Comparison) -> Values:
    own = evaluator.of(node.operand).value
    result = Values(own)
    if node.kind == "one_vs_all":
        sides = _Sides(evaluator.pairs.first, evaluator.pairs.second)
    elif node.kind in POOLS:
        sides = _Sides(pool=POOLS[node.kind])
    else:
        at = evaluator.reference(node) if node.reference else _highest(own)
        if at is None:
            return Values(np.full(len(own), np.nan))
        sides = _Sides(theirs=at)
        applies = np.arange(len(own)) != at if node.reference else None
        result = Values(own, applies=applies, who=(at,))
    # Computed even for a lone group: what a frame cannot give is an error at any size.
    measure = _p_values if node.mode == "p_value" else _contrasts
    result = replace(result, value=measure(evaluator, node, sides))
    if len(own) < 2:
        return replace(result, value=np.full(len(result.value), np.nan))
    if node.kind == "one_vs_highest" and np.isnan(own).any():
        return _below_unknown_highest(node, result, own)
    return result


def _highest(own: Floats) -> int | None:
    return None if np.isnan(own).all() else int(np.nanargmax(own))


def _contrasts(evaluator: Evaluator, node: Comparison, sides: _Sides) -> Floats:
    a = evaluator.of(node.operand).value[sides.mine]
    b = evaluator.pooled(node.operand, sides.pool)[sides.theirs]
    if node.mode == "ratio" and node.kind == "one_vs_all":
        a, b = np.minimum(a, b), np.maximum(a, b)
    value = apply(a, "/" if node.mode == "ratio" else "-", b)
    return np.abs(value) if node.mode == "gap" else value


def _p_values(evaluator: Evaluator, node: Comparison, sides: _Sides) -> Floats:
    mine, theirs = (evaluator.counts(node.operand, of, "p_value") for of in ("groups", sides.pool))
    _check_testable(evaluator.panel.cells, node, mine[0])
    return statistics.fisher(*(n[sides.mine] for n in mine), *(n[sides.theirs] for n in theirs))


def _check_testable(cells: Cells, node: Comparison, events: Floats) -> None:
    if cells.weighted:
        raise DataError(
            f"`{node.text}` is an exact test on people, so it takes no sample weights",
            f"leave the weights out; if they count people, use {option('count')}",
        )
    fractions = abs(events - events.round())
    if cells.origin == "example" and (fractions > 0.01).any():
        raise DataError(
            f"`{node.text}` needs whole numbers of people, and the example gives "
            f"{events[np.argmax(fractions)]:.2f}",
            "choose sizes that the rates divide evenly",
        )


def _below_unknown_highest(node: Comparison, so_far: Values, own: Floats) -> Values:
    """An undefined group may be the highest, which could only move the others further from it."""
    undefined = replace(so_far, value=np.full(len(own), np.nan))
    known = ~np.isnan(so_far.value)
    if node.mode == "gap":
        return replace(undefined, floor=np.where(known, so_far.value, -np.inf))
    known &= (own >= 0) | (node.mode == "signed")
    return replace(undefined, ceiling=np.where(known, so_far.value, np.inf))
