import click

from fairpolicy.explain.preface import preface
from fairpolicy.language.catalog import built_ins
from fairpolicy.syntax.source import read_text


@click.command("list")
@click.argument("name", required=False, type=click.Choice(sorted(built_ins())), metavar="[NAME]")
def command(name: str | None) -> None:
    """List the built-in policies, or print the text of one.

    A built-in's name works wherever a policy's path does. To adapt one, save its text:
    fairpolicy list four-fifths > hiring.fair
    """
    known = built_ins()
    if name:
        click.echo(read_text(known[name]), nl=False)
        return
    width = max(map(len, known))
    for built_in in sorted(known):
        click.echo(f"{built_in:{width}}  {preface(read_text(known[built_in]))[0]}")
