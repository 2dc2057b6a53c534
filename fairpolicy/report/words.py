"""Sentences that several reports share."""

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
    Excluded,
    Outcome,
    Placed,
    RuleResult,
    Unknown,
)
from fairpolicy.results.wording import (
    capitalised,
    group_text,
    head_count,
    plain_place,
    scope_text,
    spoken,
)

DISCLAIMER = (
    "A pass says that these data meet this policy. It does not make a model fair or lawful."
)
NO_BOARD = "No board's approval was checked."
SEE_JSON = "--format json lists them all"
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
_MOST_ABSENT = 8


def cut_short(total: int, shown: int, what: str) -> list[str]:
    """The note that a report owes its reader when it leaves something out, or else no note."""
    if total <= shown:
        return []
    return [f"Only {shown:,} of {total:,} {what} are shown; {SEE_JSON}."]


def place(placed: Placed | RuleResult) -> str:
    return plain_place(placed.grouping, placed.stratum, placed.cutoff)


def source_text(evidence: Evidence, path: bool) -> str:
    """Names the data. Without `path`, a file's folders are left out."""
    source = printable(str(evidence.data.get("source", "the data")))
    if path:
        return source
    return PureWindowsPath(source).name or source  # a Windows path knows both separators


def data_text(outcome: Outcome, path: bool = True) -> str:
    source = source_text(outcome.evidence, path)
    if outcome.people is None:
        return source
    people = head_count(outcome.people + outcome.excluded_rows, outcome.about.rows)
    if outcome.excluded:
        return f"{source} ({people}, {outcome.excluded_rows:,} of them excluded)"
    return f"{source} ({people})"


def reading_text(evidence: Evidence) -> str | None:
    """Lists the settings that can turn a verdict, and that no signature covers."""
    settings = evidence.data.get("settings") or evidence.settings
    phrases = []
    renamed = settings.get("columns")
    if isinstance(renamed, dict):
        phrases = [f"{printable(name)} from {quoted([column])}" for name, column in renamed.items()]
    for name, meaning in _SETTINGS.items():
        value = settings.get(name)
        if name == "count" and value == ONE_EACH:
            phrases.append("one person a row")
        elif value is True:
            phrases.append(meaning)
        elif value is not None and value is not False and value != []:
            phrases.append(f"{meaning} {quoted(value if isinstance(value, list) else [value])}")
    if not phrases:
        return None
    return f"Set by the caller, and not covered by the policy: {listing(phrases, len(phrases))}."


def warning_count(outcome: Outcome) -> int:
    return sum(result.level == "warn" and result.verdict != PASS for result in outcome.rules)


def summary(outcome: Outcome) -> str:
    """Counts the results, as in "6 required checks: 2 failed and 4 passed. 1 warning."."""
    required = Counter(result.verdict for result in outcome.rules if result.level == "require")
    if required:
        states = [
            f"{required[verdict]:,} {state}"
            for verdict, state in _STATES.items()
            if required[verdict]
        ]
        sentences = [f"{counted(required.total(), 'required check')}: {listing(states)}."]
    else:
        sentences = ["Nothing is required."]
    if warnings := warning_count(outcome):
        sentences.append(f"{counted(warnings, 'warning')}.")
    if outcome.cautions:
        sentences.append(f"{counted(len(outcome.cautions), 'caution')}.")
    return " ".join(sentences)


def cautions(outcome: Outcome) -> list[str]:
    return [f"Caution: {printable(caution.text)}" for caution in outcome.cautions]


def confidence_text(outcome: Outcome) -> str | None:
    if not (confidence := outcome.confidence):
        return None
    return f"Judged at {confidence.level * 100:g}% confidence: {confidence.method}."


def approval_sentences(
    record: ApprovalRecord | None, title: str, review_by: str | None = None
) -> list[str]:
    """Says who approved which version of the policy. An approval is never one of the model."""
    if not record:
        return []
    names = listing([signer.name for signer in record.approvers], len(record.approvers))
    until = f" The approval holds through {review_by}." if review_by else ""
    sentences = [f"The policy {title} was approved by {record.board}: {names}.{until}"]
    sentences += [f"It was rejected by {signer}." for signer in record.rejecters]
    return list(map(printable, sentences))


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
    """Pairs each count of unknown people with whether it is allowed, or None if not stored."""
    return zip(outcome.unknown, chain(outcome.about.unknown_allowed, repeat(None)), strict=False)


def share(rows: int, total: int) -> str:
    return Style(Unit.PERCENT)(rows / (total or 1))


def share_of_people(outcome: Outcome, rows: int) -> str:
    """The share is of the people who are not excluded."""
    return share(rows, outcome.people or 0)


def excluded_share(outcome: Outcome, excluded: Excluded) -> str:
    return share(excluded.rows, (outcome.people or 0) + outcome.excluded_rows)


def rule_title(outcome: Outcome, result: RuleResult) -> str:
    """The name of an unnamed rule is its formula, so people are shown its number instead."""
    if result.name.isidentifier():
        return capitalised(spoken(result.name))
    return f"Rule {result.number + 1}" if outcome.about.rules else result.name


def plainly(outcome: Outcome, note: str) -> str:
    """Puts each intersection that a stored note names, such as `sex * age`, into words."""
    groupings = [unknown.grouping for unknown in outcome.unknown]
    for grouping in sorted(groupings, key=len, reverse=True):
        if len(grouping) > 1:
            note = note.replace(scope_text(grouping, {}), plain_place(grouping, {}))
    return printable(note)


def excluded_sentences(outcome: Outcome) -> Iterator[str]:
    for excluded in outcome.excluded:
        shares = f"{excluded_share(outcome, excluded)}, of {percent(excluded.cap)} allowed"
        rows = f"{counted(excluded.rows, 'row')} ({shares})"
        yield f"Excluded where {excluded.condition}: {rows}. Reason: {excluded.because}"


def unknown_sentences(outcome: Outcome) -> Iterator[str]:
    effects = {True: f" Allowed: {outcome.about.unknown_because}", False: " Not allowed.", None: ""}
    for unknown, allowed in unknowns(outcome):
        if unknown.rows:
            rows = f"{counted(unknown.rows, 'row')} ({share_of_people(outcome, unknown.rows)})"
            if outcome.about.dropped:
                rows += f", {outcome.about.dropped:,} of them dropped for another blank value"
            yield f"Unknown {scope_text(unknown.grouping, {})}: {rows}.{effects[allowed]}"


def absent_sentences(outcome: Outcome) -> Iterator[str]:
    for absent in outcome.absent:
        names = [group_text(group) for group in absent.groups[:_MOST_ABSENT]]
        if more := absent.count - len(names):
            names.append(f"{more:,} more")
        scope = scope_text(absent.grouping, absent.stratum)
        yield f"No rows in {scope}: {listing(names, _MOST_ABSENT + 1)}."
