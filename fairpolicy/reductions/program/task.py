"""A policy and a sample as one convex program."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fairpolicy._arrays import Floats, Mask
from fairpolicy.errors import DataError
from fairpolicy.language import days
from fairpolicy.language import expressions as ex
from fairpolicy.language.expressions import conjuncts
from fairpolicy.language.model import Objective, Rule, TypedPolicy
from fairpolicy.language.names import grouping_text
from fairpolicy.measures.forms import Form, Pieces, Untrainable
from fairpolicy.reductions.program.convex import Convex, group_sets, is_fixed
from fairpolicy.reductions.program.limits import excesses
from fairpolicy.reductions.program.program import Program, matrix_of
from fairpolicy.reductions.program.terms import RateTerms, View
from fairpolicy.reductions.sample import TrainingSample

OVERALL_ERROR = ex.Overall(ex.metric_named("error_rate"), text="overall(error_rate)")
# Where not all rules can be met, one with a waiver gives way first.
_WAIVED_PRIORITY = 1e-2
# Likewise, the rows that `status_` is judged on come before their out-of-fold view.
UNSEEN_PRIORITY = 1e-2
_ROUNDING = 1e-14


@dataclass(frozen=True)
class Aim:
    """What to train for: the `rules`, then the `objective`, and then the linear `overall` loss.

    With `overall_first`, the objective is measured but not minimised. `watched` has a value for
    each group, which is only reported. With `shrunk`, each group's out-of-fold estimate leans
    toward that of all rows. `advice` is for an objective that cannot be trained.
    """

    rules: Sequence[Rule]
    objective: Objective | None = None
    overall: ex.Expression = OVERALL_ERROR
    overall_first: bool = False
    watched: ex.Expression | None = None
    shrunk: bool = False
    advice: str = (
        "minimize a loss or a gap built from selection_rate, tpr, fpr, error_rate or cost, such as "
        "max(error_rate); state the rest as `require` rules"
    )

    @staticmethod
    def of(policy: TypedPolicy) -> Aim:
        return Aim(policy.requirements, policy.objective)


@dataclass(frozen=True)
class Constraint:
    rule: Rule
    part: ex.Condition
    where: str
    forms: Pieces


class Task:
    """Builds the `program`, of which `objective`, `overall` and each of `watched` are variables.

    If it is `crossed`, they are measured out of fold, and each rule must hold both there and on
    the rows as the model saw them. `binding` has the shortfalls of the rules that are not waived,
    and `untrained` says why a rule was left out.
    """

    def __init__(self, sample: TrainingSample, aim: Aim, crossed: bool = False) -> None:
        self.sample = sample
        self._advice = aim.advice
        self.program = program = Program()
        self.rates = RateTerms(
            program, sample.y, sample.cell, sample.weight, views=2 if crossed else 1
        )
        self.binding: list[int] = []
        self._seen_rows: list[int] = []
        self.untrained: dict[str, str] = {}
        self.constraints: list[Constraint] = []
        objective = aim.objective or Objective("minimize", OVERALL_ERROR, ())
        self.sign = 1 if objective.direction == "minimize" else -1
        # Rules are judged a stratum at a time; the objective is over all rows.
        last_view = View(self.rates, self.rates.views - 1, shrunk=crossed and aim.shrunk)
        whole = [
            Convex(program, last_view, scope)
            for grouping in sample.objective_groupings
            for scope in group_sets(sample, grouping, ())
        ]
        overall = self._goal(aim.overall, 1, whole[:1])
        self.objective_forms = self._goal(objective.expression, self.sign, whole)
        self.overall = self.objective = program.largest(overall)
        if self.objective_forms != overall:
            self.objective = program.largest(self.objective_forms)
        watched = whole[0].values(aim.watched, 1) if aim.watched else []
        self._watched_forms = [form for value in watched for form in value]
        self.watched = {
            group: program.largest(value) for group, value in enumerate(watched) if value
        }
        with program.adding_rules():
            for rule in aim.rules:
                start = len(program.rows)
                self._add(rule, view=0)
                self._seen_rows += range(start, len(program.rows))
                if crossed:
                    self._add(rule, view=1)
        if aim.overall_first:
            program.finish(self.overall)
        else:
            program.finish(self.objective, self.overall)
        self.overall_factors = self.factors(overall)[0]

    @cached_property
    def flattered(self) -> Mask:
        """The program's rows that say nothing of new rows: they read labels that the model saw.

        A selection rate reads none, and there the model itself tells more than its twins do.
        """
        slope = self.rates.slope
        by_label = self.program.matrix[:, self.program.terms] @ (slope[:, ::2] - slope[:, 1::2])
        is_seen = np.isin(np.arange(len(by_label)), self._seen_rows)
        return np.asarray(is_seen & (np.abs(by_label) > 1e-12 * np.abs(slope).max()).any(axis=1))

    @property
    def watched_prices(self) -> Floats:
        """Prices of the terms under which each group's watched value counts alike."""
        return np.asarray(self.factors(self._watched_forms).sum(axis=0))

    def factors(self, forms: Sequence[Form]) -> Floats:
        """Gives a matrix with a row for each form and a column for each term."""
        return np.asarray(matrix_of(forms, self.program.size)[:, self.program.terms].toarray())

    def is_linear(self, forms: Sequence[Form]) -> bool:
        terms = set(self.program.terms)
        return all(form.factors.keys() <= terms for form in forms)

    def values(self, chance: Floats) -> Floats:
        """Gives the value of every variable of the program."""
        return self.program.evaluate(self.rates.terms(chance)[:, None])[:, 0]

    def in_each_view(self, chance: Floats) -> Floats:
        return np.tile(chance, self.rates.views)

    @cached_property
    def best_constant(self) -> float:
        """0 or 1, whichever decision for everybody has the better goals."""
        nobody, everybody = (
            self.values(np.full(len(self.rates.y), constant))[self.program.goals].tolist()
            for constant in (0.0, 1.0)
        )
        return float(everybody < nobody)

    @cached_property
    def has_useful_goal(self) -> bool:
        """Whether a model could beat a constant. It cannot under `minimize overall(fpr)`."""
        return self.lead(self.sample.y) > 0

    def lead(self, chance: Floats) -> float:
        """By how much the decisions of one view beat the best constant in the first goal."""
        constant = np.full(len(chance), self.best_constant)
        theirs, ours = (self.values(self.in_each_view(each)) for each in (constant, chance))
        return float((theirs - ours)[self.program.goals[0]])

    def keeps_rules(self, chance: Floats) -> bool:
        """Whether the decisions of one view keep each trained rule that is not waived."""
        terms = self.rates.terms(self.in_each_view(chance))[:, None]
        if (self.program.evaluate(terms, -self.program.spare)[self.binding] > _ROUNDING).any():
            return False
        return self.sample.policy.confidence is None or self.passes_trained(chance)

    def passes_trained(self, chance: Floats) -> bool:
        """Whether the checker passes each rule that is trained in full."""
        trained = {constraint.rule.name for constraint in self.constraints} - self.untrained.keys()
        rules = self.sample.check(chance)._outcome.rules
        return all(rule.verdict in {"pass", "waived"} for rule in rules if rule.name in trained)

    def leave_out(self, rule: Rule, part: ex.Condition, reason: str) -> None:
        reason = reason if part == rule.condition else f"its part `{part.text}`: {reason}"
        if reason not in (earlier := self.untrained.get(rule.name, "")):
            self.untrained[rule.name] = f"{earlier}; {reason}" if earlier else reason

    def _goal(self, expression: ex.Expression, sign: int, scopes: list[Convex]) -> Pieces:
        try:
            if is_fixed(expression):
                raise Untrainable("it does not depend on the decisions")
            forms = [form for convex in scopes for form in convex.values(expression, sign)[0]]
            if not forms:
                raise Untrainable("it is undefined on these rows")
        except Untrainable as reason:
            raise DataError(
                f"the objective `{expression.text}` cannot be trained: {reason}",
                self._advice,
            ) from None
        return forms[:1] if all(form == forms[0] for form in forms) else forms

    def _add(self, rule: Rule, view: int) -> None:
        sample = self.sample
        waivers = [waiver for waiver in sample.policy.waivers if waiver.until >= days.today()]
        for grouping in sample.layout.groupings_of(rule):
            waived = any(waiver.covers(rule, grouping) for waiver in waivers)
            priority = (_WAIVED_PRIORITY if waived else 1.0) * UNSEEN_PRIORITY**view
            for scope in group_sets(sample, grouping, sample.layout.strata):
                convex = Convex(self.program, View(self.rates, view), scope)
                stratum = scope.block.panel.strata[scope.block.strata[0]]
                where = ", ".join([grouping_text(grouping), *stratum.values()])
                for part in conjuncts(rule.condition):
                    try:
                        forms = excesses(part, convex)
                    except Untrainable as reason:
                        self.leave_out(rule, part, str(reason))
                    else:
                        self.constraints.append(Constraint(rule, part, where, forms))
                        shortfall = self.program.require(forms, priority)
                        if not waived:
                            self.binding.append(shortfall)
