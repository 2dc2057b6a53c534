import datetime
import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from fairpolicy.governance.board import read_board
from fairpolicy.language import days
from tests.web.office import PRESENT, compact


def keeper(office, *arguments):
    return office.cli("invite", *arguments, "--board", office.board, "--register", office.register)


def invite(office, name="member-4", *options):
    return re.search(rf"{office.origin}(/join/\S+)", keeper(office, name, *options).out)[1]


def test_an_invitation_gives_the_keeper_lines_and_a_fingerprint(private):
    name = 'Zoë "the" \\ <b>'
    link, newcomer = invite(private, name, "--role", "legal"), private.member(4)
    board = private.board.read_bytes()
    assert f"This invitation is for {name} (legal)" in newcomer.get(link).words
    assert "has made no passkey yet" in keeper(private).out
    page = newcomer.get(newcomer.post(link, newcomer.answer(link)).json["next"])
    line = newcomer.passkey.line.encode()
    fingerprint = (
        subprocess.check_output(["ssh-keygen", "-lf", "-"], input=line).split()[1].decode()
    )
    note = keeper(private).out
    assert fingerprint in page.words and fingerprint in note
    assert note.strip() == private.said[0].strip()
    assert private.board.read_bytes() == board
    assert newcomer.try_signing_in().status == 403

    private.seat(end=note[note.index("[[members]]") :])
    assert read_board(private.board).member_named(name).role == "legal"
    assert newcomer.sign_in().decide().status == 200
    assert "No invitation is open" in keeper(private).out


def test_the_secret_is_not_stored(office):
    secret = invite(office).rpartition("/")[2]
    (path,) = (office.folder / "invitations").iterdir()
    assert secret not in path.name + path.read_text()


def test_it_works_once_even_in_a_race_and_after_a_restart(office):
    link, people = invite(office), [office.member(number) for number in range(4, 12)]
    answers = [person.answer(link) for person in people]
    with ThreadPoolExecutor(8) as pool:
        statuses = [*pool.map(lambda one, form: one.post(link, form).status, people, answers)]
    assert statuses.count(200) == 1
    assert people[statuses.index(200)].passkey.line in keeper(office).out
    office.start()
    page = people[0].get(link)
    assert (page.status, "already been used" in page.text, "SHA256" in page.text) == (404, 1, 0)


def test_it_runs_out_after_a_week(office, monkeypatch):
    link, today = invite(office), days.today()
    for later, status in ((7, 200), (8, 404)):
        monkeypatch.setattr(days, "today", lambda n=later: today + datetime.timedelta(n))
        assert office.member(4).get(link).status == status
    assert "No invitation is open" in keeper(office).out


def test_a_client_that_escapes_slashes_joins_and_signs(office):
    android = {"spell": lambda data: compact(data).replace("/", "\\/")}
    link, newcomer = invite(office), office.member(4)
    assert newcomer.post(link, newcomer.answer(link, **android)).status == 200
    for member in (office.member(1), office.member(2)):
        assert member.try_signing_in(**android).status == 200
        assert member.decide(**android).status == 200
    assert office.verify().code == 0
    office.seat(origin="http://localhost:8766")
    assert 'it was signed at "http://localhost:8765"' in office.verify().out


@pytest.mark.parametrize(
    "changes",
    [
        {"origin": "http://localhost:8766"},
        {"flags": PRESENT},
        {"spell": lambda data: compact(data, sort_keys=True)},
        {"spell": json.dumps},
    ],
)
def test_a_failed_attempt_does_not_use_it_up(office, changes):
    link, newcomer = invite(office), office.member(4)
    assert newcomer.post(link, newcomer.answer(link, **changes)).status == 400
    assert newcomer.post(link, newcomer.answer(link)).status == 200


def test_a_new_passkey_for_a_member_replaces_their_key(office):
    link, member = invite(office, "Member-1"), office.member(4)
    member.post(link, member.answer(link))
    old = read_board(office.board).members[0].key.fingerprint
    assert f'add "{old}" to `revoked_keys`' in keeper(office).out
    assert 'name = "member-1"' in keeper(office).out


def test_nobody_invites_themselves(office):
    assert office.member(4).post("/join").status == 404
    assert office.member(4).post("/join/guess/start").status == 404


def test_what_cannot_be_invited_is_named(office):
    assert "is blank" in keeper(office, " ").err
    assert "control character" in keeper(office, "a\nquorum = 1").err
    assert "--role needs" in keeper(office, "--role", "legal").err
    office.seat(origin="")
    assert "needs an `origin`" in keeper(office, "member-4").err
    assert not (office.folder / "invitations").exists()
