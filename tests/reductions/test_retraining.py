"""`reductions.tradeoff`: what each limit costs a model that is trained to it."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import fairpolicy
from fairpolicy import DataError
from fairpolicy.reductions import tradeoff
from tests.reductions.people import people

ROWS = people(2400)
POLICY = fairpolicy.parse("require gap: max(one_vs_all(selection_rate)) <= 10%")


def costs(y=ROWS.y, **options):
    options = {"limits": ["10%", "25%", "90%"], "random_state": 0} | options
    return tradeoff(
        LogisticRegression(), POLICY, ROWS.X, y, sensitive_features=ROWS.group, **options
    )


def test_a_tighter_limit_costs_more_and_one_that_does_not_bind_costs_nothing(capsys):
    found = costs(verbose=True)
    tight, loose, free = found.limits
    assert [row["verdict"] for row in found.limits] == ["pass"] * 3
    assert tight["cost"] > loose["cost"] and tight["changed"] > loose["changed"] > free["changed"]
    assert free["cost"] == pytest.approx(0, abs=0.01)
    assert free["objective"] == pytest.approx(np.mean((ROWS.risk > 0.5) != ROWS.y), abs=0.01)
    assert loose["lines"] == ["require gap: max(one_vs_all(selection_rate)) <= 25%"]
    assert "model 9 of at most 9" in capsys.readouterr().err
    assert "passes 3 of 3" in str(found) and "Retrained, limit" in found.to_html()


def test_workers_and_labels_change_no_figure():
    named = costs(np.where(ROWS.y, "a", "b"), pos_label="a", limits=[0.25], n_jobs=2, cv=2)
    assert named.limits[0]["objective"] == pytest.approx(
        costs(limits=[0.25], cv=2).limits[0]["objective"], abs=0.003
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [({"margins": 1}, "did you mean `margin`"), ({"cv": 1}, "cv must be"), ({"limits": "5"}, "5%")],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(DataError, match=message):
        costs(**options)
