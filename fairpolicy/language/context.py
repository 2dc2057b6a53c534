"""What statements share while a policy compiles: its names, and the clauses common to several."""

from collections.abc import Callable, Sequence
from itertools import pairwise

from fairpolicy.language import model
from fairpolicy.language.expressions import Comparison, Metric, Node, walk
from fairpolicy.language.faults import Faults, Reported
from fairpolicy.language.metrics import MetricKind, own_metric
from fairpolicy.language.names import AnyOf, grouping_key, grouping_text, match_key
from fairpolicy.language.subgroups import MAX_ATTRIBUTES
from fairpolicy.language.typer import Typer
from fairpolicy.language.vocabulary import RESERVED
from fairpolicy.syntax import tree
from fairpolicy.syntax.source import Span

_Computed = Callable[[tree.Clause, tree.Document, "Context"], MetricKind]


class Context:
    """`policy` holds the kinds of statement that are compiled so far."""

    def __init__(self, document: tree.Document, computed_metric: _Computed) -> None:
        self._computed_metric = computed_metric
        self.policy = model.TypedPolicy(document)
        self.faults = Faults(document.source)
        self.rules: dict[str, model.Rule | None] = {}  # A rule with a fault is None.
        self.definitions: dict[str, tree.Node] = {}
        self.own_metrics: dict[str, Metric] = {}
        self.typer = Typer(
            document, self.faults, self.definitions, self.own_metrics, self._controls
        )
        # For each attribute, by key: what its merged values become, and the groups that they form.
        self.merged: dict[str, tuple[dict[str, str | None], dict[str, str]]] = {}
        # The metrics that these calls make go by names such as `baseline(tpr)` in a result.
        called = {word.text for word, after in pairwise(document.tokens) if after.kind == "LPAR"}
        self._calls = ("cost(", *(f"{name}(" for name in ("baseline", "macro") if name in called))
        self.directions: list[model.Direction] = []
        self.subgroups: list[tuple[AnyOf, tree.Clause]] = []
        self._holds: dict[str, tuple[str, Span]] = {}
        self._spellings: dict[str, str] = {}
        self._subjects: set[tuple[str, str]] = set()
        strata = [name for clause in document.written("within") for name in clause.all(tree.Name)]
        self._strata = grouping_key(name.text for name in strata)
        for statement in document.statements:
            if statement.kind in {"definition", "metric"}:
                self._declare(statement)

    def _declare(self, statement: tree.Clause) -> None:
        """Notes a name beforehand, as it may be used before the statement that gives it."""
        name = statement.first(tree.Name).text
        span = statement.parts[0].span
        if name in RESERVED or name.startswith(self._calls):
            hint = f"choose another name, such as `my_{name}`"
            self.faults.add(span, f"`{name}` is a built-in name", hint)
        elif name in self.definitions or name in self.own_metrics:
            self.faults.add(span, f"`{name}` is defined twice", "rename or delete one")
        elif statement.kind == "definition":
            self.definitions[name] = statement.parts[1]
        else:
            kind = own_metric(name)
            if statement.clauses("over_rows"):
                with self.faults.recovering():
                    kind = self._computed_metric(statement, self.policy.document, self)
            self.own_metrics[name] = Metric(kind, text=name, span=span)

    def attribute(self, name: tree.Name) -> str:
        """The attribute in its one spelling, which is the first that was compiled."""
        if not name.text.strip():
            self.faults.add(name.span, "this name is blank", "write the attribute's name")
        return self._spellings.setdefault(match_key(name.text), name.text.strip())

    def _controls(self, names: Sequence[tree.Name]) -> tuple[str, ...]:
        self.refuse_repeats(names)
        self._refuse_strata(names)
        return tuple(map(self.attribute, names))

    def _refuse_strata(self, names: Sequence[tree.Name]) -> None:
        for name in names:
            if match_key(name.text) in self._strata:
                self.faults.add(
                    name.span,
                    f"`{name.text}` is also under `within`, so it is the same for all "
                    "people who are compared",
                    "use it in one of the two places",
                )

    def subject(self, statement: tree.Clause, problem: str) -> str:
        """The attribute of a statement that may stand once for each."""
        name = statement.first(tree.Name)
        self._refuse_repeat(name, problem, statement.words[0], self._subjects)
        return self.attribute(name)

    def read_as(self, column: str, what: str, span: Span) -> None:
        """Notes that a column is read as `numbers` or as `dates`. It cannot be read as both."""
        first, place = self._holds.setdefault(column, (what, span))
        if first != what:
            line = self.policy.document.source.line_of(place.start)
            problem = f"this reads `{column}` as {what}, and line {line} reads it as {first}"
            self.faults.add(span, problem, "a column holds one or the other")

    def refuse_merged_away(self, attribute: str, value: str, span: Span) -> None:
        """Refuses a value that must name a group, if a merge leaves no such group."""
        sources, _ = self.merged.get(attribute, ({}, {}))
        into = sources.get(match_key(value), value)
        if match_key(into or "") != match_key(value):
            target = f'"{into}"' if into else "unknown"
            problem = f'"{value}" is merged into {target}, so it is no group'
            self.faults.add(span, problem, "name a group that is left after the merges")

    def refuse_repeats(self, items: Sequence[tree.Name | tree.Text]) -> None:
        seen: set[tuple[str, str]] = set()
        for item in items:
            self._refuse_repeat(item, "is listed twice", "", seen)

    def _refuse_repeat(
        self, item: tree.Name | tree.Text, problem: str, kind: str, seen: set[tuple[str, str]]
    ) -> None:
        if (kind, match_key(item.text)) in seen:
            hint = "keep one; letter case and outer spaces make no difference"
            self.faults.add(item.span, f"`{item.text}` {problem}", hint)
        seen.add((kind, match_key(item.text)))

    def values(self, values: Sequence[tree.Text], if_blank: str = "") -> tuple[str, ...]:
        """The values, none of them repeated or blank. Those that name no group have `if_blank`
        as the hint for a blank one."""
        self.refuse_repeats(values)
        for value in values:
            if not value.text.strip():
                what = "a value" if if_blank else "a group's name"
                hint = if_blank or "an empty value is unknown, not a group: see `ignore unknown`"
                self.faults.add(value.span, f"{what} cannot be blank", hint)
        return tuple(value.text.strip() for value in values)

    def across(self, statement: tree.Clause) -> tuple[model.Grouping, ...]:
        return next(map(self.groupings, statement.clauses("across")), ())

    def groupings(self, listed: tree.Clause) -> tuple[model.Grouping, ...]:
        by_key: dict[frozenset[str], model.Grouping] = {}
        for written in listed.clauses("grouping"):
            names = written.all(tree.Name)
            self.refuse_repeats(names)
            self._refuse_strata(names)
            grouping = tuple(map(self.attribute, names))
            if written.all(tree.Number):
                grouping = self._any_of(grouping, written)
            if grouping_key(grouping) in by_key:
                self.faults.add(written.span, "this grouping is listed twice", "delete one")
            by_key[grouping_key(grouping)] = grouping
        return tuple(by_key.values())

    def _any_of(self, attributes: model.Grouping, written: tree.Clause) -> AnyOf:
        depth = written.first(tree.Number)
        most = len(attributes)
        if most > MAX_ATTRIBUTES:
            problem = f"this names {most:,} attributes, and the limit is {MAX_ATTRIBUTES}"
            raise self.faults.add(written.span, problem, "name fewer")
        if depth.value not in range(1, most + 1):
            problem = f"the depth is a whole number from 1 to {most}, the number of attributes"
            raise self.faults.add(depth.span, problem, "for example: any 2 of (sex, race, age)")
        grouping = AnyOf(attributes, int(depth.value))
        # The names of its groups follow the order of the attributes, so the first order is kept.
        for earlier, _ in self.subgroups:
            if grouping_key(earlier) == grouping_key(grouping):
                grouping = earlier
                break
        self.subgroups.append((grouping, written))
        return grouping

    def share(self, statement: tree.Clause) -> float:
        """The share that follows `up to`, or 1 if the statement has none."""
        if not statement.all(tree.Number):
            return 1.0
        share = statement.first(tree.Number)
        if share.value > 1:
            hint = "write a share of all rows, such as 5%"
            self.faults.add(share.span, "a share is at most 100%", hint)
        return share.value

    def because(self, statement: tree.Clause) -> str:
        because = statement.all(tree.Text)[-1]
        if not because.text.strip():
            self.faults.add(because.span, "the reason is blank", "say why, for those who sign")
        return because.text

    def check_references(self, node: Node, across: tuple[model.Grouping, ...]) -> None:
        """Checks that each control and each `one_vs_group` fits the groupings that are judged."""
        groupings = across or self.policy.groupings
        if any(isinstance(grouping, AnyOf) for grouping in groupings):
            return  # `check_subgroups` refuses all that is checked here.
        for name in node.controlled:
            if any(name in grouping for grouping in groupings):
                raise self.faults.add(
                    node.span,
                    f"this controls for `{name}`, which also makes the groups that it compares",
                    f"name groupings without `{name}` after `across`",
                )
        for length in node.reference_lengths:
            if not across and len(self.policy.groupings) > 1:
                raise self.faults.add(
                    node.span,
                    "this reads `one_vs_group`, whose group belongs to one of several groupings",
                    f"say which, as in: across {grouping_text(self.policy.groupings[0])}",
                )
            for grouping in groupings:
                if len(grouping) != length:
                    raise self.faults.add(
                        node.span,
                        f"the reference group does not fit the grouping {grouping_text(grouping)}",
                        'name one value for each attribute, in order, as in ["White", "Male"]',
                    )
        if not self.policy.merges:
            return
        for part in walk(node, into=lambda inner: bool(inner.reference_lengths)):
            if isinstance(part, Comparison) and part.reference:
                for grouping in groupings:
                    for attribute, value in zip(grouping, part.reference.values, strict=True):
                        self.refuse_merged_away(attribute, value, part.span)

    def rule_named(self, name: tree.Name) -> model.Rule:
        if name.text not in self.rules:
            hint = self.faults.guess(name.text, self.rules)
            hint = hint or f"name a rule by writing `require {name.text}: …`"
            raise self.faults.add(name.span, f"no rule is named `{name.text}`", hint)
        rule = self.rules[name.text]
        if rule is None:
            raise Reported
        return rule
