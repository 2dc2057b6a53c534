"""`cluster by`: each cluster's totals are multiplied and added up inside the table's engine.

Such products do not add up over cells, as one cluster may lie in several. So each grouping has its
own, and a group's are kept in one of its cells.
"""

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations_with_replacement

import narwhals as nw
import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask, add_up
from fairpolicy.cells.dataset import Cells
from fairpolicy.cells.panel import Panel
from fairpolicy.inputs.buckets import Buckets, flag
from fairpolicy.inputs.criteria import Cut
from fairpolicy.inputs.sources.source import Frame
from fairpolicy.inputs.tabulate.classify import Classified
from fairpolicy.inputs.tabulate.query import CLUSTER
from fairpolicy.inputs.tabulate.row_parts import RowParts, numbered
from fairpolicy.inputs.tabulate.single_rows import identifiers, where_measured
from fairpolicy.language.expressions import Comparison, walk
from fairpolicy.language.metrics import Formula
from fairpolicy.measures.metrics import measure_of
from fairpolicy.measures.sums import (
    CLUSTERS,
    SIZE,
    SPANNING,
    Statistic,
    largest_in_a_cluster,
    product,
)

_ByStatistic = dict[Statistic, Floats]


def cluster_sums(classified: Classified, cut: Cut, cells: Cells) -> _ByStatistic:
    """The sums over clusters for each of the layout's groupings, under their names in the cells."""
    plan = classified.plan
    facts = classified.positives.facts(classified.measured, cut)
    nodes = walk(*plan.policy.checked)
    with_rest = any(isinstance(node, Comparison) and node.kind == "one_vs_rest" for node in nodes)
    sums: _ByStatistic = {}
    for grouping in plan.layout.groupings:
        panel = Panel(cells, grouping, plan.layout.strata)
        with classified.table.query.source.reading():
            sums |= _Clusters(classified, facts, panel).sums(with_rest)
    return sums


class _Clusters:
    """The queries for one grouping.

    A row's `stratum` and `group` are its attributes' codes, written as one number each. A part is
    a statistic whose totals are multiplied, and a piece is what a cluster has in one group.
    """

    def __init__(self, classified: Classified, facts: Mapping[str, Mask], panel: Panel) -> None:
        self._classified = classified
        self._query = classified.table.query
        row_parts = RowParts(classified, facts)
        self._panel = panel
        self._cell_count = len(panel.cells.codes)
        self._pairs = {
            product(*pair): pair
            for metric in classified.plan.needs.metrics
            for pair in combinations_with_replacement(measure_of(metric).parts(), 2)
        }
        parts = dict.fromkeys([SIZE, *(part for pair in self._pairs.values() for part in pair)])
        self._names = {part: f"part{index}" for index, part in enumerate(parts)}
        ratios = (
            each for each in classified.plan.needs.metrics if each.kind.formula is Formula.RATIO
        )
        self._of_ratios = {
            part: self._names[part] for each in ratios for part in measure_of(each).parts()
        }
        cluster_id, self._is_blank = identifiers(CLUSTER, self._query.schema[CLUSTER])
        stratum_of_row, stratum_of_cell = numbered(classified, panel.within)
        group_of_row, group_of_cell = numbered(classified, panel.grouping)
        places = zip(stratum_of_cell, group_of_cell, strict=True)
        self._cell_of = {place: cell for cell, place in enumerate(places)}
        self._rows = where_measured(classified.table).with_columns(
            **{name: row_parts.of(part) for part, name in self._names.items()},
            cluster_id=cluster_id,
            stratum=stratum_of_row,
            group=group_of_row,
        )
        self._by = ["cluster_id", "stratum"] if panel.within else ["cluster_id"]

    def sums(self, with_rest: bool) -> _ByStatistic:
        whole = self._totalled(self._by, nw.col("group").min(), nw.col("group").max().alias("last"))
        whole = whole.with_columns(spans=flag(nw.col("group") != nw.col("last")))
        buckets, cell = self._multiplied(whole, ["spans"], self._products())
        overall = self._by_cell(buckets, cell)
        largest = {
            largest_in_a_cluster(part): np.full(
                self._cell_count, buckets.floats(f"max_{name}").max()
            )
            for part, name in self._of_ratios.items()
        }
        overall[SPANNING] = add_up(cell, buckets.rows * buckets.floats("spans"), self._cell_count)
        if overall[SPANNING].any():
            groups, if_removed = self._of_pieces(with_rest)
        else:  # Each cluster is one piece, so no second query is needed.
            groups = overall
            if_removed = {statistic: -sums for statistic, sums in overall.items()}
        self._confirm(groups[SIZE])
        by_pool = {"overall": overall, "groups": groups}
        if with_rest:
            by_pool["rest"] = {
                statistic: self._in_stratum(overall[statistic]) + if_removed[statistic]
                for statistic in self._pairs
            }
        return largest | {
            self._panel.kept_as(statistic, pool): values
            for pool, sums in by_pool.items()
            for statistic, values in sums.items()
            if statistic != SIZE
        }

    def _of_pieces(self, with_rest: bool) -> tuple[_ByStatistic, _ByStatistic]:
        """Each group's sums, and what taking it out of its clusters does to those of the whole."""
        pieces = self._totalled([*self._by, "group"])
        products = self._products()
        if with_rest:
            renamed = {name: f"all_{name}" for name in self._names.values()}
            whole = self._totalled(self._by).rename(renamed)
            pieces = pieces.join(whole, on=self._by)  # type: ignore[arg-type]
            without = self._products(lambda name: nw.col(f"all_{name}") - nw.col(name))
            within = self._products(lambda name: nw.col(f"all_{name}"))
            products |= {f"rest_{name}": without[name] - within[name] for name in within}
        buckets, cell = self._multiplied(pieces, [], products)
        if_removed = self._by_cell(buckets, cell, "rest_") if with_rest else {}
        return self._by_cell(buckets, cell), if_removed

    def _totalled(self, keys: Sequence[str], *more: nw.Expr) -> Frame:
        parts = (nw.col(name).sum() for name in self._names.values())
        return self._rows.group_by(keys).agg(*parts, *more)

    def _products(self, factor: Callable[[str], nw.Expr] = nw.col) -> dict[str, nw.Expr]:
        return {
            f"product{index}": factor(self._names[one]) * factor(self._names[other])
            for index, (one, other) in enumerate(self._pairs.values())
        }

    def _multiplied(
        self, frame: Frame, keys: Sequence[str], products: Mapping[str, nw.Expr]
    ) -> tuple[Buckets, Ints]:
        """Adds up the products by group. Each bucket comes with one of its group's cells."""
        frame = frame.with_columns(**products, blank=flag(nw.col("cluster_id").is_null()))
        grouped = frame.group_by(["blank", "group", *self._by[1:], *keys]).agg(
            nw.len().alias("rows"),
            *(nw.col(name).sum() for name in [self._names[SIZE], *products]),
            *(nw.col(name).max().alias(f"max_{name}") for name in self._of_ratios.values()),
        )
        buckets = Buckets(self._query.source.fetch(grouped))
        if buckets.floats("blank").any():
            hint = "give each row its cluster; a row that is like no other gets a value of its own"
            raise self._classified.table.column_error(CLUSTER, self._is_blank, "is blank", hint)
        strata = buckets.columns.get("stratum", [0] * len(buckets))
        places = zip(strata, buckets.columns["group"], strict=True)
        try:
            return buckets, np.array([self._cell_of[place] for place in places], dtype=np.intp)
        except KeyError:
            raise self._query.changed() from None

    def _by_cell(self, buckets: Buckets, cell: Ints, prefix: str = "") -> _ByStatistic:
        names = {pair: f"{prefix}product{index}" for index, pair in enumerate(self._pairs)}
        names |= {CLUSTERS: "rows", SIZE: self._names[SIZE]}
        return {
            statistic: add_up(cell, buckets.floats(name), self._cell_count)
            for statistic, name in names.items()
        }

    def _in_stratum(self, values: Floats) -> Floats:
        """For each group, in one of its cells, the total of its whole stratum."""
        panel = self._panel
        stratum = np.append(panel.stratum_of, np.arange(panel.depth + 1))[panel.pool_of_cell]
        is_chosen = np.isin(np.arange(self._cell_count), list(self._cell_of.values()))
        return np.asarray(add_up(stratum, values, panel.depth + 1)[stratum] * is_chosen)

    def _confirm(self, sizes: Floats) -> None:
        """Refuses a table whose groups have other sizes than the first query found."""
        panel = self._panel
        pool_count = panel.length + panel.depth + 1
        gaps = abs(add_up(panel.pool_of_cell, sizes - panel.cells.sums[SIZE], pool_count))
        if (gaps > 0.5 * np.bincount(panel.pool_of_cell, minlength=pool_count) + 0.1).any():
            raise self._query.changed()
