"""A table, `policy.frame`, `check_model` and a pack give one answer for the same people."""

import json
import random

import numpy as np
import pandas as pd
import pytest

import fairpolicy

DAY = "2026-12-31"
GROUPS = ["groups g", "groups g * s", "groups g within s", "groups g, s", "groups age"]
RULES = [
    "require max(one_vs_all(tpr)) <= 0.15",
    "require min(one_vs_highest(selection_rate, ratio)) >= 0.6",
    "require one_vs_rest(fpr) <= 0.2 warn accuracy > 0.6",
    "require max(one_vs_all(auc)) <= 0.15 and brier < 0.3",
    "require mean(one_vs_mean(ppv)) weighted by inverse_size <= 0.05",
]
# A policy has at most one line of each list.
OPTIONS = [
    ["confidence 90%"],
    ["weigh rows by w"],
    ['exclude rows where age < 22 up to 30% because "Too young."'],
    ['merge g in "b", "c" into "others"', 'merge g in "a", "c" into "others"'],
    ["positive decision when y_score >= 0.4", "positive decision when y_score >= 0.3, 0.6"],
    ['ignore groups where size < 60 because "Too few."'],
    ['ignore unknown up to 10% because "Voluntary."'],
]
BANDS = ['split age into "young" < 40 <= "old"', 'split age into "young" < 55 <= "old"']


class Replay:
    """A model that gives back the decisions and scores that stand in X."""

    classes_ = np.array([0, 1])

    def predict(self, X):
        return X["decision"].to_numpy()

    def predict_proba(self, X):
        return np.column_stack([1 - X["score"], X["score"]])


def people(seed, count=500):
    rng = np.random.default_rng(seed)
    group = rng.choice(["a", "b", "c", None], count, p=[0.45, 0.3, 0.22, 0.03])
    score = (0.85 * rng.random(count) + rng.choice([0, 0.15]) * (group == "a")).round(3)
    table = pd.DataFrame({"g": group, "s": rng.choice(["u", "v"], count), "y_score": score})
    return table.assign(
        age=rng.integers(18, 80, count),
        w=rng.integers(4, 9, count) / 4,
        y_true=(rng.random(count) < score) * 1,
        y_pred=(score > 0.5) * 1,
    )


def lines_of_a_policy(rng):
    options = [rng.choice(lines) if rng.random() < 0.4 else "" for lines in OPTIONS]
    return [rng.choice(GROUPS), rng.choice(BANDS), rng.choice(RULES), *options]


def with_one_line_changed(lines, rng):
    choices = [GROUPS, BANDS, RULES, *([*option, ""] for option in OPTIONS)]
    place = rng.randrange(len(lines))
    other = rng.choice([line for line in choices[place] if line != lines[place]])
    return [*lines[:place], other, *lines[place + 1 :]]


def inputs(text, table):
    """The keywords that `frame` and `check_model` share."""
    features = ["g", "s", "age"] if "groups age" in text else ["g", "s"]
    return {
        "sensitive_features": table[features],
        "values": None if "age" in features else table[["age"]],
        "sample_weight": table.w if "weigh rows" in text else None,
    }


def frame_under(text, table):
    decisions = None if "positive decision" in text else table.y_pred
    vectors = {"y_true": table.y_true, "y_pred": decisions, "y_score": table.y_score}
    return fairpolicy.parse(text).frame(**vectors, **inputs(text, table))


def answer(result):
    """The verdicts and their figures, without the digits that the order of adding can move."""
    keys = ("name", "grouping", "stratum", "cutoff", "verdict", "value", "interval", "obstacles")
    rules = [{key: rule.get(key) for key in keys} for rule in result["rules"]]
    text = json.dumps([result["verdict"], rules, result["unknown"]])
    return json.loads(text, parse_float=lambda number: round(float(number), 8))


def checked(text, data):
    return answer(fairpolicy.parse(text).check(data, as_of=DAY).to_dict())


@pytest.mark.parametrize("seed", range(12))
def test_every_way_in_gives_the_answer_of_the_table(seed, cli, write, tmp_path):
    table, text = people(seed), "\n".join(lines_of_a_policy(random.Random(seed)))
    expected = checked(text, table)

    assert checked(text, frame_under(text, table)) == expected

    X = pd.DataFrame({"decision": table.y_pred, "score": table.y_score})
    policy = fairpolicy.parse(text)
    result = policy.check_model(Replay(), X, table.y_true, **inputs(text, table), as_of=DAY)
    assert answer(result.to_dict()) == expected

    files = write("p.fair", text), write("d.csv", table.to_csv(index=False))
    cli("check", *files, "--as-of", DAY, "--pack", tmp_path / "p.zip")
    shown = cli("show", tmp_path / "p.zip", "--format", "json")
    assert answer(json.loads(shown.out)) == expected


def test_a_frame_under_another_policy_never_gives_another_answer_than_the_table():
    answered = 0
    for seed in range(80):
        rng, table = random.Random(seed), people(seed)
        lines = lines_of_a_policy(rng)
        frame = frame_under("\n".join(lines), table)
        other = "\n".join(with_one_line_changed(lines, rng))
        try:
            found = checked(other, frame)
        except fairpolicy.DataError:
            continue
        expected = checked(other, table)
        if found == expected:
            answered += 1
        else:
            # A frame that was built without `confidence` may lack the sums that limits need.
            assert "confidence 90%" not in lines and "confidence 90%" in other, (lines, other)
            assert found[0] == "inconclusive"
    assert answered >= 15
