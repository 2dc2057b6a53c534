"""Limits for `x` set against `baseline(x)`, which use the pairing of the rows.

A row on which both models decide alike moves both values alike, and so adds almost no doubt. Each
limit here is of `x - factor * baseline(x)`. NaN means that the pairing gives none.

The pairing reaches metrics, their comparisons among up to 100 groups, and the `max`, `min` and
`mean` of these. Of a `max` or a `min`, every group or pair that could be the extreme is tried,
since the one that looks widest may not be. Anything else, and a ratio whose divisor may be off by
half, has the wider limits of two separate estimates.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Protocol

import numpy as np

from fairpolicy._arrays import Floats
from fairpolicy.inference.contrasts import Estimate
from fairpolicy.inference.means import HIGH, LOW
from fairpolicy.judge.evaluator import Evaluator
from fairpolicy.judge.pairing import paired_terms, terms_of
from fairpolicy.judge.slopes import Factor, Linear, Nudged, contrast, value_of
from fairpolicy.language import expressions as typed
from fairpolicy.language.baselines import (
    has_no_baseline,
    is_baseline_of,
    on_baseline,
)
from fairpolicy.language.expressions import Expression
from fairpolicy.measures.aggregations import aggregator_of
from fairpolicy.measures.comparisons import Comparer, Pool, comparer_of
from fairpolicy.measures.metrics import Proportion
from fairpolicy.measures.modes import Gap, Ratio, Shortfall, Sides, Signed
from fairpolicy.measures.pairs import FEW_GROUPS
from fairpolicy.measures.sums import MAX_WEIGHT, SIZE, WEIGHT, Statistic, joint_tallies

# The limits of one model's candidates for an extreme, along the last axis, at a risk and on a side.
_Candidates = Callable[[Expression, float, int], Floats]
_PAIRED = 0.8  # of an extreme's risk; the rest rules out candidates that are far from it
_HALVINGS = 24
_FORWARD, _BACKWARD = (0, 1), (1, 0)  # the order of a comparison's two sides
_SMOOTH = typed.Metric | typed.Number | typed.Arithmetic | typed.Transform


class SeparateBounds(Protocol):
    """The limits of each model's values by themselves, as `Bounds` gives them."""

    def limit(self, node: Expression, risk: float, side: int, pool: Pool = "groups") -> Floats: ...
    def sides(self, comparer: Comparer) -> Sides: ...
    def growth(self, pool: Pool) -> Floats | float: ...
    def growth_of(self, comparer: Comparer) -> Iterator[Floats | float]: ...


class Changes:
    """Throughout, `new` is an expression under the model, and `old` the same under the baseline."""

    def __init__(self, bounds: SeparateBounds, evaluator: Evaluator) -> None:
        self._bounds = bounds
        self._evaluator = evaluator
        self._linears: dict[tuple[Expression, Pool], Linear | None] = {}
        # A kind of row is one combination of the two decisions and, if it is read, the label.
        cells = evaluator.panel.cells
        self._row_kinds = [
            kind
            for kind in (*joint_tallies(has_labels=True), *joint_tallies(has_labels=False))
            if (kind.twice_weighted if cells.weighted else kind) in cells.sums
        ]

    def of_arithmetic(self, node: typed.Arithmetic, risk: float, side: int, pool: Pool) -> Factor:
        if not self._row_kinds:
            return np.nan
        if node.operators == ("/",):
            above, below = node.operands
            if is_baseline_of(below, above):
                return self._quotient(above, risk, side, pool)
            if is_baseline_of(above, below):
                return 1 / self._quotient(below, risk, 1 - side, pool)
        if not (paired := paired_terms(node)):
            return np.nan
        terms = dict(terms_of(node))
        factors = {new: -terms.pop(on_baseline(new)) / terms[new] for new in paired}
        risk /= sum(not term.reads_only_counts for term in terms)
        total: Factor = 0.0
        for term, multiple in terms.items():
            end = side if multiple > 0 else 1 - side
            if term in factors:
                total = total + multiple * self._limit(term, factors[term], risk, end, pool)
            else:
                total = total + multiple * self._bounds.limit(term, risk, end, pool)
        return total

    def _quotient(self, new: Expression, risk: float, side: int, pool: Pool) -> Floats:
        """The limit of new / old is the furthest factor that the data do not rule out.

        It is found by bisection on a scale from 0, endlessly far away, to 1, the quotient itself.
        """
        above = self._value(new, pool)
        below = self._value(on_baseline(new), pool)
        point = np.where((above > 0) & (below > 0), above / below, np.nan)
        is_paired = point > 0
        far, near = np.zeros_like(point), np.ones_like(point)
        power = 1 if side == LOW else -1
        for _ in range(_HALVINGS):
            middle = (far + near) / 2
            limit = self._limit(new, point * middle**power, risk, side, pool)
            is_paired = is_paired & ~np.isnan(limit)
            is_ruled_out = limit * power > 0
            far = np.where(is_ruled_out, middle, far)
            near = np.where(is_ruled_out, near, middle)
        return np.where(is_paired & (far > 0), point * far**power, np.nan)

    def _value(self, node: Expression, pool: Pool) -> Floats:
        block = self._evaluator
        return block.of(node).value if pool == "groups" else block.pooled(node, pool)

    def _limit(
        self, new: Expression, factor: Factor, risk: float, side: int, pool: Pool = "groups"
    ) -> Floats:
        """The limit of new - factor * old."""
        if new.reads_only_counts:
            return self._value(new, pool) * (1 - factor)
        if isinstance(new, typed.Overall):
            return self._limit(new.operand, factor, risk, side, "overall")
        limit = None
        if isinstance(new, typed.Aggregation):
            limit = self._aggregation(new, factor, risk, side)
        elif isinstance(new, typed.Comparison):
            limit = self._comparison(new, factor, risk, side)
        elif linear := self._linear(new, pool):
            distance = linear.reach(1.0, factor, risk, side)
            limit = linear.new - factor * linear.old + (distance if side == HIGH else -distance)
        return self._value(new, pool) * np.nan if limit is None else limit

    def _aggregation(
        self, node: typed.Aggregation, factor: Factor, risk: float, side: int
    ) -> Floats | None:
        block = self._evaluator
        aggregator = aggregator_of(node)
        has_pairs = any(operand.shape is typed.Shape.PAIR for operand in node.operands)
        if has_pairs and block.width > FEW_GROUPS:
            return None
        if not aggregator.is_extreme and node.kind != "mean":
            return None
        if not (count := sum(len(block.of(operand).columns) for operand in node.operands)):
            return None

        def weighted(aggregation: Expression, limit: Callable[[Expression], Floats]) -> Floats:
            assert isinstance(aggregation, typed.Aggregation)
            limits = [block.of(operand).pick(limit(operand)) for operand in aggregation.operands]
            return np.asarray(np.hstack(limits) * block.weights_of(node))

        def candidates(aggregation: Expression, at_risk: float, end: int) -> Floats:
            limits = weighted(aggregation, lambda part: self._bounds.limit(part, at_risk, end))
            return limits[:, None]

        paired_risk = risk * _PAIRED if aggregator.is_extreme else risk / count
        paired = weighted(node, lambda part: self._limit(part, factor, paired_risk, side))
        if not aggregator.is_extreme:
            return aggregator.fold(paired, 1.0)
        return self._extreme(
            node, aggregator.worst, paired[:, None], candidates, factor, risk, side
        )

    def _extreme(
        self,
        new: Expression,
        worst: int,
        paired: Floats,
        candidates: _Candidates,
        factor: Factor,
        risk: float,
        side: int,
    ) -> Floats:
        """The candidate that is one model's extreme changes by at least as much as the extreme.

        Nobody knows which it is, so each is tried: by its `paired` change, and by how far it lies
        from the other model's extreme.
        """
        old = on_baseline(new)
        risk = risk * (1 - _PAIRED) / 2
        if worst == side:
            of_new = candidates(new, risk, side)
            of_old = self._bounds.limit(old, risk, 1 - side)[..., None]
        else:
            of_new = self._bounds.limit(new, risk, side)[..., None]
            of_old = candidates(old, risk, 1 - side)
        apart = of_new - np.asarray(factor)[..., None] * of_old
        if side == HIGH:
            return np.asarray(np.fmin(paired, apart).max(axis=-1))
        return np.asarray(np.fmax(paired, apart).min(axis=-1))

    def _comparison(
        self, node: typed.Comparison, factor: Factor, risk: float, side: int
    ) -> Floats | None:
        block = self._evaluator
        comparer = comparer_of(node, block)
        if block.width < 2 or (comparer.from_top and block.width > FEW_GROUPS):
            return None
        if isinstance(comparer.mode, Shortfall):
            # It is a multiple of the signed gap only where both models count the same people.
            people = comparer.scale
            is_steady = people == block.counts(on_baseline(node.operand), "groups", node.mode)[1]
            signed = self._limit(replace(node, mode="signed"), factor, risk, 1 - side)
            return np.where(is_steady, -people * signed, np.nan)
        if isinstance(comparer.mode, Signed | Ratio) and (sides := self._sides(comparer)):
            return self._contrast(comparer, sides, factor, risk, side)
        return None

    def _contrast(
        self, comparer: Comparer, sides: list[Linear], factor: Factor, risk: float, side: int
    ) -> Floats:
        """A gap, a ratio of a pair or a distance from the highest is an extreme of several."""
        block, node, mode = self._evaluator, comparer.node, comparer.mode
        assert isinstance(mode, Signed | Ratio)
        is_highest = comparer.from_top and not mode.is_unordered
        # There is a row for each value, with the groups that it may be set against.
        opponents = block.width if is_highest else 1
        places = np.arange(len(comparer.sides().first)).reshape(-1, opponents)
        linears = [linear.take(places) for linear in sides]
        ways = [_FORWARD]
        if isinstance(mode, Gap) or mode.is_unordered:
            ways = [_BACKWARD] if is_highest else [_FORWARD, _BACKWARD]
        is_itself = np.equal(*comparer.sides())[places] & is_highest
        factors = np.asarray(factor)[..., None]

        def estimates(comparison: Expression, at_risk: float) -> list[Estimate]:
            assert isinstance(comparison, typed.Comparison)
            both = self._bounds.sides(comparer_of(comparison, block))(at_risk)
            return [estimate.take(places) for estimate in both]

        def paired(at_risk: float) -> Floats:
            of_equals = mode.of_equals * (1 - factors)
            limits = []
            for first, second in ways:
                divisors = []
                if mode.divides:
                    divisors = [
                        estimates(model, at_risk)[second] for model in (node, on_baseline(node))
                    ]
                limit = contrast(linears[first], linears[second], divisors, factors, at_risk, side)
                limits.append(np.where(is_itself, of_equals, limit))
            return np.concatenate(limits, axis=-1)

        def candidates(comparison: Expression, at_risk: float, end: int) -> Floats:
            both = estimates(comparison, at_risk)
            limits = (mode.directed(both[first], both[second], end) for first, second in ways)
            return np.concatenate(
                [np.where(is_itself, mode.of_equals, limit) for limit in limits], axis=-1
            )

        if len(ways) == 1 and not is_highest:
            return paired(risk)[..., 0]
        worst = HIGH if isinstance(mode, Gap) else LOW
        return self._extreme(node, worst, paired(risk * _PAIRED), candidates, factor, risk, side)

    def _sides(self, comparer: Comparer) -> list[Linear]:
        """Both sides of each value, or none if the pairing does not reach them."""
        if comparer.node.controls:
            return self._of_layers(comparer)
        sides = []
        for pool, columns in zip(("groups", comparer.pool), comparer.sides(), strict=True):
            if linear := self._linear(comparer.node.operand, pool):
                sides.append(linear.take(columns))
        return sides

    def _of_layers(self, comparer: Comparer) -> list[Linear]:
        """There are none where the decisions choose the denominator, and so the layers' weights."""
        block, new = self._evaluator, comparer.node
        old = on_baseline(new)
        assert isinstance(old, typed.Comparison)
        new_events, among = self._counts_of_one_row(new)
        old_events, old_among = self._counts_of_one_row(old)
        if (among != old_among).any():
            return []
        by_kind = [block.combined(new, kind) for kind in self._row_kinds]
        edges = (LOW, HIGH) if block.pools("groups").has_edge(new.metrics[0]) else ()
        by_edge = [block.combined(new, edge) for edge in (None, *edges)]
        sides = []
        for position, growth in enumerate(self._bounds.growth_of(comparer)):
            new_side = block.combined(new).sides[position]
            old_side = block.combined(old).sides[position]
            weight = new_side.moments.weight
            rows = np.array([combined.sides[position].moments.squares for combined in by_kind])
            rates = np.array([combined.sides[position].rate for combined in by_edge])
            linear = Linear(
                new=new_side.rate,
                old=old_side.rate,
                new_slopes=(new_events - among * new_side.rate) / weight,
                old_slopes=(old_events - among * old_side.rate) / weight,
                rows=rows / growth,
                largest=new_side.largest_weight / growth,
                moves=(rates - new_side.rate) / np.sqrt(growth),
            )
            sides.append(linear)
        return sides

    def _counts_of_one_row(self, node: typed.Comparison) -> tuple[Floats, Floats]:
        """For each kind of row, whether it is an event, and whether it is in the denominator."""
        nobody: dict[Statistic, Floats] = defaultdict(lambda: np.zeros(()))
        proportion = Proportion(node.metrics[0])
        counts = [proportion.counts(Nudged(nobody, kind, np.ones(()))) for kind in self._row_kinds]
        events, among = np.array(counts).T[..., None, None]
        return among - events if typed.is_complement(node.operand) else events, among

    def _linear(self, new: Expression, pool: Pool) -> Linear | None:
        """It is None unless the expression is smooth arithmetic on the tallies of one pool."""
        if (new, pool) not in self._linears:
            is_smooth = all(isinstance(node, _SMOOTH) for node in typed.walk(new))
            is_smooth &= not has_no_baseline(new)
            self._linears[new, pool] = self._linearised(new, pool) if is_smooth else None
        return self._linears[new, pool]

    def _linearised(self, new: Expression, pool: Pool) -> Linear:
        old = on_baseline(new)
        sums = self._evaluator.pools(pool)
        growth = self._bounds.growth(pool)
        step = sums[WEIGHT] / sums[SIZE] / 100  # a hundredth of an average row

        def slope(node: Expression, kind: Statistic) -> Floats:
            up = value_of(node, Nudged(sums, kind, step))
            down = value_of(node, Nudged(sums, kind, -step))
            return (up - down) / (2 * step)

        edges = [sums.near(LOW), sums.near(HIGH)] if any(map(sums.has_edge, new.metrics)) else []
        moves = np.array([value_of(new, moved) for moved in (sums, *edges)]) - value_of(new, sums)
        return Linear(
            new=self._evaluator.pooled(new, pool),
            old=self._evaluator.pooled(old, pool),
            new_slopes=np.array([slope(new, kind) for kind in self._row_kinds]),
            old_slopes=np.array([slope(old, kind) for kind in self._row_kinds]),
            rows=np.array([sums[kind.twice_weighted] for kind in self._row_kinds]) / growth,
            largest=sums[MAX_WEIGHT] / growth,
            moves=moves / np.sqrt(growth),
        )
