from pathlib import Path

import click

from fairpolicy.cli._options import file_option, register_option, single_option
from fairpolicy.errors import FairPolicyError, quoted
from fairpolicy.governance import invitations
from fairpolicy.governance.board import read_board
from fairpolicy.governance.passkeys import ORIGIN_HINT
from fairpolicy.language import days


@click.command("invite")
@click.argument("name", required=False)
@file_option("--board", required=True, help="The board that they are to join.")
@single_option("--role", help="Their role on the board.")
@register_option
def command(name: str | None, board: str, role: str | None, register: str | None) -> None:
    """Make a link with which NAME can make a passkey, once, on the pages of `serve`.

    Without NAME, list the open invitations, and the passkeys that wait for a seat.
    """
    seated = read_board(board)
    day = days.today()
    folder = (Path(register).parent if register else Path()) / invitations.FOLDER
    if name is None:
        if role is not None:
            raise click.UsageError("--role needs the NAME of the person to invite")
        waiting = invitations.outstanding(folder, seated, day)
        notes = [invitations.keepers_note(invitation, seated) for invitation in waiting]
        click.echo("\n\n".join(notes) or "No invitation is open, and no passkey waits for a seat.")
        return
    if seated.origin is None:
        raise FairPolicyError("a passkey needs an `origin` in the board file", ORIGIN_HINT)
    secret, invitation = invitations.invite(folder, seated, name, role, day)
    who = quoted([invitation.member])
    click.echo(f"Send this link to {who} alone. It works once, through {invitation.last_day}:\n")
    click.echo(f"    {seated.origin}/join/{secret}\n")
    click.echo("When they have used it, run this command without a name to get their lines.")
