"""A history as a record: each version, what changed, who decided what, and what is in force."""

import datetime
from pathlib import Path

import msgspec
from msgspec.structs import asdict

from fairpolicy.governance.approval import Signer, obstacles, signer, successor
from fairpolicy.governance.board import Board
from fairpolicy.governance.history import History, Proposal, read_signed_history
from fairpolicy.governance.tally import tally
from fairpolicy.tools.diff.changes import changes_between


class LoggedDecision(Signer, frozen=True):
    decision: str
    board: str
    counts: bool | None
    set_aside: str | None


class LogEntry(msgspec.Struct, frozen=True):
    policy: str
    version: str
    digest: str
    status: str | None
    problems: list[str]
    previous: str | None
    changes: list[dict[str, str]]
    decisions: list[LoggedDecision]


class Log(msgspec.Struct, frozen=True, tag_field="schema", tag=1):
    history: str
    board: str | None
    day: str
    in_force: str | None
    versions: list[LogEntry]
    damage: list[str]
    notes: list[str]


def log_of(path: Path, board: Board | None, day: datetime.date) -> Log:
    """Newest first. Without a board, it cannot say what counts or what is in force."""
    history = read_signed_history(path)
    earlier: list[Proposal | None] = [None, *history.proposals]
    versions = [
        _entry(proposal, previous, history, board, day)
        for previous, proposal in zip(earlier, history.proposals, strict=False)
    ]
    name, folder = board.name if board else None, str(history.folder)
    in_force = next((entry.version for entry in versions if entry.status == "in force"), None)
    return Log(folder, name, str(day), in_force, versions[::-1], history.damage, history.notes)


def _entry(
    proposal: Proposal,
    previous: Proposal | None,
    history: History,
    board: Board | None,
    day: datetime.date,
) -> LogEntry:
    status, problems, set_aside = None, [], {}
    if board is not None:
        problems = obstacles(proposal, history, board, day)
        status = "not in force" if problems else "in force"
        if later := successor(proposal, history, board, day):
            status = f"replaced by {later.version}"
        set_aside = tally(proposal, board, day).set_aside
    decisions = []
    for decision in proposal.decisions:
        said, reason = decision.statement, set_aside.get(decision)
        member = board.member_named(said.member) if board and not reason else None
        who, counts = asdict(signer(member, decision)), not reason if board else None
        decisions.append(
            LoggedDecision(
                **who, decision=said.decision, board=said.board, counts=counts, set_aside=reason
            )
        )
    changes = changes_between(previous.policy, proposal.policy) if previous else []
    return LogEntry(
        policy=proposal.name,
        version=str(proposal.version),
        digest=proposal.digest,
        status=status,
        problems=[problem for problem in problems if problem not in history.damage],
        previous=str(previous.version) if previous else None,
        changes=[change._asdict() for change in changes],
        decisions=decisions,
    )
