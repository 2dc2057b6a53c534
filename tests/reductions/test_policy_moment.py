import numpy as np
import pytest
from fairlearn.reductions import (
    ErrorRate,
    ExponentiatedGradient,
    GridSearch,
    TruePositiveRateParity,
)
from sklearn.base import clone

import fairpolicy
from fairpolicy import FairPolicyError
from fairpolicy.reductions import PolicyMoment, TrainingWarning


def moment_of(text):
    return PolicyMoment(fairpolicy.parse(text))


def chances(problem, constraints, **settings):
    model = ExponentiatedGradient(problem.learner, constraints, eps=0.01, nu=1e-7, **settings)
    model = clone(model).fit(problem.X, problem.y, sensitive_features=problem.group)
    return sum(model.weights_[index] * fit.table_ for index, fit in model.predictors_.items())


def test_it_trains_as_fairlearns_own_moment_for_the_same_rule(small):
    problem = small(0)
    ours = chances(problem, moment_of("require max(one_vs_mean(tpr)) <= 0.02"))
    theirs = chances(problem, TruePositiveRateParity(difference_bound=0.02))
    errors = [problem.metric("error_rate", chances, by_group=False) for chances in (ours, theirs)]
    assert errors[0] == pytest.approx(errors[1], abs=1e-6)
    gaps = problem.metric("tpr", ours) - problem.metric("tpr", ours, by_group=False)
    assert np.abs(gaps).max() == pytest.approx(0.02, abs=1e-6)


def test_a_linear_objective_is_the_default_one(small):
    problem, cost = small(1), "cost(fp = 5, fn = 1)"
    rule = "require tpr >= 0.4 "
    ours = chances(problem, moment_of(f"{rule} minimize overall({cost})"))
    theirs = chances(problem, moment_of(rule), objective=ErrorRate(costs={"fp": 5, "fn": 1}))
    costs = [problem.metric(cost, chances, by_group=False) for chances in (ours, theirs)]
    assert costs[0] == pytest.approx(costs[1], abs=1e-6)
    assert problem.metric("tpr", ours).min() == pytest.approx(0.4, abs=1e-6)


def test_what_is_left_out_is_named(small):
    problem = small(0)
    moment = moment_of(
        "require floor: tpr >= 0.5 require round: l2(one_vs_mean(tpr)) <= 0.1 "
        "require precise: precision >= 0.5 minimize max(error_rate)"
    )
    with pytest.warns(TrainingWarning) as caught:
        moment.load_data(problem.X, problem.y, sensitive_features=problem.group)
    assert "the objective is not linear" in str(caught[0].message)
    assert set(moment.untrained_rules_) == {"round", "precise"}
    assert moment.index.get_level_values("rule").tolist() == ["floor"] * 3


def test_it_refuses_other_labels_and_a_policy_with_nothing_linear(small):
    problem = small(0)
    inputs = {"sensitive_features": problem.group}
    with pytest.raises(FairPolicyError, match="needs the labels 0 and 1"):
        moment_of("require tpr >= 0.5").load_data(problem.X, problem.y + 1, **inputs)
    with pytest.raises(FairPolicyError, match="no linear `require` rule"):
        moment_of("warn tpr >= 0.5").load_data(problem.X, problem.y, **inputs)


def test_fairlearns_grid_search_is_refused_since_it_reads_no_limit(small):
    problem = small(0)
    search = GridSearch(problem.learner, moment_of("require tpr >= 0.5"))
    with pytest.raises(FairPolicyError, match="give this moment to ExponentiatedGradient"):
        search.fit(problem.X, problem.y, sensitive_features=problem.group)
