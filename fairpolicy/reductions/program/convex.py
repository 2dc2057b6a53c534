"""A policy's expressions as convex functions of the decision rates."""

from collections.abc import Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from fairpolicy._arrays import Floats, Mask
from fairpolicy.errors import DataError, quoted
from fairpolicy.judge.evaluator import Evaluator
from fairpolicy.language import expressions as ex
from fairpolicy.measures.aggregations import WEIGHT_POWERS, aggregator_of
from fairpolicy.measures.comparisons import COMPARERS, Pool, comparer_of
from fairpolicy.measures.forms import Form, Pieces, Untrainable, not_convex, scaled, single, total
from fairpolicy.measures.metrics import measure_of
from fairpolicy.measures.modes import mode_of
from fairpolicy.measures.sums import SIZE
from fairpolicy.reductions.program.program import Program
from fairpolicy.reductions.program.terms import View

_MOST_SUMMED_PIECES = 2500
_MOST_PAIRED_GROUPS = 100


class GroupSet(NamedTuple):
    """The groups that a rule compares in one stratum. `members` has a row a group, and a column
    a cell."""

    block: Evaluator
    members: Mask
    stratum: Mask


def too_many_groups(count: int, most: int, attributes: Sequence[str]) -> DataError:
    return DataError(
        f"{quoted(attributes)} make {count:,} groups, and this training takes at most {most:,}",
        "use columns of categories, divide a number into bands with `split`, or merge rare values",
    )


def is_fixed(node: ex.Node) -> bool:
    """Whether no model can change it."""
    return all(
        not m.is_own and set(m.kind.inputs) <= {"y_true", "y_baseline"} for m in node.metrics
    )


class Convex:
    """Expressions on one scope. A `sign` of -1 asks for the negative of an expression."""

    def __init__(self, program: Program, rates: View, scope: GroupSet) -> None:
        self.program, self.scope, self._rates = program, scope, rates
        self._known: dict[tuple[ex.Expression, int, Pool], list[Pieces]] = {}

    def values(self, node: ex.Expression, sign: int, of: Pool = "groups") -> list[Pieces]:
        """Metrics are read `of` the groups, each group's `rest`, or the stratum `overall`."""
        if (node, sign, of) not in self._known:
            try:
                values = self._translate(node, sign, of)
            except Untrainable:
                if not is_fixed(node):
                    raise
                values = [scaled(value, -1) for value in self._translate(node, -sign, of)]
                if any(len(value) > 1 or value[0].factors for value in values if value):
                    raise
            self._known[node, sign, of] = values
        return self._known[node, sign, of]

    def add(self, first: Pieces, second: Pieces) -> Pieces:
        sizes = len(first), len(second)
        if min(sizes) > 1 and sizes[0] * sizes[1] > _MOST_SUMMED_PIECES:
            return [single(first, self.program) + single(second, self.program)]
        return [a + b for a, b in product(first, second)]

    def sides(self, node: ex.Comparison) -> list[tuple[Pieces, Pieces]]:
        """Each `a` with its `b`. Against the highest group, `b` holds every group."""
        if node.controls:
            raise Untrainable("training does not combine the layers of `controlling for`")
        own, comparer = self._linear(node.operand, "groups"), comparer_of(node, self.scope.block)
        if comparer.from_top and len(own) > _MOST_PAIRED_GROUPS:
            raise too_many_groups(len(own), _MOST_PAIRED_GROUPS, self.scope.block.panel.grouping)
        pool = self._linear(node.operand, comparer.pool)
        faced = (
            (mine, [f for at in theirs for f in pool[at]]) for mine, theirs in comparer.opponents()
        )
        return [(own[mine], forms) for mine, forms in faced]

    def _linear(self, node: ex.Expression, of: Pool) -> list[Pieces]:
        self.values(node, -1, of)  # linear is convex in both directions
        return self.values(node, 1, of)

    def _translate(self, node: ex.Expression, sign: int, of: Pool) -> list[Pieces]:
        match node:
            case ex.Number():
                values = [[Form(sign * node.value)]]
            case ex.Metric():
                values = [scaled(value, sign) for value in self._metric(node, of)]
            case ex.Overall():
                values = self.values(node.operand, sign, "overall")
            case ex.Absolute() if sign > 0:
                values = self._magnitudes(node.operand, of)
            case ex.Arithmetic() if node.operators[0] in "+-":
                values = self._sum(node, sign, of)
            case ex.Arithmetic():
                values = self._product(node, sign, of)
            case ex.Comparison():
                values = self._comparison(node, sign)
            case ex.Aggregation():
                values = [self._aggregation(node, sign)]
            case ex.Dependence():
                raise Untrainable("`all_in_one` is not linear in the decision rates")
            case _:
                raise not_convex(node)
        return [_simplest(value) for value in values]

    def _metric(self, metric: ex.Metric, of: Pool) -> list[Pieces]:
        scope, groups = self.scope, self.scope.members
        if is_fixed(metric):
            numbers = scope.block.pooled(metric, of)[0]
            return [[Form(float(number))] if np.isfinite(number) else [] for number in numbers]
        parts = measure_of(metric).payoffs()
        pools = {"groups": groups, "rest": scope.stratum & ~groups, "overall": scope.stratum[None]}
        means = [[self._rates.mean(cells, payoffs) for cells in pools[of]] for payoffs in parts]
        return [
            [total(filter(None, own)) * (1 / len(own))] if all(own) else []
            for own in zip(*means, strict=True)
        ]

    def _sum(self, node: ex.Arithmetic, sign: int, of: Pool) -> list[Pieces]:
        values = self.values(node.operands[0], sign, of)
        for symbol, operand in zip(node.operators, node.operands[1:], strict=True):
            others = self.values(operand, sign if symbol == "+" else -sign, of)
            values = [self.add(a, b) for a, b in aligned(values, others)]
        return values

    def _product(self, node: ex.Arithmetic, sign: int, of: Pool) -> list[Pieces]:
        moving: ex.Expression | None = None
        factors = np.ones(1)
        for symbol, operand in zip(("*", *node.operators), node.operands, strict=True):
            if not is_fixed(operand):
                if moving or symbol == "/":
                    raise not_convex(node)
                moving = operand
                continue
            values = self.values(operand, 1, of)
            if any(form.factors for value in values for form in value):
                raise not_convex(node)
            numbers = np.array([value[0].constant if value else np.nan for value in values])
            with np.errstate(all="ignore"):
                factors = ex.OPERATORS[symbol](factors, numbers)
        moving = moving or ex.Number(1.0)
        signs = [-sign if factor < 0 else sign for factor in factors]
        count = len(self.values(moving, signs[0], of)) if signs else 0
        return [
            scaled(self.values(moving, signs[i], of)[j], abs(factors[i]))
            if np.isfinite(factors[i])
            else []
            for i, j in np.broadcast(np.arange(len(factors)), np.arange(count))
        ]

    def _comparison(self, node: ex.Comparison, sign: int) -> list[Pieces]:
        leads = [[other - own for own, other in product(a, b)] for a, b in self.sides(node)]
        from_top = COMPARERS[node.kind].from_top and node.shape is ex.Shape.GROUP
        return mode_of(node).convex(leads, sign, from_top)

    def _magnitudes(self, node: ex.Expression, of: Pool = "groups") -> list[Pieces]:
        convex = []
        for sign in (1, -1):
            try:
                convex.append(self.values(node, sign, of))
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
    """Value by value; one number goes with each."""
    if 1 in (len(first), len(second)):
        return list(product(first, second))
    return list(zip(first, second, strict=True))


def _simplest(value: Pieces) -> Pieces:
    constants = [form.constant for form in value if not form.factors]
    return [form for form in value if form.factors] + ([Form(max(constants))] if constants else [])


def _is_never_negative(value: Pieces) -> bool:
    """The largest form is at least each form, and at least their mean."""
    return any(not form.factors and form.constant >= 0 for form in (*value, total(value)))
