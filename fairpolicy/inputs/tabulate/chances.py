"""`estimate`: each bucket is shared among the groups, by its rows' chances of being in them."""

import math
from collections.abc import Mapping
from functools import reduce
from itertools import combinations_with_replacement
from operator import add, and_, or_

import narwhals as nw
import numpy as np

from fairpolicy.inputs.sources.source import Frame
from fairpolicy.inputs.tabulate.buckets import NOBODY, Buckets, flag, number
from fairpolicy.language.model import Estimate

ESTIMATED, STATE = "estimated", "chances_state"
SOUND, UNSOUND = 1, 2  # and 0 where all chances are blank
_SLACK = 0.01 + 1e-6  # chances of 32 bits that sum to 0.99 may fall a little short of it
_ROUNDING = 1e-6  # 1 - 0.9 - 0.1 is a little below 0, and more so with 32 bits


class Chances:
    """`columns` has the data's name for each column that the statement reads."""

    def __init__(self, estimate: Estimate, columns: Mapping[str, str]) -> None:
        self.groups = estimate.groups
        self.numbers = {f"chance{at}": columns[name] for at, name in enumerate(estimate.columns)}
        self._pairs = list(combinations_with_replacement(range(len(self.groups)), 2))
        self._total = reduce(add, map(number, self.numbers))
        self._shared: set[str] = set()

    @property
    def state(self) -> nw.Expr:
        chances = list(map(number, self.numbers))
        is_sound = reduce(
            and_, (chance >= -_ROUNDING for chance in chances), (self._total - 1).abs() <= _SLACK
        )
        is_given = reduce(or_, (own.abs() <= math.inf for own in chances))
        return nw.when(is_sound.fill_null(False)).then(SOUND).otherwise(UNSOUND * flag(is_given))

    def scaled(self, frame: Frame) -> Frame:
        """With each chance scaled so that a row's sum to 1. Not every engine divides by 0."""
        scale = 1 / nw.when(self._total > 0.5).then(self._total).otherwise(1.0)
        scaled = {alias: number(alias).abs() * nw.col("chances_scale") for alias in self.numbers}
        return frame.with_columns(chances_scale=scale).with_columns(**scaled)

    def summed(self, summed: Mapping[str, nw.Expr | None]) -> dict[str, nw.Expr]:
        """Each term, where None is 1, times each product of two chances."""
        self._shared.update(summed)
        products = {(g, h): nw.col(f"chance{g}") * nw.col(f"chance{h}") for g, h in self._pairs}
        return {
            f"{name}_by{g}_{h}": product if term is None else term * product
            for name, term in summed.items()
            for (g, h), product in products.items()
        }

    def shared(self, buckets: Buckets) -> Buckets:
        """A bucket for each group. One without sound chances stays whole, and is of no group."""
        count, is_sound = len(self.groups), buckets.marked(STATE, SOUND)
        is_sound &= ~buckets.marked(NOBODY) & (buckets.people > 0)
        source, group = np.nonzero(is_sound[:, None] | (np.arange(count) == 0))
        sound, picked = is_sound[source], source.tolist()
        columns = {
            name: [own[at] for at in picked]
            for name, own in buckets.columns.items()
            if "_by" not in name
        }
        columns[ESTIMATED] = [
            self.groups[at] if own else None for at, own in zip(group, sound, strict=True)
        ]
        for name in self._shared:
            table = np.zeros((len(buckets), count, count))
            for g, h in self._pairs:
                table[:, g, h] = table[:, h, g] = buckets.floats(f"{name}_by{g}_{h}")
            whole = buckets.people if name == "people" else buckets.floats(name)
            own = np.where(sound[:, None], table[source, group], 0)
            columns[name] = np.where(sound, own.sum(axis=1), whole[source]).tolist()
            columns |= {f"{name}_with{at}": own[:, at].tolist() for at in range(count)}
        return Buckets(columns)

    def times_chance(self, shared: Buckets, group: int) -> Buckets:
        """With each sum also weighted by the chance of that group."""
        again = {name: shared.columns[f"{name}_with{group}"] for name in self._shared}
        return Buckets(shared.columns | again)
