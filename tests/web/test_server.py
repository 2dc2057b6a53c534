"""The command, in a process of its own on a free loopback port."""

import json
import signal
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException

import pytest

from fairpolicy.web import server
from tests.web.office import POLICY, Office, free_origin

# Kills the server at its eighth decision, with half of the file written or just after its rename.
KILL = """
import itertools, os, pathlib, signal
calls, rename = itertools.count(1), pathlib.Path.replace
def replace(draft, target):
    if next(calls) == 8:
        {last_act}
        os.kill(os.getpid(), signal.SIGKILL)
    return rename(draft, target)
pathlib.Path.replace = replace
"""


def all_at_once(office, numbers, page=POLICY):
    """The members whose decisions the server acknowledged."""
    members = {n: office.member(n, office.over_http).sign_in() for n in numbers}
    forms = {n: member.answer("/decide", member.form(page)) for n, member in members.items()}
    ready = threading.Barrier(len(members), timeout=60)

    def finish(number):
        ready.wait()
        try:
            return members[number].post("/decide", forms[number]).status
        except (OSError, HTTPException):
            return None

    with ThreadPoolExecutor(len(members)) as pool:
        statuses = list(pool.map(finish, members))
    assert set(statuses) <= {200, None}
    return {number for number, status in zip(members, statuses, strict=True) if status}


def approvers(office):
    ran = office.cli("verify", office.policy, "--board", office.board, "--format", "json")
    found = json.loads(ran.out)
    assert "damaged" not in ran.out and found["notes"] == []
    return {int(one["name"].removeprefix("member-")) for one in found["approvers"]}


def test_twenty_members_sign_at_once(tmp_path, cli):
    office = Office(tmp_path, cli, free_origin(), seats=20, quorum=20)
    office.list_models("one")
    office.submit("one")
    with office.served() as running:
        assert "listening on 127.0.0.1" in running.greeting
        for page in (POLICY, "/model?model=one"):
            assert all_at_once(office, office.passkeys, page) == set(range(1, 21))
    assert (office.verify().code, office.verify("one").code) == (0, 0)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
@pytest.mark.parametrize("last_act", ["os.truncate(draft, 500)", "rename(draft, target)"])
def test_a_kill_in_mid_write_loses_no_acknowledged_decision(tmp_path, cli, last_act):
    office = Office(tmp_path, cli, free_origin(), seats=12, quorum=12)
    with office.served(KILL.format(last_act=last_act)) as running:
        acknowledged = all_at_once(office, range(1, 4)) | all_at_once(office, range(4, 13))
        assert running.wait(10) == -signal.SIGKILL
    assert 3 <= len(acknowledged) < 12
    kept = approvers(office)
    assert acknowledged <= kept
    office.start()
    for number in office.passkeys.keys() - kept:
        assert office.member(number).sign_in().decide().status == 200
    assert office.verify().code == 0


def test_a_running_server_sees_a_decision_being_altered(tmp_path, cli):
    office = Office(tmp_path, cli, free_origin(), quorum=1)
    with office.served():
        member = office.member(1, office.over_http).sign_in()
        member.decide(comment="Fine.")
        assert "In force" in member.get(POLICY).words
        (path,) = office.decisions
        path.write_text(path.read_text().replace("Fine.", "Superb."))
        assert "its signature does not fit it" in member.get(POLICY).words


def test_the_server_itself_bounds_requests_and_sees_a_proxy(tmp_path, cli):
    office = Office(tmp_path, cli, free_origin())
    with office.served():
        member = office.member(1, office.over_http)
        assert member.get(POLICY).status == 200
        assert member.request("POST", "/sign-in", Content_Length="1000000000").status == 413
        assert member.get("/", X_Forwarded_For="127.0.0.1").status == 403


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["--host", "0.0.0.0"], "the board needs an HTTPS origin"),
        (["--host", "board.example.org"], "the board needs an HTTPS origin"),
        (["--port", "9000"], "its passkeys work on no other port"),
        (["--demo"], "--demo brings its own board"),
        (["--register", "none.toml"], "none.toml"),
    ],
)
def test_a_bad_set_up_is_refused_before_any_socket_opens(office, monkeypatch, arguments, problem):
    monkeypatch.setattr(server, "listen", lambda *_: pytest.fail("it listened"))
    ran = office.cli("serve", "--board", office.board, *arguments)
    assert ran.code == 2
    assert problem in ran.err


def test_a_port_that_is_taken_is_named(office):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        office.seat(origin=f"http://localhost:{port}")
        ran = office.cli("serve", "--board", office.board)
    assert ran.code == 2
    assert f"cannot listen on 127.0.0.1, port {port}" in ran.err
