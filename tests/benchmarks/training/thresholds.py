"""`group_thresholds=True` beside fairlearn's ThresholdOptimizer, on held-out rows.

    OMP_NUM_THREADS=1 python tests/benchmarks/training/thresholds.py [--splits 5]

Each figure is a mean balanced accuracy, under gaps of at most 0.05 in FPR and FNR. The optimizer
aims at no gap, has no margin for new rows, and draws its decisions at random.
"""

import argparse
import warnings

import pandas as pd
from fairlearn.postprocessing import ThresholdOptimizer
from problems import LEARNERS, acs, blind_adult, blind_compas, print_row
from sklearn.metrics import balanced_accuracy_score

import fairpolicy
from fairpolicy.reductions import PolicyClassifier

POLICY = fairpolicy.parse(
    "require max(one_vs_all(fpr), one_vs_all(fnr)) <= 0.05 maximize overall(balanced_accuracy)"
)
DATA = {"Adult": blind_adult, "COMPAS": blind_compas, "ACS": acs}
OPTIONS = {
    "no margin, mixture": {"margin": None, "deterministic": False},
    "no margin": {"margin": None},
    "default": {},
}


def measure(train, test):
    learner, groups = LEARNERS["logistic"], {"sensitive_features": test.groups}
    peer = ThresholdOptimizer(
        estimator=learner, constraints="equalized_odds", objective="balanced_accuracy_score"
    ).fit(train.X, train.y, sensitive_features=train.groups)
    decisions = {"ThresholdOptimizer": peer.predict(test.X, random_state=0, **groups)}
    for name, options in OPTIONS.items():
        model = PolicyClassifier(learner, POLICY, group_thresholds=True, random_state=0, **options)
        model.fit(train.X, train.y, sensitive_features=train.groups)
        decisions[name] = model.predict(test.X, **groups)
    return {name: balanced_accuracy_score(test.y, each) for name, each in decisions.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--splits", type=int, default=5)
    warnings.simplefilter("ignore")
    print_row("Data", "ThresholdOptimizer", *OPTIONS)
    for title, load in DATA.items():
        splits = map(load().split, range(parser.parse_args().splits))
        print_row(title, *pd.DataFrame(measure(*split) for split in splits).mean())
