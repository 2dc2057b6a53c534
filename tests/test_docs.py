"""Runs each page's examples from top to bottom, in a copy of docs/examples.

A `fair` fence is compiled, a `python` fence is executed (as a doctest if it has prompts), and each
`$` line of a `console` fence runs in bash and must print what follows it. A fence with `file=NAME`
is saved under that name. `...` matches anything.
"""

import doctest
import inspect
import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import sklearn

import fairpolicy
from fairpolicy import reductions

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w+)([^\n]*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def run_console(text):
    if not shutil.which("bash"):
        pytest.skip("the examples need bash")
    for command, expected in re.findall(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", text, re.M):
        ran = subprocess.run(
            ["bash", "-c", command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            check=False,
        )
        printed = ran.stdout + (f"[exit {ran.returncode}]\n" if ran.returncode else "")
        assert ("[exit " in expected) == bool(ran.returncode), f"$ {command}\n{printed}"
        matches = doctest.OutputChecker().check_output(expected, printed, FLAGS)
        assert matches, f"$ {command}\n{printed}"


def run_python(text, namespace, page):
    if ">>>" not in text:
        exec(compile(text, page.name, "exec"), namespace)
        return
    test = doctest.DocTestParser().get_doctest(text, namespace, page.name, page.name, 0)
    assert not doctest.DocTestRunner(optionflags=FLAGS).run(test, clear_globs=False).failed
    namespace.update(test.globs)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "docs" / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path / "examples")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    namespace = {"__name__": "__main__"}
    with sklearn.config_context():
        for language, options, text in FENCE.findall(page.read_text(encoding="utf-8")):
            if saved := re.search(r"file=(\S+)", options):
                Path(saved[1]).parent.mkdir(parents=True, exist_ok=True)
                Path(saved[1]).write_text(text, encoding="utf-8")
            if language == "fair":
                fairpolicy.parse(text)
            elif language == "console":
                run_console(text)
            elif language == "python" and "norun" not in options:
                run_python(text, namespace, page)


def test_the_readme_signs_trains_and_watches(tmp_path, monkeypatch):
    """Those steps assume a board, a learner and a feed of decisions, which are supplied here."""
    import pandas as pd
    from sklearn.tree import DecisionTreeClassifier

    if not shutil.which("ssh-keygen"):
        pytest.skip("signing needs ssh-keygen")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    loop = (ROOT / "README.md").read_text(encoding="utf-8").partition("## The whole loop")[2]
    policy, _, _, sign, train, watch = [text for _, _, text in FENCE.findall(loop)]
    Path("loans.fair").write_text(policy, encoding="utf-8")

    run_console("$ ssh-keygen -q -t ed25519 -N '' -f board-key\n")
    member = f'name = "chair"\nkey = "{Path("board-key.pub").read_text().strip()}"'
    Path("board.toml").write_text(f'name = "Board"\nquorum = 1\n[[members]]\n{member}\n')
    run_console("".join(f"$ {line}\n...\n" for line in sign.splitlines()))
    assert fairpolicy.load("loans.fair").verify("board.toml").approved

    rows = pd.read_csv(ROOT / "docs" / "examples" / "credit_predictions.csv")
    names = {"X": rows[["y_score"]], "y": rows.y_true, "A": rows[["sex", "age"]]}
    names["learner"] = DecisionTreeClassifier(max_depth=2, random_state=0)
    run_python(train, names, ROOT / "README.md")
    assert names["model"].status_ == "met"

    span = "confidence 95% monitor day by month from 2026-01-01 until 2026-01-31"
    Path("loans.fair").write_text(policy + span, encoding="utf-8")
    rows.assign(day="2026-01-15").to_csv("decisions.csv")
    run_console(f"$ {watch}INCONCLUSIVE ...\n[exit 3]\n")


def test_the_notebook_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "docs" / "examples", tmp_path / "examples"))
    monkeypatch.setenv("MPLBACKEND", "Agg")
    names = {}
    for cell in json.loads(Path("credit_policy.ipynb").read_bytes())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert (names["result"].verdict, names["trained"].status_) == ("fail", "met")
    assert names["comparison"].verdicts == {"plain": "fail", "trained": "pass"}


def prose(page):
    return FENCE.sub("", page.read_text(encoding="utf-8"))


def anchors(page):
    """The anchors that GitHub gives a page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_a_metric_is_added_as_the_architecture_page_says(tmp_path):
    for folder in ("fairpolicy", "grammar", "policies"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    declaration, _ = [text for language, _, text in FENCE.findall(page) if language == "python"]
    metrics = tmp_path / "fairpolicy" / "language" / "metrics.py"
    source = metrics.read_text(encoding="utf-8")
    source = source.replace("    _proportion(", f"{declaration},\n    _proportion(", 1)
    metrics.write_text(source, encoding="utf-8")
    (tmp_path / "p.fair").write_text("groups g confidence 95% require rejection_rate <= 0.5")
    (tmp_path / "d.csv").write_text("g,y_pred,n\na,0,25\na,1,75\n")
    line = [sys.executable, "-m", "fairpolicy", "check", "p.fair", "d.csv", "--count=n", "-v"]
    printed = subprocess.check_output(line, cwd=tmp_path, encoding="utf-8")
    assert "a: rejection_rate 0.25 (25 of 100)" in printed


def test_the_committed_predictions_are_those_of_the_script(tmp_path):
    import pandas as pd

    copy = shutil.copytree(ROOT / "docs" / "examples", tmp_path / "examples")
    runpy.run_path(str(copy / "make_predictions.py"))
    made, kept = (pd.read_csv(f / "credit_predictions.csv") for f in (copy, ROOT / "docs/examples"))
    assert (made.y_score - kept.y_score).abs().max() < 0.005


@pytest.mark.parametrize(
    "public",
    [getattr(home, name) for home in (fairpolicy, reductions) for name in home.__all__],
    ids=lambda public: public.__name__,
)
def test_each_public_name_has_an_example_that_runs(public, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "docs" / "examples", tmp_path / "examples"))
    shutil.copy(ROOT / "tests" / "governance" / "frozen" / "board.toml", "board.toml")
    assert ">>>" in public.__doc__
    run_python(inspect.getdoc(public), dict(vars(inspect.getmodule(public))), Path(public.__name__))


def test_help_lists_each_command_once(cli):
    listed = re.findall(r"^  ([a-z]+)  ", cli("--help").out, re.MULTILINE)
    commands = (ROOT / "fairpolicy" / "cli").glob("[a-z]*.py")
    assert sorted(listed) == sorted(path.stem for path in commands)


def test_the_architecture_page_names_files_and_functions_that_exist():
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")

    def found(path):
        return next(
            (top / path for top in (ROOT / "fairpolicy", ROOT) if (top / path).exists()), None
        )

    paths = re.findall(r"`([\w/]+/\w+\.(?:py|lark))`", page)
    assert len(paths) > 20
    assert [path for path in paths if not found(path)] == []
    for name, path in re.findall(r"`(\w+)` in\s`([\w/]+\.py)`", page):
        source = found(path).read_text(encoding="utf-8")
        assert re.search(rf"^(def |class )?{name}\b", source, re.MULTILINE), (name, path)
