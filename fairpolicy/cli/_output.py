"""The file of `--output` or `--pack` holds this run's whole result, or is absent.

Only an earlier result is ever removed, and a usage error changes nothing. Another file is written
over only when this run has a result, and the file cannot be an input that slipped into its place,
as in `--output $UNSET a.json b.json`.

A command gets all of this from `output_option` and `emit`. The new file is put in place by a
rename, with the earlier one's permissions. A symbolic link's target is replaced, and a pipe or a
device is written to and never removed.
"""

import functools
import json
import os
import re
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import click

from fairpolicy._files import draft_beside, write_atomically
from fairpolicy.cli._options import ABOUT, RESULT_ENDINGS
from fairpolicy.errors import FairPolicyError, printable
from fairpolicy.inputs.sources.databases import database_file

_WRITTEN = ("output", "pack")
_MODES = "fairpolicy.modes"
_RECORD_FOLDERS = (".history", ".submissions")
_DEEPEST_RECORD = 4

# What follows tells a result that a command wrote from any other file.
# Text and Markdown have no structure to know them by, so they go by their last line.
_CLOSING_LINES = {"text": "Written by fairpolicy.", "markdown": "<!-- Written by fairpolicy. -->"}
_LAST_LINE = re.compile(
    r"(<!-- )?Written by fairpolicy\.( -->)?|Policy sha256:[0-9a-f]{64}, as of [0-9-]{10}\."
    r"|A (pass|scan|trade-off|feature) .* make a model fair or lawful\."
)
_HEAD_BYTES = 1 << 16
_TAIL_BYTES = 200
_JSON = re.compile(rb'\{\s*"schema": ?[0-9]')
_PAGE = re.compile(rb'<!DOCTYPE html>.*?<body>\s*<main class="fairpolicy">', re.DOTALL)
_JUNIT = re.compile(rb'<\?xml [^>]*>\s*<testsuites name="fairpolicy"')
_JSON_KEYS = {
    "check": {"verdict", "policy", "rules"},
    "monitor, scan, why, tradeoff": {"kind", "policy", "evidence"},
    "compare": {"policy", "models", "rankings"},
    "diff": {"change", "never_looser", "never_stricter"},
    "log": {"history", "in_force", "versions"},
    "status": {"board", "day", "models"},
    "submit": {"model", "folder", "verdict", "results"},
    "verify": {"board", "day", "approvers", "rejecters"},
}


def output_option(command: Callable[..., Any]) -> Callable[..., Any]:
    """Adds --output, and guards its file and that of --pack. Put it next to the function."""

    @functools.wraps(command)
    def replacing_results(**given: Any) -> Any:
        context = click.get_current_context()
        outputs = {option: given[option] for option in _WRITTEN if given.get(option)}
        for option, output in outputs.items():
            _check_place(option, output, context)
        with ExitStack() as stack:
            context.meta[_MODES] = {
                output: stack.enter_context(_set_aside(output)) for output in outputs.values()
            }
            return command(**given)

    return click.option(
        "--output",
        type=click.Path(dir_okay=False, readable=False, path_type=Path),
        is_eager=True,  # --format goes by it
        help="Write to this file instead of standard output.",
    )(replacing_results)


def emit(content: str | bytes, output: Path | None) -> None:
    if output is None:
        click.echo(content.rstrip("\n") if isinstance(content, str) else content)
        return
    context = click.get_current_context()
    is_stream = _is_stream(output)
    if isinstance(content, str):
        lines = click.unstyle(content).rstrip("\n") + "\n"
        if not is_stream:
            lines = _with_closing_line(lines, context.params.get("form", "text"))
        content = lines.replace("\n", os.linesep).encode(errors="backslashreplace")
    if is_stream and not output.is_dir():
        with output.open("ab") as stream:
            stream.write(content)
    else:
        write_atomically(output, content, context.meta[_MODES][output])


def _check_place(option: str, output: Path, context: click.Context) -> None:
    if not os.path.isdir(output.parent):  # noqa: PTH112 (is_dir raises on a name that is too long)
        problem = printable(f"there is no folder {output.parent}")
        raise FairPolicyError(problem, f"create it, or give --{option} another")
    for folder in Path(os.path.realpath(output)).parents[:_DEEPEST_RECORD]:
        if folder.suffix in _RECORD_FOLDERS:
            problem = printable(f"--{option} would write into {folder}, which a board relies on")
            raise FairPolicyError(problem, "name a file outside that folder")
    if not output.is_file():
        return
    if any(_is_same(output, file) for file in _inputs(context)):
        problem = printable(f"--{option} would overwrite the input {output}")
        raise FairPolicyError(problem, "name another file")
    if not (_is_stream(output) or _is_meant(output, context) or _is_spare(output)):
        raise FairPolicyError(
            printable(f"--{option} would overwrite {output}, which is not known to be a result"),
            f"check that a name follows --{option}; name a new file, or move this one away",
        )


def _is_meant(output: Path, context: click.Context) -> bool:
    """Whether the file is named like a result, and cannot be an input that slipped into its place.

    If it were an input, the command would lack an argument.
    """
    arguments = [param for param in context.command.params if isinstance(param, click.Argument)]
    is_complete = all(argument.required and argument.nargs == 1 for argument in arguments)
    has_one_name = output.stat().st_nlink == 1  # Under another name, it may be an input.
    return is_complete and has_one_name and output.resolve().suffix.lower() in RESULT_ENDINGS


def _is_spare(output: Path) -> bool:
    """Whether nothing is lost with the file, as it is empty or an earlier result."""
    return not output.stat().st_size or _is_result(output)


def _inputs(context: click.Context) -> Iterator[Path | int]:
    """The files that the command reads. Standard input is its descriptor, 0."""
    names = [context.meta.get(ABOUT)]
    for parameter in context.command.params:
        is_file = isinstance(parameter, click.Argument) or isinstance(parameter.type, click.Path)
        if is_file and parameter.name not in _WRITTEN:
            value = context.params.get(str(parameter.name))
            names += value if isinstance(value, tuple) else [value]
    for name in map(str, filter(None, names)):
        yield 0 if name == "-" else database_file(name) or Path(name)


def _is_same(output: Path, file: Path | int) -> bool:
    with suppress(OSError):
        return os.path.samestat(output.stat(), os.stat(file))  # noqa: PTH116
    return False


def _is_stream(path: Path) -> bool:
    """A device, a pipe, or a file that the shell opened, as behind /dev/stdout."""
    if not path.exists():
        return False
    if not path.is_file() or path.parent.resolve() == Path("/dev/fd").resolve():
        return True
    return path.is_symlink() and _is_stream(path.parent / path.readlink())


@contextmanager
def _set_aside(output: Path) -> Iterator[int | None]:
    """Takes the earlier result away at once, so that not even a kill leaves it.

    It yields that file's permissions. Some usage errors show only as the command runs, and they
    put the file back.
    """
    if not output.is_file() or _is_stream(output) or not _is_spare(output):
        yield None
        return
    earlier = output.resolve()
    mode = output.stat().st_mode
    try:
        aside = earlier.rename(draft_beside(earlier))
    except OSError as error:
        raise FairPolicyError(
            printable(f"cannot replace {output}, which is not this run's result: {error.strerror}"),
            "name a file in a folder that you may write to, or redirect the output with >",
        ) from None
    try:
        yield mode
    except click.UsageError:
        aside.replace(earlier)
        raise
    finally:
        aside.unlink(missing_ok=True)


def _with_closing_line(text: str, form: str) -> str:
    """With a last line by which `_is_result` knows it."""
    if form not in _CLOSING_LINES or _LAST_LINE.fullmatch(text.rstrip().rpartition("\n")[2]):
        return text
    return f"{text}\n{_CLOSING_LINES[form]}\n"


def _is_result(path: Path) -> bool:
    """A file that cannot be read is not known to be one."""
    try:
        with path.open("rb") as stream:
            head = stream.read(_HEAD_BYTES)
            stream.seek(max(path.stat().st_size - _TAIL_BYTES, 0))
            last_line = stream.read().rstrip().rpartition(b"\n")[2].decode(errors="replace")
        if head.startswith(b"PK\3\4"):
            return _is_pack_or_summary(path)
        if _JSON.match(head):
            keys = json.loads(path.read_bytes()).keys()
            return any(wanted <= keys for wanted in _JSON_KEYS.values())
    except (OSError, ValueError, RuntimeError, EOFError):
        return False
    return bool(_PAGE.match(head) or _JUNIT.match(head) or _LAST_LINE.fullmatch(last_line))


def _is_pack_or_summary(path: Path) -> bool:
    import zipfile
    import zlib

    from fairpolicy.packs.archive import MANIFEST, POLICY, SUMS

    try:
        with zipfile.ZipFile(path) as archive:
            parts = set(archive.namelist())
            if "docProps/core.xml" not in parts:
                return {MANIFEST, POLICY, SUMS} <= parts
            with archive.open("docProps/core.xml") as stream:
                properties = stream.read(_HEAD_BYTES)
    except (zipfile.BadZipFile, zlib.error):
        return False
    # A spreadsheet program adds the second when someone saves their own changes.
    return b">fairpolicy</dc:creator>" in properties and b"lastModifiedBy" not in properties
