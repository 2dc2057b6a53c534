"""Explains gaps by a table's other columns, from sums that its own engine makes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from fairpolicy.cells.dataset import Cells, Dataset
from fairpolicy.cells.layout import Layout, distinct
from fairpolicy.cells.needs import Needs
from fairpolicy.errors import DataError, UnreachableError, option, quoted
from fairpolicy.inputs.bands import (
    MOST_CATEGORIES,
    is_numeric,
    quartiles,
    texts_among_numbers,
    with_texts,
)
from fairpolicy.inputs.headings import heading_key
from fairpolicy.inputs.reading import layout_for, open_table
from fairpolicy.inputs.roles import Roles, roles_of
from fairpolicy.inputs.settings import Settings
from fairpolicy.inputs.sources.source import Source
from fairpolicy.inputs.sources.survey import first_values
from fairpolicy.inputs.tabulate.pipeline import tabulate
from fairpolicy.inputs.tabulate.plan import plan_table
from fairpolicy.judge.judgement import Judgement
from fairpolicy.language import days
from fairpolicy.language.model import Split, TypedPolicy
from fairpolicy.language.names import grouping_key, match_key
from fairpolicy.tools.why.gaps import Question, questions_of, refuse_unexplainable
from fairpolicy.tools.why.records import Feature, WhyRecord
from fairpolicy.tools.why.segments import is_average, split_gap

MOST_FEATURES = 200
MOST_VALUES = 200
_MOST_COMBINATIONS = 8000  # Features share a query while they make no more cells than this.
_DRESSED_NUMBER = re.compile(r"[^\w\s]?\s?\d[\d\s.,']*\D{0,5}")  # as in $1,200 or 12 kg
_OUTPUTS = ("y_pred", "y_score", "y_baseline")


class _Column(NamedTuple):
    name: str
    split: Split | None
    values: int


def why_table(
    policy: TypedPolicy, data: Any, features: str | Sequence[str] | None, settings: Settings
) -> WhyRecord:
    refuse_unexplainable(policy)
    layout, needs = layout_for(policy, settings), Needs(policy.metrics, policy.reads_spread)
    roles = roles_of(policy, needs, settings)
    with open_table(data, policy, settings, "`why`") as source:
        reader = _Reader(source, policy, layout, roles, features)
        judgement = Judgement(
            policy, tabulate(source, policy, layout, needs, roles), layout, days.today()
        )
        questions, record = questions_of(judgement, "table", settings)
        for question in questions:
            if not (question.metric and is_average(question.metric)):
                question.gap.reason = (
                    f"`{question.gap.measure}` is no average over rows, so it has no parts."
                )
        questions = [question for question in questions if not question.gap.reason]
        found: list[list[Feature]] = [[] for _ in questions]
        for names, dataset in reader.datasets(judgement.cells) if questions else ():
            for question, answers in zip(questions, found, strict=True):
                answers += _split(question, names, dataset)
    for question, answers in zip(questions, found, strict=True):
        question.answer(answers)
        if not answers:
            question.gap.reason = (
                "There is no other column to explain it by. Add the model's features to the table, "
                f"or name columns with {option('features')}."
            )
    record.notes += reader.notes
    if policy.cluster:
        record.notes.append("No limits are given, since rows in one cluster are not independent.")
    if policy.controls:
        record.notes.append("Each gap is the raw one, before the policy's `controlling for`.")
    return record


def _split(question: Question, features: list[str], dataset: Dataset) -> Iterator[Feature]:
    gap = question.gap
    cells = next((each for each in dataset.by_cutoff if each.cutoff == gap.cutoff), dataset.cells)

    def coded(name: str) -> Any:
        (position,) = cells.positions([name])
        return cells.attributes[position], cells.codes[:, position]

    assert question.metric
    sides = question.sides(coded, len(cells.codes))
    own = grouping_key([*gap.stratum, *(name for side in gap.sides for name in side.group or ())])
    for feature in features:
        if match_key(feature) not in own:
            yield split_gap(cells, feature, sides, question.metric, question.slope)


class _Reader:
    """A feature that was named must be usable. One that was not is left out, with a note."""

    def __init__(
        self,
        source: Source,
        policy: TypedPolicy,
        layout: Layout,
        roles: Roles,
        features: str | Sequence[str] | None,
    ) -> None:
        self._source, self._policy, self._layout, self._roles = source, policy, layout, roles
        self._needs = Needs(policy.metrics, spread=True)
        self._are_named = features is not None
        self.notes: list[str] = []
        names = self._unread() if features is None else _names(features)
        if len(names) > MOST_FEATURES:
            raise DataError(
                f"there are {len(names):,} features, and the limit is {MOST_FEATURES}",
                f"name fewer with {option('features')}",
            )
        columns = plan_table(source, policy, self._with(names), self._needs, roles).columns
        by_key = {match_key(name): column for name, column in columns.attributes.items()}
        self._columns = {name: by_key[match_key(name)] for name in names}
        self._count = columns.roles.get("count")

    def datasets(self, cells: Cells) -> Iterator[tuple[list[str], Dataset]]:
        """Each has the policy's own attributes, and some of the features."""
        if not self._columns:
            return
        self._source.needs_screening &= bool(self._count)  # Its shape has been looked at already.
        first = first_values(self._source, list(dict.fromkeys(self._columns.values())))
        batch: list[_Column] = []
        combinations = len(cells.codes)
        for column in self._usable(first):
            if batch and combinations * column.values > _MOST_COMBINATIONS:
                yield from self._read(batch)
                batch, combinations = [], len(cells.codes)
            batch.append(column)
            combinations *= column.values
        if batch:
            yield from self._read(batch)

    def _usable(self, first: Mapping[str, list[str]]) -> Iterator[_Column]:
        for name, column in self._columns.items():
            try:
                yield self._column(name, column, first.get(column, []))
            except DataError as error:
                self._leave_out(name, error)

    def _column(self, name: str, column: str, values: list[str]) -> _Column:
        policy = self._policy
        if match_key(name) in grouping_key(self._layout.attributes):
            return _Column(name, None, 1)
        is_treated = policy.split_of(name) or policy.period_of(name) or policy.merges_of(name)
        if is_treated:
            return _Column(name, None, MOST_CATEGORIES)
        if is_numeric(values) and (split := quartiles(self._source, name, column, self._count)):
            split = with_texts(split, texts_among_numbers(self._source, column))
            return _Column(name, split, len(split.labels))
        dressed = [value for value in values if _DRESSED_NUMBER.fullmatch(value)]
        if not is_numeric(values) and len(dressed) > max(MOST_CATEGORIES, len(values) / 2):
            raise DataError(
                f"{quoted([name])} holds numbers that are not plain, such as {quoted(dressed[:1])}",
                "write them with no unit or separator, or leave it out of the features",
            )
        if len(values) > MOST_VALUES:
            raise _too_many_values(name)
        return _Column(name, None, max(len(values), 2))

    def _read(self, batch: list[_Column]) -> Iterator[tuple[list[str], Dataset]]:
        names = [column.name for column in batch]
        splits = (column.split for column in batch if column.split)
        policy = replace(self._policy, splits=(*self._policy.splits, *splits), cluster=None)
        try:
            dataset = tabulate(self._source, policy, self._with(names), self._needs, self._roles)
            for attribute in dataset.cells.attributes_named(names):
                if len(attribute.labels) > MOST_VALUES:
                    raise _too_many_values(attribute.name)
        except DataError as error:
            if len(batch) == 1:
                self._leave_out(names[0], error)
            else:
                yield from (found for column in batch for found in self._read([column]))
        else:
            clustered = bool(self._policy.cluster)
            yield names, dataset.map_cells(lambda cells: replace(cells, clustered=clustered))

    def _leave_out(self, name: str, error: DataError) -> None:
        if self._are_named or isinstance(error, UnreachableError):
            raise error
        self.notes.append(f"{quoted([name])} is left out: {error.message}.")

    def _unread(self) -> list[str]:
        plan = plan_table(self._source, self._policy, self._layout, self._needs, self._roles)
        given = self._roles.settings
        outputs = {heading_key(getattr(given, role) or role) for role in _OUTPUTS}
        if skipped := [name for name in plan.unread if heading_key(name) in outputs]:
            self.notes.append(f"Not tried, as a model's own output: {quoted(skipped)}.")
        return list(distinct(name for name in plan.unread if name.strip() and name not in skipped))

    def _with(self, features: Sequence[str]) -> Layout:
        return replace(self._layout, attributes=distinct([*self._layout.attributes, *features]))


def _names(features: str | Sequence[str]) -> list[str]:
    names = [features] if isinstance(features, str) else list(features)
    if not names or not all(isinstance(name, str) and name.strip() for name in names):
        problem = "each feature must be the name of a column"
        raise DataError(problem, f"list them with {option('features')}, as in income,job")
    return list(distinct(name.strip() for name in names))


def _too_many_values(name: str) -> DataError:
    return DataError(
        f"{quoted([name])} has over {MOST_VALUES} values, so few people in it are alike",
        "leave it out of the features, or merge its values",
    )
