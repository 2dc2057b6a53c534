"""`policy.metrics` and `policy.frame`: MetricFrames that carry the sums behind their metrics."""

from __future__ import annotations

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from fairpolicy.cells.dataset import UNKNOWN, Attribute, Cells, Dataset
from fairpolicy.cells.layout import Layout, distinct
from fairpolicy.cells.needs import Needs
from fairpolicy.cells.panel import Panel
from fairpolicy.cells.pools import BUILD_FRAME, Pools
from fairpolicy.errors import DataError
from fairpolicy.inputs.adapters.arrays import Arrays, gather
from fairpolicy.inputs.adapters.frames import (
    APPLIED,
    ATTACHED,
    BANDED,
    MEASURED,
    refuse_row_statements,
    row_statements,
)
from fairpolicy.inputs.adapters.functions import (
    Caller,
    Functions,
    check_functions,
    dataset_with,
    needs_beside,
)
from fairpolicy.language.combinations import POLICY_FRAME, check_can_follow
from fairpolicy.language.expressions import Metric
from fairpolicy.language.model import TypedPolicy
from fairpolicy.measures.sums import NEGATIVES, POSITIVES, SIZE, OfClass, Statistic

_EVERYONE = "everyone in the group"
_UNKNOWN_LABEL = "(unknown)"


def metric_functions(policy: TypedPolicy) -> dict[str, _MetricFunction]:
    refuse_row_statements(policy)
    built_in = tuple(metric for metric in policy.metrics if not metric.is_own)
    needs = Needs(built_in, policy.reads_spread)
    use_frame = "use policy.frame(y_true=…, y_pred=…, y_score=…, sensitive_features=…)"
    if needs.reader_of("y_pred") and needs.reader_of("y_score"):
        problem = "the policy reads both decisions and scores, and a MetricFrame has one y_pred"
        raise DataError(problem, use_frame)
    if needs.median:
        problem = "`scoring_rate` needs everyone's median, and a MetricFrame shows one group a time"
        raise DataError(problem, use_frame)
    summarize = _Summarizer(policy, needs)
    return {name: _MetricFunction(name, summarize) for name in _columns(needs)}


def build_frame(policy: TypedPolicy, arrays: Arrays, functions: Functions) -> Any:
    """The MetricFrame is given one row a cell, so its cost does not grow with the data."""
    from fairlearn.metrics import MetricFrame

    check_can_follow(POLICY_FRAME, policy)
    layout = arrays.layout(policy)
    control = layout.strata
    sensitive = distinct([*control, *layout.attributes])[len(control) :]
    check_functions(policy, functions, arrays.settings.threshold)
    layout = replace(layout, attributes=(*control, *sensitive))
    dataset = dataset_with(functions, policy, arrays, layout)
    cells = dataset.cells
    features = {
        attribute.name: np.array([*attribute.labels, _UNKNOWN_LABEL], dtype=object)[codes]
        for attribute, codes in zip(cells.attributes, cells.codes.T, strict=True)
    }
    index = np.arange(len(cells.codes))
    caller = Caller(functions, policy, arrays, cells)

    def of_rows(name: str) -> Any:
        return lambda members, _: caller.value(name, np.isin(index, members))

    own = {name: of_rows(name) for name in functions}
    frame = MetricFrame(
        metrics=own | _functions_of_cells(dataset, policy, needs_beside(policy, functions)),
        y_true=index,
        y_pred=index,
        sensitive_features={name: features[name] for name in sensitive},
        control_features={name: features[name] for name in control} or None,
    )
    built = {"source": "MetricFrame", "settings": arrays.settings.record()}
    setattr(frame, ATTACHED, dataset.with_provenance(**built))
    setattr(frame, BANDED, [policy.split_of(attribute.name) for attribute in cells.attributes])
    setattr(frame, MEASURED, policy.metrics)
    setattr(frame, APPLIED, row_statements(policy))
    return frame


def _functions_of_cells(dataset: Dataset, policy: TypedPolicy, needs: Needs) -> dict[str, Any]:
    """A frame's metric functions, which are given the numbers of cells in place of labels."""

    @cache
    def summary(cutoff: int, members: tuple[int, ...]) -> dict[str, float]:
        return _summary(dataset.by_cutoff[cutoff], list(members), needs)

    def function(cutoff: int, name: str) -> Any:
        return lambda members, _: summary(cutoff, tuple(members))[name]

    functions = {}
    for name, column in _held(dataset.cells, needs).items():
        if dataset.has_several_cutoffs and _varies_by_cutoff(policy, column):
            for number, cells in enumerate(dataset.by_cutoff):
                functions[f"{name} at {cells.cutoff}"] = function(number, name)
        else:
            functions[name] = function(0, name)
    return functions


def _columns(needs: Needs) -> dict[str, Metric | Statistic]:
    """A frame cannot know whether it will be given weights, so limits need their squares."""
    reads_labels = {"positives", "negatives"} & {metric.name for metric in needs.metrics}
    counts = [POSITIVES, NEGATIVES] if reads_labels else []
    shown = [metric for metric in needs.metrics if not metric.reads_only_counts]
    sums = [*counts, *needs.statistics(weighted=needs.spread)]
    columns: dict[str, Metric | Statistic] = {metric.name: metric for metric in shown}
    return columns | {"count": SIZE} | {statistic.name: statistic for statistic in sums}


def _held(cells: Cells, needs: Needs) -> dict[str, Metric | Statistic]:
    """Among many classes, `balanced_accuracy` has no tallies of a positive one."""
    return {
        name: column
        for name, column in _columns(needs).items()
        if isinstance(column, Metric) or not column.tally or column.unweighted in cells.sums
    }


def _varies_by_cutoff(policy: TypedPolicy, column: Metric | Statistic) -> bool:
    if isinstance(column, Metric):
        return policy.varies_by_cutoff(column)
    turning = ["decision", "correct", *(["label"] if policy.classes else [])]
    return column.reads(*turning) and not isinstance(column, OfClass)


def _summary(cells: Cells, members: list[int], needs: Needs) -> dict[str, float]:
    """The value of each of the frame's columns, for the cells at `members` together."""
    codes = np.full((len(cells.codes), 1), UNKNOWN)
    codes[members] = 0
    chosen = replace(cells, attributes=(Attribute(_EVERYONE, ("",)),), codes=codes)
    pools = Pools(Panel(chosen, (_EVERYONE,), ()))
    summary = {}
    for name, column in _held(cells, needs).items():
        values = pools.metric(column) if isinstance(column, Metric) else pools[column]
        summary[name] = float(values[0])
    return summary


class _Summarizer:
    """MetricFrame calls each function on the same rows in turn, so the last answer is kept."""

    def __init__(self, policy: TypedPolicy, needs: Needs) -> None:
        self._policy = policy
        self._needs = needs
        self._last: tuple[list[Any], dict[str, float]] | None = None

    def __call__(self, y_true: Any, y_pred: Any, sample_weight: Any) -> dict[str, float]:
        inputs = [np.array(values) for values in (y_true, y_pred, sample_weight)]
        last = self._last
        if last is None or not all(map(_same, inputs, last[0])):
            last = self._last = inputs, self._summarize(y_true, y_pred, sample_weight)
        return last[1]

    def _summarize(self, y_true: Any, y_pred: Any, sample_weight: Any) -> dict[str, float]:
        role = "y_score" if self._needs.reader_of("y_score") else "y_pred"
        vectors = {"y_true": y_true, role: y_pred, "sample_weight": sample_weight}
        try:
            arrays = gather({_EVERYONE: np.zeros(len(y_pred), dtype=np.int8)}, **vectors)
            layout = Layout((), (), (), (_EVERYONE,))
            cells = arrays.dataset(self._policy, layout, self._needs).cells
        except DataError as error:
            # The hint names settings, and a MetricFrame has no way to pass them.
            hint = f"{BUILD_FRAME} takes pos_label, threshold and drop_incomplete"
            raise DataError(error.message, f"correct the values; or {hint}") from None
        if len(_held(cells, self._needs)) < len(_columns(self._needs)):
            problem = "`balanced_accuracy` needs all classes, and a MetricFrame shows one group's"
            raise DataError(problem, f"use {BUILD_FRAME}")
        return _summary(cells, [0], self._needs)


def _same(one: Any, other: Any) -> bool:
    try:
        return bool(np.array_equal(one, other))
    except TypeError:  # pandas' missing value refuses to be compared
        return False


class _MetricFunction:
    def __init__(self, name: str, summarize: _Summarizer) -> None:
        self.__name__ = name
        self._summarize = summarize

    def __call__(self, y_true: Any, y_pred: Any, sample_weight: Any = None) -> float:
        return self._summarize(y_true, y_pred, sample_weight)[self.__name__]

    def __repr__(self) -> str:
        return f"<fairpolicy metric {self.__name__}>"
