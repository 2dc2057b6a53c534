"""A definition, compiled to a function of a MetricFrame."""

from collections.abc import Iterator
from operator import itemgetter
from typing import Any

import numpy as np

from fairpolicy.errors import DataError
from fairpolicy.inputs.reading import is_metric_frame
from fairpolicy.inputs.settings import Settings
from fairpolicy.judge.scope import Scope
from fairpolicy.language.expressions import Expression, Shape
from fairpolicy.language.model import TypedPolicy


class CompiledDefinition:
    def __init__(self, policy: TypedPolicy, name: str) -> None:
        self._policy = policy
        self.__name__ = name

    def __call__(self, frame: Any, *, sizes: Any = None, columns: Any = None) -> Any:
        """Aggregates the frame as it is grouped: a float, or a Series. NaN is undefined."""
        if not is_metric_frame(frame):
            raise DataError(
                f"a definition takes a MetricFrame, not a {type(frame).__name__}",
                "build one with policy.frame(…), or call policy.check(table)",
            )
        import pandas as pd

        from fairpolicy.inputs.adapters.frames import frame_dataset, frame_features

        policy = self._policy
        settings = Settings(columns=columns or {})
        definition = policy.definitions[self.__name__]
        sensitive, control = frame_features(frame, settings)
        dataset = frame_dataset(frame, policy, definition.metrics, settings, sizes)
        by_cutoff = dataset.has_several_cutoffs and policy.varies_by_cutoff(definition)
        entries = []
        judged = dataset.by_cutoff if by_cutoff else [dataset.cells]
        for cells in judged:
            scope = Scope(policy, cells, tuple(sensitive), control)
            cutoff = [cells.cutoff] if by_cutoff else []
            for stratum, names, value in sorted(_entries(scope, definition), key=itemgetter(0)):
                entries.append(((*cutoff, *scope.panel.strata[stratum].values(), *names), value))
        outer = ["cutoff", *control] if by_cutoff else control
        if definition.shape is Shape.NUMBER and not outer:
            return entries[0][1]
        levels = {
            Shape.NUMBER: [],
            Shape.GROUP: sensitive,
            Shape.PAIR: [*sensitive, *(f"other {name}" for name in sensitive)],
        }[definition.shape]
        index = pd.MultiIndex.from_tuples([key for key, _ in entries], names=[*outer, *levels])
        index = index.get_level_values(0) if index.nlevels == 1 else index
        return pd.Series([value for _, value in entries], index, float, self.__name__)

    def __repr__(self) -> str:
        return f"<{self.__name__} = {self._policy.definitions[self.__name__].text}>"


def _entries(scope: Scope, definition: Expression) -> Iterator[tuple[int, tuple[str, ...], float]]:
    """Each value, with its stratum and the names of its groups."""
    panel = scope.panel
    if definition.shape is Shape.GROUP:
        yield from zip(
            panel.stratum_of, panel.names, scope.by_group(definition).tolist(), strict=True
        )
        return
    for block in scope.blocks(definition):
        values = block.of(definition).value
        columns = block.groups_at(definition, np.arange(values.shape[1]))
        for stratum, kept, row in zip(block.strata, block.kept, values.tolist(), strict=True):
            for groups, value in zip(kept[columns], row, strict=True):
                yield stratum, tuple(name for group in groups for name in panel.names[group]), value
    if definition.shape is Shape.NUMBER and not definition.reads_only_counts:
        for ignored, because in enumerate(scope.strata_ignored):
            if because:
                yield ignored, (), np.nan
