"""Classes in turn, `macro` and the top of each list, against scikit-learn and plain Python."""

import json
from functools import partial

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame
from sklearn import metrics as sk
from sklearn.tree import DecisionTreeClassifier

import fairpolicy
from tests.reference import naive_designs as naive

CLASSES = ["cat", "dog", "fox"]
EACH = 'in each of "cat", "dog", "fox"'
HEAD = f"groups g positive outcome when y_true {EACH} positive decision when y_pred {EACH}"
R = np.random.default_rng(0)
T = pd.DataFrame(
    {"g": R.choice(["a", "b"], 600), "y_true": R.choice(CLASSES, 600, p=[0.6, 0.3, 0.1])}
)
T["y_pred"] = np.where(R.random(600) < 0.7, T.y_true, R.choice(CLASSES, 600))
T["w"], T["x"] = R.uniform(0.5, 2, 600), R.integers(0, 3, 600)
LIBRARY = {"tpr": sk.recall_score, "precision": sk.precision_score, "f1": sk.f1_score}


def by_group(function, table=T, weighted=False):
    return [
        function(rows.y_true, rows.y_pred, sample_weight=rows.w if weighted else None)
        for _, rows in table.groupby("g")
    ]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", LIBRARY)
def test_each_class_and_their_mean_match_scikit_learn(name, weighted):
    policy = fairpolicy.parse(f"{HEAD} confidence 90% require {name} > 0 require macro({name}) > 0")
    result = policy.check(T, sample_weight="w" if weighted else None).to_dict()
    each = np.array(by_group(partial(LIBRARY[name], average=None), weighted=weighted))
    assert [group["metrics"][name] for group in result["groups"]] == pytest.approx(each.T.ravel())
    macro = by_group(partial(LIBRARY[name], average="macro"), weighted=weighted)
    for group, expected in zip(result["groups"], macro, strict=False):
        low, high = group["intervals"][f"macro({name})"]
        assert (
            low < group["metrics"][f"macro({name})"] == pytest.approx(expected) and high > expected
        )
    assert [rule.get("cutoff") for rule in result["rules"]] == [*CLASSES, None]


def test_a_rule_on_outcomes_alone_holds_for_each_class():
    result = fairpolicy.parse(f"{HEAD} require base_rate >= 20%").check(T)
    assert result.rules.verdict.tolist() == ["pass", "pass", "fail"]


def test_the_two_lists_may_be_in_any_order():
    text = f"{HEAD} require min(tpr) > 0 require min(macro(f1)) > 0"
    turned = text.replace(EACH, 'in each of "Fox", "cat", "dog"', 1)
    one, other = (fairpolicy.parse(each).check(T).rules.value.tolist() for each in (text, turned))
    assert one == pytest.approx(other)


def test_a_class_that_a_group_lacks_leaves_the_mean_undefined():
    table = T[(T.g == "a") | (T.y_true != "fox")]
    for text in (f"{HEAD} require macro(tpr) > 0", "groups g require balanced_accuracy > 0"):
        result = fairpolicy.parse(text).check(table)
        assert result.verdict == "inconclusive"
        assert "lack one of the classes" in result.rules.reason[0]


@pytest.mark.parametrize("weighted", [False, True])
def test_balanced_accuracy_among_many_classes_is_scikit_learn_s(weighted, cli, write, tmp_path):
    text = "groups g confidence 95% require balanced_accuracy > 0.5 require accuracy > 0.5"
    policy, weights = fairpolicy.parse(text), "w" if weighted else None
    expected = by_group(sk.balanced_accuracy_score, weighted=weighted)
    frame = policy.frame(
        y_true=T.y_true, y_pred=T.y_pred, sensitive_features=T.g, sample_weight=T.get(weights)
    )
    assert frame.by_group.balanced_accuracy.tolist() == pytest.approx(expected)
    for result in (policy.check(T, sample_weight=weights), policy.check(frame)):
        assert result.passed and result.groups.balanced_accuracy.tolist() == pytest.approx(expected)
    files = write("p.fair", text), write("t.csv", T.to_csv(index=False))
    assert (
        cli("check", *files, "--pack", tmp_path / "p.zip").code
        == cli("show", tmp_path / "p.zip").code
        == 0
    )
    assert str(policy.scan(T, ["g", "x"])) and str(policy.tradeoff(T))
    with pytest.raises(fairpolicy.DataError, match="needs all classes"):
        MetricFrame(
            metrics=policy.metrics, y_true=T.y_true, y_pred=T.y_pred, sensitive_features=T.g
        )


def test_a_rate_of_one_class_still_needs_that_class_named():
    with pytest.raises(fairpolicy.DataError, match="which value is positive"):
        fairpolicy.parse("groups g require balanced_accuracy > 0 and tpr > 0").check(T)


def test_the_hint_for_a_fixed_outcome_can_be_followed():
    text = f"groups g positive decision when y_pred {EACH} require tpr > 0"
    with pytest.raises(fairpolicy.DataError) as caught:
        fairpolicy.parse(text).check(T, pos_label="cat")
    assert fairpolicy.parse(f"{text} {caught.value.hint.partition(': ')[2]}").check(T).passed


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("require macro(tpr) > 0", "lists none"),
        (f"{HEAD} require macro(selection_rate) > 0", "decisions against outcomes"),
        (f"{HEAD} require auc > 0", "the same for every class"),
        (f'{HEAD} ignore groups where positives < 5 because "Few."', "other groups for each class"),
        (HEAD.replace('"fox"', '"owl"', 1), "the same classes"),
        (HEAD.replace('"fox"', '"fox" against "owl"', 1), "none can stand after `against`"),
        ("positive decision when s in top 100% per q", "neither a share below 100%"),
        ("confidence 95% positive decision when s in top 1 per q", "cluster by q"),
        ("positive decision when s in top 1 per s", "cannot be the lists|both the scores"),
    ],
)
def test_refused(text, problem):
    with pytest.raises(fairpolicy.PolicyError, match=problem):
        fairpolicy.parse(text)


def test_every_tool_takes_classes(cli, write, tmp_path):
    text = f"{HEAD} confidence 90% require each: max(one_vs_all(tpr)) <= 0.001"
    whole = f"{text} require all: max(one_vs_all(macro(f1))) <= 0.001"
    policy = fairpolicy.parse(whole)
    files = write("p.fair", whole), write("t.csv", T.to_csv(index=False))
    checked = cli("check", *files, "--format=json", "--pack", tmp_path / "p.zip")
    assert json.loads(cli("show", tmp_path / "p.zip", "--format=json").out) == json.loads(
        checked.out
    )
    result = policy.check(T)
    recalls = np.array(by_group(partial(sk.recall_score, average=None)))
    page = result.to_markdown()
    assert "Of people who are in fact “" in page and " are classed as “" in page
    assert "True positive rate of each class, by g" in page
    assert f"| fox | {recalls[0, 2]:.1%} | {recalls[1, 2]:.1%} |" in page
    frame = policy.frame(y_true=T.y_true, y_pred=T.y_pred, sensitive_features=T.g)
    assert policy.check(frame).rules.value.tolist() == result.rules.value.tolist()
    X = pd.get_dummies(T.y_pred)
    model = DecisionTreeClassifier().fit(X, T.y_pred)
    by_model = policy.check_model(model, X, T.y_true, sensitive_features=T.g)
    assert by_model.rules.value.tolist() == result.rules.value.tolist()
    strict = fairpolicy.parse(whole.replace("confidence 90%", ""))
    for why in (strict.why(T, "x"), strict.why_model(model, X, T.y_true, sensitive_features=T.g)):
        gaps = {gap["cutoff"]: abs(gap["gap"]) for gap in why.gaps if gap.get("cutoff")}
        assert gaps and gaps == pytest.approx(
            {name: abs(np.diff(recalls[:, CLASSES.index(name)])[0]) for name in gaps}
        )
    assert str(policy.scan(T, ["g", "x"])) and str(policy.tradeoff(T))
    assert "class-averaged F1 score" in policy.explain()
    watched = fairpolicy.parse(f"{text} monitor day by week from 2026-01-05 until 2026-02-01")
    assert "fox" in json.dumps(
        watched.monitor(T.assign(day="2026-01-06"), as_of="2026-02-02").to_dict()
    )
    assert fairpolicy.diff(policy, fairpolicy.parse(whole.replace("0.001", "0.1"))).to_dict()[
        "never_stricter"
    ]


L = pd.DataFrame(
    {"q": R.integers(0, 40, 300), "g": R.choice(["a", "b", None], 300), "s": R.integers(0, 12, 300)}
)
L["y_true"] = R.integers(0, 2, 300)


def rates_in_lists(rows, amount, with_ties):
    chosen = pd.Series(naive.in_top(rows.to_dict("records"), "s", "q", amount, with_ties))
    return chosen.groupby(rows.g.to_numpy()).mean().tolist()


@pytest.mark.parametrize("end", ["top", "bottom"])
@pytest.mark.parametrize("amount", [1, 3, 0.1, 0.5])
def test_the_top_of_each_list_with_and_without_ties(end, amount):
    text = f"""groups g positive decision when s in {end} {amount} per q require selection_rate > 0
        exclude rows where y_true in "1" up to 100% because "Adverts." """
    result = fairpolicy.parse(text).check(L)
    rows = L[L.y_true == 0].assign(s=lambda table: table.s * (1 if end == "top" else -1))
    expected = [*rates_in_lists(rows, amount, False), *rates_in_lists(rows, amount, True)]
    assert result.groups.selection_rate.tolist() == pytest.approx(expected)


def test_lists_in_other_tools(cli, write, tmp_path):
    text = """groups g positive decision when s in top 2 per q confidence 90% cluster by q
        ignore unknown because "Not given." metric hit = mean(y_pred * y_true)
        require max(one_vs_all(tpr)) <= 0.001 require hit > 0"""
    policy = fairpolicy.parse(text)
    files = write("p.fair", text), write("t.csv", L.to_csv(index=False))
    checked = cli("check", *files, "--format=json", "--pack", tmp_path / "p.zip")
    assert json.loads(cli("show", tmp_path / "p.zip", "--format=json").out) == json.loads(
        checked.out
    )
    assert "top 2 per q with ties" in checked.out and "the same q" in policy.explain()
    frame = policy.frame(y_true=L.y_true, y_score=L.s, sensitive_features=L.g, values=L[["q"]])
    assert policy.check(frame).rules.value.tolist() == policy.check(L).rules.value.tolist()
    assert str(policy.tradeoff(L)) and str(policy.why(L.assign(x=L.q % 2), "x"))
    for table, settings, problem in [
        (L.replace({"q": {3: None}}), {}, '"q" is blank'),
        (L.assign(n=2), {"count": "n"}, "ranks single rows"),
    ]:
        with pytest.raises(fairpolicy.DataError, match=problem):
            policy.check(table, **settings)


# In each list of 12, a holds the places 1 to 3, and the two groups share the last four.
PLACES = pd.DataFrame(
    {"q": np.repeat(range(20), 12), "g": list("aaabbbbaabab" + "aaabbbbababa") * 10}
)
PLACES["place"] = PLACES.index % 12 + 1
RATIO = "groups g require min(one_vs_all(selection_rate, ratio)) >= 80% positive decision when"


def obstacles(text, table):
    result = fairpolicy.parse(text).check(table, count=1)
    return result.verdict, [caution["kind"] for caution in result.cautions]


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("where", ["per q", "within q"])
def test_the_top_of_a_column_of_places_never_passes(first, where):
    table = PLACES.assign(place=PLACES.place - 1 + first)
    assert obstacles(f"{RATIO} place in top 4 {where}", table) == (
        "inconclusive",
        ["scores_are_places"],
    )
    assert obstacles(f"{RATIO} place in bottom 3 {where}", table) == ("fail", [])
    assert obstacles(f"{RATIO} place in top 4 {where}", table.assign(place=table.place * 2)) == (
        "pass",
        [],
    )


@pytest.mark.parametrize("sort", ["q", "g"])
def test_lists_that_each_hold_one_group_never_pass(sort, monkeypatch):
    monkeypatch.setattr("fairpolicy.inputs.tabulate.rank_symptoms._FIRST_ROWS", 24)
    text, table = f"{RATIO} place in bottom 3 per q", PLACES.sort_values(sort)
    padded = table.assign(q=np.where(table.g == "a", "", "00") + table.q.astype(str))
    assert obstacles(text, table) == ("fail", [])
    assert obstacles(text, padded) == ("inconclusive", ["groups_never_compete"])
    assert obstacles(f'{text} allow groups_never_compete because "So."', padded)[0] == "pass"


@pytest.mark.parametrize("space", [" ", "\t", "\u00a0", "\u3000"])
def test_spaces_part_no_list_in_a_file_or_a_frame(space, write):
    table = PLACES.assign(q="q" + PLACES.q.astype(str) + np.where(PLACES.g == "a", "", space))
    for data in (table, write("t.csv", table.to_csv(index=False))):
        assert obstacles(f"{RATIO} place in bottom 3 per q", data) == ("fail", [])


@pytest.mark.parametrize("scores", [60 - PLACES.place / 2, 1 / PLACES.place])
def test_the_built_in_takes_no_scores_for_ranks(scores):
    table = PLACES.assign(query=PLACES.q, rank=scores)
    result = fairpolicy.load("ranking-exposure").check(table, sensitive_features="g", count=1)
    assert not result.passed
    assert result.to_dict()["rules"][1]["obstacles"] == ["no_events"]


def test_the_index_of_a_filtered_frame_is_no_count(tmp_path):
    table = PLACES[PLACES.q % 7 > 0].drop_duplicates(["q", "g"])
    table = table.drop(columns="place").assign(y_pred=np.arange(len(table)) % 3 % 2)
    table.to_parquet(tmp_path / "t.parquet")
    table.to_csv(tmp_path / "t.csv")
    policy = fairpolicy.parse("groups g pair by q require max(one_vs_all(selection_rate)) <= 0.5")
    for data in (table, tmp_path / "t.parquet", tmp_path / "t.csv"):
        assert policy.check(data).groups["size"].tolist() == [17, 17]


@pytest.mark.parametrize(
    ("stray", "line"),
    [
        (None, 'ignore unknown up to 20% because "So."'),
        ("A", ""),
        ("a2", 'merge g in "a2" into "a"'),
        ("house", 'exclude rows where g in "house" up to 100% because "So."'),
    ],
)
def test_only_the_judged_groups_count_as_mixing(stray, line):
    table = PLACES.assign(q=PLACES.g + PLACES.q.astype(str))
    table["g"] = table.g.mask(table.place == 2, stray)
    assert obstacles(f"{RATIO} place in bottom 3 per q {line}", table)[1] == [
        "groups_never_compete"
    ]


def test_a_third_group_with_lists_to_itself_never_passes():
    table = PLACES.assign(g=PLACES.g.mask(PLACES.q < 5, "c"))
    assert obstacles(f"{RATIO} place in bottom 3 per q", table)[1] == ["groups_never_compete"]


@pytest.mark.parametrize("where", ["4 per q", "20%"])
def test_places_are_known_despite_gaps_and_a_stray_number(where):
    table = PLACES if "per" in where else PLACES.assign(place=PLACES.index + 1)
    table = table.assign(place=table.place.mask(table.index == 30, -1)).drop([5, 17, 41, 66])
    assert obstacles(f"{RATIO} place in top {where}", table)[1] == ["scores_are_places"]


def test_marks_out_of_a_hundred_are_no_places():
    marks = [0, 100, *np.random.default_rng(0).integers(0, 101, 98)]
    assert obstacles(f"{RATIO} place in top 20%", PLACES[:100].assign(place=marks))[1] == []


def test_one_class_may_be_always_right_but_not_all():
    table = T.assign(y_pred=T.y_true.mask((T.y_true == "cat") & (T.index % 5 == 0), "dog"))
    text = f"{HEAD} require tpr > 0.5"
    assert obstacles(text, table) == ("pass", [])
    assert obstacles(text, T.assign(y_pred=T.y_true))[1] == ["decisions_are_outcomes"]


def test_a_refusal_counts_as_a_miss_after_against():
    table = T.assign(y_pred=T.y_pred.mask(T.index % 7 == 0, "refused"))
    with pytest.raises(fairpolicy.DataError, match="goes after `against`"):
        fairpolicy.parse(f"{HEAD} require tpr > 0").check(table)
    policy = fairpolicy.parse(f'{HEAD} against "refused" m = macro(f1) require m > 0')
    found = [group["metrics"]["m"] for group in policy.check(table).to_dict()["groups"][:2]]
    assert found == pytest.approx(
        [
            sk.f1_score(rows.y_true, rows.y_pred, labels=CLASSES, average="macro")
            for _, rows in table.groupby("g")
        ]
    )
    assert 'in turn, and never "refused"' in " ".join(policy.explain().split())
    stricter = fairpolicy.parse(f"{HEAD} m = macro(f1) require m > 0")
    assert fairpolicy.diff(stricter, policy).change not in ("equivalent", "stricter")


def test_a_class_in_another_spelling_is_refused():
    table = T.replace({"y_true": {"fox": "red fox"}, "y_pred": {"fox": "red_fox"}})
    with pytest.raises(fairpolicy.DataError, match="not written alike"):
        fairpolicy.parse("groups g require one_vs_all(accuracy) <= 1").check(table)


@pytest.mark.parametrize("never", CLASSES)
def test_an_obstacle_at_any_class_stands_against_their_mean(never):
    table = T.assign(y_pred=T.y_pred.replace(never, CLASSES[CLASSES.index(never) - 1]))
    assert obstacles(f"{HEAD} require macro(tpr) > 0.1", table) == (
        "inconclusive",
        ["one_decision"],
    )
