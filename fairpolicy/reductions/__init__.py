"""Training: minimax estimators, and classifiers that meet a policy."""

from fairpolicy.reductions.minimax import MinimaxClassifier
from fairpolicy.reductions.parameters import TrainingWarning
from fairpolicy.reductions.policy_classifier import PolicyClassifier
from fairpolicy.reductions.policy_moment import PolicyMoment
from fairpolicy.reductions.regressor import MinimaxRegressor

__all__ = [
    "MinimaxClassifier",
    "MinimaxRegressor",
    "PolicyClassifier",
    "PolicyMoment",
    "TrainingWarning",
]
