"""The columns of X that spell out a sensitive feature, and how to keep them from the learner."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd
from scipy import sparse

from fairpolicy.errors import DataError, listing, quoted
from fairpolicy.inputs.roles import named_columns
from fairpolicy.language.names import grouping_key, match_key
from fairpolicy.reductions.learner.draws import columns_of, words_of
from fairpolicy.reductions.parameters import warn
from fairpolicy.reductions.sample import Sample

# Among fewer rows with one value, another column may be constant by chance.
_TELLING_ROWS = 10


def sensitive_columns(X: Any, sample: Sample) -> list[int]:
    """By their names, or because the feature alone fixes their values, as it does a dummy's."""
    if sparse.issparse(X):
        return []
    policy, arrays = sample.policy, sample.arrays
    others = {
        *map(match_key, sample.layout.strata),
        *(match_key(m.name) for m in policy.own_metrics),
    }
    read = grouping_key([*named_columns(policy), policy.weight or ""])
    others |= read - grouping_key(sample.layout.attributes)
    features = [n for n in arrays.settings.sensitive_features if match_key(n) not in others]
    keys = set(map(match_key, features))
    found = {at for at, name in enumerate(column_names(X)) if match_key(name) in keys}
    groupings = []
    for feature in features:
        values = words_of(arrays.table[feature].to_numpy())
        _, first, group, sizes = np.unique(values, True, True, True)
        groupings.append((first[group], first[sizes >= _TELLING_ROWS]))
    for at, column in enumerate(map(words_of, columns_of(X))):
        if any(
            len(set(column[big])) > 1 and (column == column[peer]).all() for peer, big in groupings
        ):
            found.add(at)
    return sorted(found)


def warn_of_sensitive_columns(X: Any, sample: Sample, fix: str) -> None:
    if positions := sensitive_columns(X, sample):
        columns = (quoted if column_names(X) else listing)(column_labels(X, positions), 20)
        warn(
            f"X holds the sensitive features in {columns}, so the learner may decide by them; {fix}"
        )


def blanking_for(X: Any, sample: Sample, hide: Any) -> Blanking | None:
    """What an estimator's `hide_sensitive` asks for."""
    if hide is None:
        fix = "set hide_sensitive=True to keep them from it, or False to allow it"
        warn_of_sensitive_columns(X, sample, fix)
    elif not isinstance(hide, bool | np.bool_):
        raise DataError(
            f"hide_sensitive must be True, False or None, not {hide!r}",
            "the columns are found by the sensitive features' names and values",
        )
    elif hide and sparse.issparse(X):
        raise DataError(
            "hide_sensitive cannot find the sensitive features in a sparse matrix",
            "pass the table, and encode it in a Pipeline that is the learner",
        )
    elif hide and (positions := sensitive_columns(X, sample)):
        return Blanking(X, positions)
    return None


class Blanking:
    """Gives everybody one value in some columns.

    They stay in place, since a Pipeline may pick its columns by name or by position.
    """

    def __init__(self, X: Any, positions: list[int]) -> None:
        self.positions, names, columns = positions, column_names(X), columns_of(X)
        self.names = [names[at] if names else at for at in positions]
        if len(positions) == len(columns):
            raise DataError(
                "X has nothing but the sensitive features, and hide_sensitive hides those",
                "give the learner other columns",
            )
        self._values = [columns[at][pd.notna(columns[at]).argmax()] for at in positions]
        self._dtypes = list(X.dtypes.iloc[positions]) if isinstance(X, pd.DataFrame) else None

    def transform(self, X: Any) -> Any:
        values = dict(zip(self.positions, self._values, strict=True))
        if isinstance(X, pd.DataFrame):
            X = X.copy()
            for nth, (at, value) in enumerate(values.items()):
                dtype = self._dtypes[nth] if self._dtypes else None
                X.isetitem(at, pd.Series(value, X.index, dtype))
            return X
        frame = nw.from_native(X, eager_only=True, pass_through=True)
        if isinstance(frame, nw.DataFrame):
            schema = list(frame.schema.items())
            blanks = [
                nw.lit(v).cast(schema[at][1]).alias(schema[at][0]) for at, v in values.items()
            ]
            return frame.with_columns(blanks).to_native()
        X = X.toarray() if sparse.issparse(X) else np.array(X, getattr(X, "dtype", object))
        X[:, self.positions] = self._values
        return X


def column_labels(X: Any, positions: Iterable[int]) -> list[str]:
    names = column_names(X)
    return [names[at] if names else f"X[:, {at}]" for at in positions]


def column_names(X: Any) -> list[str]:
    is_arrow = hasattr(type(X), "column_names")
    return [str(name) for name in (X.column_names if is_arrow else getattr(X, "columns", ()))]
