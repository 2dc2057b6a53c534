"""Click's completion script, loaded into a real bash."""

import os
import shutil
import subprocess
import sysconfig

import pytest

SCRIPT = """
eval "$(_FAIRPOLICY_COMPLETE=bash_source fairpolicy)"
COMP_WORDS=(fairpolicy "$@")
COMP_CWORD=$#
_fairpolicy_completion fairpolicy
echo "${COMPREPLY[@]}"
"""


@pytest.mark.skipif(os.name == "nt" or not shutil.which("bash"), reason="needs bash")
@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("expl", "explain"),
        ("fmt --ch", "--check"),
        ("lint nyc", "nyc-ll144 nyc-ll144-scoring"),
        ("init --harm false", "false-accusation"),
    ],
)
def test_bash_completes(typed, expected):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    ran = subprocess.run(
        ["bash", "--norc", "-c", SCRIPT, "bash", *typed.split()],
        env={**os.environ, "PATH": path},
        capture_output=True,
        text=True,
        check=True,
    )
    assert sorted(ran.stdout.split()) == expected.split()
