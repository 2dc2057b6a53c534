from pathlib import Path

import click

from fairpolicy.cli._options import file_option, register_option, single_option
from fairpolicy.errors import needing_extra


@click.command("serve")
@file_option("--board", help="The board file that you trust. It is only ever read.")
@register_option
@single_option("--host", help="The address to listen on. [default: 127.0.0.1]")
@single_option(
    "--port",
    type=click.IntRange(0, 65_535),
    metavar="PORT",
    help="0 takes a free one. [default: that of a localhost origin, or 8765]",
)
@click.option("--demo", is_flag=True, help="Serve a temporary example, on which you get a seat.")
def command(
    board: str | None, register: str | None, host: str | None, port: int | None, demo: bool
) -> None:
    """Let a board read proposals and reports in a browser, and sign with passkeys."""
    if demo and (board or register or host):
        raise click.UsageError("--demo brings its own board and register, and takes only --port")
    if not demo and board is None:
        raise click.UsageError("name the board file with --board, or try --demo")
    with needing_extra("web", "`serve`"):
        from fairpolicy.web.demo import serve_demo
        from fairpolicy.web.server import serve

    if board is None:
        serve_demo(port, click.echo)
    else:
        serve(Path(board), Path(register) if register else None, host, port, click.echo)
