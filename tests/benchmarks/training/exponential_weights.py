"""The minimax algorithm of Diana et al., as section 2.4 of Irfan et al. describes it."""

import time

import numpy as np
from sklearn.base import clone

ROUNDS = 2000


def group_errors(rows, chance):
    codes = rows.codes
    return np.bincount(codes, np.abs(rows.y - chance)) / np.bincount(codes)


def exponential_weights(learner, train, test):
    """The worst group's error under the uniform mixture of all rounds, and the CPU seconds."""
    codes = train.codes
    sizes = np.bincount(codes)
    weights = shares = sizes / sizes.sum()
    on_train, on_test, seconds = np.zeros(len(train.y)), np.zeros(len(test.y)), 0.0
    for t in range(1, ROUNDS + 1):
        started = time.process_time()
        model = clone(learner).fit(train.X, train.y, sample_weight=(weights / shares)[codes])
        decisions = model.predict(train.X)
        errors = np.bincount(codes, decisions != train.y) / sizes
        weights = weights * np.exp(errors / np.sqrt(t))
        weights /= weights.sum()
        seconds += time.process_time() - started
        on_train += decisions / ROUNDS
        on_test += model.predict(test.X) / ROUNDS
    return group_errors(train, on_train).max(), group_errors(test, on_test).max(), seconds
