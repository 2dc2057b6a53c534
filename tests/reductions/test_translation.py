"""The convex program must mean what the checker means."""

import numpy as np
import pytest

import fairpolicy
from fairpolicy.inputs.adapters.arrays import gather
from fairpolicy.reductions.program.task import Aim, Task
from fairpolicy.reductions.sample import TrainingSample

HEAD = """groups g  ignore groups where size < 20 because "few"  ignore unknown because "asked" """
RNG = np.random.default_rng(0)
GROUP = RNG.choice(["a", "b", "c", "d", "tiny", ""], 600, p=[0.35, 0.25, 0.18, 0.12, 0.02, 0.08])
LABEL = (RNG.random(600) < np.where(GROUP == "a", 0.65, 0.4)).astype(int)
SITE = RNG.choice(["north", "south", "far"], 600, p=[0.5, 0.45, 0.05])
WEIGHT = RNG.uniform(0.2, 3, 600)


def task_of(text):
    policy = fairpolicy.parse(HEAD + text)._typed
    arrays = gather({"g": GROUP, "site": SITE}, y_true=LABEL, sample_weight=WEIGHT)
    return Task(TrainingSample(policy, arrays), Aim.of(policy))


def chances(task, seed):
    return np.random.default_rng(seed).uniform(0.2, 0.9, task.rates.slots)[task.rates.slot]


CONVEX = [
    "overall(cost(fp = 5, fn = 1))",
    "max(fnr, 1 - tnr)",
    "0 - min(balanced_accuracy)",
    "max(error_rate * share / base_rate)",
    "max(abs(tpr - fpr))",
    "max(tpr) - min(tpr)",
    "max(one_vs_all(tpr + 2 * fpr))",
    "max(one_vs_rest(accuracy)) weighted by size",
    "mean(one_vs_all(tpr), one_vs_mean(fpr))",
    "mean(one_vs_highest(selection_rate)) weighted by inverse_size",
    'mean(one_vs_group(tpr, "B")) weighted by size',
    'max(one_vs_group(tpr, "c", signed))',
    "l1(one_vs_highest(tpr, signed))",
    "l2(one_vs_all(tpr)) weighted by inverse_size",
    "lq(one_vs_mean(fpr, signed), 40)",
    "top_mean(one_vs_all(tpr), 30%) weighted by size",
    "top_mean(one_vs_all(tpr), 100%)",
    "owa(one_vs_mean(tpr), [0, 1, 1, 5])",
    'owa(one_vs_group(tpr, "a"), [1, 2, 3]) weighted by inverse_size',
    "-owa(tpr, [4, 3, 1, 1])",
    "max(one_vs_all(tpr)) / max(one_vs_all(base_rate)) - max(share)",
]


@pytest.mark.parametrize("expression", CONVEX)
def test_an_objective_has_the_checkers_value(expression):
    task = task_of(f"score = {expression} minimize score")
    chance = chances(task, 0)
    (score,) = task.sample.check(chance).to_dict()["scores"]
    assert task.values(chance)[task.objective] == pytest.approx(score["value"], abs=1e-12)


@pytest.mark.parametrize(
    "measure",
    [
        "min(one_vs_all(selection_rate, ratio)) >=",
        "min(one_vs_highest(1 - selection_rate, ratio), one_vs_mean(tpr, ratio)) >=",
        "max(one_vs_rest(fpr, ratio)) <=",
        'min(one_vs_group(tpr, "a", ratio)) >',
        "100 * (1 - min(one_vs_all(tpr, ratio))) <=",
        "max(abs(one_vs_mean(tpr, ratio) - 1)) <",
        "min(selection_rate) / max(selection_rate) >=",
        "max(fpr) / min(fpr) <=",
        "max(fpr / tpr) <=",
        "l2(one_vs_mean(tpr)) <=",
    ],
)
def test_a_limit_is_crossed_where_the_checker_has_it(measure):
    probe = task_of(f"require {measure} 1")
    chance = chances(probe, 1)
    value = probe.sample.check(chance).to_dict()["rules"][0]["value"]
    for step in (-1e-4, 1e-4):
        task = task_of(f"require {measure} {value + step:.9f}")
        assert not task.untrained
        holds = task.values(chance)[task.program.shortfall] == 0
        assert holds == ((step > 0) == ("<" in measure))


def test_each_stratum_and_grouping_that_is_judged_is_trained():
    task = task_of(
        'within site  ignore strata where size < 50 because "few"'
        "require a: tpr >= 0.6 * max(tpr) and fpr <= 0.8"
    )
    assert {constraint.where for constraint in task.constraints} == {"g, north", "g, south"}
    verdicts = []
    for seed in range(12):
        chance = 0.1 + 0.8 * chances(task, seed)
        verdicts.append(task.sample.check(chance).passed)
        assert (task.values(chance)[task.program.shortfall] == 0) == verdicts[-1]
    assert set(verdicts) == {True, False}


@pytest.mark.parametrize(
    ("rule", "reason"),
    [
        ("precision >= 0.5", "`precision` is not linear"),
        ("overall(auc) >= 0.7", "`auc` is not linear"),
        ("share_above(one_vs_all(tpr), 0.1) <= 0.2", "`share_above` counts values"),
        ("tpr >= 0.5 or fpr <= 0.1", "`or` is not convex"),
        ("share >= 5%", "does not depend on the decisions"),
        ("lq(one_vs_all(tpr), 0.5) <= 1", "not convex"),
        ("owa(one_vs_mean(tpr), [3, 2, 1, 1]) <= 0.1", "not convex"),
        ("min(one_vs_all(tpr)) <= 0.1", "not convex"),
        ("max(one_vs_all(tpr)) >= 0.1", "not convex"),
        ("max(tpr) >= 0.9", "not convex"),
        ("tpr * fpr <= 0.2", "not convex"),
        ("l2(one_vs_all(tpr) - 0.1) <= 0.2", "not convex"),
        ("one_vs_all(tpr, ratio) <= 0.9", "a ceiling on"),
        ("mean(one_vs_all(tpr, ratio)) >= 0.8", "a ratio is trained only"),
        ("one_vs_all(tpr, p_value) >= 0.05", "p-value"),
        ("all_in_one(tpr) <= 0.01", "`all_in_one`"),
    ],
)
def test_what_is_not_convex_is_named_with_its_reason(rule, reason):
    task = task_of(f"require odd: {rule}")
    assert reason in task.untrained["odd"]
    assert not task.constraints


def test_the_convex_part_of_an_and_is_trained():
    task = task_of("require both: tpr >= 0.5 and precision >= 0.5")
    assert [constraint.part.text for constraint in task.constraints] == ["tpr >= 0.5"]
    assert task.untrained["both"].startswith("its part `precision >= 0.5`")


def test_a_gaps_standard_error_is_the_two_sample_formula():
    policy = fairpolicy.parse("require one_vs_all(selection_rate) <= 0.1")._typed
    group = np.repeat(["a", "b"], [4000, 1000])
    decisions = np.repeat([1.0, 0.0, 1.0, 0.0], [2400, 1600, 300, 700])
    labels = np.arange(5000) % 2
    task = Task(TrainingSample(policy, gather(group, y_true=labels)), Aim.of(policy))
    scatter = task.rates.scatter(decisions)
    errors = task.program.standard_errors(scatter @ scatter.T)
    expected = np.sqrt(0.6 * 0.4 / 4000 + 0.3 * 0.7 / 1000)
    assert errors[errors > 0] == pytest.approx([expected] * 2, rel=2e-3)
