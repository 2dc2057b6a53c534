"""Evaluates expressions on one panel, each node once."""

from __future__ import annotations

import copy
from dataclasses import replace
from functools import cached_property

import numpy as np

from fairpolicy.data.cells import Floats, Ints
from fairpolicy.data.panel import Panel
from fairpolicy.data.population import Population, finite
from fairpolicy.evaluation import folds, statistics
from fairpolicy.evaluation import pairs as pairing
from fairpolicy.evaluation.comparisons import compare_groups
from fairpolicy.evaluation.values import Values, arithmetic, joint_applies, operands_of
from fairpolicy.language import expressions as typed
from fairpolicy.language.expressions import Expression, Shape
from fairpolicy.language.names import grouping_text, match_key

_WIDEST = ("gap", "max")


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
                values = arithmetic(node, [self.pooled(part, which) for part in operands_of(node)])
            self._pooled[node, which] = values
        return self._pooled[node, which]

    def selected(self, values: Floats, which: str) -> Floats:
        return values.reshape(()) if which == "overall" else values[self.kept]

    def counts(self, operand: Expression, which: str, purpose: str) -> tuple[Floats, Floats]:
        """The events and the denominator of the proportion that `operand` is."""
        proportion = typed.proportion_in(operand)
        assert proportion is not None
        events, among = self.population(which).required_counts(proportion, purpose)
        return self.selected(events, which), self.selected(among, which)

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
                return compare_groups(self, node)
            case typed.Aggregation():
                return self._aggregation(node)
            case typed.Dependence():
                events, among = self.counts(node.operand, "groups", "all_in_one")
                if len(among) < 2 or not among.all():
                    return Values(np.array(np.nan))
                return Values(np.array(statistics.dependence(events, among, node.hsic)))
        parts = [self.of(part) for part in operands_of(node)]
        same_shape = (
            p.who for p, o in zip(parts, operands_of(node), strict=True) if o.shape is node.shape
        )
        return Values(
            arithmetic(node, [part.value for part in parts]),
            applies=joint_applies(parts),
            who=next(filter(None, same_shape), ()),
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
