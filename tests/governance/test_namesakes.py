"""Two histories of one name are one history."""

import shutil

import pytest

import fairpolicy

REPLACED = "version 2.0.0 was approved, and has replaced it"


def copy_first_version(office):
    """Makes old.fair, with a copy of 1.0.0 as its history."""
    shutil.copytree(office.history / "1.0.0", office.folder / "old.history" / "1.0.0")
    return shutil.copy(office.history / "1.0.0" / "policy.fair", office.folder / "old.fair")


def verify(office, policy):
    return office.cli("verify", policy, "--board", office.board)


@pytest.mark.parametrize("name", ["Credit", "Renamed"])
def test_a_copy_does_not_bring_back_a_replaced_version(office, write, name):
    office.enact()
    office.enact("2.0.0", "0.01", name=name)
    old, pack = copy_first_version(office), office.folder / "a.zip"
    office.assert_approved()
    assert REPLACED in verify(office, old).out
    assert fairpolicy.load(old).verify(office.board).problems == (REPLACED,)
    assert "1.0.0: replaced by 2.0.0" in office.cli("log", old, "--board", office.board).out
    data = write("d.csv", "sex,y_true,y_pred\n" + "f,1,1\nm,1,1\nf,1,0\nm,1,0\n" * 2)
    assert office.cli("check", old, data, "--board", office.board).code == 4
    office.cli("check", old, data, "--pack", pack)
    assert REPLACED in office.cli("show", pack, "--board", office.board).err


def test_nor_does_setting_the_whole_history_aside(office):
    office.enact()
    office.enact("2.0.0", "0.01")
    aside = office.history.rename(office.folder / "credit.history.old")
    shutil.copytree(aside / "1.0.0", office.history / "1.0.0")
    office.draft()
    office.assert_refused(REPLACED)


def test_a_rejection_or_damage_in_one_holds_for_both(office):
    office.enact()
    old = copy_first_version(office)
    assert verify(office, old).code == 0
    rejection = office.decide("reject", "legal-seat")
    assert "1 of the 2 approvals" in verify(office, old).out
    rejection.write_text("{")
    (office.history / "1.0.0" / "proposal.json").unlink()
    assert "is damaged" in verify(office, old).out


def test_an_approval_is_not_borrowed(office):
    office.enact(by=["chair-seat"])
    old = copy_first_version(office)
    office.decide("approve", "legal-seat")
    office.assert_approved()
    ran = verify(office, old)
    assert ran.code == 4 and f"rests on files in {office.history}" in ran.out


def test_a_name_gets_no_second_history(office, write):
    office.enact()
    rival = write("rival.fair", office.policy.read_text().replace("0.08", "0.5"))
    assert "already has a history" in office.cli("propose", rival).err
    apart = office.folder / "apart"
    apart.mkdir()
    assert office.cli("propose", shutil.copy(rival, apart)).code == 0
    (apart / "rival.history").rename(office.folder / "rival.history")
    office.assert_refused("holds another text of that version")


def test_a_policy_of_another_name_has_no_bearing(office, write):
    office.enact()
    other = write("other.fair", office.policy.read_text().replace("Credit", "Hiring"))
    assert office.cli("propose", other).code == 0
    (office.folder / "other.history" / "stray").touch()
    office.assert_approved()
