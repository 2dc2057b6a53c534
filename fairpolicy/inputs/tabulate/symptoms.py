"""Signs in the buckets that a table's columns are not what the caller took them for."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

import numpy as np

from fairpolicy._arrays import Mask
from fairpolicy.cells.doubts import (
    TOO_MANY_TO_BE_RIGHT,
    BaselineIsModel,
    DecisionsAreOutcomes,
    OneValue,
    RowSymptom,
    ScoresReversed,
    ZeroWeights,
)
from fairpolicy.inputs.buckets import ZERO_WEIGHT, Buckets
from fairpolicy.inputs.criteria import Cut
from fairpolicy.inputs.tabulate.answers import similar_values
from fairpolicy.inputs.tabulate.classify import Classified
from fairpolicy.inputs.tabulate.plan import TablePlan
from fairpolicy.inputs.tabulate.rank_symptoms import rank_symptoms
from fairpolicy.inputs.tabulate.terms import MISSCORED, MISTAKEN, OUTCOMES
from fairpolicy.language.metrics import where_fact

# Scores run against the outcome if their correlation is this far below 0, or this many errors.
_STRONG, _SIGNIFICANT = 0.5, 2.5

_Facts = Sequence[Mapping[str, Mask]]  # for each cut-off, what is true of each set of rows


def table_symptoms(classified: Classified) -> tuple[RowSymptom, ...]:
    measured, positives, scores = classified.measured, classified.positives, classified.scores
    of_buckets = facts = [positives.facts(measured, cut) for cut in positives.cuts(measured)]
    if scores and classified.by_rank:
        facts = [dict(scores.by_decision(cut.chosen).facts) for cut in classified.cuts]
    symptoms = list(_symptoms(classified.plan, measured, positives.labels(measured), facts))
    symptoms += [*rank_symptoms(classified), *_of_own_metrics(classified, measured, of_buckets)]
    kept = classified.validated.kept
    if weightless := round(kept.people[kept.marked(ZERO_WEIGHT)].sum()):
        symptoms.append(ZeroWeights(weightless))
    return tuple(dict.fromkeys(symptoms))


def symptoms_among(classified: Classified, parts: Sequence[Mask]) -> list[tuple[RowSymptom, ...]]:
    """For each part of the measured buckets, the symptoms that it shows by itself."""
    measured, positives = classified.measured, classified.positives
    labels = positives.labels(measured)
    facts = [positives.facts(measured, cut) for cut in positives.cuts(measured)]

    def shown_by(part: Mask) -> tuple[RowSymptom, ...]:
        rows = np.flatnonzero(part)
        if not len(rows):
            return ()
        part_facts = [{name: fact[rows] for name, fact in by_name.items()} for by_name in facts]
        plan, buckets = classified.plan, measured.at(rows)
        return (
            *_symptoms(plan, buckets, labels[rows], part_facts),
            *dict.fromkeys(_of_own_metrics(classified, buckets, part_facts)),
        )

    return [shown_by(part) for part in parts]


def constant_inputs(
    classified: Classified, cut: Cut, part: Mask | slice = slice(None)
) -> frozenset[str]:
    """The inputs that are the same in every row of that part of the measured buckets."""
    plan, measured, positives = classified.plan, classified.measured, classified.positives
    constant = {
        role
        for role in {"y_pred", "y_score"}.intersection(plan.numbers)
        if _is_constant(measured, role, part)
    }
    if "y_pred" in plan.needs.classes:
        decisions = (cut.chosen if positives.is_known else measured.classes("y_pred"))[part]
        if (decisions == decisions[0]).all():
            constant.add("y_pred")
    if "y_baseline" in plan.needs.classes:
        baseline = positives.baseline(measured)
        if baseline.all() or not baseline.any():
            constant.add("y_baseline")
    return frozenset(constant)


def _symptoms(
    plan: TablePlan, buckets: Buckets, label: Mask, facts: _Facts
) -> Iterator[RowSymptom]:
    columns = plan.columns.roles
    people = round(buckets.people.sum())
    if how := _how_outcomes_are_copied(plan, buckets, facts, people):
        yield DecisionsAreOutcomes("y_pred", how, people)
    if {"y_pred", "y_baseline"} <= plan.needs.classes and any(
        (at_cutoff["decision"] == at_cutoff["baseline_decision"]).all() for at_cutoff in facts
    ):
        yield BaselineIsModel(columns["y_baseline"], people)
    if "scores" not in buckets:
        return
    if OUTCOMES not in buckets and (label.all() or not label.any()):
        return
    correlation = _correlation(buckets, label)
    if correlation < -min(_STRONG, _SIGNIFICANT / math.sqrt(max(people, 1))):
        yield ScoresReversed(columns["y_score"], round(correlation, 2), plan.thresholded)
    if people >= TOO_MANY_TO_BE_RIGHT and _scores_are_labels(buckets, label):
        yield DecisionsAreOutcomes("y_score", "equal", people)


def _of_own_metrics(
    classified: Classified, buckets: Buckets, facts: _Facts
) -> Iterator[RowSymptom]:
    for at_cutoff in facts:
        yield from similar_values(classified.table, buckets, at_cutoff)
    for metric, (alias, _) in classified.plan.own_metrics.row_values().items():
        counts = np.any([at_cutoff[where_fact(metric)] for at_cutoff in facts], axis=0)
        counts &= ~np.isnan(buckets.floats(f"min_{alias}"))  # as where each row divides by 0
        if counts.any() and _is_constant(buckets, alias, counts):
            yield OneValue(metric)


def _is_constant(buckets: Buckets, alias: str, part: Mask | slice) -> bool:
    least, most = (buckets.floats(f"{end}_{alias}")[part] for end in ("min", "max"))
    return bool(least.min() == most.max())


def _how_outcomes_are_copied(
    plan: TablePlan, buckets: Buckets, facts: _Facts, people: int
) -> Literal["one column", "equal", "opposite"] | None:
    columns = plan.columns.roles
    if "y_true" in columns and columns["y_true"] == columns.get("y_pred"):
        return "one column"
    if people < TOO_MANY_TO_BE_RIGHT:
        return None
    if {"y_true", "y_pred"} <= plan.needs.classes:
        at_enough = all if plan.policy.classes else any  # One class may well be always right.
        if at_enough(at_cutoff["correct"].all() for at_cutoff in facts):
            return "equal"
        if not all(at_cutoff["correct"].any() for at_cutoff in facts):
            return "opposite"
    elif MISTAKEN in buckets and not buckets.floats(MISTAKEN).any():
        return "equal"
    return None


def _scores_are_labels(buckets: Buckets, label: Mask) -> bool:
    """Whether each score is its outcome: a number, or 1 if positive and 0 if negative."""
    if OUTCOMES in buckets:
        return not buckets.floats(MISSCORED).any()
    return all((buckets.floats(f"{end}_y_score") == label).all() for end in ("min", "max"))


def _correlation(buckets: Buckets, label: Mask) -> float:
    roles = ["y_score", "y_true"] if OUTCOMES in buckets else ["y_score"]
    if any(_is_constant(buckets, role, slice(None)) for role in roles):
        return 0.0
    people = buckets.people
    scores, squared_scores = buckets.floats("scores"), buckets.floats("squared_scores")
    outcomes = people * label, people * label, scores * label
    if OUTCOMES in buckets:
        outcomes = (
            buckets.floats(OUTCOMES),
            buckets.floats("squared_outcomes"),
            buckets.floats("scored_outcomes"),
        )
    s, ss, y, yy, sy = (sums.sum() / people.sum() for sums in (scores, squared_scores, *outcomes))
    with np.errstate(all="ignore"):
        return float((sy - s * y) / np.sqrt((ss - s**2) * (yy - y**2)))
