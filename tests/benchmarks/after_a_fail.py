"""`tradeoff` and `why` as multiples of one `check`, and `why_model` of one plain fit.

    pip install lightgbm
    python tests/benchmarks/after_a_fail.py [--rows 10000000] [--keep FOLDER]

Each is a whole command, at the best of three runs. `why_model` needs adult.csv.gz in the folder
that FAIRPOLICY_DATA names.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from lightgbm import LGBMClassifier
from speed import MEASURE, write

import fairpolicy

POLICY = """groups race
positive decision when score >= 0.5
require max(one_vs_all(selection_rate), one_vs_all(tpr)) <= 0.5
"""
UNIFORM = "(hash(hash(range) + {}) % 1000000007) / 1000000007"
# Half of the features are numbers, which need bands, and half are categories.
NUMBERS = [f"round({UNIFORM.format(at)} * 1000, 1) AS number{at}" for at in range(1, 11)]
WORDS = [f"'value ' || hash(hash(range) + {at}) % 5 AS word{at}" for at in range(11, 21)]


def command(*arguments):
    line = [sys.executable, "-c", MEASURE, sys.executable, "-m", "fairpolicy", *map(str, arguments)]
    runs = [subprocess.check_output(line, text=True).split() for _ in range(3)]
    return min(float(run[0]) for run in runs), max(float(run[2]) for run in runs)


def on_parquet(folder, rows):
    policy, score = folder / "policy.fair", f"{UNIFORM.format(0)} AS score"
    policy.write_text(POLICY)
    features = ",".join(column.split()[-1] for column in NUMBERS + WORDS)
    jobs = {"tradeoff": ([score], []), "why": ([score, *NUMBERS, *WORDS], ["--features", features])}
    for name, (columns, flags) in jobs.items():
        data = folder / f"{name}.parquet"
        if not data.exists():
            write(data, rows, ", ".join(columns))
        check, _ = command("check", policy, data)
        seconds, peak = command(name, policy, data, *flags)
        print(f"| `{name}` | {seconds:.2f} s | {seconds / check:.1f} | {peak:.0f} MB |", flush=True)


def on_adult():
    table = pd.read_csv(Path(os.environ["FAIRPOLICY_DATA"]) / "adult.csv.gz")
    y, sex = table.pop("income_over_50k"), table.pop("sex")
    policy = fairpolicy.parse("groups sex require max(one_vs_all(selection_rate)) <= 0.05")
    forms = {
        "categories": table.astype(
            dict.fromkeys(table.select_dtypes(exclude="number"), "category")
        ),
        "dummies": pd.get_dummies(table, dtype=float),
    }
    for form, X in forms.items():
        model = LGBMClassifier(verbose=-1)
        fit = best(model.fit, X, y)
        seconds = best(policy.why_model, model, X, y, sensitive_features=sex)
        print(f"| `why_model`, {form} | {seconds:.2f} s | {seconds / fit:.1f} | |")


def best(function, *arguments, **keywords):
    times = []
    for _ in range(3):
        start = time.perf_counter()
        function(*arguments, **keywords)
        times.append(time.perf_counter() - start)
    return min(times)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the tables")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        on_parquet(given.keep or Path(temporary), given.rows)
    on_adult()
