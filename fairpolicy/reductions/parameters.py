"""Checks on what the estimators are given, and the warning that training raises."""

import math
import os
import sys
import warnings
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import check_array, check_random_state, column_or_1d, get_tags
from sklearn.utils.validation import validate_data

from fairpolicy.errors import DataError
from fairpolicy.language.model import TypedPolicy
from fairpolicy.policy import Policy, load


class TrainingWarning(UserWarning):
    """Training went on, but the model may not be what was asked for.

    Examples
    --------
    >>> import warnings
    >>> with warnings.catch_warnings():  # a fit in here stops at the first such warning
    ...     warnings.simplefilter("error", TrainingWarning)
    """


def warn(message: str) -> None:
    """Warns at the line that called into this package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and str(frame.f_globals.get("__package__")).startswith(str(__package__)):
        level, frame = level + 1, frame.f_back
    warnings.warn(message, TrainingWarning, stacklevel=level)


def check_number(name: str, value: Any, example: float, below: float = math.inf) -> None:
    """Accepts None, or a number from 0 up to `below`."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if value is not None and not (is_number and 0 <= value < below):
        upper = f" and below {below:g}" if below < math.inf else ""
        raise DataError(
            f"{name} must be a number of at least 0{upper}, not {value!r}", f"try {name}={example}"
        )


def check_count(name: str, value: Any, least: int, example: int) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise DataError(
            f"{name} must be a whole number of at least {least}, not {value!r}",
            f"try {name}={example}",
        )


def check_margin(margin: Any, audit_size: Any) -> None:
    if isinstance(margin, str) and margin != "auto":
        raise DataError(f'margin must be a number or "auto", not {margin!r}', 'try margin="auto"')
    if not isinstance(margin, str):
        check_number("margin", margin, 1)
    if audit_size is not None:
        check_count("audit_size", audit_size, 1, 2000)
        if margin != "auto":
            raise DataError('audit_size is read only by margin="auto"', 'set margin="auto"')


def is_kind(estimator: Any, kind: str) -> bool:
    """Whether it declares itself a "classifier" or a "regressor"."""
    return isinstance(estimator, BaseEstimator) and get_tags(estimator).estimator_type == kind


def refuse_regressor(estimator: Any) -> None:
    if is_kind(estimator, "regressor"):
        raise DataError(
            f"{type(estimator).__name__} is a regressor, and this trains decisions",
            "pass a classifier, such as LogisticRegression(); to predict a number, use "
            "MinimaxRegressor, or choose among regressors with policy.scorer()",
        )


def typed_policy(policy: Any) -> TypedPolicy:
    if isinstance(policy, str | os.PathLike):
        policy = load(policy)
    if not isinstance(policy, Policy):
        raise DataError(
            f"the policy must be a Policy or a path, not {type(policy).__name__}",
            "make one with fairpolicy.load(path) or fairpolicy.parse(text)",
        )
    return policy._typed


def seed_from(random_state: Any) -> int:
    return int(check_random_state(random_state).randint(2**31 - 1))


def as_rows(X: Any) -> Any:
    return X if hasattr(X, "shape") or isinstance(X, list | tuple) else np.asarray(X)


def checked_rows(estimator: Any, X: Any, reset: bool) -> Any:
    """Records or checks X's width and column names. Its values are for the learner to judge."""
    X = as_rows(X)
    if reset or getattr(X, "ndim", 2) > 1:
        validate_data(estimator, X, reset=reset, skip_check_array=True)
    return X


def target_vector(y: Any, dtype: Any) -> Any:
    if y is None:
        raise DataError("fit requires y to be passed, but the target y is None", "pass the labels")
    try:
        return check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=dtype, input_name="y")
    except (TypeError, ValueError) as error:
        raise DataError(f"y cannot be used: {error}", "pass one known outcome a row") from None
