"""Spends a budget of fits on candidates, then chooses one and confirms it."""

from typing import Any

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from fairpolicy._arrays import Ints
from fairpolicy.errors import DataError
from fairpolicy.reductions.alternatives.bench import Replay, change_between, standing
from fairpolicy.reductions.alternatives.record import Candidate, Confirmation, is_within
from fairpolicy.reductions.alternatives.trials import Modification, Trials
from fairpolicy.reductions.sample import finished
from fairpolicy.reductions.search.reweighting import Progress
from fairpolicy.result import Result

_PLANNED_SHARE = 2 / 3  # The rest of the budget follows up on the nearest candidate.
_ROUND = 8  # So many are tried at a time whatever n_jobs is, so that it changes no result.
_RESAMPLES = 40


class Exploration:
    def __init__(
        self, trials: Trials, tolerance: float, max_fits: int, verbose: bool | None
    ) -> None:
        self._trials = trials
        self._space = trials.space
        self._tolerance = tolerance
        self._progress = Progress(max_fits, verbose)
        self._folds = int(trials.fold.max()) + 1
        self._plan = trials.space.plan()
        self._changes: list[Modification] = []
        self.candidates: list[Candidate] = []
        self.fits = 0
        # The original and the chosen model are fitted once more, for the confirming check.
        self._budget = max_fits - 1 - max(map(self._space.fits, self._plan))
        self._needed = self._plan[: 2 if self._space.trained else 1]
        if (short := sum(map(self._cost, self._needed)) - self._budget) > 0:
            raise DataError(
                f"max_fits is {max_fits}, and this search takes at least {max_fits + short}",
                f"raise it; each further model takes {self._folds} fits",
            )

    @property
    def untried(self) -> int:
        return len(set(self._plan) - set(self._changes))

    def explore(self, n_jobs: int | None) -> None:
        with Parallel(n_jobs, return_as="generator") as parallel:
            self._try(parallel, self._needed, self._budget)  # A fault in these ends the search.
            self._try(parallel, self._plan, self.fits + _PLANNED_SHARE * (self._budget - self.fits))
            while True:
                passing = self.chosen()
                base = self._changes[(passing or self.nearest()).number]
                further = [] if base.trained else self._space.beyond(base)
                queue = [*self._plan, *further] if passing else [*further, *self._plan]
                if not self._try(parallel, queue, self._budget, _ROUND):
                    break
        self._mark_front()

    def chosen(self) -> Candidate | None:
        """The best score that passes within the tolerance; of equals, the least changed."""
        passing = [
            candidate for candidate in self._within_tolerance() if candidate.verdict == "pass"
        ]
        return min(passing, key=_by_score, default=None)

    def nearest(self) -> Candidate:
        """The least disparity within the tolerance, which the original always is."""
        return min(self._within_tolerance(), key=_by_disparity)

    def fitted(self, candidate: Candidate) -> Any:
        """Fits a candidate to all the rows of the search."""
        model = self._space.model(self._changes[candidate.number], candidate.cutoff)
        model = self._trials.bench.fitted(model, self._trials.rows)
        self.fits += getattr(model, "n_oracle_calls_", 1)
        return model

    def confirm(
        self, chosen: Candidate, model: Any, rows: Ints, seed: int
    ) -> tuple[Confirmation, Result]:
        trials, bench = self._trials, self._trials.bench
        result = bench.check(model, rows)
        after = standing(result, trials.score(model, rows))
        result = finished(result)
        if not chosen.number:  # The original was chosen.
            return Confirmation(after, after, 0.0, result._charted), result
        original = self.fitted(self.candidates[0])
        replays = [bench.replay([(original, rows)]), bench.replay([(model, rows)])]
        of_original = bench.check(replays[0], rows)
        before = standing(of_original, trials.score(original, rows))
        change = change_between(of_original._outcome, result._outcome)
        error = self._error_of_gain(replays, rows, seed) if result.passed else None
        return Confirmation(after, before, error, result._charted, change), result

    def _within_tolerance(self) -> list[Candidate]:
        return [candidate for candidate in self.candidates if candidate.within_tolerance]

    def _error_of_gain(self, replays: list[Replay], rows: Ints, seed: int) -> float | None:
        """Both models are checked on the same resamples. None if too many show no disparity."""
        bench = self._trials.bench
        rng = np.random.default_rng(seed)
        gains = []
        units, unit = np.unique(bench.units[rows], return_inverse=True)
        for _ in range(_RESAMPLES):
            times = rng.multinomial(len(units), np.full(len(units), 1 / len(units)))
            drawn = np.repeat(rows, times[unit])
            try:
                before, after = (standing(bench.check(replay, drawn)) for replay in replays)
            except DataError:  # such as a named group that the resample lacks
                continue
            if before.disparity is not None and after.disparity is not None:
                gains.append(before.disparity - after.disparity)
        return float(np.std(gains, ddof=1)) if len(gains) >= 0.9 * _RESAMPLES else None

    def _cost(self, change: Modification) -> int:
        return self._folds * self._space.fits(change)

    def _try(
        self, parallel: Any, queue: list[Modification], up_to: float, most: int | None = None
    ) -> int:
        """Tries the first new changes that keep the fits `up_to` a total, and gives how many."""
        known = set(self._changes)
        new = [change for change in dict.fromkeys(queue) if change not in known][:most]
        fits_after = self.fits + np.cumsum([self._cost(change) for change in new])
        new = new[: int((fits_after <= up_to).sum())]
        runs = parallel(delayed(self._trials.run)(change) for change in new)
        for (candidates, fits), change in zip(runs, new, strict=True):
            self.fits += fits
            for candidate in candidates:
                candidate.number = len(self.candidates)
                self.candidates.append(candidate)
                self._changes.append(change)
                original = self.candidates[0]
                candidate.within_tolerance = is_within(candidate, original, self._tolerance)
            self._progress.tell(self.fits)
        return len(new)

    def _mark_front(self) -> None:
        """Marks the candidates that no other betters in both score and disparity."""
        measured = [
            (-round(candidate.score, 12), candidate.disparity, candidate.number)
            for candidate in self.candidates
            if candidate.score is not None and candidate.disparity is not None
        ]
        least = np.inf
        for _, disparity, number in sorted(measured):
            if disparity < least:
                least = disparity
                self.candidates[number].on_front = True


def _by_disparity(candidate: Candidate) -> tuple[float, tuple[float, int, int]]:
    return np.inf if candidate.disparity is None else candidate.disparity, _by_score(candidate)


def _by_score(candidate: Candidate) -> tuple[float, int, int]:
    changes = len(candidate.dropped) + len(candidate.changes)
    score = candidate.score if candidate.decision_score is None else candidate.decision_score
    return -round(score or 0.0, 12), changes, candidate.number
