"""What each row adds to the sums of its bucket, and how a statistic's term is read from those."""

import math
from collections.abc import Mapping

import narwhals as nw
import numpy as np

from fairpolicy._arrays import Floats, without_residue
from fairpolicy.inputs.buckets import (
    FINITE,
    WEIGHTS,
    Buckets,
    flag,
    is_fractional,
    number,
    state_of,
)
from fairpolicy.inputs.tabulate.formulas import Value
from fairpolicy.inputs.tabulate.own_metrics import Facts
from fairpolicy.inputs.tabulate.plan import TablePlan
from fairpolicy.language.recipes import Column, RowNumber
from fairpolicy.measures.sums import Term

MISTAKEN = "mistaken"  # counts the rows whose prediction, as a number, is not their outcome
MISSCORED = "misscored"  # likewise for the score
OUTCOMES = "outcomes"  # their sum, where they are read as numbers beside scores
SELECTED_PREFIX = "chosen_"  # starts the names of the sums over the people who were selected


def score_of_row(plan: TablePlan) -> nw.Expr:
    """The score, turned round if need be, so that a high one is positive."""
    return number("y_score") * -1 if plan.roles.low_is_good else number("y_score")


def people_of_row(plan: TablePlan) -> nw.Expr | None:
    """How many people a row stands for. None means 1."""
    return number("count") if plan.reads("count") else None


def rejected_and_selected() -> tuple[nw.Expr, nw.Expr]:
    """The two sets of people that a row stands for, if it counts those selected."""
    selected = nw.when(state_of("selected") == FINITE).then(number("selected")).otherwise(0.0)
    return number("count") - selected, selected


def row_sums(plan: TablePlan) -> dict[str, nw.Expr]:
    """Everything that the engine adds up, by name."""
    if plan.reads("selected"):
        rejected, selected = rejected_and_selected()
        sums = _sums_over(plan, rejected)
        sums |= {SELECTED_PREFIX + name: term for name, term in _sums_over(plan, selected).items()}
    else:
        sums = _sums_over(plan, people_of_row(plan))
    for role in ("count", "selected"):
        if plan.reads(role):
            sums[f"{role}_fractional"] = flag(is_fractional(role))
    if {"y_true", "y_pred"} <= plan.needs.numbers:
        sums[MISTAKEN] = flag(number("y_true") != number("y_pred"))
    return sums


def row_extremes(plan: TablePlan) -> dict[str, nw.Expr]:
    """Everything of which the engine finds the least or the greatest. Each costs as a sum does."""
    numbers = {alias: number(alias) for alias in plan.numbers}
    cancelling = {_alias_if_plain(plan, term) for term in plan.terms if term.can_cancel}
    for alias in plan.own_metrics.numbers.keys() - cancelling:
        del numbers[alias]
    extremes = both_ends(numbers | dict(plan.own_metrics.row_values().values()))
    for term in plan.terms:
        if term.merge != "sum":
            extremes |= {f"{term.merge}_{name}": each for name, each in _cases(plan, term).items()}
    return extremes


def both_ends(values: Mapping[str, nw.Expr]) -> dict[str, nw.Expr]:
    return {f"{end}_{name}": value for name, value in values.items() for end in ("min", "max")}


def row_weights(plan: TablePlan, people: nw.Expr | None) -> dict[str, nw.Expr]:
    """Those of the `WEIGHTS` that differ from the one before."""
    weights = {} if people is None else {"people": people}
    if plan.reads("sample_weight"):
        weights["weight"] = _times(people, number("sample_weight"))
        if plan.needs.spread:
            weights["w2_weight"] = weights["weight"] * number("sample_weight")
    return weights


def term_of_row(plan: TablePlan, term: Term, classes: Mapping[str, Value]) -> nw.Expr:
    """A term's number to its degree, for a row whose classes are known."""
    mean = term.mean
    assert mean
    turned = mean.needs_probabilities and plan.roles.low_is_good
    value = plan.own_metrics.for_metric(mean).value(_formula(term), classes, turned)
    # A row in which a policy's own number is undefined is refused, unless it does not count.
    if isinstance(value, float):
        value = nw.lit(value if math.isfinite(value) else 0.0, nw.Float64)
    elif mean.is_computed:
        value = nw.when(value.is_finite()).then(value).otherwise(0.0)
    return value * value if term.degree == 2 else value


def term_totals(plan: TablePlan, buckets: Buckets, facts: Facts, term: Term) -> Floats:
    """A term of each bucket, given whether its label and its decision are positive."""
    if term.mean is None:
        if term.merge == "max":
            return buckets.floats("max_sample_weight")
        return buckets.weighed(term.power)
    prefix, formula = "" if term.merge == "sum" else f"{term.merge}_", _formula(term)
    cases = [buckets.floats(prefix + name) for name in _cases(plan, term)]
    totals: Floats = np.choose(
        plan.own_metrics.for_metric(term.mean).case_of(formula, facts), cases
    )
    alias = _alias_if_plain(plan, term)
    if not term.can_cancel or alias not in plan.numbers:
        return totals
    largest = np.maximum(abs(buckets.floats(f"min_{alias}")), abs(buckets.floats(f"max_{alias}")))
    return without_residue(totals, largest * buckets.weighed(term.power))


def _sums_over(plan: TablePlan, people: nw.Expr | None) -> dict[str, nw.Expr]:
    sums = row_weights(plan, people)
    for term in plan.terms:
        if term.merge == "sum":
            weight = next((sums[name] for name in WEIGHTS[term.power :: -1] if name in sums), None)
            sums |= {name: _times(weight, value) for name, value in _cases(plan, term).items()}
    if plan.chances:
        return sums | plan.chances.summed({"people": None, **sums})
    if "y_true" in (*plan.needs.classes, *plan.numbers) and "y_score" in plan.numbers:
        # These show whether the scores run against the outcomes.
        sums["scores"] = _times(people, score_of_row(plan))
        sums["squared_scores"] = sums["scores"] * score_of_row(plan)
        if "y_true" not in plan.needs.classes:
            sums[OUTCOMES] = _times(people, number("y_true"))
            sums["squared_outcomes"] = sums[OUTCOMES] * number("y_true")
            sums["scored_outcomes"] = sums[OUTCOMES] * score_of_row(plan)
            sums[MISSCORED] = flag(number("y_true") != number("y_score"))
    return sums


def _formula(term: Term) -> RowNumber:
    assert term.mean and term.mean.recipe
    return term.mean.recipe.numbers[0]


def _alias_if_plain(plan: TablePlan, term: Term) -> str:
    """That of the column, if the term's formula is nothing more."""
    formula = _formula(term)
    return plan.own_metrics.alias(formula) if isinstance(formula, Column) else ""


def _cases(plan: TablePlan, term: Term) -> dict[str, nw.Expr]:
    """A term for each way in which the classes can fall, by its column's name among the buckets."""
    assert term.mean
    cases = plan.own_metrics.for_metric(term.mean).cases(_formula(term))
    name = f"term{plan.terms.index(term)}"
    return {f"{name}_{index}": term_of_row(plan, term, case) for index, case in enumerate(cases)}


def _times(weight: nw.Expr | None, value: nw.Expr) -> nw.Expr:
    return value if weight is None else weight * value
