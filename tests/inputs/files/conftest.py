import pytest

import fairpolicy


@pytest.fixture
def read(write):
    """Checks a path, or a file with this content. Gives each group's metric, and the result."""

    def check(content, metric="selection_rate", head="", policy="", **settings):
        path = write("table", content) if isinstance(content, str | bytes) else content
        text = policy or f"groups g\n{head}\nrequire min({metric}) >= 0"
        result = fairpolicy.parse(text).check(path, **settings).to_dict()
        values = {
            row["group"][0]: row["size"] if metric == "size" else row["metrics"][metric]
            for row in result["groups"]
        }
        return values, result

    return check
