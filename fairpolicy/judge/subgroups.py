"""A rule on `any … of`: how many subgroups it judged, and the worst by their confidence limits."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask
from fairpolicy.cells.subgroups import Subgroups
from fairpolicy.errors import counted
from fairpolicy.inference.means import HIGH, LOW
from fairpolicy.judge.bounds import is_exact
from fairpolicy.judge.folding import by_overlap
from fairpolicy.judge.logic import Logic
from fairpolicy.language import expressions as typed
from fairpolicy.language.english import MIRRORED
from fairpolicy.language.expressions import Condition, Inequality, Junction, Shape
from fairpolicy.language.units import unit_of
from fairpolicy.measures.sums import SIZE
from fairpolicy.results.outcome import FAIL, INCONCLUSIVE, PASS, Finding, Searched, Subgroup
from fairpolicy.results.wording import defined, title_of

MOST_WORST = 8
_MOST_DEMANDS = 8
_MOST_RANKED = 200  # where none fails, only so many are folded


class _Demand(NamedTuple):
    """`held` has a value a group on its left. The risks are those of one group's limits.

    `whole` is what a group must meet. It is None where the rule sets no limit for one group.
    """

    held: Inequality
    whole: Condition | None
    risk: float
    fail_risk: float


class Worst(NamedTuple):
    """One of a result's worst subgroups, with what it is held to, if anything."""

    group: int
    held: Inequality | None
    finding: Finding


class Search:
    """Of the stratum that is the `row` of a block."""

    def __init__(self, logic: Logic, condition: Condition, row: int, has_failed: bool) -> None:
        assert isinstance(logic.evaluator.panel, Subgroups)
        self._logic, self._row, self._panel = logic, row, logic.evaluator.panel
        self._kept = logic.evaluator.kept[row]
        self._fails, self._open = np.zeros((2, len(self._kept)), dtype=bool)
        demands = list(islice(self._demands(condition, logic.risk, logic.fail_risk), _MOST_DEMANDS))
        states = [self._states(own) for own in demands]
        for holds, fails in states:
            self._fails |= fails & has_failed
            self._open |= ~holds
        found = [
            each
            for own, (holds, fails) in zip(demands, states, strict=True)
            if fails.any() or not self._fails.any()
            for each in self._worst(own, holds, fails & has_failed)
        ]
        found = sorted(found, key=lambda own: -own[0])[:MOST_WORST]
        self.worst, self._listed = [own[1] for own in found], [own[2] for own in found]

    def searched(self) -> Searched:
        groups = self._panel.groups_in(self._logic.evaluator.strata[self._row])
        failing, unsettled = self._fails.sum(), (self._open & ~self._fails).sum()
        judged = len(self._kept)
        return Searched(judged, len(groups) - judged, int(failing), int(unsettled), self._listed)

    def shortfall(self) -> str:
        """Why chance leaves the rule open. Rows to add cannot be counted, as groups share them."""
        sizes = self._panel.total(SIZE)[self._kept[self._open]]
        said = "Chance leaves it open"
        if len(sizes):
            largest = "which has" if len(sizes) == 1 else "of which the largest has"
            people = counted(sizes.max(), "person", "people")
            said += f" for {counted(len(sizes), 'subgroup')}, {largest} {people}"
        return f"{said}. More rows would settle it, unless a value is on its limit."

    def _demands(self, node: Condition, risk: float, fail_risk: float) -> Iterator[_Demand]:
        """With the risks divided as the verdict divides them."""
        logic, width = self._logic, len(self._kept)
        if isinstance(node, Junction):
            is_and = node.operator == "and"
            risks = logic.shared(risk, node), logic.shared(fail_risk, node)
            risks = (risk, risks[1]) if is_and else (risks[0], fail_risk)
            parts = node.parts
            if node.operator == "else":
                parts, risks = parts[:1], (risk, fail_risk)
            demands = (own for part in parts for own in self._demands(part, *risks))
            if is_and or node.shape is not Shape.GROUP:
                yield from demands
            else:  # each group may meet either part
                for own in islice((own for own in demands if own.whole), 1):
                    yield _Demand(own.held, node, risk, fail_risk / max(width, 1))
            return
        assert isinstance(node, Inequality)
        sides = (
            (node.left, node.operator, node.right),
            (node.right, MIRRORED[node.operator], node.left),
        )
        if node.shape is Shape.GROUP:
            held = Inequality(*next(own for own in sides if own[0].shape is Shape.GROUP))
            yield from [_Demand(held, node, risk, fail_risk / width)] if width else ()
            return
        for side, operator, other in sides if width else ():
            for part in typed.walk(side, into=lambda own: own.shape is Shape.NUMBER):
                if isinstance(part, typed.Aggregation):
                    is_plain = part is side and (part.kind == "max") == (operator[0] == "<")
                    way = operator if is_plain else "<=" if part.kind == "max" else ">="
                    vectors = [own for own in part.operands if own.shape is Shape.GROUP]
                    count = len(vectors) * (width - 1) + len(part.operands)
                    for vector in vectors:
                        held = Inequality(vector, way, other if is_plain else part)
                        yield _Demand(held, held if is_plain else None, risk, fail_risk / count)

    def _states(self, demand: _Demand) -> tuple[Mask, Mask]:
        """Where it is shown to hold, and where to fail."""
        if demand.whole is None:
            return np.ones(len(self._kept), bool), np.zeros(len(self._kept), bool)
        holds = self._logic.each(demand.whole, True, demand.risk)
        return holds[self._row], self._logic.each(demand.whole, False, demand.fail_risk)[self._row]

    def _worst(
        self, demand: _Demand, holds: Mask, fails: Mask
    ) -> Iterator[tuple[float, Worst, Subgroup]]:
        """Those that fail, by how far they are shown to; or else all, by how bad they could be."""
        logic, held, row = self._logic, demand.held, self._row
        side, sign = (HIGH, 1) if held.is_upper_limit else (LOW, -1)
        risk, fail_risk = (logic.shared(own, held) for own in (demand.risk, demand.fail_risk))
        inner = logic.end(held.left, fail_risk, 1 - side)[row]
        outer = logic.end(held.left, risk, side)[row]
        values = logic.evaluator.of(held.left).value[row]
        limits = np.broadcast_to(logic.evaluator.of(held.right).value[row], values.shape)
        with np.errstate(invalid="ignore"):
            is_shown = fails.any() or demand.whole is None
            excess = np.nan_to_num(sign * ((inner if is_shown else outer) - limits), nan=np.inf)
        ranked = _ranked(excess, fails) if fails.any() else _ranked(excess)[:_MOST_RANKED]
        shown = sign * inner[ranked] if fails.any() else np.full(len(ranked), np.inf)
        folds = by_overlap(
            self._panel, self._kept[ranked], sign * values[ranked], shown, MOST_WORST
        )
        for place, copies in folds:
            group = int(self._kept[at := ranked[place]])
            ends = [defined(own[at]) for own in (inner, outer)][::sign]
            finding = Finding(
                verdict=FAIL if fails[at] else PASS if holds[at] else INCONCLUSIVE,
                value=defined(values[at]),
                limit=defined(limits[at]) if demand.whole else None,
                interval=None if is_exact(held.left) or ends == [None, None] else ends,
                unweighted=None,
                condition="",
                decided_by=[list(self._panel.names[group])],
                parts=[],
            )
            listed = Subgroup(
                self._panel.described(group),
                round(self._panel.total(SIZE)[group]),
                title_of(held.left),
                unit_of(held.left),
                finding.value,
                finding.interval,
                finding.verdict if demand.whole else None,
                len(copies) if fails.any() else 0,
            )
            yield excess[at], Worst(group, held if demand.whole else None, finding), listed


def _ranked(excess: Floats, among: Mask | None = None) -> Ints:
    order = np.argsort(-excess, kind="stable")
    return order if among is None else order[among[order]]
