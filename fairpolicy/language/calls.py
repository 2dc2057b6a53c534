"""Checks each built-in function's arguments and builds its typed node."""

from dataclasses import replace

from fairpolicy.errors import listing
from fairpolicy.language import expressions as typed
from fairpolicy.language.baselines import has_no_baseline, on_baseline
from fairpolicy.language.combinations import CONTROLS, refuses
from fairpolicy.language.expressions import Expression, Shape
from fairpolicy.language.faults import Faults, Reported
from fairpolicy.language.metrics import MAX_CLASSES, METRICS, Formula, over_classes
from fairpolicy.language.vocabulary import (
    AGGREGATIONS,
    CALLABLE,
    COMPARISONS,
    MODES,
    OPTIONS,
    TRANSFORMS,
    WEIGHTS,
    usage,
)
from fairpolicy.syntax import tree

_Operands = tuple[Expression, ...]

_HINTS_ON_MODES = {
    ("one_vs_all", "signed"): 'pairs have no order; write one_vs_group(m, "name", signed)',
    ("one_vs_all", "shortfall"): "pairs have no order; write one_vs_highest(m, shortfall)",
    **{
        ("one_vs_mean", mode): f"a group is part of the mean; write one_vs_rest(m, {mode})"
        for mode in ("p_value", "z", "smd")
    },
    **{
        ("one_vs_highest", mode): (
            f"a tiny top group would make every gap look like chance; write one_vs_all(m, {mode})"
        )
        for mode in ("p_value", "z")
    },
    ("one_vs_highest", "smd"): "the highest average need not be the furthest; use one_vs_all",
}
_HINTS_ON_CONTROLS = {
    "one_vs_mean": "a group is part of the mean; write one_vs_rest",
    "one_vs_highest": "each layer may have another highest group; write one_vs_all",
}
_MEANS = "mean_score, mean_prediction, mae, mse, brier or a `metric` of your own"


def operands_of(call: tree.Call) -> list[tree.Node]:
    """The arguments that are expressions, as opposed to modes, group names and lists."""
    name, arguments = call.name.text, list(call.arguments)
    if name == "cost":
        return [argument.value for argument in arguments if isinstance(argument, tree.Keyword)]
    if name in COMPARISONS or name in {"all_in_one", "owa"} or name not in CALLABLE:
        return arguments[:1]
    return arguments


def build_call(call: tree.Call, operands: _Operands, classes: int, faults: Faults) -> Expression:
    """`classes` is the number that the outcome turns through, or 0."""
    name = call.name.text
    if not call.arguments:
        raise _misused(call, faults, "needs arguments")
    if name in AGGREGATIONS:
        return _aggregation(call, operands, faults)
    if call.weight:
        raise faults.add(
            call.weight.span,
            f"`{name}` is no aggregation, so it takes no weight",
            "put the weight after the aggregation: max(one_vs_all(tpr)) weighted by size",
        )
    if name == "cost":
        return _cost(call, operands, faults)
    if name in COMPARISONS:
        return _comparison(call, operands[0], faults)
    if name == "all_in_one":
        options = [_word(argument) for argument in call.arguments[1:]]
        if options not in ([], ["hsic"]):
            raise _misused(call, faults, "takes a proportion and, optionally, `hsic`")
        _require_proportion(operands[0], "all_in_one", faults)
        return typed.Dependence(operands[0], hsic=bool(options))
    if len(operands) != 1:
        raise _misused(call, faults, "takes one argument")
    if name == "abs":
        return typed.Absolute(operands[0])
    if name == "baseline":
        return _baseline(operands[0], faults)
    if name == "macro":
        return _macro(call, operands[0], classes, faults)
    if name in TRANSFORMS:
        return typed.Transform(operands[0], name)
    _require_metric(operands[0], name, faults)
    return typed.Overall(operands[0])


def _misused(call: tree.Call, faults: Faults, problem: str) -> Reported:
    name = call.name.text
    return faults.add(call.span, f"`{name}` {problem}", f"for example: {usage(name)}")


def _word(node: tree.Node) -> str:
    return node.text if isinstance(node, tree.Name) else ""


def _cost(call: tree.Call, operands: _Operands, faults: Faults) -> Expression:
    names = [
        argument.name.text if isinstance(argument, tree.Keyword) else ""
        for argument in call.arguments
    ]
    if sorted(names) != ["fn", "fp"]:
        raise _misused(call, faults, "needs the costs `fp` and `fn`, each once and by name")
    costs = dict(zip(names, (_constant(operand, faults) for operand in operands), strict=True))
    if min(costs.values()) < 0:
        raise _misused(call, faults, "takes no negative cost")
    return typed.Metric(METRICS["cost"], (costs["fp"], costs["fn"]))


def _baseline(operand: Expression, faults: Faults) -> Expression:
    if metric := has_no_baseline(operand):
        raise faults.add(
            operand.span,
            f"`baseline` reads only decisions, outcomes and counts, and not `{metric.name}`",
            "only the baseline model's yes or no is known; use a rate such as selection_rate",
        )
    return on_baseline(operand)


def _macro(call: tree.Call, operand: Expression, classes: int, faults: Faults) -> Expression:
    if not isinstance(operand, typed.Metric) or not _is_of_one_class(operand):
        raise _misused(call, faults, "takes one rate that sets decisions against outcomes")
    if not classes:
        raise faults.add(
            call.span,
            "`macro` averages over the classes, and the policy lists none",
            'write `positive outcome when y_true in each of "a", "b", "c"`, and the same for '
            "the decision",
        )
    if classes > MAX_CLASSES:
        problem = f"`macro` takes at most {MAX_CLASSES} classes, and there are {classes:,}"
        raise faults.add(call.span, problem, "judge `accuracy`, or each class by itself")
    return typed.Metric(over_classes(operand.kind, classes))


def _is_of_one_class(metric: typed.Metric) -> bool:
    kind = metric.kind
    is_plain = kind.name in METRICS and not (kind.is_own or metric.costs)
    return is_plain and bool(kind.tallies) and {"y_true", "y_pred"} <= set(kind.inputs)


def _constant(operand: Expression, faults: Faults) -> float:
    value = typed.constant_value(operand, rounding=0)
    if value is None:
        raise faults.add(
            operand.span, "a fixed number is needed here", "write a number such as 2 or 25%"
        )
    return value


def _require_metric(operand: Expression, function: str, faults: Faults) -> None:
    folded = (typed.Comparison, typed.Aggregation, typed.Dependence)
    is_folded = any(isinstance(node, folded) for node in typed.walk(operand))
    if operand.shape is not Shape.GROUP or is_folded:
        raise faults.add(
            operand.span,
            f"`{function}` takes a metric, or arithmetic on metrics",
            f"for example: {usage(function)}",
        )


def _require_proportion(operand: Expression, function: str, faults: Faults, hint: str = "") -> None:
    if typed.proportion_in(operand) is None:
        raise faults.add(
            operand.span,
            f"`{function}` needs a proportion of people, and `{operand.text}` is not one",
            hint or "use a rate such as selection_rate, tpr, fpr, precision or accuracy",
        )


def _comparison(call: tree.Call, operand: Expression, faults: Faults) -> Expression:
    name = call.name.text
    extra = list(call.arguments[1:])
    _require_metric(operand, name, faults)
    reference = None
    if name == "one_vs_group":
        named = extra.pop(0) if extra else None
        items = named.items if isinstance(named, tree.List) else (named,)
        values = tuple(item.text.strip() for item in items if isinstance(item, tree.Text))
        if not values or len(values) < len(items) or not all(values):
            raise _misused(call, faults, "needs the name of a group, in double quotes")
        reference = typed.Reference(values)
    if not extra:
        return typed.Comparison(operand, name, "gap", reference)
    mode = _word(extra[0])
    modes = list(COMPARISONS[name].modes)
    if len(extra) > 1:
        raise _misused(call, faults, "has too many arguments")
    if mode not in modes:
        hint = _HINTS_ON_MODES.get((name, mode))
        if hint is None and mode not in OPTIONS:
            hint = faults.guess(mode, modes)
        raise faults.add(
            extra[0].span,
            f"the last argument of `{name}` can only be {listing(modes, last='or')}",
            hint or "leave it out for the plain gap, and compare one metric in each call",
        )
    _require_formula(operand, mode, faults)
    return typed.Comparison(operand, name, mode, reference)


def _require_formula(operand: Expression, mode: str, faults: Faults) -> None:
    takes = MODES[mode].takes
    if Formula.MEAN in takes and typed.is_mean(operand):
        return
    if takes == (Formula.MEAN,):
        problem = f"`{mode}` needs a mean, and `{operand.text}` is not one"
        raise faults.add(operand.span, problem, f"use {_MEANS}; for a rate, use the plain gap")
    if Formula.MEAN in takes and not typed.proportion_in(operand):
        problem = f"`{mode}` needs a proportion or a mean, and `{operand.text}` is neither"
        raise faults.add(operand.span, problem, f"use a rate such as selection_rate, or {_MEANS}")
    if takes:
        _require_proportion(operand, mode, faults)


def controlled(
    call: tree.Call, built: Expression, controls: tuple[str, ...], faults: Faults
) -> Expression:
    name = call.name.text
    if not isinstance(built, typed.Comparison) or refuses(CONTROLS, name, "any other comparison"):
        raise faults.add(
            call.span,
            f"`controlling for` follows one_vs_group, one_vs_rest or one_vs_all, and not `{name}`",
            _HINTS_ON_CONTROLS.get(name)
            or "put it straight after the comparison: max(one_vs_all(tpr) controlling for job)",
        )
    if refuses(CONTROLS, built.mode, "any other mode"):
        raise faults.add(
            call.arguments[-1].span,
            f"`{built.mode}` has no form that combines layers, so it cannot be controlled",
            "control the gap, signed, ratio, z or p_value; or judge each layer apart with `within`",
        )
    if not typed.is_mean(built.operand):
        hint = f"use a rate such as selection_rate or tpr, or {_MEANS}"
        _require_proportion(built.operand, "controlling for", faults, hint)
    elif MODES[built.mode].standardizes:
        problem = f"`{built.mode}` combines the layers of a proportion, and not of a mean"
        raise faults.add(call.arguments[-1].span, problem, "control the gap, signed or ratio")
    return replace(built, controls=controls)


def _aggregation(call: tree.Call, operands: _Operands, faults: Faults) -> Expression:
    name = call.name.text
    kind = AGGREGATIONS[name]
    if not kind.many and len(call.arguments) != (2 if kind.parameter else 1):
        wanted = f"values and then the {kind.parameter}" if kind.parameter else "one argument"
        raise _misused(call, faults, f"takes {wanted}")
    parameters: tuple[float, ...] = ()
    if name in {"l1", "l2"}:
        name, parameters = "lq", (float(name[1]),)
    elif name == "owa":
        parameters = _rank_weights(call, faults)
    elif kind.parameter:
        parameters = (_constant(operands[1], faults),)
        operands = operands[:1]
        if kind.demand:
            demand, is_met = kind.demand
            if not is_met(parameters[0]):
                raise _misused(call, faults, f"needs {demand}")
    if len(operands) == 1 and operands[0].shape is Shape.NUMBER:
        raise _misused(call, faults, f"needs many values, and `{operands[0].text}` is one number")
    weight = _weight(call, call.weight, operands, faults) if call.weight else None
    return typed.Aggregation(name, operands, parameters, weight)


def _rank_weights(call: tree.Call, faults: Faults) -> tuple[float, ...]:
    items = call.arguments[1].items if isinstance(call.arguments[1], tree.List) else ()
    weights = tuple(item.value for item in items if isinstance(item, tree.Number))
    if len(weights) < len(items) or not any(weights) or min(weights) < 0:
        raise _misused(call, faults, "needs a list of weights, none negative and not all 0")
    return weights


def _weight(call: tree.Call, weight: tree.Name, operands: _Operands, faults: Faults) -> str:
    name = call.name.text
    by = "size" if weight.text == "count" else weight.text
    if by not in WEIGHTS:
        hint = faults.guess(by, WEIGHTS) or "write size or inverse_size"
        raise faults.add(weight.span, f"`{by}` is not a weight", hint)
    if name == "min":
        raise faults.add(
            call.span,
            "`min` cannot be weighted: the smallest weight would decide it, not the worst group",
            f"weight the shortfall instead, as in max(1 - tpr) weighted by {by}",
        )
    if len(operands) > 1:
        parts = [
            part.text if part.shape is Shape.NUMBER else f"{name}({part.text}) weighted by {by}"
            for part in operands
        ]
        raise faults.add(
            call.span,
            "`weighted by` takes an aggregation of one vector",
            f"weight each vector apart: {name}({', '.join(parts)})",
        )
    if name != "mean" and AGGREGATIONS[name].unit != "share" and (mode := _unscalable(operands[0])):
        what, share = "ratios and p-values", f"share_below({operands[0].text}, 80%)"
        if mode not in {"ratio", "p_value"}:
            what, share = f"{MODES[mode].noun}s", f"share_above({operands[0].text}, …)"
        raise faults.add(
            call.span,
            f"{what} cannot be weighted under `{name}`: a weight would rescale them",
            f"write {share} weighted by {by}, or use `mean`",
        )
    return by


def _unscalable(operand: Expression) -> str | None:
    """The first mode among the operand's values that a weight may not scale, such as a ratio.

    A comparison that is already aggregated to one number does not count.
    """
    nodes = typed.walk(operand, into=lambda node: node.shape is not Shape.NUMBER)
    modes = (node.mode for node in nodes if isinstance(node, typed.Comparison))
    return next((mode for mode in modes if not MODES[mode].is_distance), None)
