"""The result as pandas frames. Undefined is NaN, and an empty frame still has its columns."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from fairpolicy.evaluation.outcome import GroupTable, Outcome, Stratum
from fairpolicy.evaluation.wording import stratum_text
from fairpolicy.language.model import Grouping
from fairpolicy.language.names import grouping_text

_GROUP_COLUMNS = ("grouping", "stratum", "group", "size", "ignored", "because")


def rules(outcome: Outcome) -> pd.DataFrame:
    rows = [
        (
            result.rule.name,
            result.rule.level,
            *_where(result.grouping, result.stratum),
            result.verdict,
            result.finding.value,
            result.finding.limit,
            *(result.finding.interval or (None, None)),
            result.finding.unweighted,
            result.reason,
        )
        for result in outcome.rules
    ]
    numbers = ["value", "limit", "low", "high", "unweighted"]
    columns = ["name", "level", "grouping", "stratum", "verdict", *numbers, "reason"]
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(numbers, float))


def scores(outcome: Outcome) -> pd.DataFrame:
    rows = [
        (s.name, *_where(s.grouping, s.stratum), s.value, s.unweighted, s.reason)
        for s in outcome.scores
    ]
    columns = ["name", "grouping", "stratum", "value", "unweighted", "reason"]
    return pd.DataFrame(rows, columns=columns).astype({"value": float, "unweighted": float})


def groups(outcome: Outcome) -> pd.DataFrame:
    frames = [pd.DataFrame(_columns(table)) for table in outcome.tables if table.panel.length]
    return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=_GROUP_COLUMNS)


def _where(grouping: Grouping, stratum: Stratum) -> tuple[str, str]:
    return grouping_text(grouping), stratum_text(stratum)


def _columns(table: GroupTable) -> dict[str, Any]:
    fixed = (
        *_where(table.panel.grouping, table.panel.stratum),
        [" & ".join(group) for group in table.panel.names],
        pd.array(table.sizes, dtype="Int64"),
        [because is not None for because in table.ignored],
        pd.array(table.ignored, dtype=object),
    )
    columns = dict(zip(_GROUP_COLUMNS, fixed, strict=True))
    for name, values in table.metrics.items():
        if name != "size":
            columns[f"{name} (policy)" if name in _GROUP_COLUMNS else name] = values
        if name in table.intervals:
            for end, limits in zip(("low", "high"), table.intervals[name], strict=True):
                columns[f"{name} {end}"] = np.where(np.isnan(values), np.nan, limits)
    return columns
