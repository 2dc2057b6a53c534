"""Chooses among a classifier's candidates a mixture, or one model, that keeps a margin."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from fairpolicy._arrays import Floats
from fairpolicy.reductions.learner.mixture import ModelMixture
from fairpolicy.reductions.program.solver import Margin, Solver
from fairpolicy.reductions.program.task import Task
from fairpolicy.reductions.search.audit import AIM, Audit
from fairpolicy.reductions.search.blending import BlendCandidates
from fairpolicy.reductions.search.candidates import ClassifierCandidates
from fairpolicy.reductions.search.reweighting import Reweighter

_MARGIN_STEP = 0.25
_WIDEST_MARGIN = 8.0
_INSIDE_MARGINS = (0.0, 0.5, 1.5)
_MOST_AIMS = 6
_CLOSE = 0.025  # A chance this far above the aim is not worth another try.
_WORTHWHILE = 0.02  # A smaller rise in the chance is not worth a wider margin.
# A constant passes most audits. So a margin may cost only this share of the lead over the best one.
_MOST_LOST = 0.5
_LEAST_OF_MIXED = 0.99
_quantile = NormalDist().inv_cdf


class Choice(NamedTuple):
    """A model, with its `chance` of selecting each of the task's rows.

    It was chosen for a margin of the size `asked`, and keeps one of the size `kept`.
    """

    model: ModelMixture
    chance: Floats
    kept: float
    asked: float


class Trained(NamedTuple):
    """How training ended. `margin` is the one that the `choice` was asked for.

    With an `audit`, `safest` is the likeliest to pass it of the choices that were tried.
    """

    choice: Choice
    task: Task
    margin: Margin
    candidates: ClassifierCandidates
    solver: Solver
    audit: Audit | None
    safest: Choice

    def best_mixture(self) -> ModelMixture:
        candidates = self.candidates
        solution = self.solver.solve(candidates.columns, self.margin, candidates.blocks)
        return candidates.mixture(solution.weights)


class _Errors(NamedTuple):
    """The standard error of each of the program's rows, which depends on the model's rates.

    An audit's margin is for new rows. So the rows that overfitting flatters need only pass, and
    their margin is at most `flattered_margin`.
    """

    by_row: Floats
    flattered_margin: float = np.inf


class _Settled(NamedTuple):
    """A choice, and the errors as they were last estimated on the way to it."""

    choice: Choice
    errors: _Errors
    safest: Choice


class Training:
    """With `single`, the choice is one model, or one for each group.

    A policy with `confidence` needs a margin that convinces the checker. On top of that comes
    `margin`, in standard errors, or else what the `audit` needs.
    """

    def __init__(
        self,
        task: Task,
        candidates: ClassifierCandidates,
        margin: float,
        single: bool,
        audit: Audit | None = None,
    ) -> None:
        self._task = task
        self.candidates = candidates
        self._single = single
        self._audit = audit
        self._solver = Solver(task.program)
        confidence = task.sample.policy.confidence
        self._must_convince = confidence is not None
        self._given_size = margin if task.constraints else 0.0
        self._least_size = self._given_size
        if confidence and task.constraints:
            self._least_size += _quantile(confidence)
        self._plain_errors = self._errors_at(candidates.plain_decisions())

    def choose(self) -> Trained:
        """Chooses without reweighting the learner."""
        return self._finish(self._plain_errors)

    def reweighter(self, max_fits: int, verbose: bool | None) -> Reweighter:
        overall = self._task.overall_factors
        return Reweighter(self.candidates, self._solver, overall, max_fits, verbose)

    def blend_and_choose(self, reweighter: Reweighter) -> Trained:
        """Spends only the fits that a blend needs, and the rest if that blend will not do."""
        candidates = self.candidates
        assert isinstance(candidates, BlendCandidates)

        def extend(margin: Margin) -> None:
            candidates.tune(self._solver, margin, single=False)
            if not candidates.estimates_groups:
                reweighter.extend(margin, lambda: candidates.tune(self._solver, margin, False))

        errors = _Errors(self._plain_errors)
        extend(self._margin(self._least_size, errors))
        if self._least_size or self._audit:
            choice, errors, _ = self._settle(errors.by_row, single=False)
            extend(self._margin(choice.asked, errors))
        trained = self._finish(errors.by_row)
        if self._will_do(trained.choice) or not reweighter.can_fit:
            return trained
        return self.reweight_and_choose(reweighter)

    def reweight_and_choose(self, reweighter: Reweighter) -> Trained:
        """Spends the fits on further candidates, and then chooses."""
        size, errors = self._least_size, _Errors(self._plain_errors)
        reweighter.warm_up(self._margin(size, errors))
        if size or self._audit:
            settled = self._settle(errors.by_row, single=False)
            size, errors = settled.choice.asked, settled.errors
        if self._single and self._task.constraints:
            # A mixture's members lie on both sides of a limit. Aimed inside, more of them comply.
            mixture = self._attempt(size, errors, single=False)
            errors = errors._replace(by_row=self._errors_at(mixture.chance))
            for done, extra in enumerate(_INSIDE_MARGINS):
                share = 1 / (len(_INSIDE_MARGINS) - done)
                reweighter.improve(self._margin(size + extra, errors), share)
        else:
            reweighter.improve(self._margin(size, errors))
        if self._single:
            self.candidates.refine()
        return self._finish(errors.by_row)

    def _finish(self, first_errors: Floats) -> Trained:
        choice, errors, safest = self._settle(first_errors, self._single)
        margin = self._margin(choice.asked, errors)
        return Trained(
            choice, self._task, margin, self.candidates, self._solver, self._audit, safest
        )

    def _settle(self, first_errors: Floats, single: bool) -> _Settled:
        """Starts at the least margin, and widens it for the checker and then for the audit."""
        errors = _Errors(first_errors)
        choice = self._attempt(self._least_size, errors, single)
        if self._least_size:
            errors = _Errors(self._errors_at(choice.chance))
            choice = self._attempt(self._least_size, errors, single)
            if self._must_convince:
                choice = self._widen_for_checker(choice, errors, single)
        if self._audit:
            return self._widen_for_audit(self._audit, choice, single)
        return _Settled(choice, errors, safest=choice)

    def _attempt(self, size: float, errors: _Errors, single: bool) -> Choice:
        """Makes the best choice at one margin."""
        candidates, solver = self.candidates, self._solver
        margin = self._margin(size, errors)
        candidates.tune(solver, margin, single)
        if single and candidates.blocks is None:
            best, kept = solver.best_single(candidates.columns, margin)
            weights = (np.arange(len(candidates.members)) == best).astype(float)
        else:
            solution = solver.solve(candidates.columns, margin, candidates.blocks, whole=single)
            weights, kept = solution.weights, solution.kept_margin
        model = candidates.mixture(weights)
        return Choice(model, model.chance(candidates.readings, candidates.rates.cell), kept, size)

    def _widen_for_checker(self, first: Choice, errors: _Errors, single: bool) -> Choice:
        """The checker's intervals hold for all groups at once, so they are wider than z errors."""
        for size in np.arange(first.asked - self._given_size, _WIDEST_MARGIN, _MARGIN_STEP):
            choice = first if size == first.asked else self._attempt(float(size), errors, single)
            if self._convinces(choice):
                if not self._given_size:
                    return choice
                wider = self._attempt(float(size) + self._given_size, errors, single)
                return wider if self._convinces(wider) else choice._replace(asked=wider.asked)
            if choice.kept < size:
                break
        return first

    def _convinces(self, choice: Choice) -> bool:
        return self._task.passes_trained(choice.chance[: self._task.rates.count])

    def _will_do(self, choice: Choice) -> bool:
        """Whether it meets the trained rules on the training rows, and is of some use."""
        task, seen = self._task, choice.chance[: self._task.rates.count]
        return task.keeps_rules(seen) and not (task.has_useful_goal and task.lead(seen) <= 0)

    def _widen_for_audit(self, audit: Audit, first: Choice, single: bool) -> _Settled:
        """Takes the least margin that reaches the aim, or else the least that does about best."""
        errors = _Errors(self._errors_at(first.chance), flattered_margin=first.asked)
        tried = self._try_margins(audit, first, errors, single)
        best_chance, safest = max(tried, key=lambda pair: (pair[0], pair[1].kept))
        enough = AIM if best_chance >= AIM else best_chance - _WORTHWHILE
        good_enough = [choice for pass_chance, choice in tried if pass_chance >= enough]
        return _Settled(min(good_enough, key=lambda choice: choice.asked), errors, safest)

    def _try_margins(
        self, audit: Audit, first: Choice, errors: _Errors, single: bool
    ) -> list[tuple[float, Choice]]:
        """Homes in on the aim. Gives each useful choice, after its chance of passing the audit."""
        pass_chance = audit.chance_of_trained_rules(first.chance)
        tried = [(pass_chance, first)]
        if pass_chance >= AIM or not self._task.constraints:
            return tried
        leads = self._leads(first)
        least_leads = leads - _MOST_LOST * leads.clip(0)
        if single and self.candidates.blocks is not None:
            # One threshold a group can close two gaps only near a constant, where a mixture of
            # thresholds need not. That is no price to pay for a margin.
            mixed = self._leads(
                self._attempt(first.asked + _quantile(AIM) * audit.spread, errors, single=False)
            )
            least_leads = np.maximum(least_leads, np.minimum(leads, _LEAST_OF_MIXED * mixed))
        too_narrow, too_wide = first.asked, np.inf
        for _ in range(_MOST_AIMS):
            pass_chance, last = tried[-1]
            short = _quantile(AIM + _CLOSE / 3) - _quantile(np.clip(pass_chance, 0.4, 0.999))
            size = last.asked + short * audit.spread * audit.design_effect(last.chance) ** 0.5
            if not too_narrow < size < too_wide:
                size = (too_narrow + too_wide) / 2
            choice = self._attempt(size, errors, single)
            is_dear = (self._leads(choice) < least_leads - 1e-12).any()
            if is_dear or (self._must_convince and not self._convinces(choice)):
                too_wide = size
                continue
            pass_chance = audit.chance_of_trained_rules(choice.chance)
            tried.append((pass_chance, choice))
            if pass_chance > AIM + _CLOSE:
                too_wide = size
            elif pass_chance >= AIM or choice.kept < 0.85 * size:
                break  # It is close enough, or no candidate can keep a wider margin.
            else:
                too_narrow = size
        return tried

    def _errors_at(self, chance: Floats) -> Floats:
        scatter = self._task.rates.scatter(chance)
        return self._task.program.standard_errors(scatter @ scatter.T)

    def _margin(self, size: float, errors: _Errors) -> Margin:
        if size > errors.flattered_margin:
            shares = np.where(self._task.flattered, errors.flattered_margin / size, 1)
            return Margin(size, errors.by_row * shares)
        return Margin(size, errors.by_row)

    def _leads(self, choice: Choice) -> Floats:
        """By how much it beats the best constant in the first goal, in each view."""
        return np.array(
            [self._task.lead(view) for view in choice.chance.reshape(self._task.rates.views, -1)]
        )
