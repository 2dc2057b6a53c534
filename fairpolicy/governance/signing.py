"""A member approves or rejects, with an SSH key or with a signature from a browser."""

import datetime
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairpolicy.errors import FairPolicyError, is_forbidden, quoted
from fairpolicy.governance import keys
from fairpolicy.governance.approval import proposal_of
from fairpolicy.governance.board import Board, Member
from fairpolicy.governance.decisions import (
    APPROVE,
    Decision,
    OnPolicy,
    Statement,
    decision_path,
    now,
)
from fairpolicy.governance.history import History, Proposal, read_signed_history
from fairpolicy.governance.tally import effect_of, tally, was_approved
from fairpolicy.language import days
from fairpolicy.language.model import TypedPolicy

LONGEST_COMMENT = 10_000


@dataclass(frozen=True)
class BaseBallot(ABC):
    """A decision that is ready to sign."""

    board: Board
    member: Member
    decision: str
    comment: str

    @property
    @abstractmethod
    def folder(self) -> Path:
        """Where the decision is filed."""

    @property
    @abstractmethod
    def decisions(self) -> Sequence[Decision]:
        """Everyone's decisions on the same matter."""

    @abstractmethod
    def _statement(self, **common: Any) -> Statement:
        """Adds the fields that say what is decided on."""

    def effect(self) -> str:
        """What this signature will do to the count."""
        day = days.today()
        votes = tally(self, self.board, day)
        return effect_of(self.decision == APPROVE, self.member, votes, self.board, day)

    def statement(self, time: str | None = None) -> Statement:
        signer = (self.board.name, self.member.name)
        earlier = [decision.statement for decision in self.decisions]
        return self._statement(
            board=self.board.name,
            member=self.member.name,
            key=str(self.member.key),
            decision=self.decision,
            time=time or now(),
            comment=self.comment,
            replaces=tuple(
                statement.identity
                for statement in earlier
                if (statement.board, statement.member) == signer
            ),
        )

    def record(self, statement: Statement, signature: str) -> Decision:
        """Files the decision, unless `verify` would not count it."""
        key = self.member.key
        decision = Decision(statement, key, signature, decision_path(self.folder, statement))
        if not decision.is_authentic():
            raise FairPolicyError(
                f"the signature does not fit the board's key for {quoted([self.member.name])}",
                "check that your private key and the .pub file beside it belong together",
            )
        if objection := self.board.objection_to(key, signature):
            hint = "sign on the board's own pages, and unlock the passkey when it asks"
            raise FairPolicyError(f"the decision would not count: {objection}", hint)
        decision.save()
        return decision

    def sign(self, key_file: Path) -> Decision:
        statement = self.statement()
        return self.record(statement, keys.sign(statement.message, key_file, statement.namespace))


@dataclass(frozen=True)
class Ballot(BaseBallot):
    """A decision on a version of a policy, ready to sign."""

    proposal: Proposal
    baseline: Proposal | None

    @property
    def folder(self) -> Path:
        return self.proposal.folder

    @property
    def decisions(self) -> Sequence[Decision]:
        return self.proposal.decisions

    def _statement(self, **common: Any) -> Statement:
        proposal = self.proposal
        return OnPolicy(
            policy=proposal.name, version=str(proposal.version), digest=proposal.digest, **common
        )


def prepare_ballot(
    policy: TypedPolicy,
    path: Path,
    board: Board,
    member: Member,
    decision: str,
    comment: str,
    day: datetime.date,
) -> Ballot:
    history = read_signed_history(path)
    history.raise_if_damaged()
    proposal = proposal_of(policy, history)
    baseline = baseline_of(proposal, history, board, day)
    return Ballot(board, member, decision, plain_comment(comment), proposal, baseline)


def baseline_of(
    proposal: Proposal, history: History, board: Board, day: datetime.date
) -> Proposal | None:
    """The version that a member should compare this one with.

    It is the last earlier version that the board approved, or else the one just before.
    """
    earlier = [other for other in history.proposals if other.version < proposal.version]
    baselines = [other for other in earlier if was_approved(other, board, day)] or earlier
    return baselines[-1] if baselines else None


def plain_comment(text: str) -> str:
    comment = " ".join(text.split())
    if len(comment) > LONGEST_COMMENT or any(map(is_forbidden, comment)):
        raise FairPolicyError(
            f"a comment is plain text of at most {LONGEST_COMMENT:,} characters",
            "shorten it, or delete its control characters",
        )
    return comment


def member_with(key_file: Path, board: Board, day: datetime.date) -> Member:
    return seated_member(keys.fingerprint_of_file(key_file), board, day)


def seated_member(fingerprint: str, board: Board, day: datetime.date) -> Member:
    """The member who may decide with this key. It raises, with the reason, if there is none."""
    seats = board.seats_by_key(day).get(fingerprint, [])
    ask = "send the line of your .pub file to whoever keeps the board file"
    if fingerprint in board.revoked:
        raise FairPolicyError(f"{board.name} has revoked this key", f"make a new key, and {ask}")
    if len(seats) > 1:
        names = quoted(member.name for member in seats)
        raise FairPolicyError(f"the board gives this key to {names}", "each member needs their own")
    if seats:
        return seats[0]
    if any(member.key.fingerprint == fingerprint for member in board.members):
        hint = "a retired member's decisions do not count"
        raise FairPolicyError(f"the member with this key has retired from {board.name}", hint)
    raise FairPolicyError(f"no member of {board.name} has the key {fingerprint}", ask)
