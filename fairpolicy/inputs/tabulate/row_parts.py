"""Each row's groups and its part in a statistic, for the queries over clusters and matched sets."""

from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from operator import add
from typing import Any

import narwhals as nw
import numpy as np

from fairpolicy._arrays import Mask
from fairpolicy.inputs.buckets import flag, number
from fairpolicy.inputs.tabulate.classify import Classified
from fairpolicy.inputs.tabulate.lookups import as_one_number, looked_up
from fairpolicy.inputs.tabulate.own_metrics import FACT_OF_ROLE
from fairpolicy.inputs.tabulate.single_rows import halves
from fairpolicy.inputs.tabulate.terms import score_of_row, term_of_row
from fairpolicy.language.names import match_key
from fairpolicy.measures.sums import SIZE, Statistic


def numbered(classified: Classified, attributes: Sequence[str]) -> tuple[nw.Expr, list[int]]:
    """The attributes' codes as one number: for each row, and for each cell."""
    coding, keys = classified.coding, classified.table.query.keys
    positions = [*map(match_key, coding.coders)]
    digits = []
    numbers = np.zeros(len(coding.codes), dtype=np.int64)
    for attribute in attributes:
        codes = coding.codes[:, positions.index(match_key(attribute))]
        codes = codes - codes.min()
        base = int(codes.max()) + 1
        digits.append((looked_up(keys, classified.measured, codes[coding.cell]), base))
        numbers = numbers * base + codes
    return as_one_number(digits), numbers.tolist()


class RowParts:
    """`facts` are those of the measured buckets at one cut-off."""

    def __init__(self, classified: Classified, facts: Mapping[str, Mask]) -> None:
        self._classified = classified
        self._facts = facts

    def of(self, statistic: Statistic) -> nw.Expr:
        """What each row adds to the statistic."""
        total = reduce(add, self._of_halves(statistic))
        if statistic != SIZE and self._classified.plan.reads("sample_weight"):
            total = total * number("sample_weight")
        return (total if isinstance(total, nw.Expr) else nw.lit(total)).cast(nw.Float64)

    def _of_halves(self, statistic: Statistic) -> Iterator[Any]:
        plan, measured = self._classified.plan, self._classified.measured
        keys, scores = self._classified.table.query.keys, self._classified.scores
        for people, half in halves(plan, measured):
            buckets = measured.take(half)
            value: Any = 1
            if scores and statistic.reads("above_median"):
                above = flag(score_of_row(plan) > float(scores.low[scores.median_at()]))
                value = above if statistic.holds({"above_median": np.True_}) else 1 - above
            elif statistic.tally:
                value = looked_up(keys, buckets, statistic.holds(self._facts)[half])
            if statistic.term.mean:
                classes = {
                    role: _as_value(looked_up(keys, buckets, self._facts[fact][half]))
                    for role, fact in FACT_OF_ROLE.items()
                    if role in plan.needs.classes
                }
                value = term_of_row(plan, statistic.term, classes) * value
            yield value if people is None else people * value


def _as_value(found: nw.Expr | int) -> nw.Expr | float:
    return found.cast(nw.Float64) if isinstance(found, nw.Expr) else float(found)
