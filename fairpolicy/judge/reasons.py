"""Explains a ruling as a tree of typed findings, with one `StratumFinding` for each stratum."""

from collections.abc import Iterator, Sequence

import numpy as np
from msgspec import Struct

from fairpolicy._arrays import Ints
from fairpolicy.cells.doubts import Obstacle
from fairpolicy.judge.conditions import ConditionFinding, find_worst
from fairpolicy.judge.controls import (
    MatchedPeople,
    MatchedRates,
    first_with_too_few,
    matchings_in,
)
from fairpolicy.judge.estimates import under_both
from fairpolicy.judge.logic import FAILS, HOLDS, UNSETTLED, Logic
from fairpolicy.judge.ruling import JudgedBlock, Ruling
from fairpolicy.judge.shortfall import RowsNeeded, Shortfall, find_shortfalls
from fairpolicy.judge.subgroups import OpenSubgroups, SubgroupFindings, search_subgroups
from fairpolicy.judge.undefined import Cause, find_causes
from fairpolicy.judge.verdicts import INCONCLUSIVE, FinalVerdict, Verdict
from fairpolicy.language.expressions import Condition, Metric, excuse_of, required_part


class NoStratumLeft(Struct, frozen=True):
    pass


class CountsMissing(Struct, frozen=True):
    """`confidence` needs the counts behind the metric, and the frame has none."""

    metric: Metric


class ValueUndefined(Struct, frozen=True):
    """A value is undefined, and no single cause of that was found."""


class MissExcused(Struct, frozen=True):
    """The limit is missed, and `else inconclusive if` leaves that open."""

    excuse: Condition


class TooCloseForBins(Struct, frozen=True):
    """An AUC from binned scores lies within its error of the limit."""


class OnlyByWeights(Struct, frozen=True):
    """Without the rule's weights it would not pass."""


class BothEstimates(Struct, frozen=True):
    """The verdict under each estimate of the groups, and the figures under the weighted one."""

    linear: Verdict
    weighted: Verdict
    weighted_value: float | None
    weighted_limit: float | None


class EstimatesDisagree(Struct, frozen=True):
    """The values under the two estimates lie on opposite sides of the limit."""


Reason = (
    Cause
    | Shortfall
    | OpenSubgroups
    | NoStratumLeft
    | CountsMissing
    | ValueUndefined
    | MissExcused
    | TooCloseForBins
    | OnlyByWeights
    | BothEstimates
    | EstimatesDisagree
)


class StratumFinding(Struct, frozen=True, gc=False):
    """All that is known of one rule in one stratum. `stratum` is None if none is left to judge."""

    stratum: int | None
    final: FinalVerdict
    # The condition at its worst group or pair, with the verdict of the data alone.
    worst: ConditionFinding
    reasons: Sequence[Reason]
    # The ruling's obstacles, unless the rule fails here with or without them.
    obstacles: Sequence[Obstacle] = ()
    # What each controlled comparison matched. The deciding groups come first in each.
    matchings: Sequence[Sequence[MatchedRates]] = ()
    subgroups: SubgroupFindings | None = None

    @property
    def more_rows(self) -> int | None:
        return _more_rows(self.reasons)


def explain(ruling: Ruling) -> list[StratumFinding]:
    """Returns the findings in the order of their strata."""
    if not ruling.blocks:
        unjudged = ConditionFinding(ruling.rule.condition, INCONCLUSIVE)
        return [StratumFinding(None, ruling.final_verdict(UNSETTLED), unjudged, [NoStratumLeft()])]
    findings = [
        finding for block in ruling.blocks for finding in _BlockExplainer(ruling, block).findings()
    ]
    return sorted(findings, key=lambda finding: finding.stratum or 0)


class _BlockExplainer:
    """Explains all strata of one block at once. Its lists have an entry for each of them."""

    def __init__(self, ruling: Ruling, block: JudgedBlock) -> None:
        self._ruling = ruling
        self._block = block
        self._condition = ruling.rule.condition
        self._evaluator = block.logic.evaluator
        self._worst = find_worst(block.logic, self._condition)
        self._subgroups = self._search_subgroups()

    def findings(self) -> Iterator[StratumFinding]:
        ruling = self._ruling
        strata = self._evaluator.strata.tolist()
        codes = self._block.codes.tolist()
        for row, (worst, reasons) in enumerate(self._worst_with_reasons()):
            if strata[row] in ruling.by_weights:
                reasons.append(OnlyByWeights())
            matchings = matchings_in(self._evaluator, self._condition, row, worst.decided_by)
            reasons += _notable_matches(matchings)
            yield StratumFinding(
                stratum=strata[row],
                final=ruling.final_verdict(codes[row]),
                worst=worst,
                reasons=tuple(dict.fromkeys(reasons)),
                obstacles=() if codes[row] == FAILS else ruling.obstacles,
                matchings=matchings,
                subgroups=self._subgroups.get(row),
            )

    def _search_subgroups(self) -> dict[int, SubgroupFindings]:
        if not self._evaluator.panel.overlaps or self._ruling.uncounted:
            return {}
        return {
            row: search_subgroups(self._block.logic, self._condition, row, code == FAILS)
            for row, code in enumerate(self._block.codes.tolist())
        }

    def _worst_with_reasons(self) -> Iterator[tuple[ConditionFinding, list[Reason]]]:
        block = self._block
        uncounted = self._ruling.uncounted
        if uncounted:
            findings = self._worst
            if block.weighted:
                weighted = find_worst(block.weighted, self._condition)
                findings = list(map(under_both, findings, weighted))
            return ((worst.withdrawn(), [CountsMissing(uncounted)]) for worst in findings)
        if block.weighted:
            return self._under_both_estimates(block.logic, block.weighted)
        return zip(self._worst, self._why_not_holding(block.logic, block.codes), strict=True)

    def _why_not_holding(self, logic: Logic, codes: Ints) -> list[list[Reason]]:
        """Gives the causes of undefined values, and what else leaves a stratum unsettled."""
        condition = self._condition
        causes = find_causes(logic.evaluator, condition, np.flatnonzero(codes != HOLDS))
        reasons: list[list[Reason]] = [[*causes.get(row, ())] for row in range(len(codes))]
        is_unsettled = codes == UNSETTLED
        if not is_unsettled.any():
            return reasons

        at_face_value = Logic(logic.evaluator)
        face_codes = at_face_value.verdicts(condition)
        is_miss = at_face_value.shown(required_part(condition), False)
        excuse = excuse_of(condition)
        for row in np.flatnonzero(is_unsettled & (face_codes == UNSETTLED)).tolist():
            if not reasons[row]:
                reasons[row] = [
                    MissExcused(excuse) if excuse and is_miss[row] else ValueUndefined()
                ]

        # The other strata would be settled by their values, so it is their limits that are wide.
        for face_code in (HOLDS, FAILS):
            rows = np.flatnonzero(is_unsettled & (face_codes == face_code))
            if not self._ruling.allows_for_chance:
                for row in rows.tolist():
                    reasons[row] = [TooCloseForBins()]
            elif logic.evaluator.panel.overlaps:
                for row in rows.tolist():
                    reasons[row].append(self._subgroups[row].left_open)
            elif len(rows):
                shortfalls = find_shortfalls(logic, condition, rows, truth=face_code == HOLDS)
                for row, shortfall in zip(rows.tolist(), shortfalls, strict=True):
                    reasons[row].append(shortfall)
        return reasons

    def _under_both_estimates(
        self, linear: Logic, weighted: Logic
    ) -> Iterator[tuple[ConditionFinding, list[Reason]]]:
        condition = self._condition
        linear_reasons = self._why_not_holding(linear, linear.verdicts(condition))
        weighted_reasons = self._why_not_holding(weighted, weighted.verdicts(condition))
        linear_face = Logic(linear.evaluator).verdicts(condition)
        weighted_face = Logic(weighted.evaluator).verdicts(condition)
        for row, other in enumerate(find_worst(weighted, condition)):
            if linear_face[row] == UNSETTLED:
                reasons = linear_reasons[row]
            elif weighted_face[row] not in (UNSETTLED, linear_face[row]):
                reasons = [EstimatesDisagree()]
            else:
                reasons = max(linear_reasons[row], weighted_reasons[row], key=_distance_to_settled)
            worst = self._worst[row]
            both = BothEstimates(worst.verdict, other.verdict, other.value, other.limit)
            yield under_both(worst, other), [both, *reasons]


def _notable_matches(matchings: Sequence[Sequence[MatchedRates]]) -> Iterator[MatchedPeople]:
    """For each comparison, the people who decide it, and the first who are too few."""
    for entries in matchings:
        yield entries[0].matched
        if too_few := first_with_too_few(entries):
            yield too_few


def _more_rows(reasons: Sequence[Reason]) -> int | None:
    for reason in reasons:
        if isinstance(reason, RowsNeeded):
            return reason.more
    return None


def _distance_to_settled(reasons: list[Reason]) -> tuple[int, bool]:
    return _more_rows(reasons) or 0, bool(reasons)
