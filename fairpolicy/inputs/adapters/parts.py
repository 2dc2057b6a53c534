"""The models inside a model, and which of them decide.

A Pipeline, a search, an ensemble and a user's own wrapper all keep their parts in attributes, so
the parts are found there, and no kind of wrapper has to be known.
"""

from __future__ import annotations

import copy
import inspect
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline

PREDICTIONS = ("predict", "predict_proba", "decision_function")
_METHODS = ("fit", "fit_resample", "get_n_splits", *PREDICTIONS)
_CONTAINERS = (list, tuple, dict)

_Route = tuple[Any, ...]


@dataclass(frozen=True)
class Part:
    """`holders` are the models around it, and `route` the names and positions that lead to it.

    It `decides` if its predictions go into the whole model's, as a transformer's do not.
    """

    model: Any
    holders: tuple[Any, ...] = ()
    route: _Route = ()
    decides: bool = True

    @property
    def name(self) -> str:
        """Such as: the SVC inside the GridSearchCV"""
        names = [type(model).__name__ for model in (self.model, *self.holders[:1])]
        return "the " + " inside the ".join(names)


def parts_of(model: Any) -> list[Part]:
    """The model itself, and then each estimator and splitter in it, a holder before its parts."""
    parts = [Part(model)]
    for part in parts:
        holder, holders = part.model, (*part.holders, part.model)
        for route, inner in _held(getattr(holder, "__dict__", {}), part.route):
            if not any(inner is outer for outer in holders):
                is_last = not isinstance(holder, Pipeline) or inner is holder.steps[-1][1]
                # Some wrappers have a method only once fitted, and some only by `__getattr__`.
                predicts = _offers(type(inner), PREDICTIONS) or _offers(inner, PREDICTIONS)
                parts.append(Part(inner, holders, route, part.decides and is_last and predicts))
    return parts


def refitted_parts(model: Any) -> list[Part]:
    return [
        part
        for part in parts_of(model)
        if not any(isinstance(each, FrozenEstimator) for each in (*part.holders, part.model))
    ]


def with_method(model: Any, route: _Route, name: str, wrap: Callable[[Any], Any]) -> Any:
    """The model with one part's method wrapped. Only what lies on the route is copied."""
    if isinstance(model, tuple):
        items = with_method(list(model), route, name, wrap)
        return getattr(model, "_make", type(model))(items)
    twin = copy.copy(model)
    held: Any = twin
    if not isinstance(model, _CONTAINERS):
        held = vars(twin)
        held.update(vars(model))  # `copy` leaves out what a model keeps from its pickle
    if route:
        held[route[0]] = with_method(held[route[0]], route[1:], name, wrap)
    else:
        held[name] = wrap(getattr(twin, name))
    return twin


def parameters_of(model: Any, method: str) -> Mapping[str, inspect.Parameter]:
    """Empty if there is no such method, or it is compiled and does not tell."""
    try:
        return inspect.signature(getattr(model, method)).parameters
    except (AttributeError, TypeError, ValueError):
        return {}


def _held(container: Any, route: _Route, depth: int = 4) -> Iterator[tuple[_Route, Any]]:
    """The deepest that scikit-learn goes is a list of grids, each with lists of estimators."""
    is_dict = isinstance(container, dict)
    kinds = set(map(type, container.values() if is_dict else container))
    models = {kind for kind in kinds if _offers(kind, _METHODS)}
    nested = {kind for kind in kinds - models if depth and issubclass(kind, _CONTAINERS)}
    if models or nested:
        items = container.items() if is_dict else enumerate(container)
        for key, value in items:
            if type(value) in models:
                yield (*route, key), value
            elif type(value) in nested:
                yield from _held(value, (*route, key), depth - 1)


def _offers(model: object, methods: tuple[str, ...]) -> bool:
    return any(hasattr(model, method) for method in methods)
