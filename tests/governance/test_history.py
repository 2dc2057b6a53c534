"""Damaged histories, killed commands, and people who work at once."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from fairpolicy.errors import FairPolicyError
from fairpolicy.governance.history import freeze, read_history
from fairpolicy.language.compiler import compile_policy


def replacing(old, new):
    def change(path):
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new, 1))

    return change


def to_folder(path):
    path.unlink()
    path.mkdir()


FILE_DAMAGE = {
    "cut short": (lambda p: p.write_bytes(p.read_bytes()[:60]), "not valid JSON"),
    "empty": (lambda p: p.write_bytes(b""), "not valid JSON"),
    "not text": (lambda p: p.write_bytes(b"\xff\xfe"), "not valid JSON"),
    "deep": (lambda p: p.write_text("[" * 100_000), "not valid JSON"),
    "huge": (lambda p: p.write_text(p.read_text() + " " * 2**20), "too large"),
    "a list": (lambda p: p.write_text("[]"), "no format number"),
    "a folder": (to_folder, "not a file"),
    "newer": (replacing('"format": 1', '"format": 2'), "format is not one"),
    "true": (replacing('"format": 1', '"format": true'), "no format number"),
    "extra": (replacing("{", '{"also": "x",'), "unknown field `also`"),
    "lacking": (replacing('"policy": "Credit",', ""), "missing required field `policy`"),
    "unnumbered": (replacing('"format": 1,', ""), "no format number"),
    "repeat": (replacing("{", '{"digest": "x",'), "repeats a field"),
    "number": (replacing('"Credit"', "1"), "got `int` - at `$.policy`"),
    "list": (replacing('"Credit"', '["Credit"]'), "got `array` - at `$.policy`"),
    "surrogate": (replacing('"Credit"', '"\\ud800"'), "not valid JSON"),
}


@pytest.fixture
def enacted(office):
    office.enact()
    return office


@pytest.mark.parametrize("damage", FILE_DAMAGE)
def test_a_damaged_file_blocks_a_quorum_that_is_otherwise_whole(enacted, damage):
    spoil, cause = FILE_DAMAGE[damage]
    spare = enacted.decide("reject", "patient-seat")
    spoil(spare)
    enacted.assert_refused(f"damaged at {spare}", cause)
    shutil.rmtree(spare) if spare.is_dir() else spare.unlink()
    enacted.assert_approved()
    spoil(enacted.history / "1.0.0" / "proposal.json")
    enacted.assert_refused("proposal.json", cause)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"reject"', '"abstain"', "neither approves nor rejects"),
        ('"ssh-ed25519 ', '"ssh-rsa ', "not an SSH public key"),
        ('Z",\n  "comment"', '",\n  "comment"', "not a time"),
        ('"replaces": []', '"replaces": [1]', "at `$.replaces[0]`"),
    ],
)
def test_a_decision_with_a_senseless_field(enacted, old, new, cause):
    replacing(old, new)(enacted.decide("reject", "patient-seat"))
    enacted.assert_refused(cause)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda f: (f / "policy.fair").unlink(), "policy.fair is missing"),
        (lambda f: (f / "proposal.json").unlink(), "proposal.json: it is missing"),
        (lambda f: (f / "policy.fair").write_text("<<<<<<< HEAD"), "policy.fair: "),
        (lambda f: f.rename(f.with_name("0.1.0")), "it holds version 1.1.0"),
        (lambda f: (shutil.rmtree(f), f.write_text("")), "damaged"),
    ],
)
def test_damage_to_a_later_version_does_not_bring_back_an_earlier(enacted, spoil, cause):
    enacted.enact("1.1.0")
    spoil(enacted.history / "1.1.0")
    enacted.draft()
    enacted.assert_refused(cause)
    assert enacted.cli("log", enacted.policy).code == 2
    for ran in (enacted.cli("propose", enacted.policy), enacted.attempt("approve", "chair-seat")):
        assert ran.code == 2
        assert "restore the history" in ran.err


def test_a_folder_that_cannot_be_listed(enacted, monkeypatch):
    enacted.enact("1.1.0")
    enacted.draft()
    iterdir = Path.iterdir

    def refusing(path):
        if path.name == "1.1.0":
            raise PermissionError(13, "Permission denied")
        return iterdir(path)

    monkeypatch.setattr(Path, "iterdir", refusing)
    enacted.assert_refused("Permission denied")


def test_what_git_and_file_managers_leave_does_no_harm(enacted):
    for name in (".gitattributes", "1.0.0/.DS_Store", "1.0.0/._policy.fair", "Thumbs.db"):
        (enacted.history / name).write_text("x")
    enacted.assert_approved()


@pytest.mark.parametrize("name", ["minutes.pdf", "decision.json.old", ".hidden", ".DS_Store"])
def test_a_renamed_rejection_or_later_version_blocks(enacted, name):
    rejection = enacted.decide("reject", "legal-seat")
    moved = rejection.rename(rejection.with_name(name))
    enacted.assert_refused(f"{name}: nothing of that name belongs there")
    moved.unlink()
    enacted.enact("1.1.0")
    (enacted.history / "1.1.0").rename(enacted.history / name)
    enacted.draft()
    enacted.assert_refused(f"{name}: nothing of that name belongs there")


@pytest.mark.parametrize("verb", ["propose", "approve"])
def test_a_command_killed_before_its_rename_leaves_the_history_whole(enacted, verb):
    arguments = [verb, str(enacted.policy)]
    if verb == "propose":
        enacted.draft("1.1.0")
    else:
        arguments += ["--board", str(enacted.board), "--key", str(enacted.keys["patient-seat"])]
    script = "import os, sys; from fairpolicy.cli import run; os.fsync = lambda _: os._exit(9)"
    command = [sys.executable, "-c", f"{script}; run(sys.argv[1:])", *arguments]
    assert subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True).returncode == 9
    history = read_history(enacted.policy)
    assert (history.damage, history.notes) == ([], [])
    assert [len(proposal.decisions) for proposal in history.proposals] == [2]
    assert enacted.cli(*arguments).code == 0


def test_members_signing_at_once(office):
    office.seat(quorum=3)
    office.propose()
    command = [
        sys.executable,
        "-m",
        "fairpolicy",
        "approve",
        office.policy,
        "--board",
        office.board,
    ]
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL}
    seats = ["chair-seat", "legal-seat", "patient-seat"]
    running = [subprocess.Popen([*command, "--key", office.keys[s]], **quiet) for s in seats]
    assert [process.wait() for process in running] == [0, 0, 0]
    office.assert_approved()


def test_the_loser_of_a_race_to_propose_overwrites_nothing(office):
    stale = read_history(office.policy)
    office.enact()
    rival = compile_policy(office.policy.read_text().replace("0.08", "0.5"))
    with pytest.raises(FairPolicyError, match="at the same moment"):
        freeze(rival, stale)
    assert [path.name for path in office.history.iterdir()] == ["1.0.0"]
    office.assert_approved()


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_branches_merge_without_conflict_and_check_out_with_crlf(office):
    def git(*arguments):
        who = ["-c", "user.name=seat", "-c", "user.email=seat@example.org"]
        command = ["git", *who, "-c", "commit.gpgsign=false", *arguments]
        subprocess.run(command, cwd=office.folder, check=True, capture_output=True)

    git("init", "-b", "main")
    git("add", ".")
    git("commit", "-m", "draft")
    for seat in ("chair-seat", "legal-seat"):
        git("switch", "-c", seat, "main")
        office.enact(by=[seat])
        git("add", ".")
        git("commit", "-m", seat)
    git("merge", "chair-seat", "-m", "merge")
    git("clone", "-c", "core.autocrlf=true", ".", "windows")
    office.policy = office.folder / "windows" / "credit.fair"
    assert all(b"\r\n" in p.read_bytes() for p in office.folder.glob("windows/*.history/*/*"))
    office.assert_approved()


def test_names_never_become_paths_or_options(office):
    name = "../../-x *,\\\\ namespaces=git"
    office.seat(name="-Y ../board", keys={'../* "x",-f': "spare"})
    office.enact(name=name, by=["chair-seat", "spare"])
    office.assert_approved()
    written = {path.name for path in office.history.rglob("*")}
    assert {n for n in written if not n.startswith("decision-")} == {
        "1.0.0",
        "policy.fair",
        "proposal.json",
    }


def test_the_frozen_samples_of_format_1_still_verify(cli, set_day):
    frozen = Path(__file__).parent / "frozen"
    ran = cli(
        "verify", frozen / "credit.fair", "--board", frozen / "board.toml", "--format", "json"
    )
    assert ran.code == 0
    approvers = [(a["name"], a["comment"]) for a in json.loads(ran.out)["approvers"]]
    assert approvers == [("chair-seat", ""), ("legal-seat", "Répondu en séance.")]


def test_a_proposal_is_still_written_as_its_frozen_sample(cli, tmp_path):
    frozen = Path(__file__).parent / "frozen"
    assert cli("propose", shutil.copy(frozen / "credit.fair", tmp_path)).code == 0
    for name in ("credit.history/1.0.0/proposal.json", "credit.history/1.0.0/policy.fair"):
        assert (tmp_path / name).read_text("utf-8") == (frozen / name).read_text("utf-8")


def test_versions_are_in_order_of_number_not_of_spelling(office):
    office.propose("1.9.0")
    office.propose("1.10.0")
    office.draft("1.9.5")
    assert "is below 1.10.0" in office.cli("propose", office.policy).err


@pytest.mark.parametrize("place", ["credit.history/1.0.0/other.fair", "a/b/policy.fair"])
def test_only_a_frozen_text_uses_the_history_around_it(tmp_path, place):
    assert read_history(tmp_path / place).folder == (tmp_path / place).with_suffix(".history")


def test_a_decision_counts_under_any_file_name(enacted):
    rejection = enacted.decide("reject", "legal-seat")
    rejection.rename(rejection.with_name("z.json"))
    enacted.assert_refused("rejected by legal-seat")
