import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from statsmodels.api import OLS

import fairpolicy
from fairpolicy import DataError
from fairpolicy.reductions import PolicyClassifier

LEAD = 'syntax 2 confidence 95% estimate race from "a" = pa, "b" = pb because "BISG." '
GAP = "groups race gap = max(one_vs_all(selection_rate)) require gap <= "


def two_places(times=1, selected=(58, 44)):
    rows = [
        (p, 1 - p, d, n * times)
        for p, k in zip((0.9, 0.2), selected, strict=True)
        for d, n in ((1, k), (0, 100 - k))
    ]
    return pd.DataFrame(rows, columns=["pa", "pb", "y_pred", "n"])


def people(rows=20_000):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"pa": random.beta(0.2, 0.8, rows), "x": random.normal(size=rows)})
    table["pb"], table["sex"] = 1 - table.pa, random.choice(["f", "m"], rows)
    table["y_pred"] = (table.x > 0.3 * (random.random(rows) < table.pa)).astype(int)
    return table


def checked(text, table, **settings):
    return fairpolicy.parse(LEAD + text).check(table, **settings).to_dict()


def test_a_known_answer():
    result = checked(GAP + "0.5", two_places(), count="n")
    a, b = (group["estimates"] for group in result["groups"])
    found = [own[name]["selection_rate"] for name in ("weighted", "linear") for own in (a, b)]
    assert found == pytest.approx([0.55455, 0.45556, 0.6, 0.4], abs=5e-6)
    assert [group["size"] for group in result["groups"]] == [110, 90]
    for own in (*result["rules"], *result["scores"]):
        assert own["estimates"] == pytest.approx({"weighted": 0.09899, "linear": 0.2}, abs=5e-6)


@pytest.mark.parametrize(
    ("limit", "verdict", "says"),
    [
        (0.25, "pass", "it passes; under the weighted one, with 9.9 points, it passes"),
        (0.15, "inconclusive", "opposite sides of the limit"),
        (0.097, "inconclusive", "it fails; under the weighted one, with 9.9 points, it is not"),
        (0.05, "fail", "it fails; under the weighted one, with 9.9 points, it fails"),
    ],
)
def test_a_verdict_needs_both_estimates(limit, verdict, says):
    result = checked(f"{GAP} {limit}", two_places(100), count="n")
    assert (result["verdict"], result["rules"][0]["verdict"]) == (verdict, verdict)
    assert says in result["rules"][0]["reason"]


def test_the_linear_limits_are_those_of_the_sandwich():
    table = people()
    fit = OLS(table.y_pred, table[["pa", "pb"]]).fit(cov_type="HC0")
    groups = checked(GAP + "0.1", table)["groups"]
    for group, (low, high) in zip(groups, fit.conf_int().to_numpy(), strict=True):
        ours = group["intervals"]["selection_rate"]
        assert ours[0] <= low < high <= ours[1]
        assert np.ptp(ours) < 1.06 * (high - low)


def test_with_two_groups_the_rest_is_the_other():
    rule = "groups race require {} <= 0.5"
    rest, other = (
        checked(rule.format(own), people())["rules"][0]
        for own in ("max(one_vs_rest(selection_rate))", "max(one_vs_all(selection_rate))")
    )
    assert rest["estimates"] == pytest.approx(other["estimates"])
    assert rest["interval"][1] == pytest.approx(other["interval"][1])


def test_a_value_is_clipped_and_its_limits_are_found_before_that():
    (a, b) = checked(GAP + "0.5", two_places(selected=(90, 5)), count="n")["groups"]
    assert (a["metrics"]["selection_rate"], b["metrics"]["selection_rate"]) == (1, 0)
    assert 0.9 < a["intervals"]["selection_rate"][0] < 1


@pytest.mark.parametrize("chance", [0.3, 1.0])
def test_chances_that_are_all_alike_show_nothing(chance):
    table = people(500).assign(pa=chance, pb=1 - chance)
    result = checked(GAP + "0.5", table)
    assert result["verdict"] == "inconclusive"
    assert result["rules"][0]["estimates"]["linear"] is None
    assert "cannot tell the groups apart" in result["rules"][0]["reason"]


def test_a_recorded_grouping_is_judged_as_without_the_estimate():
    table = people(2000)
    table.loc[:99, ["pa", "pb"]] = None
    rule = "require one_vs_rest(selection_rate) <= 0.1 across sex"
    plain = fairpolicy.parse(f"syntax 2 confidence 95% {rule}").check(table).to_dict()["rules"][0]
    ours, estimated = checked(f"{rule}, race", table)["rules"]
    assert (ours["verdict"], ours["interval"]) == ("pass", pytest.approx(plain["interval"]))
    assert "estimates" not in ours
    assert "100 of 2,000 rows unknown" in estimated["reason"]


def test_a_bad_chance_is_placed(write):
    path = write("d.csv", "pa,pb,y_pred\n0.5,0.5,1\n0.495,0.495,0\n0.5,high,0\n")
    with pytest.raises(DataError, match="in 1 row, first at line 4"):
        checked(GAP + "0.5", path)


def test_explain_counts_the_people_and_compare_says_which_estimate_it_ranks(cli, write):
    table = people(300).assign(other=lambda t: 1 - t.y_pred, age=lambda t: 20 + t.index % 50)
    policy, data = write("p.fair", LEAD + GAP + "0.5"), write("d.csv", table.to_csv(index=False))
    assert f"a ({table.pa.sum():.0f} people)" in " ".join(
        cli("explain", policy, "--data", data).out.split()
    )
    compared = cli("compare", policy, data, "--y-pred=y_pred", "--y-pred=other").out
    assert "ranks are those of the linear estimate" in " ".join(compared.split())


def test_models_frames_and_training():
    table, policy = people(2000), fairpolicy.parse(LEAD + GAP + "0.5")
    X, chances = table[["x"]], {"sensitive_features": table[["pa", "pb"]]}
    model = LogisticRegression().fit(X, table.y_pred)
    expected = policy.check(table.assign(y_pred=model.predict(X))).rules
    pd.testing.assert_frame_equal(policy.check_model(model, X, **chances).rules, expected)
    with pytest.raises(DataError, match="estimated groups have two"):
        policy.frame(y_pred=table.y_pred, **chances)
    with pytest.raises(DataError, match="each row's own group"):
        PolicyClassifier(model, policy).fit(X, table.y_pred, **chances)
