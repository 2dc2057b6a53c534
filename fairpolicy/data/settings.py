"""What the caller says about the data."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from numbers import Real
from typing import Any

from fairpolicy.data.values import as_text
from fairpolicy.errors import DataError

ROLES = ("y_true", "y_pred", "y_score", "sample_weight", "count")


@dataclass(frozen=True)
class Settings:
    """Each of ROLES names a column. `columns` maps a policy's name to the data's."""

    y_true: str | None = None
    y_pred: str | None = None
    y_score: str | None = None
    threshold: float | None = None
    pos_label: object = None
    sample_weight: str | None = None
    count: str | None = None
    sensitive_features: tuple[str, ...] = ()
    control_features: tuple[str, ...] = ()
    columns: Mapping[str, str] = field(default_factory=dict)
    drop_incomplete: bool = False
    sheet: str | None = None
    encoding: str | None = None
    decimal: str | None = None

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
        threshold: object = self.threshold
        if threshold is not None and not (isinstance(threshold, Real) and math.isfinite(threshold)):
            raise DataError(f"the threshold {threshold!r} is not a finite number", "try 0.5")

    def record(self) -> dict[str, Any]:
        """As JSON-safe keywords of `Policy.check`."""
        return {field.name: getattr(self, field.name) for field in fields(self)} | {
            "threshold": None if self.threshold is None else float(self.threshold),
            "pos_label": None if self.pos_label is None else as_text(self.pos_label),
            "sensitive_features": list(self.sensitive_features),
            "control_features": list(self.control_features),
            "columns": dict(self.columns),
        }


def option(name: str) -> str:
    """A setting as both of its users write it."""
    return f"--{name.replace('_', '-')} ({name}= in Python)"
