"""The two labels that a classifier is trained on, and decides with."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils.multiclass import check_classification_targets

from fairpolicy._arrays import Floats, Mask
from fairpolicy.cells.needs import Needs
from fairpolicy.errors import DataError, quoted
from fairpolicy.inputs.adapters.arrays import Arrays
from fairpolicy.inputs.adapters.row_by_row import excluded_rows, sides_of
from fairpolicy.inputs.labels import class_key, positive_key
from fairpolicy.inputs.roles import refuse_overriding, statement_text, tested_columns
from fairpolicy.inputs.settings import Settings
from fairpolicy.inputs.values import as_text
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import match_key
from fairpolicy.language.rows import Classes, Cutoffs
from fairpolicy.reductions.parameters import target_vector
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
    """Finds the two labels and the positive one, and gathers the rows with y encoded as 0 and 1.

    `inputs` are the last arguments of `gather_rows`. `needed` says whether it matters which label
    is positive, as it does not for accuracy.
    """
    if y is None or not (policy.exclusions or policy.whens):
        classes, positive, labels = _two_classes(y, pos_label, needed)
        return Labelled(gather_rows(policy, X, y, labels.astype(int), *inputs), classes, positive)
    _refuse_decisions_by_others(policy)
    arrays = gather_rows(policy, X, y, y, *inputs).with_tested(policy)
    y = arrays.table["y_true"]
    kept = ~excluded_rows(policy, arrays)
    if not kept.any():
        raise DataError("the policy excludes every row", "check that they are the rows you meant")
    when = _dividing(policy, pos_label)
    if when:
        sides = sides_of(when, y)
        classes, positive = _classes(policy, when, y, sides, kept)
    else:
        classes, positive, _ = _two_classes(y[kept].infer_objects(), pos_label, needed)
        sides = np.where(y.isin(classes), y.isin([classes[positive]]), np.nan)
    _refuse_other_labels(policy, classes, positive)
    # An `exclude` that reads `y_true` must go on reading it as it was.
    table = arrays.table.assign(**{"y_true": sides, _AS_GIVEN: y})
    settings = replace(arrays.settings, columns={"y_true": _AS_GIVEN})
    return Labelled(Arrays(table, settings), classes, positive, when)


def _two_classes(y: Any, pos_label: Any, needed: bool) -> tuple[Any, int, Any]:
    """Gives the classes, the positive one's index, and whether each row has it."""
    y = target_vector(y, None)
    try:
        check_classification_targets(y)
        classes = np.unique(y)
    except (TypeError, ValueError) as error:
        raise DataError(f"y cannot be used: {error}", "pass one of two labels a row") from None
    if len(classes) != 2:
        count = "one class" if len(classes) == 1 else f"{len(classes):,} classes"
        raise DataError(
            f"Only binary classification is supported. y has {count}: {quoted(classes)}",
            "pass two labels, such as y == 'good'",
        )
    keys = [class_key(label) for label in classes]
    if keys[0] == keys[1] or "" in keys:
        raise DataError(
            f"the labels {quoted(classes)} are one label, or one is blank", "pass two real labels"
        )
    spellings = {"y_true": dict(zip(keys, map(str, classes), strict=True))}
    key, _ = positive_key(spellings, {"y_true": "y"}, pos_label, needed)
    positive = keys.index(key) if key in keys else 1
    return classes, positive, y == classes[positive]


def _refuse_other_labels(policy: TypedPolicy, classes: Any, positive: int) -> None:
    """The model decides with y's labels, so `positive decision` must divide them as y does."""
    decision = policy.whens.get("y_pred")
    if not isinstance(decision, Classes):
        return
    if sides_of(decision, classes).tolist() != [1 - positive, positive]:
        raise DataError(
            f"the model would decide with y's labels, {quoted([classes[positive]])} for and "
            f"{quoted([classes[1 - positive]])} against, and the policy says: "
            f"{statement_text(policy, 'decision')}",
            "train to a copy of the policy without that `when`, and write the model's decisions "
            "as the policy does before you check them",
        )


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
    """Finds the `when` that divides y. Where no outcomes are read, y may hold past decisions."""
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
    """Each side's commonest value is its label. Where a cut-off divides y, 0 and 1 are."""
    statement = statement_text(policy, "outcome" if "y_true" in policy.whens else "decision")
    undivided = np.flatnonzero(kept & np.isnan(sides))
    if len(undivided):
        row = undivided[0]
        held = f"holds {quoted([as_text(y[row])])}" if as_text(y[row]) else "is blank"
        raise DataError(
            f"y {held} at position {row}, which is neither positive nor negative under: "
            f"{statement}",
            f"pass the column {quoted([when.column])} as y, or have the policy exclude such rows",
        )
    if not np.ptp(sides[kept]):
        side = "positive" if sides[kept][0] else "negative"
        raise DataError(
            f"every label in y is {side} under: {statement}", "train on rows of both kinds"
        )
    if isinstance(when, Cutoffs):
        return np.array([0, 1]), 1
    against, positive = (y[kept & (sides == side)].value_counts().index[0] for side in (0, 1))
    classes = np.unique(target_vector(pd.Series([against, positive]), None))
    return classes, int(sides_of(when, classes).argmax())
