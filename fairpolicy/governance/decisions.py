"""A member's signed decision, and its file."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, cast

import msgspec
from msgspec.structs import asdict

from fairpolicy.errors import FairPolicyError
from fairpolicy.governance.keys import NAMESPACE, PublicKey, is_signed_by, parse_key
from fairpolicy.governance.records import Record, read_record
from fairpolicy.language import days

APPROVE, REJECT = "approve", "reject"
_TIME_FORMAT = "%Y-%m-%dT%H:%M:%S.%fZ"


class Statement(Record, frozen=True, kw_only=True):
    """What is signed. `replaces` names the member's earlier statements on the same subject."""

    board: str
    member: str
    key: str
    decision: str
    time: str
    comment: str
    replaces: tuple[str, ...]

    @property
    def namespace(self) -> str:
        raise NotImplementedError

    @property
    def subject(self) -> tuple[str, ...]:
        """The fields that say what is decided on."""
        raise NotImplementedError

    @property
    def approves(self) -> bool:
        return self.decision == APPROVE


class OnPolicy(Statement, frozen=True):
    policy: str
    version: str
    digest: str

    @property
    def subject(self) -> tuple[str, ...]:
        return self.policy, self.version, self.digest

    @property
    def namespace(self) -> str:
        return NAMESPACE


@cache
def _with_signature(kind: type[Statement]) -> type[Statement]:
    """The kind of record that a decision's file holds: the statement, and its signature's lines."""
    fields = [("signature", list[str])]
    signed = msgspec.defstruct("Signed", fields, bases=(kind,), frozen=True, kw_only=True)
    return cast(type[Statement], signed)


@dataclass(frozen=True)
class Decision:
    statement: Statement
    key: PublicKey
    signature: str
    path: Path

    def is_authentic(self) -> bool:
        """Whether the key that it names signed it. Whose key that is, only a board can say."""
        statement = self.statement
        return is_signed_by(self.key, statement.message, self.signature, statement.namespace)

    def save(self) -> None:
        fields: dict[str, Any] = asdict(self.statement) | {"signature": self.signature.splitlines()}
        _with_signature(type(self.statement))(**fields).save(self.path)


def decision_path(folder: Path, statement: Statement) -> Path:
    """A file is named by its content, so two decisions never meet in one file or in a merge."""
    return folder / f"decision-{statement.identity[:16]}.json"


def read_decision(path: Path, kind: type[Statement] = OnPolicy) -> Decision:
    fields = asdict(read_record(path, _with_signature(kind)))
    signature = "".join(f"{line}\n" for line in fields.pop("signature"))
    statement = kind(**fields)
    key = parse_key(statement.key)
    if key is None:
        raise FairPolicyError("its key is not an SSH public key")
    if statement.decision not in {APPROVE, REJECT}:
        raise FairPolicyError("it neither approves nor rejects")
    if not _is_time(statement.time):
        raise FairPolicyError("its time is not a time")
    return Decision(statement, key, signature, path)


def latest(decisions: Sequence[Decision]) -> Decision:
    """The last of one member's decisions.

    One that replaces another is the later, whatever the clocks said. Between those from separate
    checkouts the time decides, and at the same time a rejection wins.
    """
    replaced = {identity for decision in decisions for identity in decision.statement.replaces}
    return max(
        decisions,
        key=lambda decision: (
            decision.statement.identity not in replaced,
            decision.statement.time,
            not decision.statement.approves,
        ),
    )


def as_of(decisions: Sequence[Decision], day: datetime.date) -> tuple[Decision, ...]:
    """The decisions that had been signed by a day. Today has all, however fast a signer's clock.

    A time is its signer's own word, so no gate may ask about a past day.
    """
    if day >= days.today():
        return tuple(decisions)
    return tuple(
        decision for decision in decisions if decision.statement.time[:10] <= day.isoformat()
    )


def now() -> str:
    return datetime.datetime.now(datetime.UTC).strftime(_TIME_FORMAT)


def _is_time(text: str) -> bool:
    """Whether it is a time in the one spelling that makes times sort as text."""
    try:
        return datetime.datetime.strptime(text, _TIME_FORMAT).strftime(_TIME_FORMAT) == text
    except ValueError:
        return False
