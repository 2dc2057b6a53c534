"""The first stage: one grouped query inside the table's own engine, from which only sums return.

A table of counts is queried a second time if some of its rows turn out to be totals of others.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from operator import and_, or_
from typing import TYPE_CHECKING, Any

import narwhals as nw
import numpy as np

from fairpolicy._arrays import Mask
from fairpolicy.errors import DataError, counted, quoted
from fairpolicy.inputs.buckets import (
    FINITE,
    NOBODY,
    TOTAL_MARK,
    Buckets,
    among,
    count_met,
    state_of,
)
from fairpolicy.inputs.sources.source import Source
from fairpolicy.inputs.tabulate.plan import TablePlan
from fairpolicy.inputs.tabulate.query import Query, build_query
from fairpolicy.inputs.tabulate.terms import SELECTED_PREFIX, row_extremes, row_sums
from fairpolicy.inputs.values import BadValues, as_text
from fairpolicy.language.subgroups import FEWER
from fairpolicy.measures.sums import CALIBRATION_BINS, MISSES

if TYPE_CHECKING:
    from fairpolicy.inputs.tabulate.shapes.totals import Totals

_MOST_LOCATED = 20
MAX_BUCKETS = 1_000_000
MAX_SUBGROUP_BUCKETS = 4_000_000  # Subgroups read many attributes at once.


@dataclass(frozen=True)
class Aggregated:
    """A table's buckets, with the query that can find the row behind a bad one.

    `narrow` picks the buckets that are wanted from those of the `whole_table`, as monitoring picks
    those of its span. It is applied to the buckets of any later query too.
    """

    query: Query
    whole_table: Buckets
    totals: Totals | None = None
    narrow: Callable[[Buckets], Buckets] | None = None

    @property
    def plan(self) -> TablePlan:
        return self.query.plan

    @cached_property
    def buckets(self) -> Buckets:
        return self.wanted(self.whole_table)

    @cached_property
    def read(self) -> Buckets:
        """The buckets of people, without the totals that are skipped."""
        return self.buckets.take(~self.buckets.are_totals)

    @cached_property
    def kept_with_totals(self) -> Buckets:
        return self.buckets.take(~self.query.exclusions.removed(self.buckets))

    @cached_property
    def kept(self) -> Buckets:
        """Those that are `read`, and that no `exclude` removes."""
        return self.kept_with_totals.take(~self.kept_with_totals.are_totals)

    def wanted(self, buckets: Buckets) -> Buckets:
        return self.narrow(buckets) if self.narrow else buckets

    def is_kept(self, buckets: Buckets) -> Mask:
        return ~(buckets.are_totals | self.query.exclusions.removed(buckets))

    def place(self, alias: str, where: nw.Expr, anywhere: bool = False) -> tuple[str, Any] | None:
        """Locates the first row that meets `where`, and unless `anywhere` is not excluded."""
        exclusions = self.query.exclusions
        if alias == "count":  # A count is read in excluded rows too, unless no cap needs it.
            where = where & (exclusions.needs_count(self.whole_table) | (state_of(alias) == FINITE))
        elif not anywhere:
            where = where & exclusions.kept(self.whole_table)
        return self.query.locate(alias, where)

    def column_error(
        self, alias: str, where: nw.Expr | None, problem: str, hint: str, anywhere: bool = False
    ) -> DataError:
        """An error that names the column, and the first row that meets `where`."""
        column = quoted([self.query.selection.column(alias)])
        message = f"{self.query.source.name}: the column {column} {problem}"
        if where is not None and (first := self.place(alias, where, anywhere)):
            place, cell = first
            message += f", first at {place}"
            if (text := as_text(cell)) and text not in problem:
                message += f": {quoted([text])}"
        return DataError(message, hint)

    def buckets_error(self, buckets: Buckets, alias: str, problem: str, hint: str) -> DataError:
        """An error that names the column, and a row of one of those buckets."""
        keys = self.query.keys_of_one_row
        tests = (
            reduce(and_, (among(key, [buckets.columns[name][index]]) for name, key in keys.items()))
            for index in range(min(len(buckets), _MOST_LOCATED))
        )
        selected = self.query.selection.columns
        alias = alias if alias in selected else next(iter(self.plan.columns.roles))
        problem = f"{problem} in {counted(buckets.rows.sum(), 'row')}"
        return self.column_error(alias, reduce(or_, tests), problem, hint)

    def values_error(self, alias: str, bad: BadValues) -> DataError:
        """An error that names the column, and the first row that has one of the bad values."""
        keys = self.query.keys
        where = None
        if alias in keys:
            where = among(keys[alias], bad.values)
        elif f"{alias}_key" in keys and all(isinstance(value, str) for value in bad.values):
            where = among(keys[f"{alias}_key"], bad.values)
        values = quoted(sorted({as_text(value) for value in bad.values}))
        return self.column_error(alias, where, f"holds {values}, which is {bad.problem}", bad.hint)


def aggregate(source: Source, plan: TablePlan) -> Aggregated:
    return mark_totals(group_rows(source, plan))


def group_rows(source: Source, plan: TablePlan) -> Aggregated:
    query = build_query(source, plan)
    return Aggregated(query, _sum_buckets(query))


def mark_totals(table: Aggregated) -> Aggregated:
    """Gives the rows of a table of counts that add up other rows buckets of their own."""
    query, plan = table.query, table.plan
    if not (plan.reads("count") and plan.whole_counts and query.source.needs_screening):
        return table
    from fairpolicy.inputs.tabulate.shapes.totals import find_totals

    totals = find_totals(query, table.buckets)
    if TOTAL_MARK in table.buckets or not (totals.skipped or totals.doubts):
        return replace(table, totals=totals)
    return replace(regrouped(table, totals.marked_in(query)), totals=totals)


def regrouped(table: Aggregated, finer: Query) -> Aggregated:
    return replace(table, query=finer, whole_table=_sum_buckets(finer))


def _sum_buckets(query: Query) -> Buckets:
    plan, source = query.plan, query.source
    most = MAX_BUCKETS
    if plan.layout.has_subgroups:
        most = MAX_SUBGROUP_BUCKETS
        source.spare_memory()
    buckets = query.run(_calibration_key(query), row_sums(plan), row_extremes(plan), limit=most + 1)
    if len(buckets) > most:
        raise _too_many_buckets(query, buckets, most)
    if isinstance(query.frame, nw.DataFrame) and (lost := len(query.frame) - buckets.rows.sum()):
        raise DataError(
            f"the {source.name} lost {counted(lost, 'row')} when it was grouped",
            "give the columns plain types, numbers or text, or upgrade its library",
        )
    for alias, dates in {**query.periods, **query.exclusions.dates}.items():
        name = f"{alias}_key"
        dates.refuse_two_kinds(source, query.selection, query.keys[name], buckets.columns[name])
    if plan.reads("selected"):
        buckets = _split_by_selection(buckets)
    if plan.reads("count"):
        buckets = _with_people_settled(buckets)
    return buckets


def _calibration_key(query: Query) -> dict[str, nw.Expr]:
    """The bin of each score, if `calibration_error` is measured."""
    plan = query.plan
    if MISSES[0] not in plan.statistics:
        return {}
    edges = [
        query.source.as_stored(plan.numbers["y_score"], step / CALIBRATION_BINS)
        for step in range(1, CALIBRATION_BINS)
    ]
    return {"bin": count_met("y_score", "<" if plan.roles.low_is_good else ">", edges)}


def _split_by_selection(buckets: Buckets) -> Buckets:
    """Each bucket twice: its people who were not selected, and then those who were."""
    columns = buckets.columns
    split = {
        name: values + columns.get(SELECTED_PREFIX + name, values)
        for name, values in columns.items()
        if not name.startswith(SELECTED_PREFIX)
    }
    zeros, ones = [0] * len(buckets), [1] * len(buckets)
    return Buckets(split | {"rows": columns["rows"] + zeros, "decision": zeros + ones})


def _with_people_settled(buckets: Buckets) -> Buckets:
    """Settles how many people the rows stand for where their count does not say."""
    is_counted = buckets.marked("count_state", FINITE)
    people = np.where(is_counted, buckets.people, 0)  # The others are excluded or refused.
    if (buckets.floats("max_count")[is_counted] <= 1).all() and people.any():
        # Such a column counts nothing: it picks rows. Those that it leaves out are people too.
        people = np.where(buckets.marked(NOBODY), buckets.rows, people)
    return Buckets(buckets.columns | {"people": people.tolist()})


def _too_many_buckets(query: Query, buckets: Buckets, most: int) -> DataError:
    selected = query.selection.columns
    keys = [key for key in buckets.columns if key.removesuffix("_key") in selected]
    alias = max(keys, key=lambda key: len(set(buckets.columns[key]))).removesuffix("_key")
    problem = f"the columns have more than {most:,} combinations of values"
    widest = quoted([selected[alias]])
    if query.plan.layout.has_subgroups:
        return DataError(f"{problem}, and {widest} has the most values", FEWER)
    kind = "scores" if alias in query.plan.classes else "an identifier"
    return DataError(
        f"{problem}, and {widest} looks like {kind}",
        "name a column of categories; `split` divides a number into bands, and a threshold "
        "makes decisions from scores",
    )
