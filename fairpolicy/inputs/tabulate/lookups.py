"""What was decided of each bucket, as an expression that tells the engine the same of each row.

Spellings, merges, bands and exclusions are all settled on the buckets. A later query learns the
result from here, and repeats none of that work.
"""

from collections.abc import Mapping, Sequence
from functools import reduce
from operator import add
from typing import Any

import narwhals as nw
import numpy as np

from fairpolicy._arrays import Ints, Mask, combinations
from fairpolicy.inputs.buckets import Buckets, flag
from fairpolicy.inputs.values import as_text, factorize


def looked_up(keys: Mapping[str, nw.Expr], buckets: Buckets, found: Ints | Mask) -> nw.Expr | int:
    """`found` has a number from 0 for each bucket. A row of any other bucket may get any."""
    numbers = found.astype(np.intp)
    coded = {name: _coded(buckets.columns[name]) for name in keys}
    needed = sorted(coded, key=lambda name: -len(coded[name][0]))
    for name in list(needed):
        others = [coded[other][1] for other in needed if other != name]
        kinds = combinations(np.column_stack([numbers * 0, *others]))[1]
        if len(np.unique(kinds)) == len(combinations(np.column_stack([kinds, numbers]))[0]):
            needed.remove(name)
    if not needed:
        return int(numbers.max(initial=0))
    if len(needed) == 1:
        values, index = coded[needed[0]]
        return _mapped(
            keys[needed[0]], {values[at]: n for at, n in zip(index, numbers, strict=True)}
        )
    digits = [
        (_mapped(keys[name], {value: at for at, value in enumerate(values)}), len(values))
        for name in needed
        for values in [coded[name][0]]
    ]
    ids = np.ravel_multi_index([coded[name][1] for name in needed], [base for _, base in digits])
    return _mapped(as_one_number(digits), dict(zip(ids.tolist(), numbers, strict=True)))


def as_one_number(digits: Sequence[tuple[nw.Expr | int, int]]) -> nw.Expr:
    """Each digit with its base, the highest first."""
    number = nw.lit(0, nw.Int64)
    for digit, base in digits:
        number = number * base + digit
    return number


def _coded(values: Sequence[Any]) -> tuple[list[Any], Ints]:
    """Every kind of missing value is None."""
    raw, index = factorize(values)
    plain, among = factorize([v if isinstance(v, str) or as_text(v) else None for v in raw])
    return plain, among[index]


def _mapped(key: nw.Expr, numbers: Mapping[Any, int]) -> nw.Expr:
    """Bit by bit, so that a thousand values take ten tests. A blank is what fails them all."""
    bits = []
    for place in range(int(max(numbers.values())).bit_length()):
        otherwise = numbers.get(None, 0) >> place & 1
        if values := [value for value, n in numbers.items() if n >> place & 1 != otherwise]:
            is_in = flag(key.is_in(values))
            bits.append((1 - is_in if otherwise else is_in) * (1 << place))
        elif otherwise:
            bits.append(nw.lit(1 << place))
    return reduce(add, bits)
