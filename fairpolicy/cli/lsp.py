from importlib.util import find_spec

import click

from fairpolicy.errors import FairPolicyError


@click.command("lsp")
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)  # some editors add it
def command() -> None:
    """Serve an editor over standard input and output.

    It marks errors, completes names, formats, and gives the plain English on hover.
    """
    if find_spec("pygls") is None:
        raise FairPolicyError(
            "the language server needs pygls, which is not installed",
            "install fairpolicy with its `lsp` extra, or run: pip install pygls",
        )
    from fairpolicy.editors.server import server

    server.start_io()
