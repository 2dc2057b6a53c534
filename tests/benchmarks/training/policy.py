"""PolicyClassifier beside fairlearn's mitigators and OxonFair, on held-out rows.

    pip install lightgbm oxonfair
    OMP_NUM_THREADS=1 python tests/benchmarks/training/policy.py [--splits 20] [--keep FILE]

The checker judges each model's decisions as drawn. Cost is CPU time, in plain fits.
"""

import argparse
import logging
import time
import warnings
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import oxonfair
import pandas as pd
from fairlearn.postprocessing import ThresholdOptimizer
from fairlearn.reductions import DemographicParity, EqualizedOdds, ExponentiatedGradient
from lightgbm import LGBMClassifier
from oxonfair import group_metrics
from problems import LEARNERS, Runs, blind_adult, blind_compas, print_row
from sklearn.base import clone
from sklearn.metrics import roc_auc_score

import fairpolicy
from fairpolicy.reductions import PolicyClassifier

IMPACT = "require impact: min(one_vs_all(selection_rate, ratio)) >= 80%"
ODDS = "require odds: max(one_vs_all(tpr), one_vs_all(fpr)) <= 0.05"
LIGHTGBM = LGBMClassifier(n_jobs=1, verbose=-1, random_state=0)


class Case(NamedTuple):
    load: Any
    learner: Any
    odds: bool = False

    @property
    def policy(self):
        return fairpolicy.parse(f"{IMPACT} {ODDS * self.odds}")


CASES = {
    "Adult, LightGBM": Case(blind_adult, LIGHTGBM),
    "Adult, logistic": Case(blind_adult, LEARNERS["logistic"]),
    "COMPAS, logistic": Case(blind_compas, LEARNERS["logistic"]),
    "Adult, LightGBM, with odds": Case(blind_adult, LIGHTGBM, odds=True),
    "Adult, logistic, with odds": Case(blind_adult, LEARNERS["logistic"], odds=True),
}

# Each of these fits a model, and gives a function from rows to its decisions, its scores and its
# own estimate of the chance that it passes.


def plain(case, train, audit_size):
    model = clone(case.learner).fit(train.X, train.y)
    return lambda rows: (model.predict(rows.X), model.predict_proba(rows.X)[:, 1], None)


def ours(case, train, audit_size, **settings):
    if settings:
        settings["audit_size"] = audit_size
    model = PolicyClassifier(case.learner, case.policy, random_state=0, verbose=False, **settings)
    model.fit(train.X, train.y, sensitive_features=train.groups)
    score = model.decision_function if model.deterministic else None
    return lambda rows: (
        model.predict(rows.X, row_ids=range(len(rows.y))),
        score(rows.X) if score else model.predict_proba(rows.X)[:, 1],
        model.pass_chance_,
    )


def gradient(case, train, audit_size):
    """Its bounds are against the overall rate; these keep any two groups within the rule."""
    moment = DemographicParity(ratio_bound=0.8**0.5, ratio_bound_slack=0.0)
    moment = EqualizedOdds(difference_bound=0.025) if case.odds else moment
    model = ExponentiatedGradient(case.learner, moment)
    model.fit(train.X, train.y, sensitive_features=train.groups)
    # Neither of fairlearn's has a public method for its chances.
    return lambda r: (model.predict(r.X, random_state=0), model._pmf_predict(r.X)[:, 1], None)


def thresholds(case, train, audit_size):
    """It aims at equal rates, and reads the group when it predicts."""
    constraints = "equalized_odds" if case.odds else "demographic_parity"
    model = ThresholdOptimizer(
        estimator=case.learner, constraints=constraints, predict_method="predict_proba"
    ).fit(train.X, train.y, sensitive_features=train.groups)
    return lambda rows: (
        model.predict(rows.X, sensitive_features=rows.groups, random_state=0),
        model._pmf_predict(rows.X, sensitive_features=rows.groups)[:, 1],
        None,
    )


def oxon(case, train, audit_size):
    """With inferred groups. It tunes on rows that the two models were not fitted to."""
    fitted, tuned = train.split(0)
    model = oxonfair.FairPredictor(
        clone(case.learner).fit(fitted.X, fitted.y),
        oxonfair.DataDict(tuned.y, tuned.X, tuned.codes),
        inferred_groups=clone(case.learner).fit(fitted.X, fitted.codes),
    )
    others = [(group_metrics.equalized_odds_max, 0.05)] if case.odds else []
    model.fit(
        group_metrics.accuracy, group_metrics.disparate_impact, 0.8, additional_constraints=others
    )
    return lambda r: (model.predict(r.X), np.diff(model.predict_proba(r.X)).ravel(), None)


METHODS = {
    "plain fit": plain,
    "ours, the defaults": ours,
    "ours, `estimate_groups=True`": partial(ours, estimate_groups=True),
    "ours, a mixture": partial(ours, deterministic=False),
    "`ExponentiatedGradient`": gradient,
    "`ThresholdOptimizer`": thresholds,
    "OxonFair": oxon,
}


def measure(case, fit, rows, seed):
    train, test = rows.split(seed)
    started = time.process_time()
    model = fit(case, train, len(test.y))
    seconds = time.process_time() - started
    decisions, scores, chance = model(test)
    table = test.groups.assign(y_true=test.y, y_pred=decisions)
    return {
        "passed": case.policy.check(table, sensitive_features=list(test.groups)).passed,
        "chance": np.nan if chance is None else chance,
        "accuracy": np.mean(decisions == test.y),
        "auc": roc_auc_score(test.y, scores),
        "seconds": seconds,
    }


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--splits", type=int, default=20)
    parser.add_argument("--only", default="", help="the methods whose names hold this")
    parser.add_argument("--keep", type=Path, help="a file of measurements, to go on from")
    parser.add_argument("cases", nargs="*", default=list(CASES))
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    methods = {name: fit for name, fit in METHODS.items() if arguments.only in name or fit is plain}
    print_row("Case", "Method", "Passes", "Estimated", "Accuracy", "AUC", "Cost")
    runs, kept = [], Runs(arguments.keep)
    for title in arguments.cases:
        case, rows = CASES[title], CASES[title].load()
        figures = pd.DataFrame(
            {"method": name}
            | kept.of(f"{title}; {name}; {seed}", partial(measure, case, fit, rows, seed))
            for seed in range(arguments.splits)
            for name, fit in methods.items()
            if "mixture" not in name or case.load is blind_compas  # on Adult it takes long
        )
        runs.append(figures)
        means = figures.groupby("method", sort=False).mean()
        for name, mean in means.iterrows():
            passes, cost = mean.passed * arguments.splits, mean.seconds / means.seconds["plain fit"]
            chance = "" if np.isnan(mean.chance) else f"{mean.chance:.0%}"
            print_row(title, name, f"{passes:.0f}", chance, mean.accuracy, mean.auc, f"{cost:.1f}")
    print("The estimated chance of passing and the observed share, over all cases:")
    print(pd.concat(runs).dropna().groupby("method")[["chance", "passed"]].mean().round(3))


if __name__ == "__main__":
    main()
