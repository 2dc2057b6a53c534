import hashlib
import json

import pytest

from tests.governance.conftest import keys, office, set_day  # noqa: F401

QUORUM = ("chair-seat", "legal-seat")


def refile(path, **changes):
    """Changes the first entry of a monitoring.json, and renames its folder so that it fits."""
    record = json.loads(path.read_text())
    record["results"][0] |= changes
    path.write_text(json.dumps(record))
    message = json.dumps(record, sort_keys=True, separators=(",", ":")).encode()
    name = f"{record['day']}-{hashlib.sha256(message).hexdigest()[:8]}"
    return path.parent.rename(path.parent.with_name(name))


class Desk:
    """An office whose folder is the working one, with a register of the model "credit"."""

    def __init__(self, of):
        self.office, self.cli, self.folder = of, of.cli, of.folder
        self.list()
        for name, women in {"fair.csv": 8, "unfair.csv": 4}.items():
            rows = ["f,1,1"] * women + ["f,1,0"] * (10 - women) + ["m,1,1"] * 8 + ["m,1,0"] * 2
            (self.folder / name).write_text("\n".join(["sex,y_true,y_pred", *rows, "m,0,0", ""]))

    def list(self, *names, **changes):
        entry = {"owner": "Retail risk", "policies": ["credit.fair"], "review_every": 90} | changes
        lines = []
        for name in names or ["credit"]:
            lines.append("[[models]]")
            lines += [f"{k} = {json.dumps(v)}" for k, v in ({"name": name} | entry).items()]
        (self.folder / "models.toml").write_text("\n".join(lines))

    def submit(self, data="fair.csv", *flags, model="credit"):
        """Returns the new folder."""
        before = set(self.folder.glob("*.submissions/*/*"))
        ran = self.cli("submit", model, data, *flags)
        assert ran.code in (0, 1, 3), ran.err
        (added,) = set(self.folder.glob("*.submissions/*/*")) - before
        return added

    def attempt(self, verb, seat, model="credit"):
        return self.cli(
            verb, "--model", model, "--board=board.toml", "--key", self.office.keys[seat]
        )

    def decide(self, verb="approve", seats=QUORUM, model="credit"):
        for seat in seats:
            ran = self.attempt(verb, seat, model)
            assert ran.code == 0, ran.err

    def accept(self, *arguments, model="credit"):
        folder = self.submit(*arguments, model=model)
        self.decide(model=model)
        return folder

    def verify(self, *flags, model="credit"):
        return self.cli("verify", "--model", model, "--board=board.toml", *flags)

    def status(self, *flags):
        ran = self.cli("status", "--board=board.toml", "--format=json", *flags)
        assert ran.code == 0, ran.err
        return json.loads(ran.out)["models"]

    def assert_is(self, state, said="", model="credit"):
        """In the status and at the gate alike."""
        ran = self.verify(model=model)
        assert ran.code == (0 if state == "accepted" else 4), ran.out + ran.err
        assert said in ran.out
        assert [own["state"] for own in self.status() if own["name"] == model] == [state], ran.out


@pytest.fixture
def bare_desk(office, monkeypatch):  # noqa: F811
    """Its policy is only a draft."""
    monkeypatch.chdir(office.folder)
    return Desk(office)


@pytest.fixture
def desk(bare_desk):
    bare_desk.office.enact()
    return bare_desk
