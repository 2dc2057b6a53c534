"""check, lint, fmt, test and digest, as a user runs them."""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import fairpolicy

SAMPLES = Path(__file__).parents[1] / "samples"
DATA = "Gender,y_pred\n" + "f,1\n" * 2 + "f,0\n" * 2 + "m,1\n" * 3 + "m,0\n"
GAP = "groups sex require gap: max(one_vs_all(selection_rate)) <="


@pytest.fixture
def check(cli, write):
    def run(text, *flags):
        return cli(
            "check", write("p.fair", text), write("d.csv", DATA), "--column=sex=gender", *flags
        )

    return run


@pytest.mark.parametrize("format_", ["text", "json", "markdown", "html", "junit"])
@pytest.mark.parametrize(
    ("text", "code"), [(f"{GAP} 0.25", 0), (f"{GAP} 0.2", 1), (GAP, 2), (f"{GAP} 1 / 0", 3)]
)
def test_exit_codes_do_not_depend_on_the_format(check, format_, text, code):
    ran = check(text, "--format", format_)
    assert ran.code == code
    assert (bool(ran.out), bool(ran.err)) == (code != 2, code == 2)


def test_the_text_leads_with_the_verdict_and_shows_who_decides(check):
    lines = check(f'{GAP} 0.2 because "Equal chances."', "--verbose").out.splitlines()
    assert lines[0].startswith("FAIL  p.fair, on ")
    assert 'Set by the caller, and not covered by the policy: sex from "gender".' in lines
    assert lines[lines.index("require gap") :][:5] == [
        "require gap",
        '  "Equal chances."',
        "  FAIL  sex: max(one_vs_all(selection_rate)) is 0.25, and must be at most 0.2",
        "        f: selection_rate 0.5 (2 of 4)",
        "        m: selection_rate 0.75 (3 of 4)",
    ]


def test_a_value_never_looks_equal_to_a_limit_that_it_misses(check):
    assert "is 0.25, and must be at most 0.2499999" in check(f"{GAP} 0.2499999", "-v").out


def test_a_group_cannot_write_to_the_terminal(cli, write):
    data = write("d.csv", 'sex,y_pred\n"\x1b[2Ja\nPASS",1\nb,0\n')
    out = cli("check", write("p.fair", f"{GAP} 0"), data).out
    assert "\\x1b[2Ja\\nPASS" in out


def test_output_goes_to_a_file_but_never_over_an_input(check, tmp_path):
    assert check(f"{GAP} 0", "--output", tmp_path / "r.json")[:2] == (1, "")
    assert json.loads((tmp_path / "r.json").read_text())["verdict"] == "fail"
    assert check(f"{GAP} 1", "--output", tmp_path / "d.csv").code == 2
    assert (tmp_path / "d.csv").read_text() == DATA
    assert check(f"{GAP} 1", "--output", tmp_path / "no" / "r.txt").code == 2


def test_the_ending_of_the_output_sets_the_format_in_every_command(cli, tmp_path):
    diff = ("diff", "four-fifths", "four-fifths", "--output")
    assert cli(*diff, tmp_path / "d.JSON").code == 0
    assert json.loads((tmp_path / "d.JSON").read_text())["change"] == "equivalent"
    assert "writes no html" in cli(*diff, tmp_path / "d.html").err
    assert "writes no PDF" in cli(*diff, tmp_path / "d.pdf").err
    assert cli(*diff, tmp_path / "d.html", "--format=text").code == 0


def test_the_evidence_is_enough_to_run_a_check_again(check, tmp_path):
    first = json.loads(check(f"{GAP} 0.2", "--format=json", "--pos-label=0").out)
    evidence = first["evidence"]
    assert evidence["data"]["sha256"].endswith(hashlib.sha256(DATA.encode()).hexdigest())
    assert evidence["software"]["fairpolicy"] == fairpolicy.__version__
    policy = fairpolicy.load(tmp_path / "p.fair")
    assert policy.check(evidence["data"]["source"], **evidence["settings"]).to_dict() == first

    def fingerprint(text):
        (tmp_path / "d.csv").write_text(text)
        result = policy.check(tmp_path / "d.csv", **evidence["settings"])
        return result.to_dict()["evidence"]["data"]["fingerprint"]

    header, *rows = DATA.splitlines()
    assert fingerprint("\n".join([header, *rows[::-1]])) == evidence["data"]["fingerprint"]
    assert fingerprint(DATA.replace("m,0", "m,1")) != evidence["data"]["fingerprint"]


def assert_holds(old, new, path="result"):
    """All that `old` says, `new` says too."""
    if isinstance(old, dict):
        for key in old.keys() - {"reason", "notes", "software", "source"}:
            assert_holds(old[key], new[key], f"{path}.{key}")
    elif isinstance(old, list):
        for at, pair in enumerate(zip(old, new, strict=True)):
            assert_holds(*pair, f"{path}[{at}]")
    else:
        assert new == pytest.approx(old), path


def test_a_result_of_schema_1_is_still_given(cli):
    flags = "--count=n --as-of=2028-01-01 --format=json".split()
    ran = cli("check", SAMPLES / "syntax-1.fair", SAMPLES / "counts.csv", *flags)
    assert_holds(json.loads((SAMPLES / "result-1.json").read_text()), json.loads(ran.out))


@pytest.mark.parametrize(
    "arguments",
    [
        ["check"],
        ["nonsense"],
        ["check", "no-such.fair", "x.csv"],
        ["check", "four-fifths", "no-such.csv", "--sensitive-features=a"],
        ["check", "four-fifths", "x.csv", "--column=sex"],
        ["check", "four-fifths", "x.csv", "--threshold=nan"],
        ["digest", "."],
        ["digest", "x" * 5000],
    ],
)
def test_bad_usage_exits_2(cli, arguments):
    ran = cli(*arguments)
    assert (ran.code, ran.out) == (2, "")
    assert ran.err


def test_a_crash_exits_2(monkeypatch, capsys):
    from fairpolicy.cli import digest, run

    monkeypatch.setattr(digest, "digest_of", lambda _: 1 / 0)
    assert run(["digest", "four-fifths"]) == 2
    assert "no verdict was reached" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ("require max(one_vs_all(tpr)) weighted by size <= 0.1", "no unweighted rule"),
        ("x = tpr", "no `require`"),
        ("require max(one_vs_all(tpr)) <= 5", "write 5%"),
        ("require one_vs_rest(tpr, signed) >= -5", "write -5%"),
        ("syntax 2 require max(one_vs_all(tpr, z)) >= -2", "is never below 0, so this limit"),
        ("require tpr > 0.8 or -1 < l2(one_vs_mean(tpr))", "is never below 0, so this limit"),
        ("require 1 - tpr <= 100%", "is never above 1, so this limit"),
        ("require one_vs_all(tpr, p_value) < 5", "is never above 1, so this limit"),
        ('groups sex split agee into "a" < 1 <= "b" require tpr > 0', "in no grouping"),
        ('require r: tpr > 0 waive r until 2001-01-01 because "x"', "ran out"),
    ],
)
def test_lint_advises(cli, write, text, advice):
    ran = cli("lint", write("p.fair", text))
    assert ran.code == 0
    assert advice in ran.out


@pytest.mark.parametrize(
    "rule",
    [
        "one_vs_highest(tpr, ratio) >= 0",
        "tpr > 0",
        "tpr < 1",
        "one_vs_rest(tpr, signed) >= -0.99",
        "one_vs_mean(tpr, ratio) <= 1.25",
        "one_vs_mean(mean_score, ratio) >= -1",
        "l1(one_vs_all(tpr)) <= 2",
    ],
)
def test_lint_leaves_a_limit_that_can_be_missed_or_that_asks_only_for_a_value(cli, write, rule):
    assert cli("lint", write("p.fair", f"require {rule}")).out.endswith(": no errors\n")


def test_lint_goes_on_past_a_bad_file(cli, write):
    ran = cli("lint", write("a.fair", b"\xff"), write("b.fair", "require tpr > 0"))
    assert ran.code == 2
    assert "not UTF-8" in ran.err
    assert ran.out.endswith("b.fair: no errors\n")


def test_fmt_rewrites_only_when_asked_and_never_a_broken_file(cli, write):
    path, broken = write("p.fair", "x=1\r\n"), write("b.fair", "x=(")
    assert (cli("fmt", "--check", path).code, path.read_bytes()) == (1, b"x=1\r\n")
    assert (cli("fmt", broken, path).code, path.read_bytes()) == (2, b"x = 1\r\n")
    assert (cli("fmt", "--check", path).code, broken.read_text()) == (0, "x=(")


@pytest.mark.parametrize(
    ("rule", "example", "code"),
    [
        ("one_vs_mean(tpr) <= 0.15", "tpr = [0.8, 0.6], size = [300, 100] passes r", 0),
        ("one_vs_mean(tpr) <= 0.14", "tpr = [0.8, 0.6], size = [300, 100] passes r", 1),
        ("one_vs_rest(tpr) <= 0.3", "tpr = [0.8, 0.6, 0.4] passes r", 0),
        ("one_vs_all(tpr) <= 0.1", "tpr = [0.8, 0.8, 0.1], size = [50, 50, 5] passes r", 0),
        ('one_vs_group(tpr, "m", signed) >= 0', 'sex = ["f", "m"], tpr = [0.5, 0.6] fails r', 0),
        ('one_vs_group(tpr, "m") >= 0', "tpr = [0.5, 0.6] fails r", 1),
        ("one_vs_all(tpr, p_value) >= 0.05", "tpr = [1, 0], size = [10, 10] fails r", 0),
        ("one_vs_all(tpr, p_value) >= 0.05", "tpr = [0.55, 0], size = [10, 10] fails r", 2),
        ("max(cost(fp = 5, fn = 1)) < 1", "cost(fn = 1, fp = 5) = [0.5, 2] fails r", 0),
    ],
)
def test_examples(cli, write, rule, example, code):
    text = f"""confidence 95% ignore groups where size < 10 because "few" require r: {rule}
        waive r until 2999-01-01 because "x" example "e" given {example}"""
    assert cli("test", write("p.fair", text)).code == code


def command(*arguments, **options):
    line = [sys.executable, "-m", "fairpolicy", *map(str, arguments)]
    return subprocess.run(line, capture_output="stdout" not in options, check=False, **options)


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_colour_is_for_terminals_only(write):
    arguments = "check", write("p.fair", f"{GAP} 0"), write("d.csv", DATA), "--column=sex=gender"
    assert b"\x1b[" not in command(*arguments).stdout
    ours, theirs = os.openpty()
    assert command(*arguments, stdout=theirs).returncode == 1
    assert os.read(ours, 99).startswith(b"\x1b[31m")
    os.close(ours)
    os.close(theirs)
