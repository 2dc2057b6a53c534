"""The result of a scan, as users hold it."""

from typing import Any

import msgspec

from fairpolicy.report import json
from fairpolicy.report.document import Medium, Report
from fairpolicy.report.reportable import Reportable
from fairpolicy.tools.scan import sentences
from fairpolicy.tools.scan.outline import outline
from fairpolicy.tools.scan.records import ScanRecord


class Scan(Reportable):
    """What `Policy.scan` found. It has no verdict. `print(scan)` shows it as the command does.

    Examples
    --------
    >>> import fairpolicy
    >>> scan = fairpolicy.load("credit.fair").scan("credit_predictions.csv", ["sex", "age"])
    >>> scan.findings[0]["group"]
    {'age': 'under 25'}
    """

    _noun = "a scan"
    _answer = "findings"

    def __init__(self, record: ScanRecord) -> None:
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
        return self._render("html")

    def __repr__(self) -> str:
        return f"<Scan: {sentences.label(self._record).lower()}>"

    def _outline(self, medium: Medium) -> Report:
        return outline(self._record, medium)
