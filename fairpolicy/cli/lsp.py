import click

from fairpolicy.errors import needing_extra


@click.command("lsp")
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)  # some editors add it
def command() -> None:
    """Serve an editor over standard input and output.

    It marks errors, completes names, formats, and gives the plain English on hover.
    """
    with needing_extra("lsp", "the language server"):
        from fairpolicy.editors.server import server

    server.start_io()
