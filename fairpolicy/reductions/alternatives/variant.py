"""A classifier that is kept from some columns, or decides at another cut-off."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from fairpolicy.errors import DataError
from fairpolicy.reductions.learner.learner import Learner, inherit_input_tags, transformed
from fairpolicy.reductions.learner.readings import has_scores, scores_of
from fairpolicy.reductions.learner.sensitive_columns import Blanking
from fairpolicy.reductions.parameters import checked_rows


def _offers(method: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(getattr(self, "model_", self.estimator), method)


class Variant(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """It takes the same X as `estimator`: the `dropped` positions hold one value for everybody.

    With a `cutoff`, it decides for `pos_label` where that label's probability, or else its
    `decision_function`, is at least that.
    """

    def __init__(
        self,
        estimator: Any,
        dropped: Sequence[int] = (),
        cutoff: float | None = None,
        pos_label: Any = 1,
        random_state: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.dropped = dropped
        self.cutoff = cutoff
        self.pos_label = pos_label
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X = checked_rows(self, X, reset=True)
        y = np.asarray(y)
        blanking = Blanking(X, list(self.dropped)) if self.dropped else None
        weights = None if sample_weight is None else np.asarray(sample_weight, float)
        learner = Learner(
            self.estimator,
            X,
            y,
            weights,
            self.random_state,
            blanking,
            reweights=weights is not None,
        )
        self.model_, self._transformers = learner.plain, learner.transformers
        self.classes_ = np.unique(y)
        return self

    def predict(self, X: Any) -> Any:
        rows = self._rows(X)
        if self.cutoff is None:
            return self.model_.predict(rows)
        positive = int(self.classes_[1] == self.pos_label)
        if hasattr(self.model_, "predict_proba"):
            scores = self.model_.predict_proba(rows)[:, positive]
        elif has_scores(self.model_):
            scores = scores_of(self.model_, rows, positive)
        else:
            raise DataError(
                f"a cut-off needs scores, and {type(self.model_).__name__} gives none",
                "use a learner with predict_proba or decision_function, or leave out cutoffs",
            )
        return self.classes_[((scores >= self.cutoff) == positive).astype(int)]

    @available_if(_offers("predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        rows = self._rows(X)
        return self.model_.predict_proba(rows)

    @available_if(_offers("decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Any:
        """Gives the model's score, whatever the cut-off."""
        rows = self._rows(X)
        return self.model_.decision_function(rows)

    def __sklearn_tags__(self) -> Any:
        return inherit_input_tags(super().__sklearn_tags__(), self.estimator)

    def _rows(self, X: Any) -> Any:
        check_is_fitted(self)
        return transformed(self._transformers, checked_rows(self, X, reset=False))
