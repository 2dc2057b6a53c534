"""`estimate`: each bucket is shared among the groups, by its rows' chances of being in them."""

import math
from collections.abc import Mapping
from functools import reduce
from itertools import combinations_with_replacement
from operator import add, and_, or_

import narwhals as nw
import numpy as np

from fairpolicy.inputs.buckets import NOBODY, Buckets, flag, number
from fairpolicy.inputs.sources.source import Frame
from fairpolicy.language.model import EstimatedAttribute

ESTIMATED = "estimated"  # the alias of the attribute
CHANCES_STATE = "chances_state"  # the key that is SOUND, UNSOUND, or 0 where all chances are blank
SOUND, UNSOUND = 1, 2
_SLACK = 0.01 + 1e-6  # Chances of 32 bits that sum to 0.99 may fall a little short of it.
_ROUNDING = 1e-6  # 1 - 0.9 - 0.1 is a little below 0, and more so with 32 bits.


class Chances:
    """`named` has the data's name for each column that the statement reads."""

    def __init__(self, estimate: EstimatedAttribute, named: Mapping[str, str]) -> None:
        self.groups = estimate.groups
        self.columns = {
            f"chance{group}": named[name] for group, name in enumerate(estimate.columns)
        }
        self._pairs = list(combinations_with_replacement(range(len(self.groups)), 2))

    def scaled(self, frame: Frame) -> Frame:
        """The frame with each row's total, and its chances scaled so that they sum to 1."""
        total = reduce(add, map(number, self.columns))
        # Not every engine divides by 0. A row with so small a total is unsound, and is not shared.
        frame = frame.with_columns(chances_total=total, chances_scale=1 / total.clip(0.5))
        return frame.with_columns(
            **{alias: number(alias).abs() * nw.col("chances_scale") for alias in self.columns}
        )

    @property
    def state(self) -> nw.Expr:
        """The key `CHANCES_STATE`, for a frame that is `scaled`."""
        chances = list(map(number, self.columns))
        sums_to_one = (nw.col("chances_total") - 1).abs() <= _SLACK
        is_sound = reduce(and_, (chance >= -_ROUNDING for chance in chances), sums_to_one)
        is_given = reduce(or_, (chance.abs() <= math.inf for chance in chances))
        return nw.when(is_sound.fill_null(False)).then(SOUND).otherwise(UNSOUND * flag(is_given))

    def summed(self, terms: Mapping[str, nw.Expr | None]) -> dict[str, nw.Expr]:
        """Each term, where None is 1, times the product of the chances of each two groups."""
        products = {(g, h): nw.col(f"chance{g}") * nw.col(f"chance{h}") for g, h in self._pairs}
        return {
            f"{name}_by{g}_{h}": product if term is None else term * product
            for name, term in terms.items()
            for (g, h), product in products.items()
        }

    def shared(self, buckets: Buckets) -> Buckets:
        """A bucket for each group. One without sound chances stays whole, and is of no group."""
        count = len(self.groups)
        can_share = buckets.marked(CHANCES_STATE, SOUND) & ~buckets.marked(NOBODY)
        can_share &= buckets.people > 0
        origin, group = np.nonzero(can_share[:, None] | (np.arange(count) == 0))
        is_share = can_share[origin]
        unshared = {name: values for name, values in buckets.columns.items() if "_by" not in name}
        columns = Buckets(unshared).at(origin).columns
        columns[ESTIMATED] = [
            self.groups[index] if has_group else None
            for index, has_group in zip(group, is_share, strict=True)
        ]
        for name in _names_before("_by0_0", buckets):
            products = np.zeros((len(buckets), count, count))
            for g, h in self._pairs:
                products[:, g, h] = products[:, h, g] = buckets.floats(f"{name}_by{g}_{h}")
            whole = buckets.people if name == "people" else buckets.floats(name)
            shares = np.where(is_share[:, None], products[origin, group], 0)
            columns[name] = np.where(is_share, shares.sum(axis=1), whole[origin]).tolist()
            columns |= {f"{name}_with{other}": shares[:, other].tolist() for other in range(count)}
        return Buckets(columns)

    def times_chance(self, shared: Buckets, group: int) -> Buckets:
        """The buckets with each sum also weighted by the chance of that group."""
        suffix = f"_with{group}"
        weighted = {name: shared.columns[name + suffix] for name in _names_before(suffix, shared)}
        return Buckets(shared.columns | weighted)


def _names_before(suffix: str, buckets: Buckets) -> list[str]:
    return [name.removesuffix(suffix) for name in buckets.columns if name.endswith(suffix)]
