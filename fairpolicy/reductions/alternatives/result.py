"""A finished search, as users hold it."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import msgspec
import pandas as pd

from fairpolicy._files import write_atomically
from fairpolicy.errors import DataError, printable, quoted
from fairpolicy.reductions.alternatives import words
from fairpolicy.reductions.alternatives.outline import outline
from fairpolicy.reductions.alternatives.record import AlternativesRecord, read
from fairpolicy.report import json
from fairpolicy.report.document import Medium, Report
from fairpolicy.report.reportable import Reportable
from fairpolicy.result import Result, result_of


class Alternatives(Reportable):
    """What `search_alternatives` found. `print` shows the finding and the front.

    Attributes
    ----------
    status_ : str
        "found": the chosen model passes the confirming check within the tolerance, and its
        disparity is lower than the original's by more than two standard errors. "no_gain": it
        passes so, with no such fall. "not_confirmed": it does not. "not_found": no candidate
        passes within the tolerance on the validation folds.
    best_estimator_ : classifier or None
        The chosen model, fitted to all but the confirming rows. It takes the original's X.
    result_ : fairpolicy.Result or None
        Its confirming check.
    nearest_estimator_ : classifier or None
        Under "not_found", the model of least disparity within the tolerance.
    candidates_ : pandas.DataFrame
        Every candidate, with what changed and its figures on the validation folds.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from fairpolicy.reductions import search_alternatives
    >>> X, y, A = [[0], [1]] * 20, [0, 1] * 20, {"sex": list("ffmm") * 10}
    >>> search = search_alternatives(GaussianNB(), "demographic-parity", X, y, sensitive_features=A)
    >>> search.write("search.json")
    >>> Alternatives.load("search.json").to_dict() == search.to_dict()
    True
    """

    _noun = "a search"
    _answer = "status_"

    def __init__(self, record: AlternativesRecord, model: Any, result: Result | None) -> None:
        self._record = record
        self.status_ = record.status
        self.result_ = result
        self.best_estimator_ = model if record.confirmation else None
        self.nearest_estimator_ = None if record.confirmation else model

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Alternatives:
        """Read a record that `write` stored, in any release so far. It holds no models."""
        record = read(_path(path))
        result = result_of(record.confirmation.result) if record.confirmation else None
        return cls(record, None, result)

    @property
    def candidates_(self) -> pd.DataFrame:
        rows = [
            {"change": candidate.change} | msgspec.structs.asdict(candidate)
            for candidate in self._record.candidates
        ]
        frame = pd.DataFrame(rows).set_index("number")
        return frame.assign(chosen=frame.index == self._record.chosen)

    def to_dict(self) -> dict[str, Any]:
        """The record. Undefined values are None."""
        return json.as_dict(self._record)

    def to_html(self) -> str:
        """One self-contained page."""
        return self._render("html")

    def write(self, path: str | os.PathLike[str]) -> None:
        """Write the record to a `.json` file, or the page to an `.html` one."""
        path = _path(path)
        if (suffix := path.suffix.lower()) not in {".json", ".html", ".htm"}:
            raise DataError(
                f"it is not clear what to write to {quoted([path])}",
                "end the name in .json for the record, or in .html for the page",
            )
        text = self._render("json") + "\n" if suffix == ".json" else self.to_html()
        write_atomically(path, text.encode())

    def __repr__(self) -> str:
        return f"<Alternatives {self.status_}: {printable(next(words.findings(self._record)))}>"

    def _outline(self, medium: Medium) -> Report:
        return outline(self._record, medium)


def _path(path: Any) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise DataError(f"a path is needed, not a {type(path).__name__}", 'try "search.json"')
    return Path(path)
