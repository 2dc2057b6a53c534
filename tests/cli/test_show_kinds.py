"""`show` goes by what a file holds, and not by how it starts."""

import json
from pathlib import Path

import pytest

SAMPLES = Path(__file__).parents[1] / "samples"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_monitoring_result_with_sorted_keys(cli, write, encoding):
    stored = json.loads((SAMPLES / "monitoring-1.json").read_text("utf-8"))
    path = write("m.json", json.dumps(stored, sort_keys=True, indent=40).encode(encoding))
    ran = cli("show", path)
    assert ran.code == 1 and "The first alarm was in 2026-W03" in ran.out


def test_a_check_whose_policy_defines_first_alarm(cli, write, tmp_path):
    policy = write("p.fair", "groups g first_alarm = min(selection_rate) require first_alarm > 0.9")
    data = write("d.csv", "g,y_pred\n" + "a,1\na,0\nb,1\nb,0\n" * 2)
    assert cli("check", policy, data, "--output", tmp_path / "r.json").code == 1
    assert cli("show", tmp_path / "r.json").code == 1
