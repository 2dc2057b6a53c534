"""The arguments and options that several commands take. Those on data are in `_data_options`."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import click
from click.shell_completion import CompletionItem

from fairpolicy.errors import listing, quoted

_F = TypeVar("_F", bound=Callable[..., Any])
_BY_ENDING = {".json": "json", ".md": "markdown", ".html": "html", ".xml": "junit"}
WORKBOOK = ".xlsx"
RESULT_ENDINGS = {".txt", *_BY_ENDING}
_NO_FORMAT = {".pdf": "PDF", WORKBOOK: "workbook", ".docx": "Word file", ".png": "picture"}
NEW_YORK = "ll144"
ABOUT = "fairpolicy.about"  # The context's `meta` keeps the file of --about under this key.
VERBOSE = "fairpolicy.verbose"


def complete_policy(_: click.Context, __: click.Parameter, typed: str) -> list[CompletionItem]:
    from fairpolicy.language.catalog import built_ins  # `fmt` starts without the compiler.

    names = [CompletionItem(name) for name in built_ins() if typed and name.startswith(typed)]
    return names or [CompletionItem(typed, type="file")]


policy_argument = click.argument("policy", shell_complete=complete_policy)
policies_argument = click.argument(
    "policies", metavar="POLICY...", nargs=-1, required=True, shell_complete=complete_policy
)


def _keep_verbose(context: click.Context, _: click.Parameter, verbose: bool) -> None:
    context.meta[VERBOSE] = verbose


verbose_option = click.option(
    "-v",
    "--verbose",
    is_flag=True,
    expose_value=False,
    callback=_keep_verbose,
    help="Add the formulas and the tables to the text.",
)


def only_value(_: click.Context, flag: click.Parameter, values: tuple[object, ...]) -> object:
    """Refuses a repeated flag. Click would keep the last, and the user would miss the loss."""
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


data_argument = click.argument("data", type=click.Path(allow_dash=True, readable=False))
register_option = file_option("--register", help="The register of models. [default: models.toml]")
optional_policy = click.argument("policy", required=False, shell_complete=complete_policy)
model_option = single_option(
    "--model", metavar="MODEL", help="A model of the register, in place of POLICY."
)


def refuse_mixing(policy: str | None, model: str | None, **only_for_models: object) -> None:
    """A command that takes a policy or a model must be given exactly one of the two."""
    if (policy is None) == (model is None):
        raise click.UsageError("name either a POLICY, or a model with --model")
    for name, value in only_for_models.items():
        if model is None and value is not None:
            raise click.UsageError(f"--{name} goes with --model, and not with a POLICY")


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
    if NEW_YORK in formats:
        return lambda command: option(_about_option(command))
    return option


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
