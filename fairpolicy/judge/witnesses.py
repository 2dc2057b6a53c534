"""The groups that decide a condition, and the pools that they face, with their counts."""

import numpy as np
from msgspec import Struct

from fairpolicy._arrays import Ints
from fairpolicy.cells.panel import Panel
from fairpolicy.cells.pools import Pools
from fairpolicy.judge.evaluator import Evaluator
from fairpolicy.judge.numbers import listed
from fairpolicy.language import expressions as typed
from fairpolicy.language.metrics import Formula
from fairpolicy.measures.comparisons import COMPARERS, Pool
from fairpolicy.measures.sums import CLUSTERS
from fairpolicy.measures.values import NOBODY

_MOST_METRICS = 6


class MetricValue(Struct, frozen=True, gc=False):
    """A metric by its name. `counts` are the events and the denominator of a proportion."""

    name: str
    value: float | None
    counts: tuple[float | None, float | None] | None


class Witness(Struct, frozen=True, gc=False):
    """One `group`, or else a `pool`: the whole stratum, or everyone outside the deciding group.

    `size` is None where it is unknown, or is already the denominator of one of the `metrics`.
    """

    pool: Pool
    group: tuple[str, ...] | None
    metrics: tuple[MetricValue, ...] = ()
    size: float | None = None
    clusters: float | None = None


def witnesses_of(
    evaluator: Evaluator, node: typed.Node, deciding: Ints
) -> list[tuple[Witness, ...]]:
    """Returns those of each stratum. Each row of `deciding` has columns of groups, or NOBODY."""
    rows, columns = np.nonzero(deciding != NOBODY)
    groups = evaluator.kept[rows, deciding[rows, columns]]
    _, firsts = np.unique(rows, return_index=True)
    by_row: list[list[Witness]] = [[] for _ in deciding]

    def add(part: typed.Node, pool: Pool, to_rows: Ints, index: Ints) -> None:
        witnesses = _measure(evaluator.panel, part, pool, index)
        for row, witness in zip(to_rows.tolist(), witnesses, strict=True):
            by_row[row].append(witness)

    add(node, "groups", rows, groups)
    for part in typed.walk(node):
        pool = COMPARERS[part.kind].pool if isinstance(part, typed.Comparison) else None
        if pool == "overall" or isinstance(part, typed.Overall):
            add(part, "overall", np.arange(len(deciding)), evaluator.strata)
        elif pool == "rest":
            add(part, "rest", rows[firsts], groups[firsts])
    return [tuple(dict.fromkeys(witnesses)) for witnesses in by_row]


def _measure(panel: Panel, node: typed.Node, pool: Pool, index: Ints) -> list[Witness]:
    """Measures the node's metrics in the pools that `index` picks."""
    pools = Pools(panel, pool, index)
    sizes = pools.sizes
    nothing = [None] * len(index)
    by_metric = []
    is_denominator = np.zeros(len(index), dtype=bool)
    for metric in node.metrics[:_MOST_METRICS]:
        if metric.name == "size" or (values := pools.listed(metric)) is None:
            continue
        is_counted = metric.kind.formula is Formula.PROPORTION and not panel.is_estimated
        counts = pools.counts(metric) if is_counted else None
        if counts and sizes is not None:
            is_denominator |= counts[1] == sizes.round()
        pairs = zip(listed(counts[0]), listed(counts[1]), strict=True) if counts else nothing
        name = metric.name
        by_metric.append(
            [
                MetricValue(name, value, pair)
                for value, pair in zip(listed(values), pairs, strict=True)
            ]
        )
    names = [panel.names[group] for group in index.tolist()] if pool == "groups" else nothing
    new_sizes = nothing if sizes is None else listed(np.where(is_denominator, np.nan, sizes))
    clusters = pools[CLUSTERS].tolist() if panel.cells.clustered and pool != "rest" else nothing
    return [
        Witness(pool, group, tuple(metrics), size, cluster_count)
        for group, size, cluster_count, *metrics in zip(
            names, new_sizes, clusters, *by_metric, strict=True
        )
    ]
