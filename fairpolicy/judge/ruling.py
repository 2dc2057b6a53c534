"""One rule on one grouping: its verdict in each stratum, and on request the reasons."""

import datetime
from collections.abc import Container, Iterator, Sequence
from functools import cached_property

import numpy as np
from msgspec.structs import asdict, replace

from fairpolicy._arrays import Ints
from fairpolicy.cells.doubts import Obstacle
from fairpolicy.judge.bounds import Bounds
from fairpolicy.judge.causes import causes
from fairpolicy.judge.controls import matching
from fairpolicy.judge.coverage import Coverage
from fairpolicy.judge.estimates import DISAGREE, agreed, both_estimates
from fairpolicy.judge.evaluator import Evaluator
from fairpolicy.judge.findings import Found, find, note_estimates, unjudged, withdraw
from fairpolicy.judge.logic import FAILS, HOLDS, UNSETTLED, Logic
from fairpolicy.judge.obstacles import deciding_controls, small_strata
from fairpolicy.judge.scope import Scope
from fairpolicy.judge.shortfall import missing_counts, shortfalls
from fairpolicy.judge.subgroups import Search
from fairpolicy.judge.witnesses import Witness
from fairpolicy.language.english import describe_clause
from fairpolicy.language.expressions import Condition, excuse_of, required_part
from fairpolicy.language.model import Grouping, TypedPolicy
from fairpolicy.language.names import grouping_names
from fairpolicy.measures.metrics import measure_of
from fairpolicy.results.cautions import obstacle_text
from fairpolicy.results.outcome import (
    FAIL,
    PASS,
    VERDICTS,
    WAIVED,
    RuleResult,
    RuleVerdict,
    Stratum,
    Waived,
)
from fairpolicy.results.wording import reason_text

_UNDEFINED = "A value is undefined, or there is none to judge."


class Ruling:
    """`doubts` are all that stand against it, and `obstacles` those whose kind is not `tolerated`.

    `by_weights` lists the strata that only the rule's weights let pass.
    """

    def __init__(
        self,
        policy: TypedPolicy,
        number: int,
        grouping: Grouping,
        scope: Scope,
        coverage: Coverage,
        cutoffs: int,
        day: datetime.date,
        tolerated: Container[str],
    ) -> None:
        self._policy = policy
        self.number, self.rule = number, policy.rules[number]
        self.grouping, self.scope = grouping, scope
        self._confidence, condition, panel = policy.confidence, self.rule.condition, scope.panel
        waivers = [waiver for waiver in policy.waivers if waiver.covers(self.rule, grouping)]
        self._latest = max(waivers, key=lambda waiver: waiver.until, default=None)
        self.waiver = self._latest if self._latest and self._latest.until >= day else None
        self._lack = missing_counts(panel, condition) if policy.confidence else None
        blocks = scope.blocks(condition, strict=True)
        self._strata = cutoffs * sum(block.depth for block in blocks)
        self._judged: list[tuple[Logic, Ints]] = []
        self.by_weights: set[int] = set()
        self.searches: dict[int, Search] = {}  # by stratum, once there are results
        for block in blocks:
            logic = self._logic(block)
            shown = agreed(
                logic.verdicts(condition),
                *(own.verdicts(condition) for own in self._weighted(block)),
            )
            shown = np.full(block.depth, UNSETTLED) if self._lack else shown
            self._judged.append((logic, shown))
        self.doubts = [*coverage.obstacles(condition, panel.cells), *self._of_verdicts()]
        self.obstacles = [doubt for doubt in self.doubts if doubt.kind not in tolerated]
        if condition.weighted and not self.obstacles:
            self.by_weights.update(self._passing_by_weights())

    def _of_verdicts(self) -> Iterator[Obstacle]:
        """The obstacles that show only once the rule is judged."""
        shown = {code for _, codes in self._judged for code in np.unique(codes).tolist()}
        if self.rule.condition.controlled and HOLDS in shown:
            yield from deciding_controls(self.rule.condition, self.scope)
        if FAILS not in shown and not self._lack:
            yield from small_strata(self._policy, self.rule, self.scope)

    def _passing_by_weights(self) -> Iterator[int]:
        for logic, shown in self._judged:
            if (shown == HOLDS).any():
                without = self._logic(logic.evaluator.unweighted).shown(self.rule.condition, True)
                yield from logic.evaluator.strata[(shown == HOLDS) & ~without].tolist()

    @cached_property
    def _obstacle_texts(self) -> list[str]:
        return [obstacle_text(self._policy, obstacle) for obstacle in self.obstacles]

    @property
    def verdicts(self) -> set[RuleVerdict]:
        shown = {code for _, codes in self._judged for code in np.unique(codes).tolist()}
        return {self._waived(self._unwaived(code)) for code in shown or {UNSETTLED}}

    def results(self) -> list[tuple[int | None, RuleResult]]:
        """Each with its stratum's number, in their order."""
        if not self._judged:
            nothing = unjudged(self.rule.condition)
            return [(None, self._result({}, UNSETTLED, nothing, ["No stratum is left to judge."]))]
        found = dict(result for block in self._judged for result in self._in_block(*block))
        return [(stratum, found[stratum]) for stratum in sorted(found)]

    def evaluator(self, stratum: int) -> Evaluator:
        """Of one stratum, as it was judged."""
        blocks = (logic.evaluator for logic, _ in self._judged)
        block = next(own for own in blocks if stratum in own.strata)
        return block if block.depth == 1 else block.take(np.flatnonzero(block.strata == stratum))

    def _weighted(self, block: Evaluator) -> list[Logic]:
        """For estimated groups, the other estimate's. Counts are the same under both."""
        is_twofold = block.estimates and not self.rule.condition.reads_only_counts
        return [self._logic(block.estimates["weighted"])] if is_twofold else []

    def _logic(self, block: Evaluator) -> Logic:
        condition, cells = self.rule.condition, block.panel.cells
        if self._lack:
            return Logic(block)
        if self._confidence is not None and not condition.reads_only_counts:
            return Logic(block, Bounds(block), 1 - self._confidence, self._strata)
        if any(measure_of(m).reads_ranks for m in condition.metrics) and cells.is_binned:
            return Logic(block, Bounds(block, sampling=False))
        return Logic(block)

    def _in_block(self, logic: Logic, shown: Ints) -> Iterator[tuple[int, RuleResult]]:
        block, strata = logic.evaluator, self.scope.panel.strata
        findings = find(logic, self.rule.condition)
        for row, at in enumerate(block.strata.tolist() if block.panel.overlaps else ()):
            if not self._lack:
                self.searches[at] = Search(logic, self.rule.condition, row, shown[row] == FAILS)
        if weighted := self._weighted(block):
            remarks, more_rows = self._under_both(logic, weighted[0], findings)
        else:
            remarks, more_rows = ({}, {}) if self._lack else self._remarks(logic, shown)
        rows = zip(block.strata.tolist(), shown.tolist(), findings, strict=True)
        for row, (stratum, code, found) in enumerate(rows):
            said = remarks.get(row, [])
            if self._lack:
                withdraw(found.finding)
                said = [self._lack]
            if stratum in self.by_weights:
                said = [*said, "It passes only by its weights."]
            matched = matching(block, self.rule.condition, row, found.finding.decided_by)
            found.witnesses.extend(Witness(text, None) for text in matched.witnesses)
            said = [
                *dict.fromkeys([*said, *matched.remarks]),
                *(self._obstacle_texts if code != FAILS else ()),
            ]
            result = self._result(strata[stratum], code, found, said, more_rows.get(row))
            result.compared = matched.compared
            result.subgroups = self.searches[stratum].searched() if self.searches else None
            yield stratum, result

    def _under_both(
        self, linear: Logic, weighted: Logic, findings: list[Found]
    ) -> tuple[dict[int, list[str]], dict[int, int | None]]:
        """The remarks are of the estimate that is furthest from settling it."""
        condition, logics = self.rule.condition, (linear, weighted)
        said = [self._remarks(own, own.verdicts(condition)) for own in logics]
        ours, theirs = (Logic(own.evaluator).verdicts(condition) for own in logics)
        remarks, more_rows = {}, {}
        for row, (found, other) in enumerate(zip(findings, find(weighted, condition), strict=True)):
            own, more = max(said, key=lambda own: (own[1].get(row) or 0, bool(own[0].get(row))))
            remarks[row], more_rows[row] = own.get(row, []), more.get(row)
            if ours[row] == UNSETTLED:
                remarks[row], more_rows[row] = said[0][0].get(row, []), None
            elif theirs[row] not in (UNSETTLED, ours[row]):
                remarks[row], more_rows[row] = [DISAGREE], None
            remarks[row] = [both_estimates(condition, found.finding, other.finding), *remarks[row]]
            note_estimates(found.finding, other.finding)
            if found.finding.verdict != other.finding.verdict:
                withdraw(found.finding)
        return remarks, more_rows

    def _remarks(
        self, logic: Logic, shown: Ints
    ) -> tuple[dict[int, list[str]], dict[int, int | None]]:
        block, condition, more_rows = logic.evaluator, self.rule.condition, {}
        remarks = causes(block, condition, np.flatnonzero(shown != HOLDS))
        if not (unsettled := shown == UNSETTLED).any():
            return remarks, {}
        as_they_stand = Logic(block).verdicts(condition)
        is_miss = Logic(block).shown(required_part(condition), False)
        for row in np.flatnonzero(unsettled & (as_they_stand == UNSETTLED)).tolist():
            remarks[row] = remarks.get(row) or [_excused(condition) if is_miss[row] else _UNDEFINED]
        for code in (HOLDS, FAILS):
            rows = np.flatnonzero(unsettled & (as_they_stand == code))
            if self._confidence is None:
                close = ["The AUC from binned scores is too close to its limit to tell."]
                remarks |= dict.fromkeys(rows.tolist(), close)
            elif block.panel.overlaps:
                for row in rows.tolist():
                    search = self.searches[block.strata[row]]
                    remarks[row] = [*remarks.get(row, []), search.shortfall()]
            elif len(rows):
                found = shortfalls(logic, condition, rows, code == HOLDS)
                for row, (remark, more) in zip(rows.tolist(), found, strict=True):
                    remarks[row], more_rows[row] = [*remarks.get(row, []), remark], more
        return remarks, more_rows

    def _unwaived(self, shown: int) -> int:
        return min(shown, UNSETTLED) if self.obstacles else shown

    def _waived(self, unwaived: int) -> RuleVerdict:
        return WAIVED if self.waiver and unwaived != HOLDS else VERDICTS[unwaived]

    def _result(
        self,
        stratum: Stratum,
        shown: int,
        found: Found,
        remarks: Sequence[str],
        more_rows: int | None = None,
    ) -> RuleResult:
        rule, latest, remarks, waived = self.rule, self._latest, list(remarks), None
        unwaived = VERDICTS[self._unwaived(shown)]
        if self.waiver and unwaived != PASS:
            waived = Waived(str(self.waiver.until), self.waiver.because, unwaived)
            would = "fail" if unwaived == FAIL else "be inconclusive"
            remarks.append(
                f"It would {would}, but is waived until {waived.until}: {waived.because}"
            )
        elif latest and unwaived != PASS:
            remarks.append(f"Its waiver ran out on {latest.until}.")
        witnesses = [witness.text for witness in found.witnesses]
        return RuleResult(
            rule.name,
            "require" if rule.level == "require" else "warn",
            grouping_names(self.grouping),
            stratum,
            reason_text(found.finding, witnesses, remarks),
            rule.because,
            more_rows,
            waived,
            self.scope.cutoff(rule.condition),
            self.number,
            witnesses,
            remarks,
            obstacles=[*dict.fromkeys(obstacle.kind for obstacle in self.obstacles)],
            **asdict(replace(found.finding, verdict=WAIVED if waived else unwaived)),
        )


def _excused(condition: Condition) -> str:
    excuse = excuse_of(condition)
    assert excuse is not None
    return (
        f"The limit is missed, but the policy leaves a miss open where {describe_clause(excuse)}. "
        "More people in each group would usually settle it."
    )
