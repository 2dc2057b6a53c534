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
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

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
from fairpolicy.measures.modes import Gap, Ratio, Shortfall, Signed
from fairpolicy.measures.pairs import FEW_GROUPS
from fairpolicy.measures.sums import MAX_WEIGHT, SIZE, WEIGHT, Statistic, joint_tallies

if TYPE_CHECKING:
    from fairpolicy.judge.bounds import Bounds

# The limits of one model's candidates for an extreme, along the last axis, at a risk and on a side.
_Candidates = Callable[[Expression, float, int], Floats]
_PAIRED = 0.8  # of an extreme's risk; the rest rules out candidates that are far from it
_HALVINGS = 24
_FORWARD, _BACKWARD = (0, 1), (1, 0)  # the order of a comparison's two sides
_SMOOTH = typed.Metric | typed.Number | typed.Arithmetic | typed.Transform


class Changes:
    def __init__(self, bounds: Bounds, evaluator: Evaluator) -> None:
        self._bounds, self._evaluator = bounds, evaluator
        self._linears: dict[tuple[Expression, Pool], Linear | None] = {}
        sums, is_weighted = evaluator.panel.cells.sums, evaluator.panel.cells.weighted
        kinds = (own for labels in (True, False) for own in joint_tallies(labels))
        self._kinds = [own for own in kinds if (own.twice_weighted if is_weighted else own) in sums]

    def of_arithmetic(self, node: typed.Arithmetic, risk: float, side: int, pool: Pool) -> Factor:
        if not self._kinds:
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
        """The furthest factor that the data do not rule out."""
        above, below = (self._value(own, pool) for own in (new, on_baseline(new)))
        point = np.where((above > 0) & (below > 0), above / below, np.nan)
        far, near, is_paired = np.zeros_like(point), np.ones_like(point), point > 0
        power = 1 if side == LOW else -1
        for _ in range(_HALVINGS):
            middle = (far + near) / 2
            limit = self._limit(new, point * middle**power, risk, side, pool)
            is_out, is_paired = limit * power > 0, is_paired & ~np.isnan(limit)
            far, near = np.where(is_out, middle, far), np.where(is_out, near, middle)
        return np.where(is_paired & (far > 0), point * far**power, np.nan)

    def _value(self, node: Expression, pool: Pool) -> Floats:
        block = self._evaluator
        return block.of(node).value if pool == "groups" else block.pooled(node, pool)

    def _limit(
        self, new: Expression, factor: Factor, risk: float, side: int, pool: Pool = "groups"
    ) -> Floats:
        if new.reads_only_counts:
            return self._value(new, pool) * (1 - factor)
        if isinstance(new, typed.Overall):
            return self._limit(new.operand, factor, risk, side, "overall")
        if isinstance(new, typed.Aggregation):
            found = self._aggregation(new, factor, risk, side)
        elif isinstance(new, typed.Comparison):
            found = self._comparison(new, factor, risk, side)
        elif own := self._linear(new, pool):
            distance = own.reach(1.0, factor, risk, side)
            found = own.new - factor * own.old + (distance if side == HIGH else -distance)
        else:
            found = None
        return self._value(new, pool) * np.nan if found is None else found

    def _aggregation(
        self, node: typed.Aggregation, factor: Factor, risk: float, side: int
    ) -> Floats | None:
        block, aggregator = self._evaluator, aggregator_of(node)
        has_pairs = any(own.shape is typed.Shape.PAIR for own in node.operands)
        if (has_pairs and block.width > FEW_GROUPS) or not (
            aggregator.is_extreme or node.kind == "mean"
        ):
            return None
        if not (count := sum(len(block.of(own).columns) for own in node.operands)):
            return None

        def each(of: Expression, limit: Callable[[Expression], Floats]) -> Floats:
            assert isinstance(of, typed.Aggregation)
            limits = np.hstack([block.of(own).pick(limit(own)) for own in of.operands])
            return np.asarray(limits * block.weights_of(node))

        def candidates(of: Expression, at: float, end: int) -> Floats:
            return each(of, lambda own: self._bounds.limit(own, at, end))[:, None]

        at = risk * _PAIRED if aggregator.is_extreme else risk / count
        paired = each(node, lambda own: self._limit(own, factor, at, side))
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

        Which it is, nobody knows, so each is tried: by its own change, and by how far it lies from
        the other model's extreme.
        """
        old, risk = on_baseline(new), risk * (1 - _PAIRED) / 2
        if worst == side:
            ours = candidates(new, risk, side)
            theirs = self._bounds.limit(old, risk, 1 - side)[..., None]
        else:
            ours = self._bounds.limit(new, risk, side)[..., None]
            theirs = candidates(old, risk, 1 - side)
        apart = ours - np.asarray(factor)[..., None] * theirs
        if side == HIGH:
            return np.asarray(np.fmin(paired, apart).max(axis=-1))
        return np.asarray(np.fmax(paired, apart).min(axis=-1))

    def _comparison(
        self, node: typed.Comparison, factor: Factor, risk: float, side: int
    ) -> Floats | None:
        block = self._evaluator
        comparer = comparer_of(node, block)
        mode, is_highest = comparer.mode, comparer.from_top and not comparer.mode.is_unordered
        if block.width < 2 or (comparer.from_top and block.width > FEW_GROUPS):
            return None
        if isinstance(mode, Shortfall):
            people = comparer.scale
            is_steady = people == block.counts(on_baseline(node.operand), "groups", node.mode)[1]
            signed = self._limit(replace(node, mode="signed"), factor, risk, 1 - side)
            return np.where(is_steady, -people * signed, np.nan)
        if not isinstance(mode, Signed | Ratio) or not (sides := self._sides(comparer)):
            return None
        # A row a value, with the groups that it may be set against.
        places = np.arange(len(comparer.sides().first)).reshape(
            -1, block.width if is_highest else 1
        )
        linears = [own.take(places) for own in sides]
        ways = [_FORWARD]
        if isinstance(mode, Gap) or mode.is_unordered:
            ways = [_BACKWARD] if is_highest else [_FORWARD, _BACKWARD]
        is_itself = np.equal(*comparer.sides())[places] & is_highest
        each_factor = np.asarray(factor)[..., None]

        def estimates(of: Expression, at: float) -> list[Estimate]:
            assert isinstance(of, typed.Comparison)
            return [own.take(places) for own in self._bounds.sides(comparer_of(of, block))(at)]

        def paired(at: float) -> Floats:
            limits = []
            for first, second in ways:
                divisors = [
                    estimates(of, at)[second] for of in (node, on_baseline(node)) if mode.divides
                ]
                limits.append(
                    contrast(linears[first], linears[second], divisors, each_factor, at, side)
                )
            level = mode.of_equals * (1 - each_factor)
            return np.concatenate([np.where(is_itself, level, own) for own in limits], axis=-1)

        def candidates(of: Expression, at: float, end: int) -> Floats:
            both = estimates(of, at)
            limits = (mode.directed(both[first], both[second], end) for first, second in ways)
            return np.concatenate(
                [np.where(is_itself, mode.of_equals, own) for own in limits], axis=-1
            )

        if len(ways) == 1 and not is_highest:
            return paired(risk)[..., 0]
        worst = HIGH if isinstance(mode, Gap) else LOW
        return self._extreme(node, worst, paired(risk * _PAIRED), candidates, factor, risk, side)

    def _sides(self, comparer: Comparer) -> list[Linear]:
        """Both sides of each value, or none."""
        if comparer.node.controls:
            return self._of_layers(comparer)
        sides = zip(("groups", comparer.pool), comparer.sides(), strict=True)
        operand = comparer.node.operand
        return [own.take(at) for pool, at in sides if (own := self._linear(operand, pool))]

    def _of_layers(self, comparer: Comparer) -> list[Linear]:
        """None where the decisions choose the denominator, and so the layers' weights."""
        block, node, old = self._evaluator, comparer.node, on_baseline(comparer.node)
        assert isinstance(old, typed.Comparison)
        nobody: dict[Statistic, Floats] = defaultdict(lambda: np.zeros(()))
        each = [Nudged(nobody, kind, np.ones(())) for kind in self._kinds]
        # For each kind of row: whether it is an event, and whether it is in the denominator.
        (ours, among), (theirs, before) = (
            np.array([Proportion(of.metrics[0]).counts(row) for row in each]).T[..., None, None]
            for of in (node, old)
        )
        if (among != before).any():
            return []
        if typed.is_complement(node.operand):
            ours, theirs = among - ours, among - theirs
        kinds = [block.combined(node, kind) for kind in self._kinds]
        edges = (LOW, HIGH) if block.pools("groups").has_edge(node.metrics[0]) else ()
        found = []
        for at, growth in enumerate(self._bounds.growth_of(comparer)):
            own, other = (block.combined(of).sides[at] for of in (node, old))
            slopes = [
                (event - among * of.rate) / own.moments.weight
                for event, of in ((ours, own), (theirs, other))
            ]
            rows = np.array([kind.sides[at].moments.squares for kind in kinds]) / growth
            near = np.array([block.combined(node, edge).sides[at].rate for edge in (None, *edges)])
            moves = (near - own.rate) / np.sqrt(growth)
            found.append(
                Linear._make(
                    [own.rate, other.rate, *slopes, rows, own.largest_weight / growth, moves]
                )
            )
        return found

    def _linear(self, new: Expression, pool: Pool) -> Linear | None:
        """None unless it is smooth arithmetic on a pool's own tallies."""
        if (new, pool) not in self._linears:
            is_smooth = all(isinstance(node, _SMOOTH) for node in typed.walk(new))
            is_smooth &= not has_no_baseline(new)
            self._linears[new, pool] = self._linearised(new, pool) if is_smooth else None
        return self._linears[new, pool]

    def _linearised(self, new: Expression, pool: Pool) -> Linear:
        sums, growth = self._evaluator.pools(pool), self._bounds.growth(pool)
        step, both = sums[WEIGHT] / sums[SIZE] / 100, (new, on_baseline(new))

        def slope(node: Expression, kind: Statistic) -> Floats:
            up, down = (value_of(node, Nudged(sums, kind, own)) for own in (step, -step))
            return (up - down) / (2 * step)

        values = [self._evaluator.pooled(node, pool) for node in both]
        slopes = [np.array([slope(node, kind) for kind in self._kinds]) for node in both]
        rows = np.array([sums[kind.twice_weighted] for kind in self._kinds]) / growth
        edges = [*map(sums.near, (LOW, HIGH))] if any(map(sums.has_edge, new.metrics)) else []
        moves = np.array([value_of(new, own) for own in (sums, *edges)]) - value_of(new, sums)
        return Linear._make(
            [*values, *slopes, rows, sums[MAX_WEIGHT] / growth, moves / np.sqrt(growth)]
        )
