import click

from fairpolicy.cli._exits import Exit, for_each
from fairpolicy.cli._options import policies_argument
from fairpolicy.errors import counted
from fairpolicy.language.catalog import load_typed
from fairpolicy.language.days import today
from fairpolicy.language.lint import advise


@click.command("lint")
@policies_argument
def command(policies: tuple[str, ...]) -> Exit:
    """Report errors in policies, and give advice. Advice alone exits 0."""
    return for_each(policies, _lint)


def _lint(policy: str) -> Exit:
    advice = advise(load_typed(policy), today())
    for remark in advice:
        click.echo(f"{remark}\n")
    pieces = f", {counted(len(advice), 'piece')} of advice" if advice else ""
    click.echo(f"{policy}: no errors{pieces}")
    return Exit.PASS
