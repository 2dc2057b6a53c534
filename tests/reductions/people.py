"""Generated applicants, whose true chances are known."""

from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
import sklearn
from scipy.special import expit

from fairpolicy.reductions import MinimaxClassifier, MinimaxRegressor, PolicyClassifier

IMPACT = "require impact: min(one_vs_all(selection_rate, ratio)) >= 80%"


class People(NamedTuple):
    """Of two groups, `in_group` is the true chance of group 1, given X."""

    X: np.ndarray
    y: np.ndarray
    group: np.ndarray
    risk: np.ndarray
    in_group: np.ndarray


def people(count, groups=2, seed=0):
    """Income falls with the group's number, and a noisy column for each group hints at it."""
    rng = np.random.default_rng(seed)
    group = rng.integers(0, groups, count)
    income, savings = rng.normal(0.5 - group / (groups - 1)), rng.normal(size=count)
    hints = rng.normal(2 * np.eye(groups)[group])
    risk = expit(1.5 * income + savings)
    in_group = expit(2 * (hints[:, 1] - hints[:, 0]) - income)
    y = (rng.random(count) < risk).astype(int)
    return People(np.column_stack([income, savings, hints]), y, group, risk, in_group)


def applicants(planted=True, seed=0):
    """X, y and race. If it is `planted`, y leans against one race, and the postcode tells which."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(2400, 4)), columns=["income", "debt", "tenure", "postcode"])
    race = rng.integers(0, 2, 2400)
    X["postcode"] = X.postcode / 4 + planted * race
    lead = 1 + 2 * X.income - X.debt + 0.5 * X.tenure - 1.6 * planted * race
    return X, (rng.random(2400) < expit(lead.to_numpy())).astype(int), race


# The mixture that is best on the training rows themselves, which exact answers are known for.
MIXTURE = {"deterministic": False, "margin": None, "hide_sensitive": None}
policy_mixture = partial(PolicyClassifier, **MIXTURE)
minimax_mixture = partial(MinimaxClassifier, **MIXTURE, cv=None)
minimax_average = partial(MinimaxRegressor, hide_sensitive=None, cv=None)


def needs_scikit_learn(version, because):
    """Skips a test that a fault of scikit-learn's own would fail."""
    if tuple(map(int, sklearn.__version__.split(".")[:2])) < version:
        pytest.skip(f"scikit-learn {sklearn.__version__}: {because}")
