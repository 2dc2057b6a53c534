"""A panel under a policy: who is ignored, and the blocks of strata that are evaluated together."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask, add_up, combinations, positions_by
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
_Named = frozenset[tuple[str, ...]]


class Scope:
    """`ignored` holds each ignored group's `because`, and `strata_ignored` each stratum's."""

    def __init__(
        self, policy: TypedPolicy, cells: Cells, grouping: Grouping, within: Sequence[str] = ()
    ) -> None:
        panel, as_groups = panel_of(cells, grouping, within), None
        if within and policy.ignore_strata:
            as_groups = Panel(cells, tuple(within), (), share_of_all=True)
        self._settle(policy, panel, as_groups)

    def _settle(self, policy: TypedPolicy, panel: Panel, strata_as_groups: Panel | None) -> None:
        self.panel = panel
        self.strata_ignored: list[str | None] = [None] * panel.depth
        if strata_as_groups:
            self.strata_ignored = _ignored(policy.ignore_strata, strata_as_groups)
        self.ignored = _ignored(policy.ignore_groups, panel)
        self._kept = np.array([because is None for because in self.ignored], dtype=bool)
        self._blocks: dict[tuple[bool, bool, _Named], list[Evaluator]] = {}

    def blocks(self, node: Node, strict: bool = False) -> list[Evaluator]:
        """They hold each stratum in which `node` is judged."""
        references = (n.reference for n in typed.walk(node) if isinstance(n, typed.Comparison))
        named = frozenset(reference.keys for reference in references if reference)
        key = node.reads_only_counts, strict and self.panel.cells.origin == "frame", named
        if key not in self._blocks:
            judged = [because is None or key[0] for because in self.strata_ignored]
            kept = self._kept | key[0]
            self._blocks[key] = _blocks(self.panel, np.flatnonzero(judged), kept, named, key[1])
        return self._blocks[key]

    def evaluator(self, node: Node, stratum: int = 0) -> Evaluator:
        """Of one stratum."""
        groups = np.array(self.panel.groups_in(stratum), dtype=np.intp)
        kept = groups[self._kept[groups] | node.reads_only_counts]
        return Evaluator(self.panel, np.array([stratum]), kept[None])

    def by_group(self, node: Expression, unfit: tuple[type[Exception], ...] = ()) -> Floats:
        """An ignored group keeps its own values, but takes no part in a comparison.

        Strata in which `node` raises one of the `unfit` errors have no values.
        """
        spread = np.full(self.panel.length, np.nan)
        folded = (typed.Comparison, typed.Aggregation, typed.Dependence)
        compares = any(isinstance(part, folded) for part in typed.walk(node))
        for block in self.blocks(node if compares else EVERYONE):
            with suppress(*unfit):
                values = block.of(node)
                spread[block.kept[:, values.columns]] = values.pick(values.value)
        return spread

    def cutoff(self, node: Node) -> Cutoff:
        return self.panel.cells.cutoff if reads(node, "y_pred") else None

    def ignored_people(self) -> int:
        return self.panel.people_outside(np.array([not own for own in self.reasons()], dtype=bool))

    def reasons(self) -> list[str | None]:
        """Why each group is ignored, by itself or with its stratum."""
        strata = self.panel.stratum_of.tolist()
        return [
            own or self.strata_ignored[at] for own, at in zip(self.ignored, strata, strict=True)
        ]


def reads(node: Node, role: str) -> bool:
    return any(role in metric.kind.inputs for metric in node.metrics)


def _blocks(panel: Panel, strata: Ints, kept: Mask, named: _Named, strict: bool) -> list[Evaluator]:
    groups = np.flatnonzero(kept)
    widths = np.bincount(panel.stratum_of[groups], minlength=panel.depth)
    starts = np.cumsum(widths) - widths
    column = np.cumsum(kept) - starts[panel.stratum_of]
    places = [
        add_up(panel.stratum_of, column * kept * panel.is_named(keys), panel.depth)
        for keys in named
    ]
    kinds, kind = combinations(np.column_stack([widths, *places]).astype(np.intp)[strata])

    def chunks() -> Iterator[Evaluator]:
        for width, members in zip(
            kinds[:, 0].tolist(), positions_by(kind, len(kinds)), strict=True
        ):
            # Many groups are narrowed to their deciding pairs, which differ by stratum.
            step = 1 if width > pairs.FEW_GROUPS else _MOST_PAIRS_A_BLOCK // max(width * width, 1)
            for own in np.split(strata[members], range(step, len(members), step)):
                yield Evaluator(panel, own, groups[starts[own, None] + np.arange(width)], strict)

    return sorted(chunks(), key=lambda block: block.strata[0])


def _ignored(ignores: Sequence[Ignore], panel: Panel) -> list[str | None]:
    reasons = np.full(panel.length, None)
    everyone = np.ones(panel.length, dtype=bool)
    for block in (
        _blocks(panel, np.arange(panel.depth), everyone, frozenset(), False) if ignores else ()
    ):
        for ignore in reversed(ignores):
            reasons[block.kept[Logic(block).each(ignore.condition, True, 1)]] = ignore.because
    return list(reasons)
