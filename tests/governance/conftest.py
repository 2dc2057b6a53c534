import datetime
import json
import subprocess

import pytest

from fairpolicy.language import days

SEATS = {"chair-seat": "chair", "legal-seat": "legal", "patient-seat": None}


@pytest.fixture(scope="session")
def keys(tmp_path_factory):
    """Real private keys by name: one a seat, and a spare that is on no board."""
    folder = tmp_path_factory.mktemp("keys")
    for name in [*SEATS, "spare"]:
        command = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", name, "-f", folder / name]
        subprocess.run(command, check=True)
    return {name: folder / name for name in [*SEATS, "spare"]}


@pytest.fixture
def set_day(monkeypatch):
    def move_to(day):
        monkeypatch.setattr(days, "today", lambda: datetime.date.fromisoformat(day))

    move_to("2030-01-01")
    return move_to


class Office:
    """A folder with credit.fair and board.toml, and the commands that act on them."""

    def __init__(self, folder, cli, keys):
        self.folder, self.cli, self.keys = folder, cli, keys
        self.policy, self.board = folder / "credit.fair", folder / "board.toml"
        self.history = folder / "credit.history"
        self.seat()
        self.draft()

    def public(self, name):
        return self.keys[name].with_suffix(".pub").read_text().strip()

    def seat(self, top="", end="", name="Ethics board", quorum=2, keys=(), extra=()):
        """Writes the board. `keys` gives a seat another's key, or none; `extra` adds a line."""
        lines = [f"name = {json.dumps(name)}", f"quorum = {quorum}", top]
        for seat, owner in {**dict(zip(SEATS, SEATS, strict=True)), **dict(keys)}.items():
            if owner:
                lines += ["[[members]]", f"name = {json.dumps(seat)}"]
                lines += [f'key = "{self.public(owner)}"', dict(extra).get(seat, "")]
                lines += [f'role = "{SEATS[seat]}"'] if SEATS.get(seat) else []
        self.board.write_text("\n".join([*lines, end, ""]), encoding="utf-8")

    def draft(self, version="1.0.0", limit="0.08", more="", name="Credit"):
        self.policy.write_text(
            f'policy "{name}"\nversion {version}\ngroups sex\n'
            f"require gap: max(one_vs_all(tpr)) <= {limit}\n{more}\n",
            encoding="utf-8",
        )

    def propose(self, *arguments, **settings):
        self.draft(*arguments, **settings)
        ran = self.cli("propose", self.policy)
        assert ran.code == 0, ran.err
        return ran

    def attempt(self, verb, seat, *options):
        key = self.keys.get(seat, seat)
        return self.cli(verb, self.policy, "--board", self.board, "--key", key, *options)

    def decide(self, verb, seat, *options):
        """Returns the decision's file."""
        before = set(self.history.glob("*/decision-*"))
        ran = self.attempt(verb, seat, *options)
        assert ran.code == 0, ran.err
        (added,) = set(self.history.glob("*/decision-*")) - before
        return added

    def enact(self, *arguments, by=("chair-seat", "legal-seat"), **settings):
        self.propose(*arguments, **settings)
        return [self.decide("approve", seat) for seat in by]

    def verify(self, *options):
        return self.cli("verify", self.policy, "--board", self.board, *options)

    def assert_approved(self):
        ran = self.verify()
        assert (ran.code, ran.err) == (0, ""), ran.out
        assert " is approved by " in ran.out

    def assert_refused(self, *reasons):
        ran = self.verify()
        assert ran.code == 4, ran.out + ran.err
        assert " is not approved by " in ran.out
        for reason in reasons:
            assert reason in ran.out


@pytest.fixture
def office(tmp_path, cli, keys, set_day):
    return Office(tmp_path, cli, keys)
