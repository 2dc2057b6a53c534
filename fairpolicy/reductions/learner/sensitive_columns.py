"""The columns of X that spell out a sensitive feature, and how to keep them from the learner."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from scipy import sparse

from fairpolicy._arrays import Ints, Mask
from fairpolicy.errors import DataError, listing, quoted
from fairpolicy.inputs.roles import named_columns
from fairpolicy.language.expressions import own_columns
from fairpolicy.language.names import grouping_key, match_key
from fairpolicy.reductions.learner.draws import columns_of, words_of
from fairpolicy.reductions.parameters import warn
from fairpolicy.reductions.sample import TrainingSample

# Among fewer rows with one value, another column may be constant by chance.
_TELLING_ROWS = 10


def sensitive_columns(X: Any, sample: TrainingSample) -> list[int]:
    """Finds them by name, or because a feature alone fixes their values, as it does a dummy's."""
    features = _group_features(sample)
    keys = set(map(match_key, features))
    positions = {index for index, name in enumerate(column_names(X)) if match_key(name) in keys}
    # For each feature: the first row of each row's group, and the first rows of its large groups.
    first_rows = []
    for feature in features:
        values = words_of(sample.arrays.table[feature].to_numpy())
        _, first, group, sizes = np.unique(
            values, return_index=True, return_inverse=True, return_counts=True
        )
        first_rows.append((first[group], first[sizes >= _TELLING_ROWS]))
    if sparse.issparse(X):
        return sorted({column for rows in first_rows for column in _fixed_columns(X, *rows)})
    for position, column in enumerate(map(words_of, columns_of(X))):
        for of_each_row, of_large_groups in first_rows:
            differs_by_group = len(set(column[of_large_groups])) > 1
            if differs_by_group and (column == column[of_each_row]).all():
                positions.add(position)
    return sorted(positions)


def _fixed_columns(X: Any, of_each_row: Ints, of_large_groups: Ints) -> list[int]:
    if len(of_large_groups) < 2:
        return []
    X = sparse.csr_array(X)

    def varies(rows: Any, others: Any) -> Mask:
        return np.asarray((rows != others).sum(axis=0) > 0)

    first = X[np.full(len(of_large_groups), of_large_groups[0])]
    return np.flatnonzero(varies(X[of_large_groups], first) & ~varies(X, X[of_each_row])).tolist()


def _group_features(sample: TrainingSample) -> list[str]:
    """The sensitive features, less those that the policy reads for another purpose than groups."""
    policy, layout = sample.policy, sample.layout
    others = set(map(match_key, layout.strata))
    others |= grouping_key(own_columns(policy.own_metrics))
    read = grouping_key([*named_columns(policy), policy.weight or ""])
    others |= read - grouping_key(layout.attributes)
    features = sample.arrays.settings.sensitive_features
    return [name for name in features if match_key(name) not in others]


def warn_of_sensitive_columns(X: Any, sample: TrainingSample, fix: str) -> None:
    if positions := sensitive_columns(X, sample):
        columns = (quoted if column_names(X) else listing)(column_labels(X, positions), 20)
        warn(
            f"X holds the sensitive features in {columns}, so the learner may decide by them; {fix}"
        )


def blanking_for(X: Any, sample: TrainingSample, hide: Any) -> Blanking | None:
    """Does what an estimator's `hide_sensitive` asks for: it warns, or gives a blanking."""
    if hide is None:
        fix = "set hide_sensitive=True to keep them from it, or False to allow it"
        warn_of_sensitive_columns(X, sample, fix)
    elif not isinstance(hide, bool | np.bool_):
        raise DataError(
            f"hide_sensitive must be True, False or None, not {hide!r}",
            "the columns are found by the sensitive features' names and values",
        )
    elif hide and (positions := sensitive_columns(X, sample)):
        return Blanking(X, positions)
    return None


class Blanking:
    """Gives everybody one value in some columns.

    They stay in place, since a Pipeline may pick its columns by name or by position.
    """

    def __init__(self, X: Any, positions: list[int]) -> None:
        names = column_names(X)
        columns = None if sparse.issparse(X) else columns_of(X)
        self.positions = positions
        self.names = [names[position] if names else position for position in positions]
        if len(positions) == (X.shape[1] if columns is None else len(columns)):
            raise DataError(
                "X has nothing but the sensitive features, and hide_sensitive hides those",
                "give the learner other columns, or let it read these with hide_sensitive=False",
            )
        self._values = [_first_known(columns[position]) if columns else 0 for position in positions]
        self._dtypes = list(X.dtypes.iloc[positions]) if isinstance(X, pd.DataFrame) else None

    def transform(self, X: Any) -> Any:
        values = dict(zip(self.positions, self._values, strict=True))
        if isinstance(X, pd.DataFrame):
            X = X.copy()
            for nth, (position, value) in enumerate(values.items()):
                dtype = self._dtypes[nth] if self._dtypes else None
                X.isetitem(position, pd.Series(value, X.index, dtype))
            return X
        frame = nw.from_native(X, eager_only=True, pass_through=True)
        if isinstance(frame, nw.DataFrame):
            schema = list(frame.schema.items())
            blanks = []
            for position, value in values.items():
                name, column_type = schema[position]
                blanks.append(nw.lit(value).cast(column_type).alias(name))
            return frame.with_columns(blanks).to_native()
        if sparse.issparse(X) and not any(self._values):
            blank = X.tocsr(copy=True)
            blank.data[np.isin(blank.indices, self.positions)] = 0
            blank.eliminate_zeros()
            return blank.asformat(X.format)
        X = X.toarray() if sparse.issparse(X) else np.array(X, getattr(X, "dtype", object))
        X[:, self.positions] = self._values
        return X


def _first_known(column: Any) -> Any:
    return column[pd.notna(column).argmax()]


def column_labels(X: Any, positions: Iterable[int]) -> list[str]:
    names = column_names(X)
    return [names[position] if names else f"X[:, {position}]" for position in positions]


def column_names(X: Any) -> list[str]:
    is_arrow = hasattr(type(X), "column_names")
    return list(map(str, X.column_names if is_arrow else getattr(X, "columns", ())))
