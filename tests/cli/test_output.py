"""A file that we write is whole or absent, and replaces only an earlier result."""

import errno
import json
import os
import stat
import subprocess
import sys
from pathlib import Path

import click
import pandas as pd
import pytest

import fairpolicy
from fairpolicy.cli import cli as commands
from tests.tools.monitor.feeds import FAIR, GAP, HEAD, feed

DATA = "g,y_pred\na,1\na,0\nb,1\nb,0\n"
CHECK = ("check", "p.fair", "d.csv")
FACTS = Path(__file__).parents[1] / "samples" / "audit-facts-1.toml"
SUMMARY = ("check", "nyc-ll144@2", "ny.csv", "--format=ll144", "--about", FACTS)
COMMAND = [sys.executable, "-m", "fairpolicy"]
WRITERS = [
    name
    for name in commands.list_commands(None)
    if any(each.name == "output" for each in commands.get_command(None, name).params)
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, write):
    monkeypatch.chdir(tmp_path)
    write("p.fair", 'policy "P" version 1.0.0 groups g require min(selection_rate) >= 0.1')
    write("d.csv", DATA)
    write("board.toml", "a board")
    write("r.json", json.dumps(fairpolicy.load("p.fair").check("d.csv").to_dict()))


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    "line",
    [
        "check p.fair missing.csv --output r.json",
        "check missing.fair d.csv --output=r.json",
        "check p.fair d.csv --board board.toml --output r.json",
        "status --board missing --output r.json",
        "explain missing --output r.json",
    ],
)
def test_an_error_leaves_no_earlier_result(cli, line):
    before = contents()
    assert cli(*line.split()).code == 2
    del before[Path("r.json")]
    assert contents() == before


@pytest.mark.parametrize(
    "line",
    [
        "check --help --output r.json",
        "lint p.fair --output r.json",
        "check p.fair --output r.json",
        "check p.fair d.csv extra --output r.json",
        "check p.fair d.csv --thresold 0.5 --output r.json",
        "check p.fair d.csv --threshold 1 --threshold 2 --output r.json",
        "check p.fair d.csv --format pdf --output r.json",
        "check p.fair d.csv --pack r.txt --output r.json",
        "chek p.fair d.csv --output r.json",
        "show --output r.json",
        "explain p.fair --y-pred y_pred --output r.json",
        "verify --board board.toml --output r.json",
        "submit m d.csv --until 2030-01-01 --output r.json",
    ],
)
def test_a_usage_error_removes_nothing(cli, line):
    before = contents()
    assert cli(*line.split()).code == (0 if "--help" in line else 2)
    assert contents() == before


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("data.txt", DATA),
        ("data.json", '{"schema": 1, "rows": [{"g": "a", "y_pred": 1}]}'),
        ("data", DATA),
        ("notes.md", "Written by fairpolicy.\n\nAnd then by me."),
        ("page.html", "<!DOCTYPE html><body><p>fairpolicy</p>"),
        ("data.zip", "PK\3\4"),
    ],
)
@pytest.mark.parametrize(
    "line",
    [
        "check p.fair --output {}",
        "check p.fair missing.csv --output {}",
        "check p.fair --pack {} d.csv",
        "compare p.fair --output {} d.csv d.csv",
    ],
)
def test_what_is_no_result_is_neither_removed_nor_overwritten(cli, write, line, name, content):
    write(name, content)
    before = contents()
    assert cli(*line.format(name).split()).code == 2
    assert contents() == before


LINES = {
    "check": "p.fair d.csv",
    "compare": "p.fair d.csv e.csv",
    "diff": "p.fair four-fifths",
    "explain": "p.fair",
    "log": "p.fair",
    "monitor": "watch.fair weeks.csv --count=n",
    "scan": "p.fair d.csv",
    "show": "r.json",
    "status": "--board=board.toml",
    "submit": "m d.csv",
    "tradeoff": "p.fair d.csv",
    "verify": "p.fair --board=board.toml",
    "why": "p.fair d.csv",
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_command_knows_its_result_in_every_format_and_nothing_else(cli, write, name):
    write("board.toml", (Path(__file__).parents[1] / "governance/frozen/board.toml").read_bytes())
    write("models.toml", '[[models]]\nname="m"\nowner="o"\npolicies=["p.fair"]\nreview_every=9')
    write("watch.fair", HEAD + GAP)
    write("e.csv", DATA)
    feed([FAIR]).to_csv("weeks.csv", index=False)
    line = [name, *LINES[name].split(), "--output"]
    assert "not known to be a result" in cli(*line, write("mine.csv", DATA)).err
    assert Path("mine.csv").read_text() == DATA
    options = [each for each in commands.get_command(None, name).params if each.name == "form"]
    forms = [form for option in options for form in option.type.choices if form != "ll144"]
    formats = [[f"--format={form}"] for form in forms]
    write("out", "")  # as mktemp leaves it
    for flags in [*formats, [], []]:
        ran = cli(*line, "out", *flags)
        assert ran.code != 2, ran.err


def test_a_complete_line_writes_over_the_report_that_it_names_but_only_with_a_result(cli, write):
    report = write("report.txt", "An earlier report, by hand.")
    assert cli("check", "p.fair", "missing.csv", "--output", report).code == 2
    assert report.read_text() == "An earlier report, by hand."
    assert cli(*CHECK, "--output", report).code == 0
    assert report.read_text() == cli(*CHECK).out


def test_a_pack_replaces_a_pack_and_keeps_its_permissions(cli):
    assert cli(*CHECK, "--pack", "a.zip").code == 0
    Path("a.zip").chmod(0o600)
    assert cli(*CHECK, "--pack", "a.zip").code == 0
    assert cli(*CHECK, "--pack", "a.zip", "--output", "a.zip").code == 2
    assert stat.S_IMODE(Path("a.zip").stat().st_mode) == 0o600
    assert cli("check", "p.fair", "missing.csv", "--pack", "a.zip").code == 2
    assert not Path("a.zip").exists()


@pytest.mark.parametrize("ending", ["html", "xlsx"])
def test_the_new_york_summary_replaces_itself_but_no_other_workbook(cli, ending):
    pd.read_csv("d.csv").to_excel("d.xlsx")
    assert "not known to be a result" in cli(*SUMMARY, "--output", "d.xlsx").err
    rows = [(sex, "White", at % 2) for sex in ("Male", "Female") for at in range(40)]
    pd.DataFrame(rows, columns=["sex", "race", "y_pred"]).to_csv("ny.csv", index=False)
    for _ in range(2):
        ran = cli(*SUMMARY, "--output", f"s.{ending}")
        assert ran.code != 2, ran.err


@pytest.mark.parametrize("output", ["p.history/r.txt", "models.submissions/m/0001/pack-1.zip"])
def test_nothing_is_written_among_a_boards_records(cli, output):
    Path(output).parent.mkdir(parents=True)
    assert "which a board relies on" in cli(*CHECK, "--output", output).err


def test_a_result_is_known_whatever_its_name(cli):
    assert cli(*CHECK, "--output", "r.csv").code == 0
    assert cli(*CHECK, "--y-pred", "missing", "--output", "r.csv").code == 2
    assert not Path("r.csv").exists()


def test_a_killed_run_leaves_no_result():
    os.mkfifo("slow")
    with subprocess.Popen([*COMMAND, "check", "p.fair", "slow", "--output", "r.json"]) as process:
        with Path("slow").open("w"):  # returns once the command reads
            process.kill()
            process.wait()
        assert not Path("r.json").exists()


@pytest.mark.parametrize("line", ["check p.fair d.csv --output new.txt", "fmt p.fair"])
def test_a_full_disk_leaves_no_part_of_a_file(cli, monkeypatch, line):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = contents()
    monkeypatch.setattr(os, "fsync", full)
    ran = cli(*line.split())
    assert ran.code == 2
    assert f"cannot write {line.split()[-1]}: No space left" in ran.err
    assert contents() == before


@pytest.mark.parametrize("link", [None, Path.symlink_to, Path.hardlink_to])
@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("check p.fair d.csv", "d.csv"),
        ("-- check p.fair d.csv", "d.csv"),
        ("check p.fair d.csv --no-such-flag", "p.fair"),
        ("check p.fair d.csv --board=board.toml", "board.toml"),
        ("check p.fair parts", "parts/year=1/part-0"),
        ("compare p.fair d.csv r.json", "r.json"),
        ("diff p.fair four-fifths --data d.csv", "d.csv"),
        ("explain p.fair --data d.csv", "d.csv"),
        ("verify p.fair --board board.toml", "board.toml"),
        ("log p.fair", "p.history/1.0.0/proposal.json"),
    ],
)
def test_an_input_is_refused_by_any_name(cli, line, name, link):
    assert cli("propose", "p.fair").code == 0
    Path("parts/year=1").mkdir(parents=True)
    pd.read_csv("d.csv").to_parquet("parts/year=1/part-0")
    output = Path.cwd() / "parts" / ".." / name
    if link:
        link(output := Path("other.txt"), name)
    before = contents()
    ran = cli(*line.split(), "--output", output)
    assert ran.code == 2
    assert contents() == before


def test_the_file_behind_standard_input_is_an_input():
    with Path("d.csv").open() as stream:
        line = [*COMMAND, "check", "p.fair", "-", "--output", "d.csv"]
        assert subprocess.run(line, stdin=stream).returncode == 2
    assert Path("d.csv").read_text() == DATA


def test_every_option_that_names_a_file_is_declared_as_a_path():
    for name in WRITERS:
        files = [each for each in commands.get_command(None, name).params if each.metavar == "FILE"]
        assert all(isinstance(each.type, click.Path) for each in files)


def test_a_result_may_be_named_like_a_column_or_lie_beside_the_data(cli):
    Path("parts").mkdir()
    pd.read_csv("d.csv").to_parquet("parts/a.parquet")
    for output in ["y_pred", "y_pred", "parts/r.txt", "parts/r.txt"]:
        assert cli("check", "p.fair", "parts", "--y-pred", "y_pred", "--output", output).code == 0


def test_a_link_and_the_permissions_are_kept(cli):
    Path("r.json").chmod(0o600)
    Path("latest.json").symlink_to("r.json")
    assert cli(*CHECK, "--output", "latest.json").code == 0
    assert json.loads(Path("r.json").read_text())["verdict"] == "pass"
    assert stat.S_IMODE(Path("r.json").stat().st_mode) == 0o600
    assert cli(*CHECK, "--y-pred", "missing", "--output", "latest.json").code == 2
    assert Path("latest.json").is_symlink()
    assert not Path("r.json").exists()


def test_a_pipe_is_written_to_and_stays(cli):
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    assert cli("check", "p.fair", "missing", "--output", "pipe").code == 2
    assert cli(*CHECK, "--format=json", "--output", "pipe").code == 0
    assert json.loads(os.read(reader, 1 << 16))["verdict"] == "pass"
    os.close(reader)
    assert "not an ordinary file" in cli("init", "pipe", "--force", "--harm=missed-benefit").err
    assert Path("pipe").is_fifo()


@pytest.mark.parametrize("linked", [False, True])
def test_a_file_that_the_shell_opened_is_added_to(cli, linked):
    """As with `--output /dev/stdout >> log`, where /dev/stdout links to such a descriptor."""
    Path("r.json").write_text("yesterday's pass")
    with Path("r.json").open("a") as log:
        output = Path(f"/dev/fd/{log.fileno()}")
        if linked:
            Path("stdout").symlink_to(output)
            output = "stdout"
        assert cli("check", "p.fair", "missing", "--output", output).code == 2
        assert cli(*CHECK, "--output", output).code == 0
    result = fairpolicy.load("p.fair").check("d.csv")
    assert Path("r.json").read_text() == f"yesterday's pass{result}\n"


@pytest.mark.parametrize(
    ("output", "message"),
    [
        ("no/r.txt", "there is no folder no"),
        ("d.csv/r.txt", "there is no folder d.csv"),
        (".", "is a directory"),
        ("x" * 300, "too long"),
        ("loop", "cannot write loop"),
        ("", "cannot write"),
    ],
)
def test_a_name_that_cannot_be_written(cli, output, message):
    Path("loop").symlink_to("loop")
    ran = cli(*CHECK, "--output", output)
    assert ran.code == 2
    assert message in ran.err


def test_arguments_are_not_expanded_on_windows(monkeypatch, capsys):
    monkeypatch.setattr("click.core.os", type("Windows", (), {**vars(os), "name": "nt"}))
    monkeypatch.setattr(sys, "argv", ["fairpolicy", "lint", "*.fair"])
    assert fairpolicy.cli.run() == 2
    assert "'*.fair'" in capsys.readouterr().err
