from pathlib import Path

import click

from fairpolicy.cli._options import file_option, format_option, register_option, single_option
from fairpolicy.cli._output import emit, output_option
from fairpolicy.governance.board import read_board
from fairpolicy.language import days


@click.command("status")
@file_option("--board", required=True, help="The board file that you trust.")
@register_option
@single_option("--as-of", metavar="DATE", help="Say where the models stand on this day, not today.")
@format_option("text", "json", "markdown", "html")
@output_option
def command(
    board: str, register: str | None, as_of: str | None, form: str, output: Path | None
) -> None:
    """List where each model of the register stands, the urgent first.

    It exits 0 whatever it finds. The gate is `verify --model`.
    """
    from fairpolicy.register.models import read_register
    from fairpolicy.register.reports import render_status
    from fairpolicy.register.standing import standings

    seated = read_board(board)
    day = days.as_day(as_of)
    models = standings(read_register(register), seated, day, in_processes=True)
    emit(render_status(models, seated, day, form), output)
