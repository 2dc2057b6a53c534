"""Standings as JSON, text, Markdown and a page, and what a member reads before signing."""

import datetime
import json
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from fairpolicy.errors import counted, listing, printable, quoted
from fairpolicy.governance.approval import signer
from fairpolicy.governance.board import Board
from fairpolicy.register.ballot import ModelBallot
from fairpolicy.register.standing import Standing
from fairpolicy.register.submissions import Excepted
from fairpolicy.report import markdown, text
from fairpolicy.report.table import Table, align

SCHEMA = 1
# The report's colour for each state.
_TONES = {"accepted": "pass", "awaiting": "waived", "unchecked": "inconclusive"}


class _Status(NamedTuple):
    """What every format shows. `details` has each model about which there is more to say."""

    title: str
    summary: str
    overview: Table
    details: list[tuple[Standing, list[tuple[str, str]]]]


def as_dict(standing: Standing) -> dict[str, Any]:
    model, submission, due = standing.model, standing.submission, standing.due
    record = submission.record if submission else None
    plain = {
        "name": model.name,
        "state": standing.state,
        "owner": model.owner,
        "policies": model.policies,
        "worst_finding": standing.worst_finding,
        "exceptions": standing.exceptions,
        "next_date": due.day if due else None,
        "next": due.what if due else None,
        "submission": record
        and {"number": record.number, "day": record.day, "artifact": record.artifact}
        | {"identity": record.identity},
        "approvers": [signer(*vote) for vote in standing.votes.approvals.items()],
        "rejecters": [signer(*vote) for vote in standing.votes.rejections.items()],
        "monitoring": [
            {"policy": own.policy, "day": last.day, "period": own.period, "verdict": own.verdict}
            for last in standing.watching.filed[-1:]
            for own in last.results
        ],
        "alarms": [
            {"policy": own.seen.policy, "period": own.period} for own in standing.watching.alarms
        ],
        "problems": standing.problems,
        "notes": _notes(standing),
    }
    return dict(msgspec.to_builtins(plain))


def render_status(
    standings: Sequence[Standing], board: Board, day: datetime.date, form: str
) -> str:
    if form == "json":
        return _json(board, day, models=list(map(as_dict, standings)))
    status = _status(standings, board, day)
    if form == "html":
        from fairpolicy.report.pages import fill

        return fill(
            "status.html",
            Path(__file__).parent / "templates",
            whole=True,
            status=status,
            tones=_TONES,
        )
    return markdown.document(_blocks(status)) if form == "markdown" else "\n".join(_lines(status))


def render_verdict(standing: Standing, board: Board, day: datetime.date, form: str) -> str:
    accepted = standing.state == "accepted"
    if form == "json":
        return _json(board, day, accepted=accepted, **as_dict(standing))
    name, due = quoted([standing.model.name]), standing.due
    if accepted and due:
        lines = [f"{name} is accepted by {board.name} through {due.day}"]
    else:
        lines = [f"{name} is not accepted by {board.name}: it is {standing.state}"]
    lines += [f"  problem: {problem}" for problem in standing.problems]
    lines += [f"  exception: {exception_text(own)}" for own in standing.exceptions]
    lines += [f"  monitoring: {said}" for said in _monitoring(standing)]
    lines += [f"  approved by {signer(*vote)}" for vote in standing.votes.approvals.items()]
    lines += [f"  rejected by {signer(*vote)}" for vote in standing.votes.rejections.items()]
    lines += [f"  note: {note}" for note in _notes(standing)]
    return "\n".join(map(printable, lines))


def ballot_text(ballot: ModelBallot) -> str:
    record, member, standing = ballot.submission.record, ballot.member, ballot.standing
    alarms = []
    if ballot.ends:
        alarms = [["alarm", f"with a quorum, this approval ends {standing.ending}"]]
    elif standing.watching.alarms:
        alarms = [["alarm", "it stands, and this decision does not end it"]]
    facts = [
        ["decision", ballot.decision],
        ["model", f"{record.model.name}, owned by {record.model.owner}"],
        ["submission", f"{record.number} of {record.day}, {record.identity}"],
        ["review by", f"{record.review_day}, after {counted(record.model.review_every, 'day')}"],
        *(["policy", f"{own.policy}, {own.digest}"] for own in record.evidence),
        ["artifact", record.artifact or "(none, so the decision is tied to no file)"],
        *(["exception", exception_text(own)] for own in record.exceptions),
        *alarms,
        ["board", ballot.board.name],
        ["member", f"{member.name} ({member.role})" if member.role else member.name],
        ["key", member.key.fingerprint],
        ["comment", ballot.comment or "(none)"],
    ]
    lines = [text.render(outcome).rstrip("\n") + "\n" for outcome in ballot.outcomes.values()]
    if others := [own for own in standing.problems if own not in standing.votes.missing]:
        lines += [f"The model is {standing.state}:", *(printable(f"  - {o}") for o in others), ""]
    lines += [printable(f"Monitoring: {said}") + "\n" for said in _monitoring(standing)]
    lines += ["You are signing:", *align(facts)]
    if member.key.kind.startswith("sk-"):
        lines.append("Touch your security key when it blinks.")
    return "\n".join(lines)


def exception_text(own: Excepted) -> str:
    return f"`{own.rule}` of {own.policy}, through {own.until}: {own.because}"


def _notes(standing: Standing) -> list[str]:
    return [*standing.reservations, *standing.watching.reservations, *standing.notes]


def _monitoring(standing: Standing) -> Iterator[str]:
    for last in standing.watching.filed[-1:]:
        for own in last.results:
            period = f" in {own.period}" if own.period else ""
            yield f"{own.verdict}{period} under {own.policy}, as of {last.day}"


def _json(board: Board, day: datetime.date, **more: object) -> str:
    return json.dumps({"schema": SCHEMA, "board": board.name, "day": str(day), **more}, indent=2)


def _status(standings: Sequence[Standing], board: Board, day: datetime.date) -> _Status:
    states = [f"{count:,} {state}" for state, count in Counter(s.state for s in standings).items()]
    summary = f"{counted(len(standings), 'model')}: {listing(states)}."
    rows = [
        [own.model.name, own.state, own.model.owner, *map(str, own.due or ("", ""))]
        for own in standings
    ]
    return _Status(
        f"Models before {board.name}, as of {day}",
        summary if standings else "The register lists no model.",
        Table("Every model", ["Model", "State", "Owner", "Next date", "For"], rows),
        [(own, said) for own in standings if (said := list(_details(own)))],
    )


def _details(standing: Standing) -> Iterator[tuple[str, str]]:
    finding = standing.worst_finding
    if finding and not any(own.endswith(finding) for own in standing.reservations):
        yield "Worst finding", finding
    yield from (("Exception", exception_text(own)) for own in standing.exceptions)
    yield from (("Monitoring", said) for said in _monitoring(standing))
    yield from (("Problem", problem) for problem in standing.problems)
    yield from (("Rejected by", str(signer(*vote))) for vote in standing.votes.rejections.items())
    yield from (("Note", note) for note in _notes(standing))


def _lines(status: _Status) -> Iterator[str]:
    yield from (printable(status.title), status.summary)
    if status.overview.rows:
        yield from ("", *align([status.overview.header, *status.overview.rows], ""))
    for standing, details in status.details:
        yield from ("", f"{printable(standing.model.name)}: {standing.state}")
        yield from (printable(f"  {label}: {said}") for label, said in details)


def _blocks(status: _Status) -> Iterator[str]:
    yield from (f"# {markdown.escaped(status.title)}", markdown.paragraph(status.summary))
    yield markdown.table(status.overview, level=2) if status.overview.rows else ""
    for standing, details in status.details:
        yield f"## {markdown.escaped(standing.model.name)}: {standing.state}"
        yield markdown.bullets(f"{label}: {said}" for label, said in details)
