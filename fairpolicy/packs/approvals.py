"""The signed decisions in a pack: a copy of its policy's history, from that version on."""

from pathlib import Path
from typing import cast

from msgspec.structs import replace

from fairpolicy.errors import FairPolicyError, NotApprovedError, counted, quoted
from fairpolicy.governance.approval import proposal_of, signer, verify_in
from fairpolicy.governance.board import Board
from fairpolicy.governance.decisions import Decision
from fairpolicy.governance.digest import digest_of
from fairpolicy.governance.history import History, read_folder, read_history, signed_only
from fairpolicy.language import days
from fairpolicy.language.model import TypedPolicy
from fairpolicy.packs.archive import HISTORY, RESULT
from fairpolicy.packs.pack import Pack
from fairpolicy.results.outcome import Caution, Outcome


def history_parts(policy: TypedPolicy, path: Path) -> dict[str, bytes]:
    """Later versions go in too, since one of them may have replaced this one."""
    history = read_history(path)
    history.raise_if_damaged()  # Leaving out a damaged file could hide a rejection.
    digest = digest_of(policy.document)
    versions = [proposal.version for proposal in history.proposals if proposal.digest == digest]
    if not versions:
        return {}
    return {
        f"{HISTORY}/{proposal.version}/{file.name}": file.read_bytes()
        for proposal in history.proposals
        if proposal.version >= versions[0]
        for file in proposal.files
    }


def with_approvals(outcome: Outcome, pack: Pack, board: Board | None) -> Outcome:
    """Raises NotApprovedError unless the pack shows that `board`, if given, approved its policy."""
    # A folder in a zip file has all that reading a history asks of a path.
    folder = pack.archive.folder(HISTORY)
    history = read_folder(cast(Path, folder)) if folder.exists() else History(Path(HISTORY))
    decisions = _decisions(pack, history)
    if board is not None:
        return _verified(outcome, pack, signed_only(history), board)
    if not decisions:
        return outcome
    boards = quoted(dict.fromkeys(decision.statement.board for decision in decisions))
    warning = (
        f"Approvals are not verified: the pack holds {counted(len(decisions), 'decision')} in the "
        f"name of {boards}. Give --board, with a board file that you trust."
    )
    return outcome.with_caution(Caution("approvals_not_verified", warning))


def _decisions(pack: Pack, history: History) -> tuple[Decision, ...]:
    """The decisions on the pack's policy. Each one that its result names must be among them."""
    if history.damage:
        raise pack.archive.damaged(history.damage[0])
    try:
        decisions = proposal_of(pack.policy, history).decisions if history.proposals else ()
    except FairPolicyError:
        raise pack.archive.damaged("its approvals are of another policy") from None
    if claimed := pack.claimed_approval:
        held = [
            (decision.statement.board, decision.statement.approves, signer(None, decision))
            for decision in decisions
        ]
        named = [
            (claimed.board, approves, replace(member, role=None))
            for approves, members in ((True, claimed.approvers), (False, claimed.rejecters))
            for member in members
        ]
        if not claimed.approvers or any(decision not in held for decision in named):
            raise pack.archive.damaged(f"{RESULT} names a decision that the pack does not hold")
    return decisions


def _verified(outcome: Outcome, pack: Pack, history: History, board: Board) -> Outcome:
    if not history.proposals:
        raise NotApprovedError(
            f"{pack.archive.name} holds no approval of its policy",
            "make the pack with the policy's .history folder beside it, or leave out --board",
        )
    approval = verify_in(pack.policy, history, board, pack.day)
    approval.raise_unless_approved()
    record = approval._record
    if any(approver.time[:10] > str(pack.day) for approver in record.approvers):
        raise NotApprovedError(
            f"{pack.archive.name} is as of {pack.day}, and its policy was approved only later",
            "make the pack again, with --board",
        )
    # The pack's day is its maker's word, so what has lapsed since must not go unsaid.
    today = verify_in(pack.policy, history, board, max(pack.day, days.today()))
    lapsed = [f"The policy is no longer in force today: {problem}." for problem in today.problems]
    return replace(outcome, approval=record, notes=[*outcome.notes, *lapsed])
