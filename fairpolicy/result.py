"""The result of a check, as users hold it."""

from __future__ import annotations

import copy
import importlib
import os
from typing import TYPE_CHECKING, Any, NamedTuple

from fairpolicy.errors import FairPolicyError, VerdictError
from fairpolicy.report import json, words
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


class Result:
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

    @property
    def verdict(self) -> str:
        source = self._source
        return source.judgement.verdict if isinstance(source, Check) else source.outcome.verdict

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    @property
    def notes(self) -> list[str]:
        """What was merged, dropped or assumed, and other things to know, cautions included."""
        return list(self._outcome.notes)

    @property
    def cautions(self) -> list[dict[str, str]]:
        """The notes that weaken the verdict, each as its `kind` and its `text`."""
        return [{"kind": own.kind, "text": own.text} for own in self._outcome.cautions]

    @property
    def rules(self) -> pd.DataFrame:
        """One row for each rule on each grouping and stratum."""
        return self._report("dataframes", "rules", self._outcome)

    @property
    def scores(self) -> pd.DataFrame:
        """One row for each one-number definition on each grouping and stratum."""
        return self._report("dataframes", "scores", self._outcome)

    @property
    def groups(self) -> pd.DataFrame:
        """One row a group, ignored ones included, with its metrics."""
        return self._report("dataframes", "groups", self._outcome)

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
        figure: Figure = self._report("charts", "plot", self._charted)
        return figure

    def raise_for_verdict(self) -> None:
        """Raise `VerdictError`, which is an `AssertionError`, unless the policy passed."""
        __tracebackhide__ = True  # pytest then shows the caller's line
        if not self.passed:
            raise VerdictError(self._report("text", "render_failures", self._outcome))

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return self._render("text").rstrip("\n")

    def __repr__(self) -> str:
        return f"<Result {self.verdict}: {words.summary(self._outcome)}>"

    def _repr_html_(self) -> str:
        return self._render("html", whole=False)

    @property
    def _outcome(self) -> Outcome:
        return self._source.outcome

    @property
    def _charted(self) -> Outcome:
        return self._source.charted if isinstance(self._source, Check) else self._outcome

    def _render(self, form: str, **style: bool) -> str:
        if form == "json":
            return json.render(self.to_dict())
        outcome = self._charted if form in ("html", "markdown") else self._outcome
        return str(self._report(form, "render", outcome, **style))

    def _report(self, name: str, function: str, outcome: Outcome, **style: bool) -> Any:
        """Reports load their libraries only when they are asked for."""
        make = getattr(importlib.import_module(f"fairpolicy.report.{name}"), function)
        with json.showing(self._source.file if isinstance(self._source, _Stored) else None):
            return make(outcome, **style)
