"""The ways in which a policy compares and combines, and what each stresses and can miss."""

from collections.abc import Iterator
from dataclasses import replace

from fairpolicy.errors import counted, listing
from fairpolicy.language import expressions as typed
from fairpolicy.language import vocabulary
from fairpolicy.language.english import clipped, sentence
from fairpolicy.language.expressions import Expression, Node, Shape
from fairpolicy.language.model import TypedPolicy
from fairpolicy.tools.explain.page import bullet, paragraph
from fairpolicy.tools.explain.patterns import MEAN, RATE, REFERENCE, illustrate

_MOST_DESIGNS = 12


def explain_designs(policy: TypedPolicy) -> Iterator[str]:
    designs = list(_designs(policy).items())
    given: set[str] = set()
    for number, (design, written) in enumerate(designs[:_MOST_DESIGNS]):
        if number:
            yield ""
        spelled_out = [text for text in written if text not in policy.definitions] or written
        yield from paragraph(listing([clipped(text, 200) for text in spelled_out], 3))
        remarks = _remarks(design)
        for remark in remarks:
            if remark not in given:
                yield from bullet(remark, 2)
        if given & remarks.keys():
            yield from bullet("What is said above of the same choices holds here too.", 2)
        given |= remarks.keys()
        yield from illustrate(design)
    if more := len(designs[_MOST_DESIGNS:]):
        yield from ["", *paragraph(f"The policy has {counted(more, 'more design')}.")]


def trade_offs(policy: TypedPolicy) -> list[str]:
    """The remarks alone, once each."""
    return list(dict.fromkeys(remark for design in _designs(policy) for remark in _remarks(design)))


def _remarks(design: Expression) -> dict[str, None]:
    return dict.fromkeys(f"{sentence(word.meaning)} {word.trade_off}" for word in _choices(design))


def _designs(policy: TypedPolicy) -> dict[Expression, dict[str, None]]:
    """Each design on a stand-in rate, with the policy's expressions that have it."""
    objective = [policy.objective.expression] if policy.objective else []
    conditions = [rule.condition for rule in policy.rules]
    roots: list[Node] = [*policy.definitions.values(), *conditions, *objective]
    uses: list[tuple[Node | None, Node]] = []
    root_set = set(roots)
    for node in typed.walk(*roots):
        if node in root_set:
            uses.append((None, node))
        uses += [(node, child) for child in node.children]
    designs: dict[Expression, dict[str, None]] = {}
    for parent, node in uses:
        for design in _designs_of(node, parent):
            designs.setdefault(design, {})[node.text] = None
    return designs


def _designs_of(node: Node, parent: Node | None) -> list[Expression]:
    if node.reads_only_counts:
        return []
    is_judged = isinstance(parent, typed.Inequality)
    if isinstance(node, typed.Aggregation):
        vectors = [operand for operand in node.operands[:8] if operand.shape is not Shape.NUMBER]
        return [replace(node, operands=(_stand_in(vector),)) for vector in vectors]
    if isinstance(node, typed.Dependence) or (is_judged and isinstance(node, typed.Overall)):
        return [replace(node, operand=RATE)]
    if isinstance(node, typed.Comparison) and not isinstance(parent, typed.Aggregation):
        return [_stand_in(node)]
    if is_judged and isinstance(node, typed.Metric):
        return [RATE]
    return []


def _stand_in(vector: Expression, depth: int = 3) -> Expression:
    """The same comparison on the made-up rate or mean. Arithmetic around comparisons is kept."""
    if isinstance(vector, typed.Comparison):
        operand = MEAN if vector.reads_spread else RATE
        return replace(vector, operand=operand, reference=vector.reference and REFERENCE)
    if isinstance(vector, typed.Metric) or typed.proportion_in(vector):
        return RATE
    if depth and isinstance(vector, typed.Absolute | typed.Transform):
        return replace(vector, operand=_stand_in(vector.operand, depth - 1))
    if depth and isinstance(vector, typed.Arithmetic) and len(vector.operands) == 2:
        parts = (_stand_in(operand, depth - 1) for operand in vector.operands)
        return replace(vector, operands=tuple(parts)) if len(vector.metrics) == 1 else vector
    return vector


def _choices(design: Expression) -> Iterator[vocabulary.Word]:
    words = vocabulary.WORDS
    if isinstance(design, typed.Dependence | typed.Overall):
        yield words["overall" if isinstance(design, typed.Overall) else "all_in_one"]
        return
    comparisons = [node for node in typed.walk(design) if isinstance(node, typed.Comparison)]
    compared = [words[name] for node in comparisons for name in (node.kind, node.mode)]
    yield from [word for word in compared if word.trade_off] or [vocabulary.NO_COMPARISON]
    if design.controlled:
        yield vocabulary.CONTROLLING
    if not isinstance(design, typed.Aggregation):
        yield vocabulary.VALUE_BY_VALUE
        return
    yield words[vocabulary.aggregation_name(design.kind, design.parameters)]
    if design.weight:
        yield vocabulary.WEIGHTS[design.weight]
