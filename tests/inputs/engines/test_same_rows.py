"""Each input and each query must speak of the same rows."""

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fairpolicy
from fairpolicy import DataError
from fairpolicy.inputs.sources.source import FrameSource


class Model:
    def predict(self, X):
        return (X["score"] > 0.5).astype(int).to_numpy()

    def predict_proba(self, X):
        return X["score"].to_numpy()


PEOPLE = pd.DataFrame({"g": ["a", "a", "b", "b"], "score": [0.9, 0.7, 0.3, 0.1], "w": 1})


@pytest.mark.parametrize(
    "inputs",
    [
        {"sensitive_features": {"g": PEOPLE["g"]}},
        {"sensitive_features": {"g": list("abab")}, "sample_weight": PEOPLE["w"]},
    ],
)
def test_shuffled_rows_are_not_paired_by_position(inputs):
    # The rates are 1 and 0. By position, both would be 0.5.
    policy = fairpolicy.parse("groups g require max(one_vs_all(selection_rate)) <= 0.1")
    with pytest.raises(DataError, match='the indexes of "X" and'):
        policy.check_model(Model(), PEOPLE.iloc[[0, 2, 1, 3]], np.ones(4), **inputs)


def test_one_column_of_chances_is_turned_for_the_first_class():
    policy = fairpolicy.parse("groups g require min(mean_score) >= 0")
    result = policy.check_model(
        Model(), PEOPLE, np.ones(4), sensitive_features=PEOPLE["g"], pos_label=0
    )
    means = [group["metrics"]["mean_score"] for group in result.to_dict()["groups"]]
    assert means == pytest.approx([1 - 0.8, 1 - 0.2])


@pytest.mark.parametrize("group", ["b", "aa"])
def test_a_table_that_changes_between_two_queries_is_refused(monkeypatch, group):
    connection, fetch = duckdb.connect(), FrameSource.fetch
    connection.execute("CREATE TABLE t AS SELECT g, score FROM PEOPLE")

    def and_then_grow(source, frame):
        found = fetch(source, frame)
        connection.execute("INSERT INTO t VALUES (?, 0.8), (?, 0.8)", [group, group])
        return found

    monkeypatch.setattr(FrameSource, "fetch", and_then_grow)
    policy = fairpolicy.parse(
        "syntax 2 groups g positive decision when score in top 50% require min(selection_rate) > 0"
    )
    with pytest.raises(DataError, match="gave other groups when it was read again"):
        policy.check(connection.table("t"))


def test_what_a_mask_hides_is_blank():
    policy = fairpolicy.parse("groups g require min(selection_rate) >= 1")
    hidden = np.ma.array([1, 1, 1, 1], mask=[0, 1, 0, 0])
    with pytest.raises(DataError, match="is blank in 1 row, first at position 1"):
        policy.frame(y_true=np.ones(4), y_pred=hidden, sensitive_features=PEOPLE["g"])


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table])
def test_nan_selected_is_blank_as_in_a_file(table):
    data = table({"g": ["a", "b", "c"], "n": [10, 10, 10], "s": [5.0, 6.0, np.nan]})
    policy = fairpolicy.parse("groups g require min(selection_rate) >= 0.5")
    result = policy.check(data, count="n", selected="s", drop_incomplete=True).to_dict()
    assert [group["metrics"]["selection_rate"] for group in result["groups"]] == [0.5, 0.6]
    assert result["verdict"] == "inconclusive"
