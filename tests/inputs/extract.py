"""A lender's raw extract, its policy in syntax 2, and both as they were prepared for syntax 1."""

import numpy as np
import pandas as pd

import fairpolicy

ROWS = """
exclude rows where status in "withdrawn" or amount > 95 up to 40% because "No decision."
merge race in "2", "21" into "Asian"
merge race in "7" into unknown
split applied by year
weigh rows by w
"""
REPAID = 'positive outcome when defaulted in "0" against "1" '
GROUPS = 'groups race within applied ignore unknown up to 20% because "Voluntary." '


def policy(text):
    return fairpolicy.parse(f"syntax 2 {text}")


def raw(rows=1500, seed=0):
    """Withdrawn applications have no income, no outcome and no weight."""
    rng = np.random.default_rng(seed)
    race = rng.choice(["2", "21", "5", "7"], rows, p=[0.2, 0.2, 0.55, 0.05])
    income = rng.normal(0.9 * (race == "5"), 1)
    table = pd.DataFrame(
        {
            "race": race,
            "applied": pd.Timestamp("2024-01-01")
            + pd.to_timedelta(rng.integers(0, 730, rows), "D"),
            "status": rng.choice(["done", "Withdrawn "], rows, p=[0.85, 0.15]),
            "amount": rng.integers(1, 101, rows),
            "w": rng.integers(1, 4, rows).astype(float),
            "income": income,
            "debt": rng.normal(0, 1, rows),
            "defaulted": (rng.normal(income, 1) < 0.3).astype(float),
        },
        index=np.arange(rows)[::-1] + 100,
    )
    table.loc[table.status != "done", ["income", "defaulted", "w"]] = np.nan
    return table


def prepared(table):
    kept = table[(table.status == "done") & (table.amount <= 95)]
    return kept.assign(
        race=kept.race.map({"2": "Asian", "21": "Asian", "5": "5"}),
        applied=kept.applied.dt.year,
        repaid=(kept.defaulted == 0).astype(int),
    )


def values_of(result):
    return result.rules["value"].tolist()
