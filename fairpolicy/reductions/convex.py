"""A policy's expressions as convex functions of the decision rates."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, product

import numpy as np

from fairpolicy.data.cells import Floats, Ints, Mask
from fairpolicy.data.panel import Panel
from fairpolicy.errors import DataError, quoted
from fairpolicy.language import expressions as ex
from fairpolicy.language.names import match_key
from fairpolicy.reductions.measures import Payoffs, Rates
from fairpolicy.reductions.program import Form, Program, total

# One value, as the largest of some forms. No forms: the value is undefined, or does not exist.
Pieces = list[Form]

_MOST_SUMMED_PIECES = 2500
_MOST_PAIRED_GROUPS = 100
_PAYOFFS: dict[str, Payoffs] = {
    "selection_rate": ((0, 1), (0, 1)),
    "tpr": (None, (0, 1)),
    "fnr": (None, (1, 0)),
    "fpr": ((0, 1), None),
    "tnr": ((1, 0), None),
    "accuracy": ((1, 0), (0, 1)),
    "error_rate": ((0, 1), (1, 0)),
}


class Untrainable(Exception):
    """Its text says why."""


def not_convex(node: ex.Node) -> Untrainable:
    return Untrainable(f"`{node.text}` is not convex in the decision rates, in this direction")


@dataclass(frozen=True)
class GroupSet:
    """The groups that a rule compares. `members` has a row a group of `panel`, a column a cell."""

    panel: Panel
    kept: Ints
    members: Mask
    stratum: Mask


def too_many_groups(count: int, most: int, attributes: Sequence[str]) -> DataError:
    return DataError(
        f"{quoted(attributes)} make {count:,} groups, and this training takes at most {most:,}",
        "use columns of categories, divide a number into bands with `split`, or merge rare values",
    )


def is_fixed(node: ex.Node) -> bool:
    """Whether no model can change it."""
    return all(not m.is_own and set(m.kind.inputs) <= {"y_true"} for m in node.metrics)


def scaled(pieces: Pieces, factor: float) -> Pieces:
    return [form * factor for form in pieces]


class Convex:
    """Expressions on one scope. A `sign` of -1 asks for the negative of an expression."""

    def __init__(self, program: Program, rates: Rates, scope: GroupSet) -> None:
        self.program, self.scope, self._rates = program, scope, rates
        self._known: dict[tuple[ex.Expression, int, str], list[Pieces]] = {}

    def values(self, node: ex.Expression, sign: int, of: str = "groups") -> list[Pieces]:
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
            return [self._single(first) + self._single(second)]
        return [a + b for a, b in product(first, second)]

    def sides(self, node: ex.Comparison) -> list[tuple[Pieces, Pieces]]:
        """Each `a` with its `b`. Against the highest group, `b` holds every group."""
        own = self._linear(node.operand, "groups")
        if node.kind in {"one_vs_all", "one_vs_highest"} and len(own) > _MOST_PAIRED_GROUPS:
            raise too_many_groups(len(own), _MOST_PAIRED_GROUPS, self.scope.panel.grouping)
        if node.kind == "one_vs_all":
            return list(combinations(own, 2))
        if node.kind == "one_vs_rest":
            return list(zip(own, self._linear(node.operand, "rest"), strict=True))
        if node.kind == "one_vs_mean":
            return [(value, self._linear(node.operand, "overall")[0]) for value in own]
        if node.reference is None:
            return [(value, [form for other in own for form in other]) for value in own]
        keys = [tuple(map(match_key, self.scope.panel.names[at])) for at in self.scope.kept]
        named = dict(zip(keys, own, strict=True)).get(node.reference.keys, [])
        return [([] if value is named else value, named) for value in own]

    def _linear(self, node: ex.Expression, of: str) -> list[Pieces]:
        self.values(node, -1, of)  # linear is convex in both directions
        return self.values(node, 1, of)

    def _translate(self, node: ex.Expression, sign: int, of: str) -> list[Pieces]:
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

    def _metric(self, metric: ex.Metric, of: str) -> list[Pieces]:
        scope, name = self.scope, metric.kind.name
        if is_fixed(metric):
            numbers = getattr(scope.panel, of).metric(metric)
            numbers = numbers if of == "overall" else numbers[scope.kept]
            return [[Form(float(number))] if np.isfinite(number) else [] for number in numbers]
        if metric.is_own or name not in {*_PAYOFFS, "cost", "balanced_accuracy"}:
            raise Untrainable(f"`{metric.name}` is not linear in the decision rates")
        if name == "balanced_accuracy":
            tpr, tnr = (self._metric(ex.metric_named(half), of) for half in ("tpr", "tnr"))
            return [scaled(self.add(a, b), 0.5) for a, b in zip(tpr, tnr, strict=True)]
        payoffs = _PAYOFFS.get(name) or ((0, metric.costs[0]), (metric.costs[1], 0))
        groups = scope.members[scope.kept]
        pools = {"groups": groups, "rest": scope.stratum & ~groups, "overall": scope.stratum[None]}
        means = (self._rates.mean(cells, payoffs) for cells in pools[of])
        return [[mean] if mean else [] for mean in means]

    def _sum(self, node: ex.Arithmetic, sign: int, of: str) -> list[Pieces]:
        values = self.values(node.operands[0], sign, of)
        for symbol, operand in zip(node.operators, node.operands[1:], strict=True):
            others = self.values(operand, sign if symbol == "+" else -sign, of)
            values = [self.add(a, b) for a, b in aligned(values, others)]
        return values

    def _product(self, node: ex.Arithmetic, sign: int, of: str) -> list[Pieces]:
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
        if node.mode == "p_value":
            raise Untrainable("a p-value is not convex in the decision rates")
        sides = self.sides(node)
        if node.mode == "ratio":
            raise Untrainable(
                "a ratio is trained only where it, its `min` or its `max` is held to a number"
            )
        leads = [[other - own for own, other in product(a, b)] for a, b in sides]
        if node.kind == "one_vs_highest":
            if sign == (1 if node.mode == "gap" else -1):
                return leads
        elif node.mode == "signed":
            return [scaled(lead, -sign) for lead in leads]
        elif sign > 0:
            return [lead + scaled(lead, -1) for lead in leads]
        raise not_convex(node)

    def _magnitudes(self, node: ex.Expression, of: str = "groups") -> list[Pieces]:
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
        if node.kind.startswith("share"):
            raise Untrainable(f"`{node.kind}` counts values, which is not convex")
        if node.kind == "lq":
            if sign < 0 or node.parameters[0] < 1:
                raise not_convex(node)
            values = self._magnitudes(node.operands[0])
        else:
            values = [value for operand in node.operands for value in self.values(operand, sign)]
        if node.weight:
            values = list(map(scaled, values, self._weights(node, values)))
        values = [value for value in values if value]
        if len(values) < 2 or node.kind == ("max" if sign > 0 else "min"):
            return [form for value in values for form in value]
        if node.kind == "mean" or (node.kind, node.parameters) == ("lq", (1,)):
            divisor = len(values) if node.kind == "mean" else 1
            return [total(map(self._single, values)) * (1 / divisor)]
        inputs = [self.program.largest(value) for value in values]
        if node.kind == "lq":
            return [self.program.norm(inputs, node.parameters[0])]
        if node.kind == "top_mean" and sign > 0:
            count = node.parameters[0] * len(inputs)
            return [self.program.top_sum(inputs, count) * (1 / count)]
        if node.kind == "owa" and len(node.parameters) == len(inputs):
            rises = np.diff(node.parameters[::sign], prepend=0) / sum(node.parameters)
            if (rises >= 0).all():
                tops = [(len(inputs) - at, rise) for at, rise in enumerate(rises) if rise]
                return [total(self.program.top_sum(inputs, n) * rise for n, rise in tops)]
        elif node.kind == "owa":
            raise Untrainable(f"`owa` has {len(node.parameters)} weights for {len(inputs)} values")
        raise not_convex(node)

    def _weights(self, node: ex.Aggregation, values: Sequence[Pieces]) -> Floats:
        sizes: Floats = self.scope.panel.groups.sums["size"][self.scope.kept]
        if node.operands[0].shape is ex.Shape.PAIR:
            sizes = np.array([min(pair) for pair in combinations(sizes, 2)])
        weights = sizes if node.weight == "size" else 1 / sizes
        present = weights[np.array([bool(value) for value in values], dtype=bool)]
        return weights / present.mean() if len(present) else weights

    def _single(self, value: Pieces) -> Form:
        return value[0] if len(value) == 1 else Form.of(self.program.largest(value))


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
