from pathlib import Path

import click

from fairpolicy.language.catalog import load_typed
from fairpolicy.language.days import today
from fairpolicy.language.lint import advise
from fairpolicy.tools.diff.proposing import propose


@click.command("propose")
@click.argument("policy", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def command(policy: Path) -> None:
    """Freeze a policy's version in its history, for a board to review."""
    typed = load_typed(policy)
    proposed = propose(typed, policy)
    for remark in advise(typed, today()):
        click.echo(f"{remark}\n", err=True)
    verb = "proposed" if proposed.is_new else "already proposed:"
    click.echo(f'{verb} "{typed.name}" {typed.version}, {proposed.digest}')
    click.echo(f"commit {proposed.folder}, then ask the members to run `fairpolicy approve`")
    if not typed.groupings and not all(rule.across for rule in typed.rules):
        click.echo("note: with no `groups`, whoever runs a check chooses who is compared")
