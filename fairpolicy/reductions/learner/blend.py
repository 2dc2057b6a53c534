"""One score: the chance of the positive label, plus multiples of the chances of the groups.

The best classifier under rules on rates has this form, if the chances are right.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from fairpolicy._arrays import Floats
from fairpolicy.reductions.learner.readings import Reading, chances_of

_SMALLEST_CHANCE = 1e-3


class GroupModel(NamedTuple):
    """Predicts the group of the rows with the `label` 0 or 1, or of all rows."""

    model: Any
    label: int | None


@dataclass(frozen=True)
class Blend:
    """`positive` is a column of the `model`'s chances. The `multipliers` go with `parts`."""

    model: Any
    positive: int
    groups: tuple[GroupModel, ...] = ()
    multipliers: tuple[float, ...] = (0.0, 1.0)

    def parts(self, reading: Reading) -> Iterator[Floats]:
        """The positive label's log odds and chance, then the groups' chances.

        Each model's first class is left out, since it follows from the others.
        """
        risk = reading.of(chances_of, self.model)[:, self.positive]
        yield np.log((risk + _SMALLEST_CHANCE) / (1 - risk + _SMALLEST_CHANCE))
        yield risk
        for model, label in self.groups:
            share = 1.0 if label is None else risk if label else 1 - risk
            yield from (share * column for column in reading.of(chances_of, model).T[1:])

    def scores(self, reading: Reading) -> Floats:
        # Not a matrix product, whose rounding depends on the batch.
        return np.asarray(sum(map(np.multiply, self.multipliers, self.parts(reading))))
