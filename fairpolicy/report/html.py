"""The result as one page that needs no network and no script, and as a notebook's output."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from fairpolicy.evaluation.outcome import Outcome, RuleResult
from fairpolicy.evaluation.wording import scope_text, witness_text, witnesses_in
from fairpolicy.language.english import describe_rule
from fairpolicy.report import group_tables, sections, words
from fairpolicy.report.axis import Axis
from fairpolicy.report.gauges import Gauge, Gauges
from fairpolicy.report.heat_maps import heat_maps
from fairpolicy.report.intervals import interval_caveat, interval_title
from fairpolicy.report.pages import fill
from fairpolicy.report.roc import RATES, roc_chart
from fairpolicy.report.table import cut_short


@dataclass(frozen=True)
class _Room:
    """How much is shown: results and charts for one rule, tables, and groups in one table."""

    results: int
    charts: int
    tables: int
    groups: int


_PAGE = _Room(results=500, charts=12, tables=200, groups=2000)
_NOTEBOOK = _Room(results=20, charts=6, tables=12, groups=100)


def render(outcome: Outcome) -> str:
    return fill("report.html", whole=True, **_contents(outcome, _PAGE))


def render_fragment(outcome: Outcome) -> str:
    """One element, whose styles reach nothing outside it."""
    return fill("report.html", whole=False, **_contents(outcome, _NOTEBOOK))


def _contents(outcome: Outcome, room: _Room) -> dict[str, Any]:
    policy, tables = outcome.policy, outcome.tables[: room.tables]
    rules = sections.by_rule(outcome.rules)
    ordered = (sections.worst_first(results, room.charts) for results in rules)
    charted = [result for results in ordered for result in results[: room.charts]]
    gauges = dict(zip(map(id, charted), Gauges(outcome).of(charted), strict=True))
    drawn = tables[: room.charts]
    return {
        "title": words.policy_title(policy),
        "outcome": outcome,
        "summary": words.summary(outcome),
        "data_line": sections.data_line(outcome),
        "rules": [_rule(outcome, results, gauges, room) for results in rules],
        "interval_title": interval_title(policy),
        "interval_caveat": interval_caveat(policy),
        "span_text": group_tables.span_text,
        "scores": sections.scores(outcome, room.groups),
        "groups": [group_tables.groups(outcome, table, room.groups) for table in tables],
        "heat_maps": [own for table in drawn for own in heat_maps(policy, table)],
        "roc_charts": list(filter(None, map(roc_chart, drawn))),
        "roc_rates": RATES,
        "more_tables": cut_short(len(outcome.tables), room.tables, "tables of groups"),
        "first_tables": room.charts if len(outcome.tables) > room.charts else None,
        "ignored": list(group_tables.ignored(outcome)),
        "unknown": sections.unknown(outcome),
        "waivers": sections.waivers(outcome),
        "terms": sections.terms(outcome),
        "approval": sections.approval(outcome),
        "evidence": sections.evidence(outcome),
        "source": policy.document.source.text.splitlines(),
    }


def _rule(
    outcome: Outcome, results: list[RuleResult], gauges: dict[int, list[Gauge]], room: _Room
) -> dict[str, Any]:
    shown = sections.worst_first(results, room.charts)[: room.results]
    own = [gauge for result in shown for gauge in gauges.get(id(result), [])]
    axes = {g.subject: Axis(other for other in own if other.subject == g.subject) for g in own}
    return {
        "rule": results[0].rule,
        "english": describe_rule(outcome.policy, results[0].rule),
        "verdict": sections.worst_verdict(results),
        "tally": sections.tally(results),
        "more": cut_short(len(results), len(shown), "results"),
        "results": [
            {
                "verdict": result.verdict,
                "scope": scope_text(result.grouping, result.stratum),
                "measured": sections.measured(result.finding),
                "witnesses": [witness_text(witness) for witness in witnesses_in(result.finding)],
                "remarks": result.remarks,
                "gauges": [(gauge, axes[gauge.subject]) for gauge in gauges.get(id(result), [])],
            }
            for result in shown
        ],
    }
