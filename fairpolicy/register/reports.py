"""Standings as JSON and as reports, and what a member reads before signing."""

import datetime
import json
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import msgspec

from fairpolicy.errors import counted, printable, quoted
from fairpolicy.governance.approval import signer
from fairpolicy.governance.board import Board
from fairpolicy.register import status
from fairpolicy.register.ballot import ModelBallot
from fairpolicy.register.standing import Standing
from fairpolicy.register.status import all_notes, latest_monitoring
from fairpolicy.register.status import exception_text as exception_text
from fairpolicy.report import formats
from fairpolicy.report.check.outline import outline as check_outline
from fairpolicy.report.table import align

SCHEMA = 1


def as_dict(standing: Standing) -> dict[str, Any]:
    model = standing.model
    due = standing.due
    plain = {
        "name": model.name,
        "state": standing.state,
        "owner": model.owner,
        "policies": model.policies,
        "worst_finding": standing.worst_finding,
        "exceptions": standing.exceptions,
        "next_date": due.day if due else None,
        "next": due.what if due else None,
        "submission": _submission_as_dict(standing),
        "approvers": [signer(*vote) for vote in standing.votes.approvals.items()],
        "rejecters": [signer(*vote) for vote in standing.votes.rejections.items()],
        "monitoring": _monitoring_as_dicts(standing),
        "alarms": [
            {"policy": alarm.summary.policy, "period": alarm.period}
            for alarm in standing.watching.alarms
        ],
        "problems": standing.problems,
        "notes": all_notes(standing),
    }
    return dict(msgspec.to_builtins(plain))


def _submission_as_dict(standing: Standing) -> dict[str, Any] | None:
    if not standing.submission:
        return None
    record = standing.submission.record
    return {
        "number": record.number,
        "day": record.day,
        "artifact": record.artifact,
        "identity": record.identity,
    }


def _monitoring_as_dicts(standing: Standing) -> list[dict[str, Any]]:
    if not standing.watching.filed:
        return []
    latest = standing.watching.filed[-1]
    return [
        {"policy": seen.policy, "day": latest.day, "period": seen.period, "verdict": seen.verdict}
        for seen in latest.results
    ]


def render_status(
    standings: Sequence[Standing], board: Board, day: datetime.date, form: str
) -> str:
    if form == "json":
        return _json(board, day, models=list(map(as_dict, standings)))
    return formats.render(partial(status.outline, standings, board, day), form)


def render_verdict(standing: Standing, board: Board, day: datetime.date, form: str) -> str:
    accepted = standing.state == "accepted"
    if form == "json":
        return _json(board, day, accepted=accepted, **as_dict(standing))
    name = quoted([standing.model.name])
    if accepted and standing.due:
        lines = [f"{name} is accepted by {board.name} through {standing.due.day}"]
    else:
        lines = [f"{name} is not accepted by {board.name}: it is {standing.state}"]
    lines += [f"  problem: {problem}" for problem in standing.problems]
    lines += [f"  exception: {exception_text(exception)}" for exception in standing.exceptions]
    lines += [f"  monitoring: {result}" for result in latest_monitoring(standing)]
    lines += [f"  approved by {signer(*vote)}" for vote in standing.votes.approvals.items()]
    lines += [f"  rejected by {signer(*vote)}" for vote in standing.votes.rejections.items()]
    lines += [f"  note: {note}" for note in all_notes(standing)]
    return "\n".join(map(printable, lines))


def ballot_text(ballot: ModelBallot) -> str:
    standing = ballot.standing
    lines = [
        formats.render(partial(check_outline, outcome), "text")
        for outcome in ballot.outcomes.values()
    ]
    if problems := [text for text in standing.problems if text not in standing.votes.missing]:
        lines.append(f"The model is {standing.state}:")
        lines += [printable(f"  - {problem}") for problem in problems]
        lines.append("")
    for result in latest_monitoring(standing):
        lines += [printable(f"Monitoring: {result}"), ""]
    lines += ["You are signing:", *align(list(_signed_facts(ballot)))]
    if ballot.member.key.kind.startswith("sk-"):
        lines.append("Touch your security key when it blinks.")
    return "\n".join(lines)


def _signed_facts(ballot: ModelBallot) -> Iterator[tuple[str, str]]:
    record = ballot.submission.record
    member = ballot.member
    yield "decision", ballot.decision
    yield "model", f"{record.model.name}, owned by {record.model.owner}"
    yield "submission", f"{record.number} of {record.day}, {record.identity}"
    yield "review by", f"{record.review_day}, after {counted(record.model.review_every, 'day')}"
    for evidence in record.evidence:
        yield "policy", f"{evidence.policy}, {evidence.digest}"
    yield "artifact", record.artifact or "(none, so the decision is tied to no file)"
    for exception in record.exceptions:
        yield "exception", exception_text(exception)
    if ballot.ends:
        yield "alarm", f"with a quorum, this approval ends {ballot.standing.ending}"
    elif ballot.standing.watching.alarms:
        yield "alarm", "it stands, and this decision does not end it"
    yield "board", ballot.board.name
    yield "member", f"{member.name} ({member.role})" if member.role else member.name
    yield "key", member.key.fingerprint
    yield "comment", ballot.comment or "(none)"
    if not ballot.ends:  # To end an alarm, only the approvals that name it count.
        yield "effect", ballot.effect()


def _json(board: Board, day: datetime.date, **more: object) -> str:
    return json.dumps({"schema": SCHEMA, "board": board.name, "day": str(day), **more}, indent=2)
