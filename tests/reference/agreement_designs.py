"""Compares formulas, classes, lists and matched sets with the naive evaluator.

python -m tests.reference.agreement_designs TABLES

A table has many strata, each a small random data set. A case is one rule in one stratum: its value
and its verdict must agree, also where it is undefined or an obstacle stands against it.
"""

import argparse
import math
import random
from collections import Counter
from itertools import combinations
from statistics import fmean

import polars as pl

import fairpolicy
from tests.reference import naive_designs as naive

CLASSES = "xyz"
EACH = 'in each of "x", "y", "z"'


def random_rows(source, stratum, is_complete):
    return [
        {
            "stratum": stratum,
            "unit": stratum * 100 + unit,
            "g": group,
            "points": source.randint(1, 6),
            "words": source.randint(0, 3),
            "y_true": source.choice(CLASSES),
            "y_pred": source.choice(CLASSES),
        }
        for groups in ["abc"[: source.randint(2, 3)]]
        for unit in range(source.randint(1, 5))
        for group in groups
        for _ in range(source.choice([1, 1, 2, 3] + [0] * (unit > 0 and not is_complete)))
    ]


def ratio(top, bottom):
    return top / bottom if bottom else None


def mean(numbers):
    numbers = list(numbers)
    return None if not numbers or None in numbers else fmean(numbers)


def by_group(rows, value):
    return [
        value([row for row in rows if row["g"] == g]) for g in sorted({row["g"] for row in rows})
    ]


def gaps(values):
    return [None if None in two else abs(two[0] - two[1]) for two in combinations(values, 2)]


def of_formulas(rows):
    values = {
        "wer": lambda own: ratio(sum(r["points"] for r in own), sum(r["words"] for r in own)),
        "seen": lambda own: mean(1 / math.log2(1 + r["points"]) for r in own),
        "high": lambda own: mean(r["points"] >= 4 for r in own if r["y_true"] == "x"),
        "wait": lambda own: mean(r["points"] - r["words"] for r in own if r["words"] > 0),
    }
    return {(name, None): gaps(by_group(rows, value)) for name, value in values.items()}


def of_classes(rows):
    def count(own, label, outcome=None, decision=None):
        return sum(
            outcome in (None, r["y_true"] == label) and decision in (None, r["y_pred"] == label)
            for r in own
        )

    def tpr(own, label):
        return ratio(count(own, label, True, True), count(own, label, outcome=True))

    def f1(own, label):
        either = count(own, label, outcome=True) + count(own, label, decision=True)
        return ratio(2 * count(own, label, True, True), either)

    found = {("tpr", k): gaps(by_group(rows, lambda own, k=k: tpr(own, k))) for k in CLASSES}
    macro = by_group(rows, lambda own: mean(f1(own, label) for label in CLASSES))
    return found | {("macro(f1)", None): gaps(macro)}


def of_lists(rows):
    found = {}
    for ties in ("without", "with"):
        chosen = naive.in_top(rows, "points", "unit", 2, with_ties=ties == "with")
        marked = [row | {"chosen": each} for row, each in zip(rows, chosen, strict=True)]
        rates = by_group(marked, lambda own: mean(row["chosen"] for row in own))
        found["selection_rate", f"top 2 per unit {ties} ties"] = gaps(rates)
    return found


def of_sets(rows):
    sets, _ = naive.complete_sets(rows, "unit", "g")
    groups = sorted(sets[0])

    def is_selected(row):
        return row["points"] >= 4

    flips = [naive.flips(sets, *two, is_selected) for two in combinations(groups, 2)]
    return {
        ("selection_rate", 4): gaps([naive.mean_over_sets(sets, g, is_selected) for g in groups]),
        ("words", None): gaps(
            [naive.mean_over_sets(sets, g, lambda r: r["words"]) for g in groups]
        ),
        ("selection_rate, flips", 4): flips,
    }


DESIGNS = {
    of_formulas: """metric wer = sum(points) / sum(words)
        metric seen = mean(log(2) / log(1 + points))
        metric high = share(points >= 4) where y_true in "x"
        metric wait = mean(points - words) where words > 0""",
    of_classes: f"positive outcome when y_true {EACH} positive decision when y_pred {EACH}",
    of_lists: "positive decision when points in top 2 per unit",
    of_sets: "pair by unit positive decision when points >= 4 metric words",
}


def verdict_of(values, limit, is_blocked):
    """A defined value past the limit fails. An undefined one, or an obstacle, allows no pass."""
    if any(value is not None and value > limit + 1e-12 for value in values):
        return "fail"
    return "inconclusive" if None in values or is_blocked else "pass"


def run_table(seed, strata=500):
    """Counts the verdicts of one table, and raises AssertionError where one differs."""
    source = random.Random(seed)
    design = list(DESIGNS)[seed % len(DESIGNS)]
    is_complete, limits = source.random() < 0.5, [source.choice([0, 0.1, 0.25]), 0.5, 1]
    by_stratum = [random_rows(source, stratum, is_complete) for stratum in range(strata)]
    expected = [design(rows) for rows in by_stratum]
    subjects = list(dict.fromkeys(subject for subject, _ in expected[0]))
    rules = [(subject, limit) for subject in subjects for limit in limits]
    text = " ".join(f"require max(one_vs_all({subject})) <= {limit}" for subject, limit in rules)
    policy = fairpolicy.parse(f"groups g within stratum {DESIGNS[design]} {text}")
    table = pl.DataFrame([row for rows in by_stratum for row in rows])
    is_blocked = design is of_sets and any(
        naive.complete_sets(rows, "unit", "g")[1] for rows in by_stratum
    )
    verdicts = Counter()
    for rule in policy.check(table, count=1).to_dict()["rules"]:
        subject, limit = rules[rule["number"]]
        values = expected[int(rule["stratum"]["stratum"])][subject, rule.get("cutoff")]
        assert rule["verdict"] == verdict_of(values, limit, is_blocked), (seed, rule, values)
        if None not in values:
            assert math.isclose(rule["value"], max(values), abs_tol=1e-12), (seed, rule, values)
        verdicts[rule["verdict"]] += 1
    assert verdicts.total() == strata * len(limits) * len(expected[0])
    return verdicts


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("tables", type=int)
    verdicts = sum(map(run_table, range(parser.parse_args().tables)), Counter())
    print(f"All {verdicts.total():,} cases agree: {dict(verdicts)}")


if __name__ == "__main__":
    main()
