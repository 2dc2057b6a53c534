"""The result of a scan, as users hold it."""

from typing import Any

import msgspec

from fairpolicy.errors import FairPolicyError
from fairpolicy.report import json
from fairpolicy.tools.scan import outline as reports
from fairpolicy.tools.scan import sentences
from fairpolicy.tools.scan.records import Record


class Scan:
    """What `Policy.scan` found. It has no verdict. `print(scan)` shows it as the command does.

    Examples
    --------
    >>> import fairpolicy
    >>> scan = fairpolicy.load("credit.fair").scan("credit_predictions.csv", ["sex", "age"])
    >>> scan.findings[0]["group"]
    {'age': 'under 25'}
    """

    def __init__(self, record: Record) -> None:
        self._record = record

    @property
    def findings(self) -> list[dict[str, Any]]:
        """Worst first, each with its `group`, `size`, `value`, `rest`, `interval` and `lines`."""
        return list(msgspec.to_builtins(self._record.findings))

    def to_dict(self) -> dict[str, Any]:
        """The scan as `--format json` gives it."""
        return json.as_dict(self._record)

    def to_html(self) -> str:
        """One self-contained page."""
        return reports.page(self._record)

    def __bool__(self) -> bool:
        """Refused, so that `assert policy.scan(…)` cannot pass by accident."""
        raise FairPolicyError("a scan is neither true nor false", "read its `findings`")

    def __str__(self) -> str:
        return reports.text(self._record).rstrip("\n")

    def __repr__(self) -> str:
        return f"<Scan: {sentences.label(self._record).lower()}>"

    def _repr_html_(self) -> str:
        return reports.page(self._record, whole=False)

    def _render(self, form: str) -> str:
        if form == "json":
            return json.render(self.to_dict())
        return self.to_html() if form == "html" else str(self)
