"""Evaluates expressions, each node once, in all strata of a block at once."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import cast

import numpy as np

from fairpolicy._arrays import Floats, Ints, divide, finite, subtract
from fairpolicy.cells.base_panel import BasePanel
from fairpolicy.cells.layers import layers_of
from fairpolicy.cells.matched import MatchedPanel
from fairpolicy.cells.panel import Panel
from fairpolicy.cells.pools import BUILD_FRAME, WITH_OUR_METRICS, Pools
from fairpolicy.cells.windows import pools_of
from fairpolicy.errors import DataError, option, quoted
from fairpolicy.inference.dependence import dependence
from fairpolicy.inference.layers import Combined, Summed
from fairpolicy.inference.matched import Matched, Part
from fairpolicy.inference.means import HIGH, LOW
from fairpolicy.inference.standardized import Counts, Sample
from fairpolicy.language import expressions as typed
from fairpolicy.language.expressions import Expression, Shape
from fairpolicy.language.names import grouping_text
from fairpolicy.measures import pairs as pairing
from fairpolicy.measures.aggregations import WEIGHT_POWERS, Weights, aggregator_of
from fairpolicy.measures.comparisons import Pool, comparer_of
from fairpolicy.measures.metrics import Mean, Proportion
from fairpolicy.measures.modes import Contrast, apply, mode_of
from fairpolicy.measures.pairs import Pairs
from fairpolicy.measures.sums import Statistic, holds_all
from fairpolicy.measures.values import NOBODY, TRANSFORMS, Values, joint_applies

_SIZE = typed.metric_named("size")
# What is counted in place of a proportion's events. A side, LOW or HIGH, stands for its events with
# an estimated cut-off at that end of its range, and a statistic for the rows of another tally.
_Variant = int | Statistic | None


class Evaluator:
    """A block: strata that keep equally many groups, with each named group in the same place.

    `kept` has a row of the panel's groups for each of `strata`. `strict` takes a frame's doubtful
    zeros as undefined. Without `weights`, every `weighted by` is left out.
    """

    def __init__(
        self, panel: BasePanel, strata: Ints, kept: Ints, strict: bool = False, weights: bool = True
    ) -> None:
        # The callers' annotations name the partition, though they use only what all panels have.
        self.panel = cast(Panel, panel)
        self.strata = strata
        self.kept = kept
        self.strict = strict
        self.weights = weights
        self.depth, self.width = kept.shape
        self._pairs: Pairs | None = None
        self._whole: Evaluator | None = None  # set in a copy that has only some pairs
        self._known: dict[Expression, Values] = {}
        self._combined: dict[tuple[typed.Comparison, _Variant], Combined] = {}
        self._pooled: dict[tuple[Expression, Pool], Floats] = {}

    # Values.

    def of(self, node: Expression) -> Values:
        if self._whole and node.shape is not Shape.PAIR:
            return self._whole.of(node)  # a number may fold pairs that the narrowed list lacks
        if node not in self._known:
            with np.errstate(all="ignore"):
                self._known[node] = self._compute(node)
        return self._known[node]

    def pools(self, pool: Pool) -> Pools:
        return pools_of(self.panel, pool, self.strata[:, None] if pool == "overall" else self.kept)

    def pooled(self, node: Expression, pool: Pool) -> Floats:
        """Arithmetic on metrics, for the kept groups, the rest of each, or the whole stratum."""
        if node.shape is Shape.NUMBER:
            return self.of(node).value
        if (node, pool) not in self._pooled:
            if isinstance(node, typed.Metric):
                values = self.pools(pool).metric(node)
                if self.strict:
                    values = np.where(self.pools(pool).doubtful(node), np.nan, values)
            else:
                values = combine(node, [self.pooled(part, pool) for part in _operands(node)])
            self._pooled[node, pool] = values
        return self._pooled[node, pool]

    def weights_of(self, node: typed.Aggregation) -> Weights:
        """The weights of those of an aggregation's values that apply. They average 1."""
        if not (node.weight and self.weights):
            return 1.0
        sizes = self.pooled(_SIZE, "groups")
        power = WEIGHT_POWERS[node.weight]
        if node.operands[0].shape is Shape.PAIR:
            return pairing.pair_weights(self.pairs, sizes, power)
        weights = self.of(node.operands[0]).pick(sizes**power)
        return np.asarray(weights / weights.mean(axis=1, keepdims=True))

    def _compute(self, node: Expression) -> Values:
        match node:
            case typed.Number():
                return Values(np.full((self.depth, 1), float(node.value)))
            case typed.Metric():
                return Values(self.pooled(node, "groups"))
            case typed.Overall():
                return Values(self.pooled(node.operand, "overall"))
            case typed.Comparison():
                return self._comparison(node)
            case typed.Aggregation():
                return self._aggregation(node)
            case typed.Dependence():
                return self._dependence(node)
        return self._arithmetic(node)

    def _arithmetic(self, node: Expression) -> Values:
        """The groups behind the result are those of the first operand that has any."""
        parts = [self.of(operand) for operand in _operands(node)]
        who = np.full((self.depth, 2), NOBODY)
        for part, operand in zip(parts, _operands(node), strict=True):
            if operand.shape is node.shape:
                who = np.where(who[:, :1] == NOBODY, part.behind, who)
        value = combine(node, [part.value for part in parts])
        return Values(value, applies=joint_applies(parts), who=who)

    def _dependence(self, node: typed.Dependence) -> Values:
        events, among = self.counts(node.operand, "groups", "all_in_one")
        is_defined = among.all(axis=1, keepdims=True) & (self.width > 1)
        return Values(np.where(is_defined, dependence(events, among, node.hsic), np.nan))

    def _comparison(self, node: typed.Comparison) -> Values:
        comparer = comparer_of(node, self)
        groups = self.of(node.operand).value
        # It is computed even for a lone group, so what a frame cannot give is an error at any size.
        values = comparer.values(groups, lambda: self.pooled(node.operand, comparer.pool))
        if self.width < 2:
            return replace(values, value=values.value * np.nan, floor=-np.inf, ceiling=np.inf)
        return values

    def _aggregation(self, node: typed.Aggregation) -> Values:
        aggregator = aggregator_of(node)
        blocks = [self.narrowed(operand, node.kind) for operand in node.operands]
        parts = [block.of(operand) for block, operand in zip(blocks, node.operands, strict=True)]
        vectors = [part.pick(part.value) for part in parts]
        values = np.hstack(vectors)
        if not values.size:
            return Values(np.full((self.depth, 1), np.nan))
        aggregator.check_count(values.shape[1], f"across {grouping_text(self.panel.grouping)}")
        weights = blocks[0].weights_of(node)
        is_defined = ~np.isnan(values).any(axis=1, keepdims=True) & all(v.size for v in vectors)
        value = np.where(is_defined, finite(aggregator.fold(values, weights)), np.nan)

        # An undefined value counts as the mildest that it can be.
        mild_side = 1 - aggregator.worst
        proven = np.hstack([part.pick(part.end(mild_side)) for part in parts])
        who = self._groups_behind(node, blocks, aggregator.blame(proven, weights).argmax(axis=1))
        who = np.where(np.isfinite(proven).any(axis=1, keepdims=True), who, NOBODY)
        ends: list[Floats | float] = [-np.inf, np.inf]
        if aggregator.is_extreme and not (node.weight and self.weights):
            # A `max` that is undefined is still at least the largest value that is defined.
            ends[mild_side] = np.where(is_defined, ends[mild_side], aggregator.fold(proven, 1.0))
        return Values(value, ends[LOW], ends[HIGH], who=who)

    def _groups_behind(
        self, node: typed.Aggregation, blocks: Sequence[Evaluator], position: Ints
    ) -> Ints:
        """The groups of one value in each stratum, whose `position` runs through all operands."""
        who = np.full((self.depth, 2), NOBODY)
        for block, operand in zip(blocks, node.operands, strict=True):
            part = block.of(operand)
            columns = part.columns
            inside = (position >= 0) & (position < len(columns))
            if inside.any():
                groups = block.groups_at(operand, columns[position[inside]])
                who[inside] = np.hstack([groups, part.behind[inside]])[:, :2]
            position = position - len(columns)
        return who

    # Other blocks that are made from this one.

    def take(self, rows: Ints) -> Evaluator:
        return Evaluator(self.panel, self.strata[rows], self.kept[rows], self.strict, self.weights)

    @cached_property
    def unweighted(self) -> Evaluator:
        return Evaluator(self.panel, self.strata, self.kept, self.strict, weights=False)

    @cached_property
    def estimates(self) -> dict[str, Evaluator]:
        """For estimated groups, this block under each estimate."""
        if not self.panel.is_estimated:
            return {}
        other = Evaluator(self.panel.weighted, self.strata, self.kept, self.strict, self.weights)
        return {"weighted": other, "linear": self}

    def can_narrow(self, node: Expression, extreme: str) -> bool:
        """Whether only the outermost of many groups can give the `max` or `min` of the pairs."""
        if self.width <= pairing.FEW_GROUPS or node.shape is not Shape.PAIR:
            return False
        mode = mode_of(node) if isinstance(node, typed.Comparison) else None
        if not isinstance(mode, Contrast) or mode.extreme != extreme or node.controlled:
            return False
        return not (mode.divides and (self.of(mode.node.operand).value < 0).any())

    def narrowed(self, node: Expression, extreme: str) -> Evaluator:
        """This block with only the pairs that can give that extreme, where `can_narrow` allows."""
        if not (self.can_narrow(node, extreme) and isinstance(node, typed.Comparison)):
            return self
        values = self.of(node.operand).value[0]
        sizes = self.pools("groups").sizes
        return self.with_pairs(pairing.deciding_pairs(values, None if sizes is None else sizes[0]))

    def with_pairs(self, pairs: Pairs) -> Evaluator:
        narrow = copy.copy(self)
        vars(narrow).pop("unweighted", None)
        narrow._pairs = pairs
        narrow._known = {}
        narrow._whole = self._whole or self
        return narrow

    # The columns.

    @property
    def pairs(self) -> Pairs:
        if self._pairs is None:
            self.check_pair_limit()
            self._pairs = pairing.pairs_among(np.arange(self.width))
        return self._pairs

    def check_pair_limit(self) -> None:
        if (count := pairing.pair_count(self.width)) > pairing.MAX_PAIRS:
            widest = max(self.panel.attributes, key=lambda attribute: len(attribute.labels))
            raise DataError(
                f"{self.width:,} groups make {count:,} pairs, and the limit is "
                f"{pairing.MAX_PAIRS:,}: {quoted([widest.name])} looks like an identifier",
                "use coarser groups or one_vs_mean; without `confidence`, the widest gap and the "
                "lowest ratio have no such limit",
            )

    def length(self, shape: Shape) -> int:
        if shape is Shape.PAIR:
            return len(self.pairs.first)
        return self.width if shape is Shape.GROUP else 1

    def groups_at(self, node: typed.Node, columns: Ints) -> Ints:
        """For each of the node's columns, the kept groups that it is of: none, one or two."""
        if node.shape is Shape.PAIR:
            return np.column_stack([side[columns] for side in self.pairs]).astype(np.intp)
        if node.shape is Shape.GROUP:
            return columns[:, None]
        return np.zeros((len(columns), 0), dtype=np.intp)

    def reference(self, node: typed.Comparison) -> int | None:
        """The named group's column."""
        if not node.reference:
            return None
        columns = np.flatnonzero(self.panel.is_named(node.reference.keys)[self.kept[0]])
        return int(columns[0]) if len(columns) else None

    # The counts that tests and layers read.

    def counts(self, operand: Expression, pool: Pool, purpose: str) -> tuple[Floats, Floats]:
        """The events and the denominator of the proportion that `operand` is."""
        proportion = typed.proportion_in(operand)
        assert proportion is not None
        if counts := self.pools(pool).counts(proportion):
            return counts
        raise DataError(
            f"{purpose} needs the counts behind `{proportion.name}`, and the frame has none",
            f"build it with {WITH_OUR_METRICS}",
        )

    def counts_of(self, node: typed.Comparison, pool: Pool) -> Counts:
        """The counts for a comparison that counts people."""
        events, among = self.counts(node.operand, pool, node.on_people or "")
        self._refuse_weights(node)
        if self.panel.cells.stated.implies_counts and pool == "groups" and _is_exact_test(node):
            fractions = abs(events - events.round())
            if (fractions > 0.01).any():
                raise DataError(
                    f"`{node.text}` needs whole numbers of people, and the example gives "
                    f"{events.flat[np.argmax(fractions)]:.2f}",
                    "choose sizes that the rates divide evenly",
                )
        return Counts(events, among)

    def people_in(self, node: typed.Comparison, pool: Pool) -> Floats:
        """The people whom the comparison's proportion or mean is over."""
        if typed.is_mean(node.operand):
            return self.sample_of(node, pool).size
        return self.counts_of(node, pool).among

    def sample_of(self, node: typed.Comparison, pool: Pool) -> Sample:
        (mean,) = node.metrics
        self._refuse_weights(node)
        if sample := self.pools(pool).sample(mean):
            return sample
        raise DataError(
            f"{node.on_people} needs the spread of `{mean.name}`, and the frame has only its mean",
            f"build it with {BUILD_FRAME}, or check the table",
        )

    def combined(self, node: typed.Comparison, variant: _Variant = None) -> Combined:
        """Both sides of a comparison that is `controlling for`, combined over its layers."""
        if self._whole:
            return self._whole.combined(node, variant)
        key = replace(node, mode="gap"), variant  # every mode reads the same layers
        if key not in self._combined:
            self.people_in(node, "groups")  # refuses what has no counts of people
            layers = layers_of(self.panel, node.controls)
            comparer = comparer_of(node, self)
            ours = _counts_by_layer(node, Pools(layers.divided, "groups"), variant)
            others = _counts_by_layer(node, Pools(layers.divided, comparer.pool), variant)
            first, second = comparer.sides()
            opponents = self.kept[:, second] if comparer.pool == "groups" else None
            combined = layers.combined(ours, others, self.kept[:, first], opponents)
            if typed.is_mean(node.operand):
                combined = _with_range_of(node.metrics[0], self.pools("overall"), combined)
            self._combined[key] = combined
        return self._combined[key]

    def flips(self, node: typed.Comparison, sides: Pairs) -> Floats:
        if not self.width:
            return np.zeros((self.depth, 0))
        above, below = self.parts_of_flips(node, sides)
        return divide(subtract(above.total, below.total), self.pooled(_SIZE, "groups")[:, :1])

    def parts_of_flips(self, node: typed.Comparison, sides: Pairs) -> tuple[Part, Part]:
        if not isinstance(self.panel, MatchedPanel):
            problem = "`flips` is counted in the matched sets of a table, and rates do not show it"
            raise DataError(problem, "check a table; in an example, name only the other rules")
        one, other = (self.kept.take(columns, axis=1) for columns in sides)
        return self.panel.flips(node.metrics[0], self.strata, one, other)

    def matched(
        self, node: Expression, pool: Pool, risk: float, growth: Floats | float
    ) -> Matched | None:
        """What a comparison's limits need to use the pairing, if there is one."""
        is_metric = isinstance(node, typed.Metric) and typed.is_over_all_rows(node)
        if not (is_metric and isinstance(self.panel, MatchedPanel) and self.width):
            return None
        index = self.strata[:, None] if pool == "overall" else self.kept
        return self.panel.matched(node.metrics[0], pool, index, risk, growth)

    def _refuse_weights(self, node: typed.Comparison) -> None:
        if self.panel.cells.weighted:
            does = "is an exact test on" if _is_exact_test(node) else "counts"
            raise DataError(
                f"`{node.text}` {does} people, so it takes no sample weights",
                f"leave the weights out; if they count people, use {option('count')}",
            )


def combine(node: Expression, operands: Sequence[Floats]) -> Floats:
    """Applies arithmetic, `abs`, `sqrt` or `log` to the values of its operands."""
    if isinstance(node, typed.Transform):
        # What rounding leaves of 1 is 1, or dividing by its logarithm would be defined.
        inner = np.where(apply(operands[0], "-", np.ones(1)) == 0, 1.0, operands[0])
        with np.errstate(all="ignore"):
            return finite(TRANSFORMS[node.kind][0](inner))
    if not isinstance(node, typed.Arithmetic):
        return np.asarray(np.abs(operands[0]))
    total = operands[0]
    for symbol, operand in zip(node.operators, operands[1:], strict=True):
        total = apply(total, symbol, operand)
    return total


def _operands(node: Expression) -> tuple[Expression, ...]:
    if isinstance(node, typed.Absolute | typed.Transform):
        return (node.operand,)
    assert isinstance(node, typed.Arithmetic)
    return node.operands


def _is_exact_test(node: typed.Comparison) -> bool:
    return node.on_people == "p_value" and not node.reads_spread


def _counts_by_layer(node: typed.Comparison, pools: Pools, variant: _Variant) -> Summed:
    (metric,) = node.metrics
    if typed.is_mean(metric):
        sample = pools.sample(metric)
        assert sample is not None
        size, summed, squares, *_ = sample
        return Summed(summed, size, squares)
    counts = pools.counts(metric)
    assert counts is not None
    events, among = counts
    if isinstance(variant, Statistic):
        return Summed(pools[variant], among, pools[variant])
    if variant is not None:
        events, among = Proportion(metric).counts(pools.near(variant))
    events = among - events if typed.is_complement(node.operand) else events
    return Summed(events, among, events)


def _with_range_of(mean: typed.Metric, pools: Pools, combined: Combined) -> Combined:
    if not holds_all(pools, Mean(mean).spread()):
        support, least_rows = mean.kind.bounds, np.inf
    else:
        support, least_rows = Mean(mean).support(pools)  # type: ignore[assignment]
    first, second = (
        side._replace(support=support, least_rows=float(np.max(least_rows)))
        for side in combined.sides
    )
    return combined._replace(first=first, second=second)
