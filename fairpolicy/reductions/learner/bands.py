"""A column of X as a few bands, whatever its type."""

from typing import Any

import numpy as np
import pandas as pd

from fairpolicy._arrays import Ints
from fairpolicy.reductions.learner.draws import words_of

_BANDS = 10
_MOST_VALUES = 200


def bands_of(column: Any) -> Ints:
    """Gives each value a band of its own, but divides numbers of many values into tenths."""
    codes = np.unique(words_of(column), return_inverse=True)[1]
    numbers = pd.Series(column).infer_objects()
    if codes.max() < min(_MOST_VALUES, len(codes) / _BANDS) or numbers.dtype.kind not in "iufM":
        return codes
    return np.asarray(np.ceil(numbers.rank(pct=True) * _BANDS).fillna(0), dtype=np.intp)
