"""Each group's ROC curve, thinned to what a page can show, and its calibration curve."""

from itertools import islice

import numpy as np

from fairpolicy._arrays import Floats, add_up
from fairpolicy.errors import listing
from fairpolicy.judge.judgement import Judgement
from fairpolicy.judge.scope import Scope
from fairpolicy.language.model import TypedPolicy
from fairpolicy.language.rows import Cutoffs, Rank
from fairpolicy.measures.ranks import ScoreCounts, roc_curve
from fairpolicy.measures.sums import CALIBRATION_BINS, Statistic
from fairpolicy.results.outcome import Band, Curve, Curves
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
    policy = judgement.policy
    charts = (_curves_in(policy, scores, *place) for place in islice(places, MOST_CHARTED))
    return [chart for chart in charts if chart.curves]


def _curves_in(policy: TypedPolicy, scores: ScoreCounts, scope: Scope, stratum: int) -> Curves:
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
        own = scores.take(panel.pool_of_cell[scores.cell] == group)
        fpr, tpr = roc_curve(own)
        name = group_text(panel.names[group]) + (" (ignored)" if group in ignored else "")
        readings = np.interp(RATES, fpr, tpr).tolist()
        bands = _bands(policy, own) if policy.reads_chances else []
        chart.curves.append(Curve(name, float(aucs[group]), _thinned(fpr, tpr), readings, bands))
    return chart


def _bands(policy: TypedPolicy, scores: ScoreCounts) -> list[Band]:
    """The bands of `calibration_error`, each of which holds its upper edge."""
    decision = policy.whens.get("y_pred")
    is_turned = isinstance(decision, Cutoffs | Rank) and decision.low_is_good
    chance = (scores.low + scores.high) / 2 + is_turned  # Turned scores are kept below 0.
    band = (np.arange(1, CALIBRATION_BINS) / CALIBRATION_BINS).searchsorted(chance.round(7))
    weight, people, predicted, observed = (
        add_up(band, values, CALIBRATION_BINS)
        for values in (
            scores.weight,
            scores.people,
            scores.weight * chance,
            scores.weight * scores.positive,
        )
    )
    return [
        Band(
            float(predicted[at] / weight[at]),
            float(observed[at] / weight[at]),
            round(people[at]),
            float(weight[at] / weight.sum()),
        )
        for at in np.flatnonzero(weight)
    ]


def _thinned(fpr: Floats, tpr: Floats) -> list[list[float]]:
    """Cuts the curve into `_STEPS` stretches, and keeps the first and last point of each."""
    enters_stretch = np.diff(np.floor((fpr + tpr) * _STEPS / 2)) > 0
    is_kept = np.append(True, enters_stretch) | np.append(enters_stretch, True)
    points: list[list[float]] = np.column_stack([fpr, tpr])[is_kept].round(6).tolist()
    return points
