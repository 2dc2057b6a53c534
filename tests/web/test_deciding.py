"""Reading and signing, through the application."""

import json
import shutil
import time

import pytest

from fairpolicy.web import tickets
from tests.web.office import EXTENDED, POLICY, PRESENT, VERIFIED, signed_bytes, url64

NEXT = "/policy?policy=credit&version=2.0.0"


def assert_refused(office, answer, status, words):
    assert (answer.status, office.decisions) == (status, []), answer.text
    assert words in answer.text


def test_the_quorum_fills(office):
    board = office.board.read_bytes()
    first, second = office.member(1).sign_in(), office.member(2).sign_in()
    assert "Waiting for you Policy Credit 1.0.0 0 of 2 approvals" in first.get("/").words
    assert first.decide(comment="Read\r\nin full.").status == 200
    assert "Your approval of Credit 1.0.0 is signed and recorded." in first.get(POLICY).words
    assert "Nothing needs your decision. Waiting for other members" in first.get("/").words
    assert "Waiting for you Policy Credit 1.0.0 1 of 2 approvals" in second.get("/").words
    assert office.verify().code == 4
    assert second.decide(flags=PRESENT | VERIFIED | EXTENDED, tail=b"\xa0").status == 200
    assert "In force 2 of 2 approvals" in second.get(POLICY).words
    ran = office.verify()
    assert ran.code == 0
    assert '"Read in full."' in ran.out
    assert sorted(office.said) == [f"signed: commit {path}" for path in office.decisions]
    assert office.board.read_bytes() == board


def test_a_rejection_withdraws_an_approval(office):
    first, second = office.member(1).sign_in(), office.member(2).sign_in()
    first.decide(), second.decide(), second.decide(decision="reject", comment="Too wide.")
    assert office.verify().code == 4
    page = first.get(POLICY).words
    assert "1 of 2 approvals; 1 rejection" in page
    assert "It does not count: the member decided again later." in page


def test_a_proposal_is_in_plain_english_with_its_change_and_example(office):
    office.propose("2.0.0", "20%", "# The limit is only advice.")
    page = office.member().get(NEXT).words
    assert '"Credit" 2.0.0 is looser than "Credit" 1.0.0' in page
    assert "between any two groups must be at most 20 percentage points" in page
    assert "passes the new policy, and fails the old one: sex people selection rate" in page
    assert "A 1,000 50% B 1,000 70%" in page
    assert "only advice" not in page
    assert "There is a later version: Credit 2.0.0" in office.member().get(POLICY).words


def test_the_frozen_text_is_shown_and_not_the_authors_copy(office):
    office.policy.write_text(office.policy.read_text().replace("10%", "1%"))
    assert "at most 10 percentage points" in office.member().get(POLICY).words


def test_users_text_stays_text(office):
    markup = "<img src=x onerror=alert(1)> `<b>` {{ 7*7 }}"
    office.propose("2.0.0", "20%", f'    because "{markup}"\nowner "{markup}"')
    member = office.member().sign_in()
    assert member.decide(NEXT, comment=markup).status == 200
    page = member.get(NEXT)
    assert "<img" not in page.text
    assert page.words.count(markup) >= 4


def propose_another(office):
    office.propose("2.0.0", "20%")


def rewrite_the_version(office):
    shutil.rmtree(office.folder / "credit.history")
    office.propose("1.0.0", "90%")


def withdraw_the_version(office):
    shutil.rmtree(office.folder / "credit.history")


def lower_the_quorum(office):
    office.quorum = 1
    office.seat()


CHANGES = [propose_another, rewrite_the_version, withdraw_the_version, lower_the_quorum]


@pytest.mark.parametrize("change", CHANGES)
def test_a_change_after_it_was_shown_is_told_and_nothing_is_written(office, change):
    member = office.member().sign_in()
    form = member.form()
    with_the_passkey = member.answer("/decide", form)
    change(office)
    assert_refused(office, member.post("/decide/start", form), 409, "has changed since")
    assert_refused(office, member.post("/decide", with_the_passkey), 409, "has changed since")


def test_another_members_decision_is_no_change(office):
    member = office.member().sign_in()
    answer = member.answer("/decide", member.form())
    office.member(2).sign_in().decide()
    assert member.post("/decide", answer).status == 200


def test_a_replayed_assertion_counts_for_nothing(office):
    member = office.member().sign_in()
    approval = member.answer("/decide", member.form())
    held_back = member.answer("/decide", member.form())
    assert member.post("/decide", approval).status == 200
    assert member.decide(decision="reject").status == 200
    assert member.post("/decide", approval).status == 409
    assert member.post("/decide", held_back).status == 409
    fresh = member.answer("/decide", member.form())
    assert member.post("/decide", approval | {"ticket": fresh["ticket"]}).status == 403
    assert len(office.decisions) == 2
    assert "it has 0 of the 2" in office.verify().out


def test_a_sign_in_serves_once_and_under_its_own_namespace(office):
    member, other = office.member(), office.member()
    answer = member.answer("/sign-in")
    assert member.post("/sign-in", answer).status == 200
    assert other.post("/sign-in", answer).status == 409
    started = other.post("/sign-in/start").json
    assert other.post("/sign-in", answer | {"ticket": started["ticket"]}).status == 403
    assert other.cookie == ""
    assert started["get"]["challenge"][:40] == url64(signed_bytes(b"", "sign-in@fairpolicy"))[:40]


@pytest.mark.parametrize(
    ("changes", "status", "words"),
    [
        ({"origin": "http://localhost:8766"}, 403, "not your passkey's signature"),
        ({"flags": VERIFIED}, 403, "not your passkey's signature"),
        ({"flags": PRESENT}, 422, "did not verify its user"),
        ({"crossOrigin": True}, 422, "in a frame"),
    ],
)
def test_what_would_not_count_is_not_written(office, changes, status, words):
    assert_refused(office, office.member().sign_in().decide(**changes), status, words)
    assert office.member().try_signing_in(**changes).status == 403


def test_a_session_alone_signs_nothing(office):
    member, other = office.member(1).sign_in(), office.member(2).sign_in()
    assert_refused(office, other.post("/decide", member.answer("/decide", member.form())), 409, "")
    member.passkey = other.passkey
    assert_refused(office, member.decide(), 403, "not your passkey's signature")
    assert_refused(office, office.member().post("/decide/start", member.form()), 401, "signed in")


def test_a_revocation_holds_at_once(office):
    member = office.member().sign_in()
    answer = member.answer("/decide", member.form())
    office.seat(f'revoked_keys = ["{member.passkey.line}"]')
    assert_refused(office, member.post("/decide", answer), 401, "no longer signed in")
    assert_refused(office, member.try_signing_in(), 403, "has revoked this key")


def test_a_retired_member_and_a_stranger_cannot_sign_in(office):
    office.seat(end="retired = true")
    assert_refused(office, office.member(3).try_signing_in(), 403, "has retired")
    assert_refused(office, office.member(4).try_signing_in(), 403, "has no seat")


def test_ballots_and_sessions_run_out(office, monkeypatch):
    member, now = office.member().sign_in(), time.monotonic()
    form = member.form()
    answer = member.answer("/decide", form)
    monkeypatch.setattr(tickets.time, "monotonic", lambda: now + 10 * 60)
    assert_refused(office, member.post("/decide", answer), 409, "took too long")
    monkeypatch.setattr(tickets.time, "monotonic", lambda: now + 9 * 3600)
    assert_refused(office, member.post("/decide/start", form), 401, "no longer signed in")


@pytest.mark.parametrize(
    ("fields", "status"),
    [
        ({"decision": "abstain"}, 400),
        ({"comment": "x" * 10_001}, 422),
        ({"comment": "\u202e"}, 422),
    ],
)
def test_a_bad_form_is_refused(office, fields, status):
    member = office.member().sign_in()
    assert_refused(office, member.post("/decide/start", member.form() | fields), status, "error")


def test_the_longest_comment_fits_in_a_request(office):
    assert office.member().sign_in().decide(comment="😀" * 10_000).status == 200


@pytest.mark.parametrize("part", [None, "clientDataJSON", "authenticatorData", "signature"])
@pytest.mark.parametrize("junk", ["", "[" * 5000, "null", url64(b"[]"), url64(b"\xff" * 40), 7])
def test_a_garbled_credential_is_refused_in_words(office, part, junk):
    member = office.member()
    answer = member.answer("/sign-in")
    credential = json.loads(answer["credential"])
    credential["response"][part] = junk
    garbled = answer | {"credential": json.dumps(credential) if part else junk}
    assert member.post("/sign-in", garbled).status in (400, 403)


def test_nothing_is_added_to_a_damaged_history(office):
    (office.folder / "credit.history" / "1.0.0" / "broken.json").write_text("{")
    member = office.member().sign_in()
    assert "Some files cannot be trusted" in member.get("/").words
    assert "Why it is not in force" in member.get(POLICY).words
    assert_refused(office, member.post("/decide/start", member.form()), 422, "damaged")
