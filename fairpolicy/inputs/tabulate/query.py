"""A plan bound to a table: the columns that are selected, and the keys that rows are grouped by.

Labels and attributes are grouped as they stand, so all that is said about their meaning is
decided afterwards, once, on the few buckets that come back.

Scores that are stored as float16 or float32 are compared with a threshold or a band's edge at their
own precision, so that a score of 0.9 meets a threshold of 0.9.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from typing import Any

import narwhals as nw

from fairpolicy.errors import DataError
from fairpolicy.inputs.buckets import (
    BLANK,
    NOBODY,
    TOO_MANY_SELECTED,
    ZERO_WEIGHT,
    Buckets,
    compared,
    count_met,
    flag,
    number,
    state_of,
)
from fairpolicy.inputs.criteria import KEY_NAMES
from fairpolicy.inputs.sources.source import Frame, Selection, Source
from fairpolicy.inputs.tabulate.chances import CHANCES_STATE
from fairpolicy.inputs.tabulate.dates import Dates
from fairpolicy.inputs.tabulate.exclusions import Exclusions, date_aliases, select_tested
from fairpolicy.inputs.tabulate.groups import Band
from fairpolicy.inputs.tabulate.plan import TablePlan
from fairpolicy.language.model import Split

CLUSTER = "cluster"  # the alias of the column that `cluster by` or `pair by` names
LIST = "list"  # that of the column after `per`
PLACE = KEY_NAMES["y_pred"]  # the key that says whether a row is in the top of its list


@dataclass(frozen=True)
class Query:
    plan: TablePlan
    source: Source
    selection: Selection
    frame: Frame  # the selected columns, under their aliases
    schema: nw.Schema
    keys: Mapping[str, nw.Expr]  # rows that agree in all of these make one bucket
    exclusions: Exclusions
    periods: Mapping[str, Dates]  # the attributes that are split into periods, by alias
    bands: Mapping[str, list[str]]  # the labels of those that are split into bands, by alias

    @property
    def keys_of_one_row(self) -> dict[str, nw.Expr]:
        """Those that a row shows by itself, which its place in a list does not."""
        keys = dict(self.keys)
        if self.plan.policy.lists:
            keys.pop(PLACE, None)
        return keys

    def run(
        self,
        more_keys: Mapping[str, nw.Expr],
        summed: Mapping[str, nw.Expr],
        extremes: Mapping[str, nw.Expr],
        where: nw.Expr | None = None,
        limit: int | None = None,
    ) -> Buckets:
        """Each bucket has its keys, `rows`, the sums, and the extremes, named min_… or max_…."""
        with self.source.reading():
            frame = self.frame if where is None else self.frame.filter(where)
            columns = self._grouped(frame, {**self.keys, **more_keys}, summed, extremes, limit)
            classes = {role: self.plan.columns.roles[role] for role in self.plan.classes}
            classes |= self.plan.own_metrics.text_columns()
            return self.plan.unknowns.with_classes(Buckets(columns), classes)

    def _grouped(
        self,
        frame: Frame,
        keys: Mapping[str, nw.Expr],
        summed: Mapping[str, nw.Expr],
        extremes: Mapping[str, nw.Expr],
        limit: int | None,
    ) -> dict[str, list[Any]]:
        # Dask and Arrow take only plain columns inside `agg`, so all arithmetic comes first.
        column_of = {name: f"of{name[3:]}" for name in extremes}  # Both ends share one.
        computed = {**keys, **summed, **{column_of[name]: extremes[name] for name in extremes}}
        if added := {name: value for name, value in computed.items() if name not in self.schema}:
            frame = frame.with_columns(**added)
        if frame.implementation.is_pandas() and not (summed or extremes):
            from fairpolicy.inputs.sources.counting import count_rows

            if counts := count_rows(frame.select(list(keys)).to_native()):
                return counts
        grouped = frame.group_by(list(keys)).agg(
            nw.len().alias("rows"),
            *(nw.col(name).sum() for name in summed),
            *(
                (nw.min(column) if name.startswith("min_") else nw.max(column)).alias(name)
                for name, column in column_of.items()
            ),
        )
        return self.source.fetch(grouped if limit is None else grouped.head(limit))

    def with_key(self, name: str, key: nw.Expr, columns: Mapping[str, str]) -> "Query":
        """A query whose buckets are divided further. `key` reads `columns` by their aliases."""
        selection = replace(self.selection, values={**self.selection.values, **columns})
        frame, schema = _read(self.source, self.plan, selection)
        keys = {**self.keys, name: key}
        return replace(self, selection=selection, frame=frame, schema=schema, keys=keys)

    def locate(self, alias: str, where: nw.Expr) -> tuple[str, Any] | None:
        """The place of the first row that meets `where`, and its cell in that column."""
        prepare = partial(_prepared, self.source, self.plan, self.selection)
        return self.source.locate(self.selection, where, alias, prepare)

    def values_of(self, attribute: str, buckets: Buckets) -> list[Any]:
        """Each bucket's value, the label of its band, or a day of its period."""
        alias = self.plan.attributes[attribute]
        if dates := self.periods.get(alias):
            keys = buckets.columns[f"{alias}_key"]
            day_of_key = {key: dates.value(key) for key in set(keys)}
            return [day_of_key.get(key) for key in keys]
        texts = buckets.columns.get(alias, [None] * len(buckets))
        if alias not in self.bands:
            return texts
        labels = self.bands[alias]
        bands = zip(buckets.columns[f"{alias}_band"], texts, strict=True)
        return [labels[int(band)] if band >= 0 else text for band, text in bands]

    def provenance(self) -> dict[str, Any]:
        return self.source.provenance() | {"columns": self.plan.columns.read}

    def changed(self) -> DataError:
        """The error for a later query that finds other people, as in a live table or a sample."""
        return DataError(
            f"{self.source.name} gave other groups when it was read again",
            "check a copy that does not change, whose columns have plain types: numbers or text",
        )


def build_query(source: Source, plan: TablePlan) -> Query:
    policy, date_format = plan.policy, plan.settings.date_format
    selection = _selection(plan)
    frame, schema = _read(source, plan, selection)
    periods: dict[str, Dates] = {}
    bands: dict[str, list[str]] = {}
    with source.reading():
        exclusions = Exclusions(policy.exclusions, source, selection, schema, date_format)
        keys = exclusions.keys | _role_keys(source, plan)
        keys |= plan.own_metrics.keys(source, selection, schema)
        for name, column in plan.columns.attributes.items():
            alias = plan.attributes[name]
            merged = [value for merge in policy.merges_of(name) for value in merge.values]
            if period := policy.period_of(name):
                periods[alias] = Dates(alias, schema[alias], date_format)
                # A merge is applied before the split, and may name any one day.
                unit = "day" if merged else period.unit
                keys[f"{alias}_key"] = periods[alias].by_period(unit, frame.implementation)
                continue
            if alias in schema:
                keys[alias] = nw.col(alias)
            if (split := policy.split_of(name)) and f"{alias}_number" in schema:
                bands[alias] = [*map(Band, split.labels), *merged]
                keys[f"{alias}_band"] = _band_key(source, column, alias, split, merged)
        if plan.chances:
            keys[CHANCES_STATE] = plan.chances.state
    return Query(plan, source, selection, frame, schema, keys, exclusions, periods, bands)


def _selection(plan: TablePlan) -> Selection:
    policy, columns = plan.policy, plan.columns
    selection = select_tested(policy.exclusions, columns.named)
    selection.values.update({role: columns.roles[role] for role in plan.classes})
    selection.numbers.update(plan.numbers)
    plan.own_metrics.select(selection)
    for name, column in columns.attributes.items():
        alias = plan.attributes[name]
        if policy.split_of(name):
            selection.banded[alias] = column
        elif policy.period_of(name):
            selection.raw[alias] = column
        else:
            selection.values[alias] = column
    joining = {CLUSTER: policy.cluster or policy.pair, LIST: policy.lists}
    selection.values.update({alias: columns.named[by] for alias, by in joining.items() if by})
    if plan.chances:
        selection.numbers.update(plan.chances.columns)
    return plan.unknowns.with_cells(selection)


def _read(source: Source, plan: TablePlan, selection: Selection) -> tuple[Frame, nw.Schema]:
    selected = source.select(selection)
    with source.reading():
        frame = _prepared(source, plan, selection, selected)
        return frame, frame.collect_schema()


def _prepared(source: Source, plan: TablePlan, selection: Selection, selected: Frame) -> Frame:
    """Empties the cells that are merged into unknown, scales chances and works out formulas."""
    dates = date_aliases(plan.policy.exclusions)
    frame = plan.unknowns.emptied(selected, source, selection, dates)
    return plan.own_metrics.steps.added_to(plan.chances.scaled(frame) if plan.chances else frame)


def _role_keys(source: Source, plan: TablePlan) -> dict[str, nw.Expr]:
    keys = {role: nw.col(role) for role in plan.classes}
    keys |= {f"{alias}_state": state_of(alias) for alias in plan.numbers}
    for role, criterion in plan.roles.criteria.items():
        if role in plan.needs.classes and criterion.alias in plan.numbers:
            key = criterion.key(source, plan.numbers[criterion.alias])
            if key is not None:
                keys[criterion.key_name] = key
    if plan.reads("sample_weight"):
        keys[ZERO_WEIGHT] = flag(number("sample_weight") == 0)
    if plan.reads("selected"):
        keys[TOO_MANY_SELECTED] = flag(compared("selected", ">", number("count")))
    if plan.reads("count"):
        # A row of no people must not stretch the range of a bucket's scores.
        keys[NOBODY] = flag(number("count") == 0)
    return keys


def _band_key(source: Source, column: str, alias: str, split: Split, merged: list[str]) -> nw.Expr:
    """The index of the band or of the merged value, or -1 where there is no number."""
    edges_passed = [
        count_met(alias, ">=" if in_upper else ">", [source.as_stored(column, edge)])
        for edge, in_upper in zip(split.boundaries, split.in_upper, strict=True)
    ]
    band = reduce(add, edges_passed)
    # A merge is applied before the split, and may name a number.
    for index, value in enumerate(merged, len(split.labels)):
        with suppress(ValueError):
            stored = source.as_stored(column, float(value))
            band = nw.when(flag(number(alias) == stored) == 1).then(index).otherwise(band)
    return (band + 1) * flag(state_of(alias) != BLANK) - 1
