"""The explanation, section by section."""

from __future__ import annotations

import datetime
from collections.abc import Iterable, Iterator
from typing import Any

from fairpolicy.data.settings import Settings
from fairpolicy.explain.designs import explain_designs
from fairpolicy.explain.page import bullet, paragraph
from fairpolicy.explain.preface import preface
from fairpolicy.explain.weights import explain_weights
from fairpolicy.governance.digest import digest_of
from fairpolicy.language import days, provisions
from fairpolicy.language.catalog import built_ins
from fairpolicy.language.english import describe, describe_rule
from fairpolicy.language.model import TypedPolicy
from fairpolicy.report.words import DISCLAIMER, policy_title
from fairpolicy.syntax.source import read_text


def explain(
    policy: TypedPolicy,
    data: Any = None,
    settings: Settings | None = None,
    as_of: datetime.date | str | None = None,
) -> str:
    """With `data`, a table or its path, it also shows where the weight falls."""
    today = days.as_day(as_of)
    in_data = () if data is None else explain_weights(policy, data, settings or Settings())
    sections: dict[str, Iterable[str]] = {
        "Who is compared": _bullets(_who(policy)),
        "What is measured": _bullets(_measures(policy)),
        "Scores": _bullets(f"{name}: {describe(e)}." for name, e in policy.definitions.items()),
        "Rules": _rules(policy),
        "Who is left out": _bullets(_left_out(policy)),
        "What is waived": _bullets(
            [provisions.on_waiver(waiver, today) for waiver in policy.waivers] or ["Nothing."]
        ),
        "How the verdict is reached": _bullets(_verdict(policy)),
        "Training": _bullets(map(provisions.on_objective, filter(None, [policy.objective]))),
        "What the design stresses and can miss": explain_designs(policy),
        "Cases that the policy says it decides": _bullets(
            map(provisions.on_example, policy.examples)
        ),
        "Where the weight falls in this data": in_data,
    }
    written = [[policy_title(policy), *_about(policy, today)]]
    written += ([heading, *lines] for heading, lines in sections.items())
    return "\n\n".join("\n".join(lines) for lines in written if len(lines) > 1) + "\n"


def _bullets(texts: Iterable[str]) -> Iterator[str]:
    return (line for text in texts for line in bullet(text))


def _about(policy: TypedPolicy, today: datetime.date) -> Iterator[str]:
    yield from paragraph(digest_of(policy.document))
    if policy.owner:
        yield from paragraph(f"Owner: {policy.owner}")
    if policy.review_by:
        yield from paragraph(provisions.on_review(policy.review_by, today))
    # Comments are not signed, so only those that ship with fairpolicy are repeated.
    source = policy.document.source
    path = built_ins().get(source.file)
    if path and read_text(path).replace("\r\n", "\n") == source.text:
        for text in preface(source.text):
            yield from ["", *paragraph(text)]


def _who(policy: TypedPolicy) -> Iterator[str]:
    yield provisions.on_groups(policy)
    if policy.within:
        yield provisions.on_strata(policy)
    yield from map(provisions.on_split, policy.splits)
    yield from map(provisions.on_expect, policy.expects)


def _measures(policy: TypedPolicy) -> Iterator[str]:
    trained = policy.objective.expression.metrics if policy.objective else ()
    metrics = dict.fromkeys((*policy.metrics, *trained))
    yield from map(provisions.on_metric, metrics)
    if any("positive" in metric.kind.meaning for metric in metrics if not metric.is_own):
        yield (
            '"Positive" is the class that whoever runs the check names so. It may be a benefit, '
            "such as a loan, or a harm, such as a fraud alert."
        )


def _rules(policy: TypedPolicy) -> Iterator[str]:
    for number, rule in enumerate(policy.rules, 1):
        force = "required" if rule.level == "require" else "a warning only"
        waived = ", with a waiver below" * any(w.rule == rule.name for w in policy.waivers)
        yield from [""] * (number > 1)
        yield from paragraph(
            f"{number}. {rule.name if rule.is_named else 'Unnamed'} ({force}{waived})"
        )
        yield from paragraph(describe_rule(policy, rule), 2)
        yield from paragraph(f"Reason: {rule.because or 'none is given.'}", 2)
        yield from paragraph(f"As written: {rule.condition.text}", 2)


def _left_out(policy: TypedPolicy) -> Iterator[str]:
    yield from (provisions.on_ignored(ignore, "groups") for ignore in policy.ignore_groups)
    yield from (provisions.on_ignored(ignore, "strata") for ignore in policy.ignore_strata)
    if not policy.ignore_groups:
        yield "No group is left out for being small."
    elif any(rule.condition.reads_only_counts for rule in policy.rules):
        yield "Rules that only count people still see the groups that are left out."
    yield provisions.on_unknown(policy.ignore_unknown)


def _verdict(policy: TypedPolicy) -> Iterator[str]:
    if any(rule.level == "require" for rule in policy.rules):
        yield (
            "The policy fails if a required rule fails. Otherwise it is inconclusive if a required "
            "rule cannot be judged, and else it passes. What cannot be measured never passes."
        )
    else:
        yield "No rule is required, so a check reports the scores and is always inconclusive."
    yield provisions.on_confidence(policy.confidence)
    yield DISCLAIMER
