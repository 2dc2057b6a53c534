"""The board file: who may decide, and how many must agree."""

from __future__ import annotations

import datetime
import os
import tomllib
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fairpolicy.errors import FairPolicyError, did_you_mean, is_forbidden, listing, quoted
from fairpolicy.governance.keys import FINGERPRINT, PublicKey, parse_key
from fairpolicy.governance.versions import Version, parse_version
from fairpolicy.language.names import match_key

MAX_BYTES = 256 * 1024
_SETTINGS = (
    "format",
    "name",
    "quorum",
    "required_roles",
    "revoked_keys",
    "members",
    "minimum_version",
)
_MEMBER_SETTINGS = ("name", "role", "key", "retired")
_KEY_HINT = 'paste the whole line of the .pub file, as in "ssh-ed25519 AAAA…"'
_ORDER_HINT = "move it above the first line in [brackets]: below one, it belongs to that section"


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
    try:
        with Path(path).open("rb") as stream:
            content = stream.read(MAX_BYTES + 1)
    except OSError as error:
        raise FairPolicyError(
            f"cannot read the board file {path}: {error.strerror}", "check the path"
        ) from None
    try:
        return _board(_table(content))
    except FairPolicyError as error:
        raise FairPolicyError(f"{path}: {error.message}", error.hint) from None


def _table(content: bytes) -> dict[str, Any]:
    if len(content) > MAX_BYTES:
        problem = f"a board file holds at most {MAX_BYTES // 1024} KiB"
        raise FairPolicyError(problem, "check that this is the board file")
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise FairPolicyError("the board file is not UTF-8 text", "save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise FairPolicyError(
            f"the board file is not valid TOML: {error}",
            'write one setting a line, with text in straight quotes: name = "Ethics board"',
        ) from None


def _board(table: dict[str, Any]) -> Board:
    _refuse_unknown(table, _SETTINGS, "the board")
    if table.get("format", 1) != 1:
        hint = "write the 1 without quotes, or upgrade fairpolicy"
        raise FairPolicyError("this release reads only `format = 1`", hint)
    name = _text(table.get("name"), "the board's `name`")
    seats = _list(table, "members", "start each member with a line [[members]]")
    members = tuple(_member(seat, number) for number, seat in enumerate(seats, 1))
    minimum_versions = _minimum_versions(table.get("minimum_version", {}))
    quorum = table.get("quorum")
    if type(quorum) is not int or not 1 <= quorum <= 10_000:
        raise FairPolicyError(
            "`quorum` must be a whole number from 1 to 10,000",
            "say how many members must approve, as in quorum = 2",
        )
    if not members:
        raise FairPolicyError("the board has no members", "add a [[members]] section for each")
    seen: set[str] = set()
    for member in members:
        if match_key(member.name) in seen:
            problem = f"two members are named {quoted([member.name])}"
            raise FairPolicyError(problem, "a member has one seat and one key")
        seen.add(match_key(member.name))
    roles = _list(table, "required_roles", 'for example: required_roles = ["legal"]')
    required = {match_key(_text(role, "each required role")): role.strip() for role in roles}
    if len(required) < len(roles):
        hint = "list it once: one approval from a member with that role meets it"
        raise FairPolicyError("a role stands twice in `required_roles`", hint)
    revoked = _list(table, "revoked_keys", 'for example: revoked_keys = ["ssh-ed25519 AAAA…"]')
    fingerprints = frozenset(_revoked(key, number) for number, key in enumerate(revoked, 1))
    return Board(name, quorum, tuple(required.values()), members, fingerprints, minimum_versions)


def _member(seat: object, number: int) -> Member:
    if not isinstance(seat, dict):
        hint = "start each member with a line [[members]]"
        raise FairPolicyError(f"member {number} is not a section", hint)
    _refuse_unknown(seat, _MEMBER_SETTINGS, f"member {number}")
    name = _text(seat.get("name"), f"the `name` of member {number}")
    who = quoted([name])
    role = _text(seat["role"], f"the `role` of {who}") if "role" in seat else None
    written = seat.get("key")
    if isinstance(written, str) and "PRIVATE KEY" in written:
        hint = "it is no longer secret: make a new key, and paste the line of its .pub file"
        raise FairPolicyError(f"the `key` of {who} is a private key", hint)
    key = parse_key(written) if isinstance(written, str) else None
    if key is None:
        raise FairPolicyError(f"the `key` of {who} is not an SSH public key", _KEY_HINT)
    retired = seat.get("retired", False)
    if isinstance(retired, bool):
        return Member(name, role, key, datetime.date.min if retired else None)
    if type(retired) is not datetime.date:
        hint = "write retired = true or retired = 2028-01-31, without quotes"
        raise FairPolicyError(f"`retired` of {who} is neither true, false nor a day", hint)
    return Member(name, role, key, retired)


def _revoked(written: object, number: int) -> str:
    if isinstance(written, str):
        if FINGERPRINT.fullmatch(written.strip()):
            return written.strip()
        if key := parse_key(written):
            return key.fingerprint
    problem = f"entry {number} of `revoked_keys` is neither a public key nor a SHA256 fingerprint"
    raise FairPolicyError(problem, _KEY_HINT)


def _minimum_versions(table: object) -> dict[str, Version]:
    hint = 'under a line [minimum_version], write for example "Consumer credit" = "1.2.0"'
    if not isinstance(table, dict):
        raise FairPolicyError("`minimum_version` is not a section", hint)
    versions: dict[str, Version] = {}
    for name, written in table.items():
        version = parse_version(written)
        if version is None:
            problem = f"the minimum version of {quoted([name])} is not a version number"
            raise FairPolicyError(problem, _ORDER_HINT if name in _SETTINGS else hint)
        if match_key(name) in versions:
            raise FairPolicyError(f"{quoted([name])} has two minimum versions", "delete one")
        versions[match_key(name)] = version
    return versions


def _refuse_unknown(table: dict[str, Any], known: tuple[str, ...], owner: str) -> None:
    """A misspelt `required_roles` or `retired` must not quietly lower the bar."""
    for setting in table:
        if setting not in known:
            hint = _ORDER_HINT if setting in _SETTINGS else did_you_mean(setting, known)
            raise FairPolicyError(
                f"{owner} has the unknown setting {quoted([setting])}",
                hint or f"the settings are {listing(known)}",
            )


def _list(table: dict[str, Any], setting: str, hint: str) -> list[Any]:
    items = table.get(setting, [])
    if not isinstance(items, list):
        raise FairPolicyError(f"`{setting}` is not a list", hint)
    return items


def _text(value: object, what: str) -> str:
    if not isinstance(value, str) or not value.strip():
        raise FairPolicyError(f"{what} is missing, blank or not text", "write it in double quotes")
    if any(map(is_forbidden, value)):
        raise FairPolicyError(f"{what} holds a control character", "type it again")
    # Signatures cover names, and some editors save an accent as a character of its own.
    return unicodedata.normalize("NFC", value.strip())
