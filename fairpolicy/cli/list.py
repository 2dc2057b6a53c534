import click

from fairpolicy.language.catalog import built_ins, find_built_in, unknown_name
from fairpolicy.syntax.source import read_text
from fairpolicy.tools.explain.preface import preface


def _names(context: click.Context, parameter: click.Parameter, typed: str) -> list[str]:
    return [name for name in built_ins() if name.startswith(typed)]


@click.command("list")
@click.argument("name", required=False, shell_complete=_names)
def command(name: str | None) -> None:
    """List the built-in policies, or print the text of one.

    A built-in's name works wherever a policy's path does. To adapt one, save its text:
    fairpolicy list four-fifths > hiring.fair
    """
    if name:
        if not (path := find_built_in(name)):
            raise unknown_name(name, "built-in policy")
        click.echo(read_text(path), nl=False)
        return
    known = built_ins()
    width = max(map(len, known))
    for built_in, path in known.items():
        click.echo(f"{built_in:{width}}  {preface(read_text(path))[0]}")
