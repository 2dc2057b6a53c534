"""Each state of a model, and what a signature covers. The day is 2030-01-01."""

import json
import re
import shutil

import pytest

from fairpolicy.governance import keys as ssh
from fairpolicy.governance.decisions import read_decision
from fairpolicy.register.submissions import OnModel

EXCEPT = ["--except=gap", "--until=2030-02-01", "--because=Retraining."]


def test_a_life_from_unchecked_to_lapsed(desk, set_day):
    desk.assert_is("unchecked", "never been submitted")
    desk.submit()
    desk.assert_is("awaiting", "0 of the 2 approvals")
    desk.decide(seats=["chair-seat"])
    desk.assert_is("awaiting", "1 of the 2 approvals")
    desk.decide(seats=["legal-seat"])
    set_day("2030-04-01")  # 31 + 28 + 31 days on
    desk.assert_is("accepted", "through 2030-04-01")
    assert desk.status("--as-of=2030-04-02")[0]["state"] == "lapsed"
    set_day("2030-04-02")
    desk.assert_is("lapsed", "review was due by 2030-04-01")
    desk.submit()
    desk.assert_is("awaiting")
    set_day("2031-01-01")
    desk.assert_is("unchecked", "review was due")


def test_what_stands_beside_the_verdict_reaches_the_register(desk, write):
    table = write("two.csv", (desk.folder / "fair.csv").read_text().replace("y_pred", "kind"))
    desk.accept(table, "--y-pred=kind")
    swapped = "Under credit.fair: Set by the caller, and not covered by the policy:"
    desk.assert_is("accepted", swapped)
    (reading,) = desk.status()[0]["notes"]
    assert '"kind"' in reading
    for form in ("text", "markdown"):
        assert swapped in desk.cli("status", "--board=board.toml", "--format", form).out
    page = desk.cli("status", "--board=board.toml", "--format=html").out
    assert re.search("Under “[^”]+ 1.0.0”: Set by the caller", page)


def test_a_renamed_rejection_of_a_policy_blocks_the_model(desk):
    desk.accept()
    rejection = desk.office.decide("reject", "legal-seat")
    rejection.rename(rejection.with_suffix(".old"))
    desk.assert_is("unchecked", ".old: nothing of that name belongs there")


@pytest.mark.parametrize(
    "place", ["{name}.old", ".{name}", "0000-{mark}", ".DS_Store", "{first}/x", "monitoring/x"]
)
def test_a_renamed_submission_does_not_bring_back_an_acceptance(desk, place):
    first, later = desk.accept(), desk.submit("unfair.csv")
    moved = later.parent / place.format(name=later.name, mark=later.name[5:], first=first.name)
    moved.parent.mkdir(exist_ok=True)
    later.rename(moved)
    desk.assert_is("unchecked", f"{moved.name}: ")
    moved.rename(later)
    desk.assert_is("failing")


def test_nor_does_giving_it_the_number_of_a_deleted_one(desk):
    first, _, later = desk.submit(), desk.accept(), desk.submit("unfair.csv")
    shutil.rmtree(first)
    later.rename(first)
    desk.assert_is("unchecked", "not the one that was submitted")


def test_nor_does_renaming_the_models_whole_folder(desk):
    first, _ = desk.accept(), desk.submit("unfair.csv")
    aside = first.parent.rename(first.parent.with_suffix(".old"))
    shutil.copytree(aside / first.name, first)
    desk.assert_is("unchecked", ".old: nothing of that name belongs there")


@pytest.mark.parametrize("folder", [".", "elsewhere/deep/down"])
def test_a_copy_of_a_replaced_version_is_not_in_force(desk, folder):
    desk.office.enact("2.0.0", "0.01")
    place = desk.folder / folder
    shutil.copytree("credit.history/1.0.0", place / "old.history" / "1.0.0")
    shutil.copy("credit.history/1.0.0/policy.fair", place / "old.fair")
    desk.list(policies=[f"{folder}/old.fair"])
    desk.accept()
    desk.assert_is("lapsed", "version 2.0.0 was approved, and has replaced it")


def test_a_past_day_has_no_approval_that_was_signed_after_it(bare_desk, set_day):
    """Signatures carry the real time, which is after these days."""
    set_day("2020-01-01")
    bare_desk.office.enact()
    bare_desk.accept()
    bare_desk.assert_is("accepted")  # today, a signer's fast clock does no harm
    set_day("2020-01-02")
    (then,) = bare_desk.status("--as-of=2020-01-01")
    assert (then["state"], then["approvers"]) == ("awaiting", [])
    assert "credit.fair is not in force: it has 0 of the 2" in then["problems"][0]


def test_a_rejection_withdraws_an_approval_and_is_no_veto(desk):
    desk.accept()
    desk.decide("reject", ["legal-seat"])
    desk.assert_is("rejected", "legal-seat has rejected it")
    desk.decide(seats=["patient-seat"])
    desk.assert_is("accepted", "rejected by legal-seat")


def test_signatures_do_not_mend_a_failure(desk):
    assert desk.cli("submit", "credit", "unfair.csv").code == 1
    assert "The model is failing" in desk.attempt("approve", "chair-seat").out
    desk.decide()
    desk.assert_is("failing", "`gap` of credit.fair fails, and has no exception")
    finding = desk.status()[0]["worst_finding"]
    assert all(figure in finding for figure in ("40", "80", "`gap`"))  # 4 of 10, and 8 of 10


def test_an_inconclusive_rule_needs_an_exception(desk, write):
    write("one.csv", "sex,y_true,y_pred\nf,0,0\nf,0,0\nm,1,1\nm,1,0\nm,1,1\n")
    desk.accept("one.csv")
    desk.assert_is("failing", "is inconclusive")


def test_an_exception_is_for_one_model_and_one_submission(desk, set_day):
    desk.list("credit", "other")
    desk.accept("unfair.csv", *EXCEPT)
    desk.accept("unfair.csv", model="other")
    desk.assert_is("failing", model="other")
    set_day("2030-02-01")
    desk.assert_is("accepted", "through 2030-02-01")
    set_day("2030-02-02")
    desk.assert_is("lapsed", "exception for `gap` ran out")
    set_day("2030-01-02")
    desk.accept("unfair.csv")
    desk.assert_is("failing")


def test_an_exception_that_ran_out_unsigned_leaves_a_failure(desk, set_day):
    desk.submit("unfair.csv", *EXCEPT)
    desk.assert_is("awaiting")
    set_day("2030-02-02")
    desk.assert_is("failing", "ran out")


def test_a_policys_waiver_is_not_the_models_exception(desk):
    desk.office.enact("2.0.0", more='waive gap until 2031-01-01 because "For another model."')
    desk.accept("unfair.csv")
    desk.assert_is("failing", "only by the policy's `waive`")
    desk.accept("unfair.csv", *EXCEPT)
    desk.assert_is("accepted")


def test_every_policy_must_hold_and_an_exception_is_for_one(desk):
    desk.office.policy, desk.office.history = (
        desk.folder / f"base.{e}" for e in ("fair", "history")
    )
    desk.office.propose(name="Baseline", limit="0.2")
    desk.list(policies=["base.fair", "credit.fair"])
    ran = desk.cli("submit", "credit", "unfair.csv", *EXCEPT)
    assert ran.code == 2 and "base.fair:gap or credit.fair:gap" in ran.err
    desk.accept("unfair.csv", "--except=credit:gap", *EXCEPT[1:])
    desk.assert_is("failing", "`gap` of base.fair fails")
    desk.accept("unfair.csv", "--except=credit.fair:gap", "--except=Baseline:gap", *EXCEPT[1:])
    desk.assert_is("awaiting", "base.fair is not in force")
    for seat in ("chair-seat", "legal-seat"):
        desk.office.decide("approve", seat)
    desk.assert_is("accepted")
    desk.office.policy.unlink()
    desk.assert_is("unchecked", "base.fair")


def test_an_acceptance_ends_with_its_policy(desk, set_day):
    desk.office.enact("1.1.0", more="review by 2030-01-15")
    desk.accept()
    assert desk.status()[0]["next_date"] == "2030-01-15"
    set_day("2030-01-16")
    desk.assert_is("lapsed", "due for review by 2030-01-15")


def test_a_model_without_a_policy_or_a_require_is_never_accepted(desk):
    desk.office.policy.write_text('policy "Credit" version 2.0.0 groups sex warn tpr >= 0')
    desk.cli("propose", "credit.fair")
    for seat in ("chair-seat", "legal-seat"):
        desk.office.decide("approve", seat)
    desk.accept()
    desk.assert_is("unchecked", "no `require`")
    desk.list(policies=[])
    assert desk.cli("submit", "credit", "fair.csv").code == 2
    desk.assert_is("unchecked", "has no policy")


def test_a_submission_from_the_future_is_never_accepted(desk, set_day):
    set_day("2030-06-01")
    desk.accept()
    set_day("2030-01-01")
    desk.assert_is("unchecked", "dated 2030-06-01")
    assert desk.attempt("approve", "patient-seat").code == 2
    desk.accept()
    desk.assert_is("accepted")


def test_the_artifact_must_be_the_submitted_one(desk, write):
    model, other = write("model.bin", b"1"), write("other.bin", b"2")
    desk.accept()
    ran = desk.verify("--artifact", model)
    assert ran.code == 4 and "with no artifact" in ran.out
    desk.accept("fair.csv", "--artifact", model)
    assert desk.verify("--artifact", model).code == 0
    assert desk.verify("--artifact", other).code == desk.verify().code == 4
    assert json.loads(desk.verify("--format=json").out)["accepted"] is False
    assert desk.verify("--artifact=none.bin").code == 2


@pytest.mark.parametrize("change", [{"review_every": 900}, {"owner": "Nobody"}])
def test_a_changed_entry_inherits_nothing(desk, change):
    desk.accept()
    desk.list(**change)
    desk.assert_is("unchecked", f"`{next(iter(change))}` in the register changed")
    assert desk.attempt("approve", "chair-seat").code == 2


def test_a_weaker_policy_inherits_nothing_and_a_comment_changes_nothing(desk):
    desk.accept()
    desk.office.draft(more="# A comment.")
    desk.assert_is("accepted")
    desk.office.enact("2.0.0", "0.5")
    desk.assert_is("unchecked", "credit.fair changed")
    desk.office.policy.write_text("require require")
    desk.assert_is("unchecked", "cannot be read at line 1")


def test_a_revoked_key_counts_for_nothing(desk):
    desk.accept()
    desk.office.decide("approve", "patient-seat")
    desk.office.seat(top=f'revoked_keys = ["{desk.office.public("chair-seat")}"]')
    desk.assert_is("awaiting", "its key is revoked")


@pytest.mark.parametrize("model", ["credit", "other"])
def test_decisions_cannot_be_copied_to_another_submission_or_model(desk, model):
    desk.list("credit", "other")
    signed, later = desk.accept(), desk.submit(model=model)
    desk.assert_is("awaiting", model=model)
    for decision in signed.glob("decision-*"):
        shutil.copy(decision, later)
    desk.assert_is("unchecked", "another model or submission", model=model)


def test_a_whole_submission_cannot_be_copied(desk):
    desk.list("credit", "other")
    signed, other = desk.accept(), desk.submit("unfair.csv", model="other")
    shutil.rmtree(other)
    shutil.copytree(signed, other.with_name(signed.name))
    desk.assert_is("unchecked", "`name` in the register changed", model="other")
    desk.submit("unfair.csv")
    shutil.copytree(signed, signed.with_name("0009" + signed.name[4:]))
    desk.assert_is("unchecked", "not the one that was submitted")


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("pack-1.zip", b"README", b"readme"),
        ("decision-*", b'"comment": ""', b'"comment": "Gladly."'),
    ],
)
def test_a_changed_file_is_damage_that_a_new_submission_mends(desk, name, old, new):
    path = next(desk.accept("unfair.csv", *EXCEPT).glob(name))
    path.write_bytes(path.read_bytes().replace(old, new))
    desk.assert_is("unchecked", "damaged")
    desk.accept()
    desk.assert_is("accepted")


@pytest.mark.parametrize(("old", "new"), [("2030-02", "2039-02"), ('"format": 1', '"format": 2')])
def test_a_record_that_cannot_be_read_blocks_until_it_is_restored(desk, old, new):
    record = desk.submit("unfair.csv", *EXCEPT) / "submission.json"
    desk.accept()
    whole = record.read_text()
    record.write_text(whole.replace(old, new))
    desk.assert_is("unchecked", "damaged")
    record.write_text(whole)
    desk.assert_is("accepted")


def test_another_submissions_pack_is_refused(desk):
    fair, unfair = desk.submit(), desk.accept("unfair.csv")
    shutil.copy(fair / "pack-1.zip", unfair)
    desk.assert_is("unchecked", "not the pack that was submitted")


def test_a_signature_in_the_policies_namespace_does_not_count(desk):
    path = next(desk.accept().glob("decision-*"))
    said = read_decision(path, OnModel).statement
    signature = ssh.sign(said.message, desk.office.keys[said.member]).splitlines()
    path.write_text(json.dumps(json.loads(path.read_text()) | {"signature": signature}))
    desk.assert_is("unchecked", "signature does not fit")


def test_of_two_branches_the_later_submission_counts(desk):
    aside = [desk.submit(), desk.accept()]
    for folder in aside:
        folder.rename(desk.folder / folder.name)
    assert desk.submit("unfair.csv").name.startswith("0001")
    for folder in aside:
        (desk.folder / folder.name).rename(folder)
    desk.assert_is("failing")
    assert desk.accept().name.startswith("0004")
    desk.assert_is("accepted")
