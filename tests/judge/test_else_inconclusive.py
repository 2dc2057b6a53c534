"""`else inconclusive if`: a miss that the second condition excuses is no fail, and no pass."""

import pandas as pd
import pytest
from scipy.stats import fisher_exact

import fairpolicy

RATIO = "one_vs_all(selection_rate, ratio) >= 80%"
RULE = f"{RATIO} else inconclusive if one_vs_all(selection_rate, p_value) >= 0.05"


def people(**groups):
    """Each group as (selected, applicants), with one row a person."""
    rows = [(g, int(at < k)) for g, (k, of) in groups.items() for at in range(of)]
    return pd.DataFrame(rows, columns=["g", "y_pred"])


def judged(rule, table, more=""):
    (found,) = fairpolicy.parse(f"groups g require {rule} {more}").check(table).to_dict()["rules"]
    return found


@pytest.mark.parametrize(("size", "verdict"), [(1000, "fail"), (20, "inconclusive")])
def test_three_quarters(size, verdict):
    a, b = size * 12 // 20, size * 9 // 20
    rule = judged(RULE, people(a=(a, size), b=(b, size)))
    assert (rule["verdict"], rule["value"], rule["limit"]) == (verdict, pytest.approx(0.75), 0.8)
    chance = fisher_exact([[a, size - a], [b, size - b]]).pvalue
    assert rule["parts"][1]["value"] == pytest.approx(chance)
    assert ("leaves a miss open where the p-value" in rule["reason"]) == (verdict == "inconclusive")


def test_a_limit_that_is_met_passes_whatever_the_second_condition_says():
    assert judged(RULE, people(a=(5000, 10_000), b=(4500, 10_000)))["verdict"] == "pass"
    undefined = f'{RATIO} else inconclusive if min(one_vs_group(selection_rate, "z")) > 0'
    assert judged(undefined, people(a=(5, 10), b=(5, 10)))["verdict"] == "pass"
    assert judged(undefined, people(a=(9, 10), b=(1, 10)))["verdict"] == "inconclusive"


def test_it_goes_value_by_value():
    # The significant pair meets the limit, and the pairs that miss it are not significant.
    table = people(a=(5000, 10_000), b=(4500, 10_000), c=(1, 4))
    assert judged(RULE, table)["verdict"] == "inconclusive"
    rule = judged(RULE, pd.concat([table, people(d=(300, 1000))]))
    assert (rule["verdict"], rule["value"]) == ("fail", pytest.approx(0.6))


def test_nothing_excuses_a_group_for_which_the_second_condition_has_no_value():
    rule = 'selection_rate >= 0.5 else inconclusive if one_vs_group(selection_rate, "a") < 1'
    assert judged(rule, people(a=(9, 10), b=(1, 10)))["verdict"] == "inconclusive"
    assert judged(rule, people(a=(1, 10), b=(9, 10)))["verdict"] == "fail"


def test_under_confidence_a_pass_is_as_hard_as_without_it():
    table, more = people(a=(500, 1000), b=(490, 1000)), "confidence 95%"
    excused = judged(f"{RATIO} else inconclusive if overall(selection_rate) < 0.1", table, more)
    assert excused["verdict"] == "pass"
    assert excused["interval"][0] == pytest.approx(judged(RATIO, table, more)["interval"][0])


def test_an_or_keeps_its_meaning():
    either = RULE.replace("else inconclusive if", "or")
    assert judged(either, people(a=(12, 20), b=(9, 20)))["verdict"] == "pass"
    old, new = (fairpolicy.parse(f"groups g require r: {rule}") for rule in (either, RULE))
    assert fairpolicy.diff(old, new).change == "stricter"
    plain = fairpolicy.parse(f"groups g require r: {RATIO}")
    assert "a miss now is inconclusive if" in " ".join(fairpolicy.diff(plain, new).sentences)


@pytest.mark.parametrize(
    ("table", "flags"),
    [
        (people(**{str(age): (6 if age < 40 else 2, 10) for age in range(20, 60)}), []),
        (people(**dict.fromkeys(["M", "male", "man", "boy"], (6, 10)), f=(3, 10), w=(3, 10)), []),
        (
            pd.concat(people(m=(6, 10), f=(3, 10)).assign(job=f"j{job}") for job in range(20)),
            ["--control-features=job"],
        ),
    ],
    ids=["raw ages", "spellings", "requisitions"],
)
def test_four_fifths_gives_no_pass_where_no_single_pair_is_significant(table, flags, cli, write):
    path = write("d.csv", table.to_csv(index=False))
    assert cli("check", "four-fifths", path, "--sensitive-features=g", *flags).code == 3


def test_it_holds_of_subgroups_and_is_monitored_without_its_test():
    table = people(a=(900, 1000), b=(100, 1000)).assign(h=["x", "y"] * 1000, day="2026-01-15")
    lead = 'groups any 2 of (g, h) confidence 95% ignore groups where size < 5 because "few" '
    for size, verdict in ((100, "fail"), (5000, "inconclusive")):
        rule = f"require selection_rate >= 0.5 else inconclusive if size < {size}"
        assert fairpolicy.parse(lead + rule).check(table).verdict == verdict
    span = "confidence 95% monitor day by month from 2026-01-01 until 2026-12-31"
    watched = fairpolicy.parse(f"groups g {span} require {RULE}").monitor(table, as_of="2026-02-01")
    assert watched.verdict == "fail"
    assert [part["condition"] for part in watched.to_dict()["not_monitored"]] == [
        "one_vs_all(selection_rate, p_value) >= 0.05"
    ]


def test_an_excuse_cannot_take_ignored_groups_out_of_a_limit_on_counts():
    with pytest.raises(fairpolicy.PolicyError, match="only counts can leave a miss open"):
        fairpolicy.parse("require size >= 30 else inconclusive if selection_rate > 0.9")


def test_a_reference_group_does_not_refute_the_excuse_of_one_number():
    # 6 of 10 against 4 of 10 has a p-value of 0.66.
    table = pd.DataFrame({"g": ["a", "b"], "n": [10, 10], "k": [6, 4]})
    policy = fairpolicy.parse("""groups g require max(one_vs_all(selection_rate)) <= 0.1
        else inconclusive if one_vs_group(selection_rate, "a", p_value) >= 0.05""")
    assert policy.check(table, count="n", selected="k").verdict == "inconclusive"


def test_a_pass_does_not_demand_the_second_condition():
    rule = judged(RULE, people(a=(5000, 10_000), b=(4500, 10_000)))
    assert "must be at least 0.8" in rule["reason"]
    assert "must be at least 0.05" not in rule["reason"]
