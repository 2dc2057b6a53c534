"""The causes of an undefined value in words, and what would mend each."""

from collections.abc import Iterable, Sequence
from typing import assert_never

from fairpolicy._arrays import Ints
from fairpolicy.cells.panel import Panel
from fairpolicy.cells.pools import WITH_OUR_METRICS
from fairpolicy.errors import counted, listing, printable
from fairpolicy.judge import undefined
from fairpolicy.judge.controls import MatchedPeople
from fairpolicy.judge.evaluator import Evaluator
from fairpolicy.judge.undefined import Cause, Lacking, causes_in_row, find_causes
from fairpolicy.language.expressions import Node
from fairpolicy.language.vocabulary import LEAST_COMPARED
from fairpolicy.measures.comparisons import Pool
from fairpolicy.measures.metrics import measure_of
from fairpolicy.results.wording import group_text

_LACKING = {
    Lacking.STATED_VALUE: "the frame has no value there",
    Lacking.STATED_VALUE_AND_SIZES: (
        "the frame has no value there, and no `count` column to show whether the group is merely "
        "empty"
    ),
    Lacking.ESTIMATED_PEOPLE: "the people that it is a share of are estimated at 0 or less",
    Lacking.DISTINCT_CHANCES: (
        "the chances cannot tell the groups apart, as one is always 0 or they vary too little"
    ),
}
_USUAL_REMEDY = "Data in which it has a value would settle it."
_REMEDIES: dict[type[Cause], str] = {
    undefined.MetricDoubted: "",  # Its sentence already says what to do.
    undefined.NoGroupLeft: "More people in each group would settle it.",
    undefined.NoSecondGroup: "Enough people in a second group would settle it.",
    undefined.NoReferenceGroup: "Enough people in that group would settle it.",
    undefined.RatioOfNegative: "A limit on the gap would settle it.",
    undefined.RatioOverZero: "Data in which it is above 0 would settle it.",
    MatchedPeople: "Fewer and larger layers would settle it.",
}


def causes(evaluator: Evaluator, root: Node, rows: Ints) -> dict[int, list[str]]:
    """Finds and words the causes in each of the block's `rows` that may have any."""
    by_row = find_causes(evaluator, root, rows)
    return {row: cause_texts(in_row, evaluator.panel) for row, in_row in by_row.items()}


def first_causes(evaluator: Evaluator, root: Node) -> list[str]:
    """Finds and words the causes in the block's first stratum."""
    return cause_texts(causes_in_row(evaluator, root), evaluator.panel)


def cause_texts(causes: Iterable[Cause], panel: Panel) -> list[str]:
    return list(dict.fromkeys(cause_text(cause, panel) for cause in causes))


def remedy_of(cause: Cause) -> str:
    return _REMEDIES.get(type(cause), _USUAL_REMEDY)


def cause_text(cause: Cause, panel: Panel) -> str:
    def for_groups(groups: Sequence[int]) -> str:
        return f" for {named_groups(panel, groups)}" if groups else ""

    match cause:
        case undefined.MetricUndefined():
            return undefined_metric_text(cause.metric.name, cause, panel)
        case undefined.MetricDoubted(metric, pool, groups):
            return (
                f"The frame's {metric.name} for {_pool_text(panel, pool, groups)} may stand for a "
                "value that could not be measured, and the frame has no counts to tell. "
                f"Build it with {WITH_OUR_METRICS}."
            )
        case undefined.NoGroupLeft():
            return "No group is left to judge."
        case undefined.NoSecondGroup(groups):
            left = f"only {named_groups(panel, groups)}" if groups else "none"
            return f"A comparison needs two groups, and there is {left}."
        case undefined.NoReferenceGroup(reference, is_ignored, groups):
            state = "is ignored" if is_ignored else "has no rows"
            others = named_groups(panel, groups)
            return f"The reference group {group_text(reference)} {state}; the groups are {others}."
        case undefined.OutsideDomain(expression, operand, groups):
            why = f"{operand} is outside its domain"
            return f"{expression} is undefined{for_groups(groups)}: {why}."
        case undefined.ArithmeticUndefined(expression, groups):
            return f"{expression} divides by zero or overflows{for_groups(groups)}."
        case undefined.PooledDivisionByZero(expression):
            return f"{expression} divides by zero for the pooled rows."
        case undefined.RatioOfNegative(operand, groups):
            who = named_groups(panel, groups) if groups else "the pooled rows"
            return f"A ratio has no meaning below 0, and {operand} is negative for {who}."
        case undefined.RatioOverZero(operand, groups, pools):
            who = named_groups(panel, groups) if groups else counted(pools, "pool")
            return f"The ratio divides by zero: {operand} is 0 for {who}."
        case undefined.NoSpread(mode, operand, is_mean, groups):
            why = f"{operand} is 0 on both sides, or 1 on both"
            if is_mean:
                why = f"a side has one person, or {operand} hardly varies beside its size"
            return f"{mode} is undefined{for_groups(groups)}: {why}."
        case undefined.LayersAlike(operand, is_ratio):
            if is_ratio:
                return f"The ratio divides by zero: {operand} is 0 in the layers compared."
            return f"In no layer do the people who are compared differ in {operand}."
        case MatchedPeople():
            return _matched_text(cause)
        case undefined.DefinitionMisfit(error):
            return f"It does not fit here: {error}."
    assert_never(cause)


def undefined_metric_text(subject: str, cause: undefined.MetricUndefined, panel: Panel) -> str:
    """The sentence calls the metric `subject`."""
    if cause.lacking is Lacking.PEOPLE:
        why = cause.metric.kind.undefined_when
        if measure_of(cause.metric).on(panel.cells.sums).kind.of_each_class == "tpr":
            why = "its labels lack one of the classes"
        if len(cause.groups) > 1:
            why = why.replace("it has", "they have").replace("its labels", "the labels of each")
    else:
        why = _LACKING[cause.lacking]
    return f"{subject} is undefined for {_pool_text(panel, cause.pool, cause.groups)}: {why}."


def named_groups(panel: Panel, groups: Sequence[int]) -> str:
    return listing([group_text(panel.names[group]) for group in groups], 5)


def side_names(matched: MatchedPeople) -> tuple[str, str]:
    against = group_text(matched.against) if matched.against else "everyone else"
    return group_text(matched.group), against


def _pool_text(panel: Panel, pool: Pool, groups: Sequence[int]) -> str:
    if pool == "overall":
        return "everyone together"
    names = named_groups(panel, groups)
    return f"those outside {names}" if pool == "rest" else names


def _matched_text(matched: MatchedPeople) -> str:
    sides = zip(matched.people, matched.of, side_names(matched), strict=True)
    compared = " with ".join(f"{people:,} of {total:,} ({who})" for people, total, who in sides)
    text = (
        f"Controlling for {printable(listing(matched.controls))} compares {compared}, "
        f"in {counted(matched.layers, 'layer')}."
    )
    if matched.are_too_few:
        text += f" With under {LEAST_COMPARED:.0%} of either side, that cannot pass."
    return text
