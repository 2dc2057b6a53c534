"""`higher is …` and `rows are`, which change the words and the charts of a report."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from fairpolicy.errors import listing, quoted
from fairpolicy.language import model
from fairpolicy.language.context import Context
from fairpolicy.language.directions import better_way, fixed_way
from fairpolicy.language.english import describe_part
from fairpolicy.language.expressions import Comparison, Expression, Metric, Shape, walk
from fairpolicy.language.metrics import HIGHER, LOWER
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.statements.base import Advice, Day, Section, Statement
from fairpolicy.syntax import tree

_LONGEST_NOUN = 40


class DirectionStatement(Statement[model.Direction]):
    rule = "direction"
    field = "directions"
    kind = "direction"
    section = Section.MEASURED
    is_term = True
    decides_verdicts = False

    def compile(self, written: tree.Clause, context: Context) -> model.Direction:
        way = HIGHER if "better" in written.words else LOWER
        direction = model.Direction(way, (), written.span)
        for name in written.all(tree.Name):
            subject = context.typer.expression(name)
            earlier = replace(context.policy, directions=(*context.directions, direction))
            if problem := _unfit(earlier, subject, way):
                context.faults.add(name.span, f"`{name.text}` {problem}", "take it out of the list")
            direction = replace(direction, subjects=(*direction.subjects, subject))
        context.directions.append(direction)
        return direction

    def say(self, direction: model.Direction, today: Day) -> str:
        subjects = listing([describe_part(subject) for subject in direction.subjects], last="or")
        state = "better" if direction.way == HIGHER else "worse"
        return f"A group is {state} off where {subjects} is higher."

    def advise(self, policy: TypedPolicy, today: Day) -> Advice:
        read = [node for node in walk(*policy.checked) if isinstance(node, Expression)]
        for direction in policy.directions:
            others = tuple(other for other in policy.directions if other is not direction)
            without = replace(policy, directions=others)
            if _ways(policy, read) == _ways(without, read):
                problem = "this gives a direction to nothing that the policy reads"
                yield direction.span, problem, "name a metric of the rules, or delete this"

    def key(self, direction: model.Direction) -> Hashable:
        return direction.way, frozenset(direction.subjects)


def _unfit(earlier: TypedPolicy, subject: Expression, way: int) -> str | None:
    compares = any(isinstance(node, Comparison) for node in walk(subject))
    if subject.shape is not Shape.GROUP or compares:
        return "is not a value that each group has by itself"
    if any(subject in direction.subjects for direction in earlier.directions):
        return "is given a direction twice"
    if isinstance(subject, Metric) and fixed_way(earlier, subject.kind) == -way:
        return "already has the opposite direction"
    return None


def _ways(policy: TypedPolicy, nodes: Sequence[Expression]) -> list[int]:
    return [better_way(policy, node) for node in nodes]


class RowNounStatement(Statement[str]):
    rule = "row_noun"
    field = "row_noun"
    kind = "rows"
    section = Section.MEASURED
    once = "rows are"
    decides_verdicts = False

    def compile(self, written: tree.Clause, context: Context) -> str:
        text = written.first(tree.Text)
        noun = text.text.strip()
        if not 0 < len(noun) <= _LONGEST_NOUN:
            problem = f"this needs a noun of at most {_LONGEST_NOUN} characters"
            context.faults.add(text.span, problem, 'write it in the plural: rows are "recordings"')
        return noun

    def say(self, noun: str, today: Day) -> str:
        return f"Reports call the rows {quoted([noun])}."
