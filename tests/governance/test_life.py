"""Proposing, the log, and the whole life of a policy with real keys."""

import json

import pytest

import fairpolicy

EXAMPLE = 'example "wide" given tpr = [0.9, 0.5] {} gap'


def test_the_life_of_a_policy(office, set_day, write):
    # True positive rates of 8/10 and 7/10: a gap of 0.1.
    rows = "f,1,1,7\nf,1,0,3\nf,0,0,10\nm,1,1,8\nm,1,0,2\nm,0,0,10\n"
    data = write("data.csv", f"sex,y_true,y_pred,n\n{rows}")

    def check(*options):
        return office.cli(
            "check", office.policy, data, "--count", "n", "--board", office.board, *options
        )

    office.seat('required_roles = ["legal"]')
    office.propose(more=EXAMPLE.format("fails"))
    assert check().code == 4
    office.decide("approve", "chair-seat")
    assert check().code == 4
    office.decide("approve", "legal-seat", "--comment", "As minuted.")
    ran = check("--format", "json")
    assert ran.code == 1
    assert "As minuted." in ran.out

    office.draft(limit="0.12")
    assert check().code == 4
    office.draft("1.1.0", "0.12")
    refused = office.cli("propose", office.policy)
    assert (refused.code, check().code) == (2, 4)
    assert "write `version 2.0.0`" in refused.err
    frozen = office.history / "1.0.0" / "policy.fair"
    assert (
        json.loads(office.cli("diff", frozen, office.policy, "--format", "json").out)["change"]
        == "looser"
    )

    office.propose("2.0.0", "0.12")
    office.decide("reject", "legal-seat", "--comment", "Waive it for a while instead.")
    waiver = 'waive gap until 2030-03-31 because "Retraining."'
    office.enact("3.0.0", more=waiver)
    assert check().code == 0
    set_day("2030-03-31")
    assert check().code == 0
    set_day("2030-04-01")
    assert check().code == 1
    assert check("--as-of", "2030-03-31").code == 2
    with pytest.raises(fairpolicy.NotApprovedError, match=r"3\.0\.0 was approved"):
        fairpolicy.load(frozen).check(data, count="n", board=office.board)

    log = office.cli("log", office.policy, "--board", office.board).out
    for line in (
        "Version 3.0.0 is in force for Ethics board on 2030-04-01.",
        '"Credit" 1.0.0: replaced by 3.0.0',
        "at most 12 percentage points; before, at most 8",
        "rejected by legal-seat (legal) on ",
        '"Waive it for a while instead."',
    ):
        assert line in log


@pytest.mark.parametrize(
    ("version", "limit", "more", "message"),
    [
        ("1.2.0", "0.07", "", "already proposed, with another text\n  hint: write `version 1.3.0`"),
        ("1.02.0", "0.08", "", "already proposed, with another text"),
        ("1.1.9", "0.07", "", "is below 1.2.0"),
        ("1.2.1", "0.09", "", "may keep the major version"),
        ("1.3.0", "0.07", 'ignore unknown because "b"', "may keep the major version"),
        ("2.0.0", "0.08", EXAMPLE.format("passes"), "`gap` should pass in this example"),
        ("2.0.0", "0.08", "require", "error"),
        ("9" * 300 + ".0.0", "0.08", "", "at most nine digits"),
    ],
    ids=range(8),
)
def test_a_proposal_that_is_refused_leaves_no_trace(office, version, limit, more, message):
    office.propose("1.2.0")
    office.draft(version, limit, more)
    ran = office.cli("propose", office.policy)
    assert (ran.code, ran.out) == (2, "")
    assert message in ran.err
    assert [path.name for path in office.history.iterdir()] == ["1.2.0"]


def test_what_may_be_proposed(office):
    office.propose()
    assert "already proposed" in office.propose(limit="8% # the same").out
    office.propose("1.0.1", more='owner "Risk"')
    office.propose("1.1.0", "0.05")
    office.propose("2.0.0", "0.5")
    assert len(list(office.history.iterdir())) == 4


def test_a_policy_with_no_name_is_not_proposed(cli, write):
    path = write("a.fair", "version 1.0.0 require tpr > 0")
    assert "needs a name and a version" in cli("propose", path).err
    assert not path.with_suffix(".history").exists()


def test_the_log_with_and_without_a_board(office):
    assert "holds no version yet" in office.cli("log", office.policy).out
    office.enact()
    office.decide("approve", "legal-seat")
    office.enact("1.0.1", by=["chair-seat"])
    office.policy.write_text("a draft that does not compile")

    def log(*options):
        return json.loads(office.cli("log", office.policy, "--format", "json", *options).out)

    judged, plain = log("--board", office.board), log()
    assert (judged["in_force"], plain["in_force"]) == ("1.0.0", None)
    assert [v["status"] for v in judged["versions"]] == ["not in force", "in force"]
    assert [d["counts"] for d in judged["versions"][1]["decisions"]] == [True, False, True]
    assert [d["counts"] for d in plain["versions"][1]["decisions"]] == [None] * 3
    assert "with the key SHA256:" in office.cli("log", office.policy).out
    text = office.cli("log", office.policy, "--board", office.board).out
    assert "no change of meaning since 1.0.0" in text
    assert "does not count: the member decided again later" in text
    assert "problem: it has 1 of the 2 approvals" in text
