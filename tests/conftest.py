import gc
import os
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import HealthCheck, settings

from fairpolicy.cli import run

# The workers fill the cores already, and more threads only contend for them.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(variable, "1")

ROOT = Path(__file__).parents[1]

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Each worker may start its own Spark, PostgreSQL and Chromium."""
    return min(os.cpu_count() or 1, 4)


def pytest_collection_finish():
    """Each full collection would otherwise walk every test and every imported library."""
    gc.freeze()


class Ran(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def cli(capsys):
    """Runs one command in this process, and fails the test on a traceback."""

    def invoke(*arguments):
        code = run([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        assert "Traceback" not in err, err
        return Ran(code, out, err)

    return invoke


@pytest.fixture
def write(tmp_path):
    """Writes text or bytes to a file in the test's folder, and returns its path."""

    def write_file(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write_file


@pytest.fixture
def outside_data():
    """The path of a data set that the project does not ship, or a skip."""

    def find(name):
        folder = os.environ.get("FAIRPOLICY_DATA")
        if not folder or not (Path(folder) / name).is_file():
            pytest.skip(f"set FAIRPOLICY_DATA to a folder that holds {name}")
        return Path(folder) / name

    return find
