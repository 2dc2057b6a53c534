import json
from pathlib import Path

import click

from fairpolicy.cli._exits import Exit
from fairpolicy.cli._options import (
    file_option,
    format_option,
    model_option,
    optional_policy,
    refuse_mixing,
    register_option,
)
from fairpolicy.cli._output import emit, output_option
from fairpolicy.governance.approval import verify_policy
from fairpolicy.governance.board import read_board
from fairpolicy.language import days
from fairpolicy.language.catalog import find_policy, load_typed


@click.command("verify")
@optional_policy
@model_option
@file_option("--board", required=True, help="The board file that you trust.")
@file_option("--artifact", help="With --model, the file that is about to be deployed.")
@register_option
@format_option("text", "json")
@output_option
def command(
    policy: str | None,
    model: str | None,
    board: str,
    artifact: str | None,
    register: str | None,
    form: str,
    output: Path | None,
) -> Exit:
    """Demand that a board has put a policy in force, or accepted a model. Exit 4 if it has not."""
    refuse_mixing(policy, model, artifact=artifact, register=register)
    if policy is None:
        holds, report = _of_model(str(model), board, artifact, register, form)
    else:
        approval = verify_policy(load_typed(policy), find_policy(policy), board, days.today())
        holds = approval.approved
        report = json.dumps(approval.to_dict(), indent=2) if form == "json" else str(approval)
    emit(report, output)
    return Exit.PASS if holds else Exit.NOT_APPROVED


def _of_model(
    model: str, board: str, artifact: str | None, register: str | None, form: str
) -> tuple[bool, str]:
    from fairpolicy.register.models import read_register
    from fairpolicy.register.reports import render_verdict
    from fairpolicy.register.standing import standing_of
    from fairpolicy.register.submissions import artifact_hash

    seated = read_board(board)
    day = days.today()
    hashed = None if artifact is None else artifact_hash(Path(artifact))
    standing = standing_of(read_register(register), model, seated, day).deploying(hashed)
    return standing.state == "accepted", render_verdict(standing, seated, day, form)
