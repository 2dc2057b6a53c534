"""A policy's statements other than its rules, each as plain sentences."""

from __future__ import annotations

import datetime

from fairpolicy.errors import quoted
from fairpolicy.language import model
from fairpolicy.language.english import (
    amount,
    describe,
    describe_groupings,
    describe_strata,
    sentence,
)
from fairpolicy.language.expressions import Metric
from fairpolicy.language.units import Unit


def on_groups(policy: model.TypedPolicy) -> str:
    if not policy.groupings:
        return "The policy names no groups: whoever runs the check chooses them."
    each = " Each of these is judged on its own." * (len(policy.groupings) > 1)
    ways = "; ".join(describe_groupings([grouping]) for grouping in policy.groupings)
    return f"People are put into groups {ways}.{each}"


def on_strata(policy: model.TypedPolicy) -> str:
    return (
        f"Groups are compared separately for each {describe_strata(policy.within)}, so a gap "
        "that comes from this alone is not counted."
    )


def on_split(split: model.Split) -> str:
    edges = list(zip(map(amount, split.boundaries), split.in_upper, strict=True))
    lower = [f"at least {edge}" if in_upper else f"above {edge}" for edge, in_upper in edges]
    upper = [f"below {edge}" if in_upper else f"at most {edge}" for edge, in_upper in edges]
    bands = [
        f'"{label}" is {" and ".join(filter(None, ends))}'
        for label, *ends in zip(split.labels, ["", *lower], [*upper, ""], strict=True)
    ]
    return f"For {split.attribute}, {'; '.join(bands)}."


def on_expect(expect: model.Expect) -> str:
    return (
        f"The values of {expect.attribute} are {quoted(expect.values, len(expect.values))}. "
        "Any other stops the check, and no rule on it can pass while one of them is absent."
    )


def on_metric(metric: Metric) -> str:
    title = describe(metric).partition(", the ")[2]
    return sentence(f"{title}: {metric.kind.meaning}")


def on_ignored(ignore: model.Ignore, target: str) -> str:
    """`target` is `groups` or `strata`."""
    condition = describe(ignore.condition).removeprefix("for each group, ")
    what = "A group" if target == "groups" else "A whole stratum"
    return (
        f"{what} is left out where {condition}. It is still listed, with its values. "
        f"Reason: {ignore.because}"
    )


def on_unknown(ignore: model.IgnoreUnknown | None) -> str:
    if ignore is None:
        return "If anyone's group is unknown, no rule on those groups can pass."
    limit = "There is no limit on how many."
    if ignore.share < 1:
        share = amount(ignore.share, Unit.PERCENT)
        limit = f"If they are over {share} of everyone, no rule on those groups can pass."
    return (
        f"People whose group is unknown are counted, and left out. {limit} Reason: {ignore.because}"
    )


def on_confidence(confidence: float | None) -> str:
    if confidence is None:
        return "Values are judged as measured, with no margin for chance."
    return (
        f"Verdicts need {amount(confidence, Unit.PERCENT)} confidence: a rule passes only when the "
        "data show that it holds, and fails only when they show that it does not. With too few "
        "people it is inconclusive. Rules on counts and p-values are judged as they stand."
    )


def on_waiver(waiver: model.Waiver, today: datetime.date) -> str:
    where = f", on groups {describe_groupings(waiver.across)}," if waiver.across else ""
    if waiver.until < today:
        effect = f"was waived through {waiver.until}. That has run out, and the rule counts again."
    else:
        effect = f"is waived through {waiver.until}: until then, not meeting it stops no pass."
    return f"The rule {waiver.rule}{where} {effect} Reason: {waiver.because}"


def on_review(review_by: datetime.date, today: datetime.date) -> str:
    if review_by < today:
        return f"It was due for review by {review_by}, so no approval of it holds any longer."
    return f"It is due for review by {review_by}; after that day an approval no longer holds."


def on_objective(objective: model.Objective) -> str:
    aim = "small" if objective.direction == "minimize" else "large"
    where = f", on groups {describe_groupings(objective.across)}" if objective.across else ""
    return (
        f"Training makes this as {aim} as the rules allow{where}: "
        f"{describe(objective.expression)}. It plays no part in a check."
    )


def on_example(example: model.Example) -> str:
    verdicts = [f"{'passes' if ok else 'fails'} {rule.name}" for rule, ok in example.expected]
    return f'"{example.title}" {", ".join(verdicts)}.'
