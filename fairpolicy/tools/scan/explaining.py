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
_NO_OWNER = -1


class GapExplainer:
    """Each of the `groups` has a gap to the rest, which is shown to be at least `least_gaps` wide.

    A "place" is an index of these arrays.
    """

    def __init__(
        self, panel: Subgroups, metric: Metric, groups: Ints, gaps: Floats, least_gaps: Floats
    ) -> None:
        self._panel = panel
        self._measure = measure_of(metric).on(panel.cells.sums)
        self._groups = groups
        self._signs = np.sign(gaps)
        self._gaps = np.abs(gaps)
        self._least_gaps = least_gaps
        self._statistics = list(self._measure.statistics())
        if self._measure.kind.tallies:
            self._among = tallied(panel.cells.sums, metric.kind.tallies)
        else:
            self._among = panel.cells.sums[WEIGHT]
            self._statistics.append(WEIGHT)

    def folded(self, favour: Floats, most: int) -> list[Fold]:
        """Chooses up to `most` groups. `favour` multiplies the clearness of each gap."""
        chosen, owners = self._choose(favour * SIMPLER ** self._panel.depths(self._groups), most)
        # A group that was chosen early may be accounted for by narrower ones that came later.
        for place in list(chosen):
            others = [other for other in chosen if other != place]
            narrower = [other for other in others if self._is_wider(place, other)]
            if narrower and self._expected(others, np.array([place]))[0] >= self._least_gaps[place]:
                chosen = others
                owners[place] = narrower[0]
                owners[owners == place] = narrower[0]
        return [Fold(place, np.flatnonzero(owners == place).tolist()) for place in chosen]

    def _choose(self, favour: Floats, most: int) -> tuple[list[int], Ints]:
        """Returns the chosen places, and for each place the chosen one that it is folded into."""
        count = len(self._groups)
        chosen: list[int] = []
        owners = np.full(count, _NO_OWNER)
        unexplained = np.arange(count)
        expected = np.zeros(count)
        greatest_steps = np.full(count, -np.inf)
        while len(unexplained) and len(chosen) < most:
            with np.errstate(divide="ignore"):
                margins = (self._gaps - self._least_gaps)[unexplained]
                clearness = (self._gaps - expected)[unexplained] / margins
            place = int(unexplained[np.argmax(clearness * favour[unexplained])])
            chosen.append(place)
            unexplained = unexplained[unexplained != place]

            # A group is folded into the finding that accounts for most of its gap.
            now_expected = self._expected(chosen, unexplained)
            steps = now_expected - expected[unexplained]
            owners[unexplained[steps > greatest_steps[unexplained]]] = place
            greatest_steps[unexplained] = np.maximum(greatest_steps[unexplained], steps)
            expected[unexplained] = now_expected
            unexplained = unexplained[now_expected < self._least_gaps[unexplained]]
        owners[unexplained] = _NO_OWNER
        owners[chosen] = _NO_OWNER
        return chosen, owners

    def _is_wider(self, place: int, other: int) -> bool:
        return bool(self._panel.are_wider(self._groups[[place]], self._groups[other])[0])

    def _expected(self, chosen: Sequence[int], places: Ints) -> Floats:
        """The gap, in its own direction, if each person fared as their layer does."""
        panel = self._panel
        layers = panel.stratum_of_cell
        for place in chosen:
            layers = layers * 2 + panel.members(self._groups[place])
        layers = np.unique(layers, return_inverse=True)[1]
        shares = np.nan_to_num(divide(self._among, add_up(layers, self._among, 0)[layers]))
        columns = [
            shares * add_up(layers, panel.cells.sums[statistic], 0)[layers]
            for statistic in self._statistics
        ]
        in_group, in_rest = (
            self._measure.value(dict(zip(self._statistics, sums, strict=True)))
            for sums in panel.totals_of(columns, self._groups[places])
        )
        return np.nan_to_num(self._signs[places] * (in_group - in_rest))
