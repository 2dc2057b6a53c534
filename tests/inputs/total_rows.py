"""What becomes of totals in a table of counts, and of real groups that may add up by chance.

    python -m tests.inputs.total_rows 500 --first-seed 1000000

The number is that of the tables of each family. A table is "right" if each group has the people
and the selected that pandas finds in its real rows. It is "wrong" if it is read otherwise.
"""

import argparse
from collections import Counter, defaultdict
from functools import cache
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

import fairpolicy
from tests.inputs.table_shapes import between, pick, some

LABELS = ["All", "Both", "Total", "Overall_totals", "", "Zusammen", "Σ", "Ensemble", "zz", "99"]
SUBTOTALS = ["{} Total", "Summe {}", "{} (Σ)", "{} ensemble", "{}合計"]
LAYOUTS = ["grand total", "one margin", "margins", "cube", "rollup", "subtotals", "some groups"]
SIZES = {"large": (50, 2000), "small": (5, 50), "tiny": (1, 4)}


class Case(NamedTuple):
    table: pd.DataFrame
    real: pd.DataFrame
    groups: list
    is_long: bool


def real_rows(rng, size, fewest_keys=1):
    keys = ["sex", "race", "office"][: rng.integers(fewest_keys, 4)]
    levels = [[f"{key[0]}{chr(97 + at)}" for at in range(rng.integers(2, 7))] for key in keys]
    table = pd.MultiIndex.from_product(levels, names=keys).to_frame(index=False)
    if len(keys) > 1 and rng.random() < 0.4:
        table = table.sample(max(4, round(0.7 * len(table))), random_state=rng).sort_index()
    if size == "round":
        table["n"] = rng.choice([50, 100, 100, 200, 300], len(table))
        table["k"] = 10 * rng.binomial(table["n"] // 10, 0.4)
    else:
        table["n"] = [between(rng, *SIZES[size]) for _ in range(len(table))]
        table["k"] = rng.binomial(
            table["n"], rng.uniform(0.2, 0.6) + rng.uniform(0, 0.1, len(table))
        )
    return table, keys


def margin(table, keys, over, label):
    """The sums over the keys in `over`."""
    return table.assign(**dict.fromkeys(over, label)).groupby(keys, as_index=False).sum()


def with_totals(rng, layout, size):
    real, keys = real_rows(rng, size, 1 if layout in ("grand total", "some groups") else 2)
    label, order = pick(rng, LABELS), some(rng, keys, len(keys))
    if layout == "some groups":
        values = real["sex"].unique()
        if len(values) < 3:
            return None
        parts = real[real["sex"].isin(some(rng, values, rng.integers(2, len(values))))]
        totals = [margin(parts, keys, ["sex"], "Minority")]
    elif layout == "subtotals":
        inner = pick(rng, ["", label])
        totals = [margin(real, keys, order[1:], inner)]
        totals[0][order[0]] = totals[0][order[0]].map(pick(rng, SUBTOTALS).format)
        totals += [margin(real, keys, keys, inner).assign(**{order[0]: label})][: rng.integers(2)]
    else:
        sets = {
            "grand total": [keys],
            "one margin": [order[:1]],
            "margins": list(combinations(keys, len(keys) - 1)),
            "cube": [over for n in range(len(keys)) for over in combinations(keys, n + 1)],
            "rollup": [order[at:] for at in range(len(keys))],
        }
        totals = [margin(real, keys, over, label) for over in sets[layout]]
    return dressed(rng, pd.concat([real, *totals]), real, keys)


def without_totals(rng, size):
    real, keys = real_rows(rng, size)
    return dressed(rng, real, real, keys)


def dressed(rng, table, real, keys):
    """In either form and any order, with some keys unread, and perhaps with further columns."""
    if is_long := rng.random() < 0.4:
        halves = (
            table.assign(y_pred=1, n=table["k"]),
            table.assign(y_pred=0, n=table["n"] - table["k"]),
        )
        table = pd.concat(halves).drop(columns="k").query("n > 0")
    elif rng.random() < 0.3:
        table = table.assign(rate=(table["k"] / table["n"]).round(2), left=table["n"] - table["k"])
    if rng.random() < 0.5:
        table = table.sample(frac=1, random_state=rng)
    table = table.reset_index(drop=True)
    table = table.reset_index() if rng.random() < 0.2 else table
    return Case(table, real, keys[: rng.integers(1, len(keys) + 1)], is_long)


@cache
def policy_for(groups):
    return fairpolicy.parse(f"groups {', '.join(groups)} require selection_rate >= 0")


def outcome(case):
    settings = {} if case.is_long else {"selected": "k"}
    try:
        result = policy_for(tuple(case.groups)).check(case.table, count="n", **settings).to_dict()
    except fairpolicy.DataError as error:
        if "total" not in error.message:
            raise
        return "refused"
    sums = [case.real.groupby(key)[["k", "n"]].sum().to_numpy().tolist() for key in case.groups]
    found = sorted(group["counts"]["selection_rate"] for group in result["groups"])
    is_right = found == sorted(pair for pairs in sums for pair in pairs)
    return (
        "right"
        if is_right and result["evidence"]["data"]["rows"] == case.real["n"].sum()
        else "wrong"
    )


def families():
    for size in SIZES:
        for layout in LAYOUTS:
            yield f"{size}, {layout}", lambda rng, s=size, way=layout: with_totals(rng, way, s)
    for size in (*SIZES, "round"):
        yield f"no totals, {size}", lambda rng, s=size: without_totals(rng, s)


def simulate(tables, first_seed=0):
    tallies = defaultdict(Counter)
    for family, (name, make) in enumerate(families()):
        for seed in range(first_seed, first_seed + tables):
            rng, case = np.random.default_rng([family, seed]), None
            while case is None:
                case = make(rng)
            tallies[name][outcome(case)] += 1
    return tallies


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", type=int, nargs="?", default=100)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    for name, tally in simulate(arguments.tables, arguments.first_seed).items():
        print(f"{name:24}", *(f"{tally[word]:5} {word}" for word in ("right", "refused", "wrong")))


if __name__ == "__main__":
    main()
