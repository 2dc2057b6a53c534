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
from fairpolicy.reductions.alternatives.bench import Bench, Scores, standing
from fairpolicy.reductions.alternatives.features import Feature
from fairpolicy.reductions.alternatives.record import Candidate
from fairpolicy.reductions.alternatives.variant import Variant
from fairpolicy.reductions.estimators.policy_classifier import PolicyClassifier
from fairpolicy.reductions.parameters import TrainingWarning


@dataclass(frozen=True)
class Modification:
    """A change that needs a new fit. `dropped` and `parameters` are indexes into a `Space`."""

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

    def plan(self) -> list[Modification]:
        """Each single change, and the strongest proxies together, since one may stand in for
        another. The kinds take turns, so that a small budget reaches each.
        """
        count = len(self.features)
        singles = [Modification(frozenset([feature])) for feature in range(count)]
        together = [Modification(frozenset(range(most))) for most in range(2, count + 1)]
        grid = [Modification(parameters=index) for index in range(len(self.grid))]
        turns = chain(*zip_longest(singles[::2], singles[1::2], grid[::2], grid[1::2], together))
        first = [Modification(), Modification(trained=True)] if self.trained else [Modification()]
        return [change for change in (*first, *turns) if change and self._leaves_a_column(change)]

    def beyond(self, change: Modification) -> list[Modification]:
        """Lists the changes that drop one more feature, or that have other parameters."""
        drops = [
            replace(change, dropped=change.dropped | {feature})
            for feature in range(len(self.features))
        ]
        grid = [replace(change, parameters=index) for index in range(len(self.grid))]
        turns = chain(*zip_longest(drops, grid))
        return [further for further in turns if further and self._leaves_a_column(further)]

    def fits(self, change: Modification) -> int:
        """The most fits of the user's estimator that fitting it once takes."""
        return int(self.trained.max_fits) if change.trained and self.trained else 1

    def model(self, change: Modification, cutoff: float | None = None) -> Any:
        if change.trained:
            return self.trained
        estimator = clone(self.original.estimator, safe=False)
        if change.parameters is not None:
            estimator.set_params(**clone(self.grid[change.parameters], safe=False))
        model = copy.copy(self.original)
        model.estimator = estimator
        model.dropped = self.positions(change)
        model.cutoff = cutoff
        return model

    def positions(self, change: Modification) -> tuple[int, ...]:
        features = [self.features[index] for index in change.dropped]
        return tuple(sorted({position for feature in features for position in feature.positions}))

    def candidate(self, change: Modification, cutoff: float | None, **figures: Any) -> Candidate:
        parameters = {} if change.parameters is None else self.grid[change.parameters]
        return Candidate(
            number=0,
            dropped=[self.features[index].proxy.feature for index in sorted(change.dropped)],
            parameters={name: _text(value) for name, value in parameters.items()},
            cutoff=cutoff,
            trained=change.trained,
            **figures,
        )

    def _leaves_a_column(self, change: Modification) -> bool:
        return not change.dropped or len(self.positions(change)) < self.width


@dataclass(frozen=True)
class Trials:
    """`fold` has the fold of each of `rows`."""

    bench: Bench
    space: Space
    scorer: Callable[..., float]
    rows: Ints
    fold: Ints

    def run(self, change: Modification) -> tuple[list[Candidate], int]:
        """Gives a candidate for each cut-off, and the number of fits that they took."""
        folds = [self.fold == fold for fold in range(self.fold.max() + 1)]
        try:
            with warnings.catch_warnings(action="ignore", category=TrainingWarning):
                model = self.space.model(change)
                pairs = [
                    (self.bench.fitted(model, self.rows[~held_out]), self.rows[held_out])
                    for held_out in folds
                ]
            cutoffs = [None] if change.trained else [None, *self.space.cutoffs]
            candidates = [self._judged(change, cutoff, pairs) for cutoff in cutoffs]
        except (ValueError, TypeError, ArithmeticError) as error:
            if change == Modification():
                raise
            failed = self.space.candidate(change, None, error=str(error).strip().partition("\n")[0])
            return [failed], len(folds) * self.space.fits(change)
        return candidates, sum(getattr(model, "n_oracle_calls_", 1) for model, _ in pairs)

    def score(self, model: Any, rows: Ints) -> Scores:
        """A cut-off moves no AUC, so where some are tried, the decisions are scored too."""
        score = self.bench.score(self.scorer, model, rows, decided=False)
        # A scorer that does not say what it reads may read scores.
        reads_decisions = getattr(self.scorer, "_response_method", None) == "predict"
        if reads_decisions or not self.space.cutoffs:
            return Scores(score)
        return Scores(score, self.bench.score(self.scorer, model, rows, decided=True))

    def _judged(
        self, change: Modification, cutoff: float | None, pairs: list[tuple[Any, Ints]]
    ) -> Candidate:
        if not change.trained:
            for model, _ in pairs:
                model.cutoff = cutoff
        scores = Scores(*np.mean([self.score(model, rows) for model, rows in pairs], axis=0))
        if not np.isfinite(scores.score) and change == Modification() and cutoff is None:
            raise DataError(
                "the original model's score is undefined on a validation fold",
                "use fewer folds, more rows or another scoring",
            )
        result = self.bench.check(self.bench.replay(pairs), self.rows)
        return self.space.candidate(change, cutoff, **asdict(standing(result, scores)))


def _text(value: Any) -> str:
    return " ".join(repr(value.item() if isinstance(value, np.generic) else value).split())
