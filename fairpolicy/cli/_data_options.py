"""The flags that describe data. Each is the keyword of `Policy.check` with the same name."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any, TypeVar

import click

_F = TypeVar("_F", bound=Callable[..., Any])


def _renames(_: click.Context, __: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in pair for pair in pairs):
        raise click.BadParameter("write the policy's name, =, and the column's: sex=Gender")
    return dict(pair.split("=", 1) for pair in pairs)


def _names(_: click.Context, __: click.Parameter, lists: tuple[str, ...]) -> list[str]:
    return [name.strip() for names in lists for name in names.split(",")]


def _column(meaning: str) -> dict[str, Any]:
    return {"metavar": "COLUMN", "help": meaning}


def _columns(meaning: str) -> dict[str, Any]:
    return {"metavar": "A,B", "multiple": True, "callback": _names, "help": meaning}


_OPTIONS: dict[str, dict[str, Any]] = {
    "y_true": _column("The actual outcomes."),
    "y_pred": _column("The model's decisions."),
    "y_score": _column("The model's scores."),
    "threshold": {"type": float, "help": "A score at or above this is a positive decision."},
    "pos_label": {"metavar": "VALUE", "help": "The positive class, unless it is 1 or true."},
    "sample_weight": _column("Each row's weight."),
    "count": _column("How many people each row stands for."),
    "sensitive_features": _columns("The columns to group by, for a policy with no `groups`."),
    "control_features": _columns("The columns of strata, for a policy with no `groups`."),
    "columns": {
        "metavar": "NAME=COLUMN",
        "multiple": True,
        "callback": _renames,
        "help": "The data's name for one of the policy's, as in sex=Gender.",
    },
    "drop_incomplete": {
        "is_flag": True,
        "help": "Count rows with a blank outcome, decision or score as unknown.",
    },
    "sheet": {"metavar": "NAME", "help": "The workbook's sheet."},
    "encoding": {"metavar": "NAME", "help": "A text file's encoding, if it is misread."},
    "decimal": {"type": click.Choice([".", ","]), "help": "The decimal mark, if it is unclear."},
    "as_of": {"metavar": "DATE", "help": "Judge waivers and reviews on this day, not today."},
}


def data_options(without: Collection[str] = ()) -> Callable[[_F], _F]:
    """The command takes them as `**settings`, to pass on to `Policy.check`."""

    def decorate(command: _F) -> _F:
        for name, details in reversed(_OPTIONS.items()):
            flag = "--column" if name == "columns" else f"--{name.replace('_', '-')}"
            if name not in without:
                command = click.option(flag, name, **details)(command)
        return command

    return decorate
