"""Which of the given features a ThresholdOptimizer was fitted with.

It keeps its groups' values but not the features' names, and it rejects, without a word, everybody
whose value it does not know.

So its features are recognised by their values, among the sensitive and the control features, and it
gets only those, in its own order. A missing feature or an unknown value is an error. So is one
fitted 0/1 feature that could be either of two: the user then calls `predict`, and passes the
decisions to `policy.frame`. Two fitted 0/1 features are passed in the user's order, with a note.
"""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
import pandas as pd

from fairpolicy.errors import DataError, counted, quoted
from fairpolicy.inputs.adapters.arrays import Arrays

# fairlearn joins several features' values with commas, and escapes the values' own.
_FIELD = re.compile(r"((?:\\.|[^,\\])*),", re.DOTALL)
_ESCAPE = re.compile(r"\\(.)")
_WHOLE = re.compile(r"(-?\d+)(\.0)?")
_BY_HAND = (
    "call its predict yourself, with the features that it was fitted with, and pass those "
    "decisions to policy.frame(y_pred=…)"
)

_Group = tuple[str, ...]


def fitted_groups(keys: Collection[Any], given: Arrays) -> tuple[Any, list[str]]:
    """Each row's group as one of the model's own `keys`, and a note if columns had to be chosen."""
    table = given.table.astype(object).map(_text)
    groups = _groups(keys, table)
    sensitive = list(given.settings.sensitive_features)
    values = [set(place) for place in zip(*groups, strict=True)]
    names = sensitive
    if len(names) != len(values) or not set(_rows(table, names)) <= groups.keys():
        names = _chosen(table, values, given.table)
    rows = _rows(table, names)
    if unseen := [at for at, row in enumerate(rows) if row not in groups]:
        raise DataError(
            f"the ThresholdOptimizer has no threshold for {counted(len(unseen), 'row')}, and would "
            f"reject all of those: the row at position {unseen[0]} has "
            f"{quoted(given.table[names].astype(object).iloc[unseen[0]])} in {quoted(names)}, and "
            f"it was fitted with the groups {quoted(keys)}",
            "pass the features as they were written for fit, or fit it on rows of every group",
        )
    notes = []
    if names != sensitive or any(values.count(place) > 1 for place in values):
        order = ", in this order" if len(names) > 1 else ""
        notes.append(
            f"The ThresholdOptimizer was given {quoted(names)}{order}. It keeps no names of its "
            "sensitive features, so they were recognised by their values."
        )
    return np.array([groups[row] for row in rows]), notes


def _text(value: Any) -> str:
    """Alike for 1, 1.0 and True, as they are to the model."""
    text = str(value)
    whole = _WHOLE.fullmatch(text)
    return whole[1] if whole else {"True": "1", "False": "0"}.get(text, text)


def _rows(table: pd.DataFrame, names: Sequence[str]) -> list[_Group]:
    return list(zip(*(table[name].tolist() for name in names), strict=True))


def _groups(keys: Collection[Any], table: pd.DataFrame) -> dict[_Group, Any]:
    """The keys by their values, one for each feature."""
    whole: dict[_Group, Any] = {(_text(key),): key for key in keys}
    split = {
        tuple(_text(_ESCAPE.sub(r"\1", field)) for field in _FIELD.findall(f"{key},")): key
        for key in keys
    }
    widths = set(map(len, split))
    is_one_column = table.isin([text for (text,) in whole]).any(axis=None)
    return whole if is_one_column or len(widths) > 1 or max(widths) < 2 else split


def _chosen(table: pd.DataFrame, values: list[set[str]], given: pd.DataFrame) -> list[str]:
    """For each feature's `values`, the column that has most of them, and then the fewest others."""
    columns = {name: set(table[name]) for name in table}
    names: list[str] = []
    for known in values:
        # Codes such as 0 and 1 stand in many a column, so only the whole set of them tells.
        are_codes = len(columns) > 1 and all(map(_WHOLE.fullmatch, known))
        fits = {
            name: (len(found & known), -len(found - known))
            for name, found in columns.items()
            if name not in names and (known <= found if are_codes else known & found)
        }
        if not fits:
            has = [f"{quoted([n])} has {quoted(given[n].unique(), 4)}" for n in columns]
            raise DataError(
                f"the ThresholdOptimizer was fitted with a feature whose values are "
                f"{quoted(sorted(known))}, and is not given it: {'; '.join(has) or 'none is'}",
                f"pass each feature as it was written for fit; or {_BY_HAND}",
            )
        best = [name for name, fit in fits.items() if fit == max(fits.values())]
        if len(best) > values[len(names) :].count(known):
            raise DataError(
                "it is not clear which feature the ThresholdOptimizer was fitted with: it keeps no "
                f"names, and {quoted(best)} each have the values {quoted(sorted(known))}",
                _BY_HAND,
            )
        names.append(best[0])
    return names
