"""Every engine against scikit-learn, numpy or a hand calculation."""

import math
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn import metrics

import fairpolicy
from fairpolicy import DataError
from fairpolicy.inputs.sources.source import Source
from fairpolicy.inputs.tabulate import aggregate, score_counts
from fairpolicy.language.names import match_key

NAN = math.nan
LAZY = {"polars-lazy", "duckdb", "dask", "spark", "ibis", "ibis-sqlite", "ibis-postgresql"}
BANDS = 'split age into "young" < 25 <= "old"'


def check(table, *names, groups="g", head="", **settings):
    rules = "\n".join(f"require min({name}) >= 0" for name in names)
    return fairpolicy.parse(f"groups {groups}\n{head}\n{rules}").check(table, **settings).to_dict()


def by_group(result, name):
    return {
        " ".join(row["group"]): row["size"] if name == "size" else row["metrics"][name]
        for row in result["groups"]
    }


def sample(rows=400):
    rng = np.random.default_rng(3)
    label = rng.integers(2, size=rows)
    return {
        "g": rng.choice(["a", "b", "c"], rows),
        "y_true": label,
        "y_pred": rng.integers(2, size=rows),
        "y_score": (rng.random(rows) + 0.3 * label) / 1.3,
        "w": rng.random(rows) + 0.1,
        "n": rng.integers(4, size=rows),
    }


def test_weighted_counts_match_scikit_learn(frame):
    data = sample()
    data["y_score"] = data["y_score"].round(2)  # ties
    oracles = {
        "tpr": (metrics.recall_score, "y_pred"),
        "f1": (metrics.f1_score, "y_pred"),
        "auc": (metrics.roc_auc_score, "y_score"),
        "brier": (metrics.brier_score_loss, "y_score"),
    }
    result = check(frame(data), *oracles, head="confidence 95%", sample_weight="w", count="n")
    for group in "abc":
        rows = {name: column[data["g"] == group] for name, column in data.items()}
        assert by_group(result, "size")[group] == rows["n"].sum()
        for name, (oracle, column) in oracles.items():
            expected = oracle(rows["y_true"], rows[column], sample_weight=rows["w"] * rows["n"])
            assert by_group(result, name)[group] == pytest.approx(expected, abs=1e-12)


def test_regression_and_own_metrics_in_narrow_integers(frame):
    small = {"y_true": [100, -100, 3], "y_pred": [-100, 100, 5], "wer": [1, 2, 7]}
    data = {"g": ["a", "a", "b"]} | {k: pa.array(v, pa.int8()) for k, v in small.items()}
    result = check(frame(data), "mse", "mae", "wer", head="metric wer")
    assert by_group(result, "mse") == {"a": 40_000, "b": 4}
    assert by_group(result, "mae") == {"a": 200, "b": 2}
    assert by_group(result, "wer") == {"a": 1.5, "b": 7}


def test_calibration_bins_close_on_the_right(frame):
    data = {"g": ["a"] * 4, "y_true": [0, 1, 0, 1], "y_score": [0.0, 0.1, 0.3, 0.35]}
    result = check(frame(data), "calibration_error")
    assert by_group(result, "calibration_error")["a"] == pytest.approx((0.9 + 0.3 + 0.65) / 4)


@pytest.mark.parametrize(
    ("values", "groups"),
    [
        (["a", "A ", "b", None, ""], ["a", "b"]),
        (pa.array(["a", "a", "b", None, None]).dictionary_encode(), ["a", "b"]),
        (pa.DictionaryArray.from_arrays([1, 1, 2, None, None], ["unused", "a", "b"]), ["a", "b"]),
        ([1.0, 1.0, 2.5, None, NAN], ["1", "2.5"]),
        ([1, 1, 2, None, None], ["1", "2"]),
        ([False, False, True, None, None], ["false", "true"]),
        ([Decimal("1.0"), Decimal("1.0"), Decimal("2.5"), None, None], ["1", "2.5"]),
    ],
    ids=["text", "categorical", "unused", "float", "integer", "boolean", "decimal"],
)
def test_a_missing_group_is_counted_as_unknown(frame, values, groups):
    result = check(frame({"g": values, "y_pred": [1, 0, 1, 1, 1]}), "selection_rate")
    rates = {match_key(name): rate for name, rate in by_group(result, "selection_rate").items()}
    assert rates == dict(zip(groups, [0.5, 1], strict=True))
    assert result["unknown"][0]["rows"] == 2
    assert result["verdict"] == "inconclusive"


@pytest.mark.parametrize(
    "scores",
    [
        [0.7, 0.25, 0.9, None, NAN],
        pa.array([0.7, 0.25, 0.9, None, NAN], pa.float32()),
        [Decimal("0.70"), Decimal("0.25"), Decimal("0.90"), None, None],
        ["0.7", " 0.25 ", "9e-1", None, ""],
        pa.array(["0.7", "0.25", "0.9", None, None]).dictionary_encode(),
    ],
    ids=["float", "float32", "decimal", "text", "categorical"],
)
def test_a_missing_score_is_never_a_decision(frame, scores):
    table = frame({"g": list("aabbb"), "y_score": scores})
    with pytest.raises(DataError, match='"y_score" is blank in 2 rows'):
        check(table, "selection_rate", threshold=0.7)
    result = check(table, "selection_rate", "mean_score", threshold=0.7, drop_incomplete=True)
    assert by_group(result, "selection_rate") == {"a": 0.5, "b": 1}
    assert by_group(result, "mean_score") == pytest.approx({"a": 0.475, "b": 0.9})
    assert result["unknown"][0]["rows"] == 2


@pytest.mark.parametrize(
    "labels",
    [
        [True, False, True, None],
        [1.0, 0.0, 1.0, NAN],
        pa.array(["1", "0", "1", None]).dictionary_encode(),
        ["1", "0", "1", " "],
    ],
    ids=["boolean", "float", "categorical", "text"],
)
def test_a_missing_decision_is_never_a_negative(frame, engine, labels):
    table = frame({"g": list("aabb"), "y_pred": labels})
    place = {"parquet": ", first at row 4"}.get(engine, ", first at position 3")
    place = "" if engine in LAZY else place
    with pytest.raises(DataError, match=f'"y_pred" is blank in 1 row{place}'):
        check(table, "selection_rate")
    result = check(table, "selection_rate", drop_incomplete=True)
    assert by_group(result, "selection_rate") == {"a": 0.5, "b": 1}


@pytest.mark.parametrize(
    "ages",
    [[24.9, 25, 80, NAN, None], [24, 25, 80, None, None], ["24", "25", "Old", "", None]],
    ids=["float", "integer", "text"],
)
def test_bands(frame, ages):
    table = frame({"age": ages, "y_pred": [1, 1, 0, 1, 1]})
    result = check(table, "selection_rate", groups="age", head=BANDS)
    assert by_group(result, "selection_rate") == {"young": 1, "old": 0.5}
    assert result["unknown"][0]["rows"] == 2


@pytest.mark.parametrize(
    "names",
    [
        ["a.b", 'x"; DROP TABLE t; --', "back`tick"],
        ["y_pred", "attribute0", "rows"],
        ["*", "^.*$", "Größe 🙂"],
    ],
    ids=["punctuation", "our-aliases", "patterns"],
)
def test_odd_column_names(frame, names):
    table = frame(dict(zip(names, [list("aab"), [1, 0, 1], [3, 1, 2]], strict=True)))
    result = check(
        table, "selection_rate", columns={"g": names[0]}, y_pred=names[1], count=names[2]
    )
    assert by_group(result, "selection_rate") == {"a": 0.75, "b": 1}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y_score": [0.1, math.inf, -math.inf]}, '"y_score" is not a finite number in 2 rows'),
        ({"y_score": ["0.1", "high", "0.3"]}, '"y_score" is not a finite number in 1 row'),
        ({"y_score": pa.array([0, 1, 2], pa.date32())}, "y_score"),
        ({"y_score": pa.array([None] * 3, pa.float64())}, '"y_score" is blank in 3 rows'),
        ({"w": [1, -1, 1]}, '"w" is negative'),
        ({"n": [1, 1.5, 1]}, '"n" is not a whole number'),
        ({"n": [1, NAN, 1]}, '"n" is blank in 1 row'),
        ({"g": ["a", "b", "z"]}, 'holds "z", which is not what the policy expects'),
        ({"g": [["a"], ["b"], ["b"]]}, "plain values|not what the policy expects"),
    ],
    ids="infinite text date blank negative fraction no-count unexpected nested".split(),
)
def test_bad_values_are_data_errors(frame, change, message):
    good = {"g": list("aab"), "y_score": [0.1, 0.2, 0.3], "w": [1, 1, 1], "n": [1, 1, 1]}
    with pytest.raises(DataError, match=message):
        check(
            frame(good | change),
            "mean_score",
            head='expect g in "a", "b"',
            sample_weight="w",
            count="n",
        )


def test_no_rows(frame):
    with pytest.raises(DataError, match="has no rows"):
        check(frame(pa.table(sample())[:0]), "tpr", "auc")


def test_an_identifier_is_named(frame, monkeypatch):
    monkeypatch.setattr(aggregate, "MAX_BUCKETS", 50)
    table = frame(sample() | {"id": np.arange(400)})
    with pytest.raises(DataError, match='"id" looks like an identifier'):
        check(table, "selection_rate", groups="g * id")


def test_past_the_exact_limit_the_median_is_exact_and_auc_states_its_error(
    frame, engine, monkeypatch
):
    data, fetched, fetch = sample(6001), [], Source.fetch

    def counting(self, result):
        columns = fetch(self, result)
        fetched.append(len(columns["rows"]))
        return columns

    monkeypatch.setattr(score_counts, "MAX_EXACT_ROWS", 500)
    monkeypatch.setattr(Source, "fetch", counting)
    result = check(frame(data), "auc", "scoring_rate", count=1)
    binned = engine in {*LAZY, "parquet"}
    stated = [note for note in result["notes"] if "bins" in note]
    assert bool(stated) == binned
    assert (max(fetched) <= 510) == binned
    above = data["y_score"] > np.median(data["y_score"])
    for group in "abc":
        rows = data["g"] == group
        exact = metrics.roc_auc_score(data["y_true"][rows], data["y_score"][rows])
        assert by_group(result, "auc")[group] == pytest.approx(exact, abs=0.01 if binned else 1e-12)
        assert by_group(result, "scoring_rate")[group] == pytest.approx(above[rows].mean())


def test_rows_that_a_library_loses_in_grouping_are_an_error(monkeypatch):
    groupby = pd.DataFrame.groupby

    def careless(self, *keys, **options):
        return groupby(self, *keys, **options | {"dropna": True})

    monkeypatch.setattr(pd.DataFrame, "groupby", careless)
    with pytest.raises(DataError, match="lost 1 row when it was grouped"):
        check(pd.DataFrame({"g": ["a", "b", None], "y_score": [1, 1, 0]}), "mean_score")
