"""What a later query must know of each row, once the buckets have settled it."""

from collections.abc import Collection
from functools import reduce
from operator import or_

import narwhals as nw
import numpy as np

from fairpolicy._arrays import Mask
from fairpolicy.inputs.buckets import Buckets
from fairpolicy.inputs.sources.source import Frame
from fairpolicy.inputs.tabulate.aggregate import Aggregated
from fairpolicy.inputs.tabulate.lookups import looked_up
from fairpolicy.inputs.tabulate.plan import TablePlan
from fairpolicy.inputs.tabulate.terms import people_of_row, rejected_and_selected
from fairpolicy.inputs.tabulate.validate import is_measurable

# The engines differ on which characters are spaces, so they are spelt out.
_SPACE = "[ \t\r\n\u00a0\u2000-\u200a\u202f\u205f\u3000]"
_IDLE_ENDS = f"^{_SPACE}+|[.]0+{_SPACE}*$|{_SPACE}+$"


def is_measured_row(table: Aggregated) -> nw.Expr | None:
    """None if every row is."""
    is_measured = table.is_kept(table.buckets) & is_measurable(table.plan, table.buckets)
    tests = [
        looked_up(table.query.keys, table.buckets.take(half), is_measured[half])
        for _, half in halves(table.plan, table.buckets)
    ]
    if any(isinstance(test, int) and test for test in tests):
        return None
    return reduce(or_, (test == 1 for test in tests if isinstance(test, nw.Expr)))


def where_measured(table: Aggregated) -> Frame:
    test = is_measured_row(table)
    return table.query.frame if test is None else table.query.frame.filter(test)


def halves(plan: TablePlan, buckets: Buckets) -> list[tuple[nw.Expr | None, Mask]]:
    """Each set of people that a row stands for: how many, or None for 1, and its buckets."""
    if not plan.reads("selected"):
        return [(people_of_row(plan), np.ones(len(buckets), dtype=bool))]
    rejected, selected = rejected_and_selected()
    return [(rejected, buckets.marked("decision", 0)), (selected, buckets.marked("decision", 1))]


def identifiers(
    alias: str, kind: nw.dtypes.DType, as_blank: Collection[str] = ()
) -> tuple[nw.Expr, nw.Expr]:
    """Each row's cluster, set or list, which is null where it is blank, and the test for a blank.

    Letter case, outer spaces and the 0 of 1.0 make no difference: to part a cluster would narrow
    the limits. The words `as_blank` would join rows that have nothing to do with each other.
    """
    column = nw.col(alias)
    if kind.is_integer() or kind.is_temporal():
        return column, column.is_null()
    if kind.is_float():
        is_blank = ~column.is_finite().fill_null(False)
    else:
        text = column.cast(nw.String).str.to_lowercase().str.replace_all(_IDLE_ENDS, "")
        is_blank = column.is_null() | text.is_in(["", *sorted(as_blank)]).fill_null(True)
        column = text
    return nw.when(~is_blank).then(column), is_blank
