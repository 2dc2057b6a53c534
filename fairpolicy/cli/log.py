import json
from pathlib import Path

import click
import msgspec

from fairpolicy.cli._exits import Exit
from fairpolicy.cli._options import file_option, format_option, policy_argument
from fairpolicy.cli._output import emit, output_option
from fairpolicy.governance.board import read_board
from fairpolicy.language import days
from fairpolicy.language.catalog import find_policy
from fairpolicy.tools.diff.log import log_of
from fairpolicy.tools.diff.log_text import log_text


@click.command("log")
@policy_argument
@file_option("--board", help="Also say what counts, and what is in force.")
@format_option("text", "json")
@output_option
def command(policy: str, board: str | None, form: str, output: Path | None) -> Exit:
    """Show each version of a policy, what changed, and who decided what and why."""
    seated = None if board is None else read_board(board)
    log = log_of(find_policy(policy), seated, days.today())
    as_json = json.dumps(msgspec.to_builtins(log), indent=2)
    emit(as_json if form == "json" else log_text(log), output)
    return Exit.BAD_INPUT if log.damage else Exit.PASS
