"""Chooses a few subgroups whose gaps account for those of all that stand out.

The chosen groups divide people into layers. A gap is accounted for if its limits reach the gap
that its mix of those layers would give by itself. Otherwise the clearest such gap is chosen next.
"""

from collections.abc import Sequence

import numpy as np

from fairpolicy._arrays import Floats, Ints, add_up, divide
from fairpolicy.cells.subgroups import Subgroups
from fairpolicy.judge.folding import Fold
from fairpolicy.language.expressions import Metric
from fairpolicy.measures.metrics import measure_of, tallied
from fairpolicy.measures.sums import WEIGHT

# What a gap's clearness is multiplied by, for each further attribute that describes its group.
SIMPLER = 0.8


class Gaps:
    """Each of the `groups` has a gap to the rest, which is shown to be at `least` so wide."""

    def __init__(
        self, panel: Subgroups, metric: Metric, groups: Ints, gaps: Floats, least: Floats
    ) -> None:
        self._panel, self._measure, self._groups = panel, measure_of(metric), groups
        self._signs, self._gaps, self._least = np.sign(gaps), np.abs(gaps), least
        sums, tallies = panel.cells.sums, metric.kind.tallies
        self._among = tallied(sums, tallies) if tallies else sums[WEIGHT]
        self._statistics = [*self._measure.statistics(), *([] if tallies else [WEIGHT])]

    def folded(self, favour: Floats, most: int) -> list[Fold]:
        """`favour` multiplies the clearness of each gap."""
        count = len(self._groups)
        favour = favour * SIMPLER ** self._panel.depths(self._groups)
        left, chosen = np.arange(count), list[int]()
        expected, steps, owner = np.zeros(count), np.full(count, -np.inf), np.full(count, -1)
        while len(left) and len(chosen) < most:
            with np.errstate(divide="ignore"):
                clearness = (self._gaps - expected)[left] / (self._gaps - self._least)[left]
            chosen.append(at := int(left[np.argmax(clearness * favour[left])]))
            left = left[left != at]
            now = self._expected(chosen, left)
            # A group is folded into the finding that accounts for most of its gap.
            moved = left[(step := now - expected[left]) > steps[left]]
            owner[moved], steps[left] = at, np.maximum(steps[left], step)
            expected[left], left = now, left[now < self._least[left]]
        owner[left], owner[chosen] = -1, -1
        for at in list(chosen):
            others = [own for own in chosen if own != at]
            narrower = [
                own
                for own in others
                if self._panel.are_wider(self._groups[[at]], self._groups[own])[0]
            ]
            if narrower and self._expected(others, np.array([at]))[0] >= self._least[at]:
                chosen, owner[at] = others, narrower[0]
                owner[owner == at] = narrower[0]
        return [Fold(at, np.flatnonzero(owner == at).tolist()) for at in chosen]

    def _expected(self, chosen: Sequence[int], places: Ints) -> Floats:
        """The gap, in its own direction, if each person fared as their layer does."""
        panel, layer = self._panel, self._panel.stratum_of_cell
        for at in chosen:
            layer = layer * 2 + panel.members(self._groups[at])
        layer = np.unique(layer, return_inverse=True)[1]
        share = np.nan_to_num(divide(self._among, add_up(layer, self._among, 0)[layer]))
        columns = [share * add_up(layer, panel.cells.sums[s], 0)[layer] for s in self._statistics]
        own, rest = (
            self._measure.value(dict(zip(self._statistics, sums, strict=True)))
            for sums in panel.totals_of(columns, self._groups[places])
        )
        return np.nan_to_num(self._signs[places] * (own - rest))
