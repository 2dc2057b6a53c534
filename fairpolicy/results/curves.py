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

RATES = (0.1, 0.25, 0.5)  # The table reads each curve at these false positive rates.
_MOST_CURVES = 6
_STEPS = 400


def curves(judgement: Judgement) -> list[Curves]:
    """There are none without scores, nor for a stratum in which no group has both outcomes."""
    scores = judgement.cells.scores
    if not scores:
        return []
    places = (
        (scope, stratum)
        for scope in judgement.scopes
        if not scope.panel.overlaps
        for stratum in range(scope.panel.depth)
    )
    charts = (_curves_in(scores, scope, stratum) for scope, stratum in islice(places, MOST_CHARTED))
    return [chart for chart in charts if chart.curves]


def _curves_in(scores: ScoreCounts, scope: Scope, stratum: int) -> Curves:
    panel = scope.panel
    groups = np.array(panel.groups_in(stratum), dtype=np.intp)
    aucs = panel.total(Statistic("auc"))
    has_curve = ~np.isnan(aucs[groups])
    drawn = groups[has_curve]
    ignored = {group for group in drawn if scope.ignored[group] or scope.strata_ignored[stratum]}
    chart = Curves(list(panel.grouping), panel.strata[stratum], curves=[], notes=[])

    if len(drawn) > _MOST_CURVES:
        judged = np.array([group for group in drawn if group not in ignored] or drawn)
        by_auc = judged[np.argsort(aucs[judged], kind="stable")]
        half = _MOST_CURVES // 2
        drawn = np.concatenate([by_auc[:half], by_auc[half:][-half:]])
        chart.notes.append(
            f"Shown: {len(drawn)} of {len(groups):,} groups, with the lowest and highest AUC."
        )
    if not has_curve.all():
        names = listing([group_text(panel.names[group]) for group in groups[~has_curve]], 5)
        chart.notes.append(f"No curve, as all outcomes are alike: {names}.")

    for group in drawn:
        fpr, tpr = roc_curve(scores.take(panel.pool_of_cell[scores.cell] == group))
        name = group_text(panel.names[group]) + (" (ignored)" if group in ignored else "")
        readings = np.interp(RATES, fpr, tpr).tolist()
        chart.curves.append(Curve(name, float(aucs[group]), _thinned(fpr, tpr), readings))
    return chart


def _thinned(fpr: Floats, tpr: Floats) -> list[list[float]]:
    """Cuts the curve into `_STEPS` stretches, and keeps the first and last point of each."""
    enters_stretch = np.diff(np.floor((fpr + tpr) * _STEPS / 2)) > 0
    is_kept = np.append(True, enters_stretch) | np.append(enters_stretch, True)
    points: list[list[float]] = np.column_stack([fpr, tpr])[is_kept].round(6).tolist()
    return points
