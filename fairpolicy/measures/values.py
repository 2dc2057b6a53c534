"""An expression's values. Undefined is NaN."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce

import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask

NOBODY = -1


@dataclass(frozen=True)
class Values:
    """A row a stratum, with one number, or one for each kept group or each pair of them.

    Where a value is undefined, `floor` and `ceiling` are what the defined groups prove of it.
    `applies` is False in a named reference group's column. `who` has two columns: the groups
    behind a number, or the group that a vector is set against, and else NOBODY.
    """

    value: Floats
    floor: Floats | float = -np.inf
    ceiling: Floats | float = np.inf
    applies: Mask | None = None
    who: Ints | None = None

    def end(self, side: int) -> Floats:
        """The least or the most that each value can be."""
        is_undefined = np.isnan(self.value)
        if not is_undefined.any():
            return self.value  # a copy of millions of pairs would be large
        return np.where(is_undefined, (self.floor, self.ceiling)[side], self.value)

    @property
    def behind(self) -> Ints:
        return np.full((len(self.value), 2), NOBODY) if self.who is None else self.who

    @property
    def columns(self) -> Ints:
        """The columns that apply."""
        return (
            np.arange(self.value.shape[1]) if self.applies is None else np.flatnonzero(self.applies)
        )

    def pick(self, array: Floats) -> Floats:
        """Of an array with a column a value, the columns that apply."""
        return array if self.applies is None else array.compress(self.applies, axis=-1)


# Each function rises. Beside it is the least value at which it, or its limit, is defined.
TRANSFORMS: dict[str, tuple[np.ufunc, float]] = {"sqrt": (np.sqrt, 0.0), "log": (np.log, 0.0)}


def joint_applies(parts: Iterable[Values]) -> Mask | None:
    masks = [part.applies for part in parts if part.applies is not None]
    return reduce(np.logical_and, masks) if masks else None
