"""What the caller says about the data. A setting is declared here, and in `Policy.check`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Annotated, Any, NamedTuple, Self

from fairpolicy.errors import DataError, quoted
from fairpolicy.inputs.date_text import units_of
from fairpolicy.language.names import match_key


class Flag(NamedTuple):
    """A setting on the command line. Its type says how the flag is read."""

    metavar: str | None
    help: str
    choices: tuple[str, ...] = ()


ONE_EACH = "1"  # in place of a column of counts: each row is one person
_COLUMN = "COLUMN"
_Text = str | None
_Names = tuple[str, ...]
Recorded = str | float | bool | list[str] | dict[str, str] | None


@dataclass(frozen=True)
class Settings:
    y_true: Annotated[_Text, Flag(_COLUMN, "The actual outcomes.")] = None
    y_pred: Annotated[_Text, Flag(_COLUMN, "The model's decisions.")] = None
    y_score: Annotated[_Text, Flag(_COLUMN, "The model's scores.")] = None
    y_baseline: Annotated[_Text, Flag(_COLUMN, "The baseline model's decisions, 0 or 1.")] = None
    threshold: Annotated[
        float | None, Flag(None, "A score at or above this is a positive decision.")
    ] = None
    pos_label: Annotated[object, Flag("VALUE", "The positive class, unless it is 1 or true.")] = (
        None
    )
    sample_weight: Annotated[_Text, Flag(_COLUMN, "Each row's weight.")] = None
    count: Annotated[_Text, Flag(_COLUMN, "How many people each row stands for, or 1.")] = None
    selected: Annotated[_Text, Flag(_COLUMN, "How many of those were selected.")] = None
    sensitive_features: Annotated[
        _Names, Flag("A,B", "The columns to group by, for a policy with no `groups`.")
    ] = ()
    control_features: Annotated[
        _Names, Flag("A,B", "The columns of strata, for a policy with no `groups`.")
    ] = ()
    columns: Annotated[
        Mapping[str, str],
        Flag("NAME=COLUMN", "The data's name for one of the policy's, as in sex=Gender."),
    ] = field(default_factory=dict)
    drop_incomplete: Annotated[
        bool, Flag(None, "Count rows with a blank outcome, decision or score as unknown.")
    ] = False
    table: Annotated[_Text, Flag("NAME", "The table or view, if the data is a database.")] = None
    sheet: Annotated[_Text, Flag("NAME", "The workbook's sheet.")] = None
    encoding: Annotated[_Text, Flag("NAME", "A text file's encoding, if it is misread.")] = None
    decimal: Annotated[_Text, Flag(None, "The decimal mark, if it is unclear.", (".", ","))] = None
    date_format: Annotated[
        _Text, Flag("FORM", "How dates are written, if not as 2026-01-31: %d/%m/%Y.")
    ] = None

    @classmethod
    def among(cls, keywords: Mapping[str, Any]) -> Self:
        """Those among a call's keywords. None leaves one out, and a name is a list of one."""
        values = {name: keywords[name] for name in FLAGS if keywords.get(name) is not None}
        if isinstance(values.get("count"), int) and values["count"] == 1:
            values["count"] = ONE_EACH
        for name, value in values.items():
            if TYPES[name] == _Names:
                values[name] = tuple(value) if isinstance(value, list | tuple) else (value,)
        return cls(**values)

    def __post_init__(self) -> None:
        names = [getattr(self, role) for role in ROLES]
        names += [*self.sensitive_features, *self.control_features]
        names += [*self.columns, *self.columns.values()]
        if not all(name is None or isinstance(name, str) for name in names):
            raise DataError(
                "check takes the names of columns, not their values",
                "for arrays use policy.check(policy.frame(y_true=…, y_pred=…, "
                "sensitive_features=…))",
            )
        for ours, theirs in self.columns.items():
            if (first := self.renamed(ours)) != theirs:
                problem = f"{quoted([ours])} is one column, and was given {quoted([first, theirs])}"
                raise DataError(problem, "letter case makes no difference to a name")
        threshold: object = self.threshold
        if threshold is not None and not (isinstance(threshold, Real) and math.isfinite(threshold)):
            raise DataError(f"the threshold {threshold!r} is not a finite number", "try 0.5")
        if self.date_format is not None:
            _check_date_format(self.date_format)

    def renamed(self, name: str) -> str:
        """The data's name for one of the policy's."""
        key = match_key(name)
        return next((to for ours, to in self.columns.items() if match_key(ours) == key), name)

    def given(self) -> list[str]:
        """The names of those that are not at their default."""
        return [name for name, default in vars(Settings()).items() if vars(self)[name] != default]

    def record(self) -> dict[str, Recorded]:
        """As JSON-safe keywords of `Policy.check`."""
        from fairpolicy.inputs.values import as_text  # numpy, which the flags must do without

        return {n: list(v) if isinstance(v, tuple) else v for n, v in vars(self).items()} | {
            "threshold": None if self.threshold is None else float(self.threshold),
            "pos_label": None if self.pos_label is None else as_text(self.pos_label),
            "columns": dict(self.columns),
        }


TYPES = {name: hint.__origin__ for name, hint in Settings.__annotations__.items()}
FLAGS: dict[str, Flag] = {n: hint.__metadata__[0] for n, hint in Settings.__annotations__.items()}
ROLES = tuple(name for name, flag in FLAGS.items() if flag.metavar == _COLUMN)


def _check_date_format(form: object) -> None:
    if not isinstance(form, str) or not units_of(form):
        raise DataError(
            f"the date format {form!r} does not give a day, a month or a year in full",
            "write it as %d/%m/%Y for days, %b-%Y for months, or %s for seconds since 1970",
        )
    if form.startswith("%Y-%d-%m"):
        raise DataError(
            f"dates of the form {form} cannot be told from those of the form %Y-%m-%d",
            "write the dates with the month before the day",
        )
