"""What each row adds to the sums of its bucket, and how a statistic's term is read from those."""

import narwhals as nw
import numpy as np

from fairpolicy._arrays import Floats, Mask, without_residue
from fairpolicy.inputs.buckets import (
    FINITE,
    WEIGHTS,
    Buckets,
    flag,
    is_fractional,
    number,
    state_of,
)
from fairpolicy.inputs.tabulate.plan import TablePlan
from fairpolicy.measures.sums import Term

MISTAKEN = "mistaken"  # counts the rows whose prediction, as a number, is not their outcome
SELECTED_PREFIX = "chosen_"  # starts the names of the sums over the people who were selected

_Inputs = dict[str, nw.Expr | float]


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
    """Everything of which the engine finds the least and the greatest, by name."""
    extremes = {alias: number(alias) for alias in plan.numbers}
    for term in plan.terms:
        if term.merge != "sum":
            for name, inputs in _cases(plan, term).items():
                extremes[name] = term.expression(None, inputs)
    return extremes


def row_weights(plan: TablePlan, people: nw.Expr | None) -> dict[str, nw.Expr]:
    """Those of the `WEIGHTS` that differ from the one before."""
    weights = {} if people is None else {"people": people}
    if plan.reads("sample_weight"):
        weights["weight"] = _times(people, number("sample_weight"))
        if plan.needs.spread:
            weights["w2_weight"] = weights["weight"] * number("sample_weight")
    return weights


def row_inputs(plan: TablePlan, term: Term, label: nw.Expr | int) -> _Inputs:
    """What a term is computed from, for a row whose label is known."""
    inputs, *if_positive = _cases(plan, term).values()
    return inputs | {"y_true": label} if if_positive else inputs


def term_totals(plan: TablePlan, buckets: Buckets, label: Mask, term: Term) -> Floats:
    """A term of each bucket, given whether its label is positive."""
    if term.mean is None:
        if term.merge == "max":
            return buckets.floats("max_sample_weight")
        return buckets.weighed(term.power)
    prefix = "" if term.merge == "sum" else f"{term.merge}_"
    cases = [buckets.floats(prefix + name) for name in _cases(plan, term)]
    totals = np.where(label, cases[-1], cases[0])
    if not term.can_cancel:
        return totals
    alias = plan.own_metrics[term.mean.name] if term.mean.is_own else term.mean.inputs[0]
    largest = np.maximum(abs(buckets.floats(f"min_{alias}")), abs(buckets.floats(f"max_{alias}")))
    return without_residue(totals, largest * buckets.weighed(term.power))


def _sums_over(plan: TablePlan, people: nw.Expr | None) -> dict[str, nw.Expr]:
    sums = row_weights(plan, people)
    for term in plan.terms:
        if term.merge == "sum":
            weight = next((sums[name] for name in WEIGHTS[term.power :: -1] if name in sums), None)
            for name, inputs in _cases(plan, term).items():
                sums[name] = term.expression(weight, inputs)
    if plan.chances:
        return sums | plan.chances.summed({"people": None, **sums})
    if "y_true" in plan.needs.classes and "y_score" in plan.numbers:
        # These show whether the scores run against the outcomes.
        sums["scores"] = _times(people, score_of_row(plan))
        sums["squared_scores"] = sums["scores"] * score_of_row(plan)
    return sums


def _cases(plan: TablePlan, term: Term) -> dict[str, _Inputs]:
    """What a term is computed from, by the name of its column among the buckets.

    Which label is positive is settled later, so a term that reads it is summed for both.
    """
    mean = term.mean
    assert mean is not None
    name = f"term{plan.terms.index(term)}"
    inputs: _Inputs = {role: number(role) for role in mean.inputs}
    if mean.needs_probabilities and plan.roles.low_is_good:
        inputs["y_score"] = 1 - number("y_score")
    if mean.is_own:
        inputs["own"] = number(plan.own_metrics[mean.name])
    if "y_true" in inputs and not mean.is_regression:
        return {f"{name}_if{label}": inputs | {"y_true": label} for label in (0, 1)}
    return {name: inputs}


def _times(weight: nw.Expr | None, value: nw.Expr) -> nw.Expr:
    return value if weight is None else weight * value
