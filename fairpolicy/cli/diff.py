import json
from pathlib import Path
from typing import Any

import click

from fairpolicy.cli._data_options import data_options
from fairpolicy.cli._options import complete_policy, file_option, format_option
from fairpolicy.cli._output import emit, output_option


@click.command("diff")
@click.argument("old", shell_complete=complete_policy)
@click.argument("new", shell_complete=complete_policy)
@file_option("--data", help="Also show which verdicts change on these predictions.")
@data_options()
@format_option("text", "json", "markdown")
@output_option
def command(
    old: str, new: str, data: str | None, form: str, output: Path | None, **settings: Any
) -> None:
    """Say what changed between two policies, and whether the new one is stricter or looser."""
    from fairpolicy.tools.diff import diff

    difference = diff(old, new, data, **settings)
    if form == "json":
        emit(json.dumps(difference.to_dict(), indent=2), output)
    elif form == "markdown":
        emit(difference.to_markdown(), output)
    else:
        emit(str(difference), output)
