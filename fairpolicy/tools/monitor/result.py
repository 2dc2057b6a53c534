"""The result of monitoring, as users hold it and as it is stored."""

from functools import partial
from typing import Any

from fairpolicy.report import formats
from fairpolicy.report.document import Medium, Report
from fairpolicy.report.json import Reader, as_dict
from fairpolicy.report.reportable import ReportableVerdict
from fairpolicy.tools.monitor.outcome import SCHEMA, Monitored, verdict_of_period, verdict_of_span
from fairpolicy.tools.monitor.outline import outline

FORMATS = ("text", "json", "html")


class Monitoring(ReportableVerdict):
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
        self._outcome = outcome
        self._file = file

    @property
    def verdict(self) -> str:
        return self._outcome.verdict

    @property
    def first_alarm(self) -> str | None:
        return self._outcome.first_alarm

    def to_dict(self) -> dict[str, Any]:
        """The result as `--format json` gives it. Undefined values are None."""
        return as_dict(self._outcome)

    def to_html(self) -> str:
        """One self-contained page."""
        return self._render("html")

    def __repr__(self) -> str:
        return f"<Monitoring {self.verdict}: first alarm {self.first_alarm}>"

    def _outline(self, medium: Medium) -> Report:
        return outline(self._outcome, medium)


def page(outcome: Monitored) -> str:
    return formats.render(partial(outline, outcome), "html")


def restored(stored: bytes, name: str) -> Monitored:
    """Reads what `--format json` wrote."""
    reader = Reader(
        Monitored,
        SCHEMA,
        {"periods"},
        _check_whole,
        what="a result of monitoring",
        writer="`fairpolicy monitor --format json`",
    )
    outcome, _ = reader.parse(stored, name)
    return outcome


def _check_whole(outcome: Monitored) -> None:
    """Raises ValueError if the parts of a stored result contradict one another."""
    periods = outcome.periods
    if (
        outcome.verdict != verdict_of_span(periods, outcome.span, outcome.as_of)
        or outcome.first_alarm != next((alarm.period for alarm in outcome.alarms), None)
        or any(period.verdict != verdict_of_period(period.rules) for period in periods)
    ):
        raise ValueError("it has a verdict that its rules do not give")
    part_counts = {rule.number: len(rule.parts) for rule in outcome.monitored}
    for period in periods:
        for result in period.rules:
            expected = part_counts.get(result.number)
            fits = expected is not None and len(result.parts) in (0, expected)
            if not fits or (result.verdict == "fail" and not result.window):
                raise ValueError("a result does not fit its rule")
    result_counts = {period.period: len(period.rules) for period in periods}
    for story in outcome.stories:
        if not 0 <= story.result < result_counts.get(story.period, 0):
            raise ValueError("a story belongs to no result")
    for episode in outcome.episodes:
        named = {episode.began, episode.alarm, episode.ended or episode.began, *episode.alarms}
        if episode.number not in part_counts or not named <= result_counts.keys():
            raise ValueError("an episode belongs to no rule or period")
