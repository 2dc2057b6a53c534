"""The user's estimator, fitted again and again to one set of rows.

In a search or an ensemble, each step that decides gets sample weights, with no routing from the
user. A step that takes none, resamples or needs the groups is an error.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from inspect import getattr_static
from typing import Any

import numpy as np
from fairlearn.reductions import Moment
from sklearn.base import BaseEstimator, clone
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from fairpolicy._arrays import Floats, Ints, Mask
from fairpolicy.errors import DataError
from fairpolicy.inputs.adapters.models import rows_of
from fairpolicy.inputs.adapters.parts import (
    PREDICTIONS,
    Part,
    parameters_of,
    parts_of,
    refitted_parts,
)
from fairpolicy.reductions.learner.folds import can_learn
from fairpolicy.reductions.learner.readings import Readings
from fairpolicy.reductions.learner.sensitive_columns import Blanking
from fairpolicy.reductions.learner.weighting import Weighting
from fairpolicy.selection import Scorer


class Learner:
    """A pipeline's transformers are fitted once, to the true labels; only its last step refits.

    With `reweights`, a learner that cannot be weighted is refused before its first fit.
    `weights` are those of the plain fit, and `calls` counts the fits so far.
    """

    fits_a_model = 1

    def __init__(
        self,
        estimator: Any,
        X: Any,
        y: Any,
        weights: Floats | None,
        seed: int | None,
        blanking: Blanking | None,
        reweights: bool = True,
    ) -> None:
        if isinstance(estimator, type) or not hasattr(estimator, "fit"):
            raise DataError(
                f"the estimator {estimator!r} cannot be fitted",
                "pass an instance with fit and predict, such as LogisticRegression()",
            )
        self.is_refitted = not any(
            part.decides and isinstance(part.model, FrozenEstimator) for part in parts_of(estimator)
        )
        estimator = clone(estimator, safe=False)
        for part in refitted_parts(estimator):
            _refuse_need_of_groups(part)
            if seed is not None and getattr(part.model, "random_state", 0) is None:
                part.model.random_state = seed
        self.transformers: list[Any] = [blanking] if blanking else []
        self.fit_rows = transformed(self.transformers, X)
        while _is_plain_pipeline(estimator):
            if len(estimator) > 1:
                head = Pipeline(
                    estimator.steps[:-1], memory=estimator.memory, verbose=estimator.verbose
                )
                self.transformers.append(head)
                self.fit_rows = head.fit_transform(self.fit_rows, y)
            estimator = estimator[-1]
        self._estimator = estimator
        self._weighting = Weighting(estimator, self.fit_rows, y) if reweights else None
        # These rows may differ from `fit_rows`, which a target encoder cross-fits.
        self.readings = Readings(transformed(self.transformers, X), len(y))
        self.y = y
        self.weights = weights
        self.calls = 0

    @cached_property
    def plain(self) -> Any:
        """The model that the user would have fitted without us."""
        return self.fit(self.y, self.weights)

    def can_learn(self, labels: Any) -> bool:
        """Whether every fit would see each of the labels, as a fit to all the rows does."""
        return True

    def fit(self, y: Any, weights: Floats | None, among: Mask | None = None) -> Any:
        """Fits a new model, to the rows `among` if they are given."""
        self.calls += 1
        rows = self.fit_rows
        if among is not None and not among.all():
            chosen = np.flatnonzero(among)
            rows, y, weights = (rows_of(values, chosen) for values in (rows, y, weights))
        if weights is None:
            model = clone(self._estimator, safe=False)
            model.fit(rows, y)
        else:
            assert self._weighting
            model = self._weighting.fit(rows, y, weights)
        if not hasattr(model, "predict"):
            raise DataError(
                f"the fitted {type(model).__name__} has no predict method",
                "use a learner that predicts; a search must refit",
            )
        return model


class CrossedLearner:
    """A learner whose every model has twins: the same fit, without each fold in turn.

    `fold` is each row's fold. The `readings` have each row twice: first as the model predicts it,
    and then as the twin that never saw it does.
    """

    def __init__(self, learner: Learner, fold: Ints) -> None:
        self.uncrossed = learner
        self.fold = fold
        self.fold_count = int(fold.max()) + 1
        self.fits_a_model = 1 + self.fold_count
        self.transformers = learner.transformers
        self.y = learner.y
        self.weights = learner.weights
        # Both are by a model's id. A recipe holds its model, so that no other can take that id.
        self._recipes: dict[int, tuple[Any, Any, Floats | None, Mask | None]] = {}
        self._twins: dict[int, list[Any]] = {}

    @property
    def plain(self) -> Any:
        return self.uncrossed.plain

    @property
    def calls(self) -> int:
        return self.uncrossed.calls

    @cached_property
    def readings(self) -> Readings:
        return _CrossedReadings(self)

    def can_learn(self, labels: Any) -> bool:
        """Whether every twin would see each of the labels."""
        return can_learn(labels, self.fold)

    def fit(self, y: Any, weights: Floats | None, among: Mask | None = None) -> Any:
        """Fits a new model. Its twins are fitted when they are first needed."""
        model = self.uncrossed.fit(y, weights, among)
        self._recipes[id(model)] = model, y, weights, among
        return model

    def twins(self, model: Any) -> list[Any]:
        if id(model) not in self._twins:
            if model is self.plain:
                y, weights, among = self.y, self.weights, None
            else:
                _, y, weights, among = self._recipes[id(model)]
            masks = [self.fold != fold for fold in range(self.fold_count)]
            if among is not None:
                masks = [mask & among for mask in masks]
            self._twins[id(model)] = [self.uncrossed.fit(y, weights, mask) for mask in masks]
        return self._twins[id(model)]


AnyLearner = Learner | CrossedLearner


class _CrossedReadings(Readings):
    """Its `rows` are those of each fold."""

    def __init__(self, learner: CrossedLearner) -> None:
        self._learner = learner
        held_out = [np.flatnonzero(learner.fold == fold) for fold in range(learner.fold_count)]
        self._order = np.argsort(np.concatenate(held_out))
        by_fold = [rows_of(learner.uncrossed.fit_rows, rows) for rows in held_out]
        super().__init__(by_fold, 2 * len(learner.fold))

    def _read(self, reader: Callable[..., Any], model: Any, *arguments: Any) -> Any:
        pairs = zip(self._learner.twins(model), self.rows, strict=True)
        unseen = np.concatenate([reader(twin, rows, *arguments) for twin, rows in pairs])
        seen = self._learner.uncrossed.readings.of(reader, model, *arguments)
        return np.concatenate([seen, unseen[self._order]])


def _is_plain_pipeline(estimator: Any) -> bool:
    """A subclass that fits or predicts in its own way, as imblearn's does, is kept whole."""
    return isinstance(estimator, Pipeline) and all(
        getattr_static(estimator, method) is getattr_static(Pipeline, method)
        for method in ("fit", "_fit", "_iter", *PREDICTIONS)
    )


def _refuse_need_of_groups(part: Part) -> None:
    groups = parameters_of(part.model, "fit").get("sensitive_features")
    scoring = getattr(part.model, "scoring", None)
    scorers = scoring.values() if isinstance(scoring, dict) else [scoring]
    if any(isinstance(scorer, Scorer) for scorer in scorers):
        raise DataError(
            f"{part.name} scores by a policy, and a learner is given no sensitive features",
            "put the search around the estimator that trains, and not inside it",
        )
    is_reduction = isinstance(getattr(part.model, "constraints", None), Moment)
    if is_reduction or (groups and groups.default is groups.empty):
        raise DataError(
            f"{part.name} needs sensitive features, and a learner is given none",
            "pass the plain learner that is inside it; group_thresholds=True sets a threshold "
            "for each group",
        )


def transformed(transformers: list[Any], X: Any) -> Any:
    for transformer in transformers:
        X = transformer.transform(X)
    return X


def inherit_input_tags(tags: Any, estimator: Any) -> Any:
    """X goes to the estimator untouched, so what it accepts, we do."""
    if isinstance(estimator, BaseEstimator):
        tags.input_tags = replace(get_tags(estimator).input_tags, pairwise=False)
    return tags
