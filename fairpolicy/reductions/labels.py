"""The two labels that a classifier is trained on, and decides with."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fairpolicy._arrays import Floats, Mask
from fairpolicy.cells.needs import Needs
from fairpolicy.errors import DataError, quoted
from fairpolicy.inputs.adapters.arrays import Arrays
from fairpolicy.inputs.adapters.row_by_row import excluded_rows, sides_of
from fairpolicy.inputs.roles import refuse_overriding, statement_text, tested_columns
from fairpolicy.inputs.settings import Settings
from fairpolicy.inputs.values import as_text
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import match_key
from fairpolicy.language.rows import Classes, Cutoffs
from fairpolicy.reductions.parameters import target_vector, two_classes
from fairpolicy.reductions.sample import gather_rows

_AS_GIVEN = "y as it was given"


class Labelled(NamedTuple):
    """The arrays' `y_true` is 1 for `classes[positive]`. `when` is what divided y, if anything."""

    arrays: Arrays
    classes: Any
    positive: int
    when: Classes | Cutoffs | None = None


def labelled(
    policy: TypedPolicy, X: Any, y: Any, inputs: Sequence[Any], pos_label: Any, needed: bool
) -> Labelled:
    """`inputs` are the last arguments of `gather_rows`. A positive class may not be `needed`."""
    if y is None or not (policy.exclusions or policy.whens):
        classes, positive, labels = two_classes(y, pos_label, needed)
        return Labelled(gather_rows(policy, X, y, labels.astype(int), *inputs), classes, positive)
    _refuse_decisions_by_others(policy)
    arrays = gather_rows(policy, X, y, y, *inputs).with_tested(policy)
    y, kept = arrays.table["y_true"], ~excluded_rows(policy, arrays)
    if not kept.any():
        raise DataError("the policy excludes every row", "check that they are the rows you meant")
    when = _dividing(policy, pos_label)
    if when:
        sides = sides_of(when, y)
        classes, positive = _classes(policy, when, y, sides, kept)
    else:
        classes, positive, _ = two_classes(y[kept].infer_objects(), pos_label, needed)
        sides = np.where(y.isin(classes), y.isin([classes[positive]]), np.nan)
    decision = policy.whens.get("y_pred")
    if isinstance(decision, Classes) and sides_of(decision, classes).tolist() != [
        1 - positive,
        positive,
    ]:
        raise DataError(
            f"the model would decide with y's labels, {quoted([classes[positive]])} for and "
            f"{quoted([classes[1 - positive]])} against, and the policy says: "
            f"{statement_text(policy, 'decision')}",
            "train to a copy of the policy without that `when`, and write the model's decisions "
            "as the policy does before you check them",
        )
    # An `exclude` that reads `y_true` must go on reading it as it was.
    table = arrays.table.assign(**{"y_true": sides, _AS_GIVEN: y})
    settings = replace(arrays.settings, columns={"y_true": _AS_GIVEN})
    return Labelled(Arrays(table, settings), classes, positive, when)


def _refuse_decisions_by_others(policy: TypedPolicy) -> None:
    if not isinstance(policy.whens.get("y_pred"), Classes | None):
        raise DataError(
            "a trained model makes one yes-or-no decision itself, and the policy says: "
            f"{statement_text(policy, 'decision')}",
            "choose among ordinary models with policy.scorer() and policy.refit(), which follow "
            "that statement; or train to a copy of the policy without its `when`",
        )
    if outputs := {"y_pred", "y_score"}.intersection(map(match_key, tested_columns(policy))):
        raise DataError(
            f"the policy's `exclude` reads {quoted(sorted(outputs))}, so the rows to train on "
            "would depend on the model",
            "train to a copy of the policy without that statement, and check the model against "
            "the whole one",
        )


def _dividing(policy: TypedPolicy, pos_label: Any) -> Classes | Cutoffs | None:
    """Where the policy reads no outcomes, y may hold past decisions."""
    when, rule = policy.whens.get("y_true"), "outcome"
    if not when and not Needs(policy.all_metrics, spread=False).reader_of("y_true"):
        when, rule = policy.whens.get("y_pred"), "decision"
    if not isinstance(when, Classes | Cutoffs):
        return None
    refuse_overriding(policy, rule, Settings(pos_label=pos_label), "pos_label")
    return when


def _classes(
    policy: TypedPolicy, when: Classes | Cutoffs, y: pd.Series, sides: Floats, kept: Mask
) -> tuple[Any, int]:
    """The commonest value of each side stands for it; of a number, 1 and 0 do."""
    said = statement_text(policy, "outcome" if "y_true" in policy.whens else "decision")
    for at in np.flatnonzero(kept & np.isnan(sides))[:1]:
        held = "is blank" if not as_text(y[at]) else f"holds {quoted([as_text(y[at])])}"
        raise DataError(
            f"y {held} at position {at}, which is neither positive nor negative under: {said}",
            f"pass the column {quoted([when.column])} as y, or have the policy exclude such rows",
        )
    if not np.ptp(sides[kept]):
        side = "positive" if sides[kept][0] else "negative"
        raise DataError(f"every label in y is {side} under: {said}", "train on rows of both kinds")
    if isinstance(when, Cutoffs):
        return np.array([0, 1]), 1
    against, positive = (y[kept & (sides == side)].value_counts().index[0] for side in (0, 1))
    classes = np.unique(target_vector(pd.Series([against, positive]), None))
    return classes, int(sides_of(when, classes).argmax())
