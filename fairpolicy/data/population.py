"""Metrics from sums, for some pools of rows: the groups, a whole stratum, or each group's rest."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from fairpolicy.data.cells import CALIBRATION_BINS, Cells, Floats, Mask, Sums
from fairpolicy.data.ranking import ScoreCounts, auc_sums
from fairpolicy.errors import DataError
from fairpolicy.language.expressions import Metric
from fairpolicy.language.metrics import FROM_SIZE, Formula

BUILD_FRAME = "policy.frame(y_true=…, y_pred=…, sensitive_features=…)"
_BY_LABEL = {frozenset({"tp", "fn"}): "positives", frozenset({"fp", "tn"}): "negatives"}


def divide(above: Floats, below: Floats) -> Floats:
    """NaN where the quotient is not finite."""
    with np.errstate(all="ignore"):
        return finite(np.divide(above, below))


def finite(values: Floats) -> Floats:
    return np.where(np.isfinite(values), values, np.nan)


@dataclass(frozen=True)
class Population:
    """Each array has one entry a pool. `about` ends the sentence "the frame cannot give …"."""

    cells: Cells
    length: int
    sums: Sums
    given: Sums = field(default_factory=dict)
    scores: Callable[[], Iterable[ScoreCounts]] | None = None
    about: str = ""
    _metrics: dict[Metric, Floats] = field(default_factory=dict, init=False, repr=False)

    def metric(self, metric: Metric) -> Floats:
        if metric not in self._metrics:
            values = self.derived(metric)
            if values is None:
                values = self.given.get(metric.name)
            if values is None:
                raise self.cannot_give(metric)
            self._metrics[metric] = finite(values)
        return self._metrics[metric]

    def has(self, metric: Metric) -> bool:
        known = metric in self._metrics or metric.name in self.given
        return known or self.derived(metric) is not None

    def binning_error(self, metric: Metric) -> Floats:
        """The most that counting scores in bins can have moved the metric."""
        binned = metric.name == "auc" and self.scores is not None
        return self.ranked["error"] if binned else np.zeros(self.length)

    def derived(self, metric: Metric) -> Floats | None:
        """None when the sums do not hold the metric."""
        try:
            if metric.kind.formula is Formula.COUNT:
                if metric.name == "inverse_size":
                    return divide(np.ones(self.length), self.sums["size"])
                return self.sums[metric.name]
            if metric.kind.formula is Formula.MEAN:
                return divide(self.sums[f"sum_{metric.name}"], self.sums["weight"])
            if metric.kind.formula is Formula.PROPORTION:
                return self._share(metric.kind.events, metric.kind.others)
            values: Floats = getattr(self, f"_{metric.kind.name}")(*metric.costs)
        except KeyError:
            return None
        return values

    def tally(self, names: Iterable[str], prefix: str = "") -> Floats:
        return sum((self.sums[f"{prefix}n_{name}"] for name in names), np.zeros(self.length))

    def counts(self, proportion: Metric) -> tuple[Floats, Floats] | None:
        """A proportion's events and its denominator."""
        kind = proportion.kind
        if all(f"n_{tally}" in self.sums for tally in kind.tallies):
            return self.tally(kind.events), self.tally(kind.tallies)
        if self.cells.origin == "example":
            among = self._denominator(proportion)
            among = self.sums["size"] if among is None else among
            return self.metric(proportion) * among, among
        return None

    def required_counts(self, proportion: Metric, purpose: str) -> tuple[Floats, Floats]:
        counts = self.counts(proportion)
        if counts is None:
            raise DataError(
                f"{purpose} needs the counts behind `{proportion.name}`, and the frame has none",
                "build it with MetricFrame(metrics=policy.metrics, …)",
            )
        return counts

    def doubtful(self, metric: Metric) -> Mask:
        """Where a frame's value may be a library's stand-in for an undefined one."""
        nowhere = np.zeros(self.length, dtype=bool)
        if self.cells.origin != "frame" or self.derived(metric) is not None:
            return nowhere
        name, values = metric.kind.name, self.metric(metric)
        if name == "selection_rate":
            return nowhere | (not np.nan_to_num(self.cells.given[name]).any())
        if name == "balanced_accuracy":
            by_label = [self.sums.get(count, nowhere) for count in _BY_LABEL.values()]
            return np.asarray(np.min(by_label, axis=0) == 0)
        if name == "f1" or _is_conditional(metric):
            among = self._denominator(metric)
            # With sample weights, people in the denominator may still weigh nothing; a frame
            # that counts them is taken at its word.
            return np.asarray(values == 0 if among is None else among == 0)
        return nowhere

    @cached_property
    def ranked(self) -> Sums:
        """`auc_sums` of each pool. Raises KeyError without scores, as absent sums do."""
        if self.scores is None:
            raise KeyError("auc")
        pools = [auc_sums(counts) for counts in self.scores()]
        assert self.cells.scores is not None
        names = pools[0] if pools else auc_sums(self.cells.scores.take(np.arange(0)))
        return {name: np.array([pool[name] for pool in pools]) for name in names}

    def _denominator(self, metric: Metric) -> Floats | None:
        return self.sums.get(_BY_LABEL.get(frozenset(metric.kind.tallies), ""))

    def _share(self, events: Iterable[str], others: Iterable[str]) -> Floats:
        count = self.tally(events)
        return divide(count, count + self.tally(others))

    def _balanced_accuracy(self) -> Floats:
        return (self._share(["tp"], ["fn"]) + self._share(["tn"], ["fp"])) / 2

    def _f1(self) -> Floats:
        return self._share(["tp", "tp"], ["fp", "fn"])

    def _cost(self, fp: float, fn: float) -> Floats:
        rows = self.tally(["tp", "fp", "fn", "tn"])
        return fp * divide(self.tally(["fp"]), rows) + fn * divide(self.tally(["fn"]), rows)

    def _auc(self) -> Floats:
        return self.ranked["auc"]

    def _calibration_error(self) -> Floats:
        misses = np.abs([self.sums[f"miss_{at}"] for at in range(CALIBRATION_BINS)])
        return divide(misses.sum(axis=0), self.sums["weight"])

    def cannot_give(self, metric: Metric) -> DataError:
        if metric.name in FROM_SIZE:
            return DataError(
                "the policy needs each group's size, and a MetricFrame does not keep it",
                'add "count": fairlearn.metrics.count to the frame\'s metrics, pass sizes=, or '
                "use MetricFrame(metrics=policy.metrics, …)",
            )
        if metric.name in self.cells.given:
            fix = f"use {BUILD_FRAME}, or check the table of predictions"
            if metric.is_own:
                fix = f"check a table that has the column {metric.name}"
            elif metric.name != "auc":
                fix = "build it with MetricFrame(metrics=policy.metrics, …)"
            return DataError(f"the frame cannot give `{metric.name}` {self.about}", fix)
        entry = f'**policy.metrics, "{metric.name}": your_function'
        return DataError(
            f"the policy reads `{metric.name}`, and the frame has no such column",
            f"build it with MetricFrame(metrics={{{entry}}}, …)"
            if metric.is_own
            else f"build it with MetricFrame(metrics=policy.metrics, …), or with {BUILD_FRAME}",
        )


def _is_conditional(metric: Metric) -> bool:
    """A rate whose denominator is only some of a group's rows."""
    events = metric.kind.events
    return metric.kind.formula is Formula.PROPORTION and events[0] in {"tp", "fp", "fn", "tn"}
