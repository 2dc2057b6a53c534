"""A rule that may not have been measured is inconclusive, until the policy vouches for the data."""

import json
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, selection_rate
from sklearn.tree import DecisionTreeClassifier

import fairpolicy

GAP = "groups g require max(one_vs_all(selection_rate)) <= 0.1 "
TPR = "groups g require max(one_vs_all(tpr)) <= 0.2 "


def even(groups="ab", each=4, **columns):
    """Half of each group is selected."""
    table = pd.DataFrame({"g": np.repeat(list(groups), each)})
    return table.assign(y_pred=table.index % 2, **columns)


def scored(turned):
    random = np.random.default_rng(0)
    table = even(each=500).drop(columns="y_pred").assign(y_true=random.integers(2, size=1000))
    chance = 1 / (1 + np.exp(-(1.5 * table.y_true - 0.75 + random.normal(size=1000))))
    return table.assign(y_score=1 - chance if turned else chance)


def strata(men, women, size):
    rows = [
        (stratum, g, int(at < hired))
        for stratum in range(len(men))
        for g, hired in (("m", men[stratum]), ("w", women[stratum]))
        for at in range(size)
    ]
    return pd.DataFrame(rows, columns=["s", "g", "y_pred"])


TESTED = "groups g within s require one_vs_all(selection_rate, ratio) >= 80% or "
TESTED += "one_vs_all(selection_rate, p_value) >= 0.05"
UNKNOWN = 'ignore unknown up to 20% because "x"'
CASES = {
    "empty_band": (
        GAP + 'split g into "young" < 25 <= "middle" < 60 <= "old"',
        even([30, 70], 2),
        {},
        '"young"',
    ),
    "group_dropped": (
        GAP + UNKNOWN,
        pd.concat([even(each=10), pd.DataFrame({"g": ["c"] * 3})]),
        {"drop_incomplete": True},
        "the group c is gone",
    ),
    "zero_weights": (GAP, even(w=[1, 1, 0, 0, 1, 1, 1, 1]), {"sample_weight": "w"}, "2 rows"),
    "similar_groups": (GAP, even(["non-white", "non white"]), {}, "only in punctuation"),
    "baseline_is_model": (
        "groups g require selection_rate >= baseline(selection_rate)",
        even(y_baseline=lambda t: t.y_pred),
        {},
        "all 8 people",
    ),
    "no_answer_group": (GAP, even(["a", "N/A"]), {}, '"no answer"'),
    "one_decision": (TESTED.replace("within s", ""), even().assign(y_pred=0), {}, "alike"),
    "one_score": (
        "groups g require max(one_vs_all(mean_score)) <= 1",
        even(y_score=0.3),
        {},
        "same",
    ),
    "decisions_are_outcomes": (TPR, even(each=40, y_true=lambda t: t.index % 2), {}, "80 people"),
    "scores_reversed": (TPR, scored(True), {"threshold": 0.5}, "run against the outcome"),
    # One row of 200 weighs 50: 249² / (199 + 2500) = 23.
    "uneven_weights": (
        "groups g confidence 95% require min(selection_rate) >= 0.1",
        even(each=200, w=([50] + [1] * 199) * 2),
        {"sample_weight": "w"},
        "a 23 of 200 and b 23 of 200",
    ),
    "small_strata": (TESTED, strata([6] * 20, [3] * 20, 10), {}, "the pooled rows fail"),
    "scores_are_places": (
        GAP + "positive decision when y_score in top 4",
        even().drop(columns="y_pred").assign(y_score=[1, 2, 7, 8, 3, 4, 5, 6]),
        {},
        "the last places",
    ),
    "identifier_group": (
        "groups g require overall(selection_rate) >= 0.1",
        even([*range(990), *range(10)], 1),
        {},
        "990 values among 1,000",
    ),
}


def kinds(text, table, **settings):
    return [own["kind"] for own in fairpolicy.parse(text).check(table, **settings).cautions]


@pytest.mark.parametrize("kind", CASES)
def test_it_withholds_the_pass_on_every_path(kind, write):
    text, table, settings, said = CASES[kind]
    policy, path = fairpolicy.parse(text), write("d.csv", table.to_csv(index=False))
    columns = {name: table[name] for name in table if name.startswith("y_")}
    weights = {"sample_weight": table["w"]} if "w" in table else {}
    features = table[[name for name in ("g", "s") if name in table]]
    frame = policy.frame(sensitive_features=features, **columns, **settings | weights)
    for result in (
        policy.check(table, **settings),
        policy.check(path, **settings),
        policy.check(frame),
    ):
        (caution,) = result.to_dict()["cautions"]
        assert (result.verdict, caution["kind"]) == ("inconclusive", kind)
        assert said in caution["text"] and caution["text"] in result.notes
        assert all(rule["obstacles"] for rule in result.to_dict()["rules"])


# What a policy adds to say that the data really are so, where that is not `allow`.
VOUCHERS = {
    "group_dropped": 'exclude rows where y_pred is blank up to 100% because "x"',
    "zero_weights": 'ignore unknown up to 50% because "x"',
    "no_answer_group": 'expect g in "a", "N/A"',
    "similar_groups": 'expect g in "non-white", "non white"',
}


@pytest.mark.parametrize("kind", CASES)
def test_the_statement_that_it_names_gives_the_pass(kind):
    text, table, settings, _ = CASES[kind]
    (caution,) = fairpolicy.parse(text).check(table, **settings).cautions
    statement = VOUCHERS.get(kind, f'allow {kind} because "It is so."')
    assert f"`{statement.split()[0]}" in caution["text"]
    result = fairpolicy.parse(f"{text} {statement}").check(table, **settings)
    assert result.verdict == "pass"
    if kind not in VOUCHERS:
        assert result.cautions[0]["text"].endswith("The policy allows this. Reason: It is so.")
        assert str(result).startswith("PASS WITH CAUTIONS")


@pytest.mark.parametrize("kind", CASES)
def test_a_pack_holds_it(kind, cli, write, tmp_path):
    text, table, settings, said = CASES[kind]
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    files = write("p.fair", text), write("d.csv", table.to_csv(index=False))
    flags = [flag.removesuffix("=True") for flag in flags]
    checked = cli("check", *files, *flags, "--pack", tmp_path / "p.zip")
    shown = cli("show", tmp_path / "p.zip")
    assert (checked.code, shown.code) == (3, 3)
    assert said in shown.out and "and agrees" in shown.err


def test_an_obstacle_leaves_a_fail_and_the_rules_that_it_does_not_touch():
    table = scored(True).assign(y_pred=lambda t: t.index % 2)
    text = f"{GAP} require max(one_vs_all(auc)) <= 0.1 require auc >= 0.5"
    rules = fairpolicy.parse(text).check(table).to_dict()["rules"]
    assert [rule["verdict"] for rule in rules] == ["pass", "inconclusive", "fail"]
    assert [rule["obstacles"] for rule in rules] == [[], ["scores_reversed"], ["scores_reversed"]]


def test_allowing_one_kind_allows_no_other_and_loosens_the_policy():
    text, table, _, _ = CASES["decisions_are_outcomes"]
    other = fairpolicy.parse(f'{text} allow one_decision because "x"')
    assert other.check(table).verdict == "inconclusive"
    assert not fairpolicy.diff(fairpolicy.parse(text), other).to_dict()["never_looser"]


@pytest.mark.parametrize(
    ("rule", "columns"),
    [
        ("max(one_vs_all(tpr)) <= 0.1", {"y_pred": lambda t: 1 - t.y_true}),
        ("auc >= 0.9", {"y_score": lambda t: t.y_true}),
        ("mae <= 0.1", {"y_true": lambda t: t.index / 7, "y_pred": lambda t: t.y_true}),
    ],
)
def test_outcomes_that_are_copied_in_another_way(rule, columns):
    table = even(each=30, y_true=lambda t: t.index % 2).assign(**columns)
    result = fairpolicy.parse(f"groups g require {rule}").check(table)
    assert (result.verdict, result.cautions[0]["kind"]) == (
        "inconclusive",
        "decisions_are_outcomes",
    )


def test_a_model_a_scorer_and_a_frame_of_counts_see_it_too():
    table = even(each=30, y_true=lambda t: t.index // 2 % 2)
    policy = fairpolicy.parse("groups g require max(one_vs_all(accuracy)) <= 0.1")
    X, y, by = table[["y_true"]], table.y_true, {"sensitive_features": table.g}
    leaky = DecisionTreeClassifier().fit(X, y)
    frame = MetricFrame(metrics=policy.metrics, y_true=y, y_pred=y, **by)
    for result in (policy.check_model(leaky, X, y, **by), policy.check(frame)):
        assert result.to_dict()["rules"][0]["obstacles"] == ["decisions_are_outcomes"]
    assert policy.scorer()(leaky, X, y, **by) == 0


def test_monitoring_sees_it_in_the_period_in_which_it_starts():
    random = np.random.default_rng(0)
    table = even(each=3000, day=["2026-01-15", "2026-02-15"] * 3000)
    table["y_true"], table["y_pred"] = random.integers(2, size=(2, 6000))
    table["y_pred"] = table.y_pred.where(table.day == "2026-01-15", table.y_true)
    text = f"{TPR} confidence 95% monitor day by month from 2026-01-01 until 2026-12-31"
    found = fairpolicy.parse(text).monitor(table, as_of="2026-03-01").to_dict()
    assert [period["verdict"] for period in found["periods"]] == ["pass", "inconclusive"]
    assert [caution["kind"] for caution in found["cautions"]] == ["decisions_are_outcomes"]


def test_a_frame_without_counts_is_taken_on_trust_but_not_by_a_board(request):
    # Chances of 0.2 and 0.9 with one exact 1 a group: fairlearn counts only that one as selected.
    chances = [1.0, *[0.2] * 99, 1.0, *[0.9] * 99]
    frame = MetricFrame(
        metrics={"selection_rate": selection_rate},
        y_true=chances,
        y_pred=chances,
        sensitive_features=even(each=100).g,
    )
    result = fairpolicy.parse(GAP).check(frame)
    assert result.passed and "taken on trust" in str(result).split("\n\n")[0]

    frozen = request.config.rootpath / "tests" / "samples" / "withheld-1" / "register"
    ages = {"age": ["young", "middle", "old"] * 2}
    decisions = {"y_true": [0, 1] * 3, "y_pred": [0, 1] * 3, "sensitive_features": ages}
    policy, board = fairpolicy.load(frozen / "ages.fair"), frozen / "board.toml"
    stated = MetricFrame(metrics={"selection_rate": selection_rate}, **decisions)
    assert policy.check(stated).passed
    assert policy.check(stated, board=board).verdict == "inconclusive"
    assert policy.check(MetricFrame(metrics=policy.metrics, **decisions), board=board).passed


def test_every_format_puts_it_by_the_verdict(cli, write):
    files = write("p.fair", GAP), write("d.csv", even(["a", "?"]).to_csv(index=False))
    shown = {
        f: cli("check", *files, "--format", f).out for f in ("text", "markdown", "html", "junit")
    }
    assert "Caution: In g" in shown["text"].split("\n\n")[0]
    assert "**Caution:**" in shown["markdown"].split("##")[0]
    assert "<b>Caution:</b>" in shown["html"].split("</header>")[0]
    assert shown["text"].split("What next")[0].count("counted as a group") == 1
    assert "Caution" in ElementTree.fromstring(shown["junit"].encode()).findtext(".//system-err")
    assert "Caution, for" in cli("compare", *files, write("e.csv", files[1].read_text())).out
    assert "Caution" in cli("diff", files[0], files[0], "--data", files[1]).out
    stored = write("r.json", cli("check", *files, "--format=json").out)
    assert json.loads(stored.read_text())["cautions"]
    assert cli("show", stored).out == shown["text"]


@pytest.mark.parametrize(
    "name",
    [
        "?",
        "nan",
        "<NA>",
        "N/A",
        "NA",
        "null",
        "-",
        "Not Available",
        "Sex Not Available",
        "Not stated",
    ],
)
def test_each_word_for_no_answer(name):
    assert kinds(GAP, even(["a", name])) == ["no_answer_group"]
    assert kinds(f'{GAP} expect g in "a", "{name}"', even(["a", name])) == []


def test_near_misses_get_none():
    assert kinds(TPR, scored(False), threshold=0.5) == []
    assert kinds(TPR, even(each=24, y_true=lambda t: t.index % 2)) == []
    small = GAP + UNKNOWN + ' ignore groups where size < 5 because "few"'
    assert kinds(small, CASES["group_dropped"][1], drop_incomplete=True) == []
    # Each stratum treats its groups alike, and only their mix differs.
    mixed = pd.concat([strata([80], [80], 100), strata([20], [20], 100).assign(s=1)])
    more = [mixed[(mixed.s == 0) == (mixed.g == "m")]] * 5
    assert kinds(TESTED, pd.concat([mixed, *more])) == []


def test_a_group_that_loses_more_than_the_cap_is_named():
    table = even(each=10).assign(y_pred=[None] * 4 + [0, 1] * 8)
    (caution,) = fairpolicy.parse(GAP + UNKNOWN).check(table, drop_incomplete=True).cautions
    assert "a lost 4 of 10" in caution["text"]


def test_the_credit_data_get_none(request):
    examples = request.config.rootpath / "docs" / "examples"
    policy = fairpolicy.load(examples / "credit.fair")
    for settings in ({}, {"threshold": 0.5}):
        assert policy.check(examples / "credit_predictions.csv", **settings).cautions == []


def test_compas_gets_none(outside_data):
    settings = {"y_true": "two_year_recid", "y_score": "decile_score", "threshold": 5}
    text = "groups race, sex confidence 95% require max(one_vs_all(fpr)) <= 0.1 and auc >= 0.5"
    assert kinds(text, outside_data("compas.csv"), **settings) == []


def test_adult_gets_none(outside_data):
    table = pd.read_csv(outside_data("adult.csv.gz"))
    table = table.assign(y_true=table["income_over_50k"], y_score=table["age"])
    text = "groups sex, race, sex * race confidence 95% require max(one_vs_all(tpr)) <= 0.1"
    assert kinds(text, table, threshold=40) == []


def test_an_outcome_with_a_cutoff_is_compared_with_the_scores_as_a_class():
    table = even(each=30, y_true=lambda t: 10 + t.index % 2 * 30 + t.index % 7)
    text = "groups g positive outcome when y_true > 30 require auc >= 0.5"
    assert kinds(text, table.assign(y_score=table.index % 2)) == ["decisions_are_outcomes"]
