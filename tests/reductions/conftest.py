from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin


class Lookup(ClassifierMixin, BaseEstimator):
    """An exact learner: the weighted majority for each value of the one feature."""

    def fit(self, X, y, sample_weight=None):
        self.classes_ = np.array([0, 1])
        votes = (2 * y - 1) * (1 if sample_weight is None else sample_weight)
        self.table_ = (np.bincount(X[:, 0], votes) > 0).astype(int)
        return self

    def predict(self, X):
        return self.table_[X[:, 0]]


class Small:
    """Rows with one feature of a few values. Any mixture is a chance for each value."""

    learner = Lookup()

    def __init__(self, seed, shares=(0.55, 0.3, 0.15), values=12, rows=900):
        rng = np.random.default_rng(seed)
        self.count, self.values = len(shares), values
        self.group = rng.choice(self.count, rows, p=shares)
        spread = rng.dirichlet(np.full(values, 1.5), self.count)
        self.x = np.array([rng.choice(values, p=spread[group]) for group in self.group])
        self.x[:values] = np.arange(values)
        risk = rng.uniform(0.1, 0.9, values) + rng.normal(0, 0.2, (self.count, values))
        self.y = (rng.random(rows) < risk[self.group, self.x]).astype(int)
        self.X = self.x[:, None]

    def metric(self, name, chances, by_group=True):
        """Written out from the definitions, with no use of the package."""
        p, y = chances[self.x], self.y
        values, among = {
            "selection_rate": (p, y >= 0),
            "tpr": (p, y == 1),
            "fnr": (1 - p, y == 1),
            "fpr": (p, y == 0),
            "error_rate": (np.abs(y - p), y >= 0),
            "cost(fp = 5, fn = 1)": (5 * p * (1 - y) + (1 - p) * y, y >= 0),
        }[name]
        if not by_group:
            return values[among].mean()
        return np.array([values[among & (self.group == at)].mean() for at in range(self.count)])

    def linear(self, function):
        """The slopes and intercepts of a linear function of the chances."""
        base = np.asarray(function(np.zeros(self.values)))
        return np.array([function(unit) - base for unit in np.eye(self.values)]).T, base

    def fit(self, model, **inputs):
        """The fitted model's chance for each value."""
        model.fit(self.X, self.y, sensitive_features=self.group, **inputs)
        return model.predict_proba(np.arange(self.values)[:, None])[:, 1]


class Credit(NamedTuple):
    table: pd.DataFrame
    X: np.ndarray
    y: np.ndarray
    groups: pd.DataFrame


@pytest.fixture(scope="session")
def small():
    return Small


@pytest.fixture(scope="session")
def credit():
    table = pd.read_csv(Path(__file__).parents[2] / "docs/examples/german_credit.csv")
    y = table.pop("risk").to_numpy()
    X = pd.get_dummies(table, drop_first=True).to_numpy(float)
    groups = pd.DataFrame({"sex": table.sex, "age": np.where(table.age < 25, "young", "old")})
    return Credit(table, (X - X.mean(axis=0)) / X.std(axis=0), y, groups)
