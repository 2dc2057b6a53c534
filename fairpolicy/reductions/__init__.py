"""Training: minimax estimators, classifiers that meet a policy, and the search for alternatives."""

from fairpolicy.reductions.alternatives.result import Alternatives
from fairpolicy.reductions.alternatives.search import search_alternatives
from fairpolicy.reductions.estimators.minimax import MinimaxClassifier
from fairpolicy.reductions.estimators.policy_classifier import PolicyClassifier
from fairpolicy.reductions.estimators.policy_moment import PolicyMoment
from fairpolicy.reductions.estimators.regressor import MinimaxRegressor
from fairpolicy.reductions.parameters import TrainingWarning

__all__ = [
    "Alternatives",
    "MinimaxClassifier",
    "MinimaxRegressor",
    "PolicyClassifier",
    "PolicyMoment",
    "TrainingWarning",
    "search_alternatives",
]
