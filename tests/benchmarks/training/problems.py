"""The data sets and learners that the training benchmarks share."""

import json
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import train_test_split
from sklearn.tree import DecisionTreeClassifier

ROOT = Path(__file__).parents[3]
LEARNERS = {
    "logistic": LogisticRegression(solver="newton-cholesky"),
    "tree": DecisionTreeClassifier(max_depth=6, min_samples_leaf=10, random_state=0),
    "boosting": GradientBoostingClassifier(
        n_estimators=20, learning_rate=0.3, max_features="sqrt", random_state=0
    ),
}


class Rows(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    groups: pd.DataFrame

    def split(self, seed):
        """70% to train on, and 30% held out."""
        parts = train_test_split(*self, test_size=0.3, random_state=seed, stratify=self.y)
        return Rows(*parts[::2]), Rows(*parts[1::2])

    def head(self, count):
        return Rows(*(part[:count] for part in self))

    @property
    def codes(self):
        return self.groups.groupby(list(self.groups)).ngroup().to_numpy()


def german():
    table = pd.read_csv(ROOT / "docs/examples/german_credit.csv")
    return _rows(table, "risk", sex=table.sex, age=np.where(table.age < 25, "young", "old"))


def compas():
    table = _outside("compas.csv").drop(columns="decile_score")
    race = table.race.where(table.race.isin(["African-American", "Caucasian"]), "Other")
    return _rows(table, "two_year_recid", race=race)


def adult():
    table = _outside("adult.csv.gz")
    race = table.race.where(table.race == "White", "Other")
    return _rows(table, "income_over_50k", sex=table.sex, race=race)


def blind_compas(third=None):
    """Two races or three, and the positive outcome is no new offence."""
    table = _outside("compas.csv")
    table = table[table.race.isin(["African-American", "Caucasian", third])]
    features = table.drop(columns=["decile_score", "race"])
    features["two_year_recid"] = 1 - table.two_year_recid
    return _rows(features, "two_year_recid", race=table.race.to_numpy())


def blind_adult(by_race=False):
    table = _outside("adult.csv.gz")
    race = {"race": table.race.where(table.race == "White", "Other")} if by_race else {}
    return _rows(table.drop(columns=["sex", "race"]), "income_over_50k", sex=table.sex, **race)


def hmda():
    table = _outside("hmda.csv.gz").query("Race in ('White', 'Black', 'Asian')")
    features = table.loc[:, "Loan Amount":"Product Type"]
    return _rows(
        features.assign(low=table["Low-Priced"].astype(int)), "low", race=table.Race.to_numpy()
    )


def acs():
    table = _outside("ACS_sample.test.parquet").astype(int)
    return _rows(table.drop(columns="RAC1P"), "PINCP", race=table.RAC1P.to_numpy())


class Runs:
    """Measurements by name. With a file, a run that was stopped goes on where it left off."""

    def __init__(self, path):
        lines = path.read_text().splitlines() if path and path.exists() else []
        self._path, self._known = path, dict(map(json.loads, lines))

    def of(self, name, measure):
        if name not in self._known:
            self._known[name] = {key: float(value) for key, value in measure().items()}
            if self._path:
                with self._path.open("a") as file:
                    print(json.dumps([name, self._known[name]]), file=file)
        return self._known[name]


def print_row(*cells):
    shown = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(shown)} |", flush=True)


def _outside(name):
    if "FAIRPOLICY_DATA" not in os.environ:
        raise SystemExit(f"set FAIRPOLICY_DATA to a folder that holds {name}")
    read = pd.read_parquet if name.endswith(".parquet") else pd.read_csv
    return read(Path(os.environ["FAIRPOLICY_DATA"]) / name)


def _rows(table, label, **groups):
    """Every other column is a feature."""
    X = pd.get_dummies(table.drop(columns=label), drop_first=True).to_numpy(float)
    X = X[:, X.std(axis=0) > 0]
    return Rows((X - X.mean(axis=0)) / X.std(axis=0), table[label].to_numpy(), pd.DataFrame(groups))
