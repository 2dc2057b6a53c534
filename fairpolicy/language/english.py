"""Expressions, conditions and rules in plain English.

The result is plain text that may hold the policy's own names: a page must still escape it.
"""

from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import TypeVar

from fairpolicy.errors import listing, quoted
from fairpolicy.language import expressions as typed
from fairpolicy.language.baselines import changed
from fairpolicy.language.expressions import MIRRORED, Condition, Expression, Node, Shape
from fairpolicy.language.model import Grouping, Rule, TypedPolicy
from fairpolicy.language.names import AnyOf
from fairpolicy.language.units import Unit, complement_title, is_never_negative, unit_of
from fairpolicy.language.vocabulary import (
    AGGREGATIONS,
    COMPARISONS,
    MODES,
    TRANSFORMS,
    WEIGHTS,
    aggregation_name,
)

_N = TypeVar("_N", bound=Node)

# Past this many parts, the rest is quoted or counted. A graph of shared definitions can stand
# for more parts than any page holds.
_MOST_PARTS = 48
_MOST_ITEMS = 8
_LONGEST_QUOTE = 60

LIMITS = {"<": "below", "<=": "at most", ">": "above", ">=": "at least"}
_OPERATORS = {"+": "plus", "-": "minus", "*": "times", "/": "divided by"}
_EACH = {Shape.GROUP: "for each group, ", Shape.PAIR: "for each pair of groups, "}
_OPEN_ENDED = typed.Arithmetic | typed.Absolute | typed.Transform | typed.Aggregation


def describe(node: Node) -> str:
    """A noun phrase for an expression, or a clause for a condition; no capital, no full stop."""
    if isinstance(node, Condition):
        return _Writer().statement(node)
    assert isinstance(node, Expression)
    writer = _Writer()
    return writer.for_each(node, writer.noun(node))


def describe_part(node: Expression) -> str:
    """As `describe`, but of one group or pair, and not of each."""
    return _Writer().noun(node)


def describe_rule(policy: TypedPolicy, rule: Rule) -> str:
    """What the rule demands and of which groups, in sentences. Its `because` is left out."""
    writer = _Writer("must" if rule.level == "require" else "should")
    sentences = [sentence(writer.statement(rule.condition))]
    scope = []
    if groupings := rule.across or policy.groupings:
        scope.append(f"on groups {describe_groupings(groupings)}")
    if policy.within:
        scope.append(f"separately for each {describe_strata(policy.within)}")
    if scope:
        sentences.append(f"This is judged {', '.join(scope)}.")
    return " ".join([*sentences, *on_subgroups(rule.across)])


def on_subgroups(groupings: Sequence[Grouping]) -> list[str]:
    """What each `any … of` among them means."""
    return [
        f'"Any {depth}" makes a group of each value of '
        + (f"one attribute, and of each combination of up to {depth}" if depth > 1 else "each one")
        + ". These groups overlap, and share one allowance for chance."
        for depth in sorted(
            {grouping.depth for grouping in groupings if isinstance(grouping, AnyOf)}
        )
    ]


def describe_groupings(groupings: Sequence[Grouping]) -> str:
    """`by sex, by age, and by sex and age together`."""
    ways = [_describe_grouping(grouping) for grouping in groupings]
    if 2 < len(ways) <= _MOST_ITEMS:
        return f"{', '.join(ways[:-1])}, and {ways[-1]}"
    return " and ".join(ways) if len(ways) == 2 else listing(ways, _MOST_ITEMS)


def _describe_grouping(grouping: Grouping) -> str:
    if isinstance(grouping, AnyOf):
        return f"by any {grouping.depth} of {listing([*map(clipped, grouping)], len(grouping))}"
    return f"by {_names(grouping)} together" if len(grouping) > 1 else f"by {_names(grouping)}"


def on_groups(across: Sequence[Grouping]) -> str:
    """`, on groups by sex`, or nothing."""
    return f", on groups {describe_groupings(across)}" if across else ""


def describe_clause(condition: Condition) -> str:
    """Of one group or pair, so with no "for each"."""
    return _Writer().clause(condition, "")


def describe_strata(attributes: Sequence[str]) -> str:
    """Follows "each": `value of job`, `combination of job and region`."""
    return f"{'combination' if len(attributes) > 1 else 'value'} of {_names(attributes)}"


def among_like(controls: Sequence[str]) -> str:
    return f"among people with the same {_names(controls)}"


def sentence(clause: str) -> str:
    start = len(clause) - len(clause.lstrip("(")) + 1
    return f"{clause[:start].upper()}{clause[start:]}."


def amount(value: float, unit: Unit = Unit.PLAIN) -> str:
    """Such as `0.05`, `80%` or `8 percentage points`. It may be a limit, so it is not rounded."""
    exact = Decimal(repr(value + 0.0)).scaleb(0 if unit is Unit.PLAIN else 2).normalize()
    digits = f"{exact:,f}" if abs(exact.adjusted()) < 13 else f"{exact:e}"
    if unit is Unit.POINTS:
        return f"{digits} percentage point" if abs(exact) == 1 else f"{digits} percentage points"
    return f"{digits}%" if unit is Unit.PERCENT else digits


def percent(share: float) -> str:
    return amount(share, Unit.PERCENT)


def _names(names: Sequence[str]) -> str:
    return listing([clipped(name) for name in names], _MOST_ITEMS)


def clipped(text: str, most: int = _LONGEST_QUOTE) -> str:
    return text if len(text) <= most else f"{text[:most]}…"


class _Writer:
    """`aggregated` is true inside an aggregation, where "the group" becomes "a group"."""

    def __init__(self, modal: str = "") -> None:
        self._modal = modal
        self._skips_reference = False
        self._parts_left = _MOST_PARTS

    def statement(self, node: Condition) -> str:
        if node.shape is Shape.MIXED and isinstance(node, typed.Junction) and self._has_room():
            return "; and ".join(self._some(node.parts, self.statement, "condition"))
        self._skips_reference = False
        return self.for_each(node, self.clause(node, self._modal))

    def for_each(self, node: Node, phrase: str) -> str:
        if self._skips_reference and isinstance(node, Expression | typed.Inequality):
            return f"for each other group, {phrase}"
        return _EACH.get(node.shape, "") + phrase

    def _has_room(self) -> bool:
        self._parts_left -= 1
        return self._parts_left >= 0

    def _some(self, nodes: Sequence[_N], write: Callable[[_N], str], what: str) -> list[str]:
        written: list[str] = []
        for index, node in enumerate(nodes):
            left = len(nodes) - index
            if index and left > 1 and self._parts_left <= 0:
                return [*written, f"{left:,} more {what}s"]
            written.append(write(node))
        return written

    def clause(self, node: Condition, modal: str) -> str:
        verb = f"{modal} be" if modal else "is"
        if not self._has_room():
            return f"`{clipped(node.text)}` {verb} true"
        if excuse := typed.excuse_of(node):
            required = self.clause(typed.required_part(node), modal)
            return f"{required}; a miss is inconclusive, and no fail, if {self.clause(excuse, '')}"
        if isinstance(node, typed.Junction):
            inner = modal if node.operator == "and" else ""
            parts = self._some(node.parts, lambda part: self._part(part, inner), "condition")
            lead = f"at least one of these {modal} hold: " if modal != inner else ""
            return lead + f", {node.operator} ".join(parts)
        assert isinstance(node, typed.Inequality)
        left, operator, right = node.left, node.operator, node.right
        if isinstance(left, typed.Number) and not isinstance(right, typed.Number):
            left, operator, right = right, MIRRORED[operator], left
        subject = self.noun(left)
        if isinstance(right, typed.Number):
            self._has_room()
            return f"{subject} {verb} {LIMITS[operator]} {amount(right.value, unit_of(left))}"
        return f"{subject} {verb} {LIMITS[operator]} {self.noun(right)}"

    def _part(self, node: Condition, modal: str) -> str:
        clause = self.clause(node, modal)
        return f"({clause})" if isinstance(node, typed.Junction) else clause

    def noun(self, node: Expression, aggregated: bool = False, article: str = "the ") -> str:
        if isinstance(node, typed.Number):
            self._has_room()
            return amount(node.value)
        if title := _title(node):
            self._has_room()
            return article + title
        if not self._has_room():
            return f"`{clipped(node.text)}`"
        if new := changed(node):
            return f"{article}change from the baseline model in {self.noun(new, aggregated)}"
        match node:
            case typed.Arithmetic(operands=(typed.Number(value=0.0), operand), operators=("-",)):
                return f"minus {self._operand(operand, aggregated, article)}"
            case typed.Arithmetic():
                terms = self._some(
                    node.operands, lambda term: self._operand(term, aggregated, article), "term"
                )
                words = [_OPERATORS[operator] for operator in node.operators[: len(terms) - 1]]
                if len(terms) < len(node.operands):
                    words[-1] = "and so on for"
                return " ".join([terms[0], *map(" ".join, zip(words, terms[1:], strict=True))])
            case typed.Absolute():
                return f"{article}absolute value of {self._operand(node.operand, aggregated)}"
            case typed.Transform():
                inner = self._operand(node.operand, aggregated)
                return f"{article}{TRANSFORMS[node.kind].phrase} of {inner}"
            case typed.Overall():
                return f"{article}{self._measure(node.operand)} for everyone together"
            case typed.Dependence():
                method = "HSIC" if node.hsic else "mutual information, in nats"
                return f"the dependence of the {self._measure(node.operand)} on group ({method})"
            case typed.Comparison():
                return "the " + " ".join(self._comparison(node, aggregated))
        assert isinstance(node, typed.Aggregation)
        return self._aggregation(node)

    def _operand(self, node: Expression, aggregated: bool, article: str = "the ") -> str:
        """In parentheses wherever a following "plus" or "and" could be read as part of it."""
        phrase = self.noun(node, aggregated, article)
        is_open = isinstance(node, _OPEN_ENDED)
        return f"({phrase})" if is_open and not _title(node) and phrase[0] != "`" else phrase

    def _measure(self, node: Expression) -> str:
        return self._operand(node, aggregated=False, article="")

    def _comparison(self, node: typed.Comparison, aggregated: bool) -> tuple[str, str]:
        """The head noun, and the rest."""
        mode = MODES[node.mode]
        self._skips_reference |= bool(node.reference) and not aggregated
        reference = quoted(node.reference.values) if node.reference else ""
        rest = (mode.of_pair if node.shape is Shape.PAIR else mode.phrase).format(
            metric=self._measure(node.operand),
            group="a group" if aggregated else "the group",
            pair="any two groups" if aggregated else "the two groups",
            other=COMPARISONS[node.kind].phrase.format(reference=reference),
        )
        return mode.noun, f"{rest} ({among_like(node.controls)})" if node.controls else rest

    def _values(self, node: Expression) -> tuple[str, str]:
        """One of the values that an aggregation takes, and all of them."""
        if node.shape is Shape.NUMBER:
            phrase = self._operand(node, aggregated=True)
            return phrase, phrase
        if isinstance(node, typed.Comparison) and self._has_room():
            head, rest = self._comparison(node, aggregated=True)
            return f"{head} {rest}", f"the {head}s {rest}"
        phrase = self._operand(node, aggregated=True, article="")
        if _title(node):
            return f"{phrase} among the groups", f"the groups' values of {phrase}"
        among = "groups" if node.shape is Shape.GROUP else "pairs of groups"
        return f"value among {among} of {phrase}", f"the values among {among} of {phrase}"

    def _aggregation(self, node: typed.Aggregation) -> str:
        kind = AGGREGATIONS[aggregation_name(node.kind, node.parameters)]
        if len(node.operands) > 1:
            items = self._some(node.operands, lambda item: self._values(item)[1], "value")
            value = values = f"of {', '.join(items[:-1])} and {items[-1]}"
        else:
            value, values = self._values(node.operands[0])
        units = {"threshold": unit_of(node.operands[0]), "fraction": Unit.PERCENT}
        unit = units.get(kind.parameter or "", Unit.PLAIN)
        parameter = listing([amount(number, unit) for number in node.parameters], _MOST_ITEMS)
        remarks = [WEIGHTS[node.weight].phrase] if node.weight else []
        if node.kind == "lq" and not is_never_negative(node.operands[0]):
            remarks.append("signs aside")
        phrase = kind.phrase.format(value=value, values=values, parameter=parameter)
        return f"{phrase} ({', '.join(remarks)})" if remarks else phrase


def _title(node: Expression) -> str | None:
    """For a metric, and for `1 - p` where that has a name of its own."""
    if not isinstance(node, typed.Metric):
        return complement_title(node)
    if node.costs:
        fp, fn = map(amount, node.costs)
        return f"{node.kind.title} ({fp} a false positive, {fn} a false negative)"
    if not node.is_own:
        return node.kind.title
    name = clipped(node.name)
    if node.kind.is_computed:
        words = name.replace("_", " ") if name.isidentifier() else f"`{name}`"
        # A share is often named by an adjective, such as `toxic`.
        is_noun = not node.kind.tallies or words.endswith(("rate", "share"))
        return words if is_noun else f"“{words}” share"
    # Any other name is quoted, as it could be taken for a part of the sentence.
    return f"average {name.replace('_', ' ')}" if name.isidentifier() else f"average `{name}`"
