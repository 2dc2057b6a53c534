"""What a policy's own metrics add to the query, and what they make of its buckets.

Each test of a condition is a key, so that its truth is found from the key's few values, and no text
of the policy's enters a query. Which class is positive is settled only after the query, so a
formula that reads a class is worked out for both.
"""

import copy
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from typing import NamedTuple

import narwhals as nw
import numpy as np

from fairpolicy._arrays import Ints, Mask
from fairpolicy.inputs.buckets import (
    BLANK,
    COMPARISONS,
    NOT_A_NUMBER,
    Buckets,
    compared,
    first_met,
    flag,
    number,
    state_of,
)
from fairpolicy.inputs.labels import class_key, classes_in
from fairpolicy.inputs.sources.source import Selection, Source
from fairpolicy.inputs.tabulate.exclusions import blank_or_not, joined
from fairpolicy.inputs.tabulate.formulas import Steps, Value, applied
from fairpolicy.language.metrics import MetricKind, event_fact, where_fact
from fairpolicy.language.names import match_key
from fairpolicy.language.recipes import Column, Recipe, RowNumber, RowTest, column_of, columns_in
from fairpolicy.language.rows import Among, Blank, Compared

FACT_OF_ROLE = {"y_true": "label", "y_pred": "decision"}
_UNDEFINED, _NEGATIVE = 1, 2
Facts = Mapping[str, Mask]


class Fault(NamedTuple):
    """In the `buckets`, the column of that `alias` gives the metric no value."""

    buckets: Mask
    alias: str
    problem: str
    hint: str


class TestedText(NamedTuple):
    """A column whose words a metric tests, with those that it has `listed`, by their keys."""

    metric: str
    column: str
    alias: str
    listed: Mapping[str, str]
    in_every_row: bool  # or only in those that meet the metric's `where`


class OwnMetrics:
    """`columns` has the data's name for each of the metrics' own, and `classes` are roles.

    `numbers` and `texts` have the columns, by alias, in which every row needs a value. One that is
    read only `where` a condition holds may be blank in the other rows.
    """

    def __init__(
        self, kinds: Sequence[MetricKind], columns: Mapping[str, str], classes: Collection[str]
    ) -> None:
        self._recipes = {kind.name: kind.recipe for kind in kinds if kind.recipe}
        self._checked = list(self._recipes)
        self._classes = classes
        self._columns = {match_key(name): column for name, column in columns.items()}
        recipes = self._recipes.values()
        tests = dict.fromkeys(
            test for each in recipes for test in each.event_tests + each.where_tests
        )
        self._keys_of_tests = {test: f"own_test{index}" for index, test in enumerate(tests)}
        as_numbers = [column for recipe in recipes for column in recipe.computed]
        as_numbers += [column_of(test) for test in tests if isinstance(test, Compared)]
        as_texts = [column_of(test) for test in tests if isinstance(test, Among)]
        as_blanks = [column_of(test) for test in tests if isinstance(test, Blank)]
        self._numbers, self._texts = _aliases("own", as_numbers), _aliases("text", as_texts)
        known = self._numbers | self._texts
        self._blanks = _aliases(
            "given", [each for each in as_blanks if match_key(each.name) not in known]
        )
        needed = {match_key(column.name) for recipe in recipes for column in _always_needed(recipe)}
        self.numbers, self.texts = (
            {alias: self._columns[key] for key, alias in aliases.items() if key in needed}
            for aliases in (self._numbers, self._texts)
        )
        self.steps = Steps()
        for _, formula, _ in self._formulas():
            for case in self.cases(formula):
                self.steps.value(formula, case, self._read, keep=True)

    def only(self, kinds: Sequence[MetricKind]) -> "OwnMetrics":
        """It fits the same buckets, and looks for no fault in the other metrics."""
        fewer = copy.copy(self)
        fewer._checked = [kind.name for kind in kinds]
        return fewer

    def for_metric(self, kind: MetricKind) -> "OwnMetrics":
        """`mae` and its like read the roles as numbers, even beside a metric that reads classes."""
        if not kind.is_regression:
            return self
        as_numbers = copy.copy(self)
        as_numbers._classes = ()
        return as_numbers

    def alias(self, column: Column) -> str:
        """That of its numbers."""
        return column.name if column.is_role else self._numbers[match_key(column.name)]

    def classes_in(self, formula: RowNumber) -> list[str]:
        read = {column.name for column in columns_in(formula) if column.is_role}
        return [role for role in FACT_OF_ROLE if role in read and role in self._classes]

    def value(
        self, formula: RowNumber, classes: Mapping[str, Value], turned: bool = False
    ) -> Value:
        """`classes` gives each that is read. With `turned`, a score is read as 1 less itself."""
        case = {}
        for role in self.classes_in(formula):
            if isinstance(given := classes[role], nw.Expr):
                no, yes = (self.value(formula, {**classes, role: x}, turned) for x in (0.0, 1.0))
                return nw.when(given == 1).then(yes).otherwise(no)
            case[role] = given
        steps = Steps() if turned else self.steps
        return steps.value(formula, case, partial(self._read, turned=turned))

    def _read(self, column: Column, turned: bool = False) -> Value:
        read = number(self.alias(column))
        return 1 - read if turned and column == Column("y_score", True) else read

    def cases(self, formula: RowNumber) -> list[dict[str, float]]:
        """Each way in which the classes that it reads can fall, in the order of `case_of`."""
        roles = self.classes_in(formula)
        return [
            dict(zip(roles, case, strict=True)) for case in product((0.0, 1.0), repeat=len(roles))
        ]

    def case_of(self, formula: RowNumber, facts: Facts) -> Ints:
        case = np.zeros(len(facts["label"]), dtype=np.intp)
        for role in self.classes_in(formula):
            case = 2 * case + facts[FACT_OF_ROLE[role]]
        return case

    def tested_texts(self) -> Iterator[TestedText]:
        for name in self._checked:
            recipe = self._recipes[name]
            tests = [*recipe.event_tests, *recipe.where_tests]
            for key, alias in self._texts.items():
                on_column = [
                    test
                    for test in tests
                    if isinstance(test, Among)
                    and match_key(test.column) == key
                    and not column_of(test).is_role
                ]
                if listed := classes_in([value for test in on_column for value in test.values]):
                    in_where = any(test in recipe.where_tests for test in on_column)
                    yield TestedText(name, key, alias, listed, in_where)

    def row_values(self) -> dict[str, tuple[str, nw.Expr]]:
        """Each mean's or ratio's value in one row, with its name in the query, by the metric.

        One that reads a role is left out, since the roles have obstacles of their own.
        """
        values = {}
        for position, (name, recipe) in enumerate(self._recipes.items()):
            reads_role = any(column.is_role for column in recipe.computed)
            if name in self._checked and recipe.computed and not reads_role:
                parts = [self.value(formula, {}) for formula in recipe.numbers]
                value = applied("/", parts) if recipe.form == "ratio" else parts[0]
                if isinstance(value, nw.Expr):
                    values[name] = f"own_value{position}", value
        return values

    # The query.

    def select(self, selection: Selection) -> None:
        parts = (selection.numbers, selection.values, selection.raw)
        for part, aliases in zip(parts, (self._numbers, self._texts, self._blanks), strict=True):
            part.update({alias: self._columns[key] for key, alias in aliases.items()})

    def text_columns(self) -> dict[str, str]:
        return {alias: self._columns[key] for key, alias in self._texts.items()}

    def keys(self, source: Source, selection: Selection, schema: nw.Schema) -> dict[str, nw.Expr]:
        keys = {f"{alias}_state": state_of(alias) for alias in self._numbers.values()}
        keys |= {alias: nw.col(alias) for alias in self._texts.values()}
        keys |= {
            f"{alias}_key": blank_or_not(alias, schema[alias]) for alias in self._blanks.values()
        }
        for test, name in self._keys_of_tests.items():
            column = column_of(test)
            if self._is_class(column) or not (column.is_role or isinstance(test, Compared)):
                continue
            alias = self.alias(column)
            if isinstance(test, Compared):
                assert isinstance(test.limit, float | int)
                limit = source.as_stored(selection.column(alias), test.limit)
                keys[name] = flag(compared(alias, test.operator, limit))
            elif isinstance(test, Among):
                listed = [float(class_key(value)) for value in test.values]
                keys[name] = flag(number(alias).is_in(listed) != test.negated)
        for name, formula, is_summed in self._formulas():
            for index, case in enumerate(self.cases(formula)):
                keys[f"{name}_{index}"] = _fault_key(self.value(formula, case), is_summed)
        return keys

    def _formulas(self) -> Iterator[tuple[str, RowNumber, bool]]:
        for metric in self._recipes:
            yield from self._formulas_of(metric)

    def _formulas_of(self, metric: str) -> Iterator[tuple[str, RowNumber, bool]]:
        """Those that can be at fault, each with its keys' name and whether it is of a ratio."""
        recipe, position = self._recipes[metric], list(self._recipes).index(metric)
        for side, formula in enumerate(recipe.numbers):
            if recipe.form == "ratio" or not isinstance(formula, Column):
                yield f"own_fault{position}_{side}", formula, recipe.form == "ratio"

    # The buckets.

    def facts(self, buckets: Buckets, facts: Facts) -> dict[str, Mask]:
        """`facts` has each bucket's label and decision."""
        truths = {test: self._truth(test, buckets, facts) for test in self._keys_of_tests}
        found = {}
        for name, recipe in self._recipes.items():
            everywhere = np.ones(len(buckets), dtype=bool)
            found[where_fact(name)] = joined(recipe.where, truths) if recipe.where else everywhere
            if recipe.event:
                found[event_fact(name)] = joined(recipe.event, truths)
        return found

    def faults(self, buckets: Buckets, facts: Facts) -> Iterator[Fault]:
        """`facts` includes those of the metrics."""
        for name in self._checked:
            counts = facts[where_fact(name)]
            for fault in self._faults_of(name, self._recipes[name], buckets, facts):
                if (fault.buckets & counts).any():
                    yield fault._replace(buckets=fault.buckets & counts)

    def _faults_of(
        self, name: str, recipe: Recipe, buckets: Buckets, facts: Facts
    ) -> Iterator[Fault]:
        leave_out = (
            f"correct those rows, or have the policy `exclude` them or narrow `{name}` with `where`"
        )
        may_be_blank = _tested_for_blanks(recipe) - {
            match_key(each.name) for each in recipe.computed
        }
        for column in recipe.columns:
            key = match_key(column.name)
            if not column.is_role and (alias := self._numbers.get(key)):
                is_text = buckets.marked(f"{alias}_state", NOT_A_NUMBER)
                yield Fault(
                    is_text, alias, "is not a finite number", "write a plain number such as 0.25"
                )
            if not column.is_role and key not in may_be_blank:
                alias = self._numbers.get(key) or self._texts[key]
                yield Fault(self._is_blank(key, buckets), alias, "is blank", leave_out)
        for prefix, formula, _ in self._formulas_of(name):
            keys = [
                buckets.floats(f"{prefix}_{index}") for index in range(len(self.cases(formula)))
            ]
            state = np.choose(self.case_of(formula, facts), keys)
            read = sorted([*columns_in(formula), *recipe.computed], key=self._is_class)[0]
            alias = self.alias(read)
            yield Fault(
                state == _UNDEFINED,
                alias,
                f"leaves `{name}` = {recipe.text} undefined",
                "check the column's scale, such as whether ranks start at 1; correct it or the "
                "formula, or have the policy `exclude` those rows",
            )
            hint = (
                "a ratio of sums takes none below 0. If the number stands for a missing value, "
                "`merge` it into unknown; if it is real, use `abs`, or a `mean`"
            )
            yield Fault(
                state == _NEGATIVE, alias, f"makes a sum of `{name}` = {recipe.text} fall", hint
            )

    def _truth(self, test: RowTest, buckets: Buckets, facts: Facts) -> Mask:
        column, key = column_of(test), match_key(test.column)
        if isinstance(test, Blank):
            return np.asarray(self._is_blank(key, buckets) != test.negated)
        if self._is_class(column):
            holds = partial(_holds_of_class, test)
            return np.where(facts[FACT_OF_ROLE[column.name]], holds(1), holds(0))
        if column.is_role or isinstance(test, Compared):
            return buckets.marked(self._keys_of_tests[test])
        is_listed = buckets.has_class(self._texts[key], list(map(class_key, test.values)))
        return np.asarray((is_listed != test.negated) & ~self._is_blank(key, buckets))

    def _is_blank(self, key: str, buckets: Buckets) -> Mask:
        if key in self._numbers:
            return buckets.marked(f"{self._numbers[key]}_state", BLANK)
        name = self._texts.get(key) or f"{self._blanks[key]}_key"
        return np.asarray(buckets.classes(name) == "")

    def _is_class(self, column: Column) -> bool:
        return column.is_role and column.name in self._classes


def _aliases(prefix: str, columns: Sequence[Column]) -> dict[str, str]:
    keys = dict.fromkeys(match_key(column.name) for column in columns if not column.is_role)
    return {key: f"{prefix}{index}" for index, key in enumerate(keys)}


def _tested_for_blanks(recipe: Recipe) -> set[str]:
    tests = recipe.event_tests + recipe.where_tests
    return {match_key(test.column) for test in tests if isinstance(test, Blank)}


def _always_needed(recipe: Recipe) -> list[Column]:
    """A blank would pass for a "no", unless the recipe itself says what a blank means."""
    columns = list(map(column_of, recipe.where_tests)) if recipe.where else recipe.columns
    excused = _tested_for_blanks(recipe)
    return [each for each in columns if not each.is_role and match_key(each.name) not in excused]


def _holds_of_class(test: Among | Compared, value: int) -> bool:
    if isinstance(test, Among):
        return (str(value) in map(class_key, test.values)) != test.negated
    return bool(COMPARISONS[test.operator](value, test.limit))


def _fault_key(value: Value, is_summed: bool) -> nw.Expr:
    if isinstance(value, float):
        return nw.lit(
            _UNDEFINED if not math.isfinite(value) else _NEGATIVE * (is_summed and value < 0)
        )
    # Its square must be finite too.
    is_undefined = flag(value.abs() < 1e150) == 0
    return first_met([(is_undefined, _UNDEFINED), *([(value < 0, _NEGATIVE)] if is_summed else [])])
