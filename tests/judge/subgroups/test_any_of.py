"""`any … of`, wherever a grouping may stand."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, count, selection_rate
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

import fairpolicy
from fairpolicy.editors.completion import suggest
from tests.reductions.people import policy_mixture
from tests.reference import naive_subgroups as naive

ATTRIBUTES = ["sex", "region", "age"]
PLANTED = {"region": "north", "age": "young"}
UNKNOWN = 'ignore unknown up to 20% because "x"'


def name(group):
    return " & ".join(f"{attribute} = {value}" for attribute, value in group.items())


def by_name(result):
    return {own["group"][0]: own for own in result.to_dict()["groups"]}


def test_verdicts_agree_with_the_naive_evaluator(people, policy):
    seen = set()
    for seed in range(18):
        depth, metric = seed % 3 + 1, ["selection_rate", "tpr", "fpr"][seed // 3 % 3]
        limit, has_strata = [0.05, 0.25, 0.45][seed // 2 % 3], seed % 4 == 0
        data = people(900, gap=[0.5, 0.0][seed % 2], seed=seed, blank=0.1)
        vector = f"one_vs_rest({metric})" if seed % 5 else f"max(one_vs_rest({metric}))"
        rules = f"{UNKNOWN} {'within shop' * has_strata} require {vector} <= {limit}"
        found = policy(rules, depth, least=60).check(data).to_dict()["rules"]
        parts = [own for _, own in data.groupby("shop")] if has_strata else [data]
        strata = [own.to_dict("records") for own in parts]
        expected = naive.judge(strata, ATTRIBUTES, depth, 60, metric, limit)
        for own, (verdict, widest, judged, failing) in zip(found, expected, strict=True):
            counts = own["subgroups"]["judged"], own["subgroups"]["failing"]
            assert (own["verdict"], *counts) == (verdict, judged, failing)
            assert own["value"] == pytest.approx(widest) or (seed % 5 and verdict != "pass")
            seen.add(verdict)
    assert seen == {"pass", "fail", "inconclusive"}


def test_each_group_has_the_values_of_its_own_rows(people, policy):
    data = people(600, blank=0.1).assign(w=lambda own: 1 + own.index % 3 / 7)
    rules = """weigh rows by w require min(auc) >= 0 require min(share) >= 0
        lead = one_vs_rest(mean_score, signed) to_all = one_vs_mean(tpr, ratio)
        apart = one_vs_rest(auc, signed)"""
    groups = by_name(policy(rules, 3, least=1).check(data))
    expected = list(naive.subgroups(data.to_dict("records"), ATTRIBUTES, 3))
    assert len(groups) == len(expected) == 7 + 16 + 12

    def mean(rows, column):
        return np.average(rows[column], weights=rows.w)

    def auc(rows):
        return roc_auc_score(rows.y_true, rows.y_score, sample_weight=rows.w)

    for group, *sides in expected:
        inside, outside = map(pd.DataFrame, sides)
        tprs = [mean(own[own.y_true == 1], "y_pred") for own in (inside, data)]
        wanted = {
            "size": len(inside),
            "share": len(inside) / len(data.dropna(subset=list(group))),
            "apart": auc(inside) - auc(outside),
            "lead": mean(inside, "y_score") - mean(outside, "y_score"),
            "to_all": tprs[0] / tprs[1],
        }
        assert {key: groups[name(group)]["metrics"][key] for key in wanted} == pytest.approx(wanted)


def test_a_blank_is_unknown_and_stays_in_the_groups_that_do_not_use_it(people, policy):
    data, rule = people(gap=0, blank=0.1), "require one_vs_rest(selection_rate) <= 0.2"
    result, blank = policy(rule).check(data), int(data.sex.isna().sum())
    assert result.verdict == "inconclusive"
    assert by_name(result)["age = old"]["size"] == (data.age == "old").sum()
    (account,) = result.to_dict()["accounts"]
    assert (account["unknown"], account["ignored"], account["judged"]) == (blank, 0, 4000 - blank)
    assert policy(f"{rule} {UNKNOWN}").check(data).passed


def test_only_people_in_no_judged_group_count_as_ignored(policy):
    rows = [("f", "north", "old", 80), ("m", "south", "old", 80), ("x", "east", "young", 7)]
    data = pd.DataFrame(rows, columns=[*ATTRIBUTES, "n"]).assign(y_pred=[1, 0, 1])
    (account,) = policy().check(data, count="n").to_dict()["accounts"]
    assert (account["ignored"], account["judged"]) == (7, 160)


def test_a_cap_holds_of_each_subgroup(people, policy):
    data = people(gap=0)
    gone = (data.region == "north") & (data.age == "young") & (data.index % 2 == 0)
    rules = """require one_vs_rest(selection_rate) <= 0.2
        exclude rows where gone in "1" up to {}% because "x" """
    result = policy(rules.format(30)).check(data.assign(gone=gone.astype(int)))
    assert result.verdict == "inconclusive"
    assert f"of the rows of {name(PLANTED)} (" in str(result)
    assert result.to_dict()["excluded"][0]["rows"] == gone.sum()
    assert policy(rules.format(60)).check(data.assign(gone=gone.astype(int))).passed


def test_an_undefined_subgroup_blocks_a_pass(people, policy):
    data = people(gap=0)
    data.loc[(data.region == "north") & (data.age == "young"), "y_true"] = 0
    result = policy("require max(one_vs_rest(tpr)) <= 0.5").check(data)
    assert result.verdict == "inconclusive"
    assert "In the group “region: north & age: young”, the data hold no" in str(result)


@pytest.mark.parametrize(
    "rule",
    [
        "one_vs_rest(selection_rate) <= 0.1",
        "max(one_vs_mean(selection_rate), one_vs_mean(base_rate)) <= 0.1",
        "0.8 <= min(one_vs_rest(selection_rate, ratio))",
        "selection_rate >= 0.4 or size < 10",
        "selection_rate >= overall(selection_rate) - 0.1 and min(size) > 5",
    ],
)
def test_reports_name_the_worst_once(rule, people, policy):
    result = policy(f"require {rule}", depth=3).check(people())
    (found,) = result.to_dict()["rules"]
    assert [own["group"] for own in found["subgroups"]["worst"]] == [PLANTED]
    assert found["subgroups"]["failing"] == 1 + found["subgroups"]["worst"][0]["copies"]
    for report in (str(result), result.to_markdown(), result.to_html()):
        assert "35 subgroups were judged" in report
        assert "region: north & age: young" in report.replace("&amp;", "&")


def test_the_report_leads_with_what_is_shown_and_not_with_luck(people, policy):
    lucky = pd.DataFrame({"sex": "x", "region": "west", "age": "old", "y_pred": [0] * 4})
    data = pd.concat([people(), lucky])
    result = policy("require max(one_vs_rest(selection_rate)) <= 0.1", least=2).check(data)
    assert result.to_dict()["rules"][0]["decided_by"] == [["sex = x"]]
    assert "of the group “region: north & age: young”" in str(result).split("What next")[0]


@pytest.mark.parametrize(
    ("rules", "says"),
    [
        ("require one_vs_rest(selection_rate) <= 0.04", "Chance leaves it open for"),
        ("require max(selection_rate) - min(selection_rate) <= 0.5", "PASS"),
        ("require one_vs_rest(selection_rate, shortfall) <= 150", "PASS"),
        ("require size >= 1", "23 subgroups were judged"),
        ('ignore groups where size > 1 because "x" require tpr > 0', "No group is left"),
        ("gap = max(one_vs_all(tpr)) require gap <= 0.2 across sex", "PASS"),
        ("positive decision when y_score > 0.3, 0.4 require tpr > 0.1", "at the cut-off 0.4"),
        ("positive decision when y_score in top 50% require tpr > 0.1", "PASS"),
        (
            "require r: tpr > 0.9 waive r across any 2 of (age, sex, region) "
            'until 2999-01-01 because "x"',
            "WAIVED",
        ),
    ],
)
def test_other_rules(rules, says, people, policy):
    result = policy(rules).check(people(gap=0))
    assert says in str(result)
    assert "any 2 of" in result.to_html()


def test_it_is_not_the_intersection_of_its_attributes(people, policy):
    counts = {"any 2 of (region, age)": 11, "region * age": 6, "any 1 of (region, age)": 5}
    result = policy(f"require min(size) > 0 across {', '.join(counts)}").check(people())
    assert counts.items() <= result.groups.grouping.value_counts().to_dict().items()


def test_a_pack_is_judged_again(cli, write, people, policy, tmp_path):
    rules = (
        "require one_vs_rest(tpr) <= 0.1 warn auc > 0.5 warn auc > 0.5 across sex * region * age"
    )
    files = write("p.fair", str(policy(rules))), write("d.csv", people(1500).to_csv())
    ran = cli("check", *files, "--pack", tmp_path / "p.zip", "--format", "json")
    again = cli("show", tmp_path / "p.zip", "--format", "json")
    assert (again.code, json.loads(again.out)) == (ran.code, json.loads(ran.out))
    assert "Worst subgroups" in cli("show", write("r.json", ran.out), "-v").out
    assert "any 2 of" in cli("check", *files, "--format", "junit").out
    assert "23 groups are judged alike" in " ".join(
        cli("explain", files[0], "--data", files[1]).out.split()
    )


def test_frames_and_models_agree_with_the_table(people, policy):
    data, stated = people(), pickle.loads(pickle.dumps(policy()))
    features, expected = data[ATTRIBUTES], stated.check(data).to_dict()["rules"]
    model = DecisionTreeClassifier().fit(data[["y_pred"]], data.y_pred)
    inputs = {"y_true": data.y_true, "y_pred": data.y_pred, "sensitive_features": features}
    for result in (
        stated.check(stated.frame(**inputs)),
        stated.check(MetricFrame(metrics=stated.metrics, **inputs)),
        stated.check_model(model, data[["y_pred"]], sensitive_features=features),
    ):
        assert result.to_dict()["rules"] == expected
    bare = MetricFrame(metrics={"selection_rate": selection_rate, "count": count}, **inputs)
    with pytest.raises(fairpolicy.DataError, match="its groups would have to be merged"):
        stated.check(bare)


def test_an_example_pools_its_entries(cli, write, policy):
    # Each entry is within 0.27 of the other three, and "f" is 0.4 below "m".
    given = """given sex = ["f", "f", "m", "m"], region = ["a", "b", "a", "b"],
        age = ["x", "y", "y", "x"], selection_rate = [0.2, 0.2, 0.6, 0.6]"""
    rules = f"""require near: one_vs_rest(selection_rate) <= 0.39
        require far: one_vs_rest(selection_rate) <= 0.41 example "e" {given} fails near passes far
        example "unnamed" given selection_rate = [0.2, 0.2, 0.6, 0.6] passes near"""
    assert cli("test", write("p.fair", str(policy(rules)))).code == 0


def test_compare_gives_verdicts_and_ranks_nobody_by_chance(people, policy):
    stated = policy("gap = max(one_vs_rest(selection_rate)) require gap <= 0.15")
    found = fairpolicy.compare(stated, {"old": people(), "new": people(gap=0)})
    assert "Models are not ranked on any 2 of (sex, region, age)" in " ".join(str(found).split())
    assert [found.results[own].verdict for own in ("old", "new")] == ["fail", "pass"]


@pytest.mark.filterwarnings("ignore:X holds the sensitive")
def test_training_holds_every_subgroup(people, policy):
    data = people(2000)
    X = pd.get_dummies(data[ATTRIBUTES]).assign(hint=data.y_pred + data.y_score)
    model = policy_mixture(LogisticRegression(), policy())
    model.fit(X, data.y_pred, sensitive_features=data[ATTRIBUTES])
    rows = data.assign(y_pred=model.predict_proba(X)[:, 1]).to_dict("records")
    gaps = [
        abs(np.subtract(*(np.mean([row["y_pred"] for row in own]) for own in sides)))
        for _, *sides in naive.subgroups(rows, ATTRIBUTES, 2)
    ]
    assert max(gaps) <= 0.1 + 1e-6


def test_diff_does_not_call_a_lower_depth_as_strict(policy):
    found = fairpolicy.diff(policy(depth=2), policy(depth=1))
    assert "no longer compares groups by any 2 of sex, region and age" in " ".join(
        str(found).split()
    )
    assert found.to_dict()["never_looser"] is not True


def test_too_many_subgroups_in_the_data(policy):
    data = pd.DataFrame({own: np.arange(300) for own in ATTRIBUTES}).assign(y_pred=1)
    with pytest.raises(fairpolicy.DataError, match="270,900 subgroups, and the limit is 200,000"):
        policy().check(data)


def test_completion():
    def offered(text):
        return {own.text for own in suggest(text, len(text))}

    start = "syntax 2 groups any 2 of (sex, age), region "
    assert "any" in offered("groups ")
    assert offered("syntax 2 groups any 2 ") == {"of"}
    assert offered(f"{start} require tpr > 0 across any 2 of (") == {"sex", "age", "region"}
