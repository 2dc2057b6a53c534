"""A model's monitoring results, and the alarms in them that no acceptance has ended."""

import datetime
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
)
from fairpolicy.report.json import showing
from fairpolicy.results.outcome import Verdict
from fairpolicy.tools.monitor.opening import opening
from fairpolicy.tools.monitor.outcome import Monitored
from fairpolicy.tools.monitor.result import restored

_RECORD = "monitoring.json"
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


@dataclass(frozen=True)
class Watching:
    """`filed` has the oldest first, and `reservations` are about the last.

    `answerable` is what an approval of the latest submission must name: each alarm that no earlier
    one has ended, or none if any of them came after it.
    """

    filed: list[FiledMonitoring] = field(default_factory=list)
    alarms: list[Alarm] = field(default_factory=list)
    reservations: list[str] = field(default_factory=list)
    answerable: tuple[NamedAlarm, ...] = ()


def watching(
    register: Register,
    model: Model,
    latest: Submission | None,
    forces: Mapping[str, Force],
    board: Board,
    day: datetime.date,
) -> tuple[Watching, History]:
    filed, history = filed_results(register, model)
    reservations: list[str] = []
    for record in filed:  # Each is opened, since damage to any may hide an alarm.
        reservations = list(_reservations(register, model, record, forces, history))
    raised = _raised(filed)
    submissions: list[Submission] = []
    if raised:
        submissions, their_history = all_submissions(register, model)
        history.damage += their_history.damage  # It may hide that an approval was withdrawn.
    standing: dict[str, Alarm] = {}
    unanswered = {}
    for name, alarm in raised.items():
        ending = [
            submission
            for submission in submissions
            if _ends(submission, name, alarm.filed, board, day)
        ]
        if not ending:
            standing[name.policy] = alarm._replace(period=standing.get(name.policy, alarm).period)
        if ending in ([], [latest]):
            unanswered[name] = alarm.filed
    is_later = latest and all(record.is_before(latest.record) for record in unanswered.values())
    answerable = tuple(unanswered) if is_later else ()
    return Watching(filed, list(standing.values()), reservations, answerable), history


def _reservations(
    register: Register,
    model: Model,
    record: FiledMonitoring,
    forces: Mapping[str, Force],
    history: History,
) -> Iterator[str]:
    for index, summary in enumerate(record.results):
        is_current = summary.policy in forces and forces[summary.policy].digest == summary.digest
        sentences = [] if is_current else [_OF_ANOTHER_POLICY]
        with (
            histories.reading(history, history.folder),
            opened(register, model, record, index) as result,
        ):
            sentences += beside_verdict(opening(result))
        yield from (f"Monitoring under {summary.policy}: {sentence}" for sentence in sentences)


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
