"""What the results that users hold have in common."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from fairpolicy.errors import FairPolicyError, VerdictError
from fairpolicy.report import formats, json
from fairpolicy.report.document import Medium, Report


class Reportable(ABC):
    """A result that can be shown. A subclass gives its JSON and its outline.

    `to_html` and `to_markdown` are left to the subclasses, since not every result has both.
    """

    # The error for `bool(result)` says what the result is, and which attribute to read instead.
    _noun: ClassVar[str]
    _answer: ClassVar[str]
    _has_page: ClassVar[bool] = True
    _file: str | None = None  # names the file that it was read from, if any

    @abstractmethod
    def to_dict(self) -> dict[str, Any]: ...

    @abstractmethod
    def _outline(self, medium: Medium) -> Report: ...

    def _render(self, form: str, colour: bool = False, verbose: bool = False) -> str:
        """`form` is "json", or one of `formats.FORMATS`. Only text has `colour` or is `verbose`."""
        with json.showing(self._file):
            if form == "json":
                return json.render(self.to_dict())
            if form == "text" and colour:
                form = "coloured text"
            return formats.render(self._outline, form, verbose)

    def __bool__(self) -> bool:
        """Refused, so that an `assert` or an `if` cannot take it for a pass by accident."""
        problem = f"{self._noun} is neither true nor false"
        raise FairPolicyError(problem, f"read its `{self._answer}`")

    def __str__(self) -> str:
        return self._render("text").rstrip("\n")

    def _repr_html_(self) -> str | None:
        """A notebook shows this, or for None the `repr`."""
        return self._render("notebook") if self._has_page else None


class ReportableVerdict(Reportable):
    """A result that passes or does not."""

    @property
    @abstractmethod
    def verdict(self) -> str: ...

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    def to_text(self, verbose: bool = False) -> str:
        """What the command prints. `verbose` adds the tables, as `--verbose` does."""
        return self._render("text", verbose=verbose).rstrip("\n")

    def raise_for_verdict(self) -> None:
        """Raise `VerdictError`, which is an `AssertionError`, unless the verdict is "pass"."""
        __tracebackhide__ = True  # pytest then shows the caller's line
        if not self.passed:
            raise VerdictError(self._failure_text())

    def _failure_text(self) -> str:
        return str(self)

    def __bool__(self) -> bool:
        return self.passed
