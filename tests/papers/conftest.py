import importlib.util
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture(scope="module")
def script(request):
    """The example that the test module is named after."""
    name = request.path.stem.removeprefix("test_")
    spec = importlib.util.spec_from_file_location(name, DOCS / "examples" / f"{name}.py")
    module = importlib.util.module_from_spec(spec)
    plt.switch_backend("agg")
    spec.loader.exec_module(module)
    yield module
    plt.close("all")


@pytest.fixture(scope="module")
def page_rows(request):
    """The rows of the tables on that example's page."""
    name = request.path.stem.removeprefix("test_").replace("_", "-")
    lines = (DOCS / f"{name}.md").read_text(encoding="utf-8").splitlines()
    return [
        [cell.strip(" `") for cell in line.split("|")[1:-1]] for line in lines if line[:1] == "|"
    ]
