"""Start-up time is kept down by what is never imported."""

import subprocess
import sys
from importlib.util import cache_from_source
from pathlib import Path

import lark
import pytest

from fairpolicy.syntax import parser

EXAMPLES = Path(__file__).parents[3] / "docs" / "examples"
RUN = """import sys
from fairpolicy.cli import run
print(run(sys.argv[1:]), *sys.modules, file=sys.stderr)"""


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [
        ("lint credit.fair", {"numpy", "pandas"}),
        ("fmt --check credit.fair", {"numpy", "pandas"}),
        ("digest credit.fair", {"numpy", "pandas"}),
        ("check credit.fair credit_predictions.csv", {"sklearn", "fairlearn", "pandas", "rich"}),
    ],
)
def test_commands_import_only_what_they_need(command, unwanted):
    arguments = [sys.executable, "-c", RUN, *command.split()]
    ran = subprocess.run(arguments, cwd=EXAMPLES, capture_output=True, text=True, check=True)
    code, *modules = ran.stderr.splitlines()[-1].split()
    assert code in {"0", "1"}
    assert not unwanted & set(modules)


def test_the_parsers_tables_are_kept_and_may_be_damaged(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "pycache_prefix", str(tmp_path))
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    Path(cache_from_source(parser.__file__)).parent.mkdir(parents=True)
    rules = parser.grammar.__wrapped__().rules
    (kept,) = tmp_path.rglob("*.tables")
    kept.write_bytes(kept.read_bytes()[:1000])
    assert parser.grammar.__wrapped__().rules == rules
    monkeypatch.setattr(lark.Lark, "__init__", None)  # so it cannot be built again
    assert parser.grammar.__wrapped__().rules == rules
