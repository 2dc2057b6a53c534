"""A syntax tree to a typed policy."""

from __future__ import annotations

from typing import Any, TypeVar

from fairpolicy.errors import PolicyError, listing
from fairpolicy.language import model
from fairpolicy.language.attributes import Attributes
from fairpolicy.language.examples import compile_example
from fairpolicy.language.expressions import Comparison, Expression, Metric, Node, Shape, walk
from fairpolicy.language.faults import Faults, Reported
from fairpolicy.language.metrics import own_metric
from fairpolicy.language.names import grouping_key, grouping_text
from fairpolicy.language.typer import Typer
from fairpolicy.language.vocabulary import RESERVED
from fairpolicy.syntax import tree
from fairpolicy.syntax.formatter import format_span
from fairpolicy.syntax.parser import parse_document

_S = TypeVar("_S", bound=tree.Node)
_IGNORE_MAY_READ = ("size", "share", "positives", "negatives")


def compile_policy(text: str, file: str = "<policy>") -> model.TypedPolicy:
    """Raises PolicyError with the first syntax error, or with every name and type error."""
    return _Compiler(parse_document(text, file)).compile()


class _Compiler:
    def __init__(self, document: tree.Document) -> None:
        self._document = document
        self._faults = Faults(document.source)
        self._attributes = Attributes(self._faults)
        self._declared, self._own_metrics = self._declarations()
        self._typer = Typer(document, self._faults, self._declared, self._own_metrics)
        self._within = self._attributes.within(self._one(self._all(tree.Within), "within"))
        self._groupings = self._attributes.groupings(self._one(self._all(tree.Groups), "groups"))
        self._named_rules: dict[str, model.Rule | None] = {}  # None: it has a fault

    def compile(self) -> model.TypedPolicy:
        definitions: dict[str, Expression] = {}
        for name, statement in self._declared.items():
            with self._faults.recovering():
                definitions[name] = self._typer.definition(statement.name)
        splits = self._attributes.splits(self._all(tree.Split))
        rules = self._rules()
        ignore_groups = self._ignores("groups")
        self._setting("syntax")
        policy = model.TypedPolicy(
            document=self._document,
            name=self._setting("policy"),
            version=self._setting("version"),
            owner=self._setting("owner"),
            review_by=self._setting("review by"),
            confidence=self._setting("confidence"),
            groupings=self._groupings,
            within=self._within,
            splits=splits,
            expects=self._attributes.expects(self._all(tree.Expect), splits),
            ignore_groups=ignore_groups,
            ignore_strata=self._ignores("strata"),
            ignore_unknown=self._ignore_unknown(),
            own_metrics=tuple(self._own_metrics.values()),
            definitions=definitions,
            rules=rules,
            objective=self._objective(),
            waivers=self._waivers(),
            examples=self._examples(ignore_groups),
        )
        if self._faults.found:
            raise PolicyError(self._faults.found.values())
        return policy

    def _all(self, kind: type[_S]) -> list[_S]:
        return [s for s in self._document.statements if isinstance(s, kind)]

    def _one(self, statements: list[_S], keyword: str) -> _S | None:
        for repeat in statements[1:]:
            line = self._document.source.line_of(statements[0].span.start)
            hint = f"merge it with the one on line {line}"
            self._faults.add(repeat.span, f"a policy has at most one `{keyword}`", hint)
        return statements[0] if statements else None

    def _setting(self, keyword: str) -> Any:
        setting = self._one([s for s in self._all(tree.Setting) if s.keyword == keyword], keyword)
        if setting is None:
            return None
        value = setting.value
        if keyword == "confidence" and isinstance(value, float) and not 0.5 <= value < 1:
            problem = "the confidence must be at least 50% and below 100%"
            self._faults.add(setting.span, problem, "for example: confidence 95%")
        if isinstance(value, str) and not value.strip():
            self._faults.add(setting.span, f"the {keyword}'s name is blank", "write a name")
        return value

    def _declarations(self) -> tuple[dict[str, tree.Definition], dict[str, Metric]]:
        definitions: dict[str, tree.Definition] = {}
        metrics: dict[str, Metric] = {}
        for statement in self._document.statements:
            if not isinstance(statement, tree.Definition | tree.OwnMetric):
                continue
            name, span = statement.name.text, statement.name.span
            if name in RESERVED or name.startswith("cost("):
                hint = f"choose another name, such as `my_{name}`"
                self._faults.add(span, f"`{name}` is a built-in name", hint)
            elif name in definitions or name in metrics:
                self._faults.add(span, f"`{name}` is defined twice", "rename or delete one")
            elif isinstance(statement, tree.Definition):
                definitions[name] = statement
            else:
                metrics[name] = Metric(own_metric(name), text=name, span=span)
        return definitions, metrics

    def _because(self, because: tree.Text) -> str:
        if not because.text.strip():
            self._faults.add(because.span, "the reason is blank", "say why, for those who sign")
        return because.text

    def _rules(self) -> tuple[model.Rule, ...]:
        rules = []
        for statement in self._all(tree.Rule):
            written = statement.name
            name = (
                written.text if written else format_span(self._document, statement.condition.span)
            )
            if written and name in self._named_rules:
                self._faults.add(written.span, f"two rules are named `{name}`", "rename one")
            self._named_rules[name] = None
            across = self._attributes.groupings(statement.across)
            because = self._because(statement.because) if statement.because else None
            with self._faults.recovering():
                condition = self._typer.condition(statement.condition)
                self._check_references(condition, across)
                rule = model.Rule(
                    name, statement.level, condition, across, because, bool(written), statement.span
                )
                self._named_rules[name] = rule
                rules.append(rule)
        return tuple(rules)

    def _check_references(self, node: Node, across: tuple[model.Grouping, ...]) -> None:
        for length in node.reference_lengths:
            if not across and len(self._groupings) > 1:
                raise self._faults.add(
                    node.span,
                    "this reads `one_vs_group`, whose group belongs to one of several groupings",
                    f"say which, as in: across {grouping_text(self._groupings[0])}",
                )
            for grouping in across or self._groupings:
                if len(grouping) != length:
                    raise self._faults.add(
                        node.span,
                        f"the reference group does not fit the grouping {grouping_text(grouping)}",
                        'name one value for each attribute, in order, as in ["White", "Male"]',
                    )

    def _rule_named(self, name: tree.Name) -> model.Rule:
        if name.text not in self._named_rules:
            hint = self._faults.guess(name.text, self._named_rules)
            hint = hint or f"name a rule by writing `require {name.text}: …`"
            raise self._faults.add(name.span, f"no rule is named `{name.text}`", hint)
        rule = self._named_rules[name.text]
        if rule is None:
            raise Reported
        return rule

    def _ignores(self, target: str) -> tuple[model.Ignore, ...]:
        ignores = []
        for statement in self._all(tree.IgnoreWhere):
            if statement.target != target:
                continue
            with self._faults.recovering():
                condition = self._typer.condition(statement.condition)
                reads = {metric.name for metric in condition.metrics}
                compares = any(isinstance(node, Comparison) for node in walk(condition))
                if compares or condition.shape is Shape.NUMBER or reads - {*_IGNORE_MAY_READ}:
                    raise self._faults.add(
                        condition.span,
                        f"`ignore {target}` goes by {listing(_IGNORE_MAY_READ, last='or')} alone",
                        "nobody may be left out for how the model treats them; write, for "
                        "example, size < 30",
                    )
                ignores.append(model.Ignore(condition, self._because(statement.because)))
        return tuple(ignores)

    def _ignore_unknown(self) -> model.IgnoreUnknown | None:
        statement = self._one(self._all(tree.IgnoreUnknown), "ignore unknown")
        if statement is None:
            return None
        share = statement.share.value if statement.share else 1.0
        if statement.share and share > 1:
            hint = "write a share of all rows, such as 5%"
            self._faults.add(statement.share.span, "a share is at most 100%", hint)
        return model.IgnoreUnknown(share, self._because(statement.because), statement.span)

    def _objective(self) -> model.Objective | None:
        statement = self._one(self._all(tree.Objective), "minimize` or `maximize")
        if statement is not None:
            with self._faults.recovering():
                across = self._attributes.groupings(statement.across)
                value = self._typer.expression(statement.value)
                if value.shape is not Shape.NUMBER:
                    worst = "max" if statement.direction == "minimize" else "min"
                    raise self._faults.add(
                        value.span,
                        f"an objective is one number, and this is {value.shape.value}",
                        f"aggregate it, as in {worst}({value.text})",
                    )
                self._check_references(value, across)
                return model.Objective(statement.direction, value, across)
        return None

    def _waivers(self) -> tuple[model.Waiver, ...]:
        waivers = []
        for statement in self._all(tree.Waiver):
            with self._faults.recovering():
                across = self._attributes.groupings(statement.across)
                rule = self._rule_named(statement.rule)
                judged = rule.across or self._groupings
                if judged and not set(map(grouping_key, across)) <= set(map(grouping_key, judged)):
                    raise self._faults.add(
                        (statement.across or statement).span,
                        f"`{rule.name}` is not judged on this grouping",
                        f"it is judged on {listing([grouping_text(g) for g in judged])}",
                    )
                because = self._because(statement.because)
                waivers.append(
                    model.Waiver(rule.name, across, statement.until, because, statement.span)
                )
        return tuple(waivers)

    def _examples(self, ignores: tuple[model.Ignore, ...]) -> tuple[model.Example, ...]:
        examples = []
        for statement in self._all(tree.Example):
            with self._faults.recovering():
                tools = (self._typer, self._attributes, self._faults)
                examples.append(compile_example(statement, self._rule_named, ignores, *tools))
        return tuple(examples)
