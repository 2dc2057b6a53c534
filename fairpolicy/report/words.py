"""Sentences that every report shares."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from pathlib import PurePath

from fairpolicy.errors import counted, listing, printable, quoted
from fairpolicy.evaluation.evidence import METHOD
from fairpolicy.evaluation.logic import FAIL, INCONCLUSIVE, PASS, WAIVED
from fairpolicy.evaluation.outcome import Outcome
from fairpolicy.evaluation.wording import group_text, scope_text
from fairpolicy.language.model import TypedPolicy

DISCLAIMER = (
    "A pass says that these data meet this policy. It does not make a model fair or lawful."
)
_SETTINGS = {
    "y_true": "outcomes from",
    "y_pred": "decisions from",
    "y_score": "scores from",
    "threshold": "the threshold",
    "pos_label": "the positive class",
    "sample_weight": "weights from",
    "count": "counts from",
}
_STATES = {FAIL: "failed", INCONCLUSIVE: "inconclusive", WAIVED: "waived", PASS: "passed"}


def policy_title(policy: TypedPolicy) -> str:
    name = policy.name or PurePath(policy.document.source.file).name
    return printable(f"{name} {policy.version}" if policy.version else name)


def data_text(outcome: Outcome) -> str:
    source = printable(str(outcome.evidence.get("data", {}).get("source", "the data")))
    people = "" if outcome.people is None else f" ({counted(outcome.people, 'person', 'people')})"
    return source + people


def reading_text(outcome: Outcome) -> str | None:
    """The settings that can turn a verdict, and that no signature covers."""
    evidence = outcome.evidence
    settings = evidence.get("data", {}).get("settings") or evidence.get("settings", {})
    said = [
        f"{printable(name)} from {quoted([column])}"
        for name, column in settings.get("columns", {}).items()
    ]
    said += [
        f"{meaning} {quoted([settings[name]])}"
        for name, meaning in _SETTINGS.items()
        if settings.get(name) is not None
    ]
    return f"Read with {listing(said, len(said))}." if said else None


def summary(outcome: Outcome) -> str:
    """Such as: 6 required checks: 2 failed and 4 passed. 1 warning."""
    required = Counter(r.verdict for r in outcome.rules if r.rule.level == "require")
    states = [
        f"{required[verdict]:,} {word}" for verdict, word in _STATES.items() if required[verdict]
    ]
    text = f"{counted(required.total(), 'required check')}: {listing(states)}."
    warnings = sum(r.rule.level == "warn" and r.verdict != PASS for r in outcome.rules)
    text = text if required else "Nothing is required."
    return f"{text} {counted(warnings, 'warning')}." if warnings else text


def confidence_text(outcome: Outcome) -> str | None:
    level = outcome.policy.confidence
    return None if level is None else f"Judged at {level * 100:g}% confidence: {METHOD}."


def unknown_sentences(outcome: Outcome) -> Iterator[str]:
    ignore = outcome.policy.ignore_unknown
    for unknown in outcome.unknown:
        if unknown.rows:
            why = f"Allowed: {ignore.because}" if unknown.allowed and ignore else "Not allowed."
            rows = f"{counted(unknown.rows, 'row')} ({unknown.share:.1%})"
            if unknown.dropped:
                rows += f", {unknown.dropped:,} of them dropped for another blank value"
            yield f"Unknown {scope_text(unknown.grouping, {})}: {rows}. {why}"


def absent_sentences(outcome: Outcome) -> Iterator[str]:
    for table in outcome.tables:
        if table.absent_count:
            names = [group_text(group) for group in table.absent[:8]]
            if more := table.absent_count - len(names):
                names.append(f"{more:,} more")
            scope = scope_text(table.panel.grouping, table.panel.stratum)
            yield f"No rows in {scope}: {listing(names, 9)}."
