"""The command line. Each command is the `command` of the module that has its name.

The modules whose names start with an underscore hold what several commands share. `--help` imports
every command, so a command imports what is slow to load only as it runs.
"""

import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence

import click

from fairpolicy.cli._exits import Exit, complain
from fairpolicy.errors import FairPolicyError, without_password

_BY_USER = {
    "To write a policy": "init list explain lint fmt test digest lsp",
    "To check a model": "check why tradeoff show compare scan monitor submit",
    "For a board": "serve invite propose diff approve reject log status verify",
}


def _command(name: str) -> click.Command:
    command: click.Command = importlib.import_module(f"{__name__}.{name}").command
    return command


class _Commands(click.Group):
    """Imports a command only when it runs, which keeps `lint` and `fmt` quick."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(" ".join(_BY_USER.values()).split())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _command(cmd_name) if cmd_name in self.list_commands(ctx) else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, names in _BY_USER.items():
            rows = [(name, _command(name).get_short_help_str(200)) for name in names.split()]
            with formatter.section(heading):
                formatter.write_dl(rows)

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
        shown = io.StringIO()
        error.show(shown)
        click.echo(without_password(shown.getvalue()), nl=False, err=True)
    except click.Abort:
        click.echo("error: stopped before the end", err=True)
    except FairPolicyError as error:
        return complain(error)
    except OSError as error:
        click.echo(f"error: {error.filename or 'input or output'}: {error.strerror}", err=True)
    except Exception:
        import traceback

        traceback.print_exc()
        click.echo("error: this is a fault in fairpolicy, and no verdict was reached", err=True)
    else:
        return int(code or Exit.PASS)
    return Exit.BAD_INPUT


def main() -> None:
    gc.set_threshold(200_000)  # The imports make many objects, and no garbage.
    # The idle threads of OpenBLAS spin, and no array here is big enough to need them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for stream in (sys.stdout, sys.stderr):
        # A redirected stream on Windows would otherwise refuse most scripts.
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    code = run()
    gc.freeze()  # Otherwise Python would search all those objects again as it ends.
    sys.exit(code)
