"""Each group's ROC curve, thinned to what a page can show."""

from itertools import islice

import numpy as np

from fairpolicy._arrays import Floats
from fairpolicy.errors import listing
from fairpolicy.judge.judgement import Judgement
from fairpolicy.judge.scope import Scope
from fairpolicy.measures.ranks import ScoreCounts, roc_curve
from fairpolicy.measures.sums import Statistic
from fairpolicy.results.outcome import Curve, Curves
from fairpolicy.results.shown import MOST_CHARTED
from fairpolicy.results.wording import group_text

RATES = (0.1, 0.25, 0.5)  # the false positive rates at which the table reads each curve
_MOST_CURVES = 6
_STEPS = 400


def curves(judgement: Judgement) -> list[Curves]:
    """None without scores, or where no group has both outcomes."""
    scopes = [own for own in judgement.scopes if not own.panel.overlaps]
    scores, tables = (
        judgement.cells.scores,
        islice(((own, at) for own in scopes for at in range(own.panel.depth)), MOST_CHARTED),
    )
    return list(filter(None, (_of_table(scores, *table) for table in tables))) if scores else []


def _of_table(scores: ScoreCounts, scope: Scope, stratum: int) -> Curves | None:
    panel, notes, found = scope.panel, [], []
    groups, aucs = np.array(panel.groups_in(stratum), dtype=np.intp), panel.total(Statistic("auc"))
    drawn, lacking = groups[~np.isnan(aucs[groups])], groups[np.isnan(aucs[groups])]
    ignored = {at for at in drawn if scope.ignored[at] or scope.strata_ignored[stratum]}
    if len(drawn) > _MOST_CURVES:
        judged = np.array([at for at in drawn if at not in ignored] or drawn)
        ordered, half = judged[np.argsort(aucs[judged], kind="stable")], _MOST_CURVES // 2
        drawn = np.concatenate([ordered[:half], ordered[half:][-half:]])
        notes.append(
            f"Shown: {len(drawn)} of {len(groups):,} groups, with the lowest and highest AUC."
        )
    if len(lacking):
        names = listing([group_text(panel.names[at]) for at in lacking], 5)
        notes.append(f"No curve, as all outcomes are alike: {names}.")
    for at in drawn:
        rates = roc_curve(scores.take(panel.pool_of_cell[scores.cell] == at))
        name = group_text(panel.names[at]) + (" (ignored)" if at in ignored else "")
        found.append(
            Curve(name, float(aucs[at]), _thinned(*rates), np.interp(RATES, *rates).tolist())
        )
    return Curves(list(panel.grouping), panel.strata[stratum], found, notes) if found else None


def _thinned(fpr: Floats, tpr: Floats) -> list[list[float]]:
    """Both ends of every move into another of `_STEPS` stretches of the way."""
    moves = np.diff(np.floor((fpr + tpr) * _STEPS / 2)) > 0
    points: list[list[float]] = (
        np.column_stack([fpr, tpr])[np.append(True, moves) | np.append(moves, True)]
        .round(6)
        .tolist()
    )
    return points
