"""Spends a budget of fits on candidates, then chooses one and confirms it."""

from typing import Any

import numpy as np
from sklearn.utils.parallel import Parallel, delayed

from fairpolicy._arrays import Ints
from fairpolicy.errors import DataError
from fairpolicy.reductions.alternatives.bench import Replay, standing
from fairpolicy.reductions.alternatives.record import Candidate, Confirmation, is_within
from fairpolicy.reductions.alternatives.trials import Change, Trials
from fairpolicy.reductions.search.reweighting import Progress
from fairpolicy.result import Result

_PLANNED_SHARE = 2 / 3  # of the budget; the rest follows up on the nearest candidate
_ROUND = 8  # whatever n_jobs is, so that it does not change what is tried
_RESAMPLES = 40


class Exploration:
    def __init__(
        self, trials: Trials, tolerance: float, max_fits: int, verbose: bool | None
    ) -> None:
        self._trials, self._space, self._tolerance = trials, trials.space, tolerance
        self._progress = Progress(max_fits, verbose)
        self._folds, self._plan = int(trials.fold.max()) + 1, trials.space.plan()
        self._changes: list[Change] = []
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
            self._try(parallel, self._needed, self._budget)  # a fault in these ends the search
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
        passing = [own for own in self.candidates if own.within_tolerance and own.verdict == "pass"]
        return min(passing, key=_by_score, default=None)

    def nearest(self) -> Candidate:
        """The least disparity within the tolerance, which the original always is."""
        return min(
            (own for own in self.candidates if own.within_tolerance),
            key=lambda own: (np.inf if own.disparity is None else own.disparity, _by_score(own)),
        )

    def fitted(self, candidate: Candidate) -> Any:
        """On all the rows of the search."""
        model = self._space.model(self._changes[candidate.number], candidate.cutoff)
        model = self._trials.bench.fitted(model, self._trials.rows)
        self.fits += getattr(model, "n_oracle_calls_", 1)
        return model

    def confirm(
        self, chosen: Candidate, model: Any, rows: Ints, seed: int
    ) -> tuple[Confirmation, Result]:
        trials, bench = self._trials, self._trials.bench
        result = bench.check(model, rows)
        own = standing(result, trials.score(model, rows))
        if not chosen.number:
            return Confirmation(own, own, 0.0, result._charted), result
        original = self.fitted(self.candidates[0])
        replays = [bench.replay([(each, rows)]) for each in (original, model)]
        before = standing(bench.check(replays[0], rows), trials.score(original, rows))
        error = self._error_of_gain(replays, rows, seed) if result.passed else None
        return Confirmation(own, before, error, result._charted), result

    def _error_of_gain(self, replays: list[Replay], rows: Ints, seed: int) -> float | None:
        """Both models are checked on the same resamples. None if too many show no disparity."""
        rng, gains = np.random.default_rng(seed), []
        units, unit = np.unique(self._trials.bench.units[rows], return_inverse=True)
        for _ in range(_RESAMPLES):
            times = rng.multinomial(len(units), np.full(len(units), 1 / len(units)))
            drawn = np.repeat(rows, times[unit])
            try:
                before, after = (standing(self._trials.bench.check(own, drawn)) for own in replays)
            except DataError:  # such as a named group that the resample lacks
                continue
            if before.disparity is not None and after.disparity is not None:
                gains.append(before.disparity - after.disparity)
        return float(np.std(gains, ddof=1)) if len(gains) >= 0.9 * _RESAMPLES else None

    def _cost(self, change: Change) -> int:
        return self._folds * self._space.fits(change)

    def _try(
        self, parallel: Any, queue: list[Change], up_to: float, most: int | None = None
    ) -> int:
        """Gives how many new changes it could afford."""
        known = set(self._changes)
        new = [own for own in dict.fromkeys(queue) if own not in known][:most]
        new = new[: int((self.fits + np.cumsum(list(map(self._cost, new))) <= up_to).sum())]
        runs = parallel(delayed(self._trials.run)(change) for change in new)
        for (candidates, fits), change in zip(runs, new, strict=True):
            self.fits += fits
            for own in candidates:
                own.number = len(self.candidates)
                self.candidates.append(own)
                self._changes.append(change)
                own.within_tolerance = is_within(
                    own.score, self.candidates[0].score, self._tolerance
                )
            self._progress.tell(self.fits)
        return len(new)

    def _mark_front(self) -> None:
        """Those that no other candidate betters in both score and disparity."""
        measured = [own for own in self.candidates if None not in (own.score, own.disparity)]
        least = np.inf
        for own in sorted(measured, key=lambda own: (_by_score(own)[0], own.disparity, own.number)):
            if own.disparity is not None and own.disparity < least:
                own.on_front, least = True, own.disparity


def _by_score(candidate: Candidate) -> tuple[float, int, int]:
    changes = len(candidate.dropped) + len(candidate.changes)
    return -round(candidate.score or 0.0, 12), changes, candidate.number
