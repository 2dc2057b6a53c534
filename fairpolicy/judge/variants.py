"""Judges many variants of one table's sums at once, each as a stratum of its own.

A variant is the table at another cut-off, or a sample that is drawn from it. Only what the data
show is judged here. Obstacles and waivers are for a `Judgement`.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fairpolicy._arrays import Floats, Ints
from fairpolicy.cells.dataset import Attribute, Cells
from fairpolicy.cells.panel import Panel
from fairpolicy.judge.evaluator import Evaluator
from fairpolicy.judge.judgement import Judgement
from fairpolicy.judge.logic import HOLDS, UNSETTLED, Logic
from fairpolicy.judge.ruling import Standard
from fairpolicy.judge.scope import PanelScope, Scope
from fairpolicy.language.expressions import (
    Condition,
    Expression,
    Inequality,
    Junction,
    Metric,
    Node,
    required_part,
    walk,
)
from fairpolicy.language.model import Grouping
from fairpolicy.language.names import AnyOf
from fairpolicy.language.units import unit_of
from fairpolicy.measures.metrics import measure_of
from fairpolicy.measures.sums import Statistic

_VARIANT = "fairpolicy variant"


class Standing(NamedTuple):
    """How far a condition is past its limit at its worst, and its `value` there."""

    excess: Floats
    value: Floats


def can_stack(cells: Cells, grouping: Grouping, node: Node) -> bool:
    """Whether the node reads only sums that add up over the cells of a partition."""
    has_own_sums = cells.clustered or cells.paired or cells.estimated
    if has_own_sums or isinstance(grouping, AnyOf) or node.controlled:
        return False
    return all(map(can_cumulate, node.metrics))


def can_cumulate(metric: Metric) -> bool:
    """Whether its sums at one cut-off follow from the tallies that read decisions."""
    is_formula = metric.kind.takes_either and "y_pred" in metric.kind.inputs
    return not (is_formula or measure_of(metric).reads_ranks)


class Variants:
    """`sums` has a row a variant for each statistic that varies; the others are those of `base`.

    `cells_at` gives one variant whole, for what cannot be stacked.
    """

    def __init__(
        self,
        base: Judgement,
        sums: Mapping[Statistic, Floats],
        cells_at: Callable[[int], Cells] | None = None,
    ) -> None:
        self.base = base
        self.count = len(next(iter(sums.values())))
        self._sums = sums
        self._cells_at = cells_at
        self._scopes: dict[tuple[Grouping, tuple[str, ...], int | None], PanelScope[Panel]] = {}

    def codes(self, grouping: Grouping, condition: Condition, confidence: float | None) -> Ints:
        """Each variant's worst code in any stratum."""
        blocks = list(self._blocks(grouping, condition, self.base.layout.strata))
        strata = sum(block.depth for block, _ in blocks) // self.count
        standard = Standard(condition, confidence, strata, lacks_counts=False)
        codes = np.full(self.count, HOLDS if blocks else UNSETTLED)
        for block, variant in blocks:
            np.minimum.at(codes, variant, standard.judge(block).codes)
        return codes

    def standing(self, groupings: Sequence[Grouping], condition: Condition) -> Standing:
        """At each variant's worst place. An undefined value is the worst of all."""
        excess, value = np.full(self.count, -np.inf), np.full(self.count, np.nan)
        for grouping in groupings:
            for block, variant in self._blocks(grouping, condition, self.base.layout.strata):
                found = _standing(Logic(block), condition)
                order = np.argsort(
                    found.excess
                )  # Of a variant's strata, the worst is written last.
                order = order[found.excess[order] > excess[variant[order]]]
                excess[variant[order]], value[variant[order]] = (part[order] for part in found)
        return Standing(excess, value)

    def overall(self, grouping: Grouping, node: Expression) -> Floats:
        """A node that is one number, with no regard to strata."""
        values = np.full(self.count, np.nan)
        for block, variant in self._blocks(grouping, node, ()):
            values[variant] = block.of(node).value[:, 0]
        return values

    def by_group(self, grouping: Grouping, node: Expression) -> Floats:
        """A row a variant, with the groups in the order of the base's panel."""
        scopes = self._scopes_for(grouping, node, self.base.layout.strata)
        return np.concatenate([scope.by_group(node) for scope in scopes]).reshape(self.count, -1)

    def _blocks(
        self, grouping: Grouping, node: Node, within: tuple[str, ...]
    ) -> Iterator[tuple[Evaluator, Ints]]:
        """Each block, with the variant of each of its strata."""
        scopes = self._scopes_for(grouping, node, within)
        for index, scope in enumerate(scopes):
            depth = scope.panel.depth * len(scopes) // self.count
            for block in scope.blocks(node):
                yield block, index + block.strata // depth

    def _scopes_for(
        self, grouping: Grouping, node: Node, within: tuple[str, ...]
    ) -> list[PanelScope[Panel]]:
        if can_stack(self.base.cells, grouping, node):
            return [self._scope(grouping, within, None)]
        return [self._scope(grouping, within, variant) for variant in range(self.count)]

    def _scope(
        self, grouping: Grouping, within: tuple[str, ...], variant: int | None
    ) -> PanelScope[Panel]:
        """With no `variant`, it holds them all."""
        key, policy = (grouping, within, variant), self.base.policy
        if key not in self._scopes and variant is not None:
            assert self._cells_at
            self._scopes[key] = Scope(policy, self._cells_at(variant), grouping, within)
        elif key not in self._scopes:
            panel = Panel(self._stacked, grouping, (_VARIANT, *within), is_listed=False)
            scope = self._scopes[key] = PanelScope(policy, panel, None)
            if within:
                scope.strata_ignored = self.base.scopes[0].strata_ignored * self.count
        return self._scopes[key]

    @cached_property
    def _stacked(self) -> Cells:
        cells, count = self.base.cells, self.count
        variant = np.repeat(np.arange(count), len(cells.codes))
        sums = {statistic: np.tile(values, count) for statistic, values in cells.sums.items()}
        return replace(
            cells,
            attributes=(*cells.attributes, Attribute(_VARIANT, tuple(map(str, range(count))))),
            codes=np.column_stack([np.tile(cells.codes, (count, 1)), variant]),
            sums=sums | {statistic: values.ravel() for statistic, values in self._sums.items()},
            scores=None,
            ranks=None,
        )


def _standing(logic: Logic, condition: Condition) -> Standing:
    """For each stratum. A junction stands as its deciding part does.

    Where its parts are in different units, as a ratio and a p-value are, the value is the first's.
    """
    condition = required_part(condition)
    strata = np.arange(logic.evaluator.depth)
    if isinstance(condition, Junction):
        parts = np.array([_standing(logic, part) for part in condition.parts])
        deciding = np.argmax if condition.operator == "and" else np.argmin
        excess, value = parts[deciding(parts[:, 0], axis=0), :, strata].T
        units = {unit_of(each.subject) for each in walk(condition) if isinstance(each, Inequality)}
        return Standing(excess, value if len(units) == 1 else parts[0, 1])
    assert isinstance(condition, Inequality)
    logic = logic.narrowed(condition)
    smaller, larger = (logic.evaluator.of(side).value for side in condition.sides)
    subject = condition.subject
    applies = logic.applies(condition)
    if not applies.any():
        return Standing(np.full(len(strata), np.inf), np.full(len(strata), np.nan))
    excess = np.nan_to_num(smaller - larger, nan=np.inf)[:, applies]
    values = np.broadcast_to(logic.evaluator.of(subject).value, (len(strata), len(applies)))
    worst = excess.argmax(axis=1)
    return Standing(excess[strata, worst], values[:, applies][strata, worst])
