import io
from itertools import product

import pytest

from fairpolicy.language.catalog import load_typed
from fairpolicy.language.compiler import compile_policy
from fairpolicy.tools.starter.questions import QUESTIONS

HARM = ("--harm", "missed-benefit")
DESIGNS = list(product(*(QUESTIONS[name].choices for name in list(QUESTIONS)[1:])))


@pytest.fixture
def typing(monkeypatch):
    def type_lines(*lines):
        monkeypatch.setattr("sys.stdin", io.StringIO("".join(f"{line}\n" for line in lines)))

    return type_lines


@pytest.mark.parametrize(
    ("flags", "score"),
    [
        ("--harm missed-benefit", "max(one_vs_all(tpr))"),
        ("--harm false-accusation --focus total", "mean(one_vs_all(fpr))"),
        ("--harm unequal-selection --pattern lone-groups", "max(one_vs_mean(selection_rate))"),
        ("--harm missed-benefit --gaps frequency", "share_above(one_vs_all(tpr), 10%)"),
        (
            "--harm missed-benefit --gaps frequency --focus total",
            "share_above(one_vs_all(tpr), 3%)",
        ),
        ("--harm missed-benefit --small-groups less", "max(one_vs_all(tpr)) weighted by size"),
    ],
)
def test_answers_choose_the_design(cli, flags, score):
    text = cli("init", "-", *flags.split()).out
    assert compile_policy(text).definitions["score"].text == score
    assert "the board's choice" in text


def test_every_draft_is_formatted_sound_and_passes_its_examples(cli, tmp_path):
    paths = [tmp_path / f"{number}.fair" for number in range(len(DESIGNS))]
    for number, (gaps, focus, pattern, small) in enumerate(DESIGNS):
        harm = list(QUESTIONS["harm"].choices)[number // 3 % 3]
        limit = ["0", "0.07", "49.9%"][(number + number // 3) % 3]
        flags = f"--harm {harm} --gaps {gaps} --focus {focus} --pattern {pattern}"
        flags += f" --small-groups {small} --groups sex,age --limit {limit}"
        assert cli("init", paths[number], *flags.split()).code == 0
    assert cli("fmt", "--check", *paths).code == 0
    assert "advice" not in cli("lint", *paths).out
    assert cli("test", *paths).code == 0


def test_typed_answers_give_the_same_policy_as_flags(cli, typing):
    typing("2", "frequency", "", "9", "2", "more", "5", "4%", "20%", "sex, age", "n", "Fraud")
    asked = cli("init", "-")
    flags = "--harm false-accusation --gaps frequency --pattern lone-groups --small-groups more "
    flags += "--limit 0.04 --share 20% --groups sex --groups age --no-intersect --name Fraud"
    assert asked.out[asked.out.index("#") :] == cli("init", "-", *flags.split()).out
    assert "'5' is not a share" in asked.err


def test_names_stay_text(cli, tmp_path):
    name = 'A "b" \\ # require 1 < 2'
    cli("init", tmp_path / "p.fair", *HARM, "--name", name, "--groups", "age group,owner")
    policy = load_typed(tmp_path / "p.fair")
    assert policy.name == name
    assert policy.groupings == (("age group",), ("owner",), ("age group", "owner"))


def test_the_suggested_statements_compile(cli):
    draft, _, later = cli("init", "-", *HARM).out.partition("to use a line.\n")
    assert compile_policy(f"{draft}\n{later.replace('# ', '')}").confidence == 0.95


def test_a_file_is_replaced_only_on_request(cli, write):
    path = write("p.fair", "x = 1")
    assert "--force" in cli("init", path, *HARM).err
    assert path.read_text() == "x = 1"
    assert cli("init", path, *HARM, "--force").code == 0
    assert load_typed(path).rules


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ((), "give --harm"),
        (("--no-input",), "give --harm"),
        ((*HARM, "--limit", "5"), "5% or 0.05"),
        ((*HARM, "--limit", "nan"), "5% or 0.05"),
        ((*HARM, "--share", "10%"), "--gaps frequency"),
        ((*HARM, "--groups", "sex,Sex"), "named twice"),
        ((*HARM, "--groups", "a`b"), "cannot be an attribute's name"),
        ((*HARM, "--name", "a\nb"), "one line"),
    ],
)
def test_bad_answers_write_nothing(cli, tmp_path, typing, flags, said):
    typing()
    ran = cli("init", tmp_path / "p.fair", *flags)
    assert ran.code == 2
    assert said in ran.err
    assert not list(tmp_path.iterdir())
