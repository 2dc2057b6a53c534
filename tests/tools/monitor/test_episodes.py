import numpy as np
import pytest

from tests.tools.monitor import simulation
from tests.tools.monitor.feeds import GAP, feed, watch

BETTER = GAP + "higher is better for selection_rate "


def week(index):
    return f"2026-W{index + 2:02}"


def drifting(drops, groups=("female", "male"), weeks=44, people=1000, seed=0):
    """`drops` has a group, its first and last week, and its rate in those. All others have 60%."""
    rng = np.random.default_rng(seed)

    def rate(group, index):
        rates = (
            low for name, first, last, low in drops if name == group and first <= index <= last
        )
        return next(rates, 0.6)

    return feed(
        {group: (rng.binomial(people, rate(group, index)), people) for group in groups}
        for index in range(weeks)
    )


def spans(result):
    return [
        (episode["shift"]["group"][0], episode["began"], episode["ended"])
        for episode in result.to_dict()["episodes"]
    ]


def test_an_episode_is_dated_before_its_alarm():
    result = watch(drifting([("female", 30, 99, 0.46)]), 44, BETTER)
    (episode,) = result.to_dict()["episodes"]
    assert (episode["rule"], episode["began"], episode["ended"]) == ("gap", week(30), None)
    assert episode["alarm"] == result.first_alarm > week(31)
    assert episode["groups"] == [["female"], ["male"]]
    assert episode["value"] == pytest.approx(0.14, abs=0.015)
    assert "since about 2026-W32 (from 3 August 2026), by sex. Worse off: the group" in str(result)


def test_a_mended_model_is_told_so_with_the_size_within_the_episode():
    result = watch(drifting([("female", 18, 30, 0.35)]), 36, BETTER)
    assert (result.verdict, spans(result)) == ("fail", [("female", week(18), week(30))])
    assert result.to_dict()["episodes"][0]["value"] == pytest.approx(0.25, abs=0.015)
    assert "in the latest, that figure is within the limit" in str(result)
    assert "put it right" not in str(result)


def test_each_group_has_its_own_episode_and_is_drawn():
    groups = [f"team{number}" for number in range(8)]
    drops = [("team3", 5, 12, 0.35), ("team5", 25, 33, 0.35)]
    result = watch(drifting(drops, groups, weeks=50), 50, BETTER)
    assert spans(result) == [("team3", week(5), week(12)), ("team5", week(25), week(33))]
    chart = result.to_html().split("The groups over time")[1].split("</figure>")[0]
    assert "<bdi>team3</bdi>" in chart and "<bdi>team5</bdi>" in chart
    assert chart.count('class="fp-episode" x=') == 2


def test_a_group_has_not_recovered_because_another_is_worse():
    drops = [("female", 5, 99, 0.4), ("male", 20, 99, 0.2)]
    result = watch(drifting(drops, weeks=30), 30, "require selection_rate >= 0.5")
    assert spans(result) == [("female", week(5), None), ("male", week(20), None)]


def test_a_gap_in_the_feed_does_not_end_an_episode():
    data = drifting([("female", 10, 99, 0.35)], weeks=24)
    data = data[~data.day.isin(sorted(set(data.day))[15:17])]
    assert spans(watch(data, 24, BETTER)) == [("female", week(10), None)]


@pytest.mark.parametrize(
    "rule",
    [
        "overall(selection_rate) >= 0.55",
        "mean(one_vs_mean(selection_rate)) <= 0.05",
        "one_vs_rest(tpr, ratio) >= 80%",
        "max(one_vs_all(f1)) <= 0.05 and min(accuracy) >= 0.1",
    ],
)
def test_any_rule_is_dated_in_each_stratum(rule):
    data = drifting([("female", 12, 99, 0.3)], weeks=20).assign(site="north")
    calm = drifting([], weeks=20, seed=1).assign(site="south")
    both = data.merge(calm, how="outer")
    episodes = watch(both, 20, f"within site require {rule}").to_dict()["episodes"]
    found = [(episode["stratum"], episode["began"], episode["ended"]) for episode in episodes]
    assert found == [({"site": "north"}, week(12), None)]


def test_the_page_gives_each_periods_figures():
    page = watch(feed([{"female": (123, 1000), "male": (500, 1000)}]), 1).to_html()
    assert '2026-W02</th><td class="fp-n">12.3%</td><td class="fp-n">50.0%' in page


def test_the_start_is_within_one_period_in_nine_runs_of_ten():
    errors = simulation.dating_errors(groups=2, runs=20)
    assert len(errors) >= 18 and np.mean(np.abs(errors) <= 1) >= 0.9
