"""Confidence limits for whole expressions.

`Bounds.of(node, risk)` gives a low and a high limit for each value, each wrong with a chance of
at most `risk`. A limit that fails only if one particular part fails, as the high limit of a `max`
does, spends the whole risk on every part. A limit that any part can break divides the risk.
"""

from __future__ import annotations

import math

import numpy as np

from fairpolicy.data.cells import Floats
from fairpolicy.evaluation import contrasts, folds
from fairpolicy.evaluation.comparisons import POOLS
from fairpolicy.evaluation.contrasts import Estimate
from fairpolicy.evaluation.evaluator import Evaluator
from fairpolicy.evaluation.limits import Range, metric_limits
from fairpolicy.evaluation.pairs import check_pair_limit
from fairpolicy.language import expressions as typed
from fairpolicy.language.expressions import Expression, Shape
from fairpolicy.language.metrics import Formula

_LEAST_RISK = 1e-30


def is_exact(node: typed.Node) -> bool:
    """Counts and p-values are judged as they stand."""
    return not any(
        isinstance(part, typed.Metric) and part.kind.formula is not Formula.COUNT
        for part in typed.walk(node, into=_is_no_test)
    )


def _is_no_test(node: typed.Node) -> bool:
    return not (isinstance(node, typed.Comparison) and node.mode == "p_value")


class Bounds:
    """Without `sampling`, the only doubt is that of an AUC from binned scores.

    `least_size` asks what the limits would be if each smaller group grew to that size.
    """

    def __init__(self, evaluator: Evaluator, sampling: bool = True, least_size: float = 0) -> None:
        self._evaluator, self._sampling, self._least_size = evaluator, sampling, least_size
        self._known: dict[tuple[Expression, str, float], Range] = {}
        self._exact: dict[typed.Node, bool] = {}

    def is_exact(self, node: typed.Node) -> bool:
        if node not in self._exact:
            self._exact[node] = is_exact(node)
        return self._exact[node]

    def of(self, node: Expression, risk: float, which: str = "groups") -> Range:
        which = "groups" if node.shape is Shape.NUMBER else which
        if (node, which, risk) not in self._known:
            with np.errstate(all="ignore"):
                self._known[node, which, risk] = self._settled(node, risk, which)
        return self._known[node, which, risk]

    def _settled(self, node: Expression, risk: float, which: str) -> Range:
        """Never claims more of an undefined value than its defined groups can prove."""
        if which == "groups":
            values = self._evaluator.of(node)
            floor, ceiling = values.low, values.high
        else:
            point = self._evaluator.pooled(node, which)
            floor, ceiling = np.fmax(point, -np.inf), np.fmin(point, np.inf)
        if self.is_exact(node):
            return Range(floor, ceiling)
        found = self._compute(node, risk, which) if risk > _LEAST_RISK else None
        low, high = found or (np.nan, np.nan)
        return Range(
            np.minimum(np.fmax(low, -np.inf), floor), np.maximum(np.fmin(high, np.inf), ceiling)
        )

    def _compute(self, node: Expression, risk: float, which: str) -> Range | None:
        match node:
            case typed.Metric():
                return self._metric(node, risk, which)
            case typed.Overall():
                return self.of(node.operand, risk, "overall")
            case typed.Absolute():
                return self._absolute(node.operand, risk, which)
            case typed.Arithmetic():
                return self._arithmetic(node, risk, which)
            case typed.Comparison():
                return self._comparison(node, risk)
            case typed.Aggregation():
                return self._aggregation(node, risk)
        assert isinstance(node, typed.Dependence)
        proportion = typed.proportion_in(node.operand)
        assert proportion is not None
        evaluator = self._evaluator
        if not self._sampling:
            return Range(evaluator.of(node).value, evaluator.of(node).value)
        if np.isnan(evaluator.of(node).value):
            return None
        groups, growth = evaluator.panel.groups, self._growth("groups")
        return contrasts.dependence_limits(node, groups, proportion, evaluator.kept, risk, growth)

    def _metric(self, node: typed.Metric, risk: float, which: str) -> Range | None:
        population = self._evaluator.population(which)
        point = population.metric(node)
        found: Range | None = Range(point, point)
        if self._sampling:
            found = metric_limits(population, node, risk, self._growth(which))
        if found is None:
            return None
        # Two limits are joined as the root of their squares, and this error adds up in full.
        binning = math.sqrt(2) * population.binning_error(node)
        low, high = found.low - binning, found.high + binning
        return Range(self._evaluator.selected(low, which), self._evaluator.selected(high, which))

    def _growth(self, which: str) -> Floats | float:
        if not self._least_size:
            return 1.0
        panel, kept = self._evaluator.panel, self._evaluator.kept
        added = np.zeros(panel.length)
        added[kept] = np.maximum(self._least_size - panel.groups.sums["size"][kept], 0)
        added = {"groups": added, "overall": added.sum(), "rest": added.sum() - added}[which]
        return np.asarray(1 + added / np.maximum(self._evaluator.population(which).sums["size"], 1))

    def _absolute(self, operand: Expression, risk: float, which: str) -> Range:
        return contrasts.absolute(self.of(operand, risk, which), self.of(operand, risk / 2, which))

    def _arithmetic(self, node: typed.Arithmetic, risk: float, which: str) -> Range:
        uncertain = sum(not self.is_exact(operand) for operand in node.operands)
        # A product can go wrong at either end of each factor, unless it only rescales one.
        divisors = [o for s, o in zip(node.operators, node.operands[1:], strict=True) if s == "/"]
        rescales = uncertain == 1 and all(map(self.is_exact, divisors))
        ends = 1 if node.operators[0] in "+-" or rescales else 2
        # Powers of two keep the number of distinct risks, and so the work, small.
        risk /= 2 ** math.ceil(math.log2(uncertain * ends))
        total = self.of(node.operands[0], risk, which)
        for symbol, operand in zip(node.operators, node.operands[1:], strict=True):
            total = contrasts.interval_arithmetic(total, symbol, self.of(operand, risk, which))
        return total

    def _comparison(self, node: typed.Comparison, risk: float) -> Range | None:
        evaluator = self._evaluator
        groups = len(evaluator.kept)
        if groups < 2:
            return None

        def estimate(at_risk: float, index: object = ..., which: str = "groups") -> Estimate:
            parts = (evaluator.pooled(node.operand, which), *self.of(node.operand, at_risk, which))
            return Estimate(*(part[index] for part in parts))  # type: ignore[call-overload]

        if node.kind == "one_vs_highest":
            check_pair_limit(evaluator.panel, groups)
            return contrasts.against_highest(
                node.mode, estimate(risk), estimate(risk / (groups - 1))
            )

        def sides(at_risk: float) -> tuple[Estimate, Estimate]:
            if node.kind == "one_vs_all":
                pairs = evaluator.pairs
                return estimate(at_risk, pairs.first), estimate(at_risk, pairs.second)
            if node.reference:
                return estimate(at_risk), estimate(at_risk, evaluator.reference(node) or 0)
            # A group is part of its mean; treating the two as independent only widens the limits.
            return estimate(at_risk), estimate(at_risk, which=POOLS[node.kind])

        if node.mode == "gap":
            return contrasts.absolute(*(contrasts.difference(*sides(r)) for r in (risk, risk / 2)))
        if node.mode == "signed":
            return contrasts.difference(*sides(risk))
        if node.kind == "one_vs_all":
            return contrasts.smaller_over_larger(sides(risk), sides(risk / 2))
        return contrasts.ratio(*sides(risk))

    def _aggregation(self, node: typed.Aggregation, risk: float) -> Range | None:
        evaluator = self._evaluator
        parts = [evaluator.of(operand) for operand in node.operands]
        count = sum(len(part.pick(part.value)) for part in parts)
        if not count:
            return None

        def ends(at_risk: float, side: int) -> Floats:
            limits = (
                self._absolute(operand, at_risk, "groups")
                if node.kind == "lq"
                else self.of(operand, at_risk)
                for operand in node.operands
            )
            return np.concatenate([p.pick(r[side]) for p, r in zip(parts, limits, strict=True)])

        lows = ends(risk if node.kind == "min" else risk / count, 0)
        highs = ends(risk if node.kind == "max" else risk / count, 1)
        if node.kind == "share_below":
            lows, highs = highs, lows
        weights = evaluator.weights_of(node)
        return Range(*(np.array(folds.fold(node, end, weights)) for end in (lows, highs)))
