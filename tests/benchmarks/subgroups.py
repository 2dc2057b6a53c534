"""The speed and memory of `scan`, in processor time. Prints the figures of docs/subgroups.md.

    python -m tests.benchmarks.subgroups [mdss] [scale]

`mdss` needs AIF360: pip install --no-deps aif360. `scale` needs Linux or macOS.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import duckdb

import fairpolicy
from tests.benchmarks.speed import MEASURE
from tests.inference.subgroups import PLANTED, POLICY, VALUES, table


def timed(action):
    start = time.process_time()
    result = action()
    return time.process_time() - start, result


def mdss():
    from aif360.detectors.mdss_detector import bias_scan

    data, policy, features = table(50_000, 0, *PLANTED[0]), fairpolicy.parse(POLICY), list(VALUES)
    ours = sorted(timed(lambda: policy.scan(data, features))[0] for _ in range(5))[2]
    theirs, (found, _) = timed(lambda: bias_scan(data[features], data["y_pred"], favorable_value=1))
    print(f"scan {ours:.2f} s: {policy.scan(data, features).findings[0]['group']}")
    print(f"MDSS {theirs:.2f} s, {theirs / ours:.1f} times as long: {found}")


def scale():
    """With outcomes too, so that 10 million rows have 1.7 million combinations of values."""
    choices = {name: [f"value {at}" for at in range(count)] for name, count in VALUES.items()}
    columns = ", ".join(
        f"{values}[1 + (hash(range * 13 + {at}) % {len(values)})::INT] AS {name}"
        for at, (name, values) in enumerate(
            (choices | {"y_true": [0, 1], "y_pred": [0, 1]}).items()
        )
    )
    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as connection:
        policy, path, seconds = Path(folder, "p.fair"), Path(folder, "t.parquet"), []
        policy.write_text("require max(one_vs_all(tpr), one_vs_all(fpr)) <= 0.1")
        connection.execute("SET enable_progress_bar = false")
        for rows in (10**6, 10**7):
            connection.execute(f"COPY (SELECT {columns} FROM range({rows})) TO '{path}'")
            command = ["-m", "fairpolicy", "scan", policy, path, "--features", ",".join(VALUES)]
            measured = [sys.executable, "-c", MEASURE, sys.executable, *command]
            _, used, peak = map(float, subprocess.check_output(measured).split())
            seconds.append(used)
            print(f"{rows:,} rows: {used:.1f} s, {peak:.0f} MB, on {os.cpu_count()} cores")
    print(f"{seconds[1] / seconds[0]:.1f} times as long")


if __name__ == "__main__":
    for name in sys.argv[1:] or ["mdss", "scale"]:
        {"mdss": mdss, "scale": scale}[name]()
