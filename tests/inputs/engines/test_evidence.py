"""A baseline, clusters and estimated groups on every engine, against pandas and statsmodels."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.api import OLS

import fairpolicy
from fairpolicy import DataError

LEAD = """syntax 2 confidence 95% ignore unknown because "x"
exclude rows where status in "void" up to 90% because "x"
"""
ESTIMATE = 'estimate race from "a" = pa, "b" = pb, "c" = pc because "x" groups race'


def extract(rows=300):
    random = np.random.default_rng(2)
    table = pd.DataFrame(random.dirichlet([0.3] * 3, rows) * 1.005, columns=["pa", "pb", "pc"])
    table["person"] = random.integers(60, size=rows)
    table["g"] = random.choice(np.array(["x", " X", "y", "z", None]), rows)
    table["age"] = random.integers(18, 70, rows)
    table["status"] = random.choice(["done", "done", "done", "void"], rows)
    table["y_true"] = random.integers(2, size=rows)
    table["y_score"] = (table.person % 5 + random.random(rows)) / 5
    table["y_pred"] = (table.y_score > 0.5).astype(int)
    table["old"] = table.y_score + random.normal(0, 0.1, rows)
    table.loc[table.status == "void", ["pa", "person", "old"]] = [7, None, None]
    return table


def columns(table):
    return {name: [None if pd.isna(v) else v for v in own] for name, own in table.items()}


def clustered_limits(rows, value):
    """The documented Beta limits at 2.5%, from each cluster's size and total."""
    n, y = (rows.groupby("person")[value].agg(how).to_numpy() for how in ("size", "sum"))
    imagined = (n**2).sum() / n.sum()
    for end, risk in ((0, 0.025), (1, 0.975)):
        sizes, totals = np.append(n, imagined), np.append(y, imagined * end)
        mean = totals.sum() / sizes.sum()
        variance = ((totals - mean * sizes) ** 2).sum() / (sizes.sum() ** 2 + (sizes**2).sum())
        worth = mean * (1 - mean) / variance - 1
        yield stats.beta.ppf(risk, mean * worth, (1 - mean) * worth)


@pytest.mark.parametrize("ids", ["numbers", "text"])
def test_clusters(frame, ids):
    table = extract()
    kept = table[table.status == "done"].assign(g=lambda t: t.g.str.strip().str.lower())
    kept["band"] = np.where(kept.age < 40, "young", "old")
    if ids == "text":
        spellings = ["P{:.0f}", " p{:.0f}", "p{:.0f} "]
        written = [spellings[at % 3].format(own) for at, own in enumerate(table.person)]
        table["person"] = pd.Series(written).where(table.person.notna())
    policy = fairpolicy.parse(
        f'{LEAD} cluster by person groups g within age split age into "young" < 40 <= "old" '
        "require one_vs_rest(tpr) <= 0.5 require mean_score <= 1"
    )
    groups = policy.check(frame(columns(table))).to_dict()["groups"]
    assert len(groups) == 6
    for group in groups:
        rows = kept[(kept.g == group["group"][0].lower()) & (kept.band == group["stratum"]["age"])]
        assert (group["size"], group["clusters"]) == (len(rows), rows.person.nunique())
        for name, among, value in (
            ("tpr", rows[rows.y_true == 1], "y_pred"),
            ("mean_score", rows, "y_score"),
        ):
            assert group["intervals"][name] == pytest.approx([*clustered_limits(among, value)])


@pytest.mark.parametrize("ids", [[1.0, 2.0, np.nan, 4.0], ["a", "b", " ", "d"]])
def test_a_blank_cluster_is_refused(frame, ids):
    policy = fairpolicy.parse("syntax 2 confidence 95% cluster by c groups g x = selection_rate")
    table = frame({"g": list("aabb"), "y_pred": [0, 1, 0, 1], "c": ids})
    with pytest.raises(DataError, match='the column "c" is blank'):
        policy.check(table, drop_incomplete=True)


def test_estimated_groups(frame):
    table = extract()
    table.loc[:9, ["pa", "pb", "pc"]] = None
    done = table[table.status == "done"]
    kept = done.dropna(subset="pa")
    chances = kept[["pa", "pb", "pc"]] / 1.005
    policy = fairpolicy.parse(f"{LEAD} {ESTIMATE} x = selection_rate + mean_score")
    result = policy.check(frame(columns(table))).to_dict()
    assert result["unknown"][0]["rows"] == len(done) - len(kept)
    assert [group["size"] for group in result["groups"]] == chances.sum().round().tolist()
    for name, value in (("selection_rate", kept.y_pred), ("mean_score", kept.y_score)):
        expected = {
            "linear": OLS(value, chances).fit().params,
            "weighted": value @ chances / chances.sum(),
        }
        for estimate, values in expected.items():
            found = [group["estimates"][estimate][name] for group in result["groups"]]
            assert found == pytest.approx(values.tolist())


def test_chances_that_do_not_sum_to_1_are_refused(frame):
    policy = fairpolicy.parse(
        'syntax 2 confidence 95% estimate r from "a" = p, "b" = q because "x" groups r '
        "x = selection_rate"
    )
    table = {
        "p": [0.1, 0.5, 50, 1.5, 1, 0],
        "q": [0.9, 0.4, 50, -0.5, None, 0],
        "y_pred": [0, 1] * 3,
    }
    with pytest.raises(DataError, match="sum to 1, in 5 rows"):
        policy.check(frame(table), drop_incomplete=True)


def test_a_baseline_with_a_cut_off(frame):
    table = extract()
    kept = table[table.status == "done"]
    policy = fairpolicy.parse(
        f"{LEAD} groups g positive baseline when old > 0.4 "
        "require overall(accuracy - baseline(accuracy)) >= 0"
    )
    (rule,) = policy.check(frame(columns(table))).to_dict()["rules"]
    change = (kept.y_pred == kept.y_true) * 1.0 - ((kept.old > 0.4) == kept.y_true)
    assert rule["value"] == pytest.approx(change.mean())
    paired = stats.ttest_1samp(change, 0).confidence_interval(0.9)
    assert rule["interval"] == pytest.approx(paired, abs=2 / len(kept))
