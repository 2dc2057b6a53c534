"""With an exact learner, training must reach the optimum over all mixtures."""

from itertools import combinations, permutations, product

import numpy as np
import pytest
from scipy.optimize import LinearConstraint, linprog, minimize

import fairpolicy
from fairpolicy.reductions import TrainingWarning
from tests.reductions.people import minimax_mixture, policy_mixture

pytestmark = pytest.mark.filterwarnings(
    "ignore:many rows have the same",
    "ignore:.*collapsed",
    "ignore:no compliant",
    "ignore:the model's objective",
)
COST = "cost(fp = 5, fn = 1)"


def meets_as_expected(model):
    """With so few kinds of row, the draws are far from the chances."""
    return model.comparison_.verdict["training", "result"] == "pass"


def least_worst(problem, loss):
    slopes, base = problem.linear(lambda p: problem.metric(loss, p))
    rows = np.column_stack([slopes, -np.ones(problem.count)])
    bounds = [(0, 1)] * problem.values + [(None, None)]
    return linprog([0] * problem.values + [1], rows, -base, bounds=bounds).fun


def least_overall(problem, overall, loss, bound):
    slopes, base = problem.linear(lambda p: problem.metric(loss, p))
    goal, constant = problem.linear(lambda p: problem.metric(overall, p, by_group=False))
    return linprog(goal, slopes, bound - base, bounds=(0, 1)).fun + constant


@pytest.mark.parametrize("loss", ["error_rate", COST])
@pytest.mark.parametrize("seed", range(2))
def test_minimax_reaches_the_linear_programs_optimum_and_breaks_ties(small, seed, loss):
    problem = small(seed, shares=(0.4, 0.3, 0.2, 0.1))
    model = minimax_mixture(problem.learner, loss)
    chances = problem.fit(model)
    worst = least_worst(problem, loss)
    assert problem.metric(loss, chances).max() == pytest.approx(worst, abs=1e-8)
    overall = least_overall(problem, loss, loss, worst + 1e-10)
    assert problem.metric(loss, chances, by_group=False) == pytest.approx(overall, abs=1e-6)
    assert model.n_oracle_calls_ <= 50


@pytest.mark.parametrize(
    ("loss", "overall", "slack"),
    [("error_rate", "error_rate", 0.002), (COST, COST, 0.002), ("fpr", "error_rate", 0.15)],
)
def test_a_bound_gives_the_least_overall_loss_under_it(small, loss, overall, slack):
    problem = small(1)
    bound = least_worst(problem, loss) + slack
    model = minimax_mixture(problem.learner, loss, bound)
    chances = problem.fit(model)
    assert meets_as_expected(model)
    assert problem.metric(loss, chances).max() <= bound
    best = least_overall(problem, overall, loss, bound)
    assert problem.metric(overall, chances, by_group=False) == pytest.approx(best, abs=1e-7)


def test_a_bound_out_of_reach_gives_the_minimax_model_and_the_shortfall(small):
    problem = small(2)
    worst = least_worst(problem, "error_rate")
    model = minimax_mixture(problem.learner, bound=worst - 0.05)
    with pytest.warns(TrainingWarning, match="no compliant model found"):
        problem.fit(model)
    assert model.status_ == "not_met"
    assert model.shortfalls_.shortfall.tolist() == pytest.approx([0.05], abs=1e-7)


def pairs(problem, name, p):
    return np.array([a - b for a, b in combinations(problem.metric(name, p), 2)])


def to_mean(problem, name, p):
    return problem.metric(name, p) - problem.metric(name, p, by_group=False)


def pair_weights(problem, power):
    weights = np.array([min(pair) for pair in combinations(np.bincount(problem.group), 2)]) ** power
    return weights / weights.mean()


def ranked(gaps, weights):
    """A rising weighted sum of sorted sizes is the largest sum over all orders and signs."""
    signs = list(product((1, -1), repeat=len(gaps)))
    return np.array([np.multiply(s, w) @ gaps for w in permutations(weights) for s in signs])


def ratios(problem, p):
    return np.array([0.95 * a - b for a, b in permutations(problem.metric("selection_rate", p), 2)])


# Each rule, and the same rule as smooth functions that must not be above zero.
RULES = {
    "tpr >= 0.9": lambda d, p: 0.9 - d.metric("tpr", p),
    "max(one_vs_all(tpr)) <= 0.02": lambda d, p: ranked(pairs(d, "tpr", p), [0, 0, 1]) - 0.02,
    "min(one_vs_highest(selection_rate, ratio)) >= 95%": ratios,
    "mean(one_vs_all(fpr)) <= 0.02": lambda d, p: ranked(pairs(d, "fpr", p), [1, 1, 1]) - 0.06,
    "top_mean(one_vs_all(tpr), 50%) <= 0.02": (
        lambda d, p: ranked(pairs(d, "tpr", p), [0, 0.5, 1]) - 0.03
    ),
    "owa(one_vs_mean(tpr), [1, 2, 4]) <= 0.01": (
        lambda d, p: ranked(to_mean(d, "tpr", p), [1, 2, 4]) - 0.07
    ),
    "max(one_vs_all(tpr)) weighted by inverse_size <= 0.02": (
        lambda d, p: ranked(pairs(d, "tpr", p) * pair_weights(d, -1.0), [0, 0, 1]) - 0.02
    ),
    "l2(one_vs_mean(tpr)) <= 0.03": lambda d, p: np.linalg.norm(to_mean(d, "tpr", p)) - 0.03,
    "lq(one_vs_all(fpr), 3) weighted by size <= 0.04": (
        lambda d, p: np.linalg.norm(pairs(d, "fpr", p) * pair_weights(d, 1.0), 3) - 0.04
    ),
    "lq(one_vs_all(tpr), 1.5) <= 0.05": lambda d, p: np.linalg.norm(pairs(d, "tpr", p), 1.5) - 0.05,
}


@pytest.mark.parametrize("rule", RULES)
def test_convex_rules_match_sequential_quadratic_programming(small, rule):
    problem, excess = small(0), RULES[rule]
    goal, constant = problem.linear(lambda p: problem.metric("error_rate", p, by_group=False))
    assert np.max(excess(problem, (goal < 0) * 1.0)) > 0.005, "the rule must bind"
    constraint = {"type": "ineq", "fun": lambda p: -excess(problem, p)}
    if not rule.startswith(("l2", "lq")):
        slopes, base = problem.linear(lambda p: excess(problem, p))
        constraint = LinearConstraint(slopes, ub=-base)
    best = minimize(
        lambda p: goal @ p + constant,
        np.linspace(0.4, 0.6, problem.values),
        method="SLSQP",
        bounds=[(0, 1)] * problem.values,
        constraints=constraint,
        options={"ftol": 1e-10, "maxiter": 500},
    )
    assert best.success

    model = policy_mixture(problem.learner, fairpolicy.parse(f"require {rule}"))
    chances = problem.fit(model)
    assert meets_as_expected(model)
    assert np.max(excess(problem, chances)) <= 1e-12
    assert goal @ chances + constant == pytest.approx(best.fun, abs=1e-5)


def test_the_policys_objective_is_optimised(small):
    problem = small(3)
    policy = fairpolicy.parse("require fpr <= 0.3 maximize min(tpr)")
    chances = problem.fit(policy_mixture(problem.learner, policy))
    fpr, tpr = (problem.linear(lambda p, m=m: problem.metric(m, p))[0] for m in ("fpr", "tpr"))
    rows = np.block([[fpr, np.zeros((3, 1))], [-tpr, np.ones((3, 1))]])
    best = linprog([0] * problem.values + [-1], rows, [0.3] * 3 + [0] * 3, bounds=(0, 1))
    assert problem.metric("tpr", chances).min() == pytest.approx(-best.fun, abs=1e-7)


@pytest.mark.parametrize("rule", ["one_vs_all(tpr) <= 0", "one_vs_all(tpr, ratio) >= 1"])
def test_a_limit_with_no_room_is_met(small, rule):
    problem = small(0)
    model = policy_mixture(problem.learner, fairpolicy.parse(f"require {rule}"))
    problem.fit(model)
    assert meets_as_expected(model)


def test_whole_sample_weights_are_repeated_rows(small):
    problem, repeated = small(1), small(1)
    weights = np.random.default_rng(0).integers(0, 4, len(problem.y))
    for name in ("X", "x", "y", "group"):
        setattr(repeated, name, np.repeat(getattr(problem, name), weights, axis=0))
    chances = problem.fit(minimax_mixture(problem.learner), sample_weight=weights)
    worst = least_worst(repeated, "error_rate")
    assert repeated.metric("error_rate", chances).max() == pytest.approx(worst, abs=1e-8)


def test_the_pareto_front_is_the_linear_programs(small):
    problem = small(1)
    model = minimax_mixture(problem.learner)
    problem.fit(model)
    front = model.pareto_front(5)
    assert front.index.tolist() == ["plain fit", 1, 2, 3, 4, 5]
    assert front.overall[1] == pytest.approx(front.overall["plain fit"], abs=1e-6)
    assert front.worst[5] == pytest.approx(least_worst(problem, "error_rate"), abs=1e-6)
    assert front.worst[1] > front.worst[5] + 0.002
    for worst, overall in front.iloc[1:, :2].to_numpy():
        best = least_overall(problem, "error_rate", "error_rate", worst + 1e-9)
        assert best - 1e-6 <= overall <= best + 1e-3  # a front fits no further models
