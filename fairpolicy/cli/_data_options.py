"""The flags that describe data. Each is the keyword of `Policy.check` with the same name."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any, TypeVar

import click

from fairpolicy.cli._options import single_option
from fairpolicy.errors import quoted
from fairpolicy.inputs.settings import FLAGS, TYPES

_F = TypeVar("_F", bound=Callable[..., Any])


def _renames(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("write the policy's name, =, and the column's: sex=Gender")
    renames: dict[str, str] = {}
    for name, _sign, column in (pair.partition("=") for pair in pairs):
        if renames.setdefault(name, column) != column:
            both = quoted([renames[name], column])
            raise click.BadParameter(f"{quoted([name])} is one column, and was given {both}")
    return renames


def _names(_: click.Context, __: click.Parameter, lists: tuple[str, ...]) -> list[str]:
    return [name.strip() for names in lists for name in names.split(",")]


names_option = partial(click.option, multiple=True, callback=_names)
_BY_TYPE: dict[object, Callable[..., Any]] = {
    object: single_option,
    str | None: single_option,
    float | None: partial(single_option, type=float),
    bool: partial(click.option, is_flag=True),
    tuple[str, ...]: names_option,
    Mapping[str, str]: partial(click.option, multiple=True, callback=_renames),
}
_as_of = single_option(
    "--as-of", metavar="DATE", help="Judge waivers and reviews on this day, not today."
)


def data_options(without: Collection[str] = ()) -> Callable[[_F], _F]:
    """The command takes them as `**settings`, to pass on to `Policy.check`."""

    def decorate(command: _F) -> _F:
        if "as_of" not in without:
            command = _as_of(command)
        for name, flag in reversed(FLAGS.items()):
            if name in without:
                continue
            spelt = "--column" if name == "columns" else f"--{name.replace('_', '-')}"
            option = _BY_TYPE[TYPES[name]]
            if flag.choices:
                option = partial(option, type=click.Choice(flag.choices))
            command = option(spelt, name, metavar=flag.metavar, help=flag.help)(command)
        return command

    return decorate
