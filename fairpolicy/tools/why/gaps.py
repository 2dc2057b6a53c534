"""The gaps that are to be explained: who is set against whom, and in what."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask
from fairpolicy.cells.dataset import Attribute
from fairpolicy.errors import DataError
from fairpolicy.inputs.settings import Settings
from fairpolicy.judge.evaluator import combine
from fairpolicy.judge.judgement import Judgement
from fairpolicy.judge.verdicts import PASS
from fairpolicy.language import expressions as typed
from fairpolicy.language.combinations import WHY, refused_statements
from fairpolicy.language.expressions import Expression, Metric
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import match_key
from fairpolicy.results.about import identity_of
from fairpolicy.results.cautions import cautions_of
from fairpolicy.results.evidence import evidence_of
from fairpolicy.results.figures import Style
from fairpolicy.results.outcome import PEOPLE, Reading
from fairpolicy.results.plain.disparities import disparity_of, figures_sentence
from fairpolicy.results.plain.drivers import POOLS, reading_of
from fairpolicy.results.plain.phrases import Phrases
from fairpolicy.results.plain.stories import told_of
from fairpolicy.results.rule_results import ExplainedResult, results_of
from fairpolicy.results.shown import most_telling
from fairpolicy.results.wording import policy_title
from fairpolicy.tools.why.records import Feature, Gap, WhyRecord

MOST_GAPS = 12
Coded = Callable[[str], tuple[Attribute, Ints]]  # an attribute, and each row's or cell's code


@dataclass(frozen=True)
class Question:
    """The subject of the `gap` is `slope` times the `metric`, plus a constant."""

    gap: Gap
    metric: Metric | None
    slope: float

    def sides(self, coded: Coded, count: int) -> tuple[Mask, Mask]:
        """Which of `count` rows or cells each side holds."""

        def has(values: Mapping[str, str]) -> Mask:
            matches = np.ones(count, dtype=bool)
            for name, value in values.items():
                attribute, codes = coded(name)
                is_it = [match_key(label) == match_key(value) for label in attribute.labels]
                matches &= np.array([*is_it, False])[codes]
            return matches

        stratum = has(self.gap.stratum)
        first, second = self.gap.sides
        members = stratum & has(first.group or {})
        if second.who == POOLS["rest"] and second.group is None:
            return members, stratum & ~members
        return members, stratum & has(second.group or {})

    def answer(self, features: list[Feature]) -> None:
        self.gap.features = sorted(features, key=lambda feature: -abs(feature.explained))


def refuse_unexplainable(policy: TypedPolicy) -> None:
    if refused_statements(WHY, policy):
        raise DataError(
            "the rows of a matched set differ only in their group, so no feature explains a gap",
            "to see where the gap lies, check it `within` a column",
        )
    if policy.estimate:
        raise DataError(
            "to explain a gap takes each row's own group, and the policy estimates it",
            "use rows whose group is recorded, under a copy of the policy without `estimate`",
        )


def questions_of(
    judgement: Judgement, method: Literal["table", "model"], settings: Settings
) -> tuple[list[Question], WhyRecord]:
    """One for each rule and grouping that does not pass, or else for the nearest to its limit."""
    policy, notes = judgement.policy, list(judgement.dataset.notes)
    worst = list(_worst_results(judgement))
    unmet = [result for result in worst if result.record.verdict != PASS]
    unmet.sort(
        key=lambda result: (result.record.level != "require", result.record.verdict != "fail")
    )
    questions = []
    for result in unmet:
        if question := _question(policy, result):
            questions.append(question)
        else:
            notes.append(
                f"{result.record.name} does not pass, but not for a gap between two sides."
            )
    if not unmet:
        nearest = (_question(policy, result) for result in sorted(worst, key=_room))
        questions = [question for question in nearest if question][:1]
    if len(questions) > MOST_GAPS:
        notes.append(f"Only the first {MOST_GAPS} of {len(questions)} gaps are explained.")
    questions = questions[:MOST_GAPS]
    return questions, WhyRecord(
        method=method,
        policy=identity_of(policy),
        title=policy_title(policy),
        rows=policy.row_noun or PEOPLE,
        people=judgement.cells.people or 0,
        gaps=[question.gap for question in questions],
        cautions=[caution.text for caution in cautions_of(policy, judgement.doubts())],
        notes=notes,
        evidence=evidence_of(policy, judgement.dataset, settings, judgement.day, None),
    )


def _worst_results(judgement: Judgement) -> Iterator[ExplainedResult]:
    """Of each rule on each grouping, in any stratum and at any cut-off."""
    by_place: dict[object, list[ExplainedResult]] = {}
    for ruling in judgement.rulings:
        results = results_of(judgement.policy, ruling)
        by_place.setdefault((ruling.number, ruling.grouping), []).extend(results)
    for results in by_place.values():
        yield from most_telling(results, 1).values()


def _room(result: ExplainedResult) -> float:
    """Rules have units of their own, so the room is a share of the limit."""
    return result.finding.worst.room / (abs(result.record.limit or 0) or 1)


def _question(policy: TypedPolicy, result: ExplainedResult) -> Question | None:
    ruling, finding, record = result
    if finding.stratum is None:
        return None
    told = told_of(policy, result)
    if not told.disparities or told.subject is None:
        return None
    subject, first = told.subject, told.disparities[0].sides[0]
    if first.group is None or subject.reads_only_counts:
        return None
    # The sides are read again, since `controlling for` adjusts them and a floor has only one.
    evaluator = ruling.evaluator(finding.stratum)
    described = [evaluator.panel.described(group) for group in evaluator.kept[0]]

    def again(side: Reading | None) -> Reading:
        if side and side.group:
            return reading_of(evaluator, subject, "groups", described.index(side.group))
        if side and side.who == POOLS["overall"]:
            return reading_of(evaluator, subject, "overall", 0)
        return reading_of(evaluator, subject, "rest", described.index(first.group or {}))

    sides = [again(side) for side in [*told.disparities[0].sides, None][:2]]
    if not np.isfinite([side.value for side in sides]).all():
        return None
    phrases = Phrases(policy, record.cutoff)
    disparity = disparity_of(phrases, subject, sides)
    gap = Gap(
        rule=record.name,
        verdict=record.verdict,
        grouping=record.grouping,
        stratum=record.stratum,
        cutoff=record.cutoff,
        groups=[list(side.group.values()) if side.group else None for side in sides],
        sides=sides,
        measure=subject.text,
        unit=disparity.unit,
        gap=sides[0].value - sides[1].value,
        sentence=figures_sentence(phrases, subject, disparity, Style(disparity.unit)),
    )
    slope = _slope(subject)
    return Question(gap, subject.metrics[0] if slope else None, slope)


def _slope(subject: Expression) -> float:
    """0 unless the subject is a multiple of one metric, plus a constant."""
    points = np.array([0.25, 0.5, 2.0])

    def value(node: Expression) -> Floats:
        if isinstance(node, typed.Arithmetic):
            return combine(node, [value(operand) for operand in node.operands])
        if isinstance(node, typed.Number):
            return np.full(len(points), float(node.value))
        return points if isinstance(node, Metric) else points * np.nan

    slopes = np.diff(value(subject)) / np.diff(points)
    return float(slopes[0]) if len(subject.metrics) == 1 and np.isclose(*slopes) else 0.0
