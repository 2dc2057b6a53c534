"""The rows that are trained or validated on, grouped as the checker groups them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairpolicy._arrays import Floats, Ints, Mask
from fairpolicy.cells.dataset import UNKNOWN, Dataset
from fairpolicy.cells.layout import Layout, distinct
from fairpolicy.cells.needs import Needs
from fairpolicy.errors import DataError, counted, quoted
from fairpolicy.inputs.adapters.arrays import Arrays, check_indexes, gather
from fairpolicy.inputs.adapters.models import rows_of
from fairpolicy.inputs.adapters.row_by_row import excluded_rows, numbers_in
from fairpolicy.inputs.values import as_text
from fairpolicy.judge.judgement import Judgement
from fairpolicy.language import days
from fairpolicy.language.combinations import TRAINING, check_can_follow
from fairpolicy.language.expressions import metric_named, own_columns
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import match_key
from fairpolicy.result import Result, result_of
from fairpolicy.results.check import Check
from fairpolicy.results.evidence import evidence_of

_MOST_CELLS = 1000


def row_count(X: Any) -> int:
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def too_many_groups(count: int, most: int, attributes: Sequence[str]) -> DataError:
    return DataError(
        f"{quoted(attributes)} make {count:,} groups, and this training takes at most {most:,}",
        "use columns of categories, divide a number into bands with `split`, or merge rare values",
    )


def finished(result: Result) -> Result:
    """Gives the same result without the evaluator and the sums, for a fitted model to keep."""
    return result_of(result._charted)


def _features_for(policy: TypedPolicy, X: Any, sensitive_features: Any) -> Any:
    """Gives the sensitive features, which are by default the columns of X that the policy names."""
    if sensitive_features is not None:
        return sensitive_features
    groupings = list(policy.groupings)
    for rule in policy.rules:
        groupings += rule.across
    if policy.objective:
        groupings += policy.objective.across
    names = [name for grouping in groupings for name in grouping]
    if names:
        names += [*policy.within, *policy.controls]
        names += [expect.attribute for expect in policy.expects]
        names += own_columns(policy.own_metrics)
        keys = set(map(match_key, names))
        columns = [column for column in getattr(X, "columns", ()) if match_key(str(column)) in keys]
        if columns:
            return X[columns]
    raise DataError(
        "no sensitive features were given",
        "pass sensitive_features=…; through a Pipeline or a search, first call "
        "sklearn.set_config(enable_metadata_routing=True)",
    )


def gather_rows(
    policy: TypedPolicy,
    X: Any,
    y: Any,
    labels: Any,
    sensitive_features: Any,
    control_features: Any = None,
    sample_weight: Any = None,
    values: Any = None,
) -> Arrays:
    """Gathers the inputs of `fit` in one table, whose `y_true` is `labels`: y as it is measured."""
    check_can_follow(TRAINING, policy)
    inputs = {
        "sensitive_features": _features_for(policy, X, sensitive_features),
        "control_features": control_features,
        "sample_weight": sample_weight,
        "values": values,
    }
    check_indexes({"X": X, "y": y, **inputs})
    arrays = gather(**inputs, y_true=labels)
    if len(arrays.table) != row_count(X):
        raise DataError(
            f"X has {counted(row_count(X), 'row')}, and the other inputs {len(arrays.table):,}",
            "pass one value a row in each",
        )
    return arrays.with_columns(arrays.found_in(X, policy))


class TrainingSample:
    """The rows that were given, and the checker's verdict on predictions for them.

    The *measured* rows are those that the policy does not exclude and that have a weight. `arrays`,
    `y`, `weight`, `cell` and all predictions are of those rows alone. A check still reads every
    row, since a policy limits how many may be left out.

    `cell` is each measured row's index in `cells`. With `classes`, the labels are 0 and 1.
    """

    def __init__(self, policy: TypedPolicy, arrays: Arrays, classes: bool = True) -> None:
        self.policy = policy
        self.has_classes = classes
        self._given = arrays
        # The labels are already encoded, with 1 as the positive one.
        self._encoded = replace(policy, outcome=None, decision=None)
        self.layout = layout = arrays.layout(policy)
        across = policy.objective.across if policy.objective else ()
        self.objective_groupings = across or layout.default or layout.groupings
        objective_attributes = [name for grouping in across for name in grouping]
        attributes = distinct([*layout.attributes, *objective_attributes])
        fixed = (metric for metric in policy.all_metrics if metric.kind.of_model)
        needs = Needs((metric_named("base_rate" if classes else "size"), *fixed), spread=False)
        weights = arrays.table.get("sample_weight")
        if weights is not None and (weights == 0).all():
            raise DataError("every sample weight is zero", "give some rows a positive weight")
        dataset = arrays.dataset(self._encoded, replace(layout, attributes=attributes), needs)
        self.cells = dataset.cells
        self.columns = dataset.provenance["columns"]
        if len(self.cells.codes) > _MOST_CELLS:
            raise too_many_groups(len(self.cells.codes), _MOST_CELLS, attributes)
        self.weighted = self.cells.weighted
        weight = np.ones(len(arrays.table))
        if self.weighted:
            weight = numbers_in(arrays.table[self.columns["sample_weight"]])
        self.excluded = excluded_rows(self._encoded, arrays)
        self._kept = ~self.excluded & (weight > 0)
        self.arrays = arrays if self._kept.all() else arrays.take(np.flatnonzero(self._kept))
        self._combination = arrays.row_cells(policy, self.cells)
        self.cell = np.unique(self._combination[self._kept], return_inverse=True)[1]
        self.y: Floats = self.arrays.table["y_true"].to_numpy(float)
        self.weight: Floats = weight[self._kept]

    @property
    def given_count(self) -> int:
        return len(self._kept)

    @cached_property
    def units(self) -> Ints:
        """Each given row's independent unit: the number of its cluster, or else of the row."""
        if not self.policy.cluster:
            return np.arange(self.given_count)
        ids = self._given.table[self._given.column(self.policy.cluster, "`cluster`")]
        return np.asarray(pd.factorize(ids.map(lambda value: match_key(as_text(value))))[0])

    @property
    def kinds(self) -> Ints:
        """A number for each measured row's label and cell, by which folds are stratified."""
        if not self.has_classes:
            return self.cell
        return np.asarray(self.y.astype(np.intp) * len(self.cells.codes) + self.cell)

    def among_measured(self, cv: Any) -> Any:
        """Renumbers a `cv` of training and test rows to the measured rows. Any other stays."""
        if self._kept.all() or not isinstance(cv, Iterable) or isinstance(cv, str):
            return cv
        measured = np.flatnonzero(self._kept)
        return [[np.flatnonzero(np.isin(measured, rows)) for rows in split] for split in cv]

    def measured(self, X: Any) -> Any:
        """Takes the measured rows from an X that has all the given rows."""
        return X if self._kept.all() else rows_of(X, np.flatnonzero(self._kept))

    def hit_rates(self, chance: Floats) -> tuple[float, float]:
        """The TPR and the FPR of all rows."""
        by_label = self.weight * self.y, self.weight * (1 - self.y)
        tpr, fpr = (float(weight @ chance / (weight.sum() or 1)) for weight in by_label)
        return tpr, fpr

    def take(self, rows: Ints) -> TrainingSample:
        return TrainingSample(self.policy, self._given.take(rows))

    def held_out(self, fraction: float, seed: int, option: str = "validation_fraction") -> Mask:
        """Chooses that share, but never all, of each cell's positive, negative and other rows."""
        slots = 3 * self._combination + self.for_all(self.y + 1)
        first = np.unique(self.units, return_index=True)[1]
        slot = pd.Series(slots[first]).sample(frac=1, random_state=seed)
        by_slot = slot.groupby(slot)
        sizes = by_slot.transform("size")
        held = by_slot.cumcount() < (sizes * fraction).round().clip(upper=sizes - 1)
        chosen = np.asarray(held.sort_index())[self.units]
        if not chosen[self._kept].any():
            raise DataError("there are too few rows to hold any out", f"raise {option}")
        return chosen

    def group_names(self) -> list[str]:
        """Names each cell, and refuses rows whose group is unknown."""
        names = [attribute.name for attribute in self.cells.attributes]
        unknown = (self.cells.codes == UNKNOWN)[self.cell]
        if unknown.any():
            row, column = np.argwhere(unknown)[0]
            raise DataError(
                f"a sensitive feature is missing in {counted(unknown.any(axis=1).sum(), 'row')}, "
                f'first "{names[column]}" at position {row}',
                'fill in a group of their own, such as "unknown", or leave those rows out',
            )
        return [", ".join(labels) for labels in self.cells.labels(names, self.cells.codes)]

    def check(self, chance: Floats, scores: Floats | None = None) -> Result:
        """The checker's result for the expected decisions."""
        y_score = self.for_all(chance if scores is None else scores)
        arrays = replace(self._given, table=self._given.table.assign(y_score=y_score))
        needs = Needs(self.policy.metrics, self.policy.reads_spread)
        chance = self.for_all(chance)
        return self._judge(arrays.expected_dataset(self._encoded, self.layout, needs, chance))

    def judgement(self, decisions: Floats, needs: Needs, layout: Layout) -> Judgement:
        """Of decisions that are 0 or 1, which also stand in for scores."""
        decided = self.for_all(decisions)
        table = self._given.table.assign(y_pred=decided.astype(int), y_score=decided)
        dataset = replace(self._given, table=table).dataset(self._encoded, layout, needs)
        return Judgement(self.policy, dataset, self.layout, days.today())

    def verdict(self, chance: Floats, scores: Floats | None = None) -> str:
        """The verdict that `check` would give, at less cost."""
        scores = self.for_all(chance if scores is None else scores)
        chance = self.for_all(chance)
        return self._verdict_of(chance, 1 - chance, scores, whole=False)

    def verdict_drawn(
        self, chance: Floats, scores: Floats, people: Ints, rng: np.random.Generator
    ) -> str:
        """The verdict on drawn decisions, if each given row stood for so many `people`."""
        chance = self.for_all(chance)
        selected = np.asarray(rng.binomial(people, chance.clip(0, 1)), float)
        return self._verdict_of(selected, people - selected, self.for_all(scores), whole=True)

    @cached_property
    def _alike(self) -> Ints:
        """Numbers the rows so that those which differ in nothing but a decision share a number."""
        if any("y_score" in metric.kind.inputs for metric in self.policy.metrics):
            return np.arange(self.given_count)
        table = self._given.table
        alike = table.groupby(list(table), dropna=False, sort=False, observed=True)
        return np.asarray(alike.ngroup())

    def _verdict_of(self, selected: Floats, rejected: Floats, scores: Floats, whole: bool) -> str:
        first = np.unique(self._alike, return_index=True)[1]
        counts = np.append(np.bincount(self._alike, selected), np.bincount(self._alike, rejected))
        table = self._given.table.iloc[np.tile(first, 2)].assign(
            y_score=np.tile(scores[first], 2), y_pred=np.repeat([1, 0], len(first)), _count=counts
        )
        table = table[counts > 0].reset_index(drop=True)
        arrays = Arrays(table, replace(self._given.settings, count="_count"))
        needs = Needs(self.policy.metrics, self.policy.reads_spread)
        dataset = arrays.dataset(self._encoded, self.layout, needs, whole)
        return Judgement(self.policy, dataset, self.layout, days.today()).verdict

    def check_numbers(self, predictions: Floats) -> Result:
        """The checker's result for a regressor's predictions."""
        table = self._given.table.assign(y_pred=self.for_all(predictions))
        arrays = replace(self._given, table=table)
        return self._judge(arrays.dataset(self.policy, self.layout))

    def for_all(self, values: Floats) -> Floats:
        """Spreads the measured rows' values over all given rows, with 0 for the others."""
        spread = np.zeros(len(self._kept))
        spread[self._kept] = values
        return spread

    def _judge(self, dataset: Dataset) -> Result:
        today = days.today()
        settings = replace(self.arrays.settings, columns={})
        evidence = evidence_of(self.policy, dataset, settings, today, None)
        return Result(Check(Judgement(self.policy, dataset, self.layout, today), evidence))
