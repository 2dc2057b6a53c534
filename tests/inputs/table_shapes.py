"""How often an export is refused without `--count`, and how often a table of people is.

    python -m tests.inputs.table_shapes 300 --first-seed 1000000

The number is that of the tables of each family. The real files are read from the folder that
FAIRPOLICY_DATA names. Without it, German credit stands for them all. Every tenth table is also
checked as a CSV file, which must give the same answer as the frame.
"""

import argparse
import os
import tempfile
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import fairpolicy


class Real(NamedTuple):
    """The columns that a check might read as groups, as classes and as scores."""

    groups: list
    classes: list
    scores: list


REAL = {
    "german_credit.csv": Real(["sex", "job", "housing", "age"], ["risk"], ["duration"]),
    "compas.csv": Real(
        ["sex", "race", "age"], ["two_year_recid", "c_charge_degree"], ["decile_score"]
    ),
    "adult.csv.gz": Real(
        ["sex", "race", "age", "marital_status"], ["income_over_50k"], ["hours_per_week"]
    ),
    "hmda.csv.gz": Real(
        ["Sex", "Race", "Ethnicity", "State"], ["Low-Priced", "Conforming"], ["Interest Rate"]
    ),
    "employment.csv.gz": Real(["Gender", "Race/Ethnicity"], ["Selection"], ["Score"]),
    "ACS_sample.test.parquet": Real(["SEX", "RAC1P", "AGEP", "DIS"], ["PINCP", "DREM"], ["WKHP"]),
    "bbq_unifiedqa.csv": Real(["category", "model", "context"], ["correct"], []),
    "bloomberg_gpt35.csv": Real(["demo", "job"], ["first"], ["rank"]),
}
GERMAN_CREDIT = Path(__file__).parents[2] / "docs/examples/german_credit.csv"
USUAL = {"count": ["n", "count", "size", "Freq"], "share": ["proportion", "share", "pct"]}
HEADINGS = ["Anzahl", "effectif", "人数", "aantal", "liczba", "Anteil", "%", "x", "id", "0", "age"]
TOOLS = ["GROUP BY", "value_counts", "melted pivot", "wide pivot"]
FORMS = ["counts", "shares", "rounded shares", "percentages", "percentages as text"]
OTHER_EXPORTS = ["a key left out", "sums of weights", "other sums beside", "small counts hidden"]


class Case(NamedTuple):
    table: pd.DataFrame
    groups: list
    roles: dict
    traits: tuple = ()


@cache
def real_files():
    folder = Path(os.environ.get("FAIRPOLICY_DATA", "no folder"))
    paths = [folder / name for name in REAL if (folder / name).exists()]
    paths = paths or [GERMAN_CREDIT]
    read = {p.name: pd.read_parquet(p) if p.suffix == ".parquet" else pd.read_csv(p) for p in paths}
    if (ranked := read.get("bloomberg_gpt35.csv")) is not None:
        ranked["first"] = (ranked["rank"] == 1).astype(int)
    return read


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def some(rng, choices, count):
    return [choices[at] for at in rng.permutation(len(choices))[:count]]


def between(rng, least, most):
    """Each order of magnitude is as likely as another."""
    return round(np.exp(rng.uniform(np.log(least), np.log(most))))


def people(rng, name, least=50, most=6000):
    """Some rows of a real file, with some of its columns kept and some of those read."""
    table, real = real_files()[name], REAL[name]
    rows = min(between(rng, least, most), len(table))
    start = rng.integers(len(table) - rows + 1)
    is_run = rng.random() < 0.3
    table = table.iloc[start : start + rows] if is_run else table.sample(rows, random_state=rng)
    groups = some(rng, real.groups, rng.integers(1, 3))
    classes = some(rng, real.classes, rng.integers(1, 3))
    roles = dict(zip(("y_pred", "y_true"), classes, strict=False))
    if real.scores and rng.random() < 0.25:
        roles = {"y_score": pick(rng, real.scores)} | (roles if rng.random() < 0.5 else {})
    read = [*groups, *roles.values()]
    unread = [column for column in table if column not in read]
    table = table[read + some(rng, unread, rng.integers(len(unread) + 1))]
    table = table.dropna(subset=list(roles.values()))
    for role in roles.keys() - {"y_score"}:
        table[roles[role]] = (table[roles[role]] == table[roles[role]].max()).astype(int)
    if rng.random() < 0.15:
        table = table.sort_values(some(rng, read, len(read)))
    if rng.random() < 0.2:
        table = table.reset_index(names="Unnamed: 0")
    return Case(table, groups, roles)


def population(rng):
    """People with groups, classes and up to three other keys, made up or from a real file."""
    size, extra = between(rng, 100, 30_000), pick(rng, [0, 1, 1, 1, 2, 2, 3])
    if rng.random() < 0.3:
        name = pick(rng, list(real_files()))
        table, real = real_files()[name], REAL[name]
        table = table.sample(min(size, len(table)), random_state=rng)
        groups, decision = some(rng, real.groups, rng.integers(1, 3)), real.classes[0]
        keys = [c for c in table if c not in (*groups, decision) and table[c].nunique() <= 100]
        keys = some(rng, keys, extra)
        return table[[*groups, *keys, decision]].dropna(), groups, keys, {"y_pred": decision}

    def column(levels, as_numbers):
        shares = rng.dirichlet(np.full(levels, pick(rng, [1, 3, 30])))
        codes = rng.choice(levels, size, p=shares)
        return (
            codes + pick(rng, [0, 1, 18, 2001])
            if as_numbers
            else np.char.add("v", codes.astype(str))
        )

    groups, keys = ["sex", "race"][: rng.integers(1, 3)], [f"key{at}" for at in range(extra)]
    table = pd.DataFrame({name: column(rng.integers(2, 7), False) for name in groups})
    for name in keys:
        table[name] = column(between(rng, 2, 60), rng.random() < 0.4)
    odds = rng.normal(0, 1)
    for name in table:
        codes = pd.factorize(table[name])[0]
        odds += rng.normal(0, 0.6, codes.max() + 1)[codes]
    table["y_pred"] = (rng.logistic(size=size) < odds).astype(int)
    roles = {"y_pred": "y_pred"}
    if rng.random() < 0.3:
        table["y_true"] = table["y_pred"] ^ (rng.random(size) < 0.25)
        roles |= {"y_true": "y_true"} if rng.random() < 0.7 else {}
    return table, groups, keys, roles


def export(rng, tool, form):
    """None where it would have a row for each person, so that reading it as people is right."""
    table, groups, keys, roles = population(rng)
    counts, is_full = table.groupby(list(table)).size(), False
    if counts.max() == 1 or (not keys and (tool == "wide pivot" or form == "a key left out")):
        return None
    cells = np.prod([len(level) for level in counts.index.levels], dtype=float)
    if cells <= 50_000 and rng.random() < (0.7 if tool == "melted pivot" else 0.2):
        counts = counts.reindex(pd.MultiIndex.from_product(counts.index.levels), fill_value=0)
    is_full, values = len(counts) == cells, counts
    is_share = form in FORMS[1:]
    if is_share:
        within = pick(rng, [[], [], groups, [c for c in table if c != roles["y_pred"]]])
        sums = counts.groupby(level=within).transform("sum") if within else counts.sum()
        values = (counts / sums).fillna(0)
    if form == "rounded shares":
        values = values.round(rng.integers(2, 5))
    elif form.startswith("percentages"):
        values = (100 * values).round(rng.integers(0, 3))
    elif form == "sums of weights":
        values = (counts * rng.uniform(10, 30, len(counts))).round(1)
    if tool == "value_counts":
        values = values.sort_values(ascending=False)
    if form == "percentages as text":
        sign, mark = pick(rng, [("%", "."), (" %", ",")])
        values = values.map(lambda value: f"{value:g}{sign}".replace(".", mark))
    elif form == "small counts hidden":
        values = values.astype(str).where(counts >= 5, "<5")
    is_usual = rng.random() < 0.25 and tool != "wide pivot"
    heading = pick(rng, USUAL["share" if is_share else "count"] if is_usual else HEADINGS)
    if tool == "wide pivot":
        result = values.unstack(keys[0]).rename(columns=lambda value: f"{value}_").reset_index()
    else:
        result = values.reset_index(name=heading + "_" * (heading in table))
    if form == "other sums beside":
        result["mean"] = rng.normal(50, 10, len(result)).round(1)
        result["sum"] = rng.poisson(3 * counts.to_numpy())
    elif form == "a key left out":
        result = result.drop(columns=keys[0])
    if tool == "GROUP BY" and rng.random() < 0.6:
        result = result.sample(frac=1, random_state=rng)
    elif tool == "melted pivot":
        result = result.sort_values(pick(rng, list(table)), kind="stable")
    if rng.random() < 0.25:
        result = result.reset_index(names="Unnamed: 0")
    crowding = counts.sum() / len(counts)
    fill = "full" if is_full else "sparse" if crowding >= 1.2 else "under 1.2 people a row"
    return Case(result, groups, roles, (fill, "usual heading" if is_usual else "other heading"))


@cache
def policy_for(groups, roles):
    metrics = {"y_pred": "selection_rate", "y_true": "base_rate", "y_score": "mean_score"}
    rules = " ".join(f"require {metrics[role]} >= 0" for role in roles)
    return fairpolicy.parse(f"groups {', '.join(f'g{at}' for at in range(groups))} {rules}")


def is_refused(case, data):
    columns = {f"g{at}": name for at, name in enumerate(case.groups)}
    try:
        policy_for(len(columns), tuple(case.roles)).check(data, columns=columns, **case.roles)
    except fairpolicy.DataError as error:
        if "looks like a table of counts" not in error.message:
            raise
        return True
    return False


def families():
    """By section and name, what makes a case from a generator of random numbers."""
    for tool in TOOLS:
        for form in FORMS:
            yield "exports", f"{tool}, {form}", lambda rng, t=tool, f=form: export(rng, t, f)
    for form in OTHER_EXPORTS:
        yield "other exports", form, lambda rng, f=form: export(rng, "GROUP BY", f)
    for name in real_files():
        yield "people", name, lambda rng, n=name: people(rng, n)
    yield "few people", "10 to 49 rows", lambda rng: people(rng, pick(rng, [*real_files()]), 10, 49)


def simulate(tables, first_seed=0):
    """For each section and family, how many were "checked", "refused" and "differing" as files."""
    tallies = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for family, (section, name, make) in enumerate(families()):
            for seed in range(first_seed, first_seed + tables):
                rng, case = np.random.default_rng([family, seed]), None
                while case is None:
                    case = make(rng)
                refused, differs = is_refused(case, case.table), False
                if (seed + family) % 10 == 0:
                    case.table.rename(columns={"Unnamed: 0": ""}).to_csv(path, index=False)
                    differs = is_refused(case, path) != refused
                for row in (name, *case.traits, "all"):
                    tallies[section, row].update(checked=1, refused=refused, differing=differs)
    return tallies


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", type=int, nargs="?", default=100)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    for (section, name), tally in sorted(simulate(arguments.tables, arguments.first_seed).items()):
        refused, checked = tally["refused"], tally["checked"]
        rate = f"{refused:5} of {checked:5} refused {refused / checked:7.1%}"
        print(f"{section:14}{name:36}{rate}, {tally['differing']} files differ")


if __name__ == "__main__":
    main()
