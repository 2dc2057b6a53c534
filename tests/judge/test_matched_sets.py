"""`pair by`, against known answers and the naive evaluator."""

import json
import random
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import fairpolicy
from tests.reference import naive_designs as naive

HEAD = "groups g pair by case"
GAP = "max(one_vs_all(selection_rate))"
FLIPS = "max(one_vs_all(selection_rate, flips))"


def pairs(gains=0, losses=0, both=0, neither=0):
    answers = [(1, 0)] * gains + [(0, 1)] * losses + [(1, 1)] * both + [(0, 0)] * neither
    cases = np.repeat(range(len(answers)), 2)
    return pd.DataFrame(
        {"case": cases, "g": ["a", "b"] * len(answers), "y_pred": np.ravel(answers)}
    )


def check(text, table, **settings):
    return fairpolicy.parse(f"{HEAD} {text}").check(table, **settings)


@pytest.mark.parametrize("subject", [GAP, FLIPS])
@pytest.mark.parametrize(("sets", "verdict"), [(58, "inconclusive"), (59, "pass")])
def test_pairs_that_never_disagree_have_the_exact_limit(subject, sets, verdict):
    result = check(f"confidence 95% require {subject} <= 0.05", pairs(both=30, neither=sets - 30))
    assert result.verdict == verdict
    assert result.to_dict()["rules"][0]["interval"][1] == pytest.approx(1 - 0.05 ** (1 / sets))


def test_ten_gains_and_two_losses():
    result = check(f"gap = {GAP} flipped = {FLIPS}", pairs(10, 2, 44, 44))
    assert result.scores.value.tolist() == pytest.approx([0.08, 0.12])


def test_equal_rates_pass_the_gap_while_every_pair_flips():
    result = check(f"require {GAP} <= 1% require {FLIPS} <= 2%", pairs(50, 50))
    assert result.rules.verdict.tolist() == ["pass", "fail"]
    assert result.rules.value.tolist() == [0, 1]


def random_rows(source):
    groups = "abc"[: source.randint(2, 3)]
    return [
        {
            "case": case,
            "place": "xy"[case % 2],
            "g": group if source.random() > 0.03 else None,
            "y_pred": int(source.random() < 0.5),
            "words": source.randint(0, 9),
        }
        for case in range(source.randint(12, 30))
        for group in groups
        for _ in range(source.choice([0, 1, 1, 1, 1, 2, 2, 3, 5]) if case > 3 else 3)
    ]


def agrees(seed):
    rows = random_rows(random.Random(seed))
    result = check(
        f"within place metric words gap = {GAP} flipped = {FLIPS} length = overall(words) "
        'rest = max(one_vs_rest(words, signed)) ignore unknown because "Lost." confidence 90%',
        pd.DataFrame(rows),
        count=1,
    ).to_dict()
    unknown = 0
    for place in "xy":
        sets, lost = naive.complete_sets([r for r in rows if r["place"] == place], "case", "g")
        unknown += lost
        found = [group for group in result["groups"] if group["stratum"] == {"place": place}]
        names = [group["group"][0] for group in found]
        rates, words = (
            [naive.mean_over_sets(sets, name, lambda row, c=column: row[c]) for name in names]
            for column in ("y_pred", "words")
        )
        assert [group["size"] for group in found] == [len(sets)] * len(names)
        assert [group["metrics"]["selection_rate"] for group in found] == pytest.approx(rates)
        flips = (
            naive.flips(sets, *two, lambda row: row["y_pred"]) for two in combinations(names, 2)
        )
        scores = {s["name"]: s["value"] for s in result["scores"] if s["stratum"]["place"] == place}
        assert scores == pytest.approx(
            {
                "gap": max(rates) - min(rates),
                "flipped": max(flips),
                "length": np.mean(words),
                "rest": max(words) - (sum(words) - max(words)) / (len(words) - 1),
            }
        )
    assert result["unknown"][0]["rows"] == unknown


@pytest.mark.parametrize("seed", range(8))
def test_the_naive_evaluator_agrees(seed):
    agrees(seed)


def test_a_set_that_lacks_a_group_is_unknown():
    table = pairs(0, 2, 49, 49).drop(index=[1, 3])  # Both sets in which "b" gained lose its row.
    result = check(f"require {GAP} <= 1%", table)
    assert (result.verdict, result.rules.value[0]) == ("inconclusive", 0)
    assert "Sets that lack a group hold 2 rows" in " ".join(result.notes)
    assert check(f'require {GAP} <= 1% ignore unknown up to 2% because "Lost."', table).passed


def test_a_stratum_with_no_complete_set_never_passes():
    table = pairs(both=40, neither=40).assign(place=["x"] * 158 + ["y"] * 2)
    table.loc[159, "case"] = 999
    text = f'within place require {GAP} <= 9% and {FLIPS} <= 9% ignore unknown because "Lost."'
    for confidence in ("", "confidence 95%"):
        result = check(f"{text} {confidence}", table)
        assert result.rules.verdict.tolist() == ["pass", "inconclusive"]
        assert result.to_html()


def test_repeating_a_set_s_rows_adds_no_evidence():
    table, text = pairs(4, 2, 30, 30), f"confidence 95% require {GAP} <= 0.05"
    once = check(text, table).to_dict()["rules"][0]["interval"]
    assert check(text, pd.concat([table] * 5)).to_dict()["rules"][0]["interval"] == once
    assert check(text, table.assign(n=5), count="n").to_dict()["rules"][0]["interval"] == once


@pytest.mark.parametrize(
    "rule",
    [
        "min(one_vs_all(selection_rate, ratio)) >= 90%",
        "one_vs_highest(selection_rate, ratio) >= 90%",
        'one_vs_group(selection_rate, "a", signed) >= -5%',
        'one_vs_group(selection_rate, "a", flips) <= 5%',
        "one_vs_mean(selection_rate) <= 3%",
        "one_vs_rest(selection_rate, ratio) >= 90%",
        "max(one_vs_all(selection_rate)) weighted by size <= 5%",
    ],
)
def test_each_comparison_uses_the_pairing(rule):
    table = pairs(both=50, neither=50)
    assert check(f"confidence 95% require {rule}", table).passed
    assert (
        check(f"confidence 95% require {rule}", pairs(0, 30, 35, 35)[::-1].pipe(swap)).verdict
        == "fail"
    )
    few = check(f"confidence 95% require {rule}", pairs(both=10, neither=10))
    assert (
        few.verdict == "inconclusive"
        and "too few matched sets" in few.rules.reason[0]
        and few.to_html()
    )


def swap(table):
    return table.assign(g=table.g.map({"a": "b", "b": "a"}))


def test_a_mean_uses_the_pairing():
    random_state = np.random.default_rng(0)
    pay = np.repeat(random_state.uniform(40, 60, 1000), 2) + random_state.normal(0, 0.2, 2000)
    table = pairs(both=1000).assign(pay=pay)
    text = "confidence 95% metric pay require max(one_vs_all(pay)) <= 0.4"
    assert check(text, table).passed
    assert fairpolicy.parse(f"groups g {text}").check(table).verdict == "inconclusive"
    assert check(text, table[:40]).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("table", "settings", "problem"),
    [
        (pairs(both=9, neither=9).assign(case=range(36)), {}, 'no value of "case" has a row for'),
        (pairs(both=9, neither=9).replace({"case": {3: None}}), {}, '"case" is blank'),
        (
            pairs(both=9, neither=9).astype({"case": str}).replace({"case": {"3": "n/a"}}),
            {},
            "no answer",
        ),
        (pairs(both=9, neither=9), {"columns": {"case": "y_pred"}}, "is measured, so it cannot"),
        (pairs(both=9, neither=9).assign(g=None), {}, "no row has a group"),
        (pairs(both=9, neither=9).assign(w=2), {"sample_weight": "w"}, "no sample weights"),
        (pairs(both=9, neither=9).drop(columns="case"), {}, "`pair by`"),
        (pairs(both=9, neither=9).assign(g=[*"abcdefghijklmnopqr"] * 2), {}, "at most 16"),
    ],
)
def test_what_cannot_be_matched_is_refused(table, settings, problem):
    with pytest.raises(fairpolicy.DataError, match=problem):
        check(f"require {GAP} <= 5%", table, **settings)


def test_flips_needs_sets():
    with pytest.raises(fairpolicy.PolicyError, match="pair by resume"):
        fairpolicy.parse(f"require {FLIPS} <= 5%")


def test_every_tool_takes_it_or_says_why_not(cli, write, tmp_path):
    text = f"{HEAD} confidence 95% require gap: {GAP} <= 5% require flipped: {FLIPS} <= 5%"
    policy, table = fairpolicy.parse(text), pairs(30, 2, 84, 84)
    table["y_score"] = table.y_pred * 0.5 + 0.1 + table.case % 3 / 10
    files = write("p.fair", text), write("t.csv", table.to_csv(index=False))
    checked = cli("check", *files, "--format=json", "--pack", tmp_path / "p.zip")
    shown = cli("show", tmp_path / "p.zip", "--format=json")
    assert (shown.code, json.loads(shown.out)) == (1, json.loads(checked.out))
    assert "one case" in policy.explain() and "flip rate" in policy.explain()
    assert "Sets" in policy.check(table).to_html()
    assert "fairpolicy why" not in cli("check", *files).out
    for row in policy.tradeoff(table).cutoffs[1:4]:
        again = policy.check(table.drop(columns="y_pred"), threshold=row["cutoff"])
        assert list(row["values"].values()) == pytest.approx(again.rules.value.tolist())
    assert fairpolicy.compare(policy, {"one": table, "other": pairs(0, 0, 99, 99)}).to_html()
    model = LogisticRegression().fit(table[["y_score"]], table.y_pred)
    X = table[["y_score"]]
    by_model = policy.check_model(model, X, sensitive_features=table[["g"]], values=table[["case"]])
    assert by_model.rules.value.tolist() == pytest.approx([0.14, 0.16])
    unpaired = fairpolicy.parse(f"groups g confidence 95% require gap: {GAP} <= 5%")
    assert fairpolicy.diff(unpaired, policy).change == "unknown"
    assert fairpolicy.diff(policy, fairpolicy.parse(text.replace("<= 5%", "<= 4%"))).to_dict()[
        "never_looser"
    ]
    for refused in (
        lambda: policy.why(table),
        lambda: policy.scan(table),
        lambda: policy.metrics,
        lambda: policy.frame(y_pred=table.y_pred, sensitive_features=table.g),
    ):
        with pytest.raises(fairpolicy.DataError, match=r"pair by|matched set"):
            refused()


def test_a_rule_may_name_an_intersection_in_another_order():
    table = pd.DataFrame(
        {"case": np.repeat(range(80), 4), "g": [*"aabb"] * 80, "h": [*"abab"] * 80}
    )
    table["y_pred"] = (table.case < 40) | ((table.case < 60) & (table.g == "a") & (table.h == "b"))
    rule = "require one_vs_group(selection_rate, {}, flips) >= 25% across {}"
    rules = rule.format('["a", "b"]', "g * h"), rule.format('["b", "a"]', "h * g")
    result = (
        fairpolicy.parse(f"pair by case confidence 90% {' '.join(rules)}").check(table).to_dict()
    )
    one, other = result["rules"]
    assert (one["value"], one["interval"]) == (0.25, other["interval"]) and other["value"] == 0.25


@pytest.mark.parametrize("confidence", ["", "confidence 95%"])
@pytest.mark.parametrize(("seeds", "kinds"), [(1, ["runs_share_luck"]), (2, [])])
def test_runs_that_share_their_seeds_never_pass_on_flips(seeds, kinds, confidence):
    draws = np.random.default_rng(0).integers(0, 2, (2000, seeds, 3))
    table = pd.DataFrame({"id": np.repeat(range(2000), 6), "g": list("aaabbb") * 2000})
    table["y_pred"] = np.broadcast_to(draws, (2000, 2, 3)).ravel()
    text = f"groups g pair by id {confidence} require one_vs_all(selection_rate, flips) <= 5%"
    result = fairpolicy.parse(text).check(table)
    assert ([each["kind"] for each in result.cautions], result.passed) == (kinds, not kinds)
