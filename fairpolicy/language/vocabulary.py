"""The built-in words other than metrics, with their signatures and wording.

A `phrase` is a template for `english.py`. What each word does is in `measures/`.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from fairpolicy.language.metrics import METRIC_NAMES, Formula


@dataclass(frozen=True)
class Word:
    """A function is given as an example call. `stresses` and `can_miss` finish `trade_off`."""

    usage: str
    meaning: str
    stresses: str = ""
    can_miss: str = ""
    phrase: str = ""

    @property
    def trade_off(self) -> str:
        return self.stresses and f"It stresses {self.stresses}. It can miss {self.can_miss}."


@dataclass(frozen=True)
class ComparisonKind(Word):
    """`phrase` names what a group is set against; pairs have none."""

    modes: tuple[str, ...] = ()


@dataclass(frozen=True)
class ModeKind(Word):
    """`phrase` follows `noun` for a group against another, and `of_pair` for a pair.

    A weight may scale a mode that `is_distance`, which is in the metric's own unit. For a reader
    who knows both values, `plain` says what the mode makes of them, and `relation` gives a limit.
    A mode that counts people `takes` only some formulas, and no sample weights. One that
    `standardizes` divides by the spread.
    """

    noun: str = ""
    of_pair: str = ""
    plain: str = ""
    relation: str = ""
    is_distance: bool = False
    takes: tuple[Formula, ...] = ()
    standardizes: bool = False


@dataclass(frozen=True)
class AggregationKind(Word):
    """`parameter` names a second argument; without one, `many` allows any number of vectors.

    `phrase` may hold `{value}` ("gap in …"), `{values}` ("the gaps in …") and `{parameter}`.
    `unit` is "same" as that of the values, "share" or "plain". `demand` says in words and as a
    test what the parameter must be.
    """

    parameter: str | None = None
    many: bool = False
    unit: str = "plain"
    demand: tuple[str, Callable[[float], bool]] | None = None


_W = TypeVar("_W", bound=Word)


def _by_name(*words: _W) -> dict[str, _W]:
    return {word.usage.partition("(")[0]: word for word in words}


COMPARISONS = _by_name(
    ComparisonKind(
        "one_vs_all(tpr)",
        "each group against each other group",
        "any groups that lie far apart, two blocks of groups as much as a lone one",
        "a model that serves every group equally badly",
        modes=("ratio", "p_value", "z", "smd", "flips"),
    ),
    ComparisonKind(
        "one_vs_mean(tpr)",
        "each group against everyone together",
        "a lone group that stands apart from the crowd",
        "two groups on opposite sides of the average, which can be twice the gap apart, and "
        "a large group, which pulls the average towards itself",
        "everyone together",
        modes=("ratio", "signed", "shortfall"),
    ),
    ComparisonKind(
        "one_vs_rest(tpr)",
        "each group against everyone outside it",
        "a lone group that stands apart, even a large one",
        "the gap between two small groups, as the rest is mostly the largest group",
        "everyone outside it",
        modes=("ratio", "signed", "p_value", "z", "smd", "shortfall"),
    ),
    ComparisonKind(
        "one_vs_highest(tpr)",
        "each group against the highest group",
        "how far each group lies behind the highest",
        "that the highest group may be small and high by chance, which moves every value",
        "the highest group",
        modes=("ratio", "signed", "shortfall"),
    ),
    ComparisonKind(
        'one_vs_group(tpr, "White")',
        "each other group against a named group",
        "how each group fares beside the named one",
        "gaps among the other groups",
        "the group {reference}",
        modes=("ratio", "signed", "p_value", "z", "smd", "shortfall", "flips"),
    ),
)

MODES = _by_name(
    ModeKind(
        "gap",
        "the distance between the two values",
        phrase="in {metric} between {group} and {other}",
        noun="gap",
        of_pair="in {metric} between {pair}",
        plain="The gap is {value}",
        relation="within {limit} of",
        is_distance=True,
    ),
    ModeKind(
        "ratio",
        "one value divided by the other",
        "gaps between low rates, where a point is a large part of the whole",
        "wide gaps between high rates",
        "of {group}'s {metric} to that of {other}",
        noun="ratio",
        of_pair="of the lower to the higher {metric} of {pair}",
        plain="The {first} figure is {value} of the {second}",
        relation="{limit} of",
    ),
    ModeKind(
        "signed",
        "one value minus the other",
        "the direction of a gap",
        "gaps in the direction that has no limit; in an average, opposite gaps cancel",
        "in {metric} between {group} and {other} (first minus second)",
        noun="difference",
        plain="The first minus the second is {value}",
        relation="{limit} from",
        is_distance=True,
    ),
    ModeKind(
        "p_value",
        "how often chance alone gives a gap this wide (Fisher's exact test; for a mean, Welch's)",
        "gaps that chance would rarely give",
        "a real and wide gap in a small group, where little can be shown",
        "of the gap in {metric} between {group} and {other}",
        noun="p-value",
        of_pair="of the gap in {metric} between {pair}",
        plain="The p-value, which is how often chance alone gives so wide a gap, is {value}",
        takes=(Formula.PROPORTION, Formula.MEAN),
        standardizes=True,
    ),
    ModeKind(
        "z",
        "the gap in standard errors; chance alone gives 2 or more about one time in twenty",
        "gaps that chance would rarely give, in either direction",
        "a real and wide gap in a small group; among many people even a slight gap counts",
        "of the gap in {metric} between {group} and {other}",
        noun="z-score",
        of_pair="of the gap in {metric} between {pair}",
        plain="That is {value} standard errors (chance alone seldom gives more than 2)",
        takes=(Formula.PROPORTION, Formula.MEAN),
        standardizes=True,
    ),
    ModeKind(
        "smd",
        "the gap between two averages, in standard deviations of the people in both groups",
        "gaps that are wide beside the usual differences between people, in either direction",
        "a costly gap where values vary widely; a few extreme values make any gap look small",
        "in {metric} between {group} and {other}",
        noun="standardised gap",
        of_pair="in {metric} between {pair}",
        plain="Beside the usual spread, that is {value} standard deviations",
        takes=(Formula.MEAN,),
        standardizes=True,
    ),
    ModeKind(
        "shortfall",
        "the people that a group lacks to reach the other's rate, negative if it is ahead",
        "how many people a gap touches",
        "a wide gap in a small group; it also grows with the table",
        "of people in {group} against the {metric} of {other}",
        noun="shortfall",
        plain="In people, the first group's shortfall is {value}",
        takes=(Formula.PROPORTION,),
    ),
    ModeKind(
        "flips",
        "how often one case gets different answers for two groups, beyond the model's randomness",
        "cases whose answer turns on the group, even where they cancel in the rates",
        "which group gains; with one row a group, a random model's own noise counts too",
        "in {metric} between {group} and {other}",
        noun="flip rate",
        of_pair="in {metric} between {pair}",
        plain="The answer flips between them in {value} of the sets",
        takes=(Formula.PROPORTION,),
    ),
)

AGGREGATIONS = _by_name(
    AggregationKind(
        "max(one_vs_all(tpr))",
        "the largest value",
        "the single largest value, which for gaps and errors is the worst case",
        "how many other values are nearly as large",
        "the largest {value}",
        many=True,
        unit="same",
    ),
    AggregationKind(
        "min(tpr)",
        "the smallest value",
        "the single smallest value, which for ratios and benefits is the worst case",
        "how many other values are nearly as small",
        "the smallest {value}",
        many=True,
        unit="same",
    ),
    AggregationKind(
        "mean(one_vs_all(tpr))",
        "the average value",
        "the overall amount",
        "one extreme value among many ordinary ones",
        "the average {value}",
        many=True,
        unit="same",
    ),
    AggregationKind(
        "l1(one_vs_mean(tpr))",
        "the total of the values",
        "the overall amount, which grows with the number of groups",
        "whether that amount is spread thinly or falls on one group",
        "the total of {values}",
    ),
    AggregationKind(
        "l2(one_vs_mean(tpr))",
        "the root of the total of the squares",
        "large values more than small ones, between the total and the worst case",
        "many small values; it also grows with the number of groups",
        "the root of the total of the squares of {values}",
    ),
    AggregationKind(
        "lq(one_vs_mean(tpr), 3)",
        "a total in which large values count for more as the power rises",
        "the worst case more as the power rises, and the overall amount as it falls",
        "small values at a high power, and one large value at a low one",
        "the total at power {parameter} of {values}",
        "power",
        demand=("a power above 0", lambda power: power > 0),
    ),
    AggregationKind(
        "owa(one_vs_mean(tpr), [1, 2, 3])",
        "an average whose weights go by rank, from the smallest value to the largest",
        "the ranks that have the most weight",
        "values at ranks with little weight",
        "the average of {values} (weighted {parameter} from the smallest to the largest)",
        "weights",
        unit="same",
    ),
    AggregationKind(
        "top_mean(one_vs_all(tpr), 25%)",
        "the average of the largest values",
        "the worst cases together, so that no single one decides",
        "all values outside that share, and one extreme value inside it",
        "the average of the largest {parameter} of {values}",
        "fraction",
        unit="same",
        demand=("a fraction above 0 and at most 100%", lambda fraction: 0 < fraction <= 1),
    ),
    AggregationKind(
        "share_above(one_vs_all(tpr), 0.1)",
        "the share of values above a threshold",
        "how often a value is above the threshold",
        "how far above it a value lies, and every value just under it",
        "the share of {values} that are above {parameter}",
        "threshold",
        unit="share",
    ),
    AggregationKind(
        "share_below(one_vs_all(tpr, ratio), 80%)",
        "the share of values below a threshold",
        "how often a value is below the threshold",
        "how far below it a value lies, and every value just over it",
        "the share of {values} that are below {parameter}",
        "threshold",
        unit="share",
    ),
)

TRANSFORMS = _by_name(
    Word("sqrt(mse)", "the square root, which is undefined below 0", phrase="square root"),
    Word(
        "log(tpr / fpr)",
        "the natural logarithm, which is undefined at 0 and below",
        phrase="natural logarithm",
    ),
)

FUNCTIONS = _by_name(
    *TRANSFORMS.values(),
    Word("abs(tpr - fpr)", "the value without its sign"),
    Word(
        "baseline(tpr)",
        "the value on the same rows and groups, with the baseline model's decisions",
        "what a new model changes",
        "a wide gap that the baseline model has too",
    ),
    Word(
        "macro(f1)",
        "a group's average over the classes, each set against the rest",
        "rare classes, which count as much as common ones",
        "a wide gap in one class among many; opposite gaps in two classes cancel",
    ),
    Word(
        "overall(accuracy)",
        "the value for everyone together",
        "the majority",
        "a small group for which the model does not work",
    ),
    Word(
        "all_in_one(tpr)",
        "how much a person's group tells about the event",
        "what happens to most people, as each group counts by its size",
        "a small group that is treated very differently; it also names no group",
    ),
)

WEIGHTS = _by_name(
    Word(
        "size",
        "a gap that rests on a small group counts for less",
        "gaps between large groups, which are measured best",
        "a wide gap that touches a small group",
        "small groups counting for less",
    ),
    Word(
        "inverse_size",
        "a gap that touches a small group counts for more",
        "small groups, which are easily overlooked",
        "a wide gap between large groups; chance in a tiny group can also decide the score",
        "small groups counting for more",
    ),
)

# Of each side of a controlled comparison, the share that must be in layers that hold both.
LEAST_COMPARED = 0.8
CONTROLLING = Word(
    "controlling",
    "like with like: people are compared only within layers that share these values, and the "
    f"layers are then combined (Mantel-Haenszel); it cannot pass unless {LEAST_COMPARED:.0%} of "
    "each side are compared",
    "the gap that remains among like people, even where each layer is too small to show it",
    "a bias that works through a control, and opposite gaps in different layers, which cancel",
)

# The choices that are made by writing no word.
VALUE_BY_VALUE = Word(
    "",
    "each value is judged by itself",
    "the worst case, since one group or pair beyond the limit is enough",
    "how many values lie just inside the limit",
)
NO_COMPARISON = Word(
    "",
    "each group's own value, set against no other",
    "how well groups are served, so that treating all of them worse gains nothing",
    "a wide gap between groups that are all within the limit",
)

_HSIC = Word("hsic", "the Hilbert-Schmidt independence criterion, in place of mutual information")
WORDS: dict[str, Word] = {**COMPARISONS, **AGGREGATIONS, **FUNCTIONS, **MODES, "hsic": _HSIC}
OPTIONS = frozenset({*MODES, "hsic"} - {"gap"})

# A policy may not define these. The list never grows: a later built-in gives way to a policy's
# own name.
RESERVED = frozenset(
    """
    size inverse_size share positives negatives selection_rate base_rate tpr fpr fnr tnr
    precision npv fdr false_omission_rate accuracy error_rate balanced_accuracy f1 cost
    mean_score scoring_rate auc brier calibration_error mae mse mean_prediction
    count true_positive_rate recall recall_score sensitivity false_positive_rate
    false_negative_rate true_negative_rate specificity ppv precision_score accuracy_score
    zero_one_loss balanced_accuracy_score f1_score roc_auc roc_auc_score brier_score_loss
    mean_absolute_error mean_squared_error
    one_vs_all one_vs_mean one_vs_rest one_vs_highest one_vs_group all_in_one overall abs
    max min mean lq l1 l2 owa top_mean share_above share_below ratio signed p_value hsic
    """.split()
)

CALLABLE = frozenset({*COMPARISONS, *AGGREGATIONS, *FUNCTIONS, "cost"})
BUILT_IN = frozenset({*METRIC_NAMES, *CALLABLE, *OPTIONS})


def usage(name: str) -> str:
    """An example call of a built-in function."""
    return "cost(fp = 5, fn = 1)" if name == "cost" else WORDS[name].usage


def aggregation_name(kind: str, parameters: tuple[float, ...]) -> str:
    """The key of AGGREGATIONS that says it best: `lq` at power 1 is `l1`."""
    return f"l{parameters[0]:.0f}" if kind == "lq" and parameters[0] in {1, 2} else kind
