"""The board file: who may decide, and how many must agree.

Roles and the names under `minimum_version` match in any letter case. A certificate is not accepted
as a key. All of a retired member's decisions stop counting, because the time in a decision is the
signer's own word.
"""

import datetime
import os
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec

from fairpolicy._toml import TEXT, Table, read_toml, settings_of
from fairpolicy.errors import FairPolicyError, is_forbidden, placed, quoted
from fairpolicy.governance import passkeys
from fairpolicy.governance.keys import FINGERPRINT, PublicKey, parse_key
from fairpolicy.governance.versions import Version, parse_version
from fairpolicy.language.names import match_key

MAX_BYTES = 256 * 1024
_KEY_HINT = 'paste the whole line of the .pub file, as in "ssh-ed25519 AAAA…"'
_ORDER_HINT = "move it above the first line in [brackets]: below one, it belongs to that section"
_VERSION_HINT = 'under a line [minimum_version], write for example "Consumer credit" = "1.2.0"'
# What each setting must be, and a hint on how to write it.
_EXPECTED = {
    "name": TEXT,
    "role": TEXT,
    "key": ("an SSH public key", _KEY_HINT),
    "retired": ("true, false or a day", "write retired = true or retired = 2028-01-31, unquoted"),
    "quorum": ("a whole number from 1 to 10,000", "say how many must approve, as in quorum = 2"),
    "members": ("a list of sections", "start each member with a line [[members]]"),
    "required_roles": ("a list of texts", 'for example: required_roles = ["legal"]'),
    "revoked_keys": ("a list of texts", 'for example: revoked_keys = ["ssh-ed25519 AAAA…"]'),
    "origin": ("text", passkeys.ORIGIN_HINT),
    "user_verification": ("true or false", "write user_verification = true, unquoted"),
    "minimum_version": ("a section", _VERSION_HINT),
}


class _Seat(msgspec.Struct):
    name: str
    key: str
    role: str | None = None
    retired: bool | datetime.date = False


class _BoardFile(msgspec.Struct):
    name: str
    quorum: Annotated[int, msgspec.Meta(ge=1, le=10_000)]
    required_roles: tuple[str, ...] = ()
    revoked_keys: tuple[str, ...] = ()
    origin: str | None = None
    user_verification: bool = True
    members: tuple[Table, ...] = ()
    minimum_version: Table = msgspec.field(default_factory=dict)


@dataclass(frozen=True)
class Member:
    """From the day `retired` on, none of the member's decisions counts."""

    name: str
    role: str | None
    key: PublicKey
    retired: datetime.date | None

    def is_retired(self, day: datetime.date) -> bool:
        return self.retired is not None and day >= self.retired


@dataclass(frozen=True)
class Board:
    """`revoked` holds fingerprints. `minimum_versions` goes by the `match_key` of a name."""

    name: str
    quorum: int
    required_roles: tuple[str, ...]
    members: tuple[Member, ...]
    revoked: frozenset[str]
    minimum_versions: dict[str, Version]
    origin: passkeys.Origin | None
    user_verification: bool

    def objection_to(self, key: PublicKey, signature: str) -> str | None:
        """Why a passkey's authentic signature does not count."""
        return passkeys.objection_to_signature(key, signature, self.origin, self.user_verification)

    def can_sign(self, member: Member, day: datetime.date) -> bool:
        return not (
            member.is_retired(day)
            or member.key.fingerprint in self.revoked
            or passkeys.objection_to_key(member.key, self.origin)
        )

    def member_named(self, name: str) -> Member | None:
        return next((member for member in self.members if member.name == name), None)

    def seats_by_key(self, day: datetime.date) -> dict[str, list[Member]]:
        """The members who are not retired, by fingerprint."""
        seats: dict[str, list[Member]] = {}
        for member in self.members:
            if not member.is_retired(day):
                seats.setdefault(member.key.fingerprint, []).append(member)
        return seats


def read_board(path: str | os.PathLike[str]) -> Board:
    table = read_toml(Path(path), "the board file", MAX_BYTES, "check the path")
    with placed(path):
        return _board(settings_of(table, _BoardFile, "the board", _EXPECTED))


def _board(file: _BoardFile) -> Board:
    name = plain_name(file.name, "the board's `name`")
    members = tuple(_member(seat, number) for number, seat in enumerate(file.members, 1))
    if not members:
        raise FairPolicyError("the board has no members", "add a [[members]] section for each")
    roles = tuple(plain_name(role, "a required role") for role in file.required_roles)
    names = [member.name for member in members]
    _once_each(names, "[[members]]", "a member has one seat and one key")
    _once_each(roles, "`required_roles`", "list it once: one approval with that role meets it")
    _once_each(file.minimum_version, "[minimum_version]", "delete one")
    versions = {
        match_key(policy): _minimum_version(policy, written)
        for policy, written in file.minimum_version.items()
    }
    revoked = frozenset(_revoked(key, number) for number, key in enumerate(file.revoked_keys, 1))
    origin = None if file.origin is None else passkeys.parse_origin(file.origin)
    return Board(
        name, file.quorum, roles, members, revoked, versions, origin, file.user_verification
    )


def _member(section: Table, number: int) -> Member:
    seat = settings_of(section, _Seat, f"member {number}", _EXPECTED)
    name = plain_name(seat.name, f"the `name` of member {number}")
    who = quoted([name])
    role = None if seat.role is None else plain_name(seat.role, f"the `role` of {who}")
    if "PRIVATE KEY" in seat.key:
        hint = "it is no longer secret: make a new key, and paste the line of its .pub file"
        raise FairPolicyError(f"the `key` of {who} is a private key", hint)
    if (key := parse_key(seat.key)) is None:
        raise FairPolicyError(f"the `key` of {who} is not an SSH public key", _KEY_HINT)
    if seat.retired is True:
        return Member(name, role, key, retired=datetime.date.min)
    return Member(name, role, key, retired=seat.retired or None)


def _revoked(written: str, number: int) -> str:
    """The fingerprint of an entry of `revoked_keys`, which is a key or a fingerprint."""
    if FINGERPRINT.fullmatch(written.strip()):
        return written.strip()
    if key := parse_key(written):
        return key.fingerprint
    problem = f"entry {number} of `revoked_keys` is neither a public key nor a SHA256 fingerprint"
    raise FairPolicyError(problem, _KEY_HINT)


def _minimum_version(name: str, written: object) -> Version:
    if version := parse_version(written):
        return version
    problem = f"the minimum version of {quoted([name])} is not a version number"
    raise FairPolicyError(
        problem, _ORDER_HINT if name in _BoardFile.__struct_fields__ else _VERSION_HINT
    )


def _once_each(names: Iterable[str], where: str, hint: str) -> None:
    seen = set()
    for name in names:
        if match_key(name) in seen:
            raise FairPolicyError(f"{quoted([name])} stands twice in {where}", hint)
        seen.add(match_key(name))


def plain_name(value: str, what: str) -> str:
    """The name as it is compared and signed. `what` says whose it is, for an error."""
    if not value.strip():
        raise FairPolicyError(f"{what} is blank", "write it between the double quotes")
    if any(map(is_forbidden, value)):
        raise FairPolicyError(f"{what} holds a control character", "type it again")
    # Signatures cover names, and some editors save an accent as a character of its own.
    return unicodedata.normalize("NFC", value.strip())
