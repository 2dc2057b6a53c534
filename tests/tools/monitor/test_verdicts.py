"""What passes, what raises an alarm, and why the rest is inconclusive."""

import pandas as pd
import pytest

import fairpolicy
from tests.tools.monitor.feeds import FAIR, GAP, HEAD, UNFAIR, feed, last, monday, verdicts, watch

TPR = "require tpr_gap: max(one_vs_all(tpr)) <= 0.1 "


def causes(result):
    return [own["causes"] for own in last(result)]


def test_the_verdict_is_that_of_the_last_finished_period():
    data = feed([FAIR, FAIR, UNFAIR])
    assert (watch(data, 2).verdict, watch(data, 2).first_alarm) == ("pass", None)
    result = watch(data, 3)
    assert (verdicts(result), result.first_alarm, bool(result)) == ("ppf", "2026-W04", False)
    assert last(result)[0]["value"] == pytest.approx(0.3)
    sunday = fairpolicy.parse(HEAD + GAP).monitor(data, count="n", as_of="2026-01-25")
    assert verdicts(sunday) == "pp"
    assert "no finished week of the span: 4,000 rows" in str(sunday)
    with pytest.raises(fairpolicy.VerdictError, match="The alarm was raised in 2026-W04"):
        result.raise_for_verdict()


@pytest.mark.parametrize(
    ("unit", "labels"),
    [("year", ["2025"]), ("quarter", ["2025-Q4"]), ("month", ["2025-12"]), ("week", ["2026-W01"]),
     ("day", ["2025-12-31", "2026-01-01"])],
)  # fmt: skip
def test_periods_are_whole_and_labelled(unit, labels):
    head = HEAD.replace("week from 2026-01-05", f"{unit} from 2025-12-31")
    periods = watch(feed([UNFAIR], day="2025-12-31"), 0, head=head).to_dict()["periods"]
    assert [own["period"] for own in periods[:2]] == labels
    assert periods[0]["verdict"] == "fail"


def test_nothing_passes_before_the_span_or_after_it():
    data = feed([FAIR] * 52)
    assert (watch(data, 0).verdict, verdicts(watch(data, 0))) == ("inconclusive", "")
    assert "has not finished" in watch(data, -3).to_html()
    assert watch(data, 51).passed
    ended = watch(data, 60)
    assert (ended.verdict, verdicts(ended)) == ("inconclusive", "p" * 52)
    assert "Renew the policy" in str(ended)


@pytest.mark.parametrize(
    ("weeks", "expected", "said"),
    [
        ([FAIR, FAIR], "ppii", "the feed has stopped after 2026-W03"),
        ([FAIR, {}, {}, FAIR], "piip", "the feed has a gap after 2026-W02"),
        ([{}] * 9 + [FAIR], "iiii", "the feed has not started"),
    ],
)
def test_a_period_with_no_rows_is_inconclusive(weeks, expected, said):
    result = watch(feed(weeks), 4)
    (rule,) = result.to_dict()["periods"][2]["rules"]
    assert (verdicts(result), rule["causes"]) == (expected, ["no_rows"])
    assert said in rule["reason"]
    assert "no rows" in result.to_html()


def test_a_feed_that_thins_is_an_obstacle():
    data = feed([FAIR, FAIR, FAIR, {"female": (300, 600), "male": (300, 600)}])
    result = watch(data, 4)
    assert (verdicts(result), causes(result)) == ("pppi", [["not_covered"]])
    allowed = watch(data, 4, GAP + ' allow thin_period because "Holidays."')
    assert str(allowed).startswith("PASS WITH CAUTIONS")


def test_a_vanished_group_blocks_a_pass_and_hides_no_alarm():
    third = FAIR | {"other": (1000, 2000)}
    result = watch(feed([FAIR, third, *[FAIR] * 40]), 42)
    assert (verdicts(result), causes(result)) == ("pp" + "i" * 40, [["group_missing"]])
    assert "no rows for the group “sex: other”" in str(result)
    assert verdicts(watch(feed([third, UNFAIR]), 2)) == "pf"


def test_a_vanished_stratum_blocks_a_pass():
    data = pd.concat([feed([FAIR, FAIR], region="north"), feed([FAIR], region="south")])
    result = watch(data, 2, f"{GAP} within region")
    assert (verdicts(result), causes(result)) == ("pi", [[], ["group_missing"]])


def test_a_small_group_is_judged_once_a_window_holds_enough_of_it():
    text = f'{GAP} ignore groups where size < 100 because "Few."'
    assert verdicts(watch(feed([FAIR | {"other": (1, 1)}, FAIR]), 2, text)) == "pp"
    result = watch(feed([FAIR | {"other": (0, 30)}] * 4), 4, text)
    assert (verdicts(result), last(result)[0]["window"]["periods"]) == ("pppf", 4)


def test_a_window_that_ignores_a_group_shows_nothing_for_it():
    text = f'{GAP} ignore groups where share < 1% because "Few."'
    weeks = [FAIR | {"other": (1, 2)}] * 3 + [FAIR | {"other": (25, 50)}]
    assert verdicts(watch(feed(weeks), 4, text)) == "pppi"


def test_small_strata_are_ignored():
    small = feed([{"female": (0, 2), "male": (2, 2)}] * 2, region="south")
    data = pd.concat([feed([FAIR] * 2, region="north"), small])
    text = f'{GAP} within region ignore strata where size < 50 because "Few."'
    assert [own["stratum"] for own in last(watch(data, 2, text))] == [{"region": "north"}]
    assert watch(data, 2, text).passed


def waiting(weeks, share=1):
    data = feed(weeks)
    late = data[data.day == data.day.max()]
    arrived = data.assign(n=data.n.where(data.day < data.day.max(), data.n * (1 - share)))
    blank = late.assign(y_true=pd.array([None] * len(late), "Int64"), n=late.n * share)
    return pd.concat([arrived, blank]).round({"n": 0})


@pytest.mark.parametrize("when", ["", "positive outcome when y_true >= 1"])
def test_outcomes_that_have_not_arrived_hold_up_only_the_rules_that_read_them(when):
    result = watch(waiting([FAIR, FAIR]), 2, GAP + TPR + when)
    assert (verdicts(result), causes(result)) == ("pi", [[], ["outcomes_pending"]])
    assert "not yet arrived for 4,000 of 4,000 people" in str(result)
    assert verdicts(watch(waiting([FAIR, UNFAIR]), 2, GAP + TPR + when)) == "pf"
    assert causes(watch(waiting([FAIR]), 1, GAP + TPR + when)) == [[], ["outcomes_pending"]]


def test_some_outcomes_may_be_lacking_if_the_policy_allows_it():
    text = TPR + 'ignore unknown up to 15% because "Late."'
    assert verdicts(watch(waiting([FAIR, FAIR], 0.1), 2, text)) == "pp"
    assert verdicts(watch(waiting([FAIR, FAIR], 0.1), 2, TPR)) == "pi"
    assert verdicts(watch(waiting([FAIR, UNFAIR], 0.2), 2, text)) == "pi"
    then_fair = pd.concat(
        [waiting([FAIR, FAIR | {"female": (20, 2000)}], 0.2), feed([{}, {}, FAIR])]
    )
    assert verdicts(watch(then_fair, 3, text)) == "pip"


def test_caps_hold_in_each_period():
    text = GAP + 'ignore unknown up to 10% because "Voluntary."'
    result = watch(feed([FAIR] * 9 + [FAIR | {None: (500, 1000)}]), 10, text)
    assert (verdicts(result), causes(result)) == ("p" * 9 + "i", [["not_covered"]])
    data = pd.concat([feed([FAIR] * 9, status="ok"), feed([{}] * 8 + [FAIR], status="void")])
    text = GAP + 'exclude rows where status in "void" up to 20% because "Void."'
    assert verdicts(watch(data, 9, text)) == "p" * 8 + "i"


def test_rows_with_no_date_count_against_each_period():
    data = pd.concat([feed([FAIR, FAIR]), feed([{"female": (0, 400)}], day=None)])
    assert (
        "With no date, and so unknown in every week: 400 rows" in last(watch(data, 2))[0]["reason"]
    )
    for cap, expected in ((5, "ii"), (10, "pp")):
        assert (
            verdicts(watch(data, 2, f'{GAP} ignore unknown up to {cap}% because "x"')) == expected
        )


def test_a_period_in_which_nobody_is_selected_neither_passes_nor_helps_another():
    nobody, few = {"f": (0, 5000), "m": (0, 5000)}, {"f": (30, 60), "m": (30, 60)}
    assert verdicts(watch(feed([nobody] * 7 + [few]), 8)) == "i" * 8


def test_a_period_with_one_score_does_not_pass():
    data = feed([FAIR, FAIR])
    data["y_score"] = (0.2 + 0.5 * data.y_pred).where(data.day == str(monday(0)), 0.5)
    assert verdicts(watch(data, 2, "require max(one_vs_all(mean_score)) <= 0.1")) == "pi"


def test_an_undefined_rate_says_why():
    data = feed([FAIR])
    result = watch(data[(data.sex == "male") | (data.y_true == 0)], 1, TPR)
    assert causes(result) == [["undefined"]]
    assert "In the group “female”, the data hold no people who" in str(result)


def test_the_period_itself_must_be_within_the_limit():
    result = watch(feed([FAIR] * 7 + [{"female": (780, 2000), "male": (1000, 2000)}]), 8)
    assert (verdicts(result), causes(result)) == ("p" * 7 + "i", [["outside_limit"]])


def test_counts_and_tests_are_listed_as_not_monitored():
    others = """require min(size) >= 9999 warn z_test: max(one_vs_all(selection_rate, z)) <= 2
        require both: min(selection_rate) > 0.1 and min(size) > 9999
        require either: min(selection_rate) > 0.9 or one_vs_all(tpr, p_value) > 0.05
        warn few: one_vs_rest(selection_rate, shortfall) < 1"""
    result = watch(feed([FAIR]), 1, GAP + others)
    listed = [own["name"] for own in result.to_dict()["not_monitored"]]
    assert listed == ["min(size) >= 9999", "z_test", "both", "either", "few"]
    assert [own["name"] for own in last(result)] == ["gap", "both"]
    assert str(result).startswith("PASS WITH RULES NOT MONITORED")
    nothing = watch(feed([FAIR]), 1, "require min(size) >= 1")
    assert (nothing.verdict, "No required rule can be" in str(nothing)) == ("inconclusive", True)


def test_no_period_passes_while_the_span_breaks_a_required_test():
    # 46% against 50% is within the gap of 10 points. With 16,000 people a side, z is 7.2.
    data = feed([{"female": (920, 2000), "male": (1000, 2000)}] * 8)
    assert watch(data, 8).verdict == "pass"
    result = watch(data, 8, GAP + " require even: max(one_vs_all(selection_rate, z)) <= 3")
    assert (result.verdict, result.first_alarm) == ("inconclusive", None)
    assert "does not pass even" in result.to_dict()["cautions"][0]["text"]


def test_a_waiver_covers_its_own_days_and_a_warning_raises_no_alarm():
    waived = GAP + 'waive gap until 2026-01-26 because "Retraining."'
    assert verdicts(watch(feed([UNFAIR] * 3), 3, waived)) == "ppp"
    assert verdicts(watch(feed([UNFAIR] * 4), 4, waived)) == "ppff"
    stopped = watch(feed([FAIR] * 2), 3, waived).to_dict()
    assert (stopped["verdict"], stopped["cautions"][0]["kind"]) == ("pass", "all_waived")
    warned = watch(
        feed([UNFAIR]), 1, GAP.replace("require", "warn") + "require selection_rate > 0.1"
    )
    assert (warned.verdict, warned.first_alarm, last(warned)[0]["verdict"]) == (
        "pass",
        None,
        "fail",
    )


def test_each_cutoff_and_each_grouping_is_watched():
    data = feed([UNFAIR])
    data = data.assign(
        pd=0.9 - 0.8 * data.y_pred - 0.4 * (1 - data.y_pred) * (data.sex == "female")
    )
    result = watch(data.drop(columns="y_pred"), 1, GAP + "positive decision when pd <= 0.2, 0.6")
    assert [(own["cutoff"], round(own["value"], 3)) for own in last(result)] == [
        (0.2, 0.3),
        (0.6, 0.5),
    ]
    crossed = watch(data.assign(age=data.y_true), 1, GAP + "across sex, age")
    assert [own["verdict"] for own in last(crossed)] == ["fail", "pass"]


def test_check_ignores_the_statement_and_may_use_the_same_periods_as_strata():
    assert fairpolicy.parse(HEAD + GAP).check(feed([FAIR]).drop(columns="day"), count="n").passed
    assert verdicts(watch(feed([FAIR, UNFAIR]), 2, GAP + "split day by week within day")) == "pf"


def test_bad_input_is_refused():
    with pytest.raises(fairpolicy.DataError, match='"03/04/2026", which is either 3 April'):
        watch(pd.concat([feed([FAIR]), feed([FAIR], day="03/04/2026")]), 1)
    with pytest.raises(fairpolicy.DataError, match='"y_pred" is blank'):
        watch(feed([FAIR], y_pred=[None, *[1, 0] * 3, 1]), 1)
    with pytest.raises(fairpolicy.DataError, match='no column "day"'):
        watch(feed([FAIR]).drop(columns="day"), 1)
    with pytest.raises(fairpolicy.FairPolicyError, match="no `monitor` statement"):
        watch(feed([FAIR]), 1, head="groups sex ")
    with pytest.raises(TypeError, match="treshold"):
        watch(feed([FAIR]), 1, treshold=0.5)
    policy = fairpolicy.parse(HEAD + GAP)
    with pytest.raises(fairpolicy.DataError, match="MetricFrame has no rows"):
        policy.monitor(policy.frame(y_pred=[0, 1], sensitive_features={"sex": ["f", "m"]}))
    many = feed([{f"person {at}": (1, 2) for at in range(1500)}])
    with pytest.raises(fairpolicy.DataError, match="1,500 groups in 364 periods"):
        watch(many, 52, head=HEAD.replace("week", "day"))


def test_what_lies_outside_the_span_is_not_read():
    data = pd.concat([feed([FAIR]), feed([FAIR], day="2020-01-01", y_pred=None, sex="unknown")])
    assert watch(data, 1).passed


def test_a_rule_that_any_value_meets_is_measured_and_not_passed():
    result = watch(feed([UNFAIR]), 1, "require one_vs_all(selection_rate, ratio) >= 0")
    assert result.verdict == "pass" and str(result).startswith("MEASURED")
    for said in (str(result), result.to_html().partition("</head>")[2]):
        assert not any(own in said for own in ("PASS", "✓", "Within the limit", "model meets the"))
    beside_a_limit = watch(feed([FAIR]), 1, GAP + "require selection_rate >= 0")
    assert str(beside_a_limit).startswith("PASS  ") and str(beside_a_limit).count("✓") == 1


def cautions(result):
    return [own["kind"] for own in result.to_dict()["cautions"]]


def test_a_pass_that_only_weights_give_is_a_caution():
    # The pairs' gaps are 0, 0.3 and 0.3, and their weights 50 : 1 : 1, scaled to a mean of 1.
    # So the widest is 0.3 * 3 / 52 with weights.
    rule = "require gap: max(one_vs_all(selection_rate)) weighted by size <= 0.1"
    large = {"female": (25000, 50000), "male": (25000, 50000)}
    result = watch(feed([large | {"other": (200, 1000)}] * 2), 2, rule)
    assert last(result)[0]["value"] == pytest.approx(0.3 * 3 / 52)
    assert str(result).startswith("PASS WITH CAUTIONS")
    assert cautions(result) == ["passes_by_weights"]
    assert cautions(watch(feed([large | {"other": (500, 1000)}] * 2), 2, rule)) == []
    # The last week's own gap is 0.11, and a window shows without weights that the average is small.
    weeks = [large | {"other": (500, 1000)}] * 7 + [large | {"other": (390, 1000)}]
    assert cautions(watch(feed(weeks), 8, rule)) == ["passes_by_weights"]
    # A gap of 0.09 is within the limit, but without weights too close to it to tell.
    assert cautions(watch(feed([large | {"other": (410, 1000)}]), 1, rule)) == ["passes_by_weights"]


def test_uneven_weights_are_an_obstacle():
    # A tenth of each group weighs 100, so its effective size is 109 ** 2 / 10009 of each 10 rows.
    data = pd.concat([feed([FAIR], w=1)] * 9 + [feed([FAIR], w=100)])
    result = watch(data, 1, "weigh rows by w " + GAP)
    assert (result.verdict, cautions(result)) == ("inconclusive", ["uneven_weights"])
    assert f"female {20000 * 109**2 / 10009 / 10:,.0f} of 20,000" in str(result)


def test_it_says_that_no_approval_was_checked():
    assert "No board's approval was checked." in str(watch(feed([FAIR]), 1))
