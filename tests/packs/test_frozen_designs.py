"""Frozen packs of formulas, classes, lists, matched sets and calibration curves."""

import json
from pathlib import Path
from zipfile import ZipFile

import pytest

SAMPLES = Path(__file__).parents[1] / "samples" / "any-model-1"


@pytest.mark.parametrize(
    "name", ["calibration", "first_places", "names", "refusals", "speech", "tickets"]
)
def test_it_is_judged_again_to_its_stored_figures(cli, name):
    path = SAMPLES / f"{name}.zip"
    with ZipFile(path) as pack:
        stored = json.loads(pack.read("result.json"))
    shown = cli("show", path, "--format=json")
    assert shown.code == 1 and "agrees" in shown.err
    values = [[rule["value"] for rule in each["rules"]] for each in (json.loads(shown.out), stored)]
    assert values[0] == pytest.approx(values[1])


def test_what_only_the_rows_showed_still_stands_against_each_rule(cli):
    shown = cli("show", SAMPLES / "obstacles.zip", "--format=json")
    assert shown.code == 3 and "agrees" in shown.err
    assert [rule["obstacles"] for rule in json.loads(shown.out)["rules"]] == [
        ["scores_are_places", "groups_never_compete"],
        ["one_value"],
        ["similar_values"],
    ]
