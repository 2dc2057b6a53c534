"""The result for a terminal: the verdict and its notes, the rules, the groups, who is left out."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence

import click

from fairpolicy.errors import counted, printable
from fairpolicy.evaluation.logic import FAIL, INCONCLUSIVE, PASS, WAIVED
from fairpolicy.evaluation.outcome import Finding, GroupTable, Outcome, RuleResult
from fairpolicy.evaluation.wording import (
    figure,
    finding_text,
    group_text,
    scope_text,
    witness_text,
    witnesses_in,
)
from fairpolicy.language.expressions import Shape
from fairpolicy.report import sections, words
from fairpolicy.report.table import SEE_JSON, align

_COLOURS = {PASS: "green", FAIL: "red", INCONCLUSIVE: "yellow", WAIVED: "cyan"}
_MOST_RESULTS = 20
_MOST_GROUPS = 30
_MOST_TABLES = 12

_Style = Callable[..., str]


def render(outcome: Outcome, colour: bool = False) -> str:
    style: _Style = click.style if colour else _plain
    notes = [f"Note: {printable(note)}" for note in outcome.notes]
    blocks = [list(_heading(outcome, style)), notes, *_rules(outcome.rules, style)]
    blocks.append(list(_scores(outcome)))
    blocks += [list(_groups(table)) for table in outcome.tables[:_MOST_TABLES]]
    if hidden := outcome.tables[_MOST_TABLES:]:
        blocks.append([f"and {counted(len(hidden), 'more table')} of groups; {SEE_JSON}"])
    blocks.append(list(_left_out(outcome)))
    blocks.append(list(_footer(outcome)))
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def render_failures(outcome: Outcome) -> str:
    """The verdict and only the required rules that keep it from being a pass."""
    lines = list(_heading(outcome, _plain))
    blocking = [
        result
        for result in outcome.rules
        if result.rule.level == "require" and result.verdict in {FAIL, INCONCLUSIVE}
    ]
    for block in _rules(blocking, _plain):
        lines += ["", *block]
    return "\n".join([*lines, *(f"Note: {printable(note)}" for note in outcome.notes)])


def _plain(text: str, **_: object) -> str:
    return text


def _rules(results: Sequence[RuleResult], style: _Style) -> list[list[str]]:
    return [list(_rule(same, style)) for same in sections.by_rule(results)]


def _heading(outcome: Outcome, style: _Style) -> Iterator[str]:
    verdict = style(outcome.verdict.upper(), fg=_COLOURS[outcome.verdict], bold=True)
    yield f"{verdict}  {words.policy_title(outcome.policy)}, on {words.data_text(outcome)}"
    yield words.summary(outcome)
    if reading := words.reading_text(outcome):
        yield reading


def _rule(results: list[RuleResult], style: _Style) -> Iterator[str]:
    rule = results[0].rule
    yield style(f"{rule.level} {rule.name}", bold=True)
    if rule.because:
        yield f'  "{rule.because}"'
    results = sections.worst_first(results, _MOST_RESULTS)
    for result in results[:_MOST_RESULTS]:
        label = style(result.verdict.upper(), fg=_COLOURS[result.verdict])
        first, *rest = _finding(result.finding)
        yield f"  {label}  {scope_text(result.grouping, result.stratum)}: {first}"
        rest += [witness_text(witness) for witness in witnesses_in(result.finding)]
        yield from (f"        {printable(line)}" for line in [*rest, *result.remarks])
    if hidden := results[_MOST_RESULTS:]:
        yield f"  and {len(hidden):,} more ({sections.tally(hidden)}); {SEE_JSON}"


def _finding(finding: Finding) -> Iterator[str]:
    yield finding.condition.text if finding.parts else finding_text(finding)
    for part in finding.parts:
        first, *rest = _finding(part)
        yield f"- {part.verdict}: {first}"
        yield from (f"  {line}" for line in rest)
    if finding.failing and finding.values and finding.values > 1:
        noun = "pairs" if finding.condition.shape is Shape.PAIR else "groups"
        yield f"It fails for {finding.failing:,} of {finding.values:,} {noun}; the worst:"


def _scores(outcome: Outcome) -> Iterator[str]:
    rows = []
    for score in outcome.scores[: _MOST_RESULTS * 3]:
        detail = f"({figure(score.unweighted)} without weights)" * (
            score.unweighted not in (None, score.value)
        )
        where = scope_text(score.grouping, score.stratum)
        rows.append([score.name, where, figure(score.value), score.reason or detail])
    if rows:
        yield "Scores"
        yield from align(rows)
    if hidden := len(outcome.scores) - len(rows):
        yield f"  and {hidden:,} more; {SEE_JSON}"


def _groups(table: GroupTable) -> Iterator[str]:
    names = [name for name in table.metrics if name != "size"]
    has_sizes = any(size is not None for size in table.sizes)
    rows = [["", *["size"] * has_sizes, *names, ""]]
    for at, group in enumerate(table.panel.names[:_MOST_GROUPS]):
        size = [f"{table.sizes[at]:,}"] if has_sizes else []
        values = [_cell(table, name, at) for name in names]
        rows.append([group_text(group), *size, *values, "ignored" * bool(table.ignored[at])])
    yield f"Groups by {scope_text(table.panel.grouping, table.panel.stratum)}"
    yield from align(rows) if len(rows) > 1 else ["  none"]
    if (hidden := table.panel.length - _MOST_GROUPS) > 0:
        yield f"  and {hidden:,} more; {SEE_JSON}"


def _cell(table: GroupTable, name: str, at: int) -> str:
    text = figure(float(table.metrics[name][at]))
    if text == "undefined" and name not in table.overall and name not in table.counts:
        return "-"  # a definition that does not apply to this group, or has no value for it
    return text


def _left_out(outcome: Outcome) -> Iterator[str]:
    """Ignored groups are never cut short: they are the ones that no rule speaks for."""
    for table in outcome.tables:
        scope = scope_text(table.panel.grouping, table.panel.stratum)
        read = [name for name in table.metrics if name in table.overall and name != "size"]
        for because, groups in table.ignored_by_reason().items():
            yield f"Ignored in {scope}: {because}"
            for at in groups:
                facts = [f"size {table.sizes[at]:,}"] if table.sizes[at] is not None else []
                facts += [f"{name} {figure(float(table.metrics[name][at]))}" for name in read]
                yield f"  {group_text(table.panel.names[at])}: {', '.join(facts)}"
    yield from words.unknown_sentences(outcome)
    yield from words.absent_sentences(outcome)


def _footer(outcome: Outcome) -> Iterator[str]:
    if confidence := words.confidence_text(outcome):
        yield confidence
    if outcome.approval:
        seats = ", ".join(approver["name"] for approver in outcome.approval["approvers"])
        yield printable(f"Approved by {outcome.approval['board']}: {seats}.")
    yield f"Policy {outcome.digest}, as of {outcome.as_of}."
