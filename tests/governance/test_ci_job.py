"""The shell steps of the CI job, in a real repository and with stand-ins for `gh` and `pip`."""

import os
import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

PAGE = (Path(__file__).parents[2] / "docs" / "ci.md").read_text(encoding="utf-8")
ACTION, JOB = re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)
INSTALL = textwrap.dedent(ACTION.partition("run: |\n")[2])
RECORDS, GATE, POST = map(textwrap.dedent, re.findall(r"run: \|\n((?: {10}.*\n)+)", JOB))
COMMIT = "git -c user.name=ci -c user.email=ci@example.org -c commit.gpgsign=false commit -qm x"
FAIR = "sex,y_true,y_pred\n" + "f,1,1\nm,1,1\nf,1,0\nm,1,0\n" * 2


@pytest.fixture
def step(office, tmp_path_factory):
    board_repository = tmp_path_factory.mktemp("board")
    shutil.copy(office.board, board_repository)
    (board_repository / "requirements.txt").write_text("the board's fairpolicy")

    def run(script):
        """Each run is on a fresh runner, after the board's action."""
        environment = {
            "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
            "GITHUB_ACTION_PATH": str(board_repository),
            "GITHUB_BASE_REF": "main",
            "RUNNER_TEMP": str(tmp_path_factory.mktemp("runner")),
            "GITHUB_STEP_SUMMARY": "summary.md",
            "PR": "7",
        }
        stand_ins = 'gh() { cp "${@: -1}" "comment-$3.md"; }; pip() { cat "$3"; }'
        script = f"{stand_ins}\n({INSTALL}) > installed.txt\n{script}"
        line = ["bash", "-eo", "pipefail", "-c", script]
        return subprocess.run(line, cwd=office.folder, env=os.environ | environment).returncode

    return run


def merged(path):
    return f"git init -q; git add {path}; {COMMIT}; git branch origin/main"


def test_a_pull_request_supplies_neither_the_board_nor_fairpolicy(office, step, write):
    assert JOB.index("YOUR-ORG/board@main") < JOB.index("actions/checkout")
    assert not re.search(r"vars\.|secrets\.|pip|uses: \./", JOB)
    write("requirements.txt", "the author's fairpolicy")
    write("predictions.csv", FAIR)
    office.seat(quorum=1, keys={"chair-seat": "spare"})
    office.enact(by=["spare"])
    assert step(GATE) == 4
    assert (office.folder / "installed.txt").read_text() == "the board's fairpolicy"


def test_another_approved_policy_does_not_stand_in(office, step, write):
    write("predictions.csv", FAIR)
    office.enact(name="Marketing")
    assert step(GATE) == 1


def test_records_may_only_be_added(office, step):
    office.enact()
    rejection = office.decide("reject", "legal-seat")
    assert step(merged("credit.history")) == 0
    office.decide("approve", "patient-seat")
    pushed = f"git add -A credit.history; {COMMIT}\n{RECORDS}"
    assert step(pushed) == 0
    rejection.rename(rejection.with_name(f".{'0' * 32}.tmp"))
    assert step(pushed) == 1


def test_only_a_changed_policy_gets_a_comment(office, step):
    comment = office.folder / "comment-7.md"
    assert step(merged("credit.fair")) == step(POST) == 0
    assert not comment.exists()
    office.draft("2.0.0", limit="0.2")
    assert step(POST) == 0
    assert "looser" in comment.read_text().lower()


def test_a_first_policy_is_posted_in_plain_english(office, step):
    assert step(merged("board.toml")) == step(POST) == 0
    assert "true positive rate" in (office.folder / "comment-7.md").read_text()


def test_the_gate_needs_an_approval_and_a_pass(office, step):
    predictions = office.folder / "predictions.csv"
    predictions.write_text(FAIR)
    assert step(GATE) == 4
    office.enact()
    assert step(GATE) == 0
    assert "PASS" in (office.folder / "summary.md").read_text(encoding="utf-8")
    predictions.write_text("sex,y_true,y_pred\nf,1,0\nm,1,1\n")
    assert step(GATE) == 1


def test_a_policy_that_cannot_be_explained_fails_the_step_and_posts_nothing(office, step):
    assert PAGE.count("shell: bash\n        run: |") == 3
    (office.folder / "credit.fair").write_text("require")
    assert step(merged("board.toml")) == 0
    assert step(POST) == 2
    assert not (office.folder / "comment-7.md").exists()


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on the PATH")
def test_actionlint_passes_the_job():
    assert subprocess.run(["actionlint", "-"], input=JOB.encode()).returncode == 0
