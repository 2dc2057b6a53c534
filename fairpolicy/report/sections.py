"""What the reports have in common, as sentences and tables of plain text."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from fairpolicy.errors import counted
from fairpolicy.evaluation.logic import FAIL, INCONCLUSIVE, PASS, WAIVED
from fairpolicy.evaluation.outcome import Finding, Outcome, RuleResult
from fairpolicy.evaluation.wording import figure, finding_text, scope_text
from fairpolicy.language import provisions
from fairpolicy.language.english import describe
from fairpolicy.language.expressions import Inequality, Junction, Shape
from fairpolicy.report import words
from fairpolicy.report.table import Table, capitalised, cut_short

SIGNS = {PASS: "✓", FAIL: "✗", INCONCLUSIVE: "?", WAIVED: "~"}
_EACH = re.compile(r"^for each [a-z ]+, ")
_AT_WORST = {Shape.GROUP: "for the worst group, ", Shape.PAIR: "for the worst pair, "}
_WORST_FIRST = (FAIL, INCONCLUSIVE, WAIVED, PASS)


def data_line(outcome: Outcome) -> str:
    checked = f"Checked on {words.data_text(outcome)}, as of {outcome.as_of}."
    return " ".join(filter(None, [checked, words.reading_text(outcome)]))


def by_rule(results: Sequence[RuleResult]) -> list[list[RuleResult]]:
    return [list(same) for _, same in groupby(results, key=lambda result: id(result.rule))]


def worst_first(results: Sequence[RuleResult], few: int) -> list[RuleResult]:
    """Up to `few` results keep the policy's order."""
    if len(results) <= few:
        return list(results)
    return sorted(results, key=lambda result: _WORST_FIRST.index(result.verdict))


def worst_verdict(results: Sequence[RuleResult]) -> str:
    return min((result.verdict for result in results), key=_WORST_FIRST.index)


def tally(results: Sequence[RuleResult]) -> str:
    """Such as: 2 fail, 1 pass."""
    verdicts = [result.verdict for result in results]
    return ", ".join(f"{verdicts.count(v):,} {v}" for v in _WORST_FIRST if v in verdicts)


def measured(finding: Finding, parent: str | None = None) -> list[str]:
    """A finding in sentences. `parent` is the `and` or the `or` of which it is a part."""
    condition = finding.condition
    if isinstance(condition, Inequality):
        subject = describe(condition.left) if parent else "the value"
        rest = finding_text(finding).removeprefix(condition.left.text)
        if parent == "or":  # all its parts are read where the whole is worst
            subject, rest = _EACH.sub("", subject), rest.replace(" at worst", "", 1)
        lines = [capitalised(f"{subject}{rest}{f' ({finding.verdict})' * bool(parent)}.")]
    else:
        assert isinstance(condition, Junction)
        lead = "each of these is needed:"
        if condition.operator == "or":
            lead = f"{_AT_WORST.get(condition.shape, '')}one of these is enough:"
        inner = "or" if parent == "or" else condition.operator
        lines = [capitalised(lead), *(s for part in finding.parts for s in measured(part, inner))]
    if finding.failing and finding.values and finding.values > 1:
        noun = "pairs" if condition.shape is Shape.PAIR else "groups"
        lines.append(f"It fails for {finding.failing:,} of {finding.values:,} {noun}.")
    return lines


def scores(outcome: Outcome, most: int) -> Table:
    weighted = any(score.unweighted is not None for score in outcome.scores)
    rows = []
    for score in outcome.scores[:most]:
        value = f"undefined. {score.reason}" if score.reason else figure(score.value)
        plain = "" if score.unweighted is None else figure(score.unweighted)
        where = scope_text(score.grouping, score.stratum)
        rows.append([score.name, where, value, *[plain] * weighted])
    notes = [
        f"{name} is {describe(outcome.policy.definitions[name])}."
        for name in dict.fromkeys(score.name for score in outcome.scores)
    ]
    header = ["Score", "Groups", "Value", *["Without weights"] * weighted]
    notes += cut_short(len(outcome.scores), most, "scores")
    return Table("Scores", header, rows, (2, 3), notes)


def unknown(outcome: Outcome) -> Table:
    """Every grouping has its row, since "none" is also an answer that an audit must give."""
    rows = []
    for own in outcome.unknown:
        effect = "Allowed" if own.allowed else "Not allowed: no rule on these groups can pass"
        figures = [f"{own.rows:,}", f"{own.share:.1%}", effect if own.rows else "None"]
        if outcome.people is None and not own.rows:
            figures = ["not recorded", "", "A frame without sizes cannot tell"]
        rows.append([scope_text(own.grouping, {}), *figures])
    notes = [provisions.on_unknown(outcome.policy.ignore_unknown), *words.absent_sentences(outcome)]
    header = ["Groups", "Unknown", "Share", "Effect"]
    return Table("People whose group is unknown", header, rows, (1, 2), notes)


def terms(outcome: Outcome) -> list[str]:
    """The policy's statements that shape every verdict."""
    policy = outcome.policy
    return [
        *([f"The policy's owner is {policy.owner}."] if policy.owner else []),
        *([provisions.on_review(policy.review_by, outcome.as_of)] if policy.review_by else []),
        *map(provisions.on_split, policy.splits),
        *map(provisions.on_expect, policy.expects),
        *(provisions.on_ignored(ignore, "groups") for ignore in policy.ignore_groups),
        *(provisions.on_ignored(ignore, "strata") for ignore in policy.ignore_strata),
        provisions.on_confidence(policy.confidence),
        *filter(None, [words.confidence_text(outcome)]),
    ]


def waivers(outcome: Outcome) -> list[str]:
    sentences = []
    for waiver in outcome.policy.waivers:
        used = [result for result in outcome.rules if result.waiver is waiver]
        effect = (
            f"It covers {counted(len(used), 'result')} here." if used else "It is not used here."
        )
        sentences.append(f"{provisions.on_waiver(waiver, outcome.as_of)} {effect}")
    return sentences


def approval(outcome: Outcome) -> Table:
    record = outcome.approval
    if record is None:
        return Table("Approval", [], [], notes=["No board's approval was checked."])
    rows = [
        [seat["name"], seat["role"] or "", verb, seat["time"], seat["comment"] or "", seat["key"]]
        for verb, members in (("approved", "approvers"), ("rejected", "rejecters"))
        for seat in record[members]
    ]
    header = ["Member", "Role", "Decision", "Time", "Comment", "Key"]
    notes = [f"Approved by {record['board']}.", *record["notes"]]
    return Table("Approval", header, rows, notes=notes)


def evidence(outcome: Outcome) -> Table:
    rows = [["policy", outcome.digest], *_flattened(outcome.evidence)]
    return Table("Evidence record", ["Item", "Value"], rows)


def _flattened(record: dict[str, Any], prefix: str = "") -> Iterator[list[str]]:
    """Settings that were left at their default are not listed."""
    for name, value in record.items():
        if value is None or value is False or value in ([], {}):
            continue
        if isinstance(value, dict) and (prefix or name == "software"):
            yield [prefix + name, ", ".join(f"{key}: {item}" for key, item in value.items())]
        elif isinstance(value, dict):
            yield from _flattened(value, f"{name} ")
        else:
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            yield [prefix + name, text]
