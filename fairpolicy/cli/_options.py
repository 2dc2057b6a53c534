"""What several commands have in common."""

from collections.abc import Callable, Iterable
from enum import IntEnum
from functools import partial
from typing import Any, TypeVar

import click
from click.shell_completion import CompletionItem

from fairpolicy.errors import FairPolicyError, NotApprovedError, PolicyError, listing, quoted
from fairpolicy.language.catalog import built_ins

_F = TypeVar("_F", bound=Callable[..., Any])
_BY_ENDING = {".json": "json", ".md": "markdown", ".html": "html", ".xml": "junit"}
WORKBOOK = ".xlsx"
RESULT_ENDINGS = {".txt", *_BY_ENDING}
_NO_FORMAT = {".pdf": "PDF", WORKBOOK: "workbook", ".docx": "Word file", ".png": "picture"}
NEW_YORK, ABOUT = "ll144", "fairpolicy.about"


class Exit(IntEnum):
    """A command returns its exit code; None is PASS."""

    PASS = 0
    FAIL = 1
    BAD_INPUT = 2
    INCONCLUSIVE = 3
    NOT_APPROVED = 4


def complete_policy(_: click.Context, __: click.Parameter, typed: str) -> list[CompletionItem]:
    names = [CompletionItem(name) for name in built_ins() if typed and name.startswith(typed)]
    return names or [CompletionItem(typed, type="file")]


policy_argument = click.argument("policy", shell_complete=complete_policy)
policies_argument = click.argument(
    "policies", metavar="POLICY...", nargs=-1, required=True, shell_complete=complete_policy
)


def only_value(_: click.Context, flag: click.Parameter, values: tuple[object, ...]) -> object:
    """Click would keep the last, and the user would think that both were judged."""
    if len(different := dict.fromkeys(map(str, values))) > 1:
        raise click.UsageError(
            f"{flag.opts[0]} takes one value, and was given {quoted(different)}; "
            "run the command once for each"
        )
    return values[0] if values else None


single_option = partial(click.option, multiple=True, callback=only_value)
file_option = partial(
    single_option, type=click.Path(allow_dash=True, readable=False), metavar="FILE"
)


def format_option(*formats: str) -> Callable[[_F], _F]:
    """The command takes it as `form`. `ll144` brings `--about`, kept in the context's `meta`."""
    endings = [ending for ending, form in _BY_ENDING.items() if form in formats]

    def choose(context: click.Context, _: click.Parameter, given: str | None) -> str:
        output = context.params.get("output")
        ending = output.suffix.lower() if output else ""
        form = given or (_BY_ENDING | _NO_FORMAT).get(ending, "text")
        if NEW_YORK in formats:
            _check_new_york(form, ending, context.meta[ABOUT])
        if form not in formats:
            usable = listing([".txt", *endings], last="or")
            raise click.UsageError(f"this command writes no {form}; end --output in {usable}")
        return form

    option = click.option(
        "--format",
        "form",
        type=click.Choice(formats),
        callback=choose,
        help=f"Text, unless --output ends in {listing(endings, last='or')}.",
    )
    return (lambda command: option(_about_option(command))) if NEW_YORK in formats else option


def _keep_about(context: click.Context, flag: click.Parameter, values: tuple[str, ...]) -> None:
    context.meta[ABOUT] = only_value(context, flag, values)


_about_option = file_option(
    "--about",
    callback=_keep_about,
    expose_value=False,
    is_eager=True,
    help="For --format ll144, the New York summary: a TOML file of the audit's facts.",
)


def _check_new_york(form: str, ending: str, about: str | None) -> None:
    if form != NEW_YORK and (about is not None or form == _NO_FORMAT[WORKBOOK]):
        what = "--about" if about is not None else "a workbook"
        raise click.UsageError(f"{what} is for the New York summary, which is --format ll144")
    if form == NEW_YORK and ending in {*_BY_ENDING, *_NO_FORMAT, ".csv"} - {".html", WORKBOOK}:
        problem = "the New York summary is a page or a workbook: end --output in .html or .xlsx"
        raise click.UsageError(f"{problem}; for a PDF, print the page")


def for_each(policies: Iterable[str], action: Callable[[str], Exit]) -> Exit:
    """Goes on past a bad policy, and returns the worst exit code."""
    codes = [Exit.PASS]
    for policy in policies:
        try:
            codes.append(action(policy))
        except FairPolicyError as error:
            codes.append(complain(error))
    return max(codes)


def complain(error: FairPolicyError) -> Exit:
    click.echo(error if isinstance(error, PolicyError) else f"error: {error}", err=True)
    return Exit.NOT_APPROVED if isinstance(error, NotApprovedError) else Exit.BAD_INPUT
