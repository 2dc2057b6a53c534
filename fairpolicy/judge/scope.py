"""A panel under a policy: who is ignored, and the blocks of strata that are evaluated together."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Generic, TypeVar, cast

import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask, add_up, combinations, positions_by
from fairpolicy.cells.base_panel import BasePanel
from fairpolicy.cells.dataset import Cells, Cutoff
from fairpolicy.cells.panel import Panel
from fairpolicy.cells.subgroups import panel_of
from fairpolicy.judge.evaluator import Evaluator
from fairpolicy.judge.logic import Logic
from fairpolicy.language import expressions as typed
from fairpolicy.language.expressions import Expression, Node, metric_named
from fairpolicy.language.model import Grouping, Ignore, TypedPolicy
from fairpolicy.measures import pairs

EVERYONE = metric_named("size")  # what reads only counts sees the ignored groups too
_MOST_PAIRS_A_BLOCK = 1 << 18
_References = frozenset[tuple[str, ...]]  # the match keys of the groups that are named
_Panel = TypeVar("_Panel", bound=BasePanel)


class PanelScope(Generic[_Panel]):
    """`ignored` holds each ignored group's `because`, and `strata_ignored` each stratum's.

    `ignore strata` is judged on `strata_as_groups`, a panel with a group for each stratum.
    """

    def __init__(self, policy: TypedPolicy, panel: _Panel, strata_as_groups: Panel | None) -> None:
        self._policy = policy
        self.panel = panel
        self.strata_ignored: list[str | None] = [None] * panel.depth
        if strata_as_groups:
            self.strata_ignored = _ignored(policy.ignore_strata, strata_as_groups)
        self.ignored = _ignored(policy.ignore_groups, panel)
        self._kept = np.array([because is None for because in self.ignored], dtype=bool)
        self._blocks: dict[tuple[bool, bool, _References], list[Evaluator]] = {}

    def blocks(self, node: Node, strict: bool = False) -> list[Evaluator]:
        """The blocks that together hold each stratum in which `node` is judged."""
        comparisons = (part for part in typed.walk(node) if isinstance(part, typed.Comparison))
        references = frozenset(part.reference.keys for part in comparisons if part.reference)
        sees_everyone = node.reads_only_counts
        strict = strict and self.panel.cells.stated.is_on_trust
        key = sees_everyone, strict, references
        if key not in self._blocks:
            is_judged = [because is None or sees_everyone for because in self.strata_ignored]
            kept = self._kept | sees_everyone
            strata = np.flatnonzero(is_judged)
            self._blocks[key] = _blocks(self.panel, strata, kept, references, strict)
        return self._blocks[key]

    def evaluator(self, node: Node, stratum: int = 0, strict: bool = False) -> Evaluator:
        """A block of one stratum, with the groups that `node` sees there."""
        groups = np.array(self.panel.groups_in(stratum), dtype=np.intp)
        kept = groups[self._kept[groups] | node.reads_only_counts]
        return Evaluator(self.panel, np.array([stratum]), kept[None], strict)

    def by_group(self, node: Expression, unfit: tuple[type[Exception], ...] = ()) -> Floats:
        """An ignored group keeps its values, but takes no part in a comparison.

        Strata in which `node` raises one of the `unfit` errors have no values.
        """
        by_group = np.full(self.panel.length, np.nan)
        across_groups = (typed.Comparison, typed.Aggregation, typed.Dependence)
        compares = any(isinstance(part, across_groups) for part in typed.walk(node))
        for block in self.blocks(node if compares else EVERYONE):
            with suppress(*unfit):
                values = block.of(node)
                by_group[block.kept[:, values.columns]] = values.pick(values.value)
        return by_group

    def cutoff(self, node: Node) -> Cutoff:
        return self.panel.cells.cutoff if self._policy.varies_by_cutoff(node) else None

    def ignored_people(self) -> int:
        is_judged = np.array([not because for because in self.reasons()], dtype=bool)
        return self.panel.people_outside(is_judged)

    def reasons(self) -> list[str | None]:
        """Why each group is ignored, by itself or with its stratum."""
        groups = zip(self.ignored, self.panel.stratum_of.tolist(), strict=True)
        return [because or self.strata_ignored[stratum] for because, stratum in groups]


class Scope(PanelScope[Panel]):
    """The scope of one grouping in a check."""

    def __init__(
        self, policy: TypedPolicy, cells: Cells, grouping: Grouping, within: Sequence[str] = ()
    ) -> None:
        # The callers' annotations name the partition, though they use only what all panels have.
        panel = cast(Panel, panel_of(cells, grouping, within))
        strata_as_groups = None
        if within and policy.ignore_strata:
            strata_as_groups = Panel(cells, tuple(within), (), share_of_all=True)
        super().__init__(policy, panel, strata_as_groups)


def reads(node: Node, role: str) -> bool:
    return any(role in metric.kind.inputs for metric in node.metrics)


def _blocks(
    panel: BasePanel, strata: Ints, kept: Mask, references: _References, strict: bool
) -> list[Evaluator]:
    """Strata share a block if they keep equally many groups, with each reference in one place."""
    groups = np.flatnonzero(kept)
    widths = np.bincount(panel.stratum_of[groups], minlength=panel.depth)
    starts = np.cumsum(widths) - widths
    # Columns count from 1 here, so that 0 says that a stratum lacks the reference group.
    column = np.cumsum(kept) - starts[panel.stratum_of]
    reference_columns = [
        add_up(panel.stratum_of, column * kept * panel.is_named(keys), panel.depth)
        for keys in references
    ]
    shape_of_stratum = np.column_stack([widths, *reference_columns]).astype(np.intp)
    shapes, shape = combinations(shape_of_stratum[strata])
    blocks = []
    for width, alike in zip(shapes[:, 0].tolist(), positions_by(shape, len(shapes)), strict=True):
        # Many groups are narrowed to their deciding pairs, which differ by stratum.
        step = 1 if width > pairs.FEW_GROUPS else _MOST_PAIRS_A_BLOCK // max(width * width, 1)
        for chunk in np.split(strata[alike], range(step, len(alike), step)):
            rows = groups[starts[chunk, None] + np.arange(width)]
            blocks.append(Evaluator(panel, chunk, rows, strict))
    return sorted(blocks, key=lambda block: block.strata[0])


def _ignored(ignores: Sequence[Ignore], panel: BasePanel) -> list[str | None]:
    """For each group, the `because` of the first statement that ignores it."""
    reasons = np.full(panel.length, None)
    if ignores:
        everyone = np.ones(panel.length, dtype=bool)
        for block in _blocks(panel, np.arange(panel.depth), everyone, frozenset(), strict=False):
            for ignore in reversed(ignores):
                reasons[block.kept[Logic(block).each(ignore.condition, True, 1)]] = ignore.because
    return list(reasons)
