"""What must be read from the data to answer a policy."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from fairpolicy.language.expressions import Metric
from fairpolicy.language.metrics import TALLIES
from fairpolicy.measures.metrics import measure_of
from fairpolicy.measures.sums import MAX_WEIGHT, WEIGHT, Miss, Statistic, joint_tallies, tally


@dataclass(frozen=True)
class Needs:
    """`spread` asks for the second moments that confidence limits are built from."""

    metrics: tuple[Metric, ...]
    spread: bool

    def reader_of(self, role: str) -> Metric | None:
        """The first metric that reads the input `role`."""
        return next((metric for metric in self.metrics if role in metric.kind.inputs), None)

    @cached_property
    def classes(self) -> set[str]:
        """Which of y_true, y_pred and y_baseline are read as classes."""
        return _inputs(m for m in self.metrics if not m.kind.is_regression) - {"y_score"}

    @cached_property
    def numbers(self) -> set[str]:
        scores = {"y_score"} if self.reader_of("y_score") else set()
        return scores | _inputs(m for m in self.metrics if m.kind.is_regression)

    @property
    def positive_class(self) -> bool:
        """Whether a decision is right can be told among any classes."""
        classed = (m for m in self.metrics if not m.kind.is_regression)
        return bool(_inputs(m for m in classed if _facts(m) != {"correct"}) - {"y_score"})

    @property
    def own(self) -> tuple[str, ...]:
        return tuple(metric.name for metric in self.metrics if metric.is_own)

    @property
    def ranks(self) -> bool:
        return any(measure_of(metric).reads_ranks for metric in self.metrics)

    @property
    def median(self) -> bool:
        return any("above_median" in _facts(metric) for metric in self.metrics)

    def statistics(self, weighted: bool) -> list[Statistic]:
        """All but the counts of people."""
        measures = list(map(measure_of, self.metrics))
        read = [statistic for measure in measures for statistic in measure.statistics()]
        if "y_pred" in self.classes and self.positive_class:
            read += [tally("selected"), tally("rejected")]  # to notice a model that selects nobody
        found = list(dict.fromkeys([WEIGHT, *(s for s in map(tally, TALLIES) if s in read), *read]))
        if weighted:
            twice = [s.twice_weighted for s in found if self.spread and not isinstance(s, Miss)]
            found += [MAX_WEIGHT, *twice]
        if self.spread:
            found += [statistic for measure in measures for statistic in measure.spread()]
        return list(dict.fromkeys(found))

    def pairings(self, weighted: bool) -> list[Statistic]:
        """What the limits of a change from the baseline need."""
        if not (self.spread and {"y_pred", "y_baseline"} <= self.classes):
            return []
        joint = joint_tallies("y_true" in self.classes)
        return [own.twice_weighted if weighted else own for own in joint]


def _inputs(metrics: Iterable[Metric]) -> set[str]:
    return {role for metric in metrics for role in metric.kind.inputs}


def _facts(metric: Metric) -> set[str]:
    return {fact for name in metric.kind.tallies for fact in TALLIES[name].facts}
