"""Resolves names, and gives expressions and conditions their types."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TypeVar

from fairpolicy.language import calls
from fairpolicy.language import expressions as typed
from fairpolicy.language.expressions import Condition, Expression, Shape
from fairpolicy.language.faults import Faults, Reported
from fairpolicy.language.metrics import METRIC_NAMES
from fairpolicy.language.vocabulary import CALLABLE, OPTIONS, usage
from fairpolicy.syntax import tree
from fairpolicy.syntax.formatter import format_span
from fairpolicy.syntax.mistakes import TOO_DEEP
from fairpolicy.syntax.source import MAX_DEPTH

_T = TypeVar("_T", bound=typed.Node)


class Typer:
    def __init__(
        self,
        document: tree.Document,
        faults: Faults,
        definitions: dict[str, tree.Node],
        own_metrics: dict[str, typed.Metric],
        controls: Callable[[Sequence[tree.Name]], tuple[str, ...]],
    ) -> None:
        self._controls = controls
        self._document = document
        self._faults = faults
        self._definitions = definitions
        self._own_metrics = own_metrics
        # Each definition's value and how deeply it nests, or None if it has a fault.
        self._resolved: dict[str, tuple[Expression, int] | None] = {}
        # Each place where a definition is named.
        self.mentions: list[tree.Name] = []
        # The definitions that are being resolved, the outermost first.
        self._open: list[str] = []
        self._depth = 0
        self._deepest = 0

    def definition(self, name: tree.Name) -> Expression:
        self.mentions.append(name)
        if name.text in self._open:
            cycle = " -> ".join([*self._open[self._open.index(name.text) :], name.text])
            raise self._faults.add(
                name.span, f"`{name.text}` is defined by itself", f"break the cycle {cycle}"
            )
        if name.text not in self._resolved:
            self._resolved[name.text] = None
            self._open.append(name.text)
            outer, self._deepest = self._deepest, self._depth
            try:
                value = self.expression(self._definitions[name.text])
                self._resolved[name.text] = value, self._deepest - self._depth
            finally:
                self._open.pop()
                self._deepest = outer
        resolved = self._resolved[name.text]
        if resolved is None:
            raise Reported
        value, height = resolved
        self._reach(name, self._depth + height)
        return value

    def expression(self, node: tree.Node) -> Expression:
        return self._nested(node, self._expression)

    def condition(self, node: tree.Node) -> Condition:
        return self._nested(node, self._condition)

    def _nested(self, node: tree.Node, build: Callable[[tree.Node], _T]) -> _T:
        """Builds a node, and refuses one that nests too deeply.

        Each call, operation and use of a definition is a level, as is a pair of parentheses that
        holds no operation.
        """
        inner, levels = node, 0
        while isinstance(inner, tree.Parenthesized):
            inner, levels = inner.inner, levels + 1
        is_reference = isinstance(inner, tree.Name) and inner.text in self._definitions
        if isinstance(inner, tree.Chain):
            levels = max(levels, 1)
        elif is_reference or isinstance(inner, tree.Call | tree.Negation):
            levels += 1
        self._reach(node, self._depth + levels)
        self._depth += levels
        try:
            built = build(inner)
        finally:
            self._depth -= levels
        return built.written_as(format_span(self._document, node.span), node.span)

    def _reach(self, node: tree.Node, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise self._faults.add(node.span, *TOO_DEEP)
        self._deepest = max(self._deepest, depth)

    def _build_all(
        self, nodes: Sequence[tree.Node], build: Callable[[tree.Node], _T]
    ) -> tuple[_T, ...]:
        """Goes on past a fault, to report those in the other nodes too."""
        built = []
        for node in nodes:
            with self._faults.recovering():
                built.append(self._nested(node, build))
        if len(built) < len(nodes):
            raise Reported
        return tuple(built)

    def _expression(self, node: tree.Node) -> Expression:
        match node:
            case tree.Number():
                return typed.Number(node.value)
            case tree.Name():
                return self._name(node)
            case tree.Negation():
                operand = self.expression(node.operand)
                if isinstance(operand, typed.Number):
                    return typed.Number(-operand.value)
                return typed.Arithmetic((typed.Number(0.0, text="0"), operand), ("-",))
            case tree.Chain():
                operands = self._build_all(node.operands, self._expression)
                return self._one_shape(node, typed.Arithmetic(operands, node.operators))
            case tree.Call():
                try:
                    self._check_callable(node.name)
                finally:
                    operands = self._build_all(calls.operands_of(node), self._expression)
                built = calls.build_call(node, operands, self._classes, self._faults)
                self._check_paired(node, built)
                if node.controls:
                    return calls.controlled(
                        node, built, self._controls(node.controls), self._faults
                    )
                return built
        raise self._faults.add(
            node.span,
            "a metric or a number is needed here",
            'text names a group, as in one_vs_group(tpr, "White"); a list weights owa(x, [1, 2])',
        )

    @cached_property
    def _classes(self) -> int:
        outcomes = self._document.written("outcome")
        lists = [each for outcome in outcomes for each in outcome.clauses("each_class")]
        return len(lists[0].first(tree.Clause).all(tree.Text)) if lists else 0

    def _check_paired(self, call: tree.Call, built: Expression) -> None:
        is_flips = isinstance(built, typed.Comparison) and built.mode == "flips"
        if is_flips and not self._document.written("pair"):
            raise self._faults.add(
                call.arguments[-1].span,
                "`flips` compares the rows of one case, and the policy does not say which they are",
                "name the column that they share, as in: pair by resume",
            )

    def _name(self, name: tree.Name) -> Expression:
        if name.text in self._definitions:
            return self.definition(name)
        if name.text in self._own_metrics:
            return self._own_metrics[name.text]
        if name.text in CALLABLE:
            hint = f"write it with its arguments: {usage(name.text)}"
            raise self._faults.add(name.span, f"`{name.text}` is a function", hint)
        if name.text in METRIC_NAMES:
            return typed.Metric(METRIC_NAMES[name.text])
        if name.text in OPTIONS:
            hint = "it is a last argument, as in one_vs_all(tpr, ratio) or all_in_one(tpr, hsic)"
            raise self._faults.add(name.span, f"`{name.text}` is not a value", hint)
        guess = self._faults.guess(name.text, METRIC_NAMES, self._definitions, self._own_metrics)
        hint = guess or f"define it with `{name.text} = …`, or declare `metric {name.text}`"
        raise self._faults.add(name.span, f"unknown name `{name.text}`", hint)

    def _check_callable(self, name: tree.Name) -> None:
        is_defined = name.text in self._definitions or name.text in self._own_metrics
        if is_defined and name.text in CALLABLE:
            problem = f"the policy's own `{name.text}` hides the built-in function"
            raise self._faults.add(name.span, problem, f"rename it, as in `my_{name.text}`")
        if is_defined or (name.text in METRIC_NAMES and name.text not in CALLABLE):
            hint = f"write `{name.text}` without parentheses"
            raise self._faults.add(name.span, f"`{name.text}` takes no arguments", hint)
        if name.text not in CALLABLE:
            known = sorted(CALLABLE)
            hint = self._faults.guess(name.text, known) or f"the functions are {', '.join(known)}"
            raise self._faults.add(name.span, f"unknown function `{name.text}`", hint)

    def _condition(self, node: tree.Node) -> Condition:
        if isinstance(node, tree.Test):
            left, right = self._build_all((node.left, node.right), self._expression)
            return self._one_shape(node, typed.Inequality(left, node.operator, right))
        assert isinstance(node, tree.Chain)
        junction = typed.Junction(
            node.operators[0], self._build_all(node.operands, self._condition)
        )
        if junction.operator == "else":
            self._check_excuse(node, *junction.parts)
        return junction if junction.operator == "and" else self._one_shape(node, junction)

    def _check_excuse(self, node: tree.Node, required: Condition, excuse: Condition) -> None:
        """A limit on counts also holds of ignored groups, which the excuse would take out."""
        if required.reads_only_counts and not excuse.reads_only_counts:
            raise self._faults.add(
                node.span,
                "a limit on counts alone is exact, so only counts can leave a miss open",
                "remove `else inconclusive if`, or let it read only counts",
            )

    def _one_shape(self, node: tree.Node, built: _T) -> _T:
        if built.shape is Shape.MIXED:
            raise self._faults.add(
                node.span,
                "this mixes a value a group with a value a pair",
                "aggregate one side to a number first, as in max(one_vs_all(tpr))",
            )
        return built
