"""The built-in metrics: their inputs, formulas and wording. `measures/metrics.py` computes them."""

from dataclasses import dataclass, replace
from enum import Enum
from itertools import product
from typing import NamedTuple

from fairpolicy.language.recipes import ROLES, Applied, Column, Recipe, RowNumber

HIGHER, LOWER = 1, -1
MAX_CLASSES = 100  # for a mean over the classes, each of which has sums of its own


class Formula(Enum):
    COUNT = "count"  # people, never sample-weighted
    PROPORTION = "proportion"  # events / (events + others), each a sum of tallies
    MEAN = "mean"  # of a number that each row has
    RATIO = "ratio"  # of two sums over the rows
    MACRO = "macro"  # the mean of another metric over the classes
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


class _Tallies(dict[str, RowClass]):
    """It also knows those of a policy's own metrics, whose names `own_metric` makes."""

    def __missing__(self, name: str) -> RowClass:
        _, answer, metric = name.split(" ", 2)
        facts = {where_fact(metric): True}
        if answer != "rows":
            facts[event_fact(metric)] = answer == "yes"
        return RowClass(answer.capitalize(), facts)


def where_fact(metric: str) -> str:
    return f"counts for {metric}"


def event_fact(metric: str) -> str:
    return f"is an event of {metric}"


TALLIES = _Tallies(
    {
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
)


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
    """A mean, a ratio and a policy's own share have a `recipe`. `among` names the tally of the rows
    that a mean is over, if that is not all of them.

    `y_true` and `y_pred` are classes, 0 or 1, unless the metric `is_regression`. One that
    `takes_either` reads them as classes only where something else does. `better` is the
    way in which a group is served better, or 0 where only a policy can say that. A
    metric of the baseline model names in `of_model` the same metric of the model itself. A `macro`
    is the mean of the metric `of_each_class` over so many `classes`.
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
    recipe: Recipe | None = None
    among: str | None = None
    is_regression: bool = False
    takes_either: bool = False
    needs_probabilities: bool = False
    better: int = 0
    of_model: str = ""
    of_each_class: str = ""
    classes: int = 0

    @property
    def tallies(self) -> tuple[str, ...]:
        return self.events + self.others

    @property
    def is_own(self) -> bool:
        return not (self.of_model or self.classes) and METRICS.get(self.name) != self

    @property
    def is_computed(self) -> bool:
        """Whether it is a policy's own, and more than the mean of the column of its name."""
        return self.is_own and self != own_metric(self.name)

    def mean_of(self, part: str, number: RowNumber) -> "MetricKind":
        """A mean over the same rows, whose sums a ratio is made of."""
        assert self.recipe
        recipe = replace(self.recipe, form="mean", numbers=(number,))
        return replace(self, name=f"{part} of {self.name}", formula=Formula.MEAN, recipe=recipe)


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


_TRUE, _PREDICTED, _SCORE = (Column(role, is_role=True) for role in ROLES)


def _mean(operator: str, *operands: RowNumber) -> Recipe:
    return Recipe("mean", (Applied(operator, operands),))


def _less(one: RowNumber, other: RowNumber) -> RowNumber:
    return Applied("-", (one, other))


# The chance that the score gave to the outcome that came.
_CHANCE_OF_OUTCOME = Applied("abs", (_less(_less(1.0, _TRUE), _SCORE),))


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
        recipe=Recipe("mean", (_SCORE,)),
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
        recipe=_mean("square", _less(_SCORE, _TRUE)),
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
        recipe=_mean("abs", _less(_PREDICTED, _TRUE)),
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
        recipe=_mean("square", _less(_PREDICTED, _TRUE)),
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
        recipe=Recipe("mean", (_PREDICTED,)),
        is_regression=True,
    ),
    MetricKind(
        "mean_outcome",
        "mean outcome",
        "the average outcome",
        Formula.MEAN,
        ("y_true",),
        bounds=_ANY,
        recipe=Recipe("mean", (_TRUE,)),
        takes_either=True,
    ),
    MetricKind(
        "mean_error",
        "mean error",
        "the average of the score, or else the prediction, less the outcome",
        Formula.MEAN,
        _SCORED,
        bounds=_ANY,
        recipe=Recipe("mean", (_less(_SCORE, _TRUE),)),
        takes_either=True,
    ),
    MetricKind(
        "log_loss",
        "log loss",
        "the average of minus the logarithm of the chance that the score gave to the outcome",
        Formula.MEAN,
        _SCORED,
        bounds=_NOT_NEGATIVE,
        recipe=_mean("surprise", _CHANCE_OF_OUTCOME),
        better=LOWER,
        needs_probabilities=True,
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


def over_classes(kind: MetricKind, classes: int) -> MetricKind:
    return MetricKind(
        f"macro({kind.name})",
        f"class-averaged {kind.title}",
        f"the average of the {kind.title} over the {classes} classes, each set against the rest",
        Formula.MACRO,
        _BOTH,
        undefined_when=f"for one of the classes {kind.undefined_when}",
        better=kind.better,
        of_each_class=kind.name,
        classes=classes,
    )


def own_metric(name: str, recipe: Recipe | None = None, meaning: str = "") -> MetricKind:
    """What `metric NAME` declares. With no recipe, it is the mean of the column of that name."""
    recipe = recipe or Recipe("mean", (Column(name),))
    kind = MetricKind(
        name,
        name,
        meaning or f"the average of the column {name}",
        Formula.MEAN,
        recipe.roles,
        undefined_when="it has no finite value",
        bounds=_ANY,
        recipe=recipe,
        takes_either=bool(recipe.roles),
    )
    if recipe.where:
        kind = replace(kind, among=f"own rows {name}", undefined_when="none of its rows counts")
    if recipe.form == "share":
        tallies = (f"own yes {name}",), (f"own no {name}",)
        return replace(
            kind,
            formula=Formula.PROPORTION,
            events=tallies[0],
            others=tallies[1],
            bounds=(0.0, 1.0),
        )
    if recipe.form == "ratio":
        return replace(
            kind,
            formula=Formula.RATIO,
            bounds=_NOT_NEGATIVE,
            undefined_when="the sum that it divides by is 0",
        )
    return kind
