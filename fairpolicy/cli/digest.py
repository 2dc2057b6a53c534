import click

from fairpolicy.cli._options import policy_argument
from fairpolicy.governance.digest import digest_of
from fairpolicy.language.catalog import load_typed


@click.command("digest")
@policy_argument
def command(policy: str) -> None:
    """Print the digest that identifies a policy's content."""
    click.echo(digest_of(load_typed(policy).document))
