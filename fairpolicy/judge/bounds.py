"""Confidence limits for whole expressions.

`Bounds.limit(node, risk, side)` gives the low or the high limit of each value, wrong with a chance
of at most `risk`. A limit that fails only if one particular part fails, as the high limit of a
`max` does, spends the whole risk on every part. A limit that any part can break divides the risk.
"""

import math
from collections.abc import Iterator
from functools import cached_property, lru_cache, partial

import numpy as np

from fairpolicy._arrays import Floats, row_sums
from fairpolicy.cells.matched import MOST_OF_FLIPS
from fairpolicy.inference import contrasts
from fairpolicy.inference.contrasts import Estimate
from fairpolicy.inference.dependence import dependence_limits
from fairpolicy.inference.means import HIGH, LOW, Moments, Range, widened
from fairpolicy.inference.standardized import deviation_limits
from fairpolicy.judge.changes import Changes
from fairpolicy.judge.evaluator import Evaluator
from fairpolicy.language import expressions as typed
from fairpolicy.language.baselines import reads_baseline
from fairpolicy.language.expressions import Expression, Shape
from fairpolicy.measures.aggregations import aggregator_of
from fairpolicy.measures.comparisons import Comparer, Pool, comparer_of
from fairpolicy.measures.metrics import Sampling, measure_of
from fairpolicy.measures.modes import (
    Contrast,
    Flips,
    Sides,
    SignificanceTest,
    StandardizedGap,
    mode_of,
)
from fairpolicy.measures.pairs import pair_count, pairs_among
from fairpolicy.measures.sums import SIZE, tally
from fairpolicy.measures.values import TRANSFORMS

_LEAST_RISK = 1e-30


@lru_cache(1 << 14)
def is_exact(node: typed.Node) -> bool:
    """Whether it reads only counts and tests, which are judged as they stand."""
    parts = typed.walk(node, into=_is_no_test)
    return all(part.reads_only_counts for part in parts if isinstance(part, typed.Metric))


def _is_no_test(node: typed.Node) -> bool:
    return not (isinstance(node, typed.Comparison) and isinstance(mode_of(node), SignificanceTest))


class Bounds:
    """Without `sampling`, the only doubt is that of an AUC from binned scores.

    `least_size` asks, for each stratum, what the limits would be if each smaller group grew to it.
    """

    def __init__(
        self, evaluator: Evaluator, sampling: bool = True, least_size: Floats | None = None
    ) -> None:
        self.evaluator = evaluator
        self._sampling = sampling
        self._least_size = least_size
        self._known: dict[tuple[Expression, float, int, Pool], Floats] = {}
        self._metrics: dict[tuple[Expression, float, Pool], Range | None] = {}

    def both(self, node: Expression, risk: float, pool: Pool = "groups") -> Range:
        return Range(self.limit(node, risk, LOW, pool), self.limit(node, risk, HIGH, pool))

    def limit(self, node: Expression, risk: float, side: int, pool: Pool = "groups") -> Floats:
        key = node, risk, side, "groups" if node.shape is Shape.NUMBER else pool
        if key not in self._known:
            with np.errstate(all="ignore"):
                self._known[key] = self._settled(*key)
        return self._known[key]

    def _settled(self, node: Expression, risk: float, side: int, pool: Pool) -> Floats:
        """Never claims more of an undefined value than its defined groups can prove."""
        endless = (-np.inf, np.inf)[side]
        if pool == "groups":
            proven = self.evaluator.of(node).end(side)
        else:
            proven = _or_else(self.evaluator.pooled(node, pool), endless)
        if is_exact(node):
            return proven
        limit = self._compute(node, risk, side, pool) if risk > _LEAST_RISK else None
        outer = np.minimum if side == LOW else np.maximum
        return np.asarray(outer(endless if limit is None else _or_else(limit, endless), proven))

    def _compute(self, node: Expression, risk: float, side: int, pool: Pool) -> Floats | None:
        match node:
            case typed.Overall():
                return self.limit(node.operand, risk, side, "overall")
            case typed.Absolute():
                return self._absolute(node.operand, risk, side, pool)
            case typed.Transform():
                function, least = TRANSFORMS[node.kind]
                inner = self.limit(node.operand, risk, side, pool)
                return np.asarray(function(np.maximum(inner, least)))
            case typed.Arithmetic():
                return self._arithmetic(node, risk, side, pool)
            case typed.Comparison():
                return self._comparison(node, risk, side) if self.evaluator.width > 1 else None
            case typed.Aggregation():
                return self._aggregation(node, risk, side)
        if (node, risk, pool) not in self._metrics:
            self._metrics[node, risk, pool] = self._of_sums(node, risk, pool)
        limits = self._metrics[node, risk, pool]
        return None if limits is None else limits[side]

    @cached_property
    def _changes(self) -> Changes:
        return Changes(self, self.evaluator)

    def _comparison(self, node: typed.Comparison, risk: float, side: int) -> Floats:
        comparer = comparer_of(node, self.evaluator)
        mode = comparer.mode
        if not self._sampling and node.on_people:
            return self.evaluator.of(node).value
        if isinstance(mode, Flips):
            block, growth = self.evaluator, self.growth("groups")
            parts = block.parts_of_flips(node, comparer.sides())
            matched = block.matched(node.metrics[0], "groups", risk, growth)
            assert matched
            return matched.sets.net(*parts, MOST_OF_FLIPS, risk)[side]
        if isinstance(mode, StandardizedGap):
            a, b = comparer.samples()
            growth_a, growth_b = self.growth_of(comparer)
            growth = (a.size * growth_a + b.size * growth_b) / (a.size + b.size)
            deviation = deviation_limits(a, b, risk, growth)
            return mode.limit(self.sides(comparer), deviation, risk, side)
        assert isinstance(mode, Contrast)
        if node.controls:
            return mode.limit(self.sides(comparer), risk, side)
        return comparer.limit(partial(self.estimate, node.operand), risk, side)

    def sides(self, comparer: Comparer) -> Sides:
        if comparer.node.controls:
            return partial(self._adjusted, comparer)
        return comparer.facing(partial(self.estimate, comparer.node.operand))

    def _adjusted(self, comparer: Comparer, risk: float) -> tuple[Estimate, Estimate]:
        """Both sides of a comparison that is `controlling for`."""
        block, node = self.evaluator, comparer.node
        has_edge = block.pools("groups").has_edge(node.metrics[0])
        estimates = []
        for position, growth in enumerate(self.growth_of(comparer)):
            adjusted = block.combined(node).sides[position]
            limits = adjusted.limits(risk, growth)
            if has_edge:
                rates = [block.combined(node, edge).sides[position].rate for edge in (LOW, HIGH)]
                moves = ((rate - adjusted.rate) / np.sqrt(growth) for rate in rates)
                limits = Range(*np.clip(widened(limits, moves, risk), 0, 1))
            estimates.append(Estimate(adjusted.rate, *limits))
        return estimates[0], estimates[1]

    def growth_of(self, comparer: Comparer) -> Iterator[Floats | float]:
        """The `growth` of each of the two sides of each value."""
        for pool, columns in zip(("groups", comparer.pool), comparer.sides(), strict=True):
            growth = self.growth(pool)
            yield growth if isinstance(growth, float) else growth.take(columns, axis=1)

    def _of_sums(self, node: Expression, risk: float, pool: Pool) -> Range | None:
        if isinstance(node, typed.Dependence):
            return self._dependence(node, risk)
        assert isinstance(node, typed.Metric)
        pools = self.evaluator.pools(pool)
        point = pools.metric(node)
        limits: Range | None = Range(point, point)
        if self._sampling:
            limits = pools.limits(node, risk, self.growth(pool))
        if limits is None:
            return None
        # Two limits are joined as the root of their squares, and this error adds up in full.
        binning = math.sqrt(2) * measure_of(node).rounding(pools)
        return Range(limits.low - binning, limits.high + binning)

    def estimate(self, node: Expression, risk: float, pool: Pool = "groups") -> Estimate:
        block = self.evaluator
        tied = block.pools("overall").are_tied
        matched = block.matched(node, pool, risk, self.growth(pool)) if self._sampling else None
        return Estimate(block.pooled(node, pool), *self.both(node, risk, pool), tied, matched)

    def growth(self, pool: Pool) -> Floats | float:
        """By what factor each pool's rows would grow, if each group grew to the least size."""
        if self._least_size is None:
            return 1.0
        added = np.maximum(self._least_size - self.evaluator.pools("groups")[SIZE], 0)
        added = {"groups": added, "overall": row_sums(added), "rest": row_sums(added) - added}[pool]
        return np.asarray(1 + added / np.maximum(self.evaluator.pools(pool)[SIZE], 1))

    def _absolute(self, operand: Expression, risk: float, side: int, pool: Pool) -> Floats:
        limits = self.both(operand, risk if side == HIGH else risk / 2, pool)
        return contrasts.absolute(limits, side)

    def _arithmetic(self, node: typed.Arithmetic, risk: float, side: int, pool: Pool) -> Floats:
        """A change from the baseline has paired limits, wherever the pairing gives any."""
        paired: Floats | float = np.nan
        if self._sampling and reads_baseline(node):
            paired = self._changes.of_arithmetic(node, risk, side, pool)
        if (is_paired := np.isfinite(paired)).all():
            return np.asarray(paired)
        return np.where(is_paired, paired, self._interval_arithmetic(node, risk, pool)[side])

    def _interval_arithmetic(self, node: typed.Arithmetic, risk: float, pool: Pool) -> Range:
        uncertain = sum(not is_exact(operand) for operand in node.operands)
        # A product can go wrong at either end of each factor, unless it only rescales one.
        steps = list(zip(node.operators, node.operands[1:], strict=True))
        divisors = [operand for symbol, operand in steps if symbol == "/"]
        rescales = uncertain == 1 and all(map(is_exact, divisors))
        ends = 1 if node.operators[0] in "+-" or rescales else 2
        # Powers of two keep the number of distinct risks, and so the work, small.
        risk /= 2 ** math.ceil(math.log2(uncertain * ends))
        total = self.both(node.operands[0], risk, pool)
        for symbol, operand in steps:
            total = contrasts.interval_arithmetic(total, symbol, self.both(operand, risk, pool))
        return total

    def _aggregation(self, node: typed.Aggregation, risk: float, side: int) -> Floats | None:
        block = self.evaluator
        aggregator = aggregator_of(node)
        narrowed = set()
        count = 0  # of all values, since those that narrowing leaves out share the risk too
        for operand in node.operands:
            if not node.weight and block.can_narrow(operand, node.kind):
                block.check_pair_limit()
                narrowed.add(operand)
                count += pair_count(block.width)
            else:
                count += len(block.of(operand).columns)
        if not count:
            return None

        def of_operand(operand: Expression, at_risk: float, end: int) -> Floats:
            if operand in narrowed and not is_exact(operand):
                assert isinstance(operand, typed.Comparison)
                return self.outermost(operand, at_risk).limit(operand, at_risk, end)
            limit = self._absolute if aggregator.of_magnitudes else self.limit
            return block.of(operand).pick(limit(operand, at_risk, end, "groups"))

        def ends(at_risk: float, end: int) -> Floats:
            return np.hstack([of_operand(operand, at_risk, end) for operand in node.operands])

        return aggregator.limit(ends, block.weights_of(node), count, risk, side)

    def outermost(self, node: typed.Comparison, risk: float) -> "Bounds":
        """These bounds, for only the pairs that can have the most extreme limits."""
        estimates = [self.estimate(node.operand, at_risk) for at_risk in (risk, risk / 2)]
        mode = mode_of(node)
        low = estimates[1].low
        if isinstance(mode, Contrast) and mode.divides and np.isfinite(low[low < 0]).any():
            return self  # a ratio's limits move steadily only with estimates above zero
        pairs = pairs_among(np.union1d(*map(contrasts.outermost, estimates)))
        narrow = Bounds(self.evaluator.with_pairs(pairs), self._sampling, self._least_size)
        narrow._metrics = self._metrics
        return narrow

    def _dependence(self, node: typed.Dependence, risk: float) -> Range | None:
        value = self.evaluator.of(node).value
        if not self._sampling or np.isnan(value).all():
            return Range(value, value)
        proportion = typed.proportion_in(node.operand)
        assert proportion is not None
        pools = self.evaluator.pools("groups")
        growth = self.growth("groups")
        risk /= 4 * self.evaluator.width  # each group has a rate and a share, with two ends each
        if (rates := pools.limits(proportion, risk, growth)) is None:
            return None
        tallies = list(map(tally, proportion.kind.tallies))
        among = np.asarray(sum(pools[statistic] for statistic in tallies))
        squared = np.asarray(sum(pools[statistic.twice_weighted] for statistic in tallies)) * growth
        # Grown groups keep their old shares as the centre, so that only the width changes.
        shares = among / row_sums(among)
        weight = row_sums(among * growth)
        has_grown = np.any(np.atleast_2d(growth) != 1, axis=1, keepdims=True)
        squared_in_group = np.where(has_grown, row_sums(squared) * shares, squared)
        moments = Moments(
            weight, weight * shares, row_sums(squared), squared_in_group, squared_in_group
        )
        return dependence_limits(rates, Sampling(pools, risk).of_mean(moments), node.hsic)


def _or_else(values: Floats, otherwise: float) -> Floats:
    return np.where(np.isnan(values), otherwise, values)
