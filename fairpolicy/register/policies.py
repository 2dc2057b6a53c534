"""Whether each policy of a register is in force."""

import datetime
from dataclasses import replace
from typing import Literal, NamedTuple

from fairpolicy.errors import FairPolicyError, PolicyError
from fairpolicy.governance.approval import proposal_of, verify_in
from fairpolicy.governance.board import Board
from fairpolicy.governance.decisions import as_of
from fairpolicy.governance.digest import digest_of
from fairpolicy.governance.history import read_signed_history
from fairpolicy.governance.tally import tally, was_approved
from fairpolicy.language.catalog import built_ins, load_typed
from fairpolicy.register.models import Register


class Force(NamedTuple):
    """An "unsigned" policy lacks only signatures, and one that has "ended" was once approved.

    `digest` is None if the policy cannot be read.
    """

    standing: Literal["in force", "unsigned", "ended", "unfit"]
    problems: list[str]
    digest: str | None = None
    review_by: datetime.date | None = None
    notes: tuple[str, ...] = ()


def force_of(register: Register, written: str, board: Board, day: datetime.date) -> Force:
    path = register.policy_path(written)
    try:
        policy = load_typed(path)
    except FairPolicyError as error:
        line = f" at line {error.diagnostics[0].line}" if isinstance(error, PolicyError) else ""
        return Force("unfit", [f"{written} cannot be read{line}: {error.message}"])
    unfit = Force("unfit", [], digest_of(policy.document), policy.review_by)
    if not policy.requirements:
        return unfit._replace(problems=[f"{written} has no `require`, so nothing passes it"])
    if path in built_ins().values():
        fix = f"copy it with `fairpolicy list {path.stem}`, and propose that"
        return unfit._replace(problems=[f"{written} is built in, so no board signed it; {fix}"])
    history = read_signed_history(path, register.namesakes)
    history.proposals = [replace(p, decisions=as_of(p.decisions, day)) for p in history.proposals]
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
