"""`tradeoff`, against `check` at each cut-off and against known answers."""

import json
import shlex
from itertools import pairwise

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.stats import binom, norm

import fairpolicy
from fairpolicy import DataError

GAP = "groups g require gap: max(one_vs_all(selection_rate)) <= 10% "


def scored(count=300, seed=0, digits=2):
    rng = np.random.default_rng(seed)
    g = rng.choice(list("abc"), count)
    score = (rng.random(count) * 0.85 + 0.15 * (g == "a")).round(digits)
    labels = {
        "y_true": (rng.random(count) < score).astype(int),
        "y_baseline": rng.integers(0, 2, count),
    }
    others = {
        "h": rng.choice(["x", "y"], count),
        "w": rng.integers(1, 4, count),
        "id": np.arange(count) // 3,
    }
    return pd.DataFrame({"g": g, "y_score": score} | labels | others)


def test_the_known_answer():
    table = pd.DataFrame({"g": list("aaaabbbb"), "y_true": [1, 1, 0, 0] * 2})
    table["y_score"] = [0.9, 0.6, 0.4, 0.2, 0.8, 0.45, 0.3, 0.1]
    tradeoff = fairpolicy.parse(GAP).tradeoff(table, ["10%", 0.25], threshold=0.5)
    at = {row["cutoff"]: row for row in tradeoff.cutoffs}
    assert tradeoff.best_cutoff == 0.45
    assert [at[0.45][key] for key in ("values", "objective", "selected")] == [{"gap": 0}, 0, 4]
    assert [at[0.5][key] for key in ("verdict", "values", "objective")] == [
        "fail",
        {"gap": 0.25},
        0.125,
    ]
    assert [(row["limit"], row["cost"], row["changed"]) for row in tradeoff.limits] == [
        (0.1, -0.125, 1),
        (0.25, -0.125, 1),
    ]
    assert tradeoff.limits[1]["lines"] == [
        "positive decision when y_score >= 0.45",
        "require gap: max(one_vs_all(selection_rate)) <= 25%",
    ]


@pytest.mark.parametrize(
    "text",
    [
        GAP,
        "groups g, h require max(one_vs_all(tpr)) <= 0.15 and overall(precision) >= 0.55",
        "groups g within h require one_vs_highest(selection_rate, ratio) >= 0.6 warn fpr <= 0.1",
        "groups g confidence 80% require max(one_vs_all(selection_rate)) <= 0.3",
        "groups g weigh rows by w require max(one_vs_mean(fpr)) weighted by inverse_size <= 0.1",
        "groups g require auc >= 0.6 and tpr >= 0.5",
        "groups g require tpr >= baseline(tpr)",
        "groups g require max(one_vs_all(selection_rate) controlling for h) <= 0.15",
        "groups g confidence 80% cluster by id require max(one_vs_all(selection_rate)) <= 0.3",
        f'{GAP} require low: fpr <= 0.1 waive low until 9999-01-01 because "Later."',
        f'{GAP} within h ignore strata where share < 0.49 because "Few."',
        f'{GAP} exclude rows where w > 2 up to 5% because "Too many go."',
        "groups any 2 of (g, h) confidence 80% require one_vs_rest(selection_rate) <= 0.4 "
        'ignore groups where size < 20 because "Few."',
    ],
)
def test_each_cutoff_has_the_verdict_and_the_values_of_a_check(text):
    table, policy = scored(), fairpolicy.parse(text)
    tradeoff = policy.tradeoff(table)
    rows = tradeoff.cutoffs
    changes = [row for before, row in pairwise(rows) if row["verdict"] != before["verdict"]]
    for row in rows[::20] + changes[:6]:
        result = policy.check(table, threshold=row["cutoff"])
        assert row["verdict"] == result.verdict
        if "gap" in row["values"] and "within" not in text:
            assert row["values"]["gap"] == pytest.approx(result.rules.value[0])
    if tradeoff.best_cutoff is not None:
        assert policy.check(table, threshold=tradeoff.best_cutoff).passed
    assert str(tradeoff) and tradeoff.to_html()


@pytest.mark.parametrize("operator", [">=", ">", "<=", "<"])
@pytest.mark.parametrize("form", ["exact", "grid", "float32", "skewed", "polars", "duckdb"])
def test_a_cutoff_selects_those_whom_it_says(operator, form):
    table = scored(300 if form == "exact" else 30_000, digits=4)
    if form == "float32":
        table = table.astype({"y_score": "float32"})
    elif form == "skewed":
        table.loc[0, "y_score"] = 1e9
    data = {"polars": pl.DataFrame(table.to_dict("list")), "duckdb": duckdb.from_df(table)}.get(
        form, table
    )
    policy = fairpolicy.parse(f"{GAP} positive decision when y_score {operator} 0.43215")
    rows = policy.tradeoff(data).cutoffs
    compare = {">=": np.greater_equal, ">": np.greater, "<=": np.less_equal, "<": np.less}[operator]
    scores = table.y_score.to_numpy()
    today = compare(scores, 0.43215)
    assert 250 < len(rows) <= 1005
    for row in rows[::7]:
        selected = compare(scores, row["cutoff"])
        assert (row["selected"], row["changed"]) == (selected.sum(), (selected != today).sum())
        assert row["objective"] == pytest.approx((selected != table.y_true).mean())


def test_the_best_is_by_the_policys_objective_under_each_limit():
    table = scored()
    text = f"{GAP} minimize overall(cost(fp = 3, fn = 1))"
    for row in fairpolicy.parse(text).tradeoff(table, "5%,20%,50%").limits:
        costs = {}
        for cutoff in np.unique(table.y_score)[1:]:
            selected = table.y_score >= cutoff
            if np.ptp(selected.groupby(table.g).mean().to_numpy()) <= row["limit"]:
                costs[cutoff] = (3 * (selected > table.y_true) + (selected < table.y_true)).mean()
        assert row["objective"] == pytest.approx(min(costs.values()))
        assert costs[row["best_cutoff"]] == pytest.approx(row["objective"])


def test_one_decision_for_everybody_is_never_offered():
    table = pd.DataFrame({"g": list("aabb"), "y_score": [1, 1, 0, 0], "y_true": [1, 0, 1, 0]})
    tradeoff = fairpolicy.parse(f'{GAP} allow one_decision because "So."').tradeoff(table)
    assert [row["verdict"] for row in tradeoff.cutoffs] == ["pass", "fail"]
    assert tradeoff.best_cutoff is None


def test_where_all_cutoffs_lie_on_the_limit_one_is_seldom_offered():
    """Each cut-off selects half as many of b as of a. Without the correction, a quarter pass."""
    policy = fairpolicy.parse(
        "groups g confidence 95% require min(one_vs_all(selection_rate, ratio)) >= 0.5"
    )
    rng, offered, lucky = np.random.default_rng(0), 0, 0
    for _ in range(40):
        counts = [rng.multinomial(3000, [1 - share, *[share / 50] * 50]) for share in (0.8, 0.4)]
        table = pd.DataFrame({"g": np.repeat(["a", "b"], 51), "y_score": np.tile(range(51), 2)})
        tradeoff = policy.tradeoff(table.assign(n=np.concatenate(counts)), [0.5], count="n")
        offered += tradeoff.best_cutoff is not None
        lucky += any(row["verdict"] == "pass" for row in tradeoff.cutoffs)
    assert offered <= 2 < lucky


def counts(**groups):
    return pd.DataFrame([(g, *each) for g, each in groups.items()], columns=["g", "k", "n"])


def planned(text, **groups):
    policy = fairpolicy.parse(f"groups g {text}")
    return policy.tradeoff(counts(**groups), count="n", selected="k").rows_needed


def test_the_chance_of_a_pass_is_the_binomial_one():
    needed = planned("confidence 95% require selection_rate >= 0.5", a=(9, 10))
    assert needed["chance"] == pytest.approx(binom.sf(8, 10, 0.9), abs=0.025)


def test_the_rows_needed_are_those_of_the_power_formula():
    needed = planned("confidence 95% require selection_rate >= 0.5", a=(550, 1000))
    for plan in needed["plans"]:
        rows = ((1.645 * 0.5 + norm.ppf(plan["chance"]) * 0.4975) / 0.05) ** 2
        assert plan["rows"] == pytest.approx(rows, rel=0.2)
        # The true rate may be 0.57 or 0.53.
        assert plan["low"] == pytest.approx(rows * (5 / 7) ** 2, rel=0.35)
        assert plan["high"] == pytest.approx(rows * (5 / 3) ** 2, rel=0.4)


def test_more_rows_may_show_a_fail():
    needed = planned(
        "confidence 95% require max(one_vs_all(selection_rate)) <= 0.1", a=(50, 100), b=(61, 100)
    )
    assert (needed["outlook"], needed["plans"][0]["rows"]) == ("fail", None)


def test_what_cannot_be_planned_is_named():
    policy = fairpolicy.parse("groups g require auc >= 0.6 require mean_score >= 0.1")
    tradeoff = policy.tradeoff(scored())
    assert tradeoff.rows_needed["not_planned"] == ["auc", "mean_score"]
    assert (tradeoff.cutoffs, tradeoff.best_cutoff) == ([], None)


def test_outcomes_that_the_policy_does_not_read_cost_no_row():
    table = scored()
    tradeoff = fairpolicy.parse(GAP).tradeoff(table.assign(y_true=table.y_true.mask(table.w > 1)))
    assert (tradeoff.cutoffs[0]["selected"], tradeoff.cutoffs[0]["objective"]) == (300, None)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"limits": "5"}, "write 5% if you mean that"),
        ({"limits": ["five"]}, "is no number"),
        ({"limits": ["nan"]}, "is no number"),
        ({"limits": [-0.1]}, "below 0"),
        ({"limits": np.linspace(0, 1, 21)}, "1 to 20 limits"),
        ({"rule": "gaps"}, "did you mean `gap`"),
        ({"y_score": "risk"}, 'no column "risk"'),
    ],
)
def test_bad_input_is_refused(keywords, message):
    with pytest.raises(DataError, match=message):
        fairpolicy.parse(GAP).tradeoff(scored(), **keywords)


def test_a_failing_report_gives_commands_that_run(cli, write):
    table = scored().rename(columns={"g": "the group"})
    files = write("my policy.fair", GAP), write("d.csv", table.to_csv(index=False))
    report = cli("check", *files, "--threshold", "0.5", "--column", "g=the group")
    commands = [
        shlex.split(line) for line in report.out.splitlines() if line.startswith("    fairpolicy")
    ]
    assert [command[1] for command in commands] == ["why", "tradeoff"]
    why, tradeoff = (cli(*command[1:], "--format", "json") for command in commands)
    assert (report.code, why.code, tradeoff.code) == (1, 0, 0)
    assert json.loads(why.out)["gaps"][0]["rule"] == "gap"
    lines = json.loads(tradeoff.out)["limits"][-1]["lines"]
    chosen = write("chosen.fair", "\n".join(["groups g", *lines]))
    assert cli("check", chosen, files[1], "--column", "g=the group").code == 0


def test_scores_may_be_on_any_scale():
    table = scored()
    points = fairpolicy.parse(GAP).tradeoff(
        table.assign(y_score=(300 + 500 * table.y_score).round())
    )
    assert points.best_cutoff == round(
        300 + 500 * fairpolicy.parse(GAP).tradeoff(table).best_cutoff
    )


def test_a_rule_with_a_test_keeps_the_value_of_its_first_part():
    rule = "one_vs_all(selection_rate, ratio) >= 99% or one_vs_all(selection_rate, p_value) >= 0.05"
    table = scored(3000, digits=1)
    for row in fairpolicy.parse(f"groups g require r: {rule}").tradeoff(table).cutoffs:
        rates = (table.y_score >= row["cutoff"]).groupby(table.g).mean()
        if rates.min():
            assert row["values"]["r"] == pytest.approx(rates.min() / rates.max())


def test_the_last_cutoff_is_not_its_own_constant():
    """Selecting the top fifth makes 20% errors, and selecting nobody or all 40% or 60%."""
    table = pd.DataFrame({"g": list("aaaaabbbbb") * 4, "y_true": [1, 1, 0, 0, 0] * 8})
    table["y_score"] = [3, 2, 2, 1, 1, 3, 1, 1, 1, 1] * 4
    tradeoff = fairpolicy.parse(GAP).tradeoff(table, count=1)
    assert (tradeoff.best_cutoff, tradeoff.to_dict()["cautions"]) == (3, [])


def test_no_rows_are_asked_for_where_nothing_is_planned():
    table = scored().assign(g=list("abc") * 100, y_pred=lambda t: t.y_true).drop(columns="y_score")
    told = str(fairpolicy.parse(GAP + "pair by id").tradeoff(table))
    assert "leaves out each rule with `pair by`" in told
    assert "Collect" not in told and "is planned" not in told
