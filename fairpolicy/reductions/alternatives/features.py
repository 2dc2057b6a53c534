"""The features that may be dropped, and how much each tells about the groups."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from fairpolicy._arrays import Ints
from fairpolicy.errors import DataError, did_you_mean, quoted
from fairpolicy.reductions.alternatives.record import Proxy
from fairpolicy.reductions.learner.bands import bands_of
from fairpolicy.reductions.learner.draws import columns_of
from fairpolicy.reductions.learner.sensitive_columns import column_labels, column_names
from fairpolicy.reductions.sample import TrainingSample

_DROP = 'pass True, False, or a list of columns, with dummies together: ["age", ["job_a", "job_b"]]'


class Feature(NamedTuple):
    """One column, or several that are dropped together."""

    positions: tuple[int, ...]
    proxy: Proxy


def droppable(X: Any, drop: Any, sample: TrainingSample) -> list[Feature]:
    """Lists the features, with the strongest proxy first. X has the sample's measured rows."""
    if drop is False:
        return []
    if sparse.issparse(X):
        raise DataError(
            "features cannot be dropped from a sparse matrix",
            "pass the table and encode it in a Pipeline that is the estimator, or set drop=False",
        )
    return _measured(X, _positions(drop, column_names(X), len(columns_of(X))), sample)


def proxies_in(X: Any, features: list[Feature], sample: TrainingSample) -> list[Proxy]:
    """Those of the features, and of every other column, since the model still reads those."""
    if not features:
        return []
    covered = {position for feature in features for position in feature.positions}
    others = [(position,) for position in range(len(columns_of(X))) if position not in covered]
    measured = [*features, *_measured(X, others, sample)]
    return sorted((feature.proxy for feature in measured), key=lambda proxy: -proxy.strength)


def _measured(X: Any, sets: Sequence[tuple[int, ...]], sample: TrainingSample) -> list[Feature]:
    columns = columns_of(X)
    cells = sample.cells
    attributes = {
        attribute.name: cells.codes[sample.cell, index]
        for index, attribute in enumerate(cells.attributes)
        if attribute.name not in sample.layout.strata
    }
    features = []
    for positions in sets:
        by_column = [bands_of(columns[position]) for position in positions]
        bands = pd.MultiIndex.from_arrays(by_column).factorize()[0]
        strengths = {name: cramers_v(bands, codes) for name, codes in attributes.items()}
        name = " + ".join(column_labels(X, positions))
        attribute = max(strengths, key=strengths.__getitem__)
        features.append(Feature(positions, Proxy(name, attribute, strengths[attribute])))
    return sorted(features, key=lambda feature: -feature.proxy.strength)


def cramers_v(first: Ints, second: Ints) -> float:
    """Applies Bergsma's correction, without which a column of many values always looks strong."""
    first, second = (np.unique(codes, return_inverse=True)[1] for codes in (first, second))
    count = len(first)
    table = sparse.coo_array((np.ones(count), (first, second)))
    table.sum_duplicates()
    expected = np.bincount(first)[table.row] * np.bincount(second)[table.col]
    freedom = np.array(table.shape) - 1
    phi = (table.data**2 / expected).sum() - 1 - freedom.prod() / max(count - 1, 1)
    most = (freedom - freedom**2 / max(count - 1, 1)).min()
    return float(np.sqrt(np.clip(phi / most, 0, 1))) if most > 1e-9 else 0.0


def _positions(drop: Any, names: list[str], width: int) -> list[tuple[int, ...]]:
    if drop is True:
        return [(column,) for column in range(width)]
    if not pd.api.types.is_list_like(drop):
        raise DataError(f"drop cannot be {drop!r}", _DROP)

    def position(column: Any) -> int:
        if str(column) in names:
            return names.index(str(column))
        if isinstance(column, int | np.integer) and 0 <= column < width:
            return int(column)
        hint = did_you_mean(str(column), names) or _DROP
        raise DataError(f"drop names {quoted([column])}, which is no column of X", hint)

    features = []
    for entry in drop:
        columns = entry if pd.api.types.is_list_like(entry) else [entry]
        if positions := tuple(sorted(set(map(position, columns)))):
            features.append(positions)
    return list(dict.fromkeys(features))
