"""What the report of a trade-off holds, and in which order."""

from collections.abc import Iterator

from fairpolicy.inputs.bands import edge_text
from fairpolicy.report import parts, words
from fairpolicy.report.document import (
    Badge,
    Block,
    Box,
    Bullets,
    Chapter,
    Code,
    Medium,
    Paragraph,
    Report,
    Table,
)
from fairpolicy.report.opening import MEASURED, Opening
from fairpolicy.results.figures import Style, gap_style
from fairpolicy.results.wording import capitalised, head_count
from fairpolicy.tools.tradeoff import sentences
from fairpolicy.tools.tradeoff.chooser import SCRIPT, chooser, curves
from fairpolicy.tools.tradeoff.records import Limit, TradeoffRecord

_BADGE = Badge(MEASURED, "TRADE-OFF")
_SHOWN_CUTOFFS = 12


def outline(record: TradeoffRecord, medium: Medium) -> Report:
    script = SCRIPT if record.choices and medium is Medium.PAGE else None
    return Report(
        f"A trade-off for {record.title}", list(_blocks(record, medium)), sentences.NO_GATE, script
    )


def _blocks(record: TradeoffRecord, medium: Medium) -> Iterator[Block]:
    opening = Opening(
        _BADGE.tone,
        _BADGE.label,
        sentences.summary(record),
        record.cautions,
        findings=[],
        next_step=sentences.next_step(record),
        reservations=[],
        basis=[sentences.basis(record)] if record.reference else [],
    )
    people = head_count(record.people, record.rows)
    yield from parts.head(opening, record, record.title, people, medium)
    if record.choices and medium.is_page:
        yield Chapter("The setting", [chooser(record, can_move=medium is Medium.PAGE)])
    elif record.best_cutoff is not None:
        yield Code([f"{record.decision} {edge_text(record.best_cutoff)}"])
    if record.limits:
        yield parts.table_chapter(_limits(record), *_title_in_terminal(record, medium))
    if record.cutoffs:
        drawn = curves(record) if medium.is_page else []
        yield parts.table_chapter(_cutoffs(record), *drawn)
    yield Chapter("The rows that an audit needs", [Bullets(list(sentences.planning(record)))])
    settings = words.reading_text(record.evidence)
    yield parts.notes_chapter([*record.notes, settings] if settings else record.notes)
    if medium.is_terminal:
        yield Paragraph(sentences.NO_GATE)
    else:
        yield Box("technical", [Chapter("Technical details", [parts.evidence_table(record)])])


def _title_in_terminal(record: TradeoffRecord, medium: Medium) -> list[Block]:
    assert record.rule
    return [Paragraph(f"With other limits on {record.rule.title}:")] if medium.is_terminal else []


def _limits(record: TradeoffRecord) -> Table:
    assert record.rule
    objective = record.objective

    def cells(limit: Limit) -> Iterator[str]:
        yield sentences.limit_text(record, limit.limit)
        if record.retrained:
            yield limit.verdict
            yield "" if limit.pass_chance is None else f"{limit.pass_chance:.0%}"
        else:
            yield "none" if limit.best_cutoff is None else edge_text(limit.best_cutoff)
        if objective:
            yield "" if limit.objective is None else Style(objective.unit)(limit.objective)
            yield "" if limit.cost is None else gap_style(objective.unit)(limit.cost)
        yield "" if limit.changed is None else f"{limit.changed:,}"

    header = ["Limit", *(["Verdict", "Audits passed"] if record.retrained else ["Best cut-off"])]
    header += [capitalised(objective.title), "Cost"] if objective else []
    header.append("Decisions changed")
    rows = [list(cells(limit)) for limit in record.limits]
    title = f"What each limit on {record.rule.title} costs"
    return Table(title, header, rows, range(1, len(header)))


def _cutoffs(record: TradeoffRecord) -> Table:
    """A few at even steps, with the best and the reference."""
    count, objective = len(record.cutoffs), record.objective
    shown = {round(step * (count - 1) / _SHOWN_CUTOFFS) for step in range(_SHOWN_CUTOFFS + 1)}
    shown |= {index for index, setting in enumerate(record.cutoffs) if not setting.changed}
    shown |= {record.choices[0].best or 0}
    rows = []
    for setting in (record.cutoffs[index] for index in sorted(shown)):
        row = [sentences.cutoff_text(setting), setting.verdict, f"{setting.selected:,}"]
        row += [Style(objective.unit)(setting.objective)] if objective else []
        rows.append(row + [Style(rule.unit)(setting.values[rule.name]) for rule in record.rules])
    header = ["Cut-off", "Verdict", "Selected", *([objective.title] if objective else [])]
    header = [*map(capitalised, header), *(rule.title for rule in record.rules)]
    notes = words.cut_short(count, len(rows), "cut-offs")
    return Table(
        "Cut-offs, under the policy as it stands", header, rows, range(2, len(header)), notes
    )
