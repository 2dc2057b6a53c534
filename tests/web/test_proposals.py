"""What a signature will do, and what a proposal would do to the models."""

import pytest

from tests.web.office import POLICY

SECOND = "/policy?policy=credit&version=2.0.0"


@pytest.fixture
def members(office):
    """They have put 1.0.0 in force, under which two models have gaps of 2 and 8 points."""
    signed_in = [office.member(number).sign_in() for number in (1, 2, 3)]
    for member in signed_in[:2]:
        member.decide(POLICY)
    office.list_models("one", "two", "three")
    office.submit("one", women=48)
    office.submit("two", women=42)
    return signed_in


def test_the_form_says_what_this_signature_will_do(office, members):
    first, second, third = members
    assert "It will lose the board's approval. This is no veto" in first.get(POLICY).words
    assert "It has the approvals that it needs without yours." in third.get(POLICY).words
    office.propose("2.0.0")
    assert "Yours will not be enough: with it, it has 1 of the 2" in first.get(SECOND).words
    first.decide(SECOND)
    third.decide(SECOND, "reject")
    words = second.get(SECOND).words
    assert "Yours is the last approval that it needs." in words
    assert "This is a veto: the board cannot approve it without you." in words


def test_the_only_holder_of_a_required_role_has_a_veto(office):
    office.seat(top='required_roles = ["legal"]', end='role = "legal"')
    assert "This is a veto" in office.member(3).sign_in().get(POLICY).words
    assert "This is no veto" in office.member(1).sign_in().get(POLICY).words


def test_a_rejected_version_hides_no_earlier_one_that_waits(office, members):
    office.propose("2.0.0")
    for member in members[:2]:
        member.decide(SECOND, "reject")
    members[0].decide(POLICY, "reject")
    home = members[2].get("/").words
    assert "Waiting for you Policy Credit 1.0.0" in home
    assert "Credit 2.0.0 Rejected" in home


def test_a_proposal_shows_what_it_would_do_to_each_model(office, members):
    office.propose("2.0.0", "5%")
    words = members[0].get(SECOND).words
    assert "one Under 1.0.0: Pass Under this version: Pass" in words
    assert "two Under 1.0.0: Pass Under this version: Fail" in words
    assert "The gap is 8.0 points, and the policy allows 5." in words
    assert "three Under this version: Not known" in words
    assert "What it would do" not in members[0].get(POLICY).words


@pytest.mark.parametrize(
    ("more", "why"),
    [
        ("require tpr > 0.1", "do not give the true positive rate"),
        ("require size > 5 across region", "are not divided by region"),
        ('merge sex in "f" into "m"', "reads the rows in another way"),
        ('expect sex in "female", "male"', "reads the rows in another way"),
        ("positive decision when score >= 0.5", "reads the rows in another way"),
    ],
)
def test_where_the_sums_do_not_suffice_it_says_so(office, members, more, why):
    office.propose("2.0.0", more=more)
    words = members[0].get(SECOND).words
    assert "one Under 1.0.0: Pass Under this version: Not known" in words and why in words


def test_the_sums_suffice_for_a_new_demand_of_confidence(office, members):
    office.propose("2.0.0", more="confidence 95%")
    assert "one Under 1.0.0: Pass Under this version: Inconclusive" in members[0].get(SECOND).words


def test_a_new_submission_says_what_is_new(office, members):
    office.submit("one", "--except=gap", "--until=2099-03-31", "--because=Retraining.", women=30)
    words = members[0].get("/model?model=one").words
    assert "On one, submission 2" in words and "What is new since submission 1" in words
    assert "a new exception for gap" in words and "the verdict is FAIL, and was PASS" in words


def test_the_site_links_to_the_status_of_any_day(members):
    assert 'href="/status"' in members[0].get("/").text
    assert "3 models: 1 unchecked and 2 awaiting." in members[0].get("/status").words
    assert "3 models: 3 unchecked." in members[0].get("/status?as_of=2020-01-01").words
    assert "2020-13-01" in members[0].get("/status?as_of=2020-13-01").words
