"""What pre-commit would run. The real tool installs a whole environment, too slow for each run."""

import re
from pathlib import Path

import pytest

MANIFEST = (Path(__file__).parents[2] / ".pre-commit-hooks.yaml").read_text("utf-8")
HOOKS = {
    fields["id"]: fields
    for fields in (dict(re.findall(r"(?m)^[- ] (\w+): (.*)", b)) for b in MANIFEST.split("\n\n"))
}
GOOD = 'require r: min(tpr) > 0.5\nexample "e"\n    given tpr = [0.8, 0.9]\n    passes r\n'


@pytest.mark.parametrize(
    ("hook", "bad"),
    [
        ("fairpolicy-fmt", GOOD.replace(" > ", ">")),
        ("fairpolicy-lint", GOOD.replace("min", "mni")),
        ("fairpolicy-test", GOOD.replace("passes", "fails")),
    ],
)
def test_a_hook_stops_a_bad_file_and_no_other(cli, write, hook, bad):
    def stops(text):
        path = write("p.fair", text)
        ran = cli(*HOOKS[hook]["entry"].split()[1:], path)
        return ran.code != 0 or path.read_text() != text

    assert stops(bad)
    assert not stops(GOOD)


@pytest.mark.parametrize("hook", HOOKS.values(), ids=HOOKS)
def test_hooks_take_policies_and_leave_signed_versions_alone(hook):
    paths = ["a/credit.fair", "a/credit.history/1.0.0/credit.fair", "unfair", "credit.fair.txt"]
    taken = [p for p in paths if re.search(hook["files"], p) and not re.search(hook["exclude"], p)]
    assert taken == paths[:1]
