"""What verifies, and each way of not verifying."""

import datetime
import json
import shutil
import subprocess

import pytest

from fairpolicy.errors import NotApprovedError
from fairpolicy.governance.approval import verify_policy
from fairpolicy.language.catalog import load_typed

DAY = datetime.date(2030, 1, 1)


def edit(path, **values):
    path.write_text(json.dumps({**json.loads(path.read_text()), **values}))


def fingerprint(key):
    return subprocess.check_output(["ssh-keygen", "-l", "-f", key], text=True).split()[1]


def test_a_quorum_approves_and_one_short_says_who_can_help(office):
    office.propose()
    office.assert_refused("0 of the 2 approvals")
    office.decide("approve", "chair-seat")
    office.assert_refused("1 of the 2 approvals", "; legal-seat or patient-seat can still approve")
    office.decide("approve", "patient-seat")
    office.assert_approved()
    office.decide("approve", "legal-seat")
    office.assert_approved()


def test_one_member_twice_is_one_approval(office):
    first, _ = office.enact(by=["chair-seat", "chair-seat"])
    shutil.copy(first, first.with_name("copy.json"))
    office.assert_refused("1 of the 2")


def test_each_required_role_must_approve(office):
    office.seat('required_roles = ["Chair", "legal"]')
    office.enact(by=["chair-seat", "patient-seat"])
    office.assert_refused('the role "legal" has approved it; legal-seat can still approve')
    office.decide("reject", "legal-seat")
    office.assert_refused('the role "legal"')
    office.decide("approve", "legal-seat")
    office.assert_approved()
    office.seat('required_roles = ["auditor"]')
    office.assert_refused("the board has nobody else who can")


def test_the_latest_decision_counts_and_a_rejection_is_no_veto(office):
    office.enact()
    office.decide("reject", "legal-seat", "--comment", "Too wide.")
    office.assert_refused("1 of the 2", "rejected by legal-seat (legal)", '"Too wide."')
    office.decide("approve", "patient-seat")
    office.assert_approved()
    assert "does not count" not in office.verify().out


def test_an_edit_after_signing(office):
    office.enact()
    office.draft(limit="0.09")
    office.assert_refused("changed after version 1.0.0 was proposed")


def test_an_edit_carried_into_the_history(office):
    decisions = office.enact()
    office.draft(limit="0.09")
    digest = office.cli("digest", office.policy).out.strip()
    shutil.copy(office.policy, office.history / "1.0.0" / "policy.fair")
    office.assert_refused("not the text that was proposed")
    edit(office.history / "1.0.0" / "proposal.json", digest=digest)
    office.assert_refused("about another policy, version or text")
    for decision in decisions:
        edit(decision, digest=digest)
    office.assert_refused("its signature does not fit it", "0 of the 2")


def test_comments_layout_and_crlf_keep_an_approval(office):
    office.enact()
    text = office.policy.read_text().replace(" <= 0.08", "\n   <=   8%  # agreed")
    office.policy.write_text(f"# a heading\n{text}")
    for path in [office.policy, office.board, *office.history.glob("*/*")]:
        path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    office.assert_approved()


@pytest.mark.parametrize("target", [{"version": "1.0.1"}, {"name": "Hiring"}])
def test_signatures_moved_to_another_version_or_policy(office, target):
    decisions = {path.name: path.read_bytes() for path in office.enact()}
    shutil.rmtree(office.history)
    office.propose(**target)
    (folder,) = office.history.iterdir()
    for name, content in decisions.items():
        (folder / name).write_bytes(content)
    office.assert_refused("about another policy, version or text", "0 of the 2")


def test_signatures_made_for_another_board(office):
    decisions = office.enact()
    office.seat(name="Audit board")
    office.assert_refused('made for another board, "Ethics board"', "0 of the 2")
    for decision in decisions:
        edit(decision, board="Audit board")
    office.assert_refused("its signature does not fit it")


def test_two_boards_share_a_history(office):
    office.enact()
    office.seat(name="Audit board")
    office.decide("reject", "chair-seat")
    office.enact("1.1.0")
    office.seat()
    office.draft()
    office.assert_approved()


def test_an_outsider_under_their_own_name_or_a_members(office):
    office.seat(keys={"outsider": "spare"})
    office.propose()
    office.decide("approve", "chair-seat")
    office.decide("approve", "spare")
    office.seat(keys={"legal-seat": "spare"})
    office.decide("approve", "spare")
    office.seat()
    office.assert_refused("1 of the 2", "not on the board", "not signed with that member's key")


def test_an_outsider_cannot_withdraw_an_approval(office):
    office.enact()
    office.seat(keys={"legal-seat": "spare"})
    office.decide("reject", "spare")
    office.enact("1.1.0", by=["spare"])
    office.seat()
    office.draft()
    office.assert_approved()


def test_a_member_signing_in_another_members_name(office):
    office.enact(by=["chair-seat"])
    office.seat(keys={"legal-seat": "chair-seat", "chair-seat": None})
    office.decide("approve", "chair-seat")
    office.seat()
    office.assert_refused("1 of the 2")
    office.seat(keys={"legal-seat": "chair-seat"})
    office.assert_refused('one key to "chair-seat" and "legal-seat"', "1 of the 2")


def test_a_shared_key_blocks_even_a_quorum_of_one_that_needs_two_roles(office):
    office.enact(by=["chair-seat"])
    office.seat(keys={"legal-seat": "chair-seat", "chair-seat": None})
    office.decide("approve", "chair-seat")
    office.seat('required_roles = ["chair", "legal"]', quorum=1, keys={"legal-seat": "chair-seat"})
    office.assert_refused("one key to")


def test_a_member_may_take_their_key_from_a_retired_seat_to_a_new_one(office):
    office.seat(keys={"new-seat": "patient-seat"}, extra={"patient-seat": "retired = true"})
    office.enact(by=["chair-seat", "patient-seat"])
    assert "approved by new-seat" in office.verify().out
    office.assert_approved()


@pytest.mark.parametrize("form", ["key", "fingerprint"])
def test_a_revoked_key(office, form):
    office.enact()
    key = office.public("legal-seat") if form == "key" else fingerprint(office.keys["legal-seat"])
    office.seat(f'revoked_keys = [" {key} "]')
    office.assert_refused("its key is revoked", "1 of the 2", "; patient-seat can still approve")


def test_a_retired_member_counts_until_the_day_whatever_their_statement_says(office, set_day):
    office.enact()
    office.seat(extra={"legal-seat": "retired = false"})
    office.assert_approved()
    office.seat(extra={"legal-seat": "retired = true"})
    office.assert_refused("the member has retired", "; patient-seat can still approve")
    office.seat(extra={"legal-seat": "retired = 2990-06-01"})
    set_day("2990-05-31")
    office.assert_approved()
    for day in ("2990-06-01", "2990-06-02"):
        set_day(day)
        office.assert_refused("the member has retired")


@pytest.mark.parametrize(
    "values",
    [
        {"decision": "approve"},
        {"comment": "Fine."},
        {"member": "patient-seat"},
        {"time": "2001-01-01T00:00:00.000000Z"},
        {"replaces": []},
        {"signature": []},
    ],
    ids=lambda values: next(iter(values)),
)
def test_an_edited_rejection_does_not_bring_the_approval_back(office, values):
    office.enact()
    edit(office.decide("reject", "legal-seat"), **values)
    office.assert_refused("its signature does not fit it")


def test_a_statement_given_a_members_key_in_place_of_the_signers(office):
    office.seat(keys={"legal-seat": "spare"})
    _, forged = office.enact(by=["chair-seat", "spare"])
    office.seat()
    edit(forged, key=" ".join(office.public("legal-seat").split()[:2]))
    office.assert_refused("its signature does not fit it", "1 of the 2")


def test_a_signature_made_for_another_purpose(office):
    _, decision = office.enact()
    values = json.loads(decision.read_text())
    del values["signature"]
    message = json.dumps(values, sort_keys=True, separators=(",", ":"))

    def sign_in(namespace):
        command = ["ssh-keygen", "-q", "-Y", "sign", "-n", namespace]
        command += ["-f", office.keys["legal-seat"]]
        signed = subprocess.check_output(command, input=message, text=True)
        edit(decision, signature=signed.splitlines())

    sign_in("decision@fairpolicy")
    office.assert_approved()
    sign_in("git")
    office.assert_refused("its signature does not fit it")


def test_an_approval_holds_through_the_day_of_review(office, set_day):
    office.enact(more="review by 2030-06-30")
    office.assert_approved()
    set_day("2030-06-30")
    office.assert_approved()
    set_day("2030-07-01")
    office.assert_refused("due for review by 2030-06-30")


def test_a_later_version_replaces_once_approved_and_while_approved(office):
    office.enact("1.9.0")
    office.enact("1.10.0", by=["chair-seat"])
    office.draft("1.9.0")
    office.assert_approved()
    office.draft("1.10.0")
    office.decide("approve", "legal-seat")
    office.assert_approved()
    office.draft("1.9.0")
    office.assert_refused("version 1.10.0 was approved, and has replaced it")
    office.draft("1.10.0")
    office.decide("reject", "legal-seat")
    office.draft("1.9.0")
    office.assert_approved()


def test_a_pending_version_does_not_hide_an_approved_one_below_it(office):
    office.enact()
    office.enact("1.1.0", name="Renamed")
    office.propose("1.2.0")
    office.draft()
    office.assert_refused("version 1.1.0 was approved")


@pytest.mark.parametrize("lapse", ["review", "retired", "revoked", "new key"])
def test_a_lapsed_version_does_not_bring_back_the_one_it_replaced(office, set_day, lapse):
    office.enact()
    office.enact("1.1.0", by=["chair-seat", "patient-seat"], more="review by 2030-06-30")
    revoked = f'revoked_keys = ["{office.public("patient-seat")}"]'
    if lapse == "review":
        set_day("2031-01-01")
    elif lapse == "retired":
        office.seat(extra={"patient-seat": "retired = true"})
    else:
        office.seat(revoked, keys={"patient-seat": "spare"} if lapse == "new key" else {})
    office.assert_refused()
    office.draft()
    office.assert_refused("version 1.1.0 was approved")


@pytest.mark.parametrize("key", [None, "spare"])
def test_nor_does_deleting_a_member_or_changing_their_key(office, key):
    office.enact()
    office.enact("1.1.0", by=["chair-seat", "patient-seat"])
    office.seat(keys={"patient-seat": key})
    office.draft()
    office.assert_refused('1.1.0 may have replaced it, with the approval of "patient-seat"')
    office.draft("1.1.0")
    office.decide("approve", "legal-seat")
    office.assert_approved()


@pytest.mark.parametrize("lapse", ["retired", "revoked"])
def test_nor_does_a_rejection_that_does_not_count(office, lapse):
    office.enact()
    office.enact("1.1.0", by=["chair-seat", "patient-seat"])
    office.decide("reject", "patient-seat")
    if lapse == "retired":
        office.seat(extra={"patient-seat": "retired = true"})
    else:
        office.seat(f'revoked_keys = ["{office.public("patient-seat")}"]')
    office.draft()
    office.assert_refused("1.1.0 may have replaced it")


def test_a_stolen_key_cannot_bring_back_a_replaced_version(office):
    office.enact(by=["chair-seat", "legal-seat"])
    office.seat(keys={"patient-seat": "spare"})
    office.enact("1.1.0", by=["chair-seat", "spare"])
    office.seat()
    office.decide("reject", "patient-seat")
    office.seat(
        f'revoked_keys = ["{office.public("patient-seat")}"]', keys={"patient-seat": "spare"}
    )
    office.draft()
    office.assert_refused("version 1.1.0 was approved")


@pytest.mark.parametrize(
    ("name", "minimum", "holds"),
    [
        ("Credit", "1.9.0", True),
        ("Credit", "1.2.0", True),
        ("Credit", "1.10.0", False),
        (" CREDIT", "2.0.0", False),
        ("Hiring", "2.0.0", True),
    ],
)
def test_the_boards_minimum_version(office, name, minimum, holds):
    office.enact("1.9.0")
    office.seat(end=f'[minimum_version]\n"{name}" = "{minimum}"')
    if holds:
        office.assert_approved()
    else:
        office.assert_refused(f"no version below {minimum}")


def test_a_missing_history_or_version_or_name(office):
    office.enact()
    office.draft("1.0.1")
    office.assert_refused("version 1.0.1 is not in the history")
    office.policy.write_text("require tpr > 0")
    office.assert_refused("needs a name and a version")
    office.draft()
    shutil.rmtree(office.history)
    office.assert_refused("version 1.0.0 is not in the history")


def test_a_missing_ssh_keygen(office, monkeypatch, tmp_path):
    office.enact()
    monkeypatch.setattr("fairpolicy.governance.keys._proved", set())  # as in a new process
    monkeypatch.setenv("PATH", str(tmp_path))
    office.assert_refused("ssh-keygen", "install the OpenSSH client", "0 of the 2")
    ran = office.attempt("approve", "patient-seat")
    assert ran.code == 2
    assert "install the OpenSSH client" in ran.err


@pytest.mark.parametrize(
    "script", ["exit 0", "echo 'Good \"decision@fairpolicy\" signature'; exit 1", "kill -9 $$"]
)
def test_an_ssh_keygen_that_does_not_vouch(office, monkeypatch, write, script):
    office.enact()
    stand_in = write("ssh-keygen", f"#!/bin/sh\n{script}\n")
    stand_in.chmod(0o755)
    monkeypatch.setattr("fairpolicy.governance.keys._proved", set())  # as in a new process
    monkeypatch.setenv("PATH", str(stand_in.parent))
    office.assert_refused("its signature does not fit it")


def test_the_frozen_text_verifies_while_a_draft_is_under_way(office):
    office.enact()
    office.propose("2.0.0", "0.2")
    office.policy = office.history / "1.0.0" / "policy.fair"
    office.assert_approved()


def test_the_python_form(office):
    office.enact(by=["chair-seat"])
    policy = load_typed(office.policy)
    short = verify_policy(policy, office.policy, office.board, DAY)
    assert (bool(short), short.approved, short.to_dict()["approved"]) == (False, False, False)
    with pytest.raises(NotApprovedError, match="1 of the 2 approvals"):
        short.raise_unless_approved()
    short.to_dict()["problems"].clear()
    assert not short

    office.decide("approve", "legal-seat", "--comment", "Agreed.")
    approval = verify_policy(policy, office.policy, office.board, DAY)
    approval.raise_unless_approved()
    assert (bool(approval), approval.approved, approval.problems) == (True, True, ())
    record = approval.to_dict()
    assert record == json.loads(office.verify("--format", "json").out)
    assert (record["approved"], record["board"], record["version"]) == (
        True,
        "Ethics board",
        "1.0.0",
    )
    assert record["digest"] == office.cli("digest", office.policy).out.strip()
    assert [(a["name"], a["role"], a["key"], a["comment"]) for a in record["approvers"]] == [
        ("chair-seat", "chair", fingerprint(office.keys["chair-seat"]), ""),
        ("legal-seat", "legal", fingerprint(office.keys["legal-seat"]), "Agreed."),
    ]

    from_text = verify_policy(policy, None, office.board, DAY)
    assert not from_text
    assert "parsed from text" in from_text.problems[0]


def test_a_waiver_that_a_respelled_number_could_widen_is_never_in_force(office):
    """Writing 0.90 as 0.9 keeps the digest, and gives the requirement the warning's name."""
    rules = 'warn tpr > 0.9 require tpr > {} waive `tpr > 0.9` until 2031-01-01 because "x"'
    assert "several rules can go by `tpr > 0.9`" in office.propose(more=rules.format("0.90")).err
    for seat in ("chair-seat", "legal-seat"):
        office.decide("approve", seat)
    office.draft(more=rules.format("0.9"))
    office.assert_refused("no signature fixes which are waived")
    office.enact("2.0.0", more=rules.format("0.8"))
    office.assert_approved()
