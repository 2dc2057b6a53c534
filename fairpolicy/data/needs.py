"""What must be read from the data to answer a policy."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from fairpolicy.language.expressions import Metric
from fairpolicy.language.metrics import TALLIES, Formula

# These read labels and predictions as numbers; all others read them as classes.
REGRESSION = frozenset({"mae", "mse", "mean_prediction"})
_ANY_CLASSES = frozenset({"accuracy", "error_rate"})


@dataclass(frozen=True)
class Needs:
    """`spread` asks for the second moments that intervals are built from."""

    metrics: tuple[Metric, ...]
    spread: bool

    def reads(self, *names: str) -> bool:
        return any(metric.kind.name in names for metric in self.metrics)

    def reader_of(self, role: str) -> Metric | None:
        """The first metric that reads the input `role`."""
        return next((metric for metric in self.metrics if role in metric.kind.inputs), None)

    @property
    def classes(self) -> set[str]:
        """Which of y_true and y_pred are read as classes."""
        return _inputs(m for m in self.metrics if m.kind.name not in REGRESSION) - {"y_score"}

    @property
    def numbers(self) -> set[str]:
        scores = {"y_score"} if self.reader_of("y_score") else set()
        return scores | _inputs(m for m in self.metrics if m.kind.name in REGRESSION)

    @property
    def positive_class(self) -> bool:
        exempt = REGRESSION | _ANY_CLASSES
        return bool(_inputs(m for m in self.metrics if m.kind.name not in exempt) - {"y_score"})

    @property
    def own(self) -> tuple[str, ...]:
        return tuple(metric.name for metric in self.metrics if metric.is_own)

    @property
    def means(self) -> tuple[str, ...]:
        """Calibration takes its spread from the Brier score."""
        names = [metric.name for metric in self.metrics if metric.kind.formula is Formula.MEAN]
        return tuple(dict.fromkeys(names + ["brier"] * self.reads("calibration_error")))

    @property
    def tallies(self) -> tuple[str, ...]:
        read = {tally for metric in self.metrics for tally in metric.kind.tallies}
        if "y_pred" in self.classes and self.positive_class:
            read |= {"selected", "rejected"}  # to notice a model that selects nobody
        return tuple(tally for tally in TALLIES if tally in read)


def _inputs(metrics: Iterable[Metric]) -> set[str]:
    return {role for metric in metrics for role in metric.kind.inputs}
