"""What must be read from the data to answer a policy."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property

from fairpolicy.language.expressions import Metric, own_columns
from fairpolicy.language.metrics import METRICS, TALLIES, over_classes
from fairpolicy.measures.metrics import measure_of
from fairpolicy.measures.sums import MAX_WEIGHT, WEIGHT, Miss, Statistic, joint_tallies, tally


@dataclass(frozen=True)
class Needs:
    """`spread` asks for the second moments that confidence limits are built from.

    `as_classes` has the roles that the policy or the caller divides into classes. A metric that
    takes either reads those, and any that another metric reads so, as classes.
    """

    metrics: tuple[Metric, ...]
    spread: bool
    as_classes: frozenset[str] = frozenset()

    def reader_of(self, role: str) -> Metric | None:
        """The first metric that reads the input `role`."""
        return next((metric for metric in self.metrics if role in metric.kind.inputs), None)

    @cached_property
    def classes(self) -> set[str]:
        """Which of y_true, y_pred and y_baseline are read as classes."""
        return (_inputs(self._of_classes) | (self._either & self.as_classes)) - {"y_score"}

    @cached_property
    def numbers(self) -> set[str]:
        """The inputs that are read as numbers."""
        scores = {"y_score"} if self.reader_of("y_score") else set()
        regressions = (metric for metric in self.metrics if metric.kind.is_regression)
        return scores | _inputs(regressions) | (self._either - self.classes)

    @property
    def positive_class(self) -> bool:
        """Whether one class must be the positive one. Accuracy can be told among any classes."""
        one_sided = (
            metric
            for metric in self._of_classes
            if _facts(metric) != {"correct"} and not metric.kind.classes
        )
        return bool(_inputs(one_sided) - {"y_score"} or self._either & self.classes)

    def over_classes(self, classes: int) -> "Needs":
        """With `balanced_accuracy` as the mean true positive rate of so many classes."""
        macro = Metric(over_classes(METRICS["tpr"], classes))
        metrics = (macro if each.name == "balanced_accuracy" else each for each in self.metrics)
        return replace(self, metrics=tuple(metrics))

    @property
    def _of_classes(self) -> list[Metric]:
        kinds = ((metric, metric.kind) for metric in self.metrics)
        return [metric for metric, kind in kinds if not (kind.is_regression or kind.takes_either)]

    @property
    def _either(self) -> set[str]:
        return _inputs(metric for metric in self.metrics if metric.kind.takes_either)

    @property
    def own_columns(self) -> tuple[str, ...]:
        return own_columns(self.metrics)

    @property
    def ranks(self) -> bool:
        return any(measure_of(metric).reads_ranks for metric in self.metrics)

    @property
    def median(self) -> bool:
        return any("above_median" in _facts(metric) for metric in self.metrics)

    def statistics(self, weighted: bool) -> list[Statistic]:
        """Every sum that must be taken, but for the counts of people."""
        measures = list(map(measure_of, self.metrics))
        read = [statistic for measure in measures for statistic in measure.statistics()]
        if "y_pred" in self.classes and self.positive_class:
            read += [tally("selected"), tally("rejected")]  # to notice a model that selects nobody
        tallies = [statistic for statistic in map(tally, TALLIES) if statistic in read]
        once = list(dict.fromkeys([WEIGHT, *tallies, *read]))
        needed = list(once)
        if weighted:
            needed.append(MAX_WEIGHT)
        if weighted and self.spread:
            needed += [sum_.twice_weighted for sum_ in once if not isinstance(sum_, Miss)]
        if self.spread:
            needed += [statistic for measure in measures for statistic in measure.spread()]
        return list(dict.fromkeys(needed))

    def pairings(self, weighted: bool) -> list[Statistic]:
        """The sums that the limits of a change from the baseline need."""
        if not (self.spread and {"y_pred", "y_baseline"} <= self.classes):
            return []
        joint = joint_tallies("y_true" in self.classes)
        return [statistic.twice_weighted for statistic in joint] if weighted else joint


def _inputs(metrics: Iterable[Metric]) -> set[str]:
    return {role for metric in metrics for role in metric.kind.inputs}


def _facts(metric: Metric) -> set[str]:
    return {fact for name in metric.kind.tallies for fact in TALLIES[name].facts}
