"""What is told of each setting: its objective, its rules' values and its groups' rates."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fairpolicy._arrays import Floats
from fairpolicy.cells.layout import Layout, distinct
from fairpolicy.cells.needs import Needs
from fairpolicy.judge.scope import reads
from fairpolicy.judge.variants import Variants
from fairpolicy.language.expressions import Inequality, Metric, Overall, metric_named, walk
from fairpolicy.language.model import Objective, Rule, TypedPolicy
from fairpolicy.language.names import AnyOf
from fairpolicy.language.units import unit_of
from fairpolicy.results.outcome import Verdict
from fairpolicy.results.plain.phrases import group_name
from fairpolicy.results.wording import defined, noun_of
from fairpolicy.tools.tradeoff.records import Measure, Setting

SELECTION_RATE = metric_named("selection_rate")
FEWEST_ERRORS = Objective(
    "minimize", Overall(metric_named("error_rate"), text="overall(error_rate)"), ()
)
MOST_GROUPS = 30
_MOST_MEASURES = 3


def needs_for(policy: TypedPolicy, objective: Objective | None) -> Needs:
    more = objective.expression.metrics if objective else ()
    metrics = dict.fromkeys([*policy.metrics, SELECTION_RATE, *more])
    return Needs(tuple(metrics), policy.reads_spread)


def with_objective(layout: Layout, objective: Objective | None) -> Layout:
    named = [name for grouping in objective.across for name in grouping] if objective else []
    return replace(layout, attributes=distinct([*layout.attributes, *named]))


def losses(variants: Variants, objective: Objective | None) -> Floats:
    """The objective at its worst grouping, turned so that lower is better. NaN if there is none."""
    if objective is None:
        return np.full(variants.count, np.nan)
    layout = variants.base.layout
    groupings = objective.across or layout.default or layout.groupings
    values = [variants.overall(grouping, objective.expression) for grouping in groupings]
    return np.asarray(np.max(_sign(objective) * np.array(values), axis=0))


class SettingTable:
    """`groups` and `measures` head the rates. `group_count` says how many groups there are."""

    def __init__(self, variants: Variants, objective: Objective | None) -> None:
        base = variants.base
        self._objective = objective
        self.losses = losses(variants, objective)
        rules = base.policy.rules
        self.rules = list(map(_measure_of, rules))
        self._values = {
            rule.name: variants.standing(base.layout.groupings_of(rule), rule.condition).value
            for rule in rules
        }
        metrics = _shown_metrics(base.policy)
        self.measures = [Measure(each.name, noun_of(each), unit_of(each)) for each in metrics]
        names: list[str] = []
        rates = [np.zeros((variants.count, 0, len(metrics)))]
        for grouping, scope in zip(base.layout.groupings, base.scopes, strict=True):
            if not isinstance(grouping, AnyOf):
                panel = scope.panel
                names += [
                    group_name(panel.strata[stratum] | panel.described(group))
                    for group, stratum in enumerate(panel.stratum_of.tolist())
                ]
                by_metric = [variants.by_group(grouping, metric) for metric in metrics]
                rates.append(np.dstack(by_metric)[:, :MOST_GROUPS])
        self.groups, self.group_count = names[:MOST_GROUPS], len(names)
        self._rates = np.hstack(rates)[:, :MOST_GROUPS].round(6)

    @property
    def objective(self) -> Measure | None:
        if self._objective is None:
            return None
        node = self._objective.expression
        subject = node.operand if isinstance(node, Overall) else node
        return Measure(f"{self._objective.direction} {node.text}", noun_of(subject), unit_of(node))

    def setting(
        self,
        index: int,
        cutoff: float | None,
        verdict: Verdict,
        people: Sequence[float],
        reference: int,
    ) -> Setting:
        """`people` are those who are selected, and those whose decision is not the reference's."""
        selected, changed = map(round, people)
        sign = _sign(self._objective) if self._objective else 1
        rates = self._rates[index].tolist()
        return Setting(
            cutoff,
            verdict,
            {name: defined(values[index]) for name, values in self._values.items()},
            defined(sign * self.losses[index]),
            selected,
            defined(self.losses[index] - self.losses[reference]),
            changed,
            [[None if math.isnan(rate) else rate for rate in of_group] for of_group in rates],
        )


def _sign(objective: Objective) -> int:
    return 1 if objective.direction == "minimize" else -1


def _measure_of(rule: Rule) -> Measure:
    first = next(node for node in walk(rule.condition) if isinstance(node, Inequality))
    title = rule.name.replace("_", " ") if rule.is_named else rule.name
    return Measure(rule.name, title, unit_of(first.subject))


def _shown_metrics(policy: TypedPolicy) -> list[Metric]:
    read = (metric for rule in policy.rules for metric in rule.condition.metrics)
    moving = [metric for metric in read if reads(metric, "y_pred")]
    return list(dict.fromkeys([SELECTION_RATE, *moving]))[:_MOST_MEASURES]
