"""A model's chance of passing a check on new rows.

It allows for the errors of both samples, and for overfitting by using out-of-fold rates.
"""

from statistics import NormalDist

import numpy as np

from fairpolicy._arrays import Floats
from fairpolicy.errors import DataError, counted
from fairpolicy.reductions.program.task import Task

AIM = 0.9
_DRAWS, _BATCH = 2000, 250
_CHECKS = 100
_LEAST_ROWS_A_SLOT = 5
_MOST_GROWTH = 1e4
_FAR = 1e6


class Audit:
    """A future check of `size` new rows. The task is crossed, and each argument `chance` is a
    model's chance of selecting each of its rows.

    The out-of-fold rates miss the true ones by the training rows' error, and the audit's rates
    miss those by its own.
    """

    def __init__(self, task: Task, size: int | None, seed: int) -> None:
        self._task, self._seed = task, seed
        self.rows = task.sample.given_count
        self.size = max(1, round(self.rows / 3)) if size is None else int(size)
        # Both errors together are so many times that of the training rows.
        self.spread = float(np.sqrt(1 + self.rows / self.size))

    def chance_of_trained_rules(self, chance: Floats, growth: float = 1.0) -> float:
        """Estimates it by normal draws of the rates, with both samples `growth` times as large."""
        task, program = self._task, self._task.program
        terms = task.rates.terms(chance)
        scatter = task.rates.scatter(chance) * np.sqrt(self.design_effect(chance) / growth)
        errors = program.standard_errors(scatter @ scatter.T) * np.sqrt(self.rows / self.size)
        tightening = np.where(task.flattered, -_FAR, self._proof() * errors - program.spare)
        rng = np.random.default_rng(self._seed)
        passes = 0
        for _ in range(_DRAWS // _BATCH):
            draws = rng.standard_normal((scatter.shape[1] // 2, _BATCH))
            noise = scatter @ np.tile(draws, (2, 1))  # Both views are of the same people.
            values = program.evaluate(terms[:, None] + self.spread * noise, tightening)
            passes += int((values[task.binding] <= 1e-12).all(axis=0).sum())
        return passes / _DRAWS

    def chance_of_policy(self, chance: Floats, scores: Floats, has_passed: bool) -> float:
        """Where the trained rules do not tell all, the checker itself judges resampled audits."""
        if has_passed and self._trained_rules_tell_all():
            return self.chance_of_trained_rules(chance)
        sample = self._task.sample
        unseen, scores = (each[self._task.rates.count :] for each in (chance, scores))
        rng = np.random.default_rng(self._seed)
        passes = 0
        units = int(sample.units.max()) + 1
        drawn = max(1, round(self.size * units / self.rows))
        for _ in range(_CHECKS):
            people = rng.multinomial(drawn, rng.dirichlet(np.ones(units)))[sample.units]
            try:
                passes += sample.verdict_drawn(unseen, scores, people, rng) == "pass"
            except DataError:  # such as a named group that the audit lacks
                continue
        return passes / _CHECKS

    def rows_needed(self, chance: Floats) -> int | None:
        """The training rows at which these rates would reach the aim, if the audit grew alike."""
        low, high = 1.0, _MOST_GROWTH
        if self.chance_of_trained_rules(chance, high) < AIM:
            return None
        while high > 1.02 * low:
            middle = float(np.sqrt(low * high))
            is_enough = self.chance_of_trained_rules(chance, middle) >= AIM
            low, high = (low, middle) if is_enough else (middle, high)
        unit = 10 ** max(0, int(np.log10(high * self.rows)) - 1)
        return int(np.ceil(high * self.rows / unit) * unit)

    def shortfall(self, chance: float, rows_needed: int | None, is_reached: bool) -> str:
        """The warning for a chance below the aim. The trained rules alone may have reached it."""
        if is_reached:
            cause = "The trained rules would hold; see untrained_rules_ and result_ for the rest"
        elif rows_needed:
            audited = float(f"{rows_needed * self.size / self.rows:.2g}")
            cause = (
                f"Small groups have wide errors: it would take about {rows_needed:,} training "
                f"rows and an audit of {audited:,.0f}"
            )
        else:
            cause = "No useful model was found that keeps the rules with room to spare out of fold"
        return (
            f"the chance of passing an audit of {counted(self.size, 'new row')} is about "
            f"{chance:.0%}, and not {AIM:.0%}. {cause}"
        )

    def design_effect(self, chance: Floats) -> float:
        """How many times clusters multiply the variance of the groups' selection rates."""
        sample = self._task.sample
        if not sample.policy.cluster:
            return 1.0
        unseen = chance[-len(sample.y) :]
        means = np.bincount(sample.cell, unseen) / np.bincount(sample.cell)
        residuals = unseen - means[sample.cell]
        totals = np.bincount(sample.measured(sample.units), residuals)
        return max(1.0, float(totals @ totals / (residuals @ residuals or 1)))

    def _trained_rules_tell_all(self) -> bool:
        """Whether normal draws of the trained rules' rates are a fair model of the whole check."""
        task, sample = self._task, self._task.sample
        policy = sample.policy
        ignores = policy.ignore_groups or policy.ignore_strata or policy.ignore_unknown
        if ignores or policy.exclusions or policy.waivers or policy.confidence or task.untrained:
            return False
        reads_baseline = any(metric.kind.of_model for metric in policy.metrics)
        if reads_baseline or sample.weighted or policy.cluster:
            return False
        rows_by_slot = np.bincount(task.rates.slot, minlength=task.rates.slots)
        return bool(rows_by_slot.min() * self.size / self.rows >= _LEAST_ROWS_A_SLOT)

    def _proof(self) -> float:
        """About how many of its own errors an audit must clear a limit by, under `confidence`."""
        confidence = self._task.sample.policy.confidence
        return NormalDist().inv_cdf((1 + confidence) / 2) if confidence else 0.0
