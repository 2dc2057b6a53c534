"""The result of monitoring, as users hold it and as it is stored."""

from functools import partial
from pathlib import Path
from typing import Any

from fairpolicy.errors import VerdictError
from fairpolicy.report.json import Reader, as_dict, render, showing
from fairpolicy.tools.monitor import outline as text
from fairpolicy.tools.monitor.opening import data_line, opening, result_text, rule_title
from fairpolicy.tools.monitor.outcome import SCHEMA, Monitored, verdict_of_period, verdict_of_span

FORMATS = ("text", "json", "html")


class Monitoring:
    """What `Policy.monitor` found. `print(monitoring)` shows it as the command line does.

    Attributes
    ----------
    verdict : str
        "pass", "fail" or "inconclusive", for the last finished period.
    passed : bool
        True for "pass" alone. `bool(monitoring)` is the same.
    first_alarm : str or None
        The first period that failed, such as "2026-07".

    Examples
    --------
    >>> import fairpolicy, pandas
    >>> policy = fairpolicy.parse('''groups sex confidence 95%
    ...     monitor day by month from 2026-01-01 until 2026-12-31
    ...     require max(one_vs_all(selection_rate)) <= 0.1''')
    >>> rows = pandas.DataFrame({"sex": ["f", "m"] * 50, "y_pred": [0, 1] * 50})
    >>> policy.monitor(rows.assign(day="2026-01-15"), as_of="2026-02-01")
    <Monitoring fail: first alarm 2026-01>
    """

    def __init__(self, outcome: Monitored, file: str | None = None) -> None:
        self._outcome, self._file = outcome, file

    @property
    def verdict(self) -> str:
        return self._outcome.verdict

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    @property
    def first_alarm(self) -> str | None:
        return self._outcome.first_alarm

    def to_dict(self) -> dict[str, Any]:
        """The result as `--format json` gives it. Undefined values are None."""
        return as_dict(self._outcome)

    def to_html(self) -> str:
        """One self-contained page."""
        return self._render("html")

    def raise_for_verdict(self) -> None:
        """Raise `VerdictError`, which is an `AssertionError`, unless the last period passed."""
        __tracebackhide__ = True
        if not self.passed:
            raise VerdictError(str(self))

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return self._render("text").rstrip("\n")

    def __repr__(self) -> str:
        return f"<Monitoring {self.verdict}: first alarm {self.first_alarm}>"

    def _repr_html_(self) -> str:
        return page(self._outcome, whole=False)

    def _render(self, form: str, colour: bool = False) -> str:
        with showing(self._file):
            if form == "json":
                return render(self.to_dict())
            return page(self._outcome) if form == "html" else text.render(self._outcome, colour)


def page(outcome: Monitored, whole: bool = True) -> str:
    from fairpolicy.report.pages import fill
    from fairpolicy.tools.monitor import charts

    return fill(
        "monitoring.html",
        Path(__file__).parent / "templates",
        whole=whole,
        outcome=outcome,
        opening=opening(outcome),
        data_line=data_line(outcome),
        rules=[(own, rule_title(own), *charts.of_rule(outcome, own)) for own in outcome.monitored],
        said=partial(result_text, outcome),
        groups=charts.of_groups(outcome),
        most=charts.MOST_PLACES,
        history=text.history(outcome),
        notes=text.plain_notes(outcome),
    )


def restored(stored: bytes, name: str) -> Monitored:
    """From what `--format json` wrote."""
    what, writer = "a result of monitoring", "`fairpolicy monitor --format json`"
    return Reader(Monitored, SCHEMA, {"periods"}, _check_whole, what, writer).parse(stored, name)[0]


def _check_whole(outcome: Monitored) -> None:
    periods, parts = outcome.periods, {own.number: len(own.parts) for own in outcome.monitored}
    if (
        outcome.verdict != verdict_of_span(periods, outcome.span, outcome.as_of)
        or outcome.first_alarm != next((own.period for own in outcome.alarms), None)
        or any(own.verdict != verdict_of_period(own.rules) for own in periods)
    ):
        raise ValueError("it has a verdict that its rules do not give")
    for own in (rule for period in periods for rule in period.rules):
        fits = own.number in parts and len(own.parts) in (0, parts[own.number])
        if not fits or (own.verdict == "fail" and not own.window):
            raise ValueError("a result does not fit its rule")
    results = {own.period: len(own.rules) for own in periods}
    if any(not 0 <= own.result < results.get(own.period, 0) for own in outcome.stories):
        raise ValueError("a story belongs to no result")
