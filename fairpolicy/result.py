"""The result of a check, as users hold it."""

from __future__ import annotations

import importlib
from typing import TYPE_CHECKING, Any

from fairpolicy.errors import VerdictError
from fairpolicy.evaluation.outcome import Outcome
from fairpolicy.report import json, words

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure


class Result:
    """What `Policy.check` found. `print(result)` shows it as the command line does.

    Attributes
    ----------
    verdict : str
        "pass", "fail" or "inconclusive".
    passed : bool
        True for "pass" alone. `bool(result)` is the same.
    """

    def __init__(self, outcome: Outcome) -> None:
        self._outcome = outcome

    @property
    def verdict(self) -> str:
        return self._outcome.verdict

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    @property
    def notes(self) -> list[str]:
        """What was merged, dropped or assumed, and other things to know."""
        return list(self._outcome.notes)

    @property
    def rules(self) -> pd.DataFrame:
        """One row for each rule on each grouping and stratum."""
        return self._report("dataframes").rules(self._outcome)

    @property
    def scores(self) -> pd.DataFrame:
        """One row for each one-number definition on each grouping and stratum."""
        return self._report("dataframes").scores(self._outcome)

    @property
    def groups(self) -> pd.DataFrame:
        """One row a group, ignored ones included, with its metrics."""
        return self._report("dataframes").groups(self._outcome)

    def to_dict(self) -> dict[str, Any]:
        """The result as `--format json` gives it. Undefined values are None."""
        return json.as_dict(self._outcome)

    def to_markdown(self) -> str:
        """A summary for a pull request or a model card."""
        return str(self._report("markdown").render(self._outcome))

    def to_html(self) -> str:
        """One self-contained page."""
        return str(self._report("html").render(self._outcome))

    def plot(self) -> Figure:
        """The groups' values against the policy's limits."""
        figure: Figure = self._report("charts").plot(self._outcome)
        return figure

    def raise_for_verdict(self) -> None:
        """Raise `VerdictError`, which is an `AssertionError`, unless the policy passed."""
        __tracebackhide__ = True  # pytest then shows the caller's line
        if not self.passed:
            raise VerdictError(self._report("text").render_failures(self._outcome))

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return str(self._report("text").render(self._outcome)).rstrip("\n")

    def __repr__(self) -> str:
        return f"<Result {self.verdict}: {words.summary(self._outcome)}>"

    def _repr_html_(self) -> str:
        return str(self._report("html").render_fragment(self._outcome))

    @staticmethod
    def _report(name: str) -> Any:
        """Reports load their libraries only when they are asked for."""
        return importlib.import_module(f"fairpolicy.report.{name}")
