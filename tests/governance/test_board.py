"""A board file with a mistake is refused, never read as a lower bar."""

import json
import unicodedata
from pathlib import Path

import msgspec
import pytest

import fairpolicy
from fairpolicy.errors import FairPolicyError
from fairpolicy.governance.approval import ApprovalRecord
from fairpolicy.governance.board import read_board
from fairpolicy.governance.keys import parse_key

FROZEN = Path(__file__).parent / "frozen"
KEY = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA"
TOP = 'name = "B"\nquorum = 1\n'
SEAT = f'[[members]]\nname = "seat"\nkey = "{KEY}"\n'


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name = ", "not valid TOML"),
        ("name = “B”", "straight quotes"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("quorum = " + "9" * 5000, "not valid TOML"),
        (TOP.encode("utf-16"), "not UTF-8"),
        (TOP + SEAT + 'role = "le\\u202egal"', "holds a control character"),
        (TOP + SEAT + "#" * 2**18 + "\nretired = true", "at most 262,144 bytes"),
        ("format = 2\n" + TOP + SEAT, "only `format = 1`"),
        ("quorum = 1\n" + SEAT, "the board has no `name`"),
        ('name = " "\nquorum = 1\n' + SEAT, "blank"),
        ('name = "\\u001b"\nquorum = 1\n' + SEAT, "control character"),
        ('name = "B"\n' + SEAT, "the board has no `quorum`"),
        *(
            (f'name = "B"\nquorum = {q}\n' + SEAT, "`quorum` of the board must be a whole number")
            for q in "0 -1 true 1.5 '2'".split()
        ),
        (TOP, "no members"),
        (TOP + "members = [1]", "must be a list of sections"),
        (
            TOP + SEAT.replace("[[members]]", "[members]"),
            "`members` of the board must be a list of sections",
        ),
        (TOP + SEAT + SEAT.replace("seat", "SEAT "), '"SEAT" stands twice in [[members]]'),
        (TOP + 'required_role = ["legal"]\n' + SEAT, "did you mean `required_roles`"),
        (TOP + 'required_roles = "legal"\n' + SEAT, "must be a list of texts"),
        (TOP + 'required_roles = [""]\n' + SEAT, "a required role is blank"),
        (TOP + 'required_roles = ["legal", "Legal"]\n' + SEAT, "stands twice"),
        (TOP + SEAT + f'revoked_keys = ["{KEY}"]', "move it above"),
        (TOP + SEAT + f'[minimum_version]\nrevoked_keys = ["{KEY}"]', "move it above"),
        (TOP + 'revoked_keys = ["SHA256:abc"]\n' + SEAT, "entry 1 of `revoked_keys`"),
        (TOP + f'revoked_keys = ["SHA256:{"a" * 43} seat"]\n' + SEAT, "entry 1 of"),
        (TOP + f'revoked_keys = ["""{KEY}\n{KEY}"""]\n' + SEAT, "entry 1 of"),
        (TOP + SEAT + "retierd = true", "did you mean `retired`"),
        (TOP + SEAT + 'retired = "yes"', "must be true, false or a day"),
        (TOP + SEAT + "retired = 2030-01-01T00:00:00", "must be true, false or a day"),
        (TOP + SEAT + 'retired = "2030-01-01"', "must be true, false or a day"),
        (TOP + SEAT + "role = 1", "the `role` of member 1 must be text"),
        (TOP + SEAT + '[[members]]\nname = "other"', "member 2 has no `key`"),
        (TOP + SEAT + 'name = "again"', "not valid TOML"),
        (TOP + '"a - at `$.b" = 1\n' + SEAT, "the board has the unknown setting"),
        ("format = 2\nnovel = 1\n" + TOP + SEAT, "only `format = 1`"),
        (TOP + SEAT.replace(KEY, "-----BEGIN OPENSSH PRIVATE KEY-----"), "is a private key"),
        (TOP + SEAT.replace(KEY, KEY[:-4]), "not an SSH public key"),
        (TOP + 'minimum_version = "1.0.0"\n' + SEAT, "must be a section"),
        (TOP + SEAT + '[minimum_version]\nA = "1.2"', "not a version number"),
        (TOP + SEAT + '[minimum_version]\nA = "1.2.0.9"', "not a version number"),
        (TOP + SEAT + '[minimum_version]\nA = "2.0.0"\na = "1.0.0"', "stands twice"),
        (TOP + SEAT + '[minimum_version]\na = "2.0.0"\nA = "1.0.0"', "stands twice"),
    ],
    ids=lambda value: str(value)[-25:],
)
def test_a_mistake_names_the_file_the_cause_and_a_fix(write, text, message):
    path = write("board.toml", text)
    with pytest.raises(FairPolicyError) as caught:
        read_board(path)
    assert str(caught.value).startswith(f"{path}: ")
    assert message in str(caught.value)
    assert caught.value.hint


@pytest.mark.parametrize(
    "text",
    [
        "",
        "ssh-ed25519",
        KEY.split()[1],
        KEY + "AAAA",
        KEY.replace("AAAAC3", "AAAA!C3"),
        KEY.replace("AAAAC3", "AAAAéC3"),
        KEY.replace("ssh-ed25519", "ssh-rsa"),
        KEY.replace("ZDI1NTE5", "ZDI1NTE4"),
        KEY.replace("ssh-ed25519", "ssh-ed25519-cert-v01@openssh.com"),
        f"cert-authority {KEY}",
        f"{KEY}\n* {KEY}",
    ],
)
def test_what_is_not_a_key(text):
    assert parse_key(text) is None


def test_a_keys_comment_and_spacing_are_no_part_of_it():
    assert str(parse_key(f"  {KEY.replace(' ', '  ')} seat@laptop \r\n")) == KEY


def test_a_bad_board_is_bad_input_not_a_verdict(cli, tmp_path):
    ran = cli("verify", FROZEN / "credit.fair", "--board", tmp_path / "none.toml")
    assert (ran.code, ran.out) == (2, "")
    assert "cannot read the board file" in ran.err


def test_accents_saved_in_another_form_name_the_same_board(write):
    text = unicodedata.normalize("NFD", (FROZEN / "board.toml").read_text("utf-8"))
    assert read_board(write("board.toml", text)) == read_board(FROZEN / "board.toml")


def test_an_approval_is_read_back_from_its_json():
    approval = fairpolicy.load(FROZEN / "credit.fair").verify(FROZEN / "board.toml")
    stored = json.dumps(approval.to_dict())
    assert msgspec.json.decode(stored, type=ApprovalRecord) == approval._record
    keys = "schema approved board policy version digest day approvers rejecters notes problems"
    assert list(json.loads(stored)) == keys.split()


@pytest.mark.parametrize("first", ["", "# Our board\r"])
def test_line_ends_of_cr_alone_are_named(office, cli, first):
    office.board.write_bytes(first.encode() + office.board.read_bytes().replace(b"\n", b"\r"))
    ran = cli("verify", "four-fifths", "--board", office.board)
    assert ran.code == 2
    assert "line 1 of the board file has a line end of CR alone" in ran.err
