from pathlib import Path
from typing import Any

import click

import fairpolicy
from fairpolicy.cli._data_options import data_options, names_option
from fairpolicy.cli._options import data_argument, format_option, policy_argument, single_option
from fairpolicy.cli._output import emit, output_option


@click.command("scan")
@policy_argument
@data_argument
@names_option(
    "--features", metavar="A,B,C", help="The columns to search; else those that POLICY groups by."
)
@single_option(
    "--depth", type=click.IntRange(1), metavar="N", help="The most features in a group; else 3."
)
@data_options(without={"as_of", "sensitive_features", "control_features"})
@format_option("text", "json", "html")
@output_option
def command(
    policy: str,
    data: str,
    features: list[str],
    depth: int | None,
    form: str,
    output: Path | None,
    **settings: Any,
) -> None:
    """Look for subgroups that a model treats differently. It exits 0, whatever it finds.

    It reads DATA as `check` does, and looks at the metrics that POLICY reads.
    """
    if depth:
        settings["depth"] = depth
    scan = fairpolicy.load(policy).scan(data, features or None, **settings)
    emit(scan._render(form), output)
