"""A comparison of models, as users hold it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from fairpolicy.report.document import Medium, Report
from fairpolicy.report.reportable import Reportable
from fairpolicy.result import Result
from fairpolicy.tools.compare import records, sections
from fairpolicy.tools.compare.outline import outline
from fairpolicy.tools.compare.study import Study

if TYPE_CHECKING:
    import pandas as pd


class Comparison(Reportable):
    """What `fairpolicy.compare` found. `print(comparison)` shows it as the command line does.

    Attributes
    ----------
    results : dict
        Each model's `Result`, by name.
    verdicts : dict
        Each model's verdict, by name.
    winner_depends_on_design : bool or None
        Whether, in some ranking, no model is first under every design. None if nothing is ranked.

    Examples
    --------
    >>> import fairpolicy, pandas as pd
    >>> table = pd.read_csv("credit_predictions.csv").eval("lenient = y_score >= 0.4")
    >>> fairpolicy.compare("credit.fair", table, y_pred=["y_pred", "lenient"]).verdicts
    {'y_pred': 'fail', 'lenient': 'fail'}
    """

    _noun = "a comparison"
    _answer = "verdicts"

    def __init__(self, study: Study, results: dict[str, Result]) -> None:
        self._study = study
        self._results = results

    @property
    def results(self) -> dict[str, Result]:
        return dict(self._results)

    @property
    def verdicts(self) -> dict[str, str]:
        return {name: result.verdict for name, result in self._results.items()}

    @property
    def winner_depends_on_design(self) -> bool | None:
        return self._study.winner_depends_on_design

    @property
    def scores(self) -> pd.DataFrame:
        """One row for each model on each rule and score, with its change from the baseline."""
        return records.frame(self._study, "scores")

    @property
    def ranks(self) -> pd.DataFrame:
        """One row for each model under each design. Rank 1 is best; NaN is undefined."""
        return records.frame(self._study, "ranks")

    @property
    def kendall_tau(self) -> pd.DataFrame:
        """One row for each pair of designs, with Kendall's tau-b between their rankings."""
        return records.frame(self._study, "kendall_tau")

    @property
    def reversals(self) -> pd.DataFrame:
        """One row for each pair of models whose order depends on the design."""
        return records.frame(self._study, "reversals")

    def to_dict(self) -> dict[str, Any]:
        """The comparison as `--format json` gives it. Undefined values are None."""
        return records.as_dict(self._study)

    def to_markdown(self) -> str:
        """A summary for a pull request."""
        return self._render("markdown")

    def to_html(self) -> str:
        """One self-contained page, with a rank chart."""
        return self._render("html")

    def __repr__(self) -> str:
        return f"<Comparison: {sections.headline(self._study)}>"

    def _outline(self, medium: Medium) -> Report:
        return outline(self._study, medium)
