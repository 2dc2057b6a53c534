import shlex
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fairpolicy._files import write_atomically
from fairpolicy.cli._asking import Asker, flag
from fairpolicy.cli._data_options import data_options
from fairpolicy.cli._options import file_option, single_option
from fairpolicy.errors import DataError, FairPolicyError, printable, without_password
from fairpolicy.inputs.settings import FLAGS, Settings
from fairpolicy.language.compiler import compile_policy
from fairpolicy.tools.starter import draft as starter
from fairpolicy.tools.starter.draft import QUESTIONS

if TYPE_CHECKING:
    from fairpolicy.tools.starter.table import DataInterview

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


def _by_column(_: click.Context, option: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    found = {column: answer for column, _, answer in (pair.rpartition("=") for pair in pairs)}
    if "" in found or len(found) < len(pairs):
        raise click.BadParameter(f"write {option.metavar}, once for each column")
    return found


def _question_options(function: Callable[..., Any]) -> Callable[..., Any]:
    for name, question in reversed(QUESTIONS.items()):
        default = f" [default: {question.default}]" if question.default else ""
        choices = click.Choice(list(question.choices))
        function = click.option(flag(name), type=choices, help=question.text + default)(function)
    return function


def _data_question_options(function: Callable[..., Any]) -> Callable[..., Any]:
    for name, (metavar, text) in reversed((_ON_ROLES | _BY_COLUMN).items()):
        each: dict[str, Any] = {"callback": _by_column} if name in _BY_COLUMN else {}
        function = single_option(flag(name), metavar=metavar, help=text, **each)(function)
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
    for name in () if data else (*_ON_ROLES, *_BY_COLUMN, *_READING):
        if given[name]:
            raise FairPolicyError(f"{flag(name)} describes a table", "name that with --data")
    given["groups"] = ",".join(given["groups"]) or None
    asker = Asker(not no_input and data != "-" and (sys.stdin.isatty() or not given["harm"]), given)

    def save(text: str) -> None:
        if prints:
            click.echo(text, nl=False)
            return
        write_atomically(file, text.encode("utf-8"))
        click.echo(f"wrote {file}; its limits are the board's to choose")
        click.echo(f"read it in plain English with: fairpolicy explain {file}")

    if data is None:
        save(starter.draft(_answers(asker, given)))
        return
    _draft_for(data, asker, given, save)
    reading = [word for name in _READING if given[name] for word in (flag(name), given[name])]
    if not prints:
        words = shlex.join([str(file), without_password(data), *reading])
        click.echo(f"judge the data with: fairpolicy check {printable(words)}")


def _draft_for(data: str, asker: Asker, given: dict[str, Any], save: Callable[[str], None]) -> None:
    from fairpolicy.inputs.reading import open_source, try_reading
    from fairpolicy.tools.starter.table import DataInterview

    settings = Settings.among(given)
    named = [*(given["groups"] or "").split(","), given["outcome"], given["decision"]]
    with open_source(data, list(filter(None, named)), settings) as source:
        interview = DataInterview(source, asker, given)
        text = starter.draft(_answers(asker, given, interview))
        for remark in (*source.notes(), *interview.remarks):
            click.echo(remark, err=True)
        save(text)  # first, so that no answer is lost to a fault in the data
        try:
            try_reading(source, compile_policy(text), settings)
        except DataError as error:
            problem = f"the draft stands, but `check` will refuse the data: {error.message}"
            raise FairPolicyError(problem, error.hint) from None


def _answers(
    asker: Asker, given: Mapping[str, Any], table: "DataInterview | None" = None
) -> starter.Answers:
    chosen = {name: asker.choose(name) for name in QUESTIONS}
    counts = chosen["gaps"] == "frequency"
    if given["share"] is not None and not counts:
        raise FairPolicyError("--share counts wide gaps", "add --gaps frequency, or drop it")
    gap, share = starter.suggested_limits(chosen["gaps"], chosen["focus"])
    asker.say("\nThe limits are the board's choice. What is offered is only a starting value.")
    limit = asker.read("limit", "Gap that the board accepts", gap, starter.read_percent)
    wider = starter.read_percent(share)
    if counts:
        wider = asker.read("share", "Share of gaps that may be wider", share, starter.read_percent)
    asker.say("")
    if table:
        attributes = table.ask(chosen["harm"])
    else:
        question = "Columns that hold the groups, such as sex,age (or none yet)"
        attributes = asker.read("groups", question, "", starter.read_attributes)
    intersect = given["intersect"]
    if intersect is None and asker.asks and len(attributes) > 1:
        intersect = click.confirm("Judge the groups' intersection too?", default=True, err=True)
    name = asker.read("name", "Name of the policy", "Fairness policy", starter.read_name)
    rows = tuple(table.statements) if table else ()
    return starter.Answers(
        name, attributes, intersect is not False, limit=limit, share=wider, rows=rows, **chosen
    )
