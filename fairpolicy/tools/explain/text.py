"""The explanation, section by section."""

import datetime
from collections.abc import Iterable, Iterator
from typing import Any

from fairpolicy.governance.digest import digest_of
from fairpolicy.inputs.settings import Settings
from fairpolicy.language import days
from fairpolicy.language.catalog import built_ins, is_built_in
from fairpolicy.language.english import describe_rule
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.statements import in_section
from fairpolicy.language.statements.base import Section
from fairpolicy.report.words import DISCLAIMER
from fairpolicy.results.wording import policy_title
from fairpolicy.tools.explain.designs import explain_designs
from fairpolicy.tools.explain.page import bullet, paragraph
from fairpolicy.tools.explain.preface import preface
from fairpolicy.tools.explain.weights import explain_weights


def explain(
    policy: TypedPolicy,
    data: Any = None,
    settings: Settings | None = None,
    as_of: datetime.date | str | None = None,
) -> str:
    """With `data`, a table or its path, it also shows where the weight falls."""
    today = days.as_day(as_of)
    in_data = () if data is None else explain_weights(policy, data, settings or Settings())
    sentences = sentences_by_section(policy, today)
    sections: dict[Section, Iterable[str]] = {
        section: [line for text in texts for line in bullet(text)]
        for section, texts in sentences.items()
    }
    sections |= {Section.RULES: _rules(policy), Section.DESIGN: explain_designs(policy)}
    del sections[Section.ABOUT]
    written = [[policy_title(policy), *_about(policy, sentences[Section.ABOUT])]]
    written += ([section.value, *lines] for section, lines in sections.items())
    written.append(["Where the weight falls in this data", *in_data])
    return "\n\n".join("\n".join(lines) for lines in written if len(lines) > 1) + "\n"


def sentences_by_section(policy: TypedPolicy, today: datetime.date) -> dict[Section, list[str]]:
    sentences = {
        section: [
            text for statement in in_section(section) for text in statement.explain(policy, today)
        ]
        for section in Section
    }
    sentences[Section.VERDICT] = [_verdict(policy), *sentences[Section.VERDICT], DISCLAIMER]
    return sentences


def _about(policy: TypedPolicy, sentences: list[str]) -> Iterator[str]:
    for text in (digest_of(policy.document), *sentences):
        yield from paragraph(text)
    # Comments are not signed, so only those that ship with fairpolicy are repeated.
    source = policy.document.source
    if source.file in built_ins() and is_built_in(policy):
        for text in preface(source.text):
            yield from ["", *paragraph(text)]


def _rules(policy: TypedPolicy) -> Iterator[str]:
    for number, rule in enumerate(policy.rules, 1):
        force = "required" if rule.level == "require" else "a warning only"
        if any(waiver.rule == rule.name for waiver in policy.waivers):
            force += ", with a waiver below"
        if number > 1:
            yield ""
        yield from paragraph(f"{number}. {rule.name if rule.is_named else 'Unnamed'} ({force})")
        yield from paragraph(describe_rule(policy, rule), 2)
        yield from paragraph(f"Reason: {rule.because or 'none is given.'}", 2)
        yield from paragraph(f"As written: {rule.condition.text}", 2)


def _verdict(policy: TypedPolicy) -> str:
    if not policy.requirements:
        return "No rule is required, so a check reports the scores and is always inconclusive."
    return (
        "The policy fails if a required rule fails. Otherwise it is inconclusive if a required "
        "rule cannot be judged, and else it passes. What cannot be measured never passes."
    )
