"""Who sees what. Requests go to the application in this process, and to no socket."""

import re
import shutil

import pytest

from fairpolicy.web import guards
from tests.web.office import POLICY, Office


def test_a_private_board_shows_nothing_until_a_member_signs_in(private):
    member, pages = private.member(), ["/", POLICY, "/model?model=a", "/report", "/none"]
    for page in pages:
        answer = member.get(page)
        assert answer.status == 401
        assert not re.search("Ethics|Credit|member-", answer.text)
    assert len({member.get(page).text for page in pages}) == 1
    cookie = member.try_signing_in().headers["Set-Cookie"]
    assert re.fullmatch(r"__Host-session=\S+; Secure; HttpOnly; Path=/; SameSite=Lax", cookie)
    assert "Credit 1.0.0" in member.get("/").text
    assert member.decide().status == 200
    kept = member.cookie
    assert member.post("/sign-out").status == 303
    assert member.get("/", Cookie=kept).status == 401


def test_a_revoked_member_reads_no_more(private):
    member = private.member().sign_in()
    private.seat(f'revoked_keys = ["{member.passkey.line}"]')
    assert member.get("/").status == 401


@pytest.mark.parametrize(
    "host", ["other.example", "localhost:8766", "localhost", "localhost:8765.x"]
)
def test_another_host_header_is_refused(office, host):
    for page in ("/", "/static/board.css"):
        answer = office.member().get(page, Host=host)
        assert answer.status == 421
        assert "Credit" not in answer.text


def test_the_loopback_address_leads_to_the_name_that_passkeys_need(office):
    answer = office.member().get(POLICY, Host="127.0.0.1:8765")
    assert (answer.status, answer.headers["Location"]) == (302, office.origin + POLICY)


@pytest.mark.parametrize("origin", [None, "null", "http://localhost:8766", "https://other.example"])
def test_a_form_from_another_origin_is_refused(office, origin):
    member = office.member().sign_in()
    answer = member.answer("/decide", member.form())
    for path in ("/decide", "/sign-out", "/sign-in/start"):
        assert member.post(path, answer, Origin=origin).status == 403
    assert office.decisions == []


def test_pages_that_need_no_sign_in_refuse_a_proxy(office):
    answer = office.member().get("/", X_Forwarded_For="127.0.0.1")
    assert answer.status == 403
    assert "starts with https://" in answer.words


def test_every_answer_has_a_strict_content_security_policy(private):
    member = private.member()
    answers = [member.get("/"), member.get("/", Host="other.example"), member.post("/sign-in")]
    answers += [member.sign_in().get(page) for page in ("/", POLICY, "/none", "/static/icon.svg")]
    for answer in answers:
        policy = answer.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert not re.search(r"unsafe|\*|http|data:", policy)
        assert answer.headers["X-Content-Type-Options"] == "nosniff"
        assert "Strict-Transport-Security" in answer.headers
    assert answers[3].headers["Cache-Control"] == "no-store"


def test_a_large_request_is_refused(office):
    answer = office.member().post("/sign-in", {"ticket": "x" * 128 * 1024})
    assert (answer.status, "too large" in answer.text) == (413, True)


def test_too_many_requests_are_refused_and_a_member_keeps_their_own_allowance(private, monkeypatch):
    monkeypatch.setattr(guards, "REQUESTS_A_MINUTE", 10)
    member, stranger = private.member().sign_in(), private.member(9)
    assert [stranger.get("/").status for _ in range(10)] == [401] * 8 + [429] * 2
    assert stranger.get("/").headers["Retry-After"] == "60"
    assert [member.get("/").status for _ in range(11)] == [200] * 10 + [429]


def test_strangers_behind_a_proxy_have_an_allowance_each_and_a_bound_together(private, monkeypatch):
    monkeypatch.setattr(guards, "REQUESTS_A_MINUTE", 2)
    stranger = private.member(9)

    def statuses(reported):
        return [stranger.get("/", X_Forwarded_For=f"{n}, {reported}").status for n in range(3)]

    assert [statuses(f"client-{n}") for n in range(11)] == [[401, 401, 429]] * 10 + [[429] * 3]


def test_no_file_outside_the_register_is_served(tmp_path, cli):
    (tmp_path / "register").mkdir()
    office, outside = Office(tmp_path / "register", cli), tmp_path / "outside.history"
    shutil.copytree(office.folder / "credit.history", outside)
    (office.folder / "linked.history").symlink_to(outside)
    (office.folder / "up").symlink_to(tmp_path)
    member = office.member()
    for name in ("../outside", "up/outside", outside.with_suffix(""), "credit/../credit"):
        assert member.get(f"/policy?policy={name}&version=1.0.0").status == 404
    for page in ("/board.toml", "/static/../app.py", "/static/%2e%2e/app.py", "/join/..%2fboard"):
        assert member.get(page).status == 404
    assert "is a link" in member.get("/policy?policy=linked&version=1.0.0").words
    (tmp_path / "note.txt").write_text("confidential")
    frozen = office.folder / "credit.history" / "1.0.0" / "policy.fair"
    frozen.unlink()
    frozen.symlink_to(tmp_path / "note.txt")
    assert "confidential" not in member.get("/").text + member.get(POLICY).text


@pytest.mark.parametrize("changes", [{"top": "quorom = 1"}, {"origin": ""}])
def test_a_board_file_that_goes_bad_closes_the_site(private, changes):
    member = private.member().sign_in()
    private.seat(**changes)
    answer = member.get("/")
    assert answer.status == 503
    assert "board.toml" not in answer.text
    assert re.search("did you mean `quorum`|restart the server", private.said[-1])


def test_a_board_with_no_origin_can_read_and_not_sign(office):
    office.seat(origin="")
    assert "This board does not use passkeys" in office.member().get(POLICY).words
    assert office.member().post("/sign-in/start").status == 403


def test_a_script_is_served_as_one_whatever_the_system_calls_it(office, monkeypatch):
    monkeypatch.setattr("mimetypes.guess_type", lambda *_, **__: ("text/plain", None))
    for name, kind in {"passkeys.js": "text/javascript", "board.css": "text/css"}.items():
        assert office.member().get(f"/static/{name}").headers["Content-Type"].startswith(kind)
