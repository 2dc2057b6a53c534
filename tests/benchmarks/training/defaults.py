"""PolicyClassifier with no option but the seed, on seven cases of real data, held out.

    pip install lightgbm
    OMP_NUM_THREADS=1 python tests/benchmarks/training/defaults.py [--splits 10] [--jobs 2]

Each split has at most 6,000 training and 4,000 held-out rows, and X leaves the groups out.
`--set '{"estimate_groups": true}'` measures another strategy.
"""

import argparse
import json
import warnings
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from lightgbm import LGBMClassifier
from problems import LEARNERS, acs, blind_adult, blind_compas, hmda, print_row
from sklearn.metrics import log_loss, roc_auc_score

import fairpolicy
from fairpolicy.reductions import PolicyClassifier

LOGISTIC = LEARNERS["logistic"]
LIGHTGBM = LGBMClassifier(n_estimators=40, n_jobs=1, verbose=-1, random_state=0)
RATIO = "require min(one_vs_all(selection_rate, ratio)) >= {}%"
GAP = "require max(one_vs_all(tpr)) {} <= {}"


class Case(NamedTuple):
    load: Any
    learner: Any
    rule: str


four_groups = partial(blind_adult, by_race=True)
CASES = {
    "Adult by sex, TPR gap": Case(blind_adult, LIGHTGBM, GAP.format("", 0.05)),
    "COMPAS, three races, TPR gap": Case(
        partial(blind_compas, third="Hispanic"), LOGISTIC, GAP.format("", 0.1)
    ),
    "Adult, four groups, ratio": Case(four_groups, LOGISTIC, RATIO.format(80)),
    "Adult, four groups, weighted TPR gap": Case(
        four_groups, LOGISTIC, GAP.format("weighted by inverse_size", 0.1)
    ),
    "Adult by sex, ratio at 95% confidence": Case(
        blind_adult, LOGISTIC, f"confidence 95% {RATIO.format(80)}"
    ),
    "HMDA, three races, ratio": Case(hmda, LIGHTGBM, RATIO.format(95)),
    "ACS by race, ratio": Case(acs, LIGHTGBM, RATIO.format(80)),
}


def measure(case, rows, seed, settings):
    warnings.simplefilter("ignore")
    train, test = rows.split(seed)
    train, test = train.head(6000), test.head(4000)
    policy = fairpolicy.parse(case.rule)
    model = PolicyClassifier(case.learner, policy, random_state=0, verbose=False, **settings)
    model.fit(train.X, train.y, sensitive_features=train.groups)
    seen, unseen = (
        policy.check_model(model, part.X, part.y, sensitive_features=part.groups).passed
        for part in (train, test)
    )
    groups = {"sensitive_features": test.groups}
    risk = model.predict_proba(test.X, **groups)[:, 1]
    accuracy, base = model.score(test.X, test.y, **groups), train.y.mean()
    constant = np.mean(test.y == round(base))
    return {
        "passes": unseen,
        "estimated": model.pass_chance_,
        "accuracy": accuracy,
        "constant": constant,
        "auc": roc_auc_score(test.y, risk),
        "log_loss": log_loss(test.y, risk),
        "constant_loss": log_loss(test.y, np.full(len(risk), base)),
        "fits": model.n_oracle_calls_,
        "met": model.status_ == "met",
        "wrongly_met": model.status_ == "met" and not seen,
        "below_constant": accuracy < constant - 0.02,
    }


def summary(runs):
    counts = ["passes", "met", "wrongly_met", "below_constant"]
    return [int(runs[name].sum()) if name in counts else runs[name].mean() for name in runs]


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--splits", type=int, default=10)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--set", type=json.loads, default={}, help="options, as JSON")
    parser.add_argument("--only", default="", help="the cases whose names hold this")
    arguments = parser.parse_args()
    tables = []
    for title, case in CASES.items():
        if arguments.only in title:
            run = delayed(partial(measure, case, case.load(), settings=arguments.set))
            runs = Parallel(arguments.jobs)(map(run, range(arguments.splits)))
            tables.append(pd.DataFrame(runs, dtype=float))
            if len(tables) == 1:
                print_row("case", *tables[0])
            print_row(title, *summary(tables[-1]))
    print_row("All", *summary(pd.concat(tables)))


if __name__ == "__main__":
    main()
