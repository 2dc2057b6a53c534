"""`cluster by`: each cluster's totals are multiplied and added up inside the table's engine.

Such products do not add up over cells, as one cluster may lie in several. So each grouping has its
own, and a group's are kept in its first cell.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import combinations_with_replacement
from operator import add, or_
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask, add_up
from fairpolicy.cells.dataset import Cells
from fairpolicy.cells.panel import Panel
from fairpolicy.inputs.sources.source import Frame
from fairpolicy.inputs.tabulate import screening
from fairpolicy.inputs.tabulate.buckets import Buckets, flag, number
from fairpolicy.inputs.tabulate.lookups import as_one_number, looked_up
from fairpolicy.inputs.tabulate.query import CLUSTER, Query
from fairpolicy.measures.metrics import measure_of
from fairpolicy.measures.sums import CLUSTERS, SIZE, SPANNING, WEIGHT, Statistic, product

_Totals = dict[Statistic, Floats]


class Measured(NamedTuple):
    """`is_measured` picks these `buckets` from `all`. `cell` and `facts` have an entry for each."""

    all: Buckets
    is_measured: Mask
    buckets: Buckets
    cell: Ints
    facts: Mapping[str, Mask]
    median: float | None


def cluster_sums(query: Query, measured: Measured, panel: Panel, with_rest: bool) -> _Totals:
    with query.source.reading():
        return _Clusters(query, measured, panel).sums(with_rest)


class _Clusters:
    """A row's `stratum` and `group` are its attributes' codes, written as one number each."""

    def __init__(self, query: Query, measured: Measured, panel: Panel) -> None:
        self._query, self._measured, self._panel = query, measured, panel
        pairs = (
            pair
            for metric in query.needs.metrics
            for pair in combinations_with_replacement(measure_of(metric).parts(), 2)
        )
        self._pairs = {product(*pair): pair for pair in pairs}
        parts = dict.fromkeys([SIZE, *(part for pair in self._pairs.values() for part in pair)])
        self._names = {part: f"part{at}" for at, part in enumerate(parts)}
        self._cluster, self._is_blank = _identified(query.schema[CLUSTER])
        (stratum, strata), (group, groups) = map(self._numbered, (panel.within, panel.grouping))
        self._cell_of = dict(zip(zip(strata, groups, strict=True), range(len(groups)), strict=True))
        self._rows = self._kept().with_columns(
            **{name: self._part(part) for part, name in self._names.items()},
            cluster_id=self._cluster,
            stratum=stratum,
            group=group,
        )
        self._by = ["cluster_id", "stratum"] if panel.within else ["cluster_id"]

    def sums(self, with_rest: bool) -> _Totals:
        whole = self._totalled(self._by, nw.col("group").min(), nw.col("group").max().alias("last"))
        spans = flag(nw.col("group") != nw.col("last"))
        found, cell = self._multiplied(whole.with_columns(spans=spans), ["spans"], self._products())
        overall = self._by_cell(found, cell)
        overall[SPANNING] = add_up(cell, found.rows * found.floats("spans"), self._length)
        groups, shared = overall, {name: -own for name, own in overall.items()}
        if overall[SPANNING].any():
            groups, shared = self._of_pieces(with_rest)
        self._confirm(groups[SIZE])
        totals = {"overall": overall, "groups": groups}
        if with_rest:
            totals["rest"] = {
                own: self._in_stratum(overall[own]) + shared[own] for own in self._pairs
            }
        return {
            self._panel.kept_as(statistic, pool): values
            for pool, own in totals.items()
            for statistic, values in own.items()
            if statistic != SIZE
        }

    def _of_pieces(self, with_rest: bool) -> tuple[_Totals, _Totals]:
        """Each group's sums, and what taking it out of its clusters does to those of the whole."""
        pieces, products = self._totalled([*self._by, "group"]), self._products()
        if with_rest:
            whole = self._totalled(self._by).rename({n: f"all_{n}" for n in self._names.values()})
            pieces = pieces.join(whole, on=self._by)  # type: ignore[arg-type]
            without = self._products(lambda name: nw.col(f"all_{name}") - nw.col(name))
            within = self._products(lambda name: nw.col(f"all_{name}"))
            products |= {f"rest_{name}": without[name] - within[name] for name in within}
        found, cell = self._multiplied(pieces, [], products)
        return self._by_cell(found, cell), self._by_cell(found, cell, "rest_") if with_rest else {}

    def _totalled(self, keys: Sequence[str], *more: nw.Expr) -> Frame:
        return self._rows.group_by(keys).agg(
            *(nw.col(n).sum() for n in self._names.values()), *more
        )

    def _products(self, of: Callable[[str], nw.Expr] = nw.col) -> dict[str, nw.Expr]:
        return {
            f"product{at}": of(self._names[one]) * of(self._names[other])
            for at, (one, other) in enumerate(self._pairs.values())
        }

    def _multiplied(
        self, frame: Frame, keys: Sequence[str], products: Mapping[str, nw.Expr]
    ) -> tuple[Buckets, Ints]:
        """A row a group comes back, with one of that group's cells."""
        frame = frame.with_columns(**products, blank=flag(nw.col("cluster_id").is_null()))
        result = frame.group_by(["blank", "group", *self._by[1:], *keys]).agg(
            nw.len().alias("rows"), *(nw.col(name).sum() for name in [self._names[SIZE], *products])
        )
        found = Buckets(self._query.source.fetch(result))
        if found.floats("blank").any():
            hint = "give each row its cluster; a row that is like no other gets a value of its own"
            raise screening.refusal(self._query, CLUSTER, self._is_blank, "is blank", hint)
        places = zip(
            found.columns.get("stratum", [0] * len(found)), found.columns["group"], strict=True
        )
        try:
            return found, np.array([self._cell_of[place] for place in places], dtype=np.intp)
        except KeyError:
            raise self._query.changed() from None

    def _by_cell(self, found: Buckets, cell: Ints, prefix: str = "") -> _Totals:
        names = {own: f"{prefix}product{at}" for at, own in enumerate(self._pairs)}
        names |= {CLUSTERS: "rows", SIZE: self._names[SIZE]}
        return {own: add_up(cell, found.floats(name), self._length) for own, name in names.items()}

    def _in_stratum(self, values: Floats) -> Floats:
        """For each group, in one of its cells, the total of its whole stratum."""
        panel = self._panel
        stratum = np.append(panel.stratum_of, np.arange(panel.depth + 1))[panel.pool_of_cell]
        is_chosen = np.isin(np.arange(self._length), list(self._cell_of.values()))
        return np.asarray(add_up(stratum, values, panel.depth + 1)[stratum] * is_chosen)

    def _confirm(self, sizes: Floats) -> None:
        pool, length = self._panel.pool_of_cell, self._panel.length + self._panel.depth + 1
        gaps = abs(add_up(pool, sizes - self._panel.cells.sums[SIZE], length))
        if (gaps > 0.5 * np.bincount(pool, minlength=length) + 0.1).any():
            raise self._query.changed()

    @property
    def _length(self) -> int:
        return len(self._panel.cells.codes)

    def _numbered(self, attributes: Sequence[str]) -> tuple[nw.Expr, list[int]]:
        """For each row, and for each cell."""
        cells: Cells = self._panel.cells
        digits, numbers = [], np.zeros(self._length, dtype=np.int64)
        for at in cells.positions(attributes):
            codes = cells.codes[:, at] - cells.codes[:, at].min()
            base, own = int(codes.max()) + 1, self._measured
            digits.append((looked_up(self._query.keys, own.buckets, codes[own.cell]), base))
            numbers = numbers * base + codes
        return as_one_number(digits), numbers.tolist()

    def _kept(self) -> Frame:
        query, own = self._query, self._measured
        tests = [
            looked_up(query.keys, own.all.take(half), own.is_measured[half])
            for _, half in query.halves(own.all)
        ]
        if any(isinstance(test, int) and test for test in tests):
            return query.frame
        return query.frame.filter(reduce(or_, (t == 1 for t in tests if isinstance(t, nw.Expr))))

    def _part(self, statistic: Statistic) -> nw.Expr:
        """What each row adds to the statistic."""
        total = reduce(add, self._of_halves(statistic))
        if statistic != SIZE and self._panel.cells.weighted:
            total = total * number("sample_weight")
        return (total if isinstance(total, nw.Expr) else nw.lit(total)).cast(nw.Float64)

    def _of_halves(self, statistic: Statistic) -> Iterator[Any]:
        query, own = self._query, self._measured
        for people, half in query.halves(own.buckets):
            buckets = own.buckets.take(half)
            value: Any = 1
            if statistic.reads("above_median"):
                above = flag(query.score > own.median)
                value = above if statistic.holds({"above_median": np.True_}) else 1 - above
            elif statistic.tally:
                value = looked_up(query.keys, buckets, statistic.holds(own.facts)[half])
            elif statistic not in (SIZE, WEIGHT):
                label = looked_up(query.keys, buckets, own.facts["label"][half])
                value = statistic.term.expression(None, query.inputs_of(statistic.term, label))
            yield value if people is None else people * value


def _identified(kind: nw.dtypes.DType) -> tuple[nw.Expr, nw.Expr]:
    """Each row's cluster, which is null where it is blank, and where that is.

    Letter case, outer spaces and the 0 of 1.0 make no difference: to part a cluster would narrow
    the limits.
    """
    column = nw.col(CLUSTER)
    if kind.is_integer() or kind.is_temporal():
        return column, column.is_null()
    if kind.is_float():
        is_blank = ~column.is_finite().fill_null(False)
    else:
        text = column.cast(nw.String).str.strip_chars().str.to_lowercase()
        is_blank = column.is_null() | (text == "").fill_null(True)
        column = text.str.replace_all(r"\.0+$", "")
    return nw.when(~is_blank).then(column), is_blank
