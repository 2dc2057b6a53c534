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
    history, digest = read_history(path), digest_of(policy.document)
    history.raise_if_damaged()  # leaving out a damaged file could hide a rejection
    ours = [own.version for own in history.proposals if own.digest == digest]
    kept = [own for own in history.proposals if ours and own.version >= ours[0]]
    return {
        f"{HISTORY}/{own.version}/{file.name}": file.read_bytes()
        for own in kept
        for file in own.files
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
    boards = quoted(dict.fromkeys(own.statement.board for own in decisions))
    said = (
        f"Approvals are not verified: the pack holds {counted(len(decisions), 'decision')} in the "
        f"name of {boards}. Give --board, with a board file that you trust."
    )
    return outcome.with_caution(Caution("approvals_not_verified", said))


def _decisions(pack: Pack, history: History) -> tuple[Decision, ...]:
    """Those on the pack's policy, among which must be each that its result names."""
    if history.damage:
        raise pack.archive.damaged(history.damage[0])
    try:
        decisions = proposal_of(pack.policy, history).decisions if history.proposals else ()
    except FairPolicyError:
        raise pack.archive.damaged("its approvals are of another policy") from None
    if claimed := pack.claimed_approval:
        held = [(d.statement.board, d.statement.approves, signer(None, d)) for d in decisions]
        sides = {True: claimed.approvers, False: claimed.rejecters}
        named = [
            (claimed.board, side, replace(s, role=None)) for side in sides for s in sides[side]
        ]
        if not claimed.approvers or any(own not in held for own in named):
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
    lapsed = [f"The policy is no longer in force today: {own}." for own in today.problems]
    return replace(outcome, approval=record, notes=[*outcome.notes, *lapsed])
