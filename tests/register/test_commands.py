"""The register's file, the commands' flags and formats, and people who work at once."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from fairpolicy.errors import FairPolicyError
from fairpolicy.governance import keys as ssh
from fairpolicy.governance.board import read_board
from fairpolicy.language import days
from fairpolicy.register.ballot import prepare_model_ballot
from fairpolicy.register.models import read_register

FROZEN = Path(__file__).parents[1] / "samples" / "register-1"
ENTRY = '[[models]]\nname = "a"\nowner = "o"\npolicies = ["p.fair"]\nreview_every = 90\n'


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (ENTRY.replace("review_every", "review_evry"), "did you mean `review_every`"),
        (ENTRY.replace('owner = "o"', ""), '"a" has no `owner`'),
        (ENTRY.replace("90", '"90"'), "whole number of days"),
        (ENTRY.replace("90", "0"), "whole number of days"),
        (ENTRY.replace("90", "true"), "whole number of days"),
        (ENTRY.replace('["p.fair"]', '"p.fair"'), "a list of files"),
        (ENTRY.replace('"p.fair"', '"p.fair", "./p.fair"'), "a policy twice"),
        (ENTRY.replace('"a"', '" "'), "is blank"),
        (ENTRY + ENTRY.replace('"a"', '"A"'), "two models are named"),
        (ENTRY.replace("models", "model"), "unknown setting"),
        (ENTRY.replace("[[models]]", "[models]"), "list of sections"),
        (ENTRY.replace('"', "“"), "straight quotes"),
        (ENTRY.encode("utf-16"), "UTF-8"),
        ("format = 2\n" + ENTRY, "upgrade"),
        ("#" * (5 << 20), "at most 4,194,304 bytes"),
    ],
    ids=range(15),
)
def test_a_bad_register_names_the_cause(write, text, said):
    with pytest.raises(FairPolicyError, match=r"models\.toml") as raised:
        read_register(write("models.toml", text))
    assert said in str(raised.value)


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("submit credt fair.csv", "did you mean `credit`"),
        ("submit credit none.csv", "none.csv"),
        ("submit credit fair.csv --as-of=2030-01-01", "No such option"),
        ("submit credit fair.csv --artifact=.", "cannot read the artifact"),
        ("submit credit fair.csv --except=gap --because=x", "needs --until"),
        ("submit credit fair.csv --except=gap --until=2031-01-01", "needs --because"),
        ("submit credit fair.csv --except=gap --until=2031-01-01 --because=", "needs a reason"),
        ("submit credit fair.csv --until=2031-01-01", "goes with --except"),
        ("submit credit fair.csv --except=gpa --until=2031-01-01 --because=x", "mean `gap`"),
        ("submit credit fair.csv --except=gap --until=2029-12-31 --because=x", "later --until"),
        ("submit credit fair.csv --except=gap --until=soon --because=x", "not a date"),
        ("verify --board=board.toml", "either a POLICY"),
        ("verify credit.fair --model=credit --board=board.toml", "either a POLICY"),
        ("verify credit.fair --artifact=fair.csv --board=board.toml", "goes with --model"),
        ("approve --model=credit --board=board.toml --key=fair.csv -m a -m b", "one value"),
        ("status --board=board.toml --register=none.toml", "[[models]]"),
    ],
)
def test_bad_usage_files_nothing(bare_desk, line, said):
    ran = bare_desk.cli(*line.split())
    assert (ran.code, ran.out) == (2, "") and said in ran.err
    assert not list(bare_desk.folder.glob("*.submissions"))


def test_submit_takes_the_flags_of_check(bare_desk):
    assert bare_desk.cli("submit", "credit", "fair.csv", "--board=board.toml").code == 4
    renamed = bare_desk.folder / "renamed.csv"
    renamed.write_text((bare_desk.folder / "fair.csv").read_text().replace("y_pred", "decided"))
    ran = bare_desk.cli("submit", "credit", renamed, "--y-pred=decided", "--format=json")
    filed = json.loads(ran.out)
    assert (ran.code, filed["verdict"], len(filed["results"])) == (0, "pass", 1)
    assert bare_desk.cli("show", Path(filed["folder"], "pack-1.zip")).code == 0


def test_output_never_replaces_what_the_register_reads(bare_desk):
    record = bare_desk.submit() / "submission.json"
    for path in (Path("models.toml"), Path("credit.fair"), record):
        before = path.read_bytes()
        assert bare_desk.cli("status", "--board=none.toml", "--output", path).code == 2
        assert path.read_bytes() == before


def test_status_puts_the_urgent_first_and_keeps_names_as_text(desk):
    odd = "../<b>信用|*x*"
    desk.list("fine", "new", odd, "waits")
    desk.accept(model="fine")
    desk.submit(model="waits")
    assert desk.submit("unfair.csv", model=odd).parents[1] == desk.folder / "models.submissions"
    states = [(own["name"], own["state"]) for own in desk.status()]
    assert states == [
        (odd, "failing"),
        ("new", "unchecked"),
        ("waits", "awaiting"),
        ("fine", "accepted"),
    ]
    for form, name in {
        "text": odd,
        "markdown": r"\<b\>信用\|\*x\*",
        "html": "&lt;b&gt;信用",
    }.items():
        out = desk.cli("status", "--board=board.toml", "--format", form).out
        assert all(own in out for own in (name, "Retail risk", "2030-04-01", "Worst finding"))


def test_processes_give_the_same_status(desk, monkeypatch):
    desk.list("good", "bad", "damaged", "new")
    desk.accept(model="good")
    desk.submit("unfair.csv", model="bad")
    (desk.submit(model="damaged") / "pack-1.zip").unlink()
    alone = desk.status()
    assert [own["state"] for own in alone] == ["failing", "unchecked", "unchecked", "accepted"]
    monkeypatch.setattr("fairpolicy.register.standing._MODELS_A_PROCESS", 2)
    monkeypatch.setattr("os.cpu_count", lambda: 2)
    assert desk.status() == alone


def test_a_register_elsewhere_with_windows_line_ends(desk, tmp_path_factory, monkeypatch):
    desk.accept()
    for path in [*desk.folder.rglob("*.json"), desk.folder / "models.toml"]:
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    monkeypatch.chdir(tmp_path_factory.mktemp("elsewhere"))
    flags = "--board", desk.office.board, "--register", desk.folder / "models.toml"
    assert desk.cli("verify", "--model=Credit", *flags).code == 0


def ballot_of(member):
    board = read_board("board.toml")
    vote = board, board.member_named(member), "approve", "", days.today()
    return prepare_model_ballot(read_register(), "credit", *vote)


def test_nothing_is_filed_if_what_was_shown_has_changed(bare_desk):
    bare_desk.submit()
    shown = ballot_of("chair-seat")
    said = shown.statement()
    signature = ssh.sign(said.message, bare_desk.office.keys["chair-seat"], said.namespace)
    bare_desk.submit("unfair.csv")
    for ballot in (shown, ballot_of("chair-seat")):
        with pytest.raises(FairPolicyError, match="has changed"):
            ballot.record(said, signature)
    assert not list(bare_desk.folder.rglob("decision-*"))


def test_twenty_members_sign_at_once(bare_desk):
    members, lines = [f"member-{at}" for at in range(20)], ['name = "Board"', "quorum = 20"]
    for name in members:
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", name], check=True)
        key = Path(f"{name}.pub").read_text().strip()
        lines += ["[[members]]", f'name = "{name}"', f'key = "{key}"']
    Path("board.toml").write_text("\n".join(lines))
    bare_desk.submit()
    ballots = list(map(ballot_of, members))
    with ThreadPoolExecutor(20) as pool:
        signed = list(pool.map(lambda own: own.sign(Path(own.member.name)), ballots))
    (status,) = bare_desk.status()
    assert len({own.path for own in signed}) == 20
    assert {own["name"] for own in status["approvers"]} == set(members)
    assert status["notes"] == []


@pytest.mark.parametrize("verb", ["submit", "reject"])
def test_a_killed_command_damages_nothing(desk, verb):
    desk.accept()
    key = desk.office.keys["chair-seat"]
    flags = {"submit": ["credit", "unfair.csv"], "reject": ["--model=credit", f"--key={key}"]}[verb]
    script = "import os, sys; from fairpolicy.cli import run; os.fsync = lambda _: os._exit(9)"
    line = [
        sys.executable,
        "-c",
        f"{script}; run(sys.argv[1:])",
        verb,
        *flags,
        "--board=board.toml",
    ]
    assert subprocess.run(line, stdin=subprocess.DEVNULL, capture_output=True).returncode == 9
    desk.assert_is("accepted")
    assert desk.status()[0]["notes"] == []


def test_the_frozen_register_still_verifies(cli, set_day, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(FROZEN, tmp_path / "copy"))
    set_day("2027-01-15")
    gate = "verify", "--model=Crédit scoring", "--board=board.toml", "--artifact=model.txt"
    assert cli(*gate).code == 0
    models = json.loads(cli("status", "--board=board.toml", "--format=json").out)["models"]
    assert [own["state"] for own in models] == ["rejected", "accepted"]
    set_day("2027-04-01")
    assert "it is lapsed" in cli(*gate).out
