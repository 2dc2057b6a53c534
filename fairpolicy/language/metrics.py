"""The built-in metrics: their inputs, formulas and wording. `measures/metrics.py` computes them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import Enum
from itertools import product
from typing import Any, NamedTuple

HIGHER, LOWER = 1, -1


class Formula(Enum):
    COUNT = "count"  # people, never sample-weighted
    PROPORTION = "proportion"  # events / (events + others), each a sum of tallies
    MEAN = "mean"  # of a number that each row has
    OTHER = "other"  # has a measure of its own name


# What can be true of a row, and the inputs that tell.
_FACTS = {
    "label": ("y_true",),
    "decision": ("y_pred",),
    "correct": ("y_true", "y_pred"),
    "above_median": ("y_score",),
    "baseline_decision": ("y_baseline",),
    "baseline_correct": ("y_true", "y_baseline"),
}
_OF_A_MODEL = {"decision", "correct"}


class RowClass(NamedTuple):
    """The rows of which `facts` are true or false as stated."""

    title: str
    facts: dict[str, bool]

    @property
    def inputs(self) -> tuple[str, ...]:
        return tuple(role for fact in self.facts for role in _FACTS[fact])


TALLIES = {
    "selected": RowClass("Selected", {"decision": True}),
    "rejected": RowClass("Rejected", {"decision": False}),
    "positive": RowClass("Positive outcomes", {"label": True}),
    "negative": RowClass("Negative outcomes", {"label": False}),
    "tp": RowClass("True positives", {"label": True, "decision": True}),
    "fp": RowClass("False positives", {"label": False, "decision": True}),
    "fn": RowClass("False negatives", {"label": True, "decision": False}),
    "tn": RowClass("True negatives", {"label": False, "decision": False}),
    "correct": RowClass("Correct", {"correct": True}),
    "wrong": RowClass("Wrong", {"correct": False}),
    "above_median": RowClass("Above the median", {"above_median": True}),
    "not_above_median": RowClass("Not above the median", {"above_median": False}),
}


def _on_baseline(tally: RowClass) -> RowClass:
    facts = {
        f"baseline_{fact}" if fact in _OF_A_MODEL else fact: truth
        for fact, truth in tally.facts.items()
    }
    return RowClass(f"{tally.title} (baseline)", facts)


def _joint_tallies(*facts: str) -> dict[str, RowClass]:
    """A tally for each way in which the facts can be true or false, named as in `joint_101`."""
    tallies = {}
    for digits in product("01", repeat=len(facts)):
        truths = [digit == "1" for digit in digits]
        tallies["joint_" + "".join(digits)] = RowClass("", dict(zip(facts, truths, strict=True)))
    return tallies


TALLIES |= {
    f"baseline_{name}": _on_baseline(tally)
    for name, tally in TALLIES.items()
    if tally.facts.keys() & _OF_A_MODEL
}

# Each kind of row that two models make. The key says whether the outcome is known.
JOINT_TALLIES = {
    False: _joint_tallies("decision", "baseline_decision"),
    True: _joint_tallies("label", "decision", "baseline_decision"),
}
TALLIES |= JOINT_TALLIES[False] | JOINT_TALLIES[True]

# The metrics that follow from the sizes of the groups alone.
FROM_SIZE = frozenset({"size", "inverse_size", "share"})


@dataclass(frozen=True)
class MetricKind:
    """A mean's `of_row` builds its number from the engine's expressions for the inputs.

    `y_true` and `y_pred` are classes, 0 or 1, unless the metric `is_regression`. `better` is the
    way in which a group is served better, or 0 where only a policy can say that. A
    metric of the baseline model names in `of_model` the same metric of the model itself.
    """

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
    of_row: Callable[[Mapping[str, Any]], Any] | None = field(default=None, compare=False)
    is_regression: bool = False
    needs_probabilities: bool = False
    better: int = 0
    of_model: str = ""

    @property
    def tallies(self) -> tuple[str, ...]:
        return self.events + self.others

    @property
    def is_own(self) -> bool:
        return not self.of_model and METRICS.get(self.name) != self

    def __reduce__(self) -> tuple[Callable[[str], "MetricKind"], tuple[str]]:
        if self.of_model:
            return _of_baseline, (self.of_model,)
        return own_metric if self.is_own else _built_in, (self.name,)


_ANY = (float("-inf"), float("inf"))
_NOT_NEGATIVE = (0.0, float("inf"))
_BOTH = ("y_true", "y_pred")
_SCORED = ("y_true", "y_score")
_WHO = {
    ("label", True): "whose outcome is positive",
    ("label", False): "whose outcome is negative",
    ("decision", True): "who get a positive decision",
    ("decision", False): "who get a negative decision",
}
_ONE_CLASS = "its labels are all of one class"


def _count(name: str, title: str, meaning: str, *inputs: str, alias: str = "") -> MetricKind:
    aliases = tuple(alias.split())
    return MetricKind(name, title, meaning, Formula.COUNT, inputs, aliases, bounds=_NOT_NEGATIVE)


def _proportion(
    name: str, title: str, tallies: str, meaning: str, aliases: str = "", better: int = 0
) -> MetricKind:
    """`tallies` names that of the events, and that of the others in the denominator."""
    events, others = tallies.split()
    inputs = TALLIES[events].inputs
    names = tuple(aliases.split())
    kind = MetricKind(name, title, meaning, Formula.PROPORTION, inputs, names, (events,), (others,))
    return replace(kind, better=better)


def _conditional(name: str, title: str, tallies: str, aliases: str = "") -> MetricKind:
    """A proportion among people with one label, or one decision. Its words follow from that."""
    events, others = (TALLIES[tally].facts.items() for tally in tallies.split())
    ((fact, truth),) = events & others  # All in the denominator share this fact.
    (event,) = events - others
    meaning = f"of the people {_WHO[fact, truth]}, the share {_WHO[event]}"
    lacking = f"it has no {'positive' if truth else 'negative'} {fact}s"
    return replace(_proportion(name, title, tallies, meaning, aliases), undefined_when=lacking)


def _squared(number: Any) -> Any:
    return number * number


_KINDS = (
    _count("size", "size", "the number of people", alias="count"),
    _count("inverse_size", "inverse size", "one over the number of people"),
    _count("share", "share of people", "the share of all people whose group is known"),
    _count("positives", "number of positives", "the people whose outcome is positive", "y_true"),
    _count("negatives", "number of negatives", "the people whose outcome is negative", "y_true"),
    _conditional(
        "tpr", "true positive rate", "tp fn", "true_positive_rate recall recall_score sensitivity"
    ),
    _conditional("fpr", "false positive rate", "fp tn", "false_positive_rate"),
    _conditional("fnr", "false negative rate", "fn tp", "false_negative_rate"),
    _conditional("tnr", "true negative rate", "tn fp", "true_negative_rate specificity"),
    _conditional("precision", "precision", "tp fp", "ppv precision_score"),
    _conditional("npv", "negative predictive value", "tn fn"),
    _conditional("fdr", "false discovery rate", "fp tp"),
    _conditional("false_omission_rate", "false omission rate", "fn tn"),
    _proportion(
        "selection_rate",
        "selection rate",
        "selected rejected",
        "the share of people who get a positive decision",
    ),
    _proportion(
        "base_rate",
        "base rate",
        "positive negative",
        "the share of people whose outcome is positive",
    ),
    _proportion(
        "accuracy",
        "accuracy",
        "correct wrong",
        "the share of decisions that match the outcome",
        "accuracy_score",
        better=HIGHER,
    ),
    _proportion(
        "error_rate",
        "error rate",
        "wrong correct",
        "the share of decisions that do not match the outcome",
        "zero_one_loss",
        better=LOWER,
    ),
    _proportion(
        "scoring_rate",
        "scoring rate",
        "above_median not_above_median",
        "the share of people who score above the median of everyone",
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
        better=HIGHER,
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
        better=HIGHER,
    ),
    MetricKind(
        "cost",
        "cost of errors",
        "the average cost a person of false positives and false negatives",
        Formula.OTHER,
        _BOTH,
        events=("fp", "fn"),
        others=("tp", "tn"),
        better=LOWER,
        bounds=_NOT_NEGATIVE,
    ),
    MetricKind(
        "mean_score",
        "mean score",
        "the average score",
        Formula.MEAN,
        ("y_score",),
        bounds=_ANY,
        of_row=lambda row: row["y_score"],
    ),
    MetricKind(
        "auc",
        "AUC",
        "the chance that a person whose outcome is positive scores above one whose is negative",
        Formula.OTHER,
        _SCORED,
        ("roc_auc", "roc_auc_score"),
        undefined_when=_ONE_CLASS,
        better=HIGHER,
    ),
    MetricKind(
        "brier",
        "Brier score",
        "the average squared distance between the score and the outcome",
        Formula.MEAN,
        _SCORED,
        ("brier_score_loss",),
        of_row=lambda row: _squared(row["y_score"] - row["y_true"]),
        better=LOWER,
        needs_probabilities=True,
    ),
    MetricKind(
        "calibration_error",
        "calibration error",
        "the average distance between predicted and observed risk, over ten bands of scores",
        Formula.OTHER,
        _SCORED,
        needs_probabilities=True,
        better=LOWER,
    ),
    MetricKind(
        "mae",
        "mean absolute error",
        "the average distance between the prediction and the outcome",
        Formula.MEAN,
        _BOTH,
        ("mean_absolute_error",),
        bounds=_NOT_NEGATIVE,
        of_row=lambda row: (row["y_pred"] - row["y_true"]).abs(),
        better=LOWER,
        is_regression=True,
    ),
    MetricKind(
        "mse",
        "mean squared error",
        "the average squared distance between the prediction and the outcome",
        Formula.MEAN,
        _BOTH,
        ("mean_squared_error",),
        bounds=_NOT_NEGATIVE,
        of_row=lambda row: _squared(row["y_pred"] - row["y_true"]),
        better=LOWER,
        is_regression=True,
    ),
    MetricKind(
        "mean_prediction",
        "mean prediction",
        "the average prediction",
        Formula.MEAN,
        ("y_pred",),
        bounds=_ANY,
        of_row=lambda row: row["y_pred"],
        is_regression=True,
    ),
)

METRICS = {kind.name: kind for kind in _KINDS}
METRIC_NAMES = {name: kind for kind in _KINDS for name in (kind.name, *kind.aliases)}


def complement_of(kind: MetricKind) -> MetricKind | None:
    """The built-in proportion that is 1 minus this one, if there is one."""
    if kind.formula is not Formula.PROPORTION:
        return None
    swapped = kind.others, kind.events
    return next((twin for twin in _KINDS if (twin.events, twin.others) == swapped), None)


def _built_in(name: str) -> MetricKind:
    return METRICS[name]


def _of_baseline(name: str) -> MetricKind:
    kind = METRICS[name]
    return replace(
        kind,
        name=f"baseline({name})",
        title=f"baseline {kind.title}",
        meaning=f"under the baseline model, {kind.meaning}",
        inputs=tuple("y_baseline" if role == "y_pred" else role for role in kind.inputs),
        aliases=(),
        events=tuple(f"baseline_{tally}" for tally in kind.events),
        others=tuple(f"baseline_{tally}" for tally in kind.others),
        of_model=name,
    )


# The baseline model's form of each metric that counts decisions, by that metric's name.
OF_BASELINE = {
    kind.name: _of_baseline(kind.name)
    for kind in _KINDS
    if kind.tallies and "y_pred" in kind.inputs
}


def own_metric(name: str) -> MetricKind:
    """What `metric NAME` declares."""
    return MetricKind(
        name,
        name,
        f"the average of the column {name}",
        Formula.MEAN,
        undefined_when="it has no finite value",
        bounds=_ANY,
        of_row=lambda row: row["own"],
    )
