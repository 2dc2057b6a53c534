"""Faults that users of other fairness tools have met. Every path must give the right answer."""

import json

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame

import fairpolicy
from fairpolicy import DataError

GAP = "groups g gap = max(one_vs_all(selection_rate)) require gap <= 0.1"


def selected(**groups):
    """A table from each group's (selected, size)."""
    rows = [(g, int(at < k)) for g, (k, size) in groups.items() for at in range(size)]
    return pd.DataFrame(rows, columns=["g", "y_pred"])


@pytest.fixture(params=["table", "file", "policy.frame", "command"])
def check(request, cli, write):
    """Checks a table by one path, and returns the JSON result or raises DataError."""

    def run(text, table, **settings):
        policy = fairpolicy.parse(text)
        if request.param == "table":
            return policy.check(table, **settings).to_dict()
        if request.param == "policy.frame":
            vectors = {c: table[c] for c in table if c.startswith("y_")}
            if "sample_weight" in settings:
                settings["sample_weight"] = table[settings["sample_weight"]]
            frame = policy.frame(sensitive_features=table.iloc[:, :1], **vectors, **settings)
            return policy.check(frame).to_dict()
        path = write("data.csv", table.to_csv(index=False))
        if request.param == "file":
            return policy.check(path, **settings).to_dict()
        flags = [
            f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
            for name, value in settings.items()
        ]
        ran = cli("check", write("p.fair", text), path, "--format=json", *flags)
        if ran.code == 2:
            raise DataError(ran.err)
        result = json.loads(ran.out)
        assert ran.code == {"pass": 0, "fail": 1, "inconclusive": 3}[result["verdict"]]
        return result

    return run


def metric(result, name):
    return {group["group"][0]: group["metrics"][name] for group in result["groups"]}


def test_a_group_with_no_positives_is_undefined_and_named(check):
    table = pd.DataFrame({"g": list("aabb"), "y_true": [1, 0, 0, 0], "y_pred": [1, 0, 0, 0]})
    result = check("groups g require max(one_vs_all(tpr)) <= 0.1", table)
    assert result["verdict"] == "inconclusive"
    assert metric(result, "tpr") == {"a": 1, "b": None}
    assert result["rules"][0]["value"] is None
    assert "tpr is undefined for b: it has no positive labels" in result["rules"][0]["reason"]


@pytest.mark.parametrize(
    ("statement", "verdict"),
    [
        ("", "inconclusive"),
        ('ignore unknown because "x"', "pass"),
        ('ignore unknown up to 20% because "x"', "pass"),
        ('ignore unknown up to 19% because "x"', "inconclusive"),
    ],
)
def test_a_blank_group_is_counted(check, statement, verdict):
    table = pd.DataFrame({"g": ["a", "a", "b", "b", None], "y_pred": [1, 0, 1, 0, 1]})
    result = check(f"{GAP} {statement}", table)
    assert result["unknown"] == [{"grouping": ["g"], "rows": 1}]
    assert result["verdict"] == verdict


def test_a_small_group_counts_unless_ignored_and_is_then_listed(check):
    table = selected(a=(20, 40), b=(20, 40), c=(0, 3))
    assert check(GAP, table)["scores"][0]["value"] == 0.5
    result = check(f'{GAP} ignore groups where size < 5 because "few"', table)
    assert (result["verdict"], result["scores"][0]["value"]) == ("pass", 0)
    ignored = result["groups"][2]
    assert (ignored["ignored"], ignored["size"], ignored["because"]) == (True, 3, "few")
    assert ignored["metrics"] == {"selection_rate": 0, "size": 3}


def test_selecting_nobody_gives_no_gap_a_note_and_no_ratio(check):
    result = check(
        f"{GAP} r = min(one_vs_all(selection_rate, ratio))", selected(a=(0, 4), b=(0, 4))
    )
    assert [score["value"] for score in result["scores"]] == [0, None]
    assert any("Nobody is selected" in note for note in result["notes"])


@pytest.mark.parametrize("column", ["y_pred", "y_true"])
def test_a_blank_value_is_an_error_or_unknown_but_never_a_negative(check, column):
    table = pd.DataFrame({"g": list("aaabbb"), "y_true": 1.0, "y_pred": 1.0})
    table.loc[[2, 4], column] = np.nan
    text = "groups g require min(tpr) >= 1"
    with pytest.raises(DataError, match=r"blank in 2 rows, first at (line 4|position 2)"):
        check(text, table)
    result = check(text, table, drop_incomplete=True)
    assert metric(result, "tpr") == {"a": 1, "b": 1}
    assert (result["verdict"], result["unknown"][0]["rows"]) == ("inconclusive", 2)


def test_dropped_rows_are_told_apart_from_those_of_no_group():
    table = pd.DataFrame({"g": ["a", "b", "b", "b", None], "y_pred": [1, 1, None, None, 1]})
    text = fairpolicy.parse(GAP).check(table, drop_incomplete=True).to_text(verbose=True)
    assert "Unknown g: 3 rows (60.0%), 2 of them dropped for another blank value." in text
    assert 'as unknown: 2 rows. By g: 2 "b".' in text


def test_a_blank_label_that_the_policy_does_not_read_is_no_matter(check):
    assert check(GAP, selected(a=(1, 2), b=(1, 2)).assign(y_true=np.nan))["verdict"] == "pass"


@pytest.mark.parametrize(
    ("decisions", "settings", "listed"),
    [
        (["yes", "yes", "no", "no"], {}, '"no" and "yes"'),
        ([1, 1, 2, 2], {}, '"1" and "2"'),
        (["yes", "yes", "no", "no"], {"pos_label": "yse"}, '"no" and "yes"'),
        (["Y", "Yes", "Yes", "No"], {"pos_label": "Yes"}, '"Y" would not count as "Yes"'),
        ([0.9, 0.9, 0.2, 0.2], {}, '"0.2" and "0.9"'),
        ([0.9, 1, 0.2, 0.2], {"pos_label": 1}, "look like scores"),
    ],
)
def test_unclear_decisions_are_refused_with_the_values_found(check, decisions, settings, listed):
    with pytest.raises(DataError, match=listed):
        check(GAP, pd.DataFrame({"g": list("aabb"), "y_pred": decisions}), **settings)


@pytest.mark.parametrize(
    ("decisions", "settings"),
    [
        (["Yes", "yes ", "no", "no"], {"pos_label": "YES"}),
        ([True, True, False, False], {}),
        ([1, 1, -1, -1], {}),
        ([2.0, 2.0, 1.0, 1.0], {"pos_label": 2}),
    ],
)
def test_clear_decisions_are_read(check, decisions, settings):
    result = check(GAP, pd.DataFrame({"g": list("aabb"), "y_pred": decisions}), **settings)
    assert metric(result, "selection_rate") == {"a": 1, "b": 0}


@pytest.mark.parametrize("decisions", [[1, 0, 1, 0], ["approve", "bad", "approve", "bad"]])
def test_labels_and_decisions_in_two_codings_are_refused(check, decisions):
    table = pd.DataFrame({"g": list("aabb"), "y_true": ["good", "bad"] * 2, "y_pred": decisions})
    with pytest.raises(DataError, match="not written alike"):
        check("groups g require max(one_vs_all(tpr)) <= 0.1", table, pos_label="good")


def test_a_score_at_the_threshold_is_positive(check):
    table = pd.DataFrame({"g": "a", "y_true": [1, 1, 0], "y_score": [0.6, 0.3, 0.9]})
    result = check("groups g x = tpr + fpr", table, threshold=0.6)
    assert result["groups"][0]["counts"] == {"tpr": [1, 2], "fpr": [1, 1]}


def test_series_in_different_orders_are_refused():
    groups = pd.Series(list("aabb"), name="g")
    with pytest.raises(DataError, match="indexes"):
        fairpolicy.parse(GAP).frame(y_pred=pd.Series([1, 1, 0, 0])[::-1], sensitive_features=groups)


def test_opposite_gaps_do_not_cancel(check):
    hits = selected(a=(9, 10), b=(6, 10)).assign(y_true=1)
    table = pd.concat([hits, selected(a=(1, 10), b=(4, 10)).assign(y_true=0)], ignore_index=True)
    result = check("groups g odds = max(one_vs_all(tpr), one_vs_all(fpr))", table)
    assert result["scores"][0]["value"] == pytest.approx(0.3)


@pytest.mark.parametrize(("symbol", "verdict"), [(">=", "pass"), (">", "fail")])
def test_four_percent_is_four_fifths_of_five(check, symbol, verdict):
    text = f"groups g require one_vs_highest(selection_rate, ratio) {symbol} 80%"
    assert check(text, selected(a=(4, 100), b=(5, 100)))["verdict"] == verdict


def test_rest_mean_and_pairs_differ(check):
    text = f"{GAP} rest = one_vs_rest(selection_rate) pooled = one_vs_mean(selection_rate)"
    result = check(text, selected(a=(8, 10), b=(4, 10), c=(3, 20)))
    assert metric(result, "rest")["a"] == pytest.approx(17 / 30)
    assert metric(result, "pooled")["a"] == pytest.approx(0.425)
    assert result["scores"][0]["value"] == pytest.approx(0.65)


def test_only_an_empty_cell_is_missing(check):
    result = check(GAP, pd.DataFrame({"g": ["None", "NA", "01", "1"], "y_pred": 1}))
    assert set(metric(result, "selection_rate")) == {"None", "NA", "01", "1"}
    assert result["unknown"][0]["rows"] == 0


def test_spellings_of_one_group_merge_with_a_note(check):
    table = pd.DataFrame({"G": ["F", "F", "F ", "f", "e\u0301", "\xc9"], "y_pred": [1, 0] * 3})
    result = check(f'{GAP} x = one_vs_group(selection_rate, " f")', table)
    assert [group["size"] for group in result["groups"]] == [4, 2]
    assert any('"f"' in note and "one group" in note for note in result["notes"])
    assert list(metric(result, "x").values()) == [None, 0]


def test_weights_reach_every_metric_but_not_the_counts(check):
    table = pd.DataFrame({"g": "a", "y_true": 1, "y_pred": [1, 0], "w": [3, 1]})
    text = "groups g x = selection_rate + tpr + accuracy + positives"
    (group,) = check(text, table, sample_weight="w")["groups"]
    rates = dict.fromkeys(["selection_rate", "tpr", "accuracy"], 0.75)
    assert group["metrics"] == {**rates, "positives": 2, "x": 4.25}
    with pytest.raises(DataError, match="negative"):
        check(text, table.assign(w=[3, -1]), sample_weight="w")


def test_a_tiny_top_group_does_not_hide_a_significant_gap(check):
    text = """groups g require one_vs_all(selection_rate, ratio) >= 80%
                            or one_vs_all(selection_rate, p_value) >= 0.05"""
    (rule,) = check(text, selected(a=(3, 5), b=(500, 1000), c=(250, 1000)))["rules"]
    assert (rule["verdict"], rule["value"], rule["decided_by"]) == ("fail", None, [["b"], ["c"]])
    assert [part["verdict"] for part in rule["parts"]] == ["fail", "fail"]
    assert rule["parts"][0]["value"] == 0.5


def test_five_of_five_gets_a_wide_interval(check):
    result = check("groups g confidence 95% require selection_rate >= 0.9", selected(a=(5, 5)))
    assert result["verdict"] == "inconclusive"
    assert result["rules"][0]["interval"] == pytest.approx([0.05 ** (1 / 5), 1])


@pytest.mark.parametrize(
    "decisions", [["yes", "no"] * 2, [1, 2] * 2, [0.2, 0.9] * 2, [1, np.nan] * 2]
)
def test_the_metric_functions_refuse_what_they_would_misread(decisions):
    with pytest.raises(DataError, match=r"policy\.frame"):
        MetricFrame(
            metrics=fairpolicy.parse(GAP).metrics,
            y_true=[1, 0, 1, 0],
            y_pred=decisions,
            sensitive_features={"g": list("aabb")},
        )
