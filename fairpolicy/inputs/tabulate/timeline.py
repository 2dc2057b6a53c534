"""A table to the cells of a span of periods, in one pass."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask, add_up
from fairpolicy.cells.dataset import DROPPED, UNKNOWN, Attribute, Cells, Dataset
from fairpolicy.cells.doubts import RowSymptom
from fairpolicy.cells.layout import Layout
from fairpolicy.cells.needs import Needs
from fairpolicy.inputs.columns import wanted_columns
from fairpolicy.inputs.reading import open_source
from fairpolicy.inputs.roles import roles_of
from fairpolicy.inputs.settings import Settings
from fairpolicy.inputs.tabulate import screening
from fairpolicy.inputs.tabulate.buckets import Buckets
from fairpolicy.inputs.tabulate.groups import Treatment
from fairpolicy.inputs.tabulate.pipeline import NoRowsError, Tabulation
from fairpolicy.inputs.tabulate.query import Query
from fairpolicy.inputs.tabulate.shapes.totals import Totals
from fairpolicy.inputs.values import factorize
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import match_key
from fairpolicy.measures.sums import SIZE

OUTSIDE = -2  # a period's number, for a date in none of them. No date at all is UNKNOWN.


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
        """As if they were a table. A row with no date may be of any period, so it is unknown."""
        cells = self.dataset.by_cutoff[cutoff]
        (at,), census = cells.positions([self.column]), cells.census
        dropped = cells.sums[SIZE][cells.codes[:, at] == UNKNOWN].sum()
        if census:
            census = _only(census, np.isin(census.codes[:, at], (period, UNKNOWN)), policy)
            dropped += census.sums[DROPPED].sum()
        own = _only(cells, cells.codes[:, at] == period, policy)
        symptoms = self.symptoms[period]
        kinds = {symptom.kind for symptom in symptoms}
        symptoms += tuple(of_span for of_span in cells.symptoms if of_span.kind not in kinds)
        alike = self.alike[cutoff][period]
        return replace(own, dropped=round(dropped), census=census, alike=alike, symptoms=symptoms)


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
        query = Query(source, policy, layout, needs, roles)
        query.late = ("y_true",)
        reader = _Reader(query, policy, layout, periods)
        read = query.sums()
        screening.screen_counts(query, read)
        totals = Totals(query, policy, read)
        read = query.sums() if totals.mark() else read
        inside = reader.inside(read)
        complete = decided = reader.series(query, inside)
        people = inside.people * ~(query.exclusions.removed(inside) | totals.among(inside))
        period = reader.periods_of(inside) - UNKNOWN
        waiting = people * screening.blanks(query, inside).get("y_true", False)
        if waiting.any():
            decided = reader.series(_without_outcomes(query), inside)
        everyone = read.people[~totals.among(read)].sum()
        undated, *dated = add_up(period, people, len(periods) + 1)
        return Timeline(
            complete,
            decided,
            np.array(dated),
            add_up(period, waiting, len(periods) + 1)[1:],
            round(undated),
            round(everyone - inside.people[~totals.among(inside)].sum()),
            query.provenance(),
        )


class _Reader:
    def __init__(
        self, query: Query, policy: TypedPolicy, layout: Layout, periods: Sequence[str]
    ) -> None:
        self._query, self._policy, self._layout = query, policy, layout
        self._column, self._periods = layout.attributes[-1], tuple(periods)
        self._numbers = {label: at for at, label in enumerate(periods)} | {"": UNKNOWN}
        # What is no date stays in, to be refused with its place unless it is excluded.
        treatment = Treatment.of(policy, self._column, query.roles.settings.date_format)
        self._treatment = treatment._replace(lenient=True)

    def periods_of(self, buckets: Buckets) -> Ints:
        days, index = factorize(self._query.values_of(self._column, buckets))
        numbers = [self._numbers.get(self._treatment.text(day), OUTSIDE) for day in days]
        return np.array(numbers, dtype=np.intp)[index]

    def inside(self, buckets: Buckets) -> Buckets:
        return buckets.take(self.periods_of(buckets) != OUTSIDE)

    def series(self, query: Query, buckets: Buckets) -> Series | None:
        try:
            tabulation = Tabulation(query, self._policy, self._layout, True, buckets, self.inside)
        except NoRowsError:
            return None
        dataset = tabulation.dataset().map_cells(self._numbered)
        period = dataset.cells.codes[:, -1]
        by_period = [period == at for at in range(len(self._periods))]
        alike, symptoms = tabulation.alike_among(by_period), tabulation.symptoms_among(by_period)
        return Series(dataset, self._column, alike, symptoms)

    def _numbered(self, cells: Cells) -> Cells:
        numbers = np.array([self._numbers[own] for own in (*cells.attributes[-1].labels, "")])
        return replace(
            cells,
            attributes=(*cells.attributes[:-1], Attribute(self._column, self._periods)),
            codes=np.column_stack([cells.codes[:, :-1], numbers[cells.codes[:, -1]]]),
            census=cells.census and self._numbered(cells.census),
        )


def _without_outcomes(query: Query) -> Query:
    """The same buckets, for the metrics that need not wait."""
    early = copy.copy(query)
    metrics = tuple(own for own in query.needs.metrics if "y_true" not in own.kind.inputs)
    early.needs = replace(query.needs, metrics=metrics)
    early.statistics = early.needs.statistics("sample_weight" in query.columns.roles)
    early.classes = sorted(early.needs.classes.intersection(query.classes))
    early.numbers = [alias for alias in query.numbers if alias != "y_true"]
    return early


def _only(cells: Cells, chosen: Mask, policy: TypedPolicy) -> Cells:
    """A value that they lack is forgotten, unless the policy expects it."""
    codes, attributes = cells.codes[chosen], list(cells.attributes)
    expected = {match_key(own.attribute) for own in policy.expects}
    for at, own in enumerate(attributes):
        if match_key(own.name) not in expected:
            present = np.unique(codes[:, at][codes[:, at] != UNKNOWN])
            attributes[at] = Attribute(own.name, tuple(own.labels[code] for code in present))
            codes[:, at] = np.append(UNKNOWN, present).searchsorted(codes[:, at]) - 1
    sums = {statistic: values[chosen] for statistic, values in cells.sums.items()}
    return replace(cells, attributes=tuple(attributes), codes=codes, sums=sums, scores=None)
