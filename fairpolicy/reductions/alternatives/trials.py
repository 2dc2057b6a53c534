"""The candidates of a search: which to try next, and how each fares on the validation folds."""

from __future__ import annotations

import copy
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from typing import Any

import numpy as np
from msgspec.structs import asdict
from sklearn.base import clone

from fairpolicy._arrays import Ints
from fairpolicy.errors import DataError
from fairpolicy.reductions.alternatives.bench import Bench, standing
from fairpolicy.reductions.alternatives.features import Feature
from fairpolicy.reductions.alternatives.record import Candidate
from fairpolicy.reductions.alternatives.variant import Variant
from fairpolicy.reductions.estimators.policy_classifier import PolicyClassifier
from fairpolicy.reductions.parameters import TrainingWarning


@dataclass(frozen=True)
class Change:
    """What takes a fit of its own. `dropped` and `parameters` are indexes into a `Space`."""

    dropped: frozenset[int] = frozenset()
    parameters: int | None = None
    trained: bool = False


@dataclass(frozen=True)
class Space:
    """`width` is the number of X's columns. `trained` is set if training is to be tried."""

    original: Variant
    features: Sequence[Feature]
    width: int
    grid: Sequence[dict[str, Any]]
    cutoffs: Sequence[float]
    trained: PolicyClassifier | None

    def plan(self) -> list[Change]:
        """Each single change, and the strongest proxies together, since one may stand in for
        another. The kinds take turns, so that a small budget reaches each.
        """
        count = len(self.features)
        singles = [Change(frozenset([at])) for at in range(count)]
        together = [Change(frozenset(range(most))) for most in range(2, count + 1)]
        grid = [Change(parameters=at) for at in range(len(self.grid))]
        turns = chain(*zip_longest(singles[::2], singles[1::2], grid[::2], grid[1::2], together))
        first = [Change(), Change(trained=True)] if self.trained else [Change()]
        return [own for own in (*first, *turns) if own and self._leaves_a_column(own)]

    def beyond(self, change: Change) -> list[Change]:
        """With one more feature dropped, or with other parameters."""
        drops = [replace(change, dropped=change.dropped | {at}) for at in range(len(self.features))]
        grid = [replace(change, parameters=at) for at in range(len(self.grid))]
        turns = chain(*zip_longest(drops, grid))
        return [own for own in turns if own and self._leaves_a_column(own)]

    def fits(self, change: Change) -> int:
        """The most that fitting it once takes."""
        return int(self.trained.max_fits) if change.trained and self.trained else 1

    def model(self, change: Change, cutoff: float | None = None) -> Any:
        if change.trained:
            return self.trained
        estimator = clone(self.original.estimator, safe=False)
        if change.parameters is not None:
            estimator.set_params(**clone(self.grid[change.parameters], safe=False))
        model = copy.copy(self.original)
        model.estimator, model.dropped, model.cutoff = estimator, self.positions(change), cutoff
        return model

    def positions(self, change: Change) -> tuple[int, ...]:
        return tuple(sorted({at for own in change.dropped for at in self.features[own].positions}))

    def candidate(self, change: Change, cutoff: float | None, **figures: Any) -> Candidate:
        parameters = {} if change.parameters is None else self.grid[change.parameters]
        return Candidate(
            number=0,
            dropped=[self.features[at].proxy.feature for at in sorted(change.dropped)],
            parameters={name: _text(value) for name, value in parameters.items()},
            cutoff=cutoff,
            trained=change.trained,
            **figures,
        )

    def _leaves_a_column(self, change: Change) -> bool:
        return not change.dropped or len(self.positions(change)) < self.width


@dataclass(frozen=True)
class Trials:
    """`fold` has the fold of each of `rows`."""

    bench: Bench
    space: Space
    scorer: Callable[..., float]
    rows: Ints
    fold: Ints

    def run(self, change: Change) -> tuple[list[Candidate], int]:
        """A candidate for each cut-off, and the fits that they took."""
        folds = [self.fold == at for at in range(self.fold.max() + 1)]
        try:
            with warnings.catch_warnings(action="ignore", category=TrainingWarning):
                model = self.space.model(change)
                pairs = [
                    (self.bench.fitted(model, self.rows[~own]), self.rows[own]) for own in folds
                ]
            cutoffs = [None] if change.trained else [None, *self.space.cutoffs]
            candidates = [self._judged(change, cutoff, pairs) for cutoff in cutoffs]
        except (ValueError, TypeError, ArithmeticError) as error:
            if change == Change():
                raise
            failed = self.space.candidate(change, None, error=str(error).strip().partition("\n")[0])
            return [failed], len(folds) * self.space.fits(change)
        return candidates, sum(getattr(model, "n_oracle_calls_", 1) for model, _ in pairs)

    def score(self, model: Any, rows: Ints) -> float:
        """Where cut-offs are tried, every model is scored on its decisions, so as to be alike."""
        return self.bench.score(self.scorer, model, rows, bool(self.space.cutoffs))

    def _judged(
        self, change: Change, cutoff: float | None, pairs: list[tuple[Any, Ints]]
    ) -> Candidate:
        for model, _ in [] if change.trained else pairs:
            model.cutoff = cutoff
        score = float(np.mean([self.score(model, rows) for model, rows in pairs]))
        if not np.isfinite(score) and change == Change() and cutoff is None:
            raise DataError(
                "the original model's score is undefined on a validation fold",
                "use fewer folds, more rows or another scoring",
            )
        result = self.bench.check(self.bench.replay(pairs), self.rows)
        return self.space.candidate(change, cutoff, **asdict(standing(result, score)))


def _text(value: Any) -> str:
    return " ".join(repr(value.item() if isinstance(value, np.generic) else value).split())
