"""Why a value is undefined: the group and the cause."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask
from fairpolicy.cells.panel import Panel
from fairpolicy.cells.pools import WITH_OUR_METRICS
from fairpolicy.errors import counted, listing
from fairpolicy.judge.controls import compared, compared_text, is_too_few
from fairpolicy.judge.evaluator import Evaluator
from fairpolicy.language import expressions as typed
from fairpolicy.language.expressions import Shape
from fairpolicy.measures.comparisons import Comparer, Pool, comparer_of
from fairpolicy.measures.modes import Contrast, Standardized, mode_of
from fairpolicy.measures.sums import WEIGHT
from fairpolicy.results.wording import group_text

_MOST_CAUSES = 6


class Cause(NamedTuple):
    """`remedy` is for people. `groups` are those of the panel whose `metric` is undefined."""

    text: str
    remedy: str = "Data in which it has a value would settle it."
    metric: typed.Metric | None = None
    groups: tuple[int, ...] = ()


def causes(evaluator: Evaluator, root: typed.Node, rows: Ints) -> dict[int, list[str]]:
    found = typed_causes(evaluator, root, rows)
    return {row: [*dict.fromkeys(cause.text for cause in own)] for row, own in found.items()}


def typed_causes(evaluator: Evaluator, root: typed.Node, rows: Ints) -> dict[int, list[Cause]]:
    """For those of the block's `rows` in which something is undefined."""
    nodes = list(typed.walk(root, into=lambda node: not isinstance(node, typed.Overall)))
    has_cause = np.full(evaluator.depth, evaluator.width < 2)
    for node in nodes:
        # With so many groups, the pairs were never all evaluated.
        if isinstance(node, typed.Expression) and evaluator.depth > 1:
            has_cause |= np.isnan(evaluator.of(node).value).any(axis=1)
    has_cause |= bool(root.controlled)
    found = {}
    for row in rows[has_cause[rows] | (evaluator.depth == 1)].tolist():
        stratum = _Stratum(evaluator, row)
        each = (cause for node in nodes for cause in stratum.causes_at(node))
        found[row] = list(islice(dict.fromkeys(each), _MOST_CAUSES))
    return found


def first_causes(evaluator: Evaluator, root: typed.Node, row: int = 0) -> list[str]:
    return causes(evaluator, root, np.array([row])).get(row, [])


def named_groups(panel: Panel, groups: Ints) -> str:
    return listing([group_text(panel.names[at]) for at in groups], 5)


class _Stratum:
    def __init__(self, evaluator: Evaluator, row: int) -> None:
        self._evaluator, self._row, self._kept = evaluator, row, evaluator.kept[row]

    def causes_at(self, node: typed.Node) -> Iterator[Cause]:
        if isinstance(node, typed.Metric):
            yield from self._of_metric(node, "groups")
            if not len(self._kept):
                yield Cause(
                    "No group is left to judge.", "More people in each group would settle it."
                )
        elif isinstance(node, typed.Overall):
            yield from self._of_pool(node.operand, "overall")
        elif isinstance(node, typed.Comparison | typed.Dependence) and len(self._kept) < 2:
            left = f"only {self._named()}" if len(self._kept) else "none"
            said = f"A comparison needs two groups, and there is {left}."
            yield Cause(said, "Enough people in a second group would settle it.")
        elif isinstance(node, typed.Comparison):
            yield from self._of_comparison(node)
        elif isinstance(node, typed.Transform):
            if (fresh := np.isnan(self._of(node)) & ~np.isnan(self._of(node.operand))).any():
                who = f" for {self._named(fresh)}" if node.shape is Shape.GROUP else ""
                why = f"{node.operand.text} is outside its domain"
                yield Cause(f"{node.text} is undefined{who}: {why}.")
        elif isinstance(node, typed.Arithmetic):
            fresh = np.isnan(self._of(node))
            for operand in node.operands:
                fresh = fresh & ~np.isnan(self._of(operand))
            if fresh.any():
                who = f" for {self._named(fresh)}" if node.shape is Shape.GROUP else ""
                yield Cause(f"{node.text} divides by zero or overflows{who}.")

    def _of(self, node: typed.Expression) -> Floats:
        return np.asarray(self._evaluator.of(node).value[self._row])

    def _pooled(self, node: typed.Expression, pool: Pool) -> Floats:
        return np.asarray(self._evaluator.pooled(node, pool)[self._row])

    def _named(self, where: Mask | None = None) -> str:
        groups = self._kept if where is None else self._kept[where]
        return named_groups(self._evaluator.panel, groups)

    def _of_metric(self, metric: typed.Metric, pool: Pool) -> Iterator[Cause]:
        def who(where: Mask) -> str:
            if pool == "overall":
                return "everyone together"
            return f"those outside {self._named(where)}" if pool == "rest" else self._named(where)

        if not (undefined := np.isnan(self._pooled(metric, pool))).any():
            return
        pools = self._evaluator.take(np.array([self._row])).pools(pool)
        as_given = np.isnan(pools.metric(metric)[0])
        if as_given.any():
            why, is_counted = metric.kind.undefined_when, pools.is_summed(metric)
            if not is_counted:
                why = "the frame has no value there"
                if pools.sizes is None:
                    why += ", and no `count` column to show whether the group is merely empty"
            elif pools.units == "signed":
                is_counted, why = (
                    False,
                    "the people that it is a share of are estimated at 0 or less",
                )
                if np.isnan(pools[WEIGHT]).any():
                    why = "the chances cannot tell the groups apart, as one is always 0 or they "
                    why += "vary too little"
            elif as_given.sum() > 1:
                why = why.replace("it has", "they have").replace("its labels", "the labels of each")
            groups = self._kept[as_given].tolist() if pool == "groups" and is_counted else ()
            said = f"{metric.name} is undefined for {who(as_given)}: {why}."
            yield Cause(said, metric=metric, groups=tuple(groups))
        if (doubted := undefined & ~as_given).any():
            yield Cause(
                f"The frame's {metric.name} for {who(doubted)} may stand for a value that could "
                "not be measured, and the frame has no counts to tell. "
                f"Build it with {WITH_OUR_METRICS}.",
                "",
            )

    def _of_pool(self, operand: typed.Expression, pool: Pool) -> Iterator[Cause]:
        if np.isnan(self._pooled(operand, pool)).any():
            found = [cause for metric in operand.metrics for cause in self._of_metric(metric, pool)]
            yield from found or [Cause(f"{operand.text} divides by zero for the pooled rows.")]

    def _of_comparison(self, node: typed.Comparison) -> Iterator[Cause]:
        panel, comparer = self._evaluator.panel, comparer_of(node, self._evaluator)
        if node.reference and self._evaluator.reference(node) is None:
            groups = panel.groups_in(self._evaluator.strata[self._row])
            is_there = panel.is_named(node.reference.keys)[groups.start : groups.stop].any()
            state = "is ignored" if is_there else "has no rows"
            name = group_text(node.reference.values)
            said = f"The reference group {name} {state}; the groups are {self._named()}."
            yield Cause(said, "Enough people in that group would settle it.")
            return
        if node.controls:
            yield from self._of_layers(node)
            return
        if isinstance(comparer.mode, Standardized):
            yield from self._of_spread(node, comparer)
        divisor = own = self._of(node.operand)
        if comparer.pool != "groups":
            yield from self._of_pool(node.operand, comparer.pool)
            divisor = self._pooled(node.operand, comparer.pool)
        elif node.shape is not Shape.PAIR:
            divisor = comparer.anchor(own[None], own[None])
        if not (isinstance(comparer.mode, Contrast) and comparer.mode.divides):
            return
        if (own < 0).any() or (divisor < 0).any():
            who = self._named(own < 0) if (own < 0).any() else "the pooled rows"
            said = f"A ratio has no meaning below 0, and {node.operand.text} is negative for {who}."
            yield Cause(said, "A limit on the gap would settle it.")
        zeros = int((divisor == 0).sum())
        if zeros > (node.shape is Shape.PAIR):  # a pair divides a single zero by its larger value
            who = self._named(own == 0) if (own == 0).any() else counted(zeros, "pool")
            said = f"The ratio divides by zero: {node.operand.text} is 0 for {who}."
            yield Cause(said, "Data in which it is above 0 would settle it.")

    def _of_spread(self, node: typed.Comparison, comparer: Comparer) -> Iterator[Cause]:
        (mine, theirs), values = comparer.sides(), self._evaluator.of(node)
        gaps = self._of(node.operand)[mine] - self._pooled(node.operand, comparer.pool)[theirs]
        fresh = values.columns[(np.isnan(self._of(node)) & ~np.isnan(gaps))[values.columns]]
        if len(fresh):
            sides = [mine, theirs] if node.shape is Shape.PAIR else [mine]
            who = self._named(np.isin(np.arange(len(self._kept)), [own[fresh] for own in sides]))
            why = f"{node.operand.text} is 0 on both sides, or 1 on both"
            if node.reads_spread:
                why = f"a side has one person, or {node.operand.text} hardly varies beside its size"
            yield Cause(f"{node.mode} is undefined for {who}: {why}.")

    def _of_layers(self, node: typed.Comparison) -> Iterator[Cause]:
        for own in islice(filter(is_too_few, compared(self._evaluator, node, self._row)), 1):
            yield Cause(compared_text(own), "Fewer and larger layers would settle it.")
        mode = mode_of(node)
        divides = isinstance(mode, Contrast) and mode.divides
        values = self._evaluator.of(node)
        is_matched = self._evaluator.combined(node).layers[self._row] > 0
        if (np.isnan(self._of(node)) & is_matched)[values.columns].any():
            said = f"In no layer do the people who are compared differ in {node.operand.text}."
            if divides:
                said = (
                    f"The ratio divides by zero: {node.operand.text} is 0 in the layers compared."
                )
            yield Cause(said)
