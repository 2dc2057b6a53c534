"""The result as pandas frames. Undefined is NaN, and an empty frame still has its columns.

Each has the columns `grouping` and `stratum`, and NaN for what is undefined.

- `rules`: `name`, `level`, `verdict`, `value`, `limit`, `low`, `high`, `unweighted` and `reason`.
- `scores`: `name`, `value`, `unweighted` and `reason`.
- `groups`: `group`, `size`, `ignored`, `because`, and each metric and per-group definition.
  `confidence` adds `tpr low`, `tpr high` and so on, `cluster by` adds `clusters`, and `estimate`
  adds `tpr weighted`.
"""

from collections.abc import Sequence

import pandas as pd

from fairpolicy.language.names import grouping_text
from fairpolicy.results.outcome import Group, Outcome, RuleResult, Score, ends_of
from fairpolicy.results.wording import stratum_text

_GROUP_COLUMNS = ("grouping", "stratum", "group", "size", "ignored", "because")


def rules(outcome: Outcome) -> pd.DataFrame:
    rows = [
        (r.name, r.level, *_where(r), r.verdict, r.value, r.limit, *ends, r.unweighted, r.reason)
        for r in outcome.rules
        for ends in [r.interval or [None, None]]
    ]
    numbers = ["value", "limit", "low", "high", "unweighted"]
    columns = ["name", "level", "grouping", "stratum", "verdict", *numbers, "reason"]
    return _at_cutoffs(
        pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(numbers, float)), outcome.rules
    )


def scores(outcome: Outcome) -> pd.DataFrame:
    rows = [(s.name, *_where(s), s.value, s.unweighted, s.reason) for s in outcome.scores]
    columns = ["name", "grouping", "stratum", "value", "unweighted", "reason"]
    frame = pd.DataFrame(rows, columns=columns).astype({"value": float, "unweighted": float})
    return _at_cutoffs(frame, outcome.scores)


def groups(outcome: Outcome) -> pd.DataFrame:
    found = outcome.groups
    rows = [(*_where(g), " & ".join(g.group), g.size, g.ignored, g.because) for g in found]
    frame = pd.DataFrame(rows, columns=_GROUP_COLUMNS).astype({"size": "Int64"})
    for name in dict.fromkeys(name for group in found for name in group.metrics):
        if name != "size":
            title = f"{name} (policy)" if name in _GROUP_COLUMNS else name
            frame[title] = pd.Series([group.metrics.get(name) for group in found], dtype=float)
        if any(name in group.intervals for group in found):
            ends = [ends_of(group.intervals.get(name)) or (None, None) for group in found]
            frame[[f"{name} low", f"{name} high"]] = pd.DataFrame(ends, dtype=float)
    if any(group.clusters for group in found):
        frame = frame.rename(columns={"clusters": "clusters (policy)"})
        frame["clusters"] = [group.clusters for group in found]
    weighted = pd.DataFrame([g.estimates["weighted"] if g.estimates else {} for g in found])
    return _at_cutoffs(frame.join(weighted.astype(float).add_suffix(" weighted")), found)


def _at_cutoffs(frame: pd.DataFrame, entries: Sequence[Group | RuleResult | Score]) -> pd.DataFrame:
    cutoffs = [entry.cutoff for entry in entries]
    if any(cutoff is not None for cutoff in cutoffs):
        frame = frame.rename(columns={"cutoff": "cutoff (policy)"}).assign(cutoff=cutoffs)
    return frame


def _where(placed: Group | RuleResult | Score) -> tuple[str, str]:
    return grouping_text(placed.grouping), stratum_text(placed.stratum)
