"""The result as one page that needs no network and no script, and as a notebook's output.

Long parts are cut, and say so, but ignored groups are always listed in full. A page holds 500
results a rule (12 in plain words), 200 tables of groups (12 with heat maps and curves) and 2,000
groups a table; a notebook holds 20 (6), 12 (6) and 100. A chart has the 20 most extreme groups, and
a ROC chart the six with the lowest and highest AUC. A heat map has up to 25 columns and 250 rows,
for the policy's first three metrics.
"""

from typing import NamedTuple

from fairpolicy.report import words
from fairpolicy.report.axis import Axis
from fairpolicy.report.check import group_tables, sections
from fairpolicy.report.check.heat_maps import heat_maps
from fairpolicy.report.check.rules import Rule, as_written, rules
from fairpolicy.report.opening import opening
from fairpolicy.report.pages import fill
from fairpolicy.report.table import cut_short
from fairpolicy.results import wording
from fairpolicy.results.curves import RATES
from fairpolicy.results.gauges import MOST_GROUPS, MOST_TABLES
from fairpolicy.results.outcome import Outcome
from fairpolicy.results.shown import MOST_CHARTED


class _Room(NamedTuple):
    """How much is shown: results and charts for one rule, tables, and groups in one table."""

    results: int
    charts: int
    tables: int
    groups: int


def render(outcome: Outcome, whole: bool = True) -> str:
    """Unless `whole`, one element, whose styles reach nothing outside it."""
    room = _Room(500, MOST_CHARTED, MOST_TABLES, MOST_GROUPS) if whole else _Room(20, 6, 12, 100)
    drawn = outcome.tables[: room.charts]
    return fill(
        "report.html",
        whole=whole,
        outcome=outcome,
        room=room,
        opening=opening(outcome),
        rules=[(rule, _axes(rule)) for rule in rules(outcome, room.charts)],
        as_written=as_written(outcome, room.results),
        heat_maps=[own for table in drawn for own in heat_maps(outcome, table)],
        curves=[
            own for own in outcome.charts.curves if own.place[:2] in (t.place[:2] for t in drawn)
        ],
        roc_rates=RATES,
        cut_short=cut_short,
        group_tables=group_tables,
        sections=sections,
        wording=wording,
        words=words,
    )


def _axes(rule: Rule) -> dict[str, Axis]:
    """A rule's gauges of one subject share their scale."""
    every = [gauge for entry in rule.entries for gauge in entry.gauges]
    return {gauge.title: Axis(own for own in every if own.title == gauge.title) for gauge in every}
