"""A register with a board, passkeys in software, and a member who does what the page's script does.

The passkeys follow the WebAuthn specification and OpenSSH's PROTOCOL.u2f, and share no code with
the product.
"""

import base64
import hashlib
import html
import http.client
import json
import re
import socket
import struct
import subprocess
import sys
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import urlencode, urlsplit

import cbor2
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec, utils

from fairpolicy.governance.passkeys import parse_origin
from fairpolicy.web.app import create_app
from fairpolicy.web.site import Site

KIND = b"sk-ecdsa-sha2-nistp256@openssh.com"
PRESENT, VERIFIED, ATTESTED, EXTENDED = 0x01, 0x04, 0x40, 0x80
POLICY = "/policy?policy=credit&version=1.0.0"


def url64(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


def compact(data, **style):
    return json.dumps(data, separators=(",", ":"), **style)


def strings(*fields):
    return b"".join(struct.pack(">I", len(field)) + field for field in fields)


def signed_bytes(message, namespace):
    return b"SSHSIG" + strings(namespace.encode(), b"", b"sha512", hashlib.sha512(message).digest())


class Passkey:
    def __init__(self, name, origin, site=None):
        self.origin, self.site = origin, (site or urlsplit(origin).hostname).encode()
        self.id = hashlib.sha256(name.encode()).digest()
        self.secret = ec.derive_private_key(int.from_bytes(self.id[:24]), ec.SECP256R1())
        numbers = self.secret.public_key().public_numbers()
        self.x, self.y = numbers.x.to_bytes(32), numbers.y.to_bytes(32)
        self.blob = strings(KIND, b"nistp256", b"\x04" + self.x + self.y, self.site)
        self.line = f"{KIND.decode()} {base64.b64encode(self.blob).decode()}"

    def _said(
        self,
        kind,
        challenge,
        origin=None,
        flags=PRESENT | VERIFIED,
        tail=b"",
        spell=compact,
        **client,
    ):
        data = {"type": kind, "challenge": challenge, "origin": origin or self.origin, **client}
        facts = hashlib.sha256(self.site).digest() + struct.pack(">BI", flags, 0) + tail
        return spell(data).encode(), facts

    def _sign(self, client, facts):
        return self.secret.sign(facts + hashlib.sha256(client).digest(), ec.ECDSA(hashes.SHA256()))

    def _credential(self, **response):
        response = {name: url64(value) for name, value in response.items()}
        names = {"id": url64(self.id), "rawId": url64(self.id), "type": "public-key"}
        return json.dumps({**names, "response": response})

    def get(self, challenge, **changes):
        client, facts = self._said("webauthn.get", challenge, **changes)
        signature = self._sign(client, facts)
        return self._credential(clientDataJSON=client, authenticatorData=facts, signature=signature)

    def create(self, challenge, flags=PRESENT | VERIFIED, **changes):
        key = cbor2.dumps({1: 2, 3: -7, -1: 1, -2: self.x, -3: self.y})
        tail = bytes(16) + struct.pack(">H", len(self.id)) + self.id + key
        client, facts = self._said(
            "webauthn.create", challenge, flags=flags | ATTESTED, tail=tail, **changes
        )
        attestation = cbor2.dumps({"fmt": "none", "attStmt": {}, "authData": facts})
        return self._credential(clientDataJSON=client, attestationObject=attestation)

    def ssh_signature(self, message, namespace, in_browser=True, **changes):
        """Out of a browser, it signs as a security key does for ssh-keygen."""
        signed = signed_bytes(message, namespace)
        client, facts = self._said("webauthn.get", url64(signed), **changes)
        numbers = utils.decode_dss_signature(self._sign(client if in_browser else signed, facts))
        halves = strings(*(n.to_bytes((n.bit_length() + 8) // 8) for n in numbers))
        inner = strings(b"webauthn-" + KIND if in_browser else KIND, halves) + facts[32:37]
        if in_browser:
            inner += strings(json.loads(client)["origin"].encode(), client, facts[37:])
        blob = b"SSHSIG\0\0\0\1" + strings(self.blob, namespace.encode(), b"", b"sha512", inner)
        body = base64.encodebytes(blob).decode()
        return f"-----BEGIN SSH SIGNATURE-----\n{body}-----END SSH SIGNATURE-----\n"


class Answer(NamedTuple):
    status: int
    text: str
    headers: dict

    @property
    def json(self):
        return json.loads(self.text)

    @property
    def words(self):
        return " ".join(html.unescape(re.sub(r"<[^>]*>", "", self.text)).split())


class Member:
    """`send` takes a method, a path, headers and a body."""

    def __init__(self, send, origin, passkey):
        self.send, self.origin, self.passkey, self.cookie = send, origin, passkey, ""

    def request(self, method, path, body=None, **headers):
        headers = {"Host": urlsplit(self.origin).netloc, "Cookie": self.cookie, **headers}
        sent = {name.replace("_", "-"): value for name, value in headers.items() if value}
        answer = self.send(method, path, sent, body)
        self.cookie = answer.headers.get("Set-Cookie", self.cookie).partition(";")[0]
        return answer

    def get(self, path, **headers):
        return self.request("GET", path, **headers)

    def post(self, path, fields=(), **headers):
        usual = {"Origin": self.origin, "Accept": "application/json"}
        usual["Content_Type"] = "application/x-www-form-urlencoded"
        return self.request("POST", path, urlencode(fields), **usual | headers)

    def answer(self, path, fields=(), **changes):
        """Starts a ceremony, and returns the form that would finish it."""
        started = self.post(f"{path}/start", fields)
        assert started.status == 200, started.text
        verb = "get" if "get" in started.json else "create"
        credential = getattr(self.passkey, verb)(started.json[verb]["challenge"], **changes)
        return {"ticket": started.json["ticket"], "credential": credential}

    def try_signing_in(self, **changes):
        return self.post("/sign-in", self.answer("/sign-in", **changes))

    def sign_in(self):
        answer = self.try_signing_in()
        assert answer.status == 200, answer.text
        return self

    def form(self, page=POLICY, decision="approve", comment=""):
        hidden = re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', self.get(page).text)
        fields = {name: html.unescape(value) for name, value in hidden}
        return fields | {"decision": decision, "comment": comment}

    def decide(self, page=POLICY, decision="approve", comment="", **changes):
        form = self.form(page, decision, comment)
        return self.post("/decide", self.answer("/decide", form, **changes))


class Office:
    """credit.fair, proposed, and a board of member-1, member-2 and so on, who have passkeys."""

    def __init__(self, folder, cli, origin="http://localhost:8765", seats=3, quorum=2):
        self.folder, self.cli, self.origin, self.quorum = folder, cli, origin, quorum
        self.board, self.policy = folder / "board.toml", folder / "credit.fair"
        self.register, self.said = folder / "models.toml", []
        self.passkeys = {n: Passkey(f"member-{n}", origin) for n in range(1, seats + 1)}
        self.seat()
        self.propose()
        self.start()

    def start(self):
        site = Site(self.board, self.register, parse_origin(self.origin), self.said.append)
        self.app = create_app(site)

    def seat(self, top="", end="", origin=None):
        origin = self.origin if origin is None else origin
        lines = ['name = "Ethics board"', f"quorum = {self.quorum}", top]
        lines += [f'origin = "{origin}"'] if origin else []
        for number, passkey in self.passkeys.items():
            lines += ["[[members]]", f'name = "member-{number}"', f'key = "{passkey.line}"']
        self.board.write_text("\n".join([*lines, end, ""]), encoding="utf-8")

    def propose(self, version="1.0.0", limit="10%", more=""):
        rule = f"require gap: max(one_vs_all(selection_rate)) <= {limit}"
        text = f'policy "Credit"\nversion {version}\ngroups sex\n{rule}\n{more}\n'
        self.policy.write_text(text, encoding="utf-8")
        ran = self.cli("propose", self.policy)
        assert ran.code == 0, ran.err

    def verify(self, model=None):
        what = ["--model", model, "--register", self.register] if model else [self.policy]
        return self.cli("verify", *what, "--board", self.board)

    def list_models(self, *names, review_every=365, policy="credit.fair"):
        rest = f'owner = "Retail"\npolicies = ["{policy}"]\nreview_every = {review_every}\n'
        entries = (f"[[models]]\nname = {json.dumps(name)}\n{rest}" for name in names)
        self.register.write_text("".join(entries), encoding="utf-8")

    def submit(self, model, *options, women=48):
        """That many of 100 women are selected, and 50 of 100 men. Returns the new folder."""
        data, before = self.folder / "data.csv", set(self.folder.glob("*.submissions/*/*"))
        data.write_text(f"sex,y_pred,n\nf,1,{women}\nf,0,{100 - women}\nm,1,50\nm,0,50\n")
        ran = self.cli("submit", model, data, "--count=n", "--register", self.register, *options)
        assert ran.code in (0, 1), ran.err
        (folder,) = set(self.folder.glob("*.submissions/*/*")) - before
        return folder

    @property
    def decisions(self):
        return sorted(self.folder.rglob("decision-*.json"))

    def member(self, number=1, send=None):
        passkey = self.passkeys.get(number) or Passkey(f"stranger-{number}", self.origin)
        return Member(send or self._in_process, self.origin, passkey)

    def _in_process(self, method, path, headers, body):
        client = self.app.test_client(use_cookies=False)
        with client.open(path, method=method, headers=headers, data=body) as response:
            return Answer(response.status_code, response.text, dict(response.headers))

    def over_http(self, method, path, headers, body):
        connection = http.client.HTTPConnection("127.0.0.1", urlsplit(self.origin).port, timeout=60)
        try:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            return Answer(response.status, response.read().decode(), dict(response.headers))
        finally:
            connection.close()

    def served(self, before=""):
        return serving("--board", "board.toml", folder=self.folder, before=before)


def free_origin():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return f"http://localhost:{listener.getsockname()[1]}"


@contextmanager
def serving(*arguments, folder=None, before=""):
    """The command in a process of its own, which first runs `before`. It has a `greeting`."""
    program = f"{before}\nfrom fairpolicy.cli import main\nmain()"
    line = [sys.executable, "-c", program, "serve", *arguments]
    with subprocess.Popen(line, cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            server.greeting = server.stdout.readline()
            assert " is at " in server.greeting
            yield server
        finally:
            server.terminate()
