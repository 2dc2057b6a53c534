"""The result for a terminal: its opening, the rules as written, the groups, who is left out.

It shows up to 20 results a rule, the worst first when there are more, and 30 groups a table. Every
ignored group is listed.
"""

from collections.abc import Callable, Iterator

import click

from fairpolicy.errors import counted, printable
from fairpolicy.report import words
from fairpolicy.report.check import group_tables, sections
from fairpolicy.report.check.rules import by_rule, tally
from fairpolicy.report.opening import QUALIFIED, Opening, is_formality, opening
from fairpolicy.report.table import SEE_JSON, align, lines
from fairpolicy.results.outcome import (
    FAIL,
    INCONCLUSIVE,
    PASS,
    WAIVED,
    Finding,
    GroupTable,
    Outcome,
    RuleResult,
)
from fairpolicy.results.wording import figure, finding_text, group_text, place_text, worst_first

COLOURS = {PASS: "green", FAIL: "red", INCONCLUSIVE: "yellow", WAIVED: "cyan", QUALIFIED: "yellow"}
# The two parts of `else inconclusive if`, by their verdicts.
_LIMIT = {"pass": "met", "fail": "missed", "inconclusive": "not settled"}
_EXCUSE = {"pass": "excuses a miss", "fail": "excuses no miss", "inconclusive": "not settled"}
_MOST_RESULTS = 20
_MOST_GROUPS = 30
_MOST_TABLES = 12

_Style = Callable[..., str]


def render(outcome: Outcome, colour: bool = False) -> str:
    style: _Style = click.style if colour else _plain
    notes = [f"Note: {printable(note)}" for note in outcome.plain_notes]
    blocks = [*_opening(outcome, colour), notes, *_rules(outcome, outcome.rules, style)]
    blocks.append(list(_scores(outcome)))
    blocks += (list(lines(own)) for own in group_tables.worst_subgroups(outcome, _MOST_TABLES))
    blocks += [list(_groups(outcome, table)) for table in outcome.tables[:_MOST_TABLES]]
    if hidden := outcome.tables[_MOST_TABLES:]:
        blocks.append([f"and {counted(len(hidden), 'more table')} of groups; {SEE_JSON}"])
    blocks += (list(lines(table)) for table in sections.excluded(outcome, _MOST_GROUPS))
    blocks.append(list(map(printable, _left_out(outcome))))
    blocks.append(list(map(printable, _footer(outcome))))
    return "\n\n".join("\n".join(block) for block in blocks if block) + "\n"


def render_failures(outcome: Outcome) -> str:
    """The verdict and only the required rules that keep it from being a pass."""
    said = [line for block in _opening(outcome, colour=False) for line in block]
    blocking = [
        result
        for result in outcome.rules
        if result.level == "require" and result.verdict in {FAIL, INCONCLUSIVE}
    ]
    for block in _rules(outcome, blocking, _plain):
        said += ["", *block]
    return "\n".join([*said, *(f"Note: {printable(note)}" for note in outcome.plain_notes)])


def _plain(text: str, **_: object) -> str:
    return text


def _rules(outcome: Outcome, results: list[RuleResult], style: _Style) -> list[list[str]]:
    return [list(_rule(outcome, same, style)) for same in by_rule(results)]


def opening_blocks(own: Opening, title: str, colour: bool) -> Iterator[list[str]]:
    style: _Style = click.style if colour else _plain
    label = style(own.label, fg=COLOURS.get(own.tone), bold=True)
    cautions = (style(f"Caution: {text}", fg="yellow") for text in own.cautions)
    yield [f"{label}  {printable(title)}", own.verdict, *cautions]
    findings = [[style(told.lead, bold=True), told.text] for told in own.findings]
    yield from findings[:1]
    yield [f"{style('What next:', bold=True)} {own.next_step}", *own.reservations]
    yield from findings[1:]


def _opening(outcome: Outcome, colour: bool) -> Iterator[list[str]]:
    title = f"{outcome.title}, on {words.data_text(outcome)}"
    return opening_blocks(opening(outcome), title, colour)


def _rule(outcome: Outcome, results: list[RuleResult], style: _Style) -> Iterator[str]:
    rule = results[0]
    yield style(printable(f"{rule.level} {rule.name}"), bold=True)
    if rule.because:
        yield printable(f'  "{rule.because}"')
    results = worst_first(results, _MOST_RESULTS)
    for result in results[:_MOST_RESULTS]:
        label = style(result.verdict.upper(), fg=COLOURS[result.verdict])
        label = "COMPUTED" if is_formality(outcome, result) else label
        first, *rest = _finding(result) if result.claim else [result.reason]
        yield f"  {label}  {place_text(result)}: {printable(first)}"
        yield from (
            f"        {printable(line)}" for line in [*rest, *result.witnesses, *result.remarks]
        )
    if hidden := results[_MOST_RESULTS:]:
        yield f"  and {len(hidden):,} more ({tally(hidden)}); {SEE_JSON}"


def _finding(finding: Finding) -> Iterator[str]:
    yield finding.condition if finding.parts else finding_text(finding)
    claim = finding.claim
    labels: list[str] = [part.verdict for part in finding.parts]
    if claim and claim.operator == "else":
        labels = [_LIMIT[labels[0]], _EXCUSE[labels[1]]]
    for label, part in zip(labels, finding.parts, strict=True):
        first, *rest = _finding(part)
        yield f"- {label}: {first}"
        yield from (f"  {line}" for line in rest)
    if claim and claim.failing and claim.values and claim.values > 1:
        yield f"It fails for {claim.failing:,} of {claim.values:,} {claim.each}s; the worst:"


def _scores(outcome: Outcome) -> Iterator[str]:
    rows = []
    for score in outcome.scores[: _MOST_RESULTS * 3]:
        is_weighted = score.unweighted not in (None, score.value)
        detail = f"({figure(score.unweighted)} without weights)" if is_weighted else ""
        if score.estimates:
            detail += f" (linear; weighted {figure(score.estimates['weighted'])})"
        rows.append(
            [score.name, place_text(score), figure(score.value), score.reason or detail.strip()]
        )
    if rows:
        yield "Scores"
        yield from align(rows)
    if hidden := len(outcome.scores) - len(rows):
        yield f"  and {hidden:,} more; {SEE_JSON}"


def _groups(outcome: Outcome, table: GroupTable) -> Iterator[str]:
    names = [name for name in outcome.shown_in(table) if name != "size"]
    # A dash is a definition that does not apply to a group, or has no value for it.
    blanks = {
        name: "-" if outcome.column(name).kind == "definition" else "undefined" for name in names
    }
    has_sizes = any(group.size is not None for group in table.groups)
    counts = ["size"] * has_sizes + ["clusters"] * any(group.clusters for group in table.groups)
    is_estimated = any(group.estimates for group in table.groups)
    twofold = [name for name in names if is_estimated and outcome.column(name).kind == "metric"]
    rows = [["", *counts, *names, *(f"{name}, weighted" for name in twofold), ""]]
    for group in table.groups[:_MOST_GROUPS]:
        size = [f"{getattr(group, name) or 0:,}" for name in counts]
        values = [
            blanks[n] if (value := group.metrics.get(n)) is None else figure(value) for n in names
        ]
        values += [figure(group.estimates["weighted"][n]) for n in twofold if group.estimates]
        rows.append([group_text(group.group), *size, *values, "ignored" if group.ignored else ""])
    yield f"Groups by {place_text(table)}" + " (the linear estimate, unless marked)" * bool(twofold)
    yield from align(rows) if table.groups else ["  none"]
    if hidden := table.groups[_MOST_GROUPS:]:
        yield f"  and {len(hidden):,} more; {SEE_JSON}"


def _left_out(outcome: Outcome) -> Iterator[str]:
    """Ignored groups are never cut short: they are the ones that no rule speaks for."""
    for table in outcome.tables:
        read = [n for n in table.names if n != "size" and outcome.column(n).kind != "definition"]
        for because, groups in table.ignored_by_reason().items():
            yield f"Ignored in {place_text(table)}: {because}"
            for group in groups:
                facts = [] if group.size is None else [f"size {group.size:,}"]
                facts += [f"{name} {figure(group.metrics.get(name))}" for name in read]
                yield f"  {group_text(group.group)}: {', '.join(facts)}"
    yield from words.unknown_sentences(outcome)
    yield from words.absent_sentences(outcome)


def _footer(outcome: Outcome) -> Iterator[str]:
    if confidence := words.confidence_text(outcome):
        yield confidence
    if record := outcome.approval:
        yield f"Approved by {record.board}: {', '.join(own.name for own in record.approvers)}."
    yield words.stamp(outcome)
