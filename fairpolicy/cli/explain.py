from pathlib import Path
from typing import Any

import click

from fairpolicy.cli._data_options import data_options
from fairpolicy.cli._options import file_option, policy_argument
from fairpolicy.cli._output import emit, output_option
from fairpolicy.inputs.settings import Settings
from fairpolicy.language.catalog import load_typed


@click.command("explain")
@policy_argument
@file_option(
    "--data",
    help="Also show where the weight falls among this file's groups. It needs no predictions.",
)
@data_options()
@output_option
def command(
    policy: str, data: str | None, as_of: str | None, output: Path | None, **flags: Any
) -> None:
    """Say a policy in plain English, with what its design stresses and can miss."""
    from fairpolicy.tools.explain.text import explain

    settings = Settings.among(flags)
    if data is None and settings.given():
        raise click.UsageError("these flags describe data: name the file with --data")
    text = explain(load_typed(policy), data, settings, as_of)
    emit(text, output)
