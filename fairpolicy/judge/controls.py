"""How many people a controlled comparison could match, and where they are too few for a pass."""

from collections.abc import Sequence
from functools import reduce
from itertools import islice
from typing import NamedTuple

import numpy as np

from fairpolicy._arrays import Floats, Mask
from fairpolicy.errors import counted, listing, printable
from fairpolicy.judge.evaluator import Evaluator
from fairpolicy.language.expressions import TOLERANCE, Comparison, Expression, Node, Shape, walk
from fairpolicy.language.vocabulary import LEAST_COMPARED
from fairpolicy.measures.comparisons import comparer_of
from fairpolicy.results.outcome import Compared
from fairpolicy.results.wording import defined, figure, group_text

_MOST_LISTED = 100  # for one comparison in one result


def controlled_in(root: Node) -> list[Comparison]:
    parts = walk(root, into=lambda node: bool(node.controlled))
    return [part for part in parts if isinstance(part, Comparison) and part.controls]


def too_few(evaluator: Evaluator, root: Node) -> Mask:
    """For each value, whether it reads a comparison that matched too few of either side."""
    known: dict[Node, Mask] = {}

    def of(node: Node) -> Mask:
        if node in known:
            return known[node]
        if isinstance(node, Comparison):
            found = _matches_too_few(evaluator, node)
        else:
            parts = (of(child) for child in node.children if child.controlled)
            if node.shape is Shape.NUMBER:
                parts = (np.asarray(part.any(axis=1, keepdims=True)) for part in parts)
            found = reduce(np.logical_or, parts)
        if isinstance(node, Expression) and (applies := evaluator.of(node).applies) is not None:
            found = found & applies
        return known.setdefault(node, found)

    return of(root)


def compared(
    evaluator: Evaluator, node: Comparison, row: int, first: Sequence[Sequence[str]] = ()
) -> list[Compared]:
    """In one stratum of the block: that of the groups `first`, then those that matched least."""
    if evaluator.width < 2 or (node.reference and evaluator.reference(node) is None):
        return []
    comparer, combined = comparer_of(node, evaluator), evaluator.combined(node)
    (mine, theirs), people = comparer.sides(), _people(evaluator, node, row)
    names = [list(evaluator.panel.names[group]) for group in evaluator.kept[row]]
    is_first, columns = np.array([name in first for name in names]), evaluator.of(node).columns
    leads = is_first[mine] & (is_first[theirs] | (node.shape is Shape.GROUP))
    with np.errstate(all="ignore"):
        shares = np.minimum(
            *(s.compared[row] / n for s, n in zip(combined.sides, people, strict=True))
        )
    order = np.lexsort([shares[columns], ~leads[columns]])
    return [
        Compared(
            node.operand.text,
            list(node.controls),
            names[mine[at]],
            names[theirs[at]] if comparer.pool == "groups" else None,
            round(combined.layers[row, at]),
            [round(side.compared[row, at]) for side in combined.sides],
            [round(side[at]) for side in people],
            [defined(side.rate[row, at]) for side in combined.sides],
        )
        for at in columns[order[:_MOST_LISTED]].tolist()
    ]


def is_too_few(own: Compared) -> bool:
    sides = zip(own.people, own.of, strict=True)
    return any(people < (LEAST_COMPARED - TOLERANCE) * of for people, of in sides)


def compared_text(own: Compared) -> str:
    sides = zip(own.people, own.of, _names(own), strict=True)
    said = (
        f"Controlling for {printable(listing(own.controls))} compares "
        + " with ".join(f"{people:,} of {of:,} ({who})" for people, of, who in sides)
        + f", in {counted(own.layers, 'layer')}."
    )
    bar = f" With under {LEAST_COMPARED:.0%} of either side, that cannot pass."
    return said + bar if is_too_few(own) else said


class Matching(NamedTuple):
    """All that was compared, and words for what decides and for what matched too few."""

    compared: list[Compared]
    witnesses: list[str]
    remarks: list[str]


def matching(
    evaluator: Evaluator, root: Node, row: int, decided_by: Sequence[Sequence[str]]
) -> Matching:
    found = Matching([], [], [])
    for node in controlled_in(root) if root.controlled else ():
        entries = compared(evaluator, node, row, decided_by)
        if entries and entries[0] not in found.compared:
            first = entries[0]
            sides = zip(first.rates, _names(first), strict=True)
            rates = " against ".join(f"{figure(rate)} ({who})" for rate, who in sides)
            mix = f"at the same mix of {printable(listing(first.controls))}"
            found.compared.extend(entries)
            found.witnesses.extend([f"{first.metric} {mix}: {rates}"] if first.layers else [])
            found.remarks.extend(
                map(compared_text, [first, *islice(filter(is_too_few, entries), 1)])
            )
    return found


def _names(own: Compared) -> tuple[str, str]:
    return group_text(own.group), group_text(own.against) if own.against else "everyone else"


def _people(evaluator: Evaluator, node: Comparison, rows: int | slice) -> tuple[Floats, Floats]:
    """Of each side, with those whose control is blank."""
    comparer = comparer_of(node, evaluator)
    mine, theirs = comparer.sides()
    own, other = (evaluator.counts_of(node, pool).among[rows] for pool in ("groups", comparer.pool))
    return own.take(mine, axis=-1), other.take(theirs, axis=-1)


def _matches_too_few(evaluator: Evaluator, node: Comparison) -> Mask:
    if evaluator.width < 2:
        return np.ones(evaluator.of(node).value.shape, dtype=bool)
    sides = zip(evaluator.combined(node).sides, _people(evaluator, node, slice(None)), strict=True)
    own, other = (side.compared < (LEAST_COMPARED - TOLERANCE) * of for side, of in sides)
    return own | other
