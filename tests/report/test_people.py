"""What a report opens with, for a reader who knows no statistics. Figures are worked by hand."""

import re

import pandas as pd
import pytest

import fairpolicy

NEUTRAL = 'positive outcome "would repay" positive decision "are approved"'
WORDS = f"{NEUTRAL} higher is better for selection_rate"
# For each group: true positives, false negatives, false positives and true negatives.
LOANS = {"a": (60, 40, 10, 90), "b": (180, 20, 60, 140), "c": (40, 10, 10, 40)}


def outcomes(rules, groups=LOANS, words=WORDS, **settings):
    classes = [(1, 1), (1, 0), (0, 1), (0, 0)]
    rows = [
        (name, *own, count)
        for name, counts in groups.items()
        for own, count in zip(classes, counts, strict=True)
    ]
    table = pd.DataFrame(rows, columns=["g", "y_true", "y_pred", "n"])
    return fairpolicy.parse(f"syntax 2 groups g {words} {rules}").check(
        table, count="n", **settings
    )


def opening(result):
    return " ".join(re.split(r"\n\n(?:[A-Z]+  |require|warn|Note:|Scores)", str(result))[0].split())


def test_every_format_opens_with_the_same_sentences(credit, rendered):
    told = (
        "Of people who would repay, 72.7% of the group “under 25” (64 of 88) are approved, against "
        "89.4% of the group “25 or over” (547 of 612). The gap is 16.7 points, and the policy "
        "allows 8. At the higher rate, about 15 more people in the group “under 25” would have "
        "been approved."
    )
    for text in (str(credit), rendered(credit).text):
        assert text.index(told) < text.index("What next:") < text.index("equal_opportunity")
        assert "Worse off: the group “under 25”." in text[:300]


def test_formulas_and_fractions_wait_for_the_technical_part(credit, rendered):
    for_people, technical = rendered(credit).text.split("Technical details")
    assert not re.search(r"\w_[a-oq-z]|\*|one_vs|tpr|\b0\.\d\d", for_people)
    assert "max(one_vs_all(tpr)) is 0.1665" in technical
    assert not re.search("Waivers|Who is left out|Notes", for_people)


@pytest.mark.parametrize(
    ("rule", "worse_off", "told"),
    [
        (
            "max(one_vs_all(fpr)) <= 8%",
            "a",
            "Of people who would not repay, 10.0% of the group “g: a” (10 of 100) are approved, "
            "against 30.0% of the group “g: b” (60 of 200). The gap is 20.0 points, and the policy "
            "allows 8. At the higher rate, about 20 more people in the group “g: a” would have",
        ),
        (
            "one_vs_all(1 - tpr) < 0.3",
            "a",
            "40.0% of the group “g: a” (40 of 100) are not approved, against 10.0% of the group "
            "“g: b” (20 of 200). The gap is 30.0 points, and the policy allows less than 30. At "
            "the lower rate, about 30 more people in the group “g: a” would have been approved.",
        ),
        (
            "0.7 <= tpr",
            "a",
            "60.0% of the group “g: a” (60 of 100) are approved. The policy asks for at least 70%. "
            "At that rate, about 10 more people in the group “g: a” would have been approved.",
        ),
        (
            "max(one_vs_all(tpr), one_vs_all(fpr)) <= 0.1",
            "a",
            "The gap is 30.0 points, and the policy allows 10.",
        ),
        (
            "max(one_vs_mean(tpr)) <= 0.1",
            "a",
            "against 80.0% of everyone together (280 of 350). The gap is 20.0 points",
        ),
        (
            "one_vs_rest(tpr, signed) >= -0.1",
            "a",
            "against 88.0% of everyone else (220 of 250). The first minus",
        ),
        (
            'one_vs_group(selection_rate, "b", ratio) >= 80%',
            "a",
            "The lower figure is 58.3% of the higher, and the policy asks for at least 80%. At the "
            "higher rate, about 50 more people in the group “g: a” would have been approved.",
        ),
        (
            "max(one_vs_all(precision)) <= 0.1",
            None,
            "does not say whether a higher precision is better for a group",
        ),
        ("one_vs_all(tpr, p_value) >= 0.05", "a", "so wide a gap, is below 0.001, and the policy"),
        (
            "overall(accuracy) >= 0.9",
            None,
            "78.6% of everyone together (550 of 700) are given the right decision",
        ),
        ("min(f1) >= 0.8", "a", "The F1 score is 0.7059 for the group “g: a”."),
        (
            "l1(one_vs_all(tpr)) <= 0.5",
            "a",
            "These two count most in the policy's score. The total of the gaps in true "
            "positive rate between any two groups is 60.0 points, and the policy allows 50 points.",
        ),
        (
            "tpr >= overall(tpr) - 0.1",
            "a",
            "The policy asks for at least 70.0%, which is the true positive rate for everyone",
        ),
    ],
)
def test_who_and_by_how_much(rule, worse_off, told):
    text = opening(outcomes(f"require {rule}"))
    assert told in text
    assert re.findall(r"Worse off: the group “g: (\w)", text) == [worse_off] * bool(worse_off)


def test_a_weighted_score_names_its_groups_and_its_value_without_weights(credit):
    assert re.search(
        r"72\.5% of the group “male & under 25” .* “female & 25 or over”.* These two "
        r"count most in the policy's score\. With small groups counting for more, the score is "
        r"[\d.]+ points, and the policy allows 5 points\. Without weights it is 19\.0 points\.",
        opening(credit),
    )


@pytest.mark.parametrize(
    ("words", "told"),
    [
        ("", "Of people who have a negative outcome, 10.0% of the group “g: a” (10 of 100) are g"),
        (
            'positive outcome "defaulted" positive decision "get a call"',
            "Of all except the people who defaulted, 10.0% of the group “g: a” (10 of 100) get a",
        ),
        ('positive decision "get a call"', "would have been among those who get a call;"),
        ('positive outcome "would not repay"', "Of people who would repay, 10.0%"),
    ],
)
def test_any_words_make_a_true_sentence(words, told):
    assert told in opening(outcomes("require one_vs_all(fpr) <= 0.1", words=words))


@pytest.mark.parametrize(
    ("counts", "rule", "told"),
    [
        ((7266, 8074), "max(one_vs_all(m)) <= 8%", "72.66% .* 80.74% .* is 8.08 points"),
        ((7199, 8000), "max(one_vs_all(m)) <= 8%", "71.99% .* 80.00% .* is 8.01 points"),
        ((7201, 8000), "max(one_vs_all(m)) < 8%", "is 7.99 points"),
        ((7200, 8000), "max(one_vs_all(m)) <= 8%", "72.0% .* is 8.0 points"),
        ((3999, 5000), "min(one_vs_all(m, ratio)) >= 80%", "is 79.98% of the higher"),
        ((1, 9999), "max(one_vs_all(m)) <= 8%", "0.01% .* 99.99%"),
    ],
)
def test_no_figure_seems_to_contradict_its_verdict(check, counts, rule, told):
    groups = {"a": (counts[0], 10_000), "b": (counts[1], 10_000)}
    assert re.search(told, opening(check(f"m = selection_rate require {rule}", groups)))


@pytest.mark.parametrize(
    ("rules", "groups", "told"),
    [
        (
            "require one_vs_all(tpr) <= 0.5",
            LOANS | {"d": (0, 0, 5, 5)},
            "In the group “g: d”, the data hold no people who would repay, so the true "
            "positive rate cannot be measured. Data with such people would settle it.",
        ),
        ("require one_vs_all(tpr) <= 0.5", {"a": LOANS["a"]}, "in a second group would settle it"),
        ('require one_vs_group(tpr, "z") <= 0.5', LOANS, "z has no rows.*that group would settle"),
        (
            "confidence 95% require max(one_vs_all(tpr)) <= 0.32",
            LOANS,
            r"this gap is between [\d.]+ and [\d.]+ points.* more rows would show a pass",
        ),
        (
            "require one_vs_all(tpr) <= 0.5",
            LOANS | {None: (1, 1, 1, 1)},
            r"4 of 704 rows unknown.*Complete data would settle.*Not judged.* 4 people \(0\.6%\)",
        ),
    ],
)
def test_what_is_missing_and_what_would_settle_it(rules, groups, told):
    text = opening(outcomes(rules, groups))
    assert text.startswith("INCONCLUSIVE") and "Worse off" not in text
    assert re.search(told, text)


def test_what_qualifies_a_verdict_stands_beside_it(rendered):
    rules = """exclude rows where g in "x" up to 100% because "Withdrawn."
        ignore groups where size < 150 because "Few."
        require gap: one_vs_all(tpr) <= 0.1 waive gap until 2031-01-01 because "Retraining."
        require size > 5 warn fpr < 0.2"""
    result = outcomes(rules, LOANS | {"x": (25, 25, 25, 25)}, as_of="2030-01-01")
    for text in (opening(result), rendered(result).text.split("The policy's rules")[0]):
        for said in (
            "PASS WITH WAIVERS AND WARNINGS",
            "Gap is waived for the groups by g, until 2031-01-01. Reason: Retraining.",
            "Excluded: 100 rows (12.5%). Reason: Withdrawn.",
            "Not judged: “g: c” (100 people). Reason: Few.",
            'Set by the caller, and not covered by the policy: counts from "n".',
        ):
            assert said in text


@pytest.mark.parametrize("name", ["nyc-ll144", "nyc-ll144@2"])
@pytest.mark.parametrize(("hired", "label"), [(32, "MEASURED WITH WARNINGS"), (50, "MEASURED")])
def test_no_success_where_there_is_no_pass_mark(rendered, name, hired, label):
    rows = [(sex, race, n, 100) for sex, n in (("f", hired), ("m", 50)) for race in "ab"]
    table = pd.DataFrame(rows, columns=["sex", "race", "hired", "applied"])
    result = fairpolicy.load(name).check(table, count="applied", selected="hired")
    shown = rendered(result)
    assert result.passed and str(result).startswith(f"{label}  ")
    assert label in shown.text[:60] and "PASS" not in shown.text
    assert not any("fp-pass" in own.get("class", "") for _, own in shown.tags)
    assert ("The lower figure is 64.0% of the higher" in shown.text) == (hired == 32)


@pytest.mark.parametrize(
    ("rule", "label"),
    [
        ("max(one_vs_all(tpr)) <= 1", "MEASURED"),
        ("tpr >= 0 and 2 > overall(fpr)", "MEASURED"),
        ("tpr > 0", "PASS"),
        ("tpr >= 0 and fpr < 0.9", "PASS"),
        ("max(one_vs_all(tpr)) weighted by size <= 1", "PASS"),
        ("one_vs_mean(tpr, signed) >= -0.5", "PASS"),
    ],
)
def test_only_a_rule_that_any_value_meets_has_no_pass_mark(rule, label):
    assert str(outcomes(f"require {rule}")).split()[0] == label


@pytest.mark.parametrize(
    ("condition", "ends", "states"),
    [
        ("max(one_vs_all(tpr)) <= 0.15", (0.75, 0.9), ["outside", "", ""]),
        ("max(one_vs_all(fpr)) <= 0.15", (0.15, 0.3), ["outside", "", ""]),
        ("one_vs_highest(fnr) <= 0.15", (0.1, 0.25), ["outside", "", ""]),
        ("one_vs_all(1 - tpr, ratio) >= 0.4", (0.1, 0.25), ["outside", "", ""]),
        ("one_vs_mean(tpr) <= 0.05", (0.75, 0.85), ["outside", "apart", ""]),
        ("one_vs_all(base_rate + precision) <= 0.05", (1.27857, 1.32857), ["apart", "apart", ""]),
    ],
)
def test_the_range_starts_from_the_best_off_group(condition, ends, states):
    marks = outcomes(f"require {condition}")._charted.charts.gauges[0].marks
    assert marks[0].ends == pytest.approx(ends, abs=1e-5)
    assert [mark.state for mark in marks] == states


@pytest.mark.parametrize(
    ("metric", "outside"),
    [
        ("fpr", {"African-American", "Caucasian"}),
        ("fnr", {"African-American", "Caucasian", "Hispanic"}),
    ],
)
def test_compas_blames_the_groups_that_are_flagged_more(outside_data, metric, outside):
    policy = fairpolicy.parse(
        'groups race ignore groups where size < 100 because "Few."'
        f"require max(one_vs_all({metric})) <= 8% higher is worse for selection_rate"
    )
    result = policy.check(
        outside_data("compas.csv"), y_true="two_year_recid", y_score="decile_score", threshold=5
    )
    marks = result._charted.charts.gauges[0].marks
    assert {mark.name for mark in marks if mark.state == "outside"} == outside


def test_of_many_strata_the_widest_gap_leads():
    selected = {at: 10 if at == 17 else 40 for at in range(30)}
    rows = [(at, g, n, 100) for at, own in selected.items() for g, n in (("a", own), ("b", 60))]
    table = pd.DataFrame(rows, columns=["site", "g", "hired", "n"])
    policy = fairpolicy.parse("groups g within site require one_vs_all(selection_rate) <= 0.1")
    text = opening(policy.check(table, count="n", selected="hired"))
    assert re.search(r"checks fail\. Fails, by g, where site is 17\..* 27 more checks", text)
