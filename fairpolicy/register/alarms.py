"""A model's monitoring results, and the alarms in them that no acceptance has ended."""

import datetime
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple

import msgspec

from fairpolicy.errors import FairPolicyError, placed
from fairpolicy.governance import history as histories
from fairpolicy.governance.board import Board
from fairpolicy.governance.decisions import as_of
from fairpolicy.governance.history import History
from fairpolicy.governance.records import Record, read_record
from fairpolicy.governance.tally import tally
from fairpolicy.packs import archive
from fairpolicy.register.findings import beside_verdict
from fairpolicy.register.models import Model, Register
from fairpolicy.register.policies import Force
from fairpolicy.register.submissions import (
    MONITORING,
    NamedAlarm,
    OnModel,
    Submission,
    Submitted,
    all_submissions,
    was_filed_by,
)
from fairpolicy.report.json import showing
from fairpolicy.report.opening import Highlight
from fairpolicy.results.outcome import Verdict
from fairpolicy.tools.monitor.opening import episode_highlight, episodes_behind, opening
from fairpolicy.tools.monitor.outcome import Monitored
from fairpolicy.tools.monitor.result import restored

_RECORD = "monitoring.json"
_MOST_DAYS_IN = {"day": 1, "week": 7, "month": 31, "quarter": 92, "year": 366}
_LEAST_DAYS_TO_FILE = 14
_OF_ANOTHER_POLICY = "It was judged under a text of the policy that the model does not have now."


class MonitoringSummary(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Under one policy. `result` is its JSON's checksum, and `alarms` are the periods that fail."""

    policy: str
    digest: str
    result: str
    verdict: Verdict
    period: str | None
    alarms: tuple[str, ...]
    finding: str | None


class FiledMonitoring(Record, frozen=True):
    """It was filed `after` the submission of that number, or 0."""

    model: str
    after: int
    day: datetime.date
    time: str
    results: tuple[MonitoringSummary, ...]

    @property
    def folder_name(self) -> str:
        return f"{self.day}-{self.identity[:8]}"

    def is_before(self, submission: Submitted) -> bool:
        """Numbers alone cannot order what was filed on two branches."""
        return submission.number > self.after and submission.time >= self.time


class Alarm(NamedTuple):
    """The first `period` that is not answered, and the latest `filed` result that has a new one."""

    period: str
    summary: MonitoringSummary
    filed: FiledMonitoring

    @property
    def problem(self) -> str:
        return (
            f"monitoring under {self.summary.policy} raised an alarm in {self.period}; it stands "
            f"until the board accepts a submission made after the result of {self.filed.day}, with "
            "approvals that name the alarm"
        )


class AlarmEpisode(NamedTuple):
    """What an alarm that stands is about, with the filed result that tells of it."""

    policy: str
    finding: Highlight
    filed: FiledMonitoring


@dataclass(frozen=True)
class Watching:
    """`filed` has the oldest first, and `reservations` are about the last.

    `answerable` is what an approval of the latest submission must name: each alarm that no earlier
    one has ended, or none if any of them came after it. `out_of_date` has the policies under which
    the last result no longer speaks of the latest periods.
    """

    filed: list[FiledMonitoring] = field(default_factory=list)
    alarms: list[Alarm] = field(default_factory=list)
    reservations: list[str] = field(default_factory=list)
    answerable: tuple[NamedAlarm, ...] = ()
    episodes: list[AlarmEpisode] = field(default_factory=list)
    out_of_date: list[str] = field(default_factory=list)


def watching(
    register: Register,
    model: Model,
    latest: Submission | None,
    forces: Mapping[str, Force],
    board: Board,
    day: datetime.date,
) -> tuple[Watching, History]:
    filed, history = filed_results(register, model)
    filed = [record for record in filed if was_filed_by(record.day, day)]
    results: dict[str, Monitored] = {}
    for record in filed:  # Each is opened, since damage to any may hide an alarm.
        results = _results(register, model, record, history)
    raised = _raised(filed)
    submissions: list[Submission] = []
    if raised:
        submissions, their_history = all_submissions(register, model)
        submissions = [made for made in submissions if was_filed_by(made.record.day, day)]
        history.damage += their_history.damage  # It may hide that an approval was withdrawn.
    standing: dict[str, Alarm] = {}
    standing_periods: dict[tuple[str, FiledMonitoring], set[str]] = defaultdict(set)
    unanswered = {}
    for name, alarm in raised.items():
        ending = [
            submission
            for submission in submissions
            if _ends(submission, name, alarm.filed, board, day)
        ]
        if not ending:
            standing[name.policy] = alarm._replace(period=standing.get(name.policy, alarm).period)
            standing_periods[name.policy, _last_with(filed, name)].add(name.period)
        if ending in ([], [latest]):
            unanswered[name] = alarm.filed
    is_later = latest and all(record.is_before(latest.record) for record in unanswered.values())
    answerable = tuple(unanswered) if is_later else ()
    episodes = [
        AlarmEpisode(policy, finding, record)
        for (policy, record), periods in standing_periods.items()
        for finding in _findings(register, model, record, policy, periods)
    ]
    out_of_date = [policy for policy, result in results.items() if _is_out_of_date(result, day)]
    reservations = list(_reservations(filed[-1], results, forces, out_of_date)) if filed else []
    alarms = list(standing.values())
    return Watching(filed, alarms, reservations, answerable, episodes, out_of_date), history


def _results(
    register: Register, model: Model, record: FiledMonitoring, history: History
) -> dict[str, Monitored]:
    """By policy, those that can be read and shown. Any other is added to the history's damage."""
    results = {}
    for index, summary in enumerate(record.results):
        with (
            histories.reading(history, history.folder),
            opened(register, model, record, index) as result,
        ):
            opening(result)
            results[summary.policy] = result
    return results


def _reservations(
    record: FiledMonitoring,
    results: Mapping[str, Monitored],
    forces: Mapping[str, Force],
    out_of_date: Sequence[str],
) -> Iterator[str]:
    for summary in record.results:
        policy = summary.policy
        is_current = policy in forces and forces[policy].digest == summary.digest
        sentences = [] if is_current else [_OF_ANOTHER_POLICY]
        if policy in out_of_date:
            unit = results[policy].span.unit
            sentences.append(f"It is of {record.day}, and says nothing of the {unit}s since.")
        if policy in results:
            sentences += beside_verdict(opening(results[policy]))
        yield from (f"Monitoring under {policy}: {sentence}" for sentence in sentences)


def _is_out_of_date(result: Monitored, day: datetime.date) -> bool:
    """One period may have ended since, as a result is filed some time after its last."""
    unit_days = _MOST_DAYS_IN[result.span.unit]
    return (day - result.as_of).days > max(2 * unit_days, _LEAST_DAYS_TO_FILE)


def _last_with(filed: Sequence[FiledMonitoring], alarm: NamedAlarm) -> FiledMonitoring:
    """A later result knows more of when an episode began and ended."""
    return next(
        record
        for record in reversed(filed)
        for summary in record.results
        if summary.policy == alarm.policy and alarm.period in summary.alarms
    )


def _findings(
    register: Register, model: Model, record: FiledMonitoring, policy: str, periods: set[str]
) -> list[Highlight]:
    """Each episode behind those alarms. A result with none tells only of its latest alarm."""
    result = _results(register, model, record, History(register.path)).get(policy)
    if result and (episodes := episodes_behind(result, periods)):
        return [episode_highlight(result, episode) for episode in episodes]
    summary = next(summary for summary in record.results if summary.policy == policy)
    return [Highlight(f"The latest alarm, in {summary.alarms[-1]}:", summary.finding or "")]


def _raised(filed: Sequence[FiledMonitoring]) -> dict[NamedAlarm, Alarm]:
    """Every result repeats the alarms before it, so an alarm dates from the first that has it."""
    first: dict[tuple[str, str], Alarm] = {}
    for record in filed:
        for summary in record.results:
            for period in summary.alarms:
                first.setdefault((summary.policy, period), Alarm(period, summary, record))
    return {NamedAlarm(*key, alarm.filed.identity): alarm for key, alarm in first.items()}


def _ends(
    submission: Submission,
    name: NamedAlarm,
    filed: FiledMonitoring,
    board: Board,
    day: datetime.date,
) -> bool:
    """Whether the approvals that name the alarm are a quorum by themselves."""
    if not filed.is_before(submission.record):
        return False
    votes = tally(replace(submission, decisions=as_of(submission.decisions, day)), board, day)
    naming = tuple(
        approval
        for approval in votes.approvals.values()
        if isinstance(approval.statement, OnModel) and name in approval.statement.ends
    )
    return not tally(replace(submission, decisions=naming), board, day).missing


def filed_results(register: Register, model: Model) -> tuple[list[FiledMonitoring], History]:
    history = History(register.folder_of(model) / MONITORING)
    return sorted(_records(history), key=attrgetter("after", "day", "time")), history


@contextmanager
def opened(
    register: Register, model: Model, record: FiledMonitoring, index: int
) -> Iterator[Monitored]:
    """A filed result. Parts of it that do not fit one another raise as damage when it is shown."""
    path = register.folder_of(model) / MONITORING / record.folder_name / _result_name(index)
    content = path.read_bytes() if path.is_file() else b""
    summary = record.results[index]
    result = restored(content, str(path)) if checksum(content) == summary.result else None
    if result is None or tuple(period.period for period in result.alarms) != summary.alarms:
        raise FairPolicyError(f"{path} is not the result that was filed", "restore it from git")
    with showing(str(path)):
        yield result


def file_results(
    register: Register, model: Model, record: FiledMonitoring, results: Sequence[bytes]
) -> Path:
    folder = register.folder_of(model) / MONITORING / record.folder_name
    named = {_result_name(index): content for index, content in enumerate(results)}
    histories.add(folder, {_RECORD: record, **named}, "filed the same result")
    return folder


def checksum(result: bytes) -> str:
    """Git may change line ends, which JSON has only between its values."""
    return archive.checksum(result.translate(None, b"\r\n"))


def _result_name(index: int) -> str:
    return f"result-{index + 1}.json"


def _records(history: History) -> Iterator[FiledMonitoring]:
    for folder in histories.entries(history, history.folder, Path.is_dir):
        with histories.reading(history, folder), placed(_RECORD):
            record = read_record(folder / _RECORD, FiledMonitoring)
            if record.folder_name != folder.name:
                raise FairPolicyError("it is not the one that was filed")
            names = {_RECORD, *map(_result_name, range(len(record.results)))}
            histories.entries(history, folder, lambda _: False, names)
            yield record
