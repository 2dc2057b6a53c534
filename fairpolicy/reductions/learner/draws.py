"""A uniform draw for each row, from a seed and the row's own values alone.

A fitted model's decisions rest on this, so it must give the same draws in every release.
"""

import hashlib
from collections.abc import Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from fairpolicy._arrays import Floats

_Words = NDArray[np.uint64]


def row_draws(X: Any, seed: int, skipped: Sequence[int] = ()) -> Floats:
    return draws_from(row_keys(X, skipped), seed)


def row_keys(X: Any, skipped: Sequence[int]) -> _Words:
    """Gives a row the same key in a DataFrame, an array or a sparse matrix.

    The columns at the positions `skipped` play no part.
    """
    if sparse.issparse(X):
        entries = sparse.coo_array(X, copy=True)
        entries.sum_duplicates()
        sums = np.zeros(X.shape[0], dtype=np.uint64)
        words = _placed(_number_words(entries.data), entries.col)
        np.add.at(sums, entries.row, np.where(np.isin(entries.col, skipped), np.uint64(0), words))
        return sums
    columns = columns_of(X)
    sums = np.zeros(len(columns[0]), dtype=np.uint64)
    for position, column in enumerate(columns):
        if position not in skipped:
            sums += _placed(words_of(column), np.array([position]))
    return sums


def identifier_draws(identifiers: list[str], seed: int) -> Floats:
    return draws_from(np.array([_text_word(text) for text in identifiers], dtype=np.uint64), seed)


def columns_of(X: Any) -> list[NDArray[Any]]:
    if isinstance(X, pd.DataFrame):
        return [column.to_numpy() for _, column in X.items()]
    array = np.array(X, dtype=object) if isinstance(X, list | tuple) else np.asarray(X)
    return list(array.reshape(len(array), -1).T)


def words_of(column: NDArray[Any]) -> _Words:
    """A number for each value, equal for equal values of any type."""
    if column.dtype.kind in "biuf":
        return _number_words(column)
    values = pd.Series(column).astype(object)
    try:
        index, distinct = pd.factorize(values)
    except TypeError:  # lists or dicts
        index, distinct = pd.factorize(values.map(str))
    are_numbers = [isinstance(value, Real | np.bool_) for value in distinct]
    numbers = [value if is_one else 0 for value, is_one in zip(distinct, are_numbers, strict=True)]
    # The last word is that of a missing value, whose index is -1.
    words = _number_words(np.array([*numbers, np.nan], dtype=float))
    for code in np.flatnonzero(np.logical_not(are_numbers)):
        words[code] = _text_word(str(distinct[code]))
    return np.asarray(words[index])


def _number_words(numbers: NDArray[Any]) -> _Words:
    # In single precision, neither the dtype nor a transformer's last digits move a draw.
    with np.errstate(over="ignore"):
        single = numbers.astype(np.float32) + np.float32(0)
    single[np.isnan(single)] = np.nan
    return single.view(np.uint32).astype(np.uint64)


def _text_word(text: str) -> int:
    return int.from_bytes(hashlib.sha256(text.encode(errors="surrogatepass")).digest()[:8])


def _placed(words: _Words, columns: NDArray[Any]) -> _Words:
    """Mixes in each word's column. A zero stays zero, since a sparse matrix leaves it out."""
    return np.where(words, _scrambled(words ^ _scrambled(columns.astype(np.uint64))), words)


def draws_from(words: _Words, seed: int) -> Floats:
    mixed = _scrambled(words ^ _scrambled(np.array([seed], dtype=np.uint64)))
    return (mixed >> np.uint64(11)).astype(np.float64) / 2.0**53


def _scrambled(words: _Words) -> _Words:
    """One step of SplitMix64."""
    words = words + np.uint64(0x9E3779B97F4A7C15)
    words = (words ^ (words >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    words = (words ^ (words >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return words ^ (words >> np.uint64(31))
