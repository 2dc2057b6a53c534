"""Sentences that every report shares."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, repeat
from pathlib import PureWindowsPath

from fairpolicy.errors import counted, listing, printable, quoted
from fairpolicy.governance.approval import ApprovalRecord
from fairpolicy.inputs.settings import ONE_EACH
from fairpolicy.language.english import percent
from fairpolicy.language.units import Unit
from fairpolicy.results.figures import Style
from fairpolicy.results.gauges import PLAIN_LEVEL
from fairpolicy.results.outcome import (
    FAIL,
    INCONCLUSIVE,
    PASS,
    WAIVED,
    Evidence,
    Outcome,
    Placed,
    RuleResult,
    Unknown,
)
from fairpolicy.results.wording import capitalised, group_text, plain_place, scope_text, spoken

SIGNS = {PASS: "✓", FAIL: "✗", INCONCLUSIVE: "?", WAIVED: "~", "qualified": "!", "measured": ""}
DISCLAIMER = (
    "A pass says that these data meet this policy. It does not make a model fair or lawful."
)
_SETTINGS = {
    "y_true": "outcomes from",
    "y_pred": "decisions from",
    "y_score": "scores from",
    "y_baseline": "the baseline's decisions from",
    "threshold": "the threshold",
    "pos_label": "the positive class",
    "sample_weight": "weights from",
    "count": "counts from",
    "selected": "the number selected from",
    "drop_incomplete": "rows with a blank dropped",
    "sensitive_features": "groups by",
    "control_features": "strata by",
    "date_format": "dates as",
    "decimal": "the decimal mark",
    "encoding": "the encoding",
    "table": "the table",
    "sheet": "the sheet",
}
_STATES = {FAIL: "failed", INCONCLUSIVE: "inconclusive", WAIVED: "waived", PASS: "passed"}


def place(own: Placed | RuleResult) -> str:
    return plain_place(own.grouping, own.stratum, own.cutoff)


def source_text(evidence: Evidence, path: bool) -> str:
    source = printable(str(evidence.data.get("source", "the data")))
    return source if path else PureWindowsPath(source).name or source  # it knows both separators


def data_text(outcome: Outcome, path: bool = True) -> str:
    source = source_text(outcome.evidence, path)
    if outcome.people is None:
        return source
    people = counted(outcome.people + outcome.excluded_rows, "person", "people")
    return (
        f"{source} ({people}, {outcome.excluded_rows:,} of them excluded)"
        if outcome.excluded
        else f"{source} ({people})"
    )


def reading_text(evidence: Evidence) -> str | None:
    """The settings that can turn a verdict, and that no signature covers."""
    settings = evidence.data.get("settings") or evidence.settings
    renamed, said = settings.get("columns"), []
    for name, column in renamed.items() if isinstance(renamed, dict) else ():
        said.append(f"{printable(name)} from {quoted([column])}")
    for name, meaning in _SETTINGS.items():
        value = settings.get(name)
        if (name, value) == ("count", ONE_EACH):
            said.append("one person a row")
        elif value is True:
            said.append(meaning)
        elif value is not None and value is not False and value != []:
            said.append(f"{meaning} {quoted(value if isinstance(value, list) else [value])}")
    lead = "Set by the caller, and not covered by the policy:"
    return f"{lead} {listing(said, len(said))}." if said else None


def summary(outcome: Outcome) -> str:
    """Such as: 6 required checks: 2 failed and 4 passed. 1 warning."""
    required = Counter(result.verdict for result in outcome.rules if result.level == "require")
    states = [f"{required[own]:,} {word}" for own, word in _STATES.items() if required[own]]
    text = f"{counted(required.total(), 'required check')}: {listing(states)}."
    warnings = sum(result.level == "warn" and result.verdict != PASS for result in outcome.rules)
    text = text if required else "Nothing is required."
    counts = {"warning": warnings, "caution": len(outcome.cautions)}
    return " ".join(
        [text, *(f"{counted(count, noun)}." for noun, count in counts.items() if count)]
    )


def cautions(outcome: Outcome) -> list[str]:
    return [f"Caution: {printable(own.text)}" for own in outcome.cautions]


def confidence_text(outcome: Outcome) -> str | None:
    own = outcome.confidence
    return f"Judged at {own.level * 100:g}% confidence: {own.method}." if own else None


def approval_text(record: ApprovalRecord | None) -> str:
    return f"Approved by {record.board}." if record else "No board's approval was checked."


def stamp(outcome: Outcome) -> str:
    return f"Policy {outcome.policy.digest}, as of {outcome.evidence.as_of}."


def interval_title(outcome: Outcome) -> str:
    return f"{percent(outcome.confidence.level if outcome.confidence else PLAIN_LEVEL)} interval"


def interval_caveat(outcome: Outcome) -> str:
    meaning = "shows how far chance could move its value. These intervals do not decide any verdict"
    if outcome.confidence:
        meaning = "is for that group alone. Each verdict rests on its rule's own interval"
    return f"A group's {interval_title(outcome)} {meaning}."


def unknowns(outcome: Outcome) -> Iterator[tuple[Unknown, bool | None]]:
    """Each with whether it is allowed, which the first release did not store."""
    return zip(outcome.unknown, chain(outcome.about.unknown_allowed, repeat(None)), strict=False)


def unknown_share(outcome: Outcome, unknown: Unknown) -> str:
    return share(unknown.rows, outcome.people or 0)


def share(rows: int, of: int) -> str:
    return Style(Unit.PERCENT)(rows / (of or 1))


def rule_title(outcome: Outcome, result: RuleResult) -> str:
    """An unnamed rule goes by its formula, which is not for people."""
    if result.name.isidentifier():
        return capitalised(spoken(result.name))
    return f"Rule {result.number + 1}" if outcome.about.rules else result.name


def plainly(outcome: Outcome, note: str) -> str:
    """With each `sex * age` in words."""
    for grouping in sorted((own.grouping for own in outcome.unknown), key=len, reverse=True):
        if len(grouping) > 1:
            note = note.replace(scope_text(grouping, {}), plain_place(grouping, {}))
    return printable(note)


def excluded_sentences(outcome: Outcome) -> Iterator[str]:
    for own in outcome.excluded:
        lost = share(own.rows, (outcome.people or 0) + outcome.excluded_rows)
        rows = f"{counted(own.rows, 'row')} ({lost}, of {percent(own.cap)} allowed)"
        yield f"Excluded where {own.condition}: {rows}. Reason: {own.because}"


def unknown_sentences(outcome: Outcome) -> Iterator[str]:
    whys = {True: f" Allowed: {outcome.about.unknown_because}", False: " Not allowed.", None: ""}
    for unknown, allowed in unknowns(outcome):
        if unknown.rows:
            rows = f"{counted(unknown.rows, 'row')} ({unknown_share(outcome, unknown)})"
            if outcome.about.dropped:
                rows += f", {outcome.about.dropped:,} of them dropped for another blank value"
            yield f"Unknown {scope_text(unknown.grouping, {})}: {rows}.{whys[allowed]}"


def absent_sentences(outcome: Outcome) -> Iterator[str]:
    for absent in outcome.absent:
        names = [group_text(group) for group in absent.groups[:8]]
        if more := absent.count - len(names):
            names.append(f"{more:,} more")
        yield f"No rows in {scope_text(absent.grouping, absent.stratum)}: {listing(names, 9)}."
