"""The rows that are trained or validated on, grouped as the checker groups them."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from fairpolicy._arrays import Floats, Ints, Mask
from fairpolicy.cells.dataset import UNKNOWN, Dataset
from fairpolicy.cells.layout import distinct
from fairpolicy.cells.needs import Needs
from fairpolicy.cells.panel import Panel
from fairpolicy.errors import DataError, counted, quoted
from fairpolicy.inputs.adapters.arrays import Arrays, check_indexes, gather
from fairpolicy.inputs.adapters.models import rows_of
from fairpolicy.inputs.adapters.row_by_row import excluded_rows, numbers_in
from fairpolicy.inputs.values import as_text
from fairpolicy.judge.judgement import Judgement
from fairpolicy.judge.scope import Scope
from fairpolicy.language import days
from fairpolicy.language.expressions import metric_named
from fairpolicy.language.model import Grouping, TypedPolicy
from fairpolicy.language.names import match_key
from fairpolicy.reductions.program.convex import GroupSet, too_many_groups
from fairpolicy.result import Result
from fairpolicy.results.check import Check
from fairpolicy.results.evidence import evidence_of

_MOST_CELLS = 1000


def row_count(X: Any) -> int:
    return int(X.shape[0]) if hasattr(X, "shape") else len(X)


def _features_for(policy: TypedPolicy, X: Any, sensitive_features: Any) -> Any:
    """Without sensitive features, the columns of X that the policy names."""
    if sensitive_features is not None:
        return sensitive_features
    across = [rule.across for rule in policy.rules] + [getattr(policy.objective, "across", ())]
    names = [name for some in (policy.groupings, *across) for each in some for name in each]
    if names:
        names += [
            *policy.within,
            *policy.controls,
            *(expect.attribute for expect in policy.expects),
        ]
        keys = {*map(match_key, names), *(match_key(own.name) for own in policy.own_metrics)}
        if found := [c for c in getattr(X, "columns", ()) if match_key(str(c)) in keys]:
            return X[found]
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
    """`labels` is y as it is measured."""
    if policy.estimate:
        raise DataError(
            "training needs each row's own group, and the policy estimates "
            + quoted([policy.estimate.attribute]),
            "choose among ordinary models with policy.scorer() and policy.refit(), which follow "
            "`estimate`",
        )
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


class Sample:
    """With `classes`, the labels are 0 and 1.

    A check reads all the rows that were given, since it limits how many may be left out. All else
    is of the rows that it measures: `arrays` has those, and `cell` each one's index in `cells`.
    """

    def __init__(self, policy: TypedPolicy, arrays: Arrays, classes: bool = True) -> None:
        self.policy, self._given = policy, arrays
        self._encoded = replace(policy, outcome=None, decision=None)  # 1 is positive by now
        self.layout = layout = arrays.layout(policy)
        across = policy.objective.across if policy.objective else ()
        self.objective_groupings = across or layout.default or layout.groupings
        attributes = distinct([*layout.attributes, *(name for each in across for name in each)])
        fixed = (metric for metric in policy.all_metrics if metric.kind.of_model)
        needs = Needs((metric_named("base_rate" if classes else "size"), *fixed), spread=False)
        weights = arrays.table.get("sample_weight")
        if weights is not None and (weights == 0).all():
            raise DataError("every sample weight is zero", "give some rows a positive weight")
        dataset = arrays.dataset(self._encoded, replace(layout, attributes=attributes), needs)
        self.cells, self.columns = dataset.cells, dataset.provenance["columns"]
        if len(self.cells.codes) > _MOST_CELLS:
            raise too_many_groups(len(self.cells.codes), _MOST_CELLS, attributes)
        self.weighted, weight = self.cells.weighted, np.ones(len(arrays.table))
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
        """Of each row that was given: the number of its cluster, or else of the row itself."""
        if not self.policy.cluster:
            return np.arange(self.given_count)
        ids = self._given.table[self._given.column(self.policy.cluster, "`cluster`")]
        return np.asarray(pd.factorize(ids.map(lambda own: match_key(as_text(own))))[0])

    @property
    def kinds(self) -> Ints:
        """Of each measured row: its label, and within that its cell."""
        return np.asarray(self.y.astype(np.intp) * len(self.cells.codes) + self.cell)

    def among_measured(self, cv: Any) -> Any:
        """Pairs of training and test rows number the rows that were given. Any other `cv` stays."""
        if self._kept.all() or not isinstance(cv, Iterable) or isinstance(cv, str):
            return cv
        measured = np.flatnonzero(self._kept)
        return [[np.flatnonzero(np.isin(measured, rows)) for rows in split] for split in cv]

    def measured(self, X: Any) -> Any:
        """Of an X with all the rows that were given."""
        return X if self._kept.all() else rows_of(X, np.flatnonzero(self._kept))

    def hit_rates(self, chance: Floats) -> tuple[float, float]:
        """The TPR and the FPR of all rows."""
        weights = (self.weight * label for label in (self.y, 1 - self.y))
        tpr, fpr = (float(own @ chance / (own.sum() or 1)) for own in weights)
        return tpr, fpr

    def take(self, rows: Ints) -> Sample:
        return Sample(self.policy, self._given.take(rows))

    def held_out(self, fraction: float, seed: int, option: str = "validation_fraction") -> Mask:
        """That share of each cell and label, and of its rows that are left out; never all."""
        slots = 3 * self._combination + self._for_all(self.y + 1)
        first = np.unique(self.units, return_index=True)[1]
        slot = pd.Series(slots[first]).sample(frac=1, random_state=seed)
        by_slot = slot.groupby(slot)
        sizes = by_slot.transform("size")
        held = by_slot.cumcount() < (sizes * fraction).round().clip(upper=sizes - 1)
        chosen = np.asarray(held.sort_index())[self.units]
        if not chosen[self._kept].any():
            raise DataError("there are too few rows to hold any out", f"raise {option}")
        return chosen

    def scopes(self, grouping: Grouping, strata: Sequence[str]) -> Iterator[GroupSet]:
        """One for each stratum that the policy does not ignore."""
        scope = Scope(self.policy, self.cells, grouping, strata)
        stratum_of_cell = Panel(self.cells, (), strata).pool_of_cell
        for at in (at for at, because in enumerate(scope.strata_ignored) if because is None):
            block = scope.evaluator(metric_named("selection_rate"), at)
            members = np.array([*map(scope.panel.members, block.kept[0])], dtype=bool)
            yield GroupSet(block, members.reshape(-1, len(self.cells.codes)), stratum_of_cell == at)

    def group_names(self) -> list[str]:
        """Of each cell, where all rows must have a group."""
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
        y_score = self._for_all(chance if scores is None else scores)
        arrays = replace(self._given, table=self._given.table.assign(y_score=y_score))
        needs = Needs(self.policy.metrics, self.policy.reads_spread)
        chance = self._for_all(chance)
        return self._judge(arrays.expected_dataset(self._encoded, self.layout, needs, chance))

    def verdict(self, chance: Floats, scores: Floats | None = None) -> str:
        """That of `check`, and quicker."""
        chance, scores = self._for_all(chance), self._for_all(chance if scores is None else scores)
        return self._verdict_of(chance, 1 - chance, scores, whole=False)

    def verdict_drawn(self, chance: Floats, people: Ints, rng: np.random.Generator) -> str:
        """On decisions as drawn, if each row that was given stood for so many `people`."""
        chance = self._for_all(chance)
        selected = np.asarray(rng.binomial(people, chance.clip(0, 1)), float)
        return self._verdict_of(selected, people - selected, chance, whole=True)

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
        counts = np.append(*(np.bincount(self._alike, own) for own in (selected, rejected)))
        table = self._given.table.iloc[np.tile(first, 2)].assign(
            y_score=np.tile(scores[first], 2), y_pred=np.repeat([1, 0], len(first)), _count=counts
        )
        table = table[counts > 0].reset_index(drop=True)
        arrays = Arrays(table, replace(self._given.settings, count="_count"))
        needs = Needs(self.policy.metrics, self.policy.reads_spread)
        dataset = arrays._dataset(self._encoded, self.layout, needs, whole)
        return Judgement(self.policy, dataset, self.layout, days.today()).verdict

    def check_numbers(self, predictions: Floats) -> Result:
        table = self._given.table.assign(y_pred=self._for_all(predictions))
        arrays = replace(self._given, table=table)
        return self._judge(arrays.dataset(self.policy, self.layout))

    def _for_all(self, values: Floats) -> Floats:
        """0 for the rows that are left out."""
        spread = np.zeros(len(self._kept))
        spread[self._kept] = values
        return spread

    def _judge(self, dataset: Dataset) -> Result:
        today, settings = days.today(), replace(self.arrays.settings, columns={})
        evidence = evidence_of(self.policy, dataset, settings, today, None)
        return Result(Check(Judgement(self.policy, dataset, self.layout, today), evidence))
