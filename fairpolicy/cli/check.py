import importlib
from pathlib import Path
from typing import Any

import click

import fairpolicy
from fairpolicy.cli._data_options import data_options
from fairpolicy.cli._shared import Exit, emit, output_option, policy_argument

_FORMATS = ("text", "json", "markdown", "html", "junit")
_BY_SUFFIX = {".json": "json", ".md": "markdown", ".html": "html", ".xml": "junit"}


@click.command("check")
@policy_argument
@click.argument("data", type=click.Path(allow_dash=True, readable=False))
@data_options()
@click.option("--board", type=click.Path(), help="Demand this board's approval of the policy.")
@click.option(
    "--format",
    "format_",
    type=click.Choice(_FORMATS),
    help="Text, unless --output ends in .json, .md, .html or .xml.",
)
@output_option
def command(
    policy: str, data: str, format_: str | None, output: Path | None, **settings: Any
) -> Exit:
    """Judge predictions against a policy.

    POLICY is a file or a built-in's name. DATA is a CSV, TSV, Parquet, JSON Lines or xlsx file, a
    folder of Parquet files, or - for standard input.
    """
    format_ = format_ or _BY_SUFFIX.get(output.suffix.lower() if output else "", "text")
    result = fairpolicy.load(policy).check(data, curves=format_ == "html", **settings)
    report = importlib.import_module(f"fairpolicy.report.{format_}")
    # Click removes the colours unless they go to a terminal.
    style = {"colour": True} if format_ == "text" else {}
    emit(report.render(result._outcome, **style), output, [policy, data, settings["board"]])
    return Exit[result.verdict.upper()]
