"""`in top` and `in bottom`: each stratum's edge, from its counts of scores. High is positive.

`in top 1` and `in top 100%` have one digest and would mean different things, so the language
refuses both. With `per` it takes the first.
"""

from statistics import NormalDist

import numpy as np

from fairpolicy._arrays import Floats, Ints, add_up
from fairpolicy.inference.means import EDGE_ERRORS
from fairpolicy.inputs.criteria import Cut, name_of_top
from fairpolicy.language.rows import Rank
from fairpolicy.measures.ranks import ScoreCounts


class Top:
    """`stratum_of` has each cell's stratum, numbered from 0."""

    def __init__(self, rank: Rank, stratum_of: Ints) -> None:
        self._rank = rank
        self._stratum_of = stratum_of
        self._depth = int(stratum_of.max()) + 1

    def at_edges(self, counts: ScoreCounts, errors: float = 0.0) -> Ints:
        """An entry with the edge's score, for each stratum; or that many standard errors lower."""
        people, wanted = self._sizes(counts)
        wanted = np.clip(
            wanted + np.round(errors * np.sqrt(wanted * (1 - wanted / people))), 1, people
        )
        order = np.lexsort([-counts.low, self._stratum_of[counts.cell]])
        return order[
            np.cumsum(counts.people[order]).searchsorted(np.cumsum(people) - people + wanted)
        ]

    def cuts(self, counts: ScoreCounts, confidence: float | None) -> list[Cut]:
        """One cut, or two if a tie crosses some stratum's edge: without the ties, and with them."""
        stratum = self._stratum_of[counts.cell]
        moves = [0.0]
        if confidence:  # The true edge lies further off with at most an eighth of the risk.
            reach = max(-NormalDist().inv_cdf((1 - confidence) / 8), EDGE_ERRORS)
            moves += [-reach, reach]
        edges = [counts.low[self.at_edges(counts, errors)][stratum] for errors in moves]
        chosen, *nearby = (counts.low >= edge for edge in edges)
        is_tied = add_up(stratum, counts.people * chosen, self._depth) > self._sizes(counts)[1]
        name = name_of_top(self._rank)
        if not is_tied.any():
            return [Cut(name, chosen, tuple(nearby))]
        fewer, *near = (
            np.where(is_tied[stratum], counts.low > edge, counts.low >= edge) for edge in edges
        )
        return [
            Cut(f"{name} without ties", fewer, tuple(near)),
            Cut(f"{name} with ties", chosen, tuple(nearby)),
        ]

    def _sizes(self, counts: ScoreCounts) -> tuple[Floats, Floats]:
        """Each stratum's people, and how many of them are wanted."""
        rank = self._rank
        people = add_up(self._stratum_of[counts.cell], counts.people, self._depth)
        # 10% of 30 is 3, though the floats' product is a little more.
        wanted = np.ceil(rank.amount * people * (1 - 1e-14)) if rank.is_share else rank.amount
        return people, np.minimum(wanted, people)
