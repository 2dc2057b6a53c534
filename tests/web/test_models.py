"""Models, their reports and their status, through the application."""

import html
import json
import re
import shutil
import subprocess
from urllib.parse import urlencode

import pytest

from tests.web.office import Office

ONE = "/model?model=one"


@pytest.fixture
def office(tmp_path, cli):
    """Its policy is in force, and the model "one" awaits signatures."""
    (tmp_path / "register").mkdir()
    office = Office(tmp_path / "register", cli)
    for number in (1, 2):
        office.member(number).sign_in().decide()
    office.list_models("one", "two")
    office.submitted = office.submit("one")
    return office


def report_links(page):
    return [html.unescape(link) for link in re.findall(r'href="(/report[^"]*)"', page.text)]


def test_a_passkey_and_an_ssh_key_accept_a_model_together(office):
    key = office.folder / "chair"
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key], check=True)
    line = key.with_suffix(".pub").read_text().strip()
    office.seat(end=f'[[members]]\nname = "chair"\nkey = "{line}"')
    files = ["--board", office.board, "--register", office.register]
    assert office.cli("approve", "--model", "one", "--key", key, *files).code == 0
    member = office.member().sign_in()
    assert "Waiting for you Model one 1 of 2 approvals" in member.get("/").words
    assert office.verify("one").code == 4
    assert member.decide(ONE).status == 200
    assert office.verify("one").code == 0
    assert "Accepted 2 of 2 approvals" in member.get(ONE).words
    office.seat(end=f'[[members]]\nname = "chair"\nkey = "{line}"', origin="http://localhost:9000")
    assert '"member-1" does not count: it was signed at' in office.verify("one").out


def enact(office, version, limit):
    office.propose(version, limit)
    for number in (1, 2):
        office.member(number).sign_in().decide(f"/policy?policy=credit&version={version}")


def test_a_column_that_the_caller_chose_is_named_on_both_pages(office):
    office.submit("one", "--y-pred=y_pred")
    for page in ("/", ONE):
        assert re.search('Set by the caller[^.]*"y_pred"', office.member().get(page).words)


def test_the_first_page_has_the_status_with_the_urgent_first(office):
    office.list_models("one", "two", "three", "four")
    office.submit("three", women=30)
    office.submit("four", "--except=gap", "--until=2099-03-31", "--because=Retraining.", women=30)
    page = office.member().get("/").words
    states = re.findall(r"(\w+) (Failing|Unchecked|Awaiting)[^.]*\. Owner: Retail", page)
    assert states == [
        ("three", "Failing"),
        ("two", "Unchecked"),
        ("four", "Awaiting"),
        ("one", "Awaiting"),
    ]
    assert re.findall(r"Model (\w+) 0 of 2", page) == ["four", "one"]
    assert "Exception asked for gap: Retraining." in page
    assert page.count("Worst finding") == 2
    page = office.member().get("/model?model=four").words
    assert "It asks for an exception, through 31 March 2099: it need not meet the rule gap" in page
    assert "The rule says: The largest gap in selection rate" in page
    assert "The gap is 20.0 points" in page


def test_a_rejected_model_still_waits_for_the_others(office):
    office.member(1).sign_in().decide(ONE, "reject", "Too few people.")
    other = office.member(2).sign_in()
    assert "Waiting for you Model one 0 of 2 approvals; 1 rejection" in other.get("/").words
    assert "Too few people." in other.get(ONE).words


def test_each_submission_keeps_its_own_report(office):
    office.submit("one", women=30)
    member = office.member()
    latest, _, first = (member.get(link) for link in report_links(member.get(ONE)))
    assert "submission 2 of one" in latest.words and "<title>FAIL" in latest.text
    assert "submission 1 of one" in first.words and "<title>PASS" in first.text
    policy = latest.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "script-src" not in policy


@pytest.mark.parametrize(
    "change",
    [
        lambda office: office.submit("one", women=45),
        lambda office: office.list_models("one", review_every=3650),
        lambda office: office.list_models("two"),
        lambda office: enact(office, "2.0.0", "50%"),
        lambda office: (office.submitted / "pack-1.zip").write_bytes(b""),
    ],
    ids=["submission", "review", "unlisted", "policy", "pack"],
)
def test_a_change_after_it_was_shown_is_told_and_nothing_is_written(office, change):
    member = office.member().sign_in()
    form = member.form(ONE)
    with_the_passkey = member.answer("/decide", form)
    change(office)
    before = office.decisions
    for answer in (member.post("/decide/start", form), member.post("/decide", with_the_passkey)):
        assert (answer.status, "has changed since" in answer.text) == (409, True)
    assert office.decisions == before
    assert 'value="approve"' not in member.get(ONE).text or member.form(ONE) != form


def test_an_outdated_submission_can_only_be_rejected(office):
    office.list_models("one", review_every=3650)
    member = office.member().sign_in()
    assert "It cannot be approved" in member.get(ONE).words
    assert member.post("/decide/start", member.form(ONE)).status == 422
    assert member.decide(ONE, "reject").status == 200


def test_a_decision_rewritten_for_another_model_counts_for_nothing(office):
    other = office.submit("two")
    office.member(3).sign_in().decide("/model?model=two")
    (genuine,) = (json.loads(path.read_text()) for path in other.glob("decision-*"))
    office.member(1).sign_in().decide(ONE)
    (path,) = office.submitted.glob("decision-*")
    copy = json.loads(path.read_text()) | {"model": "two", "submission": genuine["submission"]}
    (other / path.name).write_text(json.dumps(copy))
    ran = office.verify("two")
    assert (ran.code, "its signature does not fit it" in ran.out) == (4, True)


def test_any_name_is_a_models_name_and_no_path(office):
    name = '../<b>"ü" & `co`?#'
    office.list_models(name)
    office.submit(name)
    member, address = office.member().sign_in(), "/model?" + urlencode({"model": name})
    assert member.decide(address).status == 200
    page = member.get(address)
    for shown in (page, member.get("/"), member.get(report_links(page)[0])):
        assert name in shown.words and '<b>"' not in shown.text
    for wrong in ("submission=..&policy=credit.fair", "submission=x&policy=../board.toml"):
        assert member.get(address.replace("model?", f"report?{wrong}&")).status == 404


def test_the_register_cannot_lead_the_pages_out_of_it(office, tmp_path):
    member, (link, _) = office.member(), report_links(office.member().get(ONE))
    shutil.move(office.submitted, tmp_path / "moved")
    office.submitted.symlink_to(tmp_path / "moved")
    assert (member.get(ONE).status, member.get(link).status) == (403, 403)
    assert 'The model "one" is not shown' in member.get("/").words
    (tmp_path / "note.txt").write_text("confidential")
    office.list_models("two", policy="../note.txt")
    assert "is no .fair file" in member.get("/").words
    assert "confidential" not in member.get("/").text + member.get("/model?model=two").text


def test_a_policy_that_the_register_names_may_lie_beside_it(office, tmp_path):
    for name in ("credit.fair", "credit.history"):
        shutil.move(office.folder / name, tmp_path)
    office.list_models("two", policy="../credit.fair")
    office.submit("two")
    page = office.member().get("/model?model=two")
    (link,) = re.findall(r'href="(/policy[^"]*)"', page.text)
    assert "Credit 1.0.0 In force" in office.member().get(html.unescape(link)).words


def test_a_copy_of_a_replaced_version_is_shown_as_replaced(office):
    shutil.copytree(office.folder / "credit.history", office.folder / "team" / "old.history")
    office.propose("2.0.0", "5%")
    for number in (1, 2):
        office.member(number).sign_in().decide("/policy?policy=credit&version=2.0.0")
    page = office.member().get("/policy?policy=team/old&version=1.0.0")
    assert "Credit 1.0.0 Replaced" in page.words
