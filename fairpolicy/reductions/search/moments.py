"""Linear functions of a measure's terms, as fairlearn's moments."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from fairlearn.reductions import ClassificationMoment, Moment

from fairpolicy._arrays import Floats
from fairpolicy.reductions.program.terms import Terms


class LinearMoment(Moment):  # type: ignore[misc]
    """`factors @ terms <= limits`, while `goal @ terms` is minimised."""

    def define(
        self, measure: Terms, factors: Floats, limits: pd.Series, goal: Floats
    ) -> LinearMoment:
        self._measure, self._factors, self._limits, self._goal = measure, factors, limits, goal
        return self

    def load_data(self, X: Any, y: Any, *_: Any, **features: Any) -> None:
        """The measure already holds the groups and the weights."""
        super().load_data(X, pd.Series(self._measure.y))

    @property
    def index(self) -> pd.Index:
        return self._limits.index

    def gamma(self, predictor: Callable[[Any], Any]) -> pd.Series:
        predictions = np.asarray(predictor(self.X), dtype=float).ravel()
        return pd.Series(self._factors @ self._measure.terms(predictions), self.index)

    def bound(self) -> pd.Series:
        return self._limits

    def project_lambda(self, lambda_vec: pd.Series) -> pd.Series:
        return lambda_vec

    def signed_weights(self, lambda_vec: pd.Series | None = None) -> pd.Series:
        prices = self._factors[0] if lambda_vec is None else np.asarray(lambda_vec) @ self._factors
        # fairlearn's own moments weigh a row by 1, not by 1/n.
        return pd.Series(self._measure.row_weights(prices) * len(self._measure.y))

    def default_objective(self) -> LinearMoment:
        kind = RateMoment if isinstance(self, RateMoment) else LinearMoment
        return kind().define(self._measure, self._goal[None], pd.Series([0.0]), self._goal)


class RateMoment(LinearMoment, ClassificationMoment):  # type: ignore[misc]
    """For classifiers, whose rows fairlearn relabels as well as reweights."""
