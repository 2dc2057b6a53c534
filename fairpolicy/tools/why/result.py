"""The result of `why`, as users hold it."""

from typing import Any

import msgspec

from fairpolicy.errors import counted
from fairpolicy.report import json
from fairpolicy.report.document import Medium, Report
from fairpolicy.report.reportable import Reportable
from fairpolicy.tools.why.outline import outline
from fairpolicy.tools.why.records import WhyRecord


class Why(Reportable):
    """What `Policy.why` or `Policy.why_model` found. It has no verdict, and `print` shows it.

    Examples
    --------
    >>> import fairpolicy
    >>> gap = fairpolicy.load("credit.fair").why("credit_predictions.csv", ["sex"]).gaps[0]
    >>> gap["rule"], gap["groups"], gap["features"][0]["feature"]
    ('equal_opportunity', [['under 25'], ['25 or over']], 'sex')
    """

    _noun = "an explanation"
    _answer = "gaps"

    def __init__(self, record: WhyRecord) -> None:
        self._record = record

    @property
    def gaps(self) -> list[dict[str, Any]]:
        """Each with its `rule`, `groups`, `gap` and `features`.

        The features have the largest first, each with its `feature`, and the part `explained`.
        """
        return list(msgspec.to_builtins(self._record.gaps))

    def to_dict(self) -> dict[str, Any]:
        """The explanation as `--format json` gives it."""
        return json.as_dict(self._record)

    def to_html(self) -> str:
        """One self-contained page."""
        return self._render("html")

    def __repr__(self) -> str:
        return f"<Why: {counted(len(self._record.gaps), 'gap')}>"

    def _outline(self, medium: Medium) -> Report:
        return outline(self._record, medium)
