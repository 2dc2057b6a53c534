"""Passkeys as SSH keys, and their assertions as SSH signatures, after OpenSSH's `PROTOCOL.u2f`
and `PROTOCOL.sshsig`.

`ssh-keygen` proves that the key signed an assertion. It does not ask where, nor whether anyone was
there, so those are checked here.
"""

import base64
import hashlib
import json
import re
import textwrap
from dataclasses import dataclass

from fairpolicy.errors import FairPolicyError, quoted
from fairpolicy.governance.keys import PublicKey, packed, unpacked

_KIND = "sk-ecdsa-sha2-nistp256@openssh.com"
_ASSERTION = f"webauthn-{_KIND}".encode()
_MAGIC = b"SSHSIG"
_VERSION = (1).to_bytes(4)
_HASH = b"sha512"
_BEGIN, _END = "-----BEGIN SSH SIGNATURE-----", "-----END SSH SIGNATURE-----"
_PRESENT, _VERIFIED = 0x01, 0x04  # the authenticator's flags about its user
_ORIGIN = re.compile(r"(https?)://((?:[a-z0-9-]+\.)*[a-z][a-z0-9-]*)(?::([1-9][0-9]{0,4}))?/?")
# `ssh-keygen` parses no JSON: it compares the start of the client data with this, byte for byte.
_CLIENT_DATA = re.compile(
    rb'\{"type":"webauthn\.(?:get|create)","challenge":"[A-Za-z0-9_-]+","origin":"([^"]*)"'
)
_USUAL_PORTS = {"http": 80, "https": 443}
ORIGIN_HINT = (
    'write the address that members open, with no path: origin = "https://board.example.org", or '
    '"http://localhost:8765" on one machine; a passkey needs a name in ASCII, not an IP address'
)


@dataclass(frozen=True)
class Origin:
    """The address of a board's pages. It prints as a browser spells it."""

    scheme: str
    host: str
    port: int

    @property
    def authority(self) -> str:
        return self.host if self.port == _USUAL_PORTS[self.scheme] else f"{self.host}:{self.port}"

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}"


def parse_origin(text: str) -> Origin:
    match = _ORIGIN.fullmatch(text.strip().lower())
    if match is None or int(match[3] or 0) > 65_535:
        raise FairPolicyError(f"the `origin` {quoted([text])} is not a site's address", ORIGIN_HINT)
    scheme, host, port = match.groups()
    if scheme == "http" and host != "localhost":
        raise FairPolicyError("the `origin` must start with https://", ORIGIN_HINT)
    return Origin(scheme, host, int(port or _USUAL_PORTS[scheme]))


def passkey(point: bytes, host: str) -> PublicKey:
    """The SSH key for an uncompressed point on P-256, and the site for which it was made."""
    return PublicKey(_KIND, packed(_KIND.encode(), b"nistp256", point, host.encode()))


def is_passkey(key: PublicKey) -> bool:
    """A security key that `ssh-keygen` made has "ssh:" where a passkey has its site."""
    return key.kind == _KIND and not key.fields[3].startswith(b"ssh:")


def challenge_for(message: bytes, namespace: str) -> bytes:
    """The bytes that `ssh-keygen -Y sign` would hand to a key."""
    return _MAGIC + packed(namespace.encode(), b"", _HASH, hashlib.sha512(message).digest())


def spelled_origin(client_data: bytes) -> bytes | None:
    """The origin in the client data, with any escapes that the client wrote.

    It is None for data in a form that `ssh-keygen` cannot check.
    """
    match = _CLIENT_DATA.match(client_data)
    return match[1] if match else None


@dataclass(frozen=True)
class Assertion:
    """What a browser returns when a passkey signs.

    `numbers` are the two halves of the ECDSA signature, and `origin` is spelled as in the client
    data.
    """

    numbers: tuple[int, int]
    authenticator_data: bytes
    client_data: bytes
    origin: bytes

    def as_signature(self, key: PublicKey, namespace: str) -> str:
        halves = packed(*(number.to_bytes(number.bit_length() // 8 + 1) for number in self.numbers))
        # The authenticator's data opens with the hash of the site, which the key gives.
        flags_and_counter, extensions = self.authenticator_data[32:37], self.authenticator_data[37:]
        inner = packed(_ASSERTION, halves) + flags_and_counter
        inner += packed(self.origin, self.client_data, extensions)
        blob = _MAGIC + _VERSION + packed(key.blob, namespace.encode(), b"", _HASH, inner)
        return "\n".join([_BEGIN, *textwrap.wrap(base64.b64encode(blob).decode(), 70), _END, ""])


def objection_to_key(key: PublicKey, origin: Origin | None) -> str | None:
    """Why nothing that this key signs can count."""
    if not is_passkey(key):
        return None
    if origin is None:
        return "it is a passkey's, and the board file names no `origin`"
    if key.fields[3] != origin.host.encode():
        site = quoted([key.fields[3].decode(errors="replace")])
        return f"its passkey is for {site}, and the board's origin is {origin}"
    return None


def objection_to_signature(
    key: PublicKey, signature: str, origin: Origin | None, user_verification: bool
) -> str | None:
    """Why a signature that `ssh-keygen` accepts still does not count."""
    if not key.kind.startswith("sk-"):
        return None
    try:
        kind, rest = _opened(signature)
        if not is_passkey(key) and kind == key.kind.encode():
            return None
        if not is_passkey(key) or kind != _ASSERTION:
            return "it is not the kind of signature that its key should make"
        (written_origin, client_data, _), _ = unpacked(rest[5:], 3)
        flags = rest[0]
        is_framed = json.loads(client_data).get("crossOrigin", False)
        signed_at = json.loads(b'"%b"' % written_origin)
    except (ValueError, RecursionError):
        return "its signature cannot be read"
    if objection := objection_to_key(key, origin):
        return objection
    if signed_at != str(origin):
        return f"it was signed at {quoted([signed_at])}, and the board's origin is {origin}"
    if is_framed is not False:
        return "it was signed in a frame inside another site"
    if not flags & _PRESENT:
        return "the passkey did not confirm that anyone was present"
    if user_verification and not flags & _VERIFIED:
        return "the passkey did not verify its user by a PIN, a fingerprint or a face"
    return None


def _opened(signature: str) -> tuple[bytes, bytes]:
    """The signature's kind, and all that follows its numbers.

    Like `ssh-keygen`, it reads only the first block of the text.
    """
    armoured = signature.removeprefix(_BEGIN).partition(_END)[0]
    blob = base64.b64decode("".join(armoured.split()), validate=True)
    (*_, inner), _ = unpacked(blob[len(_MAGIC + _VERSION) :], 5)
    (kind, _), rest = unpacked(inner, 2)
    return kind, rest
