"""`z`, `smd`, `shortfall`, Welch's test and `controlling for`, by each way in."""

import datetime
import json
import re

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, count, mean_prediction
from scipy import stats
from sklearn.linear_model import LogisticRegression
from statsmodels.stats.contingency_tables import StratifiedTable
from statsmodels.stats.proportion import proportions_ztest

import fairpolicy
from fairpolicy import DataError
from fairpolicy.cells import layers
from fairpolicy.editors.completion import suggest
from fairpolicy.editors.hover import meaning_at
from fairpolicy.language.lint import advise
from fairpolicy.reductions import PolicyClassifier

RATIO = 'one_vs_group(selection_rate, "b", ratio) controlling for job'


def parse(text):
    return fairpolicy.parse(f"syntax 2 groups g {text}")


def people(*layers):
    """Each layer as the selected and the people of group a, and then of group b."""
    rows = [
        (g, f"job {at}", decision)
        for at, (a, n, b, m) in enumerate(layers)
        for g, chosen, of in (("a", a, n), ("b", b, m))
        for decision in [1] * chosen + [0] * (of - chosen)
    ]
    return pd.DataFrame(rows, columns=["g", "job", "y_pred"])


def of_a(table, metric, mode, control="", more=""):
    policy = parse(f'{more} x = one_vs_group({metric}, "b", {mode}) {control}')
    return policy.check(table).to_dict()["groups"][0]["metrics"]["x"]


def rule(text, table, **settings):
    return parse(text).check(table, **settings).to_dict()["rules"][0]


SIMPSON = people((18, 20, 64, 80), (24, 80, 4, 20))
REQUISITIONS = people(*[(3, 10, 6, 10)] * 20)
SCORES = pd.DataFrame({"g": [*"aaaabbbbb"], "y_score": [1, 2, 3, 4, 3, 5, 7, 9, 11]})


@pytest.mark.parametrize(
    ("table", "metric", "control", "expected"),
    [
        (
            people((30, 100, 60, 120)),
            "selection_rate",
            "",
            {"z": 3.00427, "shortfall": 20, "p_value": 0.0037250},
        ),
        (people((30, 100, 60, 120)), "1 - selection_rate", "", {"z": 3.00427, "shortfall": -20}),
        (SCORES, "mean_score", "", {"smd": 1.77482, "z": 2.89470, "p_value": 0.0302862}),
        (REQUISITIONS, "selection_rate", "controlling for job", {"ratio": 0.5, "z": 5.8775}),
        (REQUISITIONS, "1 - selection_rate", "controlling for job", {"ratio": 7 / 4}),
        (SIMPSON, "selection_rate", "", {"ratio": 0.61765}),
        (
            SIMPSON,
            "selection_rate",
            "controlling for job",
            {"ratio": 1.2, "signed": 0.1, "p_value": 0.177977},
        ),
    ],
)
def test_known_answers(table, metric, control, expected):
    found = {mode: of_a(table, metric, mode, control) for mode in expected}
    assert found == pytest.approx(expected, rel=2e-5)


@pytest.mark.parametrize("seed", range(8))
def test_statsmodels_and_scipy_agree(seed):
    random = np.random.default_rng(seed)
    sizes = random.integers(1, 40, (random.integers(1, 12), 2))
    chosen = random.binomial(sizes, random.uniform(0.1, 0.9, sizes.shape))
    table = people(*np.stack([chosen, sizes], axis=2).reshape(-1, 4))
    table["price"] = random.lognormal(1, 0.5, len(table)) * np.where(table.g == "a", 1.3, 1)
    peer = StratifiedTable(list(np.stack([chosen, sizes - chosen], axis=2)))
    test = peer.test_null_odds(correction=False)
    controlled = [
        of_a(table, "selection_rate", mode, "controlling for job")
        for mode in ("ratio", "z", "p_value")
    ]
    assert controlled == pytest.approx([peer.riskratio_pooled, test.statistic**0.5, test.pvalue])
    z = proportions_ztest(chosen.sum(axis=0), sizes.sum(axis=0))[0]
    assert of_a(table, "selection_rate", "z") == pytest.approx(abs(z))

    a, b = (table.price[table.g == g] for g in "ab")
    welch, pooled = (stats.ttest_ind(a, b, equal_var=equal) for equal in (False, True))
    d = abs(pooled.statistic) * np.sqrt(1 / len(a) + 1 / len(b))
    found = [of_a(table, "price", mode, more="metric price") for mode in ("z", "p_value", "smd")]
    assert found == pytest.approx([abs(welch.statistic), welch.pvalue, d])


@pytest.mark.parametrize("mode", ["z", "smd", "p_value"])
@pytest.mark.parametrize("scores", [[0.1] * 4 + [0.7] * 5, 1e9 + SCORES.y_score])
def test_a_spread_that_the_sums_cannot_show_is_undefined(mode, scores):
    found = rule(f"require one_vs_all(mean_score, {mode}) <= 100", SCORES.assign(y_score=scores))
    assert (found["verdict"], found["value"]) == ("inconclusive", None)
    assert "hardly varies" in found["reason"]


@pytest.mark.parametrize(
    ("control", "says"),
    [("", "0 on both sides, or 1 on both"), ("controlling for job", "In no layer")],
)
def test_z_is_undefined_where_nobody_differs(control, says):
    table = pd.concat([people((5, 5, 5, 5)), people((0, 5, 0, 0)).assign(g="c")])
    found = rule(f"require one_vs_all(selection_rate, z) {control} <= 100", table)
    assert found["verdict"] == "inconclusive" and says in found["reason"]


@pytest.mark.parametrize(
    ("alone", "limit", "verdict"), [(25, 0.8, "pass"), (26, 0.8, "inconclusive"), (26, 1.3, "fail")]
)
@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("form", ["{}", "min({})", "sqrt(min({}, 2) * 1.2)"])
def test_under_four_fifths_of_a_side_cannot_pass(alone, limit, verdict, side, form):
    lone = (0, alone, 0, 0) if side == 0 else (0, 0, 0, alone)
    table = people((18, 20, 64, 80), (24, 80, 4, 20), lone)
    found = rule(f"require {form.format(RATIO)} >= {limit}", table)
    assert (found["verdict"], found["value"]) == (verdict, pytest.approx(1.2))
    (compared,) = found["compared"]
    assert (compared["people"], compared["of"][side], compared["layers"]) == (
        [100, 100],
        100 + alone,
        2,
    )
    assert compared["rates"] == pytest.approx([0.6, 0.5])
    assert ("that cannot pass" in found["reason"]) == (alone > 25)


def test_with_no_common_layer_there_is_no_value():
    found = rule(f"require {RATIO} >= 0", people((1, 5, 0, 0), (0, 0, 1, 5)))
    assert (found["verdict"], found["value"]) == ("inconclusive", None)
    assert "0 of 5 (a) with 0 of 5 (b), in 0 layers" in found["reason"]


@pytest.mark.parametrize(
    ("more", "value", "says"),
    [
        ("", None, "10 of 210 rows unknown, or blank in job"),
        ('ignore unknown up to 4% because "x"', None, "the policy allows 4%"),
        ('ignore unknown up to 5% because "x"', None, None),
        ("", "N/A", 'may mean "no answer"'),
        ('expect job in "job 0", "job 1", "job 2"', "job 0", 'nobody has the expected job "job 2"'),
    ],
)
def test_a_control_is_held_to_what_a_stratum_is(more, value, says):
    table = pd.concat([SIMPSON, people((2, 5, 2, 5)).assign(job=value)])
    result = parse(f"{more} require {RATIO} >= 0.8 require min(selection_rate) > 0").check(table)
    controlled, plain = result.to_dict()["rules"]
    assert (controlled["verdict"], plain["verdict"]) == ("inconclusive" if says else "pass", "pass")
    assert (says or "100 of 105 (a)") in controlled["reason"]


def test_layers_may_be_bands_and_are_formed_at_each_cut_off():
    table = SIMPSON.assign(job=np.where(SIMPSON.job == "job 0", 10, 90) + np.arange(200) / 100)
    table["s"] = np.where(table.g == "a", 0.6, 0.9) * table.pop("y_pred")
    text = 'split job into "low" < 50 <= "high" positive decision when s >= 0.5, 0.8'
    rules = parse(f"{text} require {RATIO} >= 0.8").check(table).to_dict()["rules"]
    assert [own["value"] for own in rules] == pytest.approx([1.2, 0])


@pytest.mark.parametrize(
    ("columns", "says"),
    [({"job": "y_pred"}, "is the column of decisions"), ({"job": "post"}, "`controlling for`")],
)
def test_a_control_needs_a_column_of_its_own(columns, says):
    with pytest.raises(DataError, match=says):
        rule(f"require {RATIO} >= 0.8", REQUISITIONS, columns=columns)


def test_too_many_layers_are_refused(monkeypatch):
    monkeypatch.setattr(layers, "MAX_TABLES", 10)
    with pytest.raises(DataError, match='controlling for "job" would compare'):
        rule(f"require {RATIO} >= 0.8", REQUISITIONS)


@pytest.mark.parametrize("way", ["sensitive_features", "control_features"])
@pytest.mark.parametrize("groups", ["groups g", ""])
def test_a_control_makes_layers_however_a_frame_or_a_model_is_given_it(way, groups):
    policy = fairpolicy.parse(f"syntax 2 {groups} require {RATIO} >= 0.8")
    features = {"sensitive_features": SIMPSON[["g", "job"]]}
    if way == "control_features":
        features = {"sensitive_features": SIMPSON[["g"]], way: SIMPSON[["job"]]}
    y = SIMPSON.y_pred
    results = [
        policy.check(policy.frame(y_true=y, y_pred=y, **features)),
        policy.check(MetricFrame(metrics=policy.metrics, y_true=y, y_pred=y, **features)),
        policy.check_model(LogisticRegression().fit(y.to_frame(), y), y.to_frame(), y, **features),
    ]
    for result in results:
        (found,) = result.to_dict()["rules"]
        assert (found["grouping"], found["value"]) == (["g"], pytest.approx(1.2))


def test_a_frame_needs_the_spread_of_a_mean():
    policy = parse("require one_vs_all(mean_prediction, smd) <= 2")
    inputs = {
        "y_true": SCORES.y_score,
        "y_pred": SCORES.y_score,
        "sensitive_features": SCORES[["g"]],
    }
    for frame in (policy.frame(**inputs), MetricFrame(metrics=policy.metrics, **inputs)):
        assert policy.check(frame).to_dict()["rules"][0]["value"] == pytest.approx(
            1.77482, abs=1e-5
        )
    plain = MetricFrame(metrics={"mean_prediction": mean_prediction, "count": count}, **inputs)
    with pytest.raises(DataError, match="smd needs the spread of `mean_prediction`"):
        policy.check(plain)


def test_examples_have_layers_and_deviations(cli, write):
    text = f"""syntax 2
    require like: {RATIO} >= 1.199 and {RATIO} <= 1.201
    require raw: one_vs_group(selection_rate, "b", ratio) >= 0.6177
    require raw_of_rest: min(one_vs_rest(selection_rate, ratio)) >= 0.6176
    require spread: abs(one_vs_all(mean_score, smd) - 1.77482) <= 1e-5
    example "two jobs" given g = ["a", "b", "a", "b"], job = ["x", "x", "y", "y"]
        given selection_rate = [0.9, 0.8, 0.3, 0.2], size = [20, 80, 80, 20]
        passes like, raw_of_rest fails raw
    example "scores" given mean_score = [2.5, 7], sd(mean_score) = [1.2909944, 3.1622777]
        given size = [4, 5] passes spread
    """
    ran = cli("test", write("p.fair", text))
    assert (ran.code, "4 as expected" in ran.out) == (0, True)


def test_it_is_told_in_words_and_survives_a_pack(cli, write, tmp_path):
    text = f"""syntax 2 groups g confidence 95% metric price positive decision "are hired"
    require like: {RATIO} >= 90%
    warn people: one_vs_group(selection_rate, "b", shortfall) <= 10
    warn chance: one_vs_all(selection_rate, z) <= 2
    warn price: one_vs_all(price, smd) <= 0.2"""
    table = REQUISITIONS.assign(price=np.arange(400) % 20)
    files, pack = (write("p.fair", text), write("d.csv", table.to_csv())), tmp_path / "audit.zip"
    first = cli("check", *files, "--format=json", "--pack", pack)
    shown = cli("show", pack, "--format=json")
    assert (first.code, shown.code) == (1, 1)
    assert json.loads(first.out)["rules"] == json.loads(shown.out)["rules"]
    page = cli("show", pack, "--format=markdown").out
    for said in (
        "With the same mix of job on both sides, 30.0% of the group “g: a” are hired, against 60",
        "compares 200 of 200 (a) with 200 of 200 (b), in 20 layers",
        "the first group's shortfall is 60,",
        "That is 6.03 standard errors",
        "that is 3.473 standard deviations",
    ):
        assert said in page


def test_a_chart_draws_the_controlled_values_against_the_limit(cli, write):
    files = (
        write("p.fair", f"syntax 2 groups g require {RATIO} >= 90%"),
        write("d.csv", SIMPSON.to_csv()),
    )
    gauge = json.loads(cli("check", *files, "--format=json").out)["charts"]["gauges"][0]
    (mark,) = gauge["marks"]
    assert gauge["title"] == "Ratio, like with like (selection rate)"
    assert (mark["value"], mark["allowed"], mark["state"]) == (pytest.approx(1.2), [0.9, None], "")
    assert mark["interval"][0] < 1 < 1.2 < mark["interval"][1]


@pytest.mark.parametrize("call", ["one_vs_all({})", 'one_vs_group({}, "b")', "one_vs_rest({})"])
@pytest.mark.parametrize("keep", ["size < 0", "size < 101", "size < 1000"])
@pytest.mark.parametrize("confidence", ["", "confidence 95%"])
def test_every_report_copes_with_what_cannot_be_compared(call, keep, confidence):
    table = pd.concat([SIMPSON, people((0, 300, 0, 0)).assign(g="c", job=None)]).assign(y_score=1.5)
    table = pd.concat(
        [table.assign(area="north"), SIMPSON.assign(area="south", job=None, y_score=2)]
    )
    controlled, mean = call.format("selection_rate"), call.format("mean_score")
    values = [f"{controlled} controlling for job", f"{controlled[:-1]}, z) controlling for job"]
    values += [
        f"{controlled[:-1]}, z)",
        f"{mean[:-1]}, smd)",
        "one_vs_highest(1 - selection_rate, shortfall)",
    ]
    rules = " ".join(f"require {own} <= 0.1 warn max({own}) <= 0.1" for own in values)
    result = parse(
        f'{confidence} within area ignore groups where {keep} because "x" {rules}'
    ).check(table)
    assert result.verdict != "pass"
    assert not re.search(r"\b(nan|inf)\b", result.to_markdown() + str(result))
    assert "like with like" in result.to_html() or "one_vs_all" in call or keep != "size < 0"


@pytest.mark.parametrize(
    ("value", "change"),
    [
        (RATIO, 1.2 - 1),
        ('one_vs_group(selection_rate, "b", shortfall)', 26 - 36),
        ('one_vs_group(selection_rate, "b", z) controlling for job', 1.34701),
    ],
)
def test_against_a_baseline(value, change):
    old = people((16, 20, 64, 80), (16, 80, 4, 20))
    table = SIMPSON.assign(y_baseline=old.y_pred)
    # The baseline has a controlled ratio of 1, and approves 32 of group a against 68.
    found = rule(f"confidence 95% x = {value} require x - baseline(x) <= 100", table)
    assert (found["verdict"], found["value"]) == ("pass", pytest.approx(change, abs=1e-4))


def test_a_shortfall_allows_for_clusters_and_for_estimated_groups():
    shortfall = 'require one_vs_group(selection_rate, "b", shortfall) <= 0 confidence 95%'
    table = people((30, 100, 60, 120)).reset_index(names="person")
    table = pd.concat([table] * 4)
    plain, clustered = (rule(f"{shortfall} {more}", table) for more in ("", "cluster by person"))
    assert plain["value"] == clustered["value"] == pytest.approx(80)
    assert np.ptp(clustered["interval"]) / np.ptp(plain["interval"]) == pytest.approx(2, rel=0.1)

    # The linear estimates are 0.6 and 0.4, and group a has 110 people.
    table = people((58, 100, 44, 100))
    table = table.assign(p=np.where(table.pop("g") == "a", 0.9, 0.2)).eval("q = 1 - p")
    found = rule(f'{shortfall} estimate g from "a" = p, "b" = q because "x"', table)
    assert found["value"] == pytest.approx(110 * (0.4 - 0.6))


def test_compare_judges_each_model(cli, write):
    table = SIMPSON.assign(other=SIMPSON.y_pred * (SIMPSON.index % 2 | (SIMPSON.g == "b")))
    policy = parse(f"like = min({RATIO}) require like >= 80%")
    models = {name: table.assign(y_pred=table[name]) for name in ("y_pred", "other")}
    found = fairpolicy.compare(policy, models).results
    assert [own.verdict for own in found.values()] == ["pass", "fail"]


@pytest.mark.parametrize(
    ("condition", "loose", "strict"),
    [
        (f"{RATIO} >=", 0.8, 0.9),
        ("one_vs_all(selection_rate, z) <=", 3, 2),
        ("one_vs_all(price, smd) <=", 0.3, 0.2),
    ],
)
def test_diff_finds_a_table_that_tells_two_limits_apart(condition, loose, strict, cli, write):
    own = "metric price" * ("price" in condition)
    old, new = (
        write(f"{n}.fair", f"syntax 2 groups g {own} require {condition} {n}")
        for n in (loose, strict)
    )
    assert json.loads(cli("diff", old, new, "--format=json").out)["change"] == "stricter"


@pytest.mark.parametrize(
    "condition",
    [
        f"{RATIO} >= 0.9",
        "one_vs_all(selection_rate) controlling for job <= 0.01",
        "one_vs_all(selection_rate, z) <= 2",
        "one_vs_highest(selection_rate, shortfall) <= 5",
    ],
)
def test_training_lists_the_rule_and_does_not_call_it_met(condition):
    model = PolicyClassifier(LogisticRegression(), parse(f"require hard: {condition}"))
    with pytest.warns(UserWarning, match="hard"):
        model.fit(
            REQUISITIONS[["y_pred"]],
            REQUISITIONS.y_pred,
            sensitive_features=REQUISITIONS[["g", "job"]],
        )
    assert model.result_.verdict == "fail"


def test_lint_asks_for_an_uncontrolled_rule_beside_it():
    def advice(more):
        policy = parse(f'split job into "x" < 1 <= "y" require {RATIO} >= 0.9 {more}')._typed
        return [own.message for own in advise(policy, datetime.date.min)]

    assert ["a control can carry the bias" in own for own in advice("")] == [True]
    assert advice("warn one_vs_all(selection_rate) <= 0.1") == []


def test_an_editor_offers_and_explains_the_words():
    def offered(text):
        return {own.text for own in suggest(text, len(text))}

    head = "syntax 2 groups g within region\nrequire one_vs_rest(tpr"
    assert {"z", "smd", "shortfall"} <= offered(f"{head}, ")
    assert "controlling" in offered(f"{head}) ")
    assert offered(f"{head}) controlling ") == {"for"}
    assert offered(f"{head}) controlling for (job, ") == {"g", "region"}
    text = f"{head}, z) controlling for size <= 2"
    assert "standard errors" in meaning_at(text, text.index("z)"))
    assert "Mantel-Haenszel" in meaning_at(text, text.index("controlling"))
    assert "number of people" not in meaning_at(text, text.index("size"))
