"""Gives a learner its folds, so that each of its models is also measured on unseen rows."""

import contextlib
from typing import Any

from fairpolicy.errors import DataError
from fairpolicy.reductions.learner.folds import folds_of, usual_folds
from fairpolicy.reductions.learner.learner import AnyLearner, CrossedLearner, Learner
from fairpolicy.reductions.sample import TrainingSample

_LEAST_FOR_FOLDS = 100


class NoFolds(DataError):
    """The rows or the fits allow no folds."""


def crossed(
    learner: Learner, sample: TrainingSample, cv: Any, max_fits: int, seed: int
) -> CrossedLearner:
    """`cv` is "auto", a number of folds, or a splitter."""
    units = sample.measured(sample.units)
    if _is_auto(cv):
        cv = usual_folds(len(sample.y))
        if len(set(units)) < cv:
            raise NoFolds(f"{cv} folds need {cv} rows or clusters", "train on more")
    fold = folds_of(sample.among_measured(cv), learner.readings.rows, sample.kinds, seed, units)
    result = CrossedLearner(learner, fold)
    if max_fits < result.fits_a_model:
        raise NoFolds(
            f"the plain fit and {result.fold_count} folds take {result.fits_a_model} fits, and "
            f"max_fits is {max_fits}",
            f"try max_fits={12 * result.fits_a_model}",
        )
    if sample.has_classes and not result.can_learn(sample.y):
        raise NoFolds(
            "all the rows of one label lie in one fold, so no model can be fitted without it",
            "train on more rows of the rarer label",
        )
    return result


def crossed_if_allowed(
    learner: Learner, sample: TrainingSample, cv: Any, max_fits: int, seed: int
) -> AnyLearner:
    """Under "auto", the learner stays as it is if the rows are few or no second round would fit."""
    if not _is_auto(cv):
        return crossed(learner, sample, cv, max_fits, seed)
    if len(sample.y) >= _LEAST_FOR_FOLDS:
        with contextlib.suppress(NoFolds):
            return crossed(learner, sample, cv, max_fits // 2, seed)
    return learner


def _is_auto(cv: Any) -> bool:
    return isinstance(cv, str) and cv == "auto"
