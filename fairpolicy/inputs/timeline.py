"""A table to the cells of a span of periods, in one pass. It uses the stages of `pipeline`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask, add_up
from fairpolicy.cells.dataset import DROPPED, UNKNOWN, Attribute, Cells, Dataset
from fairpolicy.cells.doubts import RowSymptom
from fairpolicy.cells.layout import Layout
from fairpolicy.cells.needs import Needs
from fairpolicy.inputs.buckets import Buckets
from fairpolicy.inputs.columns import wanted_columns
from fairpolicy.inputs.reading import open_source
from fairpolicy.inputs.roles import roles_of
from fairpolicy.inputs.settings import Settings
from fairpolicy.inputs.tabulate.aggregate import Aggregated, group_rows, mark_totals
from fairpolicy.inputs.tabulate.cells import sum_cells
from fairpolicy.inputs.tabulate.classify import classify
from fairpolicy.inputs.tabulate.plan import plan_table
from fairpolicy.inputs.tabulate.query import Query
from fairpolicy.inputs.tabulate.symptoms import constant_inputs, symptoms_among
from fairpolicy.inputs.tabulate.validate import NoRowsError, blanks, screen_counts, validate
from fairpolicy.inputs.values import factorize
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import match_key
from fairpolicy.measures.sums import SIZE

OUTSIDE = -2  # The period's number for a date in none of them. For no date at all it is UNKNOWN.


@dataclass(frozen=True)
class Series:
    """Cells whose attribute `column` has every period as a label, in order.

    `alike` has, for each cut-off and period, the inputs that are the same in each of its rows.
    `symptoms` has what each period's rows show by themselves.
    """

    dataset: Dataset
    column: str
    alike: Sequence[Sequence[frozenset[str]]]
    symptoms: Sequence[tuple[RowSymptom, ...]]

    def in_period(self, period: int, cutoff: int, policy: TypedPolicy) -> Cells:
        """The period's cells, as if its rows were a table of their own.

        A row with no date may be of any period, so it counts as dropped in each.
        """
        cells = self.dataset.by_cutoff[cutoff]
        (position,) = cells.positions([self.column])
        dropped = cells.sums[SIZE][cells.codes[:, position] == UNKNOWN].sum()
        census = cells.census
        if census:
            census = _only(census, np.isin(census.codes[:, position], (period, UNKNOWN)), policy)
            dropped += census.sums[DROPPED].sum()
        symptoms = self.symptoms[period]
        kinds = {symptom.kind for symptom in symptoms}
        symptoms += tuple(of_span for of_span in cells.symptoms if of_span.kind not in kinds)
        return replace(
            _only(cells, cells.codes[:, position] == period, policy),
            dropped=round(dropped),
            census=census,
            alike=self.alike[cutoff][period],
            symptoms=symptoms,
        )


@dataclass(frozen=True)
class Timeline:
    """`complete` leaves out the rows that wait for an outcome, and `decided` has them too.

    Either is None if it has no row. `people` are those of each period who are not excluded, of whom
    some are `waiting`.
    """

    complete: Series | None
    decided: Series | None
    people: Floats
    waiting: Floats
    undated: int
    outside: int
    provenance: dict[str, Any]


def read_timeline(
    data: Any, policy: TypedPolicy, layout: Layout, settings: Settings, periods: Sequence[str]
) -> Timeline:
    """The last of the layout's attributes is the date, which the policy splits into periods."""
    needs = Needs(policy.metrics, spread=True)
    roles = roles_of(policy, needs, settings)
    with open_source(data, wanted_columns(layout.attributes, needs, roles), settings) as source:
        plan = plan_table(source, policy, layout, needs, roles, late=("y_true",))
        table = group_rows(source, plan)
        screen_counts(table)  # The people outside the span are counted too.
        table = mark_totals(table)
        calendar = _Calendar(table.query, periods)
        span = replace(table, narrow=calendar.inside)

        complete = decided = _series(span, calendar)
        people = span.buckets.people * span.is_kept(span.buckets)
        waiting = people * blanks(plan, span.buckets).get("y_true", False)
        if waiting.any():
            early = replace(span.query, plan=plan.without_outcomes())
            decided = _series(replace(span, query=early), calendar)

        slot = calendar.periods_of(span.buckets) - UNKNOWN  # The undated come first.
        undated, *dated = add_up(slot, people, len(periods) + 1)
        return Timeline(
            complete,
            decided,
            people=np.array(dated),
            waiting=add_up(slot, waiting, len(periods) + 1)[1:],
            undated=round(undated),
            outside=round(table.read.people.sum() - span.read.people.sum()),
            provenance=table.query.provenance(),
        )


class _Calendar:
    """Numbers the periods of the span, and says in which of them a bucket lies."""

    def __init__(self, query: Query, periods: Sequence[str]) -> None:
        self._query = query
        self.column = query.plan.layout.attributes[-1]
        self.periods = tuple(periods)
        self._numbers = {label: number for number, label in enumerate(periods)} | {"": UNKNOWN}
        # A cell that is no date stays inside, to be refused with its place unless it is excluded.
        self._treatment = query.plan.treatments[self.column]._replace(lenient=True)

    def periods_of(self, buckets: Buckets) -> Ints:
        days, index = factorize(self._query.values_of(self.column, buckets))
        numbers = [self._numbers.get(self._treatment.text(day), OUTSIDE) for day in days]
        return np.array(numbers, dtype=np.intp)[index]

    def inside(self, buckets: Buckets) -> Buckets:
        return buckets.take(self.periods_of(buckets) != OUTSIDE)

    def numbered(self, cells: Cells) -> Cells:
        """The same cells with every period as a label, also those that have no rows."""
        numbers = np.array([self._numbers[label] for label in (*cells.attributes[-1].labels, "")])
        return replace(
            cells,
            attributes=(*cells.attributes[:-1], Attribute(self.column, self.periods)),
            codes=np.column_stack([cells.codes[:, :-1], numbers[cells.codes[:, -1]]]),
            census=cells.census and self.numbered(cells.census),
        )


def _series(span: Aggregated, calendar: _Calendar) -> Series | None:
    try:
        # The span's buckets may show totals that those of a large table did not.
        classified = classify(validate(mark_totals(span)))
    except NoRowsError:
        return None
    dataset = sum_cells(classified).map_cells(calendar.numbered)
    period = dataset.cells.codes[classified.coding.cell, -1]
    parts = [period == number for number in range(len(calendar.periods))]
    alike = [
        [constant_inputs(classified, cut, part) if part.any() else frozenset() for part in parts]
        for cut in classified.positives.cuts(classified.measured)
    ]
    return Series(dataset, calendar.column, alike, symptoms_among(classified, parts))


def _only(cells: Cells, chosen: Mask, policy: TypedPolicy) -> Cells:
    """The chosen cells. A value that they lack is forgotten, unless the policy expects it."""
    codes = cells.codes[chosen]
    attributes = list(cells.attributes)
    expected = {match_key(expect.attribute) for expect in policy.expects}
    for position, attribute in enumerate(attributes):
        if match_key(attribute.name) not in expected:
            column = codes[:, position]
            present = np.unique(column[column != UNKNOWN])
            labels = tuple(attribute.labels[code] for code in present)
            attributes[position] = Attribute(attribute.name, labels)
            codes[:, position] = np.append(UNKNOWN, present).searchsorted(column) - 1
    sums = {statistic: values[chosen] for statistic, values in cells.sums.items()}
    return replace(cells, attributes=tuple(attributes), codes=codes, sums=sums, scores=None)
