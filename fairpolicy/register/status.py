"""What the report of the register's status holds, and in which order."""

import datetime
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from fairpolicy.errors import counted, listing
from fairpolicy.governance.approval import signer
from fairpolicy.governance.board import Board
from fairpolicy.register.standing import Standing
from fairpolicy.register.submissions import Excepted
from fairpolicy.report import parts
from fairpolicy.report.document import (
    Badge,
    Block,
    Box,
    Bullets,
    Chapter,
    Figure,
    Heading,
    Inline,
    Medium,
    Paragraph,
    PolicyWord,
    Report,
    Strong,
    Table,
    Together,
    UserText,
)
from fairpolicy.report.words import DISCLAIMER

_MODELS = Path(__file__).parent / "templates" / "models.html"
_TONES = {"accepted": "pass", "awaiting": "waived", "unchecked": "inconclusive"}  # the rest fail
_ON_STATES = "Only an accepted model may be used. The most urgent come first."


def outline(
    standings: Sequence[Standing], board: Board, day: datetime.date, medium: Medium
) -> Report:
    title = f"Models before {board.name}, as of {day}"
    summary = _summary(standings)
    lead = Paragraph(_ON_STATES, lead=summary) if medium.is_page else Paragraph(summary)
    blocks: list[Block] = [Box("head", [Together([Heading(1, title), lead])])]
    if standings:
        blocks.append(_overview(standings, medium))
    models = []
    for standing in standings:
        if details := list(_details(standing)):
            models.append(_model(standing, details, medium))
    if medium.is_page:
        blocks.append(Chapter("Findings, exceptions and what is missing", models))
    else:
        blocks += models
    return Report(title, blocks, DISCLAIMER)


def exception_text(exception: Excepted) -> str:
    rule = f"`{exception.rule}` of {exception.policy}"
    return f"{rule}, through {exception.until}: {exception.because}"


def all_notes(standing: Standing) -> list[str]:
    return [*standing.reservations, *standing.watching.reservations, *standing.notes]


def latest_monitoring(standing: Standing) -> Iterator[str]:
    if not standing.watching.filed:
        return
    latest = standing.watching.filed[-1]
    for result in latest.results:
        period = f" in {result.period}" if result.period else ""
        yield f"{result.verdict}{period} under {result.policy}, as of {latest.day}"


def _summary(standings: Sequence[Standing]) -> str:
    if not standings:
        return "The register lists no model."
    counts = Counter(standing.state for standing in standings)
    states = [f"{count:,} {state}" for state, count in counts.items()]
    return f"{counted(len(standings), 'model')}: {listing(states)}."


def _overview(standings: Sequence[Standing], medium: Medium) -> Block:
    rows = []
    for standing in standings:
        day, what = map(str, standing.due or ("", ""))
        rows.append([standing.model.name, standing.state, standing.model.owner, day, what])
    if medium.is_page:
        marked = [
            (name, _badge(state), owner, day, _with_terms(what))
            for name, state, owner, day, what in rows
        ]
        return Figure(_MODELS, {"rows": marked})
    header = ["Model", "State", "Owner", "Next date", "For"]
    return parts.table_chapter(Table("Every model", header, rows, indent=""))


def _model(standing: Standing, details: list[tuple[str, str]], medium: Medium) -> Block:
    name = UserText(standing.model.name)
    items: list[Inline]
    if medium.is_page:
        heading = Heading(3, (name, " ", _badge(standing.state)))
        items = [(Strong(f"{label}:"), " ", _with_terms(text)) for label, text in details]
    else:
        heading = Heading(3 if medium.is_terminal else 2, (name, f": {standing.state}"))
        items = [f"{label}: {text}" for label, text in details]
    return Box("unbroken", [Together([heading, Bullets(items, marker="  ")])])


def _details(standing: Standing) -> Iterator[tuple[str, str]]:
    """Gives all else that there is to say of a model, each thing with a label."""
    finding = standing.worst_finding
    is_among_notes = finding and any(note.endswith(finding) for note in standing.reservations)
    if finding and not is_among_notes:
        yield "Worst finding", finding
    yield from (("Exception", exception_text(exception)) for exception in standing.exceptions)
    yield from (("Monitoring", result) for result in latest_monitoring(standing))
    yield from (("Problem", problem) for problem in standing.problems)
    yield from (("Rejected by", str(signer(*vote))) for vote in standing.votes.rejections.items())
    yield from (("Note", note) for note in all_notes(standing))


def _badge(state: str) -> Badge:
    return Badge(_TONES.get(state, "fail"), state, has_sign=False)


def _with_terms(text: str) -> Inline:
    """Marks what stands between backquotes as a term."""
    pieces = enumerate(text.split("`"))
    return tuple(PolicyWord(piece) if index % 2 else piece for index, piece in pieces)
