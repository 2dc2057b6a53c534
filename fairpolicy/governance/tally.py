"""Counts the decisions on one matter, as one board sees them on one day."""

import datetime
from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Protocol

from fairpolicy.errors import counted, listing, quoted
from fairpolicy.governance.board import Board, Member
from fairpolicy.governance.decisions import Decision, latest
from fairpolicy.governance.history import Proposal
from fairpolicy.language.names import match_key


@dataclass(frozen=True)
class Tally:
    """Where the board stands on one matter.

    `set_aside` holds each decision that does not count, with the reason. `missing` has a sentence
    for each lack, and is empty when the quorum and the roles are met.
    """

    approvals: dict[Member, Decision]
    rejections: dict[Member, Decision]
    set_aside: dict[Decision, str]
    missing: tuple[str, ...]


NO_VOTES = Tally({}, {}, {}, ())
SUPERSEDED = "the member decided again later"


class Decided(Protocol):
    """A version of a policy, or a model's submission."""

    @property
    def decisions(self) -> Sequence[Decision]: ...


def tally(matter: Decided, board: Board, day: datetime.date) -> Tally:
    """Counts each member's last decision. The signatures must have been checked already."""
    set_aside: dict[Decision, str] = {}
    by_member: dict[Member, list[Decision]] = {}
    for decision in matter.decisions:
        seat = _seat(decision, board, day)
        if isinstance(seat, Member):
            by_member.setdefault(seat, []).append(decision)
        else:
            set_aside[decision] = seat
    approvals, rejections = {}, {}
    for member, decisions in by_member.items():
        last = latest(decisions)
        set_aside.update({decision: SUPERSEDED for decision in decisions if decision != last})
        if last.statement.approves:
            approvals[member] = last
        else:
            rejections[member] = last
    return Tally(approvals, rejections, set_aside, _missing(list(approvals), board, day))


def is_blocked(votes: Tally, board: Board, day: datetime.date) -> bool:
    """Whether the members who have not rejected it are too few to approve it."""
    return bool(votes.rejections) and not _could_approve(votes.rejections, board, day)


def effect_of(
    approves: bool, member: Member, votes: Tally, board: Board, day: datetime.date
) -> str:
    """Says what the member's signature would do to the count, as the others have decided now."""
    others = [approver for approver in votes.approvals if approver != member]
    rejecters = {*votes.rejections} - {member}
    lacks = _missing([*others, member] if approves else others, board, day)
    if not lacks:
        if approves and votes.missing:
            return "Yours is the last approval that it needs."
        return "It has the approvals that it needs without yours."
    if approves:
        if not _could_approve(rejecters, board, day):
            return "Yours will not be enough, unless a member who rejected it decides again."
        return f"Yours will not be enough: with it, {'; '.join(lacks)}."
    lost = "" if votes.missing else "It will lose the board's approval. "
    if _could_approve({*rejecters, member}, board, day):
        return f"{lost}This is no veto: enough other members can still approve."
    if _could_approve(rejecters, board, day):
        return f"{lost}This is a veto: the board cannot approve it without you."
    return f"{lost}Others have rejected it too, so the board cannot approve it."


def _could_approve(rejecters: Container[Member], board: Board, day: datetime.date) -> bool:
    willing = [
        member
        for member in board.members
        if member not in rejecters and board.can_sign(member, day)
    ]
    return not _missing(willing, board, day)


def was_approved(proposal: Proposal, board: Board, day: datetime.date) -> bool:
    """Whether the version ever had the board's approval.

    Members since retired, keys since revoked and passkeys at another origin count here. A member's
    leaving, or the site's moving, must not bring back the version that this one replaced.
    """
    if not tally(proposal, board, day).missing:
        return True
    approvers = []
    for member in board.members:
        decisions = [
            decision
            for decision in proposal.decisions
            if (decision.statement.board, decision.statement.member) == (board.name, member.name)
            and (decision.key == member.key or decision.key.fingerprint in board.revoked)
        ]
        if decisions and latest(decisions).statement.approves:
            approvers.append(member)
    return not _missing(approvers, board, day)


def former_approvers(proposal: Proposal, board: Board, day: datetime.date) -> list[str]:
    """The signers whose approvals do not count, if with them the version could have had a quorum.

    A member who was deleted, renamed or given a new key looks just like an outsider. Neither that
    nor a rejection that does not count may bring back the version that this one replaced.
    """
    votes = tally(proposal, board, day)
    statements = (decision.statement for decision in proposal.decisions)
    names = {
        statement.member
        for statement in statements
        if statement.approves and statement.board == board.name
    }
    names -= {member.name for member in votes.rejections}
    members = [member for member in board.members if member.name in names]
    # A deleted member may have had any role.
    has_roles = len(members) < len(names) or all(
        _with_role(members, role) for role in board.required_roles
    )
    if len(names) < board.quorum or not has_roles:
        return []
    return sorted(names - {member.name for member in votes.approvals})


def _seat(decision: Decision, board: Board, day: datetime.date) -> Member | str:
    """The member for whom a decision counts, or why it counts for none.

    The time in a statement is the signer's own word, so it never excuses a revoked key or a retired
    seat.
    """
    if decision.statement.board != board.name:
        return f"it was made for another board, {quoted([decision.statement.board])}"
    if decision.key.fingerprint in board.revoked:
        return "its key is revoked"
    member = board.member_named(decision.statement.member)
    if member is None:
        return "the signer is not on the board"
    if member.key != decision.key:
        return "it was not signed with that member's key"
    if objection := board.objection_to(decision.key, decision.signature):
        return objection
    return "the member has retired" if member.is_retired(day) else member


def _missing(approvers: list[Member], board: Board, day: datetime.date) -> tuple[str, ...]:
    """What these approvers lack of the quorum and the required roles."""
    others = [
        member
        for member in board.members
        if member not in approvers and board.can_sign(member, day)
    ]
    missing = []
    approvals = len({member.key for member in approvers})
    if approvals < board.quorum:
        needed = counted(board.quorum, "approval")
        missing.append(f"it has {approvals} of the {needed} that it needs{_who_can(others)}")
    for role in board.required_roles:
        if not _with_role(approvers, role):
            lack = f"no member with the role {quoted([role])} has approved it"
            missing.append(lack + _who_can(_with_role(others, role)))
    return tuple(missing)


def _with_role(members: list[Member], role: str) -> list[Member]:
    return [member for member in members if match_key(member.role or "") == match_key(role)]


def _who_can(members: list[Member]) -> str:
    names = listing([member.name for member in members], last="or")
    return f"; {names} can still approve" if members else "; the board has nobody else who can"
