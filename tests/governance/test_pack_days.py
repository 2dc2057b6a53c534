"""A pack's day is its maker's word, and so is the approval that its result claims."""


def test_a_pack_that_claims_an_approval_cannot_be_older_than_it(office, write, set_day):
    set_day("2001-01-01")  # signatures carry the real time, which is later
    office.enact()
    data = write("d.csv", "sex,y_true,y_pred\n" + "f,1,1\nm,1,1\nf,1,0\nm,1,0\n" * 2)
    pack, board = office.folder / "a.zip", f"--board={office.board}"
    assert office.cli("check", office.policy, data, board, "--pack", pack).code == 0
    set_day("2030-01-01")
    ran = office.cli("show", pack, board)
    assert ran.code == 4 and "approved only later" in ran.err
