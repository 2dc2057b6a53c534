"""The speed of checking, as ratios to peers in one run. Prints the table in docs/performance.md.

    python tests/benchmarks/speed.py                    all cases
    python tests/benchmarks/speed.py pandas groups      some of them
    python tests/benchmarks/speed.py --cpu              processor time, for a busy machine

It needs Linux or macOS, and 2 GB in the folder for temporary files.
"""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
import time
from importlib import metadata
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

import fairpolicy

ATTRIBUTES = {
    "sex": ["female", "male"],
    "race": ["asian", "black", "hispanic", "other", "white"],
    "age": ["18-24", "25-34", "35-44", "45-54", "55-64", "65+"],
}
BASE = """groups sex * race * age
require max(one_vs_all(selection_rate), one_vs_all(tpr), one_vs_all(fpr)) <= 0.5
"""
AUDIT = """
exclude rows where status in "withdrawn" up to 30% because "Nothing was decided."
exclude rows where amount < 1000 up to 10% because "Too small to be scored."
merge race in "hispanic", "other" into "other or hispanic"
split decided by quarter
groups sex * race within decided
positive outcome when y_true in "1" against "0"
positive decision when score <= 0.3, 0.4, 0.5, 0.6, 0.7
require max(one_vs_all(selection_rate), one_vs_all(tpr), one_vs_all(fpr)) <= 0.5
"""
BY_WEEK = """groups sex * race confidence 95%
require max(one_vs_all(selection_rate), one_vs_all(tpr), one_vs_all(fpr)) <= 0.5
"""
BASE_QUERY = "SELECT sex, race, age, y_true, y_pred, count(*) FROM '{}' GROUP BY ALL"
# The excluded rows are counted by group too, as the caps need.
AUDIT_QUERY = """SELECT sex,
    CASE WHEN race IN ('hispanic', 'other') THEN 'other or hispanic' ELSE race END,
    date_trunc('quarter', decided), y_true, status = 'withdrawn', amount < 1000, count(*),
    count_if(score <= 0.3), count_if(score <= 0.4), count_if(score <= 0.5), count_if(score <= 0.6),
    count_if(score <= 0.7)
FROM '{}' GROUP BY ALL"""
LAYERS = """groups race confidence 95%
require one_vs_group(selection_rate, "white", ratio) controlling for branch >= 80%
warn one_vs_group(selection_rate, "white", z) controlling for branch <= 2
"""
LAYERS_QUERY = "SELECT race, branch, y_pred, count(*) FROM '{}' GROUP BY ALL"
CHALLENGER = """
groups sex * race * age
confidence 95%
gap = max(one_vs_all(selection_rate), one_vs_all(tpr), one_vs_all(fpr))
require gap - baseline(gap) <= 0.5
"""
CHALLENGER_QUERY = BASE_QUERY.replace("y_pred", "y_pred, y_baseline")
ESTIMATED = """
estimate origin from "a" = p0, "b" = p1, "c" = p2, "d" = p3, "e" = p4, "f" = p5 because "Unknown."
groups origin
confidence 95%
require max(one_vs_all(selection_rate), one_vs_all(tpr), one_vs_all(fpr)) <= 0.5
"""
# Each row's chances are scaled to sum to 1, as the policy's are.
ESTIMATED_QUERY = (
    "SELECT y_true, y_pred, count(*), "
    + ", ".join(f"sum(q{g} * q{h})" for g in range(6) for h in range(g, 6))
    + " FROM (SELECT y_true, y_pred, 1 / (p0 + p1 + p2 + p3 + p4 + p5) AS scale, "
    + ", ".join(f"p{g} * scale AS q{g}" for g in range(6))
    + " FROM '{}') GROUP BY ALL"
)
CLUSTERED = """
cluster by person
groups origin
confidence 95%
require max(one_vs_all(selection_rate)) <= 0.5
"""
CLUSTERED_QUERY = """SELECT origin, count(*), sum(n), sum(y), sum(n * n), sum(n * y), sum(y * y)
FROM (SELECT origin, person, count(*) AS n, sum(y_pred)::DOUBLE AS y FROM '{}' GROUP BY ALL)
GROUP BY ALL"""
FORMULAS = """groups race confidence 95%
metric wer = sum(errors) / sum(words)
metric exposure = mean(log(2) / log(1 + place))
require min(one_vs_all(wer, ratio), one_vs_all(exposure, ratio)) >= 0.5
"""
FORMULAS_QUERY = """SELECT race, count(*), sum(e), sum(w), sum(e * e), sum(e * w), sum(w * w),
    max(e), max(w), sum(x), sum(x * x), min(x), max(x)
FROM (SELECT race, errors::DOUBLE AS e, words::DOUBLE AS w, ln(2) / ln(1 + place) AS x FROM '{}')
GROUP BY ALL"""
SETS = """groups shown pair by resume confidence 95%
require max(one_vs_all(selection_rate), one_vs_all(selection_rate, flips)) <= 0.5
"""
SETS_QUERY = """SELECT count(*), sum(p), sum(q), sum(p * p), sum(p * q), sum(q * q),
    sum(greatest(p - q, 0)), sum(greatest(p - q, 0) ** 2), sum(greatest(q - p, 0)),
    sum(greatest(q - p, 0) ** 2), sum(f), sum(f * f)
FROM (SELECT p, q, p * (1 - q) + q * (1 - p) - p * (1 - p) * m / greatest(m - 1, 1)
        - q * (1 - q) * n / greatest(n - 1, 1) AS f
    FROM (SELECT count_if(shown = 'a') AS m, count_if(shown = 'b') AS n,
            sum(y_pred * (shown = 'a')::INT) / m AS p, sum(y_pred * (shown = 'b')::INT) / n AS q
        FROM '{}' GROUP BY resume))"""
LISTS = """groups race positive decision when points in top 3 per query
require max(one_vs_all(selection_rate)) <= 0.5
"""
LISTS_QUERY = """SELECT race, first <= 3, last <= 3, count(*)
FROM (SELECT race, rank() OVER list AS first, count(*) OVER list AS last FROM '{}'
    WINDOW list AS (PARTITION BY query ORDER BY points DESC))
GROUP BY ALL"""
BARE_DUCKDB = """import duckdb, sys, time
connection = duckdb.connect()
connection.execute("SET enable_progress_bar = false")
clock = getattr(time, sys.argv[2])
start = clock()
connection.execute(sys.argv[1]).fetchall()
print(clock() - start)
"""
# Start-up varies by more than a Parquet query takes, so a run on a small file pays for it first.
AFTER_START_UP = """import os, sys, time
from fairpolicy.cli import main
policy, small, large, clock = *sys.argv[1:4], getattr(time, sys.argv[4])
for path in (small, large):
    sys.argv[1:], start = ["check", policy, path, "--output", os.devnull], clock()
    try:
        main()
    except SystemExit as ended:
        assert ended.code == 0
print(clock() - start)
"""
# A child's peak memory starts at its parent's, so a small process stands in between.
MEASURE = """import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, peak)
"""


def table(rows, attributes=ATTRIBUTES):
    rng = np.random.default_rng(0)
    columns = {name: rng.choice(values, rows) for name, values in attributes.items()}
    return pd.DataFrame(columns | {y: rng.integers(2, size=rows) for y in ("y_true", "y_pred")})


def write(path, rows, more=""):
    """`more` has further columns, as SQL on the row's number, `range`."""
    choices = ATTRIBUTES | {"y_true": [0, 1], "y_pred": [0, 1]}
    columns = ", ".join(
        f"{values}[1 + (hash(hash(range) // {7 + at}) % {len(values)})::INT] AS {name}"
        for at, (name, values) in enumerate(choices.items())
    )
    with duckdb.connect() as connection:
        connection.execute("SET enable_progress_bar = false")
        connection.execute(f"COPY (SELECT {columns}, {more} FROM range({rows})) TO '{path}'")
    return path


def bare_count(data):
    index = np.zeros(len(data), dtype=np.intp)
    for name in ATTRIBUTES:
        codes, values = pd.factorize(data[name])
        index = index * len(values) + codes
    return np.bincount(index * 4 + data["y_true"].to_numpy() * 2 + data["y_pred"].to_numpy())


def metric_frame(data, **bootstrap):
    from fairlearn import metrics

    rates = (metrics.selection_rate, metrics.true_positive_rate, metrics.false_positive_rate)
    return lambda: metrics.MetricFrame(
        metrics={rate.__name__: rate for rate in rates},
        y_true=data["y_true"],
        y_pred=data["y_pred"],
        sensitive_features=data[list(ATTRIBUTES)],
        **bootstrap,
    ).difference()


def python(code, *arguments):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    return [float(word) for word in subprocess.check_output(command, text=True).split()]


def row(case, ours, peer, result, target, met):
    print(
        f"| {case} | {ours} | {peer} | {result} | {target} | {'yes' if met else 'NO'} |", flush=True
    )


def faster(case, ours, name, peer, least):
    ratio = peer / ours
    result, target = f"{ratio:,.0f} times as fast", f"at least {least:,}"
    row(case, f"{ours:.3f} s", f"{name}, {peer:.1f} s", result, target, ratio >= least)


def within(case, ours, name, peer, most):
    ratio = ours / peer
    result, target = f"{ratio:.2f} times as long", f"at most {most}"
    row(case, f"{ours:.3f} s", f"{name}, {peer:.3f} s", result, target, ratio <= most)


class Benchmark:
    def __init__(self, folder, cpu, runs):
        self.folder, self.cpu, self.runs = folder, cpu, runs
        self.clock = time.process_time if cpu else time.perf_counter
        self.policy = folder / "base.fair"
        self.policy.write_text(BASE)

    def best(self, call, repeats=5):
        times = []
        for _ in range(repeats):
            start = self.clock()
            call()
            times.append(self.clock() - start)
        return min(times)

    def check(self, text, data):
        policy = fairpolicy.parse(text)
        return self.best(lambda: policy.check(data).to_dict())

    def command(self, path, policy=None):
        """The least time and the most memory of its runs."""
        check = [sys.executable, "-m", "fairpolicy", "check", policy or self.policy, path]
        runs = [python(MEASURE, *check) for _ in range(self.runs)]
        return min(run[self.cpu] for run in runs), max(run[2] for run in runs)

    def least(self, code, *arguments):
        return min(python(code, *arguments, self.clock.__name__)[0] for _ in range(self.runs))

    def pandas(self):
        case, data = "1 million rows in pandas", table(1_000_000)
        ours = self.check(BASE, data)
        within(case, ours, "`factorize` and `bincount`", self.best(lambda: bare_count(data)), 1.3)
        faster(case, ours, "MetricFrame", self.best(metric_frame(data), 1), 100)

    def confidence(self):
        data = table(100_000)
        ours = self.check(BASE + "confidence 95%", data)
        peer = metric_frame(data, n_boot=100, ci_quantiles=[0.025, 0.975], random_state=0)
        name = "MetricFrame with `n_boot=100`"
        faster("100,000 rows with `confidence`", ours, name, self.best(peer, 1), 1000)

    def files(self):
        for suffix, kind in (("csv", "CSV"), ("parquet", "Parquet")):
            small = write(self.folder / f"small.{suffix}", 10_000)
            path = write(self.folder / f"large.{suffix}", 10_000_000)
            self.on_file(f"10 million rows of {kind}", self.policy, small, path, BASE_QUERY, 1.5)

    def on_file(self, case, policy, small, path, query, most):
        ours = self.least(AFTER_START_UP, policy, small, path)
        bare = self.least(BARE_DUCKDB, query.format(path))
        within(f"{case}, after start-up", ours, "one DuckDB query", bare, most)
        self.whole_command(case, path, policy)

    def whole_command(self, case, path, policy=None, most=500):
        seconds, peak = self.command(path, policy)
        cost = f"{seconds:.2f} s and {peak:.0f} MB"
        row(f"{case}, the whole command", cost, "", "", f"under {most} MB", peak < most)
        return seconds

    def against_duckdb(self, case, text, more, query, most=1.5):
        """A policy on 10 million rows of Parquet, against a query for the same sums."""
        (policy := self.folder / "case.fair").write_text(text)
        small = write(self.folder / "small.parquet", 100_000, more)
        path = write(self.folder / "case.parquet", 10_000_000, more)
        self.on_file(case, policy, small, path, query, most)

    def audit(self):
        more = """CASE WHEN hash(range, 1) % 10 = 0 THEN 'withdrawn' ELSE 'decided' END AS status,
            (hash(range, 2) % 50000)::INT AS amount, hash(range, 3) % 10000 / 10000 AS score,
            DATE '2025-01-01' + (hash(range, 4) % 730)::INT AS decided"""
        case = "10 million rows with two exclusions, a merge, quarters and five cut-offs"
        self.against_duckdb(case, AUDIT, more, AUDIT_QUERY)

    def monitor(self):
        more = "DATE '2024-01-01' + (hash(range, 4) % 728)::INT AS decided"
        path = write(self.folder / "case.parquet", 10_000_000, more)
        policy = fairpolicy.parse(
            f"{BY_WEEK} monitor decided by week from 2024-01-01 until 2025-12-28"
        )
        ours = self.best(lambda: policy.monitor(path, as_of="2025-12-29").to_dict())
        peer = self.check(f"{BY_WEEK} split decided by week within decided", path)
        case = "`monitor` on 10 million rows and 104 weeks"
        within(case, ours, "`check` with the weeks as strata", peer, 2)

    def layers(self):
        more = "'branch ' || hash(range, 1) % 1000 AS branch"
        self.against_duckdb("10 million rows in 1,000 layers", LAYERS, more, LAYERS_QUERY)

    def baseline(self):
        more = "(hash(range, 1) % 2)::INT AS y_baseline"
        self.against_duckdb("10 million rows with a baseline", CHALLENGER, more, CHALLENGER_QUERY)

    def estimates(self):
        odds = [f"((hash(range, {at}) % 1000 + 1) / 1000) ** 6" for at in range(6)]
        more = ", ".join(f"{own} / ({' + '.join(odds)}) AS p{at}" for at, own in enumerate(odds))
        case = "10 million rows with six estimated groups"
        self.against_duckdb(case, ESTIMATED, more, ESTIMATED_QUERY)

    def clusters(self):
        more = f"""(hash(range, 1) % 1000000)::INT AS person,
            {ATTRIBUTES["race"]}[1 + (hash(range, 1) % 5)::INT] AS origin"""
        case = "10 million rows in a million clusters"
        self.against_duckdb(case, CLUSTERED, more, CLUSTERED_QUERY, most=2)

    def formulas(self):
        more = """(hash(range, 1) % 5)::INT AS errors, (5 + hash(range, 2) % 30)::INT AS words,
            (1 + range % 10)::INT AS place"""
        self.against_duckdb("10 million rows with two formulas", FORMULAS, more, FORMULAS_QUERY)

    def sets(self):
        more = "(range // 10)::INT AS resume, ['a', 'b'][1 + range % 2] AS shown"
        self.against_duckdb("10 million rows in a million sets", SETS, more, SETS_QUERY, most=2)

    def lists(self):
        more = "(range // 10)::INT AS query, hash(range, 1) % 1000000 / 1000000 AS points"
        self.against_duckdb("10 million rows in a million lists", LISTS, more, LISTS_QUERY, most=2)

    def scale(self):
        before = self.command(write(self.folder / "large.parquet", 10**7))[0], "10 million"
        for rows, name in ((10**8, "100 million"), (10**9, "1 billion")):
            case = f"{name} rows of Parquet"
            ours = self.whole_command(case, write(self.folder / "large.parquet", rows))
            within(case, ours, before[1], before[0], 11)
            before = ours, name

    def groups(self):
        base = self.check(BASE, table(1_000_000))
        sizes = {"sex": 2, "race": 50, "age": 50}
        many = {name: [f"{name} {at}" for at in range(size)] for name, size in sizes.items()}
        widest = "groups sex * race * age require max(one_vs_all(tpr)) <= 0.5"
        ours = self.check(widest, table(1_000_000, many))
        within("5,000 groups, `max(one_vs_all(tpr))`", ours, "the base case", base, 3)

    def strata(self):
        regions = [f"region {at}" for at in range(1000)]
        data = table(1_000_000, {"race": ATTRIBUTES["race"], "region": regions})
        plain = BASE.replace("sex * race * age", "race")
        ours = self.check(plain + "within region confidence 95%", data)
        case = "5 groups in each of 1,000 strata, with `confidence`"
        within(case, ours, "no strata and no `confidence`", self.check(plain, data), 10)

    def pairs(self):
        data = table(1_000_000, {"site": [f"site {at}" for at in range(3000)]})
        plain, case = (
            "groups site require max(one_vs_all(tpr)) <= 0.9",
            "3,000 groups with `confidence`",
        )
        ours = self.check(f"{plain} confidence 95%", data)
        within(case, ours, "no `confidence`", self.check(plain, data), 10)
        (policy := self.folder / "pairs.fair").write_text(f"{plain} confidence 95%")
        data.to_parquet(self.folder / "pairs.parquet")
        self.whole_command(case, self.folder / "pairs.parquet", policy, 300)


def main():
    cases = ["pandas", "confidence", "files", "audit", "scale", "groups", "strata", "pairs"]
    cases += ["layers", "baseline", "estimates", "clusters", "formulas", "sets", "lists", "monitor"]
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("cases", nargs="*", help=", ".join(cases))
    parser.add_argument("--cpu", action="store_true", help="processor time, not time on the clock")
    parser.add_argument("--runs", type=int, default=5, help="runs of each command")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(cases):
        parser.error(f"there is no case {unknown.pop()}")
    versions = ", ".join(f"{n} {metadata.version(n)}" for n in ("pandas", "duckdb", "fairlearn"))
    print(
        f"{'Processor' if arguments.cpu else 'Wall-clock'} time on {os.cpu_count()} cores "
        f"({platform.machine()}), Python {platform.python_version()}, {versions}.\n"
    )
    print("| Case | fairpolicy | Peer | Ratio | Target | Met |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        benchmark = Benchmark(Path(folder), arguments.cpu, arguments.runs)
        for case in arguments.cases or cases:
            getattr(benchmark, case)()


if __name__ == "__main__":
    main()
