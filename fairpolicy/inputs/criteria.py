"""What makes an outcome or a decision positive: one class for each kind of `when`.

A criterion has a form for each place where it is asked. `key` is for a table's engine, `positive`
and `cuts` are for the buckets that come back, and `sides` is for an array of single rows.
"""

from typing import TYPE_CHECKING, NamedTuple

import narwhals as nw
import numpy as np

from fairpolicy._arrays import Floats, Mask
from fairpolicy.cells.dataset import Cutoff
from fairpolicy.inputs.buckets import COMPARISONS, Buckets, count_met, numbers_of_column
from fairpolicy.inputs.labels import class_key, class_keys
from fairpolicy.inputs.sources.source import FrameSource, Source
from fairpolicy.language.english import amount, percent
from fairpolicy.language.rows import Classes, Cutoffs, EachClass, Rank, When

if TYPE_CHECKING:
    import pandas as pd

# The name of each role's key in the query, where the engine applies the criterion.
KEY_NAMES = {"y_true": "label", "y_pred": "decision", "y_baseline": "baseline"}
TIED_AT_EDGE, IN_TOP = 1, 2  # a row's place in its list, which is otherwise 0


class Cut(NamedTuple):
    """The positive decisions at one cut-off.

    If the cut-off is an estimate, `nearby` has the decisions at either end of its range.
    """

    cutoff: Cutoff
    chosen: Mask
    nearby: tuple[Mask, ...] = ()


class Criterion:
    """The criterion of a role without a `when`: one class is positive, which the data must show.

    The methods get that class's key as `learned`. The subclasses are the other kinds.
    """

    is_stated = False
    reads_numbers = False
    low_is_good = False
    is_callers = False  # whether it is the caller's threshold, and not the policy's
    positive_classes: tuple[str, ...] = ()
    negative_classes: tuple[str, ...] = ()
    each_class: tuple[str, ...] = ()  # as the policy spells them; each is positive in its turn
    edges: tuple[float, ...] = ()
    rank: Rank | None = None
    rank_in_lists: Rank | None = None

    def __init__(self, role: str, column: str = "") -> None:
        self.role = role
        self.column = column  # as the policy names it
        self.key_name = KEY_NAMES[role]

    @property
    def alias(self) -> str:
        """The alias of the column that it reads. A decision by numbers reads the scores."""
        return "y_score" if self.reads_numbers and self.role == "y_pred" else self.role

    @property
    def listed(self) -> list[str]:
        """The keys of all the classes that it names."""
        return [*self.positive_classes, *self.negative_classes, *map(class_key, self.each_class)]

    @property
    def makes_one_negative(self) -> bool:
        return "1" in self.negative_classes

    def key(self, source: Source, column: str) -> nw.Expr | None:
        """What the engine must group by. None if the buckets show enough without it."""
        return None

    def positive(self, buckets: Buckets, learned: str | None) -> Mask:
        return buckets.has_class(self.role, [learned])

    def cuts(self, buckets: Buckets, learned: str | None) -> list[Cut]:
        return [Cut(None, self.positive(buckets, learned))]

    def sides(self, values: "pd.Series") -> Floats:
        """1 where a value is positive, 0 where it is negative, and NaN where it does not say."""
        return np.full(len(values), np.nan)


class ByClasses(Criterion):
    """`when … in … against …`."""

    is_stated = True

    def __init__(self, role: str, when: Classes) -> None:
        super().__init__(role, when.column)
        self.positive_classes = tuple(map(class_key, when.positive))
        self.negative_classes = tuple(map(class_key, when.negative))

    def positive(self, buckets: Buckets, learned: str | None) -> Mask:
        return buckets.has_class(self.role, self.positive_classes)

    def sides(self, values: "pd.Series") -> Floats:
        side_of = dict.fromkeys(self.negative_classes, 0.0)
        side_of |= dict.fromkeys(self.positive_classes, 1.0)
        return np.array([side_of.get(key, np.nan) for key in class_keys(values.tolist())])


class ByEachClass(Criterion):
    """`when … in each of …`, which makes a cut-off of each class."""

    is_stated = True

    def __init__(self, role: str, when: EachClass) -> None:
        super().__init__(role, when.column)
        self.each_class = when.classes
        self.negative_classes = tuple(map(class_key, when.against))

    def cuts(self, buckets: Buckets, learned: str | None) -> list[Cut]:
        if self.role not in buckets:
            return super().cuts(buckets, learned)
        return [
            Cut(name, buckets.has_class(self.role, [class_key(name)])) for name in self.each_class
        ]


class ByCutoffs(Criterion):
    """`when … >= …`, or the caller's threshold. Its key counts the cut-offs that a row meets."""

    is_stated = True
    reads_numbers = True

    def __init__(self, role: str, when: Cutoffs, is_callers: bool = False) -> None:
        super().__init__(role, when.column)
        self._operator = when.operator
        self.edges = when.values
        self.low_is_good = when.low_is_good
        self.is_callers = is_callers

    def key(self, source: Source, column: str) -> nw.Expr:
        stored = [source.as_stored(column, edge) for edge in self.edges]
        return count_met(self.alias, self._operator, stored)

    def positive(self, buckets: Buckets, learned: str | None) -> Mask:
        return buckets.marked(self.key_name)

    def cuts(self, buckets: Buckets, learned: str | None) -> list[Cut]:
        if self.key_name not in buckets:
            return super().cuts(buckets, learned)
        met = buckets.floats(self.key_name)
        lenient_first = sorted(self.edges, reverse=self.low_is_good)
        return [
            Cut(None if self.is_callers else edge, met > lenient_first.index(edge))
            for edge in self.edges
        ]

    def sides(self, values: "pd.Series") -> Floats:
        source = FrameSource(values.to_frame("value"))
        numbers = numbers_of_column(source, "value")
        is_met = COMPARISONS[self._operator](numbers, source.as_stored("value", self.edges[0]))
        return np.where(np.isfinite(numbers), is_met, np.nan)


class ByRank(Criterion):
    """`when … in top …`. No bucket is positive as a whole; `Top` finds the edge score."""

    is_stated = True
    reads_numbers = True

    def __init__(self, role: str, when: Rank) -> None:
        super().__init__(role, when.column)
        self.rank = when
        self.low_is_good = when.low_is_good

    def positive(self, buckets: Buckets, learned: str | None) -> Mask:
        return np.zeros(len(buckets), dtype=bool)


class ByRankInLists(Criterion):
    """`when … in top … per …`. A second query gives the buckets their places."""

    is_stated = True
    reads_numbers = True

    def __init__(self, role: str, when: Rank) -> None:
        super().__init__(role, when.column)
        self.rank_in_lists = when
        self.low_is_good = when.low_is_good
        self._name = name_of_top(when)

    def positive(self, buckets: Buckets, learned: str | None) -> Mask:
        return buckets.marked(self.key_name, IN_TOP)

    def cuts(self, buckets: Buckets, learned: str | None) -> list[Cut]:
        """Two, if a tie crosses the edge of some list."""
        chosen, tied = self.positive(buckets, learned), buckets.marked(self.key_name, TIED_AT_EDGE)
        if not tied.any():
            return [Cut(self._name, chosen)]
        without = Cut(f"{self._name} without ties", chosen)
        return [without, Cut(f"{self._name} with ties", chosen | tied)]


def name_of_top(rank: Rank) -> str:
    size = percent(rank.amount) if rank.is_share else amount(rank.amount)
    name = f"{'bottom' if rank.low_is_good else 'top'} {size}"
    return f"{name} per {rank.per}" if rank.per else name


class BySelected(Criterion):
    """A column counts those selected, and `aggregate` has given them buckets of their own."""

    def positive(self, buckets: Buckets, learned: str | None) -> Mask:
        return buckets.marked(self.key_name)


def criterion_of(role: str, when: When | None) -> Criterion:
    match when:
        case None:
            return Criterion(role)
        case Classes():
            return ByClasses(role, when)
        case EachClass():
            return ByEachClass(role, when)
        case Cutoffs():
            return ByCutoffs(role, when)
        case Rank():
            return ByRankInLists(role, when) if when.per else ByRank(role, when)
