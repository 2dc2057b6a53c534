"""Models are held to the version in force, and a past day shows what stood then."""

import pytest

from fairpolicy.governance import signing
from fairpolicy.register import submitting
from tests.register.conftest import QUORUM


@pytest.mark.parametrize("rejecters", [(), QUORUM])
def test_a_proposal_changes_nothing(desk, rejecters):
    desk.accept()
    desk.office.propose("2.0.0", "0.01")
    for seat in rejecters:
        desk.office.decide("reject", seat)
    desk.assert_is("accepted", "credit.fair holds version 2.0.0, but 1.0.0 is the one in force")


def test_once_it_is_approved_its_models_need_a_new_submission(desk):
    desk.accept()
    desk.office.enact("2.0.0", "0.5")
    desk.assert_is("unchecked", "credit.fair changed after the model was submitted")
    desk.office.propose("3.0.0", "0.6")
    desk.assert_is("unchecked", "credit.fair changed after the model was submitted")


def test_a_loose_proposal_accepts_no_model(desk):
    desk.office.propose("2.0.0", "0.9")
    desk.accept("unfair.csv")
    desk.assert_is("awaiting", "`submit --board` files evidence under that")
    desk.submit("unfair.csv", "--board=board.toml")
    desk.assert_is("failing", "`gap` of credit.fair fails")
    desk.accept("fair.csv", "--board=board.toml")
    desk.assert_is("accepted")


def test_a_past_day_knows_nothing_of_what_came_later(bare_desk, set_day, monkeypatch):
    desk = bare_desk

    def on(day):
        set_day(day)
        for module in (signing, submitting):
            monkeypatch.setattr(module, "now", lambda: f"{day}T12:00:00.000000Z")

    on("2026-01-10")
    desk.office.enact()
    on("2026-02-01")
    desk.accept()
    on("2026-03-01")
    desk.decide("reject", QUORUM[:1])
    on("2026-04-01")
    desk.submit("unfair.csv")
    on("2026-05-01")
    desk.office.enact("2.0.0")
    on("2026-06-01")
    states = [desk.status(f"--as-of=2026-0{month}-15")[0]["state"] for month in range(1, 6)]
    assert states == ["unchecked", "accepted", "rejected", "failing", "unchecked"]


def test_exceptions_and_overdue_reviews_stand_out(desk, set_day):
    def page():
        return desk.cli("status", "--board=board.toml", "--format=html").out

    desk.submit("unfair.csv", "--except=gap", "--until=2099-03-31", "--because=Retraining.")
    assert '"fp-flagged">exception asked<' in page() and "granted" not in page()
    desk.decide()
    assert '"fp-flagged">by exception<' in page() and "fp-badge fp-pass" not in page()
    set_day("2098-01-01")
    assert '"fp-flagged">overdue<' in page()
    assert "It was accepted, but its review" in page()
