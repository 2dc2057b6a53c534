"""SSH public keys, and signatures through `ssh-keygen -Y`."""

import base64
import hashlib
import os
import re
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from fairpolicy.errors import FairPolicyError, printable

# Keeps a signature made for git or for a file from standing as a decision, and the reverse.
NAMESPACE = "decision@fairpolicy"
FINGERPRINT = re.compile(r"SHA256:[A-Za-z0-9+/]{43}")

# The number of fields in each kind of key. Certificates and DSA keys are not accepted.
_FIELDS = {
    "ssh-ed25519": 2,
    "ssh-rsa": 3,
    "ecdsa-sha2-nistp256": 3,
    "ecdsa-sha2-nistp384": 3,
    "ecdsa-sha2-nistp521": 3,
    "sk-ssh-ed25519@openssh.com": 3,
    "sk-ecdsa-sha2-nistp256@openssh.com": 4,
}
# The digests of the signatures that were proved, since each proof starts a process. Only the
# mathematics is remembered: whether a signature counts is decided afresh.
_proved: set[bytes] = set()


class NoKeygenError(FairPolicyError):
    """`ssh-keygen` cannot be run."""


@dataclass(frozen=True)
class PublicKey:
    kind: str
    blob: bytes

    def __str__(self) -> str:
        return f"{self.kind} {base64.b64encode(self.blob).decode()}"

    @property
    def fingerprint(self) -> str:
        """As `ssh-keygen -l` prints it."""
        return "SHA256:" + base64.b64encode(hashlib.sha256(self.blob).digest()).decode().rstrip("=")

    @property
    def fields(self) -> list[bytes]:
        return unpacked(self.blob, _FIELDS[self.kind])[0]


def packed(*fields: bytes) -> bytes:
    """The fields as SSH writes them: each after its length."""
    return b"".join(len(field).to_bytes(4) + field for field in fields)


def unpacked(data: bytes, count: int) -> tuple[list[bytes], bytes]:
    """The first fields, and the bytes after them. Raises ValueError if one is cut short."""
    fields = []
    for _ in range(count):
        end = 4 + int.from_bytes(data[:4])
        if end > len(data):
            raise ValueError("a field is cut short")
        fields.append(data[4:end])
        data = data[end:]
    return fields, data


def parse_key(text: str) -> PublicKey | None:
    """The key in the one line of a `.pub` file, without its comment."""
    words = text.split()
    if len(words) < 2 or words[0] not in _FIELDS or len(text.strip().splitlines()) > 1:
        return None
    try:
        blob = base64.b64decode(words[1], validate=True)
        fields, rest = unpacked(blob, _FIELDS[words[0]])
    except ValueError:
        return None
    return PublicKey(words[0], blob) if not rest and fields[0] == words[0].encode() else None


def fingerprint_of_file(key_file: Path) -> str:
    """The fingerprint of a private or a public key's file. It asks for no passphrase."""
    process = _keygen("-l", "-E", "sha256", "-f", str(key_file.absolute()))
    match = FINGERPRINT.search(process.stdout.decode(errors="replace"))
    if match is None:
        raise FairPolicyError(
            f"cannot read the key {key_file}: {_complaint(process)}",
            "give the file that `ssh-keygen -t ed25519 -f FILE` wrote",
        )
    return match[0]


def make_unprotected_key(key_file: Path) -> str:
    """Makes a key with no passphrase, for an example, and gives the line of its `.pub` file."""
    _keygen("-q", "-t", "ed25519", "-N", "", "-C", "", "-f", str(key_file.absolute()))
    return key_file.with_suffix(".pub").read_text(encoding="ascii").strip()


def sign(message: bytes, key_file: Path, namespace: str = NAMESPACE) -> str:
    # The message goes by a pipe. Given a file, ssh-keygen keeps an older signature and exits 0.
    process = _keygen(
        "-Y", "sign", "-n", namespace, "-f", str(key_file.absolute()), message=message
    )
    if process.returncode != 0:
        raise FairPolicyError(
            f"cannot sign with the key {key_file}: {_complaint(process)}",
            "give your private key, which only you may read (`chmod 600`); type its passphrase on "
            "a terminal, or load it with `ssh-add` first",
        )
    return process.stdout.decode(errors="replace")


def is_signed_by(
    key: PublicKey, message: bytes, signature: str, namespace: str = NAMESPACE
) -> bool:
    claim = hashlib.sha256(
        packed(key.blob, message, signature.encode(), namespace.encode())
    ).digest()
    if claim not in _proved and _verify(key, message, signature, namespace):
        _proved.add(claim)
    return claim in _proved


def _verify(key: PublicKey, message: bytes, signature: str, namespace: str) -> bool:
    """Only `-Y verify` proves anything. It sees one key, under a name that no user chose."""
    with tempfile.TemporaryDirectory() as folder:
        signers, signed = Path(folder, "signers"), Path(folder, "signature")
        signers.write_bytes(f"member {key}\n".encode())
        signed.write_bytes(signature.encode())
        files = ("-f", str(signers), "-s", str(signed))
        process = _keygen("-Y", "verify", "-n", namespace, "-I", "member", *files, message=message)
    return process.returncode == 0 and process.stdout.startswith(
        f'Good "{namespace}" signature'.encode()
    )


def _keygen(*arguments: str, message: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    # With a pipe for input, ssh-keygen would look for a graphical prompt even on a terminal.
    prompt = {"SSH_ASKPASS_REQUIRE": "never"} if sys.stdin and sys.stdin.isatty() else {}
    try:
        return subprocess.run(
            ["ssh-keygen", *arguments],
            input=message,
            capture_output=True,
            check=False,
            env={**prompt, **os.environ},
        )
    except OSError as error:
        raise NoKeygenError(
            f"ssh-keygen, which makes and checks signatures, cannot be run: {error.strerror}",
            "install the OpenSSH client, version 8.4 or later, and put it on the PATH",
        ) from None


def _complaint(process: subprocess.CompletedProcess[bytes]) -> str:
    lines = process.stderr.decode(errors="replace").strip().splitlines()
    return printable(lines[-1]) if lines else "ssh-keygen gave no reason"
