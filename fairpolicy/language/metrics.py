"""The built-in metrics. Each is declared here alone: inputs, formula and wording."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum


class Formula(Enum):
    COUNT = "count"  # people, never sample-weighted
    PROPORTION = "proportion"  # events / (events + others), each a sum of tallies
    MEAN = "mean"  # of a number that each row has
    OTHER = "other"  # has a formula of its own name in data/population.py


# The inputs behind each tally, a weighted number of rows.
TALLIES = {
    "selected": ("y_pred",),
    "rejected": ("y_pred",),
    "positive": ("y_true",),
    "negative": ("y_true",),
    **dict.fromkeys(("tp", "fp", "fn", "tn", "correct", "wrong"), ("y_true", "y_pred")),
    **dict.fromkeys(("above_median", "not_above_median"), ("y_score",)),
}

# The metrics that follow from the sizes of the groups alone.
FROM_SIZE = frozenset({"size", "inverse_size", "share"})


@dataclass(frozen=True)
class MetricKind:
    name: str
    title: str
    meaning: str
    formula: Formula
    inputs: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    events: tuple[str, ...] = ()
    others: tuple[str, ...] = ()
    undefined_when: str = "it has no rows with any weight"
    bounds: tuple[float, float] = (0.0, 1.0)

    @property
    def tallies(self) -> tuple[str, ...]:
        return self.events + self.others


_ANY = (float("-inf"), float("inf"))
_NOT_NEGATIVE = (0.0, float("inf"))
_BOTH = ("y_true", "y_pred")
_SCORED = ("y_true", "y_score")
_NO_POSITIVES = "it has no positive labels"
_NO_NEGATIVES = "it has no negative labels"
_ONE_CLASS = "its labels are all of one class"


def _count(name: str, title: str, meaning: str, *inputs: str, alias: str = "") -> MetricKind:
    aliases = tuple(alias.split())
    return MetricKind(name, title, meaning, Formula.COUNT, inputs, aliases, bounds=_NOT_NEGATIVE)


def _proportion(
    name: str,
    title: str,
    meaning: str,
    events: str,
    others: str,
    undefined_when: str = MetricKind.undefined_when,
    aliases: str = "",
) -> MetricKind:
    return MetricKind(
        name,
        title,
        meaning,
        Formula.PROPORTION,
        TALLIES[events],
        tuple(aliases.split()),
        (events,),
        (others,),
        undefined_when,
    )


_KINDS = (
    _count("size", "size", "the number of people", alias="count"),
    _count("inverse_size", "inverse size", "one over the number of people"),
    _count("share", "share of people", "the share of all people whose group is known"),
    _count("positives", "number of positives", "the people whose outcome is positive", "y_true"),
    _count("negatives", "number of negatives", "the people whose outcome is negative", "y_true"),
    _proportion(
        "selection_rate",
        "selection rate",
        "the share of people who get a positive decision",
        "selected",
        "rejected",
    ),
    _proportion(
        "base_rate",
        "base rate",
        "the share of people whose outcome is positive",
        "positive",
        "negative",
    ),
    _proportion(
        "tpr",
        "true positive rate",
        "of the people whose outcome is positive, the share who get a positive decision",
        "tp",
        "fn",
        _NO_POSITIVES,
        "true_positive_rate recall recall_score sensitivity",
    ),
    _proportion(
        "fpr",
        "false positive rate",
        "of the people whose outcome is negative, the share who get a positive decision",
        "fp",
        "tn",
        _NO_NEGATIVES,
        "false_positive_rate",
    ),
    _proportion(
        "fnr",
        "false negative rate",
        "of the people whose outcome is positive, the share who get a negative decision",
        "fn",
        "tp",
        _NO_POSITIVES,
        "false_negative_rate",
    ),
    _proportion(
        "tnr",
        "true negative rate",
        "of the people whose outcome is negative, the share who get a negative decision",
        "tn",
        "fp",
        _NO_NEGATIVES,
        "true_negative_rate specificity",
    ),
    _proportion(
        "precision",
        "precision",
        "of the people who get a positive decision, the share whose outcome is positive",
        "tp",
        "fp",
        "it has no positive decisions",
        "ppv precision_score",
    ),
    _proportion(
        "npv",
        "negative predictive value",
        "of the people who get a negative decision, the share whose outcome is negative",
        "tn",
        "fn",
        "it has no negative decisions",
    ),
    _proportion(
        "fdr",
        "false discovery rate",
        "of the people who get a positive decision, the share whose outcome is negative",
        "fp",
        "tp",
        "it has no positive decisions",
    ),
    _proportion(
        "false_omission_rate",
        "false omission rate",
        "of the people who get a negative decision, the share whose outcome is positive",
        "fn",
        "tn",
        "it has no negative decisions",
    ),
    _proportion(
        "accuracy",
        "accuracy",
        "the share of decisions that match the outcome",
        "correct",
        "wrong",
        aliases="accuracy_score",
    ),
    _proportion(
        "error_rate",
        "error rate",
        "the share of decisions that do not match the outcome",
        "wrong",
        "correct",
        aliases="zero_one_loss",
    ),
    _proportion(
        "scoring_rate",
        "scoring rate",
        "the share of people who score above the median of everyone",
        "above_median",
        "not_above_median",
    ),
    MetricKind(
        "balanced_accuracy",
        "balanced accuracy",
        "the average of the true positive rate and the true negative rate",
        Formula.OTHER,
        _BOTH,
        ("balanced_accuracy_score",),
        ("tp", "tn"),
        ("fp", "fn"),
        _ONE_CLASS,
    ),
    MetricKind(
        "f1",
        "F1 score",
        "the harmonic mean of precision and the true positive rate",
        Formula.OTHER,
        _BOTH,
        ("f1_score",),
        ("tp",),
        ("fp", "fn"),
        "it has no positive labels and no positive decisions",
    ),
    MetricKind(
        "cost",
        "cost of errors",
        "the average cost a person of false positives and false negatives",
        Formula.OTHER,
        _BOTH,
        events=("fp", "fn"),
        others=("tp", "tn"),
        bounds=_NOT_NEGATIVE,
    ),
    MetricKind(
        "mean_score", "mean score", "the average score", Formula.MEAN, ("y_score",), bounds=_ANY
    ),
    MetricKind(
        "auc",
        "AUC",
        "the chance that a person whose outcome is positive scores above one whose is negative",
        Formula.OTHER,
        _SCORED,
        ("roc_auc", "roc_auc_score"),
        undefined_when=_ONE_CLASS,
    ),
    MetricKind(
        "brier",
        "Brier score",
        "the average squared distance between the score and the outcome",
        Formula.MEAN,
        _SCORED,
        ("brier_score_loss",),
    ),
    MetricKind(
        "calibration_error",
        "calibration error",
        "the average distance between predicted and observed risk, over ten bands of scores",
        Formula.OTHER,
        _SCORED,
    ),
    MetricKind(
        "mae",
        "mean absolute error",
        "the average distance between the prediction and the outcome",
        Formula.MEAN,
        _BOTH,
        ("mean_absolute_error",),
        bounds=_NOT_NEGATIVE,
    ),
    MetricKind(
        "mse",
        "mean squared error",
        "the average squared distance between the prediction and the outcome",
        Formula.MEAN,
        _BOTH,
        ("mean_squared_error",),
        bounds=_NOT_NEGATIVE,
    ),
    MetricKind(
        "mean_prediction",
        "mean prediction",
        "the average prediction",
        Formula.MEAN,
        ("y_pred",),
        bounds=_ANY,
    ),
)

METRICS = {kind.name: kind for kind in _KINDS}
METRIC_NAMES = {name: kind for kind in _KINDS for name in (kind.name, *kind.aliases)}


def own_metric(name: str) -> MetricKind:
    """What `metric NAME` declares."""
    return MetricKind(
        name,
        name,
        f"the average of the column {name}",
        Formula.MEAN,
        undefined_when="it has no finite value",
        bounds=_ANY,
    )
