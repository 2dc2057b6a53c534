"""A policy and cells to an outcome."""

from __future__ import annotations

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import replace

from fairpolicy.data.cells import Cells
from fairpolicy.data.layout import Layout
from fairpolicy.errors import listing
from fairpolicy.evaluation import coverage, tables
from fairpolicy.evaluation.bounds import Bounds
from fairpolicy.evaluation.causes import causes
from fairpolicy.evaluation.findings import find
from fairpolicy.evaluation.logic import FAIL, INCONCLUSIVE, PASS, WAIVED, Logic
from fairpolicy.evaluation.notes import notes_on
from fairpolicy.evaluation.outcome import Finding, Outcome, RuleResult, Stratum
from fairpolicy.evaluation.scope import Scope, scopes_of
from fairpolicy.evaluation.shortfall import missing_counts, shortfall
from fairpolicy.evaluation.wording import reason_text, scope_text
from fairpolicy.language.model import Grouping, Rule, TypedPolicy
from fairpolicy.language.names import grouping_key


def judge(policy: TypedPolicy, cells: Cells, layout: Layout, as_of: datetime.date) -> Outcome:
    return _Judge(policy, cells, layout, as_of).outcome()


def overall_verdict(results: Sequence[RuleResult]) -> str:
    verdicts = {result.verdict for result in results if result.rule.level == "require"}
    if FAIL in verdicts:
        return FAIL
    return INCONCLUSIVE if INCONCLUSIVE in verdicts or not verdicts else PASS


def _unproven(finding: Finding) -> Finding:
    parts = tuple(map(_unproven, finding.parts))
    return replace(finding, verdict=INCONCLUSIVE, proven=None, failing=None, parts=parts)


class _Judge:
    def __init__(
        self, policy: TypedPolicy, cells: Cells, layout: Layout, as_of: datetime.date
    ) -> None:
        self._policy, self._cells, self._layout, self._as_of = policy, cells, layout, as_of
        self._scopes = {
            grouping_key(grouping): scopes_of(policy, cells, grouping, layout.strata)
            for grouping in layout.groupings
        }
        self._by_weights: list[str] = []

    def outcome(self) -> Outcome:
        policy, layout = self._policy, self._layout
        rules = tuple(
            result
            for rule in policy.rules
            for grouping in layout.groupings_of(rule)
            for result in self._results(rule, grouping)
        )
        scopes = [scope for scopes in self._scopes.values() for scope in scopes]
        scores = [score for scope in scopes for score in tables.scores(policy, layout, scope)]
        order = list(policy.definitions)
        notes = notes_on(policy, self._cells, layout, scopes, self._as_of)
        if self._by_weights:
            notes.append(f"Only the weights let these pass: {listing(self._by_weights)}.")
        if {result.verdict for result in rules if result.rule.level == "require"} == {WAIVED}:
            notes.append("Every required check is waived, so this pass rests on no measurement.")
        return Outcome(
            policy,
            self._as_of,
            overall_verdict(rules),
            self._cells.people,
            tuple(sorted(scores, key=lambda score: order.index(score.name))),
            rules,
            tuple(tables.group_table(policy, layout, scope) for scope in scopes),
            tuple(
                coverage.count_unknown(policy, self._cells, g, layout.strata)
                for g in layout.groupings
            ),
            tuple(notes),
        )

    def _results(self, rule: Rule, grouping: Grouping) -> Iterator[RuleResult]:
        scopes = [s for s in self._scopes[grouping_key(grouping)] if s.judges(rule.condition)]
        if not scopes:
            remark = "No stratum is left to judge."
            yield self._result(rule, grouping, {}, Finding(rule.condition, INCONCLUSIVE), [remark])
        obstacles = coverage.obstacles(self._policy, self._cells, grouping, self._layout.strata)
        for scope in scopes:
            if (panel := scope.panel.reordered(grouping)) is not scope.panel:
                scope = Scope(self._policy, panel, scope.stratum_ignored)
            yield self._in_scope(rule, grouping, scope, len(scopes), obstacles)

    def _in_scope(
        self, rule: Rule, grouping: Grouping, scope: Scope, strata: int, obstacles: list[str]
    ) -> RuleResult:
        condition, stratum = rule.condition, scope.panel.stratum
        logic = self._logic(rule, scope, strata)
        if self._policy.confidence and (lack := missing_counts(scope.panel, condition)):
            unproven = _unproven(find(Logic(logic.evaluator), condition))
            return self._result(rule, grouping, stratum, unproven, [lack], obstacles)
        finding = replace(find(logic, condition), verdict=logic.verdict(condition))
        remarks, more_rows = self._remarks(rule, logic, finding)
        by_weights = finding.verdict == PASS and not obstacles and condition.weighted
        if by_weights and self._logic(rule, scope, strata, False).verdict(condition) != PASS:
            remarks.append("It passes only by its weights.")
            self._by_weights.append(f"{rule.name} across {scope_text(grouping, stratum)}")
        blocked = obstacles if finding.verdict != FAIL else []
        return self._result(rule, grouping, stratum, finding, remarks, blocked, more_rows)

    def _logic(self, rule: Rule, scope: Scope, strata: int, weights: bool = True) -> Logic:
        evaluator = scope.evaluator(rule.condition, strict=True)
        evaluator = evaluator if weights else evaluator.unweighted
        if self._policy.confidence is not None and not rule.condition.reads_only_counts:
            return Logic(evaluator, Bounds(evaluator), 1 - self._policy.confidence, strata)
        scores = self._cells.scores
        reads_auc = any(metric.name == "auc" for metric in rule.condition.metrics)
        if reads_auc and scores is not None and scores.is_binned:
            return Logic(evaluator, Bounds(evaluator, sampling=False))
        return Logic(evaluator)

    def _remarks(self, rule: Rule, logic: Logic, finding: Finding) -> tuple[list[str], int | None]:
        if finding.verdict == PASS:
            return [], None
        remarks = causes(logic.evaluator, rule.condition)
        if finding.verdict == FAIL:
            return remarks, None
        if logic.bounds is None or Logic(logic.evaluator).verdict(rule.condition) == INCONCLUSIVE:
            return remarks or ["A value is undefined, or there is none to judge."], None
        if self._policy.confidence is None:
            return ["The AUC from binned scores is too close to its limit to tell."], None
        remark, more_rows = shortfall(logic, rule.condition)
        return [*remarks, remark], more_rows

    def _result(
        self,
        rule: Rule,
        grouping: Grouping,
        stratum: Stratum,
        finding: Finding,
        remarks: Sequence[str],
        obstacles: Sequence[str] = (),
        more_rows: int | None = None,
    ) -> RuleResult:
        unwaived = INCONCLUSIVE if obstacles else finding.verdict
        remarks = [*remarks, *obstacles]
        waivers = [w for w in self._policy.waivers if w.covers(rule, grouping)]
        waiver = max(waivers, key=lambda w: w.until, default=None) if unwaived != PASS else None
        if waiver and waiver.until < self._as_of:
            remarks.append(f"Its waiver ran out on {waiver.until}.")
            waiver = None
        if waiver:
            would = "fail" if unwaived == FAIL else "be inconclusive"
            remarks.append(
                f"It would {would}, but is waived until {waiver.until}: {waiver.because}"
            )
        return RuleResult(
            rule,
            grouping,
            stratum,
            WAIVED if waiver else unwaived,
            unwaived,
            finding,
            reason_text(finding, remarks),
            tuple(remarks),
            waiver,
            more_rows,
        )
