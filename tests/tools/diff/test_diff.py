"""Each expected direction follows by hand from the meaning of the two policies."""

import json

import pandas as pd
import pytest

from fairpolicy import FairPolicyError, diff, parse
from fairpolicy.language.catalog import built_ins
from fairpolicy.tools.diff import counterexamples

GAP = "max(one_vs_all(tpr))"
RULE = f"require gap: {GAP} <= 0.08"
SEX = f"groups sex {RULE}"
FLOOR = "require floor: overall(accuracy) >= 0.7"
WHY = 'because "b"'
AGE = f'groups age {RULE} split age into "young" < 25 <= "old"'
SMALL = f"{SEX} ignore groups where size < 30 {WHY}"
WAIVED = f"{SEX} waive gap until 2030-01-01 {WHY}"
NAMED = 'groups race * sex require one_vs_group(tpr, ["a", "b"], signed) >= -0.1'

# old, new, and words from the sentence that tells of it
LOOSER = [
    (SEX, SEX.replace("0.08", "0.1"), "at most 10 percentage points; before, at most 8 percentage"),
    (SEX, SEX.replace("0.08", "0.0801"), "is eased"),
    (SEX.replace("<=", "<"), SEX, "before, below 8"),
    (RULE, RULE.replace("0.08", "0.1"), "is eased"),
    (f"require {GAP} <= 0.08", f"require {GAP} <= 0.1", "A requirement is eased"),
    (f"groups sex, age {RULE}", SEX, "no longer compares groups by age"),
    (f"groups sex, age, sex * age {RULE}", f"groups sex, age {RULE}", "sex and age together"),
    (f"groups sex, age {RULE}", f"groups sex, age {RULE} across sex", "judged on groups by sex;"),
    (f"{SEX} {FLOOR}", SEX, "requirement `floor` is gone"),
    (f"{SEX} {FLOOR}", f"{SEX} {FLOOR}".replace("require gap", "warn gap"), "only a warning"),
    (SEX, WAIVED, "waived through 2030-01-01"),
    (WAIVED, WAIVED.replace("2030", "2031"), "before, 2030-01-01"),
    (RULE, f"{RULE} waive gap across sex until 9999-12-31 {WHY}", "on groups by sex"),
    (f"{SEX} confidence 95%", SEX, "no longer needs 95% confidence"),
    (f"{SEX} confidence 99%", f"{SEX} confidence 90%", "falls from 99% to 90%"),
    (SEX, f"{SEX} ignore unknown up to 5% {WHY}", "Up to 5% of the people"),
    (f"{SEX} ignore unknown up to 5% {WHY}", f"{SEX} ignore unknown {WHY}", "Any share"),
    (f'{SEX} expect sex in "f", "m"', SEX, "need no longer be in the data"),
    (SEX, SEX.replace("max", "mean"), "sums up the groups in a new way"),
    (SEX, f"{SEX} or overall(accuracy) >= 0.9", "is eased"),
    (f"groups sex require gap: max({GAP}, one_vs_all(fpr)) <= 0.08", SEX, "is eased"),
    (f"{SEX} require size >= 100", f"{SEX} require size >= 50", "is eased"),
    ("require auc >= 0.8 confidence 95%", "require auc >= 0.7 confidence 95%", "is eased"),
    ("require calibration_error <= 0.05", "require calibration_error <= 0.1", "is eased"),
    ("require max(one_vs_all(mae)) <= 500", "require max(one_vs_all(mae)) <= 800", "is eased"),
    ("metric wer require wer <= 0.2", "metric wer require wer <= 0.3", "is eased"),
    (NAMED, NAMED.replace("0.1", "0.2"), "is eased"),
    (
        "r = one_vs_highest(selection_rate, ratio) require f: r >= 80%",
        "r = one_vs_highest(selection_rate, ratio) require f: r >= 75%",
        "at least 75%; before, at least 80%",
    ),
]
MIXED = [
    (SEX, SMALL, "Groups are now left out where"),
    (SMALL, SMALL.replace("30", "100"), "More groups are now left out"),
    (SEX, f"{SEX} ignore groups where share < 2% {WHY}", "below 2%"),
    (AGE, AGE.replace("25", "30"), "The bands of age"),
    (AGE, AGE.replace("< 25 <=", "<= 25 <"), "The bands of age"),
    (SEX, SEX.replace(" <=", " weighted by size <="), "weights the groups in a new way"),
    (SEX, SEX.replace("tpr", "fpr"), "false positive rate"),
    (SEX, SEX.replace("sex", "age"), "now compares groups by age"),
    (SEX, f"{SEX} within job", "separately for each value of job"),
    (f"{SEX} {FLOOR}", f"{SEX} {FLOOR}".replace("0.08", "0.1").replace("0.7", "0.75"), "tightened"),
    (f'{SEX} expect sex in "f", "m", "x"', f'{SEX} expect sex in "f", "m"', "and no others"),
]
SAME = [
    (SEX, "groups Sex g = max(one_vs_all(recall)) require other: 8% >= g"),
    (SEX, "groups sex require one_vs_all(tpr) <= 0.16 / 2"),
    (f"{SEX} {FLOOR}", f"groups sex require overall(accuracy) >= 0.7 and {GAP} <= 0.08"),
    (f"groups a * b, c {RULE}", f"groups c, b * a {RULE}"),
    (f"groups a, b {RULE}", f"groups a {RULE} require {GAP} <= 0.08 across b"),
    (SEX, f"{SEX} require mean(one_vs_all(tpr)) <= 0.1 warn min(tpr) > 0.5 maximize min(tpr)"),
    (SEX, f'{SEX} {WHY} owner "o" review by 2030-01-01'),
    (SMALL, SMALL.replace("size < 30", "30 > count")),
    ("require tpr > 0.5 or fpr < 0.1", "require 0.1 > fpr or tpr > 0.5"),
    (f"score = {GAP}", "score = max(one_vs_all(recall))"),
]
UNKNOWN = [
    ("require tpr >= 0.8", "require fnr <= 0.2"),
    (SEX, SEX.replace("require", "warn")),
    (f"score = {GAP}", f"score = {GAP} weighted by size"),
    (SEX, f"{SEX} require {GAP} * 2 <= 5"),
]


def assert_confirmed(record, old, new):
    """Runs each table again, from the JSON alone."""
    for example in json.loads(json.dumps(record))["counterexamples"]:
        passing, other = (new, old) if example["passes"] == "new" else (old, new)
        table, options = pd.DataFrame(example["rows"]), example["options"]
        assert passing.check(table, **options, as_of=example["day"]).verdict == "pass"
        if example["verdict"] == "refused":
            with pytest.raises(FairPolicyError, match="expects"):
                other.check(table, **options)
        else:
            verdict = other.check(table, **options, as_of=example["day"]).verdict
            assert verdict == example["verdict"] != "pass"


@pytest.mark.parametrize(
    ("change", "old", "new", "words"),
    [("looser", *case) for case in LOOSER] + [("mixed", *case) for case in MIXED],
)
def test_a_way_to_weaken_a_policy_is_caught_said_and_shown(change, old, new, words):
    old, new = parse(old), parse(new)
    difference = diff(old, new)
    assert difference.change == change, str(difference)
    assert words in " ".join(difference.sentences)
    assert difference.to_dict()["counterexamples"][0]["passes"] == "new"
    assert_confirmed(difference.to_dict(), old, new)


def test_the_reverse_of_looser_is_stricter():
    difference = diff(parse(WAIVED), parse(SEX))
    assert difference.change == "stricter"
    assert difference.sentences == ("`gap` is no longer waived through 2030-01-01.",)
    assert_confirmed(difference.to_dict(), parse(WAIVED), parse(SEX))


@pytest.mark.parametrize(("old", "new"), SAME)
def test_another_way_to_say_the_same(old, new):
    assert diff(parse(old), parse(new)).change == "equivalent"


@pytest.mark.parametrize(("old", "new"), UNKNOWN)
def test_what_is_not_proved_is_unknown(old, new, monkeypatch):
    monkeypatch.setattr(counterexamples, "MOST_CHECKS", 20)
    difference = diff(parse(old), parse(new))
    assert difference.change == "unknown"
    assert difference.sentences


def test_each_built_in_policy_is_equivalent_to_itself():
    for name in built_ins():
        assert (diff(name, name).change, diff(name, name).sentences) == ("equivalent", ())


def test_changes_that_decide_no_verdict_are_still_told():
    old = f'policy "A" review by 2030-01-01 s = {GAP} {SMALL} '
    old += ' example "e" given tpr = [1, 1] passes gap'
    new = f'policy "B" owner "o" s = min(tpr) {SMALL} minimize {GAP}'.replace('"b"', '"c"')
    record = diff(parse(old), parse(new.replace("gap:", "parity:"))).to_dict()
    assert record["change"] == "equivalent"
    kinds = "rule ignore definition objective policy owner review example".split()
    assert [change["kind"] for change in record["changes"]] == kinds
    assert "with no end; before, through 2030-01-01" in record["changes"][-2]["sentence"]


def test_definitions_that_double_at_each_step_are_not_expanded():
    chain = "d0 = max(tpr) " + " ".join(f"d{n + 1} = max(d{n}, d{n} + 0)" for n in range(30))
    many = " ".join(f"require min(tpr) * {n} >= 0" for n in range(1, 200))
    old, new = (parse(f"{chain} {many} require d30 <= {limit}") for limit in ("1", "100%"))
    assert diff(old, new).change == "equivalent"


def test_verdicts_that_change_on_data(cli, write):
    # Selected: 8 of 10 against 6 of 10 by sex, and 7 of 10 in each age.
    rows = "f,y,1,4\nf,y,0,1\nf,o,1,4\nf,o,0,1\nm,y,1,3\nm,y,0,2\nm,o,1,3\nm,o,0,2\n"
    data = write("data.csv", f"sex,age,hired,n\n{rows}")
    text = "groups sex, age require max(one_vs_all(selection_rate)) <= "
    old, new = write("old.fair", text + "0.1"), write("new.fair", text + "0.25")
    arguments = ("diff", old, new, "--data", data, "--y-pred", "hired", "--count", "n")
    found = json.loads(cli(*arguments, "--format", "json").out)["data"]
    assert (found["old"], found["new"]) == ("fail", "pass")
    (rule,) = found["rules"]
    assert rule["grouping"] == ["sex"]
    assert rule["old"] == {
        "level": "require",
        "verdict": "fail",
        "value": pytest.approx(0.2),
        "limit": 0.1,
    }
    ran = cli(*arguments)
    assert ran.code == 0
    assert "the verdict changes from fail to pass" in ran.out
    assert "pass (0.2, limit 0.25)" in ran.out
    assert "no effect without data" in cli("diff", old, new, "--threshold", "0").err
    assert "would overwrite" in cli("diff", old, old, "--output", old).err


def test_users_text_stays_text_in_markdown(cli, write):
    old = write("old.fair", f"groups `a|b` {RULE}")
    hostile = "<img src=x> [a](http://example.org) @team | **b**"
    new = write("new.fair", f'groups `a|b` {RULE} waive gap until 2030-01-01 because "{hostile}"')
    out = cli("diff", old, new, "--format", "markdown").out
    assert out.startswith("### Policy change: looser\n")
    assert "| a\\|b | people | tpr |" in out
    for markup in (" <img", '"<img', " [a]", "@team", " **b"):
        assert markup not in out
