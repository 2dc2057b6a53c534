"""A model's monitoring results, and the alarms in them that no signed submission has answered."""

import datetime
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import msgspec

from fairpolicy.errors import FairPolicyError, placed
from fairpolicy.evaluation.outcome import Verdict
from fairpolicy.governance import history as histories
from fairpolicy.governance.board import Board
from fairpolicy.governance.history import History
from fairpolicy.governance.records import Record, read_record
from fairpolicy.governance.tally import tally
from fairpolicy.monitoring.opening import opening
from fairpolicy.monitoring.outcome import Monitored
from fairpolicy.monitoring.result import restored
from fairpolicy.packs import archive
from fairpolicy.register.findings import beside_verdict
from fairpolicy.register.models import Model, Register
from fairpolicy.register.policies import Force
from fairpolicy.register.submissions import MONITORING, Submitted, all_submissions

_RECORD = "monitoring.json"
_OF_ANOTHER_POLICY = "It was judged under a text of the policy that the model does not have now."


class Seen(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Under one policy. `result` is its JSON's checksum, and `alarms` are the periods that fail."""

    policy: str
    digest: str
    result: str
    verdict: Verdict
    period: str | None
    alarms: tuple[str, ...]
    finding: str | None


class Watched(Record, frozen=True):
    """It was filed `after` the submission of that number, or 0."""

    model: str
    after: int
    day: datetime.date
    time: str
    results: tuple[Seen, ...]

    @property
    def folder_name(self) -> str:
        return f"{self.day}-{self.identity[:8]}"

    def is_before(self, submission: Submitted) -> bool:
        """Numbers alone cannot order what was filed on two branches."""
        return submission.number > self.after and submission.time >= self.time


class Alarm(NamedTuple):
    """The first `period` that is not answered, and the latest `filed` result that has a new one."""

    period: str
    seen: Seen
    filed: Watched

    @property
    def problem(self) -> str:
        return (
            f"monitoring under {self.seen.policy} raised an alarm in {self.period}; it stands "
            f"until a quorum signs a submission made after the result of {self.filed.day}"
        )


@dataclass(frozen=True)
class Watching:
    """`filed` has the oldest first, and `reservations` are about the last."""

    filed: list[Watched] = field(default_factory=list)
    alarms: list[Alarm] = field(default_factory=list)
    reservations: list[str] = field(default_factory=list)


def watching(
    register: Register,
    model: Model,
    forces: Mapping[str, Force],
    board: Board,
    day: datetime.date,
) -> tuple[Watching, History]:
    """Every result repeats the alarms before it, so an alarm dates from the first that has it."""
    filed, history = filed_results(register, model)
    signed = []
    if any(own.alarms for record in filed for own in record.results):
        submissions = all_submissions(register, model)[0]
        signed = [own.record for own in submissions if not tally(own, board, day).missing]
    known: set[tuple[str, str]] = set()
    alarms: dict[str, Alarm] = {}
    for record in filed:
        for own in record.results:
            new = [period for period in own.alarms if (own.policy, period) not in known]
            known.update((own.policy, period) for period in new)
            if new and not any(map(record.is_before, signed)):
                began = alarms[own.policy].period if own.policy in alarms else new[0]
                alarms[own.policy] = Alarm(began, own, record)
    reservations = []
    for last in filed[-1:]:
        for at, own in enumerate(last.results):
            is_current = own.policy in forces and forces[own.policy].digest == own.digest
            said = [] if is_current else [_OF_ANOTHER_POLICY]
            with histories.reading(history, history.folder):
                said += beside_verdict(opening(result_in(register, model, last, at)))
            reservations += [f"Monitoring under {own.policy}: {each}" for each in said]
    return Watching(filed, list(alarms.values()), reservations), history


def filed_results(register: Register, model: Model) -> tuple[list[Watched], History]:
    history = History(register.folder_of(model) / MONITORING)
    return sorted(_records(history), key=lambda own: (own.after, own.day, own.time)), history


def result_in(register: Register, model: Model, record: Watched, at: int) -> Monitored:
    path = register.folder_of(model) / MONITORING / record.folder_name / _result_name(at)
    content = path.read_bytes() if path.is_file() else b""
    if checksum(content) != record.results[at].result:
        raise FairPolicyError(f"{path} is not the result that was filed", "restore it from git")
    return restored(content, str(path))


def file_results(
    register: Register, model: Model, record: Watched, results: Sequence[bytes]
) -> Path:
    folder = register.folder_of(model) / MONITORING / record.folder_name
    named = {_result_name(at): content for at, content in enumerate(results)}
    histories.add(folder, {_RECORD: record, **named}, "filed the same result")
    return folder


def checksum(result: bytes) -> str:
    """Git may change line ends, which JSON has only between its values."""
    return archive.checksum(result.translate(None, b"\r\n"))


def _result_name(at: int) -> str:
    return f"result-{at + 1}.json"


def _records(history: History) -> Iterator[Watched]:
    for folder in histories.entries(history, history.folder, Path.is_dir):
        with histories.reading(history, folder), placed(_RECORD):
            record = read_record(folder / _RECORD, Watched)
            if record.folder_name != folder.name:
                raise FairPolicyError("it is not the one that was filed")
            yield record
