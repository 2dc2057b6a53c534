"""Metrics that a MetricFrame or an example states as bare values, with no sums behind them.

Sums can be merged into any groups, and bare values cannot. Each source of them says here what it
can still answer. Wherever the sums hold a metric, `Pools` uses those and does not ask here.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Literal, NamedTuple, Protocol

import numpy as np

from fairpolicy._arrays import Floats, Mask
from fairpolicy.language.names import grouping_key, match_key
from fairpolicy.measures.comparisons import Pool


class StatedValues(NamedTuple):
    """A metric's value in each pool. Where it is not `known`, the source cannot give it."""

    values: Floats
    known: Mask

    @staticmethod
    def unknown(length: int) -> "StatedValues":
        return StatedValues(np.full(length, np.nan), np.zeros(length, dtype=bool))


class GroupedCells(Protocol):
    """What a panel offers for carrying values from cells to pools."""

    @property
    def within(self) -> tuple[str, ...]: ...
    @property
    def strata(self) -> list[dict[str, str]]: ...
    def pool_count(self, pool: Pool) -> int: ...
    def pool_names(self, pool: Pool) -> list[str]: ...
    def of_single_cells(self, values: Floats) -> StatedValues: ...
    def mean_by_size(self, values: Floats, pool: Pool) -> Floats: ...


@dataclass(frozen=True)
class Stated:
    """`by_cell` has each stated metric's value in each cell. A table states none.

    `by_pool` has what the caller's functions gave, by metric and then by the pool's name.
    """

    by_cell: dict[str, Floats] = field(default_factory=dict)
    by_pool: dict[str, dict[str, float]] = field(default_factory=dict, kw_only=True)

    origin: ClassVar[Literal["table", "frame", "example"]] = "table"
    # Somebody else's code computed the values, and may have written 0 for an undefined one.
    is_on_trust: ClassVar[bool] = False
    # The values are true by definition, so a rate times its group's size is a count of people.
    implies_counts: ClassVar[bool] = False

    def in_pools(self, metric: str, panel: GroupedCells, pool: Pool) -> StatedValues:
        return StatedValues.unknown(panel.pool_count(pool))


@dataclass(frozen=True)
class FrameOverall:
    """A frame's `overall`, by the match keys of the values of its control features."""

    strata: tuple[str, ...]
    values: dict[tuple[str, ...], dict[str, float]]

    def metrics_in(self, stratum: Mapping[str, str]) -> dict[str, float]:
        keys = {match_key(attribute): match_key(value) for attribute, value in stratum.items()}
        return self.values.get(tuple(keys[match_key(name)] for name in self.strata), {})


@dataclass(frozen=True)
class StatedByFrame(Stated):
    """A frame's values serve only for the very groups and strata that it was built with."""

    overall: FrameOverall | None = None

    origin = "frame"
    is_on_trust = True

    def in_pools(self, metric: str, panel: GroupedCells, pool: Pool) -> StatedValues:
        if (by_name := self.by_pool.get(metric)) is not None:
            names = panel.pool_names(pool)
            values = np.array([by_name.get(name, np.nan) for name in names], dtype=float)
            return StatedValues(values, np.array([name in by_name for name in names], dtype=bool))
        if pool == "groups" and metric in self.by_cell:
            return panel.of_single_cells(self.by_cell[metric])
        overall = self.overall if pool == "overall" else None
        if overall and grouping_key(overall.strata) == grouping_key(panel.within):
            rows = [overall.metrics_in(stratum) for stratum in panel.strata]
            values = np.array([row.get(metric, np.nan) for row in rows], dtype=float)
            return StatedValues(values, np.array([metric in row for row in rows], dtype=bool))
        return super().in_pools(metric, panel, pool)


@dataclass(frozen=True)
class StatedByExample(Stated):
    """An example's entries merge into any pool, as their mean weighted by size."""

    origin = "example"
    implies_counts = True

    def in_pools(self, metric: str, panel: GroupedCells, pool: Pool) -> StatedValues:
        if metric not in self.by_cell:
            return super().in_pools(metric, panel, pool)
        means = panel.mean_by_size(self.by_cell[metric], pool)
        return StatedValues(means, np.ones(len(means), dtype=bool))
