"""The TOML files that people write: the board, the register and the facts of an audit."""

import datetime
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

import msgspec

from fairpolicy.errors import FairPolicyError, did_you_mean, listing, placed, printable, quoted

TEXT = ("text", "write it in double quotes")
Table = dict[str, object]
_S = TypeVar("_S", bound=msgspec.Struct)


def read_toml(path: Path, what: str, most_bytes: int, if_unreadable: str) -> Table:
    """The file's settings, without `format`. `what` names the kind of file, for errors."""
    try:
        with path.open("rb") as stream:
            content = stream.read(most_bytes + 1)
    except OSError as error:
        problem = printable(f"cannot read {what} {path}: {error.strerror}")
        raise FairPolicyError(problem, if_unreadable) from None
    with placed(printable(str(path))):
        if len(content) > most_bytes:
            problem = f"{what} holds at most {most_bytes:,} bytes"
            raise FairPolicyError(problem, "check that this is the right file")
        table = _parsed(content, what)
        if table.pop("format", 1) != 1:
            hint = "write the 1 without quotes, or upgrade fairpolicy"
            raise FairPolicyError("this release reads only `format = 1`", hint)
    return table


def settings_of(
    table: Table, kind: type[_S], owner: str, expected: Mapping[str, tuple[str, str]]
) -> _S:
    """The table as a `kind`. An unknown setting is an error, so a misspelling lowers no bar.

    `expected` says what each of the file's settings must be, and how to write it.
    """
    known = kind.__struct_fields__
    if unknown := [name for name in table if name not in known]:
        name = unknown[0]
        if name == "format" or name in expected:
            hint = (
                "move it above the first line in [brackets], or into the section that it is about"
            )
        else:
            hint = did_you_mean(name, known) or f"the settings are {listing(known, len(known))}"
        raise FairPolicyError(f"{owner} has the unknown setting {quoted([name])}", hint)
    values = {}
    for field in msgspec.structs.fields(kind):
        name = field.name
        must_be, hint = expected[name]
        if name in table:
            try:
                values[name] = msgspec.convert(
                    table[name], field.type, builtin_types=[datetime.date]
                )
            except msgspec.ValidationError:
                raise FairPolicyError(f"the `{name}` of {owner} must be {must_be}", hint) from None
        elif field.required:
            raise FairPolicyError(f"{owner} has no `{name}`", hint)
    return kind(**values)


def _parsed(content: bytes, what: str) -> Table:
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise FairPolicyError(f"{what} is not UTF-8 text", "save it as UTF-8") from None
    except (ValueError, RecursionError) as error:
        if lone := re.search(rb"\r(?!\n)", content):
            line = content.count(b"\n", 0, lone.start()) + 1
            problem = f"line {line} of {what} has a line end of CR alone (U+000D)"
            raise FairPolicyError(problem, "save the file with LF or CRLF line ends") from None
        raise FairPolicyError(
            printable(f"{what} is not valid TOML: {error}"),
            'write one setting a line, with text in straight quotes: name = "text"; a text of '
            'several lines goes between """ and """',
        ) from None
