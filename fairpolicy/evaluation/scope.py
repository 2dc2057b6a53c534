"""A panel under a policy: who is ignored, and the evaluators that follow from it."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from fairpolicy.data.cells import Cells
from fairpolicy.data.panel import Panel, panels_of
from fairpolicy.evaluation.evaluator import Evaluator
from fairpolicy.evaluation.logic import Logic
from fairpolicy.language.expressions import Node
from fairpolicy.language.model import Grouping, Ignore, TypedPolicy


class Scope:
    """`ignored` holds each ignored group's `because`; `stratum_ignored` the whole stratum's."""

    def __init__(self, policy: TypedPolicy, panel: Panel, stratum_ignored: str | None) -> None:
        self.panel, self.stratum_ignored = panel, stratum_ignored
        self.ignored = _ignored(policy.ignore_groups, panel)
        self._evaluators: dict[tuple[bool, bool], Evaluator] = {}

    def judges(self, node: Node) -> bool:
        return self.stratum_ignored is None or node.reads_only_counts

    def evaluator(self, node: Node, strict: bool = False) -> Evaluator:
        """What reads only counts sees the ignored groups too."""
        everyone = node.reads_only_counts or not any(self.ignored)
        key = everyone, strict and self.panel.cells.origin == "frame"
        if key not in self._evaluators:
            kept = np.arange(self.panel.length) if everyone else self._kept
            self._evaluators[key] = Evaluator(self.panel, kept, key[1])
        return self._evaluators[key]

    @cached_property
    def _kept(self) -> np.ndarray[tuple[int, ...], np.dtype[np.intp]]:
        return np.flatnonzero([because is None for because in self.ignored])


def scopes_of(
    policy: TypedPolicy, cells: Cells, grouping: Grouping, strata: Sequence[str]
) -> list[Scope]:
    panels = panels_of(cells, grouping, strata)
    ignored: list[str | None] = [None] * len(panels)
    if strata and policy.ignore_strata:
        (as_groups,) = panels_of(cells, tuple(strata), ())
        if cells.people:  # a stratum's share is of all rows, unknown and dropped ones included
            as_groups.groups.sums["share"] = as_groups.groups.sums["size"] / cells.people
        ignored = _ignored(policy.ignore_strata, as_groups)
    return [Scope(policy, panel, because) for panel, because in zip(panels, ignored, strict=True)]


def _ignored(ignores: Sequence[Ignore], panel: Panel) -> list[str | None]:
    logic = Logic(Evaluator(panel, np.arange(panel.length)))
    reasons: list[str | None] = [None] * panel.length
    for ignore in reversed(ignores):
        for at in np.flatnonzero(logic.each(ignore.condition, True, 1)):
            reasons[at] = ignore.because
    return reasons
