"""The groups that decide a condition, with their counts, and the pools that they face."""

from typing import NamedTuple

import numpy as np

from fairpolicy._arrays import Ints
from fairpolicy.cells.panel import Panel
from fairpolicy.cells.pools import Pools
from fairpolicy.errors import counted
from fairpolicy.judge.evaluator import Evaluator
from fairpolicy.language import expressions as typed
from fairpolicy.language.metrics import Formula
from fairpolicy.measures.comparisons import COMPARERS, Pool
from fairpolicy.measures.sums import CLUSTERS
from fairpolicy.measures.values import NOBODY
from fairpolicy.results.wording import figure, group_text

_MOST_READINGS = 6
_LABELS = {"overall": "everyone", "rest": "everyone else"}


class Witness(NamedTuple):
    """`group` is None for a pool."""

    text: str
    group: tuple[str, ...] | None


def witnesses(evaluator: Evaluator, node: typed.Node, who: Ints) -> list[list[Witness]]:
    """For each stratum. `who` has a row of columns of its kept groups, or NOBODY."""
    panel, found = evaluator.panel, [list[Witness]() for _ in who]
    rows, columns = np.nonzero(who != NOBODY)
    groups = evaluator.kept[rows, who[rows, columns]]
    _, firsts = np.unique(rows, return_index=True)
    asked: list[tuple[typed.Node, Pool, Ints, Ints]] = [(node, "groups", rows, groups)]
    for part in typed.walk(node):
        pool = COMPARERS[part.kind].pool if isinstance(part, typed.Comparison) else None
        if pool == "overall" or isinstance(part, typed.Overall):
            asked.append((part, "overall", np.arange(len(who)), evaluator.strata))
        elif pool == "rest":
            asked.append((part, "rest", rows[firsts], groups[firsts]))
    for part, pool, owners, index in asked:
        for row, at, facts in zip(owners, index, _facts(panel, part, pool, index), strict=True):
            group = panel.names[at] if pool == "groups" else None
            label = _LABELS[pool] if group is None else group_text(group)
            found[row].append(Witness(f"{label}: {', '.join(facts)}" if facts else label, group))
    return found


def _facts(panel: Panel, node: typed.Node, pool: Pool, index: Ints) -> list[list[str]]:
    pools, facts = Pools(panel, pool, index), [list[str]() for _ in index]
    sizes = pools.sizes
    is_said = np.zeros(len(index), dtype=bool)  # a size that is also a denominator
    for metric in node.metrics[:_MOST_READINGS]:
        if metric.name == "size" or (values := pools.listed(metric)) is None:
            continue
        texts = [f"{metric.name} {figure(value)}" for value in values.tolist()]
        is_counted = metric.kind.formula is Formula.PROPORTION and not panel.is_estimated
        if is_counted and (counts := pools.counts(metric)):
            figures = zip(texts, *(map(figure, own.tolist()) for own in counts), strict=True)
            texts = [f"{text} ({events} of {among})" for text, events, among in figures]
            is_said |= sizes is not None and counts[1] == sizes.round()
        for own, text in zip(facts, texts, strict=True):
            own.append(text)
    for at in np.flatnonzero(~is_said) if sizes is not None else ():
        facts[at].append(f"size {sizes[at]:,.0f}")  # type: ignore[index]
    for own, count in zip(
        facts, pools[CLUSTERS] if panel.cells.clustered and pool != "rest" else (), strict=False
    ):
        own.append(counted(count, "cluster"))
    return facts
