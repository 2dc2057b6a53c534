"""What the report of the register's status holds, and in which order."""

import datetime
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from fairpolicy.errors import counted, listing
from fairpolicy.governance.approval import signer
from fairpolicy.governance.board import Board
from fairpolicy.register.standing import Standing, State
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
from fairpolicy.report.opening import QUALIFIED
from fairpolicy.report.words import DISCLAIMER

_MODELS = Path(__file__).parent / "templates" / "models.html"
_TONES = {"accepted": "pass", "awaiting": "waived", "unchecked": "inconclusive"}  # the rest fail
MEANINGS: dict[State, str] = {
    "failing": "It misses a required rule and has no exception, or an alarm stands.",
    "lapsed": "It was accepted, but its review, an exception or a policy has run out.",
    "rejected": "A member has rejected it, and it lacks approvals.",
    "unchecked": "There is no sound and current evidence on it.",
    "awaiting": "It lacks only signatures.",
    "accepted": "The board has accepted it, and it may be used.",
}
_ON_STATES = "Only an accepted model may be used. The most urgent come first."


def outline(
    standings: Sequence[Standing], board: Board, day: datetime.date, medium: Medium
) -> Report:
    title = f"Models before {board.name}, as of {day}"
    summary = _summary(standings)
    lead = Paragraph(_ON_STATES, lead=summary) if medium.is_page else Paragraph(summary)
    blocks: list[Block] = [Box("head", [Together([Heading(1, title), lead])])]
    if standings:
        blocks.append(_overview(standings, day, medium))
        if not medium.is_terminal:
            states = dict.fromkeys(standing.state for standing in standings)
            blocks += [
                Paragraph(MEANINGS[state], "note", f"{state.capitalize()}:") for state in states
            ]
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


def flags(standing: Standing, day: datetime.date) -> list[str]:
    """What a reader must not miss beside the state, each in a word or two."""
    kind = "exception asked" if standing.votes.missing else "by exception"
    present = {
        "alarm": bool(standing.watching.alarms),
        "overdue": standing.due is not None and standing.due.day < day,
        kind: bool(standing.exceptions),
        "monitoring out of date": bool(standing.watching.out_of_date),
    }
    return [flag for flag, applies in present.items() if applies]


def exception_label(standing: Standing) -> str:
    return "Exception asked for" if standing.votes.missing else "Exception granted"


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
    text = f"{counted(len(standings), 'model')}: {listing(states)}."
    excepted = sum(entry.state == "accepted" and bool(entry.exceptions) for entry in standings)
    return f"{text} Accepted only by exception: {excepted:,}." if excepted else text


def _overview(standings: Sequence[Standing], day: datetime.date, medium: Medium) -> Block:
    if medium.is_page:
        marked = [
            {
                "model": standing.model,
                "badge": _badge(standing),
                "flags": flags(standing, day),
                "day": standing.due.day if standing.due else "",
                "what": _with_terms(
                    standing.with_titles(standing.due.what) if standing.due else ""
                ),
            }
            for standing in standings
        ]
        return Figure(_MODELS, {"rows": marked})
    rows = []
    for standing in standings:
        due, what = map(str, standing.due or ("", ""))
        marks = ", ".join(flags(standing, day)).upper()
        rows.append([standing.model.name, standing.state, marks, standing.model.owner, due, what])
    header = ["Model", "State", "Note", "Owner", "Next date", "For"]
    return parts.table_chapter(Table("Every model", header, rows, indent=""))


def _model(standing: Standing, details: list[tuple[str, str]], medium: Medium) -> Block:
    name = UserText(standing.model.name)
    items: list[Inline]
    if medium.is_page:
        heading = Heading(3, (name, " ", _badge(standing)))
        items = [
            (Strong(f"{label}:"), " ", _with_terms(standing.with_titles(text)))
            for label, text in details
        ]
    else:
        heading = Heading(3 if medium.is_terminal else 2, (name, f": {standing.state}"))
        items = [f"{label}: {text}" for label, text in details]
    return Box("unbroken", [Together([heading, Bullets(items, marker="  ")])])


def _details(standing: Standing) -> Iterator[tuple[str, str]]:
    """Gives all else that there is to say of a model, each thing with a label."""
    finding = standing.worst_finding
    is_among_notes = finding and any(note.endswith(finding) for note in standing.reservations)
    if finding and not is_among_notes and not standing.watching.episodes:
        yield "Worst finding", finding
    yield from (("Alarm", " ".join(episode.finding)) for episode in standing.watching.episodes)
    for exception in standing.exceptions:
        yield exception_label(standing), exception_text(exception)
    yield from (("Monitoring", result) for result in latest_monitoring(standing))
    yield from (("Problem", problem) for problem in standing.problems)
    yield from (("Rejected by", str(signer(*vote))) for vote in standing.votes.rejections.items())
    yield from (("Note", note) for note in all_notes(standing))


def _badge(standing: Standing) -> Badge:
    """Its sign tells the states apart on paper, where their colours may not."""
    is_qualified = standing.state == "accepted" and standing.exceptions
    return Badge(QUALIFIED if is_qualified else _TONES.get(standing.state, "fail"), standing.state)


def _with_terms(text: str) -> Inline:
    """Marks what stands between backquotes as a term."""
    pieces = enumerate(text.split("`"))
    return tuple(PolicyWord(piece) if index % 2 else piece for index, piece in pieces)
