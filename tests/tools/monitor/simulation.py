"""How often `monitor` raises a false alarm, how soon it finds a drift, and how often it passes.

python -m tests.tools.monitor.simulation [--runs 1000]

Runs are judged together as the strata of one table, each at the risk that it would have alone.
"""

import argparse
import datetime

import numpy as np
import pandas as pd

import fairpolicy
from fairpolicy.inputs.settings import Settings
from fairpolicy.judge.logic import HOLDS
from fairpolicy.language.compiler import compile_policy
from fairpolicy.tools.monitor.plan import MonitoringPlan
from fairpolicy.tools.monitor.watch import NONE, Watch, WindowScope

WEEKS, DRIFT, RISK, BATCH = 104, 49, 0.05, 100
START = datetime.date(2024, 1, 1)
POLICY = """syntax 2 groups g within run confidence 95%
monitor d by week from 2024-01-01 until 2025-12-28
require max(one_vs_all(selection_rate)) <= 0.1"""


def on_the_limit():
    """Each design gives the true rates and the sizes, by week and group."""
    return np.tile([0.55, 0.55, 0.45, 0.45], (WEEKS, 1)), np.full((WEEKS, 4), 250)


def moving_mix():
    """The gap stays on the limit, while the better-off groups grow as all rates rise."""
    rates, _ = on_the_limit()
    wave = np.sin(np.arange(WEEKS) * 2 * np.pi / 16)[:, None]
    return rates + 0.2 * wave, np.round(250 + 200 * wave * [1, 1, -1, -1]).astype(int)


def rare_and_uneven():
    return np.tile([0.12, 0.02], (WEEKS, 1)), np.tile([[400, 10], [10, 400]], (WEEKS // 2, 1))


def drift():
    rates, sizes = on_the_limit()
    rates[DRIFT:, 3] = 0.35
    return rates, sizes


def no_gap():
    return np.full((WEEKS, 3), 0.5), np.full((WEEKS, 3), 500)


def table(design, runs, rng):
    rates, sizes = design()
    selected = rng.binomial(sizes, rates, (runs, *rates.shape))
    run, week, group = np.indices(selected.shape).reshape(3, -1)
    days = pd.Timestamp(START) + pd.to_timedelta(7 * week, "D")
    counts = {"people": sizes[week, group], "selected": selected.ravel()}
    return pd.DataFrame({"run": run, "d": days, "g": group, **counts})


def watch_of(data):
    settings = Settings(count="people", selected="selected")
    plan = MonitoringPlan(compile_policy(POLICY), settings, START + datetime.timedelta(7 * WEEKS))
    series, usable = plan.read(data).decided, np.ones(WEEKS, dtype=bool)
    scope = WindowScope(plan.watched, series, 0, ("g",), ("run",), usable, [[]] * WEEKS)
    return Watch(scope, plan.rules[0].condition, RISK, RISK / plan.span.windows)


def by_week_and_run(design, runs, read):
    rng = np.random.default_rng(0)
    batches = (min(BATCH, runs - done) for done in range(0, runs, BATCH))
    return np.hstack([read(watch_of(table(design, size, rng))) for size in batches])


def false_alarms(design, runs):
    return by_week_and_run(design, runs, lambda watch: watch.alarms != NONE).any(axis=0).mean()


def delays(runs):
    """In weeks of drifted data, that of the alarm included."""
    alarms = by_week_and_run(drift, runs, lambda watch: watch.alarms != NONE)[DRIFT:]
    return np.where(alarms.any(axis=0), alarms.argmax(axis=0) + 1, np.inf)


def passes(runs):
    """For each week from the eighth."""
    return by_week_and_run(no_gap, runs, lambda watch: watch.verdicts == HOLDS)[7:].mean(axis=1)


def dating_errors(groups, runs, gap_before=0.0, weeks=52, drop_at=26):
    """In each run with an alarm, by how many weeks `began` misses a drop of 15 points."""
    rates = np.full((weeks, groups), 0.6)
    rates[:, 0] -= gap_before
    rates[drop_at:, 0] -= 0.15
    policy = fairpolicy.parse(POLICY.replace("within run", ""))
    rng, errors = np.random.default_rng(0), []
    for _ in range(runs):
        data = table(lambda: (rates, np.full(rates.shape, 250)), 1, rng)
        day = START + datetime.timedelta(7 * weeks)
        result = policy.monitor(data, count="people", selected="selected", as_of=day).to_dict()
        labels = [period["period"] for period in result["periods"]]
        errors += [labels.index(episode["began"]) - drop_at for episode in result["episodes"][:1]]
    return np.array(errors)


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("--runs", type=int, default=1000)
    runs = parser.parse_args().runs
    for design in (on_the_limit, moving_mix, rare_and_uneven):
        share = false_alarms(design, runs)
        print(f"{design.__name__}: any false alarm in {share:.1%} (target: at most 5%)", flush=True)
    median, late = np.quantile(delays(runs), [0.5, 0.9], method="inverted_cdf")
    print(
        f"drift: found in a median of {median:g} weeks, 90% within {late:g} (4 and 7)", flush=True
    )
    for groups, gap_before in ((2, 0.0), (8, 0.0), (4, 0.1)):
        errors = dating_errors(groups, runs // 5, gap_before)
        print(
            f"{groups} groups, a gap of {gap_before} before: {len(errors)} alarms, "
            f"{np.mean(abs(errors) <= 1):.1%} dated within a week (90%)",
            flush=True,
        )
    shares = passes(runs)
    print(f"no_gap: {shares.mean():.1%} pass, and {shares.min():.1%} in the worst week (90%)")


if __name__ == "__main__":
    main()
