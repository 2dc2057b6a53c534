"""What fitted models say about some rows."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.special import expit, softmax

from fairpolicy._arrays import Floats, Mask
from fairpolicy.errors import DataError, quoted

_MOST_REMEMBERED = 24


class Readings:
    """Asks models about transformed rows. Predicting is slow, so recent answers are kept."""

    def __init__(self, rows: Any, count: int) -> None:
        self.rows, self.count = rows, count
        self._known: dict[tuple[object, int], tuple[Any, Any]] = {}

    def of(self, reader: Callable[..., Any], model: Any, *arguments: Any) -> Any:
        """Gives `reader(model, rows, *arguments)`. A reader's `arguments` must never vary."""
        key = reader, id(model)
        # The model is kept too, so that no other can take its id.
        known = self._known.pop(key, None) or (model, self._read(reader, model, *arguments))
        if len(self._known) == _MOST_REMEMBERED:
            del self._known[next(iter(self._known))]
        self._known[key] = known
        return known[1]

    def _read(self, reader: Callable[..., Any], model: Any, *arguments: Any) -> Any:
        return reader(model, self.rows, *arguments)


def decisions_of(model: Any, rows: Any, classes: Any, positive: int) -> Mask:
    predictions = np.asarray(model.predict(rows)).ravel()
    selected = predictions == classes[positive]
    if (others := ~selected & (predictions != classes[1 - positive])).any():
        raise DataError(
            f"{type(model).__name__} predicts {quoted(np.unique(predictions[others]), 3)}, and "
            f"the labels are {quoted(classes)}",
            "use a classifier; for a number, use MinimaxRegressor",
        )
    return np.asarray(selected)


def numbers_of(model: Any, rows: Any) -> Floats:
    return np.asarray(model.predict(rows), dtype=float).ravel()


def has_scores(model: Any) -> bool:
    return hasattr(model, "decision_function") or hasattr(model, "predict_proba")


def scores_of(model: Any, rows: Any, positive: int) -> Floats:
    """Gives scores that are higher for the class at index `positive`."""
    if hasattr(model, "decision_function"):
        scores: Floats = np.asarray(model.decision_function(rows), float).ravel()
        return scores if positive else -scores
    return np.asarray(model.predict_proba(rows), float)[:, positive]


def chances_of(model: Any, rows: Any) -> Floats:
    """Gives a column a class. Without probabilities, scores are squeezed into 0 to 1."""
    if hasattr(model, "predict_proba"):
        return np.asarray(model.predict_proba(rows), float)
    scores = np.asarray(model.decision_function(rows), float)
    class_count = len(getattr(model, "classes_", (0, 1)))
    if class_count > 2:
        return np.asarray(softmax(scores.reshape(-1, class_count), axis=1))
    scores = scores.ravel()
    return np.asarray(expit([-scores, scores]).T)
