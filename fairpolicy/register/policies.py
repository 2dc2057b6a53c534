"""Whether each policy of a register is in force."""

import datetime
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

from fairpolicy.errors import FairPolicyError, PolicyError
from fairpolicy.governance.approval import obstacles, proposal_of, verify_in
from fairpolicy.governance.board import Board
from fairpolicy.governance.decisions import as_of
from fairpolicy.governance.digest import digest_of
from fairpolicy.governance.history import History, Proposal, read_signed_history
from fairpolicy.governance.tally import tally, was_approved
from fairpolicy.governance.versions import parse_version
from fairpolicy.language.catalog import built_ins, load_typed
from fairpolicy.language.model import TypedPolicy
from fairpolicy.register.models import Register
from fairpolicy.results.wording import policy_title


class Force(NamedTuple):
    """An "unsigned" policy lacks only signatures, and one that has "ended" was once approved.

    `digest` is None if the policy cannot be read. Where the file holds a later version that is not
    in force, `earlier` is the one that is.
    """

    standing: Literal["in force", "unsigned", "ended", "unfit"]
    problems: list[str]
    digest: str | None = None
    review_by: datetime.date | None = None
    notes: tuple[str, ...] = ()
    title: str = ""
    earlier: "Force | None" = None

    def for_evidence(self, digest: str | None) -> "Force":
        """A model is held to the version in force, unless its evidence is of the proposal."""
        return self.earlier if self.earlier and digest != self.digest else self


def force_of(register: Register, written: str, board: Board, day: datetime.date) -> Force:
    path = register.policy_path(written)
    try:
        policy = load_typed(path)
    except FairPolicyError as error:
        line = f" at line {error.diagnostics[0].line}" if isinstance(error, PolicyError) else ""
        return Force("unfit", [f"{written} cannot be read{line}: {error.message}"])
    if path in built_ins().values():
        fix = f"copy it with `fairpolicy list {path.stem}`, and propose that"
        problem = f"{written} is built in, so no board signed it; {fix}"
        return _unfit(policy)._replace(problems=[problem])
    history = read_signed_history(path, register.namesakes)
    history.proposals = [
        replace(proposal, decisions=as_of(proposal.decisions, day))
        for proposal in history.proposals
    ]
    force = _force_in(history, policy, written, board, day)
    if held := _earlier_in_force(policy, history, board, day):
        earlier = _force_in(history, held.policy, written, board, day)
        note = f"{written} holds version {policy.version}, but {held.version} is the one in force"
        force = force._replace(
            earlier=earlier._replace(notes=(*earlier.notes, note)),
            notes=(*force.notes, f"{note}; `submit --board` files evidence under that"),
        )
    return force


def path_in_force(register: Register, written: str, board: Board, day: datetime.date) -> Path:
    """The policy's file, or the frozen text that is in force while the file holds a proposal."""
    path = register.policy_path(written)
    if path in built_ins().values():
        return path
    history = read_signed_history(path, register.namesakes)
    held = _earlier_in_force(load_typed(path), history, board, day)
    return held.text_path if held else path


def _earlier_in_force(
    policy: TypedPolicy, history: History, board: Board, day: datetime.date
) -> Proposal | None:
    version = parse_version(policy.version or "")
    for proposal in history.proposals:
        if version and proposal.version < version and not obstacles(proposal, history, board, day):
            return proposal
    return None


def _unfit(policy: TypedPolicy) -> Force:
    digest = digest_of(policy.document)
    return Force("unfit", [], digest, policy.review_by, title=policy_title(policy))


def _force_in(
    history: History, policy: TypedPolicy, written: str, board: Board, day: datetime.date
) -> Force:
    unfit = _unfit(policy)
    if not policy.requirements:
        return unfit._replace(problems=[f"{written} has no `require`, so nothing passes it"])
    approval = verify_in(policy, history, board, day)
    force = unfit._replace(
        problems=[f"{written} is not in force: {problem}" for problem in approval.problems],
        notes=tuple(f"{written}: {note}" for note in approval._record.notes),
    )
    if approval:
        return force._replace(standing="in force")
    try:
        proposal = proposal_of(policy, history)
    except FairPolicyError:
        return force
    if approval.problems == tally(proposal, board, day).missing:
        return force._replace(standing="unsigned")
    has_ended = not history.damage and was_approved(proposal, board, day)
    return force._replace(standing="ended") if has_ended else force
