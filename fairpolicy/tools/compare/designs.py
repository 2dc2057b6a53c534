"""The designs under which models are ranked: the policy's own, and a standard panel.

There is one ranking for each measure that the policy reads in groups, on each grouping. A rule on
each group or pair ranks by its worst value, and a model counts at its worst stratum. Tests, pooled
values and counts rank nothing.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from fairpolicy.judge.judgement import Judgement
from fairpolicy.language import expressions as typed
from fairpolicy.language.expressions import Aggregation, Comparison, Expression, Shape
from fairpolicy.language.model import Grouping
from fairpolicy.language.names import AnyOf, grouping_names
from fairpolicy.language.units import Unit, is_never_negative, unit_of
from fairpolicy.measures.comparisons import COMPARERS
from fairpolicy.measures.modes import SignificanceTest, mode_of
from fairpolicy.results.check import Check


@dataclass(frozen=True)
class RankingDesign:
    """One number for a model. `names` are the policy's rules and definitions that use it."""

    expression: Expression
    lower_is_better: bool = True
    names: tuple[str, ...] = ()


@dataclass(frozen=True)
class Contest:
    """What the models are ranked on: one measure of the groups of one grouping."""

    subject: Expression
    grouping: Grouping
    designs: list[RankingDesign]


def contests(check: Check) -> tuple[list[Contest], list[str]]:
    """Also returns the names of the scores of which it is not known whether more is better."""
    judgement = check.judgement
    in_rules = list(_in_rules(judgement))
    in_scores, undirected = _in_scores(check, [design for design, _ in in_rules])
    stated: dict[tuple[Expression, Grouping], list[RankingDesign]] = {}
    for design, grouping in in_rules + in_scores:
        for subject in _subjects(design.expression):
            stated.setdefault((subject, grouping), []).append(design)
    if not stated:
        stated = {
            (metric, grouping): []
            for metric in judgement.policy.metrics
            for grouping in judgement.layout.groupings
            if not metric.reads_only_counts
        }
    ranked = [
        Contest(subject, grouping, _merged([*designs, *standard_panel(subject)]))
        for (subject, grouping), designs in stated.items()
        if not isinstance(grouping, AnyOf)
    ]
    return ranked, undirected


def standard_panel(subject: Expression) -> Iterator[RankingDesign]:
    """Covers Monnier and George's choices: comparison, aggregation, threshold and weights."""
    pairs = Comparison(subject, "one_vs_all", text=f"one_vs_all({subject.text})")
    to_mean = Comparison(subject, "one_vs_mean", text=f"one_vs_mean({subject.text})")
    for vector in (pairs, to_mean):
        yield RankingDesign(Aggregation("max", (vector,), text=f"max({vector.text})"))
        yield RankingDesign(Aggregation("lq", (vector,), (1.0,), text=f"l1({vector.text})"))
    yield RankingDesign(Aggregation("lq", (pairs,), (2.0,), text=f"l2({pairs.text})"))
    yield RankingDesign(
        Aggregation("top_mean", (pairs,), (0.25,), text=f"top_mean({pairs.text}, 25%)")
    )
    if unit_of(subject) is Unit.PERCENT:
        text = f"share_above({pairs.text}, 0.05)"
        yield RankingDesign(Aggregation("share_above", (pairs,), (0.05,), text=text))
    for weight in ("size", "inverse_size"):
        text = f"max({pairs.text}) weighted by {weight}"
        yield RankingDesign(Aggregation("max", (pairs,), weight=weight, text=text))
    if is_never_negative(subject):
        ratios = replace(pairs, mode="ratio", text=f"one_vs_all({subject.text}, ratio)")
        yield RankingDesign(Aggregation("min", (ratios,), text=f"min({ratios.text})"), False)
    if typed.proportion_in(subject):
        yield RankingDesign(typed.Dependence(subject, text=f"all_in_one({subject.text})"))


def _in_rules(judgement: Judgement) -> Iterator[tuple[RankingDesign, Grouping]]:
    """A condition on each group or pair is as good as its worst value."""
    written = {expression: expression for expression in judgement.policy.definitions.values()}
    rulings = sorted(judgement.rulings, key=lambda ruling: ruling.rule.level != "require")
    for rule, grouping in dict.fromkeys((ruling.rule, ruling.grouping) for ruling in rulings):
        for node in typed.walk(rule.condition):
            if not isinstance(node, typed.Inequality):
                continue
            smaller, larger = node.sides
            if smaller.metrics and larger.metrics:
                continue
            lower_is_better = bool(smaller.metrics)
            side = smaller if lower_is_better else larger
            side = written.get(side, side)
            if side.shape is not Shape.NUMBER:
                kind = "max" if lower_is_better else "min"
                side = Aggregation(kind, (side,), text=f"{kind}({side.text})")
            yield RankingDesign(side, lower_is_better, (rule.name,)), grouping


def _in_scores(
    check: Check, in_rules: list[RankingDesign]
) -> tuple[list[tuple[RankingDesign, Grouping]], list[str]]:
    """The designs of the policy's definitions, and the names of those that have no direction."""
    directions = {design.expression: design.lower_is_better for design in in_rules}
    layout = check.judgement.layout
    groupings = {tuple(grouping_names(grouping)): grouping for grouping in layout.groupings}
    scored = dict.fromkeys((score.name, tuple(score.grouping)) for score in check.outcome.scores)
    designs = []
    undirected = []
    for name, attributes in scored:
        expression = check.judgement.policy.definitions[name]
        lower_is_better = directions.get(expression, _lower_is_better(expression))
        if lower_is_better is not None:
            design = RankingDesign(expression, lower_is_better, (name,))
            designs.append((design, groupings.get(attributes, attributes)))
        elif _subjects(expression) and name not in undirected:
            undirected.append(name)
    return designs, undirected


def _lower_is_better(expression: Expression) -> bool | None:
    """For a score that no rule limits: gaps should be small, and ratios that end at 1 large."""
    if isinstance(expression, typed.Dependence):
        return True
    if not isinstance(expression, Aggregation):
        return None
    directions = set()
    for vector in expression.operands:
        if not isinstance(vector, Comparison):
            return None
        ends_at_one = vector.mode == "ratio" and COMPARERS[vector.kind].from_top
        if vector.mode not in {"gap", "smd", "shortfall"} and not ends_at_one:
            return None
        directions.add(ends_at_one == (expression.kind == "share_below"))
    return directions.pop() if len(directions) == 1 else None


def _subjects(expression: Expression) -> list[Expression]:
    """What it measures in each group. A p-value measures evidence, and so does not rank."""
    stops = Comparison | typed.Dependence | typed.Overall
    subjects: list[Expression] = []
    for node in typed.walk(expression, into=lambda node: not isinstance(node, stops)):
        if isinstance(node, Comparison) and isinstance(mode_of(node), SignificanceTest):
            return []
        if isinstance(node, Comparison | typed.Dependence):
            subjects.append(node.operand)
        elif isinstance(node, typed.Metric):
            subjects.append(node)
    return [subject for subject in dict.fromkeys(subjects) if not subject.reads_only_counts]


def _merged(designs: list[RankingDesign]) -> list[RankingDesign]:
    """Each design once, with all the names under which the policy uses it."""
    merged: dict[tuple[Expression, bool], RankingDesign] = {}
    for design in designs:
        key = design.expression, design.lower_is_better
        first = merged.setdefault(key, design)
        merged[key] = replace(first, names=tuple(dict.fromkeys(first.names + design.names)))
    return list(merged.values())
