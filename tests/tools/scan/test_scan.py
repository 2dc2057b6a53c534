import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fairpolicy
from tests.inference import subgroups as simulation
from tests.reference import naive_subgroups as naive

FEATURES = ["sex", "region", "age", "shop"]
PLANTED = {"region": "north", "age": "young"}
RULE = "groups sex require max(one_vs_all(selection_rate)) <= 0.1\n"
POLICY = fairpolicy.parse(RULE)


def test_all_that_stands_out_is_what_the_naive_search_finds(people):
    data = people(2500, blank=0.05)
    policy = fairpolicy.parse(f"{RULE} warn min(tpr) > 0.1")
    found = policy.scan(data, FEATURES).to_dict()
    every = list(naive.subgroups(data.to_dict("records"), FEATURES, 3))
    risk, expected = 0.05 / (2 * 2 * len(every)), {}
    for metric in ("selection_rate", "tpr"):
        for group, inside, outside in every:
            gap, low, high = naive.difference(inside, outside, metric, risk)
            if low > 0 or high < 0:
                expected[metric, *group.items()] = [len(inside), gap, low, high]
    assert found["subgroups"] == len(every)
    assert [own["group"] for own in found["findings"]] == [PLANTED, PLANTED]
    folded = [
        (f["metric"], *g.items()) for f in found["findings"] for g in [f["group"], *f["copies"]]
    ]
    assert sorted(folded) == sorted(expected)
    for own in found["findings"]:
        figures = [own["size"], own["value"] - own["rest"], *own["interval"]]
        assert figures == pytest.approx(expected[own["metric"], *own["group"].items()])


def test_nothing_found_says_what_could_be_missed(people):
    data = people(2000, gap=0)
    scan = POLICY.scan(data, FEATURES, depth=2)
    every = list(naive.subgroups(data.to_dict("records"), FEATURES, 2))
    large = [own[1:] for own in every if len(own[1]) >= 400]
    limits = [naive.difference(*own, "selection_rate", 0.025 / len(every)) for own in large]
    widest = max(max(-low, high) for _, low, high in limits)
    assert scan.findings == []
    first = scan.to_dict()["metrics"][0]["missed"][0]
    assert first == {"size": 400, "groups": len(large), "gap": pytest.approx(widest)}
    for report in (str(scan), scan.to_html()):
        assert (
            f"missed a gap of up to {widest * 100:.1f} points in a subgroup of at least 400"
            in report
        )


def test_two_causes_are_two_findings_worst_first(people):
    data = people(20_000, gap=0.15)
    data.loc[(data.sex == "f") & (data.shop == "x") & (data.index % 2 == 0), "y_pred"] = 0
    groups = [own["group"] for own in POLICY.scan(data, FEATURES).findings]
    assert groups == [{"sex": "f", "shop": "x"}, PLANTED]


@pytest.mark.parametrize(("group", "gap"), simulation.PLANTED)
def test_a_planted_group_comes_first(group, gap):
    assert [own[0] for own in simulation.People().planted(2, group, gap)] == [group] * 2


@pytest.mark.parametrize("syntax", ["", "syntax 2\n"])
def test_the_lines_make_a_policy_that_the_model_fails(syntax, people):
    data = people(gap=0).rename(columns={"region": "home region"})
    data["age"] = 18 + data.index % 40
    data.loc[(data.age < 28) & (data["home region"] == "north"), "y_pred"] = 0
    scan = fairpolicy.parse(syntax + RULE).scan(data, ["sex", "home region", "age"])
    (finding,) = scan.findings
    assert finding["group"] == {"home region": "north", "age": "under 28"}
    assert 'cut at its quartiles, into "under 28", "28 to 37", "38 to 47" and "48 and' in str(scan)
    assert fairpolicy.parse(syntax + RULE).check(data).passed
    result = fairpolicy.parse(syntax + RULE + "\n".join(finding["lines"])).check(data)
    assert result.verdict == "fail"
    assert result.to_dict()["rules"][1]["decided_by"] == [["north", "under 28"]]


@pytest.mark.parametrize(
    "numbers",
    [
        np.random.default_rng(0).normal(size=4000),
        np.random.default_rng(0).lognormal(0, 6, 4000),
        np.append(np.arange(3998) / 1e6, [1e308, -1e308]),
    ],
)
def test_bands_are_quartiles(numbers):
    data = pd.DataFrame({"x": numbers, "y_pred": np.arange(4000) % 2})
    bands = POLICY.scan(data, "x").to_dict()["bands"]["x"]
    edges = [float(label.split()[0]) for label in bands[1:]]
    assert [(numbers < edge).mean() for edge in edges] == pytest.approx(
        [0.25, 0.5, 0.75], abs=0.011
    )


def test_a_row_with_a_count_is_that_many_people(people):
    data = people().assign(x=lambda own: (own.index % 50) ** 2 // 100)[
        ["x", "region", "age", "y_pred"]
    ]
    counted = data.value_counts().rename("n").reset_index()
    ours, theirs = (
        POLICY.scan(data, list(data)[:3]),
        POLICY.scan(counted, list(data)[:3], count="n"),
    )
    assert (ours.findings, ours.to_dict()["bands"]) == (theirs.findings, theirs.to_dict()["bands"])


def test_it_follows_the_statements_on_rows(people):
    data = people(8000).assign(
        years=lambda own: np.where(own.age == "young", 20, 50) + own.index % 20
    )
    data.loc[data.shop == "y", "y_pred"] = data.y_true
    policy = fairpolicy.parse(
        """syntax 2 within shop split years into "young" < 45 <= "old" confidence 99%
        exclude rows where sex in "m" up to 100% because "x" merge region in "north" into "N"
        positive decision "are hired" when y_pred in "1" against "0" groups region * years
        require min(selection_rate) > 0 monitor day by week from 2026-01-05 until 2027-01-03"""
    )
    (finding,) = policy.scan(data).findings
    rows = data.query("sex == 'f' and shop == 'x' and region == 'north' and age == 'young'")
    assert (finding["group"], finding["stratum"]) == (
        {"region": "N", "years": "young"},
        {"shop": "x"},
    )
    assert finding["counts"] == [rows.y_pred.sum(), len(rows)]
    assert "of this group (101 of 354) are hired" in finding["sentences"][1]


@pytest.mark.parametrize(
    "metric",
    [
        "auc",
        "mean_score",
        "brier",
        "calibration_error",
        "f1",
        "balanced_accuracy",
        "cost(fp=1, fn=3)",
        "wer",
    ],
)
def test_any_metric(metric, people):
    data = people(gap=0)
    data["y_pred"] = data.y_true.where(data.index % 10 > 0, 1 - data.y_true)
    inside = (data.region == "north") & (data.age == "young")
    data.loc[inside, ["y_pred", "y_score"]] = (
        np.array([1, 0.9]) - data.loc[inside, ["y_pred", "y_score"]]
    )
    data["wer"] = data.y_score
    text = f"metric wer groups sex require min({metric}) >= 0\n"
    first = fairpolicy.parse(text).scan(data, FEATURES, depth=2).findings[0]
    assert first["group"] == PLANTED
    assert fairpolicy.parse(text + "\n".join(first["lines"])).check(data).verdict == "fail"


def test_what_was_not_measured_is_said(people):
    assert "NOTHING SEARCHED" in str(POLICY.scan(people(20), FEATURES))
    assert "Caution: Everybody is selected" in str(POLICY.scan(people().assign(y_pred=1), FEATURES))
    data = people().assign(y_true=lambda own: own.y_true * (own.region != "east"))
    said = str(fairpolicy.parse("require min(tpr) > 0").scan(data, ["region", "sex"]))
    assert "could not be compared for 3 subgroups" in said


def test_the_command_exits_0_in_each_format(cli, write, people):
    data = people().replace({"north": "<b>n</b>\x1b"})
    files = write("p.fair", RULE), write("d.csv", data.to_csv())
    ran = {
        f: cli("scan", *files, "--features", "sex,region,age", "--format", f)
        for f in ("text", "json", "html")
    }
    assert {own.code for own in ran.values()} == {0}
    assert "<b>n" not in ran["html"].out
    assert "\x1b" not in ran["text"].out + ran["html"].out
    assert json.loads(ran["json"].out)["findings"] == POLICY.scan(data, FEATURES[:3]).findings
    assert "NO FINDING" in cli("scan", *files, "--depth", "1").out


def test_the_first_schema_keeps_its_keys(people):
    kept = json.loads((Path(__file__).parents[2] / "samples" / "scan-1.json").read_bytes())
    now = POLICY.scan(people(), FEATURES).to_dict()
    for of in (lambda s: s, lambda s: s["findings"][0], lambda s: s["metrics"][0]["missed"][0]):
        assert of(kept).keys() <= of(now).keys()


@pytest.mark.parametrize(
    ("text", "features", "says"),
    [
        (RULE, ["regoin"], "Did you mean"),
        (RULE, [], "needs the names"),
        ("require min(tpr) > 0", None, "needs the names"),
        ("require min(size) > 0", FEATURES, "it reads none"),
        (f"{RULE} within shop", FEATURES, "under the policy's `within`"),
        (f"syntax 2 {RULE} confidence 95% cluster by shop", ["sex"], "allow for `cluster by`"),
        (RULE, ["name", "other", "sex"], '"other" alone has 4,000 values'),
    ],
)
def test_refused(text, features, says, people):
    data = people().assign(name=lambda own: "n" + own.index.astype(str), other=lambda own: own.name)
    with pytest.raises(fairpolicy.DataError) as caught:
        fairpolicy.parse(text).scan(data, features)
    assert says.lower() in str(caught.value).lower()


def test_too_many_features_are_refused_before_the_file_is_opened():
    with pytest.raises(fairpolicy.DataError, match="and the limit is 200,000"):
        POLICY.scan("no such file.csv", [f"a{at}" for at in range(60)])


def test_compas_comes_down_to_a_handful(outside_data):
    policy = fairpolicy.parse("require max(one_vs_all(fpr)) <= 0.1")
    settings = {"y_true": "two_year_recid", "y_score": "decile_score", "threshold": 5}
    features = ["sex", "age", "race", "priors_count", "c_charge_degree"]
    found = policy.scan(outside_data("compas.csv"), features, **settings).to_dict()
    assert found["metrics"][0]["standing_out"] > 150
    assert 3 <= len(found["findings"]) <= 7
    race = next(own for own in found["findings"] if own["group"] == {"race": "African-American"})
    assert race["counts"] == [805, 805 + 990]  # ProPublica's table


@pytest.mark.parametrize("syntax", ["", "syntax 2 "])
@pytest.mark.parametrize("kind", ["frame", "csv", "parquet"])
@pytest.mark.parametrize("text", ["NA", "<20%"])
def test_a_text_among_numbers_is_a_value_of_its_own(tmp_path, syntax, kind, text):
    """Each of 100 incomes has 10 of 20 selected, "Exempt" 100 of 200, and the text 20 of 200."""
    rows = [(str(income), at % 2) for income in range(100) for at in range(20)]
    rows += [("Exempt", at % 2) for at in range(200)] + [(text, int(at < 20)) for at in range(200)]
    data = pd.DataFrame(rows, columns=["income", "y_pred"])
    if kind != "frame":
        getattr(data, f"to_{kind}")(tmp_path / f"d.{kind}", index=False)
        data = tmp_path / f"d.{kind}"
    found = fairpolicy.parse(syntax + RULE).scan(data, "income").to_dict()
    (finding,) = found["findings"]
    assert (finding["group"], finding["counts"]) == ({"income": text}, [20, 200])
    assert finding["rest"] == pytest.approx(0.5)
    assert found["subgroups"] == 6
    assert found["bands"]["income"] == ["under 25", "25 to 49", "50 to 74", "75 and over"]
    rules = f"{syntax}groups income\n" + "\n".join(finding["lines"])
    assert fairpolicy.parse(rules).check(data).to_dict()["rules"][0]["decided_by"] == [[text]]


def test_a_number_that_is_written_another_way_does_not_become_a_group():
    data = pd.DataFrame({"x": [*map(str, range(99)), "1,200"], "y_pred": [0, 1] * 50})
    with pytest.raises(fairpolicy.DataError, match="1,200"):
        POLICY.scan(data, "x")
