"""The result of a check, as users hold it."""

from __future__ import annotations

import copy
import os
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from fairpolicy.errors import FairPolicyError
from fairpolicy.report import formats, json, words
from fairpolicy.report.document import Medium, Report
from fairpolicy.report.reportable import ReportableVerdict
from fairpolicy.results.check import Check
from fairpolicy.results.outcome import Outcome

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class _Stored(NamedTuple):
    outcome: Outcome
    plain: json.Plain
    file: str | None = None


def load_result(path: str | os.PathLike[str]) -> Result:
    """Read a result that was stored as JSON, by this release or an earlier one.

    Its `to_dict()` equals the file. A damaged file or a newer schema raises `DataError`.

    Examples
    --------
    >>> import json, pathlib, fairpolicy
    >>> result = fairpolicy.load("credit.fair").check("credit_predictions.csv")
    >>> _ = pathlib.Path("result.json").write_text(json.dumps(result.to_dict()))
    >>> load_result("result.json").verdict
    'fail'
    """
    if not isinstance(path, str | os.PathLike):
        raise FairPolicyError(f"load_result takes a path, not a {type(path).__name__}")
    return Result(_Stored(*json.read(path), os.fspath(path)))


def result_of(outcome: Outcome) -> Result:
    return Result(_Stored(outcome, json.as_dict(outcome)))


class Result(ReportableVerdict):
    """What `Policy.check` found. `print(result)` shows it as the command line does.

    Attributes
    ----------
    verdict : str
        "pass", "fail" or "inconclusive".
    passed : bool
        True for "pass" alone. `bool(result)` is the same.

    Examples
    --------
    >>> import fairpolicy
    >>> result = fairpolicy.load("credit.fair").check("credit_predictions.csv")
    >>> result.passed, list(result.rules.verdict)
    (False, ['pass', 'fail', 'fail'])
    """

    def __init__(self, source: Check | _Stored) -> None:
        self._source = source
        self._file = source.file if isinstance(source, _Stored) else None

    @property
    def verdict(self) -> str:
        source = self._source
        return source.judgement.verdict if isinstance(source, Check) else source.outcome.verdict

    @property
    def notes(self) -> list[str]:
        """What was merged, dropped or assumed, and other things to know, cautions included."""
        return list(self._outcome.notes)

    @property
    def cautions(self) -> list[dict[str, str]]:
        """The notes that weaken the verdict, each as its `kind` and its `text`."""
        return [{"kind": caution.kind, "text": caution.text} for caution in self._outcome.cautions]

    @property
    def rules(self) -> pd.DataFrame:
        """One row for each rule on each grouping and stratum."""
        return self._frame("rules")

    @property
    def scores(self) -> pd.DataFrame:
        """One row for each one-number definition on each grouping and stratum."""
        return self._frame("scores")

    @property
    def groups(self) -> pd.DataFrame:
        """One row a group, ignored ones included, with its metrics."""
        return self._frame("groups")

    def to_dict(self) -> dict[str, Any]:
        """The result as `--format json` gives it. Undefined values are None."""
        if isinstance(self._source, _Stored):
            return copy.deepcopy(self._source.plain)
        return json.as_dict(self._charted)

    def to_markdown(self) -> str:
        """A summary for a pull request or a model card."""
        return self._render("markdown")

    def to_html(self) -> str:
        """One self-contained page."""
        return self._render("html")

    def plot(self) -> Figure:
        """The groups' values against the policy's limits."""
        from fairpolicy.report import charts

        with json.showing(self._file):
            return charts.plot(self._charted)

    def __repr__(self) -> str:
        return f"<Result {self.verdict}: {words.summary(self._outcome)}>"

    @property
    def _outcome(self) -> Outcome:
        return self._source.outcome

    @property
    def _charted(self) -> Outcome:
        return self._source.charted if isinstance(self._source, Check) else self._outcome

    # Each report is imported when it is asked for, since some load a large library.

    def _outline(self, medium: Medium) -> Report:
        from fairpolicy.report.check.outline import outline

        return outline(self._outcome if medium.is_terminal else self._charted, medium)

    def _render(self, form: str, colour: bool = False, verbose: bool = False) -> str:
        if form != "junit":
            return super()._render(form, colour, verbose)
        from fairpolicy.report import junit

        with json.showing(self._file):
            return junit.render(self._outcome)

    def _failure_text(self) -> str:
        from fairpolicy.report.check.outline import failures

        with json.showing(self._file):
            return formats.render(partial(failures, self._outcome), "text").rstrip("\n")

    def _frame(self, name: str) -> pd.DataFrame:
        from fairpolicy.report import dataframes

        with json.showing(self._file):
            return getattr(dataframes, name)(self._outcome)
