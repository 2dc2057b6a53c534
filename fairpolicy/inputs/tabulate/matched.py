"""`pair by`: each set becomes one row inside the table's engine, and only their sums come back."""

from collections.abc import Iterator, Mapping
from functools import reduce
from itertools import combinations_with_replacement
from operator import add
from typing import Any

import narwhals as nw
import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask, add_up
from fairpolicy.cells.dataset import Cells
from fairpolicy.cells.matched import ROWS_IN_SETS, SETS, of_two, slots_of, summed_in_sets
from fairpolicy.cells.panel import Panel
from fairpolicy.errors import DataError, counted, option, quoted
from fairpolicy.inputs.buckets import Buckets, flag
from fairpolicy.inputs.criteria import Cut
from fairpolicy.inputs.sources.source import Frame
from fairpolicy.inputs.tabulate.classify import Classified
from fairpolicy.inputs.tabulate.query import CLUSTER
from fairpolicy.inputs.tabulate.row_parts import RowParts, numbered
from fairpolicy.inputs.tabulate.single_rows import identifiers, where_measured
from fairpolicy.language.expressions import Metric, is_over_all_rows
from fairpolicy.language.names import NO_ANSWER, grouping_text
from fairpolicy.measures.sums import SIZE, Statistic, tally

MAX_MATCHED_GROUPS = 16  # The query has sums for each two of them.
_TERMS_AT_ONCE = 32
_ByStatistic = dict[Statistic, Floats]


def set_sums(classified: Classified, cut: Cut, cells: Cells) -> _ByStatistic:
    """The sums over sets for each of the layout's groupings, under their names in the cells."""
    plan = classified.plan
    if cells.weighted:
        problem = "under `pair by` each set counts once, so it takes no sample weights"
        raise DataError(problem, f"leave them out; if they count rows, use {option('count')}")
    facts = classified.positives.facts(classified.measured, cut)
    sums: _ByStatistic = {}
    for grouping in plan.layout.groupings:
        panel = Panel(cells, grouping, plan.layout.strata)
        with classified.table.query.source.reading():
            by_group = _Sets(classified, facts, panel).sums()
        first_cell = np.unique(panel.pool_of_cell, return_index=True)[1][: panel.length]
        for statistic, values in by_group.items():
            sums[panel.kept_as(statistic, "sets")] = add_up(first_cell, values, len(cells.codes))
    return sums


def set_notes(classified: Classified, cells: Cells) -> Iterator[str]:
    layout, column = classified.plan.layout, classified.plan.policy.pair
    for grouping in layout.groupings:
        panel = Panel(cells, grouping, layout.strata)
        sets, rows = (panel.total(panel.kept_as(each, "sets")) for each in (SETS, ROWS_IN_SETS))
        count = sets[np.unique(panel.stratum_of, return_index=True)[1]].sum()
        note = (
            f"By {grouping_text(grouping)}, {counted(rows.sum(), 'row')} with the same "
            f"{quoted([column])} make {counted(count, 'complete set')}. A group's size is its "
            "number of sets."
        )
        if unmatched := (panel.total(SIZE) - rows).sum():
            note += f" Sets that lack a group hold {counted(unmatched, 'row')}, which are unknown."
        yield note


class _Sets:
    """The query for one grouping. A slot is one of its distinct groups, in any stratum."""

    def __init__(self, classified: Classified, facts: Mapping[str, Mask], panel: Panel) -> None:
        self._classified = classified
        self._panel = panel
        self._parts = RowParts(classified, facts)
        self._distinct, self._slot = slots_of(panel)
        if len(self._distinct) > MAX_MATCHED_GROUPS:
            raise DataError(
                f"{grouping_text(panel.grouping)} makes {len(self._distinct):,} groups, and "
                f"`pair by` takes at most {MAX_MATCHED_GROUPS}",
                "judge each attribute by itself, or `merge` groups",
            )
        if not self._distinct:
            problem = f"no row has a group by {grouping_text(panel.grouping)}"
            raise DataError(problem, "check that those columns are filled in")
        self._slots = range(len(self._distinct))
        self._metrics = list(filter(is_over_all_rows, classified.plan.needs.metrics))

    def sums(self) -> _ByStatistic:
        """Each statistic's value for each of the panel's groups."""
        panel = self._panel
        by_slot = {ROWS_IN_SETS: [nw.col(f"rows{slot}") for slot in self._slots]}
        for number, metric in enumerate(self._metrics):
            by_slot |= self._of_metric(metric, number)
        # Two statistics may share an expression, which is then summed once.
        distinct = {id(each): each for exprs in by_slot.values() for each in exprs}
        names = {key: f"sum{index}" for index, key in enumerate(distinct)}
        buckets, stratum = self._summed({names[key]: each for key, each in distinct.items()})
        widths = np.bincount(panel.stratum_of, minlength=panel.depth + 1)
        is_complete = buckets.floats("groups") == widths[stratum]

        def by_group(columns: list[str], chosen: Mask) -> Floats:
            sums = [
                add_up(stratum, buckets.floats(name) * chosen, panel.depth + 1) for name in columns
            ]
            return np.array(sums).reshape(-1, panel.depth + 1)[self._slot, panel.stratum_of]

        columns = {key: [names[id(each)] for each in exprs] for key, exprs in by_slot.items()}
        found = by_group(columns[ROWS_IN_SETS], np.ones(len(buckets), dtype=bool))
        if (abs(found - panel.total(SIZE)) > 0.5).any():
            raise self._classified.table.query.changed()
        sums = {statistic: by_group(named, is_complete) for statistic, named in columns.items()}
        sums[SETS] = by_group(["rows"] * len(self._slots), is_complete)
        if not sums[SETS].any():
            raise self._no_complete_set()
        for metric in self._metrics:
            for others in metric.kind.others:
                sums[tally(others)] = np.maximum(sums[SETS] - sums[summed_in_sets(metric)], 0)
        return sums

    def _of_metric(self, metric: Metric, number: int) -> dict[Statistic, list[nw.Expr]]:
        """What a set adds to each statistic, for each slot."""
        x = [nw.col(f"mean{number}_{slot}") for slot in self._slots]
        zero = nw.col("groups").cast(nw.Float64) * 0
        both: dict[str, dict[tuple[int, int], nw.Expr]] = {}

        def put(what: str, one: int, other: int, value: nw.Expr, symmetric: bool = True) -> None:
            both.setdefault(what, {})[one, other] = value
            if symmetric:
                both[what][other, one] = value

        def put_positive(what: str, one: int, other: int, value: nw.Expr, symmetric: bool) -> None:
            positive = (value + value.abs()) / 2
            put(what, one, other, zero if one == other else positive, symmetric)
            squared = zero if one == other else positive * positive
            put(f"squared {what}", one, other, squared, symmetric)

        for one, other in combinations_with_replacement(self._slots, 2):
            put("products", one, other, x[one] * x[other])
            put_positive("gains", one, other, x[one] - x[other], symmetric=False)
            put_positive("gains", other, one, x[other] - x[one], symmetric=False)
            if metric in self._classified.plan.policy.flipping:
                flips = _flips(x[one], nw.col(f"rows{one}"), x[other], nw.col(f"rows{other}"))
                put_positive("flips", one, other, flips, symmetric=True)
                put_positive("negative flips", one, other, flips * -1, symmetric=True)
        return {summed_in_sets(metric): x} | {
            of_two(what, metric, keys): [values[one, other] for one in self._slots]
            for what, values in both.items()
            for other, keys in enumerate(self._distinct)
        }

    def _summed(self, summed: Mapping[str, nw.Expr]) -> tuple[Buckets, Ints]:
        """Sums over the sets by their stratum and number of groups. Gives each one's stratum."""
        panel, table = self._panel, self._classified.table
        set_id, is_blank = identifiers(CLUSTER, table.query.schema[CLUSTER], NO_ANSWER)
        stratum_of_row, stratum_of_cell = numbered(self._classified, panel.within)
        group_of_row, group_of_cell = numbered(self._classified, panel.grouping)
        number_of_slot, index_of_stratum = {}, {}
        for cell, group in enumerate(panel.pool_of_cell.tolist()):
            if group < panel.length:
                number_of_slot[self._slot[group]] = group_of_cell[cell]
                index_of_stratum[stratum_of_cell[cell]] = panel.stratum_of[group]

        parts = {"rows": self._parts.of(SIZE)}
        for number, metric in enumerate(self._metrics):
            parts[f"total{number}_"] = self._parts.of(summed_in_sets(metric))
        rows = where_measured(table).with_columns(
            **parts, set_id=set_id, stratum=stratum_of_row, group=group_of_row
        )
        in_slots = {
            f"{name}{slot}": nw.col(name) * flag(nw.col("group") == number_of_slot[slot])
            for name in parts
            for slot in self._slots
        }
        by = ["stratum"] if panel.within else []
        sets = rows.with_columns(**in_slots).group_by(["set_id", *by])
        sizes = [nw.col(f"rows{slot}") for slot in self._slots]
        wide = sets.agg(*(nw.col(name).sum() for name in in_slots)).with_columns(
            **{
                f"mean{number}_{slot}": nw.col(f"total{number}_{slot}") / (size + flag(size == 0))
                for number in range(len(self._metrics))
                for slot, size in enumerate(sizes)
            },
            groups=reduce(add, (flag(size > 0) for size in sizes), nw.lit(0, nw.Int64)),
            blank=flag(nw.col("set_id").is_null()),
        )
        buckets = self._totals(wide, ["blank", "groups", *by], summed)
        if buckets.floats("blank").any():
            raise table.column_error(
                CLUSTER, is_blank, "is blank or no answer", "give each row its set"
            )
        strata = buckets.columns.get("stratum", [0] * len(buckets))
        return buckets, np.array([index_of_stratum.get(each, panel.depth) for each in strata])

    def _totals(self, sets: Frame, keys: list[str], summed: Mapping[str, nw.Expr]) -> Buckets:
        """A table in memory holds each term whole, so it gets a few of them at a time."""
        names = list(summed)
        step = _TERMS_AT_ONCE if isinstance(sets, nw.DataFrame) else len(names) + 1
        columns: dict[str, list[Any]] = {}
        for start in range(0, len(names) + 1, step):
            some = {name: summed[name] for name in names[start : start + step]}
            totals = (nw.col(name).sum() for name in some)
            grouped = sets.select(*keys, **some).group_by(keys).agg(nw.len().alias("rows"), *totals)
            columns |= self._classified.table.query.source.fetch(grouped.sort(keys))
        return Buckets(columns)

    def _no_complete_set(self) -> DataError:
        column = quoted([self._classified.plan.policy.pair])
        groups = quoted(sorted({", ".join(names) for names in self._panel.names}))
        return DataError(
            f"no value of {column} has a row for every group by "
            f"{grouping_text(self._panel.grouping)}: {groups}",
            "pair by the column that is the same for the rows of one case, and judge only "
            "attributes that were varied within it",
        )


def _flips(p: nw.Expr, m: nw.Expr, q: nw.Expr, n: nw.Expr) -> nw.Expr:
    """How often a row of each group differ, less half of how often two of one group do.

    The groups have `m` and `n` rows in the set, of which the shares `p` and `q` are events.
    """

    def within(share: nw.Expr, rows: nw.Expr) -> nw.Expr:
        return share * (1 - share) * rows / (rows - 1 + flag(rows == 1))

    return p * (1 - q) + q * (1 - p) - within(p, m) - within(q, n)
