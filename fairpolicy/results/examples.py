"""Runs a policy's `example` statements."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from fairpolicy.cells.dataset import Cells
from fairpolicy.cells.stated import StatedByExample
from fairpolicy.errors import DataError, quoted
from fairpolicy.inputs.tabulate.groups import GroupCoder, Treatment
from fairpolicy.inputs.values import BadValues
from fairpolicy.judge.logic import Logic
from fairpolicy.judge.scope import Scope
from fairpolicy.language.expressions import Metric
from fairpolicy.language.model import Example, Rule, TypedPolicy
from fairpolicy.language.names import AnyOf, grouping_key
from fairpolicy.measures.sums import SIZE, Statistic, squares, total
from fairpolicy.results.findings import find
from fairpolicy.results.reasons import first_causes
from fairpolicy.results.wording import reason_text

DEFAULT_SIZE = 1000


@dataclass(frozen=True)
class ExampleResult:
    """One rule of one example."""

    example: Example
    rule: Rule
    expected: str
    verdict: str
    reason: str

    @property
    def expectation(self) -> str:
        """The words that follow "should"."""
        return "be inconclusive" if self.expected == "inconclusive" else self.expected

    @property
    def as_expected(self) -> bool:
        return self.verdict == self.expected


def run_examples(policy: TypedPolicy) -> list[ExampleResult]:
    results = []
    for example in policy.examples:
        try:
            given = scenario(
                policy, example.values, example.attributes, example.deviations, example.controls
            )
            for rule, expected in example.expected:
                scope = _as_judged(policy, rule, given)
                evaluator = scope.evaluator(rule.condition)
                ((finding, seen),) = find(Logic(evaluator), rule.condition)
                remarks = first_causes(evaluator, rule.condition)
                reason = reason_text(finding, [witness.text for witness in seen], remarks)
                results.append(ExampleResult(example, rule, expected, finding.verdict, reason))
        except DataError as error:
            raise policy.document.source.error(example.span, error.message, error.hint) from None
    return results


def _as_judged(policy: TypedPolicy, rule: Rule, given: Scope) -> Scope:
    """Entries that are named by the attributes of the rule's `any … of` pool into its subgroups."""
    named = grouping_key(given.panel.grouping)
    groupings = rule.across or policy.groupings
    fitting = [grouping for grouping in groupings if grouping_key([*grouping]) == named]
    if fitting and all(isinstance(grouping, AnyOf) for grouping in fitting):
        return Scope(policy, given.panel.cells, fitting[0])
    return given


def scenario(
    policy: TypedPolicy,
    values: Mapping[Metric, Sequence[float]],
    attributes: Mapping[str, Sequence[str]] | None = None,
    deviations: Mapping[Metric, Sequence[float]] = {},
    controls: Collection[str] = (),
) -> Scope:
    """One grouping with exact values a group, under the policy's `ignore groups`."""
    length = len(next(iter([*values.values(), *(attributes or {}).values()])))
    attributes = attributes or {"group": [f"group {number + 1}" for number in range(length)]}
    stated = {metric: np.array(numbers, dtype=float) for metric, numbers in values.items()}
    sums = {SIZE: np.full(length, float(DEFAULT_SIZE))}
    given = {}
    for metric, numbers in stated.items():
        if metric.reads_only_counts:
            sums[Statistic(metric.name)] = numbers
        else:
            given[metric.name] = numbers
    # A mean with a standard deviation stands for the sums that tests of means read.
    for mean in deviations.keys() & stated.keys():
        sizes = sums[SIZE]
        scatter = np.square(deviations[mean]) * (sizes - 1)
        sums[total(mean.kind)] = sizes * stated[mean]
        sums[squares(mean.kind)] = sizes * stated[mean] ** 2 + scatter
    try:
        coders = []
        for name, names in attributes.items():
            treatment = Treatment(split=policy.split_of(name))
            coders.append(GroupCoder(name, treatment.as_groups(names), sums[SIZE], treatment))
    except BadValues as bad:
        raise DataError(f"{quoted(bad.values)} is {bad.problem}", bad.hint) from None
    codes = np.column_stack([coder.codes for coder in coders])
    cells = Cells(tuple(coder.attribute for coder in coders), codes, sums, StatedByExample(given))
    return Scope(policy, cells, tuple(name for name in attributes if name not in controls))
