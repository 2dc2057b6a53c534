"""Single-use invitations to make a passkey. One gives no seat: only the board file does."""

import datetime
import hashlib
import json
import secrets
import threading
from pathlib import Path

from msgspec.structs import replace

from fairpolicy.errors import FairPolicyError, placed, quoted
from fairpolicy.governance.board import Board, plain_name
from fairpolicy.governance.keys import PublicKey, parse_key
from fairpolicy.governance.records import Record, read_record
from fairpolicy.language.names import match_key

FOLDER = "invitations"
_LIFE = datetime.timedelta(days=7)
_ASK_AGAIN = "ask whoever keeps the board file for a new one"
_answering = threading.Lock()


class Invitation(Record, frozen=True):
    """`key` is the passkey that was made from it."""

    board: str
    member: str
    role: str | None
    last_day: datetime.date
    key: str | None = None

    @property
    def passkey(self) -> PublicKey | None:
        return parse_key(self.key or "")

    @property
    def seat(self) -> str:
        """The member's lines for the board file."""
        settings = {"name": self.member, "role": self.role, "key": self.key}
        lines = [
            f"{name} = {json.dumps(value, ensure_ascii=False)}"
            for name, value in settings.items()
            if value
        ]
        return "\n".join(["[[members]]", *lines])


def invite(
    folder: Path, board: Board, name: str, role: str | None, day: datetime.date
) -> tuple[str, Invitation]:
    """The secret for the link, which is stored nowhere, and the invitation."""
    name = plain_name(name, "the member's name")
    role = None if role is None else plain_name(role, "the role")
    for member in board.members:
        if match_key(member.name) == match_key(name):
            name = member.name
            role = role or member.role
    secret = secrets.token_urlsafe(24)
    invitation = Invitation(board.name, name, role, day + _LIFE)
    folder.mkdir(exist_ok=True)
    invitation.save(_path(folder, secret))
    return secret, invitation


def open_invitation(folder: Path, secret: str, board: Board, day: datetime.date) -> Invitation:
    """The invitation that has this secret. It raises unless that can still be used."""
    path = _path(folder, secret)
    invitation = _read(path) if path.exists() else None
    if invitation is None or invitation.board != board.name:
        raise FairPolicyError("there is no such invitation", "check that the whole link was copied")
    if invitation.key is not None:
        hint = "if that was not you, tell whoever keeps the board file at once"
        raise FairPolicyError("this invitation has already been used", hint)
    if day > invitation.last_day:
        raise FairPolicyError(f"this invitation ran out on {invitation.last_day}", _ASK_AGAIN)
    return invitation


def answer(
    folder: Path, secret: str, key: PublicKey, board: Board, day: datetime.date
) -> Invitation:
    """Records the passkey that was made from an invitation, which uses the invitation up."""
    with _answering:
        invitation = replace(open_invitation(folder, secret, board, day), key=str(key))
        invitation.save(_path(folder, secret))
    return invitation


def outstanding(folder: Path, board: Board, day: datetime.date) -> list[Invitation]:
    """The invitations that can still be used, and those whose passkey the board file lacks."""
    known = board.revoked | {member.key.fingerprint for member in board.members}

    def is_outstanding(invitation: Invitation) -> bool:
        if invitation.board != board.name:
            return False
        if invitation.passkey:
            return invitation.passkey.fingerprint not in known
        return day <= invitation.last_day

    waiting = filter(is_outstanding, map(_read, folder.glob("invitation-*.json")))
    return sorted(waiting, key=lambda invitation: (invitation.last_day, invitation.member))


def keepers_note(invitation: Invitation, board: Board) -> str:
    """What the keeper of the board file should know, and do."""
    who = quoted([invitation.member])
    if invitation.passkey is None:
        return f"{who} is invited through {invitation.last_day}, and has made no passkey yet."
    step = "add these lines to the end of the board file"
    if seated := board.member_named(invitation.member):
        old = seated.key.fingerprint
        step = f'add "{old}" to `revoked_keys`, and put these in place of their lines'
    return (
        f"{who} made a passkey. Ask them for its fingerprint by another route, such as a call:\n\n"
        f"    {invitation.passkey.fingerprint}\n\n"
        f"If theirs is the same, {step}:\n\n{invitation.seat}"
    )


def _read(path: Path) -> Invitation:
    with placed(path):
        invitation = read_record(path, Invitation)
        for text in (invitation.member, invitation.role, invitation.key):
            if text is not None:
                plain_name(text, "a field")
        if invitation.key is not None and invitation.passkey is None:
            raise FairPolicyError("its key is not an SSH public key", "delete the file")
    return invitation


def _path(folder: Path, secret: str) -> Path:
    return folder / f"invitation-{hashlib.sha256(secret.encode()).hexdigest()[:32]}.json"
