"""Without an extra, a command says how to install it, and passkeys are still verified."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PASSKEYS = Path(__file__).parents[1] / "samples" / "passkeys-1"
LINES = {
    "web": "serve --demo",
    "lsp": "lsp",
    "sql": "check credit.fair sqlite:///loans.db --table=decisions",
    "invite": "invite member-9 --board=board.toml",
    "passkeys": "verify credit.fair --board=board.toml",
    "edited": "verify edited/credit.fair --board=board.toml",
}
WITHOUT_EXTRAS = """
import contextlib, io, json, sys
sys.modules |= dict.fromkeys("cryptography flask ibis limits pygls waitress webauthn".split())
from fairpolicy.cli import run
for line in sys.argv[1:]:
    with contextlib.redirect_stdout(said := io.StringIO()), contextlib.redirect_stderr(said):
        code = run(line.split())
    print(json.dumps([code, said.getvalue()]))
"""


@pytest.fixture(scope="module")
def ran(tmp_path_factory):
    folder = shutil.copytree(PASSKEYS, tmp_path_factory.mktemp("extras") / "board")
    for path in shutil.copytree(PASSKEYS, folder / "edited").glob("*.history/*/decision-*"):
        path.write_text(json.dumps(json.loads(path.read_bytes()) | {"comment": "Edited."}))
    line = [sys.executable, "-c", WITHOUT_EXTRAS, *LINES.values()]
    out = subprocess.check_output(line, cwd=folder, stdin=subprocess.DEVNULL, timeout=120)
    return dict(zip(LINES, map(json.loads, out.splitlines()), strict=True))


@pytest.mark.parametrize("extra", ["web", "lsp", "sql"])
def test_a_missing_extra_is_installed_from_the_source_and_never_by_name(ran, extra):
    code, said = ran[extra]
    assert code == 2
    assert f"needs the `{extra}` extra" in said
    assert said.split("pip install")[1:] == [f' ".[{extra}]"\n']


def test_an_invitation_and_a_passkeys_signature_need_no_extra(ran):
    assert [ran[name][0] for name in ("invite", "passkeys", "edited")] == [0, 0, 4]
    assert "its signature does not fit" in ran["edited"][1]
