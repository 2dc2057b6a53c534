"""The result of a trade-off, as users hold it."""

from typing import Any

import msgspec

from fairpolicy.report import json
from fairpolicy.report.document import Medium, Report
from fairpolicy.report.reportable import Reportable
from fairpolicy.tools.tradeoff.outline import outline
from fairpolicy.tools.tradeoff.records import TradeoffRecord


class Tradeoff(Reportable):
    """What each cut-off and limit would cost. It has no verdict, and `print` shows it.

    Examples
    --------
    >>> import fairpolicy
    >>> policy = fairpolicy.load("credit.fair")
    >>> tradeoff = policy.tradeoff("credit_predictions.csv", limits=["5%", "10%"])
    >>> [row["limit"] for row in tradeoff.limits]
    [0.05, 0.1]
    """

    _noun = "a trade-off"
    _answer = "best_cutoff"

    def __init__(self, record: TradeoffRecord) -> None:
        self._record = record

    @property
    def cutoffs(self) -> list[dict[str, Any]]:
        """Each `cutoff` with its `verdict`, the rules' `values`, `objective` and `selected`."""
        return list(msgspec.to_builtins(self._record.cutoffs))

    @property
    def best_cutoff(self) -> float | None:
        """The best that passes, by the objective. It never gives everybody one decision."""
        return self._record.best_cutoff

    @property
    def limits(self) -> list[dict[str, Any]]:
        """Each `limit` with its `best_cutoff`, its `cost` and the decisions that are `changed`."""
        return list(msgspec.to_builtins(self._record.limits))

    @property
    def rows_needed(self) -> dict[str, Any] | None:
        """The `outlook`, and `plans` with the `rows` for a pass. None for retrained models."""
        needed = self._record.rows_needed
        return dict(msgspec.to_builtins(needed)) if needed else None

    def to_dict(self) -> dict[str, Any]:
        """The trade-off as `--format json` gives it."""
        return json.as_dict(self._record)

    def to_html(self) -> str:
        """One self-contained page, on which the cut-off and the limit can be moved."""
        return self._render("html")

    def __repr__(self) -> str:
        return f"<Tradeoff: best cut-off {self.best_cutoff}, {len(self._record.limits)} limits>"

    def _outline(self, medium: Medium) -> Report:
        return outline(self._record, medium)
