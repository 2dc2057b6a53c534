"""Each group's ROC curve, thinned to what a page can show."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fairpolicy.data.cells import Floats
from fairpolicy.data.ranking import roc_curve
from fairpolicy.errors import listing
from fairpolicy.evaluation.outcome import GroupTable
from fairpolicy.evaluation.wording import group_text, scope_text

RATES = (0.1, 0.25, 0.5)  # the false positive rates at which the table reads each curve
_MOST_CURVES = 6
_STEPS = 400


@dataclass(frozen=True)
class Curve:
    """`points` are false and true positive rates; `readings` the true ones at RATES."""

    name: str
    auc: float
    points: list[tuple[float, float]]
    readings: list[float]


@dataclass(frozen=True)
class RocChart:
    title: str
    curves: list[Curve]
    notes: list[str]


def roc_chart(table: GroupTable) -> RocChart | None:
    """None without scores, or when no group has both outcomes."""
    panel = table.panel
    if panel.groups.scores is None or not panel.length:
        return None
    aucs = panel.groups.ranked["auc"]
    drawn, lacking = np.flatnonzero(~np.isnan(aucs)), np.flatnonzero(np.isnan(aucs))
    if not len(drawn):
        return None
    notes = []
    if len(drawn) > _MOST_CURVES:
        judged = np.array([at for at in drawn if not table.ignored[at]] or drawn)
        ordered, half = judged[np.argsort(aucs[judged], kind="stable")], _MOST_CURVES // 2
        drawn = np.concatenate([ordered[:half], ordered[half:][-half:]])
        notes.append(
            f"Shown: {len(drawn)} of {panel.length:,} groups, with the lowest and highest AUC."
        )
    if len(lacking):
        names = listing([group_text(panel.names[at]) for at in lacking], 5)
        notes.append(f"No curve, as all outcomes are alike: {names}.")
    counts, curves = list(panel.groups.scores()), []
    for at in drawn:
        rates = roc_curve(counts[at])
        assert rates is not None
        name = group_text(panel.names[at]) + " (ignored)" * bool(table.ignored[at])
        curves.append(Curve(name, aucs[at], _thinned(*rates), np.interp(RATES, *rates).tolist()))
    return RocChart(f"ROC curves by {scope_text(panel.grouping, panel.stratum)}", curves, notes)


def _thinned(fpr: Floats, tpr: Floats) -> list[tuple[float, float]]:
    """Both ends of every move into another of `_STEPS` stretches of the way."""
    moves = np.diff(np.floor((fpr + tpr) * _STEPS / 2)) > 0
    kept = np.append(True, moves) | np.append(moves, True)
    return list(zip(fpr[kept].tolist(), tpr[kept].tolist(), strict=True))
