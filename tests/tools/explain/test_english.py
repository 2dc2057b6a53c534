import pytest

from fairpolicy.language.compiler import compile_policy
from fairpolicy.language.english import amount, describe, describe_rule
from fairpolicy.language.metrics import METRICS
from fairpolicy.language.units import Unit
from fairpolicy.language.vocabulary import AGGREGATIONS, COMPARISONS, usage

GAPS = "gaps in true positive rate between any two groups"
GAP = GAPS.replace("gaps", "gap")


def english(expression, before=""):
    return describe(compile_policy(f"{before} x = {expression}").definitions["x"])


def clause(condition, before=""):
    return describe(compile_policy(f"{before} require {condition}").rules[0].condition)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("recall", "for each group, the true positive rate"),
        ("1 - tpr", "for each group, the false negative rate"),
        ("1 - selection_rate", "for each group, the rate of negative decisions"),
        ("overall(auc)", "the AUC for everyone together"),
        ("max(one_vs_all(tpr))", f"the largest {GAP}"),
        ("lq(one_vs_all(tpr), 1)", f"the total of the {GAPS}"),
        ("lq(one_vs_all(tpr), 3)", f"the total at power 3 of the {GAPS}"),
        ("top_mean(one_vs_all(tpr), 0.25)", f"the average of the largest 25% of the {GAPS}"),
        (
            "max(one_vs_all(tpr)) weighted by inverse_size",
            f"the largest {GAP} (small groups counting for more)",
        ),
        (
            "share_above(one_vs_all(tpr), 0.1) weighted by size",
            f"the share of the {GAPS} that are above 10 percentage points "
            "(small groups counting for less)",
        ),
        (
            'one_vs_group(fpr, ["White", "Male"], ratio)',
            "for each other group, the ratio of the group's false positive rate to that of the "
            'group "White" and "Male"',
        ),
        (
            "(tpr + fpr) * 2",
            "for each group, (the true positive rate plus the false positive rate) times 2",
        ),
        ("-overall(mae)", "minus the mean absolute error for everyone together"),
    ],
)
def test_expressions(expression, expected):
    assert english(expression) == expected


@pytest.mark.parametrize(
    ("condition", "ending"),
    [
        ("max(one_vs_all(tpr)) <= 0.08", "is at most 8 percentage points"),
        ("0.01 > max(one_vs_all(tpr))", "is below 1 percentage point"),
        ("max(one_vs_all(tpr)) weighted by size <= 0.08", "is at most 8 percentage points"),
        ("max(one_vs_all(auc)) <= 0.08", "is at most 0.08"),
        ("max(one_vs_all(tpr), one_vs_all(mae)) <= 0.08", "is at most 0.08"),
        ("one_vs_all(tpr, ratio) >= 0.8", "is at least 80%"),
        ("one_vs_all(tpr, p_value) > 5%", "is above 0.05"),
        ("size >= 1000", "is at least 1,000"),
    ],
)
def test_a_limit_is_said_in_the_unit_of_its_value(condition, ending):
    assert clause(condition).endswith(ending)


def test_a_limit_is_never_rounded():
    assert amount(0.0800000001, Unit.PERCENT) == "8.00000001%"
    assert amount(0.07, Unit.PERCENT) == "7%"
    assert amount(1e300) == "1e+300"


def test_a_rule_says_its_force_and_its_groups():
    policy = compile_policy(
        "groups sex, age, sex * age within job "
        "require max(one_vs_all(tpr)) <= 5% warn size >= 30 or share > 2% across sex"
    )
    assert describe_rule(policy, policy.rules[0]) == (
        f"The largest {GAP} must be at most 5 percentage points. This is judged on groups by sex, "
        "by age, and by sex and age together, separately for each value of job."
    )
    assert describe_rule(policy, policy.rules[1]) == (
        "For each group, at least one of these should hold: the size is at least 30, or the share "
        "of people is above 2%. This is judged on groups by sex, separately for each value of job."
    )


def test_grouping_of_and_and_or_survives():
    assert clause("(size > 1 or size > 2) and size > 3") != clause(
        "size > 1 or size > 2 and size > 3"
    )


def test_groups_and_pairs_each_get_their_own_for_each():
    text = clause("size > 1 and one_vs_all(tpr) < 0.1")
    assert text.startswith("for each group, the size is above 1; and for each pair of groups, ")


def test_every_built_in_has_words_of_its_own():
    calls = [usage(name) for name in (*COMPARISONS, *AGGREGATIONS, "cost", "all_in_one", "abs")]
    texts = [english(text) for text in (*calls, *(METRICS.keys() - {"cost"}))]
    assert len(set(texts)) == len(texts)
    assert not [text for text in texts if set(text) & set("_{}`")]


def test_doubling_definitions_stay_short():
    doubling = "d0 = tpr " + " ".join(f"d{n + 1} = d{n} + d{n}" for n in range(45))
    assert len(english("max(d45)", doubling)) < 1500


@pytest.mark.parametrize(
    ("text", "rest"),
    [
        (" + ".join(["tpr"] * 2000) + " < 1", "more terms"),
        (f"max({', '.join(['tpr'] * 2000)}) < 1", "more values"),
        (" or ".join(["tpr < 1"] * 2000), "more conditions"),
    ],
    ids=["sum", "arguments", "conditions"],
)
def test_a_long_list_is_cut_and_says_so(text, rest):
    said = clause(text)
    assert rest in said
    assert len(said) < 3000
