from pathlib import Path
from typing import Any

import click

import fairpolicy
from fairpolicy.cli._data_options import data_options, names_option
from fairpolicy.cli._options import data_argument, format_option, policy_argument
from fairpolicy.cli._output import emit, output_option


@click.command("why")
@policy_argument
@data_argument
@names_option(
    "--features", metavar="A,B,C", help="The columns to try; else those that POLICY does not read."
)
@data_options(without={"as_of"})
@format_option("text", "json", "html")
@output_option
def command(
    policy: str, data: str, features: list[str], form: str, output: Path | None, **settings: Any
) -> None:
    """Show how much of a gap goes with each other column. It exits 0, whatever it finds.

    It reads DATA as `check` does, and takes the gap behind each rule that does not pass.
    """
    emit(fairpolicy.load(policy).why(data, features or None, **settings)._render(form), output)
