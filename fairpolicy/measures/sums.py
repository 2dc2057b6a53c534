"""The statistics that every input is reduced to. Fingerprints hash their names.

With w a row's weight (1 without sample weights), and x the number that the metric M averages:

    size, positives, negatives    people, never weighted
    weight, n_T                   sum of w, over all rows or those of the tally T
    sum_M, squares_M              sum of w x, and of w² x²
    w2_weight, w2_n_T, w2_sum_M   with w² for w, for limits on weighted rows
    miss_K                        sum of w (score - label) in calibration bin K
    min_M, max_M, max_weight      the extremes of x and of w
    n_T of class K                the tally T, with the class K against the rest
    S with G                      S, also weighted by each row's chance of the estimated group G
    S times T                     the sum, over clusters, of a cluster's S times its T
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from fairpolicy._arrays import Floats, Ints, Mask, net_totals, without_residue
from fairpolicy.language.metrics import JOINT_TALLIES, METRICS, TALLIES, MetricKind
from fairpolicy.language.names import match_key

CALIBRATION_BINS = 10
# For `macro`, the facts that hold the number of each role's class.
CLASS_FACTS = {"y_true": "label_class", "y_pred": "decision_class"}
_EXTREMES = {"min": (np.minimum, np.inf), "max": (np.maximum, -np.inf)}


class Term(NamedTuple):
    """What a table's engine computes: the sum, min or max of w^power x^degree over some rows."""

    power: int
    mean: MetricKind | None = None
    degree: int = 1
    merge: str = "sum"

    @property
    def can_cancel(self) -> bool:
        """Whether it adds up numbers of either sign."""
        is_signed = self.mean is not None and self.mean.bounds[0] < 0
        return is_signed and self.degree == 1 and self.merge == "sum"


_WEIGHTS = Term(1)


class Rows(NamedTuple):
    """Sets of rows that are alike in each of `facts`, and `total`, which gives a term of each."""

    facts: Mapping[str, Mask]
    total: Callable[[Term], Floats]
    score_bin: Floats | None = None
    low_is_good: bool = False


@dataclass(frozen=True, eq=False)
class Statistic:
    """A term over all rows, or over those of a tally. Its name identifies it."""

    name: str
    term: Term = _WEIGHTS
    tally: str | None = None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Statistic) and self.name == other.name

    def __hash__(self) -> int:
        return hash(self.name)

    def of(self, rows: Rows) -> Floats:
        values = rows.total(self.term)
        if not self.tally:
            return values
        nothing = 0.0 if self.term.merge == "sum" else _EXTREMES[self.term.merge][1]
        return np.where(self.holds(rows.facts), values, nothing)

    def holds(self, facts: Mapping[str, Any]) -> Mask:
        """Whether rows with these facts are in its tally."""
        stated = TALLIES[self.tally or ""].facts.items()
        return np.asarray(np.all([facts[fact] == truth for fact, truth in stated], axis=0))

    def merged(self, values: Floats, index: Ints, length: int) -> Floats:
        """Merges the values into `length` entries. `index` says where each value goes."""
        if self.term.merge == "sum":
            return net_totals(index, values, length)
        extreme, start = _EXTREMES[self.term.merge]
        merged = np.full(length, start)
        extreme.at(merged, index, values)
        return merged

    def reads(self, *facts: str) -> bool:
        return bool(self.tally) and not TALLIES[self.tally or ""].facts.keys().isdisjoint(facts)

    def nearby(self, side: int) -> Statistic:
        """The same, with a cut-off that is an estimate at one end of its range."""
        return Statistic(f"{self.name} at edge {side}")

    def times_chance(self, group: str) -> Statistic:
        return replace(self, name=f"{self.name} with {match_key(group)}")

    @cached_property
    def twice_weighted(self) -> Statistic:
        return replace(self, name=f"w2_{self.name}", term=self.term._replace(power=2))

    @property
    def unweighted(self) -> Statistic:
        """Without sample weights, a weight and its square are the same."""
        return Statistic(self.name[3:]) if self.name.startswith("w2_") else self


@dataclass(frozen=True, eq=False)
class Miss(Statistic):
    """How far the scores of one calibration bin lie above its labels, in sum."""

    score_bin: int = 0

    def of(self, rows: Rows) -> Floats:
        scores = rows.total(self.term)
        weight = rows.total(WEIGHT.term)
        miss = (weight - scores if rows.low_is_good else scores) - weight * rows.facts["label"]
        return np.where(rows.score_bin == self.score_bin, without_residue(miss, weight), 0)


@dataclass(frozen=True, eq=False)
class OfClass(Statistic):
    """A tally in which the class of that `number` is the positive one."""

    number: int = 0

    def holds(self, facts: Mapping[str, Any]) -> Mask:
        label, decision = (facts[fact] == self.number for fact in CLASS_FACTS.values())
        return super().holds({"label": label, "decision": decision, "correct": label == decision})


def of_class(statistic: Statistic, number: int) -> Statistic:
    if not statistic.tally:
        return statistic
    return OfClass(f"{statistic.name} of class {number}", statistic.term, statistic.tally, number)


class OfClusters(Statistic):
    """A sum over clusters. It does not add up over groups, so each pool has its own."""


class Sums(Protocol):
    """Gives each statistic for some pools of rows."""

    def __getitem__(self, statistic: Statistic, /) -> Floats: ...


class PartialSums(Sums, Protocol):
    """Sums that may lack a statistic, as those of a frame or a pack may, and can be asked."""

    def __contains__(self, statistic: Statistic, /) -> bool: ...


def holds_all(sums: PartialSums, statistics: Iterable[Statistic]) -> bool:
    return all(statistic in sums for statistic in statistics)


SIZE = Statistic("size", Term(0))
POSITIVES = Statistic("positives", Term(0), "positive")
NEGATIVES = Statistic("negatives", Term(0), "negative")
SHARE = Statistic("share")  # of the stratum's people whose group is known
WEIGHT = Statistic("weight")
MAX_WEIGHT = Statistic("max_weight", Term(1, merge="max"))
CLUSTERS, SPANNING = OfClusters("clusters"), OfClusters("clusters in several groups")
MISSES = [
    Miss(f"miss_{number}", Term(1, METRICS["mean_score"]), None, number)
    for number in range(CALIBRATION_BINS)
]


@cache
def tally(name: str) -> Statistic:
    return Statistic(f"n_{name}", tally=name)


def joint_tallies(has_labels: bool) -> list[Statistic]:
    return [tally(name) for name in JOINT_TALLIES[has_labels]]


def product(one: Statistic, other: Statistic) -> Statistic:
    return OfClusters(" times ".join(sorted([one.name, other.name])))


def weight_of(mean: MetricKind) -> Statistic:
    """That of the rows that the mean is over."""
    return tally(mean.among) if mean.among else WEIGHT


def size_of(mean: MetricKind) -> Statistic:
    return Statistic(f"size_{mean.name}", Term(0), mean.among) if mean.among else SIZE


def largest_in_a_cluster(part: Statistic) -> Statistic:
    return Statistic(f"max of clusters' {part.name}", Term(0, merge="max"))


def total(mean: MetricKind) -> Statistic:
    return Statistic(f"sum_{mean.name}", Term(1, mean), mean.among)


def squares(mean: MetricKind) -> Statistic:
    return Statistic(f"squares_{mean.name}", Term(2, mean, 2), mean.among)


def extremes(mean: MetricKind) -> list[Statistic]:
    return [
        Statistic(f"{end}_{mean.name}", Term(0, mean, merge=end), mean.among) for end in _EXTREMES
    ]
