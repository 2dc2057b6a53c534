"""Shapley values of a gap, by turning each row of one side into a row of the other.

The rows are paired at random, and each pair's columns are swapped one at a time, in a random order
of its own. A column gets the change that its swap makes, so the parts add up to the gap.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask, add_up

_MOST_CELLS = 4_000_000  # Pairs are swapped in batches of about so many cells.


class Pairs(NamedTuple):
    first: Ints
    second: Ints
    mass: Floats


class Attribution(NamedTuple):
    """For each column, with its standard error."""

    parts: Floats
    errors: Floats


def paired(sides: tuple[Mask, Mask], weight: Floats, rng: np.random.Generator) -> Pairs:
    """Each row takes part with just its share of its side's weight."""
    first, second = (rng.permutation(np.flatnonzero(side & (weight > 0))) for side in sides)
    ends = [np.cumsum(weight[rows]) / weight[rows].sum() for rows in (first, second)]
    edges = np.unique(np.concatenate([[0.0], *ends]).round(14))
    middles = (edges[:-1] + edges[1:]) / 2
    at = [np.searchsorted(end, middles).clip(max=len(end) - 1) for end in ends]
    return Pairs(first[at[0]], second[at[1]], np.diff(edges))


def attribute(
    pairs: Pairs,
    codes: Ints,
    values: Floats,
    value_of: Callable[[Ints], Floats],
    rng: np.random.Generator,
) -> Attribution:
    """`codes` are equal where two rows agree in a column, and `values` are the rows' own.

    `value_of` gives those of mixed rows, from the row that each of their cells is taken from.
    """
    width = codes.shape[1]
    # A row of the smaller side is in several pairs, so their changes are one piece of evidence.
    units = min((np.unique(rows, return_inverse=True)[1] for rows in pairs[:2]), key=np.max)
    count = int(units.max()) + 1
    by_unit = np.zeros((count, width))
    step = max(1, _MOST_CELLS // width)
    for start in range(0, len(units), step):
        part = slice(start, start + step)
        batch = Pairs(pairs.first[part], pairs.second[part], pairs.mass[part])
        changes = _changes(batch, codes, values, value_of, rng) * batch.mass[:, None]
        np.add.at(by_unit, units[part], changes)
    parts = by_unit.sum(axis=0)
    residuals = by_unit - np.outer(add_up(units, pairs.mass, count), parts)
    return Attribution(parts, np.sqrt((residuals**2).sum(axis=0)))


def _changes(
    pairs: Pairs,
    codes: Ints,
    values: Floats,
    value_of: Callable[[Ints], Floats],
    rng: np.random.Generator,
) -> Floats:
    differs = codes[pairs.first] != codes[pairs.second]
    order = np.argsort(rng.random(differs.shape, dtype=np.float32) - differs, axis=1)
    swaps = differs.sum(axis=1)
    taken = np.repeat(pairs.second[:, None], codes.shape[1], axis=1)
    before, changes = values[pairs.second], np.zeros(differs.shape)
    for step in range(swaps.max()):
        moving = np.flatnonzero(swaps > step)
        column = order[moving, step]
        taken[moving, column] = pairs.first[moving]
        after = values[pairs.first[moving]]  # The last swap gives the first row itself.
        if (is_mixed := swaps[moving] > step + 1).any():
            after[is_mixed] = value_of(taken[moving[is_mixed]])
        changes[moving, column] = after - before[moving]
        before[moving] = after
    return changes
