"""Judges one rule on one grouping at one cut-off, in all of its strata."""

import datetime
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fairpolicy._arrays import Ints
from fairpolicy.cells.dataset import Cells
from fairpolicy.cells.doubts import Obstacle, Place
from fairpolicy.cells.panel import Panel
from fairpolicy.cells.pools import Pools
from fairpolicy.judge.bounds import Bounds, is_exact
from fairpolicy.judge.coverage import Coverage
from fairpolicy.judge.estimates import agreed
from fairpolicy.judge.evaluator import Evaluator
from fairpolicy.judge.logic import FAILS, HOLDS, UNSETTLED, Logic
from fairpolicy.judge.obstacles import deciding_controls, shared_luck, small_strata
from fairpolicy.judge.risk import Risk
from fairpolicy.judge.scope import Scope
from fairpolicy.judge.verdicts import (
    VERDICTS,
    FinalVerdict,
    RuleVerdict,
    apply_waiver,
    latest_waiver,
)
from fairpolicy.language.expressions import Condition, Metric
from fairpolicy.language.model import Grouping, Rule, TypedPolicy, Waiver
from fairpolicy.measures.metrics import measure_of


class RulePlace(NamedTuple):
    """The rule of that `number`, in the `scope` of one grouping at one of so many `cutoffs`.

    It rests on the cells of that cut-off, or with `macro` on those of every class.
    """

    number: int
    rule: Rule
    grouping: Grouping
    scope: Scope
    cutoffs: int
    rests_on: Sequence[Cells]


class JudgedBlock(NamedTuple):
    """Strata that were evaluated together, with the code that the data show in each.

    Where groups are estimated, `logic` is under the linear estimate and `weighted` under the other.
    """

    logic: Logic
    weighted: Logic | None
    codes: Ints


@dataclass(frozen=True, eq=False)
class Ruling:
    """What the data show of a rule, and what else has a say in its verdicts."""

    number: int
    rule: Rule
    grouping: Grouping
    scope: Scope
    blocks: list[JudgedBlock]
    allows_for_chance: bool
    # A metric for which `confidence` needs counts that the frame lacks. It leaves all unsettled.
    uncounted: Metric | None
    # The `obstacles` are those of the `doubts` that are not tolerated. Any one withholds a pass.
    doubts: list[Obstacle]
    obstacles: list[Obstacle]
    # The strata that pass only because of the rule's weights.
    by_weights: set[int]
    waiver: Waiver | None
    day: datetime.date

    @property
    def verdicts(self) -> set[RuleVerdict]:
        """The verdicts that occur in its strata. With no stratum to judge, it is unsettled."""
        codes = _codes_in(self.blocks) or {UNSETTLED}
        return {self.final_verdict(code).verdict for code in codes}

    def final_verdict(self, code: int) -> FinalVerdict:
        """Takes what the data show past the obstacles, and then past the waiver."""
        if code == HOLDS and self.obstacles:
            code = UNSETTLED
        return apply_waiver(VERDICTS[code], self.waiver, self.day)

    def places_by_weights(self) -> Iterator[Place]:
        for stratum in sorted(self.by_weights):
            yield Place.of(self.rule.name, self.grouping, self.scope.panel.strata[stratum])

    def evaluator(self, stratum: int) -> Evaluator:
        """The evaluator of one stratum, as it was judged."""
        evaluators = (block.logic.evaluator for block in self.blocks)
        evaluator = next(evaluator for evaluator in evaluators if stratum in evaluator.strata)
        if evaluator.depth == 1:
            return evaluator
        return evaluator.take(np.flatnonzero(evaluator.strata == stratum))


def judge_rule(
    policy: TypedPolicy,
    place: RulePlace,
    coverage: Coverage,
    tolerated: Container[str],
    day: datetime.date,
) -> Ruling:
    """Asks what the data show, then what stands against a pass, and then what a pass rests on."""
    number, rule, grouping, scope, cutoffs, rests_on = place
    condition = rule.condition

    uncounted = metric_without_counts(scope.panel, condition) if policy.confidence else None
    evaluators = scope.blocks(condition, strict=True)
    strata = cutoffs * sum(evaluator.depth for evaluator in evaluators)
    standard = Standard(condition, policy.confidence, strata, lacks_counts=uncounted is not None)
    blocks = [standard.judge(evaluator) for evaluator in evaluators]

    found = (doubt for cells in rests_on for doubt in coverage.obstacles(condition, cells))
    doubts = list(dict.fromkeys(found))
    codes = _codes_in(blocks)
    if HOLDS in codes and condition.controlled:
        doubts += deciding_controls(condition, scope)
    if HOLDS in codes and policy.pair:
        doubts += shared_luck(policy, condition, scope)
    if FAILS not in codes and uncounted is None:
        doubts += small_strata(policy, rule, scope)
    obstacles = [doubt for doubt in doubts if doubt.kind not in tolerated]

    by_weights = set[int]()
    if condition.weighted and not obstacles:
        by_weights.update(_strata_passing_by_weights(standard, blocks))

    return Ruling(
        number,
        rule,
        grouping,
        scope,
        blocks,
        allows_for_chance=policy.confidence is not None,
        uncounted=uncounted,
        doubts=doubts,
        obstacles=obstacles,
        by_weights=by_weights,
        waiver=latest_waiver(policy, rule, grouping),
        day=day,
    )


def metric_without_counts(panel: Panel, condition: Condition) -> Metric | None:
    """The first metric of the condition for which a frame holds too little to give an interval."""
    if panel.cells.origin != "frame":
        return None
    for metric in condition.metrics:
        if not is_exact(metric) and Pools(panel, "overall").limits(metric, 0.5) is None:
            return metric
    return None


class Standard(NamedTuple):
    """The standard of proof for one condition, whose `strata` at all cut-offs share the risk."""

    condition: Condition
    confidence: float | None
    strata: int
    lacks_counts: bool

    def judge(self, evaluator: Evaluator) -> JudgedBlock:
        logic = self.logic(evaluator)
        codes = logic.verdicts(self.condition)
        weighted = None
        # Both estimates of the groups must agree. Counts of people are the same under both.
        if evaluator.estimates and not self.condition.reads_only_counts:
            weighted = self.logic(evaluator.estimates["weighted"])
            codes = agreed(codes, weighted.verdicts(self.condition))
        if self.lacks_counts:
            codes = np.full(evaluator.depth, UNSETTLED)
        return JudgedBlock(logic, weighted, codes)

    def logic(self, evaluator: Evaluator) -> Logic:
        """Allows for chance under `confidence`, and otherwise only for scores counted in bins."""
        if self.lacks_counts:
            return Logic(evaluator)
        if self.confidence is not None and not self.condition.reads_only_counts:
            risk = Risk.at(self.confidence).wrong_pass
            return Logic(evaluator, Bounds(evaluator), risk, self.strata)
        reads_ranks = any(measure_of(metric).reads_ranks for metric in self.condition.metrics)
        if reads_ranks and evaluator.panel.cells.is_binned:
            return Logic(evaluator, Bounds(evaluator, sampling=False))
        return Logic(evaluator)


def _codes_in(blocks: list[JudgedBlock]) -> set[int]:
    return {code for block in blocks for code in block.codes.tolist()}


def _strata_passing_by_weights(standard: Standard, blocks: list[JudgedBlock]) -> Iterator[int]:
    for block in blocks:
        holds = block.codes == HOLDS
        if holds.any():
            evaluator = block.logic.evaluator
            holds_unweighted = standard.logic(evaluator.unweighted).shown(standard.condition, True)
            yield from evaluator.strata[holds & ~holds_unweighted].tolist()
