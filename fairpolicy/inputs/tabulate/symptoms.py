"""Signs in the buckets that a table's columns are not what the caller took them for."""

import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from fairpolicy._arrays import Mask
from fairpolicy.cells.doubts import (
    TOO_MANY_TO_BE_RIGHT,
    BaselineIsModel,
    DecisionsAreOutcomes,
    RowSymptom,
    ScoresReversed,
)
from fairpolicy.inputs.tabulate.buckets import Buckets
from fairpolicy.inputs.tabulate.query import MISTAKEN, Query

# Scores run against the outcome if their correlation is this far below 0, or this many errors.
_STRONG, _SIGNIFICANT = 0.5, 2.5

Facts = Sequence[Mapping[str, Mask]]  # for each cut-off, what is true of each set of rows


def symptoms(query: Query, buckets: Buckets, label: Mask, facts: Facts) -> Iterator[RowSymptom]:
    """`buckets` are those that are measured, and `label` says whose outcome is positive."""
    columns, people = query.columns.roles, round(buckets.people.sum())
    yield from _copied_outcomes(query, buckets, facts, people)
    reads_both_models = {"y_pred", "y_baseline"} <= query.needs.classes
    if reads_both_models and any((f["decision"] == f["baseline_decision"]).all() for f in facts):
        yield BaselineIsModel(columns["y_baseline"], people)
    if "scores" not in buckets or label.all() or not label.any():
        return
    correlation = _correlation(buckets, label)
    if correlation < -min(_STRONG, _SIGNIFICANT / math.sqrt(max(people, 1))):
        yield ScoresReversed(columns["y_score"], round(correlation, 2), query.thresholded)
    if people >= TOO_MANY_TO_BE_RIGHT and _are_labels(buckets, label):
        yield DecisionsAreOutcomes("y_score", "equal", people)


def _copied_outcomes(
    query: Query, buckets: Buckets, facts: Facts, people: int
) -> Iterator[DecisionsAreOutcomes]:
    columns, both = query.columns.roles, {"y_true", "y_pred"}
    if "y_true" in columns and columns["y_true"] == columns.get("y_pred"):
        yield DecisionsAreOutcomes("y_pred", "one column", people)
    elif people < TOO_MANY_TO_BE_RIGHT:
        return
    elif both <= query.needs.classes:
        if any(at_cutoff["correct"].all() for at_cutoff in facts):
            yield DecisionsAreOutcomes("y_pred", "equal", people)
        elif not all(at_cutoff["correct"].any() for at_cutoff in facts):
            yield DecisionsAreOutcomes("y_pred", "opposite", people)
    elif MISTAKEN in buckets and not buckets.floats(MISTAKEN).any():
        yield DecisionsAreOutcomes("y_pred", "equal", people)


def _are_labels(buckets: Buckets, label: Mask) -> bool:
    """Whether each score is 1 for a positive outcome, and 0 for a negative one."""
    return all((buckets.floats(f"{end}_y_score") == label).all() for end in ("min", "max"))


def _correlation(buckets: Buckets, label: Mask) -> float:
    share = buckets.people / buckets.people.sum()
    mean, square = (buckets.floats(name) / buckets.people for name in ("scores", "squared_scores"))
    if buckets.floats("min_y_score").min() == buckets.floats("max_y_score").max():
        return 0.0
    with np.errstate(all="ignore"):
        covariance = share @ (mean * label) - (share @ mean) * (share @ label)
        spreads = (share @ square - (share @ mean) ** 2) * (share @ label) * (share @ ~label)
        return float(covariance / np.sqrt(spreads))
