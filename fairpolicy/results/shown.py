"""Chooses the results that a report tells in words and draws."""

from collections.abc import Sequence
from itertools import groupby

from fairpolicy.results.rule_results import ExplainedResult
from fairpolicy.results.wording import WORST_FIRST

# These many results of one rule are told at the top of a report, and drawn in it.
MOST_OPENING = 3
MOST_CHARTED = 12


def most_telling(results: Sequence[ExplainedResult], most: int) -> dict[int, ExplainedResult]:
    """Each rule's worst results by their index, the worst first."""

    def standing(index: int) -> tuple[int, float]:
        finding = results[index].finding
        return WORST_FIRST.index(finding.final.verdict), finding.worst.room

    chosen = {}
    for _, indexes in groupby(range(len(results)), key=lambda index: results[index].ruling.number):
        for index in sorted(indexes, key=standing)[:most]:
            chosen[index] = results[index]
    return chosen
