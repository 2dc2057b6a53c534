"""Folds of the training rows, so that each row is predicted by a model that has not seen it."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv

from fairpolicy._arrays import Ints
from fairpolicy.errors import DataError

LEAST_ROWS = 10  # A class needs so many for each fold to learn something of it.
_MANY_ROWS = 20_000
_CV = "pass a number of folds, such as cv=3, or a splitter such as KFold"


def usual_folds(rows: int) -> int:
    """Many rows get two folds, since half of them give much the same model, and sooner."""
    return 3 if rows < _MANY_ROWS else 2


def dealt(kinds: Ints, count: int, seed: int, units: Ints) -> Ints:
    """Deals each row to a fold. A unit's rows stay together, and each kind is spread evenly."""
    _, first, unit = np.unique(units, return_index=True, return_inverse=True)
    if not 2 <= count <= len(first):
        raise DataError(f"cv must be from 2 to the number of rows or clusters, not {count}", _CV)
    order = np.random.default_rng(seed).permutation(len(first))
    order = order[np.argsort(kinds[first][order], kind="stable")]
    return np.asarray((np.argsort(order) % count)[unit])


def folds_of(cv: Any, X: Any, kinds: Ints, seed: int, units: Ints) -> Ints:
    """Gives each row's fold. `cv` is a number, a splitter, or pairs of training and test rows."""
    if isinstance(cv, Integral):
        return dealt(kinds, int(cv), seed, units)
    try:
        splits = list(check_cv(cv).split(X, kinds))
    except (TypeError, ValueError) as error:
        raise DataError(f"cv cannot split the rows: {error}", _CV) from None
    tested = np.concatenate([[], *(test for _, test in splits)])
    is_whole = all(len(train) + len(test) == len(kinds) and len(train) for train, test in splits)
    if not (is_whole and np.array_equal(np.sort(tested), np.arange(len(kinds)))):
        raise DataError(
            f"cv must test each of the {len(kinds):,} training rows once, and train on the rest",
            _CV,
        )
    return np.repeat(np.arange(len(splits)), [len(test) for _, test in splits])[np.argsort(tested)]


def can_learn(labels: Any, fold: Ints) -> bool:
    """Whether each label is left when any one fold is taken away."""
    return all(np.ptp(fold[labels == label]) for label in np.unique(labels))
