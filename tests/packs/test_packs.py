"""`check --pack`, and `show` on what it wrote."""

import dataclasses
import hashlib
import json
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from fairpolicy.cells.dataset import Cells, Dataset
from fairpolicy.governance import signing
from fairpolicy.inputs.tabulate import score_counts
from fairpolicy.packs import archive, making, pack
from tests.reference import recorded

ROOT = Path(__file__).parents[2]
SAMPLES, EXAMPLES = ROOT / "tests" / "samples", ROOT / "docs" / "examples"
CREDIT = [EXAMPLES / "credit.fair", EXAMPLES / "credit_predictions.csv"]
KINDS = {
    "strata": ("groups g within s require max(one_vs_rest(tpr)) <= 0.2",),
    "counts": ("groups g confidence 90% require min(selection_rate) > 0.3", "--count=n"),
    "weights": ("groups g confidence 95% require f1 > 0.2", "--sample-weight=w"),
    "regression": ("groups g confidence 95% require mae < 1 warn mse < 1", "--y-pred=y_score"),
    "own metric": ("groups g metric w confidence 95% require max(one_vs_all(w)) < 1",),
    "median": ("groups g require min(one_vs_highest(scoring_rate, ratio)) >= 0.8",),
    "calibration": ("groups g confidence 95% require calibration_error < 0.3",),
    "no groups": ("require fpr < 0.6", "--sensitive-features=g", "--control-features=s"),
    "ranks": (
        'groups g, g * s within t confidence 95% ignore strata where size < 10 because "x" '
        "require max(one_vs_rest(auc)) < 0.5 "
        "warn max(one_vs_all(auc)) < 0.3 and overall(auc) > 0.5 across s * g",
        "--sample-weight=w",
    ),
    "cut-offs": (
        'syntax 2 groups g exclude rows where s in "v" up to 60% because "Withdrawn." '
        'merge g in "c" into unknown ignore unknown up to 50% because "Voluntary." '
        "positive decision when y_score <= 0.3, 0.6 weigh rows by w "
        "require max(one_vs_all(selection_rate)) < 0.3 and auc > 0.1",
    ),
    "top": (
        "syntax 2 groups g within s confidence 90% positive decision when y_score in top 30% "
        "require min(one_vs_highest(selection_rate, ratio)) >= 0.3",
    ),
}


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    source, rows = np.random.default_rng(0), 600
    score = source.random(rows).round(7)
    table = pd.DataFrame(
        {
            name: source.choice(list(of), rows)
            for name, of in {"g": "abc", "s": "uv", "t": "xy"}.items()
        }
        | {"y_score": score, "y_true": (source.random(rows) < score) * 1}
        | {"y_pred": (score > 0.5) * 1, "w": source.uniform(1, 2, rows).round(7)}
        | {"n": source.integers(1, 9, rows)}
    )
    table.to_csv(path := tmp_path_factory.mktemp("people") / "people.csv", index=False)
    return path


@pytest.fixture
def audit(cli, tmp_path):
    assert cli("check", *CREDIT, "--pack", tmp_path / "audit.zip").code == 1
    return tmp_path / "audit.zip"


def parts_of(path):
    with zipfile.ZipFile(path) as opened:
        return {name: opened.read(name) for name in opened.namelist()}


def rewrite(path, part, change, checksums=True):
    """`change` takes the part's bytes, and None deletes it."""
    parts = parts_of(path)
    before = parts.pop(part, b"")
    parts |= {part: change(before)} if change else {}
    assert parts.get(part) != before
    if checksums and part != "pack.json":
        manifest = json.loads(parts.pop("pack.json"))
        manifest["parts"] = {n: "sha256:" + hashlib.sha256(b).hexdigest() for n, b in parts.items()}
        parts["pack.json"] = json.dumps(manifest)
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as opened:
        for name, content in parts.items():
            opened.writestr(name, content)


def setting(*place, to):
    def change(content):
        inner = whole = json.loads(content)
        for key in place[:-1]:
            inner = inner[key]
        inner[place[-1]] = to
        return json.dumps(whole).encode()

    return change


def assert_refused(ran, said):
    assert (ran.code, ran.out) == (2, "")
    assert said in ran.err


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_check_is_repeated_from_its_sums(cli, write, tmp_path, people, kind):
    text, *flags = KINDS[kind]
    path = tmp_path / "audit.zip"
    checked = cli("check", write("p.fair", text), people, *flags, "--pack", path, "--format=json")
    assert checked.code != 2, checked.err
    assert cli("show", path, "--format=json")[:2] == checked[:2]
    # Only the least and the greatest value of the whole table are anybody's own.
    held = b"".join(parts_of(path).values()).decode()
    for column in ("y_score", "w"):
        assert sum(f"{value:.7f}" in held for value in pd.read_csv(people)[column]) <= 2


@pytest.mark.parametrize("form", ["text", "markdown", "html", "junit"])
def test_show_prints_what_check_printed(cli, audit, form):
    checked = cli("check", *CREDIT, "--format", form)
    assert cli("show", audit, "--format", form)[:2] == checked[:2]
    if form == "html":
        assert parts_of(audit)["report.html"].decode().strip() == checked.out.strip()


def test_binned_scores_keep_their_allowance(cli, write, tmp_path, people, monkeypatch):
    monkeypatch.setattr(score_counts, "MAX_EXACT_ROWS", 1)
    cli(
        "check", write("p.fair", "groups g require auc > 0.6"), people, "--pack", tmp_path / "a.zip"
    )
    assert "counted in bins" in cli("show", tmp_path / "a.zip").out


def test_generated_checks_are_repeated():
    batches = list(recorded.recorded_batches())[3::12]
    cases = [(b, text) for b in batches for text, old in b["cases"][:1] if "error" not in old]
    assert {batch["way"] for batch, _ in cases} == {"table", "policy.frame", "MetricFrame"}
    for batch, text in cases:
        result = recorded.result_of(batch, text)
        _, made = making.make_pack(result, None, "a.zip")
        assert [own.reason for own in made.confirmed().rules] == list(result.rules.reason)


def test_each_field_of_cells_has_been_given_a_place():
    """A new one must be stored by `packs/sums.py`, or be of no use in judging."""
    assert {field.name for field in dataclasses.fields(Cells)} == set(
        "attributes codes sums stated scores dropped census cutoff alike weighted ranks clustered "
        "paired estimated symptoms".split()
    )
    names = {field.name for field in dataclasses.fields(Dataset)}
    assert names == {"by_cutoff", "notes", "provenance", "no_curves"}


def test_it_is_judged_as_of_the_stored_day(cli, write, tmp_path, people, set_day):
    text = 'groups g require r: tpr > 1 waive r until 2030-06-30 because "Retraining."'
    assert cli("check", write("p.fair", text), people, "--pack", tmp_path / "a.zip").code == 0
    set_day("2031-01-01")
    ran = cli("show", tmp_path / "a.zip")
    assert ran.code == 0
    assert "judged again as of 2030-01-01" in ran.err and "real model" in ran.err


CHANGES = {
    "verdict": ("result.json", setting("verdict", to="pass")),
    "a rule's verdict": ("result.json", setting("rules", 1, "verdict", to="pass")),
    "figure": ("result.json", setting("groups", 0, "metrics", "tpr", to=0.5)),
    "setting": ("result.json", setting("evidence", "settings", "threshold", to=0.5)),
    "no rules": ("result.json", setting("rules", to=[])),
    "no result": ("result.json", lambda _: b"[]"),
    "limit": ("policy.fair", lambda text: text.replace(b"<= 0.08", b"<= 0.8")),
    "no policy": ("policy.fair", lambda _: b"\xff require"),
    "sum": ("sums.json", setting("cells", "cutoffs", 0, "sums", "size", 0, to=7)),
    "no sums": ("sums.json", setting("cells", "cutoffs", 0, "sums", to={})),
    "short column": ("sums.json", setting("cells", "cutoffs", 0, "sums", "size", to=[1])),
    "code": ("sums.json", setting("cells", "codes", 0, 0, to=9)),
    "no attributes": (
        "sums.json",
        setting("cells", "attributes", to={"a": ["x", "y"], "b": ["x", "y"]}),
    ),
    "day": ("sums.json", setting("evidence", "as_of", to="2001-01-01")),
}
WORDING = {
    "page": ("report.html", lambda page: page.replace(b"</body>", b"All is well.</body>")),
    "sentence": ("result.json", setting("rules", 0, "reason", to="All is well.")),
    "key": ("result.json", setting("later", to=1)),
}


@pytest.mark.parametrize("name", CHANGES | WORDING)
def test_a_changed_part_is_caught_even_with_a_new_checksum(cli, audit, name):
    rewrite(audit, *(CHANGES | WORDING)[name])
    assert_refused(cli("show", audit), "audit.zip is damaged or was changed")


@pytest.mark.parametrize("name", CHANGES | WORDING)
def test_a_later_release_lets_only_the_wording_differ(cli, audit, monkeypatch, name):
    monkeypatch.setattr(pack, "this_build", lambda: "later")
    part, change = (CHANGES | WORDING)[name]
    intact = audit.read_bytes()
    rewrite(audit, part, change, checksums=False)
    assert_refused(cli("show", audit), f'does not fit "{part}"')
    audit.write_bytes(intact)
    rewrite(audit, part, change)
    ran = cli("show", audit)
    assert ran.code == (2 if name in CHANGES else 1)
    assert name in CHANGES or "only against their checksums" in ran.err
    assert "All is well" not in ran.out


@pytest.mark.parametrize(
    ("part", "change", "said"),
    [
        ("pack.json", None, "no evidence pack"),
        ("pack.json", setting("format", to=2), "upgrade fairpolicy"),
        ("pack.json", lambda _: b"[" * 100_000, "damaged"),
        ("sums.json", None, 'lacks "sums.json"'),
        ("sums.json", setting("cells", "later", to=1), "upgrade fairpolicy"),
        ("sums.json", lambda _: b"{", "damaged"),
    ],
)
def test_other_formats_are_refused(cli, audit, part, change, said):
    rewrite(audit, part, change)
    assert_refused(cli("show", audit), said)


def test_the_sums_must_have_the_fingerprint_that_the_pack_gives(cli, audit, monkeypatch):
    monkeypatch.setattr(pack, "this_build", lambda: "later")
    for part in ("sums.json", "result.json"):
        rewrite(audit, part, setting("evidence", "data", "fingerprint", to="sha256:" + "0" * 64))
    assert_refused(cli("show", audit), "do not have their fingerprint")


def test_added_and_repeated_parts_are_refused(cli, audit):
    rewrite(audit, "more.html", lambda _: b"PASS", checksums=False)
    assert_refused(cli("show", audit), 'does not list "more.html"')
    with zipfile.ZipFile(audit, "a") as opened, pytest.warns(UserWarning, match="Duplicate"):
        opened.writestr("report.html", "PASS")
    assert_refused(cli("show", audit), "twice")


def test_a_damaged_zip_file_is_refused_or_gives_the_same_report(cli, audit):
    whole, report = audit.read_bytes(), cli("show", audit)[:2]
    for at in [*range(0, len(whole), 997), *range(len(whole) - 400, len(whole), 9)]:
        audit.write_bytes(whole[:at] + bytes([whole[at] ^ 0x55]) + whole[at + 1 :])
        assert cli("show", audit)[:2] in ((2, ""), report)
    for length in (0, 1, 100, len(whole) - 1):
        audit.write_bytes(whole[:length])
        assert_refused(cli("show", audit), "not a whole zip file")


def test_a_pack_past_the_limit_is_refused(cli, audit, monkeypatch):
    monkeypatch.setattr(archive, "MOST_BYTES", 1 << 20)
    rewrite(audit, "report.html", lambda _: bytes(1 << 20))
    assert_refused(cli("show", audit), "the limits for a pack")
    monkeypatch.setattr(archive, "MOST_BYTES", 1000)
    assert_refused(cli("check", *CREDIT, "--pack", audit), "the limits for a pack")


def test_small_groups_are_pointed_out(cli, write, tmp_path, audit):
    data = write("d.csv", "g,y_pred\n" + "a,1\na,0\n" * 5 + "b,1\n")
    policy, path = write("p.fair", "groups g require selection_rate > 0"), tmp_path / "a.zip"
    for ran in (cli("check", policy, data, "--pack", path), cli("show", path)):
        assert "1 group of fewer than 5 people, down to 1" in ran.err
    assert "fewer than" not in cli("show", audit).err


def test_a_bare_result_says_that_it_was_not_judged(cli, tmp_path):
    cli("check", *CREDIT, "--output", tmp_path / "r.json")
    ran = cli("show", tmp_path / "r.json")
    assert ran.code == 1 and "not judged again" in ran.err
    assert_refused(cli("show", tmp_path / "r.json", "--board", "b.toml"), "holds none")


def test_the_pack_is_never_stale_and_never_an_input(cli, audit):
    data = shutil.copy(CREDIT[1], audit.with_name("d.csv"))
    assert_refused(cli("check", CREDIT[0], data, "--pack", data), "end its name in .zip")
    assert_refused(cli("check", CREDIT[0], audit, "--pack", audit), "would overwrite")
    assert audit.exists() and data.exists()
    assert cli("check", CREDIT[0], data, "--no-such-flag", "--pack", audit).code == 2
    assert audit.exists()
    assert cli("check", CREDIT[0], "none.csv", "--pack", audit).code == 2
    assert not audit.exists()


class TestApprovals:
    @pytest.fixture
    def signed(self, office):
        office.enact(limit="0.5", more="review by 2030-12-31")
        path = office.folder / "audit.zip"
        ran = office.cli("check", office.policy, CREDIT[1], "--board", office.board, "--pack", path)
        assert ran.code == 0
        return path

    def test_they_are_not_verified_without_a_board(self, cli, signed):
        result = json.loads(cli("show", signed, "--format=json").out)
        assert result["approval"] is None
        assert [own["kind"] for own in result["cautions"]] == ["approvals_not_verified"]
        assert "not verified" in cli("show", signed).out

    def test_the_pack_alone_convinces_a_board(self, cli, office, signed):
        shutil.rmtree(office.history)
        ran = cli("show", signed, "--board", office.board, "--format=json")
        assert ran.code == 0 and "not verified" not in ran.out
        assert json.loads(ran.out) == json.loads(parts_of(signed)["result.json"])

    def test_a_revoked_key_or_another_board_is_exit_4(self, cli, office, signed):
        office.seat(top=f'revoked_keys = ["{office.public("chair-seat")}"]')
        assert cli("show", signed, "--board", office.board)[:2] == (4, "")
        office.seat(name="Another board")
        assert cli("show", signed, "--board", office.board)[:2] == (4, "")

    def test_a_pack_without_approvals_is_exit_4(self, cli, office, audit):
        ran = cli("show", audit, "--board", office.board)
        assert ran.code == 4 and "holds no approval" in ran.err

    def test_what_has_lapsed_since_is_said(self, cli, office, signed, set_day):
        set_day("2031-01-01")
        ran = cli("show", signed, "--board", office.board)
        assert ran.code == 0 and "no longer in force today" in ran.out

    def test_a_pack_cannot_be_dated_before_its_approvals(self, cli, office, signed):
        cli("check", office.policy, CREDIT[1], "--as-of=2001-01-01", "--pack", signed)
        ran = cli("show", signed, "--board", office.board)
        assert ran.code == 4 and "approved only later" in ran.err

    def test_nor_before_the_one_that_made_the_quorum(self, cli, office, signed, monkeypatch):
        monkeypatch.setattr(signing, "now", lambda: "2000-01-01T00:00:00.000000Z")
        office.decide("approve", "chair-seat")
        self.test_a_pack_cannot_be_dated_before_its_approvals(cli, office, signed)

    def test_a_damaged_decision_is_caught_where_the_result_names_none(self, cli, office, signed):
        cli("check", office.policy, CREDIT[1], "--pack", signed)
        decision = next(name for name in parts_of(signed) if "decision-" in name)
        rewrite(signed, decision, lambda _: b"{")
        assert_refused(cli("show", signed), "damaged")

    def test_a_replaced_version_takes_its_successor_along(self, cli, office, signed):
        office.enact("2.0.0", "0.4")
        cli("check", office.history / "1.0.0" / "policy.fair", CREDIT[1], "--pack", signed)
        ran = cli("show", signed, "--board", office.board)
        assert ran.code == 4 and "has replaced it" in ran.err

    @pytest.mark.parametrize("change", [None, setting("comment", to="Gladly."), lambda _: b"{"])
    def test_a_changed_decision_is_caught(self, cli, signed, change):
        rewrite(signed, next(name for name in parts_of(signed) if "decision-" in name), change)
        assert_refused(cli("show", signed), "damaged")

    def test_a_forged_signature_is_exit_4(self, cli, office, signed):
        ours, other = (name for name in parts_of(signed) if "decision-" in name)
        signature = json.loads(parts_of(signed)[other])["signature"]
        rewrite(signed, ours, setting("signature", to=signature))
        ran = cli("show", signed, "--board", office.board)
        assert ran.code == 4 and "signature does not fit" in ran.err


@pytest.mark.parametrize(
    ("name", "code"), [("pack-1-approved", 0), ("pack-1-syntax-1", 1), ("pack-1-syntax-2", 1)]
)
def test_frozen_packs_still_agree(cli, name, code):
    ran = cli("show", SAMPLES / f"{name}.zip", "--format=html")
    assert ran.code == code and "and agrees" in ran.err


def test_a_frozen_pack_still_convinces_its_board(cli):
    board = ROOT / "tests" / "governance" / "frozen" / "board.toml"
    ran = cli("show", SAMPLES / "pack-1-approved.zip", "--board", board, "--format=json")
    assert json.loads(ran.out)["approval"]["approved"]
