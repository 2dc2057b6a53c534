"""A member approves or rejects a model's latest submission."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairpolicy.errors import FairPolicyError, listing, quoted
from fairpolicy.governance.board import Board, Member
from fairpolicy.governance.decisions import APPROVE, Decision, Statement
from fairpolicy.governance.signing import BaseBallot, plain_comment
from fairpolicy.register.models import Register
from fairpolicy.register.standing import Standing, standing_of
from fairpolicy.register.submissions import NamedAlarm, OnModel, Submission, latest_folder
from fairpolicy.results.outcome import Outcome


@dataclass(frozen=True)
class ModelBallot(BaseBallot):
    """`outcomes` are by policy. A submission that is not open is shown without them."""

    listed_in: Register
    standing: Standing
    submission: Submission
    outcomes: dict[str, Outcome]

    @property
    def folder(self) -> Path:
        return self.submission.folder

    @property
    def decisions(self) -> Sequence[Decision]:
        return self.submission.decisions

    @property
    def ends(self) -> tuple[NamedAlarm, ...]:
        return self.standing.alarms_to_end if self.decision == APPROVE else ()

    def _statement(self, **common: Any) -> Statement:
        record = self.submission.record
        return OnModel(record.model.name, record.identity, self.ends, **common)

    def record(self, statement: Statement, signature: str) -> Decision:
        is_latest = latest_folder(self.listed_in, self.standing.model) == self.folder
        if not is_latest or statement != self.statement(statement.time):
            raise FairPolicyError(
                "what you were shown has changed, so nothing was signed",
                "read the latest submission, and decide again",
            )
        return super().record(statement, signature)


def prepare_model_ballot(
    register: Register,
    name: str,
    board: Board,
    member: Member,
    decision: str,
    comment: str,
    day: datetime.date,
) -> ModelBallot:
    comment, standing = plain_comment(comment), standing_of(register, name, board, day)
    submission = standing.submission
    if submission is None or (decision == APPROVE and not standing.is_open):
        raise FairPolicyError(
            f"{quoted([standing.model.name])} has no submission to {decision}: "
            + listing(standing.problems[:1]),
            "its owner files one with `fairpolicy submit`",
        )
    outcomes = submission.outcomes() if standing.is_open else {}
    return ModelBallot(board, member, decision, comment, register, standing, submission, outcomes)
