"""The parts of a check's report that only a terminal shows, in the policy's own identifiers."""

from collections.abc import Iterator

from fairpolicy.errors import counted
from fairpolicy.report import words
from fairpolicy.report.check.rules import by_rule, tally
from fairpolicy.report.document import Badge, Block, Bullets, Heading, Paragraph, Table, Together
from fairpolicy.report.opening import is_formality, leading_stories
from fairpolicy.report.words import SEE_JSON
from fairpolicy.results.outcome import Finding, Group, GroupTable, Outcome, RuleResult, Score
from fairpolicy.results.wording import (
    figure,
    finding_text,
    group_text,
    place_text,
    searched_text,
    worst_first,
)

# These label the two parts of `else inconclusive if`, by their verdicts.
_LIMIT = {"pass": "met", "fail": "missed", "inconclusive": "not settled"}
_EXCUSE = {"pass": "excuses a miss", "fail": "excuses no miss", "inconclusive": "not settled"}
_MOST_SCORES = 60


def checks(outcome: Outcome, most: int) -> Block:
    """Gives a line to each result. Those that the opening has told need only their verdict."""
    told = {id(outcome.rules[story.result]) for story in leading_stories(outcome)}
    lines: list[Block] = []
    for results in by_rule(outcome.rules):
        ordered = worst_first(results, most)
        for result in ordered[:most]:
            line = f"  {result.level} {result.name}, by {place_text(result)}"
            if result.subgroups and id(result) in told:
                line += f": {searched_text(result.subgroups)}"
            elif id(result) not in told and not is_formality(outcome, result):
                finding = f"{finding_text(result)}." if result.claim else result.reason
                line += ": " + " ".join([finding, *_remarks_but_cautions(outcome, result)])
            lines.append(Paragraph((_label(outcome, result), line)))
        if hidden := ordered[most:]:
            lines.append(Paragraph(f"and {len(hidden):,} more ({tally(hidden)}); {SEE_JSON}"))
    return Together(lines)


def _remarks_but_cautions(outcome: Outcome, result: RuleResult) -> list[str]:
    cautions = tuple(caution.text for caution in outcome.cautions)
    return [remark for remark in result.remarks if not remark.endswith(cautions)]


def _label(outcome: Outcome, result: RuleResult) -> Badge | str:
    if is_formality(outcome, result):
        return "COMPUTED"
    return Badge(result.verdict, result.verdict.upper())


def rules(outcome: Outcome, results: list[RuleResult], most: int) -> list[Block]:
    """Gives up to `most` results of each rule, the worst first if there are more."""
    return [Together(list(_rule(outcome, same, most))) for same in by_rule(results)]


def _rule(outcome: Outcome, results: list[RuleResult], most: int) -> Iterator[Block]:
    rule = results[0]
    yield Heading(3, f"{rule.level} {rule.name}")
    if rule.because:
        yield Paragraph(rule.because, "quote")
    results = worst_first(results, most)
    for result in results[:most]:
        label = _label(outcome, result)
        first, *rest = _finding_lines(result) if result.claim else [result.reason]
        yield Paragraph(("  ", label, f"  {place_text(result)}: {first}"))
        yield Bullets([*rest, *result.witnesses, *result.remarks], marker=" " * 8)
    if hidden := results[most:]:
        yield Paragraph(f"  and {len(hidden):,} more ({tally(hidden)}); {SEE_JSON}")


def _finding_lines(finding: Finding) -> Iterator[str]:
    """Gives a condition, and below it each of its parts with its verdict."""
    yield finding.condition if finding.parts else finding_text(finding)
    claim = finding.claim
    labels: list[str] = [part.verdict for part in finding.parts]
    if claim and claim.operator == "else":
        labels = [_LIMIT[labels[0]], _EXCUSE[labels[1]]]
    for label, part in zip(labels, finding.parts, strict=True):
        first, *rest = _finding_lines(part)
        yield f"- {label}: {first}"
        yield from (f"  {line}" for line in rest)
    if claim and claim.failing and claim.values and claim.values > 1:
        yield f"It fails for {claim.failing:,} of {claim.values:,} {claim.each}s; the worst:"


def scores(outcome: Outcome) -> Table:
    rows = [
        [score.name, place_text(score), figure(score.value), score.reason or _other_values(score)]
        for score in outcome.scores[:_MOST_SCORES]
    ]
    return Table("Scores", [], rows, notes=_and_more(len(outcome.scores), _MOST_SCORES))


def _other_values(score: Score) -> str:
    remarks = []
    if score.unweighted not in (None, score.value):
        remarks.append(f"({figure(score.unweighted)} without weights)")
    if score.estimates:
        remarks.append(f"(linear; weighted {figure(score.estimates['weighted'])})")
    return " ".join(remarks)


def groups(outcome: Outcome, most_tables: int, most_groups: int) -> Iterator[Block]:
    for table in outcome.tables[:most_tables]:
        yield _group_table(outcome, table, most_groups)
    if hidden := outcome.tables[most_tables:]:
        yield Paragraph(f"and {counted(len(hidden), 'more table')} of groups; {SEE_JSON}")


def _group_table(outcome: Outcome, table: GroupTable, most: int) -> Table:
    counts = []
    if any(group.size is not None for group in table.groups):
        counts.append("size")
    if any(group.clusters for group in table.groups):
        counts.append("clusters")
    names = [name for name in outcome.shown_in(table) if name != "size"]
    title = f"Groups by {place_text(table)}"
    estimated = []
    if any(group.estimates for group in table.groups):
        estimated = [name for name in names if outcome.column(name).kind == "metric"]
    if estimated:
        title += " (the linear estimate, unless marked)"

    header = ["", *counts, *names, *(f"{name}, weighted" for name in estimated), ""]
    rows = []
    for group in table.groups[:most]:
        row = [group_text(group.group)]
        row += [f"{getattr(group, name) or 0:,}" for name in counts]
        row += [_value_text(outcome, group, name) for name in names]
        if group.estimates:
            row += [figure(group.estimates["weighted"][name]) for name in estimated]
        rows.append([*row, "ignored" if group.ignored else ""])
    notes = _and_more(len(table.groups), most) if rows else ["none"]
    return Table(title, header, rows, notes=notes)


def _value_text(outcome: Outcome, group: Group, name: str) -> str:
    """A dash is a definition that does not apply to the group, or has no value for it."""
    value = group.metrics.get(name)
    if value is None and outcome.column(name).kind == "definition":
        return "-"
    return figure(value)


def _and_more(total: int, shown: int) -> list[str]:
    return [f"and {total - shown:,} more; {SEE_JSON}"] if total > shown else []


def left_out(outcome: Outcome) -> Iterator[str]:
    """Ignored groups are never cut short: they are the ones that no rule speaks for."""
    for table in outcome.tables:
        metrics = [
            name
            for name in table.names
            if name != "size" and outcome.column(name).kind != "definition"
        ]
        for because, ignored in table.ignored_by_reason().items():
            yield f"Ignored in {place_text(table)}: {because}"
            for group in ignored:
                facts = [] if group.size is None else [f"size {group.size:,}"]
                facts += [f"{name} {figure(group.metrics.get(name))}" for name in metrics]
                yield f"  {group_text(group.group)}: {', '.join(facts)}"
    yield from words.unknown_sentences(outcome)
    yield from words.absent_sentences(outcome)


def footer(outcome: Outcome) -> Iterator[str]:
    if confidence := words.confidence_text(outcome):
        yield confidence
    yield words.stamp(outcome)
