"""MinimaxClassifier against two single fits, on held-out rows.

    OMP_NUM_THREADS=1 python tests/benchmarks/training/minimax.py [--splits 10] [--keep FILE]

Each figure is the worst group's loss, averaged over the splits. The reweighted fit has inverse
group sizes as weights, by label too where the loss is balanced. The standard error is that of the
difference between minimax and that fit.
"""

import argparse
import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from problems import LEARNERS, Rows, Runs, adult, compas, german, print_row
from sklearn.base import clone

from fairpolicy.reductions import MinimaxClassifier

MOST_TRAINING_ROWS = 6000
GOALS = "by group", "by group and label", "balanced error"


def two_boundaries():
    """A tenth of the rows need a boundary at a right angle to the others', and X hides who.

    The diagonal is wrong on a quarter of each group, before 5% of the labels are flipped. No
    classifier does better than its 0.275 for both, since they disagree on half of the plane.
    """
    rng, count = np.random.default_rng(0), 10_000
    X, small = rng.normal(size=(count, 2)), rng.random(count) < 0.1
    y = (np.where(small, X[:, 1], X[:, 0]) > 0) != (rng.random(count) < 0.05)
    return Rows(X, y.astype(int), pd.DataFrame({"small": small}))


DATA = {"Generated": two_boundaries, "German credit": german, "COMPAS": compas, "Adult": adult}


def cells(rows, goal):
    return rows.codes if goal == "by group" else 2 * rows.codes + rows.y


def worst(model, rows, goal):
    cell = cells(rows, goal)
    errors = np.bincount(cell, model.predict(rows.X) != rows.y) / np.bincount(cell)
    return (errors.reshape(-1, 2).mean(axis=1) if goal == "balanced error" else errors).max()


def measure(learner, goal, rows, seed):
    train, test = rows.split(seed)
    train = train.head(MOST_TRAINING_ROWS)
    cell = cells(train, goal)
    weights = 1 / np.bincount(cell)[cell]
    loss = "1 - balanced_accuracy" if goal == "balanced error" else "error_rate"
    groups = train.groups.assign(label=train.y) if goal == "by group and label" else train.groups
    # The peers read all of X, so minimax does too.
    minimax = MinimaxClassifier(learner, loss, hide_sensitive=False, random_state=0, verbose=False)
    models = {
        "plain": clone(learner).fit(train.X, train.y),
        "reweighted": clone(learner).fit(train.X, train.y, weights / weights.mean()),
        "minimax": minimax.fit(train.X, train.y, sensitive_features=groups),
    }
    return {name: worst(model, test, goal) for name, model in models.items()}


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--keep", type=Path, help="a file of measurements, to go on from")
    parser.add_argument("--goals", nargs="*", default=GOALS)
    parser.add_argument("--learners", nargs="*", default=["logistic", "boosting"])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    kept = Runs(arguments.keep)
    print_row("Goal", "Data", "Learner", "Plain", "Reweighted", "Minimax", "Standard error")
    for goal in arguments.goals:
        for title, load in DATA.items():
            for name in arguments.learners:
                run = partial(measure, LEARNERS[name], goal, load())
                runs = pd.DataFrame(
                    kept.of(f"{goal}; {title}; {name}; {seed}", partial(run, seed))
                    for seed in range(arguments.splits)
                )
                print_row(goal, title, name, *runs.mean(), (runs.minimax - runs.reweighted).sem())


if __name__ == "__main__":
    main()
