"""The verdicts, what a waiver does to one, and how those of the rules add up.

A check and a monitored period both end here.
"""

import datetime
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from fairpolicy.cells.doubts import AllWaived, PassesByWeights, Place, Remark
from fairpolicy.language.model import Grouping, Rule, TypedPolicy, Waiver

Verdict = Literal["fail", "inconclusive", "pass"]
RuleVerdict = Verdict | Literal["waived"]
# An array of verdicts holds indexes of this tuple, which `logic` names FAILS, UNSETTLED and HOLDS.
VERDICTS: tuple[Verdict, ...] = ("fail", "inconclusive", "pass")
FAIL, INCONCLUSIVE, PASS = VERDICTS
WAIVED: RuleVerdict = "waived"


class FinalVerdict(NamedTuple):
    """A verdict with the `waiver` that covers it, or with the `lapsed` one that no longer does."""

    unwaived: Verdict
    waiver: Waiver | None = None
    lapsed: Waiver | None = None

    @property
    def verdict(self) -> RuleVerdict:
        return WAIVED if self.waiver else self.unwaived


def latest_waiver(policy: TypedPolicy, rule: Rule, grouping: Grouping) -> Waiver | None:
    """Of the waivers for the rule on that grouping, the one that runs longest."""
    waivers = [waiver for waiver in policy.waivers if waiver.covers(rule, grouping)]
    return max(waivers, key=lambda waiver: waiver.until, default=None)


def apply_waiver(verdict: Verdict, waiver: Waiver | None, day: datetime.date) -> FinalVerdict:
    """A waiver covers every verdict but a pass, up to and including its last day."""
    if waiver is None or verdict == PASS:
        return FinalVerdict(verdict)
    if day <= waiver.until:
        return FinalVerdict(verdict, waiver=waiver)
    return FinalVerdict(verdict, lapsed=waiver)


def overall_verdict(required: set[RuleVerdict]) -> Verdict:
    """Adds up the verdicts of the `require` rules. A policy that has none cannot pass."""
    if FAIL in required:
        return FAIL
    return INCONCLUSIVE if INCONCLUSIVE in required or not required else PASS


def remarks_on_passes(by_weights: Sequence[Place], required: set[RuleVerdict]) -> Iterator[Remark]:
    """Points out passes that rest only on a rule's weights, or only on waivers."""
    if by_weights:
        yield PassesByWeights(tuple(by_weights))
    if required == {WAIVED}:
        yield AllWaived()
