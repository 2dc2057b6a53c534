from pathlib import Path
from typing import Any

import click

import fairpolicy
from fairpolicy.cli._data_options import data_options
from fairpolicy.cli._exits import Exit
from fairpolicy.cli._options import (
    data_argument,
    file_option,
    format_option,
    policy_argument,
    single_option,
    verbose_option,
)
from fairpolicy.cli._output import output_option
from fairpolicy.cli._printing import print_result


@click.command("monitor")
@policy_argument
@data_argument
@single_option("--as-of", metavar="DAY", help="Judge the periods that ended before this day.")
@data_options(without={"as_of"})
@file_option("--board", help="Demand this board's approval of the policy.")
@format_option("text", "json", "html")
@verbose_option
@output_option
def command(policy: str, data: str, form: str, output: Path | None, **settings: Any) -> Exit:
    """Watch a model over time, as the policy's `monitor` statement says.

    DATA and the exit codes are those of `check`. The verdict is that of the last finished period.
    """
    return print_result(fairpolicy.load(policy).monitor(data, **settings), form, output)
