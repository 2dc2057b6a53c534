"""A definition, compiled to a function of a MetricFrame."""

from __future__ import annotations

from typing import Any

import numpy as np

from fairpolicy.data.reading import is_metric_frame
from fairpolicy.data.settings import Settings
from fairpolicy.errors import DataError
from fairpolicy.evaluation.scope import Scope, scopes_of
from fairpolicy.evaluation.tables import by_group
from fairpolicy.language.expressions import Expression, Shape
from fairpolicy.language.model import TypedPolicy


class CompiledDefinition:
    def __init__(self, policy: TypedPolicy, name: str) -> None:
        self._policy, self.__name__ = policy, name

    def __call__(self, frame: Any, *, sizes: Any = None, columns: Any = None) -> Any:
        """Aggregates the frame as it is grouped: a float, or a Series. NaN is undefined."""
        if not is_metric_frame(frame):
            raise DataError(
                f"a definition takes a MetricFrame, not a {type(frame).__name__}",
                "build one with policy.frame(…), or call policy.check(table)",
            )
        import pandas as pd

        from fairpolicy.data.frames import frame_cells, frame_features

        policy, settings = self._policy, Settings(columns=columns or {})
        definition = policy.definitions[self.__name__]
        sensitive, control = frame_features(frame, settings)
        cells = frame_cells(frame, policy, definition.metrics, settings, sizes)
        entries = [
            ((*scope.panel.stratum.values(), *key), value)
            for scope in scopes_of(policy, cells, tuple(sensitive), control)
            for key, value in _entries(scope, definition)
        ]
        if definition.shape is Shape.NUMBER and not control:
            return entries[0][1]
        levels = {
            Shape.NUMBER: [],
            Shape.GROUP: sensitive,
            Shape.PAIR: [*sensitive, *(f"other {name}" for name in sensitive)],
        }[definition.shape]
        index = pd.MultiIndex.from_tuples([key for key, _ in entries], names=[*control, *levels])
        index = index.get_level_values(0) if index.nlevels == 1 else index
        return pd.Series([value for _, value in entries], index, float, self.__name__)

    def __repr__(self) -> str:
        return f"<{self.__name__} = {self._policy.definitions[self.__name__].text}>"


def _entries(scope: Scope, definition: Expression) -> list[tuple[tuple[str, ...], float]]:
    names, evaluator = scope.panel.names, scope.evaluator(definition)
    if definition.shape is Shape.GROUP:
        return list(zip(names, by_group(scope, definition).tolist(), strict=True))
    if not scope.judges(definition):
        return [((), np.nan)] if definition.shape is Shape.NUMBER else []
    values = evaluator.of(definition).value
    if definition.shape is Shape.NUMBER:
        return [((), float(values))]
    first, second = evaluator.kept[evaluator.pairs.first], evaluator.kept[evaluator.pairs.second]
    return [(names[a] + names[b], v) for a, b, v in zip(first, second, values, strict=True)]
