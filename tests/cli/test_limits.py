"""Each stated limit is refused, and each case inside it answered, under caps on memory and time."""

import json
import subprocess
import sys

import pytest

pytest.importorskip("resource")

# One process runs all cases, so that the caps cover them together and start-up is paid once.
RUNNER = """
import contextlib, io, json, os, resource, sys
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # its buffers grow with the machine's cores
resource.setrlimit(resource.RLIMIT_DATA, (3 << 30, 3 << 30))
resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
from fairpolicy import DataError, parse
from fairpolicy.cli import run

def train(arguments):
    from sklearn.tree import DecisionTreeClassifier
    from fairpolicy.reductions import PolicyClassifier
    rows = range(2 * int(arguments[1]))
    model = PolicyClassifier(DecisionTreeClassifier(), parse("require one_vs_all(tpr) <= 0.1"))
    try:
        groups = {"id": [row // 2 for row in rows]}
        model.fit([[row] for row in rows], [row % 2 for row in rows], sensitive_features=groups)
    except DataError as error:
        print(error, file=sys.stderr)
        return 2

answers = {}
for name, arguments in json.load(sys.stdin).items():
    errors = io.StringIO()
    with contextlib.redirect_stderr(errors), contextlib.redirect_stdout(io.StringIO()):
        answers[name] = (train if arguments[0] == "train" else run)(arguments), errors.getvalue()
print(json.dumps(answers))
"""
DOUBLING = "a0 = tpr " + " ".join(f"a{at + 1} = a{at} + a{at}" for at in range(45))
# name: policy, rows of data with a group each, exit code, what the error says
CASES = {
    "bytes": ("#" * (256 * 1024 + 1), 2, 2, "at most 256 KiB"),
    "parentheses": ("x = " + "(" * 200_000, 2, 2, "at most 100 deep"),
    "signs": ("x = " + "-" * 20_000 + "1", 2, 2, "at most 100 deep"),
    "definitions": (" ".join(f"a{n} = a{n + 1}" for n in range(2000)), 2, 2, "at most 100 deep"),
    "digits": ("x = 1e" + "9" * 100_000, 2, 2, "too large"),
    "long sum": ("require " + " + ".join(["tpr"] * 2000) + " > 2000", 2, 1, ""),
    "shared definitions": (f"{DOUBLING} confidence 95% require max(a45) < 0", 2, 1, ""),
    "combinations": ("require tpr > 0", 1_000_001, 2, "more than 1,000,000 combinations"),
    "groups": ("require tpr > 0", 100_001, 2, '"id" has 100,001 values'),
    "strata": ("within n require tpr > 0", 10_001, 2, "strata, and the limit is 10,000"),
    "pairs": ("x = mean(one_vs_all(tpr))", 5000, 2, '"id" looks like an identifier'),
    "widest gap": ("require max(one_vs_all(tpr)) weighted by size < 0", 5000, 1, ""),
    "exact tests": ("require one_vs_all(tpr, p_value) > 0", 400, 2, "limit is 50,000"),
}
# name: a command that is refused, and what the error says
OTHERS = {
    "endless policy": (["lint", "/dev/zero"], "at most 256 KiB"),
    "endless board": (["verify", "four-fifths", "--board=/dev/zero"], "at most 262,144 bytes"),
    "models": (["compare", "four-fifths", *map(str, range(501))], "2 to 500 models"),
    "trained groups": (["train", "50000"], "takes at most 1,000"),
    "trained pairs": (["train", "101"], "takes at most 100\n"),
}


@pytest.fixture(scope="module")
def answers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("limits")
    commands = {name: arguments for name, (arguments, _) in OTHERS.items()}
    for name, (policy, rows, _, _) in CASES.items():
        paths = folder / f"{name}.fair", folder / f"{name}.csv"
        paths[0].write_text(policy)
        paths[1].write_text(
            "id,y_true,y_pred,n\n" + "".join(f"{n},1,1,{n + 1}\n" for n in range(rows))
        )
        commands[name] = ["check", *map(str, paths), "--sensitive-features=id", "--count=n"]
    line = [sys.executable, "-c", RUNNER]
    ran = subprocess.run(
        line, input=json.dumps(commands), capture_output=True, text=True, check=False
    )
    assert ran.returncode == 0, ran.stderr
    return json.loads(ran.stdout)


@pytest.mark.parametrize("name", [*CASES, *OTHERS])
def test_a_limit(answers, name):
    code, errors = answers[name]
    expected, says = CASES[name][2:] if name in CASES else (2, OTHERS[name][1])
    assert code == expected, errors
    assert says in errors
    assert "Traceback" not in errors
