"""The results that a report tells in words and draws."""

import math
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from fairpolicy.judge.ruling import Ruling
from fairpolicy.results.outcome import Finding, RuleResult
from fairpolicy.results.wording import WORST_FIRST

MOST_OPENING, MOST_CHARTED = 3, 12  # for one rule


class Shown(NamedTuple):
    """A result, and where it came from."""

    ruling: Ruling
    stratum: int | None
    result: RuleResult


def most_telling(results: Sequence[Shown], most: int) -> dict[int, Shown]:
    """By their places: each rule's worst results, the worst first."""

    def standing(at: int) -> tuple[int, float]:
        result = results[at].result
        return WORST_FIRST.index(result.verdict), room(result)

    rules = groupby(range(len(results)), key=lambda at: results[at].ruling.number)
    return {at: results[at] for _, own in rules for at in sorted(own, key=standing)[:most]}


def room(finding: Finding) -> float:
    """How far it lies inside its limit."""
    if finding.claim and finding.claim.operator == "else":
        return room(finding.parts[0])
    if finding.parts:
        return min(map(room, finding.parts))
    if finding.claim is None or finding.value is None or finding.limit is None:
        return math.inf
    return (finding.limit - finding.value) * (1 if finding.claim.operator[0] == "<" else -1)
