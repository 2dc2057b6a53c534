"""What an earlier release passed, and this one does not, is withheld and not damaged."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

from fairpolicy.packs.archive import zipped

SAMPLES = Path(__file__).parents[1] / "samples" / "withheld-1"
REASONS = {
    "empty-band": 'Nobody is in the band "young"',
    "copied-outcomes": "equals the outcome for all 120 people",
    "negative-ratio": "mean_score is negative for a and b",
    "zero-weights": "The weight is 0 in 10 rows",
}


@pytest.mark.parametrize("name", REASONS)
def test_show_gives_the_stored_result_todays_verdict_and_the_reason(name, cli):
    ran = cli("show", SAMPLES / f"{name}.zip")
    opening = ran.out.split("\n\n")[0]
    assert ran.code == 3 and "damaged" not in ran.err
    assert "The stored result is PASS, and today's verdict is INCONCLUSIVE" in opening
    assert REASONS[name] in opening
    as_json = json.loads(cli("show", SAMPLES / f"{name}.zip", "--format=json").out)
    assert (as_json["verdict"], as_json["cautions"][-1]["kind"]) == (
        "inconclusive",
        "verdict_withheld",
    )


def test_a_bare_result_is_printed_as_it_was_recorded(cli):
    stored = SAMPLES / "empty-band.json"
    ran = cli("show", stored, "--format=json")
    assert (ran.code, json.loads(ran.out)) == (0, json.loads(stored.read_text()))


@pytest.mark.parametrize("name", REASONS)
@pytest.mark.parametrize(
    "edit",
    [
        lambda result: result.update(verdict="fail"),
        lambda result: result["groups"][0].update(size=7),
        lambda result: result["rules"].clear(),
    ],
)
def test_any_other_disagreement_is_damage(name, edit, cli, write):
    with zipfile.ZipFile(SAMPLES / f"{name}.zip") as pack:
        parts = {part: pack.read(part) for part in pack.namelist() if part != "pack.json"}
    edit(result := json.loads(parts["result.json"]))
    parts["result.json"] = json.dumps(result).encode()
    ran = cli("show", write("edited.zip", zipped(parts, "sha256:" + "0" * 64)))
    assert ran.code == 2 and "is not what its sums and policy give" in ran.err


def test_the_register_says_so_of_an_acceptance_that_rested_on_one(cli, monkeypatch):
    monkeypatch.chdir(SAMPLES / "register")
    ran = cli("verify", "--model", "loans", "--board", "board.toml")
    assert ran.code == 4 and "approved by chair-seat" in ran.out
    assert "is whole, but its verdict is withheld. The stored result is PASS" in ran.out
    assert REASONS["empty-band"] in ran.out


def test_the_callers_weights_never_come_before_a_board(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(SAMPLES / "register", tmp_path / "register"))
    rows = [f"{age},{decision},2" for age in (20, 30, 70) for decision in (0, 1, 0, 1)]
    Path("d.csv").write_text("\n".join(["age,y_pred,w", *rows]))
    check, board = ["check", "ages.fair", "d.csv", "--sample-weight=w"], "--board=board.toml"
    ran = cli(*check, "--pack=p.zip")
    assert ran.code == 0 and 'not covered by the policy: weights from "w"' in ran.out
    for refused in (cli(*check, board), cli("submit", "loans", *check[2:])):
        assert refused.code == 2 and "weigh rows by" in refused.err
    assert (cli("show", "p.zip").code, cli("show", "p.zip", board).code) == (0, 3)
