from pathlib import Path

import click

from fairpolicy._files import write_atomically
from fairpolicy.cli._exits import Exit, for_each
from fairpolicy.cli._options import policies_argument
from fairpolicy.syntax.formatter import format_text
from fairpolicy.syntax.source import read_text


@click.command("fmt")
@click.option("--check", is_flag=True, help="Change nothing; exit 1 if a file would change.")
@policies_argument
def command(policies: tuple[str, ...], check: bool) -> Exit:
    """Lay policy files out in the one style. The digest stays the same."""
    return for_each(policies, lambda policy: _format(Path(policy), check))


def _format(path: Path, check: bool) -> Exit:
    text = read_text(path)
    formatted = format_text(text, str(path))
    if formatted == text:
        return Exit.PASS
    if not check:
        write_atomically(path, formatted.encode("utf-8"))
    click.echo(f"{'would reformat' if check else 'reformatted'} {path}")
    return Exit.FAIL if check else Exit.PASS
