"""Each metric's sums, its value, its confidence limits and its linear form.

A metric that is declared as `Formula.OTHER` needs a `Measure`, listed in `MEASURES`. It gives its
`value` and its `limits` from statistics, and its `payoffs` if it can be trained. It also lists the
statistics that each reads, in `value_inputs` and `limit_inputs`, so that a caller can ask whether a
frame or a pack holds them.

A baseline, clusters and estimated groups add sums, and no second evaluator: the last two change
only the second moments from which the limits are built.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import combinations_with_replacement, count
from typing import Literal

import numpy as np

from fairpolicy._arrays import Floats, Mask, divide
from fairpolicy.inference.linear import signed_limits
from fairpolicy.inference.means import Moments, Range, Support, combined, mean_limits, only_where
from fairpolicy.inference.ratios import RatioSums, ratio_limits
from fairpolicy.language.expressions import Metric, metric_named
from fairpolicy.language.metrics import METRICS, OF_BASELINE, TALLIES, Formula, over_classes
from fairpolicy.language.recipes import Applied
from fairpolicy.measures.forms import Payoffs, Untrainable
from fairpolicy.measures.ranks import RANK_MOMENTS
from fairpolicy.measures.sums import (
    CALIBRATION_BINS,
    MAX_WEIGHT,
    MISSES,
    NEGATIVES,
    POSITIVES,
    SIZE,
    WEIGHT,
    PartialSums,
    Statistic,
    Sums,
    Term,
    extremes,
    largest_in_a_cluster,
    of_class,
    product,
    size_of,
    squares,
    tally,
    total,
    weight_of,
)

# A mean with no known range gets no limits from fewer rows.
LEAST_ROWS_FOR_OPEN_MEAN = 30
# What the evidence is: single rows, clusters, or rows whose weights may be negative.
Units = Literal["rows", "clusters", "signed"]
_BY_LABEL = {frozenset({"tp", "fn"}): POSITIVES, frozenset({"fp", "tn"}): NEGATIVES}


@dataclass(frozen=True)
class Sampling:
    """Each limit is wrong with a chance of at most `risk`. `growth` multiplies the rows."""

    sums: Sums
    risk: float
    growth: Floats | float = 1.0
    units: Units = "rows"

    def of_mean(self, moments: Moments, support: Support = (0.0, 1.0)) -> Range:
        if self.units == "signed":
            return signed_limits(moments, self.risk, support, self.growth)
        largest = self.sums[MAX_WEIGHT]
        if self.units == "clusters":
            # The limits allow for one more cluster, as large as the one that an average row is in.
            largest = np.fmax(largest, moments.w2_weight / moments.weight)
        return mean_limits(moments, self.risk, support, largest, self.growth)

    def of_clusters(
        self, weight: Mapping[Statistic, float], summed: Mapping[Statistic, float]
    ) -> Moments:
        """The moments, if a cluster's weight and its total are these multiples of its sums."""

        def once(terms: Mapping[Statistic, float]) -> Floats:
            return np.asarray(sum(x * self.sums[statistic] for statistic, x in terms.items()))

        def twice(one: Mapping[Statistic, float], other: Mapping[Statistic, float]) -> Floats:
            products = (
                x * y * self.sums[product(s, t)] for s, x in one.items() for t, y in other.items()
            )
            return np.asarray(sum(products))

        return Moments(
            once(weight),
            once(summed),
            twice(weight, weight),
            twice(weight, summed),
            twice(summed, summed),
        )

    def evidence(self, moments: Moments, rows: Statistic = SIZE) -> Floats:
        """How many independent rows the sample is worth."""
        if self.units == "rows":
            return self.sums[rows] * self.growth
        return moments.weight**2 / moments.w2_weight * self.growth

    def of_tallies(self, worth: Mapping[str, float]) -> Range:
        """For the mean of a number that is `worth[T]` in each row of the tally T."""
        if self.units == "clusters":
            summed = {tally(name): x for name, x in worth.items()}
            joint = self.of_clusters(dict.fromkeys(summed, 1.0), summed)
            return self.of_mean(joint, (0.0, max(worth.values())))
        once = {name: self.sums[tally(name)] for name in worth}
        twice = {name: self.sums[tally(name).twice_weighted] for name in worth}
        moments = (
            np.asarray(sum(weights[name] * x**power for name, x in worth.items()))
            for weights, power in ((once, 0), (once, 1), (twice, 0), (twice, 1), (twice, 2))
        )
        return self.of_mean(Moments(*moments), (0.0, max(worth.values())))

    def of_share(self, events: Iterable[str], others: Iterable[str]) -> Range:
        return self.of_tallies({**dict.fromkeys(events, 1.0), **dict.fromkeys(others, 0.0)})


class Measure(ABC):
    """`reads_ranks` asks for each group's scores in order, which no sum can stand for."""

    reads_ranks = False

    def __init__(self, metric: Metric) -> None:
        self.metric = metric
        self.kind = metric.kind

    def on(self, sums: PartialSums) -> "Measure":
        """The measure that fits these sums, if that depends on the data."""
        return self

    def statistics(self) -> list[Statistic]:
        """What a table must sum for the value. The limits need these twice weighted too."""
        return [tally(name) for name in self.kind.tallies]

    def spread(self) -> list[Statistic]:
        """What else a table must sum for the limits."""
        return []

    def parts(self) -> list[Statistic]:
        """Under `cluster by`, the limits need the product of each two of these."""
        return self.statistics()

    def value_inputs(self) -> list[Statistic]:
        """Every statistic that `value` reads."""
        return self.statistics()

    def limit_inputs(self, units: Units) -> list[Statistic]:
        """Every statistic that `limits` reads, but for the largest weight, which is 1 if absent."""
        return _with_second_moments(self.value_inputs(), units)

    @abstractmethod
    def value(self, sums: Sums) -> Floats: ...

    @abstractmethod
    def limits(self, sampling: Sampling) -> Range: ...

    def denominator(self, sums: Sums) -> Floats | None:
        """The weight of the rows, if the metric is a mean over some."""
        return None

    @property
    def bounds(self) -> tuple[float, float]:
        """The range to which a linear estimate is clipped."""
        low, high = self.kind.bounds
        return low, max(self.metric.costs, default=high)

    def rounding(self, sums: Sums) -> Floats | float:
        """The most that reading a very large table can have moved the value."""
        return 0.0

    def payoffs(self) -> list[Payoffs]:
        """The means, linear in the decisions, of which the metric is the average."""
        raise Untrainable(f"`{self.metric.name}` is not linear in the decision rates")

    def may_stand_in(self, stated: Floats, counts: PartialSums, is_all_zero: bool) -> Mask | bool:
        """Where a frame's value may be a library's 0 for one that is undefined."""
        return np.asarray(stated == 0)


class _NeverAStandIn(Measure):
    def may_stand_in(self, stated: Floats, counts: PartialSums, is_all_zero: bool) -> Mask | bool:
        return False


class Count(_NeverAStandIn):
    def value_inputs(self) -> list[Statistic]:
        return [SIZE if self.kind.name == "inverse_size" else Statistic(self.kind.name)]

    def limit_inputs(self, units: Units) -> list[Statistic]:
        return self.value_inputs()

    def value(self, sums: Sums) -> Floats:
        if self.kind.name == "inverse_size":
            return divide(1.0, sums[SIZE])
        return sums[Statistic(self.kind.name)]

    def limits(self, sampling: Sampling) -> Range:
        return Range(self.value(sampling.sums), self.value(sampling.sums))


class Proportion(Measure):
    def counts(self, sums: Sums) -> tuple[Floats, Floats]:
        """The events, and the denominator."""
        return tallied(sums, self.kind.events), tallied(sums, self.kind.tallies)

    def denominator(self, sums: Sums) -> Floats:
        return tallied(sums, self.kind.tallies)

    def people_among(self, counts: PartialSums) -> Floats | None:
        """The denominator in people, if that is the positives or negatives and they are counted."""
        people = _BY_LABEL.get(frozenset(self.kind.tallies))
        return counts[people] if people and people in counts else None

    def value(self, sums: Sums) -> Floats:
        return _share(*self.counts(sums))

    def limits(self, sampling: Sampling) -> Range:
        return sampling.of_share(self.kind.events, self.kind.others)

    def payoffs(self) -> list[Payoffs]:
        if self.kind.is_own:
            raise Untrainable(f"training does not aim at the policy's own `{self.metric.name}`")
        worth = {**dict.fromkeys(self.kind.others, 0.0), **dict.fromkeys(self.kind.events, 1.0)}
        return _payoffs(worth) or super().payoffs()

    def may_stand_in(self, stated: Floats, counts: PartialSums, is_all_zero: bool) -> Mask | bool:
        if self.kind.is_own:
            return False
        facts = TALLIES[self.kind.events[0]].facts
        if len(facts) == 1:  # the denominator is everybody; all zeros suggest a wrong class
            return is_all_zero and "decision" in facts
        if (people := self.people_among(counts)) is None:
            return super().may_stand_in(stated, counts, is_all_zero)
        # People in the denominator may weigh nothing; a frame that counts them is believed.
        return np.asarray(people == 0)


class Mean(_NeverAStandIn):
    def statistics(self) -> list[Statistic]:
        return self.parts() if self.kind.among else [total(self.kind)]

    def spread(self) -> list[Statistic]:
        is_open = np.isinf(self.kind.bounds).any()
        counted = [size_of(self.kind)] if self.kind.among else []
        return [squares(self.kind), *(extremes(self.kind) if is_open else ()), *counted]

    def parts(self) -> list[Statistic]:
        return [weight_of(self.kind), total(self.kind)]

    def value_inputs(self) -> list[Statistic]:
        return self.parts()

    def limit_inputs(self, units: Units) -> list[Statistic]:
        inputs = [*_with_second_moments(self.parts(), "rows"), *self.spread()]
        if units == "clusters":
            inputs += _with_second_moments(self.parts(), units)
        elif units == "rows" and np.isinf(self.kind.bounds).any():
            inputs.append(SIZE)
        return inputs

    def value(self, sums: Sums) -> Floats:
        return divide(sums[total(self.kind)], self.denominator(sums))

    def denominator(self, sums: Sums) -> Floats:
        return sums[weight_of(self.kind)]

    def limits(self, sampling: Sampling) -> Range:
        sums = sampling.sums
        weight, summed = self.parts()
        moments = Moments(
            sums[weight],
            sums[summed],
            sums[weight.twice_weighted],
            sums[summed.twice_weighted],
            sums[squares(self.kind)],
        )
        if sampling.units == "clusters":
            moments = sampling.of_clusters({weight: 1.0}, {summed: 1.0})
        support, least_rows = self.support(sums)
        limits = sampling.of_mean(moments, support)
        if not np.any(least_rows):
            return limits
        return only_where(sampling.evidence(moments, size_of(self.kind)) >= least_rows, limits)

    def support(self, sums: Sums) -> tuple[Support, Floats | float]:
        """The range of a row's number, and the least rows from which that gives any limits."""
        if not np.isinf(self.kind.bounds).any():
            return self.kind.bounds, 0.0
        # The range is not known, so the range seen in all rows is stretched by its own width.
        least, greatest = (sums[statistic] for statistic in extremes(self.kind))
        width = greatest - least
        chances = (least >= 0) & (greatest <= 1) & (self.kind == METRICS["mean_score"])
        floor = np.where(chances, 0, np.maximum(least - width, self.kind.bounds[0]))
        least_rows = np.where(chances, 0, np.where(width > 0, LEAST_ROWS_FOR_OPEN_MEAN, np.inf))
        return (floor, np.where(chances, 1, greatest + width)), least_rows


class RatioOfSums(_NeverAStandIn):
    """Its sums are those of three means: of the numerator, the denominator, and their product."""

    def __init__(self, metric: Metric) -> None:
        super().__init__(metric)
        assert self.kind.recipe
        top, bottom = self.kind.recipe.numbers
        self._sides = self.kind.mean_of("top", top), self.kind.mean_of("bottom", bottom)
        both = self.kind.mean_of("product", Applied("*", (top, bottom)))
        self._products = Statistic(f"products_{self.kind.name}", Term(2, both), both.among)

    def statistics(self) -> list[Statistic]:
        return list(map(total, self._sides))

    def spread(self) -> list[Statistic]:
        top, bottom = self._sides
        return [
            squares(top),
            self._products,
            squares(bottom),
            extremes(top)[1],
            extremes(bottom)[1],
        ]

    def limit_inputs(self, units: Units) -> list[Statistic]:
        if units != "clusters":
            return [*self.statistics(), *self.spread()]
        return [
            *_with_second_moments(self.parts(), units),
            *map(largest_in_a_cluster, self.parts()),
        ]

    def value(self, sums: Sums) -> Floats:
        return divide(*(sums[statistic] for statistic in self.statistics()))

    def denominator(self, sums: Sums) -> Floats:
        return sums[self.statistics()[1]]

    def limits(self, sampling: Sampling) -> Range:
        *summed, top, bottom = (sampling.sums[each] for each in self.limit_inputs(sampling.units))
        heaviest = 1.0 if sampling.units == "clusters" else sampling.sums[MAX_WEIGHT]
        sums = RatioSums._make([*summed, top * heaviest, bottom * heaviest])
        return ratio_limits(sums, sampling.risk, sampling.growth)


class Macro(_NeverAStandIn):
    """The mean of a metric over the classes."""

    def __init__(self, metric: Metric) -> None:
        super().__init__(metric)
        self._of_one = measure_of(metric_named(self.kind.of_each_class))
        self._numbers = range(self.kind.classes)

    def statistics(self) -> list[Statistic]:
        tallies = self._of_one.statistics()
        return [of_class(statistic, number) for number in self._numbers for statistic in tallies]

    def value(self, sums: Sums) -> Floats:
        values = [self._of_one.value(_OneClass(sums, number)) for number in self._numbers]
        return np.asarray(np.mean(values, axis=0))

    def limits(self, sampling: Sampling) -> Range:
        # Rates among the rows of one outcome, or of one decision, share no row between classes.
        tallies = [TALLIES[name].facts for name in self._of_one.kind.tallies]
        are_apart = any(all(facts.get(fact) for facts in tallies) for fact in ("label", "decision"))
        risk = sampling.risk if are_apart else sampling.risk / self.kind.classes
        parts = []
        for number in self._numbers:
            sums = _OneClass(sampling.sums, number)
            limits = self._of_one.limits(replace(sampling, sums=sums, risk=risk))
            parts.append((self._of_one.value(sums), limits))
        if are_apart:
            return combined(self.value(sampling.sums), parts, scale=1 / self.kind.classes)
        return Range(*np.mean([limits for _, limits in parts], axis=0))


@dataclass(frozen=True)
class _OneClass:
    sums: Sums
    number: int

    def __getitem__(self, statistic: Statistic) -> Floats:
        return self.sums[of_class(statistic, self.number)]


class BalancedAccuracy(Measure):
    def on(self, sums: PartialSums) -> Measure:
        """Among more than two classes of which none is positive, it is `macro(tpr)`."""
        if tally("tp") in sums or self.kind.of_model:
            return self
        classes = next(number for number in count() if of_class(tally("tp"), number) not in sums)
        return Macro(Metric(over_classes(METRICS["tpr"], classes))) if classes else self

    @property
    def halves(self) -> list[Proportion]:
        halves = map(metric_named, ("tpr", "tnr"))
        of_baseline = (Metric(OF_BASELINE[name]) for name in ("tpr", "tnr"))
        return [*map(Proportion, of_baseline if self.kind.of_model else halves)]

    def limit_inputs(self, units: Units) -> list[Statistic]:
        return [statistic for half in self.halves for statistic in half.limit_inputs(units)]

    def value(self, sums: Sums) -> Floats:
        return np.asarray(sum(half.value(sums) for half in self.halves) / 2)

    def limits(self, sampling: Sampling) -> Range:
        parts = [(half.value(sampling.sums), half.limits(sampling)) for half in self.halves]
        if sampling.units == "clusters":  # a cluster may hold both outcomes, and tie the halves
            return Range(*np.mean([limits for _, limits in parts], axis=0))
        return combined(self.value(sampling.sums), parts, scale=0.5)

    def payoffs(self) -> list[Payoffs]:
        return [payoffs for half in self.halves for payoffs in half.payoffs()]

    def may_stand_in(self, stated: Floats, counts: PartialSums, is_all_zero: bool) -> Mask | bool:
        if POSITIVES not in counts or NEGATIVES not in counts:
            return True
        return np.asarray(np.minimum(counts[POSITIVES], counts[NEGATIVES]) == 0)


class F1(Measure):
    def value(self, sums: Sums) -> Floats:
        twice = tallied(sums, self.kind.events * 2)
        return _share(twice, twice + tallied(sums, self.kind.others))

    def limits(self, sampling: Sampling) -> Range:
        low, high = sampling.of_share(self.kind.events, self.kind.others)
        return Range(2 * low / (1 + low), 2 * high / (1 + high))


class Cost(_NeverAStandIn):
    @property
    def _worth(self) -> dict[str, float]:
        return dict(zip(self.kind.tallies, (*self.metric.costs, 0.0, 0.0), strict=True))

    def denominator(self, sums: Sums) -> Floats:
        return tallied(sums, self._worth)

    def limit_inputs(self, units: Units) -> list[Statistic]:
        return super().limit_inputs(units) if any(self.metric.costs) else self.value_inputs()

    def value(self, sums: Sums) -> Floats:
        rows = tallied(sums, [self.kind.others[0], *self.kind.events, self.kind.others[1]])
        fp, fn = (
            self._worth[error] * divide(tallied(sums, [error]), rows) for error in self.kind.events
        )
        return fp + fn

    def limits(self, sampling: Sampling) -> Range:
        if any(self.metric.costs):
            return sampling.of_tallies(self._worth)
        return Range(self.value(sampling.sums), self.value(sampling.sums))

    def payoffs(self) -> list[Payoffs]:
        return _payoffs(self._worth)


class Auc(_NeverAStandIn):
    reads_ranks = True

    def value_inputs(self) -> list[Statistic]:
        return [Statistic("auc")]

    def limit_inputs(self, units: Units) -> list[Statistic]:
        # Where the rows' squared weights were not summed, neither were those of the scores.
        return [*self.value_inputs(), WEIGHT.twice_weighted, *map(Statistic, RANK_MOMENTS)]

    def value(self, sums: Sums) -> Floats:
        return sums[Statistic("auc")]

    def rounding(self, sums: Sums) -> Floats | float:
        return sums[Statistic("binning_error")]

    def limits(self, sampling: Sampling) -> Range:
        sums = sampling.sums
        auc = self.value(sums)
        parts = []
        for side in ("positive", "negative"):
            names = ("weight", "w2_weight", "w2_sum", "squares")
            weight, *second = (sums[Statistic(f"{side}_{name}")] for name in names)
            parts.append((auc, sampling.of_mean(Moments(weight, weight * auc, *second))))
        low, high = combined(auc, parts)
        return Range(np.maximum(low, 0), np.minimum(high, 1))


class CalibrationError(_NeverAStandIn):
    """The largest mean of ±(score - label) over all ways to sign the bins."""

    _SQUARES = total(METRICS["brier"])

    def statistics(self) -> list[Statistic]:
        return [self._SQUARES, *MISSES]

    def spread(self) -> list[Statistic]:
        return [squares(METRICS["brier"])]

    def value_inputs(self) -> list[Statistic]:
        return [WEIGHT, *MISSES]

    def limit_inputs(self, units: Units) -> list[Statistic]:
        return [*self.value_inputs(), WEIGHT.twice_weighted, self._SQUARES.twice_weighted]

    def value(self, sums: Sums) -> Floats:
        return divide(np.abs([sums[miss] for miss in MISSES]).sum(axis=0), sums[WEIGHT])

    def limits(self, sampling: Sampling) -> Range:
        sums = sampling.sums
        error = self.value(sums)
        once, twice = sums[WEIGHT], sums[WEIGHT.twice_weighted]
        squared = sums[self._SQUARES.twice_weighted]
        moments = Moments(once, once * error, twice, twice * error, squared)
        all_signs = replace(sampling, risk=sampling.risk / 2**CALIBRATION_BINS)
        low = all_signs.of_mean(moments, (-1.0, 1.0)).low
        return Range(np.maximum(low, 0), sampling.of_mean(moments, (-1.0, 1.0)).high)


MEASURES: dict[Formula | str, type[Measure]] = {
    Formula.COUNT: Count,
    Formula.PROPORTION: Proportion,
    Formula.MEAN: Mean,
    Formula.RATIO: RatioOfSums,
    Formula.MACRO: Macro,
    "balanced_accuracy": BalancedAccuracy,
    "f1": F1,
    "cost": Cost,
    "auc": Auc,
    "calibration_error": CalibrationError,
}


def measure_of(metric: Metric) -> Measure:
    formula, name = metric.kind.formula, metric.kind.of_model or metric.kind.name
    return MEASURES[name if formula is Formula.OTHER else formula](metric)


def _with_second_moments(statistics: list[Statistic], units: Units) -> list[Statistic]:
    if units == "clusters":
        pairs = combinations_with_replacement(statistics, 2)
        return [*statistics, *(product(*pair) for pair in pairs)]
    return [*statistics, *(statistic.twice_weighted for statistic in statistics)]


def _share(events: Floats, among: Floats) -> Floats:
    """A linear estimate can put a denominator below 0, or leave a rounding error for 0."""
    return divide(events, np.where(among > 1e-9 * np.abs(events), among, np.nan))


def tallied(sums: Sums, names: Iterable[str]) -> Floats:
    return np.asarray(sum(sums[tally(name)] for name in names))


def _payoffs(worth: Mapping[str, float]) -> list[Payoffs]:
    """There are none if a decision moves a row into or out of the mean, which is not linear."""

    def of_row(label: bool, decision: bool) -> float | None:
        row = {"label": label, "decision": decision, "correct": label == decision}.items()
        return next((x for name, x in worth.items() if TALLIES[name].facts.items() <= row), None)

    by_label: list[tuple[float, float] | None] = []
    for label in (False, True):
        rejected, selected = of_row(label, False), of_row(label, True)
        if (rejected is None) != (selected is None):
            return []
        by_label.append(None if rejected is None or selected is None else (rejected, selected))
    return [tuple(by_label)] if any(by_label) else []
