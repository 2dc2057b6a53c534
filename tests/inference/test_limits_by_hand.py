"""Each kind of limit against the method of `fairpolicy.inference`, worked row by row."""

import math
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import brentq, minimize_scalar
from scipy.special import rel_entr
from scipy.stats import beta

import fairpolicy

RISK = 0.05
A, B, C, NOBODY = (70, 100), (40, 100), (11, 20), (0, 30)  # selected, of how many
RATE = "selection_rate"
ALL = f"overall({RATE})"


def interval(condition, table, **settings):
    policy = fairpolicy.parse(f"groups g confidence 95% require {condition}")
    return policy.check(table, **settings).to_dict()["rules"][0]["interval"]


def selected(*groups):
    rows = [(f"g{g}", int(row < k)) for g, (k, n) in enumerate(groups) for row in range(n)]
    return pd.DataFrame(rows, columns=["g", "y_pred"])


def rate(group, risk):
    """The point, and Clopper and Pearson's limits."""
    k, n = group
    return k / n, beta.ppf(risk, k, n - k + 1), beta.ppf(1 - risk, k + 1, n - k)


def difference(first, second, risk, times=1):
    (a, a_low, a_high), (b, b_low, b_high) = rate(first, risk), rate(second, risk)
    return (
        a - times * b - math.hypot(a - a_low, times * (b_high - b)),
        a - times * b + math.hypot(a_high - a, times * (b - b_low)),
    )


def ratio(first, second, risk):
    return [brentq(lambda r, at=at: difference(first, second, risk, r)[at], 0, 99) for at in (0, 1)]


def mean(values, risk, least, greatest, weights=None):
    """One imagined row at each end, then the Beta distribution with that mean and variance."""
    weights = np.ones(len(values)) if weights is None else weights / weights.max()
    weights, limits = np.append(weights, 1), []
    for end, tail in ((0, risk), (1, 1 - risk)):
        rows = np.append((np.asarray(values) - least) / (greatest - least), end)
        center = np.average(rows, weights=weights)
        variance = ((weights * (rows - center)) ** 2).sum() / (
            weights.sum() ** 2 + weights @ weights
        )
        size = center * (1 - center) / variance - 1
        limits.append(beta.ppf(tail, center * size, (1 - center) * size))
    return [least + (greatest - least) * limit for limit in limits]


def both(risk):
    return rate((110, 200), risk)[1:]


@pytest.mark.parametrize(
    ("condition", "groups", "expected"),
    [
        (f'one_vs_group({RATE}, "g1", ratio) <= 9', (A, B), ratio(A, B, RISK)),
        *(
            (
                f"one_vs_all({RATE}, ratio) >= 0",
                groups,
                [ratio(B, A, RISK)[0], ratio(B, A, RISK / 2)[1]],
            )
            for groups in ((A, B), (B, A))
        ),
        (
            f"one_vs_all({RATE}) <= 1",
            (B, A),
            [difference(A, B, RISK / 2)[0], difference(A, B, RISK)[1]],
        ),
        (f"one_vs_all({RATE}) <= 1", (A, C), [0, difference(A, C, RISK)[1]]),
        (
            f"min(one_vs_highest({RATE}, ratio)) >= 0",
            (A, B),
            [ratio(B, A, RISK)[0], ratio(B, A, RISK / 2)[1]],
        ),
        (
            f"min(one_vs_highest({RATE}, signed)) >= -1",
            (A, B, C),
            [difference(B, A, RISK)[0], difference(B, A, RISK / 6)[1]],
        ),
        (f"abs({ALL} - 1) <= 1", (A, B), [1 - both(RISK / 2)[1], 1 - both(RISK)[0]]),
        (f"abs({ALL}) <= 1", (A, B), [both(RISK / 2)[0], both(RISK)[1]]),
        (f"{ALL} * 2 <= 9", (A, B), [2 * end for end in both(RISK)]),
        (f"{ALL} / -2 <= 9", (A, B), [end / -2 for end in both(RISK)[::-1]]),
        (f"2 / 4 / {ALL} <= 9", (A, B), [0.5 / end for end in both(RISK / 2)[::-1]]),
        (f"1 / (0 - {ALL}) <= 9", (A, B), [-1 / end for end in both(RISK / 2)]),
        (f"1 / ({ALL} - 0.56) <= 9", (A, B), None),
        (f"{ALL} * {ALL} <= 9", (A, B), [end**2 for end in both(RISK / 4)]),
        (f"{ALL} + {ALL} <= 9", (A, B), [2 * end for end in both(RISK / 2)]),
        (
            f"l2({RATE}) <= 9",
            (A, B),
            [
                math.hypot(rate(A, RISK / 4)[1], rate(B, RISK / 4)[1]),
                math.hypot(rate(A, RISK / 2)[2], rate(B, RISK / 2)[2]),
            ],
        ),
        (f"share_below({RATE}, 0.6) <= 1", (A, B, C), [1 / 3, 1]),
        (f"share_above({RATE}, 0.55) <= 1", (A, B, C), [1 / 3, 2 / 3]),
    ],
)
def test_comparisons_and_arithmetic(condition, groups, expected):
    assert interval(condition, selected(*groups)) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("values", "high_risk"),
    [
        (f'one_vs_group({RATE}, "g1", ratio)', RISK),
        (f"one_vs_all({RATE}, ratio)", RISK / 2),
        (f"min(one_vs_highest({RATE}, ratio))", RISK / 2),
    ],
)
def test_a_rate_of_zero_still_has_limits_on_its_ratio(values, high_risk):
    high = brentq(lambda r: difference(NOBODY, A, high_risk, r)[1], 0, 99)
    assert interval(f"{values} >= 0.8", selected(NOBODY, A)) == pytest.approx([0, high])


@pytest.mark.parametrize(
    "values",
    [
        'one_vs_group(mean_score, "a", ratio)',
        'one_vs_group(mean_score, "b", ratio)',
        "one_vs_all(mean_score, ratio)",
        "min(one_vs_highest(mean_score, ratio))",
    ],
)
@pytest.mark.parametrize("claim", [">= 0.001", "<= 0.001", "<= 0.9", ">= 0.9"])
def test_a_ratio_settles_nothing_while_a_mean_could_be_below_zero(values, claim):
    table = pd.DataFrame({"g": [*"aabb"] * 50, "y_score": [-4, 4.2, 3, 5] * 50})
    policy = fairpolicy.parse(f"groups g confidence 95% require {values} {claim}")
    assert policy.check(table).verdict == "inconclusive"


@pytest.mark.parametrize(
    "condition",
    ['one_vs_group(mean_score, "b", ratio) >= 0', "one_vs_highest(mean_score, ratio) <= 1"],
)
def test_a_ratio_may_leave_zero_to_one_while_a_mean_could_be_below_zero(condition):
    table = pd.DataFrame({"g": [*"aabb"] * 50, "y_score": [-4, 4.2, 3, 5] * 50})
    policy = fairpolicy.parse(f"groups g confidence 95% require {condition}")
    assert policy.check(table).verdict == "inconclusive"


def test_dividing_by_a_distance_from_the_highest_that_could_be_zero():
    low, high = interval(f"1 / max(one_vs_highest({RATE})) <= 9", selected(A, C))
    assert low < 1 / (0.7 - 0.55)
    assert high is None


def test_dividing_by_a_gap_that_could_be_zero():
    widest = difference(A, C, RISK / 2)[1]
    gap = f"max(one_vs_all({RATE}))"
    assert interval(f"1 / {gap} <= 9", selected(A, C)) == pytest.approx([1 / widest, None])
    assert interval(f"1 / (0 - {gap}) <= 9", selected(A, C)) is None


@pytest.fixture(scope="module")
def rows():
    random = np.random.default_rng(0)
    score = random.random(120).round(2)
    label = (random.random(120) < score**3).astype(int)
    columns = {"y_true": label, "y_pred": (score > 0.6).astype(int), "y_score": score}
    return pd.DataFrame(columns).assign(g="a", w=random.uniform(0.5, 3, 120))


@pytest.fixture(params=["plain", "weighted"])
def weighed(request, rows):
    """A metric's interval, and each row's weight."""
    column = "w" if request.param == "weighted" else None
    weights = rows.w.to_numpy() if column else np.ones(len(rows))
    return lambda metric, table=rows: interval(
        f"{metric} <= 99", table, sample_weight=column
    ), weights


def test_means_of_a_known_range(rows, weighed):
    of, weights = weighed
    wrong = rows.y_pred - rows.y_true
    assert of(RATE) == pytest.approx(mean(rows.y_pred, RISK, 0, 1, weights))
    assert of("mean_score") == pytest.approx(mean(rows.y_score, RISK, 0, 1, weights))
    assert of("brier") == pytest.approx(
        mean((rows.y_score - rows.y_true) ** 2, RISK, 0, 1, weights)
    )
    for fp, fn in ((5, 1), (0, 2)):
        costs = fp * (wrong == 1) + fn * (wrong == -1)
        expected = mean(costs, RISK, 0, max(fp, fn), weights)
        assert of(f"cost(fp = {fp}, fn = {fn})") == pytest.approx(expected)


def test_an_open_range_is_stretched_by_its_own_width(rows, weighed):
    of, weights = weighed
    for values in (rows.y_score * 10 + 3, rows.y_score - 0.5):
        least, greatest = 2 * values.min() - values.max(), 2 * values.max() - values.min()
        expected = mean(values, RISK, least, greatest, weights)
        assert of("mean_score", rows.assign(y_score=values)) == pytest.approx(expected)
    errors = (rows.y_score - rows.y_true).abs()
    expected = mean(errors, RISK, 0, 2 * errors.max() - errors.min(), weights)
    assert of("mae", rows.assign(y_pred=rows.y_score)) == pytest.approx(expected)
    assert of("mae", rows.assign(y_pred=rows.y_true + 1)) is None


def test_f1_and_balanced_accuracy(rows):
    (tn, fp), (fn, tp) = pd.crosstab(rows.y_true, rows.y_pred).to_numpy()
    expected = [2 * end / (1 + end) for end in rate((tp, tp + fp + fn), RISK)[1:]]
    assert interval("f1 >= 0", rows) == pytest.approx(expected)
    (a, a_low, a_high), (b, b_low, b_high) = rate((tp, tp + fn), RISK), rate((tn, tn + fp), RISK)
    expected = [
        a + b - math.hypot(a - a_low, b - b_low),
        a + b + math.hypot(a_high - a, b_high - b),
    ]
    assert interval("balanced_accuracy >= 0", rows) == pytest.approx(np.divide(expected, 2))


def test_auc_joins_the_limits_of_both_sides_placements(rows):
    positives, negatives = (rows.y_score[rows.y_true == label].to_numpy() for label in (1, 0))
    wins = (np.sign(positives[:, None] - negatives) + 1) / 2
    lows, highs = zip(*(mean(wins.mean(axis), RISK, 0, 1) for axis in (0, 1)), strict=True)
    auc = wins.mean()
    expected = [auc - math.dist(lows, [auc] * 2), auc + math.dist(highs, [auc] * 2)]
    assert interval("auc >= 0", rows) == pytest.approx(expected)


def test_calibration_is_the_worst_way_to_sign_the_bins(rows):
    rows = pd.concat([rows] * 10)
    miss = rows.y_score - rows.y_true
    bins = np.ceil((rows.y_score * 10).round(9)).clip(1)
    signed = miss * np.sign(miss.groupby(bins).transform("sum"))
    expected = [mean(signed, RISK / 2**10, -1, 1)[0], mean(signed, RISK, -1, 1)[1]]
    assert interval("calibration_error <= 1", rows) == pytest.approx(expected)


def test_dependence_is_bounded_from_each_rate_and_each_share():
    groups, risk = [(800, 1000), (150, 600), (200, 400)], RISK / 12
    rates = [rate(group, risk)[1:] for group in groups]
    shares = [rate((size, 2000), risk)[1:] for _, size in groups]
    spare = 1 - sum(low for low, _ in shares)
    least, most = (
        sum(share[0] * ends[at] for share, ends in zip(shares, rates, strict=True))
        + spare * extreme(ends[at] for ends in rates)
        for at, extreme in ((0, min), (1, max))
    )
    nearest = [max(low - most, least - high, 0) for low, high in rates]
    furthest = [max(abs(a - b) for a, b in product(ends, (least, most))) for ends in rates]
    low_shares, high_shares = np.transpose(shares)
    hsic = [2 * np.sum((low_shares * nearest) ** 2), 2 * np.sum((high_shares * furthest) ** 2)]
    assert interval(f"all_in_one({RATE}, hsic) <= 1", selected(*groups)) == pytest.approx(hsic)

    def divergence(p, center):
        return rel_entr(p, center) + rel_entr(1 - p, 1 - center)

    def at_nearest(center):
        return low_shares @ [divergence(np.clip(center, *ends), center) for ends in rates]

    information = [
        minimize_scalar(at_nearest, bounds=(0, 1)).fun,
        high_shares @ divergence(np.array(rates), (least + most) / 2).max(axis=1),
    ]
    assert interval(f"all_in_one({RATE}) <= 1", selected(*groups)) == pytest.approx(information)
