"""What `approve` and `reject` have in common."""

import datetime
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import click

from fairpolicy.cli._options import (
    file_option,
    model_option,
    optional_policy,
    refuse_mixing,
    register_option,
    single_option,
)
from fairpolicy.governance.approval import verify_policy
from fairpolicy.governance.board import Board, Member, read_board
from fairpolicy.governance.signing import BaseBallot, member_with, prepare_ballot
from fairpolicy.language import days
from fairpolicy.language.catalog import find_policy, load_typed
from fairpolicy.language.lint import advise
from fairpolicy.report.ballot import ballot_text

_Sign = Callable[[BaseBallot, str], None]


class _Vote(NamedTuple):
    board: Board
    member: Member
    decision: str
    comment: str
    day: datetime.date


def deciding_command(decision: str, summary: str) -> click.Command:
    @click.command(decision, help=summary)
    @optional_policy
    @model_option
    @file_option("--board", required=True, help="The board on which you sit.")
    @single_option(
        "--key",
        required=True,
        type=click.Path(exists=True, dir_okay=False, readable=False, path_type=Path),
        help="Your private SSH key, or its .pub file if an agent holds the key.",
    )
    @single_option("--comment", "-m", help="Your reason. It is signed too.")
    @click.option("--yes", "-y", is_flag=True, help="Do not ask for confirmation on a terminal.")
    @register_option
    def command(
        policy: str | None,
        model: str | None,
        board: str,
        key: Path,
        comment: str | None,
        yes: bool,
        register: str | None,
    ) -> None:
        refuse_mixing(policy, model, register=register)
        seated = read_board(board)
        day = days.today()
        vote = _Vote(seated, member_with(key, seated, day), decision, comment or "", day)

        def sign(ballot: BaseBallot, shown: str) -> None:
            click.echo(shown)
            if not yes and sys.stdin and sys.stdin.isatty():
                click.confirm("Sign this?", abort=True, err=True)
            click.echo(f"\nsigned: commit {ballot.sign(key).path}")

        if policy is None:
            _on_model(str(model), register, vote, sign)
        else:
            _on_policy(policy, board, vote, sign)

    return command


def _on_policy(policy: str, board: str, vote: _Vote, sign: _Sign) -> None:
    typed = load_typed(policy)
    path = find_policy(policy)
    ballot = prepare_ballot(typed, path, *vote)
    difference = None
    if ballot.baseline:
        from fairpolicy.tools.diff.difference import difference_between

        difference = str(difference_between(ballot.baseline.policy, typed))
    sign(ballot, ballot_text(ballot, difference, advise(typed, vote.day)))
    click.echo(verify_policy(typed, path, board, vote.day))


def _on_model(model: str, register: str | None, vote: _Vote, sign: _Sign) -> None:
    from fairpolicy.register import reports
    from fairpolicy.register.ballot import prepare_model_ballot
    from fairpolicy.register.models import read_register
    from fairpolicy.register.standing import standing_of

    listed = read_register(register)
    ballot = prepare_model_ballot(listed, model, *vote)
    sign(ballot, reports.ballot_text(ballot))
    standing = standing_of(listed, model, vote.board, vote.day)
    click.echo(reports.render_verdict(standing, vote.board, vote.day, "text"))
