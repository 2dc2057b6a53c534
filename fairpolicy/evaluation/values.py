"""The values of expressions on one panel. Undefined is NaN."""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Any

import numpy as np

from fairpolicy.data.cells import Floats, Ints, Mask
from fairpolicy.data.panel import Panel
from fairpolicy.data.population import Population, finite
from fairpolicy.data.settings import option
from fairpolicy.errors import DataError
from fairpolicy.evaluation import folds, statistics
from fairpolicy.evaluation import pairs as pairing
from fairpolicy.language import expressions as typed
from fairpolicy.language.expressions import OPERATORS, Expression, Shape
from fairpolicy.language.names import grouping_text, match_key


@dataclass(frozen=True)
class Values:
    """One number, or one for each kept group or each pair of them.

    Where a value is undefined, `floor` and `ceiling` are what the defined groups prove of it.
    `applies` is False for a named reference group. `who` are the groups behind a number, or the
    group that a vector is set against.
    """

    value: Floats
    floor: Floats | float = -np.inf
    ceiling: Floats | float = np.inf
    applies: Mask | None = None
    who: tuple[int, ...] = ()

    @property
    def low(self) -> Floats:
        return np.where(np.isnan(self.value), self.floor, self.value)

    @property
    def high(self) -> Floats:
        return np.where(np.isnan(self.value), self.ceiling, self.value)

    def pick(self, array: Any) -> Any:
        """Of an array with an entry a value, those that apply, as a vector."""
        return np.ravel(array) if self.applies is None else array[self.applies]


def joint_applies(parts: Sequence[Values]) -> Mask | None:
    masks = [part.applies for part in parts if part.applies is not None]
    return reduce(np.logical_and, masks) if masks else None


class Evaluator:
    """`kept` indexes the panel's groups. `strict` takes a frame's doubtful zeros as undefined."""

    def __init__(self, panel: Panel, kept: Ints, strict: bool = False, weights: bool = True):
        self.panel, self.kept, self.strict, self.weights = panel, kept, strict, weights
        self._pairs: pairing.Pairs | None = None
        self._whole: Evaluator | None = None  # set in a narrowed copy
        self._known: dict[Expression, Values] = {}
        self._pooled: dict[tuple[Expression, str], Floats] = {}

    @property
    def pairs(self) -> pairing.Pairs:
        self._pairs = self._pairs or pairing.all_pairs(self.panel, len(self.kept))
        return self._pairs

    @cached_property
    def unweighted(self) -> Evaluator:
        return Evaluator(self.panel, self.kept, self.strict, weights=False)

    def length(self, shape: Shape) -> int:
        if shape is Shape.PAIR:
            return len(self.pairs.first)
        return len(self.kept) if shape is Shape.GROUP else 1

    def groups_at(self, node: typed.Node, at: int) -> tuple[int, ...]:
        """Which kept groups a vector's entry belongs to."""
        if node.shape is Shape.PAIR:
            return int(self.pairs.first[at]), int(self.pairs.second[at])
        return (at,) if node.shape is Shape.GROUP else ()

    def narrowed(self, node: Expression, extreme: str) -> Evaluator:
        """An evaluator with only the pairs that can be the `max` or `min` of `node`, if few can."""
        if len(self.kept) <= pairing.FEW_GROUPS or not isinstance(node, typed.Comparison):
            return self
        values = self.of(node.operand).value
        lowest_ratio = (node.mode, extreme) == ("ratio", "min") and not (values < 0).any()
        if node.shape is not Shape.PAIR or not (lowest_ratio or (node.mode, extreme) == _WIDEST):
            return self
        sizes = self.panel.groups.sums.get("size")
        narrow = copy.copy(self)
        narrow.__dict__.pop("unweighted", None)
        narrow._pairs = pairing.deciding_pairs(values, None if sizes is None else sizes[self.kept])
        narrow._known = {n: v for n, v in self._known.items() if n.shape is not Shape.PAIR}
        narrow._whole = self._whole or self
        return narrow

    def of(self, node: Expression) -> Values:
        if self._whole and node.shape is not Shape.PAIR:
            return self._whole.of(node)  # a number may fold pairs that the narrowed list lacks
        if node not in self._known:
            with np.errstate(all="ignore"):
                self._known[node] = self._compute(node)
        return self._known[node]

    def population(self, which: str) -> Population:
        """`which` is groups, overall or rest."""
        population: Population = getattr(self.panel, which)
        return population

    def pooled(self, node: Expression, which: str) -> Floats:
        """Arithmetic on metrics, for the kept groups, the rest of each, or the whole stratum."""
        if node.shape is Shape.NUMBER:
            return self.of(node).value
        if (node, which) not in self._pooled:
            if isinstance(node, typed.Metric):
                population = self.population(which)
                values = population.metric(node)
                if self.strict:
                    values = np.where(population.doubtful(node), np.nan, values)
                values = self.selected(values, which)
            else:
                values = _arithmetic(node, [self.pooled(part, which) for part in _operands(node)])
            self._pooled[node, which] = values
        return self._pooled[node, which]

    def selected(self, values: Floats, which: str) -> Floats:
        return values.reshape(()) if which == "overall" else values[self.kept]

    def reference(self, node: typed.Comparison) -> int | None:
        """The named group's index among the kept groups."""
        assert node.reference is not None
        names, keys = self.panel.names, node.reference.keys
        found = (at for at, g in enumerate(self.kept) if tuple(map(match_key, names[g])) == keys)
        return next(found, None)

    def weights_of(self, node: typed.Aggregation) -> Floats | float:
        """For the values of a weighted aggregation that apply; they average 1."""
        if not (node.weight and self.weights):
            return 1.0
        sizes = self.pooled(typed.metric_named("size"), "groups")
        if node.operands[0].shape is Shape.PAIR:
            return pairing.pair_weights(self.pairs, sizes, node.weight == "inverse_size")
        weights = self.of(node.operands[0]).pick(sizes if node.weight == "size" else 1 / sizes)
        return np.asarray(weights / weights.mean())

    def _compute(self, node: Expression) -> Values:
        match node:
            case typed.Number():
                return Values(np.array(node.value))
            case typed.Metric():
                return Values(self.pooled(node, "groups"))
            case typed.Overall():
                return Values(self.pooled(node.operand, "overall"))
            case typed.Comparison():
                return self._comparison(node)
            case typed.Aggregation():
                return self._aggregation(node)
            case typed.Dependence():
                events, among = self._counts(node.operand, "groups", "all_in_one")
                if len(among) < 2 or not among.all():
                    return Values(np.array(np.nan))
                return Values(np.array(statistics.dependence(events, among, node.hsic)))
        parts = [self.of(part) for part in _operands(node)]
        same_shape = (
            p.who for p, o in zip(parts, _operands(node), strict=True) if o.shape is node.shape
        )
        return Values(
            _arithmetic(node, [part.value for part in parts]),
            applies=joint_applies(parts),
            who=next(filter(None, same_shape), ()),
        )

    def _comparison(self, node: typed.Comparison) -> Values:
        own = self.of(node.operand).value
        result = Values(own)
        mine: Callable[[Floats], Floats] = lambda values: values  # noqa: E731
        theirs, which = mine, "groups"
        if node.kind == "one_vs_all":
            mine, theirs = (lambda v: v[self.pairs.first]), (lambda v: v[self.pairs.second])
        elif node.kind in _OUTSIDE:
            which = _OUTSIDE[node.kind]
            self.pooled(node.operand, which)  # what a frame cannot give is an error at any size
        else:
            defined = not np.isnan(own).all()
            highest = int(np.nanargmax(own)) if defined else None
            at = self.reference(node) if node.reference else highest
            if at is None:
                return Values(np.full(len(own), np.nan))
            theirs = lambda values: values[at]  # noqa: E731
            applies = np.arange(len(own)) != at if node.reference else None
            result = Values(own, applies=applies, who=(at,))

        if node.mode == "p_value":
            counts = [self._counts(node.operand, side, "p_value") for side in ("groups", which)]
            self._check_testable(node, *counts[0])
            value = statistics.fisher(*map(mine, counts[0]), *map(theirs, counts[1]))
        else:
            a, b = mine(own), theirs(self.pooled(node.operand, which))
            if node.mode == "ratio" and node.kind == "one_vs_all":
                a, b = np.minimum(a, b), np.maximum(a, b)
            value = _apply(a, "/" if node.mode == "ratio" else "-", b)
            value = np.abs(value) if node.mode == "gap" else value
        if len(own) < 2:
            return replace(result, value=np.full(len(value), np.nan))
        if node.kind == "one_vs_highest" and np.isnan(own).any():
            return _below_unknown_highest(node, replace(result, value=value), own)
        return replace(result, value=value)

    def _counts(self, operand: Expression, which: str, purpose: str) -> tuple[Floats, Floats]:
        proportion = typed.proportion_in(operand)
        assert proportion is not None
        events, among = self.population(which).required_counts(proportion, purpose)
        return self.selected(events, which), self.selected(among, which)

    def _check_testable(self, node: typed.Comparison, events: Floats, among: Floats) -> None:
        if self.panel.cells.weighted:
            raise DataError(
                f"`{node.text}` is an exact test on people, so it takes no sample weights",
                f"leave the weights out; if they count people, use {option('count')}",
            )
        if self.panel.cells.origin == "example" and (abs(events - events.round()) > 0.01).any():
            raise DataError(
                f"`{node.text}` needs whole numbers of people, and the example gives "
                f"{events[np.argmax(abs(events - events.round()))]:.2f}",
                "choose sizes that the rates divide evenly",
            )

    def _aggregation(self, node: typed.Aggregation) -> Values:
        scopes = [self.narrowed(operand, node.kind) for operand in node.operands]
        parts = [scope.of(operand) for scope, operand in zip(scopes, node.operands, strict=True)]
        vectors = [part.pick(part.value) for part in parts]
        values = np.concatenate(vectors)
        if not len(values):
            return Values(np.array(np.nan))
        folds.check_count(node, len(values), f"across {grouping_text(self.panel.grouping)}")
        weights = scopes[0].weights_of(node)
        sign = -1 if node.kind in {"min", "share_below"} else 1
        proven = np.concatenate([p.pick(p.low if sign > 0 else p.high) for p in parts])
        at = int(np.argmax(sign * proven * (1 if node.kind.startswith("share") else weights)))
        who: tuple[int, ...] = ()
        for scope, operand, part, vector in zip(scopes, node.operands, parts, vectors, strict=True):
            if 0 <= at < len(vector):
                entry = int(part.pick(np.arange(part.value.size).reshape(part.value.shape))[at])
                who = (*scope.groups_at(operand, entry), *part.who)
            at -= len(vector)
        if all(map(len, vectors)) and not np.isnan(values).any():
            return Values(finite(np.array(folds.fold(node, values, weights))), who=who)
        undefined = Values(np.array(np.nan), who=who if np.isfinite(proven).any() else ())
        if node.kind == "max" and not (node.weight and self.weights):
            return replace(undefined, floor=proven.max())
        return replace(undefined, ceiling=proven.min()) if node.kind == "min" else undefined


_ROUNDING = 1e-14
_WIDEST = ("gap", "max")
_OUTSIDE = {"one_vs_mean": "overall", "one_vs_rest": "rest"}


def _operands(node: Expression) -> tuple[Expression, ...]:
    if isinstance(node, typed.Absolute):
        return (node.operand,)
    assert isinstance(node, typed.Arithmetic)
    return node.operands


def _arithmetic(node: Expression, operands: Sequence[Floats]) -> Floats:
    if not isinstance(node, typed.Arithmetic):
        return np.asarray(np.abs(operands[0]))
    total = operands[0]
    for symbol, operand in zip(node.operators, operands[1:], strict=True):
        total = _apply(total, symbol, operand)
    return total


def _apply(a: Floats, symbol: str, b: Floats) -> Floats:
    with np.errstate(all="ignore"):
        result = finite(OPERATORS[symbol](a, b))
        if symbol in "+-":
            # What rounding leaves of two equal numbers is 0, or dividing by it would be defined.
            return np.where(np.abs(result) <= _ROUNDING * np.abs(a), 0.0, result)
    return result


def _below_unknown_highest(node: typed.Comparison, so_far: Values, own: Floats) -> Values:
    """An undefined group may be the highest, which could only move the others further from it."""
    undefined = replace(so_far, value=np.full(len(own), np.nan))
    known = ~np.isnan(so_far.value)
    if node.mode == "gap":
        return replace(undefined, floor=np.where(known, so_far.value, -np.inf))
    known &= (own >= 0) | (node.mode == "signed")
    return replace(undefined, ceiling=np.where(known, so_far.value, np.inf))
