"""What each mode makes of a group's value `a` and the value `b` that it is set against."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from fairpolicy._arrays import Floats, Ints, divide, finite, subtract
from fairpolicy.errors import DataError
from fairpolicy.inference import contrasts, standardized
from fairpolicy.inference.contrasts import Estimate
from fairpolicy.inference.fisher import MAX_TESTS, fisher
from fairpolicy.inference.layers import Combined
from fairpolicy.inference.means import HIGH, LOW, Range
from fairpolicy.inference.standardized import Counts, Sample
from fairpolicy.language.expressions import OPERATORS, Comparison, Shape
from fairpolicy.measures.forms import Pieces, Untrainable, not_convex, scaled
from fairpolicy.measures.pairs import Pairs

# Both sides' estimates, with limits at the given risk.
Sides = Callable[[float], tuple[Estimate, Estimate]]


def apply(a: Floats, symbol: str, b: Floats) -> Floats:
    if symbol in "+-":
        return subtract(a, b if symbol == "-" else -b)
    with np.errstate(all="ignore"):
        return finite(OPERATORS[symbol](a, b))


class Mode(ABC):
    """A `Contrast` of two values, or one that is `Standardized` by their spread."""

    def __init__(self, node: Comparison) -> None:
        self.node = node
        self.is_unordered = node.shape is Shape.PAIR

    @abstractmethod
    def convex(self, leads: list[Pieces], sign: int, from_top: bool) -> list[Pieces]:
        """`sign` times each value, from the forms of b - a. With `from_top`, b is the highest."""


class Contrast(Mode):
    """`rises` says that the value grows with `a`, while `b` is the higher of the two.

    `extreme` names the aggregation that only the outermost pairs can decide. One that
    `counts_people` is then multiplied by the group's denominator.
    """

    rises = True
    divides = False
    extreme = ""
    counts_people = False
    of_equals = 0.0  # the value for two equal sides

    @abstractmethod
    def value(self, a: Floats, b: Floats) -> Floats: ...

    @abstractmethod
    def directed(self, a: Estimate, b: Estimate, side: int) -> Floats:
        """A limit of the form that grows with `a` and falls with `b`."""

    def of_layers(self, combined: Combined) -> Floats:
        return self.value(combined.first.rate, combined.second.rate)

    def limit(self, sides: Sides, risk: float, side: int) -> Floats:
        return self.directed(*sides(risk), side)

    def band(self, b: Floats, limit: float, upper: bool) -> Range | None:
        """Where `a` must lie to keep to a limit, for a chart."""
        return None

    def closeness(self, limit: float, upper: bool) -> tuple[float, float] | None:
        """A share and a gap, if the limit means: lowest >= share * highest - gap."""
        return None


class Signed(Contrast):
    def value(self, a: Floats, b: Floats) -> Floats:
        return apply(a, "-", b)

    def directed(self, a: Estimate, b: Estimate, side: int) -> Floats:
        return contrasts.difference(a, b, side)

    def band(self, b: Floats, limit: float, upper: bool) -> Range | None:
        return beyond(b + limit, upper)

    def closeness(self, limit: float, upper: bool) -> tuple[float, float] | None:
        return (1.0, -limit) if not upper and limit <= 0 else None

    def convex(self, leads: list[Pieces], sign: int, from_top: bool) -> list[Pieces]:
        if from_top and sign > 0:
            raise not_convex(self.node)
        return [scaled(lead, -sign) for lead in leads]


class Gap(Signed):
    rises = False
    extreme = "max"

    def value(self, a: Floats, b: Floats) -> Floats:
        return np.abs(super().value(a, b))

    def limit(self, sides: Sides, risk: float, side: int) -> Floats:
        a, b = sides(risk if side == HIGH else risk / 2)
        return contrasts.absolute(Range(self.directed(a, b, LOW), self.directed(a, b, HIGH)), side)

    def band(self, b: Floats, limit: float, upper: bool) -> Range | None:
        return Range(b - limit, b + limit) if upper and limit >= 0 else None

    def closeness(self, limit: float, upper: bool) -> tuple[float, float] | None:
        return (1.0, limit) if upper and limit >= 0 else None

    def convex(self, leads: list[Pieces], sign: int, from_top: bool) -> list[Pieces]:
        if sign < 0:
            raise not_convex(self.node)
        return leads if from_top else [lead + scaled(lead, -1) for lead in leads]


class Ratio(Contrast):
    """For a pair it is the smaller over the larger. It is undefined if a side is negative."""

    divides = True
    extreme = "min"
    of_equals = 1.0

    def value(self, a: Floats, b: Floats) -> Floats:
        if self.is_unordered:
            a, b = np.minimum(a, b), np.maximum(a, b)
        return np.where((a < 0) | (b < 0), np.nan, apply(a, "/", b))

    def directed(self, a: Estimate, b: Estimate, side: int) -> Floats:
        return contrasts.ratio(a, b, side)

    def limit(self, sides: Sides, risk: float, side: int) -> Floats:
        if not self.is_unordered:
            return super().limit(sides, risk, side)
        a, b = sides(risk if side == LOW else risk / 2)
        both = self.directed(a, b, LOW), self.directed(b, a, LOW)
        return np.minimum(*both) if side == LOW else 1 / np.maximum(np.maximum(*both), 1)

    def band(self, b: Floats, limit: float, upper: bool) -> Range | None:
        if (b <= 0).any() or (upper and self.is_unordered):
            return None
        return beyond(b * limit, upper)

    def closeness(self, limit: float, upper: bool) -> tuple[float, float] | None:
        return (limit, 0.0) if not upper and 0 < limit <= 1 else None

    def convex(self, leads: list[Pieces], sign: int, from_top: bool) -> list[Pieces]:
        raise Untrainable(
            "a ratio is trained only where it, its `min` or its `max` is held to a number"
        )


class Shortfall(Contrast):
    rises = False
    counts_people = True

    def value(self, a: Floats, b: Floats) -> Floats:
        return apply(b, "-", a)

    def directed(self, a: Estimate, b: Estimate, side: int) -> Floats:
        return contrasts.difference(a, b, side)

    def limit(self, sides: Sides, risk: float, side: int) -> Floats:
        return -self.directed(*sides(risk), 1 - side)

    def convex(self, leads: list[Pieces], sign: int, from_top: bool) -> list[Pieces]:
        raise Untrainable("a shortfall grows with the table, so training limits a gap or a ratio")


class Flips(Mode):
    """It is no function of two values, but is summed set by set."""

    def convex(self, leads: list[Pieces], sign: int, from_top: bool) -> list[Pieces]:
        raise Untrainable("`flips` is not convex in the decision rates")


class Standardized(Mode):
    @abstractmethod
    def of_means(self, a: Sample, b: Sample) -> Floats: ...

    def convex(self, leads: list[Pieces], sign: int, from_top: bool) -> list[Pieces]:
        raise Untrainable(f"`{self.node.mode}` is not convex in the decision rates")


class StandardizedGap(Standardized):
    def of_means(self, a: Sample, b: Sample) -> Floats:
        return divide(np.abs(subtract(a.mean, b.mean)), standardized.pooled_deviation(a, b))

    def limit(self, sides: Sides, deviation: Estimate, risk: float, side: int) -> Floats:
        gap = Gap(self.node)
        a, b = sides(risk)
        low, high = (gap.limit(sides, risk, end) for end in (LOW, HIGH))
        return contrasts.ratio(Estimate(gap.value(a.point, b.point), low, high), deviation, side)


class SignificanceTest(Standardized):
    """It measures the evidence itself, so it is judged as it stands and has no limits."""

    @abstractmethod
    def of_counts(self, a: Counts, b: Counts) -> Floats: ...

    @abstractmethod
    def of_layers(self, combined: Combined) -> Floats: ...

    def of_pairs(self, a: Counts, b: Counts, pairs: Pairs) -> Floats:
        """Tests each of the first columns in `a` against the second in `b`."""
        return pairs.in_chunks(lambda some: self.of_counts(a.take(some.first), b.take(some.second)))


class Z(SignificanceTest):
    def of_counts(self, a: Counts, b: Counts) -> Floats:
        return standardized.pooled_z(a, b)

    def of_means(self, a: Sample, b: Sample) -> Floats:
        return standardized.welch_t(a, b)

    def of_layers(self, combined: Combined) -> Floats:
        return combined.z


class PValue(SignificanceTest):
    def of_counts(self, a: Counts, b: Counts) -> Floats:
        return fisher(*a, *b)

    def of_pairs(self, a: Counts, b: Counts, pairs: Pairs) -> Floats:
        """Among thousands of groups, those with the same counts are tested as one."""
        if len(a.events) > 1 or len(pairs.first) <= MAX_TESTS:
            return self.of_counts(a.take(pairs.first), b.take(pairs.second))
        distinct_a, kind_a = _distinct_counts(a)
        distinct_b, kind_b = _distinct_counts(b)
        is_tested = np.zeros((distinct_a.events.size, distinct_b.events.size), dtype=bool)
        is_tested[kind_a[pairs.first], kind_b[pairs.second]] = True
        _refuse_too_many_tests(int(is_tested.sum()))
        first, second = np.nonzero(is_tested)
        p_values = np.zeros(is_tested.shape)
        p_values[first, second] = self.of_counts(distinct_a.take(first), distinct_b.take(second))[0]
        return pairs.in_chunks(lambda some: p_values[None, kind_a[some.first], kind_b[some.second]])

    def of_means(self, a: Sample, b: Sample) -> Floats:
        return standardized.welch_p_value(a, b)

    def of_layers(self, combined: Combined) -> Floats:
        return standardized.normal_p_value(combined.z)

    def convex(self, leads: list[Pieces], sign: int, from_top: bool) -> list[Pieces]:
        raise Untrainable("a p-value is not convex in the decision rates")


def _distinct_counts(counts: Counts) -> tuple[Counts, Ints]:
    """The distinct whole counts among one stratum's groups, and each group's index among them."""
    halves = np.vstack([counts.events, counts.among - counts.events]).round()
    distinct, index = np.unique(halves, axis=1, return_inverse=True)
    return Counts(distinct[:1], distinct.sum(axis=0, keepdims=True)), index.ravel()


def _refuse_too_many_tests(count: int) -> None:
    if count > MAX_TESTS:
        raise DataError(
            f"p_value would need {count:,} exact tests, and the limit is {MAX_TESTS:,}",
            "test each group once with one_vs_rest(m, p_value), or use coarser groups",
        )


MODES: dict[str, type[Contrast | Standardized | Flips]] = {
    "gap": Gap,
    "signed": Signed,
    "ratio": Ratio,
    "shortfall": Shortfall,
    "p_value": PValue,
    "z": Z,
    "smd": StandardizedGap,
    "flips": Flips,
}


def mode_of(node: Comparison) -> Contrast | Standardized | Flips:
    return MODES[node.mode](node)


def beyond(edge: Floats, upper: bool) -> Range:
    endless = np.full(np.shape(edge), np.inf)
    return Range(-endless, edge) if upper else Range(edge, endless)
