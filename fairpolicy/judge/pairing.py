"""Finds where an expression sets some `x` against `baseline(x)`."""

from collections import defaultdict
from functools import lru_cache

from fairpolicy.language import expressions as typed
from fairpolicy.language.baselines import on_baseline, reads_baseline
from fairpolicy.language.expressions import Expression


@lru_cache(1 << 12)
def terms_of(node: Expression) -> dict[Expression, float]:
    """The node as a sum of terms, each with the number that it is multiplied by."""
    if not isinstance(node, typed.Arithmetic):
        return {node: 1.0}
    multiples: dict[Expression, float] = defaultdict(float)
    parts = list(zip(("+", *node.operators), node.operands, strict=True))
    if node.operators[0] in "+-":
        for symbol, operand in parts:
            for term, multiple in terms_of(operand).items():
                multiples[term] += multiple if symbol == "+" else -multiple
        return dict(multiples)
    varying = [(symbol, operand) for symbol, operand in parts if operand.metrics]
    # A product is a multiple of its one varying factor, by what it would be if that were 1.
    ones = tuple(typed.Number(1.0) if operand.metrics else operand for operand in node.operands)
    scale = typed.constant_value(typed.Arithmetic(ones, node.operators))
    if len(varying) != 1 or varying[0][0] == "/" or not scale:
        return {node: 1.0}
    return {term: multiple * scale for term, multiple in terms_of(varying[0][1]).items()}


def paired_terms(node: Expression) -> list[Expression]:
    """Each `x` that the node sets against `baseline(x)`, by a difference."""
    terms = terms_of(node) if reads_baseline(node) else {}
    new = (term for term in terms if not reads_baseline(term))
    return [term for term in new if terms[term] * terms.get(on_baseline(term), 0) < 0]


@lru_cache(1 << 12)
def paired_difference(one: Expression, other: Expression) -> Expression | None:
    """`one - other`, if the pairing reaches from the one to the other."""
    if one.reads_only_counts or other.reads_only_counts:
        return None
    difference = typed.Arithmetic((one, other), ("-",))
    return difference if paired_terms(difference) else None
