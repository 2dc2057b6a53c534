"""How far a trained model leans on the groups through other columns.

A row's *departure* is its score less the score that rows with the same plain score get, by
isotonic regression. Moving the plain fit's threshold is thus no departure.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.optimize import nnls
from scipy.stats import rankdata
from sklearn.isotonic import IsotonicRegression

from fairpolicy._arrays import Floats, Mask
from fairpolicy.cells.dataset import UNKNOWN
from fairpolicy.inputs.adapters.models import rows_of
from fairpolicy.reductions.learner.bands import bands_of
from fairpolicy.reductions.learner.draws import columns_of
from fairpolicy.reductions.learner.folds import LEAST_ROWS
from fairpolicy.reductions.learner.sensitive_columns import column_names
from fairpolicy.reductions.sample import TrainingSample
from fairpolicy.reductions.search.training import Trained

_MOST_ROWS = 10_000
_MOST_COLUMNS = 60
_MOST_NAMED = 5
_LEAST_SHARE = 0.05


def proxies(X: Any, trained: Trained, hidden: Sequence[Any], has_score: bool) -> pd.DataFrame:
    """For each group, the AUC with which the departure tells it from the rest, and the columns
    that carry the most of its mean departure, each with its share. X has the measured rows.
    """
    sample = trained.task.sample
    rows = np.random.default_rng(0).permutation(len(sample.y))[:_MOST_ROWS]
    departure = _departure(trained, has_score)[rows]
    parts = _parts(rows_of(X, rows), departure, hidden) if departure.any() else {}
    ranks = rankdata(departure)
    table = {}
    for name, everybody in _groups(sample):
        members = everybody[rows]
        inside, outside = members.sum(), (~members).sum()
        if inside and outside:
            auc = (ranks[members].mean() - (inside + 1) / 2) / outside
            table[name] = auc, _carriers(parts, departure, members)
        else:
            table[name] = np.nan, {}
    index = pd.MultiIndex.from_tuples(table, names=["attribute", "group"])
    return pd.DataFrame(list(table.values()), index, ["auc", "carried_by"])


def _departure(trained: Trained, has_score: bool) -> Floats:
    """Out of fold if there are folds, since a learner may remember its own rows' groups."""
    candidates, model = trained.candidates, trained.choice.model
    readings, rates = candidates.readings, candidates.rates
    score = model.lead(readings, rates.cell) if has_score else trained.choice.chance
    score, plain = (rankdata(each[-rates.count :]) for each in (score, candidates.plain_scores()))
    return np.asarray(score - IsotonicRegression().fit_transform(plain, score)).round(6)


def _groups(sample: TrainingSample) -> Iterator[tuple[tuple[str, str], Mask]]:
    cells = sample.cells
    for index, attribute in enumerate(cells.attributes):
        if attribute.name not in sample.layout.strata:
            codes = cells.codes[sample.cell, index]
            known = np.setdiff1d(codes, [UNKNOWN])
            for code, (label,) in zip(
                known, cells.labels([attribute.name], known[:, None]), strict=True
            ):
                yield (attribute.name, label), codes == code


def _parts(X: Any, departure: Floats, hidden: Sequence[Any]) -> dict[Any, Floats]:
    """Splits the departure into a sum of one part for each column, by least squares."""
    centred = departure - departure.mean()
    if sparse.issparse(X):
        X = sparse.csc_array(X)
        strength = np.abs(X.T @ centred) / np.sqrt(X.multiply(X).sum(axis=0) + 1e-12)
        kept = np.argsort(-strength)[:_MOST_COLUMNS].tolist()
        columns = dict(zip(kept, X[:, kept].toarray().T, strict=True))
    else:
        found = columns_of(X)
        columns = dict(zip(column_names(X) or range(len(found)), found, strict=True))
    means = {}
    for name, column in columns.items():
        if name not in hidden:
            bands = bands_of(column)
            sizes = np.bincount(bands)
            # A band of a few rows would only repeat their own departures.
            means[name] = (np.bincount(bands, centred) * (sizes >= LEAST_ROWS))[bands] / sizes[
                bands
            ]
    names = sorted(means, key=lambda name: -means[name].var())[:_MOST_COLUMNS]
    factors = nnls(np.array([means[name] for name in names]).T, centred)[0]
    return {name: factor * means[name] for name, factor in zip(names, factors, strict=True)}


def _carriers(parts: dict[Any, Floats], departure: Floats, members: Mask) -> dict[Any, float]:
    def gap(values: Floats) -> float:
        return float(values[members].mean() - values[~members].mean())

    if not gap(departure):
        return {}
    shares = {name: round(gap(part) / gap(departure), 2) for name, part in parts.items()}
    names = sorted(shares, key=lambda name: -shares[name])[:_MOST_NAMED]
    return {name: shares[name] for name in names if shares[name] >= _LEAST_SHARE}
