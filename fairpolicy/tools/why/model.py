"""Explains gaps in a fitted model's decisions by the columns that it is given."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from scipy import sparse

from fairpolicy._arrays import Floats, Ints, combinations
from fairpolicy.cells.needs import Needs
from fairpolicy.errors import DataError
from fairpolicy.inputs.adapters.models import PredictedRows, rows_of
from fairpolicy.inputs.adapters.parts import PREDICTIONS, parameters_of, parts_of
from fairpolicy.inputs.adapters.row_by_row import numbers_in
from fairpolicy.inputs.criteria import criterion_of
from fairpolicy.inputs.labels import class_key, class_keys
from fairpolicy.judge.judgement import Judgement
from fairpolicy.language import days
from fairpolicy.language.expressions import Metric, metric_named
from fairpolicy.language.rows import Classes, Cutoffs, EachClass, Rank
from fairpolicy.measures.forms import Untrainable
from fairpolicy.measures.metrics import measure_of
from fairpolicy.tools.why.gaps import Question, questions_of, refuse_unexplainable
from fairpolicy.tools.why.records import Feature, WhyRecord
from fairpolicy.tools.why.segments import Z
from fairpolicy.tools.why.swaps import attribute, paired

GROUP_ITSELF, OUTCOME = "(the group itself)", "(the outcome)"
_MOST_COLUMNS = 2000
_MEAN_SCORE = metric_named("mean_score")


def why_model(predicted: PredictedRows) -> WhyRecord:
    refuse_unexplainable(predicted.policy)
    dataset, layout = predicted.read()
    judgement = Judgement(predicted.policy, dataset, layout, days.today())
    questions, record = questions_of(judgement, "model", predicted.settings)
    columns = _Columns(predicted.X)
    for question in questions:
        _answer(question, predicted, columns)
    if _takes(predicted.estimator, "random_state"):
        record.notes.append("The model decides at random, so each part has some of that noise too.")
    return record


class _Columns:
    """X as columns, from which mixed rows are made in the form that the model is given."""

    def __init__(self, X: Any) -> None:
        self._X = X
        frame = (
            nw.from_native(X, eager_only=True, pass_through=True)
            if not isinstance(X, pd.DataFrame)
            else X
        )
        width = X.shape[1] if len(getattr(X, "shape", ())) == 2 else 1
        if width > _MOST_COLUMNS:
            raise DataError(
                f"X has {width:,} columns, and a gap is attributed to at most {_MOST_COLUMNS:,}",
                "pass the table before it is encoded, and a Pipeline that encodes it",
            )
        self._frame = frame if isinstance(frame, nw.DataFrame) else None
        self._array = None
        if isinstance(X, pd.DataFrame):
            named = [(str(name), column) for name, column in X.items()]
        elif self._frame is not None:
            named = [(column.name, column.to_numpy()) for column in self._frame.iter_columns()]
        else:
            self._array = (
                X.toarray() if sparse.issparse(X) else np.asarray(X, getattr(X, "dtype", object))
            )
            table = self._array.reshape(len(self._array), -1)
            named = [(f"X[:, {index}]", column) for index, column in enumerate(table.T)]
        self.names = [name for name, _ in named]
        self.codes = np.column_stack(
            [pd.factorize(column)[0].astype(np.int32) for _, column in named]
        )

    def mixed(self, taken: Ints) -> Any:
        X = self._X
        if isinstance(X, pd.DataFrame):
            cells = {at: X.iloc[:, at].array.take(rows) for at, rows in enumerate(taken.T)}
            return pd.DataFrame(cells, copy=False).set_axis(X.columns, axis=1)
        if self._frame is not None:
            columns = zip(self._frame.iter_columns(), taken.T, strict=True)
            picked = {column.name: column[rows] for column, rows in columns}
            return nw.from_dict(picked, backend=self._frame.implementation).to_native()
        assert self._array is not None
        if self._array.ndim == 1:
            return self._array[taken[:, 0]]
        rows = np.take_along_axis(self._array.reshape(len(self._array), -1), taken, axis=0)
        return type(X)(rows) if sparse.issparse(X) else rows.reshape(-1, *self._array.shape[1:])


class _Worth:
    """What a row adds to a gap's metric, by its label and the model's vectors. NaN is nothing."""

    def __init__(
        self, predicted: PredictedRows, metric: Metric, cutoff: float | str | None
    ) -> None:
        self._predicted, self._cutoff = predicted, cutoff
        self.needs = Needs((metric,), spread=False)
        self._payoffs = None
        if metric != _MEAN_SCORE:
            (by_label,) = measure_of(metric).payoffs()
            self._payoffs = np.array([pair or (np.nan, np.nan) for pair in by_label])

    @property
    def reads_label(self) -> bool:
        """Whether rows with either label are counted, and differently."""
        payoffs = self._payoffs
        return (
            payoffs is not None and not np.isnan(payoffs).any() and (payoffs[0] != payoffs[1]).any()
        )

    def labels(self, table: pd.DataFrame) -> Floats:
        return (
            self._sides("y_true", table) if "y_true" in self.needs.classes else np.zeros(len(table))
        )

    def of(self, labels: Floats, vectors: Mapping[str, Any]) -> Floats:
        if self._payoffs is None:
            return numbers_in(pd.Series(np.ravel(vectors["y_score"])))
        decisions = self._sides("y_pred", vectors)
        worth = self._payoffs[(labels == 1).astype(int), (decisions == 1).astype(int)]
        return np.where(np.isnan(labels + decisions), np.nan, worth)

    def _sides(self, role: str, vectors: Mapping[str, Any]) -> Floats:
        settings = self._predicted.arrays.settings
        when = self._predicted.policy.whens.get(role)
        if role == "y_pred" and settings.threshold is not None:
            when = Cutoffs("y_score", ">=", (settings.threshold,))
        elif (
            role == "y_pred" and isinstance(when, Cutoffs) and isinstance(self._cutoff, float | int)
        ):
            when = replace(when, values=(self._cutoff,))
        criterion = criterion_of(role, when)
        values = pd.Series(np.ravel(vectors[criterion.alias]))
        if isinstance(when, Classes | Cutoffs):
            return criterion.sides(values)
        positive = self._cutoff if isinstance(when, EachClass) else settings.pos_label
        index, classes = pd.factorize(values)
        keys = class_keys(classes.tolist())
        sides = np.where(keys == "", np.nan, keys == class_key(1 if positive is None else positive))
        return np.asarray(np.append(sides, np.nan)[index])


def _answer(question: Question, predicted: PredictedRows, columns: _Columns) -> None:
    gap, policy = question.gap, predicted.policy
    gap.reason = f"`{gap.measure}` is no average of single decisions or scores, so it has no parts."
    if isinstance(policy.whens.get("y_pred"), Rank):
        gap.reason = "A decision by rank rests on the other rows too, so it has no parts."
        return
    worth = None
    if question.metric and not question.metric.kind.of_model:
        with suppress(Untrainable, ValueError):  # The second is for a metric of several averages.
            worth = _Worth(predicted, question.metric, gap.cutoff)
    if worth is None:
        return
    arrays = predicted.arrays.take(predicted.kept)
    table = arrays.table
    labels = worth.labels(table)
    values = worth.of(labels, table)
    weight = numbers_in(table["sample_weight"]) if "sample_weight" in table else np.ones(len(table))
    weight = np.where(
        np.isnan(values) | table[_roles_read(predicted)].isna().any(axis=1), 0, weight
    )

    def coded(name: str) -> Any:
        coder = arrays.coded(policy, name)
        return coder.attribute, coder.codes

    rng = np.random.default_rng(predicted.random_state)
    pairs = paired(question.sides(coded, len(table)), weight, rng)
    if not np.isclose(
        question.slope * pairs.mass @ (values[pairs.first] - values[pairs.second]), gap.gap
    ):
        return  # as for the accuracy among several classes

    # Two further columns follow those of X: the groups that the model is told, and the outcome.
    reads_groups = _takes(predicted.estimator, "sensitive_features")
    told = [
        arrays.coded(policy, name).codes
        for name in arrays.settings.sensitive_features
        if reads_groups
    ]
    groups = combinations(np.column_stack(told))[1] if told else np.zeros(len(table), int)
    codes = np.column_stack([columns.codes, groups, (labels == 1) & worth.reads_label])

    def value_of(taken: Ints) -> Floats:
        features = rows_of(predicted.features, taken[:, -2]) if reads_groups else {}
        vectors = predicted.predict(columns.mixed(taken[:, :-2]), features, worth.needs)
        return worth.of(labels[taken[:, -1]], vectors)

    parts, errors = (
        question.slope * each for each in attribute(pairs, codes, values, value_of, rng)
    )
    names = [
        *columns.names,
        GROUP_ITSELF if reads_groups else "",
        OUTCOME if worth.reads_label else "",
    ]
    reaches = (Z * np.abs(errors)).tolist()
    gap.reason = None
    question.answer(
        [
            Feature(feature=name, explained=part + 0.0, interval=[part - reach, part + reach])
            for name, part, reach in zip(names, parts.tolist(), reaches, strict=True)
            if name
        ]
    )


def _roles_read(predicted: PredictedRows) -> list[str]:
    """A row with a blank in any of these is dropped."""
    needs = Needs(predicted.policy.metrics, spread=False)
    return [role for role in needs.classes | needs.numbers if role in predicted.arrays.table]


def _takes(estimator: Any, argument: str) -> bool:
    models = (part.model for part in parts_of(estimator))
    return any(
        argument in parameters_of(model, method) for model in models for method in PREDICTIONS
    )
