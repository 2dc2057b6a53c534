"""How time and memory grow with the size of a job, as ratios in one run. Prints a table.

    python tests/benchmarks/growth.py                   all cases
    python tests/benchmarks/growth.py diff pack         some of them
    python tests/benchmarks/growth.py --cpu             processor time, for a busy machine

It needs Linux or macOS.
"""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from speed import row, table, within

import fairpolicy

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"
MOST_MEGABYTES = 400
RATES = ("selection_rate", "tpr", "fpr", "accuracy")
# A child's peak memory starts at its parent's, so a small process stands in between.
# The exit codes 0, 1 and 3 are verdicts, and 2 is an error.
MEASURE = """import resource, subprocess, sys, time
start = time.perf_counter()
ran = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
if ran.returncode not in (0, 1, 3) or "Traceback" in ran.stderr:
    sys.exit(ran.stderr or f"exit code {ran.returncode}")
used = resource.getrusage(resource.RUSAGE_CHILDREN)
peak = used.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
print(time.perf_counter() - start, used.ru_utime + used.ru_stime, peak)
"""


def rules(count, name="rule", eased=()):
    """Rules that all differ. Those whose numbers are `eased` have a higher limit."""
    lines = []
    for number in range(count):
        limit = 0.3 + number / 1000 if number else 0.1
        if number in eased:
            limit += 0.05
        gap = f"max(one_vs_all({RATES[number % len(RATES)]}))"
        lines.append(f"require {name}_{number}: {gap} <= {limit:.3f}")
    return lines


EDITS = {
    "one limit changed": lambda count: rules(count, eased=[0]),
    "all limits changed": lambda count: rules(count, eased=range(count)),
    "the rules reordered": lambda count: rules(count)[::-1],
    "the rules renamed": lambda count: rules(count, name="renamed"),
}


def policy_of(lines):
    return fairpolicy.parse("\n".join(["groups sex * race", *lines]))


class Benchmark:
    def __init__(self, folder, cpu, runs):
        self.folder, self.cpu, self.runs = folder, cpu, runs
        self.clock = time.process_time if cpu else time.perf_counter

    def best(self, function, *arguments):
        times = []
        for _ in range(self.runs):
            start = self.clock()
            function(*arguments)
            times.append(self.clock() - start)
        return min(times)

    def python(self, *arguments, runs=None):
        """The least time and the most memory of a whole command."""
        command = [sys.executable, "-c", MEASURE, sys.executable, *map(str, arguments)]
        outputs = [subprocess.check_output(command, text=True) for _ in range(runs or self.runs)]
        measured = [[float(word) for word in output.split()] for output in outputs]
        return min(run[self.cpu] for run in measured), max(run[2] for run in measured)

    def seconds(self, *arguments):
        return self.python("-m", "fairpolicy", *arguments)[0]

    def memory(self, case, *arguments):
        seconds, peak = self.python("-m", "fairpolicy", *arguments, runs=1)
        cost, target = f"{seconds:.2f} s and {peak:.0f} MB", f"under {MOST_MEGABYTES} MB"
        row(case, cost, "", "", target, peak < MOST_MEGABYTES)

    def readme(self):
        ours = self.seconds("check", EXAMPLES / "credit.fair", EXAMPLES / "credit_predictions.csv")
        imports, _ = self.python("-c", "import duckdb, numpy")
        within("The README's check, the whole command", ours, "`import duckdb, numpy`", imports, 2)

    def counts(self):
        random = np.random.default_rng(0)
        policy, path = self.folder / "counts.fair", self.folder / "counts.csv"
        policy.write_text("groups sex * race require max(one_vs_all(tpr)) <= 0.5")
        for width in (40, 2000):
            unread = {f"x{number}": random.choice(list("abc"), 300) for number in range(width)}
            counted = table(300).assign(n=random.integers(1, 50, 300))
            counted.join(pd.DataFrame(unread)).to_csv(path, index=False)
            ours = self.seconds("check", policy, path, "--count", "n")
            one_each = self.seconds("check", policy, path, "--count", "1")
            case = f"`--count n` on 300 rows with {width:,} unread columns"
            within(case, ours, "`--count 1`", one_each, 3)

    def diff(self):
        def report(old, new):
            return str(fairpolicy.diff(old, new))

        report("equal-opportunity", "equalized-odds")  # This pays for the imports.
        for edit, edited in EDITS.items():
            few, many = (
                self.best(report, policy_of(rules(count)), policy_of(edited(count)))
                for count in (40, 400)
            )
            within(f"`diff` with 400 rules and {edit}", many, "40 rules", few, 15)

    def compare(self):
        random = np.random.default_rng(0)
        people, policy = table(2000), policy_of(rules(3))
        tables = [people.assign(y_pred=random.integers(2, size=len(people))) for _ in range(500)]

        def report(count):
            return str(fairpolicy.compare(policy, tables[:count]))

        report(2)  # This pays for the imports.
        few, many = self.best(report, 50), self.best(report, 500)
        within("`compare` with 500 models", many, "50 models", few, 12)

    def groups(self):
        path = self.folder / "groups.parquet"
        # Groups of one size keep the distinct exact tests within their limit.
        sites = np.repeat([f"site {number}" for number in range(3000)], 300)
        table(len(sites)).assign(site=sites).to_parquet(path)
        case = "`four-fifths` on 3,000 groups"
        self.memory(case, "check", "four-fifths", path, "--sensitive-features", "site")

    def pack(self):
        policy, path, pack = (self.folder / f"strata.{end}" for end in ("fair", "parquet", "zip"))
        policy.write_text(
            "groups race within region confidence 95%\n"
            "require max(one_vs_all(selection_rate), one_vs_all(tpr), one_vs_all(fpr)) <= 0.5"
        )
        regions = [f"region {number}" for number in range(10_000)]
        table(1_000_000, {"race": list("abcde"), "region": regions}).to_parquet(path)
        case = "`check --pack` on 5 groups in each of 10,000 strata"
        self.memory(case, "check", policy, path, "--pack", pack)
        self.memory("`show` of that pack", "show", pack)


def main():
    cases = ["readme", "counts", "diff", "compare", "groups", "pack"]
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("cases", nargs="*", help=", ".join(cases))
    parser.add_argument("--cpu", action="store_true", help="processor time, not time on the clock")
    parser.add_argument("--runs", type=int, default=5, help="runs of each timed case")
    arguments = parser.parse_args()
    if unknown := set(arguments.cases) - set(cases):
        parser.error(f"there is no case {unknown.pop()}")
    print(
        f"{'Processor' if arguments.cpu else 'Wall-clock'} time on {os.cpu_count()} cores "
        f"({platform.machine()}), Python {platform.python_version()}.\n"
    )
    print("| Case | fairpolicy | Peer | Ratio | Target | Met |\n|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        benchmark = Benchmark(Path(folder), arguments.cpu, arguments.runs)
        for case in arguments.cases or cases:
            getattr(benchmark, case)()


if __name__ == "__main__":
    main()
