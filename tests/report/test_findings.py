"""Each figure of an opening is worked out again from the groups that its sentence names."""

import math
import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta

import fairpolicy

RULES = [
    "max(one_vs_all({m})) <= {gap}",
    "one_vs_all({m}) <= {gap}",
    "{gap} >= max(one_vs_all({m}))",
    "max(one_vs_all(tpr), one_vs_all(fpr)) <= {gap}",
    "min(one_vs_all({m}, ratio)) >= 1 - 2 * {gap}",
    'max(one_vs_group({m}, "team0")) <= {gap}',
    "max(one_vs_rest({m})) <= {gap}",
    "min({m}) >= 0.5 - {gap}",
]
SIDE = r"([\d.]+)% of (?:the group “(\w+)”|everyone else) \(([\d,]+) of ([\d,]+)\)"


def generated(seed):
    rng = np.random.default_rng(seed)
    rows = []
    for group in range(rng.integers(2, 6)):
        for label in (0, 1):
            people = int(rng.choice([4, 30, 400, 3000]))
            selected = int(np.clip(rng.binomial(people, rng.uniform(0.3, 0.7)), 1, people - 1))
            rows += [
                (f"team{group}", label, 1, selected),
                (f"team{group}", label, 0, people - selected),
            ]
    metric, gap = rng.choice(["tpr", "fpr", "selection_rate"]), rng.choice([0.02, 0.1, 0.3])
    rule = RULES[seed % len(RULES)].format(m=metric, gap=gap)
    way = rng.choice(["better", "worse"])
    text = f"groups g higher is {way} for selection_rate require {rule}"
    if seed % 3:
        text += " confidence 95%"
    return text, pd.DataFrame(rows, columns=["g", "y_true", "y_pred", "n"])


def counts_of(table, metric, group, named):
    rows = table[table.g == group] if group else table[table.g != named]
    if metric != "selection_rate":
        rows = rows[rows.y_true == (metric == "tpr")]
    return int(rows.n[rows.y_pred == 1].sum()), int(rows.n.sum())


def exact_limits(events, among, risk):
    return beta.ppf(risk, events, among - events + 1), beta.isf(risk, events + 1, among - events)


def gap_limits(lower, higher, risk):
    """Zou and Donner's limits for the higher rate less the lower, from exact ones of each."""
    (p, (p_low, p_high)), (q, (q_low, q_high)) = (
        (events / among, exact_limits(events, among, risk)) for events, among in (higher, lower)
    )
    return p - q - math.hypot(p - p_low, q_high - q), p - q + math.hypot(p_high - p, q - q_low)


def is_shown_as(text, value):
    return abs(float(text) - 100 * value) <= 0.5 * 10 ** -len(text.partition(".")[2]) + 1e-9


@pytest.mark.parametrize("seed", range(96))
def test_an_opening_is_true_of_the_groups_that_it_names(seed):
    text, table = generated(seed)
    result = fairpolicy.parse(text).check(table, count="n")
    plain = result.to_dict()
    (story,) = plain["stories"]
    disparity, said = story["disparities"][0], " ".join(story["sentences"])
    assert said in str(result)

    metric, sides = disparity["measure"], re.findall(SIDE, said)
    counts = [counts_of(table, metric, group, sides[0][1]) for _, group, *_ in sides]
    rates = [events / among for events, among in counts]
    gauge = next(g for g in plain["charts"]["gauges"] if g["title"].lower() == disparity["title"])
    marks = {mark["name"]: mark for mark in gauge["marks"]}
    for (shown, group, *stated), expected, rate in zip(sides, counts, rates, strict=True):
        assert tuple(int(count.replace(",", "")) for count in stated) == expected
        assert is_shown_as(shown, rate)
        assert not group or marks[group]["value"] == pytest.approx(rate)

    if gap := re.search(r"The gap is ([\d.]+) points", said):
        assert is_shown_as(gap[1], abs(rates[0] - rates[1]))
    elif ratio := re.search(r"The lower figure is ([\d.]+)%", said):
        assert is_shown_as(ratio[1], min(rates) / max(rates))
    else:
        assert len(sides) == 1
    if story["worse_off"] and len(sides) == 2:
        worst = np.argmin(rates) if "better" in text else np.argmax(rates)
        assert story["worse_off"] == f"the group “{sides[worst][1]}”"
        assert "one_vs_all" not in text or marks[sides[worst][1]]["state"] == "outside"

    interval = re.search(r"is between ([\d.]+)%? and ([\d.]+)", said)
    assert bool(interval) == ("confidence" in text)
    if interval:
        low, high = disparity["interval"]
        assert is_shown_as(interval[1], low) and is_shown_as(interval[2], high)
        assert low <= disparity["value"] <= high
        groups = table.g.nunique()
        if len(sides) == 1:
            assert low == pytest.approx(exact_limits(*counts[0], 0.05)[0])
            assert high == pytest.approx(exact_limits(*counts[0], 0.05 / groups)[1])
        elif gap:
            values = groups - ("one_vs_group" in text)
            if "one_vs_all" in text:
                values = math.comb(groups, 2) * text.count("one_vs_all")
            lower, higher = sorted(counts, key=lambda pair: pair[0] / pair[1])
            # A gap can be shown on either side, so each of them has half of the risk of a fail.
            assert low == pytest.approx(max(gap_limits(lower, higher, 0.025 / values)[0], 0))
            least, most = gap_limits(lower, higher, 0.05)
            assert high == pytest.approx(max(most, -least))
        if result.verdict == "fail":
            assert (low > disparity["limit"]) if gap else (high < disparity["limit"])


def test_the_pair_that_proves_a_fail_leads_and_not_the_widest(check):
    groups = {"one": (0, 1), "few": (3, 3), "low": (300, 1000), "high": (600, 1000)}
    result = check("confidence 95% require max(one_vs_all(selection_rate)) <= 0.1", groups)
    (story,) = result.to_dict()["stories"]
    assert [side["group"]["g"] for side in story["disparities"][0]["sides"]] == ["low", "high"]


@pytest.mark.parametrize(("selected", "verdict"), [(388, "a fail"), (412, "a pass")])
def test_more_rows_say_which_way_and_only_of_the_groups_in_doubt(check, selected, verdict):
    groups = {"sure": (5400, 11_724), "doubtful": (selected, 1000)}
    result = check("confidence 95% require selection_rate >= 0.4", groups)
    assert re.search(
        f"Too small to tell: doubtful\\. .* more rows would show {verdict}", str(result)
    )
