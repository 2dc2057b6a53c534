"""From a task and a pool to a mixture, or to one model, that keeps a margin."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from fairpolicy._arrays import Floats
from fairpolicy.reductions.learner.mixture import Mixture
from fairpolicy.reductions.program.solver import Solver
from fairpolicy.reductions.program.task import Task
from fairpolicy.reductions.search.audit import AIM, Audit
from fairpolicy.reductions.search.candidates import ClassifierPool
from fairpolicy.reductions.search.reweighting import Search

_MARGIN_STEP = 0.25
_WIDEST_MARGIN = 8.0
_INSIDE_MARGINS = (0.0, 0.5, 1.5)
_MOST_AIMS = 6
_CLOSE = 0.025  # a chance this far above the aim is not worth another try
_WORTHWHILE = 0.05  # the least rise in the chance that is worth a wider margin
# A constant passes most audits. So a margin may cost only this share of TPR - FPR.
_MOST_LOST = 0.5
_quantile = NormalDist().inv_cdf


class Choice(NamedTuple):
    """`chance` is of each of the task's rows' decisions, and `margin` what is kept of `asked`."""

    model: Mixture
    chance: Floats
    margin: float
    asked: float


class Training:
    """A `margin` of None is what the `audit` calls for; or else 0, or under `confidence` the
    least that convinces the checker. With `single`, the choice is one model, or one a group.
    """

    def __init__(
        self,
        task: Task,
        pool: ClassifierPool,
        margin: float | None,
        single: bool,
        audit: Audit | None = None,
    ) -> None:
        self.task, self.pool, self._single, self.audit = task, pool, single, audit
        self.solver = Solver(task.program)
        confidence = task.sample.policy.confidence
        self._seeks_margin = margin is None and confidence is not None
        if margin is None:
            margin = _quantile(confidence) if confidence else 0.0
        self._least_margin = self.solver.margin = margin if task.constraints else 0.0
        self._estimate_errors(pool.first_decisions())
        self._seen_margin = np.inf
        self.widest: Choice | None = None  # of those that were tried for the audit

    def search(self, max_fits: int, verbose: bool | None) -> None:
        search = Search(self.pool, self.solver, self.task.overall_factors, max_fits, verbose)
        search.warm_up()
        if self._least_margin or self.audit:
            self._ask(self._choose(single=False).asked)
        if self._single and self.task.constraints:
            # A mixture's members lie on both sides of a limit. Aimed inside, more of them comply.
            margin = self.solver.margin
            self._estimate_errors(self._attempt(margin, single=False).chance)
            for at, extra in enumerate(_INSIDE_MARGINS):
                self._ask(margin + extra)
                search.improve(1 / (len(_INSIDE_MARGINS) - at))
        else:
            search.improve()
        if self._single:
            self.pool.refine()

    def choose(self) -> Choice:
        choice = self._choose(self._single)
        self._ask(choice.asked)
        return choice

    def best_mixture(self) -> Mixture:
        return self.pool.mixture(self.solver.solve(self.pool.columns, self.pool.blocks).weights)

    def _choose(self, single: bool) -> Choice:
        self._seen_margin = np.inf
        choice = self._attempt(self._least_margin, single)
        if self._least_margin:  # the standard errors depend on the rates
            self._estimate_errors(choice.chance)
            choice = self._attempt(self._least_margin, single)
            choice = self._convincing(choice, single) if self._seeks_margin else choice
        return self._aimed(self.audit, choice, single) if self.audit else choice

    def _attempt(self, margin: float, single: bool) -> Choice:
        pool, solver = self.pool, self.solver
        self._ask(margin)
        pool.tune(solver)
        if single and pool.blocks is None:
            best, kept = solver.best_single(pool.columns)
            weights = (np.arange(len(pool.members)) == best).astype(float)
        else:
            solution = solver.solve(pool.columns, pool.blocks, whole=single)
            weights, kept = solution.weights, solution.margin
        model = pool.mixture(weights)
        return Choice(model, model.chance(pool.reading, pool.rates.cell), kept, margin)

    def _estimate_errors(self, chance: Floats) -> None:
        scatter = self.task.rates.scatter(chance)
        self._errors = self.solver.errors = self.task.program.standard_errors(scatter @ scatter.T)

    def _ask(self, margin: float) -> None:
        """An audit's margin is for new rows. What overfitting flatters need only pass."""
        self.solver.margin, self.solver.errors = margin, self._errors
        if margin > self._seen_margin:
            shares = np.where(self.task.flattered, self._seen_margin / margin, 1)
            self.solver.errors = self._errors * shares

    def _convincing(self, first: Choice, single: bool) -> Choice:
        """The checker's intervals hold for all groups at once, so they are wider than z errors."""
        for margin in np.arange(first.asked, _WIDEST_MARGIN, _MARGIN_STEP):
            choice = first if margin == first.asked else self._attempt(float(margin), single)
            if self.task.passes_trained(choice.chance[: self.task.rates.count]):
                return choice
            if choice.margin < margin:
                break
        return first

    def _aimed(self, audit: Audit, first: Choice, single: bool) -> Choice:
        """The least margin that gives the aim; or else the least that gives about the most."""
        tried = [(audit.of_trained_rules(first.chance), first)]
        self._seen_margin = first.asked
        least_skill = (1 - _MOST_LOST) * self._skill(first)
        self._estimate_errors(first.chance)
        (chance, last), low, high = tried[0], first.asked, np.inf
        for _ in range(_MOST_AIMS if chance < AIM and self.task.constraints else 0):
            short = _quantile(AIM + _CLOSE / 3) - _quantile(np.clip(chance, 0.4, 0.999))
            margin = last.asked + short * audit.spread * audit.design_effect(last.chance) ** 0.5
            if not low < margin < high:
                margin = (low + high) / 2
            choice = self._attempt(margin, single)
            if self._skill(choice) < least_skill:
                high = margin
                continue
            chance, last = audit.of_trained_rules(choice.chance), choice
            tried.append((chance, choice))
            if AIM <= chance <= AIM + _CLOSE or (chance < AIM and choice.margin < 0.85 * margin):
                break
            low, high = (margin, high) if chance < AIM else (low, margin)
        most, self.widest = max(tried, key=lambda pair: (pair[0], pair[1].margin))
        enough = AIM if most >= AIM else most - _WORTHWHILE
        return min((own for chance, own in tried if chance >= enough), key=lambda own: own.asked)

    def _skill(self, choice: Choice) -> float:
        """TPR - FPR, out of fold."""
        tpr, fpr = self.task.sample.hit_rates(choice.chance[-self.task.rates.count :])
        return tpr - fpr
