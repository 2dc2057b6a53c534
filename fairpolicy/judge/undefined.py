"""Finds the causes of an undefined value.

In a cause, `groups` are indexes of the panel's groups, and an expression is quoted as the policy
writes it.
"""

from collections.abc import Iterator
from enum import Enum, auto
from itertools import islice

import numpy as np
from msgspec import Struct

from fairpolicy._arrays import Floats, Ints, Mask
from fairpolicy.cells.pools import Pools
from fairpolicy.judge.controls import MatchedPeople, first_with_too_few, matched_rates
from fairpolicy.judge.evaluator import Evaluator
from fairpolicy.language import expressions as typed
from fairpolicy.language.expressions import Shape
from fairpolicy.measures.comparisons import Comparer, Pool, comparer_of
from fairpolicy.measures.modes import Contrast, Standardized, mode_of
from fairpolicy.measures.sums import WEIGHT

_MOST_CAUSES = 6

_Groups = tuple[int, ...]


class Lacking(Enum):
    """What a metric lacks where it has no value."""

    PEOPLE = auto()  # The data hold nobody of the kind that the metric is measured on.
    STATED_VALUE = auto()
    STATED_VALUE_AND_SIZES = auto()
    ESTIMATED_PEOPLE = auto()  # The linear estimate of the denominator is 0 or less.
    DISTINCT_CHANCES = auto()  # The chances of being in each group cannot tell the groups apart.


class MetricUndefined(Struct, frozen=True):
    """The metric has no value in the `groups`, in the rest of each, or overall, as `pool` says."""

    metric: typed.Metric
    pool: Pool
    groups: _Groups
    lacking: Lacking


class MetricDoubted(Struct, frozen=True):
    """A frame's value may be a library's stand-in for one that could not be measured."""

    metric: typed.Metric
    pool: Pool
    groups: _Groups


class NoGroupLeft(Struct, frozen=True):
    pass


class NoSecondGroup(Struct, frozen=True):
    groups: _Groups


class NoReferenceGroup(Struct, frozen=True):
    """The reference group is ignored or has no rows. `groups` are those that are judged."""

    reference: tuple[str, ...]
    is_ignored: bool
    groups: _Groups


class OutsideDomain(Struct, frozen=True):
    """A root or a logarithm is undefined. `groups` is empty unless it has a value a group."""

    expression: str
    operand: str
    groups: _Groups


class ArithmeticUndefined(Struct, frozen=True):
    """It divides by zero or overflows. `groups` is empty unless it has a value a group."""

    expression: str
    groups: _Groups


class PooledDivisionByZero(Struct, frozen=True):
    expression: str


class RatioOfNegative(Struct, frozen=True):
    """`groups` is empty where only the pooled rows have a negative value."""

    operand: str
    groups: _Groups


class RatioOverZero(Struct, frozen=True):
    """The operand is 0 for the `groups`, or if there are none, for so many `pools`."""

    operand: str
    groups: _Groups
    pools: int = 0


class NoSpread(Struct, frozen=True):
    """A standardized `mode` has no spread to divide by."""

    mode: str
    operand: str
    is_mean: bool
    groups: _Groups


class LayersAlike(Struct, frozen=True):
    """Within the matched layers the operand never varies, or for a ratio it is 0."""

    operand: str
    is_ratio: bool


class DefinitionMisfit(Struct, frozen=True):
    """A definition is an error on this grouping, where no rule reads it."""

    error: str


# People who are matched are a cause only where they are too few.
Cause = (
    MetricUndefined
    | MetricDoubted
    | NoGroupLeft
    | NoSecondGroup
    | NoReferenceGroup
    | OutsideDomain
    | ArithmeticUndefined
    | PooledDivisionByZero
    | RatioOfNegative
    | RatioOverZero
    | NoSpread
    | LayersAlike
    | MatchedPeople
    | DefinitionMisfit
)


def find_causes(evaluator: Evaluator, root: typed.Node, rows: Ints) -> dict[int, list[Cause]]:
    """Returns the first few causes in each of the block's `rows` that may have any."""
    nodes = list(typed.walk(root, into=lambda node: not isinstance(node, typed.Overall)))
    # A block of one stratum may have so many groups that its pairs were never all evaluated.
    if evaluator.depth > 1:
        has_cause = np.full(evaluator.depth, evaluator.width < 2 or bool(root.controlled))
        for node in nodes:
            if isinstance(node, typed.Expression):
                has_cause |= np.isnan(evaluator.of(node).value).any(axis=1)
        rows = rows[has_cause[rows]]
    causes_by_row = {}
    for row in rows.tolist():
        stratum = _StratumCauses(evaluator, row)
        causes = dict.fromkeys(cause for node in nodes for cause in stratum.arising_at(node))
        causes_by_row[row] = list(islice(causes, _MOST_CAUSES))
    return causes_by_row


def causes_in_row(evaluator: Evaluator, root: typed.Node, row: int = 0) -> list[Cause]:
    return find_causes(evaluator, root, np.array([row])).get(row, [])


class _StratumCauses:
    """Looks for causes in the stratum that is one `row` of a block."""

    def __init__(self, evaluator: Evaluator, row: int) -> None:
        self._evaluator = evaluator
        self._row = row
        self._kept = evaluator.kept[row]

    def arising_at(self, node: typed.Node) -> Iterator[Cause]:
        """The causes that lie in the node itself, and not in its operands."""
        match node:
            case typed.Metric():
                yield from self._of_metric(node, "groups")
                if not len(self._kept):
                    yield NoGroupLeft()
            case typed.Overall():
                yield from self._of_pool(node.operand, "overall")
            case typed.Comparison() | typed.Dependence() if len(self._kept) < 2:
                yield NoSecondGroup(self._groups())
            case typed.Comparison():
                yield from self._of_comparison(node)
            case typed.Transform():
                if (groups := self._first_undefined_at(node, [node.operand])) is not None:
                    yield OutsideDomain(node.text, node.operand.text, groups)
            case typed.Arithmetic():
                if (groups := self._first_undefined_at(node, [*node.operands])) is not None:
                    yield ArithmeticUndefined(node.text, groups)

    def _values(self, node: typed.Expression) -> Floats:
        return np.asarray(self._evaluator.of(node).value[self._row])

    def _pooled(self, node: typed.Expression, pool: Pool) -> Floats:
        return np.asarray(self._evaluator.pooled(node, pool)[self._row])

    def _groups(self, where: Mask | None = None) -> _Groups:
        return tuple((self._kept if where is None else self._kept[where]).tolist())

    def _first_undefined_at(
        self, node: typed.Expression, operands: list[typed.Expression]
    ) -> _Groups | None:
        """The groups where the node is undefined though its operands are not. None if nowhere."""
        is_new = np.isnan(self._values(node))
        for operand in operands:
            is_new = is_new & ~np.isnan(self._values(operand))
        if not is_new.any():
            return None
        return self._groups(is_new) if node.shape is Shape.GROUP else ()

    def _of_metric(self, metric: typed.Metric, pool: Pool) -> Iterator[Cause]:
        is_undefined = np.isnan(self._pooled(metric, pool))
        if not is_undefined.any():
            return
        pools = self._evaluator.take(np.array([self._row])).pools(pool)
        has_no_value = np.isnan(pools.metric(metric)[0])
        if has_no_value.any():
            groups = () if pool == "overall" else self._groups(has_no_value)
            yield MetricUndefined(metric, pool, groups, _what_is_lacking(pools, metric))
        is_doubted = is_undefined & ~has_no_value
        if is_doubted.any():
            yield MetricDoubted(metric, pool, () if pool == "overall" else self._groups(is_doubted))

    def _of_pool(self, operand: typed.Expression, pool: Pool) -> Iterator[Cause]:
        if np.isnan(self._pooled(operand, pool)).any():
            causes = [
                cause for metric in operand.metrics for cause in self._of_metric(metric, pool)
            ]
            yield from causes or [PooledDivisionByZero(operand.text)]

    def _of_comparison(self, node: typed.Comparison) -> Iterator[Cause]:
        if node.reference and self._evaluator.reference(node) is None:
            panel = self._evaluator.panel
            groups = panel.groups_in(self._evaluator.strata[self._row])
            has_rows = panel.is_named(node.reference.keys)[groups.start : groups.stop].any()
            yield NoReferenceGroup(node.reference.values, bool(has_rows), self._groups())
            return
        if node.controls:
            yield from self._of_layers(node)
            return
        comparer = comparer_of(node, self._evaluator)
        if isinstance(comparer.mode, Standardized):
            yield from self._of_spread(node, comparer)
        if comparer.pool != "groups":
            yield from self._of_pool(node.operand, comparer.pool)
        if isinstance(comparer.mode, Contrast) and comparer.mode.divides:
            yield from self._of_ratio(node, comparer)

    def _of_ratio(self, node: typed.Comparison, comparer: Comparer) -> Iterator[Cause]:
        values = self._values(node.operand)
        if comparer.pool != "groups":
            divisors = self._pooled(node.operand, comparer.pool)
        elif node.shape is Shape.PAIR:
            divisors = values
        else:
            divisors = comparer.anchor(values[None], values[None])
        if (values < 0).any() or (divisors < 0).any():
            yield RatioOfNegative(node.operand.text, self._groups(values < 0))
        zeros = int((divisors == 0).sum())
        # A pair divides by its larger value, so it takes two zeros to make one undefined.
        if zeros >= (2 if node.shape is Shape.PAIR else 1):
            groups = self._groups(values == 0)
            yield RatioOverZero(node.operand.text, groups, pools=0 if groups else zeros)

    def _of_spread(self, node: typed.Comparison, comparer: Comparer) -> Iterator[Cause]:
        first, second = comparer.sides()
        gaps = self._values(node.operand)[first] - self._pooled(node.operand, comparer.pool)[second]
        columns = self._evaluator.of(node).columns
        columns = columns[(np.isnan(self._values(node)) & ~np.isnan(gaps))[columns]]
        if len(columns):
            is_involved = np.zeros(len(self._kept), dtype=bool)
            is_involved[first[columns]] = True
            if node.shape is Shape.PAIR:
                is_involved[second[columns]] = True
            groups = self._groups(is_involved)
            yield NoSpread(node.mode, node.operand.text, node.reads_spread, groups)

    def _of_layers(self, node: typed.Comparison) -> Iterator[Cause]:
        if too_few := first_with_too_few(matched_rates(self._evaluator, node, self._row)):
            yield too_few
        columns = self._evaluator.of(node).columns
        is_matched = self._evaluator.combined(node).layers[self._row] > 0
        if (np.isnan(self._values(node)) & is_matched)[columns].any():
            mode = mode_of(node)
            yield LayersAlike(node.operand.text, isinstance(mode, Contrast) and mode.divides)


def _what_is_lacking(pools: Pools, metric: typed.Metric) -> Lacking:
    if not pools.is_summed(metric):
        return Lacking.STATED_VALUE_AND_SIZES if pools.sizes is None else Lacking.STATED_VALUE
    if pools.units != "signed":
        return Lacking.PEOPLE
    return Lacking.DISTINCT_CHANCES if np.isnan(pools[WEIGHT]).any() else Lacking.ESTIMATED_PEOPLE
