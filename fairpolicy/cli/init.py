import shlex
import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

import click

from fairpolicy._files import write_atomically
from fairpolicy.cli._data_options import data_options
from fairpolicy.cli._options import file_option, single_option
from fairpolicy.errors import FairPolicyError, placed, printable, without_password
from fairpolicy.inputs.settings import FLAGS
from fairpolicy.tools.starter.draft import draft
from fairpolicy.tools.starter.questions import ALL_QUESTIONS, ask_questions

_T = TypeVar("_T")

_READING = ("count", "table", "sheet", "encoding", "decimal")
_BY_COLUMN = {
    "bands": ("COLUMN=25,60", "Where each band of a number starts; none for codes."),
    "unknown": ("COLUMN=A,B", 'The values that mean "no answer", or none.'),
}
_BY_ROLE = {
    "{}": ("COLUMN", "The column of each {}."),
    "positive_{}": ("A,B|>=N", "The positive {}'s values, or a cut-off."),
    "negative_{}": ("A,B", "The negative {}'s values, or rest; others are excluded."),
    "{}_words": ("TEXT", 'A positive {} in words, after "people who".'),
}
_ON_ROLES = {
    name.format(role): (metavar, text.format(role))
    for role in ("outcome", "decision")
    for name, (metavar, text) in _BY_ROLE.items()
}


def _flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def _by_column(_: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    answers = {column: answer for column, _, answer in (pair.rpartition("=") for pair in pairs)}
    if "" in answers or len(answers) < len(pairs):
        raise click.BadParameter(f"write {option.metavar}, once for each column")
    return answers


def _question_options(function: Callable[..., Any]) -> Callable[..., Any]:
    for name, question in reversed(ALL_QUESTIONS.items()):
        default = "what --harm implies" if name == "direction" else question.default
        default = f" [default: {default}]" if default else ""
        choices = click.Choice(list(question.choices))
        function = click.option(_flag(name), type=choices, help=question.text + default)(function)
    return function


def _data_question_options(function: Callable[..., Any]) -> Callable[..., Any]:
    for name, (metavar, text) in reversed((_ON_ROLES | _BY_COLUMN).items()):
        keywords: dict[str, Any] = {"callback": _by_column} if name in _BY_COLUMN else {}
        function = single_option(_flag(name), metavar=metavar, help=text, **keywords)(function)
    return function


@click.command("init")
@click.argument(
    "file", default="policy.fair", type=click.Path(dir_okay=False, allow_dash=True, path_type=Path)
)
@click.option("--name", help="The policy's name.")
@click.option("--groups", multiple=True, metavar="A,B", help="The columns that hold the groups.")
@click.option("--intersect/--no-intersect", default=None, help="Judge their intersection too.")
@_question_options
@click.option("--limit", metavar="5%", help="The gap that the board accepts.")
@click.option("--share", metavar="10%", help="With --gaps frequency: how many gaps may be wider.")
@click.option("--no-input", is_flag=True, help="Ask nothing, and take the defaults.")
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@file_option("--data", help="Draft for this table. The flags below need it.")
@_data_question_options
@data_options(without={"as_of", *FLAGS} - {*_READING})
def command(file: Path, no_input: bool, force: bool, data: str | None, **given: Any) -> None:
    """Draft a first policy from a few questions.

    It is saved as FILE (policy.fair; - prints it). Flags answer the questions beforehand. Given
    --harm and no terminal, it asks nothing.
    """
    prints = str(file) == "-"
    if data and not prints and file.exists() and Path(data).exists() and file.samefile(data):
        raise FairPolicyError(f"{file} is the data", "name another file for the policy")
    if not prints and not force and file.exists():
        raise FairPolicyError(f"{file} already exists", "name another file, or add --force")
    if not file.parent.is_dir():
        raise FairPolicyError(f"there is no folder {file.parent}", "create it, or name another")
    for name in (*_ON_ROLES, *_BY_COLUMN, *_READING):
        if given[name] and not data:
            raise FairPolicyError(f"{_flag(name)} describes a table", "name that with --data")
    given["groups"] = ",".join(given["groups"]) or None
    asks = not no_input and data != "-" and (sys.stdin.isatty() or not given["harm"])
    asker = _TerminalAsker(asks, given)

    def save(text: str) -> None:
        if prints:
            click.echo(text, nl=False)
            return
        write_atomically(file, text.encode("utf-8"))
        click.echo(f"wrote {file}; its limits are the board's to choose")
        click.echo(f"read it in plain English with: fairpolicy explain {file}")

    if data is None:
        save(draft(ask_questions(asker)))
        return
    from fairpolicy.tools.starter.table import draft_for_table

    draft_for_table(data, asker, partial(click.echo, err=True), save)
    reading = [word for name in _READING if given[name] for word in (_flag(name), given[name])]
    if not prints:
        words = shlex.join([str(file), without_password(data), *reading])
        click.echo(f"judge the data with: fairpolicy check {printable(words)}")


class _TerminalAsker:
    """The `Asker` of the command line. A question that a flag has answered is not asked."""

    def __init__(self, asks: bool, given: Mapping[str, Any]) -> None:
        self.asks = asks
        self.given = given

    def say(self, text: str) -> None:
        if self.asks:
            click.echo(text, err=True)

    def choose(self, name: str) -> str:
        question = ALL_QUESTIONS[name]
        if self.given[name] or (question.default and not self.asks):
            return str(self.given[name] or question.default)
        choices = list(question.choices)
        unanswered = FairPolicyError(
            f"no answer to: {question.text}", f"give {_flag(name)} {'|'.join(choices)}"
        )
        if not self.asks:
            raise unanswered
        self.say(f"\n{question.text}")
        numbered = {str(number): choice for number, choice in enumerate(choices, 1)}
        for number, choice in numbered.items():
            self.say(f"  {number}. {choice}: {question.choices[choice]}")
        allowed = click.Choice([*numbered, *choices], case_sensitive=False)
        try:
            answer = click.prompt(
                "Answer", question.default, type=allowed, show_choices=False, err=True
            )
        except click.Abort:
            self.say("")
            raise unanswered from None
        return str(numbered.get(answer, answer))

    def confirm(self, question: str) -> bool:
        return click.confirm(question, default=True, err=True)

    def read(
        self,
        name: str,
        question: str,
        default: str | None,
        parse: Callable[[str], _T],
        offer: str = "",
        select: Callable[[Any], str | None] | None = None,
    ) -> _T:
        answer = select(self.given[name]) if select else self.given[name]
        if answer is None and self.asks:
            return self._prompt(question, default, parse)
        if answer is None:
            answer = default
        if answer is None:
            raise FairPolicyError(f"no answer to: {question}", f"give {_flag(name)}. {offer}")
        with placed(_flag(name)):
            return parse(answer)

    def _prompt(self, question: str, default: str | None, parse: Callable[[str], _T]) -> _T:
        """Asks again until the answer can be read."""
        while True:
            try:
                return parse(click.prompt(question, default, show_default=bool(default), err=True))
            except FairPolicyError as error:
                self.say(str(error))
