"""Stored files that once broke a fuzz target, and some that keep the targets in working order."""

import json

import pytest

import fairpolicy
from tests.fuzz import stored_targets as targets


@pytest.mark.parametrize("target", targets.FILES)
def test_a_sample_whole_and_cut_short(target, tmp_path):
    targets.copy_samples(tmp_path)
    whole = targets.seeds(target)[0]
    for data in (whole, whole[:-20], b""):
        getattr(targets, target)(tmp_path, data)


@pytest.mark.parametrize(
    "damage",
    [
        lambda plain: plain["stories"][0].update(result=99),
        lambda plain: plain["stories"][0].update(result=-1),
        lambda plain: plain["groups"][0]["estimates"]["weighted"].clear(),
        lambda plain: plain["groups"][1].pop("estimates"),
    ],
)
def test_a_result_whose_parts_do_not_fit(damage, tmp_path):
    plain = json.loads(targets.PACKS[targets.SAMPLES / "pack-1-estimates.zip"]["result.json"])
    damage(plain)
    (path := tmp_path / "result.json").write_text(json.dumps(plain))
    with pytest.raises(fairpolicy.DataError, match="is damaged"):
        fairpolicy.load_result(path).to_text(verbose=True)


@pytest.mark.parametrize("number", ["1e999", "-Infinity", "NaN"])
def test_a_result_with_a_number_that_is_not_finite(number, tmp_path):
    stored = (targets.SAMPLES / "result-1.json").read_text("utf-8")
    (path := tmp_path / "result.json").write_text(f'{{"later": {number},{stored[1:]}', "utf-8")
    with pytest.raises(fairpolicy.DataError, match=f"is damaged.* it holds {number}"):
        fairpolicy.load_result(path)


def test_a_monitoring_result_that_lacks_what_its_page_shows(cli, write):
    plain = json.loads((targets.SAMPLES / "monitoring-1.json").read_bytes())
    del plain["evidence"]["data"]["fingerprint"]
    ran = cli("show", write("result.json", json.dumps(plain)), "--format=html")
    assert ran.code == 2 and "is damaged" in ran.err
