"""Whether a policy is the one that a board has put in force."""

import datetime
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import msgspec

from fairpolicy.errors import FairPolicyError, NotApprovedError, listing, printable, quoted
from fairpolicy.governance.board import Board, Member, read_board
from fairpolicy.governance.decisions import Decision
from fairpolicy.governance.digest import digest_of
from fairpolicy.governance.history import History, Proposal, identify, read_signed_history
from fairpolicy.governance.tally import (
    NO_VOTES,
    SUPERSEDED,
    Tally,
    former_approvers,
    tally,
    was_approved,
)
from fairpolicy.language.catalog import built_ins
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.names import match_key
from fairpolicy.language.statements.waivers import unfixed_waivers


class Signer(msgspec.Struct, frozen=True):
    name: str
    role: str | None
    key: str
    time: str
    comment: str

    def __str__(self) -> str:
        role = f" ({self.role})" if self.role else ""
        comment = f': "{self.comment}"' if self.comment else ""
        return f"{self.name}{role} on {self.time[:10]}{comment}"


class ApprovalRecord(msgspec.Struct, frozen=True, kw_only=True):
    """What `Approval.to_dict` gives, field for field."""

    schema: int = 1
    approved: bool
    board: str
    policy: str | None
    version: str | None
    digest: str
    day: str
    approvers: list[Signer]
    rejecters: list[Signer]
    notes: list[str]
    problems: list[str]


class Approval:
    """Whether a board's approval of a policy holds, from `Policy.verify`.

    It is true only when the policy is approved, and prints as a short report.

    Attributes
    ----------
    approved : bool
        Whether this exact policy is the version in force.
    problems : tuple of str
        What is missing or wrong. Empty when the policy is approved.

    Examples
    --------
    >>> import fairpolicy
    >>> approval = fairpolicy.load("credit.fair").verify("board.toml")
    >>> approval.approved, len(approval.problems)
    (False, 1)
    """

    def __init__(self, record: ApprovalRecord) -> None:
        self._record = record

    @property
    def approved(self) -> bool:
        return not self.problems

    @property
    def problems(self) -> tuple[str, ...]:
        return tuple(self._record.problems)

    def __bool__(self) -> bool:
        return self.approved

    def raise_unless_approved(self) -> None:
        """Raise `NotApprovedError`, with each problem, unless the policy is approved."""
        if not self.approved:
            raise NotApprovedError(str(self))

    def to_dict(self) -> dict[str, Any]:
        """The approval as plain values, ready for JSON.

        Returns
        -------
        dict
            `schema`, `approved`, `board`, `policy`, `version`, `digest`, `day`, `problems`,
            `notes`, and the lists `approvers` and `rejecters`, in which each member has a
            `name`, `role`, `key` (a fingerprint), `time` and `comment`.
        """
        return dict(msgspec.to_builtins(self._record))

    def __str__(self) -> str:
        lines = [self._headline(), *(f"  problem: {problem}" for problem in self.problems)]
        lines += [f"  approved by {signer}" for signer in self._record.approvers]
        lines += [f"  rejected by {signer}" for signer in self._record.rejecters]
        lines += [f"  note: {note}" for note in self._record.notes]
        return "\n".join(map(printable, lines))

    def __repr__(self) -> str:
        return f"<Approval: {self._headline()}>"

    def _headline(self) -> str:
        name, version = self._record.policy, self._record.version
        subject = f'"{name}" {version}' if name and version else "the policy"
        return f"{subject} is {'' if self.approved else 'not '}approved by {self._record.board}"


def verify_policy(
    policy: TypedPolicy, path: Path | None, board: str | os.PathLike[str], day: datetime.date
) -> Approval:
    """Whether the board has put this policy in force. It raises if the board file is bad.

    `path` is None for a policy that was parsed from text.
    """
    seated = read_board(board)
    if path is None:
        problem = "it was parsed from text, so it has no history; load it from its file"
    elif path in built_ins().values():
        problem = f"it is built in; copy it with `fairpolicy list {path.stem}`, and propose that"
    else:
        return verify_in(policy, read_signed_history(path), seated, day)
    return _approval(policy, seated, day, [problem])


def verify_in(policy: TypedPolicy, history: History, board: Board, day: datetime.date) -> Approval:
    """As `verify_policy`, in a history whose signatures have already been checked."""
    try:
        proposal = proposal_of(policy, history)
    except FairPolicyError as error:
        return _approval(policy, board, day, [*history.damage, f"{error.message}; {error.hint}"])
    problems = obstacles(proposal, history, board, day)
    return _approval(policy, board, day, problems, tally(proposal, board, day), history.notes)


def _approval(
    policy: TypedPolicy,
    board: Board,
    day: datetime.date,
    problems: list[str],
    votes: Tally = NO_VOTES,
    notes: Sequence[str] = (),
) -> Approval:
    record = ApprovalRecord(
        approved=not problems,
        board=board.name,
        policy=policy.name,
        version=policy.version,
        digest=digest_of(policy.document),
        day=day.isoformat(),
        approvers=[signer(*vote) for vote in votes.approvals.items()],
        rejecters=[signer(*vote) for vote in votes.rejections.items()],
        notes=[*uncounted(votes), *notes],
        problems=problems,
    )
    return Approval(record)


def proposal_of(policy: TypedPolicy, history: History) -> Proposal:
    """The frozen version that has this policy's number and its digest."""
    _, version = identify(policy)
    proposal = history.find(version)
    if proposal is None:
        raise FairPolicyError(
            f"version {version} is not in the history {printable(str(history.folder))}",
            "get that folder from the author or from version control; an author runs "
            "`fairpolicy propose` to make it",
        )
    if proposal.digest != digest_of(policy.document):
        raise FairPolicyError(
            f"the policy was changed after version {version} was proposed",
            f"restore it from {printable(str(proposal.text_path))}, or propose it as a new version",
        )
    return proposal


def obstacles(proposal: Proposal, history: History, board: Board, day: datetime.date) -> list[str]:
    """Why a version is not in force. The list is empty if it is in force.

    Damage anywhere in the history counts, since it may hide a rejection or a later version.
    """
    problems = _obstacles(proposal, history, board, day)
    if problems or not history.namesakes:
        return problems
    # A folder elsewhere can end an approval but never give one, since it may not be deployed.
    alone = history.without_namesakes()
    here = alone.find(proposal.version)
    if here is not None and not _obstacles(here, alone, board, day):
        return []
    others = listing([str(folder) for folder in history.namesakes])
    return [printable(f"its approval rests on files in {others}; copy them to {history.folder}")]


def _obstacles(proposal: Proposal, history: History, board: Board, day: datetime.date) -> list[str]:
    problems = list(history.damage)
    for members in board.seats_by_key(day).values():
        if len(members) > 1:
            names = quoted(member.name for member in members)
            problems.append(f"the board gives one key to {names}; each member needs their own")
    if later := successor(proposal, history, board, day):
        problems.append(f"version {later.version} was approved, and has replaced it")
    else:
        problems += _possible_successors(proposal, history, board, day)
    minimum = board.minimum_versions.get(match_key(proposal.name))
    if minimum is not None and proposal.version < minimum:
        problems.append(f"the board accepts no version below {minimum}")
    problems += (f"{problem}; {hint}" for _, problem, hint in unfixed_waivers(proposal.policy))
    review_by = proposal.policy.review_by
    if review_by is not None and day > review_by:
        problems.append(f"it was due for review by {review_by}; propose a new version")
    return [*problems, *tally(proposal, board, day).missing]


def successor(
    proposal: Proposal, history: History, board: Board, day: datetime.date
) -> Proposal | None:
    """The next version that the board approved, even if that has since lapsed."""
    later = [other for other in history.proposals if other.version > proposal.version]
    return next((other for other in later if was_approved(other, board, day)), None)


def _possible_successors(
    proposal: Proposal, history: History, board: Board, day: datetime.date
) -> Iterator[str]:
    """A problem for each later version that an earlier board file may have put in force."""
    for later in history.proposals:
        if later.version > proposal.version and (names := former_approvers(later, board, day)):
            yield (
                f"version {later.version} may have replaced it, with the approval of "
                f"{quoted(names)}, which does not count by today's board file; have the board "
                "approve that version or a later one"
            )


def signer(member: Member | None, decision: Decision) -> Signer:
    statement = decision.statement
    role = member.role if member else None
    return Signer(
        statement.member, role, decision.key.fingerprint, statement.time, statement.comment
    )


def uncounted(votes: Tally) -> list[str]:
    """A note on each decision that does not count, unless its member simply decided again."""
    return [
        f"a decision in the name of {quoted([decision.statement.member])} does not count: {reason}"
        for decision, reason in votes.set_aside.items()
        if reason != SUPERSEDED
    ]
