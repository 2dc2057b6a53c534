"""The averages, their limits and the verdicts, against calculations made apart."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta
from sklearn import metrics

import fairpolicy
from fairpolicy.judge.logic import FAILS
from tests.tools.monitor import naive, simulation
from tests.tools.monitor.feeds import GAP, feed, last, monday, verdicts, watch


def random_history(seed):
    rng, history = np.random.default_rng(seed), []
    change, drop = rng.integers(5, 30), rng.uniform(0.2, 0.45)
    for at in range(34):
        rates = {"a": 0.55, "b": 0.5, "c": 0.55 - drop * (at >= change)}
        sizes = {name: int(rng.integers(15, 150)) for name in rates if rng.random() > 0.02}
        week = {name: (int(rng.binomial(n, rates[name])), n) for name, n in sizes.items()}
        history.append(week if rng.random() > 0.02 else {})
    return history


def test_verdicts_and_windows_agree_with_the_naive_ones():
    seen = set()
    for history in map(random_history, range(3)):
        periods = watch(feed(history), 34, GAP.replace("0.1", "0.2")).to_dict()["periods"]
        windows = [(period["rules"][0]["window"] or {}).get("periods") for period in periods]
        expected = list(naive.monitor(history, 52, 0.2))
        assert (
            list(zip((period["verdict"] for period in periods), windows, strict=True)) == expected
        )
        seen |= set(expected)
    assert {("fail", 1), ("fail", 4), ("pass", 2), ("pass", 4), ("inconclusive", None)} <= seen


def test_equal_periods_have_the_exact_limits_of_their_rows():
    result = watch(feed([{"f": (58, 100)}] * 4), 4, "require min(selection_rate) >= 0.5")
    window, windows = last(result)[0]["window"], 52 + 51 + 49 + 45 + 37 + 21
    assert window["periods"] == 2  # with three windows, each has a third of the risk
    expected = [beta.ppf(0.05 / 3, 116, 85), beta.isf(0.05 / windows, 117, 84)]
    assert window["parts"][0]["interval"] == pytest.approx(expected)


def test_a_moving_mix_raises_no_alarm_where_pooled_rows_fail():
    weeks = [{"f": (720, 900), "m": (80, 100)}, {"f": (20, 100), "m": (180, 900)}] * 8
    result = watch(feed(weeks), 16)
    assert (result.first_alarm, result.verdict) == (None, "pass")
    pooled = fairpolicy.parse(f"groups sex confidence 95% {GAP}").check(feed(weeks), count="n")
    assert pooled.verdict == "fail"


def calibration_error(rows, w):
    misses = (w * (rows.y_score - rows.y_true)).groupby(np.ceil(rows.y_score * 10)).sum()
    return misses.abs().sum() / w.sum()


def by_class(metric):
    return lambda rows, w: metric(rows.y_true, rows.y_pred, sample_weight=w)


BY_HAND = {
    "tpr": by_class(metrics.recall_score),
    "f1": by_class(metrics.f1_score),
    "balanced_accuracy": by_class(metrics.balanced_accuracy_score),
    "auc": lambda rows, w: metrics.roc_auc_score(rows.y_true, rows.y_score, sample_weight=w),
    "brier": lambda rows, w: np.average((rows.y_score - rows.y_true) ** 2, weights=w),
    "mean_score": lambda rows, w: np.average(rows.y_score, weights=w),
    "calibration_error": calibration_error,
    "cost(fp=1, fn=3)": lambda rows, w: np.average(
        (rows.y_pred > rows.y_true) + 3 * (rows.y_pred < rows.y_true), weights=w
    ),
}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("name", BY_HAND)
def test_a_window_averages_each_metric(name, weighted):
    from fairpolicy.inputs.settings import Settings
    from fairpolicy.judge.bounds import Bounds
    from fairpolicy.tools.monitor.plan import MonitoringPlan
    from fairpolicy.tools.monitor.watches import Watches
    from tests.tools.monitor.feeds import HEAD

    rng = np.random.default_rng(0)
    week = rng.choice(5, 2000, p=[0.1, 0.4, 0.1, 0.2, 0.2])  # the last has not finished
    score = rng.random(2000) ** (1 + week)
    data = pd.DataFrame({"day": map(monday, week.tolist()), "sex": rng.choice([*"abc"], 2000)})
    data = data.assign(y_score=score, y_pred=(score > 0.3) * 1, w=rng.uniform(1, 3, 2000))
    data["y_true"] = (rng.random(2000) < 0.2 + 0.5 * score) * 1
    text = f"{HEAD} require one_vs_rest({name}) <= overall({name})" + " weigh rows by w" * weighted
    plan = MonitoringPlan(fairpolicy.parse(text)._typed, Settings(), monday(4))
    (watch,) = Watches(plan, plan.read(data)).of(plan.rules[0], ("sex",))
    (block,) = watch.blocks_of(watch.scope.windows.length[:, None] == 4)
    pools = {"groups": data.sex == "a", "rest": data.sex != "a", "overall": data.sex != ""}
    for pool, chosen in pools.items():
        weeks = [data[chosen & (week == at)] for at in range(4)]
        expected = np.mean([BY_HAND[name](rows, rows.w**weighted) for rows in weeks])
        (metric,) = watch.condition.metrics
        assert block.pooled(metric, pool)[0, 0] == pytest.approx(expected)
        low, high = (end[0, 0] for end in Bounds(block).both(metric, 0.025, pool))
        assert expected - 0.35 < low < expected < high < expected + 0.35


def test_the_simulation_judges_as_the_command_does():
    data = simulation.table(simulation.drift, 2, np.random.default_rng(1))
    together = simulation.watch_of(data).verdicts[:, 1]
    policy = fairpolicy.parse(simulation.POLICY)
    alone = policy.monitor(
        data[data.run == 1], count="people", selected="selected", as_of="2026-01-01"
    )
    assert verdicts(alone) == "".join("fip"[code] for code in together)
    assert (together[simulation.DRIFT + 10 :] == FAILS).all()


def test_a_short_simulation_is_near_its_targets():
    assert simulation.false_alarms(simulation.moving_mix, 20) <= 0.1
    assert np.median(simulation.delays(20)) <= 5
    assert simulation.passes(5).mean() >= 0.9
