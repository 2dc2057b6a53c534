"""Passes sample weights to each step of a learner that decides, or says why it cannot."""

from __future__ import annotations

import warnings
from typing import Any

from sklearn import config_context
from sklearn.base import BaseEstimator, clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import BaggingClassifier, BaggingRegressor
from sklearn.metrics import get_scorer
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object

from fairpolicy._arrays import Floats
from fairpolicy.errors import DataError
from fairpolicy.inputs.adapters.parts import Part, parameters_of, parts_of, refitted_parts
from fairpolicy.reductions.parameters import warn

_WEIGHT = "sample_weight"
_ONE_FIT = "for a classifier, group_thresholds=True needs only one unweighted fit"


class Weighting:
    """Some wrappers pass weights on only under metadata routing, and some only without it.

    So the user's own setting plays no part: the first way that works is kept.
    """

    def __init__(self, estimator: Any, X: Any, y: Any) -> None:
        parts = refitted_parts(estimator)
        deciding = [part for part in parts if part.decides]
        for part in parts:
            if hasattr(part.model, "fit_resample"):
                raise DataError(
                    f"{part.name} resamples the rows, and training works by reweighting them",
                    "leave that step out, and state the costs of errors as the objective or the "
                    f"loss, as in cost(fp = 1, fn = 5); {_ONE_FIT}",
                )
        for part in filter(_needs_weights, deciding):
            _require_weights(part, X, y)
        self._estimator = estimator
        self._is_wrapper = len(deciding) > 1
        self._routings = [False, True] if self._is_wrapper else [False]
        if any(isinstance(part.model, Pipeline) and _needs_weights(part) for part in deciding):
            self._routings = [True]  # without it, some wrappers leave a Pipeline unweighted

    def fit(self, X: Any, y: Any, weights: Floats) -> Any:
        failures = []
        for routing in self._routings:
            model = clone(self._estimator, safe=False)
            try:
                with config_context(enable_metadata_routing=routing):
                    if routing:
                        _request_weights(model)
                    model.fit(X, y, sample_weight=weights)
            except (TypeError, ValueError, NotImplementedError) as error:
                if not self._is_wrapper or isinstance(error, DataError):
                    raise
                failures.append(error)
            else:
                self._routings = [routing]
                return model
        cause = str(failures[-1]).strip().rpartition("\n")[-1]
        raise DataError(
            f"the {type(model).__name__} could not be fitted with sample weights: {cause}",
            "train the model inside it alone, put the wrapper last in a Pipeline and not around "
            f"one, or name the `scoring` of a step that tunes itself; {_ONE_FIT}",
        ) from failures[-1]


def _needs_weights(part: Part) -> bool:
    """A part needs none inside a wrapper that may spend them, as bagging does by drawing rows."""
    return not any(
        isinstance(holder, BaggingClassifier | BaggingRegressor)
        or (_WEIGHT in parameters_of(holder, "fit") and not _is_scikit_learns(holder))
        for holder in part.holders
    )


def _is_scikit_learns(model: Any) -> bool:
    return str(getattr(model.fit, "__module__", "")).startswith("sklearn.")


def _require_weights(part: Part, X: Any, y: Any) -> None:
    parameters = parameters_of(part.model, "fit")
    if _WEIGHT in parameters:
        is_doubtful = len(parts_of(part.model)) > 1
    elif any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values()):
        is_doubtful = True
    else:
        raise DataError(
            f"{part.name} takes no sample_weight, and training works by reweighting the rows",
            "use a learner that takes it, such as logistic regression, a tree or gradient "
            f"boosting; {_ONE_FIT}",
        )
    if is_doubtful and not _is_scikit_learns(part.model) and _ignores_weights(part.model, X, y):
        raise DataError(
            f"{part.name} accepts sample_weight but does not use it, and training works by "
            "reweighting the rows",
            f"have its fit pass sample_weight on to the model inside; {_ONE_FIT}",
        )


def _ignores_weights(model: Any, X: Any, y: Any) -> bool:
    """A model that reads its weights fails at once when they are not numbers."""
    with warnings.catch_warnings(action="ignore"), config_context(enable_metadata_routing=False):
        try:
            clone(model, safe=False).fit(X, y, sample_weight=object())
        except Exception:
            return False
    return True


def _request_weights(estimator: Any) -> None:
    """Routes weights to the deciding steps and their scorers. A transformer keeps its request."""
    for part in reversed(refitted_parts(estimator)):
        model = part.model
        for method in ("fit", "score"):
            setter = getattr(model, f"set_{method}_request", None)
            if setter and _WEIGHT in parameters_of(model, method):
                # A wrapper's own method would give the requests of its parts too.
                requests = getattr(BaseEstimator.get_metadata_routing(model), method).requests
                if _WEIGHT in requests and (part.decides or requests[_WEIGHT] is None):
                    setter(sample_weight=part.decides)
        if part.decides and getattr(model, "scoring", None) is not None:
            model.scoring = _weighted_scoring(model.scoring)
        is_routed = part.decides and part.holders and _needs_weights(part)
        if is_routed and not get_routing_for_object(model).consumes("fit", [_WEIGHT]):
            raise DataError(
                f"scikit-learn cannot route sample_weight to {part.name}",
                "derive it from sklearn.base.BaseEstimator, and name sample_weight in its fit",
            )


def _weighted_scoring(scoring: Any) -> Any:
    if isinstance(scoring, list | tuple | set):
        scoring = {name: name for name in scoring}
    if isinstance(scoring, dict):
        return {name: _weighted_scoring(scorer) for name, scorer in scoring.items()}
    if scoring == "loss":  # Gradient boosting stops early by this, and it names no scorer.
        return scoring
    scorer = get_scorer(scoring)
    if hasattr(scorer, "set_score_request") and _takes_weights(scorer):
        return scorer.set_score_request(sample_weight=True)
    warn(f"the scoring {scorer!r} takes no sample_weight, so it tunes each fit on unweighted rows")
    return scorer


def _takes_weights(scorer: Any) -> bool:
    """A scorer does not show its function, so it is tried on two rows."""
    X, y = [[0], [1]], [0, 1]
    try:
        with warnings.catch_warnings(action="ignore"):
            scorer(DummyClassifier().fit(X, y), X, y, sample_weight=[1, 1])
    except Exception as error:  # A user's function may refuse these rows in any way.
        return not (isinstance(error, TypeError) and _WEIGHT in str(error))
    return True
