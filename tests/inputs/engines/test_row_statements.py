"""The statements of syntax 2 on every engine, against pandas or a hand calculation."""

import datetime as dt

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import stats
from sklearn.metrics import brier_score_loss, roc_auc_score

import fairpolicy
from fairpolicy import DataError
from fairpolicy.inputs.tabulate import score_counts

AUDIT = """syntax 2
exclude rows where status in "Withdrawn" or (amount > 900 and note is not blank)
    up to 60% because "x"
exclude rows where applied < 2026-02-10 up to 60% because "y"
merge race in "2", "21" into "Asian"
merge race in "7" into unknown
ignore unknown up to 50% because "z"
groups race
split applied by quarter
within applied
weigh rows by w
positive outcome when defaulted in "0" against "1"
positive decision when pd <= 0.3, 0.6
require min(tpr) >= 0 require min(auc) >= 0 require max(brier) <= 1
"""


def extract(rows=400):
    random = np.random.default_rng(1)
    table = pd.DataFrame(
        {
            "status": random.choice(["done", " withdrawn", "done", "DONE"], rows),
            "amount": random.integers(1000, size=rows),
            "note": random.choice(["", " ", "call back"], rows),
            "applied": [dt.date(2026, 1, 1) + dt.timedelta(at % 180) for at in range(rows)],
            "race": random.choice([2, 21, 5, 5, 7], rows),
            "w": random.integers(1, 4, rows),
            "defaulted": random.integers(2, size=rows),
        }
    )
    table["pd"] = (0.2 * table.defaulted + 0.8 * random.random(rows)).round(1)
    table.loc[table.status == " withdrawn", ["defaulted", "pd"]] = [9, None]
    return table


@pytest.mark.parametrize("dates", ["native", "text"])
def test_a_raw_extract(frame, dates):
    table = extract()
    first = (table.status == " withdrawn") | ((table.amount > 900) & (table.note == "call back"))
    second = table.applied < dt.date(2026, 2, 10)
    kept = table[~first & ~second].assign(
        race=lambda t: t.race.map({2: "Asian", 21: "Asian", 5: "5"}),
        quarter=lambda t: [f"2026-Q{(day.month + 2) // 3}" for day in t.applied],
    )
    stored = table.assign(applied=table.applied.map(str)) if dates == "text" else table
    result = fairpolicy.parse(AUDIT).check(frame(stored.to_dict("list"))).to_dict()
    assert [own["rows"] for own in result["excluded"]] == [first.sum(), second.sum()]
    assert result["unknown"][0]["rows"] == kept.race.isna().sum()
    assert len(result["groups"]) == 8
    for group in result["groups"]:
        own = kept[(kept.race == group["group"][0]) & (kept.quarter == group["stratum"]["applied"])]
        good, weight = own.defaulted == 0, {"sample_weight": own.w}
        assert group["size"] == len(own)
        assert group["metrics"] == pytest.approx(
            {
                "tpr": np.average(own.pd <= group["cutoff"], weights=own.w * good),
                "auc": roc_auc_score(good, -own.pd, **weight),
                "brier": brier_score_loss(good, 1 - own.pd, **weight),
            }
        )


@pytest.mark.parametrize("most_exact", [200_000, 40])
def test_the_top_of_each_stratum(frame, monkeypatch, most_exact):
    monkeypatch.setattr(score_counts, "MAX_EXACT_ROWS", most_exact)
    random = np.random.default_rng(2)
    table = pd.DataFrame({"g": random.choice(["a", "b"], 300), "s": random.choice(["x", "y"], 300)})
    table["cost"] = random.permutation(300) ** 3.0
    text = "syntax 2 groups g within s positive decision when cost in bottom 10% "
    policy = fairpolicy.parse(text + "require selection_rate >= 0")
    by_stratum = table.groupby("s")["cost"]
    chosen = by_stratum.rank() <= -(-by_stratum.transform("size") // 10)
    counts = [
        g["counts"]["selection_rate"][0]
        for g in policy.check(frame(table.to_dict("list"))).to_dict()["groups"]
    ]
    assert counts == chosen.groupby([table.s, table.g]).sum().tolist()


MOMENTS = ["2026-01-01T00:30:00+02:00", "2026-01-01T00:30:00+00:00", "2026-03-31T23:30:00-05:00"]


@pytest.mark.parametrize("stored", ["text", "zoned"])
@pytest.mark.parametrize(
    ("unit", "periods"),
    [
        ("quarter", ["2025-Q4", "2026-Q1", "2026-Q2"]),
        ("day", ["2025-12-31", "2026-01-01", "2026-04-01"]),
    ],
)
def test_a_time_falls_in_its_period_in_utc(frame, engine, stored, unit, periods):
    moments = [*MOMENTS, None]
    if stored == "zoned":
        moments = [own and dt.datetime.fromisoformat(own) for own in moments]
        moments = pa.array(moments, pa.timestamp("us", "Asia/Tokyo"))
    policy = fairpolicy.parse(f"syntax 2 groups d split d by {unit} require size >= 1")
    result = policy.check(frame({"d": moments}))
    assert result.groups["group"].tolist() == periods
    assert result.to_dict()["unknown"][0]["rows"] == 1


def test_a_blank_meets_no_test_but_its_own(frame):
    tests = ["x > 1", "x <= 1", 't not in "a"', "x is blank", "t is blank", "t is not blank"]
    text = " ".join(
        f'exclude rows where {test} and k in "1" up to 100% because "x"' for test in tests
    )
    columns = {"g": ["a"] * 5, "k": [1, 1, 1, 1, 0], "x": [0, 2, None, float("nan"), 0]}
    table = frame(columns | {"t": ["a", "b", None, " ", "a"]})
    result = fairpolicy.parse(f"syntax 2 groups g {text} require size >= 1").check(table)
    assert [own["rows"] for own in result.to_dict()["excluded"]] == [1, 1, 1, 2, 2, 2]


def test_text_among_numbers_needs_an_exclusion_of_its_own(frame):
    table = frame({"g": ["a"] * 4, "income": ["5", "NA", "50", "7"]})
    text = (
        'syntax 2 groups g require size >= 1 exclude rows where income > 10 up to 50% because "x"'
    )
    with pytest.raises(DataError, match=r'"income" holds .*no number'):
        fairpolicy.parse(text).check(table)
    text += ' exclude rows where income in "NA" up to 50% because "y"'
    assert fairpolicy.parse(text).check(table).groups["size"].tolist() == [2]


def test_layers_and_spread(frame):
    # Group a has 18 of 20 and 24 of 80, against 64 of 80 and 4 of 20.
    counts = [18, 2, 64, 16, 24, 56, 4, 16]
    columns = {"g": [*"aabb"] * 2, "job": [*"xxxxyyyy"], "y_pred": [1, 0] * 4}
    table = pd.DataFrame(columns).loc[np.repeat(range(8), counts)]
    table["price"] = 5 + np.arange(200) % 7 / 4 + 0.1 * (table.g == "a")
    policy = fairpolicy.parse("""syntax 2 groups g metric price
        require one_vs_group(selection_rate, "b", ratio) controlling for job >= 1
        require one_vs_all(selection_rate, p_value) controlling for job >= 0.05
        require one_vs_group(selection_rate, "b", shortfall) <= 30
        require one_vs_all(price, z) <= 2""")
    rules = policy.check(frame(table.to_dict("list"))).to_dict()["rules"]
    t = stats.ttest_ind(*(table.price[table.g == g] for g in "ab"), equal_var=False).statistic
    assert [own["value"] for own in rules] == pytest.approx([1.2, 0.177977, 26, abs(t)], abs=1e-6)


def test_totals_under_an_unread_column_are_skipped_inside_the_engine(frame):
    table = {"office": ["A", "A", "B", "B", "Total", "Total"], "sex": ["F", "M"] * 3}
    table |= {"n": [60, 60, 90, 90, 150, 150], "k": [30, 31, 44, 47, 74, 78]}
    policy = fairpolicy.parse("groups sex require max(one_vs_all(selection_rate)) <= 10%")
    result = policy.check(frame(table), count="n", selected="k")
    assert result.groups["size"].tolist() == [150, 150]
