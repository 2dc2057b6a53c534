"""Training: minimax estimators, classifiers that meet a policy, and the search for alternatives.

Each layer imports only from those below it:

- `alternatives/` tries variants of a model, and records the search.
- `estimators/` has the classes that users fit. Start at `MixtureClassifier.fit`.
- `search/` gathers candidate models, and chooses a mixture of them that meets the program.
- `program/` turns a policy into a convex program, and `learner/` fits the user's estimator.
- `labels.py`, `sample.py` and `parameters.py` check and hold what `fit` was given.
"""

from fairpolicy.reductions.alternatives.result import Alternatives
from fairpolicy.reductions.alternatives.search import search_alternatives
from fairpolicy.reductions.estimators.minimax import MinimaxClassifier
from fairpolicy.reductions.estimators.policy_classifier import PolicyClassifier
from fairpolicy.reductions.estimators.policy_moment import PolicyMoment
from fairpolicy.reductions.estimators.regressor import MinimaxRegressor
from fairpolicy.reductions.parameters import TrainingWarning
from fairpolicy.reductions.retraining import tradeoff

__all__ = [
    "Alternatives",
    "MinimaxClassifier",
    "MinimaxRegressor",
    "PolicyClassifier",
    "PolicyMoment",
    "TrainingWarning",
    "search_alternatives",
    "tradeoff",
]
