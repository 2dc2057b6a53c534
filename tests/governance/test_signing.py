"""`approve` and `reject`, as a member meets them."""

import os
import select
import shutil
import subprocess
import sys

import pytest

from fairpolicy.governance import signing


def make_key(path, *options):
    subprocess.run(["ssh-keygen", "-q", "-N", "", *options, "-f", path], check=True)
    return path


def decide_at(office, monkeypatch, year, verb):
    """Signs for the legal seat on a machine whose clock shows that year."""
    monkeypatch.setattr(signing, "now", lambda: f"{year}-01-01T00:00:00.000000Z")
    return office.decide(verb, "legal-seat")


def test_the_member_sees_what_is_signed_and_no_comment(office):
    office.propose(more="# The limit above is only advice.")
    ran = office.attempt("approve", "legal-seat", "--comment", "Read\n in full.")
    digest = office.cli("digest", office.policy).out.strip()
    for shown in ("<= 0.08", digest, '"Credit" 1.0.0', "legal-seat (legal)", "Read in full."):
        assert shown in ran.out
    assert "only advice" not in ran.out
    assert "1 of the 2 approvals" in ran.out


def test_the_member_sees_the_change_from_the_last_approved_version(office):
    office.enact()
    office.propose("2.0.0", "0.3")
    office.propose("2.1.0", "0.2")
    out = office.attempt("approve", "chair-seat").out
    assert '"Credit" 2.1.0 is looser than "Credit" 1.0.0' in out


def test_who_may_not_sign(office):
    office.propose()
    boards = {
        "no member of Ethics board has the key": {"keys": {"legal-seat": None}},
        "has revoked this key": {"top": f'revoked_keys = ["{office.public("legal-seat")}"]'},
        "has retired": {"extra": {"legal-seat": "retired = true"}},
        "gives this key to": {"keys": {"chair-seat": "legal-seat"}},
    }
    for message, settings in boards.items():
        office.seat(**settings)
        ran = office.attempt("approve", "legal-seat")
        assert (ran.code, ran.out) == (2, "")
        assert message in ran.err
    assert not list(office.history.glob("*/decision-*"))


def test_what_may_not_be_signed(office):
    assert "`fairpolicy propose` to make it" in office.attempt("approve", "chair-seat").err
    office.propose()
    assert "control characters" in office.attempt("approve", "chair-seat", "-m", "\x1b[2J").err
    assert "at most 10,000" in office.attempt("approve", "chair-seat", "-m", "x" * 10_001).err
    office.draft(limit="0.5")
    assert "was changed after" in office.attempt("approve", "chair-seat").err
    assert not list(office.history.glob("*/decision-*"))


def test_keys_that_cannot_sign(office, write, monkeypatch):
    monkeypatch.delenv("SSH_AUTH_SOCK", raising=False)
    office.propose()
    assert "cannot read the key" in office.attempt("approve", office.board).err
    public = write("only.pub", office.public("chair-seat"))
    assert "give your private key" in office.attempt("approve", public).err
    write("mixed.pub", office.public("chair-seat"))
    mixed = shutil.copy(office.keys["spare"], office.folder / "mixed")
    assert office.attempt("approve", mixed).code == 2
    assert not list(office.history.glob("*/decision-*"))


@pytest.mark.parametrize("kind", [["-t", "rsa", "-b", "2048"], ["-t", "ecdsa", "-b", "384"]])
def test_other_kinds_of_key_with_no_pub_file_and_a_name_like_an_option(office, monkeypatch, kind):
    key = office.keys = {**office.keys, "own": make_key(office.folder / "-own key", *kind)}
    office.seat(quorum=1, keys={"chair-seat": "own"})
    key["own"].with_suffix(".pub").unlink()
    office.propose()
    monkeypatch.chdir(office.folder)
    office.decide("approve", "-own key")
    office.assert_approved()


def test_a_rejection_from_a_slow_clock_still_withdraws(office, monkeypatch):
    office.enact(by=["chair-seat"])
    decide_at(office, monkeypatch, 2099, "approve")
    office.assert_approved()
    decide_at(office, monkeypatch, 2001, "reject")
    office.assert_refused("rejected by legal-seat")


@pytest.mark.parametrize("first", ["approve", "reject"])
@pytest.mark.parametrize(("rejected_in", "holds"), [(2029, True), (2030, False), (2031, False)])
def test_decisions_from_separate_checkouts_go_by_time(
    office, monkeypatch, first, rejected_in, holds
):
    office.enact(by=["chair-seat"])
    years = {"approve": 2030, "reject": rejected_in}
    aside = decide_at(office, monkeypatch, years.pop(first), first).rename(office.folder / "aside")
    decide_at(office, monkeypatch, *reversed(years.popitem()))
    aside.rename(office.history / "1.0.0" / "decision-.json")
    assert office.verify().code == (0 if holds else 4)


def on_a_terminal(arguments, answers):
    """Runs a command on a terminal of its own, and types each answer after its prompt."""
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    script = "import os; os.login_tty(0); from fairpolicy.cli import main; main()"
    command = [sys.executable, "-c", script, *arguments]
    environment = {"PATH": os.environ["PATH"], "DISPLAY": ":none"}
    with subprocess.Popen(
        command, stdin=theirs, stdout=theirs, stderr=theirs, env=environment
    ) as process:
        os.close(theirs)
        shown = b""
        for prompt, answer in answers.items():
            while prompt not in shown:
                if not select.select([ours], [], [], 30)[0]:
                    process.kill()
                    pytest.fail(f"no prompt {prompt} in {shown}")
                shown += os.read(ours, 4096)
            os.write(ours, answer + b"\n")
        code = process.wait(60)
    os.close(ours)
    return code


def test_a_terminal_is_asked_for_confirmation_and_for_the_passphrase(office):
    locked = make_key(office.folder / "locked", "-t", "ed25519", "-a", "1", "-N", "open sesame")
    office.keys = {"locked": locked, **office.keys}
    office.seat(quorum=1, keys={"chair-seat": "locked"})
    office.propose()
    arguments = ["approve", office.policy, "--board", office.board, "--key", locked]
    assert on_a_terminal(arguments, {b"Sign this?": b"n"}) == 2
    office.assert_refused("0 of the 1 approval")
    assert on_a_terminal(arguments, {b"Sign this?": b"y", b"passphrase": b"open sesame"}) == 0
    office.assert_approved()


def test_a_limit_that_always_holds_is_shown_to_the_author_and_the_signer(office):
    assert "is never above 1" in office.propose(limit="10").err
    assert "- `10`: `max(one_vs_all(tpr))` is never" in office.attempt("approve", "chair-seat").out
