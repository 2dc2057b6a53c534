"""Subgroups and a scan on every engine, against the naive evaluator."""

import numpy as np
import pytest

import fairpolicy
from tests.reference import naive_subgroups as naive

POLICY = """syntax 2 groups any 2 of (g, h) confidence 95% ignore unknown because "x"
ignore groups where size < 30 because "y" require max(one_vs_rest(selection_rate)) <= 0.1"""


def test_a_check_and_a_scan(frame):
    rng, at = np.random.default_rng(0), np.arange(800)
    columns = {"g": [[None, "a", "b", "a", "b"][own % 5] for own in at], "h": (at % 3).tolist()}
    columns["x"] = rng.permutation(at).astype(float).tolist()
    columns["y_pred"] = [int(x >= 200 and rng.random() < 0.7) for x in columns["x"]]
    rows = [dict(zip(columns, own, strict=True)) for own in zip(*columns.values(), strict=True)]
    table, policy = frame(columns), fairpolicy.parse(POLICY)

    ((verdict, widest, judged, _),) = naive.judge([rows], "gh", 2, 30, "selection_rate", 0.1)
    (found,) = policy.check(table).to_dict()["rules"]
    assert (found["verdict"], found["subgroups"]["judged"]) == (verdict, judged)
    assert found["value"] == pytest.approx(widest)

    (finding,) = policy.scan(table, ["g", "h", "x"]).findings
    assert (finding["group"], finding["counts"]) == ({"x": "under 200"}, [0, 200])
