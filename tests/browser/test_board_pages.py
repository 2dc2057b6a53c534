"""`serve` in Chromium, with a virtual authenticator. Each server is the test's, on loopback."""

import json
import re
import shutil
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.web.office import POLICY, Office, free_origin, serving

DEVICE = {"protocol": "ctap2", "transport": "internal", "hasResidentKey": True}
DEVICE |= {"hasUserVerification": True, "isUserVerified": True}
PATIENCE = 30_000


@pytest.fixture
def page(browser):
    """A phone with a passkey device. A script's error or a breach of the CSP fails the test."""
    page, faults = browser.new_page(viewport={"width": 360, "height": 740}), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda said: "Content Security" in said.text and faults.append(said.text))
    page.devtools = page.context.new_cdp_session(page)
    page.devtools.send("WebAuthn.enable")
    page.device = page.devtools.send("WebAuthn.addVirtualAuthenticator", {"options": DEVICE})
    yield page
    page.close()
    assert faults == []


@pytest.fixture
def office(tmp_path, cli, page, monkeypatch):
    """Served, with the browser invited, seated as member-4 and signed in."""
    monkeypatch.chdir(tmp_path)
    office = Office(tmp_path, cli, free_origin(), quorum=1)
    with office.served():
        page.goto(re.search(r"http\S+", cli("invite", "member-4", "--board", office.board).out)[0])
        press(page, "Make my passkey")
        sees(page, "One step is left")
        note = cli("invite", "--board", office.board).out
        office.fingerprint = page.locator(".fingerprint").text_content()
        assert office.fingerprint in note
        office.lines = note[note.index("[[members]]") :]
        office.seat(end=office.lines)
        page.goto(office.origin + POLICY)
        press(page, "Sign in with my passkey")
        sees(page, "as member-4")
        yield office


def sees(page, words):
    expect(page.locator("body")).to_contain_text(words, timeout=PATIENCE)
    page.wait_for_load_state()


def press(page, name):
    page.get_by_role("button", name=name).click()


def decide(page, decision="Approve", outcome="is signed and recorded"):
    page.get_by_role("radio", name=re.compile(f"^{decision}")).check()
    press(page, "Sign with my passkey")
    sees(page, outcome)


def tab_to(page, words):
    for _ in range(40):
        page.keyboard.press("Tab")
        focus = page.evaluate_handle("document.activeElement")
        if focus.evaluate("e => (e.labels?.[0] ?? e).innerText").startswith(words):
            assert focus.evaluate("e => getComputedStyle(e).outlineStyle") != "none"
            return
    pytest.fail(f"the keyboard does not reach {words}")


def post(page, path, fields):
    """From the page, with its cookie."""
    script = """async ([path, fields]) => {
        const headers = {Accept: "application/json"};
        const body = new URLSearchParams(fields);
        const answer = await fetch(path, {method: "POST", headers, body});
        return {status: answer.status, ...await answer.json()};
    }"""
    return page.evaluate(script, [path, fields])


def start(page):
    fields = page.evaluate(
        "Object.fromEntries(new FormData(document.querySelector('#decide form')))"
    )
    return post(page, "/decide/start", fields | {"decision": "approve"})


def test_a_newcomer_tries_the_demo_on_a_phone_by_keyboard_alone(page, cli, serious_faults):
    def step(control, words):
        tab_to(page, control)
        page.keyboard.press("Enter")
        sees(page, words)
        assert serious_faults(page) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= 360

    with serving("--demo", "--port", "0") as server:
        origin, folder = re.search(
            r"at (\S+)\. Its files are in (.+) until", server.greeting
        ).groups()
        verify = ["verify", "--board", Path(folder, "board.toml")]
        page.goto(origin)
        step("Take a seat", "This invitation is for guest-1")
        step("Make my passkey", "You have a seat")
        step("Sign in with my passkey", "Waiting for you")
        step("Hiring 2.0.0", "What changed since 1.0.0")
        assert cli(*verify, Path(folder, "hiring.fair")).code == 4
        step("Go to your decision", "1 of 2 approvals")
        tab_to(page, "Approve")
        page.keyboard.press("Space")
        tab_to(page, "Comment")
        page.keyboard.type("Agreed, für ein Jahr.")
        step("Sign with my passkey", "2 of 2 approvals")
        expect(page.get_by_role("status")).to_be_focused()
        expect(page.get_by_role("status")).to_be_in_viewport()
        ran = cli(*verify, Path(folder, "hiring.fair"))
        assert (ran.code, "Agreed, für ein Jahr." in ran.out) == (0, True)

        verify += ["--model", "Mortgages", "--register", Path(folder, "models.toml")]
        page.goto(origin)
        step("Mortgages", "it need not meet the rule equal_chance")
        step("Read the full report", "This is submission 1 of Mortgages")
        step("Back to the model", "What the board is asked")
        assert cli(*verify).code == 4
        tab_to(page, "Approve")
        page.keyboard.press("Space")
        step("Sign with my passkey", "It is accepted through")
        assert cli(*verify).code == 0
    assert not Path(folder).exists()


def test_a_member_is_told_of_a_change_and_keeps_their_comment(office, page):
    page.get_by_label("Comment").fill("A long thought.")
    office.propose("2.0.0", "20%")
    decide(page, outcome="This has changed since the page was shown to you")
    assert office.decisions == []
    page.reload()
    sees(page, "There is a later version")
    expect(page.get_by_label("Comment")).to_have_value("A long thought.")


def test_a_device_that_is_not_unlocked_signs_nothing_and_may_try_again(office, page):
    page.devtools.send("WebAuthn.setUserVerified", page.device | {"isUserVerified": False})
    decide(page, outcome="The passkey was not used")
    assert office.decisions == []
    page.devtools.send("WebAuthn.setUserVerified", page.device | {"isUserVerified": True})
    decide(page)
    assert office.verify().code == 0


def test_a_replayed_assertion_counts_for_nothing(office, page):
    with page.expect_request("**/decide") as sent:
        decide(page)
    approval = sent.value.post_data_json
    decide(page, "Reject", "Your rejection of")
    assert post(page, "/decide", approval)["status"] == 409
    assert post(page, "/decide", approval | {"ticket": start(page)["ticket"]})["status"] == 403
    assert (len(office.decisions), office.verify().code) == (2, 4)


def test_a_revoked_passkey_counts_for_nothing(office, page):
    decide(page)
    assert office.verify().code == 0
    office.seat(f'revoked_keys = ["{office.fingerprint}"]', office.lines)
    assert office.verify().code == 4
    page.reload()
    sees(page, "It does not count: its key is revoked")
    press(page, "Sign in with my passkey")
    sees(page, "Ethics board has revoked this key")


def test_a_decision_copied_to_another_model_counts_for_nothing(office, page):
    decide(page)
    office.list_models("one", "two")
    signed, other = office.submit("one"), office.submit("two")
    page.goto(f"{office.origin}/model?model=one")
    decide(page)
    shutil.copy(*signed.glob("decision-*"), other)
    assert (office.verify("one").code, office.verify("two").code) == (0, 4)
    page.goto(f"{office.origin}/model?model=two")
    sees(page, "0 of 1 approval")


class OtherSite(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(b"<p>Another site</p>")

    def log_message(self, *_):
        pass


def test_an_assertion_from_another_origin_counts_for_nothing(office, page):
    """A browser lets every port of a host use that host's passkeys."""
    started, script = start(page), page.request.get(f"{office.origin}/static/passkeys.js").text()
    with ThreadingHTTPServer(("127.0.0.1", 0), OtherSite) as other:
        threading.Thread(target=other.serve_forever, daemon=True).start()
        try:
            page.goto(f"http://localhost:{other.server_port}")
            page.add_script_tag(content=script)
            credential = page.evaluate("started => askPasskey(started)", started)
        finally:
            other.shutdown()
    assert json.loads(credential)["response"]["signature"]
    page.goto(office.origin + POLICY)
    answer = post(page, "/decide", {"ticket": started["ticket"], "credential": credential})
    assert (answer["status"], office.decisions) == (403, [])
