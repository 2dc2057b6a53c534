"""The built-in comparisons and aggregations, with their signatures and wording."""

from dataclasses import dataclass

from fairpolicy.language.metrics import METRIC_NAMES


@dataclass(frozen=True)
class ComparisonKind:
    name: str
    usage: str
    meaning: str
    modes: tuple[str, ...]


@dataclass(frozen=True)
class AggregationKind:
    """`parameter` names a second argument; without one, `many` allows any number of vectors."""

    name: str
    usage: str
    meaning: str
    parameter: str | None = None
    many: bool = False


COMPARISONS = {
    kind.name: kind
    for kind in (
        ComparisonKind(
            "one_vs_all",
            "one_vs_all(tpr)",
            "each group against each other group",
            ("ratio", "p_value"),
        ),
        ComparisonKind(
            "one_vs_mean",
            "one_vs_mean(tpr)",
            "each group against everyone together",
            ("ratio", "signed"),
        ),
        ComparisonKind(
            "one_vs_rest",
            "one_vs_rest(tpr)",
            "each group against everyone outside it",
            ("ratio", "signed", "p_value"),
        ),
        ComparisonKind(
            "one_vs_highest",
            "one_vs_highest(tpr)",
            "each group against the highest group",
            ("ratio", "signed"),
        ),
        ComparisonKind(
            "one_vs_group",
            'one_vs_group(tpr, "White")',
            "each other group against a named group",
            ("ratio", "signed", "p_value"),
        ),
    )
}

MODES = {
    "gap": "the distance between the two values",
    "ratio": "one value divided by the other",
    "signed": "one value minus the other",
    "p_value": "how often chance alone gives a gap this wide (Fisher's exact test)",
}

AGGREGATIONS = {
    kind.name: kind
    for kind in (
        AggregationKind("max", "max(one_vs_all(tpr))", "the largest value", many=True),
        AggregationKind("min", "min(tpr)", "the smallest value", many=True),
        AggregationKind("mean", "mean(one_vs_all(tpr))", "the average value", many=True),
        AggregationKind("l1", "l1(one_vs_mean(tpr))", "the total of the values"),
        AggregationKind("l2", "l2(one_vs_mean(tpr))", "the root of the total of the squares"),
        AggregationKind(
            "lq",
            "lq(one_vs_mean(tpr), 3)",
            "a total in which large values count for more as the power rises",
            "power",
        ),
        AggregationKind(
            "owa",
            "owa(one_vs_mean(tpr), [1, 2, 3])",
            "an average whose weights go by rank, from the smallest value to the largest",
            "weights",
        ),
        AggregationKind(
            "top_mean",
            "top_mean(one_vs_all(tpr), 25%)",
            "the average of the largest values",
            "fraction",
        ),
        AggregationKind(
            "share_above",
            "share_above(one_vs_all(tpr), 0.1)",
            "the share of values above a threshold",
            "threshold",
        ),
        AggregationKind(
            "share_below",
            "share_below(one_vs_all(tpr, ratio), 80%)",
            "the share of values below a threshold",
            "threshold",
        ),
    )
}

# name: (usage, meaning)
FUNCTIONS = {
    "abs": ("abs(tpr - fpr)", "the value without its sign"),
    "overall": ("overall(accuracy)", "the value for everyone together"),
    "all_in_one": ("all_in_one(tpr)", "how much a person's group tells about the event"),
}

WEIGHTS = {
    "size": "a gap that rests on a small group counts for less",
    "inverse_size": "a gap that touches a small group counts for more",
}

OPTIONS = frozenset({*MODES, "hsic"} - {"gap"})

# A policy may not define these. Frozen at syntax 1: a later built-in must give way to a
# policy's own name, so it does not belong here.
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
    if name == "cost":
        return "cost(fp = 5, fn = 1)"
    if name in FUNCTIONS:
        return FUNCTIONS[name][0]
    return COMPARISONS[name].usage if name in COMPARISONS else AGGREGATIONS[name].usage
