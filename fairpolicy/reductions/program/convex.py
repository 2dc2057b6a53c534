"""A policy's expressions as convex functions of the decision rates."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from fairpolicy._arrays import Floats, Mask
from fairpolicy.cells.panel import Panel
from fairpolicy.judge.evaluator import Evaluator
from fairpolicy.judge.scope import Scope
from fairpolicy.language import expressions as ex
from fairpolicy.language.model import Grouping
from fairpolicy.measures.aggregations import WEIGHT_POWERS, aggregator_of
from fairpolicy.measures.comparisons import COMPARERS, Pool, comparer_of
from fairpolicy.measures.forms import Form, Pieces, Untrainable, not_convex, scaled, single, total
from fairpolicy.measures.metrics import measure_of
from fairpolicy.measures.modes import mode_of
from fairpolicy.measures.sums import SIZE
from fairpolicy.reductions.program.program import Program
from fairpolicy.reductions.program.terms import View
from fairpolicy.reductions.sample import TrainingSample, too_many_groups

_MOST_SUMMED_PIECES = 2500
_MOST_PAIRED_GROUPS = 100


class GroupSet(NamedTuple):
    """The groups that a rule compares in one stratum.

    `members` has a row for each group and a column for each cell, and `stratum` marks its cells.
    """

    block: Evaluator
    members: Mask
    stratum: Mask


def group_sets(
    sample: TrainingSample, grouping: Grouping, strata: Sequence[str]
) -> Iterator[GroupSet]:
    """Gives one for each stratum that the policy does not ignore."""
    scope = Scope(sample.policy, sample.cells, grouping, strata)
    stratum_of_cell = Panel(sample.cells, (), strata).pool_of_cell
    for stratum, reason_ignored in enumerate(scope.strata_ignored):
        if reason_ignored is None:
            block = scope.evaluator(ex.metric_named("selection_rate"), stratum)
            members = np.array([*map(scope.panel.members, block.kept[0])], dtype=bool)
            members = members.reshape(-1, len(sample.cells.codes))
            yield GroupSet(block, members, stratum_of_cell == stratum)


def is_fixed(node: ex.Node) -> bool:
    """Whether no model can change it."""
    return all(
        not metric.is_own and set(metric.kind.inputs) <= {"y_true", "y_baseline"}
        for metric in node.metrics
    )


class Convex:
    """Translates expressions on one set of groups. A `sign` of -1 asks for their negatives."""

    def __init__(self, program: Program, rates: View, scope: GroupSet) -> None:
        self.program, self.scope, self._rates = program, scope, rates
        self._known: dict[tuple[ex.Expression, int, Pool], list[Pieces]] = {}

    def values(self, node: ex.Expression, sign: int, pool: Pool = "groups") -> list[Pieces]:
        """The `pool` says whose rows metrics read: the groups', their rest's or the stratum's."""
        if (node, sign, pool) not in self._known:
            try:
                values = self._translate(node, sign, pool)
            except Untrainable:
                if not is_fixed(node):
                    raise
                values = [scaled(value, -1) for value in self._translate(node, -sign, pool)]
                if any(len(value) > 1 or value[0].factors for value in values if value):
                    raise
            self._known[node, sign, pool] = values
        return self._known[node, sign, pool]

    def add(self, first: Pieces, second: Pieces) -> Pieces:
        sizes = len(first), len(second)
        if min(sizes) > 1 and sizes[0] * sizes[1] > _MOST_SUMMED_PIECES:
            return [single(first, self.program) + single(second, self.program)]
        return [a + b for a, b in product(first, second)]

    def sides(self, node: ex.Comparison) -> list[tuple[Pieces, Pieces]]:
        """Pairs each value with what it is compared to, which for the highest is every group."""
        if node.controls:
            raise Untrainable("training does not combine the layers of `controlling for`")
        groups = self._linear(node.operand, "groups")
        comparer = comparer_of(node, self.scope.block)
        if comparer.from_top and len(groups) > _MOST_PAIRED_GROUPS:
            raise too_many_groups(len(groups), _MOST_PAIRED_GROUPS, self.scope.block.panel.grouping)
        others = self._linear(node.operand, comparer.pool)
        return [
            (groups[group], [form for opponent in opponents for form in others[opponent]])
            for group, opponents in comparer.opponents()
        ]

    def _linear(self, node: ex.Expression, pool: Pool) -> list[Pieces]:
        self.values(node, -1, pool)  # What is linear is convex in both directions.
        return self.values(node, 1, pool)

    def _translate(self, node: ex.Expression, sign: int, pool: Pool) -> list[Pieces]:
        match node:
            case ex.Number():
                values = [[Form(sign * node.value)]]
            case ex.Metric():
                values = [scaled(value, sign) for value in self._metric(node, pool)]
            case ex.Overall():
                values = self.values(node.operand, sign, "overall")
            case ex.Absolute() if sign > 0:
                values = self._magnitudes(node.operand, pool)
            case ex.Arithmetic() if node.operators[0] in "+-":
                values = self._sum(node, sign, pool)
            case ex.Arithmetic():
                values = self._product(node, sign, pool)
            case ex.Comparison():
                values = self._comparison(node, sign)
            case ex.Aggregation():
                values = [self._aggregation(node, sign)]
            case ex.Dependence():
                raise Untrainable("`all_in_one` is not linear in the decision rates")
            case _:
                raise not_convex(node)
        return [_simplest(value) for value in values]

    def _metric(self, metric: ex.Metric, pool: Pool) -> list[Pieces]:
        scope, groups = self.scope, self.scope.members
        if is_fixed(metric):
            numbers = scope.block.pooled(metric, pool)[0]
            return [[Form(float(number))] if np.isfinite(number) else [] for number in numbers]
        parts = measure_of(metric).payoffs()
        pools = {"groups": groups, "rest": scope.stratum & ~groups, "overall": scope.stratum[None]}
        means = [[self._rates.mean(cells, payoffs) for cells in pools[pool]] for payoffs in parts]
        return [
            [total(filter(None, forms)) * (1 / len(forms))] if all(forms) else []
            for forms in zip(*means, strict=True)
        ]

    def _sum(self, node: ex.Arithmetic, sign: int, pool: Pool) -> list[Pieces]:
        values = self.values(node.operands[0], sign, pool)
        for symbol, operand in zip(node.operators, node.operands[1:], strict=True):
            others = self.values(operand, sign if symbol == "+" else -sign, pool)
            values = [self.add(a, b) for a, b in aligned(values, others)]
        return values

    def _product(self, node: ex.Arithmetic, sign: int, pool: Pool) -> list[Pieces]:
        moving: ex.Expression | None = None
        factors = np.ones(1)
        for symbol, operand in zip(("*", *node.operators), node.operands, strict=True):
            if not is_fixed(operand):
                if moving or symbol == "/":
                    raise not_convex(node)
                moving = operand
                continue
            values = self.values(operand, 1, pool)
            if any(form.factors for value in values for form in value):
                raise not_convex(node)
            numbers = np.array([value[0].constant if value else np.nan for value in values])
            with np.errstate(all="ignore"):
                factors = ex.OPERATORS[symbol](factors, numbers)
        moving = moving or ex.Number(1.0)
        signs = [-sign if factor < 0 else sign for factor in factors]
        count = len(self.values(moving, signs[0], pool)) if signs else 0
        return [
            scaled(self.values(moving, signs[i], pool)[j], abs(factors[i]))
            if np.isfinite(factors[i])
            else []
            for i, j in np.broadcast(np.arange(len(factors)), np.arange(count))
        ]

    def _comparison(self, node: ex.Comparison, sign: int) -> list[Pieces]:
        leads = [[other - form for form, other in product(a, b)] for a, b in self.sides(node)]
        from_top = COMPARERS[node.kind].from_top and node.shape is ex.Shape.GROUP
        return mode_of(node).convex(leads, sign, from_top)

    def _magnitudes(self, node: ex.Expression, pool: Pool = "groups") -> list[Pieces]:
        convex = []
        for sign in (1, -1):
            try:
                convex.append(self.values(node, sign, pool))
            except Untrainable:
                if sign < 0 and not convex:
                    raise
        if len(convex) == 2:
            return [up + down for up, down in aligned(*convex)]
        if all(_is_never_negative(value) for value in convex[0] if value):
            return convex[0]
        raise Untrainable(f"the size of `{node.text}` is not convex in the decision rates")

    def _aggregation(self, node: ex.Aggregation, sign: int) -> Pieces:
        aggregator = aggregator_of(node)
        aggregator.check_trainable(sign)
        if aggregator.of_magnitudes:
            values = self._magnitudes(node.operands[0])
        else:
            values = [value for operand in node.operands for value in self.values(operand, sign)]
        if node.weight:
            values = list(map(scaled, values, self._weights(node, values)))
        return aggregator.convex([value for value in values if value], sign, self.program)

    def _weights(self, node: ex.Aggregation, values: Sequence[Pieces]) -> Floats:
        sizes: Floats = self.scope.block.pools("groups")[SIZE][0]
        if node.operands[0].shape is ex.Shape.PAIR:
            sizes = np.array([min(pair) for pair in combinations(sizes, 2)])
        weights = sizes ** WEIGHT_POWERS[node.weight or ""]
        present = weights[np.array([bool(value) for value in values], dtype=bool)]
        return weights / present.mean() if len(present) else weights


def aligned(first: list[Pieces], second: list[Pieces]) -> list[tuple[Pieces, Pieces]]:
    """Pairs the values in order. A single value is paired with each of the others."""
    if 1 in (len(first), len(second)):
        return list(product(first, second))
    return list(zip(first, second, strict=True))


def _simplest(value: Pieces) -> Pieces:
    constants = [form.constant for form in value if not form.factors]
    return [form for form in value if form.factors] + ([Form(max(constants))] if constants else [])


def _is_never_negative(value: Pieces) -> bool:
    """The largest form is at least each form, and at least their mean."""
    return any(not form.factors and form.constant >= 0 for form in (*value, total(value)))
