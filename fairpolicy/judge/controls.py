"""How many people a controlled comparison could match, and where they are too few for a pass."""

from collections.abc import Sequence
from functools import reduce

import numpy as np
from msgspec import Struct

from fairpolicy._arrays import Floats, Mask
from fairpolicy.judge.evaluator import Evaluator
from fairpolicy.judge.numbers import defined
from fairpolicy.language.expressions import TOLERANCE, Comparison, Expression, Node, Shape, walk
from fairpolicy.language.vocabulary import LEAST_COMPARED
from fairpolicy.measures.comparisons import comparer_of

_MOST_LISTED = 100  # This is the limit for one comparison in one stratum.
_LEAST_SHARE = LEAST_COMPARED - TOLERANCE

_Names = tuple[str, ...]


class MatchedPeople(Struct, frozen=True):
    """On each side, `people` out `of` its denominator are in the `layers` that hold both sides.

    `against` is None where the other side is everyone outside the `group`.
    """

    controls: _Names
    group: _Names
    against: _Names | None
    layers: int
    people: tuple[int, ...]
    of: tuple[int, ...]

    @property
    def are_too_few(self) -> bool:
        sides = zip(self.people, self.of, strict=True)
        return any(people < _LEAST_SHARE * total for people, total in sides)


class MatchedRates(Struct, frozen=True):
    """The two sides' `rates` at the same mix of layers. `metric` is as the policy writes it."""

    metric: str
    matched: MatchedPeople
    rates: tuple[float | None, ...]


def controlled_in(root: Node) -> list[Comparison]:
    """The comparisons in it that have `controlling for`."""
    parts = walk(root, into=lambda node: bool(node.controlled))
    return [part for part in parts if isinstance(part, Comparison) and part.controls]


def too_few_matched(evaluator: Evaluator, root: Node) -> Mask:
    """For each value, whether it reads a comparison that matched too few of either side."""
    known: dict[Node, Mask] = {}

    def too_few_in(node: Node) -> Mask:
        if node in known:
            return known[node]
        if isinstance(node, Comparison):
            too_few = _matches_too_few(evaluator, node)
        else:
            parts = (too_few_in(child) for child in node.children if child.controlled)
            if node.shape is Shape.NUMBER:
                parts = (np.asarray(part.any(axis=1, keepdims=True)) for part in parts)
            too_few = reduce(np.logical_or, parts)
        if isinstance(node, Expression) and (applies := evaluator.of(node).applies) is not None:
            too_few = too_few & applies
        known[node] = too_few
        return too_few

    return too_few_in(root)


def matchings_in(
    evaluator: Evaluator, root: Node, row: int, decided_by: Sequence[_Names]
) -> list[list[MatchedRates]]:
    """Returns what each controlled comparison matched in one stratum, leaving out repeats."""
    matchings: list[list[MatchedRates]] = []
    if root.controlled:
        for comparison in controlled_in(root):
            entries = matched_rates(evaluator, comparison, row, decided_by)
            if entries and not any(entries[0] in earlier for earlier in matchings):
                matchings.append(entries)
    return matchings


def matched_rates(
    evaluator: Evaluator, node: Comparison, row: int, leading: Sequence[_Names] = ()
) -> list[MatchedRates]:
    """Lists the `leading` groups of one stratum first, and then those that matched least."""
    if evaluator.width < 2 or (node.reference and evaluator.reference(node) is None):
        return []
    comparer = comparer_of(node, evaluator)
    combined = evaluator.combined(node)
    first, second = comparer.sides()
    people = _people_by_side(evaluator, node, row)
    names = [evaluator.panel.names[group] for group in evaluator.kept[row]]

    is_leading = np.array([name in leading for name in names])
    leads = is_leading[first] & (is_leading[second] | (node.shape is Shape.GROUP))
    with np.errstate(all="ignore"):
        sides = zip(combined.sides, people, strict=True)
        shares = np.minimum(*(side.compared[row] / total for side, total in sides))
    columns = evaluator.of(node).columns
    order = np.lexsort([shares[columns], ~leads[columns]])

    entries = []
    for column in columns[order[:_MOST_LISTED]].tolist():
        matched = MatchedPeople(
            controls=node.controls,
            group=names[first[column]],
            against=names[second[column]] if comparer.pool == "groups" else None,
            layers=round(combined.layers[row, column]),
            people=tuple(round(side.compared[row, column]) for side in combined.sides),
            of=tuple(round(total[column]) for total in people),
        )
        rates = tuple(defined(side.rate[row, column]) for side in combined.sides)
        entries.append(MatchedRates(node.operand.text, matched, rates))
    return entries


def first_with_too_few(entries: Sequence[MatchedRates]) -> MatchedPeople | None:
    return next((entry.matched for entry in entries if entry.matched.are_too_few), None)


def _people_by_side(
    evaluator: Evaluator, node: Comparison, rows: int | slice
) -> tuple[Floats, Floats]:
    """The denominator of each side, which includes the people whose control is blank."""
    comparer = comparer_of(node, evaluator)
    first, second = comparer.sides()
    in_groups = evaluator.people_in(node, "groups")[rows]
    in_pools = evaluator.people_in(node, comparer.pool)[rows]
    return in_groups.take(first, axis=-1), in_pools.take(second, axis=-1)


def _matches_too_few(evaluator: Evaluator, node: Comparison) -> Mask:
    if evaluator.width < 2:
        return np.ones(evaluator.of(node).value.shape, dtype=bool)
    sides = evaluator.combined(node).sides
    people = _people_by_side(evaluator, node, slice(None))
    first, second = (
        side.compared < _LEAST_SHARE * total for side, total in zip(sides, people, strict=True)
    )
    return first | second
