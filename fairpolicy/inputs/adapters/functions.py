"""`metrics={name: function}`: the caller's own functions, called on the rows of each pool.

Their values are stated, as a MetricFrame's are, so they have no limits and are taken on trust.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fairpolicy._arrays import Ints, Mask, combinations
from fairpolicy.cells.base_panel import BasePanel
from fairpolicy.cells.dataset import UNKNOWN, Cells, Dataset
from fairpolicy.cells.doubts import TOO_MANY_TO_BE_RIGHT, DecisionsAreOutcomes
from fairpolicy.cells.layout import Layout
from fairpolicy.cells.needs import Needs
from fairpolicy.cells.stated import StatedByFrame
from fairpolicy.cells.subgroups import panel_of
from fairpolicy.errors import DataError, option, quoted
from fairpolicy.inputs.adapters.arrays import Arrays
from fairpolicy.inputs.adapters.row_by_row import excluded_rows
from fairpolicy.language.expressions import Comparison, Metric, walk
from fairpolicy.language.metrics import METRIC_NAMES
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import match_key
from fairpolicy.measures.comparisons import Pool
from fairpolicy.syntax.parser import name_literal

Functions = Mapping[str, Callable[..., float]]
_FEW_CLASSES = 20  # More values may be free text, such as transcripts.


def check_functions(policy: TypedPolicy, functions: Functions, threshold: float | None) -> None:
    """Refuses functions that would be skipped, or would judge other decisions than the policy's."""
    declared = {metric.name for metric in policy.own_metrics if not metric.kind.is_computed}
    for name, function in functions.items():
        if name in METRIC_NAMES and name not in declared:
            problem = f"metrics= has {quoted([name])}, which is built in and keeps its meaning"
            raise DataError(problem, "leave it out, and pass only your own metrics' functions")
        if name not in declared:
            raise DataError(
                f"metrics= has {quoted([name])}, which the policy does not leave to a function",
                f"declare it with the line `metric {name_literal(str(name))}`, or leave it out",
            )
        if not callable(function):
            hint = "pass a function of y_true and y_pred; a value for each row goes in values="
            raise DataError(f"metrics= has no function for {quoted([name])}", hint)
    if functions and (policy.whens or threshold is not None):
        raise DataError(
            "the functions in metrics= get y_true and y_pred as they are, and "
            f"{'the policy' if policy.whens else option('threshold')} reads them in its own way",
            "pass the decisions themselves, under a policy with no `when`",
        )
    if functions and policy.has_sums_by_grouping:
        raise DataError(
            "a function has no form for clusters, matched sets or estimated groups",
            "write the metric in the policy, as in: metric m = mean(abs(y_pred - y_true))",
        )


def needs_beside(policy: TypedPolicy, functions: Functions) -> Needs:
    """What must be summed for the metrics that have no function."""
    summed = tuple(metric for metric in policy.metrics if metric.name not in functions)
    return Needs(summed, policy.reads_spread)


def dataset_with(
    functions: Functions, policy: TypedPolicy, arrays: Arrays, layout: Layout
) -> Dataset:
    dataset = arrays.dataset(policy, layout, needs_beside(policy, functions))
    read = [metric for metric in policy.metrics if metric.name in functions]
    if not read:
        return dataset
    caller = Caller(functions, policy, arrays, dataset.cells)
    by_pool: dict[str, dict[str, float]] = {metric.name: {} for metric in read}
    for grouping in layout.groupings:
        panel = panel_of(dataset.cells, grouping, layout.strata)
        for metric in read:
            for pool in _pools_read(policy, metric):
                values = (caller.value(metric.name, cells) for cells in _members(panel, pool))
                by_pool[metric.name].update(zip(panel.pool_names(pool), values, strict=True))
    stated = StatedByFrame(by_pool=by_pool)
    return dataset.map_cells(lambda cells: caller.with_symptoms(replace(cells, stated=stated)))


@dataclass(frozen=True)
class Caller:
    functions: Functions
    policy: TypedPolicy
    arrays: Arrays
    cells: Cells

    def value(self, name: str, is_member: Mask) -> float:
        """The function's value on the rows of those cells. It is undefined for none."""
        rows = self._kept[is_member[self._cell_of_row]]
        if not len(rows):
            return np.nan
        y_true, y_pred, weight = (None if each is None else each[rows] for each in self._vectors)
        weighted = {} if weight is None else {"sample_weight": weight}
        try:
            value = self.functions[name](y_true, y_pred, **weighted)
        except TypeError as error:
            if not weighted or "sample_weight" not in str(error):
                raise
            problem = f"the rows have weights, and the function for `{name}` takes none"
            raise DataError(problem, "give it the parameter sample_weight, and use it") from None
        if not isinstance(value, int | float | np.number):
            problem = f"the function for `{name}` gave a {type(value).__name__}"
            raise DataError(problem, "have it return one number for the rows that it gets")
        # Libraries give 0 for 0/0, as in the recall of a group with no positive outcome.
        if value == 0 and any(len(set(classes[rows])) == 1 for classes in self._two_classes):
            return np.nan
        return float(value)

    def with_symptoms(self, cells: Cells) -> Cells:
        """No sum shows what the functions are given, so the rows themselves are looked at."""
        y_true, y_pred, _ = (None if each is None else each[self._kept] for each in self._vectors)
        assert y_pred is not None
        if len(set(y_pred)) == 1:
            cells = replace(cells, alike=cells.alike | {"y_pred"})
        if y_true is None or len(y_true) < TOO_MANY_TO_BE_RIGHT:
            return cells
        agree = y_true == y_pred
        if agree.all() or (not agree.any() and len({*y_true, *y_pred}) == 2):
            copied = DecisionsAreOutcomes("y_pred", "equal" if agree[0] else "opposite", len(agree))
            return replace(cells, symptoms=tuple(dict.fromkeys([*cells.symptoms, copied])))
        return cells

    @cached_property
    def _two_classes(self) -> list[Any]:
        """Those of the outcomes and the predictions that have at most two values."""
        given = (each for each in self._vectors[:2] if each is not None)
        return [each for each in given if len(set(each[self._kept])) <= 2]

    @cached_property
    def _kept(self) -> Ints:
        return np.flatnonzero(~excluded_rows(self.policy, self.arrays))

    @cached_property
    def _vectors(self) -> list[Any]:
        """The outcomes, the predictions and the weights. Only the predictions must be given."""
        table = self.arrays.table
        if "y_pred" not in table:
            raise DataError("the functions in metrics= need y_pred", "pass the predictions as that")
        weight = "sample_weight"
        if self.policy.weight and weight not in table:
            weight = self.arrays.column(self.policy.weight, "`weigh rows by`")
        names = [name if name in table else None for name in ("y_true", "y_pred", weight)]
        if self.cells.dropped or table[[*filter(None, names)]].iloc[self._kept].isna().any(
            axis=None
        ):
            problem = "the functions in metrics= would get rows that are incomplete or weigh 0"
            raise DataError(problem, "fill them in, or have the policy `exclude` them")
        if "y_true" in table:
            _refuse_two_codings(table.iloc[self._kept])
        return [name and table[name].to_numpy() for name in names]

    @cached_property
    def _cell_of_row(self) -> Ints:
        """For each row that is kept."""
        columns = []
        for attribute in self.cells.attributes:
            coder = self.arrays.coded(self.policy, attribute.name)
            code_of = {match_key(label): code for code, label in enumerate(attribute.labels)}
            codes = [code_of.get(match_key(label), UNKNOWN) for label in coder.attribute.labels]
            columns.append(np.array([*codes, UNKNOWN])[coder.codes[self._kept]])
        _, index = combinations(np.vstack([self.cells.codes, np.column_stack(columns)]))
        return np.argsort(index[: len(self.cells.codes)])[index[len(self.cells.codes) :]]


def _refuse_two_codings(rows: Any) -> None:
    """With "Yes" among the outcomes and "yes" among the decisions, all would be wrong alike."""
    labels, decisions = (set(rows[role]) for role in ("y_true", "y_pred"))
    has_words = any(isinstance(value, str) for value in labels | decisions)
    if has_words and len(labels | decisions) <= _FEW_CLASSES and not labels & decisions:
        ones, others = (quoted(sorted(map(str, values))) for values in (labels, decisions))
        raise DataError(
            f"labels and decisions are not written alike: {ones}, against {others}",
            "use the same values, of the same type, in both",
        )


def _pools_read(policy: TypedPolicy, metric: Metric) -> list[Pool]:
    """Everyone outside a group is most of the table, so that is measured only if it is read."""
    comparisons = (node for node in walk(*policy.checked) if isinstance(node, Comparison))
    with_rest = any(node.kind == "one_vs_rest" and metric in node.metrics for node in comparisons)
    return ["groups", "overall", "rest"] if with_rest else ["groups", "overall"]


def _members(panel: BasePanel, pool: Pool) -> Iterator[Mask]:
    """For each of the panel's pools, the cells that are in it."""
    codes = panel.cells.codes[:, panel.cells.positions(panel.within)]
    for stratum, stratum_codes in enumerate(panel.stratum_codes):
        in_stratum = (codes == stratum_codes).all(axis=1)
        if pool == "overall":
            yield in_stratum
            continue
        for group in panel.groups_in(stratum):
            yield panel.members(group) if pool == "groups" else in_stratum & ~panel.members(group)
