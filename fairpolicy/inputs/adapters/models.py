"""A fitted model's predictions to cells."""

import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.utils import indexable

from fairpolicy._arrays import Ints, Mask
from fairpolicy.cells.dataset import Dataset
from fairpolicy.cells.layout import Layout
from fairpolicy.cells.needs import Needs
from fairpolicy.errors import DataError, option, quoted
from fairpolicy.inputs.adapters.arrays import Arrays, check_indexes, gather, is_by_name
from fairpolicy.inputs.adapters.fitted_groups import fitted_groups
from fairpolicy.inputs.adapters.functions import (
    Functions,
    check_functions,
    dataset_with,
    needs_beside,
)
from fairpolicy.inputs.adapters.parts import PREDICTIONS, parameters_of, parts_of, with_method
from fairpolicy.inputs.adapters.row_by_row import excluded_rows, sides_of
from fairpolicy.inputs.labels import class_key, class_keys
from fairpolicy.inputs.roles import as_classes, takes_pos_label
from fairpolicy.inputs.settings import Settings
from fairpolicy.inputs.values import as_text, factorize
from fairpolicy.language.expressions import metric_named
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.rows import Classes, Cutoffs, Rank

_AS_OUTCOMES = "A decision counts as positive where the model predicts a positive outcome."
_CHANCES = (
    "This model's scores are its chances of a positive decision. They are no estimate of risk, and "
    "a threshold on them gives other decisions than `predict` does."
)


@dataclass(frozen=True)
class PredictedRows:
    """A model's predictions beside the other inputs, in `arrays`.

    `X` and `features` have only the rows that are `kept`, which no `exclude` removes.
    """

    policy: TypedPolicy
    arrays: Arrays
    estimator: Any
    X: Any
    features: Mapping[str, Any]
    kept: Ints
    settings: Settings
    random_state: int
    notes: tuple[str, ...]
    functions: Functions

    def read(self) -> tuple[Dataset, Layout]:
        layout = self.arrays.layout(self.policy)
        dataset = dataset_with(self.functions, self.policy, self.arrays, layout)
        dataset = dataset.with_notes(*self.notes)
        origin = {"source": type(self.estimator).__name__, "random_state": self.random_state}
        return dataset.with_provenance(**origin), layout

    def predict(self, X: Any, features: Mapping[str, Any], needs: Needs) -> dict[str, Any]:
        """The vectors that are needed, by role, for other rows."""
        model = _Model(self.estimator, features, self.random_state)
        return _predictions(self.policy, model, X, needs, self.settings)[0]


def predicted_rows(
    policy: TypedPolicy,
    estimator: Any,
    X: Any,
    y: Any,
    features: tuple[Any, Any],
    values: Any,
    vectors: Mapping[str, Any],
    settings: Settings,
    random_state: int,
    functions: Functions | None = None,
) -> PredictedRows:
    """`features` are the sensitive features and the control features. `vectors` go by role."""
    named = {"sensitive_features": features[0], "control_features": features[1]}
    check_indexes({"X": X, "y": y, **named, "values": values, **vectors})
    # The inputs are checked before the model sees them, as its errors would be less clear.
    arrays = gather(*features, settings, values, y_true=y, **vectors)
    if (given := len(arrays.table)) and hasattr(X, "shape") and X.shape[0] != given:
        raise DataError(
            f"the inputs differ in length: X has {X.shape[0]:,}, the others {given:,}",
            "pass one value a row in each",
        )
    functions = functions or {}
    check_functions(policy, functions, settings.threshold)
    needs = needs_beside(policy, functions)
    in_x = arrays.found_in(X, policy, functions)
    arrays = arrays.with_columns(in_x)
    rows = None
    if (excluded := excluded_rows(policy, arrays)).any():
        if excluded.all():
            raise DataError("the policy excludes every row", "check that they are those you meant")
        rows = np.flatnonzero(~excluded)
        X = rows_of(X, rows)
        named = rows_of(named, rows)
    model = _Model(estimator, named, random_state)
    predicted, pos_label = _predictions(policy, model, X, needs, settings)
    if functions and "y_pred" not in predicted:
        predicted["y_pred"] = model.call("predict", X)
    arrays = replace(arrays, settings=replace(arrays.settings, pos_label=pos_label))
    notes = [f"The policy's statements read {quoted(in_x)} from X."] if in_x else []
    return PredictedRows(
        policy,
        arrays.with_columns(predicted, rows),
        estimator,
        X,
        named,
        np.flatnonzero(~excluded),
        settings,
        random_state,
        (*notes, *dict.fromkeys(model.notes)),
        functions,
    )


def rows_of(data: Any, rows: Ints) -> Any:
    """Takes those rows of X, or of features in any of their forms."""
    if is_by_name(data):
        return {name: rows_of(column, rows) for name, column in data.items()}
    if data is None:
        return None
    if isinstance(data, list | tuple):
        return [data[row] for row in rows]
    (data,) = indexable(data)
    if isinstance(data, np.ndarray) or not hasattr(data, "take"):
        return data[rows]
    return data.take(rows)  # pandas and Arrow


def _predictions(
    policy: TypedPolicy, model: "_Model", X: Any, needs: Needs, settings: Settings
) -> tuple[dict[str, Any], object]:
    """The decisions and scores that are needed, and the `pos_label` to read the table with."""
    needs = replace(needs, as_classes=as_classes(policy, settings))
    decision = policy.whens.get("y_pred")
    pos_label = settings.pos_label
    by_score = settings.threshold is not None or isinstance(decision, Cutoffs | Rank)
    thresholded = by_score and "y_pred" in needs.classes
    vectors = {}
    if "y_pred" in needs.numbers or ("y_pred" in needs.classes and not thresholded):
        vectors["y_pred"] = predicted = model.call("predict", X)
        if not decision and pos_label is None and "y_pred" not in needs.numbers:
            classes, index = factorize(predicted.ravel().tolist())
            known = [*getattr(model.estimator, "classes_", ()), *classes]
            if (sides := _stated_sides(policy, known)) is not None:
                model.notes.append(_AS_OUTCOMES)
                vectors["y_pred"] = sides[len(known) - len(classes) :][index]
                pos_label = 1
    if thresholded or needs.reader_of("y_score"):
        vectors["y_score"] = _scores(policy, model, X, settings.pos_label)
        # `pos_label` may serve only to pick the model's class, and then the table must not get it.
        is_open = _stated_sides(policy, _classes(model.estimator)) is None
        if is_open and not takes_pos_label(policy, needs, settings):
            pos_label = None
    return vectors, pos_label


def _stated_sides(policy: TypedPolicy, classes: list[Any]) -> Mask | None:
    """Which of a model's classes are positive, if `positive outcome` lists them all."""
    outcome = policy.whens.get("y_true")
    if not isinstance(outcome, Classes) or np.isnan(sides := sides_of(outcome, classes)).any():
        return None
    return np.asarray(sides == 1)


def _classes(estimator: Any) -> list[Any]:
    return list(getattr(estimator, "classes_", [0, 1]))


class _Model:
    """fairlearn's models and ours take the groups or a seed when they predict.

    A wrapper may not pass those on, so each step that decides is handed them directly. The whole
    model still makes the prediction, since a wrapper may change what its steps decide.
    """

    def __init__(self, estimator: Any, features: Mapping[str, Any], seed: int) -> None:
        self.estimator = estimator
        self._features = features
        self._seed = seed
        self._seeded = 0
        self.notes: list[str] = []

    def call(self, method: str, X: Any) -> Any:
        model = self.estimator
        name = type(model).__name__
        if not hasattr(model, method):
            raise DataError(
                f"a {name} has no {method} method", "pass a fitted estimator; a search must refit"
            )
        wanted = {*self._features, "random_state"}
        for part in reversed(parts_of(model)[1:]):
            for step_method in PREDICTIONS:
                if part.decides and wanted & parameters_of(part.model, step_method).keys():
                    supply = functools.partial(self._supplied, part.model, step_method, method)
                    model = with_method(model, part.route, step_method, supply)
        self._seeded = 0
        try:
            return np.asarray(self._supplied(model, method, method, getattr(model, method))(X))
        except NotFittedError:
            raise DataError(f"the {name} is not fitted", "call fit first") from None

    def _supplied(
        self, step: Any, method: str, asked: str, function: Callable[..., Any]
    ) -> Callable[..., Any]:
        """Wraps a step's method, to fill in the groups and the seed where its caller gave none."""
        accepted = parameters_of(step, method)

        @functools.wraps(function)
        def call(*values: Any, **named: Any) -> Any:
            lacking = {key for key in list(accepted)[len(values) :] if named.get(key) is None}
            named |= {key: value for key, value in self._features.items() if key in lacking}
            if "random_state" in lacking:
                # Two steps with one seed would draw alike, as they never do in use.
                named["random_state"] = self._seed + self._seeded if self._seeded else self._seed
                self._seeded += 1
            if hasattr(step, "interpolation_dict"):
                features = gather(named["sensitive_features"], self._features["control_features"])
                named["sensitive_features"], notes = fitted_groups(
                    step.interpolation_dict, features
                )
                self.notes += notes
            if asked != "predict" and getattr(step, "_scores_are_chances", False):
                self.notes.append(_CHANCES)
            return function(*values, **named)

        return call


def _scores(policy: TypedPolicy, model: _Model, X: Any, pos_label: object) -> Any:
    """The scores of the positive classes, or of the others where a low score is positive."""
    estimator = model.estimator
    decision = policy.whens.get("y_pred")
    when = decision if isinstance(decision, Cutoffs | Rank) else None
    method = next(
        (name for name in ("predict_proba", "decision_function") if hasattr(estimator, name)), None
    )
    if (
        method is None
        and (when or _reads_errors(policy))
        and isinstance(estimator, BaseEstimator)
        and is_regressor(estimator)
    ):
        return model.call("predict", X)
    if method is None:
        raise DataError(
            f"the policy needs scores, and a {type(estimator).__name__} has neither predict_proba "
            "nor decision_function",
            "pass your own scores to policy.frame(y_score=…)",
        )
    scores = model.call(method, X)
    classes = _classes(estimator)
    is_turned = bool(when and when.low_is_good)
    chosen = _positive_classes(policy, classes, pos_label, is_turned) != is_turned
    names = quoted(map(as_text, compress(classes, chosen)))
    if policy.whens:
        model.notes.append(f"The scores are the model's {method} for {names}.")
    if scores.ndim != 2:
        turned = 1 - scores if method == "predict_proba" else -scores
        return scores if chosen[1] else turned  # A single column is that of the second class.
    if method != "predict_proba" and chosen.sum() > 1:
        raise DataError(
            f"the policy needs one score for {names}, and decision_function gives one for each",
            "use a model with predict_proba, or pass your own scores to policy.frame(y_score=…)",
        )
    total = scores[:, np.flatnonzero(chosen)].sum(axis=1)
    return total.clip(max=1) if chosen.sum() > 1 else total


def _reads_errors(policy: TypedPolicy) -> bool:
    return metric_named("mean_error") in policy.metrics


def _positive_classes(
    policy: TypedPolicy, classes: list[Any], pos_label: object, is_turned: bool
) -> Mask:
    chosen = _stated_sides(policy, classes)
    outcome = policy.whens.get("y_true")
    if chosen is None or pos_label is not None:
        key = "1" if pos_label is None else class_key(pos_label)
        chosen = class_keys(classes) == key
        # A model of risk has its 1 for the bad outcome, and any other for the good one.
        is_doubtful = isinstance(outcome, Classes) and (sides_of(outcome, [1]) == 0).all()
        chosen &= pos_label is not None or not (is_turned or is_doubtful)
    if not chosen.any() or (policy.whens and chosen.all()):
        hint = f"name the positive one with {option('pos_label')}"
        if is_turned:
            hint += "; a low score is positive, so the scores are those of the other"
        raise DataError(
            f"it is not clear whose scores to take: the model's classes are {quoted(classes)}",
            hint,
        )
    return chosen
