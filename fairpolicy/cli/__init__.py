"""The command line. Each command is the `command` of the module that has its name."""

import gc
import importlib
import io
import os
import sys
import traceback
from collections.abc import Sequence

import click

from fairpolicy.cli._options import Exit, complain
from fairpolicy.errors import FairPolicyError, without_password

_BY_USER = {
    "To write a policy": "init list explain lint fmt test digest lsp",
    "To check a model": "check show compare scan monitor submit",
    "For a board": "serve invite propose diff approve reject log status verify",
}


class _Commands(click.Group):
    """Imports a command only when it runs, which keeps `lint` and `fmt` quick."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(" ".join(_BY_USER.values()).split())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, names in _BY_USER.items():
            commands = ((name, self.get_command(ctx, name)) for name in names.split())
            with formatter.section(heading):
                formatter.write_dl([(n, own.get_short_help_str(200)) for n, own in commands if own])

    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            # Click would exit with 1, which means "fail".
            raise click.exceptions.Exit(Exit.BAD_INPUT) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="fairpolicy")
def cli() -> None:
    """Hold models to a written fairness policy.

    Exit codes: 0 pass, 1 fail, 2 bad policy, data or usage, 3 inconclusive, 4 not approved.
    """


def run(arguments: Sequence[str] | None = None) -> int:
    """Runs one command and returns its exit code. A crash never gives 0 or 1."""
    try:
        code = cli.main(arguments, "fairpolicy", standalone_mode=False, windows_expand_args=False)
    except click.ClickException as error:
        error.show(shown := io.StringIO())
        click.echo(without_password(shown.getvalue()), nl=False, err=True)
    except click.Abort:
        click.echo("error: stopped before the end", err=True)
    except FairPolicyError as error:
        return complain(error)
    except OSError as error:
        click.echo(f"error: {error.filename or 'input or output'}: {error.strerror}", err=True)
    except Exception:
        traceback.print_exc()
        click.echo("error: this is a fault in fairpolicy, and no verdict was reached", err=True)
    else:
        return int(code or Exit.PASS)
    return Exit.BAD_INPUT


def main() -> None:
    gc.set_threshold(200_000)  # the imports make many objects, and no garbage
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its idle threads spin, and no array is big
    for stream in (sys.stdout, sys.stderr):
        # A redirected stream on Windows would otherwise refuse most scripts.
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    code = run()
    gc.freeze()  # or Python would search all those objects again as it ends
    sys.exit(code)
