"""A doubt in a single group, pair or stratum withholds the pass, as does having none to judge."""

import numpy as np
import pandas as pd
from fairlearn.metrics import MetricFrame

import fairpolicy

GAP = "require max(one_vs_all(selection_rate)) <= 0.1"


def checked(text, table, **settings):
    result = fairpolicy.parse(f"groups g {text}").check(table, **{"count": 1} | settings)
    return result.verdict, {
        kind for rule in result.to_dict()["rules"] for kind in rule["obstacles"]
    }


def halves(groups, each):
    table = pd.DataFrame({"g": np.repeat(list(groups), each)})
    return table.assign(y_pred=table.index % 2)


def test_no_stratum_is_left():
    text = f'within s ignore strata where size < 100 because "Few." {GAP}'
    assert checked(text, halves("ab", 10).assign(s="x"))[0] == "inconclusive"


def test_uneven_weights_in_one_group():
    table = halves("ab", 200).assign(w=[50] + [1] * 399)
    found = checked("confidence 95% require min(selection_rate) >= 0.1", table, sample_weight="w")
    assert found == ("inconclusive", {"uneven_weights"})


def test_one_class_for_everybody_where_none_is_positive():
    table = halves("ab", 9).assign(y_true=["x", "y", "z"] * 6, y_pred="x")
    assert checked("require one_vs_all(accuracy) <= 0.1", table) == (
        "inconclusive",
        {"one_decision"},
    )


def test_a_control_that_decides_in_one_pair_or_one_stratum():
    rule = "require one_vs_all(selection_rate) controlling for job <= 1"
    table = halves("abc", 40)
    is_free = table.g == "c"
    table["job"] = table.y_pred.mask(is_free, table.index // 2 % 2)
    assert "control_decides" in checked(rule, table)[1]
    # The strata keep two and three groups, so they are judged in separate blocks.
    sound = halves("abc", 40).assign(job=lambda t: t.index // 2 % 2, s="y")
    table = pd.concat([table[~is_free].assign(s="x"), sound])
    assert checked(f"within s {rule}", table) == ("inconclusive", {"control_decides"})
    assert checked(f"within s {rule}", sound) == ("pass", set())


def test_small_strata_of_which_one_is_within_the_limit():

    rule = "require one_vs_all(selection_rate, ratio) >= 80% "
    rule += "or one_vs_all(selection_rate, p_value) >= 0.05"
    rows = [(s, g, 10, k) for s in "pqrs" for g, k in (("a", 7), ("b", 3 + (s == "p")))]
    rows += [("t", "a", 10, 5), ("t", "b", 10, 5), ("t", "c", 10, 5)]
    table = pd.DataFrame(rows, columns=["s", "g", "n", "k"])
    assert checked(f"within s {rule}", table, count="n", selected="k")[1] == {"small_strata"}
    two = pd.DataFrame({"s": list("xxyy"), "g": list("abab"), "n": 12, "k": [9, 4, 9, 4]})
    assert checked(f"within s {rule}", two, count="n", selected="k")[1] == {"small_strata"}


def test_a_set_that_lacks_a_group_adds_to_the_unknown():
    table = halves("ab", 50).assign(id=[*range(50), *range(50)])[:-10]
    result = fairpolicy.parse(f"groups g pair by id {GAP}").check(table)
    assert (result.verdict, result.to_dict()["unknown"][0]["rows"]) == ("inconclusive", 10)


def test_shared_seeds_in_one_pair_or_one_stratum():
    draws = np.random.default_rng(0).integers(0, 2, (300, 3, 3))
    table = pd.DataFrame({"id": np.repeat(range(300), 9), "g": list("aaabbbccc") * 300})
    sound = table.assign(y_pred=draws.ravel(), s="x")
    shared = table.assign(y_pred=draws[:, [0, 0, 2]].ravel(), s="y", id=table.id + 300)
    text = "pair by id within s require one_vs_all(selection_rate, flips) <= 0.5"
    assert checked(text, sound) == ("pass", set())
    for data in (shared, pd.concat([sound, shared[shared.g != "c"]])):
        assert checked(text, data) == ("inconclusive", {"runs_share_luck"})


def test_a_frame_of_sums_shows_a_copy_of_the_outcomes():
    table = halves("ab", 30)
    policy = fairpolicy.parse("require max(one_vs_all(accuracy)) <= 0.1")
    vectors = {"y_true": table.y_pred, "y_pred": table.y_pred, "sensitive_features": table.g}
    result = policy.check(MetricFrame(metrics=policy.metrics, **vectors))
    assert result.to_dict()["rules"][0]["obstacles"] == ["decisions_are_outcomes"]
