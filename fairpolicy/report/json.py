"""The result as JSON. Keys may be added; none is ever removed or changed."""

from __future__ import annotations

import copy
import json
from collections.abc import Iterator
from typing import Any

from fairpolicy.evaluation.evidence import METHOD
from fairpolicy.evaluation.outcome import Finding, GroupTable, Outcome, RuleResult, Stratum
from fairpolicy.evaluation.wording import defined, witnesses_in
from fairpolicy.language.model import Grouping

SCHEMA = 1


def render(outcome: Outcome) -> str:
    return json.dumps(as_dict(outcome), indent=2, allow_nan=False)


def as_dict(outcome: Outcome) -> dict[str, Any]:
    policy = outcome.policy
    return {
        "schema": SCHEMA,
        "verdict": outcome.verdict,
        "policy": {"name": policy.name, "version": policy.version, "digest": outcome.digest},
        "confidence": policy.confidence and {"level": policy.confidence, "method": METHOD},
        "scores": [
            {"name": s.name, **_where(s.grouping, s.stratum), "value": s.value}
            | {"unweighted": s.unweighted, "reason": s.reason}
            for s in outcome.scores
        ],
        "rules": [_rule(result) for result in outcome.rules],
        "groups": [row for table in outcome.tables for row in _groups(table)],
        "absent": [
            _where(table.panel.grouping, table.panel.stratum)
            | {"count": table.absent_count, "groups": [list(group) for group in table.absent]}
            for table in outcome.tables
            if table.absent_count
        ],
        "unknown": [{"grouping": list(u.grouping), "rows": u.rows} for u in outcome.unknown],
        "notes": list(outcome.notes),
        "approval": copy.deepcopy(outcome.approval),
        "evidence": copy.deepcopy(outcome.evidence),
    }


def _where(grouping: Grouping, stratum: Stratum) -> dict[str, Any]:
    return {"grouping": list(grouping), "stratum": dict(stratum)}


def _rule(result: RuleResult) -> dict[str, Any]:
    rule, waiver = result.rule, result.waiver
    return {
        "name": rule.name,
        "level": rule.level,
        **_where(result.grouping, result.stratum),
        **_finding(result.finding),
        "verdict": result.verdict,
        "reason": result.reason,
        "because": rule.because,
        "more_rows": result.more_rows,
        "waiver": waiver
        and {"until": str(waiver.until), "because": waiver.because, "would_be": result.unwaived},
    }


def _finding(finding: Finding) -> dict[str, Any]:
    return {
        "verdict": finding.verdict,
        "value": finding.value,
        "limit": finding.limit,
        "interval": finding.interval and list(finding.interval),
        "unweighted": finding.unweighted,
        "condition": finding.condition.text,
        "decided_by": [list(g) for g in dict.fromkeys(w.group for w in witnesses_in(finding)) if g],
        "parts": [_finding(part) for part in finding.parts],
    }


def _groups(table: GroupTable) -> Iterator[dict[str, Any]]:
    for at, group in enumerate(table.panel.names):
        yield {
            **_where(table.panel.grouping, table.panel.stratum),
            "group": list(group),
            "size": table.sizes[at],
            "ignored": table.ignored[at] is not None,
            "because": table.ignored[at],
            "metrics": {name: defined(values[at]) for name, values in table.metrics.items()},
            "counts": {name: [float(n[at]) for n in pair] for name, pair in table.counts.items()},
            "intervals": {
                name: [defined(end[at]) for end in limits]
                for name, limits in table.intervals.items()
                if defined(table.metrics[name][at]) is not None
            },
        }
