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
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags

from fairpolicy._arrays import Floats, Ints, Mask
from fairpolicy.errors import DataError
from fairpolicy.inputs.adapters.models import rows_of
from fairpolicy.inputs.adapters.parts import PREDICTIONS, Part, parameters_of, refitted_parts
from fairpolicy.reductions.learner.readings import Reading
from fairpolicy.reductions.learner.sensitive_columns import Blanking
from fairpolicy.reductions.learner.weighting import Weighting
from fairpolicy.selection import Scorer


class Learner:
    """A pipeline's transformers are fitted once, to the true labels; only its last step refits.

    With `reweights`, a learner that cannot be weighted is refused before its first fit.
    `weights` are those of the plain fit. `fold` must be set before anything is read `crossed`.
    """

    fold: Ints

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
        estimator = clone(estimator, safe=False)
        for part in refitted_parts(estimator):
            _refuse_need_of_groups(part)
            if seed is not None and getattr(part.model, "random_state", 0) is None:
                part.model.random_state = seed
        self.transformers: list[Any] = [blanking] if blanking else []
        self._fit_rows = transformed(self.transformers, X)
        while _is_plain_pipeline(estimator):
            if len(estimator) > 1:
                steps, memory = estimator.steps[:-1], estimator.memory
                self.transformers.append(Pipeline(steps, memory=memory, verbose=estimator.verbose))
                self._fit_rows = self.transformers[-1].fit_transform(self._fit_rows, y)
            estimator = estimator[-1]
        self._estimator = estimator
        self._weighting = Weighting(estimator, self._fit_rows, y) if reweights else None
        # Not always the rows that are fitted: a target encoder cross-fits those.
        self.reading = Reading(transformed(self.transformers, X), len(y))
        self.y, self.weights, self.calls = y, weights, 0
        self._recipes: dict[int, tuple[Any, Any, Floats | None, Mask | None]] = {}
        self._twins: dict[int, list[Any]] = {}

    @cached_property
    def plain(self) -> Any:
        return self.fit(self.y, self.weights)

    @cached_property
    def crossed(self) -> Reading:
        return _Crossed(self)

    def fit(self, y: Any, weights: Floats | None, among: Mask | None = None) -> Any:
        model = self._fit(y, weights, among)
        if hasattr(self, "fold"):
            self._recipes[id(model)] = model, y, weights, among
        return model

    def twins(self, model: Any) -> list[Any]:
        """The same fit without each fold in turn."""
        if id(model) not in self._twins:
            plain = model, self.y, self.weights, None
            _, y, weights, among = plain if model is self.plain else self._recipes[id(model)]
            others = (self.fold != at for at in range(self.fold.max() + 1))
            masks = [own if among is None else own & among for own in others]
            self._twins[id(model)] = [self._fit(y, weights, mask) for mask in masks]
        return self._twins[id(model)]

    def _fit(self, y: Any, weights: Floats | None, among: Mask | None) -> Any:
        self.calls += 1
        rows = self._fit_rows
        if among is not None and not among.all():
            rows, y, weights = (rows_of(own, np.flatnonzero(among)) for own in (rows, y, weights))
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


class _Crossed(Reading):
    """Each training row twice: as a model sees it, and then its twin that never saw that row."""

    def __init__(self, learner: Learner) -> None:
        self._learner, fold = learner, learner.fold
        held = [np.flatnonzero(fold == at) for at in range(fold.max() + 1)]
        self._order = np.argsort(np.concatenate(held))
        super().__init__([rows_of(learner._fit_rows, own) for own in held], 2 * len(fold))

    def _read(self, reader: Callable[..., Any], model: Any, *arguments: Any) -> Any:
        pairs = zip(self._learner.twins(model), self.rows, strict=True)
        unseen = np.concatenate([reader(twin, rows, *arguments) for twin, rows in pairs])
        seen = self._learner.reading.of(reader, model, *arguments)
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
